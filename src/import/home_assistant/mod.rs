//! The entities that Home Assistant exposes to Assist, with their areas, floors, aliases and capabilities.

mod blueprint;
mod client;

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub use self::blueprint::{install, withdraw};
pub use self::client::{Client, ClientError};
use super::{Found, Place, Survey};
use crate::home::{AttributeId, Class, Entity, Kind};

/// An area or a floor.
#[derive(Deserialize)]
struct Registered {
    area_id: Option<String>,
    floor_id: Option<String>,
    name: String,
    #[serde(default)]
    aliases: Vec<Option<String>>,
}

#[derive(Deserialize)]
struct DeviceEntry {
    id: String,
    area_id: Option<String>,
    parent_device_id: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct EntityEntry {
    id: Option<String>,
    area_id: Option<String>,
    device_id: Option<String>,
    aliases: Vec<Option<String>>,
    unique_id: Json,
}

#[derive(Deserialize)]
struct StateEntry {
    entity_id: String,
    attributes: Json,
}

#[derive(Deserialize)]
struct Exposed {
    exposed_entities: BTreeMap<String, Json>,
}

/// Asks Home Assistant for its home.
pub fn survey(client: &mut Client) -> Result<Survey, ClientError> {
    let config: Json = client.command("get_config", json!({}))?;
    let exposed: Exposed = client.command("homeassistant/expose_entity/list", json!({}))?;
    let ids: Vec<&String> =
        exposed.exposed_entities.iter().filter(|(_, to)| to["conversation"] == true).map(|(id, _)| id).collect();
    let mut entries: HashMap<String, Option<EntityEntry>> =
        client.command("config/entity_registry/get_entries", json!({ "entity_ids": ids }))?;
    let states: Vec<StateEntry> = client.command("get_states", json!({}))?;
    let states: HashMap<String, Json> = states.into_iter().map(|state| (state.entity_id, state.attributes)).collect();
    let devices: Vec<DeviceEntry> = client.command("config/device_registry/list", json!({}))?;
    let devices: HashMap<&String, &DeviceEntry> = devices.iter().map(|device| (&device.id, device)).collect();
    let mut places = |registry: &str| -> Result<Vec<Place>, ClientError> {
        let all: Vec<Registered> = client.command(&format!("config/{registry}_registry/list"), json!({}))?;
        Ok(all.into_iter().filter_map(place).collect())
    };
    let mut survey = Survey {
        source: "Home Assistant",
        language: if config["language"].as_str().is_some_and(|tag| tag.starts_with("zh")) { "zh" } else { "en" },
        fahrenheit: config["unit_system"]["temperature"] == "°F",
        floors: places("floor")?,
        rooms: places("area")?,
        ..Survey::default()
    };
    for id in ids {
        let entry = entries.remove(id).flatten().unwrap_or_default();
        // A disabled entity has no state, and neither a unit's mute switch nor its automation is for it to work.
        let is_ours = entry.unique_id.as_str().is_some_and(|unique| unique == "sayso" || unique.starts_with("sayso_"));
        let Some((entity, attributes)) = Entity::new(id).zip(states.get(id)).filter(|_| !is_ours) else { continue };
        let Some(found) = describe(&entity, attributes) else {
            survey.notes.push(format!("{id} is skipped: Sayso has no kind for it"));
            continue;
        };
        let device = entry.device_id.as_ref().and_then(|id| devices.get(id));
        let parent = device.and_then(|device| devices.get(device.parent_device_id.as_ref()?));
        let room = entry.area_id.or(device.into_iter().chain(parent).find_map(|device| device.area_id.clone()));
        let member = |id: &str| describe(&Entity::new(id)?, states.get(id)?);
        survey.devices.push(Found {
            room,
            serial: entry.id,
            names: found.names.iter().cloned().chain(entry.aliases.into_iter().flatten()).collect(),
            members: members(attributes, &states).into_iter().filter_map(member).collect(),
            ..found
        });
    }
    survey.devices.sort_by(|a, b| (a.room.is_none(), &a.room).cmp(&(b.room.is_none(), &b.room)));
    Ok(survey)
}

fn place(Registered { area_id, floor_id, name, aliases }: Registered) -> Option<Place> {
    let floor = area_id.as_ref().and(floor_id.clone());
    Some(Place {
        id: area_id.or(floor_id)?,
        names: [name].into_iter().chain(aliases.into_iter().flatten()).collect(),
        floor,
    })
}

fn sort(domain: &str, device_class: &str) -> Option<(Kind, Option<Class>)> {
    let same = Class::from_id(device_class);
    Some(match (domain, device_class) {
        ("light", _) => (Kind::Light, None),
        ("fan", _) => (Kind::Fan, None),
        ("climate", _) => (Kind::Climate, None),
        ("lock", _) => (Kind::Lock, None),
        ("scene" | "script" | "button" | "input_button", _) => (Kind::Scene, None),
        ("media_player", "receiver") => (Kind::Media, Some(Class::Speaker)),
        ("media_player", _) => (Kind::Media, same.filter(|class| matches!(class, Class::Tv | Class::Speaker))),
        ("valve", _) => (Kind::Cover, Some(Class::Valve)),
        ("cover", "awning") => (Kind::Cover, Some(Class::Shade)),
        ("cover", "shutter") => (Kind::Cover, Some(Class::Blind)),
        ("cover", _) => (Kind::Cover, same),
        ("sensor", "temperature" | "humidity") | ("binary_sensor", "door" | "window" | "motion") => {
            (Kind::Sensor, same)
        }
        ("binary_sensor", "garage_door" | "opening") => (Kind::Sensor, Some(Class::Door)),
        ("binary_sensor", "occupancy" | "presence") => (Kind::Sensor, Some(Class::Motion)),
        _ if Entity::SWITCHABLE.contains(&domain) => (Kind::Switch, None),
        _ => return None,
    })
}

/// The entities in a scene or a group, and in the groups that it holds.
fn members<'a>(attributes: &'a Json, states: &'a HashMap<String, Json>) -> Vec<&'a str> {
    let (mut found, mut waiting) = (IndexSet::new(), vec![attributes]);
    while let Some(attributes) = waiting.pop() {
        let listed = ["entity_id", "group_entities"].into_iter().filter_map(|key| attributes[key].as_array());
        let new = listed.flatten().filter_map(Json::as_str).filter(|member| found.insert(*member));
        waiting.extend(new.filter_map(|member| states.get(member)));
    }
    Vec::from_iter(found)
}

/// All but its aliases, its room and its members.
fn describe(entity: &Entity, attributes: &Json) -> Option<Found> {
    use AttributeId as A;
    let (kind, class) = sort(entity.domain(), attributes["device_class"].as_str().unwrap_or_default())?;
    let listed =
        |key: &str| attributes[key].as_array().into_iter().flatten().filter_map(Json::as_str).collect::<Vec<_>>();
    let (modes, features) = (listed("supported_color_modes"), attributes["supported_features"].as_u64().unwrap_or(0));
    // The bits are those of Home Assistant's `EntityFeature` flags.
    let has = |id: &A| match *id {
        A::BRIGHTNESS => modes.iter().any(|mode| !matches!(*mode, "onoff" | "unknown")),
        A::COLOR => modes.iter().any(|mode| matches!(*mode, "hs" | "xy" | "rgb" | "rgbw" | "rgbww")),
        A::COLOR_TEMPERATURE => modes.iter().any(|mode| matches!(*mode, "color_temp" | "rgbww")),
        A::SPEED => features & 1 != 0,
        A::TEMPERATURE => features & (1 | 2) != 0,
        A::POSITION => features & 4 != 0,
        A::VOLUME => features & (4 | 1024) != 0,
        _ => true,
    };
    let own: Vec<A> = kind.attribute_ids().into_iter().filter(has).collect();
    let range = attributes["min_temp"].as_f64().zip(attributes["max_temp"].as_f64());
    Some(Found {
        origin: entity.id().to_owned(),
        id: entity.id()[entity.domain().len() + 1..].to_owned(),
        serial: None,
        names: Vec::from_iter(attributes["friendly_name"].as_str().map(str::to_owned)),
        is_part: false,
        is_relay: entity.domain() == "switch",
        members: Vec::new(),
        room: None,
        range: range.filter(|(low, high)| low < high && own.contains(&A::TEMPERATURE)),
        attributes: own,
        guarded: matches!(entity.domain(), "script" | "button" | "input_button"),
        link: ("entity", entity.id().into()),
        kind,
        class,
    })
}
