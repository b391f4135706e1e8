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
        /// Whether its commands have been sent before.
        is_retry: bool,
    },
    /// A sentence from a satellite.
    Satellite(SatelliteRequest),
    /// The entry with this id has ended, and is to ring on a satellite.
    Ring(u64, Ring),
}

/// A sentence from a satellite, whose connection waits for the result.
pub struct SatelliteRequest {
    pub(super) dialogue: SharedDialogue,
    pub(super) last_word: Option<Instant>,
    pub(super) schedules: Option<(Arc<Schedule>, Arc<Schedule>)>,
    pub(super) answer: oneshot::Sender<Answer>,
}

/// The core's answer to a [`SatelliteRequest`].
pub struct Answer {
    /// The result, which is final.
    pub report: Box<Report>,
    /// The schedule before and after, if the sentence has changed it.
    pub schedules: Option<(Arc<Schedule>, Arc<Schedule>)>,
}

impl SatelliteRequest {
    /// A request whose result is sent to `answer`. `last_word` is when the speech ended; typed text has none.
    pub fn new(dialogue: SharedDialogue, last_word: Option<Instant>, answer: oneshot::Sender<Answer>) -> Self {
        Self { dialogue, last_word, schedules: None, answer }
    }
}

impl std::fmt::Debug for SatelliteRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("SatelliteRequest").finish_non_exhaustive()
    }
}

/// How a satellite is to ring.
#[derive(Debug, serde::Serialize)]
pub struct Ring {
    /// Whether it is a timer, an alarm or a reminder.
    pub kind: Sort,
    /// The name of the matching timer in Home Assistant.
    pub name: String,
    /// What is spoken on a satellite that cannot ring.
    pub message: String,
}

/// A result that is being carried out. It is passed between the core and the bus until it is final.
#[derive(Debug)]
pub struct Delivery {
    /// The result so far.
    pub report: Box<Report>,
    /// The home that its commands are for.
    pub home: Arc<Home>,
    /// Where it comes from.
    pub source: Source,
    /// When the delivery was made, just after the decision.
    pub reached: Instant,
    /// The ids of the entries that it has put in the schedule.
    pub(super) stored: Range<u64>,
    /// The devices' states before its commands were sent, if it is to be recorded in the history.
    pub(super) states: Option<Arc<States>>,
}

impl Delivery {
    /// A delivery for a result that has just been decided.
    pub fn new(report: Box<Report>, home: Arc<Home>, source: Source) -> Self {
        Self { report, home, source, reached: Instant::now(), stored: 0..0, states: None }
    }

    /// A delivery for the utterance at `span` in the unit's own stream.
    pub fn heard(report: Box<Report>, home: Arc<Home>, span: Range<u64>) -> Self {
        Self::new(report, home, Source::Speech { stream: 0, span })
    }

    /// Notes the time from the last word until now, if it was spoken.
    pub fn note_latency(&mut self, shared: &Shared) {
        let ended = match &self.source {
            Source::Speech { span, .. } => shared.sound().arrival(span.end),
            Source::Satellite(request) => request.last_word,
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
pub enum ArbitrationResult {
    /// This unit serves it.
    Serve,
    /// This unit serves it, but a much nearer unit missed the wake phrase, so the speaker may be in another room.
    ServeFromAfar,
    /// Another unit serves it.
    Yield,
    /// The others cannot be asked, and no device can be reached.
    NoBroker,
}

/// What an adapter tells the core.
#[derive(Debug)]
pub enum Event {
    /// The wake phrase has been heard.
    Called,
    /// Speech that is addressed to the unit has ended, and has yet to be recognised.
    Paused {
        /// Where it is in the sound log.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// An utterance has been understood.
    Heard(Delivery),
    /// Every utterance before this position in the sound log has had its result.
    ListenedTo(u64),
    /// The keyword file has changed.
    Reloaded(Arc<Home>),
    /// The input has ended.
    Ended,
    /// The unit is connected, and has asked for its devices' states.
    Connected,
    /// The unit has no connection to the broker.
    Disconnected {
        /// Whether other units were there, if that is known.
        had_peers: Option<bool>,
    },
    /// The answer to [`Request::Arbitrate`].
    Arbitrated(Delivery, ArbitrationResult),
    /// The answer to [`Request::Send`].
    Settled {
        /// The delivery, now with its commands' statuses and its reply.
        delivery: Delivery,
        /// The connection was lost before the statuses were known.
        is_cut_off: bool,
    },
    /// The mute switch has been set.
    Mute(bool),
    /// The button that stands for the wake phrase has been pressed.
    Listen,
    /// The button that stands for "stop" has been pressed.
    Stop,
    /// The speaker has finished a cue.
    Played,
}

/// What the core asks of the bus.
#[derive(Debug)]
pub enum Request {
    /// Tell the other units that this one has heard an utterance. It follows [`Event::Paused`].
    Claim {
        /// Where the speech is in the sound log.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// Give up the claims to sound before this position that has had no result. It follows [`Event::ListenedTo`].
    ListenedTo(u64),
    /// Whether the unit waits for an answer, or for "stop". The next utterance is then likely to be for it.
    Expect(bool),
    /// Find out which unit serves this delivery.
    Arbitrate(Delivery),
    /// Carry out the delivery: send its commands or queries, hand it to Assist, or have a satellite ring.
    Send(Delivery),
    /// Publish a result that is final.
    Result(Box<Report>),
    /// Publish the mute state.
    Muted,
    /// Publish the summary of the schedule.
    Timers(Json),
    /// Publish the event that an entry of the schedule has finished or was missed.
    Timer(Json),
    /// Use this home from now on.
    Reload(Arc<Home>),
}

/// What the core wants done, in answer to an event or to the time.
#[derive(Debug)]
pub enum Effect {
    /// Pass this request to the bus.
    Bus(Request),
    /// Play this cue, after those that are queued.
    Play(Cue),
    /// Stop the speaker, and drop the cues that are queued.
    Hush,
    /// An attempt to connect to the broker has ended, either way. Start-up waits for the first.
    ConnectAttempted,
}
