//! The listener's path for typed text: understanding with no speech model.

use std::sync::Arc;
use std::time::Instant;

use crate::decide::Context;
use crate::dialogue::SharedDialogue;
use crate::home::{Home, RoomId, States};
use crate::parse::Parse;
use crate::report::Report;
use crate::schedule::Clock;
use crate::spotting::{MAX_SENTENCE, Spotter};

/// A typed dialogue. Every turn counts as addressed, and follows the last at once.
pub struct TypedDialogue {
    home: Arc<Home>,
    spotter: Spotter,
    dialogue: SharedDialogue,
}

impl TypedDialogue {
    /// A dialogue in which nothing has been said.
    pub fn new(home: Arc<Home>) -> Self {
        Self::with(SharedDialogue::new(Arc::clone(&home), Clock::default()), home)
    }

    /// One that goes on with `dialogue`.
    pub fn with(dialogue: SharedDialogue, home: Arc<Home>) -> Self {
        Self { spotter: Spotter::new(Arc::clone(&home)), dialogue, home }
    }

    /// What has been said.
    pub fn dialogue(&self) -> &SharedDialogue {
        &self.dialogue
    }

    /// Forgets the dialogue, and what it has set.
    pub fn reset(&mut self) {
        let mut dialogue = self.dialogue.lock();
        dialogue.forget();
        dialogue.decider.schedule = Arc::default();
    }

    /// Understands one turn, said in `room`.
    pub fn read(&mut self, text: &str, room: Option<RoomId>, states: &States) -> Report {
        let (began, mut dialogue) = (Instant::now(), self.dialogue.lock());
        let (turn, time, now) = (dialogue.propose(), dialogue.now(), dialogue.clock.now());
        let context = Context { room, states, began: time, ended: time, woke: true, is_verbatim: true, now: &now };
        let understood =
            text.chars().nth(MAX_SENTENCE).is_none().then(|| self.spotter.spot_text(text)).and_then(|spotted| {
                let parse = Parse::new(&self.home, &spotted.keywords);
                let decision = dialogue.decider.decide(&parse, true, context)?;
                Some(Report {
                    text: text.to_owned(),
                    turn,
                    ..Report::new(&self.home, states, &spotted, &parse, decision, 0.0)
                })
            });
        let mut report = understood.unwrap_or_else(|| {
            dialogue.forget();
            Report::too_long(&self.home)
        });
        (report.woke, report.timing_ms.compute) = (true, began.elapsed().as_millis() as u64);
        report
    }
}
