//! Devices behind Zigbee2MQTT.

mod exposes;

use serde_json::{Map, Value as Json, json};

pub use self::exposes::{Bridges, DEVICES, Expose, Listed, Profile, read_list};
use super::{News, Route, degrees, number, reciprocal};
use crate::bus::color::{hue, xy_to_rgb};
use crate::bus::order::Order;
use crate::home::{AttributeId, Kind, Operation, State, Value, Zigbee};

/// A thermostat's target goes by one of these names.
pub const SETPOINTS: [&str; 3] = ["occupied_heating_setpoint", "current_heating_setpoint", "occupied_cooling_setpoint"];
/// The fan modes that are speeds, the slowest first.
const GEARS: [&str; 3] = ["low", "medium", "high"];
/// Full brightness or speed, unless the device says otherwise.
const FULL: f64 = 254.0;

fn topic(link: &Zigbee, leaf: &str) -> String {
    format!("{}/{}{leaf}", link.base, link.name)
}

pub fn topics(link: &Zigbee) -> Vec<String> {
    vec![
        topic(link, ""),
        topic(link, "/availability"),
        format!("{}/bridge/state", link.base),
        link.base.clone() + DEVICES,
    ]
}

pub fn enquiry(link: &Zigbee, profile: &Profile) -> Option<(String, String)> {
    let names = [&["state", "brightness", "position", "speed", "mode", "system_mode"][..], &SETPOINTS].concat();
    // A cover's state cannot be asked for, and follows from its position.
    let is_wanted = |feature: &&Expose| {
        feature.is_gettable()
            && names.contains(&feature.name.as_str())
            && (profile.kind, &*feature.name) != (Kind::Cover, "state")
    };
    let asked: Map<_, _> =
        profile.features.iter().filter(is_wanted).map(|one| (one.property.clone(), json!(""))).collect();
    (!asked.is_empty()).then(|| (topic(link, "/get"), Json::Object(asked).to_string()))
}

/// The speeds among a fan's modes.
pub fn gears(mode: &Expose) -> Vec<&'static str> {
    GEARS.into_iter().filter(|gear| mode.values.contains(&json!(gear))).collect()
}

pub fn route(link: &Zigbee, profile: &Profile, order: &Order, is_urgent: bool, fahrenheit: bool) -> Option<Route> {
    let mut payload = settings(profile, order, fahrenheit)?;
    if is_urgent && profile.kind == Kind::Light {
        payload["transition"] = json!(0);
    }
    let set = (topic(link, "/set"), payload.to_string());
    // Locks and covers do not answer a command that changes nothing.
    let enquiry = enquiry(link, profile).filter(|_| matches!(profile.kind, Kind::Lock | Kind::Cover));
    Some(Route::Direct([set].into_iter().chain(enquiry).collect(), true))
}

fn settings(profile: &Profile, order: &Order, fahrenheit: bool) -> Option<Json> {
    use AttributeId as A;
    use Operation::*;
    let (state, system_mode) = (profile.feature(&["state"]), profile.feature(&["system_mode"]));
    let one = |feature: &Expose, value: Json| Some(json!({ &feature.property: value }));
    let lit =
        |feature: &Expose, value: Json| Some(json!({ &state?.property: state?.value_on, &feature.property: value }));
    let share = |feature: &Expose, percent: f64| (percent / 100.0 * feature.value_max.unwrap_or(FULL)).round() as i64;
    match order {
        Order::Do(On) if profile.kind == Kind::Climate => {
            let modes = ["heat", "auto", "cool"].map(Json::from);
            one(
                system_mode?,
                modes
                    .iter()
                    .find(|mode| system_mode.is_some_and(|all| all.values.contains(mode)))
                    .unwrap_or(&modes[0])
                    .clone(),
            )
        }
        Order::Do(Off) if profile.kind == Kind::Climate => one(system_mode?, json!("off")),
        Order::Do(On | Lock) => one(state?, state?.value_on.clone()),
        Order::Do(Off | Unlock) | Order::Level(A::SPEED, 0.0) => one(state?, state?.value_off.clone()),
        Order::Do(operation @ (Open | Close | Stop)) => one(state?, json!(operation.id().to_uppercase())),
        Order::Level(A::BRIGHTNESS, level) => {
            profile.feature(&["brightness"]).and_then(|feature| lit(feature, json!(share(feature, *level))))
        }
        Order::Step(A::BRIGHTNESS, change) => {
            let feature = profile.feature(&["brightness"])?;
            let step = if *change > 0.0 { "brightness_step_onoff" } else { "brightness_step" };
            Some(json!({ feature.property.replacen("brightness", step, 1): share(feature, *change) }))
        }
        Order::Level(A::COLOR_TEMPERATURE, kelvin) => {
            let feature = profile.feature(&["color_temp"])?;
            let mireds =
                reciprocal(*kelvin).max(feature.value_min.unwrap_or(0.0)).min(feature.value_max.unwrap_or(f64::MAX));
            lit(feature, json!(mireds as i64))
        }
        Order::Choose(A::COLOR, _) => {
            let [red, green, blue] = order.rgb()?;
            lit(
                profile.feature(&["color_xy", "color_hs"])?,
                json!({ "hex": format!("#{red:02X}{green:02X}{blue:02X}") }),
            )
        }
        Order::Level(A::POSITION, level) => one(profile.feature(&["position"])?, json!(level.round() as i64)),
        Order::Level(A::SPEED, level) => match profile.feature(&["speed", "mode"])? {
            speed if speed.name == "speed" => lit(speed, json!(share(speed, *level).max(1))),
            mode => {
                let gears = gears(mode);
                one(mode, json!(gears.get(super::gear(*level, gears.len()).checked_sub(1)?)?))
            }
        },
        Order::Level(A::TEMPERATURE, level) => {
            let celsius = if fahrenheit { (degrees(*level, true, false) * 2.0).round() / 2.0 } else { *level };
            one(profile.feature(&SETPOINTS)?, json!(Value::Number(celsius)))
        }
        Order::Choose(A::MODE, mode) => {
            one(system_mode.filter(|all| all.values.is_empty() || all.values.contains(&json!(mode)))?, json!(mode))
        }
        _ => None,
    }
}

