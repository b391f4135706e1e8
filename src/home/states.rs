//! What is known of the devices' states.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use super::{AttributeId, DeviceId, Home, Kind, State, Value};
use crate::document::normal_id;

/// The known states and levels of a home's devices. Whatever is absent is unknown.
///
/// ```
/// use sayso::home::{AttributeId, Home, State, States, Value};
///
/// let home = Home::example("en");
/// let lamp = home.find_device("reading_lamp").unwrap();
/// let mut states = States::default();
/// assert_eq!(states.state(lamp), None);
///
/// states.set_state(lamp, Some(State::On));
/// states.set(&home, "reading_lamp.brightness", "40").unwrap();
/// assert_eq!(states.state(lamp), Some(State::On));
/// assert_eq!(states.level(lamp, AttributeId::BRIGHTNESS), Some(&Value::Number(40.0)));
/// ```
#[derive(Debug, Clone, Default)]
pub struct States {
    states: HashMap<DeviceId, State>,
    levels: BTreeMap<(DeviceId, AttributeId), Value>,
}

/// Why [`States::set`] failed.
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

    /// Records a state or a level that is given as text: `lamp` and `on`, `lamp.brightness` and `40`, or `thermometer`
    /// and `21.5`. A `value` that is not the id of a state makes the device's state unknown.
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
