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
///
/// ```
/// use std::sync::Arc;
///
/// use sayso::decide::Outcome;
/// use sayso::home::{Home, States};
/// use sayso::listener::TypedDialogue;
///
/// let home = Home::parse("home.toml".as_ref(), "[devices.kettle]\nkind = 'switch'").unwrap();
/// let mut dialogue = TypedDialogue::new(Arc::new(home));
/// let report = dialogue.read("turn on the kettle", None, &States::default());
/// assert_eq!(report.outcome, Outcome::Act);
/// assert_eq!(report.commands[0].device, "kettle");
/// ```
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

    /// A typed dialogue that continues `dialogue`.
    pub fn with(dialogue: SharedDialogue, home: Arc<Home>) -> Self {
        Self { spotter: Spotter::new(Arc::clone(&home)), dialogue, home }
    }

    /// The state of the dialogue.
    pub fn dialogue(&self) -> &SharedDialogue {
        &self.dialogue
    }

    /// Forgets the dialogue, and the timers and later commands that it has scheduled.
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

/// Understands text that the unit did not hear spoken, and so may come from anybody who can reach Home Assistant.
///
/// Such text can neither ask for a guarded command nor confirm one. A confirmation that is pending stays pending.
pub fn read_untrusted(
    Recogniser { home, spotter, .. }: &Recogniser,
    dialogue: &SharedDialogue,
    text: &str,
    room: Option<RoomId>,
    states: &States,
) -> Report {
    let mut dialogue = dialogue.lock();
    let guarded = dialogue.decider.awaits_yes().then(|| dialogue.decider.clone());
    if guarded.is_some() {
        dialogue.forget();
    }
    let mut report = read(home, spotter, &mut dialogue, text, room, states);
    if report.reason == Some(Reason::Confirm) {
        dialogue.forget();
        report.drop_commands(Outcome::Ignore, Reason::NotAllowed, home.language.reply(Reply::OnlySpoken, &[]));
    }
    if let Some(asked) = guarded
        && asked.awaits_answer(dialogue.now())
    {
        dialogue.decider.go_back_to(asked);
    }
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
    let began = Instant::now();
    let turn = dialogue.propose();
    let (time, now) = (dialogue.now(), dialogue.clock.now());
    let context = Context { room, states, began: time, ended: time, woke: true, is_verbatim: true, now: &now };
    let is_within_limit = text.chars().nth(MAX_SENTENCE).is_none();
    let understood = is_within_limit.then(|| spotter.spot_text(text)).and_then(|spotted| {
        let parse = Parse::new(home, &spotted.keywords);
        let decision = dialogue.decider.decide(&parse, true, context)?;
        Some(Report { text: text.to_owned(), turn, room, ..Report::new(home, states, &spotted, &parse, decision, 0.0) })
    });
    let mut report = understood.unwrap_or_else(|| {
        dialogue.forget();
        Report::too_long(home)
    });
    report.woke = true;
    report.timing_ms.compute = began.elapsed().as_millis() as u64;
    report
}
