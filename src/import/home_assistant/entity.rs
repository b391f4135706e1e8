//! Turns an entity's domain and attributes into a device of the keyword file.

use serde_json::Value as Json;

use crate::bus::links::home_assistant::HVAC_MODES;
use crate::home::{AttributeId, Class, Entity, Kind};
use crate::import::{SourceDevice, Traits};

/// The kind and the class for an entity of this domain and device class, if Sayso has a kind for it.
pub fn kind_and_class(domain: &str, device_class: &str) -> Option<(Kind, Option<Class>)> {
    let same = Class::from_id(device_class);
    Some(match (domain, device_class) {
        ("light", _) => (Kind::Light, None),
        ("fan", _) => (Kind::Fan, None),
        ("climate", _) => (Kind::Climate, None),
        ("lock", _) => (Kind::Lock, None),
        ("scene" | "script" | "button" | "input_button", _) => (Kind::Scene, None),
        ("media_player", "receiver") => (Kind::Media, Some(Class::Speaker)),
        ("media_player", _) => (Kind::Media, same.filter(|class| matches!(class, Class::Tv | Class::Speaker))),
        ("valve", _) => (Kind::Cover, Some(Class::Valve)),
        ("cover", "awning") => (Kind::Cover, Some(Class::Shade)),
        ("cover", "shutter") => (Kind::Cover, Some(Class::Blind)),
        ("cover", _) => (Kind::Cover, same),
        ("vacuum", _) => (Kind::Vacuum, None),
        ("lawn_mower", _) => (Kind::Vacuum, Some(Class::Mower)),
        ("humidifier", _) => (Kind::Humidifier, same.filter(|class| *class == Class::Dehumidifier)),
        ("water_heater", _) => (Kind::WaterHeater, None),
        ("select" | "input_select", _) => (Kind::Select, None),
        ("number" | "input_number", _) => (Kind::Number, None),
        ("alarm_control_panel", _) => (Kind::AlarmPanel, None),
        ("sensor", "temperature" | "humidity") | ("binary_sensor", "door" | "window" | "motion") => {
            (Kind::Sensor, same)
        }
        ("binary_sensor", "garage_door" | "opening") => (Kind::Sensor, Some(Class::Door)),
        ("binary_sensor", "occupancy" | "presence") => (Kind::Sensor, Some(Class::Motion)),
        ("sensor" | "binary_sensor", _) => (Kind::Sensor, None),
        _ if Entity::SWITCHABLE.contains(&domain) => (Kind::Switch, None),
        _ => return None,
    })
}

fn listed(attributes: &Json, key: &str) -> Vec<String> {
    attributes[key].as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned).collect()
}

/// The device for an entity, without its aliases, its room and its members. `None` if Sayso has no kind for it.
pub fn describe(entity: &Entity, attributes: &Json) -> Option<SourceDevice> {
    use AttributeId as A;
    let (kind, class) = kind_and_class(entity.domain(), attributes["device_class"].as_str().unwrap_or_default())?;
    let modes = listed(attributes, "supported_color_modes");
    let features = attributes["supported_features"].as_u64().unwrap_or(0);
    // The bits are those of Home Assistant's `EntityFeature` flags.
    let has = |id: &A| match *id {
        A::BRIGHTNESS => modes.iter().any(|mode| !matches!(&**mode, "onoff" | "unknown")),
        A::COLOR => modes.iter().any(|mode| matches!(&**mode, "hs" | "xy" | "rgb" | "rgbw" | "rgbww")),
        A::COLOR_TEMPERATURE => modes.iter().any(|mode| matches!(&**mode, "color_temp" | "rgbww")),
        A::SPEED => features & 1 != 0,
        A::TEMPERATURE => features & if kind == Kind::Climate { 1 | 2 } else { 1 } != 0,
        A::POSITION => features & 4 != 0,
        A::VOLUME => features & (4 | 1024) != 0,
        _ => true,
    };
    let own: Vec<A> = kind.attribute_ids().into_iter().filter(has).collect();
    let bounds = match kind {
        Kind::Number => ["min", "max"],
        Kind::Humidifier => ["min_humidity", "max_humidity"],
        _ => ["min_temp", "max_temp"],
    };
    let range = attributes[bounds[0]].as_f64().zip(attributes[bounds[1]].as_f64());
    let has_range = own.first().is_some_and(|first| matches!(*first, A::TEMPERATURE | A::HUMIDITY | A::VALUE));
    Some(SourceDevice {
        origin: entity.id().to_owned(),
        id: entity.id()[entity.domain().len() + 1..].to_owned(),
        serial: None,
        names: Vec::from_iter(attributes["friendly_name"].as_str().map(str::to_owned)),
        is_part: false,
        is_relay: entity.domain() == "switch",
        members: Vec::new(),
        room: None,
        range: range.filter(|(low, high)| low < high && has_range),
        traits: traits(kind, class, attributes, &own),
        attributes: own,
        guarded: matches!(entity.domain(), "script" | "button" | "input_button"),
        is_turned_off: false,
        link: ("entity", entity.id().into()),
        kind,
        class,
    })
}

fn traits(kind: Kind, class: Option<Class>, attributes: &Json, own: &[AttributeId]) -> Traits {
    let list = |key: &str| listed(attributes, key);
    let text = |key: &str| attributes[key].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
    let features = attributes["supported_features"].as_u64().unwrap_or(0);
    let mut traits = Traits::default();
    let [modes, speeds, sources, options] = &mut traits.choices;
    match kind {
        Kind::Climate => {
            *modes = list("preset_modes");
            modes.retain(|mode| !HVAC_MODES.contains(&mode.as_str()));
            *speeds = list("fan_modes");
        }
        Kind::Fan => {
            *modes = list("preset_modes");
            // With more gears than ten, people give percentages.
            traits.step = attributes["percentage_step"].as_f64().filter(|step| *step > 10.0 && !own.is_empty());
        }
        Kind::Humidifier => *modes = list("available_modes"),
        Kind::WaterHeater => *modes = list("operation_list"),
        Kind::AlarmPanel => {
            let flags = [("away", 2), ("home", 1), ("night", 4), ("vacation", 32)];
            *modes =
                flags.into_iter().filter(|(_, bit)| features & bit != 0).map(|(mode, _)| mode.to_owned()).collect();
        }
        Kind::Vacuum => *speeds = list("fan_speed_list"),
        Kind::Media => *sources = list("source_list"),
        Kind::Select => *options = list("options"),
        Kind::Number => {
            traits.step = attributes["step"].as_f64();
            traits.unit = text("unit_of_measurement");
        }
        Kind::Sensor if class.is_none() => {
            traits.quantity = Some(text("device_class").filter(|class| class != "enum").unwrap_or("status".to_owned()));
            traits.unit = text("unit_of_measurement");
        }
        _ => {}
    }
    traits
}
