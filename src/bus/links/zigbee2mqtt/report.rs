//! Reads the states that Zigbee2MQTT publishes.

use serde_json::Value as Json;

use super::exposes::{COOLING, Expose, HEATING, MOTIONS, Profile};
use super::{FULL, Listing, gears, topic};
use crate::bus::color::{hue, xy_to_rgb};
use crate::bus::links::news::{Details, Motion, News, cover_state};
use crate::bus::links::thermostat::Setpoint;
use crate::bus::links::units::{degrees, number, reciprocal};
use crate::home::{AttributeId, Device, Kind, State, Value, Zigbee};

/// One message of a device, as one of its parts reads it.
struct Report<'a> {
    profile: &'a Profile,
    json: Json,
}

impl Report<'_> {
    /// The first of these features that the part has, and its value if the message has one.
    fn get(&self, names: &[&str]) -> Option<(&Expose, &Json)> {
        let feature = self.profile.feature(names)?;
        Some((feature, self.json.get(&feature.property).filter(|value| !value.is_null())?))
    }

    fn number(&self, names: &[&str]) -> Option<f64> {
        number(self.get(names)?.1)
    }

    fn percent(&self, name: &str) -> Option<f64> {
        let (feature, value) = self.get(&[name])?;
        Some((number(value)? / feature.value_max.unwrap_or(FULL) * 100.0).round().min(100.0))
    }

    /// The state that a binary feature shows.
    fn either(&self, names: &[&str], on: State, off: State) -> Option<Option<State>> {
        let (feature, value) = self.get(names)?;
        Some((*value == feature.value_on).then_some(on).or((*value == feature.value_off).then_some(off)))
    }
}

pub fn news(
    link: &Zigbee,
    device: &Device,
    listing: &Listing,
    details: &mut Details,
    from: &str,
    payload: &[u8],
    fahrenheit: bool,
) -> News {
    use AttributeId as A;
    if from != topic(link, "") {
        return News::online(payload);
    }
    let (profile, mut news) = (listing.profile(link, device), News::default());
    let report = Report { profile: &profile, json: serde_json::from_slice(payload).unwrap_or_default() };
    let in_home_scale = |celsius| degrees(celsius, false, fahrenheit);
    news.state = report.either(&["state", "occupancy", "presence"], State::On, State::Off);
    let chosen = report.get(&["preset", "mode"]).and_then(|(_, value)| value.as_str());
    chosen.inspect(|mode| details.choose(A::MODE, mode));
    if let Some(speed) = report.get(&["fan_mode"]).and_then(|(_, value)| value.as_str()) {
        news.speed(device, details, speed);
    }
    match profile.kind {
        _ if link.property.is_some() => read_property(&report, device, &mut news),
        Kind::Cover => read_cover(&report, listing, details, &mut news),
        Kind::Climate => read_thermostat(&report, details, &mut news, in_home_scale),
        // The bolt's own report outranks the last command.
        Kind::Lock => {
            let bolt = report.get(&["lock_state"]).map(|(_, value)| value.as_str().and_then(State::from_id));
            news.state = bolt.or(report.either(&["state"], State::Locked, State::Unlocked));
        }
        Kind::Sensor => {
            news.state = news.state.or(report.either(&["contact"], State::Open, State::Closed));
            news.level(A::TEMPERATURE, report.number(&["temperature"]).map(in_home_scale));
            news.level(A::HUMIDITY, report.number(&["humidity"]));
        }
        Kind::Fan => {
            news.level(A::SPEED, report.percent("speed"));
            if let Some((mode, value)) = report.get(&["mode"]) {
                let gears = gears(mode);
                let gear = gears.iter().position(|gear| value == gear);
                details.gear = Some(100.0 / gears.len().max(1) as f64);
                news.level(A::SPEED, gear.map(|gear| (100 * (gear + 1) / gears.len()) as f64));
            }
        }
        _ => {
            if let Some((_, color)) = report.get(&["color_xy", "color_hs"]) {
                let from_xy = number(&color["x"]).zip(number(&color["y"])).map(|(x, y)| hue(xy_to_rgb(x, y)));
                details.hue = from_xy.or(number(&color["hue"]));
            }
            news.level(A::BRIGHTNESS, report.percent("brightness"));
            news.level(A::COLOR_TEMPERATURE, report.number(&["color_temp"]).map(reciprocal));
        }
    }
    news
}

