//! One command of a result, as it is printed and published.

use serde::Serialize;

use crate::decide::{Command, Priority, Status, TimerCommand};
use crate::home::{AttributeId, Home, Kind, Operation, States, Value};
use crate::schedule::{Due, StoredCommand};

/// One element of `commands`. `docs/topics.md` describes the fields.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the fields are the message format")]
pub struct CommandReport {
    pub device: String,
    pub position: Option<String>,
    pub attribute: Option<String>,
    pub state: Option<Value>,
    pub operation: Operation,
    pub value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kelvin: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transition: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The command in the home's own ids, if it is for one of the home's devices.
    #[serde(skip)]
    pub command: Option<Command>,
}

impl CommandReport {
    /// A report with only the fields that need no home.
    fn bare(
        device: &str,
        operation: Operation,
        attribute: Option<&str>,
        value: Option<Value>,
        due: Option<Due>,
    ) -> Self {
        let (after, at, date) = match due {
            Some(Due::After(seconds)) => (Some(Value::Number(seconds)), None, None),
            Some(Due::At { local, is_next, .. }) => {
                (None, Some(local.strftime("%H:%M").to_string()), (!is_next).then(|| local.date().to_string()))
            }
            None => (None, None, None),
        };
        Self {
            device: device.to_owned(),
            position: None,
            attribute: attribute.map(str::to_owned),
            state: None,
            operation,
            value,
            step: None,
            kelvin: None,
            transition: None,
            name: None,
            after,
            at,
            date,
            status: due.map(|_| Status::Scheduled),
            command: None,
        }
    }

    pub(crate) fn new(home: &Home, states: &States, command: Command, priority: Priority) -> Self {
        let device = &home[command.device];
        let level = command.attribute.and_then(|attribute| states.level(command.device, attribute)).cloned();
        let range = command.attribute.and_then(|attribute| device.attribute(attribute)?.range);
        let is_step = matches!(command.operation, Operation::Increase | Operation::Decrease) && command.value.is_none();
        let white =
            device.whites.iter().find(|(id, _)| matches!(&command.value, Some(Value::Named(named)) if named == id));
        let is_urgent = priority == Priority::High && command.operation != Operation::Query && command.due.is_none();
        let attribute = command.attribute.map(|attribute| home.attribute_id(attribute));
        let bare = Self::bare(&device.id, command.operation, attribute, command.value.clone(), command.due);
        Self {
            position: device.room.map(|room| home[room].id.clone()),
            state: level.or(states.state(command.device).map(|state| Value::Named(state.id().to_owned()))),
            step: range.filter(|_| is_step).map(|range| Value::Number(range.step)),
            kelvin: white
                .filter(|_| command.attribute == Some(AttributeId::COLOR_TEMPERATURE))
                .map(|(_, kelvin)| Value::Number(*kelvin)),
            transition: (is_urgent && device.kind == Kind::Light).then_some(Value::Number(0.0)),
            command: Some(command),
            ..bare
        }
    }

    /// For a command to a timer or an alarm, or a question about the time.
    pub(crate) fn of_timer(TimerCommand { operation, attribute, due, delay, name, .. }: TimerCommand) -> Self {
        let device = if matches!(attribute, Some("time" | "date")) { "sayso.clock" } else { "sayso.timer" };
        let (value, due) = if let Some(Due::After(seconds)) = due {
            (Some(Value::Number(seconds)), delay.map(Due::After))
        } else {
            (None, due)
        };
        Self { name, ..Self::bare(device, operation, attribute, value, due) }
    }

    /// For a command that has not been run, and whose device may be gone.
    pub(super) fn of_stored(
        StoredCommand { device, operation, attribute, value }: &StoredCommand,
        status: Status,
    ) -> Self {
        Self { status: Some(status), ..Self::bare(device, *operation, attribute.as_deref(), value.clone(), None) }
    }

    /// The command or query, if it is for a device and for now.
    pub fn now(&self) -> Option<&Command> {
        self.command.as_ref().filter(|command| command.due.is_none())
    }

    /// As test cases write it: `lamp:on`, `lamp:brightness=30`, `lamp:brightness+`, `lamp:?`, `lamp:off@600`.
    pub fn shorthand(&self) -> String {
        let attribute = self.attribute.as_deref().unwrap_or_default();
        let value = self.value.as_ref().map(Value::to_string).unwrap_or_default();
        let action = match self.operation {
            Operation::Set => format!("{attribute}={value}"),
            Operation::Increase => format!("{attribute}+{value}"),
            Operation::Decrease => format!("{attribute}-{value}"),
            Operation::Query => "?".to_owned(),
            other => other.id().to_owned(),
        };
        let due = self.at.clone().or(self.after.as_ref().map(Value::to_string));
        format!("{}:{action}{}", self.device, due.map(|due| format!("@{due}")).unwrap_or_default())
    }
}
