//! Devices that run Tasmota: commands go to `cmnd` topics, and reports come on `stat` and `tele` topics.

use serde_json::Value as Json;

use super::Route;
use super::details::{Details, Motion, cover_state};
use super::tasmota_setup::{LightPart, Setup};
use super::update::Update;
use crate::bus::order::Order;
use crate::bus::units::{degrees, gear, number, reciprocal};
use crate::home::{AttributeId, Class, Device, Kind, Operation, State, Tasmota};

/// The number of speeds of a fan controller.
const GEARS: usize = 3;

fn topic(link: &Tasmota, prefix: &str, leaf: &str) -> String {
    format!("{}{prefix}{}/{leaf}", link.around_prefix.0, link.around_prefix.1)
}

/// Whether it is a fan controller, as against a fan on a relay.
fn has_gears(device: &Device) -> bool {
    device.kind == Kind::Fan && device.attribute(AttributeId::SPEED).is_some()
}

/// Under `SetOption4`, each answer comes on a topic that is named after its command.
pub fn topics(link: &Tasmota) -> Vec<String> {
    let leaves = [("tele", "LWT"), ("stat", "+"), ("tele", "STATE"), ("tele", "SENSOR")];
    leaves.map(|(prefix, leaf)| topic(link, prefix, leaf)).into()
}

/// The settings are asked for first, since the state is read by them.
pub fn enquiries(link: &Tasmota, device: &Device) -> Vec<(String, String)> {
    let questions: &[_] = match device.kind {
        Kind::Cover => &[("Status", "13"), ("Status", "10")],
        Kind::Sensor if device.measures().is_some() => &[("Status", "10")],
        Kind::Sensor => &[("StateText1", ""), ("StateText2", ""), ("Status", "10")],
        _ => &[("StateText1", ""), ("StateText2", ""), ("State", "")],
    };
    questions.iter().map(|(command, payload)| (topic(link, "cmnd", command), payload.to_string())).collect()
}

pub fn route(link: &Tasmota, device: &Device, details: &Details, order: &Order) -> Option<Route> {
    use AttributeId as A;
    let shutter = |command: &str| format!("Shutter{command}{}", link.index.unwrap_or(1));
    // On a fan controller, the first relay is the lamp.
    let (is_geared, part) = (has_gears(device) && details.gear.is_some(), details.tasmota.part);
    let (command, payload) = match order {
        Order::Do(Operation::On) if is_geared => ("FanSpeed".to_owned(), "1".to_owned()),
        Order::Do(Operation::Off) if is_geared => ("FanSpeed".to_owned(), "0".to_owned()),
        Order::Do(operation @ (Operation::On | Operation::Off)) => {
            let index = link.index.map(|index| index.to_string()).unwrap_or_default();
            (format!("POWER{index}"), operation.id().to_uppercase())
        }
        Order::Do(Operation::Open) => (shutter("Open"), String::new()),
        Order::Do(Operation::Close) => (shutter("Close"), String::new()),
        Order::Do(Operation::Stop) => (shutter("Stop"), String::new()),
        Order::Level(A::POSITION, level) => (shutter("Position"), details.position(*level).round().to_string()),
        Order::Level(A::BRIGHTNESS, level) => (part.dimmer(), level.round().to_string()),
        // Only a bare sign is a step: "+10" would set 10%.
        Order::Step(A::BRIGHTNESS, change) => (part.dimmer(), if *change > 0.0 { "+" } else { "-" }.to_owned()),
        Order::Level(A::COLOR_TEMPERATURE, kelvin) if matches!(part, LightPart::Whole | LightPart::Whites) => {
            ("CT".to_owned(), reciprocal(*kelvin).clamp(153.0, 500.0).to_string())
        }
        // Plain `Color` would set the brightness too.
        Order::Choose(A::COLOR, _) if matches!(part, LightPart::Whole | LightPart::Colors) => {
            ("Color2".to_owned(), order.rgb()?.map(|part| part.to_string()).join(","))
        }
        Order::Level(A::SPEED, level) => ("FanSpeed".to_owned(), gear(*level, GEARS).to_string()),
        _ => return None,
    };
    Some(Route::Direct { messages: vec![(topic(link, "cmnd", &command), payload)], reports_back: true })
}

