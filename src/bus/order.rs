//! A command as a device needs it, and the sign by which it is seen to have worked.

use crate::decide::{Command, Status};
use crate::home::{AttributeId, DeviceId, Home, Kind, Operation, Scale, State, States, Value};

/// What a device is told.
#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    /// An operation that needs no attribute.
    Do(Operation),
    /// A number in the attribute's scale. Named whites have become kelvin.
    Level(AttributeId, f64),
    /// A named value.
    Choose(AttributeId, String),
    /// A change from a level that we do not know.
    Step(AttributeId, f64),
}

impl Order {
    /// A relative change becomes a level inside the device's range, wherever its present level is known.
    /// `gear` is the least change of speed that a fan can make, in percent.
    pub fn new(home: &Home, states: &States, command: &Command, gear: f64) -> Result<Self, Status> {
        let device = &home[command.device];
        let Some(attribute) = command.attribute else { return Ok(Self::Do(command.operation)) };
        let sign = match (command.operation, &command.value) {
            (Operation::Increase, _) => 1.0,
            (Operation::Decrease, _) => -1.0,
            (_, Some(Value::Number(level))) => return Ok(Self::Level(attribute, *level)),
            (_, Some(Value::Named(id))) => {
                let white = device.whites.iter().find(|(white, _)| white == id);
                return Ok(
                    match white.filter(|_| attribute == AttributeId::COLOR_TEMPERATURE && device.kind == Kind::Light) {
                        Some((_, kelvin)) => Self::Level(attribute, *kelvin),
                        None => Self::Choose(attribute, id.clone()),
                    },
                );
            }
            (_, None) => return Err(Status::Unsupported),
        };
        let range = device.attribute(attribute).and_then(|known| known.range).ok_or(Status::Unsupported)?;
        let least = if attribute == AttributeId::SPEED { gear } else { 0.0 };
        let change = sign * command.value.as_ref().and_then(Value::number).unwrap_or(range.step).max(least);
        let is_dark = matches!(attribute, AttributeId::BRIGHTNESS | AttributeId::SPEED)
            && states.state(command.device) == Some(State::Off);
        Ok(match states.level(command.device, attribute).and_then(Value::number) {
            // "Dimmer" must not light a lamp that is off.
            _ if is_dark && change < 0.0 => Self::Do(Operation::Off),
            _ if is_dark => Self::Level(attribute, change.clamp(range.low, range.high)),
            // A level outside the range must not be pulled against the way that was asked.
            Some(level) => Self::Level(attribute, (level + change).clamp(range.low.min(level), range.high.max(level))),
            None => Self::Step(attribute, change),
        })
    }

    /// The red, green and blue of the colour that it chooses.
    pub fn rgb(&self) -> Option<[u8; 3]> {
        let Self::Choose(AttributeId::COLOR, id) = self else { return None };
        // At full strength, since a lamp's brightness is set apart.
        Some(match id.as_str() {
            "red" => [255, 0, 0],
            "orange" => [255, 140, 0],
            "amber" => [255, 191, 0],
            "gold" => [255, 215, 0],
            "yellow" => [255, 255, 0],
            "green" => [0, 255, 0],
            "teal" => [0, 255, 200],
            "turquoise" => [70, 255, 235],
            "cyan" => [0, 255, 255],
            "blue" => [0, 0, 255],
            "indigo" => [100, 0, 255],
            "purple" => [160, 0, 255],
            "violet" => [200, 100, 255],
            "lavender" => [200, 160, 255],
            "magenta" => [255, 0, 255],
            "pink" => [255, 105, 180],
            "brown" => [255, 125, 35],
            "white" => [255, 255, 255],
            _ => return None,
        })
    }
}

/// What the states must show before an order counts as done.
#[derive(Debug, Clone, PartialEq)]
pub struct Sign {
    device: DeviceId,
    state: Option<State>,
    /// The level aimed at, and how near to it is near enough.
    level: Option<(AttributeId, f64, f64)>,
    choice: Option<(AttributeId, String)>,
}

impl Sign {
    /// `states` are those from before the order.
    pub fn of(order: &Order, home: &Home, device: DeviceId, states: &States, gear: f64) -> Self {
        let any = Self { device, state: None, level: None, choice: None };
        let state = |state| Self { state: Some(state), ..any.clone() };
        let towards = |attribute: AttributeId, goal: f64| {
            let scale = home[device].attribute(attribute).and_then(|known| known.range).map(|range| range.scale);
            // Devices round: a fan to its gears, a lamp to the whites that it has.
            let slack = match (attribute, scale) {
                (_, Some(Scale::Kelvin)) => 0.4 * goal,
                (AttributeId::SPEED, _) => (gear - 1.0).max(2.0),
                (_, Some(Scale::Percent)) => 2.0,
                _ => 0.5,
            };
            // A blind or a fade that has set out the right way counts.
            let before = states.level(device, attribute).and_then(Value::number);
            let way =
                before.filter(|_| scale == Some(Scale::Percent)).map_or(0.0, |before| (goal - before).abs() - 1.0);
            Some((attribute, goal, way.max(slack)))
        };
        match order {
            Order::Do(Operation::Open) => Self { level: towards(AttributeId::POSITION, 100.0), ..state(State::Open) },
            Order::Do(Operation::Close) => Self { level: towards(AttributeId::POSITION, 0.0), ..state(State::Closed) },
            Order::Level(AttributeId::SPEED, 0.0) if home[device].kind == Kind::Fan => {
                Self { level: towards(AttributeId::SPEED, 0.0), ..state(State::Off) }
            }
            Order::Level(attribute, goal) => Self { level: towards(*attribute, *goal), ..any },
            // Lamps report a colour as coordinates, and never quite those that were sent.
            Order::Choose(AttributeId::COLOR, _) if home[device].kind == Kind::Light => state(State::On),
            Order::Choose(attribute, id) => Self { choice: Some((*attribute, id.clone())), ..any },
            Order::Do(operation) => Self { state: operation.leads_to(), ..any },
            Order::Step(..) => any,
        }
    }

    /// Whether any part of it shows in `states`. An order that leaves no sign needs only an answer.
    pub fn shows_in(&self, states: &States) -> bool {
        let level = |attribute: &AttributeId| states.level(self.device, *attribute);
        let parts = [
            self.state.map(|state| states.state(self.device) == Some(state)),
            self.level.as_ref().map(|(attribute, goal, slack)| {
                level(attribute).and_then(Value::number).is_some_and(|level| (level - goal).abs() <= *slack)
            }),
            self.choice.as_ref().map(|(attribute, id)| level(attribute).is_some_and(|known| known.to_string() == *id)),
        ];
        parts.contains(&Some(true)) || parts == [None; 3]
    }
}
