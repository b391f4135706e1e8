//! A number in a command, with its unit and the word before it.

use crate::home::{Home, Scale};
use crate::language::Role;

/// The word before a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    To,
    By,
    At,
    /// Straight after a kind or a room, where it may be part of a name: "lamp 3".
    Noun,
    None,
}

/// "By twenty degrees" has the value 20, the scale of degrees, and the marker "by".
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Amount {
    pub value: f64,
    /// Its unit, if one was said. [`Scale::Plain`] counts steps.
    pub scale: Option<Scale>,
    pub marker: Marker,
    /// It is in the temperature scale that the home does not use.
    pub foreign: bool,
}

impl Amount {
    /// A number with no unit and no marker.
    pub fn bare(value: f64) -> Self {
        Self { value, scale: None, marker: Marker::None, foreign: false }
    }

    /// The value in the home's scale. A converted temperature is rounded to a half.
    pub fn in_home_scale(self, home: &Home, is_change: bool) -> f64 {
        let offset = if is_change { 0.0 } else { 32.0 };
        match (self.foreign, home.fahrenheit) {
            (false, _) => self.value,
            (true, true) => ((self.value * 1.8 + offset) * 2.0).round() / 2.0,
            (true, false) => ((self.value - offset) / 1.8 * 2.0).round() / 2.0,
        }
    }
}

/// The roles of the words that give the number before them a unit.
pub const UNITS: [Role; 6] = [Role::Percent, Role::Degrees, Role::Celsius, Role::Fahrenheit, Role::Kelvin, Role::Steps];
