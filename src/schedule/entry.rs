//! One thing that waits, and when it is due. These types are the stored format.

use foldhash::HashSet;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::{Due, Now};
use crate::home::ids::ids;
use crate::home::{Operation, Value};

ids! {
    /// What sort of thing waits.
    Sort { Timer = "timer", Alarm = "alarm", Reminder = "reminder", Command = "command" }
}

/// A command by its ids, which mean the same after the keyword file has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are those of a command")]
pub struct StoredCommand {
    pub device: String,
    pub operation: Operation,
    pub attribute: Option<String>,
    pub value: Option<Value>,
}

/// What is to happen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Whether it is a timer, an alarm, a reminder or some commands.
    pub kind: Sort,
    /// What it was called; for a reminder, its words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The commands of one sentence that are due together. Empty for anything that rings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<StoredCommand>,
    /// The commands end one that was given for some time: the "off" of "fan on for ten minutes".
    #[serde(default)]
    pub is_undo: bool,
    /// The satellite or device that it rings on, in place of the unit's own speaker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub satellite: Option<String>,
}

/// When an entry is due.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deadline {
    /// At this uptime, in seconds.
    Uptime(f64),
    /// At a local time.
    Local {
        /// The date and the time.
        at: DateTime,
        /// The uptime at which it was asked for, if that was in this boot.
        asked: Option<f64>,
        /// How many days ahead it was asked for. `None` if it is simply the next time that the clock shows that time.
        days: Option<i8>,
    },
    /// A length of time that began before this boot.
    Earlier {
        /// Its end in Unix time.
        unix: f64,
        /// By this uptime it has ended, however wrong the wall clock is.
        latest: f64,
    },
    /// It is paused, with so many seconds to go.
    Paused(f64),
}

/// How far an entry has got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It has not come due.
    #[default]
    Waiting,
    /// A timer, alarm or reminder that has ended, and has not been stopped.
    Ringing,
    /// Its commands are on their way, and what has become of them is not known.
    Sending,
    /// Its commands have been on the command topic, but are known not to have reached their devices.
    Undelivered,
}

/// A timer, an alarm, a reminder, or some commands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Unique among the entries of its unit.
    pub id: u64,
    /// What is to happen.
    #[serde(flatten)]
    pub task: Task,
    /// The seconds that it was set for, unless it was set for a time of day.
    pub length: Option<f64>,
    /// When it is due.
    pub deadline: Deadline,
    /// How far it has got.
    pub stage: Stage,
}

impl Task {
    /// A timer, an alarm or a reminder.
    pub fn ringing(kind: Sort, name: Option<String>) -> Self {
        Self { kind, name, commands: Vec::new(), is_undo: false, satellite: None }
    }

    /// Commands for later.
    pub fn commands(commands: Vec<StoredCommand>, is_undo: bool) -> Self {
        Self { kind: Sort::Command, name: None, commands, is_undo, satellite: None }
    }

    /// How much it counts towards [`super::MAX_WAITING`].
    pub(super) fn size(&self) -> usize {
        self.commands.len().max(1)
    }

    /// Whether the two have a command to one device.
    pub fn shares_a_device(&self, other: &Self) -> bool {
        let devices: HashSet<&str> = other.commands.iter().map(|command| command.device.as_str()).collect();
        self.commands.iter().any(|command| devices.contains(command.device.as_str()))
    }

    /// Whether it turns off or closes something that was meant to run only for a while. That is done however late.
    pub fn is_safeguard(&self) -> bool {
        use Operation::*;
        self.is_undo && self.commands.iter().all(|one| matches!(one.operation, Off | Close | Lock | Pause | Dock))
    }
}

impl Deadline {
    pub(super) fn new(due: Due, now: &Now) -> Self {
        match due {
            Due::After(seconds) => Self::Uptime(now.uptime + seconds),
            Due::At { local, days, is_next } => {
                Self::Local { at: local, asked: Some(now.uptime), days: (!is_next).then_some(days) }
            }
        }
    }
}

impl Entry {
    /// Seconds until it is due, by the clocks as they are. Negative once it is overdue.
    ///
    /// A local time that daylight saving skips is taken an hour on, and one that it repeats is taken the first time.
    pub fn left(&self, now: &Now) -> f64 {
        match self.deadline {
            Deadline::Uptime(uptime) => uptime - now.uptime,
            Deadline::Local { at, .. } => {
                let due = now.local.time_zone().to_timestamp(at);
                due.map_or(f64::MAX, |due| due.as_duration().as_secs_f64() - now.unix())
            }
            Deadline::Earlier { unix, latest } if now.is_settled() => (unix - now.unix()).min(latest - now.uptime),
            Deadline::Earlier { latest, .. } => latest - now.uptime,
            Deadline::Paused(left) => left,
        }
    }

    /// Whether its time has come. A time of day from before this boot waits for the clock to be set.
    pub fn is_due(&self, now: &Now) -> bool {
        self.can_come_due(now) && self.left(now) <= 0.0
    }

    /// False while it is paused, or is a time of day from an earlier boot and the wall clock has not settled.
    pub(super) fn can_come_due(&self, now: &Now) -> bool {
        match self.deadline {
            Deadline::Paused(_) => false,
            Deadline::Local { asked: None, .. } => now.is_settled(),
            _ => true,
        }
    }

    /// Seconds by which it is overdue. Infinite, for unknown, if the wall clock is behind what it showed before this
    /// boot.
    pub fn lateness(&self, now: &Now) -> f64 {
        match self.deadline {
            Deadline::Earlier { unix, latest } if now.unix() < unix - latest => f64::INFINITY,
            _ => -self.left(now),
        }
    }

    /// Whether it is a timer that has been paused.
    pub fn is_paused(&self) -> bool {
        matches!(self.deadline, Deadline::Paused(_))
    }

    /// When it is due, in the way that it was asked for.
    pub fn due(&self, now: &Now) -> Due {
        match self.deadline {
            Deadline::Local { at, .. } => Due::at(at, &now.local),
            _ => Due::After(self.left(now).max(0.0)),
        }
    }
}
