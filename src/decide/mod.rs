//! The judge: from frames, restrictions, guards, context and dialogue to a [`Decision`].
//!
//! Pure: no audio, no I/O, and the time is passed in. Each frame goes through `plan`, which asks `targets` for the
//! devices and `restrict` for what the words mean on each. `turn` weighs the readings of a sentence against each other.
//! `later` gives commands their times, and `timer` judges what is asked of the schedule and the clock.

mod decision;
mod dialogue;
mod direction;
mod follow_up;
mod halt;
pub(crate) mod later;
mod plan;
mod recent;
mod reply;
mod restrict;
mod state;
mod targets;
mod timer;
mod tuning;
mod turn;

use std::sync::Arc;

pub use self::decision::{Command, Decision, Outcome, Priority, Reason, Status};
pub use self::dialogue::{Dialogue, Invitation, SharedDialogue};
use self::follow_up::Pending;
use self::halt::Halt;
pub(crate) use self::plan::is_guarded_at;
use self::recent::Recent;
pub use self::reply::{answer as reply_to_queries, done as reply_to_commands, recount};
pub use self::timer::TimerCommand;
pub(crate) use self::timer::wording;
use self::timer::{Timekeeper, Touched};
pub(crate) use self::tuning::TUNING;
use self::turn::{Judge, Turn};
use crate::home::{Home, RoomId, States};
use crate::parse::{Fault, Parse};
use crate::schedule::{Now, Schedule};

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
    /// Whether its words are as they were said or typed, and not bent toward the home's. Only those go to Assist.
    pub is_verbatim: bool,
    /// The clocks.
    pub now: &'a Now,
}

/// Understands one dialogue with one home.
#[derive(Clone)]
pub struct Decider {
    home: Arc<Home>,
    /// Each with the time at which it lapses.
    pending: Option<(Pending, f64)>,
    recent: Option<(Recent, f64)>,
    touched: Option<(Touched, f64)>,
    /// What waits, with the changes that have been decided on.
    pub schedule: Arc<Schedule>,
    /// Until when the unit last spoke.
    pub spoke_until: f64,
    /// Whether requests of other sorts are handed to Assist.
    pub has_assist: bool,
}

impl Decider {
    /// A dialogue in which nothing has been said, and nothing waits.
    pub fn new(home: Arc<Home>) -> Self {
        let (schedule, spoke_until) = (Arc::default(), f64::MIN);
        Self { home, pending: None, recent: None, touched: None, schedule, spoke_until, has_assist: false }
    }

    /// Forgets the dialogue.
    pub fn reset(&mut self) {
        (self.pending, self.recent, self.touched) = (None, None, None);
    }

    /// Takes back all that has been said since it was as it is `before`.
    pub fn go_back_to(&mut self, before: Self) {
        self.reset();
        if Arc::ptr_eq(&self.home, &before.home) {
            (self.pending, self.recent, self.touched) = (before.pending, before.recent, before.touched);
        }
    }

    /// Forgets it, and goes on in another home.
    pub fn move_to(&mut self, home: Arc<Home>) {
        self.home = home;
        self.reset();
    }

    /// Whether an utterance that begins at `time` may be an answer.
    pub fn awaits_answer(&self, time: f64) -> bool {
        self.pending.as_ref().is_some_and(|(_, lapses)| time <= *lapses)
    }

    /// Our question was being spoken until `time`, so the time to answer it starts then.
    pub fn asked_until(&mut self, time: f64) {
        self.pending.iter_mut().for_each(|(_, lapses)| *lapses = time + ANSWER);
    }

    /// Decides on an utterance, and moves the dialogue on. Unless its words are `trusted`, it asks for them again.
    /// `None` if it came without the wake phrase and is no answer: then it was not meant for us.
    pub fn decide(&mut self, parse: &Parse, trusted: bool, context: Context) -> Option<Decision> {
        let turn = self.take_turn(parse, context)?;
        let Turn { decision, halt, pending, recent } = if trusted { turn } else { turn.unsure(&self.home) };
        // "Say it again" leaves open the question that was being answered.
        match halt {
            Some(Halt::NeedsWake) => {}
            Some(Halt::Unsure) if decision.is_answer && !self.awaits_yes() => self.asked_until(context.ended),
            _ => self.pending = pending.map(|pending| (pending, context.ended + ANSWER)),
        }
        // After "turn on the jacuzzi", "it" is no longer the lamp.
        if !matches!(halt, Some(Halt::Fault(Fault::Cancelled) | Halt::Unsure | Halt::NeedsWake)) {
            self.recent = recent.map(|recent| (recent, context.ended + FOLLOW_UP));
            self.touched = Touched::by(&decision, &self.schedule).map(|touched| (touched, context.ended + FOLLOW_UP));
        }
        if !decision.changes.is_empty()
            && let Ok(changed) = self.schedule.changed(&decision.changes, context.now)
        {
            self.schedule = Arc::new(changed);
        }
        Some(decision)
    }

    /// Whether the last question was a guard's. That is asked once: an answer that is not clear ends it.
    pub fn awaits_yes(&self) -> bool {
        matches!(&self.pending, Some((Pending::Devices(asked), _)) if matches!(asked.halt, Halt::Confirm(_)))
    }

    /// What [`Self::decide`] would say, leaving the dialogue as it is.
    pub fn preview(&self, parse: &Parse, context: Context) -> Option<Decision> {
        self.take_turn(parse, context).map(|turn| turn.decision)
    }

    fn take_turn(&self, parse: &Parse, context: Context) -> Option<Turn> {
        fn unless_lapsed<T>(kept: &Option<(T, f64)>, time: f64) -> Option<&T> {
            kept.as_ref().filter(|(_, lapses)| time <= *lapses).map(|(kept, _)| kept)
        }
        let (home, began) = (&*self.home, context.began);
        let touched = unless_lapsed(&self.touched, began);
        let judge = Judge {
            home,
            context,
            pending: unless_lapsed(&self.pending, began),
            recent: unless_lapsed(&self.recent, began),
            timekeeper: Timekeeper { home, schedule: &self.schedule, now: context.now, touched },
            is_speaking: began < self.spoke_until,
            has_assist: self.has_assist && context.is_verbatim,
        };
        judge.take(parse)
    }
}
