//! Zigbee2MQTT's list of devices, and what it says about each one's properties.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::home::{Class, Device, Kind, Zigbee};

/// The topic of the list, under the base topic.
pub const DEVICES: &str = "/bridge/devices";
/// The bit of `access` for a property that can be asked for.
const GETTABLE: u8 = 4;

/// One element of `bridge/devices`.
#[derive(Debug, Deserialize)]
pub struct Listed {
    pub friendly_name: String,
    pub ieee_address: Option<String>,
    #[serde(default)]
    pub disabled: bool,
    #[serde(rename = "type", default)]
    pub role: String,
    pub definition: Option<Definition>,
}

#[derive(Debug, Deserialize)]
pub struct Definition {
    #[serde(default)]
    pub exposes: Vec<Expose>,
}

/// A capability, or one of its features.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Expose {
    #[serde(rename = "type")]
    pub sort: String,
    pub name: String,
    pub property: String,
    pub endpoint: Option<String>,
    pub category: Option<String>,
    pub access: u8,
    pub value_on: Json,
    pub value_off: Json,
    pub value_min: Option<f64>,
    pub value_max: Option<f64>,
    pub values: Vec<Json>,
    pub features: Vec<Expose>,
}

/// The features that make up one of our devices.
#[derive(Debug, Clone)]
pub struct Profile {
    pub kind: Kind,
    pub class: Option<Class>,
    pub endpoint: Option<String>,
    pub features: Vec<Expose>,
}

impl Expose {
    pub fn is_gettable(&self) -> bool {
        self.access & GETTABLE != 0
    }

    /// The device that it amounts to, if it is one.
    fn profile(&self) -> Option<Profile> {
        // A child lock is exposed as a lock, and some settings as switches, under other properties.
        let has_state = self.features.iter().any(|feature| feature.property.starts_with("state"));
        let (kind, class) = match (self.sort.as_str(), self.name.as_str()) {
            _ if self.category.is_some() => return None,
            ("light", _) => (Kind::Light, None),
            ("switch", _) if has_state => (Kind::Switch, None),
            ("lock", _) if has_state => (Kind::Lock, None),
            ("fan", _) => (Kind::Fan, None),
            ("cover", _) => (Kind::Cover, None),
            ("climate", _) => (Kind::Climate, None),
            ("numeric", "temperature") => (Kind::Sensor, Some(Class::Temperature)),
            ("numeric", "humidity") => (Kind::Sensor, Some(Class::Humidity)),
            ("binary", "contact") => (Kind::Sensor, Some(Class::Door)),
            ("binary", "occupancy" | "presence") => (Kind::Sensor, Some(Class::Motion)),
            _ => return None,
        };
        let features = if kind == Kind::Sensor { vec![self.clone()] } else { self.features.clone() };
        Some(Profile { kind, class, endpoint: self.endpoint.clone(), features })
    }
}

impl Listed {
    /// The devices that it amounts to.
    pub fn profiles(&self) -> Vec<Profile> {
        self.definition.iter().flat_map(|definition| &definition.exposes).filter_map(Expose::profile).collect()
    }
}

impl Profile {
    /// The first feature that has one of these names.
    pub fn feature(&self, names: &[&str]) -> Option<&Expose> {
        names.iter().find_map(|name| self.features.iter().find(|feature| feature.name == *name))
    }

    /// The usual properties, for a group or where the bridge's list cannot be read.
    fn usual(link: &Zigbee, device: &Device) -> Self {
        let names: &[&str] = match (device.kind, device.class) {
            (Kind::Light, _) => &["state", "brightness", "color_temp", "color_xy"],
            (Kind::Cover, _) => &["state", "position"],
            (Kind::Lock, _) => &["state", "lock_state"],
            (Kind::Climate, _) => &["system_mode", "occupied_heating_setpoint"],
            (Kind::Sensor, Some(Class::Temperature)) => &["temperature"],
            (Kind::Sensor, Some(Class::Humidity)) => &["humidity"],
            (Kind::Sensor, Some(Class::Motion)) => &["occupancy"],
            (Kind::Sensor, _) => &["contact"],
            _ => &["state"],
        };
        let feature = |name: &&str| {
            let property = name.trim_end_matches("_xy");
            let (value_on, value_off) = match (device.kind, *name) {
                (Kind::Lock, _) => (json!("LOCK"), json!("UNLOCK")),
                (_, "contact") => (json!(false), json!(true)),
                (_, "occupancy") => (json!(true), json!(false)),
                _ => (json!("ON"), json!("OFF")),
            };
            Expose {
                name: (*name).to_owned(),
                property: link.endpoint.as_ref().map_or(property.to_owned(), |end| format!("{property}_{end}")),
                access: if device.kind == Kind::Sensor { 1 } else { 7 },
                value_on,
                value_off,
                ..Expose::default()
            }
        };
        let features = names.iter().map(feature).collect();
        Self { kind: device.kind, class: device.class, endpoint: link.endpoint.clone(), features }
    }
}

/// What each bridge has said of its devices, by base topic and friendly name.
#[derive(Default)]
pub struct Bridges(HashMap<String, HashMap<String, Vec<Profile>>>);

/// The readable elements of a `bridge/devices` payload. `None` if it is no list.
pub fn read_list(payload: &[u8]) -> Option<Vec<Listed>> {
    let elements: Vec<&serde_json::value::RawValue> = serde_json::from_slice(payload).ok()?;
    Some(elements.iter().filter_map(|element| serde_json::from_str(element.get()).ok()).collect())
}

impl Bridges {
    /// Takes in a message if it is a bridge's list.
    pub fn learn(&mut self, topic: &str, payload: &[u8]) -> bool {
        let Some(base) = topic.strip_suffix(DEVICES) else { return false };
        if let Some(list) = read_list(payload) {
            self.0
                .insert(base.to_owned(), list.iter().map(|one| (one.friendly_name.clone(), one.profiles())).collect());
        }
        true
    }

    /// The part of the Zigbee device that `device` stands for. A plug may stand for a lamp or a fan.
    pub fn profile(&self, link: &Zigbee, device: &Device) -> Profile {
        let listed = self.0.get(&link.base).and_then(|devices| devices.get(&link.name));
        let at_endpoint = || listed.into_iter().flatten().filter(|profile| profile.endpoint == link.endpoint);
        let class = device.class.map(|class| if class == Class::Window { Class::Door } else { class });
        let is_same = |profile: &&Profile| {
            profile.kind == device.kind && (profile.kind != Kind::Sensor || class.is_none() || profile.class == class)
        };
        let switches = device.kind.operations().contains(&crate::home::Operation::On);
        let found =
            at_endpoint().find(is_same).or_else(|| at_endpoint().find(|one| switches && one.kind == Kind::Switch));
        found.cloned().unwrap_or_else(|| Profile::usual(link, device))
    }
}
