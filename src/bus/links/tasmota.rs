//! Devices that run Tasmota.

use serde_json::Value as Json;

use super::{News, Route, degrees, gear, number, reciprocal};
use crate::bus::order::Order;
use crate::home::{AttributeId, Device, Kind, Operation, State, Tasmota};

/// The speeds of a fan controller.
const GEARS: usize = 3;

fn topic(link: &Tasmota, prefix: &str, leaf: &str) -> String {
    format!("{}{prefix}{}/{leaf}", link.around_prefix.0, link.around_prefix.1)
}

fn power(link: &Tasmota) -> String {
    format!("POWER{}", link.index.map(|index| index.to_string()).unwrap_or_default())
}

/// Whether it is a fan controller, as against a fan on a relay.
fn has_gears(device: &Device) -> bool {
    device.kind == Kind::Fan && device.attribute(AttributeId::SPEED).is_some()
}

pub fn topics(link: &Tasmota) -> Vec<String> {
    let leaves = [
        ("stat", "RESULT"),
        ("stat", &power(link)),
        ("stat", "STATUS10"),
        ("tele", "STATE"),
        ("tele", "SENSOR"),
        ("tele", "LWT"),
    ];
    leaves.map(|(prefix, leaf)| topic(link, prefix, leaf)).into()
}

pub fn enquiry(link: &Tasmota, device: &Device) -> (String, String) {
    match device.kind {
        Kind::Cover | Kind::Sensor => (topic(link, "cmnd", "Status"), "10".to_owned()),
        _ => (topic(link, "cmnd", "State"), String::new()),
    }
}

/// `is_controller` says that the device has reported a fan speed.
pub fn route(link: &Tasmota, device: &Device, order: &Order, is_controller: bool) -> Option<Route> {
    use AttributeId as A;
    let shutter = |command: &str| format!("Shutter{command}{}", link.index.unwrap_or(1));
    // On a fan controller, the first relay is the lamp.
    let is_geared = has_gears(device) && is_controller;
    let (command, payload) = match order {
        Order::Do(Operation::On) if is_geared => ("FanSpeed".to_owned(), "1".to_owned()),
        Order::Do(Operation::Off) if is_geared => ("FanSpeed".to_owned(), "0".to_owned()),
        Order::Do(operation @ (Operation::On | Operation::Off)) => (power(link), operation.id().to_uppercase()),
        Order::Do(Operation::Open) => (shutter("Open"), String::new()),
        Order::Do(Operation::Close) => (shutter("Close"), String::new()),
        Order::Do(Operation::Stop) => (shutter("Stop"), String::new()),
        Order::Level(A::POSITION, level) => (shutter("Position"), level.round().to_string()),
        Order::Level(A::BRIGHTNESS, level) => ("Dimmer".to_owned(), level.round().to_string()),
        Order::Step(A::BRIGHTNESS, change) => ("Dimmer".to_owned(), format!("{:+}", change.round())),
        Order::Level(A::COLOR_TEMPERATURE, kelvin) => {
            ("CT".to_owned(), reciprocal(*kelvin).clamp(153.0, 500.0).to_string())
        }
        // Plain `Color` would set the brightness too.
        Order::Choose(A::COLOR, _) => ("Color2".to_owned(), order.rgb()?.map(|part| part.to_string()).join(",")),
        Order::Level(A::SPEED, level) => ("FanSpeed".to_owned(), gear(*level, GEARS).to_string()),
        _ => return None,
    };
    Some(Route::Direct(vec![(topic(link, "cmnd", &command), payload)], true))
}

fn switched(word: &str) -> Option<State> {
    match word.trim().to_lowercase().as_str() {
        "on" | "1" => Some(State::On),
        "off" | "0" => Some(State::Off),
        _ => None,
    }
}

pub fn news(
    link: &Tasmota,
    device: &Device,
    from: &str,
    payload: &[u8],
    is_controller: bool,
    fahrenheit: bool,
) -> News {
    use AttributeId as A;
    if from == topic(link, "tele", "LWT") {
        return News::online(payload);
    }
    let (whole, mut news) = (serde_json::from_slice::<Json>(payload).unwrap_or_default(), News::default());
    let (reported, index) = (whole.get("StatusSNS").unwrap_or(&whole), link.index.unwrap_or(1));
    match device.kind {
        Kind::Cover => {
            let shutter = &reported[format!("Shutter{index}")];
            let position = number(&shutter["Position"]);
            let is_moving = number(&shutter["Direction"]).is_some_and(|direction| direction != 0.0);
            news.details.motion = number(&shutter["Direction"]).map(|direction| direction as i8);
            let heading = if is_moving { number(&shutter["Target"]).or(position) } else { position };
            news.state = heading.map(|level| Some(if level > 0.0 { State::Open } else { State::Closed }));
            news.level(A::POSITION, position);
        }
        Kind::Sensor => {
            let measured = |key: &str| match &link.sensor {
                Some(sensor) => number(&reported[sensor][key]),
                // The chip's own temperature is not the room's.
                None => reported
                    .as_object()?
                    .iter()
                    .filter(|(name, _)| *name != "ESP32")
                    .find_map(|(_, one)| number(&one[key])),
            };
            let is_fahrenheit = reported["TempUnit"] == "F";
            match device.measures() {
                Some(A::TEMPERATURE) => {
                    news.level(
                        A::TEMPERATURE,
                        measured("Temperature").map(|value| degrees(value, is_fahrenheit, fahrenheit)),
                    );
                }
                Some(attribute) => news.level(attribute, measured("Humidity")),
                None => {
                    let key = link.sensor.clone().unwrap_or_else(|| format!("Switch{index}"));
                    let is_contact = device.class != Some(crate::home::Class::Motion) && device.class.is_some();
                    news.state = reported[key].as_str().map(|word| match switched(word) {
                        Some(State::On) if is_contact => Some(State::Open),
                        Some(_) if is_contact => Some(State::Closed),
                        other => other,
                    });
                }
            }
        }
        _ if has_gears(device) && (is_controller || reported.get("FanSpeed").is_some()) => {
            let gear = number(&reported["FanSpeed"]);
            news.details.gear = Some(100.0 / GEARS as f64);
            news.state = gear.map(|gear| Some(if gear > 0.0 { State::On } else { State::Off }));
            news.level(A::SPEED, gear.map(|gear| (100.0 * gear / GEARS as f64).floor()));
        }
        _ => {
            // A device with one relay leaves its number out.
            let relay =
                reported[format!("POWER{index}")].as_str().or(reported["POWER"].as_str().filter(|_| index == 1));
            let plain = str::from_utf8(payload).ok().filter(|_| from == topic(link, "stat", &power(link)));
            news.state = relay.or(plain).map(switched);
            if device.kind == Kind::Light {
                news.details.hue =
                    reported["HSBColor"].as_str().and_then(|parts| parts.split(',').next()?.parse().ok());
                news.level(A::BRIGHTNESS, number(&reported["Dimmer"]));
                news.level(A::COLOR_TEMPERATURE, number(&reported["CT"]).map(reciprocal));
            }
        }
    }
    news
}
