//! The devices that Zigbee2MQTT lists on the broker.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use toml_edit::InlineTable;

use super::{Found, ImportError, Place, Survey, Traits};
use crate::bus::connection::{Connection, ConnectionError};
use crate::bus::links::home_assistant::HVAC_MODES;
use crate::bus::links::zigbee2mqtt::{DEVICES, Expose, GROUPS, Listed, Profile, SETPOINTS, gears, read_list};
use crate::home::{AttributeId, Class, Kind, Zigbee, topic_fault};
use crate::language::Language;
use crate::settings::Broker;

/// Parts of the names of properties that nobody asks about aloud. Some definitions give these no category.
const TECHNICAL: [&str; 10] = [
    "action",
    "battery",
    "calibration",
    "click",
    "current",
    "device_temperature",
    "linkquality",
    "power_outage",
    "tamper",
    "voltage",
];

/// One element of `bridge/groups`.
#[derive(Deserialize)]
struct Group {
    id: u32,
    friendly_name: String,
    members: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    ieee_address: String,
}

/// A survey that is being made.
struct Surveyor<'a> {
    survey: Survey,
    base: &'a str,
    /// The rooms that homes often have, in any built-in language, by their letters.
    places: HashMap<String, String>,
    origins: HashSet<String>,
}

/// One Zigbee device can be several of ours. An origin has a space in it, which no entity id has.
pub(super) fn origin(link: &Zigbee, kind: Kind, class: Option<Class>) -> String {
    let property = link.property.as_ref().map(|property| format!(".{property}"));
    let part = match (kind, class) {
        _ if property.is_some() => property.as_deref().unwrap_or_default(),
        (Kind::Sensor, Some(Class::Door | Class::Window)) => "contact",
        (Kind::Sensor, Some(class)) => class.id(),
        // A user may turn a plug into the lamp that is plugged into it.
        (Kind::Light | Kind::Switch | Kind::Own, _) => "power",
        _ => kind.id(),
    };
    format!(
        "{}/{} {}{part}",
        link.base,
        link.name,
        link.endpoint.as_ref().map_or(String::new(), |end| format!("{end} "))
    )
}

/// Reads the lists of devices and groups under the base topic `base`.
pub fn survey(broker: &Broker, base: &str) -> Result<Survey, ImportError> {
    let [devices_topic, groups_topic] = [DEVICES, GROUPS].map(|leaf| format!("{base}{leaf}"));
    let fetch = async {
        let mut connection = Connection::open(broker, &format!("sayso-import-{}", fastrand::u32(..)), None).await?;
        connection.subscribe([devices_topic.as_str(), &groups_topic]).await?;
        let mut retained = HashMap::new();
        while let Some(message) = connection.receive(None).await? {
            retained.insert(message.topic, message.payload);
        }
        Ok(retained)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ConnectionError::from);
    let retained = runtime.and_then(|runtime| runtime.block_on(fetch));
    let retained = retained.map_err(|fault| ImportError::Broker(broker.to_string(), fault))?;
    let mut list = Vec::new();
    if !retained.get(&devices_topic).is_some_and(|payload| read_list(payload, |listed| list.push(listed))) {
        return Err(ImportError::NoList(devices_topic));
    }
    let groups = retained.get(&groups_topic).and_then(|payload| serde_json::from_slice::<Vec<Group>>(payload).ok());

    let in_han = list.iter().filter(|one| one.friendly_name.chars().any(|c| pinyin::ToPinyin::to_pinyin(&c).is_some()));
    let language = if 3 * in_han.count() > list.len() { "zh" } else { "en" };
    let mut surveyor = Surveyor::new(Survey { source: "Zigbee2MQTT", language, ..Survey::default() }, base);
    list.iter().filter(|one| one.role != "Coordinator").for_each(|one| surveyor.add_device(one));
    let by_address = list.iter().filter_map(|one| Some((one.ieee_address.as_deref()?, one))).collect();
    groups.iter().flatten().for_each(|group| surveyor.add_group(group, &by_address));
    Ok(surveyor.survey)
}

