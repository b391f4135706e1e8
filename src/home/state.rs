//! A device's state, and the value of one of its attributes.

use super::ids::ids;

ids! {
    /// A device's state.
    State {
        On = "on", Off = "off", Open = "open", Closed = "closed", Locked = "locked", Unlocked = "unlocked",
        NotFullyLocked = "not_fully_locked", Armed = "armed", Disarmed = "disarmed", Triggered = "triggered",
        Unavailable = "unavailable",
    }
}

/// A number, or the id of a named value.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// Percent, degrees, kelvin or the home's own scale.
    Number(f64),
    /// Such as `red`.
    Named(String),
}

impl Value {
    /// The number, if it is one.
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

impl serde::Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) if number.fract() == 0.0 => serializer.serialize_i64(*number as i64),
            Self::Number(number) => serializer.serialize_f64(*number),
            Self::Named(id) => serializer.serialize_str(id),
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Named(id) => id.fmt(f),
        }
    }
}
