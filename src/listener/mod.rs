//! Joins the stages for one stream: samples in, results out. `run`, `hear` and `demo` all use it.
//!
//! Terms:
//! - A *position* counts samples since the start of the stream. Voice activity is judged a *frame* at a time.
//! - A *step* is 20 ms of the acoustic model's output. It scores each *unit* (a phone or tone) and the CTC blank.
//! - *The unit*, as one that listens or speaks, is the device that Sayso runs on.
//! - A *call* is a wake phrase that addresses it, and the *caller* is whoever addresses it. *Talk* is any other speech.
//! - A *second opinion* is a second pass over an utterance, with larger models.
//!
//! The path of the sound:
//!
//! 1. `front_end` detects voice activity and runs the streaming acoustic model.
//! 2. `wake` spots the wake phrase in the model's scores, and `lead` checks that it opens an utterance.
//! 3. `decoder` searches the caller's speech (`voice`), and `partial` keeps the result at each pause.
//! 4. `phase` says when the utterance is over. `endpointing` gives the pause to wait for.
//! 5. `conclusion` decides on it, with its stress and affect (`manner`).
//!
//! The listener never waits for a second opinion. It hands the utterance out as [`Heard::Doubtful`], and takes it back
//! in [`Listener::resume`]. A satellite's sound goes through a [`Relay`], which hands out every utterance, since its
//! room is not yet known. Typed text goes through a [`TypedDialogue`].

mod conclusion;
mod decoder;
mod echo;
mod endpointing;
mod finished;
mod front_end;
mod lead;
mod manner;
mod partial;
mod phase;
mod recording;
mod relay;
mod revision;
mod typed;
mod verification;
mod voice;
mod wake;

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::conclusion::{Conversation, Setting};
pub use self::finished::Finished;
pub use self::front_end::Work;
#[cfg(feature = "train")]
pub(crate) use self::front_end::timbre_of;
use self::front_end::{FrontEnd, Gating};
use self::manner::Manner;
#[cfg(feature = "train")]
pub(crate) use self::manner::{describe_words, feelings, word_hash};
use self::partial::Partial;
use self::phase::{Address, Job, Observation, Phase, Utterance};
pub use self::recording::{Player, Times};
pub use self::relay::{Ending, Relay, Relayed};
pub use self::revision::{Revised, SecondPassQueue};
pub use self::typed::{TypedDialogue, read_untrusted};
pub use self::wake::Vigilance;
use self::wake::WakeDetector;
use crate::affect::CalmVoice;
use crate::audio::{Activity, FRAME, MAX_UTTERANCE, RATE};
use crate::decide::{SharedDialogue, TUNING};
use crate::home::{Home, RoomId, States};
use crate::prominence::Dialect;
use crate::recognition::{Method, Recogniser, Situation};
use crate::report::{Report, Timing};
use crate::schedule::Clock;

/// Samples that are kept while nobody addresses the unit: the longest wake phrase, and what may come before it.
const IDLE_HISTORY: u64 = 3 * RATE as u64 + lead::LOOK_BACK;

/// What the listener has to tell.
#[derive(Debug)]
pub enum Heard {
    /// The wake phrase has been heard.
    Called,
    /// Speech that is addressed to the unit has paused, and may be over.
    Paused {
        /// Its positions in the stream.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// An utterance is over, but not yet decided on. [Revise](Finished::revise) it, and then [give it
    /// back](Listener::resume).
    Doubtful(Box<Finished>),
    /// An utterance that was addressed to the unit.
    Addressed {
        /// Its positions in the stream.
        span: Range<u64>,
        /// What was understood and decided.
        report: Box<Report>,
    },
    /// Speech that was not addressed to the unit has ended. Nothing of it is kept.
    Overheard,
}

/// How a listener is set up.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// The wake phrases. With none, every utterance is addressed to the unit.
    pub wake: Vec<String>,
    /// How much work goes into spotting the wake phrases.
    pub vigilance: Vigilance,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// How keywords are spotted.
    pub method: Method,
}

impl Options {
    /// Builds the recogniser for `home` that a listener with these options needs.
    pub fn recogniser(&self, home: Arc<Home>) -> Arc<Recogniser> {
        Recogniser::new(home, self.method)
    }
}

