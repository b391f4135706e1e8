//! The judge: from frames, restrictions, guards, context and dialogue to a [`Decision`].
//!
//! Pure: no audio, no I/O, and the time is passed in. Each frame goes through `plan`, which asks `targets` for the
//! devices and `restrict` for what the words mean on each. `turn` weighs the readings of a sentence against each other.

mod decision;
mod dialogue;
mod direction;
mod halt;
mod plan;
mod recent;
mod reply;
mod restrict;
mod state;
mod targets;
mod turn;

use std::sync::Arc;

pub use self::decision::{Command, Decision, Outcome, Priority, Reason, Status};
use self::dialogue::Pending;
use self::halt::Halt;
use self::recent::Recent;
pub use self::reply::{answer as reply_to_queries, done as reply_to_commands, recount};
use self::turn::Turn;
use crate::home::{Home, RoomId, States};
use crate::parse::{Fault, Parse};

/// Seconds for which "it" means the last target.
const FOLLOW_UP: f64 = 30.0;
/// Seconds for which a question of ours can be answered.
const ANSWER: f64 = 8.0;

/// What is known when an utterance ends.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// The devices' states.
    pub states: &'a States,
    /// When the utterance began and ended, in seconds on any steady clock.
    pub began: f64,
    /// See `began`.
    pub ended: f64,
    /// Whether it came with the wake phrase.
    pub woke: bool,
}

/// Understands one dialogue with one home.
#[derive(Clone)]
pub struct Decider {
    home: Arc<Home>,
    /// Each with the time at which it lapses.
    pending: Option<(Pending, f64)>,
    recent: Option<(Recent, f64)>,
}

impl Decider {
    /// A dialogue in which nothing has been said.
    pub fn new(home: Arc<Home>) -> Self {
        Self { home, pending: None, recent: None }
    }

    /// Forgets the dialogue.
    pub fn reset(&mut self) {
        (self.pending, self.recent) = (None, None);
    }

    /// Whether an utterance that begins at `time` may be an answer.
    pub fn awaits_answer(&self, time: f64) -> bool {
        self.pending.as_ref().is_some_and(|(_, lapses)| time <= *lapses)
    }

    /// Our question was being spoken until `time`, so the time to answer it starts then.
    pub fn asked_until(&mut self, time: f64) {
        self.pending.iter_mut().for_each(|(_, lapses)| *lapses = time + ANSWER);
    }

    /// So many seconds have passed that the clock of [`Context`] did not count.
    pub fn skip(&mut self, seconds: f64) {
        self.pending.iter_mut().for_each(|(_, lapses)| *lapses -= seconds);
        self.recent.iter_mut().for_each(|(_, lapses)| *lapses -= seconds);
    }

    /// Decides on an utterance, and moves the dialogue on. Unless its words are `trusted`, it asks for them again.
    /// `None` if it came without the wake phrase and is no answer: then it was not meant for us.
    pub fn decide(&mut self, parse: &Parse, trusted: bool, context: Context) -> Option<Decision> {
        let turn = self.take_turn(parse, context)?;
        let turn = if trusted { turn } else { turn.unsure(&self.home) };
        if !matches!(turn.halt, Some(Halt::NeedsWake)) {
            self.pending = turn.pending.map(|pending| (pending, context.ended + ANSWER));
        }
        // After "turn on the jacuzzi", "it" is no longer the lamp.
        if !matches!(turn.halt, Some(Halt::Fault(Fault::Cancelled) | Halt::Unsure | Halt::NeedsWake)) {
            self.recent = turn.recent.map(|recent| (recent, context.ended + FOLLOW_UP));
        }
        Some(turn.decision)
    }

    /// What [`Self::decide`] would say, leaving the dialogue as it is.
    pub fn preview(&self, parse: &Parse, context: Context) -> Option<Decision> {
        self.take_turn(parse, context).map(|turn| turn.decision)
    }

    fn take_turn(&self, parse: &Parse, context: Context) -> Option<Turn> {
        let pending = self.pending.as_ref().filter(|(_, lapses)| context.began <= *lapses).map(|(pending, _)| pending);
        let recent = self.recent.as_ref().filter(|(_, lapses)| context.began <= *lapses).map(|(recent, _)| recent);
        Turn::take(&self.home, parse, context, pending, recent)
    }
}
