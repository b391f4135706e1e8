//! Joins numbers with the words around them: "by twenty and a half degrees".

use super::tokens::{Content, Token};
use crate::home::{Home, Scale};
use crate::language::{Role, Roles};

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

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Amount {
    pub value: f64,
    /// [`Scale::Plain`] counts steps.
    pub scale: Option<Scale>,
    pub marker: Marker,
    /// It is in the temperature scale that the home does not use.
    pub foreign: bool,
}

impl Amount {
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

pub const UNITS: [Role; 6] = [Role::Percent, Role::Degrees, Role::Celsius, Role::Fahrenheit, Role::Kelvin, Role::Steps];

pub fn attach_units(home: &Home, tokens: Vec<Token>) -> Vec<Token> {
    let mut out: Vec<Token> = Vec::with_capacity(tokens.len());
    for mut token in tokens {
        let last = out.iter().rposition(|token| {
            !(token.content == Content::Grammar && token.has(Role::Filler) || token.has(Role::More))
        });
        if let Some(last) = last.map(|at| &mut out[at]) {
            // "A degree", "one more degree" and "half a degree" have no numeral.
            if token.roles.any(&[Role::Degrees, Role::Steps])
                && last.roles.any(&[Role::Article, Role::Half, Role::By, Role::One])
            {
                let mut amount = Amount::bare(if last.has(Role::Half) { 0.5 } else { 1.0 });
                amount.marker = Marker::By;
                (last.content, last.roles) = (Content::Number(amount), Roles::default());
            }
            if let Content::Number(amount) = &mut last.content {
                if absorb(home, amount, token.roles) {
                    continue;
                } else if token.has(Role::Classifier) && amount.scale.is_none() {
                    (token.content, token.roles) = (Content::Unknown(None), Roles::default());
                } else if token.has(Role::Hour) && amount.scale.is_none() {
                    (last.content, token.content) = (Content::Time, Content::Time);
                }
            }
        }
        if let Content::Number(amount) = &mut token.content
            && mark(home, amount, &out).is_none()
        {
            token.content = Content::Time;
        }
        out.push(token);
    }
    out
}

/// Takes in a word that follows the number, if it belongs to it.
fn absorb(home: &Home, amount: &mut Amount, roles: Roles) -> bool {
    if roles.has(Role::Half) && amount.value.fract() == 0.0 {
        amount.value += 0.5;
    } else if roles.has(Role::Tenths) && amount.scale.is_none() && amount.value <= 10.0 {
        (amount.value, amount.scale) = (amount.value * 10.0, Some(Scale::Percent));
    } else if let Some(unit) = UNITS.into_iter().find(|unit| roles.has(*unit)) {
        amount.foreign |= unit == if home.fahrenheit { Role::Celsius } else { Role::Fahrenheit };
        amount.scale = Some(match unit {
            Role::Percent => Scale::Percent,
            Role::Kelvin => Scale::Kelvin,
            Role::Steps => Scale::Plain,
            _ => Scale::Degrees,
        });
    } else {
        return false;
    }
    true
}

/// Reads the words that lead up to the number. `None` if they make it a time: "in ten", "for five".
fn mark(home: &Home, amount: &mut Amount, before: &[Token]) -> Option<()> {
    let is_action =
        |token: &Token| home.lexicon.find(&home.language.fold(&token.text)).is_some_and(|entry| entry.is_action());
    for token in before.iter().rev() {
        amount.marker = match &token.content {
            Content::Grammar if token.has(Role::PercentBefore) => {
                amount.scale = Some(Scale::Percent);
                continue;
            }
            Content::Grammar if token.has(Role::To) => Marker::To,
            Content::Grammar if token.has(Role::By) => Marker::By,
            Content::Grammar if token.has(Role::At) => Marker::At,
            // "Put the heating on twenty".
            Content::Grammar if token.has(Role::In) && is_action(token) => Marker::At,
            Content::Grammar if token.has(Role::In) => return None,
            Content::Grammar if token.is_idle() => continue,
            Content::Place(_) => Marker::Noun,
            Content::Thing(thing) if thing.naming != crate::home::Naming::Configured || !thing.kin.is_empty() => {
                Marker::Noun
            }
            _ => Marker::None,
        };
        break;
    }
    Some(())
}
