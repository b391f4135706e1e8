//! Tells from a device's reports whether it has obeyed an order.

use super::color::hue;
use super::links::{CLOSED_WITHIN, Details, Motion};
use super::order::Order;
use crate::home::{AttributeId, Device, DeviceId, Kind, Operation, Scale, State, States, Value};

/// How far a lamp's hue may be from the one that was sent, in degrees. Lamps differ in their gamut.
const HUE_TOLERANCE: f64 = 40.0;

/// What a device must report for an order to count as done.
#[derive(Debug, Clone)]
pub struct Expectation {
    id: DeviceId,
    order: Order,
    /// The level that the device had when the order was given.
    before: Option<f64>,
}

impl Expectation {
    pub fn new(id: DeviceId, order: Order, states: &States) -> Self {
        let attribute = if let Order::Level(attribute, _) = order { attribute } else { AttributeId::POSITION };
        Self { id, before: states.level(id, attribute).and_then(Value::number), order }
    }

    /// Whether the device's reports show the order done or begun. True for an order that changes nothing visible.
    pub fn is_met(&self, device: &Device, states: &States, details: &Details) -> bool {
        let is = |state| states.state(self.id) == Some(state);
        let level = |attribute| states.level(self.id, attribute).and_then(Value::number);
        let nears =
            |attribute, goal| level(attribute).is_some_and(|now| self.nears(device, details, attribute, now, goal));
        let heads_for = |goal: f64| {
            // A cover whose position is unknown is taken to be half open.
            let to_go = goal - level(AttributeId::POSITION).unwrap_or(50.0);
            let is_under_way = match details.motion {
                Some(Motion::Opening) => to_go > 0.0,
                Some(Motion::Closing) => to_go < 0.0,
                Some(Motion::Running) => true,
                Some(Motion::Still) | None => false,
            };
            is_under_way || nears(AttributeId::POSITION, goal)
        };
        match &self.order {
            // A closed cover has obeyed as soon as it reports that it is open at all.
            Order::Do(Operation::Open) => {
                heads_for(100.0) || is(State::Open) && self.before.is_none_or(|was| was <= CLOSED_WITHIN)
            }
            Order::Do(Operation::Close) => heads_for(0.0) || is(State::Closed),
            // Its exit delay may be long, so "arming" counts.
            Order::Choose(AttributeId::MODE, _) if device.kind == Kind::AlarmPanel => is(State::Armed),
            Order::Do(Operation::Dock) => is(State::Off),
            Order::Do(Operation::Stop) => details.motion.is_none_or(|motion| motion == Motion::Still),
            Order::Do(operation) => operation.leads_to().is_none_or(is),
            Order::Level(AttributeId::POSITION, goal) => heads_for(*goal),
            Order::Level(AttributeId::SPEED, 0.0) if is(State::Off) => true,
            // A lamp that is off may still report its last level.
            Order::Level(AttributeId::BRIGHTNESS, _) | Order::Step(..) if is(State::Off) => false,
            Order::Level(attribute, goal) => nears(*attribute, *goal),
            Order::Choose(AttributeId::COLOR, id)
                if device.kind == Kind::Light && states.level(self.id, AttributeId::COLOR).is_none() =>
            {
                let wanted = self.order.rgb().filter(|_| id != "white").map(|rgb| hue(rgb.map(f64::from)));
                let apart = wanted.zip(details.hue).map_or(0.0, |(a, b)| 180.0 - ((a - b).abs() - 180.0).abs());
                is(State::On) && apart <= HUE_TOLERANCE
            }
            Order::Choose(attribute, id) => {
                states.level(self.id, *attribute).is_some_and(|known| known.to_string() == *id)
                    || details.chosen.iter().any(|(known, value)| known == attribute && value == id)
            }
            Order::Step(..) => true,
        }
    }

    /// Whether `now` is as near to `goal` as the device can round, or has set out for it.
    fn nears(&self, device: &Device, details: &Details, attribute: AttributeId, now: f64, goal: f64) -> bool {
        let scale = device.attribute(attribute).and_then(|known| known.range).map(|range| range.scale);
        let tolerance = match scale {
            // A lamp stops at the end of its own range of whites, which may be far from the goal.
            Some(Scale::Kelvin) => goal * if self.before.is_some() { 0.08 } else { 0.4 },
            Some(Scale::Percent) => {
                details.gear.filter(|_| attribute == AttributeId::SPEED).map_or(2.0, |gear| gear.max(3.0) - 1.0)
            }
            Some(Scale::Plain) if device.kind == Kind::Number => return (now - goal).abs() < 0.01,
            _ => return (now - goal).abs() <= 0.5,
        };
        // A device that has come at least one unit nearer is on its way.
        let one_nearer = self.before.map_or(0.0, |before| (goal - before).abs() - 1.0);
        (now - goal).abs() <= one_nearer.max(tolerance)
    }
}
