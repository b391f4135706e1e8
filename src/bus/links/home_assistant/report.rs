//! Reads the states that the blueprint publishes.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::bus::links::details::{Details, Motion};
use crate::bus::links::update::Update;
use crate::bus::units::{degrees, number};
use crate::home::{AttributeId, Class, Device, DeviceId, Entity, Home, Link, State, Value};

/// An entity's state, and those of its attributes that are set.
#[derive(Debug, Deserialize)]
pub struct Report {
    state: String,
    #[serde(flatten)]
    attributes: serde_json::Map<String, Json>,
}

impl Report {
    fn is_known(&self) -> bool {
        !matches!(self.state.as_str(), "unknown" | "unavailable")
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.attributes.get(key).and_then(number)
    }

    /// The first of these attributes that is a text.
    fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.attributes.get(*key)?.as_str())
    }

    /// The entity's state as a value of one of the device's attributes.
    fn state_as_value(&self, device: &Device, attribute: AttributeId) -> Option<Value> {
        let is_numeric = device.attribute(attribute).is_some_and(|known| known.range.is_some());
        let number = self.state.parse().ok().filter(|number: &f64| is_numeric && number.is_finite());
        self.is_known().then(|| number.map_or_else(|| Value::Named(self.state.clone()), Value::Number))
    }
}

/// What the report of one entity says of a device that it is part of.
pub fn read_update(home: &Home, id: DeviceId, details: &mut Details, entity_id: &str, report: &Report) -> Update {
    let (device, mut update) = (&home[id], Update::default());
    let Some(Link::HomeAssistant(link)) = &device.link else { return update };
    for (attribute, _) in link.by_attribute.iter().filter(|(_, entity)| entity.id() == entity_id) {
        update.levels.push((*attribute, report.state_as_value(device, *attribute)));
    }
    let Some(main) = link.main.as_ref().filter(|main| main.id() == entity_id) else { return update };

    update.state = Some(state(main.domain(), device.class, &report.state));
    read_details(main, report, details);
    if main.domain() == "climate" {
        update.levels.push((AttributeId::CURRENT_TEMPERATURE, None));
        update.level(AttributeId::CURRENT_TEMPERATURE, report.number("current_temperature"));
    }
    let of_main = device.attributes.iter().map(|known| known.id).chain(device.measures());
    for id in of_main.filter(|id| link.by_attribute.iter().all(|(own, _)| own != id)) {
        // What the entity no longer reports has become unknown.
        update.levels.push((id, None));
        read_level(home, device, main, report, id, details, &mut update);
    }
    update
}

fn read_details(main: &Entity, report: &Report, details: &mut Details) {
    details.motion = Some(match report.state.as_str() {
        "opening" => Motion::Opening,
        "closing" => Motion::Closing,
        _ => Motion::Still,
    });
    details.hue = report.attributes.get("hs_color").and_then(|color| number(&color[0])).or(details.hue);
    details.gear = report.number("percentage_step").filter(|gear| (0.0..=100.0).contains(gear)).or(details.gear);
    details.entity.features = report.attributes.get("supported_features").and_then(Json::as_u64);
    let modes = ["hvac_modes", "operation_list"].into_iter().find_map(|key| report.attributes.get(key));
    details.entity.modes = modes.and_then(|modes| Vec::deserialize(modes).ok()).unwrap_or_default();
    let is_running_heater = main.domain() == "water_heater" && report.is_known() && report.state != "off";
    if let Some(mode) = report.text(&["preset_mode"]).or(is_running_heater.then_some(&report.state)) {
        details.choose(AttributeId::MODE, mode);
    }
    if main.domain() == "climate" {
        details.thermostat.note_mode(&report.state);
        // A thermostat that has both a range and a single target uses the target while it reports one.
        let of_range = |key| report.number(key).filter(|_| report.number("temperature").is_none());
        details.thermostat.heating = of_range("target_temp_low");
        details.thermostat.cooling = of_range("target_temp_high");
    }
}

/// Adds the level of the attribute `id`, if the main entity reports it.
fn read_level(
    home: &Home,
    device: &Device,
    main: &Entity,
    report: &Report,
    id: AttributeId,
    details: &mut Details,
    update: &mut Update,
) {
    match id {
        AttributeId::READING if report.is_known() => update.reading(id, &report.state),
        AttributeId::READING => {}
        _ if device.measures().is_some() && main.domain() != "climate" => {
            let scale = report.attributes.get("unit_of_measurement").and_then(Json::as_str);
            let is_fahrenheit = scale.filter(|scale| scale.starts_with('°')).map_or(home.fahrenheit, |s| s == "°F");
            update.level(id, report.state.parse().ok().map(|value| degrees(value, is_fahrenheit, home.fahrenheit)));
        }
        AttributeId::TEMPERATURE if device.measures().is_some() => {
            update.level(id, report.number("current_temperature"))
        }
        _ if main.holds_a_value() => update.levels.push((id, report.state_as_value(device, id))),
        AttributeId::BRIGHTNESS => update.level(id, report.number("brightness").map(|level| (level / 2.55).round())),
        AttributeId::COLOR_TEMPERATURE => update.level(id, report.number("color_temp_kelvin")),
        AttributeId::SPEED => match report.text(&["fan_mode", "fan_speed"]) {
            Some(name) => update.speed(device, details, name),
            None => update.level(id, report.number("percentage")),
        },
        AttributeId::POSITION => update.level(id, report.number("current_position")),
        AttributeId::TEMPERATURE => update.level(id, report.number("temperature").or(details.thermostat.middle())),
        AttributeId::HUMIDITY => update.level(id, report.number("humidity")),
        AttributeId::VOLUME => update.level(id, report.number("volume_level").map(|level| (level * 100.0).round())),
        AttributeId::MODE if report.state == "heat_cool" => update.levels.push((id, Some(Value::Named("auto".into())))),
        AttributeId::MODE if matches!(main.domain(), "climate" | "water_heater") => {
            update.levels.push((id, report.state_as_value(device, id)))
        }
        AttributeId::MODE | AttributeId::SOURCE => {
            let value = report.text(&["mode", "preset_mode", "source"]).or(report.state.strip_prefix("armed_"));
            update.levels.push((id, value.map(|value| Value::Named(value.to_owned()))));
        }
        _ => {}
    }
}

/// Our state for an entity's. `None` if it is unknown, or is a value and no state.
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
