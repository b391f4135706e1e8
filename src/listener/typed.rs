//! The listener's path for typed text: understanding with no speech model.

use std::sync::Arc;
use std::time::Instant;

use crate::decide::{Context, Dialogue, Outcome, Reason, SharedDialogue};
use crate::home::{Home, RoomId, States};
use crate::language::Reply;
use crate::parse::Parse;
use crate::recognition::Recogniser;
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
        read(&self.home, &self.spotter, &mut self.dialogue.lock(), text, room, states)
    }
}

/// Understands text that may come from anybody who can reach Home Assistant. It neither asks a guard's question nor
/// answers one, and leaves one that is open as it is.
pub fn read_unheard(
    Recogniser { home, spotter, .. }: &Recogniser,
    dialogue: &SharedDialogue,
    text: &str,
    room: Option<RoomId>,
    states: &States,
) -> Report {
    let mut dialogue = dialogue.lock();
    let guarded = dialogue.decider.awaits_yes().then(|| dialogue.decider.clone());
    guarded.iter().for_each(|_| dialogue.forget());
    let mut report = read(home, spotter, &mut dialogue, text, room, states);
    if report.reason == Some(Reason::Confirm) {
        dialogue.forget();
        report.drop_commands(Outcome::Ignore, Reason::NotAllowed, home.language.reply(Reply::OnlySpoken, &[]));
    }
    let time = dialogue.now();
    guarded.filter(|asked| asked.awaits_answer(time)).into_iter().for_each(|asked| dialogue.decider.go_back_to(asked));
    report
}

fn read(
    home: &Home,
    spotter: &Spotter,
    dialogue: &mut Dialogue,
    text: &str,
    room: Option<RoomId>,
    states: &States,
) -> Report {
    let (began, turn, time, now) = (Instant::now(), dialogue.propose(), dialogue.now(), dialogue.clock.now());
    let context = Context { room, states, began: time, ended: time, woke: true, is_verbatim: true, now: &now };
    let understood = text.chars().nth(MAX_SENTENCE).is_none().then(|| spotter.spot_text(text)).and_then(|spotted| {
        let parse = Parse::new(home, &spotted.keywords);
        let decision = dialogue.decider.decide(&parse, true, context)?;
        Some(Report { text: text.to_owned(), turn, room, ..Report::new(home, states, &spotted, &parse, decision, 0.0) })
    });
    let mut report = understood.unwrap_or_else(|| {
        dialogue.forget();
        Report::too_long(home)
    });
    (report.woke, report.timing_ms.compute) = (true, began.elapsed().as_millis() as u64);
    report
}
