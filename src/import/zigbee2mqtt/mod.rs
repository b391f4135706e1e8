//! The devices that Zigbee2MQTT lists on the broker.
//!
//! One Zigbee device can become several devices of the keyword file: a *part* for each of its profiles (a light, a
//! cover, a contact), and one for each further *property* that is worth asking about, such as its battery.

mod features;

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use toml_edit::InlineTable;

use self::features::{attributes, quantity, texts, traits};
use super::{ImportError, Inventory, Place, SourceDevice, Traits};
use crate::bus::connection::{Connection, ConnectionError};
use crate::bus::links::zigbee2mqtt::{DEVICES, Expose, GROUPS, Listed, Profile, read_list};
use crate::home::{Class, Kind, Zigbee, topic_fault};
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

/// An inventory that is being made.
struct InventoryBuilder<'a> {
    inventory: Inventory,
    base: &'a str,
    /// The names of common rooms in every built-in language, by their [`letters`].
    places: HashMap<String, String>,
    /// The origins of the devices and rooms that have been added.
    origins: HashSet<String>,
}

/// The origin of one part of a Zigbee device. It has a space in it, which no entity id has.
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

/// The retained messages on `topics`, by topic.
fn fetch_retained(broker: &Broker, topics: [&str; 2]) -> Result<HashMap<String, bytes::Bytes>, ConnectionError> {
    let fetch = async {
        let mut connection = Connection::open(broker, &format!("sayso-import-{}", fastrand::u32(..)), None).await?;
        connection.subscribe(topics).await?;
        let mut retained = HashMap::new();
        while let Some(message) = connection.receive(None).await? {
            retained.insert(message.topic, message.payload);
        }
        Ok(retained)
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(fetch)
}

/// Reads the lists of devices and groups under the base topic `base`.
pub fn read_inventory(broker: &Broker, base: &str) -> Result<Inventory, ImportError> {
    let [devices_topic, groups_topic] = [DEVICES, GROUPS].map(|leaf| format!("{base}{leaf}"));
    let retained = fetch_retained(broker, [&devices_topic, &groups_topic]);
    let retained = retained.map_err(|fault| ImportError::Broker(broker.to_string(), fault))?;
    let mut list = Vec::new();
    if !retained.get(&devices_topic).is_some_and(|payload| read_list(payload, |listed| list.push(listed))) {
        return Err(ImportError::NoList(devices_topic));
    }
    let groups = retained.get(&groups_topic).and_then(|payload| serde_json::from_slice::<Vec<Group>>(payload).ok());

    // The language is Mandarin if more than a third of the names have a Chinese character.
    let in_han = list.iter().filter(|one| one.friendly_name.chars().any(|c| pinyin::ToPinyin::to_pinyin(&c).is_some()));
    let language = if 3 * in_han.count() > list.len() { "zh" } else { "en" };
    let mut builder =
        InventoryBuilder::new(Inventory { source: "Zigbee2MQTT", language, ..Inventory::default() }, base);
    list.iter().filter(|one| one.role != "Coordinator").for_each(|one| builder.add_device(one));
    let by_address = list.iter().filter_map(|one| Some((one.ieee_address.as_deref()?, one))).collect();
    groups.iter().flatten().for_each(|group| builder.add_group(group, &by_address));
    Ok(builder.inventory)
}

/// A name in lower case, without spaces or punctuation.
fn letters(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

impl<'a> InventoryBuilder<'a> {
    fn new(inventory: Inventory, base: &'a str) -> Self {
        let mut places = HashMap::new();
        for language in Language::codes().filter_map(Language::built_in) {
            places.extend(language.common.places.iter().map(|place| (letters(place), place.to_owned())));
        }
        Self { inventory, base, places, origins: HashSet::new() }
    }

    fn skip(&mut self, name: &str, why: &str) {
        self.inventory.notes.push(format!("{} is skipped: {why}", name.escape_debug()));
    }

    fn add_device(&mut self, listed: &Listed) {
        let (name, profiles) = (&listed.friendly_name, listed.profiles());
        let properties = self.properties(listed, &profiles);
        let has_only_battery = properties.iter().all(|one| one.traits.quantity.as_deref() == Some("battery"));
        let why_not = if listed.disabled {
            Some("it is disabled")
        } else if listed.definition.is_none() {
            Some("Zigbee2MQTT does not support it")
        } else if profiles.is_empty() && has_only_battery {
            Some("it has nothing that Sayso can control or ask about")
        } else if name.starts_with("0x") && name.len() == 18 {
            Some("it has no name; give it one in Zigbee2MQTT")
        } else {
            topic_fault(name)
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

    /// Adds the `parts` of the device or group `name`, and its room. What has been added before is not added again.
    fn add(&mut self, name: &str, parts: Vec<SourceDevice>) {
        if let (Some(room), _) = self.room_and_name(name)
            && self.origins.insert(format!("rooms:{room}"))
        {
            // "livingroom" is said as two words.
            let names = self.places.get(&letters(&room)).filter(|known| known.len() > room.len()).cloned();
            let names = names.into_iter().chain([room.clone()]).collect();
            self.inventory.rooms.push(Place { id: room, names, floor: None });
        }
        for part in parts {
            if self.origins.insert(part.origin.clone()) {
                self.inventory.devices.push(part);
            }
        }
    }

    /// One device for each profile.
    fn parts(&self, name: &str, address: Option<&str>, profiles: &[Profile]) -> Vec<SourceDevice> {
        let (room, short) = self.room_and_name(name);
        let (room, base) = (room.as_deref(), self.base);
        let mut parts = Vec::new();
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
            let (attributes, range) = attributes(profile);
            let origin = origin(&link, profile.kind, profile.class);
            let id = [room, Some(&names[0]), profile.class.filter(|_| is_part).map(Class::id)];
            parts.push(SourceDevice {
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
                link: ("zigbee2mqtt", link_value(link)),
            });
        }
        parts
    }

    /// One device for each property that is worth asking about. The battery and the power always are. The others are
    /// left out for a lamp, a thermostat or the like, where they are mostly settings.
    fn properties(&self, listed: &Listed, profiles: &[Profile]) -> Vec<SourceDevice> {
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
            let origin = origin(&link, kind, None);
            let own = format!("{short} {}", expose.property.replace('_', " "));
            let mut traits = Traits { unit: expose.unit.clone(), ..Traits::default() };
            let [.., options] = &mut traits.choices;
            match kind {
                Kind::Select => *options = texts(expose),
                Kind::Number => traits.step = expose.value_step,
                _ => traits.quantity = Some(quantity(expose)),
            }
            SourceDevice {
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
                link: ("zigbee2mqtt", link_value(link)),
                origin,
                kind,
                traits,
            }
        };
        listed.properties().filter(is_wanted).map(describe).collect()
    }

    /// Splits a friendly name such as "kitchen/floor lamp", the usual way to give a device a room. The room ends with
    /// the last level that is a known place, or else is the first level: "lounge/heat/right" is "heat right" in the
    /// lounge. "A/C" has no room.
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

/// A link as the keyword file writes it: a bare name, or an inline table.
fn link_value(Zigbee { base, name, endpoint, property }: Zigbee) -> toml_edit::Value {
    let base = Some(base).filter(|base| base != Zigbee::BASE);
    if base.is_none() && endpoint.is_none() && property.is_none() {
        return name.into();
    }
    let entries = [("name", Some(name)), ("endpoint", endpoint), ("property", property), ("base_topic", base)];
    InlineTable::from_iter(entries.into_iter().filter_map(|(key, text)| Some((key, text?)))).into()
}
