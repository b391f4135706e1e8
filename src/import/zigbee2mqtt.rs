//! The devices that Zigbee2MQTT lists on the broker.

use std::time::Duration;

use toml_edit::InlineTable;

use super::{Found, ImportError, Place, Survey};
use crate::bus::connection::{Connection, LinkError};
use crate::bus::links::zigbee2mqtt::{DEVICES, Listed, Profile, SETPOINTS, gears, read_list};
use crate::home::{AttributeId, Class, Kind, Zigbee, topic_fault};
use crate::settings::Broker;

/// The list is retained, so it comes at once or not at all.
const PATIENCE: Duration = Duration::from_secs(5);

/// One Zigbee device can be several of ours. An origin has a space in it, which no entity id has.
pub(super) fn origin(link: &Zigbee, kind: Kind, class: Option<Class>) -> String {
    let part = match (kind, class) {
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

/// Reads the list under the base topic `base`.
pub fn survey(broker: &Broker, base: &str) -> Result<Survey, ImportError> {
    let topic = format!("{base}{DEVICES}");
    let fetch = async {
        let mut connection = Connection::open(broker, &format!("sayso-import-{}", fastrand::u32(..)), None).await?;
        connection.subscribe([topic.as_str()]).await?;
        connection.next_message(PATIENCE).await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(LinkError::from);
    let message = runtime.and_then(|runtime| runtime.block_on(fetch));
    let message = message.map_err(|fault| ImportError::Broker(broker.to_string(), fault))?;
    let list = message.and_then(|message| read_list(&message.payload)).ok_or(ImportError::NoList(topic))?;

    let in_han = list.iter().filter(|one| one.friendly_name.chars().any(|c| pinyin::ToPinyin::to_pinyin(&c).is_some()));
    let is_mandarin = 3 * in_han.count() > list.len();
    let mut survey =
        Survey { source: "Zigbee2MQTT", language: if is_mandarin { "zh" } else { "en" }, ..Survey::default() };
    list.iter().filter(|one| one.role != "Coordinator").for_each(|one| add(&mut survey, base, one));
    Ok(survey)
}

fn add(survey: &mut Survey, base: &str, listed: &Listed) {
    let (name, profiles) = (&listed.friendly_name, listed.profiles());
    let why_not = match () {
        () if listed.disabled => Some("it is disabled"),
        () if listed.definition.is_none() => Some("Zigbee2MQTT does not support it"),
        () if profiles.is_empty() => Some("it has nothing that Sayso can control or ask about"),
        () if name.starts_with("0x") && name.len() == 18 => Some("it has no name; give it one in Zigbee2MQTT"),
        () => topic_fault(name),
    };
    if let Some(why) = why_not {
        return survey.notes.push(format!("{} is skipped: {why}", name.escape_debug()));
    }
    let (room, short) = room_and_name(name);
    let (room, short) = (room.as_deref(), short.as_str());
    if let Some(room) = room.filter(|room| survey.rooms.iter().all(|known| known.id != *room)) {
        survey.rooms.push(Place { id: room.to_owned(), names: vec![room.to_owned()], floor: None });
    }
    for (index, profile) in profiles.iter().enumerate() {
        let link = Zigbee { base: base.to_owned(), name: name.clone(), endpoint: profile.endpoint.clone() };
        let is_part = profiles.iter().enumerate().any(|(at, other)| {
            at != index
                && other.endpoint == profile.endpoint
                && (profile.kind == Kind::Sensor || other.kind != Kind::Sensor)
        });
        let endpoint =
            profile.endpoint.as_ref().filter(|_| profiles.iter().any(|one| one.endpoint != profile.endpoint));
        let spoken = endpoint.map_or(short.to_owned(), |end| {
            format!("{short} {}", end.trim_start_matches('l').parse().map_or(end.clone(), |n: u8| n.to_string()))
        });
        let (attributes, range) = attributes(profile);
        let origin = origin(&link, profile.kind, profile.class);
        if survey.devices.iter().any(|known| known.origin == origin) {
            continue;
        }
        survey.devices.push(Found {
            serial: listed.ieee_address.as_ref().map(|address| origin.replacen(&format!("{base}/{name}"), address, 1)),
            origin,
            id: [room, Some(&spoken), profile.class.filter(|_| is_part).map(Class::id)]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
            names: vec![spoken],
            is_part,
            kind: profile.kind,
            class: profile.class,
            room: room.map(str::to_owned),
            attributes,
            range,
            guarded: profile.kind == Kind::Cover,
            link: ("zigbee2mqtt", written(link)),
        });
    }
}

/// "kitchen/floor lamp" is the usual way to give a device a room. "A/C" has none, and "hall/light/1" is "light 1".
fn room_and_name(friendly_name: &str) -> (Option<String>, String) {
    let levels: Vec<&str> = friendly_name.split('/').collect();
    let is_word = |level: &&str| level.len() > 1 && level.contains(char::is_alphabetic);
    match levels.iter().rposition(is_word).filter(|at| *at > 0 && is_word(&levels[0])) {
        Some(at) => (Some(levels[..at].join(" ")), levels[at..].join(" ")),
        None => (None, levels.join(" ")),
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

fn written(Zigbee { base, name, endpoint }: Zigbee) -> toml_edit::Value {
    let base = Some(base).filter(|base| base != Zigbee::BASE);
    if base.is_none() && endpoint.is_none() {
        return name.into();
    }
    let entries = [("name", Some(name)), ("endpoint", endpoint), ("base_topic", base)];
    InlineTable::from_iter(entries.into_iter().filter_map(|(key, text)| Some((key, text?)))).into()
}