/// For a select, a number, or a sensor of any class.
fn read_property(report: &Report, device: &Device, news: &mut News) {
    let Some((feature, value)) = report.profile.features.first().and_then(|only| report.get(&[&only.name])) else {
        return;
    };
    let attribute = device.measures().or(device.attributes.first().map(|only| only.id)).unwrap_or(AttributeId::READING);
    let is_on = value
        .as_bool()
        .or([&feature.value_off, &feature.value_on].iter().position(|known| *known == value).map(|at| at == 1));
    match is_on.filter(|_| device.kind == Kind::Sensor) {
        Some(is_on) => news.state = Some(Some(if is_on { State::On } else { State::Off })),
        None => news.reading(attribute, &value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    }
}

/// The motion that a value of a cover's motion feature stands for.
pub fn motion(value: &Json) -> Option<Motion> {
    Some(match value.as_str().map(str::to_lowercase).as_deref() {
        Some("opening" | "up" | "forward") => Motion::Opening,
        Some("closing" | "down" | "reverse") => Motion::Closing,
        Some("stopped" | "stop" | "standby" | "pause" | "blocked") => Motion::Still,
        _ if value.as_bool()? => Motion::Running,
        _ => Motion::Still,
    })
}

fn read_cover(report: &Report, listing: &Listing, details: &mut Details, news: &mut News) {
    details.motion = report.get(&MOTIONS).and_then(|(_, value)| motion(value)).or(details.motion);
    let told = report.get(&["state"]).map(|(_, value)| match value.as_str() {
        Some("OPEN") => Some(State::Open),
        Some("CLOSE") => Some(State::Closed),
        _ => None,
    });
    // Under `invert_cover`, some converters turn only the position round, and others the state with it.
    // The first report from either end shows which.
    let position = report.number(&["position"]);
    details.is_inverted = match (position, told.flatten()) {
        _ if !listing.inverts_cover => None,
        (Some(end @ (0.0 | 100.0)), Some(state)) => details.is_inverted.or(Some(state != cover_state(end))),
        _ => details.is_inverted,
    };
    let position = position.map(|own| details.position(own));
    news.state = position.map(|level| Some(cover_state(level))).or(told);
    news.level(AttributeId::POSITION, position);
}

fn read_thermostat(report: &Report, details: &mut Details, news: &mut News, in_home_scale: impl Fn(f64) -> f64) {
    let thermostat = &mut details.thermostat;
    if let Some(mode) = report.get(&["system_mode"]).and_then(|(_, value)| value.as_str()) {
        thermostat.note_mode(mode);
        if report.profile.feature(&["state"]).is_none() {
            news.state = Some(Some(if mode == "off" { State::Off } else { State::On }));
        }
        news.levels.push((AttributeId::MODE, Some(Value::Named(mode.to_owned()))));
    }
    let (heating, cooling) = (report.number(&HEATING), report.number(&[COOLING]));
    (thermostat.heating, thermostat.cooling) = (heating.or(thermostat.heating), cooling.or(thermostat.cooling));
    let target = match report.profile.setpoint(thermostat) {
        Setpoint::Heating => thermostat.heating,
        Setpoint::Cooling => thermostat.cooling,
        Setpoint::Both => thermostat.middle(),
    };
    if news.tells_state() || heating.or(cooling).is_some() {
        news.levels.push((AttributeId::TEMPERATURE, None));
        news.level(AttributeId::TEMPERATURE, target.map(&in_home_scale));
    }
    news.level(AttributeId::CURRENT_TEMPERATURE, report.number(&["local_temperature"]).map(in_home_scale));
}
