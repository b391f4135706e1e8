//! Entities of Home Assistant, through the blueprint in `firmware-config/`.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::news::{Details, Motion, News};
use super::units::{degrees, number};
use crate::bus::order::Order;
use crate::home::{AttributeId, Class, DeviceId, Entities, Entity, Home, Link, Operation, State, Value};

/// Where the blueprint reports to all units.
pub const STATES: &str = "sayso/home-assistant/states";

/// A thermostat's other modes are presets.
pub const HVAC_MODES: [&str; 7] = ["off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"];

/// One action on one entity.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub entity: Entity,
    pub action: String,
    pub data: Json,
}

/// An entity's state, and those of its attributes that are set.
#[derive(Debug, Deserialize)]
pub struct Report {
    state: String,
    #[serde(flatten)]
    attributes: serde_json::Map<String, Json>,
}

/// What a device's main entity says that it can do. It is unknown until its first report.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Abilities {
    /// Its `supported_features`.
    features: Option<u64>,
    /// A thermostat's `hvac_modes`, or a water heater's `operation_list`.
    modes: Vec<String>,
}

impl Abilities {
    fn has_mode(&self, mode: &str) -> bool {
        self.modes.iter().any(|known| known == mode)
    }

    /// Whether it is known not to have this bit of its `EntityFeature` flags.
    fn lacks(&self, feature: u64) -> bool {
        self.features.is_some_and(|features| features & feature == 0)
    }

    /// False if Home Assistant is sure to refuse the call.
    pub fn can_take(&self, link: &Entities, call: &Call) -> bool {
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
        let has_mode = call.data["hvac_mode"].as_str().is_none_or(|mode| self.modes.is_empty() || self.has_mode(mode));
        link.main.as_ref() != Some(&call.entity) || has_mode && (needed == 0 || !self.lacks(needed))
    }
}

/// The blueprint lists the same actions and data keys, and refuses any other.
pub fn call(link: &Entities, details: &Details, order: &Order, is_urgent: bool) -> Option<Call> {
    let own = link.by_attribute.iter().find(|(attribute, _)| {
        matches!(order, Order::Level(id, _) | Order::Choose(id, _) | Order::Step(id, _) if id == attribute)
    });
    let entity = own.map(|(_, entity)| entity).or(link.main.as_ref())?;
    let (action, mut data) = match order {
        _ if entity.domain() == "climate" => thermostat(details, order)?,
        Order::Do(operation @ (Operation::On | Operation::Off))
            if entity.domain() == "water_heater" && details.entity.lacks(8) =>
        {
            let is_wanted = |mode: &&String| (*mode == "off") == (*operation == Operation::Off);
            let last = details.chosen.iter().map(|(_, mode)| mode);
            ("set_operation_mode", json!({ "operation_mode": last.chain(&details.entity.modes).find(is_wanted)? }))
        }
        Order::Do(Operation::Off) if entity.domain() == "vacuum" && details.entity.lacks(16) => ("stop", json!({})),
        Order::Do(operation) => operate(entity, *operation)?,
        _ => adjust(entity.domain(), order)?,
    };
    if is_urgent && entity.domain() == "light" {
        data["transition"] = json!(0);
    }
    Some(Call { entity: entity.clone(), action: format!("{}.{action}", entity.domain()), data })
}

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