pub fn news(link: &Zigbee, profile: &Profile, from: &str, payload: &[u8], fahrenheit: bool) -> News {
    use AttributeId as A;
    if from != topic(link, "") {
        return News::online(payload);
    }
    let (reported, mut news) = (serde_json::from_slice::<Json>(payload).unwrap_or_default(), News::default());
    for feature in &profile.features {
        let Some(value) = reported.get(&feature.property).filter(|value| !value.is_null()) else { continue };
        let either = |on, off| {
            Some(
                [(&feature.value_on, on), (&feature.value_off, off)]
                    .iter()
                    .find(|(known, _)| *known == value)
                    .map(|(_, state)| *state),
            )
        };
        let percent = number(value).map(|level| (level / feature.value_max.unwrap_or(FULL) * 100.0).round().min(100.0));
        match (feature.name.as_str(), profile.kind) {
            ("state", Kind::Cover) if value == "OPEN" => news.state = Some(Some(State::Open)),
            ("state", Kind::Cover) if value == "CLOSE" => news.state = Some(Some(State::Closed)),
            ("state", Kind::Cover) => news.state = Some(None),
            ("state", Kind::Lock) => news.state = either(State::Locked, State::Unlocked),
            // The bolt's own report outranks the last command.
            ("lock_state", _) => news.state = Some(value.as_str().and_then(State::from_id)),
            ("color_xy" | "color_hs", _) => {
                let from_xy = number(&value["x"]).zip(number(&value["y"])).map(|(x, y)| hue(xy_to_rgb(x, y)));
                news.details.hue = from_xy.or(number(&value["hue"]));
            }
            ("contact", _) => news.state = either(State::Open, State::Closed),
            ("state" | "occupancy" | "presence", _) => news.state = either(State::On, State::Off),
            ("system_mode", _) => {
                news.state = Some(Some(if value == "off" { State::Off } else { State::On }));
                news.levels.push((A::MODE, value.as_str().map(|mode| Value::Named(mode.to_owned()))));
            }
            ("brightness", _) => news.level(A::BRIGHTNESS, percent),
            ("speed", _) => news.level(A::SPEED, percent),
            ("mode", Kind::Fan) => {
                let gears = gears(feature);
                let gear = gears.iter().position(|gear| value == gear);
                news.details.gear = Some(100.0 / gears.len().max(1) as f64);
                news.level(A::SPEED, gear.map(|gear| (100 * (gear + 1) / gears.len()) as f64));
            }
            ("color_temp", _) => news.level(A::COLOR_TEMPERATURE, number(value).map(reciprocal)),
            ("position", _) => {
                news.state = number(value)
                    .map(|level| Some(if level > 0.0 { State::Open } else { State::Closed }))
                    .or(news.state);
                news.level(A::POSITION, number(value));
            }
            ("humidity", _) => news.level(A::HUMIDITY, number(value)),
            (name, _) if name == "temperature" || profile.feature(&SETPOINTS).is_some_and(|own| own.name == name) => {
                news.level(A::TEMPERATURE, number(value).map(|celsius| degrees(celsius, false, fahrenheit)));
            }
            _ => {}
        }
    }
    news
}
