//! The home as the page shows it.

use serde_json::{Map, Value, json};

use super::teach::HEADINGS;
use crate::home::{Home, States};

/// The rooms and the devices, with their names and guards.
pub fn describe(home: &Home) -> Value {
    let rooms = home.rooms().map(|id| json!({ "id": home[id].id, "names": home[id].names }));
    let devices = home.devices().map(|id| {
        let device = &home[id];
        let (allowed, refused): (Vec<_>, Vec<_>) =
            device.guarded_operations().partition(|operation| device.allows(*operation, None));
        json!({
            "id": device.id, "names": device.names, "kind": device.kind_id, "unit": device.unit,
            "room": device.room.map(|room| &home[room].id), "allowed": allowed, "refused": refused,
        })
    });
    json!({
        "language": home.language.code, "space": home.language.space, "headings": HEADINGS,
        "rooms": rooms.collect::<Vec<_>>(), "devices": devices.collect::<Vec<_>>(),
    })
}

/// For each device of which anything is known, its `state` and its `levels`.
pub fn describe_states(home: &Home, states: &States) -> Value {
    let known = home.devices().filter_map(|device| {
        let levels: Map<String, Value> =
            states.levels(device).map(|(id, level)| (home.attribute_id(id).to_owned(), json!(level))).collect();
        let state = states.state(device);
        let is_known = state.is_some() || !levels.is_empty();
        is_known.then(|| (home[device].id.clone(), json!({ "state": state, "levels": levels })))
    });
    Value::Object(known.collect())
}
