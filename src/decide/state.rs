//! What devices' states have to do with commands and questions.

use super::Command;
use super::situation::Situation;
use crate::home::{Class, DeviceId, Kind, Operation, Sense, State, Value};
use crate::language::Role;
use crate::parse::frame::{Frame, Meaning};

/// Whether the command would change its device's state. `None` where the state is unknown or has no bearing.
pub fn would_change(situation: Situation, command: &Command) -> Option<bool> {
    use Operation::*;
    let state = situation.states.state(command.device);
    let range = command.attribute.and_then(|id| situation.home[command.device].attribute(id)?.range);
    let level = match command.attribute.and_then(|id| situation.states.level(command.device, id)) {
        Some(Value::Number(level)) => Some(*level),
        _ => None,
    };
    match (command.operation, level.zip(range)) {
        _ if command.operation == Query || command.due.is_some() => None,
        _ if state == Some(State::Unavailable) => Some(false),
        (Increase, Some((level, range))) => Some(level < range.high),
        (Decrease, Some((level, range))) => Some(level > range.low && state != Some(State::Off)),
        (On, _) => Some(state? == State::Off),
        (Open, _) => Some(state? == State::Closed),
        (Close, _) => Some(state? == State::Open),
        (Arm, _) => Some(state? != State::Armed),
        (Disarm, _) => Some(state? != State::Disarmed),
        (Lock, _) => Some(state? != State::Locked),
        (Unlock, _) => Some(state? != State::Unlocked),
        (Off | Decrease | Pause | Next | Previous | Mute | Unmute, _) => Some(state? != State::Off),
        (Increase, None) if situation.home[command.device].kind == Kind::Media => Some(state? != State::Off),
        (Set | Increase | Stop | Activate | Play | Dock | Query, _) => None,
    }
}

/// The state that a question asks for: "which lights are on".
pub fn sought_state(frame: &Frame) -> Option<State> {
    let states = |meaning: &Meaning| -> Vec<State> {
        let state = |sense: &Sense| if let Sense::Operation(operation) = sense { operation.leads_to() } else { None };
        meaning.senses.iter().filter_map(state).collect()
    };
    let [word] = &frame.action.words[..] else { return None };
    states(&word.value).first().copied().filter(|_| frame.target.roles.has(Role::All))
}

/// Whether a sensor reports what the sense asks about: a door contact knows "open".
pub fn reports_state(situation: Situation, device: DeviceId, sense: &Sense) -> bool {
    let device = &situation.home[device];
    match sense {
        Sense::Operation(Operation::Open | Operation::Close) if device.kind == Kind::Lock => true,
        Sense::Operation(Operation::Open | Operation::Close) => {
            matches!(device.class, Some(Class::Door | Class::Window))
        }
        Sense::Operation(Operation::On | Operation::Off) => matches!(device.kind, Kind::Sensor | Kind::Select),
        other => device.measures().is_some() && other.attribute() == device.measures(),
    }
}
