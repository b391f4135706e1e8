//! Entities of Home Assistant, through the blueprint in `firmware-config/`.
//!
//! This file turns an order into a [`Call`] of an action, and `report` reads the states that come back.

mod report;

use serde_json::{Value as Json, json};

pub use self::report::{Report, read_update};
use super::details::{Abilities, Details};
use crate::bus::order::Order;
use crate::home::{AttributeId, Entities, Entity, Operation};

/// Where the blueprint reports to all units.
pub const STATES: &str = "sayso/home-assistant/states";

/// The HVAC modes of Home Assistant. Any other mode of a thermostat is a preset.
pub const HVAC_MODES: [&str; 7] = ["off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"];

/// `WaterHeaterEntityFeature.ON_OFF` and `VacuumEntityFeature.RETURN_HOME`.
const WATER_HEATER_ON_OFF: u64 = 8;
const VACUUM_RETURN_HOME: u64 = 16;

/// One action on one entity.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub entity: Entity,
    pub action: String,
    pub data: Json,
}

/// False if Home Assistant is sure to refuse the call.
pub fn can_take(abilities: &Abilities, link: &Entities, call: &Call) -> bool {
    // The bits are those of Home Assistant's `EntityFeature` flags. Any one of them will do.
    let needed = match call.action.as_str() {
        "cover.open_cover" | "valve.open_valve" | "fan.set_percentage" | "media_player.media_pause" => 1,
        "cover.close_cover" | "valve.close_valve" => 2,
        "climate.set_temperature" => 1 | 2,
        "cover.set_cover_position" | "valve.set_valve_position" | "media_player.volume_set" => 4,
        "cover.stop_cover" | "valve.stop_valve" | "media_player.volume_mute" => 8,
        "media_player.media_previous_track" | "fan.turn_off" => 16,
        "media_player.media_next_track" | "fan.turn_on" => 32,
        "media_player.turn_on" | "climate.turn_off" => 128,
        "media_player.turn_off" | "climate.turn_on" => 256,
        "media_player.volume_up" | "media_player.volume_down" => 4 | 1024,
        "media_player.media_play" => 16384,
        "media_player.select_source" => 2048,
        "vacuum.pause" => 4,
        "vacuum.return_to_base" => 16,
        "alarm_control_panel.alarm_arm_away" => 2,
        _ => 0,
    };
    let has_mode =
        call.data["hvac_mode"].as_str().is_none_or(|mode| abilities.modes.is_empty() || abilities.has_mode(mode));
    // Abilities are known only of the main entity.
    link.main.as_ref() != Some(&call.entity) || has_mode && (needed == 0 || !abilities.lacks(needed))
}

/// The call that carries out `order`. The blueprint lists the same actions and data keys, and refuses any other.
pub fn call(link: &Entities, details: &Details, order: &Order, is_urgent: bool) -> Option<Call> {
    let own = link.by_attribute.iter().find(|(attribute, _)| {
        matches!(order, Order::Level(id, _) | Order::Choose(id, _) | Order::Step(id, _) if id == attribute)
    });
    let entity = own.map(|(_, entity)| entity).or(link.main.as_ref())?;
    let (action, mut data) = match order {
        _ if entity.domain() == "climate" => thermostat(details, order)?,
        Order::Do(operation @ (Operation::On | Operation::Off))
            if entity.domain() == "water_heater" && details.entity.lacks(WATER_HEATER_ON_OFF) =>
        {
            let is_wanted = |mode: &&String| (*mode == "off") == (*operation == Operation::Off);
            let last = details.chosen.iter().map(|(_, mode)| mode);
            ("set_operation_mode", json!({ "operation_mode": last.chain(&details.entity.modes).find(is_wanted)? }))
        }
        Order::Do(Operation::Off) if entity.domain() == "vacuum" && details.entity.lacks(VACUUM_RETURN_HOME) => {
            ("stop", json!({}))
        }
        Order::Do(operation) => operate(entity, *operation)?,
        _ => adjust(entity.domain(), order)?,
    };
    if is_urgent && entity.domain() == "light" {
        data["transition"] = json!(0);
    }
    Some(Call { entity: entity.clone(), action: format!("{}.{action}", entity.domain()), data })
}

/// The action and its data for a `climate` entity.
fn thermostat(Details { thermostat, entity, .. }: &Details, order: &Order) -> Option<(&'static str, Json)> {
    let set_mode = |mode: &str| ("set_hvac_mode", json!({ "hvac_mode": mode }));
    Some(match order {
        // Unless its integration knows better, Home Assistant turns a thermostat on to heat.
        Order::Do(Operation::On) => thermostat.last_mode().map_or(("turn_on", json!({})), set_mode),
        Order::Do(Operation::Off) if entity.has_mode("off") => set_mode("off"),
        Order::Do(Operation::Off) => ("turn_off", json!({})),
        Order::Choose(AttributeId::MODE, mode) if mode == "auto" && entity.has_mode("heat_cool") => {
            set_mode("heat_cool")
        }
        Order::Choose(AttributeId::MODE, mode) if HVAC_MODES.contains(&mode.as_str()) => set_mode(mode),
        Order::Choose(AttributeId::MODE, preset) => ("set_preset_mode", json!({ "preset_mode": preset })),
        Order::Choose(AttributeId::SPEED, speed) => ("set_fan_mode", json!({ "fan_mode": speed })),
        Order::Level(AttributeId::TEMPERATURE, level) => match thermostat.around(*level) {
            Some((low, high)) => ("set_temperature", json!({ "target_temp_low": low, "target_temp_high": high })),
            None => ("set_temperature", json!({ "temperature": level })),
        },
        _ => return None,
    })
}

