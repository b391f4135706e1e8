//! Devices on the user's own topics and payloads.

use serde_json::{Value as Json, json};

use super::Route;
use super::update::Update;
use crate::bus::order::Order;
use crate::bus::units::number;
use crate::home::{AttributeId, Channel, Custom, Device, Operation, Reading, State, Value};

pub fn topics(link: &Custom) -> Vec<String> {
    link.availability.iter().chain(link.readings().map(|reading| &reading.topic)).cloned().collect()
}

fn payload_of(link: &Custom, operation: Operation) -> String {
    let own = link.payloads.iter().find(|(known, _)| *known == operation);
    own.map_or_else(|| operation.id().to_uppercase(), |(_, payload)| payload.clone())
}

pub fn route(link: &Custom, order: &Order) -> Option<Route> {
    let (attribute, value) = match order {
        Order::Do(operation) => {
            let message = link.topic.clone().map(|topic| (topic, payload_of(link, *operation)));
            return Some(Route::Direct {
                messages: Vec::from_iter(message),
                reports_back: link.reading.is_some() && operation.leads_to().is_some(),
            });
        }
        Order::Level(attribute, level) => (attribute, Some(Value::Number(*level))),
        Order::Choose(attribute, id) => (attribute, Some(Value::Named(id.clone()))),
        Order::Step(attribute, _) => (attribute, None),
    };
    let channel = link.channels.iter().find(|channel| channel.attribute == *attribute);
    let message = match channel.and_then(|channel| Some((channel, channel.topic.clone()?))) {
        Some((channel, topic)) => Some((topic, fill(channel, value?))),
        None if link.topic.is_some() => return None,
        None => None,
    };
    let reports_back = channel.is_some_and(|channel| channel.reading.is_some());
    Some(Route::Direct { messages: Vec::from_iter(message), reports_back })
}

/// The channel's payload with `value` in it. In JSON the value is escaped, and quoted if need be, so that it stays one
/// value.
fn fill(channel: &Channel, value: Value) -> String {
    let value = match (value, channel.scale) {
        (Value::Number(percent), Some((low, high))) => {
            // A scale such as 0 to 1 needs decimals; one such as 0 to 255 has none.
            let precision = if high - low <= 1.0 { 100.0 } else { 1.0 };
            Value::Number(((low + percent / 100.0 * (high - low)) * precision).round() / precision)
        }
        (value, _) => value,
    };
    let with = |text: &str| channel.payload.replace("{value}", text);
    let is_json_with = |text: &str| serde_json::from_str::<Json>(&with(text)).is_ok_and(|json| !json.is_number());
    if is_json_with("x") {
        // The placeholder stands inside a JSON string.
        let quoted = json!(value.to_string()).to_string();
        with(&quoted[1..quoted.len() - 1])
    } else if is_json_with("0") {
        // It stands for a whole JSON value.
        with(&json!(value).to_string())
    } else {
        with(&value.to_string())
    }
}

/// The text at `reading`, if the message is on its topic.
fn read(reading: &Reading, from: &str, payload: &[u8]) -> Option<String> {
    let text = str::from_utf8(payload).ok().filter(|_| from == reading.topic)?.trim();
    if reading.keys.is_empty() {
        return Some(text.to_owned());
    }
    let whole: Json = serde_json::from_str(text).ok()?;
    let value = reading.keys.iter().try_fold(&whole, |json, key| json.get(key))?;
    Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

pub fn read_update(link: &Custom, device: &Device, from: &str, payload: &[u8]) -> Update {
    let mut update =
        if link.availability.as_deref() == Some(from) { Update::online(payload) } else { Update::default() };
    if let Some(text) = link.reading.as_ref().and_then(|reading| read(reading, from, payload)) {
        // A device often reports the very payload that brought it to its state.
        let echoes = device.kind.operations().iter().filter_map(|op| Some((op.leads_to()?, payload_of(link, *op))));
        let ids = State::ALL.iter().map(|state| (*state, state.id().to_owned()));
        let mut known = link.states.iter().cloned().chain(echoes).chain(ids);
        update.state = Some(known.find(|(_, word)| word.trim().eq_ignore_ascii_case(&text)).map(|(state, _)| state));
        if let Some(attribute) = device.measures() {
            update.levels.push((attribute, None));
            match attribute {
                AttributeId::READING if update.state == Some(None) => update.reading(attribute, &text),
                _ => update.level(attribute, text.parse().ok()),
            }
        }
    }
    for channel in &link.channels {
        let Some(text) = channel.reading.as_ref().and_then(|reading| read(reading, from, payload)) else { continue };
        let attribute = device.attribute(channel.attribute);
        match (attribute.and_then(|known| known.values.iter().find(|id| id.eq_ignore_ascii_case(&text))), channel.scale)
        {
            (Some(id), _) => update.levels.push((channel.attribute, Some(Value::Named(id.clone())))),
            (None, scale) => {
                let percent =
                    |level: f64| scale.map_or(level, |(low, high)| ((level - low) / (high - low) * 100.0).round());
                update.levels.push((channel.attribute, None));
                update.level(channel.attribute, number(&json!(text)).map(percent));
            }
        }
    }
    update
}
