//! Zigbee2MQTT's list of devices, and what it says about each one's properties.
//!
//! Each [`Listed`] device has [`Expose`]s, which is Zigbee2MQTT's word for capabilities. One Zigbee device may be
//! several of our devices, such as the two halves of a double switch. A [`Profile`] holds the features of one of those.

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use crate::bus::links::details::Motion;
use crate::bus::links::thermostat::{Setpoint, Thermostat};
use crate::home::{Class, Device, Kind, Operation, Zigbee};

/// The bits of `access` for a property that is published, that can be set, and that can be asked for.
const PUBLISHED: u8 = 1;
const SETTABLE: u8 = 2;
const GETTABLE: u8 = 4;
/// The most bytes in one element of the list: twice those of the largest real definition.
const MAX_ELEMENT: usize = 128 << 10;
/// The most values that are kept of one feature.
const MAX_VALUES: usize = 12;

/// A thermostat's setpoints go by these names.
pub const HEATING: [&str; 2] = ["occupied_heating_setpoint", "current_heating_setpoint"];
pub const COOLING: &str = "occupied_cooling_setpoint";
pub const SETPOINTS: [&str; 3] = [HEATING[0], HEATING[1], COOLING];
/// The names under which covers tell what their motor does, those with a direction first.
pub const MOTIONS: [&str; 6] = ["motor_state", "moving", "work_state", "status", "curtain_status", "running"];
/// The other features that are used.
const USED: [&str; 13] = [
    "state",
    "brightness",
    "color_temp",
    "color_xy",
    "color_hs",
    "position",
    "speed",
    "mode",
    "system_mode",
    "local_temperature",
    "lock_state",
    "fan_mode",
    "preset",
];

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
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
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
    pub value_step: Option<f64>,
    pub unit: Option<String>,
    pub values: Vec<Json>,
    pub features: Vec<Expose>,
}

/// The features that make up one of our devices.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub kind: Kind,
    pub class: Option<Class>,
    pub endpoint: Option<String>,
    pub features: Vec<Expose>,
}

/// The motion that a value of a cover's motion feature stands for.
pub fn motion(value: &Json) -> Option<Motion> {
    Some(match value.as_str().map(str::to_lowercase).as_deref() {
        Some("opening" | "up" | "forward") => Motion::Opening,
        Some("closing" | "down" | "reverse") => Motion::Closing,
        Some("stopped" | "stop" | "standby" | "pause" | "blocked") => Motion::Still,
        _ if value.as_bool()? => Motion::Running,
        _ => Motion::Still,
    })
}

impl Expose {
    pub fn is_gettable(&self) -> bool {
        self.access & GETTABLE != 0
    }

    pub fn is_settable(&self) -> bool {
        self.access & SETTABLE != 0
    }

    /// A copy with no more than is used, since one is kept for each device of the home.
    fn trimmed(&self) -> Self {
        let is_plain = |value: &&Json| !value.is_array() && !value.is_object();
        // Only this list tells that an option is to be sent as a number.
        let most = if self.values.iter().all(Json::is_number) { crate::home::MAX_CHOICES } else { MAX_VALUES };
        let plain = |value: &Json| Some(value).filter(is_plain).cloned().unwrap_or_default();
        Self {
            name: self.name.clone(),
            property: self.property.clone(),
            access: self.access,
            value_on: plain(&self.value_on),
            value_off: plain(&self.value_off),
            value_min: self.value_min,
            value_max: self.value_max,
            values: self.values.iter().filter(is_plain).take(most).cloned().collect(),
            ..Self::default()
        }
    }

    /// The feature among `all` that reports this cover's motor. It must have a value for "stopped", or the cover would
    /// seem to move for ever.
    fn motion_beside<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        let can_rest = |one: &Self| one.values.iter().chain([&one.value_off]).any(|v| motion(v) == Some(Motion::Still));
        let named = |name| all.iter().find(|one| one.name == name && one.endpoint == self.endpoint && can_rest(one));
        MOTIONS.into_iter().find_map(named)
    }

    /// The power switch beside a thermostat that has no mode for off.
    fn power_beside<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        let has_off = self.features.iter().any(|one| one.is_settable() && one.values.contains(&json!("off")));
        let switches = all.iter().filter(|one| one.sort == "switch").flat_map(|one| &one.features);
        let is_power = |one: &&Self| one.property == "state" && one.is_settable() && !one.value_off.is_null();
        all.iter().chain(switches).find(is_power).filter(|_| !has_off)
    }

    /// The profile of this capability, if it makes a device of ours. `all` are the capabilities of its Zigbee device.
    fn profile(&self, all: &[Self]) -> Option<Profile> {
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
        let beside = match kind {
            Kind::Sensor => Some(self),
            Kind::Cover => self.motion_beside(all),
            Kind::Climate => self.power_beside(all),
            _ => None,
        };
        let used = USED.iter().chain(&SETPOINTS).filter_map(|name| self.features.iter().find(|one| one.name == *name));
        let features = used.chain(beside).map(Self::trimmed).collect();
        Some(Profile { kind, class, endpoint: self.endpoint.clone(), features })
    }
}

