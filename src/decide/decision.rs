//! What understanding comes to.

use serde::Serialize;

use crate::affect::Affect;
use crate::home::{AttributeId, DeviceId, Operation, State, Value};
use crate::parse::Concept;

/// What happens with an utterance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The commands are sent.
    Act,
    /// It was a question; the commands are queries.
    Answer,
    /// A choice or a yes is needed first.
    Ask,
    /// Nothing is sent.
    Ignore,
    /// It was understood, but a command was refused or has not been seen to work.
    Fail,
}

/// What became of a command that the running unit sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The device shows that it obeyed.
    Done,
    /// The broker has it, and the device has no way to tell more.
    Sent,
    /// The device did not show in time that it obeyed.
    Unconfirmed,
    /// The blueprint did not answer, so nothing was done.
    NoAnswer,
    /// The blueprint's lists do not cover it.
    NotAllowed,
    /// The device cannot be reached.
    Unavailable,
    /// Home Assistant tried, and raised an error.
    Failed,
    /// The device's link has no message for it.
    Unsupported,
    /// It changes a level that the device has not reported.
    LevelUnknown,
    /// The broker could not be reached in time.
    Offline,
}

impl Status {
    /// Why it is a failure, if it is one.
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Done | Self::Sent => None,
            Self::Unconfirmed | Self::NoAnswer => Some(Reason::Timeout),
            Self::NotAllowed => Some(Reason::NotAllowed),
            Self::Unavailable | Self::Offline => Some(Reason::Unavailable),
            Self::Failed => Some(Reason::Failed),
            Self::Unsupported | Self::LevelUnknown => Some(Reason::Unsupported),
        }
    }
}

/// Why nothing was sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Several readings remain.
    Ambiguous,
    /// A guarded operation waits for a yes.
    Confirm,
    /// Another device is offered.
    Suggestion,
    /// The device, operation or value is missing.
    Incomplete,
    /// There was only noise.
    NoSpeech,
    /// The unit was not addressed.
    NoWake,
    /// It was talk.
    NotACommand,
    /// It said what not to do.
    Negated,
    /// It was taken back.
    Cancelled,
    /// It named something that the home does not have.
    UnknownName,
    /// The device, or Sayso, cannot do that.
    Unsupported,
    /// The value is outside the attribute's range.
    OutOfRange,
    /// The operation is guarded and not in the device's `allow`.
    NotAllowed,
    /// The words were not heard well enough.
    LowConfidence,
    /// The device, or the broker, cannot be reached.
    Unavailable,
    /// No confirmation came in time.
    Timeout,
    /// Home Assistant reported an error.
    Failed,
}

/// How soon the speaker wants it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    /// Listless.
    VeryLow,
    /// "No rush".
    Low,
    /// Nothing says otherwise.
    #[default]
    Normal,
    /// Hasty or commanding.
    High,
}

impl Priority {
    /// What the words asked for, raised by a commanding voice or lowered by a listless one.
    pub fn with_affect(self, affect: Affect) -> Self {
        match (self, affect.valence, affect.activation, affect.dominance) {
            (Self::High, ..) | (.., 1) => Self::High,
            (_, -1, -1, -1) => Self::VeryLow,
            _ => self,
        }
    }
}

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
}

/// What to do about one utterance.
#[derive(Debug, Clone)]
pub struct Decision {
    /// Act, answer, ask or ignore.
    pub outcome: Outcome,
    /// Why, for the last two.
    pub reason: Option<Reason>,
    /// What to tell the speaker.
    pub reply: String,
    /// Empty unless the outcome is to act or answer.
    pub commands: Vec<Command>,
    /// From the words alone.
    pub priority: Priority,
    /// The concept that was stressed.
    pub focus: Option<Concept>,
    /// Whether the commands would change the devices' states, if those are known.
    pub changes_state: Option<bool>,
    /// Whether it is a yes that releases guarded commands.
    pub releases: bool,
    /// Whether the sentence gives opposites, or two values for one thing.
    pub is_contradiction: bool,
    /// Whether it answers a question of ours.
    pub is_answer: bool,
    /// The state that a question about several devices asks for: "which lights are on".
    pub sought: Option<State>,
    /// The probability of the readings that come to this.
    pub score: f32,
    /// Why other devices and readings lost, for people.
    pub notes: Vec<String>,
}

impl Decision {
    pub(super) fn new(outcome: Outcome, reason: Option<Reason>, reply: String) -> Self {
        let priority = Priority::Normal;
        Self {
            outcome,
            reason,
            reply,
            commands: Vec::new(),
            priority,
            focus: None,
            changes_state: None,
            releases: false,
            is_contradiction: false,
            is_answer: false,
            sought: None,
            score: 1.0,
            notes: Vec::new(),
        }
    }

    /// Whether the home and the speaker would notice no difference between the two.
    pub fn comes_to_the_same(&self, other: &Self) -> bool {
        let has_same_commands = self.commands.len() == other.commands.len()
            && self.commands.iter().all(|command| other.commands.contains(command));
        self.outcome == other.outcome
            && has_same_commands
            && (self.outcome != Outcome::Ask || self.reply == other.reply)
    }

    /// Whether `other` does the opposite to one of its devices.
    pub fn is_reversed_by(&self, other: &Self) -> bool {
        let reverses = |own: &Command, other: &Command| {
            own.device == other.device && own.operation.opposite() == Some(other.operation)
        };
        self.commands.iter().any(|own| other.commands.iter().any(|other| reverses(own, other)))
    }

    /// The decision to do nothing.
    pub fn ignore(reason: Reason, reply: String) -> Self {
        Self::new(Outcome::Ignore, Some(reason), reply)
    }
}
