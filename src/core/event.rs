//! What the adapters tell the core, and what it asks of them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value as Json;
use tokio::sync::oneshot;

use super::Shared;
use crate::decide::SharedDialogue;
use crate::feedback::Cue;
use crate::home::{Home, States};
use crate::report::Report;
use crate::schedule::{Schedule, Sort};

/// Where a result comes from.
#[derive(Debug)]
pub enum Source {
    /// An utterance.
    Speech {
        /// The index of its stream.
        stream: usize,
        /// Its place in the sound log.
        span: Range<u64>,
    },
    /// An entry of the schedule that has come due.
    Due {
        /// The entry's id.
        id: u64,
        /// Its commands have been on the command topic before.
        is_retry: bool,
    },
    /// A sentence from a satellite.
    Satellite(Visit),
    /// The entry with this id has ended, and is to ring on a satellite.
    Ring(u64, Ring),
}

/// A satellite's wait for the result of its sentence.
pub struct Visit {
    pub(super) dialogue: SharedDialogue,
    pub(super) last_word: Option<Instant>,
    pub(super) schedules: Option<(Arc<Schedule>, Arc<Schedule>)>,
    pub(super) answer: oneshot::Sender<Answer>,
}

/// What it waits for.
pub struct Answer {
    /// The result, which is final.
    pub report: Box<Report>,
    /// The schedule before and after, if the sentence has changed it.
    pub schedules: Option<(Arc<Schedule>, Arc<Schedule>)>,
}

impl Visit {
    /// Typed text has no `last_word`.
    pub fn new(dialogue: SharedDialogue, last_word: Option<Instant>, answer: oneshot::Sender<Answer>) -> Self {
        Self { dialogue, last_word, schedules: None, answer }
    }
}

impl std::fmt::Debug for Visit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Visit").finish_non_exhaustive()
    }
}

/// How a satellite is to ring.
#[derive(Debug, serde::Serialize)]
pub struct Ring {
    /// What has ended.
    pub kind: Sort,
    /// The name of its copy in Home Assistant.
    pub name: String,
    /// What is said where nothing can ring.
    pub message: String,
}

/// A result on its way. It goes to and fro between the core and the bus until it is final.
#[derive(Debug)]
pub struct Delivery {
    /// The result so far.
    pub report: Box<Report>,
    /// The home that its commands are for.
    pub home: Arc<Home>,
    /// Where it comes from.
    pub source: Source,
    /// When it was reached.
    pub reached: Instant,
    /// The ids of the entries that it has put in the schedule.
    pub(super) stored: Range<u64>,
    /// The devices' states before its commands were sent, if it is to be recorded in the history.
    pub(super) states: Option<Arc<States>>,
}

impl Delivery {
    /// A result that has just been reached.
    pub fn new(report: Box<Report>, home: Arc<Home>, source: Source) -> Self {
        Self { report, home, source, reached: Instant::now(), stored: 0..0, states: None }
    }

    /// The same, for this span of the first stream.
    pub fn heard(report: Box<Report>, home: Arc<Home>, span: Range<u64>) -> Self {
        Self::new(report, home, Source::Speech { stream: 0, span })
    }

    /// Notes the time from the last word until now, if it was spoken.
    pub fn note_latency(&mut self, shared: &Shared) {
        let ended = match &self.source {
            Source::Speech { span, .. } => shared.sound().arrival(span.end),
            Source::Satellite(visit) => visit.last_word,
            Source::Due { .. } | Source::Ring(..) => None,
        };
        self.report.timing_ms.latency = ended.map(|ended| ended.elapsed().as_millis() as u64);
    }

    /// Its place in the sound log. It is empty unless the microphone heard it.
    pub fn span(&self) -> Range<u64> {
        if let Source::Speech { span, .. } = &self.source { span.clone() } else { 0..0 }
    }
}

/// Which of the units that heard an utterance is to serve it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    /// This one.
    Serve,
    /// This one, but a much nearer unit did not take it as a call, so our room says nothing of the speaker's.
    ServeFromAfar,
    /// Another.
    Yield,
    /// The others cannot be asked, and no device can be reached.
    NoBroker,
}

/// What an adapter tells the core.
#[derive(Debug)]
pub enum Event {
    /// The wake phrase has been heard.
    Called,
    /// The sound of speech that is addressed to the unit has ended. It has yet to be recognised.
    Paused {
        /// Where it is in the sound log.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// It has been understood.
    Heard(Delivery),
    /// All sound before this position has had its result.
    ListenedTo(u64),
    /// The keyword file has changed.
    Reloaded(Arc<Home>),
    /// No more will be heard.
    Ended,
    /// The unit is connected, and has asked for its devices' states.
    Connected,
    /// It is not.
    Disconnected {
        /// Whether other units were there, if that is known.
        had_peers: Option<bool>,
    },
    /// The answer to [`Request::Arbitrate`].
    Ruled(Delivery, Ruling),
    /// The answer to [`Request::Send`].
    Settled {
        /// With its statuses and its reply.
        delivery: Delivery,
        /// The connection was lost before they were known.
        is_cut_off: bool,
    },
    /// The mute switch has been set.
    Mute(bool),
    /// The button that stands for the wake phrase has been pressed.
    Listen,
    /// The button that stands for "stop" has been pressed.
    Stop,
    /// A cue is over.
    Played,
}

/// What the core asks of the bus.
#[derive(Debug)]
pub enum Request {
    /// As [`Event::Paused`]: tell the other units.
    Claim {
        /// Where the speech is in the sound log.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// As [`Event::ListenedTo`].
    ListenedTo(u64),
    /// Whether the unit waits for an answer, or for "stop". The next utterance is then likely to be for it.
    Expect(bool),
    /// Find out which unit serves this.
    Arbitrate(Delivery),
    /// Carry out its commands, ask for its states, hand it to Assist, or have a satellite ring.
    Send(Delivery),
    /// Publish a result that is final.
    Result(Box<Report>),
    /// Publish the mute state.
    Muted,
    /// Publish what waits.
    Timers(Json),
    /// Publish that something has ended.
    Timer(Json),
    /// Go on in this home.
    Reload(Arc<Home>),
}

/// What an event comes to.
#[derive(Debug)]
pub enum Effect {
    /// For the bus.
    Bus(Request),
    /// For the speaker, after the cues that it has.
    Play(Cue),
    /// The speaker is to drop those.
    Hush,
    /// The first attempt to connect has ended, either way.
    Tried,
}
