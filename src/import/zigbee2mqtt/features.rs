//! What a Zigbee device's exposed features amount to in the keyword file.

use crate::bus::links::home_assistant::HVAC_MODES;
use crate::bus::links::zigbee2mqtt::{Expose, Profile, SETPOINTS, gears};
use crate::home::{AttributeId, Class, Kind};
use crate::import::Traits;

/// The attributes of its kind that a profile supports, and the range of its setpoint.
pub fn attributes(profile: &Profile) -> (Vec<AttributeId>, Option<(f64, f64)>) {
    use AttributeId as A;
    let has = |id: &A| match *id {
        A::BRIGHTNESS => profile.feature(&["brightness"]).is_some(),
        A::COLOR => profile.feature(&["color_xy", "color_hs"]).is_some(),
        A::COLOR_TEMPERATURE => profile.feature(&["color_temp"]).is_some(),
        A::POSITION => profile.feature(&["position"]).is_some(),
        A::SPEED => {
            profile.feature(&["speed", "mode"]).is_some_and(|one| one.name == "speed" || !gears(one).is_empty())
        }
        A::TEMPERATURE => profile.feature(&SETPOINTS).is_some(),
        _ => profile.feature(&["system_mode"]).is_some(),
    };
    let range = profile.feature(&SETPOINTS).and_then(|setpoint| setpoint.value_min.zip(setpoint.value_max));
    (profile.kind.attribute_ids().into_iter().filter(has).collect(), range.filter(|(low, high)| low < high))
}

/// The class that Home Assistant gives such a sensor, which the language packs' `[readings]` go by.
pub fn quantity(expose: &Expose) -> String {
    let class = match expose.name.as_str() {
        "co2" => "carbon_dioxide",
        "water_leak" => "moisture",
        name if name.is_empty() || expose.sort == "enum" || expose.sort == "text" => "status",
        name if Class::from_id(name).is_some() || Class::resembles_sensor_class(name) => "status",
        name => name,
    };
    class.to_owned()
}

/// The values of an enum feature, as text.
pub fn texts(expose: &Expose) -> Vec<String> {
    expose.values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
}

/// The modes and speeds of a thermostat, or the modes and the step of a fan.
pub(super) fn traits(profile: &Profile) -> Traits {
    let mut traits = Traits::default();
    let [modes, speeds, ..] = &mut traits.choices;
    let list =
        |name: &str| profile.feature(&[name]).filter(|feature| feature.is_settable()).map(texts).unwrap_or_default();
    if profile.kind == Kind::Climate {
        *modes = [list("system_mode"), list("preset")].concat();
        modes.retain(|mode| !HVAC_MODES.contains(&mode.as_str()));
        *speeds = list("fan_mode");
    } else if let Some(mode) =
        profile.feature(&["speed", "mode"]).filter(|one| profile.kind == Kind::Fan && one.name == "mode")
    {
        let gears = gears(mode);
        traits.step = (!gears.is_empty()).then(|| 100.0 / gears.len() as f64);
        *modes = texts(mode);
        modes.retain(|mode| !gears.contains(&mode.as_str()) && !matches!(mode.as_str(), "on" | "off"));
    }
    traits
}
