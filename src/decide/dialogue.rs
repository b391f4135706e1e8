//! What one stream of sound has said to the unit, and what the unit is waiting to hear.
//!
//! The core owns it, and lends it to the stream's listener. The listener *proposes* a turn as soon as it has decided,
//! since the next words may already be under way. The core then lets that stand, or takes it back if the turn was not
//! delivered. Times are seconds on the stream's monotonic clock, which counts its sound and its stalls.

use std::sync::{Arc, Mutex, MutexGuard};

use super::{Decider, TUNING};
use crate::audio::seconds;
use crate::home::Home;
use crate::schedule::Clock;
use crate::util::lock;

/// A period in which the unit listens without the wake phrase.
#[derive(Debug, Clone, Copy)]
pub struct Invitation {
    /// When it ends, in seconds on the stream's clock.
    pub until: f64,
    /// The level in dB of the wake phrase that began it, if one did.
    pub caller: Option<f32>,
}

/// One stream's dialogue.
pub struct Dialogue {
    /// The dialogue state: the open question, the last target, and the schedule.
    pub decider: Decider,
    /// The decider as it was before the latest turn.
    before: Option<Decider>,
    /// How many turns have been proposed.
    turns: u64,
    now: f64,
    /// The latest period of listening without the wake phrase. It may have ended.
    pub invitation: Option<Invitation>,
    /// The invitation came from [`Self::summon`], so speech that is already under way is no part of it.
    is_summoned: bool,
    /// The unit's latest reply, and when it was given.
    pub reply: Option<(String, f64)>,
    /// Where the time of day comes from.
    pub clock: Clock,
}

/// A dialogue that the core and a listener share. Neither holds it for longer than a decision takes.
#[derive(Clone)]
pub struct SharedDialogue(Arc<Mutex<Dialogue>>);

impl SharedDialogue {
    /// A dialogue in which nothing has been said.
    pub fn new(home: Arc<Home>, clock: Clock) -> Self {
        let decider = Decider::new(home);
        let dialogue = Dialogue {
            decider,
            before: None,
            turns: 0,
            now: 0.0,
            invitation: None,
            is_summoned: false,
            reply: None,
            clock,
        };
        Self(Arc::new(Mutex::new(dialogue)))
    }

    /// Locks the dialogue, waiting if another thread holds it.
    pub fn lock(&self) -> MutexGuard<'_, Dialogue> {
        lock(&self.0)
    }
}

impl Dialogue {
    /// Sets the stream's time to `now`. Returns whether it has been [summoned](Self::summon) since the last call.
    pub fn advance(&mut self, now: f64) -> bool {
        self.now = now;
        std::mem::take(&mut self.is_summoned)
    }

    /// The time that the stream has reached.
    pub fn now(&self) -> f64 {
        self.now
    }

    /// Begins a turn, which the decider is about to take. Returns its number.
    pub fn propose(&mut self) -> u64 {
        self.before = Some(self.decider.clone());
        self.turns += 1;
        self.turns
    }

    /// Takes back a turn that was not delivered, and listens for it again. If a later turn has been proposed since, the
    /// dialogue state is cleared.
    pub fn withdraw(&mut self, turn: u64) {
        match self.before.take().filter(|_| turn == self.turns) {
            Some(before) => self.decider.go_back_to(before),
            None => self.decider.reset(),
        }
        self.invite(None);
    }

    /// Forgets all that has been said.
    pub fn forget(&mut self) {
        self.decider.reset();
        self.before = None;
        self.invitation = None;
    }

    fn invite(&mut self, caller: Option<f32>) {
        self.invitation = Some(Invitation { until: self.now + seconds(TUNING.listening), caller });
    }

    /// Listens as after a lone wake phrase.
    pub fn summon(&mut self) {
        self.invite(None);
        self.is_summoned = true;
    }

    /// Notes a reply that may be spoken in the room, so that its echo is not obeyed.
    pub fn expect_echo(&mut self, reply: &str) {
        self.reply = Some((reply.to_owned(), self.now));
    }

    /// Notes that the unit is still speaking, which restarts the time to answer it.
    pub fn hold(&mut self) {
        if self.decider.awaits_answer(self.now) {
            self.decider.asked_until(self.now);
        }
        if let Some(Invitation { caller, .. }) = self.invitation.filter(|open| open.until >= self.now) {
            self.invite(caller);
        }
        self.decider.spoke_until = self.now;
        if let Some((_, given)) = &mut self.reply {
            *given = self.now;
        }
    }
}
