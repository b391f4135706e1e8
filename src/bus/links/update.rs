//! What one message says of one device, in the same form for every link.

use serde_json::Value as Json;

use super::details::Details;
use crate::home::{AttributeId, Device, MAX_NAME, State, Value, gears};

/// The changes to one device's state. Whatever it does not mention stays as it was.
#[derive(Debug, Default, PartialEq)]
pub struct Update {
    /// `Some(None)` if it has become unknown.
    pub state: Option<Option<State>>,
    /// Applied in order. `None` makes a level unknown.
    pub levels: Vec<(AttributeId, Option<Value>)>,
    /// Whether it can be reached, from a message that says no more than that.
    pub online: Option<bool>,
}

impl Update {
    /// Reads an availability message: `online` or `offline`, bare or as the `state` of a JSON object.
    pub fn online(payload: &[u8]) -> Self {
        let json = serde_json::from_slice::<Json>(payload).unwrap_or_default();
        let word = json["state"].as_str().map_or(payload.trim_ascii(), str::as_bytes);
        let online = match word.to_ascii_lowercase().as_slice() {
            b"online" => Some(true),
            b"offline" => Some(false),
            _ => None,
        };
        Self { online, ..Self::default() }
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
        let value = match text.parse::<f64>() {
            Ok(number) if number.is_finite() && attribute != AttributeId::OPTION => {
                Some(Value::Number((number * 100.0).round() / 100.0))
            }
            _ if is_word => Some(Value::Named(text[..text.floor_char_boundary(MAX_NAME)].to_owned())),
            _ => None,
        };
        self.levels.push((attribute, value));
    }

    /// Whether it has a state or a level.
    pub fn tells_state(&self) -> bool {
        self.state.is_some() || !self.levels.is_empty()
    }
}
