//! The result of one utterance, as it is printed and published.

use serde::Serialize;

use crate::affect::Affect;
use crate::decide::{Command, Decision, Outcome, Priority, Reason, Status, recount, reply_to_queries};
use crate::home::{AttributeId, Home, Kind, Operation, State, States, Value};
use crate::language::Reply;
use crate::parse::{Act, Concept, Parse, Tag};
use crate::spotting::Spotted;

/// One element of `commands`. `docs/topics.md` describes the fields.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the fields are the message format")]
pub struct CommandReport {
    pub device: String,
    pub position: Option<String>,
    pub attribute: Option<String>,
    pub state: Option<Value>,
    pub operation: Operation,
    pub value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kelvin: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transition: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The same in the home's own ids.
    #[serde(skip)]
    pub command: Command,
}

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

/// The result of one turn or utterance.
#[derive(Debug, Clone, Serialize)]
#[allow(missing_docs, reason = "the fields are the message format")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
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
    /// In another room the same words would mean other commands.
    #[serde(skip)]
    pub rests_on_room: bool,
    /// See [`Decision::sought`].
    #[serde(skip)]
    pub sought: Option<State>,
    /// It answers a question of ours.
    #[serde(skip)]
    pub is_answer: bool,
    /// The wake phrase that it opened with.
    #[serde(skip)]
    pub wake: Option<String>,
}

/// To two decimals, so that JSON shows no float dust.
pub(crate) fn rounded(value: impl Into<f64>) -> f64 {
    (value.into() * 100.0).round() / 100.0
}

/// An enum's name in JSON.
pub(crate) fn id(value: impl Serialize) -> Option<String> {
    serde_json::to_value(value).ok()?.as_str().map(str::to_owned)
}

impl CommandReport {
    pub(crate) fn new(home: &Home, states: &States, command: Command, priority: Priority) -> Self {
        let device = &home[command.device];
        let level = command.attribute.and_then(|attribute| states.level(command.device, attribute)).cloned();
        let range = command.attribute.and_then(|attribute| device.attribute(attribute)?.range);
        let is_step = matches!(command.operation, Operation::Increase | Operation::Decrease) && command.value.is_none();
        let white =
            device.whites.iter().find(|(id, _)| matches!(&command.value, Some(Value::Named(named)) if named == id));
        Self {
            device: device.id.clone(),
            position: device.room.map(|room| home[room].id.clone()),
            attribute: command.attribute.map(|attribute| home.attribute_id(attribute).to_owned()),
            state: level.or(states.state(command.device).map(|state| Value::Named(state.id().to_owned()))),
            operation: command.operation,
            step: range.filter(|_| is_step).map(|range| Value::Number(range.step)),
            kelvin: white
                .filter(|_| command.attribute == Some(AttributeId::COLOR_TEMPERATURE))
                .map(|(_, kelvin)| Value::Number(*kelvin)),
            transition: (priority == Priority::High
                && device.kind == Kind::Light
                && command.operation != Operation::Query)
                .then_some(Value::Number(0.0)),
            value: command.value.clone(),
            status: None,
            command,
        }
    }

    /// As test cases write it: `lamp:on`, `lamp:brightness=30`, `lamp:brightness+`, `lamp:?`.
    pub fn shorthand(&self) -> String {
        let sign = match self.operation {
            Operation::Set => "=",
            Operation::Increase => "+",
            Operation::Decrease => "-",
            Operation::Query => return format!("{}:?", self.device),
            other => return format!("{}:{}", self.device, other.id()),
        };
        let value = self.value.as_ref().map(Value::to_string).unwrap_or_default();
        format!("{}:{}{sign}{value}", self.device, self.attribute.as_deref().unwrap_or_default())
    }
}

impl Report {
    /// A result with no words and no commands.
    pub fn ignored(reason: Reason, reply: String) -> Self {
        Self {
            file: None,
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
            rests_on_room: false,
            sought: None,
            is_answer: false,
            wake: None,
        }
    }

    /// Whether its commands are to be sent.
    pub fn acts(&self) -> bool {
        self.outcome == Outcome::Act
    }

    /// Records what became of each command that was sent, and words the reply to match.
    pub fn settle(&mut self, home: &Home, statuses: impl Iterator<Item = Status>) {
        if !self.acts() {
            return;
        }
        self.commands.iter_mut().zip(statuses).for_each(|(command, status)| command.status = Some(status));
        let settled: Vec<_> = self.commands.iter().filter_map(|one| Some((one.command.clone(), one.status?))).collect();
        self.reply = recount(home, &settled);
        self.reason = settled.iter().find_map(|(_, status)| status.reason());
        if self.reason.is_some() {
            (self.outcome, self.speak) = (Outcome::Fail, true);
        }
    }

    /// If it answers a question, it now does so from these states.
    pub fn answer_from(&mut self, home: &Home, states: &States) {
        if self.outcome == Outcome::Answer {
            let queries: Vec<Command> = self.commands.drain(..).map(|one| one.command).collect();
            self.reply = reply_to_queries(home, states, &queries, self.sought);
            self.commands.extend(queries.into_iter().map(|one| CommandReport::new(home, states, one, self.priority)));
        }
    }

    /// Withdraws its commands, and asks for the sentence again.
    pub fn doubt(&mut self, home: &Home) {
        (self.outcome, self.reason, self.speak) = (Outcome::Ask, Some(Reason::LowConfidence), true);
        (self.commands, self.reply) = (Vec::new(), home.language.reply(Reply::Unsure, &[]));
    }

    /// The commands, or the reason that there are none.
    pub fn gist(&self) -> String {
        id(self.reason)
            .unwrap_or_else(|| self.commands.iter().map(CommandReport::shorthand).collect::<Vec<_>>().join(" "))
    }

    /// For a sentence or an utterance that is past the limit.
    pub fn too_long(home: &Home) -> Self {
        Self::ignored(Reason::Unsupported, home.language.reply(Reply::TooLong, &[]))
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
                focus: rounded(read.focus),
                prominence: keyword.prominence.get(at).map(|prominence| (f64::from(*prominence) * 1e6).round() / 1e6),
            })
        });
        let text: String = keywords.iter().flat_map(|keyword| &keyword.words).map(|word| word.text.as_str()).collect();
        Self {
            text: text.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_end().to_owned(),
            outcome: decision.outcome,
            reason: decision.reason,
            confidence: 1.0,
            sought: decision.sought,
            commands: decision
                .commands
                .into_iter()
                .map(|command| CommandReport::new(home, states, command, decision.priority))
                .collect(),
            words: words.collect(),
            keywords: meanings,
            focus: decision.focus,
            is_answer: decision.is_answer,
            priority: decision.priority,
            speak: (decision.outcome, decision.priority) != (Outcome::Act, Priority::High),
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
