//! The result of judging an utterance: its outcome, its commands and its reply.

use serde::Serialize;

use super::command::{Command, TimerCommand};
use crate::affect::Affect;
use crate::home::State;
use crate::parse::Concept;
use crate::schedule::Change;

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
    /// It is not about the unit's devices, and is handed to Assist.
    Pass,
}

/// What became of a command that the running unit sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The device shows that it obeyed.
    Done,
    /// The broker has it, and the device has no way to tell more.
    Sent,
    /// It is stored, and will be sent when it is due.
    Scheduled,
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
    /// It was for later, and could not be stored.
    NotStored,
    /// It was for later, and was long overdue when it could be sent.
    Missed,
    /// It was for later, and by then its device was guarded, gone, or no longer took it.
    Withheld,
}

impl Status {
    /// Why it is a failure, if it is one.
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Done | Self::Sent | Self::Scheduled => None,
            Self::Unconfirmed | Self::NoAnswer | Self::Missed => Some(Reason::Timeout),
            Self::NotAllowed | Self::Withheld => Some(Reason::NotAllowed),
            Self::Unavailable | Self::Offline => Some(Reason::Unavailable),
            Self::Failed | Self::NotStored => Some(Reason::Failed),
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

/// What to do about one utterance.
#[derive(Debug, Clone)]
pub struct Decision {
    /// What happens with the utterance.
    pub outcome: Outcome,
    /// Why the unit asks, or does nothing.
    pub reason: Option<Reason>,
    /// What to tell the speaker.
    pub reply: String,
    /// Empty unless the outcome is to act or answer.
    pub commands: Vec<Command>,
    /// The commands to the timers, and the questions to the clock.
    pub timers: Vec<TimerCommand>,
    /// What the timer commands, and the commands for later, do to the schedule.
    pub changes: Vec<Change>,
    /// The commands that would put things back as they are.
    pub undoing: Vec<Command>,
    /// Whether it tells the unit to stop speaking or ringing.
    pub hushes: bool,
    /// How soon the speaker wants it, judged from the words alone and not from the voice.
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
    /// Why other devices and readings were not chosen, for people to read.
    pub notes: Vec<String>,
}

impl Decision {
    pub(super) fn new(outcome: Outcome, reason: Option<Reason>, reply: String) -> Self {
        Self {
            outcome,
            reason,
            reply,
            commands: Vec::new(),
            timers: Vec::new(),
            changes: Vec::new(),
            undoing: Vec::new(),
            hushes: false,
            priority: Priority::Normal,
            focus: None,
            changes_state: None,
            releases: false,
            is_contradiction: false,
            is_answer: false,
            sought: None,
            notes: Vec::new(),
        }
    }

    /// Whether the home and the speaker would notice no difference between the two.
    pub fn comes_to_the_same(&self, other: &Self) -> bool {
        let has_same_commands = self.commands.len() == other.commands.len()
            && self.commands.iter().all(|command| other.commands.contains(command));
        self.outcome == other.outcome
            && self.hushes == other.hushes
            && self.timers.len() == other.timers.len()
            && self.timers.iter().zip(&other.timers).all(|(a, b)| a.comes_to_the_same(b))
            && has_same_commands
            && (self.outcome != Outcome::Ask || self.reply == other.reply)
    }

    /// Whether it leaves the home and the unit alone, and asks nothing.
    pub fn is_nothing(&self) -> bool {
        matches!(self.outcome, Outcome::Ignore | Outcome::Pass) && !self.hushes
    }

    /// Whether it rests on words that the home does not know, and that must be taken down as they were said.
    pub fn has_free_text(&self) -> bool {
        self.outcome == Outcome::Pass
            || self.timers.iter().any(|command| command.id.is_none() && command.name.is_some())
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
