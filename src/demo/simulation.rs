//! A home that obeys the unit's commands, and reports its states over MQTT as real devices do.

use rumqttc::Publish;
use serde_json::{Value as Json, json};

use crate::bus::connection::message;
use crate::home::{DeviceId, Home, Kind, Operation, State, States, Value};

/// The example home, with a state topic for each device.
pub fn home() -> Home {
    let (plain, mut text) = (Home::example("en"), Home::example_text("en").to_owned());
    for device in plain.devices().map(|id| &plain[id]) {
        let id = &device.id;
        text += &format!("[devices.{id}.mqtt]\nstate_topic = 'demo/{id}'\nstate_key = 'state'\n");
        for attribute in device.attributes.iter().map(|known| plain.attribute_id(known.id)) {
            text += &format!("attributes.{attribute}.state_key = '{attribute}'\n");
        }
    }
    Home::parse("demo".as_ref(), &text).expect("the demo is tested")
}

/// The simulated devices.
pub struct Simulation {
    pub home: Home,
    states: States,
}

impl Simulation {
    /// A home in which everything is off, covers are open and locks are locked.
    pub fn new(home: Home) -> Self {
        let mut states = States::default();
        for device in home.devices() {
            let state = match home[device].kind {
                Kind::Cover => Some(State::Open),
                Kind::Lock => Some(State::Locked),
                kind => kind.operations().contains(&Operation::Off).then_some(State::Off),
            };
            states.set_state(device, state);
        }
        Self { home, states }
    }

    fn levels(&self, id: DeviceId) -> impl Iterator<Item = (&str, &Value)> {
        let attributes = self.home[id].attributes.iter();
        attributes.filter_map(move |known| Some((self.home.attribute_id(known.id), self.states.level(id, known.id)?)))
    }

    /// A device's id, state and levels, as one line for the user.
    pub fn describe(&self, id: DeviceId) -> String {
        let levels = self.levels(id).map(|(attribute, level)| format!("{attribute} {level}"));
        let known: Vec<String> =
            self.states.state(id).map(|state| state.id().to_owned()).into_iter().chain(levels).collect();
        let device = &self.home[id];
        format!(
            "{:<20} {}",
            device.id,
            if known.is_empty() { format!("({})", device.kind_id) } else { known.join(", ") }
        )
    }

    /// The retained message with a device's state and levels.
    pub fn report(&self, id: DeviceId) -> Publish {
        let mut payload = json!({ "state": self.states.state(id) });
        self.levels(id).for_each(|(attribute, level)| payload[attribute] = json!(level));
        message(format!("demo/{}", self.home[id].id), payload.to_string(), true)
    }

    /// Carries out a message of the command topic, and returns its device.
    pub fn obey(&mut self, command: &Json) -> Option<DeviceId> {
        let Self { home, states } = self;
        let id = home.find_device(command["device"].as_str()?)?;
        let operation = Operation::from_id(command["operation"].as_str()?)?;
        let starts = matches!(
            (operation, home[id].kind),
            (Operation::Set | Operation::Increase, Kind::Light | Kind::Fan) | (Operation::Play, _)
        );
        states.set_state(id, operation.leads_to().or(starts.then_some(State::On)).or(states.state(id)));
        let Some(attribute) =
            home[id].attributes.iter().find(|known| command["attribute"] == home.attribute_id(known.id))
        else {
            return Some(id);
        };
        let value = match (command["value"].as_f64().or(command["step"].as_f64()), attribute.range) {
            (Some(amount), Some(range)) if operation != Operation::Set => {
                let usual = if starts { 0.0 } else { range.low.midpoint(range.high).floor() };
                let before = states.level(id, attribute.id).and_then(Value::number).unwrap_or(usual);
                let change = if operation == Operation::Increase { amount } else { -amount };
                Value::Number((before + change).clamp(range.low, range.high))
            }
            (Some(level), _) => Value::Number(level),
            (None, _) => Value::Named(command["value"].as_str()?.to_owned()),
        };
        states.set_level(id, attribute.id, Some(value));
        Some(id)
    }
}
