//! The context in which an utterance's hypotheses are understood.

use std::sync::Arc;

use crate::decide::{Context, Decider};
use crate::home::{RoomId, States};
use crate::schedule::Now;

/// The dialogue and the home as they were when an utterance ended.
#[derive(Clone)]
pub struct Situation {
    /// A copy of the dialogue's state.
    pub decider: Decider,
    /// The devices' states.
    pub states: Arc<States>,
    /// The room that it was said in, if that is known.
    pub room: Option<RoomId>,
    /// When the utterance began and ended, in seconds.
    pub time: (f64, f64),
    /// Whether it came with the wake phrase.
    pub woke: bool,
    /// The present time, for timers and times of day.
    pub now: Now,
}

impl Situation {
    /// The same facts, borrowed in the form that the decider takes.
    pub fn context(&self) -> Context<'_> {
        let Self { room, states, time: (began, ended), woke, now, .. } = self;
        Context { room: *room, states, began: *began, ended: *ended, woke: *woke, is_verbatim: false, now }
    }
}