/// Listens to one stream of mono sound, sampled at [`RATE`].
///
/// ```
/// use std::sync::Arc;
///
/// use sayso::home::{Home, States};
/// use sayso::listener::{Listener, Options};
///
/// let options = Options { wake: vec!["computer".to_owned()], ..Options::default() };
/// let recogniser = options.recogniser(Arc::new(Home::example("en")));
/// let mut listener = Listener::new(recogniser, options);
///
/// // A second of silence gives no events.
/// let states = Arc::new(States::default());
/// assert!(listener.push(&[0.0; 16_000], &states).is_empty());
/// assert!(listener.finish(&states).is_empty());
/// ```
pub struct Listener {
    recogniser: Arc<Recogniser>,
    options: Options,
    front_end: FrontEnd,
    wake: WakeDetector,
    partial: Partial,
    /// Loaded on first use, since a relay's listener never needs its models.
    manner: LazyCell<Manner>,
    phase: Phase,
    /// All speech before this position has been dealt with.
    closed_at: u64,
    /// Where the unit last heard the end of its own voice.
    spoke_to: u64,
    conversation: Conversation,
    /// The start of each utterance that has been handed out and not given back.
    handed_out: VecDeque<u64>,
    /// Counts resets, so that an utterance that was handed out before one can be dropped.
    epoch: u64,
}

impl Listener {
    /// A listener that has heard nothing yet, with a dialogue of its own.
    pub fn new(recogniser: Arc<Recogniser>, options: Options) -> Self {
        Self::with(SharedDialogue::new(Arc::clone(&recogniser.home), Clock::default()), recogniser, options)
    }

    /// A listener that continues `dialogue`.
    pub fn with(dialogue: SharedDialogue, recogniser: Arc<Recogniser>, options: Options) -> Self {
        let language = &recogniser.home.language;
        Self {
            front_end: FrontEnd::new(language.inventory()),
            wake: WakeDetector::new(&options.wake, language, options.vigilance),
            partial: Partial::new(&recogniser),
            manner: LazyCell::new(Manner::default),
            phase: Phase::Quiet,
            closed_at: 0,
            spoke_to: 0,
            conversation: Conversation::new(dialogue),
            handed_out: VecDeque::new(),
            epoch: 0,
            recogniser,
            options,
        }
    }

    /// Forgets all sound and dialogue, and counts positions from 0 again in `room`.
    pub fn reset(&mut self, room: Option<RoomId>) {
        self.options.room = room;
        self.front_end.reset();
        self.dialogue().lock().forget();
        self.conversation = Conversation::new(self.dialogue().clone());
        self.spoke_to = 0;
        self.handed_out.clear();
        self.epoch += 1;
        self.interrupt();
    }

    /// As [`Self::reset`], and from then on it listens for another home in the same language.
    pub fn move_to(&mut self, home: Arc<Home>, room: Option<RoomId>) {
        self.dialogue().lock().decider.move_to(Arc::clone(&home));
        self.recogniser = self.options.recogniser(home);
        self.partial = Partial::new(&self.recogniser);
        self.reset(room);
    }

    /// The home that it listens for.
    pub fn home(&self) -> &Arc<Home> {
        &self.recogniser.home
    }

    /// The recogniser for that home.
    pub fn recogniser(&self) -> &Arc<Recogniser> {
        &self.recogniser
    }

    /// The stream's dialogue.
    pub fn dialogue(&self) -> &SharedDialogue {
        &self.conversation.dialogue
    }

    /// The microphone's room.
    pub fn room(&self) -> Option<RoomId> {
        self.options.room
    }

    /// What it has learnt of the household's voices. No reset forgets that.
    pub fn calm_voice(&mut self) -> &mut CalmVoice {
        &mut self.manner.calm
    }

    /// The work of its acoustic models so far.
    pub fn work(&self) -> Work {
        let work = self.front_end.work();
        Work { multiply_adds: work.multiply_adds + self.wake.multiply_adds(), ..work }
    }

    /// All speech before this position has had its result, or will have none.
    pub fn listened_to(&self) -> u64 {
        let open = match &self.phase {
            Phase::Following(utterance) => utterance.span().start,
            // A wake phrase is found only after its end.
            Phase::Watching => self.front_end.scored_to().saturating_sub(2 * RATE as u64).max(self.closed_at),
            Phase::Quiet | Phase::Overlong => self.front_end.endpointer.earliest_start().max(self.closed_at),
        };
        self.handed_out.front().map_or(open, |start| open.min(*start))
    }

    /// Whether an utterance has been handed out and not given back.
    pub fn is_waiting(&self) -> bool {
        !self.handed_out.is_empty()
    }

    /// Drops the speech that is under way, since a part of it will be missing. The dialogue stays.
    pub fn interrupt(&mut self) {
        self.phase = Phase::Quiet;
        self.partial.latest = None;
        self.conversation.last_sent = None;
        self.closed_at = self.front_end.now();
        self.wake.reset(self.closed_at);
    }

    /// Notes that `time` has passed with no sound from the source. Any speech under way is dropped.
    pub fn skip(&mut self, time: Duration) {
        self.interrupt();
        self.conversation.origin += time.as_secs_f64();
        self.dialogue().lock().advance(self.conversation.time(self.front_end.now()));
    }

