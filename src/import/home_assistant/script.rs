//! Reads what a script does, so that it is guarded only if it could open something.
//!
//! The reader's methods return `None` as soon as they meet something whose effect cannot be told, such as a template.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};

use super::Client;
use super::entity::kind_and_class;
use crate::home::Entity;

/// The keys under which a step holds other steps.
const NESTED: [&str; 7] = ["sequence", "parallel", "choose", "default", "then", "else", "repeat"];
/// The keys of the steps that act on nothing.
const IDLE: [&str; 11] = [
    "delay",
    "wait_template",
    "wait_for_trigger",
    "condition",
    "conditions",
    "and",
    "or",
    "not",
    "variables",
    "stop",
    "set_conversation_response",
];
/// The domains whose actions only tell, note or play something.
const HARMLESS: [&str; 17] = [
    "assist_satellite",
    "calendar",
    "counter",
    "input_datetime",
    "input_text",
    "logbook",
    "media_player",
    "mobile_app",
    "music_assistant",
    "notify",
    "persistent_notification",
    "shopping_list",
    "system_log",
    "timer",
    "todo",
    "tts",
    "weather",
];
/// Actions whose targets do not say what they do.
const OPAQUE: [&str; 4] = ["automation.trigger", "remote.send_command", "scene.apply", "scene.create"];
/// Actions that let nobody in, with the names that device actions have for them.
const SECURING: [&str; 6] =
    ["lock.lock", "cover.close_cover", "cover.close", "valve.close_valve", "valve.close", "script.turn_off"];

/// An entity that a script acts on.
pub struct Target {
    pub entity: String,
    pub is_turned_off: bool,
}

/// Follows one script, and those that it calls.
struct ScriptReader<'a> {
    client: &'a mut Client,
    /// The entities' ids, by their ids in the registry.
    registry: &'a HashMap<String, String>,
    /// The scripts that have been read, since they may call each other in a circle.
    seen: HashSet<String>,
    targets: Vec<Target>,
}

/// What the script acts on, leaving out what it only locks, closes or arms. `None` if that cannot be told.
pub fn targets(client: &mut Client, registry: &HashMap<String, String>, script: &str) -> Option<Vec<Target>> {
    let mut reader = ScriptReader { client, registry, seen: HashSet::new(), targets: Vec::new() };
    reader.script(script)?;
    Some(reader.targets)
}

fn is_template(json: &Json) -> bool {
    match json {
        Json::String(text) => text.contains('{'),
        Json::Array(all) => all.iter().any(is_template),
        Json::Object(all) => all.values().any(is_template),
        _ => false,
    }
}

impl ScriptReader<'_> {
    fn script(&mut self, entity: &str) -> Option<()> {
        if !self.seen.insert(entity.to_owned()) {
            return Some(());
        }
        let answer: Json = self.client.command("script/config", json!({ "entity_id": entity })).ok()?;
        self.steps(answer["config"].get("sequence")?)
    }

    fn steps(&mut self, steps: &Json) -> Option<()> {
        let step = match steps {
            Json::Array(all) => return all.iter().try_for_each(|step| self.steps(step)),
            Json::Object(step) => step,
            // A condition may be a bare template.
            other => return other.is_string().then_some(()),
        };
        let has_nested = NESTED.iter().any(|key| step.contains_key(*key));
        NESTED.iter().filter_map(|key| step.get(*key)).try_for_each(|inner| self.steps(inner))?;
        match (step.get("action").or(step.get("service")), step.get("scene"), step.get("domain")) {
            (Some(action), ..) => self.call(action.as_str().filter(|_| !is_template(action))?, steps),
            (_, Some(scene), _) => self.call("scene.turn_on", &json!({ "entity_id": scene })),
            _ if has_nested || IDLE.iter().any(|key| step.contains_key(*key)) => Some(()),
            (.., Some(domain)) => {
                let action = format!("{}.{}", domain.as_str()?, step.get("type")?.as_str()?);
                self.call(&action, &json!({ "entity_id": step.get("entity_id") }))
            }
            _ => None,
        }
    }

    fn call(&mut self, action: &str, step: &Json) -> Option<()> {
        let (domain, name) = action.split_once('.')?;
        let arms = domain == "alarm_control_panel" && name.trim_start_matches("alarm_").starts_with("arm_");
        if HARMLESS.contains(&domain) || SECURING.contains(&action) || arms {
            return Some(());
        } else if domain == "script" && !matches!(name, "turn_on" | "toggle") {
            return self.script(action);
        } else if OPAQUE.contains(&action) || domain != "homeassistant" && kind_and_class(domain, "").is_none() {
            return None;
        }
        let mut entities = self.entities_of(step)?;
        entities.retain(|entity| domain == "homeassistant" || entity.domain() == domain || entity.domain() == "group");
        for entity in entities {
            match entity.domain() {
                "script" => self.script(entity.id())?,
                _ => self.targets.push(Target { entity: entity.id().to_owned(), is_turned_off: name == "turn_off" }),
            }
        }
        Some(())
    }

    /// The entities of a step, wherever it names them. Home Assistant finds those of its areas, devices and labels.
    fn entities_of(&mut self, step: &Json) -> Option<Vec<Entity>> {
        let holders = [&step["target"], &step["data"], &step["data_template"], step];
        if holders.iter().any(|holder| holder.is_string()) {
            return None;
        }
        let mut entities = Vec::new();
        for key in ["entity_id", "device_id", "area_id", "floor_id", "label_id"] {
            for given in holders.iter().map(|holder| &holder[key]).filter(|given| !given.is_null()) {
                let listed = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
                let ids: Vec<&str> =
                    listed.iter().map(Json::as_str).collect::<Option<_>>().filter(|_| !is_template(given))?;
                if key == "entity_id" {
                    let ids = ids.into_iter().flat_map(|ids| ids.split(',')).map(str::trim);
                    let ids = ids.map(|id| self.registry.get(id).map_or(id, String::as_str));
                    entities.extend(ids.flat_map(|id| {
                        if id == "all" { self.registry.values().cloned().collect() } else { vec![id.to_lowercase()] }
                    }));
                } else {
                    let target = json!({ "target": { key: ids }, "primary_entities_only": false });
                    let found: Json = self.client.command("extract_from_target", target).ok()?;
                    entities.extend(
                        found["referenced_entities"].as_array()?.iter().filter_map(Json::as_str).map(str::to_owned),
                    );
                }
            }
        }
        if entities.is_empty() {
            return None;
        }
        entities.iter().map(|id| Entity::new(id)).collect()
    }
}
