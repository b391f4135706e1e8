//! The judge: from frames, restrictions, guards, context and dialogue state to a [`Decision`].
//!
//! A *restriction* limits one slot by another: a room has only some devices, and a device only some operations. A
//! *guard* makes an operation, such as unlocking, need the device's `allow` and a spoken yes. A *turn* is one utterance
//! with its decision. A *halt* is the reason why a sentence gives no commands: a refusal, or a question to the speaker.
//!
//! `turn` weighs the readings of a sentence against each other. Each frame goes through `plan`, which asks `targets`
//! for the devices and `restrict` for what the words mean on each. `later` gives commands their times, and `timer`
//! judges what is asked of the schedule and the clock. `reply` puts the outcome into words.
//!
//! It is pure: no audio, no I/O, and the time is passed in.

mod command;
mod decision;
mod dialogue;
mod direction;
mod follow_up;
mod guard;
mod halt;
pub(crate) mod later;
mod plan;
mod recent;
mod reply;
mod restrict;
mod situation;
mod state;
mod targets;
mod timer;
mod tuning;
mod turn;
pub(crate) mod wording;

use std::sync::Arc;

pub use self::command::{Command, TimerCommand};
pub use self::decision::{Decision, Outcome, Priority, Reason, Status};
pub use self::dialogue::{Dialogue, Invitation, SharedDialogue};
use self::follow_up::Pending;
pub(crate) use self::guard::is_guarded_at;
use self::halt::Halt;
use self::recent::Recent;
pub use self::reply::{answer as reply_to_queries, done as reply_to_commands, recount};
use self::timer::{RecentEntries, TimerJudge};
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
    /// When the utterance began, in seconds on any steady clock.
    pub began: f64,
    /// When it ended, on the same clock.
    pub ended: f64,
    /// Whether it came with the wake phrase.
    pub woke: bool,
    /// Whether its words are as they were said or typed, and not corrected toward the home's names. Only such words go
    /// to Assist.
    pub is_verbatim: bool,
    /// The time of day and the uptime, for the schedule.
    pub now: &'a Now,
}

/// Decides on the utterances of one dialogue with one home, and keeps the dialogue state between them.
///
/// ```
/// use sayso::decide::{Context, Decider, Outcome};
/// use sayso::home::{Home, States};
/// use sayso::{parse::Parse, schedule::Clock, spotting::Spotter};
///
/// let home = std::sync::Arc::new(Home::example("en"));
/// let (spotter, mut decider) = (Spotter::new(home.clone()), Decider::new(home.clone()));
/// let (states, now) = (States::default(), Clock::default().now());
/// let context =
///     Context { room: None, states: &states, began: 0.0, ended: 0.0, woke: true, is_verbatim: true, now: &now };
/// let mut say = |text: &str| {
///     let parse = Parse::new(&home, &spotter.spot_text(text).keywords);
///     decider.decide(&parse, true, context).unwrap().outcome
/// };
///
/// // Unlocking is guarded, so it waits for a yes.
/// assert_eq!(say("unlock the front door"), Outcome::Ask);
/// assert_eq!(say("yes"), Outcome::Act);
/// ```
#[derive(Clone)]
pub struct Decider {
    home: Arc<Home>,
    /// The open question. This and the next two each come with the time at which they lapse.
    pending: Option<(Pending, f64)>,
    /// The devices that "it" refers to.
    recent: Option<(Recent, f64)>,
    /// The timers that "it" refers to.
    recent_entries: Option<(RecentEntries, f64)>,
    /// The timers, alarms and waiting commands, with the changes that have been decided on.
    pub schedule: Arc<Schedule>,
    /// When the unit last stopped speaking, on the clock of [`Context::began`].
    pub spoke_until: f64,
    /// Whether requests that are not about the home's devices are handed to Home Assistant's Assist.
    pub has_assist: bool,
}

impl Decider {
    /// A dialogue in which nothing has been said, and nothing waits.
    pub fn new(home: Arc<Home>) -> Self {
        let (schedule, spoke_until) = (Arc::default(), f64::MIN);
        Self { home, pending: None, recent: None, recent_entries: None, schedule, spoke_until, has_assist: false }
    }

    /// Forgets the dialogue.
    pub fn reset(&mut self) {
        self.pending = None;
        self.recent = None;
        self.recent_entries = None;
    }

    /// Restores the dialogue state of `before`, an earlier copy. If the home has changed since, the state is only
    /// cleared.
    pub fn go_back_to(&mut self, before: Self) {
        self.reset();
        if Arc::ptr_eq(&self.home, &before.home) {
            self.pending = before.pending;
            self.recent = before.recent;
            self.recent_entries = before.recent_entries;
        }
    }

    /// Forgets the dialogue, and goes on in another home.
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
        if let Some((_, lapses)) = &mut self.pending {
            *lapses = time + ANSWER;
        }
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
            self.recent_entries = RecentEntries::by(&decision, &self.schedule)
                .map(|recent_entries| (recent_entries, context.ended + FOLLOW_UP));
        }
        if !decision.changes.is_empty()
            && let Ok(changed) = self.schedule.changed(&decision.changes, context.now)
        {
            self.schedule = Arc::new(changed);
        }
        Some(decision)
    }

    /// Whether the open question asks to confirm a guarded command. That is asked only once: an unclear answer ends it.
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
        let recent_entries = unless_lapsed(&self.recent_entries, began);
        let judge = Judge {
            home,
            context,
            pending: unless_lapsed(&self.pending, began),
            recent: unless_lapsed(&self.recent, began),
            timer_judge: TimerJudge { home, schedule: &self.schedule, now: context.now, recent_entries },
            is_speaking: began < self.spoke_until,
            has_assist: self.has_assist && context.is_verbatim,
        };
        judge.take(parse)
    }
}