    /// Says whether the unit is speaking, so that the sound that follows may hold its residual echo.
    pub fn set_speaking(&mut self, is_speaking: bool) {
        let has_ended = self.conversation.is_speaking && !is_speaking;
        self.conversation.is_speaking = is_speaking;
        let is_called = self.phase.utterance().is_some_and(|utterance| utterance.call().is_some());
        // Drop the echo, so that an answer is heard on its own. Not after a call, and not while something rings:
        // "stop" may be under way.
        if has_ended && !is_called && !self.dialogue().lock().decider.schedule.is_ringing() {
            self.phase = Phase::Quiet;
            self.partial.latest = None;
            self.spoke_to = self.front_end.now();
        }
    }

    /// From now on, every utterance is addressed to the unit.
    pub fn drop_wake_phrases(&mut self) {
        self.options.wake.clear();
        self.wake = WakeDetector::new(&[], &self.home().language, self.options.vigilance);
    }

    /// Takes more sound, and returns whatever it completes.
    pub fn push(&mut self, mut samples: &[f32], states: &Arc<States>) -> Vec<Heard> {
        let mut heard = Vec::new();
        while !samples.is_empty() {
            let began = Instant::now();
            let gating = match (&self.phase, self.options.vigilance) {
                (Phase::Following(_), _) => Gating::Eager,
                (Phase::Watching, Vigilance::Light) => Gating::Onsets,
                _ => Gating::Batched,
            };
            if self.front_end.take(&mut samples, gating) {
                self.keep_time();
                let observation = self.observe();
                let job = self.phase.advance(&observation);
                self.partial.compute += began.elapsed();
                heard.extend(job.and_then(|job| self.carry_out(job, observation.heard_to, states)));
                self.forget_old_sound();
            }
        }
        heard
    }

    /// Takes back an utterance that was handed out as [`Heard::Doubtful`], and decides on it.
    pub fn resume(&mut self, finished: Finished) -> Option<Heard> {
        if finished.epoch != self.epoch {
            return None;
        }
        self.handed_out.pop_front();
        self.conclude(finished)
    }

    /// Ends the stream as a long silence would.
    pub fn finish(&mut self, states: &Arc<States>) -> Vec<Heard> {
        let mut heard = Vec::new();
        while self.phase != Phase::Quiet || self.front_end.voice.is_some() {
            heard.extend(self.push(&[0.0; FRAME], states));
        }
        heard
    }

    /// Moves the dialogue's clock on to the present frame.
    fn keep_time(&mut self) {
        let mut dialogue = self.conversation.dialogue.lock();
        let is_summoned = dialogue.advance(self.conversation.time(self.front_end.now()));
        if self.conversation.is_speaking {
            dialogue.hold();
        }
        drop(dialogue);
        if is_summoned {
            self.interrupt();
        }
    }

    /// Runs wake spotting and the search on the new steps, and gathers what the phase needs to know.
    fn observe(&mut self) -> Observation {
        let (front_end, closed_at) = (&self.front_end, self.closed_at);
        let (now, heard_to) = (front_end.now(), front_end.heard_to());
        let call = self.wake.watch(front_end, closed_at);
        if self.phase.utterance().is_some() {
            self.partial.decoder.follow(front_end, &self.recogniser);
        }
        if front_end.voice.is_none() {
            self.partial.last_speaker = None;
        }
        let from = closed_at.max(self.spoke_to);
        let voice = front_end.voice.filter(|voice| voice.voice_end > from);
        Observation {
            now,
            heard_to,
            is_loud_since: front_end.endpointer.voiced_peak(heard_to..now) > self.partial.decoder.loud(),
            is_noisy: front_end.is_noisy() || self.partial.decoder.has_talk(),
            voice: voice.map(|voice| Activity { start: voice.start.max(from), ..voice }),
            call,
            extent: self.partial.decoder.extent().clone(),
            implicit_address: self.implicit_address(now),
        }
    }

    /// How speech that begins at `now` without a call is to be taken. `None` if it is only talk.
    fn implicit_address(&self, now: u64) -> Option<Address> {
        if self.conversation.is_speaking {
            Some(Address::Perhaps)
        } else if self.options.wake.is_empty() {
            Some(Address::Invited(self.partial.last_speaker))
        } else if self.is_waiting() {
            // The utterance that is handed out may yet lead to a question, or end an invitation.
            Some(Address::Perhaps)
        } else {
            self.conversation.implicit_address(now)
        }
    }

