//! From key concepts, restrictions, context and dialogue to a [`Decision`].
//!
//! Pure: no audio, no I/O, and the time is passed in. A sentence goes through `tokens`, `screen`,
//! `split` and `join`, and then each of its parts through `plan`, which asks `targets` for the
//! devices and `restrict` for what the words mean on each.

mod amount;
mod decision;
mod dialogue;
mod halt;
mod join;
mod part;
mod plan;
mod remarks;
mod reply;
mod restrict;
mod screen;
mod split;
mod targets;
mod tokens;
mod turn;

use std::sync::Arc;

pub use self::decision::{Command, Concept, Decision, Outcome, Priority, Reason, Status};
use self::dialogue::Pending;
use self::halt::Halt;
use self::plan::Recent;
pub use self::reply::{answer as reply_to_queries, done as reply_to_commands, recount};
use self::turn::Turn;
use crate::home::{Home, RoomId, States};
use crate::spotting::Keyword;

/// Seconds for which "it" means the last target.
const FOLLOW_UP: f64 = 30.0;
/// Seconds for which a question of ours can be answered.
const ANSWER: f64 = 8.0;

/// The concept of each keyword.
pub fn concepts(home: &Home, keywords: &[Keyword]) -> Vec<Option<Concept>> {
    let mut concepts = vec![None; keywords.len()];
    tokens::read(home, keywords)
        .iter()
        .for_each(|token| concepts[token.source] = concepts[token.source].or(token.concept(home)));
    concepts
}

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
    pub fn decide(&mut self, keywords: &[Keyword], trusted: bool, context: Context) -> Option<Decision> {
        let turn = self.take_turn(keywords, context)?;
        let turn = if trusted { turn } else { turn.unsure(&self.home) };
        if !matches!(turn.halt, Some(Halt::NeedsWake)) {
            self.pending = turn.pending.map(|pending| (pending, context.ended + ANSWER));
        }
        // After "turn on the jacuzzi", "it" is no longer the lamp.
        if !matches!(turn.halt, Some(Halt::Cancelled | Halt::Unsure | Halt::NeedsWake)) {
            self.recent = turn.recent.map(|recent| (recent, context.ended + FOLLOW_UP));
        }
        Some(turn.decision)
    }

    /// What [`Self::decide`] would say, leaving the dialogue as it is.
    pub fn preview(&self, keywords: &[Keyword], context: Context) -> Option<Decision> {
        self.take_turn(keywords, context).map(|turn| turn.decision)
    }

    fn take_turn(&self, keywords: &[Keyword], context: Context) -> Option<Turn> {
        let pending = self.pending.as_ref().filter(|(_, lapses)| context.began <= *lapses).map(|(pending, _)| pending);
        let recent = self.recent.as_ref().filter(|(_, lapses)| context.began <= *lapses).map(|(recent, _)| recent);
        Turn::take(&self.home, keywords, context, pending, recent)
    }
}
