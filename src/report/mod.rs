//! The result of one utterance, as it is printed and published.
//!
//! A [`Report`] holds what was heard, the *outcome* (act, ask, answer and so on), the commands and the reply. As its
//! commands are carried out, each gets a *status*, and the outcome and the reply are changed to match.

mod command;
mod contour;
mod picture;
mod status;

use serde::Serialize;

pub use self::command::CommandReport;
pub use self::contour::Contour;
pub(crate) use self::picture::Picture;
use crate::affect::Affect;
use crate::decide::{Decision, Outcome, Priority, Reason};
use crate::home::{Home, Operation, RoomId, State, States};
use crate::language::Reply;
use crate::parse::{Act, Concept, Parse, Tag};
use crate::schedule::Change;
use crate::spotting::Spotted;

/// One element of `words`. Times are seconds from the start of the audio.
#[derive(Debug, Clone, Serialize)]
#[allow(missing_docs, reason = "the fields are the message format")]
pub struct WordReport {
    pub text: String,
    pub start: f64,
    pub end: f64,
    pub concept: Option<Concept>,
    pub prominence: Option<f64>,
    pub clause: Act,
    pub tag: Tag,
    pub focus: f64,
    /// The home's lexicon does not have it.
    #[serde(skip)]
    pub is_unknown: bool,
}

/// Milliseconds of sound, and of work on it.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[allow(missing_docs, reason = "the fields are the message format")]
pub struct Timing {
    pub audio: u64,
    pub compute: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<u64>,
}

/// The result of one turn or utterance. `docs/topics.md` describes the fields that are published.
///
/// ```
/// use std::sync::Arc;
///
/// use sayso::home::{Home, States};
/// use sayso::listener::TypedDialogue;
///
/// let home = Home::parse("home.toml".as_ref(), "[devices.kettle]\nkind = 'switch'").unwrap();
/// let report = TypedDialogue::new(Arc::new(home)).read("turn on the kettle", None, &States::default());
/// assert!(report.acts());
/// assert_eq!(report.gist(), "kettle:on");
/// assert_eq!(serde_json::to_value(&report).unwrap()["outcome"], "act");
/// ```
#[derive(Debug, Clone, Serialize)]
#[allow(missing_docs, reason = "the fields are the message format")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub satellite: Option<String>,
    pub text: String,
    pub woke: bool,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub reply: String,
    pub confidence: f64,
    pub commands: Vec<CommandReport>,
    pub words: Vec<WordReport>,
    pub focus: Option<Concept>,
    pub affect: Option<Affect>,
    pub priority: Priority,
    /// False where an urgent change needs no spoken reply.
    pub speak: bool,
    pub timing_ms: Timing,
    pub notes: Vec<String>,
    /// What each stage of recognition found, for fitting the confidence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<serde_json::Value>,
    /// What each key concept meant, however it was spelt, for comparing with a transcript.
    #[serde(skip)]
    pub keywords: Vec<String>,
    /// The N-best list: each text with its score.
    #[serde(skip)]
    pub hypotheses: Vec<(String, f32)>,
    /// The outline of its sound, if it was spoken and has words.
    #[serde(skip)]
    pub contour: Option<Contour>,
    /// The room that it was said in.
    #[serde(skip)]
    pub room: Option<RoomId>,
    /// In another room the same words would mean other commands.
    #[serde(skip)]
    pub rests_on_room: bool,
    /// The state that a question about devices asks for. See [`Decision::sought`].
    #[serde(skip)]
    pub sought: Option<State>,
    /// It answers a question that the unit asked.
    #[serde(skip)]
    pub is_answer: bool,
    /// The wake phrase that it opened with.
    #[serde(skip)]
    pub wake: Option<String>,
    /// What it does to the schedule.
    #[serde(skip)]
    pub changes: Vec<Change>,
    /// It tells the unit to stop speaking or ringing.
    #[serde(skip)]
    pub hushes: bool,
    /// Its number in its dialogue.
    #[serde(skip)]
    pub turn: u64,
    /// Its sound was too old to act on by the time that it was understood.
    #[serde(skip)]
    pub is_late: bool,
}

/// Rounds to two decimals, so that JSON shows no long tail of digits.
pub(crate) fn rounded(value: impl Into<f64>) -> f64 {
    (value.into() * 100.0).round() / 100.0
}

/// An enum's name in JSON.
pub(crate) fn id(value: impl Serialize) -> Option<String> {
    serde_json::to_value(value).ok()?.as_str().map(str::to_owned)
}

