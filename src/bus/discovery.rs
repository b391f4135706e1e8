//! Describes the unit to Home Assistant, as one device.

use rumqttc::Publish;
use serde_json::json;

use super::Topics;
use super::connection::message;
use crate::home::Operation;

/// Where Home Assistant says that it has started. That message is not retained.
pub const BIRTH_TOPIC: &str = "homeassistant/status";

/// Discovery ids may hold only `[a-zA-Z0-9_-]`. Other characters become their code, so that names stay distinct.
fn node_id(unit: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "_-".contains(c) { c.to_string() } else { format!("U{:x}", c as u32) }
    };
    format!("sayso_{}", unit.chars().map(plain).collect::<String>())
}

pub fn announcement(topics: &Topics, room: Option<&str>) -> Publish {
    let (id, version) = (node_id(&topics.unit), env!("CARGO_PKG_VERSION"));
    let mut device = json!({ "identifiers": [id], "name": format!("Sayso {}", topics.unit), "model": "Sayso", "sw_version": version });
    if let Some(room) = room {
        device["suggested_area"] = json!(room);
    }
    let payload = json!({
        "device": device,
        "origin": { "name": "sayso", "sw_version": version },
        "availability_topic": topics.status,
        "components": {
            "command": {
                "platform": "event",
                "name": "Command",
                "unique_id": format!("{id}_command"),
                "state_topic": topics.command,
                "event_types": Operation::ALL,
                "value_template": "{{ dict(value_json, event_type=value_json.operation) | tojson }}",
            },
            "last_command": {
                "platform": "sensor",
                "name": "Last command",
                "unique_id": format!("{id}_last_command"),
                "icon": "mdi:microphone-message",
                "state_topic": topics.command,
                // A longer state would become "unknown".
                "value_template": "{{ ([value_json.device, value_json.operation, value_json.attribute, value_json.value] | reject('none') | join(' '))[:255] }}",
                "json_attributes_topic": topics.command,
            },
            "mute": {
                "platform": "switch",
                "name": "Mute",
                "unique_id": format!("{id}_mute"),
                "icon": "mdi:microphone-off",
                "state_topic": topics.mute,
                "command_topic": topics.mute_set,
            },
        },
    });
    message(format!("homeassistant/device/{id}/config"), payload.to_string(), true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_unit_name_gives_a_valid_id_of_its_own() {
        assert_eq!(node_id("living_room-2"), "sayso_living_room-2");
        assert_eq!(node_id("厨房.a"), "sayso_U53a8U623fU2ea");
    }
}
