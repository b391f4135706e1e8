//! The entities that Home Assistant exposes to Assist, with their areas, floors, aliases and capabilities.

mod blueprint;
mod client;
mod entity;
mod script;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub use self::client::{Client, ClientError};
use self::entity::{describe, sort};
use super::{Found, FoundSatellite, ImportError, KeywordFile, Place, Summary, Survey};
use crate::home::{Entity, Home, Satellite};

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

/// Adds its home to the keyword file at `path`, and takes what is gone off the automation's lists. `language` is for a
/// new file.
pub fn import(client: &mut Client, path: &Path, language: Option<&str>) -> Result<(Summary, Home), ImportError> {
    let survey = survey(client)?;
    let withdrawn = KeywordFile::open(path)?.withdrawn(&survey);
    if !withdrawn.is_empty() {
        blueprint::withdraw(client, &withdrawn)?;
    }
    KeywordFile::open(path)?.import(survey, language)
}

/// Installs the blueprint, and an automation that lists what has been imported. Returns all that it lists.
pub fn install(client: &mut Client, path: &Path, summary: &Summary, home: &Home) -> Result<Vec<String>, ImportError> {
    let satellites = home.satellites.iter().map(|one| one.id.as_str()).filter(|id| Satellite::is_entity(id));
    let all: Vec<&str> = home.entities().into_iter().chain(satellites).collect();
    let listed = blueprint::install(client, &all, &summary.unlisted)?;
    KeywordFile::open(path)?.mark_listed()?;
    Ok(listed)
}

/// Asks Home Assistant for its home.
fn survey(client: &mut Client) -> Result<Survey, ClientError> {
    let config: Json = client.command("get_config", json!({}))?;
    let exposed: Exposed = client.command("homeassistant/expose_entity/list", json!({}))?;
    let ids: Vec<&String> =
        exposed.exposed_entities.iter().filter(|(_, to)| to["conversation"] == true).map(|(id, _)| id).collect();
    let states: Vec<StateEntry> = client.command("get_states", json!({}))?;
    let states: HashMap<String, Json> = states.into_iter().map(|state| (state.entity_id, state.attributes)).collect();
    let satellites: BTreeSet<&String> = states.keys().filter(|id| Satellite::is_entity(id)).collect();
    let wanted: BTreeSet<_> = ids.iter().chain(&satellites).collect();
    let mut entries: HashMap<String, Option<EntityEntry>> =
        client.command("config/entity_registry/get_entries", json!({ "entity_ids": wanted }))?;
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
    let registry: Vec<Json> = match ids.iter().any(|id| id.starts_with("script.")) {
        true => client.command("config/entity_registry/list", json!({}))?,
        false => Vec::new(),
    };
    let text = |entry: &Json, key: &str| Some(entry[key].as_str()?.to_owned());
    let mut registry: HashMap<String, String> =
        registry.iter().filter_map(|entry| text(entry, "id").zip(text(entry, "entity_id"))).collect();
    registry.extend(states.keys().map(|id| (id.clone(), id.clone())));
    let room_of = |entry: &EntityEntry| {
        let device = entry.device_id.as_ref().and_then(|id| devices.get(id));
        let parent = device.and_then(|device| devices.get(device.parent_device_id.as_ref()?));
        entry.area_id.clone().or(device.into_iter().chain(parent).find_map(|device| device.area_id.clone()))
    };
    for id in &satellites {
        let entry = entries.remove(*id).flatten().unwrap_or_default();
        survey.satellites.push(FoundSatellite {
            entity: id.to_string(),
            room: room_of(&entry),
            device: entry.device_id,
        });
    }
    for id in ids.into_iter().filter(|id| !satellites.contains(id)) {
        let entry = entries.remove(id).flatten().unwrap_or_default();
        // A disabled entity has no state, and neither a unit's mute switch nor its automation is for it to work.
        let is_ours = entry.unique_id.as_str().is_some_and(|unique| unique == "sayso" || unique.starts_with("sayso_"));
        let Some((entity, attributes)) = Entity::new(id).zip(states.get(id)).filter(|_| !is_ours) else { continue };
        let Some(mut found) = describe(&entity, attributes) else {
            survey.notes.push(format!("{id} is skipped: Sayso has no kind for it"));
            continue;
        };
        let room = room_of(&entry);
        let member = |id: &str| describe(&Entity::new(id)?, states.get(id)?);
        found.members = members(attributes, &states).into_iter().filter_map(member).collect();
        if let Some(touches) = (entity.domain() == "script").then(|| script::touches(client, &registry, id)).flatten() {
            found.guarded = false;
            for script::Touch { entity, is_turned_off } in touches {
                let held = states.get(&entity).map(|attributes| members(attributes, &states)).unwrap_or_default();
                let reached = held.into_iter().chain([entity.as_str()]).filter_map(member);
                found.members.extend(reached.map(|one| Found { is_turned_off, ..one }));
                // What it will do to an entity that has no state now cannot be told.
                found.guarded |= !states.contains_key(&entity) && !entity.starts_with("light.");
            }
        }
        survey.devices.push(Found {
            room,
            serial: entry.id,
            names: found.names.iter().cloned().chain(entry.aliases.into_iter().flatten()).collect(),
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
