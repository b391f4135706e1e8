//! The `mqtt` key: the user's own topics and payloads.

use super::{Target, attribute_key, short_or_long, topic};
use crate::document::{Field, suggest};
use crate::home::{AttributeId, Operation, State};

/// Where a state or a level is reported.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    /// The topic.
    pub topic: String,
    /// The path to it in a JSON payload. Empty if it is the whole payload.
    pub keys: Vec<String>,
}

/// How one attribute is set and read.
#[derive(Debug, Clone, PartialEq)]
pub struct Channel {
    /// The attribute that it is for.
    pub attribute: AttributeId,
    /// Where a new value goes.
    pub topic: Option<String>,
    /// The payload that sets it, with `{value}` in the place of the value.
    pub payload: String,
    /// The device's own numbers for 0% and 100%.
    pub scale: Option<(f64, f64)>,
    /// Where it is reported.
    pub reading: Option<Reading>,
}

/// A device on topics of its own.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Custom {
    /// Where operations go. Without it they are only on the unit's command topic.
    pub topic: Option<String>,
    /// Payloads other than the operation's id in capitals.
    pub payloads: Vec<(Operation, String)>,
    /// Where the state is reported.
    pub reading: Option<Reading>,
    /// What is reported for a state, besides its id.
    pub states: Vec<(State, String)>,
    /// Where the device says `online` and `offline`.
    pub availability: Option<String>,
    /// How each of its attributes is set and read.
    pub channels: Vec<Channel>,
}

pub(super) fn read(field: &Field, device: &Target) -> Option<Custom> {
    let keys = ["topic", "payloads", "state_topic", "state_key", "states", "availability_topic", "attributes"];
    let [command, payloads, state_topic, state_key, states, availability, channels] =
        if field.is_table() { field.fields(keys) } else { short_or_long(field, keys)? };
    if let Some(payloads) = payloads.as_ref().filter(|_| command.is_none()) {
        payloads.fault("`payloads` needs a `topic` to send them to");
    }
    let custom = Custom {
        topic: command.as_ref().and_then(topic),
        payloads: texts_by_id(payloads, device.kind.operations(), Operation::id),
        reading: reading(state_topic, state_key, None),
        states: texts_by_id(states, State::ALL, State::id),
        availability: availability.as_ref().and_then(topic),
        channels: Vec::new(),
    };
    let channel = |entry: Field| channel(&entry, attribute_key(&entry, device, &[])?, &custom);
    let custom = Custom { channels: channels.iter().flat_map(Field::entries).filter_map(channel).collect(), ..custom };

    let sent: Vec<&String> = custom.topic.iter().chain(custom.channels.iter().flat_map(|one| &one.topic)).collect();
    if custom.readings().any(|reading| sent.contains(&&reading.topic)) {
        field.fault("a `state_topic` must differ from each `topic`, or a command would pass for the device's answer");
    } else if field.is_table() && field.entries().is_empty() {
        field.fault("`mqtt` needs a `topic`, a `state_topic` or both");
    }
    Some(custom)
}

impl Custom {
    /// Every place where it reports something, but for its availability.
    pub fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.reading.iter().chain(self.channels.iter().flat_map(|channel| &channel.reading))
    }
}

/// A channel's topics default to the device's where a payload or a key tells its messages apart.
fn channel(field: &Field, attribute: AttributeId, device: &Custom) -> Option<Channel> {
    let [command, payload, scale, state_topic, state_key] =
        field.fields(["topic", "payload", "scale", "state_topic", "state_key"]);
    let own_topic = command.as_ref().and_then(topic).or(payload.as_ref().and(device.topic.clone()));
    let payload = match payload {
        Some(field) if own_topic.is_none() => field.refuse("`payload` needs a `topic` to send it to"),
        Some(field) if !field.exact_text()?.contains("{value}") => field.refuse("`payload` needs `{value}` in it"),
        Some(field) => field.exact_text(),
        None => Some("{value}"),
    };
    Some(Channel {
        attribute,
        topic: own_topic,
        payload: payload?.to_owned(),
        scale: scale.and_then(|scale| scale.range()),
        reading: reading(state_topic, state_key, device.reading.as_ref()),
    })
}

fn reading(own_topic: Option<Field>, key: Option<Field>, of_device: Option<&Reading>) -> Option<Reading> {
    let topic = match (own_topic, &key, of_device) {
        (Some(field), ..) => topic(&field)?,
        (None, Some(_), Some(reading)) => reading.topic.clone(),
        (None, key, _) => return key.as_ref()?.refuse("`state_key` needs a `state_topic`"),
    };
    let path = key.and_then(|key| key.text());
    Some(Reading { topic, keys: path.iter().flat_map(|path| path.split('.')).map(str::to_owned).collect() })
}

fn texts_by_id<T: Copy>(table: Option<Field>, known: &[T], id: fn(T) -> &'static str) -> Vec<(T, String)> {
    let read = |entry: Field| match known.iter().find(|one| id(**one) == entry.key) {
        Some(one) => Some((*one, entry.exact_text()?.to_owned())),
        None => entry.refuse(format!(
            "unknown key `{}`; {}",
            entry.written_key,
            suggest(&entry.key, known.iter().copied().map(id))
        )),
    };
    table.iter().flat_map(Field::entries).filter_map(read).collect()
}