pub fn read_update(
    link: &Tasmota,
    device: &Device,
    details: &mut Details,
    from: &str,
    payload: &[u8],
    fahrenheit: bool,
) -> Update {
    if from == topic(link, "tele", "LWT") {
        return Update::online(payload);
    }
    let (whole, index) = (serde_json::from_slice::<Json>(payload).unwrap_or_default(), link.index.unwrap_or(1));
    for (at, text) in details.tasmota.state_texts.iter_mut().enumerate() {
        if let Some(new) = whole[format!("StateText{}", at + 1)].as_str() {
            *text = Some(new.to_owned());
        }
    }
    let (report, mut update) = (whole.get("StatusSNS").unwrap_or(&whole), Update::default());
    match device.kind {
        Kind::Cover => read_shutter(report, index, details, &mut update),
        Kind::Sensor => read_sensor(report, link, device, &details.tasmota, fahrenheit, &mut update),
        _ if has_gears(device) && (details.gear.is_some() || report.get("FanSpeed").is_some()) => {
            let gear = number(&report["FanSpeed"]);
            details.gear = Some(100.0 / GEARS as f64);
            update.state = gear.map(|gear| Some(if gear > 0.0 { State::On } else { State::Off }));
            update.level(AttributeId::SPEED, gear.map(|gear| (100.0 * gear / GEARS as f64).floor()));
        }
        _ => {
            // A device with one relay leaves its number out.
            let keys = [Some(format!("POWER{index}")), (index == 1).then(|| "POWER".to_owned())];
            let plain = |key: &str| str::from_utf8(payload).ok().filter(|_| from == topic(link, "stat", key));
            let word = keys.iter().flatten().find_map(|key| report[key].as_str().or(plain(key)));
            update.state = word.map(|word| details.tasmota.state_of(word));
            if device.kind == Kind::Light {
                read_light(report, index, details, &mut update);
            }
        }
    }
    update
}

fn read_light(report: &Json, index: u8, details: &mut Details, update: &mut Update) {
    details.tasmota.part = LightPart::shown_by(report, index).unwrap_or(details.tasmota.part);
    details.hue = report["HSBColor"].as_str().and_then(|parts| parts.split(',').next()?.parse().ok()).or(details.hue);
    update.level(AttributeId::BRIGHTNESS, number(&report[details.tasmota.part.dimmer()]));
    update.level(AttributeId::COLOR_TEMPERATURE, number(&report["CT"]).map(reciprocal));
}

fn read_shutter(report: &Json, index: u8, details: &mut Details, update: &mut Update) {
    // `Status 13` counts shutters from 0, and `ShutterInvert` is the last bit of its options.
    let options = report["StatusSHT"][format!("SHT{}", index - 1)]["Opt"].as_str().map(|bits| bits.ends_with('1'));
    let setting = options.or(number(&report[format!("ShutterInvert{index}")]).map(|setting| setting == 1.0));
    if setting.is_some_and(|is_inverted| is_inverted != (details.is_inverted == Some(true))) {
        // What was known was read the wrong way round.
        details.is_inverted = setting;
        update.state = Some(None);
        update.levels.push((AttributeId::POSITION, None));
    }
    let shutter = &report[format!("Shutter{index}")];
    let Some(position) = number(&shutter["Position"]).map(|own| details.position(own)) else { return };
    // The direction is never inverted.
    let motion = match number(&shutter["Direction"]) {
        Some(1.0) => Motion::Opening,
        Some(-1.0) => Motion::Closing,
        _ => Motion::Still,
    };
    let target = number(&shutter["Target"]).filter(|_| motion != Motion::Still).map(|own| details.position(own));
    details.motion = Some(motion);
    update.state = Some(Some(cover_state(target.unwrap_or(position).max(position))));
    update.level(AttributeId::POSITION, Some(position));
}

fn read_sensor(report: &Json, link: &Tasmota, device: &Device, setup: &Setup, fahrenheit: bool, update: &mut Update) {
    let measured = |key: &str| match &link.sensor {
        Some(sensor) => number(&report[sensor][key]),
        // The chip's own temperature is not the room's.
        None => report.as_object()?.iter().filter(|(name, _)| *name != "ESP32").find_map(|(_, one)| number(&one[key])),
    };
    match device.measures() {
        Some(AttributeId::TEMPERATURE) => {
            let in_home_scale = |value| degrees(value, report["TempUnit"] == "F", fahrenheit);
            update.level(AttributeId::TEMPERATURE, measured("Temperature").map(in_home_scale));
        }
        // Tasmota's key for `carbon_dioxide` is `CarbonDioxide`.
        Some(attribute) => {
            let capitalised = |word: &str| {
                word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
            };
            let key: String = device.quantity.as_deref().unwrap_or("humidity").split('_').map(capitalised).collect();
            update.level(attribute, measured(&key))
        }
        None => {
            let switch = &report[link.sensor.clone().unwrap_or_else(|| format!("Switch{}", link.index.unwrap_or(1)))];
            let is_contact = device.class.is_some_and(|class| class != Class::Motion);
            // Under `SetOption114`, a change comes as an action.
            update.state = switch.as_str().or(switch["Action"].as_str()).map(|word| match setup.state_of(word) {
                Some(State::On) if is_contact => Some(State::Open),
                Some(_) if is_contact => Some(State::Closed),
                other => other,
            });
        }
    }
}
