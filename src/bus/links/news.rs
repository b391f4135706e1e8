//! What devices tell of themselves, whatever their link.

use serde_json::Value as Json;

use super::thermostat::Thermostat;
use crate::home::{AttributeId, Device, MAX_NAME, State, Value, gears};

/// A cover whose motor stops this many percent short of its end is closed.
pub const CLOSED_WITHIN: f64 = 2.0;

/// What one message says of one device.
#[derive(Debug, Default, PartialEq)]
pub struct News {
    /// `Some(None)` if it has become unknown.
    pub state: Option<Option<State>>,
    pub levels: Vec<(AttributeId, Option<Value>)>,
    /// Whether it can be reached, from a message that says no more than that.
    pub online: Option<bool>,
}

/// What a cover's motor does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Opening,
    Closing,
    /// It does not say which way.
    Running,
    Still,
}

/// What a device has told that nobody asks about, but that shows how to command it and whether it obeyed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Details {
    /// For a fan with gears, the percentage of one.
    pub gear: Option<f64>,
    pub motion: Option<Motion>,
    /// For a cover: whether its position 100 is closed.
    pub is_inverted: Option<bool>,
    /// For a lamp, in degrees.
    pub hue: Option<f64>,
    /// A preset, or the name of a speed: values that it has beside its levels.
    pub chosen: Vec<(AttributeId, String)>,
    pub thermostat: Thermostat,
    pub entity: super::home_assistant::Abilities,
    pub tasmota: super::tasmota::Setup,
}

impl Details {
    pub fn choose(&mut self, attribute: AttributeId, value: &str) {
        self.chosen.retain(|(known, _)| *known != attribute);
        self.chosen.push((attribute, value.to_owned()));
    }

    /// A cover's own position as one from 0, closed, to 100, open; and back.
    pub fn position(&self, position: f64) -> f64 {
        if self.is_inverted == Some(true) { 100.0 - position } else { position }
    }
}

impl News {
    pub fn online(payload: &[u8]) -> Self {
        let word =
            serde_json::from_slice::<Json>(payload).ok().and_then(|json| Some(json["state"].as_str()?.to_owned()));
        let word = word.as_ref().map_or(payload.trim_ascii(), |word| word.as_bytes());
        let online = [("online", true), ("offline", false)]
            .into_iter()
            .find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes()));
        Self { online: online.map(|(_, online)| online), ..Self::default() }
    }

    /// Adds a level, to a tenth, if there is one.
    pub fn level(&mut self, attribute: AttributeId, number: Option<f64>) {
        let number = number.filter(|number| number.abs() < 1e9).map(|number| (number * 10.0).round() / 10.0);
        self.levels.extend(number.map(|number| (attribute, Some(Value::Number(number)))));
    }

    /// Adds a speed by its name: as the percentage of its gear, if it is one.
    pub fn speed(&mut self, device: &Device, details: &mut Details, name: &str) {
        let Some(speeds) = device.attribute(AttributeId::SPEED) else { return };
        let gears = gears(&speeds.values);
        let gear = gears.iter().position(|gear| *gear == name).map(|at| (100 * (at + 1) / gears.len()) as f64);
        self.levels.push((AttributeId::SPEED, Some(gear.map_or(Value::Named(name.to_owned()), Value::Number))));
        details.choose(AttributeId::SPEED, name);
    }

    /// Adds what a sensor, a select or a number says. `on` and `off` are states, and no readings.
    pub fn reading(&mut self, attribute: AttributeId, text: &str) {
        let is_word =
            attribute == AttributeId::OPTION || attribute == AttributeId::READING && !matches!(text, "on" | "off");
        match text.parse::<f64>().ok().filter(|_| attribute != AttributeId::OPTION) {
            Some(number) if number.is_finite() => {
                self.levels.push((attribute, Some(Value::Number((number * 100.0).round() / 100.0))))
            }
            _ => self.levels.push((
                attribute,
                is_word.then(|| Value::Named(text[..text.floor_char_boundary(MAX_NAME)].to_owned())),
            )),
        }
    }

    pub fn tells_state(&self) -> bool {
        self.state.is_some() || !self.levels.is_empty()
    }
}

/// The state of a cover at this position.
pub fn cover_state(position: f64) -> State {
    if position > CLOSED_WITHIN { State::Open } else { State::Closed }
}
