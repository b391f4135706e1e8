//! Which commands are *guarded*: those that need the device's `allow` and a spoken yes.

use super::Command;
use super::situation::Situation;
use crate::home::{AttributeId, Guard, Home, Operation, State, States};

/// Whether a command needs the device's `allow` and a yes.
pub fn is_guarded(situation: Situation, command: &Command) -> bool {
    is_guarded_at(situation.home, situation.states, command)
}

/// Whether a command needs the device's `allow` and a yes, if it is sent while the devices are in these states.
pub fn is_guarded_at(home: &Home, states: &States, command: &Command) -> bool {
    // Going from "away" to "home" switches the indoor sensors off.
    let weakens_alarm = states.state(command.device) == Some(State::Armed)
        && command.value.as_ref().is_some_and(|mode| mode.to_string() != "away")
        && states.level(command.device, AttributeId::MODE).is_some_and(|mode| mode.to_string() == "away");
    weakens_alarm || home[command.device].guards(command.operation, command.value.as_ref())
}

/// Whether a command may be sent as one of a group. A guarded device can be locked or closed with others, but not
/// opened.
pub fn joins_groups(situation: Situation, command: &Command) -> bool {
    match situation.home[command.device].guard {
        Guard::None => true,
        Guard::Opening => !is_guarded(situation, command),
        Guard::Starting | Guard::BothWays => matches!(command.operation, Operation::Close | Operation::Query),
    }
}
