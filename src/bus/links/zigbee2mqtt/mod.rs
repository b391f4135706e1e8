//! Devices behind Zigbee2MQTT.
//!
//! This file turns an order into a `/set` message, and `report` reads the states that come back. Both need the device's
//! [`Profile`], which `exposes` finds in the bridge's list of devices and `listing` keeps.

mod exposes;
mod listing;
mod report;

use serde_json::{Map, Value as Json, json};

use self::exposes::{COOLING, HEATING};
pub use self::exposes::{Expose, Listed, Profile, SETPOINTS, read_list};
pub use self::listing::{Listing, changes};
pub use self::report::read_update;
use super::Route;
use super::details::Details;
use super::home_assistant::HVAC_MODES;
use super::thermostat::{Setpoint, Thermostat};
use crate::bus::order::Order;
use crate::bus::units::{degrees, gear, reciprocal};
pub use crate::bus::zigbee_topics::{BRIDGE_STATE, DEVICES, GROUPS, INFO};
use crate::home::{AttributeId, Device, Kind, Operation, Value, Zigbee};

/// The fan modes that are speeds, the slowest first.
const GEARS: [&str; 3] = ["low", "medium", "high"];
/// Full brightness or speed, unless the device says otherwise.
const FULL: f64 = 254.0;

fn topic(link: &Zigbee, leaf: &str) -> String {
    format!("{}/{}{leaf}", link.base, link.name)
}

/// The bridge's topics come first, since a retained state is read by them.
pub fn topics(link: &Zigbee, device: &Device) -> Vec<String> {
    let of_bridge = [DEVICES, BRIDGE_STATE].into_iter().chain((device.kind == Kind::Cover).then_some(INFO));
    of_bridge.map(|leaf| link.base.clone() + leaf).chain([topic(link, "/availability"), topic(link, "")]).collect()
}

/// The `/get` message that asks for the device's state, if any of it can be asked for.
pub fn enquiry(link: &Zigbee, profile: &Profile) -> Option<(String, String)> {
    let names = ["state", "brightness", "position", "speed", "mode", "system_mode", "local_temperature"];
    // A cover's state cannot be asked for, and follows from its position.
    let is_wanted = |feature: &&Expose| {
        let name = feature.name.as_str();
        feature.is_gettable()
            && (matches!(profile.kind, Kind::Sensor | Kind::Select | Kind::Number)
                || names.contains(&name)
                || SETPOINTS.contains(&name))
            && (profile.kind, name) != (Kind::Cover, "state")
    };
    let asked: Map<_, _> =
        profile.features.iter().filter(is_wanted).map(|one| (one.property.clone(), json!(""))).collect();
    (!asked.is_empty()).then(|| (topic(link, "/get"), Json::Object(asked).to_string()))
}

/// The speeds among a fan's modes.
pub fn gears(mode: &Expose) -> Vec<&'static str> {
    GEARS.into_iter().filter(|gear| mode.values.contains(&json!(gear))).collect()
}

pub fn route(
    link: &Zigbee,
    profile: &Profile,
    details: &Details,
    order: &Order,
    is_urgent: bool,
    fahrenheit: bool,
) -> Option<Route> {
    let mut payload = match profile.kind {
        Kind::Climate => thermostat_settings(profile, &details.thermostat, order, fahrenheit)?,
        _ => settings(profile, details, order)?,
    };
    if is_urgent && profile.kind == Kind::Light {
        payload["transition"] = json!(0);
    }
    let set = (topic(link, "/set"), payload.to_string());
    // Locks and covers do not answer a command that changes nothing.
    let enquiry = enquiry(link, profile).filter(|_| matches!(profile.kind, Kind::Lock | Kind::Cover));
    Some(Route::Direct { messages: [set].into_iter().chain(enquiry).collect(), reports_back: true })
}

/// The payload that sets one feature.
fn setting(feature: &Expose, value: Json) -> Option<Json> {
    Some(json!({ &feature.property: value }))
}

/// The payload that sets a feature to a named value. A value that the device lists as a number is sent as one.
fn choose(feature: &Expose, value: &str) -> Option<Json> {
    let listed = feature.values.iter().find(|known| known.as_f64().is_some_and(|number| value.parse() == Ok(number)));
    setting(feature, listed.cloned().unwrap_or(json!(value)))
}

