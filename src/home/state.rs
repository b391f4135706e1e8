//! What is known of the devices' states.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use super::device::ids;
use super::{AttributeId, DeviceId, Home, Kind};
use crate::document::normal_id;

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

/// The known states and levels. Whatever is absent is unknown.
#[derive(Debug, Clone, Default)]
pub struct States {
    states: HashMap<DeviceId, State>,
    levels: BTreeMap<(DeviceId, AttributeId), Value>,
}

/// Why `device=state` cannot be taken.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    /// The home has no such device.
    #[error("the home has no device `{0}`")]
    Device(String),
    /// The device has no such attribute.
    #[error("`{0}` has no attribute `{1}`")]
    Attribute(String, String),
}

/// The keys of all the levels of one device.
fn levels_of(device: DeviceId) -> RangeInclusive<(DeviceId, AttributeId)> {
    (device, AttributeId(0))..=(device, AttributeId(usize::MAX))
}

impl States {
    /// The device's state, if known.
    pub fn state(&self, device: DeviceId) -> Option<State> {
        self.states.get(&device).copied()
    }

    /// The attribute's level or named value, if known.
    pub fn level(&self, device: DeviceId, attribute: AttributeId) -> Option<&Value> {
        self.levels.get(&(device, attribute))
    }

    /// Each known level or named value of the device.
    pub fn levels(&self, device: DeviceId) -> impl Iterator<Item = (AttributeId, &Value)> {
        self.levels.range(levels_of(device)).map(|((_, attribute), level)| (*attribute, level))
    }

    /// Records a state, or that it is unknown.
    pub fn set_state(&mut self, device: DeviceId, state: Option<State>) {
        match state {
            Some(state) => self.states.insert(device, state),
            None => self.states.remove(&device),
        };
    }

    /// Records a level, or that it is unknown.
    pub fn set_level(&mut self, device: DeviceId, attribute: AttributeId, value: Option<Value>) {
        match value {
            Some(value) => self.levels.insert((device, attribute), value),
            None => self.levels.remove(&(device, attribute)),
        };
    }

    /// Gives `device` the state and levels that `source` has in `other`.
    pub fn copy(&mut self, device: DeviceId, other: &Self, source: DeviceId) {
        self.set_state(device, other.state(source));
        let levels = other.levels.range(levels_of(source));
        self.levels.extend(levels.map(|((_, attribute), level)| ((device, *attribute), level.clone())));
    }

    /// Makes the device's state and all its levels unknown.
    pub fn forget(&mut self, device: DeviceId) {
        self.states.remove(&device);
        self.levels.extract_if(levels_of(device), |_, _| true).for_each(drop);
    }

    /// Records `lamp` = `on`, `lamp.brightness` = `40` or `thermometer` = `21.5`. Any other state is unknown.
    pub fn set(&mut self, home: &Home, subject: &str, value: &str) -> Result<(), StateError> {
        let number = value.trim().parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Number);
        if let Some(device) = home.find_device(subject) {
            self.set_state(device, State::from_id(&normal_id(value)));
            let own =
                [AttributeId::OPTION, AttributeId::VALUE].into_iter().find(|id| home[device].attribute(*id).is_some());
            if let Some(attribute) = home[device].measures().or(own) {
                let is_word =
                    matches!(attribute, AttributeId::READING | AttributeId::OPTION) && self.state(device).is_none();
                self.set_level(device, attribute, number.or(is_word.then(|| Value::Named(value.trim().to_owned()))));
            }
            return Ok(());
        }
        let (name, attribute) = subject.rsplit_once('.').unwrap_or((subject, ""));
        let device = home.find_device(name).ok_or_else(|| StateError::Device(name.to_owned()))?;
        let room_temperature = (home[device].kind == Kind::Climate).then_some(AttributeId::CURRENT_TEMPERATURE);
        let measured = home[device].measures().or(room_temperature);
        let mut known = home[device].attributes.iter().map(|known| known.id).chain(measured);
        let id = known.find(|id| home.attribute_id(*id) == normal_id(attribute));
        let id = id.ok_or_else(|| StateError::Attribute(name.to_owned(), attribute.to_owned()))?;
        self.set_level(device, id, number.or_else(|| Some(Value::Named(value.trim().to_owned()))));
        Ok(())
    }
}
