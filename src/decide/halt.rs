//! Every way in which a sentence can stop short of its commands.

use super::Command;
use crate::home::{AttributeId, DeviceId, Lack, Range};

#[derive(Debug, Clone)]
pub enum Halt {
    NotACommand,
    Negated,
    Cancelled,
    /// Opposites, or two values for one thing.
    Contradiction,
    /// A time or a condition.
    Later,
    QuestionAndCommand,
    /// A word that the home does not know, and what sort of name it stands in the place of.
    Unknown(String, Option<Lack>),
    NotInRoom {
        thing: String,
        place: String,
    },
    NothingLeft,
    Unavailable(Vec<DeviceId>),
    /// These devices cannot do it. Empty if no device was named.
    Cannot(Vec<DeviceId>),
    OutOfRange(AttributeId, Range),
    NotAllowed(Command),
    GuardedInGroup,
    /// A yes to a guarded operation came without the wake phrase.
    NeedsWake,
    Which(Vec<DeviceId>),
    WhichRoom,
    WhichAttribute(Vec<AttributeId>),
    WhatToDo(Vec<DeviceId>),
    WhatDevice,
    WhatValue(AttributeId),
    /// Why the sentence cannot be met as it stands, and the device that could do instead.
    Suggest(Box<Halt>, DeviceId),
    /// The sentence's commands, of which at least one is guarded. A yes releases exactly these.
    Confirm(Vec<Command>),
    Unsure,
}

impl Halt {
    /// Whether the speaker is asked, and not refused.
    pub fn is_question(&self) -> bool {
        use Halt::*;
        let lacks = matches!(self, WhatToDo(_) | WhatDevice | WhatValue(_));
        lacks || matches!(self, Which(_) | WhichRoom | WhichAttribute(_) | Suggest(..) | Confirm(_) | Unsure)
    }
}
