//! The listener's path for typed text: understanding with no speech model.

use std::sync::Arc;
use std::time::Instant;

use crate::decide::{Context, Decider};
use crate::home::{Home, RoomId, States};
use crate::parse::Parse;
use crate::report::Report;
use crate::spotting::{MAX_SENTENCE, Spotter};

/// A typed dialogue. Every turn counts as addressed, and follows the last at once.
pub struct TypedDialogue {
    home: Arc<Home>,
    spotter: Spotter,
    decider: Decider,
}

impl TypedDialogue {
    /// A dialogue in which nothing has been said.
    pub fn new(home: Arc<Home>) -> Self {
        Self { spotter: Spotter::new(Arc::clone(&home)), decider: Decider::new(Arc::clone(&home)), home }
    }

    /// Forgets the dialogue.
    pub fn reset(&mut self) {
        self.decider.reset();
    }

    /// Understands one turn, said in `room`.
    pub fn read(&mut self, text: &str, room: Option<RoomId>, states: &States) -> Report {
        let began = Instant::now();
        let understood =
            text.chars().nth(MAX_SENTENCE).is_none().then(|| self.spotter.spot_text(text)).and_then(|spotted| {
                let parse = Parse::new(&self.home, &spotted.keywords);
                let decision =
                    self.decider.decide(&parse, true, Context { room, states, began: 0.0, ended: 0.0, woke: true })?;
                Some(Report {
                    text: text.to_owned(),
                    ..Report::new(&self.home, states, &spotted, &parse, decision, 0.0)
                })
            });
        let mut report = understood.unwrap_or_else(|| {
            self.decider.reset();
            Report::too_long(&self.home)
        });
        (report.woke, report.timing_ms.compute) = (true, began.elapsed().as_millis() as u64);
        report
    }
}