impl Report {
    /// A result with no words and no commands.
    pub fn ignored(reason: Reason, reply: String) -> Self {
        Self {
            file: None,
            satellite: None,
            text: String::new(),
            woke: false,
            outcome: Outcome::Ignore,
            reason: Some(reason),
            reply,
            confidence: 0.0,
            commands: Vec::new(),
            words: Vec::new(),
            focus: None,
            affect: None,
            priority: Priority::Normal,
            speak: true,
            timing_ms: Timing::default(),
            hypotheses: Vec::new(),
            notes: Vec::new(),
            evidence: Vec::new(),
            keywords: Vec::new(),
            contour: None,
            room: None,
            rests_on_room: false,
            sought: None,
            is_answer: false,
            wake: None,
            changes: Vec::new(),
            hushes: false,
            turn: 0,
            is_late: false,
        }
    }

    /// Whether its commands are to be sent.
    pub fn acts(&self) -> bool {
        self.outcome == Outcome::Act
    }

    /// A summary in one line: the reason, if there is one, and otherwise the commands in shorthand.
    pub fn gist(&self) -> String {
        id(self.reason)
            .unwrap_or_else(|| self.commands.iter().map(CommandReport::shorthand).collect::<Vec<_>>().join(" "))
    }

    /// The result for a sentence or an utterance that is too long.
    pub fn too_long(home: &Home) -> Self {
        Self::ignored(Reason::Unsupported, home.language.reply(Reply::TooLong, &[]))
    }

    /// The result for speech that could not be recognised in time. It asks for the sentence again.
    pub fn unheard(home: &Home) -> Self {
        let mut report = Self { woke: true, ..Self::ignored(Reason::NoSpeech, String::new()) };
        report.ask_again(home);
        report
    }

    /// The result of a decision. The keywords' times count from `offset` seconds.
    pub fn new(
        home: &Home,
        states: &States,
        spotted: &Spotted,
        parse: &Parse,
        decision: Decision,
        offset: f64,
    ) -> Self {
        let keywords = &spotted.keywords;
        let key_concepts = keywords.iter().zip(&parse.words).filter(|(_, read)| read.concept.is_some());
        let meanings = key_concepts.map(|(keyword, _)| keyword.meaning(home)).collect();
        let words = keywords.iter().zip(&parse.words).flat_map(|(keyword, read)| {
            keyword.words.iter().enumerate().map(move |(at, word)| WordReport {
                text: word.text.trim_matches(|c: char| !c.is_alphanumeric() && !"%°&".contains(c)).to_owned(),
                start: rounded(offset + f64::from(word.start)),
                end: rounded(offset + f64::from(word.end)),
                concept: read.concept,
                clause: read.act,
                tag: read.tag,
                is_unknown: keyword.is_unknown(),
                focus: rounded(read.focus),
                prominence: keyword.prominence.get(at).map(|prominence| (f64::from(*prominence) * 1e6).round() / 1e6),
            })
        });
        // An urgent command needs no reply. But a time is always said back, so that a wrong one is noticed.
        let is_urgent =
            decision.changes.is_empty() && decision.outcome == Outcome::Act && decision.priority == Priority::High;
        let is_silenced = decision.hushes && decision.timers.iter().all(|command| command.operation == Operation::Stop);
        Self {
            text: spotted.text(),
            outcome: decision.outcome,
            reason: decision.reason,
            confidence: 1.0,
            sought: decision.sought,
            commands: decision
                .commands
                .into_iter()
                .map(|command| CommandReport::new(home, states, command, decision.priority))
                .chain(decision.timers.into_iter().map(CommandReport::of_timer))
                .collect(),
            changes: decision.changes,
            hushes: decision.hushes,
            words: words.collect(),
            keywords: meanings,
            focus: decision.focus,
            is_answer: decision.is_answer,
            priority: decision.priority,
            speak: !is_silenced && !is_urgent,
            notes: [spotted.notes.clone(), decision.notes].concat(),
            ..Self::ignored(Reason::NoSpeech, decision.reply)
        }
    }
}

/// Words and their concepts as one line: `on [operation]  reading lamp [device]`.
pub fn concept_line(words: impl Iterator<Item = (String, Option<String>)>, space: &str) -> String {
    let words: Vec<_> = words.collect();
    let phrase = |run: &[(String, Option<String>)]| {
        let text = run.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(space);
        Some(format!("{text} [{}]", run[0].1.as_ref()?))
    };
    words.chunk_by(|a, b| a.1 == b.1).filter_map(phrase).collect::<Vec<_>>().join("  ")
}