impl Listed {
    /// A profile for each device of ours that it makes.
    pub fn profiles(&self) -> Vec<Profile> {
        let all = self.definition.as_ref().map_or(&[][..], |definition| &definition.exposes);
        all.iter().filter_map(|expose| expose.profile(all)).collect()
    }

    /// The properties that make no such device, each as a select, a number or a sensor.
    pub fn properties(&self) -> impl Iterator<Item = (Kind, &Expose)> {
        let all = self.definition.as_ref().map_or(&[][..], |definition| &definition.exposes);
        all.iter().filter(|expose| expose.profile(all).is_none() && !expose.property.is_empty()).filter_map(|expose| {
            let kind = match (expose.sort.as_str(), expose.is_settable()) {
                ("enum", true) => Kind::Select,
                ("numeric", true) => Kind::Number,
                ("enum" | "numeric" | "binary" | "text", false) => Kind::Sensor,
                _ => return None,
            };
            Some((kind, expose))
        })
    }

    /// The part that `device` stands for. A plug may stand for a lamp or a fan.
    pub(super) fn profile_for(&self, link: &Zigbee, device: &Device) -> Option<Profile> {
        if let Some(property) = &link.property {
            let (_, expose) = self.properties().find(|(_, expose)| expose.property == *property)?;
            return Some(Profile { kind: device.kind, class: None, endpoint: None, features: vec![expose.trimmed()] });
        }
        let mut parts = self.profiles();
        parts.retain(|profile| profile.endpoint == link.endpoint);
        let class = device.class.map(|class| if class == Class::Window { Class::Door } else { class });
        let is_same = |profile: &Profile| {
            profile.kind == device.kind && (profile.kind != Kind::Sensor || class.is_none() || profile.class == class)
        };
        let switches = device.kind.operations().contains(&Operation::On);
        let at = parts.iter().position(is_same).or(parts.iter().position(|one| switches && one.kind == Kind::Switch));
        Some(parts.swap_remove(at?))
    }
}

impl Profile {
    /// The first feature that has one of these names.
    pub fn feature(&self, names: &[&str]) -> Option<&Expose> {
        names.iter().find_map(|name| self.features.iter().find(|feature| feature.name == *name))
    }

    /// The setpoint that a thermostat uses now. One with a single setpoint uses it in every mode.
    pub(super) fn setpoint(&self, thermostat: &Thermostat) -> Setpoint {
        match (self.feature(&HEATING), self.feature(&[COOLING])) {
            (_, None) => Setpoint::Heating,
            (None, _) => Setpoint::Cooling,
            _ => thermostat.setpoint(),
        }
    }

    /// The usual properties, for a group or where the bridge's list cannot be read.
    pub(super) fn usual(link: &Zigbee, device: &Device) -> Self {
        let own = link.property.as_deref();
        let names: &[&str] = match (device.kind, device.class) {
            _ if own.is_some() => own.as_slice(),
            (Kind::Light, _) => &["state", "brightness", "color_temp", "color_xy"],
            (Kind::Cover, _) => &["state", "position"],
            (Kind::Lock, _) => &["state", "lock_state"],
            (Kind::Climate, _) => &["system_mode", HEATING[0], "local_temperature", "fan_mode", "preset"],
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
                access: if device.kind == Kind::Sensor { PUBLISHED } else { PUBLISHED | SETTABLE | GETTABLE },
                value_on,
                value_off,
                ..Expose::default()
            }
        };
        let features = names.iter().map(feature).collect();
        Self { kind: device.kind, class: device.class, endpoint: link.endpoint.clone(), features }
    }
}

/// Hands `take` each readable element of a `bridge/devices` payload, one at a time. False if it is no list.
pub fn read_list(payload: &[u8], take: impl FnMut(Listed)) -> bool {
    struct Elements<F>(F);

    impl<'de, F: FnMut(Listed)> Visitor<'de> for Elements<F> {
        type Value = ();

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
            while let Some(element) = list.next_element::<&RawValue>()? {
                let text = Some(element.get()).filter(|text| text.starts_with('{') && text.len() <= MAX_ELEMENT);
                if let Some(listed) = text.and_then(|text| serde_json::from_str(text).ok()) {
                    (self.0)(listed);
                }
            }
            Ok(())
        }
    }

    serde_json::Deserializer::from_slice(payload).deserialize_seq(Elements(take)).is_ok()
}
