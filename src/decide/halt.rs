//! Every way in which a sentence can stop short of its commands.

use super::Command;
use crate::home::{AttributeId, DeviceId, Range};
use crate::parse::Fault;
use crate::schedule::Sort;

#[derive(Debug, Clone)]
pub enum Halt {
    /// Its words are at fault.
    Fault(Fault),
    NothingLeft,
    Unavailable(Vec<DeviceId>),
    /// These devices cannot do it. Empty if no device was named.
    Cannot(Vec<DeviceId>),
    /// The same, with the words for what they cannot do.
    CannotDo(Vec<DeviceId>, String),
    OutOfRange(AttributeId, Range),
    NotAllowed(Command),
    GuardedInGroup,
    /// A yes to a guarded operation came without the wake phrase.
    NeedsWake,
    Which(Vec<DeviceId>),
    WhichRoom,
    WhichAttribute(Vec<AttributeId>),
    WhatToDo(Vec<DeviceId>),
    WhatValue(AttributeId),
    /// Why the sentence cannot be met as it stands, and the device that could do instead.
    Suggest(Box<Halt>, DeviceId),
    /// The commands that the speaker probably wants, none of them guarded. A yes sends them.
    Offer(Vec<Command>),
    /// The sentence's commands, of which at least one is guarded. A yes releases exactly these.
    Confirm(Vec<Command>),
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
    TooFar,
    Full,
    GuardedLater(Command),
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