/// The action and its data for an operation that needs no attribute.
fn operate(entity: &Entity, operation: Operation) -> Option<(&'static str, Json)> {
    use Operation::*;
    let action = match (entity.domain(), operation) {
        _ if entity.holds_a_value() => return None,
        ("vacuum", On) => "start",
        ("vacuum", Off | Dock) => "return_to_base",
        ("vacuum" | "lawn_mower", Pause) => "pause",
        ("alarm_control_panel", Arm) => "alarm_arm_away",
        ("alarm_control_panel", Disarm) => "alarm_disarm",
        ("lawn_mower", On) => "start_mowing",
        ("lawn_mower", Off | Dock) => "dock",
        (_, On) | ("scene" | "script", Activate) => "turn_on",
        (_, Off) => "turn_off",
        (_, Activate) => "press",
        ("cover", Open) => "open_cover",
        ("cover", Close) => "close_cover",
        ("cover", Stop) => "stop_cover",
        ("valve", Open) => "open_valve",
        ("valve", Close) => "close_valve",
        ("valve", Stop) => "stop_valve",
        ("lock", Lock) => "lock",
        ("lock", Unlock) => "unlock",
        ("media_player", Play) => "media_play",
        ("media_player", Pause) => "media_pause",
        ("media_player", Next) => "media_next_track",
        ("media_player", Previous) => "media_previous_track",
        ("media_player", Mute | Unmute) => {
            return Some(("volume_mute", json!({ "is_volume_muted": operation == Mute })));
        }
        _ => return None,
    };
    Some((action, json!({})))
}

/// The action and its data for a change of an attribute.
fn adjust(domain: &str, order: &Order) -> Option<(&'static str, Json)> {
    use AttributeId as A;
    use Order::{Choose, Level, Step};
    let (action, key, value) = match (domain, order) {
        ("light", Level(A::BRIGHTNESS, level)) => ("turn_on", "brightness_pct", json!(level)),
        ("light", Step(A::BRIGHTNESS, change)) => ("turn_on", "brightness_step_pct", json!(change)),
        ("light", Level(A::COLOR_TEMPERATURE, kelvin)) => ("turn_on", "color_temp_kelvin", json!(*kelvin as u32)),
        ("light", Choose(A::COLOR, _)) => ("turn_on", "rgb_color", json!(order.rgb()?)),
        ("fan", Level(A::SPEED, level)) => ("set_percentage", "percentage", json!(level.floor() as u8)),
        ("cover", Level(A::POSITION, level)) => ("set_cover_position", "position", json!(level.round() as u8)),
        ("valve", Level(A::POSITION, level)) => ("set_valve_position", "position", json!(level.round() as u8)),
        ("water_heater", Level(A::TEMPERATURE, level)) => ("set_temperature", "temperature", json!(level)),
        ("humidifier", Level(A::HUMIDITY, level)) => ("set_humidity", "humidity", json!(level.round() as u8)),
        ("humidifier", Choose(A::MODE, mode)) => ("set_mode", "mode", json!(mode)),
        ("water_heater", Choose(A::MODE, mode)) => ("set_operation_mode", "operation_mode", json!(mode)),
        ("fan", Choose(A::MODE, mode)) => ("set_preset_mode", "preset_mode", json!(mode)),
        ("vacuum", Choose(A::SPEED, speed)) => ("set_fan_speed", "fan_speed", json!(speed)),
        ("alarm_control_panel", Choose(A::MODE, mode)) => {
            let actions = ["alarm_arm_away", "alarm_arm_home", "alarm_arm_night", "alarm_arm_vacation"];
            return Some((
                actions.into_iter().find(|action| action.strip_prefix("alarm_arm_") == Some(mode))?,
                json!({}),
            ));
        }
        ("media_player", Choose(A::SOURCE, source)) => ("select_source", "source", json!(source)),
        ("media_player", Level(A::VOLUME, level)) => ("volume_set", "volume_level", json!(level / 100.0)),
        // Many televisions report no volume, and can only step it.
        ("media_player", Step(A::VOLUME, change)) => {
            return Some((if *change > 0.0 { "volume_up" } else { "volume_down" }, json!({})));
        }
        ("number" | "input_number", Level(_, level)) => ("set_value", "value", json!(level)),
        ("select" | "input_select", Choose(_, option)) => ("select_option", "option", json!(option)),
        _ => return None,
    };
    Some((action, json!({ key: value })))
}
