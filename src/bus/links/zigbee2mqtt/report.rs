//! Reads the states that Zigbee2MQTT publishes.

use serde_json::Value as Json;

use super::exposes::{COOLING, Expose, HEATING, MOTIONS, Profile, motion};
use super::{FULL, Listing, gears, topic};
use crate::bus::color::{hue, xy_to_rgb};
use crate::bus::links::details::{Details, cover_state};
use crate::bus::links::thermostat::Setpoint;
use crate::bus::links::update::Update;
use crate::bus::units::{degrees, number, reciprocal};
use crate::home::{AttributeId, Device, Kind, State, Value, Zigbee};

/// One message of a Zigbee device, read by the profile of one of our devices.
struct Report<'a> {
    profile: &'a Profile,
    json: Json,
}

impl Report<'_> {
    /// The first of these features that the profile has, and its value if the message has one.
    fn get(&self, names: &[&str]) -> Option<(&Expose, &Json)> {
        let feature = self.profile.feature(names)?;
        Some((feature, self.json.get(&feature.property).filter(|value| !value.is_null())?))
    }

    fn number(&self, names: &[&str]) -> Option<f64> {
        number(self.get(names)?.1)
    }

    fn text(&self, names: &[&str]) -> Option<&str> {
        self.get(names)?.1.as_str()
    }

    fn percent(&self, name: &str) -> Option<f64> {
        let (feature, value) = self.get(&[name])?;
        Some((number(value)? / feature.value_max.unwrap_or(FULL) * 100.0).round().min(100.0))
    }

    /// The state that a binary feature shows. `Some(None)` if its value is neither of the two.
    fn binary_state(&self, names: &[&str], on: State, off: State) -> Option<Option<State>> {
        let (feature, value) = self.get(names)?;
        Some((*value == feature.value_on).then_some(on).or((*value == feature.value_off).then_some(off)))
    }
}

pub fn read_update(
    link: &Zigbee,
    device: &Device,
    listing: &Listing,
    details: &mut Details,
    from: &str,
    payload: &[u8],
    fahrenheit: bool,
) -> Update {
    use AttributeId as A;
    if from != topic(link, "") {
        return Update::online(payload);
    }
    let (profile, mut update) = (listing.profile(link, device), Update::default());
    let report = Report { profile: &profile, json: serde_json::from_slice(payload).unwrap_or_default() };
    let in_home_scale = |celsius| degrees(celsius, false, fahrenheit);
    update.state = report.binary_state(&["state", "occupancy", "presence"], State::On, State::Off);
    if let Some(mode) = report.text(&["preset", "mode"]) {
        details.choose(A::MODE, mode);
    }
    if let Some(speed) = report.text(&["fan_mode"]) {
        update.speed(device, details, speed);
    }
    match profile.kind {
        _ if link.property.is_some() => read_property(&report, device, &mut update),
        Kind::Cover => read_cover(&report, listing, details, &mut update),
        Kind::Climate => read_thermostat(&report, details, &mut update, in_home_scale),
        // The bolt's own report outranks the last command.
        Kind::Lock => {
            let bolt = report.get(&["lock_state"]).map(|(_, value)| value.as_str().and_then(State::from_id));
            update.state = bolt.or(report.binary_state(&["state"], State::Locked, State::Unlocked));
        }
        Kind::Sensor => {
            update.state = update.state.or(report.binary_state(&["contact"], State::Open, State::Closed));
            update.level(A::TEMPERATURE, report.number(&["temperature"]).map(in_home_scale));
            update.level(A::HUMIDITY, report.number(&["humidity"]));
        }
        Kind::Fan => {
            update.level(A::SPEED, report.percent("speed"));
            if let Some((mode, value)) = report.get(&["mode"]) {
                let gears = gears(mode);
                let gear = gears.iter().position(|gear| value == gear);
                details.gear = Some(100.0 / gears.len().max(1) as f64);
                update.level(A::SPEED, gear.map(|gear| (100 * (gear + 1) / gears.len()) as f64));
            }
        }
        _ => {
            if let Some((_, color)) = report.get(&["color_xy", "color_hs"]) {
                let from_xy = number(&color["x"]).zip(number(&color["y"])).map(|(x, y)| hue(xy_to_rgb(x, y)));
                details.hue = from_xy.or(number(&color["hue"]));
            }
            update.level(A::BRIGHTNESS, report.percent("brightness"));
            update.level(A::COLOR_TEMPERATURE, report.number(&["color_temp"]).map(reciprocal));
        }
    }
    update
}

/// For a select, a number, or a sensor of any class.
fn read_property(report: &Report, device: &Device, update: &mut Update) {
    let Some((feature, value)) = report.profile.features.first().and_then(|only| report.get(&[&only.name])) else {
        return;
    };
    let attribute = device.measures().or(device.attributes.first().map(|only| only.id)).unwrap_or(AttributeId::READING);
    let is_on = value
        .as_bool()
        .or([&feature.value_off, &feature.value_on].iter().position(|known| *known == value).map(|at| at == 1));
    match is_on.filter(|_| device.kind == Kind::Sensor) {
        Some(is_on) => update.state = Some(Some(if is_on { State::On } else { State::Off })),
        None => update.reading(attribute, &value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    }
}

fn read_cover(report: &Report, listing: &Listing, details: &mut Details, update: &mut Update) {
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
    update.state = position.map(|level| Some(cover_state(level))).or(told);
    update.level(AttributeId::POSITION, position);
}

fn read_thermostat(report: &Report, details: &mut Details, update: &mut Update, in_home_scale: impl Fn(f64) -> f64) {
    let thermostat = &mut details.thermostat;
    if let Some(mode) = report.text(&["system_mode"]) {
        thermostat.note_mode(mode);
        if report.profile.feature(&["state"]).is_none() {
            update.state = Some(Some(if mode == "off" { State::Off } else { State::On }));
        }
        update.levels.push((AttributeId::MODE, Some(Value::Named(mode.to_owned()))));
    }
    let (heating, cooling) = (report.number(&HEATING), report.number(&[COOLING]));
    thermostat.heating = heating.or(thermostat.heating);
    thermostat.cooling = cooling.or(thermostat.cooling);
    let target = match report.profile.setpoint(thermostat) {
        Setpoint::Heating => thermostat.heating,
        Setpoint::Cooling => thermostat.cooling,
        Setpoint::Both => thermostat.middle(),
    };
    if update.tells_state() || heating.or(cooling).is_some() {
        update.levels.push((AttributeId::TEMPERATURE, None));
        update.level(AttributeId::TEMPERATURE, target.map(&in_home_scale));
    }
    update.level(AttributeId::CURRENT_TEMPERATURE, report.number(&["local_temperature"]).map(in_home_scale));
}
