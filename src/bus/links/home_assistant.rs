//! Entities of Home Assistant, through the blueprint in `firmware-config/`.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{News, degrees, number};
use crate::bus::order::Order;
use crate::home::{AttributeId, Class, DeviceId, Entities, Entity, Home, Link, Operation, State, Value};

/// Where the blueprint reports to all units.
pub const STATES: &str = "sayso/home-assistant/states";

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

/// The blueprint lists the same actions and data keys, and refuses any other.
pub fn call(link: &Entities, order: &Order, is_urgent: bool) -> Option<Call> {
    let own = link.by_attribute.iter().find(|(attribute, _)| {
        matches!(order, Order::Level(id, _) | Order::Choose(id, _) | Order::Step(id, _) if id == attribute)
    });
    let entity = own.map(|(_, entity)| entity).or(link.main.as_ref())?;
    let (action, mut data) = match order {
        Order::Do(operation) => operate(entity, *operation)?,
        _ => adjust(entity.domain(), order)?,
    };
    if is_urgent && entity.domain() == "light" {
        data["transition"] = json!(0);
    }
    Some(Call { entity: entity.clone(), action: format!("{}.{action}", entity.domain()), data })
}

fn operate(entity: &Entity, operation: Operation) -> Option<(&'static str, Json)> {
    use Operation::*;
    let action = match (entity.domain(), operation) {
        _ if entity.holds_a_value() => return None,
        ("vacuum", On) => "start",
        ("vacuum", Off) => "return_to_base",
        ("lawn_mower", On) => "start_mowing",
        ("lawn_mower", Off) => "dock",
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
        ("climate" | "water_heater", Level(A::TEMPERATURE, level)) => ("set_temperature", "temperature", json!(level)),
        ("climate", Choose(A::MODE, mode)) => ("set_hvac_mode", "hvac_mode", json!(mode)),
        ("humidifier", Level(A::HUMIDITY, level)) => ("set_humidity", "humidity", json!(level.round() as u8)),
        ("humidifier", Choose(A::MODE, mode)) => ("set_mode", "mode", json!(mode)),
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

pub fn news(home: &Home, id: DeviceId, entity_id: &str, report: &Report) -> News {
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
    news.details.motion = Some(i8::from(report.state == "opening") - i8::from(report.state == "closing"));
    news.details.hue = report.attributes.get("hs_color").and_then(|color| number(&color[0]));
    news.details.gear = attribute("percentage_step").filter(|gear| (0.0..=100.0).contains(gear));
    let of_main = device.attributes.iter().map(|known| known.id).chain(device.measures());
    for id in of_main.filter(|id| link.by_attribute.iter().all(|(own, _)| own != id)) {
        // What the entity no longer reports has become unknown.
        news.levels.push((id, None));
        match id {
            _ if device.measures().is_some() && main.domain() != "climate" => {
                let scale = report.attributes.get("unit_of_measurement").and_then(Json::as_str);
                let is_fahrenheit = scale.filter(|scale| scale.starts_with('°')).map_or(home.fahrenheit, |s| s == "°F");
                news.level(id, report.state.parse().ok().map(|value| degrees(value, is_fahrenheit, home.fahrenheit)));
            }
            AttributeId::TEMPERATURE if device.measures().is_some() => news.level(id, attribute("current_temperature")),
            _ if main.holds_a_value() => news.levels.push(own_value(id)),
            AttributeId::BRIGHTNESS => news.level(id, attribute("brightness").map(|level| (level / 2.55).round())),
            AttributeId::COLOR_TEMPERATURE => news.level(id, attribute("color_temp_kelvin")),
            AttributeId::SPEED => news.level(id, attribute("percentage")),
            AttributeId::POSITION => news.level(id, attribute("current_position")),
            AttributeId::TEMPERATURE => news.level(id, attribute("temperature")),
            AttributeId::HUMIDITY => news.level(id, attribute("humidity")),
            AttributeId::VOLUME => news.level(id, attribute("volume_level").map(|level| (level * 100.0).round())),
            AttributeId::MODE if main.domain() == "climate" => news.levels.push(own_value(id)),
            AttributeId::MODE => {
                let mode = report.attributes.get("mode").and_then(Json::as_str);
                news.levels.push((id, mode.map(|mode| Value::Named(mode.to_owned()))));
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
        (_, "opening") => State::Open,
        (_, "closing") => State::Closed,
        ("vacuum" | "lawn_mower", "cleaning" | "mowing") => State::On,
        ("vacuum" | "lawn_mower", _) | (_, "off" | "standby") => State::Off,
        ("climate" | "water_heater" | "media_player", _) => State::On,
        _ => return State::from_id(state),
    })
}
