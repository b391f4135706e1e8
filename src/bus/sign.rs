//! The sign by which an order is seen to have worked.

use super::color::hue;
use super::links::{CLOSED_WITHIN, Details, Motion};
use super::order::Order;
use crate::home::{AttributeId, Device, DeviceId, Kind, Operation, Scale, State, States, Value};

/// How far a lamp's hue may be from the one that was sent, in degrees. Lamps differ in their gamut.
const HUE_SLACK: f64 = 40.0;

/// An order, and what was known when it was given.
#[derive(Debug, Clone)]
pub struct Sign {
    id: DeviceId,
    order: Order,
    /// The level that it moves from.
    before: Option<f64>,
}

impl Sign {
    pub fn new(id: DeviceId, order: Order, states: &States) -> Self {
        let attribute = if let Order::Level(attribute, _) = order { attribute } else { AttributeId::POSITION };
        Self { id, before: states.level(id, attribute).and_then(Value::number), order }
    }

    /// Whether the device shows it. An order that leaves no sign needs only an answer.
    pub fn shows(&self, device: &Device, states: &States, details: &Details) -> bool {
        let is = |state| states.state(self.id) == Some(state);
        let level = |attribute| states.level(self.id, attribute).and_then(Value::number);
        let nears =
            |attribute, goal| level(attribute).is_some_and(|now| self.nears(device, details, attribute, now, goal));
        let heads_for = |goal: f64| {
            let way = level(AttributeId::POSITION).map_or(goal - 50.0, |now| goal - now);
            let is_under_way = match details.motion {
                Some(Motion::Opening) => way > 0.0,
                Some(Motion::Closing) => way < 0.0,
                motion => motion == Some(Motion::Running),
            };
            is_under_way || nears(AttributeId::POSITION, goal)
        };
        match &self.order {
            // A cover counts as open from the first crack.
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
                is(State::On) && apart <= HUE_SLACK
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
        let slack = match scale {
            // A lamp goes as far as its whites reach.
            Some(Scale::Kelvin) => goal * if self.before.is_some() { 0.08 } else { 0.4 },
            Some(Scale::Percent) => {
                details.gear.filter(|_| attribute == AttributeId::SPEED).map_or(2.0, |gear| gear.max(3.0) - 1.0)
            }
            Some(Scale::Plain) if device.kind == Kind::Number => return (now - goal).abs() < 0.01,
            _ => return (now - goal).abs() <= 0.5,
        };
        (now - goal).abs() <= self.before.map_or(0.0, |before| (goal - before).abs() - 1.0).max(slack)
    }
}