fn letters(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

impl<'a> Surveyor<'a> {
    fn new(survey: Survey, base: &'a str) -> Self {
        let mut places = HashMap::new();
        for language in Language::codes().filter_map(Language::built_in) {
            places.extend(language.common.places.iter().map(|place| (letters(place), place.to_owned())));
        }
        Self { survey, base, places, origins: HashSet::new() }
    }

    fn skip(&mut self, name: &str, why: &str) {
        self.survey.notes.push(format!("{} is skipped: {why}", name.escape_debug()));
    }

    fn add_device(&mut self, listed: &Listed) {
        let (name, profiles) = (&listed.friendly_name, listed.profiles());
        let properties = self.properties(listed, &profiles);
        let why_not = match () {
            () if listed.disabled => Some("it is disabled"),
            () if listed.definition.is_none() => Some("Zigbee2MQTT does not support it"),
            () if profiles.is_empty()
                && properties.iter().all(|one| one.traits.quantity.as_deref() == Some("battery")) =>
            {
                Some("it has nothing that Sayso can control or ask about")
            }
            () if name.starts_with("0x") && name.len() == 18 => Some("it has no name; give it one in Zigbee2MQTT"),
            () => topic_fault(name),
        };
        match why_not {
            Some(why) => self.skip(name, why),
            None => self.add(name, [self.parts(name, listed.ieee_address.as_deref(), &profiles), properties].concat()),
        }
    }

    /// A group is a device of the kind that all its members have, with the features that any of them has.
    fn add_group(&mut self, group: &Group, by_address: &HashMap<&str, &Listed>) {
        let members: Vec<_> = group.members.iter().filter_map(|one| by_address.get(&*one.ieee_address)).collect();
        let parts: Vec<Vec<Profile>> = members.iter().map(|member| member.profiles()).collect();
        let all_are = |kinds: &[Kind]| parts.iter().all(|own| own.iter().any(|part| kinds.contains(&part.kind)));
        let sorts = [&[Kind::Switch][..], &[Kind::Light, Kind::Switch], &[Kind::Cover]];
        match (sorts.into_iter().find(|kinds| all_are(kinds)), topic_fault(&group.friendly_name)) {
            _ if members.is_empty() || group.friendly_name == "default_bind_group" => {}
            (_, Some(fault)) => self.skip(&group.friendly_name, fault),
            (None, _) => self.skip(&group.friendly_name, "only groups of lights, switches or covers are imported"),
            (Some(kinds), _) => {
                let alike = parts.into_iter().flatten().filter(|part| part.kind == kinds[0]);
                let features = alike.flat_map(|part| part.features).collect();
                let profile = Profile { kind: kinds[0], class: None, endpoint: None, features };
                let mut found = self.parts(&group.friendly_name, Some(&format!("group:{}", group.id)), &[profile]);
                let members = members.iter().flat_map(|one| self.parts(&one.friendly_name, None, &one.profiles()));
                found[0].members = members.collect();
                self.add(&group.friendly_name, found);
            }
        }
    }

    fn add(&mut self, name: &str, parts: Vec<Found>) {
        if let Some(room) = self.room_and_name(name).0.filter(|room| self.origins.insert(format!("rooms:{room}"))) {
            // "livingroom" is said as two words.
            let names = self.places.get(&letters(&room)).filter(|known| known.len() > room.len()).cloned();
            let names = names.into_iter().chain([room.clone()]).collect();
            self.survey.rooms.push(Place { id: room, names, floor: None });
        }
        self.survey.devices.extend(parts.into_iter().filter(|part| self.origins.insert(part.origin.clone())));
    }

    /// One device for each profile.
    fn parts(&self, name: &str, address: Option<&str>, profiles: &[Profile]) -> Vec<Found> {
        let (room, short) = self.room_and_name(name);
        let (room, base, mut parts) = (room.as_deref(), self.base, Vec::new());
        for (index, profile) in profiles.iter().enumerate() {
            let link = Zigbee {
                base: base.to_owned(),
                name: name.to_owned(),
                endpoint: profile.endpoint.clone(),
                property: None,
            };
            let is_part = profiles.iter().enumerate().any(|(at, other)| {
                at != index
                    && other.endpoint == profile.endpoint
                    && (profile.kind == Kind::Sensor || other.kind != Kind::Sensor)
            });
            let endpoint =
                profile.endpoint.as_ref().filter(|_| profiles.iter().any(|one| one.endpoint != profile.endpoint));
            let names = match endpoint.map(|end| (end, end.trim_start_matches('l').parse::<u8>())) {
                None => vec![short.clone()],
                Some((_, Ok(number))) => vec![format!("{short} {number}")],
                Some((side, Err(_))) => vec![format!("{short} {side}"), format!("{side} {short}")],
            };
            let ((attributes, range), origin) = (attributes(profile), origin(&link, profile.kind, profile.class));
            let id = [room, Some(&names[0]), profile.class.filter(|_| is_part).map(Class::id)];
            parts.push(Found {
                serial: address.map(|address| origin.replacen(&format!("{base}/{name}"), address, 1)),
                origin,
                id: id.into_iter().flatten().collect::<Vec<_>>().join(" "),
                names,
                is_part,
                is_relay: !is_part,
                members: Vec::new(),
                kind: profile.kind,
                class: profile.class,
                room: room.map(str::to_owned),
                attributes,
                range,
                guarded: false,
                is_turned_off: false,
                traits: traits(profile),
                link: ("zigbee2mqtt", written(link)),
            });
        }
        parts
    }

    /// Its battery and its power; and, unless it is a lamp, a thermostat or the like, whose other properties are as a
    /// rule settings, all that it has.
    fn properties(&self, listed: &Listed, profiles: &[Profile]) -> Vec<Found> {
        let (name, is_actuator) = (&listed.friendly_name, profiles.iter().any(|one| one.kind != Kind::Sensor));
        let (room, short) = self.room_and_name(name);
        let is_wanted = |(kind, expose): &(Kind, &Expose)| match (kind, expose.property.as_str()) {
            (Kind::Sensor, "battery" | "power") => true,
            (_, property) => {
                let is_setting = *kind != Kind::Sensor && !profiles.is_empty();
                !is_actuator
                    && !is_setting
                    && expose.category.is_none()
                    && !TECHNICAL.iter().any(|word| property.contains(word))
            }
        };
        let describe = |(kind, expose): (Kind, &Expose)| {
            let link = Zigbee {
                base: self.base.to_owned(),
                name: name.clone(),
                endpoint: None,
                property: Some(expose.property.clone()),
            };
            let (origin, own) = (origin(&link, kind, None), format!("{short} {}", expose.property.replace('_', " ")));
            let mut traits = Traits { unit: expose.unit.clone(), ..Traits::default() };
            match kind {
                Kind::Select => traits.choices[3] = texts(expose),
                Kind::Number => traits.step = expose.value_step,
                _ => traits.quantity = Some(quantity(expose)),
            }
            Found {
                serial: listed.ieee_address.as_ref().map(|address| format!("{address} .{}", expose.property)),
                id: room.iter().chain([&own]).cloned().collect::<Vec<_>>().join(" "),
                names: vec![own],
                is_part: false,
                is_relay: false,
                members: Vec::new(),
                class: None,
                room: room.clone(),
                attributes: kind.attribute_ids(),
                range: expose.value_min.zip(expose.value_max).filter(|(low, high)| kind == Kind::Number && low < high),
                guarded: false,
                is_turned_off: false,
                link: ("zigbee2mqtt", written(link)),
                origin,
                kind,
                traits,
            }
        };
        listed.properties().filter(is_wanted).map(describe).collect()
    }

    /// "kitchen/floor lamp" is the usual way to give a device a room. The room ends with the last level that is a
    /// known place, or else is the first: "lounge/heat/right" is "heat right". "A/C" has none.
    fn room_and_name(&self, friendly_name: &str) -> (Option<String>, String) {
        let levels: Vec<&str> = friendly_name.split('/').collect();
        let is_word = |level: &&str| level.len() > 1 && level.contains(char::is_alphabetic);
        match levels.iter().rposition(is_word).filter(|last| *last > 0 && is_word(&levels[0])) {
            Some(last) => {
                let at =
                    1 + levels[..last].iter().rposition(|level| self.places.contains_key(&letters(level))).unwrap_or(0);
                (Some(levels[..at].join(" ")), levels[at..].join(" "))
            }
            None => (None, levels.join(" ")),
        }
    }
}

fn attributes(profile: &Profile) -> (Vec<AttributeId>, Option<(f64, f64)>) {
    use AttributeId as A;
    let has = |id: &A| match *id {
        A::BRIGHTNESS => profile.feature(&["brightness"]).is_some(),
        A::COLOR => profile.feature(&["color_xy", "color_hs"]).is_some(),
        A::COLOR_TEMPERATURE => profile.feature(&["color_temp"]).is_some(),
        A::POSITION => profile.feature(&["position"]).is_some(),
        A::SPEED => {
            profile.feature(&["speed", "mode"]).is_some_and(|one| one.name == "speed" || !gears(one).is_empty())
        }
        A::TEMPERATURE => profile.feature(&SETPOINTS).is_some(),
        _ => profile.feature(&["system_mode"]).is_some(),
    };
    let range = profile.feature(&SETPOINTS).and_then(|setpoint| setpoint.value_min.zip(setpoint.value_max));
    (profile.kind.attribute_ids().into_iter().filter(has).collect(), range.filter(|(low, high)| low < high))
}

/// The class that Home Assistant gives such a sensor, which the language packs' `[readings]` go by.
fn quantity(expose: &Expose) -> String {
    let class = match expose.name.as_str() {
        "co2" => "carbon_dioxide",
        "water_leak" => "moisture",
        name if name.is_empty() || expose.sort == "enum" || expose.sort == "text" => "status",
        name if Class::from_id(name).is_some() || Class::resembles_sensor_class(name) => "status",
        name => name,
    };
    class.to_owned()
}

fn texts(expose: &Expose) -> Vec<String> {
    expose.values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
}

fn traits(profile: &Profile) -> Traits {
    let mut traits = Traits::default();
    let list =
        |name: &str| profile.feature(&[name]).filter(|feature| feature.is_settable()).map(texts).unwrap_or_default();
    if profile.kind == Kind::Climate {
        traits.choices[0] = [list("system_mode"), list("preset")].concat();
        traits.choices[0].retain(|mode| !HVAC_MODES.contains(&mode.as_str()));
        traits.choices[1] = list("fan_mode");
    } else if let Some(mode) =
        profile.feature(&["speed", "mode"]).filter(|one| profile.kind == Kind::Fan && one.name == "mode")
    {
        let gears = gears(mode);
        traits.step = (!gears.is_empty()).then(|| 100.0 / gears.len() as f64);
        traits.choices[0] = texts(mode);
        traits.choices[0].retain(|mode| !gears.contains(&mode.as_str()) && !matches!(mode.as_str(), "on" | "off"));
    }
    traits
}

fn written(Zigbee { base, name, endpoint, property }: Zigbee) -> toml_edit::Value {
    let base = Some(base).filter(|base| base != Zigbee::BASE);
    if base.is_none() && endpoint.is_none() && property.is_none() {
        return name.into();
    }
    let entries = [("name", Some(name)), ("endpoint", endpoint), ("property", property), ("base_topic", base)];
    InlineTable::from_iter(entries.into_iter().filter_map(|(key, text)| Some((key, text?)))).into()
}
