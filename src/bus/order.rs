//! Turns a command into an [`Order`]: what a device is told, whatever its link.
//!
//! A command may be relative ("brighter") or named ("warm white"). An order has an absolute level wherever one can be
//! worked out from the device's state.

use super::units::gear as nearest_gear;
use crate::decide::{Command, Status};
use crate::home::{AttributeId, Device, Home, Kind, Operation, State, States, Value, gears};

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
            (_, Some(Value::Number(level))) => return Ok(Self::level(device, attribute, *level, gear)),
            (_, Some(Value::Named(id))) => {
                let takes_whites = attribute == AttributeId::COLOR_TEMPERATURE && device.kind == Kind::Light;
                return Ok(match device.whites.iter().find(|(white, _)| white == id) {
                    Some((_, kelvin)) if takes_whites => Self::Level(attribute, *kelvin),
                    _ => Self::Choose(attribute, id.clone()),
                });
            }
            (_, None) => return Err(Status::Unsupported),
        };
        let range = device.attribute(attribute).and_then(|known| known.range).ok_or(Status::Unsupported)?;
        let least = if attribute == AttributeId::SPEED { gear } else { 0.0 };
        let change = sign * command.value.as_ref().and_then(Value::number).unwrap_or(range.step).max(least);
        let is_off = matches!(attribute, AttributeId::BRIGHTNESS | AttributeId::SPEED)
            && states.state(command.device) == Some(State::Off);
        Ok(match states.level(command.device, attribute).and_then(Value::number) {
            // "Dimmer" must not light a lamp that is off.
            _ if is_off && change < 0.0 => Self::Do(Operation::Off),
            _ if is_off => Self::level(device, attribute, change.clamp(range.low, range.high), gear),
            // The range is widened to the present level, lest clamping turn an increase into a decrease.
            Some(level) => Self::level(
                device,
                attribute,
                (level + change).clamp(range.low.min(level), range.high.max(level)),
                gear,
            ),
            None => Self::Step(attribute, change),
        })
    }

    /// The order for an absolute level. A speed becomes the name of the nearest gear if the gears have names. One that
    /// is close to a numbered gear becomes the whole percentage just below it, since rounding up would select the next.
    fn level(device: &Device, attribute: AttributeId, level: f64, gear: f64) -> Self {
        let named = device.attribute(attribute).map(|known| gears(&known.values)).unwrap_or_default();
        match attribute {
            AttributeId::SPEED if !named.is_empty() => {
                Self::Choose(attribute, named[nearest_gear(level, named.len()).max(1) - 1].to_owned())
            }
            AttributeId::SPEED if gear > 10.0 && (level / gear - (level / gear).round()).abs() < 0.05 => {
                Self::Level(attribute, ((level / gear).round() * gear + 1e-6).floor())
            }
            _ => Self::Level(attribute, level),
        }
    }

    /// What a change comes to on a device that is off, for the reply: "brighter" lights a lamp, and "dimmer" does
    /// nothing.
    pub fn effect(&self, command: &Command, states: &States) -> Option<Command> {
        let is_change = matches!(command.operation, Operation::Increase | Operation::Decrease);
        let (operation, attribute, value) = match self {
            _ if !is_change || states.state(command.device) != Some(State::Off) => return None,
            Self::Do(operation) => (*operation, None, None),
            Self::Level(attribute, level) => (Operation::Set, Some(*attribute), Some(Value::Number(*level))),
            Self::Choose(..) | Self::Step(..) => return None,
        };
        Some(Command { attribute, value, ..Command::new(command.device, operation) })
    }

    /// The red, green and blue of the colour that it chooses.
    pub fn rgb(&self) -> Option<[u8; 3]> {
        let Self::Choose(AttributeId::COLOR, id) = self else { return None };
        super::color::rgb(id)
    }
}