pub fn news(home: &Home, id: DeviceId, details: &mut Details, entity_id: &str, report: &Report) -> News {
    let (device, mut news) = (&home[id], News::default());
    let Some(Link::HomeAssistant(link)) = &device.link else { return news };
    let is_known = !matches!(report.state.as_str(), "unknown" | "unavailable");
    let own_value = |attribute: AttributeId| {
        let is_numeric = device.attribute(attribute).is_some_and(|known| known.range.is_some());
        let number = report.state.parse().ok().filter(|number: &f64| is_numeric && number.is_finite());
        (attribute, is_known.then(|| number.map_or_else(|| Value::Named(report.state.clone()), Value::Number)))
    };
    let own = link.by_attribute.iter().filter(|(_, entity)| entity.id() == entity_id);
    news.levels.extend(own.map(|(attribute, _)| own_value(*attribute)));
    let Some(main) = link.main.as_ref().filter(|main| main.id() == entity_id) else { return news };

    news.state = Some(state(main.domain(), device.class, &report.state));
    let attribute = |key: &str| report.attributes.get(key).and_then(number);
    details.motion = Some(match report.state.as_str() {
        "opening" => Motion::Opening,
        "closing" => Motion::Closing,
        _ => Motion::Still,
    });
    details.hue = report.attributes.get("hs_color").and_then(|color| number(&color[0])).or(details.hue);
    details.gear = attribute("percentage_step").filter(|gear| (0.0..=100.0).contains(gear)).or(details.gear);
    details.entity.features = report.attributes.get("supported_features").and_then(Json::as_u64);
    let text = |keys: &[&str]| keys.iter().find_map(|key| report.attributes.get(*key)?.as_str());
    let modes = ["hvac_modes", "operation_list"].into_iter().find_map(|key| report.attributes.get(key));
    details.entity.modes = modes.and_then(|modes| Vec::deserialize(modes).ok()).unwrap_or_default();
    let is_running_heater = main.domain() == "water_heater" && is_known && report.state != "off";
    text(&["preset_mode"])
        .or(is_running_heater.then_some(&report.state))
        .inspect(|mode| details.choose(AttributeId::MODE, mode));
    if main.domain() == "climate" {
        details.thermostat.note_mode(&report.state);
        // A thermostat that has both a range and a single target uses the target while it reports one.
        let of_range = |key| attribute(key).filter(|_| attribute("temperature").is_none());
        details.thermostat.heating = of_range("target_temp_low");
        details.thermostat.cooling = of_range("target_temp_high");
        news.levels.push((AttributeId::CURRENT_TEMPERATURE, None));
        news.level(AttributeId::CURRENT_TEMPERATURE, attribute("current_temperature"));
    }
    let of_main = device.attributes.iter().map(|known| known.id).chain(device.measures());
    for id in of_main.filter(|id| link.by_attribute.iter().all(|(own, _)| own != id)) {
        // What the entity no longer reports has become unknown.
        news.levels.push((id, None));
        match id {
            AttributeId::READING if is_known => news.reading(id, &report.state),
            AttributeId::READING => {}
            _ if device.measures().is_some() && main.domain() != "climate" => {
                let scale = report.attributes.get("unit_of_measurement").and_then(Json::as_str);
                let is_fahrenheit = scale.filter(|scale| scale.starts_with('°')).map_or(home.fahrenheit, |s| s == "°F");
                news.level(id, report.state.parse().ok().map(|value| degrees(value, is_fahrenheit, home.fahrenheit)));
            }
            AttributeId::TEMPERATURE if device.measures().is_some() => news.level(id, attribute("current_temperature")),
            _ if main.holds_a_value() => news.levels.push(own_value(id)),
            AttributeId::BRIGHTNESS => news.level(id, attribute("brightness").map(|level| (level / 2.55).round())),
            AttributeId::COLOR_TEMPERATURE => news.level(id, attribute("color_temp_kelvin")),
            AttributeId::SPEED => match text(&["fan_mode", "fan_speed"]) {
                Some(name) => news.speed(device, details, name),
                None => news.level(id, attribute("percentage")),
            },
            AttributeId::POSITION => news.level(id, attribute("current_position")),
            AttributeId::TEMPERATURE => news.level(id, attribute("temperature").or(details.thermostat.middle())),
            AttributeId::HUMIDITY => news.level(id, attribute("humidity")),
            AttributeId::VOLUME => news.level(id, attribute("volume_level").map(|level| (level * 100.0).round())),
            AttributeId::MODE if report.state == "heat_cool" => {
                news.levels.push((id, Some(Value::Named("auto".into()))))
            }
            AttributeId::MODE if matches!(main.domain(), "climate" | "water_heater") => news.levels.push(own_value(id)),
            AttributeId::MODE | AttributeId::SOURCE => {
                let value = text(&["mode", "preset_mode", "source"]).or(report.state.strip_prefix("armed_"));
                news.levels.push((id, value.map(|value| Value::Named(value.to_owned()))));
            }
            _ => {}
        }
    }
    news
}

fn state(domain: &str, class: Option<Class>, state: &str) -> Option<State> {
    let is_contact = domain == "binary_sensor" && matches!(class, Some(Class::Door | Class::Window));
    Some(match (domain, state) {
        (_, "unavailable") => State::Unavailable,
        (_, "unknown") => return None,
        (_, "on") if is_contact => State::Open,
        (_, "off") if is_contact => State::Closed,
        ("lock", "open" | "opening") => State::Unlocked,
        ("select" | "input_select" | "number" | "input_number", _) => return None,
        ("alarm_control_panel", "disarmed" | "disarming") => State::Disarmed,
        ("alarm_control_panel", "triggered") => State::Triggered,
        ("alarm_control_panel", _) => State::Armed,
        ("lock", "jammed") => State::NotFullyLocked,
        (_, "opening" | "closing") => State::Open,
        ("vacuum" | "lawn_mower", "cleaning" | "mowing") => State::On,
        ("vacuum" | "lawn_mower", _) | (_, "off" | "standby") => State::Off,
        ("climate" | "water_heater" | "media_player", _) => State::On,
        _ => return State::from_id(state),
    })
}
