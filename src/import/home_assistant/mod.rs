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
use self::entity::describe;
use super::{ImportError, Inventory, KeywordFile, Place, SourceDevice, SourceSatellite, Summary};
use crate::home::{Entity, Home, Satellite};

/// The attributes of each entity that has a state, by entity id.
type Attributes = HashMap<String, Json>;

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

/// Adds Home Assistant's home to the keyword file at `path`, and takes what is gone off the automation's lists.
/// `language` is for a new file.
pub fn import(client: &mut Client, path: &Path, language: Option<&str>) -> Result<(Summary, Home), ImportError> {
    let inventory = read_inventory(client)?;
    let withdrawn = KeywordFile::open(path)?.withdrawn(&inventory);
    if !withdrawn.is_empty() {
        blueprint::withdraw(client, &withdrawn)?;
    }
    KeywordFile::open(path)?.import(inventory, language)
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
fn read_inventory(client: &mut Client) -> Result<Inventory, ClientError> {
    let config: Json = client.command("get_config", json!({}))?;
    let exposed: Exposed = client.command("homeassistant/expose_entity/list", json!({}))?;
    let ids: Vec<&String> =
        exposed.exposed_entities.iter().filter(|(_, to)| to["conversation"] == true).map(|(id, _)| id).collect();
    let states: Vec<StateEntry> = client.command("get_states", json!({}))?;
    let states: Attributes = states.into_iter().map(|state| (state.entity_id, state.attributes)).collect();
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
    let mut inventory = Inventory {
        source: "Home Assistant",
        language: if config["language"].as_str().is_some_and(|tag| tag.starts_with("zh")) { "zh" } else { "en" },
        fahrenheit: config["unit_system"]["temperature"] == "°F",
        floors: places("floor")?,
        rooms: places("area")?,
        ..Inventory::default()
    };
    let registry = entity_ids(client, &states, ids.iter().any(|id| id.starts_with("script.")))?;
    for id in &satellites {
        let entry = entries.remove(*id).flatten().unwrap_or_default();
        inventory.satellites.push(SourceSatellite {
            entity: id.to_string(),
            room: room_of(&entry, &devices),
            device: entry.device_id,
        });
    }
    for id in ids.into_iter().filter(|id| !satellites.contains(id)) {
        let entry = entries.remove(id).flatten().unwrap_or_default();
        // A disabled entity has no state. A unit's own entities, such as its mute switch, are not for it to control.
        let is_ours = entry.unique_id.as_str().is_some_and(|unique| unique == "sayso" || unique.starts_with("sayso_"));
        let Some((entity, attributes)) = Entity::new(id).zip(states.get(id)).filter(|_| !is_ours) else { continue };
        let Some(mut found) = describe(&entity, attributes) else {
            inventory.notes.push(format!("{id} is skipped: Sayso has no kind for it"));
            continue;
        };
        found.members = describe_all(members(attributes, &states), &states);
        if entity.domain() == "script"
            && let Some(targets) = script::targets(client, &registry, id)
        {
            add_script_targets(&mut found, targets, &states);
        }
        inventory.devices.push(SourceDevice {
            room: room_of(&entry, &devices),
            serial: entry.id,
            names: found.names.iter().cloned().chain(entry.aliases.into_iter().flatten()).collect(),
            ..found
        });
    }
    inventory.devices.sort_by(|a, b| (a.room.is_none(), &a.room).cmp(&(b.room.is_none(), &b.room)));
    Ok(inventory)
}

/// Each entity's id, by every id that a script may use for it. The registry's ids are fetched only if `has_scripts`.
fn entity_ids(
    client: &mut Client,
    states: &Attributes,
    has_scripts: bool,
) -> Result<HashMap<String, String>, ClientError> {
    let registry: Vec<Json> =
        if has_scripts { client.command("config/entity_registry/list", json!({}))? } else { Vec::new() };
    let text = |entry: &Json, key: &str| Some(entry[key].as_str()?.to_owned());
    let mut ids: HashMap<String, String> =
        registry.iter().filter_map(|entry| text(entry, "id").zip(text(entry, "entity_id"))).collect();
    ids.extend(states.keys().map(|id| (id.clone(), id.clone())));
    Ok(ids)
}

/// The entity's area, or else its device's, or else that of the device's parent.
fn room_of(entry: &EntityEntry, devices: &HashMap<&String, &DeviceEntry>) -> Option<String> {
    let device = entry.device_id.as_ref().and_then(|id| devices.get(id));
    let parent = device.and_then(|device| devices.get(device.parent_device_id.as_ref()?));
    entry.area_id.clone().or(device.into_iter().chain(parent).find_map(|device| device.area_id.clone()))
}

/// The devices for those of the entities that have a state and a kind.
fn describe_all(entities: Vec<&str>, states: &Attributes) -> Vec<SourceDevice> {
    entities.into_iter().filter_map(|id| describe(&Entity::new(id)?, states.get(id)?)).collect()
}

/// Makes a script's `targets` its members, so that it is guarded as they are, and not just for being a script.
fn add_script_targets(script: &mut SourceDevice, targets: Vec<script::Target>, states: &Attributes) {
    script.guarded = false;
    for script::Target { entity, is_turned_off } in targets {
        let mut reached = states.get(&entity).map(|attributes| members(attributes, states)).unwrap_or_default();
        reached.push(&entity);
        script
            .members
            .extend(describe_all(reached, states).into_iter().map(|one| SourceDevice { is_turned_off, ..one }));
        // What it will do to an entity that has no state now cannot be told.
        script.guarded |= !states.contains_key(&entity) && !entity.starts_with("light.");
    }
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
fn members<'a>(attributes: &'a Json, states: &'a Attributes) -> Vec<&'a str> {
    let (mut found, mut waiting) = (IndexSet::new(), vec![attributes]);
    while let Some(attributes) = waiting.pop() {
        let listed = ["entity_id", "group_entities"].into_iter().filter_map(|key| attributes[key].as_array());
        let new = listed.flatten().filter_map(Json::as_str).filter(|member| found.insert(*member));
        waiting.extend(new.filter_map(|member| states.get(member)));
    }
    Vec::from_iter(found)
}
