//! Home Assistant's MQTT discovery: describes the unit as one device with its sensors, switch and buttons.

use rumqttc::Publish;
use serde_json::json;

use super::Topics;
use super::connection::message;
use crate::core::timers;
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

/// The retained discovery message. `room` is suggested as the device's area.
pub fn announcement(topics: &Topics, room: Option<&str>) -> Publish {
    let (id, version) = (node_id(&topics.unit), env!("CARGO_PKG_VERSION"));
    let mut device = json!({ "identifiers": [id], "name": format!("Sayso {}", topics.unit), "model": "Sayso", "sw_version": version });
    if let Some(room) = room {
        device["suggested_area"] = json!(room);
    }
    let from_result = |name: &str, icon: &str, value: &str| {
        // A longer state would become "unknown".
        let template = format!("{{{{ (({value}) | string)[:255] }}}}");
        json!({ "platform": "sensor", "name": name, "icon": icon, "state_topic": topics.result, "value_template": template })
    };
    let mut components = json!({
        "command": {
            "platform": "event",
            "name": "Command",
            "state_topic": topics.command,
            "event_types": Operation::ALL,
            "value_template": "{{ dict(value_json, event_type=value_json.operation) | tojson }}",
        },
        "last_sentence": from_result("Last sentence", "mdi:microphone-message", "value_json.text"),
        "last_reply": from_result("Last reply", "mdi:message-reply-text", "value_json.reply"),
        "last_outcome": from_result("Last outcome", "mdi:check-circle-outline", "value_json.outcome"),
        "last_reason": from_result("Last reason", "mdi:help-circle-outline", "value_json.reason or 'none'"),
        "affect": from_result(
            "Affect",
            "mdi:emoticon-outline",
            "'V {valence}, A {activation}, D {dominance}'.format(**value_json.affect) if value_json.affect else none",
        ),
        "latency": {
            "platform": "sensor",
            "name": "Latency",
            "state_topic": topics.result,
            "value_template": "{{ value_json.timing_ms.get('latency') }}",
            "device_class": "duration",
            "unit_of_measurement": "ms",
            "suggested_display_precision": 0,
            "state_class": "measurement",
            "entity_category": "diagnostic",
        },
        "microphone_level": {
            "platform": "sensor",
            "name": "Microphone level",
            "icon": "mdi:waveform",
            "state_topic": topics.health,
            "value_template": "{{ value_json.level_db }}",
            "unit_of_measurement": "dBFS",
            "entity_category": "diagnostic",
        },
        "health": {
            "platform": "binary_sensor",
            "name": "Health",
            "state_topic": topics.health,
            "value_template": "{{ 'ON' if value_json.problem else 'OFF' }}",
            "json_attributes_topic": topics.health,
            "json_attributes_template": "{{ {'problem': value_json.problem} | tojson }}",
            "device_class": "problem",
            "entity_category": "diagnostic",
        },
        "mute": {
            "platform": "switch",
            "name": "Mute",
            "icon": "mdi:microphone-off",
            "state_topic": topics.mute,
            "command_topic": topics.mute_set,
        },
        "listen": { "platform": "button", "name": "Listen", "icon": "mdi:ear-hearing", "command_topic": topics.listen },
        "stop": { "platform": "button", "name": "Stop", "icon": "mdi:alarm-off", "command_topic": topics.stop },
        "timers": {
            "platform": "sensor",
            "name": "Timers",
            "icon": "mdi:timer-outline",
            "state_topic": topics.timers,
            "value_template": "{{ value_json.count }}",
            "json_attributes_topic": topics.timers,
            "json_attributes_template": "{{ {'ringing': value_json.ringing, 'timers': value_json.timers} | tojson }}",
        },
        "next_timer": {
            "platform": "sensor",
            "name": "Next timer",
            "state_topic": topics.timers,
            "value_template": "{{ value_json.next }}",
            "device_class": "timestamp",
        },
        "timer": {
            "platform": "event",
            "name": "Timer",
            "icon": "mdi:alarm",
            "state_topic": topics.timer,
            "event_types": [timers::FINISHED, timers::MISSED],
        },
    });
    components["affect"]["json_attributes_topic"] = json!(topics.result);
    components["affect"]["json_attributes_template"] = json!("{{ (value_json.affect or {}) | tojson }}");
    for (key, component) in components.as_object_mut().into_iter().flatten() {
        component["unique_id"] = json!(format!("{id}_{key}"));
    }
    let payload = json!({
        "device": device,
        "origin": { "name": "sayso", "sw_version": version },
        "availability_topic": topics.status,
        "components": components,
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