/// The payload for any device but a thermostat.
fn settings(profile: &Profile, details: &Details, order: &Order) -> Option<Json> {
    use AttributeId as A;
    use Operation::*;
    let state = profile.feature(&["state"]);
    let turn_on_with =
        |feature: &Expose, value: Json| Some(json!({ &state?.property: state?.value_on, &feature.property: value }));
    let from_percent =
        |feature: &Expose, percent: f64| (percent / 100.0 * feature.value_max.unwrap_or(FULL)).round() as i64;
    match order {
        Order::Level(A::VALUE, level) => setting(profile.features.first()?, json!(Value::Number(*level))),
        Order::Choose(A::OPTION, option) => choose(profile.features.first()?, option),
        Order::Choose(A::MODE, mode) => choose(profile.feature(&["mode"])?, mode),
        Order::Do(On | Lock) => setting(state?, state?.value_on.clone()),
        Order::Do(Off | Unlock) | Order::Level(A::SPEED, 0.0) => setting(state?, state?.value_off.clone()),
        Order::Do(operation @ (Open | Close | Stop)) => setting(state?, json!(operation.id().to_uppercase())),
        Order::Level(A::BRIGHTNESS, level) => profile
            .feature(&["brightness"])
            .and_then(|feature| turn_on_with(feature, json!(from_percent(feature, *level)))),
        Order::Step(A::BRIGHTNESS, change) => {
            let feature = profile.feature(&["brightness"])?;
            let step = if *change > 0.0 { "brightness_step_onoff" } else { "brightness_step" };
            Some(json!({ feature.property.replacen("brightness", step, 1): from_percent(feature, *change) }))
        }
        Order::Level(A::COLOR_TEMPERATURE, kelvin) => {
            let feature = profile.feature(&["color_temp"])?;
            let mireds =
                reciprocal(*kelvin).max(feature.value_min.unwrap_or(0.0)).min(feature.value_max.unwrap_or(f64::MAX));
            turn_on_with(feature, json!(mireds as i64))
        }
        Order::Choose(A::COLOR, _) => {
            let [red, green, blue] = order.rgb()?;
            turn_on_with(
                profile.feature(&["color_xy", "color_hs"])?,
                json!({ "hex": format!("#{red:02X}{green:02X}{blue:02X}") }),
            )
        }
        Order::Level(A::POSITION, level) => {
            setting(profile.feature(&["position"])?, json!(details.position(*level).round() as i64))
        }
        Order::Level(A::SPEED, level) => match profile.feature(&["speed", "mode"])? {
            speed if speed.name == "speed" => turn_on_with(speed, json!(from_percent(speed, *level).max(1))),
            mode => {
                let gears = gears(mode);
                setting(mode, json!(gears.get(gear(*level, gears.len()).checked_sub(1)?)?))
            }
        },
        _ => None,
    }
}

fn thermostat_settings(profile: &Profile, thermostat: &Thermostat, order: &Order, fahrenheit: bool) -> Option<Json> {
    let modes = profile.feature(&["system_mode"]).filter(|modes| modes.is_settable());
    let has = |mode: &str| modes.is_some_and(|modes| modes.values.contains(&json!(mode)));
    let set_mode = |mode: &str| setting(modes.filter(|modes| has(mode) || modes.values.is_empty())?, json!(mode));
    let within_range = |feature: &Expose, celsius: f64| {
        let celsius = celsius.max(feature.value_min.unwrap_or(f64::MIN)).min(feature.value_max.unwrap_or(f64::MAX));
        (feature.property.clone(), json!(Value::Number(celsius)))
    };
    match (order, profile.feature(&["state"])) {
        (Order::Do(Operation::On), Some(state)) => setting(state, state.value_on.clone()),
        (Order::Do(Operation::Off), Some(state)) => setting(state, state.value_off.clone()),
        (Order::Do(Operation::On), None) => set_mode(thermostat.mode_for_on(has)?),
        (Order::Do(Operation::Off), None) => set_mode("off"),
        (Order::Choose(AttributeId::MODE, mode), _) if has(mode) || HVAC_MODES.contains(&mode.as_str()) => {
            set_mode(mode)
        }
        (Order::Choose(AttributeId::MODE, preset), _) => choose(profile.feature(&["preset"])?, preset),
        (Order::Choose(AttributeId::SPEED, speed), _) => choose(profile.feature(&["fan_mode"])?, speed),
        (Order::Level(AttributeId::TEMPERATURE, level), _) => {
            let to_half = |celsius: f64| (celsius * 2.0).round() / 2.0;
            let celsius = if fahrenheit { to_half(degrees(*level, true, false)) } else { *level };
            let (heating, cooling) = (profile.feature(&HEATING), profile.feature(&[COOLING]));
            match profile.setpoint(thermostat) {
                Setpoint::Heating => setting(heating?, json!(Value::Number(celsius))),
                Setpoint::Cooling => setting(cooling?, json!(Value::Number(celsius))),
                Setpoint::Both => {
                    let (low, high) = thermostat.around(celsius)?;
                    let both = [within_range(heating?, to_half(low)), within_range(cooling?, to_half(high))];
                    Some(Json::from_iter(both))
                }
            }
        }
        _ => None,
    }
}
