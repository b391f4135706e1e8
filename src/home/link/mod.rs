//! How a device is reached: the `entity`, `zigbee2mqtt`, `tasmota` and `mqtt` keys of the keyword file.

mod custom;
mod entity;

pub use self::custom::{Channel, Custom, Reading};
pub use self::entity::{Entities, Entity};
use super::{AttributeId, Kind};
use crate::document::Field;

/// The most bytes in a topic, or in a part of one.
const MAX_TOPIC: usize = 1000;

/// The way by which one device is commanded and reports its state.
#[derive(Debug, Clone, PartialEq)]
pub enum Link {
    /// Through the blueprint in Home Assistant.
    HomeAssistant(Entities),
    /// Through Zigbee2MQTT.
    Zigbee2Mqtt(Zigbee),
    /// A device that runs Tasmota.
    Tasmota(Tasmota),
    /// The user's own topics and payloads.
    Custom(Box<Custom>),
}

/// A device or group of Zigbee2MQTT.
#[derive(Debug, Clone, PartialEq)]
pub struct Zigbee {
    /// The bridge's base topic.
    pub base: String,
    /// Its friendly name.
    pub name: String,
    /// One part of a device that has several: `left`, `l2`.
    pub endpoint: Option<String>,
    /// The one property that a select, a number or a sensor stands for.
    pub property: Option<String>,
}

/// One relay, shutter or sensor of a Tasmota device.
#[derive(Debug, Clone, PartialEq)]
pub struct Tasmota {
    /// The parts of its `FullTopic` before and after `%prefix%`, with `%topic%` filled in.
    pub around_prefix: (String, String),
    /// The number of the relay or shutter.
    pub index: Option<u8>,
    /// The sensor's key in `SENSOR` messages.
    pub sensor: Option<String>,
}

impl Zigbee {
    /// Zigbee2MQTT's default base topic.
    pub const BASE: &str = "zigbee2mqtt";
}

/// What reading a link needs to know of its device.
pub(super) struct Target<'a> {
    pub kind: Kind,
    pub kind_id: &'a str,
    /// What it measures, if it is a sensor of no built-in class.
    pub quantity: Option<&'a str>,
    /// Its attributes, each with its id in the keyword file.
    pub attributes: Vec<(AttributeId, &'a str)>,
}

/// Reads whichever of the four keys `field` is.
pub(super) fn read(field: &Field, device: &Target) -> Option<Link> {
    use Kind::*;
    let only = |kinds: &[Kind]| match kinds.contains(&device.kind) {
        true => Some(()),
        false => field.refuse(format!(
            "`{}` cannot reach a device of kind {}; use `entity`, or `mqtt` with its topics",
            field.key, device.kind_id
        )),
    };
    match field.key.as_str() {
        "entity" => entity::read(field, device).map(Link::HomeAssistant),
        "zigbee2mqtt" => {
            only(&[Light, Switch, Fan, Cover, Climate, Lock, Sensor, Humidifier, WaterHeater, Select, Number, Own])
                .and(zigbee(field, device))
                .map(Link::Zigbee2Mqtt)
        }
        "tasmota" => only(&[Light, Switch, Fan, Cover, Sensor, Humidifier, WaterHeater, Own])
            .and(tasmota(field))
            .map(Link::Tasmota),
        _ => custom::read(field, device).map(|custom| Link::Custom(custom.into())),
    }
}

/// Why `text` cannot stand in a topic. A broker drops the connection over such a topic.
pub fn topic_fault(text: &str) -> Option<&'static str> {
    let is_noncharacter = |c: char| c as u32 & 0xFFFE == 0xFFFE || ('\u{FDD0}'..='\u{FDEF}').contains(&c);
    if text.is_empty() {
        Some("it is empty")
    } else if text.len() > MAX_TOPIC {
        Some("it is over the limit of 1000 bytes")
    } else if text.contains(['+', '#']) {
        Some("`+` and `#` are wildcards in MQTT")
    } else if text.contains(|c: char| c.is_control() || is_noncharacter(c)) {
        Some("it has a control character")
    } else {
        None
    }
}

/// Topics are compared byte by byte, so only the spaces around one are dropped.
fn topic(field: &Field) -> Option<String> {
    let text = field.exact_text()?.trim();
    match topic_fault(text) {
        Some(fault) => field.refuse(format!("`{}` cannot stand in a topic: {fault}", field.written_key)),
        None => Some(text.to_owned()),
    }
}

/// The fields of a table, or a lone value as the first of them. The first is required.
fn short_or_long<'a, const N: usize>(field: &Field<'a>, keys: [&str; N]) -> Option<[Option<Field<'a>>; N]> {
    if !field.is_table() {
        return Some(std::array::from_fn(|at| (at == 0).then(|| field.clone())));
    }
    let fields = field.fields(keys);
    if fields[0].is_some() { Some(fields) } else { field.refuse(format!("`{}` needs a `{}`", field.key, keys[0])) }
}

fn zigbee(field: &Field, device: &Target) -> Option<Zigbee> {
    let [name, endpoint, base, property] = short_or_long(field, ["name", "endpoint", "base_topic", "property"])?;
    if property.is_none() && matches!(device.kind, Kind::Select | Kind::Number) {
        field.fault("a select or a number needs its property: `{ name = \"...\", property = \"...\" }`");
    }
    Some(Zigbee {
        property: property.and_then(|property| property.text()).or(device.quantity.map(str::to_owned)),
        base: base.map_or(Some(Zigbee::BASE.to_owned()), |base| topic(&base))?.trim_end_matches('/').to_owned(),
        name: topic(&name?)?,
        endpoint: endpoint.and_then(|endpoint| endpoint.text()),
    })
}

fn tasmota(field: &Field) -> Option<Tasmota> {
    let [name, index, sensor, full] = short_or_long(field, ["topic", "index", "sensor", "full_topic"])?;
    let name = topic(&name?)?;
    let pattern = full.as_ref().map_or(Some("%prefix%/%topic%".to_owned()), topic)?;
    let Some((before, after)) = pattern.trim_end_matches('/').split_once("%prefix%") else {
        return full?.refuse("`full_topic` needs `%prefix%` in it, as in Tasmota");
    };
    Some(Tasmota {
        around_prefix: (before.replace("%topic%", &name), after.replace("%topic%", &name)),
        index: index.and_then(|index| index.count(32)).map(|index| index as u8),
        sensor: sensor.and_then(|sensor| sensor.text()),
    })
}

/// The attribute that a key of a link's table names.
fn attribute_key(field: &Field, device: &Target, other_keys: &[&str]) -> Option<AttributeId> {
    let known = device.attributes.iter().map(|(_, name)| *name).chain(other_keys.iter().copied());
    device.attributes.iter().find(|(_, name)| *name == field.key).map(|(id, _)| *id).or_else(|| {
        field.refuse(format!("unknown key `{}`; {}", field.written_key, crate::document::suggest(&field.key, known)))
    })
}