    fn carry_out(&mut self, job: Job, heard_to: u64, states: &Arc<States>) -> Option<Heard> {
        let Some(utterance) = self.phase.utterance().cloned() else {
            self.closed_at = heard_to;
            return (job == Job::Dismiss).then_some(Heard::Overheard);
        };
        match job {
            Job::Begin => {
                self.partial.open(&self.front_end, &utterance, self.is_waiting());
                if utterance.call().is_some() {
                    self.conversation.last_sent = None;
                }
                utterance.call().map(|_| Heard::Called)
            }
            Job::Read => self.read(utterance, states),
            Job::Conclude => {
                self.phase = Phase::Quiet;
                self.closed_at = heard_to;
                let finished = self.partial.close(&self.front_end, !self.options.wake.is_empty())?;
                if finished.is_settled() && self.handed_out.is_empty() && !self.partial.is_relayed {
                    return self.conclude(finished);
                }
                self.handed_out.push_back(finished.utterance.span().start);
                Some(Heard::Doubtful(Box::new(finished)))
            }
            Job::Refuse => Some(self.refuse(utterance.span().start..heard_to)),
            Job::Dismiss | Job::Close => None,
        }
    }

    /// Reads the utterance up to its present pause, and tells the phase what came of that.
    fn read(&mut self, utterance: Utterance, states: &Arc<States>) -> Option<Heard> {
        let began = Instant::now();
        let mut finished = self.transcribe(utterance.clone(), states);
        // If this speech adds to the last command, the two are one utterance.
        if let Some(first) = self.conversation.last_sent.as_ref().map(|sent| sent.utterance.clone())
            && first.start != utterance.start
            && self.front_end.now() - first.start <= MAX_UTTERANCE as u64
        {
            self.partial.search_from(&self.front_end, &first);
            let whole = self.transcribe(first, states);
            let last_sent = self.conversation.last_sent.as_ref();
            if last_sent.zip(whole.transcript.as_ref()).is_some_and(|(sent, whole)| sent.is_extended_by(whole)) {
                finished = whole;
            } else {
                self.partial.search_from(&self.front_end, &utterance);
            }
        }
        let paused = Heard::Paused { span: finished.utterance.span(), wake: finished.wake.clone() };
        let is_announced =
            finished.utterance.is_addressed() && (finished.wake.is_some() || finished.transcript.is_some());
        self.phase = Phase::Following(finished.utterance.clone());
        self.partial.latest = Some(finished);
        self.partial.compute += began.elapsed();
        is_announced.then_some(paused)
    }

    /// Decodes `utterance` up to now, and understands it against a copy of the dialogue.
    fn transcribe(&mut self, utterance: Utterance, states: &Arc<States>) -> Finished {
        let (decider, now) = {
            let dialogue = self.dialogue().lock();
            (dialogue.decider.clone(), dialogue.clock.now())
        };
        let woke = utterance.is_addressed();
        let situation = |began: u64, ended: u64| Situation {
            decider,
            now,
            states: Arc::clone(states),
            room: self.options.room,
            time: (self.conversation.time(began), self.conversation.time(ended)),
            woke,
        };
        Finished {
            wake: utterance.call().and_then(|call| self.options.wake.get(call.phrase).cloned()),
            doubt: utterance.call().and_then(|call| self.wake.doubt(&self.front_end, call)),
            epoch: self.epoch,
            ..self.partial.read(&self.front_end, &self.recogniser, utterance, situation)
        }
    }

    fn conclude(&mut self, finished: Finished) -> Option<Heard> {
        let Self { recogniser, manner, options, .. } = self;
        let setting = Setting { recogniser, manner, dialect: options.dialect, needs_call: !options.wake.is_empty() };
        self.conversation.conclude(finished, self.front_end.now(), setting)
    }

    /// Refuses an utterance that is too long. Half a sentence can mean something else, so none of it is acted on.
    fn refuse(&mut self, span: Range<u64>) -> Heard {
        self.dialogue().lock().forget();
        self.conversation.last_sent = None;
        self.phase = Phase::Overlong;
        self.partial.latest = None;
        let timing_ms = Timing { audio: (MAX_UTTERANCE * 1000 / RATE) as u64, ..Timing::default() };
        Heard::Addressed { span, report: Box::new(Report { woke: true, timing_ms, ..Report::too_long(self.home()) }) }
    }

    /// Drops the sound that is needed neither for the open utterance, nor for a command that may yet be added to.
    fn forget_old_sound(&mut self) {
        let (now, open) = (self.front_end.now(), self.phase.utterance().map(|utterance| utterance.start));
        self.conversation
            .last_sent
            .take_if(|last_sent| open.is_none() && now >= last_sent.utterance.end + TUNING.afterthought);
        let needed = self.conversation.last_sent.as_ref().map(|sent| sent.utterance.start).or(open).unwrap_or(now);
        self.front_end.forget_before(needed.saturating_sub(IDLE_HISTORY));
    }
}
