//! What a decision tells the devices and the timers to do.

use crate::home::{AttributeId, DeviceId, Operation, Value};
use crate::schedule::{Due, Entry};

/// One thing for one device to do.
#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    /// Which device.
    pub device: DeviceId,
    /// What it is to do.
    pub operation: Operation,
    /// What is set, changed or asked about.
    pub attribute: Option<AttributeId>,
    /// The new value, or the amount of a change. A change without one is one step.
    pub value: Option<Value>,
    /// When it is to be sent, unless that is now.
    pub due: Option<Due>,
    /// Whether it ends a command that was given for a while: the "off" of "fan on for an hour".
    pub is_undo: bool,
}

impl Command {
    /// An operation that needs no attribute, for now.
    pub fn new(device: DeviceId, operation: Operation) -> Self {
        Self { device, operation, attribute: None, value: None, due: None, is_undo: false }
    }
}

/// A command to `sayso.timer`, or a question to `sayso.clock`.
#[derive(Debug, Clone, PartialEq)]
pub struct TimerCommand {
    /// What to do. `docs/topics.md` lists the operations.
    pub operation: Operation,
    /// `duration`, `time` or `date`.
    pub attribute: Option<&'static str>,
    /// The length that is set, added or taken off; or the time of day that is set.
    pub due: Option<Due>,
    /// Seconds before a new timer starts.
    pub delay: Option<f64>,
    /// The timer's name.
    pub name: Option<String>,
    /// The entry that it is for, unless that is new.
    pub id: Option<u64>,
}

impl TimerCommand {
    pub(super) fn new(operation: Operation, entry: Option<&Entry>) -> Self {
        let (name, id) = (entry.and_then(|entry| entry.task.name.clone()), entry.map(|entry| entry.id));
        Self { operation, attribute: None, due: None, delay: None, name, id }
    }

    /// The command that sets a length or a time of day.
    pub(super) fn setting(due: Due, entry: Option<&Entry>) -> Self {
        match due {
            Due::After(_) => Self { attribute: Some("duration"), due: Some(due), ..Self::new(Operation::Set, entry) },
            Due::At { .. } => Self { due: Some(due), ..Self::new(Operation::Activate, entry) },
        }
    }

    /// Whether the two differ at most in how a new name is spelt.
    pub fn comes_to_the_same(&self, other: &Self) -> bool {
        *self == Self { name: self.name.clone(), ..other.clone() }
    }
}
