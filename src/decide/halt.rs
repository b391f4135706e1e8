//! Every way in which a sentence can stop short of its commands.

use super::Command;
use crate::home::{AttributeId, DeviceId, Range};
use crate::parse::Fault;
use crate::schedule::Sort;

/// Why a sentence gives no commands: a refusal, or a question to the speaker. See [`Halt::is_question`].
#[derive(Debug, Clone)]
pub enum Halt {
    /// The sentence could not be parsed into frames, or its names fit nothing in the home.
    Fault(Fault),
    /// No device is left after the exceptions and other limits.
    NothingLeft,
    /// None of these devices can be reached.
    Unavailable(Vec<DeviceId>),
    /// These devices cannot do it. Empty if no device was named.
    Cannot(Vec<DeviceId>),
    /// These devices cannot do what these words say.
    CannotDo(Vec<DeviceId>, String),
    /// The value is outside this range.
    OutOfRange(AttributeId, Range),
    /// The command is guarded, and its device's `allow` does not list it.
    NotAllowed(Command),
    /// Only guarded commands are left of a group such as "all the doors".
    GuardedInGroup,
    /// A yes to a guarded operation came without the wake phrase.
    NeedsWake,
    /// Any of these devices could be meant.
    Which(Vec<DeviceId>),
    WhichRoom,
    WhichAttribute(Vec<AttributeId>),
    /// These devices were named with no action.
    WhatToDo(Vec<DeviceId>),
    WhatValue(AttributeId),
    /// Why the sentence cannot be met as it stands, and the device that could do instead.
    Suggest(Box<Halt>, DeviceId),
    /// The commands that the speaker probably wants, none of them guarded. A yes sends them.
    Offer(Vec<Command>),
    /// The sentence's commands, of which at least one is guarded. A yes releases exactly these.
    Confirm(Vec<Command>),
    /// The words were not heard well enough.
    Unsure,
    HowLong,
    When,
    WhatTime,
    /// The titles of the entries that could be meant.
    WhichEntry(Vec<String>),
    /// There is none of this sort and name.
    NoEntry(Option<Sort>, Option<String>),
    /// Only a timer can be paused, resumed or restarted.
    OnlyTimers,
    /// It would take off more than this length.
    TooLittleLeft(String),
    /// A timer was asked for at a time of day.
    NotALength,
    /// The length is under a second, or more than the schedule keeps.
    TooFar,
    /// The schedule has no room.
    Full,
    /// A guarded command cannot be scheduled.
    GuardedLater(Command),
    /// The command was meant for a while, but nothing on this device undoes it.
    CannotUndo(DeviceId),
}

impl Halt {
    pub const NOT_A_COMMAND: Self = Self::Fault(Fault::NotACommand);
    pub const WHAT_DEVICE: Self = Self::Fault(Fault::WhatDevice);

    /// Whether the speaker is asked, and not refused.
    pub fn is_question(&self) -> bool {
        matches!(self, Self::WhatToDo(_) | Self::Fault(Fault::WhatDevice) | Self::WhatValue(_))
            || matches!(self, Self::Which(_) | Self::WhichRoom | Self::WhichAttribute(_))
            || matches!(self, Self::HowLong | Self::When | Self::WhatTime | Self::WhichEntry(_))
            || matches!(self, Self::Suggest(..) | Self::Offer(_) | Self::Confirm(_) | Self::Unsure)
    }
}
