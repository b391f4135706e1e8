//! Joins the stages for one stream: samples in, results out. `run`, `hear` and `demo` all use it.
//!
//! The `ear` scores the sound as it comes. The wake phrase is spotted in those scores (`wake`, `lead`), and speech that
//! is addressed to the unit is searched (`draft`, `sentence`, `voice`). `phase` says when an utterance is over
//! (`ending`). It is then decided on (`manner`, `conclusion`), after a second opinion if it needs one. The listener
//! never waits for that: it hands the utterance out as [`Heard::Doubtful`], and takes it back in [`Listener::resume`].
//! A satellite's sound goes through a `relay`, which hands out every utterance, since its room is not yet known.

mod conclusion;
mod doubt;
mod draft;
mod ear;
mod echo;
mod ending;
mod finished;
mod lead;
mod manner;
mod phase;
mod recording;
mod relay;
mod revision;
mod sentence;
mod typed;
mod voice;
mod wake;

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::conclusion::{Conversation, Setting};
use self::draft::Draft;
pub use self::ear::Work;
#[cfg(feature = "train")]
pub(crate) use self::ear::timbre_of;
use self::ear::{Attention, Ear};
pub use self::finished::Finished;
use self::manner::Manner;
#[cfg(feature = "train")]
pub(crate) use self::manner::{describe_words, feelings, word_hash};
use self::phase::{Address, Job, Phase, Senses, Utterance};
pub use self::recording::{Player, Times};
pub use self::relay::{Ending, Relay, Relayed};
pub use self::revision::{Revised, Revision};
pub use self::typed::{TypedDialogue, read_unheard};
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

/// Sound that is kept while nobody addresses the unit: the longest wake phrase, and what may come before it.
const WATCHED: u64 = 3 * RATE as u64 + lead::LOOK_BACK;

/// What the listener has to tell.
#[derive(Debug)]
pub enum Heard {
    /// The wake phrase.
    Called,
    /// Speech that is addressed to the unit has paused, and may be over.
    Paused {
        /// Its positions in the stream.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// An utterance is over, and is to be [revised](Finished::revise) and [given back](Listener::resume), in this
    /// order.
    Doubtful(Box<Finished>),
    /// An utterance that was addressed to the unit.
    Addressed {
        /// Its positions in the stream.
        span: Range<u64>,
        /// What it came to.
        report: Box<Report>,
    },
    /// Speech that was not. Nothing of it is kept.
    Overheard,
}

/// How a listener is set up.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The microphone's room.
    pub room: Option<RoomId>,
    /// With none, every utterance is addressed to the unit.
    pub wake: Vec<String>,
    /// How hard talk is searched for them.
    pub vigilance: Vigilance,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// How keywords are spotted.
    pub method: Method,
}

impl Options {
    /// What a listener with these options needs to know of `home`.
    pub fn recogniser(&self, home: Arc<Home>) -> Arc<Recogniser> {
        Recogniser::new(home, self.method)
    }
}

/// Listens to one stream of sound.
pub struct Listener {
    recogniser: Arc<Recogniser>,
    options: Options,
    ear: Ear,
    wake: WakeDetector,
    draft: Draft,
    /// A relay's listener never needs it.
    manner: LazyCell<Manner>,
    phase: Phase,
    /// All speech before this position has been dealt with.
    closed_at: u64,
    /// Where the unit last heard the end of its own voice.
    spoke_to: u64,
    conversation: Conversation,
    /// The start of each utterance that has been handed out and not given back.
    handed_out: VecDeque<u64>,
    /// How often it has been reset.
    epoch: u64,
}

impl Listener {
    /// A listener that has heard nothing yet, with a dialogue of its own.
    pub fn new(recogniser: Arc<Recogniser>, options: Options) -> Self {
        Self::with(SharedDialogue::new(Arc::clone(&recogniser.home), Clock::default()), recogniser, options)
    }

    /// One that goes on with `dialogue`.
    pub fn with(dialogue: SharedDialogue, recogniser: Arc<Recogniser>, options: Options) -> Self {
        let language = &recogniser.home.language;
        Self {
            ear: Ear::new(language.inventory()),
            wake: WakeDetector::new(&options.wake, language, options.vigilance),
            draft: Draft::new(&recogniser),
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
        self.ear.reset();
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
        self.draft = Draft::new(&self.recogniser);
        self.reset(room);
    }

    /// The home that it listens for.
    pub fn home(&self) -> &Arc<Home> {
        &self.recogniser.home
    }

    /// What it knows of that home.
    pub fn recogniser(&self) -> &Arc<Recogniser> {
        &self.recogniser
    }

    /// What has been said.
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
        let work = self.ear.work();
        Work { multiply_adds: work.multiply_adds + self.wake.multiply_adds(), ..work }
    }

    /// All speech before this position has had its result, or will have none.
    pub fn listened_to(&self) -> u64 {
        let open = match &self.phase {
            Phase::Following(utterance) => utterance.span().start,
            // A wake phrase is found only after its end.
            Phase::Watching => self.ear.scored_to().saturating_sub(2 * RATE as u64).max(self.closed_at),
            Phase::Quiet | Phase::Overlong => self.ear.endpointer.earliest_start().max(self.closed_at),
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
        self.draft.reading = None;
        self.conversation.served = None;
        self.closed_at = self.ear.now();
        self.wake.reset(self.closed_at);
    }

    /// So much time has passed without any sound from the source. Whatever was under way is dropped.
    pub fn skip(&mut self, time: Duration) {
        self.interrupt();
        self.conversation.origin += time.as_secs_f64();
        self.dialogue().lock().advance(self.conversation.time(self.ear.now()));
    }

    /// Says whether the sound that follows holds what the echo canceller has left of the unit's own voice.
    pub fn set_speaking(&mut self, is_speaking: bool) {
        let has_ended = std::mem::replace(&mut self.conversation.is_speaking, is_speaking) && !is_speaking;
        let is_called = self.phase.utterance().is_some_and(|utterance| utterance.call().is_some());
        // An answer begins afresh. But "stop" may be under way, and a reminder's words are followed by its ring.
        if has_ended && !is_called && !self.dialogue().lock().decider.schedule.is_ringing() {
            (self.phase, self.draft.reading, self.spoke_to) = (Phase::Quiet, None, self.ear.now());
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
            let attention = match (&self.phase, self.options.vigilance) {
                (Phase::Following(_), _) => Attention::Caller,
                (Phase::Watching, Vigilance::Light) => Attention::Onsets,
                _ => Attention::Talk,
            };
            if self.ear.take(&mut samples, attention) {
                self.keep_time();
                let senses = self.sense();
                let job = self.phase.advance(&senses);
                self.draft.compute += began.elapsed();
                heard.extend(job.and_then(|job| self.carry_out(job, senses.heard_to, states)));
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
        while self.phase != Phase::Quiet || self.ear.voice.is_some() {
            heard.extend(self.push(&[0.0; FRAME], states));
        }
        heard
    }

    fn keep_time(&mut self) {
        let mut dialogue = self.conversation.dialogue.lock();
        let is_summoned = dialogue.advance(self.conversation.time(self.ear.now()));
        if self.conversation.is_speaking {
            dialogue.hold();
        }
        drop(dialogue);
        if is_summoned {
            self.interrupt();
        }
    }

    fn sense(&mut self) -> Senses {
        let (ear, closed_at) = (&self.ear, self.closed_at);
        let (now, heard_to) = (ear.now(), ear.heard_to());
        let call = self.wake.watch(ear, closed_at);
        if self.phase.utterance().is_some() {
            self.draft.sentence.follow(ear, &self.recogniser);
        }
        self.draft.last_speaker.take_if(|_| ear.voice.is_none());
        let from = closed_at.max(self.spoke_to);
        let voice = ear.voice.filter(|voice| voice.voice_end > from);
        Senses {
            now,
            heard_to,
            is_loud_since: ear.endpointer.voiced_peak(heard_to..now) > self.draft.sentence.loud(),
            is_noisy: ear.is_noisy() || self.draft.sentence.has_talk(),
            voice: voice.map(|voice| Activity { start: voice.start.max(from), ..voice }),
            call,
            extent: self.draft.sentence.extent().clone(),
            welcome: match self.options.wake.is_empty() {
                _ if self.conversation.is_speaking => Some(Address::Perhaps),
                true => Some(Address::Invited(self.draft.last_speaker)),
                // The result that is still out may ask a question, or end an invitation.
                false if self.is_waiting() => Some(Address::Perhaps),
                false => self.conversation.welcome(now),
            },
        }
    }

    fn carry_out(&mut self, job: Job, heard_to: u64, states: &Arc<States>) -> Option<Heard> {
        let Some(utterance) = self.phase.utterance().cloned() else {
            self.closed_at = heard_to;
            return (job == Job::Dismiss).then_some(Heard::Overheard);
        };
        match job {
            Job::Begin => {
                self.draft.open(&self.ear, &utterance, self.is_waiting());
                self.conversation.served.take_if(|_| utterance.call().is_some());
                utterance.call().map(|_| Heard::Called)
            }
            Job::Read => self.read(utterance, states),
            Job::Conclude => {
                (self.phase, self.closed_at) = (Phase::Quiet, heard_to);
                let finished = self.draft.close(&self.ear, !self.options.wake.is_empty())?;
                if finished.is_settled() && self.handed_out.is_empty() && !self.draft.is_relayed {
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
        if let Some(first) = self.conversation.served.as_ref().map(|served| served.utterance.clone())
            && first.start != utterance.start
            && self.ear.now() - first.start <= MAX_UTTERANCE as u64
        {
            self.draft.search_from(&self.ear, &first);
            let whole = self.transcribe(first, states);
            let served = self.conversation.served.as_ref();
            match served.zip(whole.transcript.as_ref()).is_some_and(|(served, whole)| served.is_extended_by(whole)) {
                true => finished = whole,
                false => self.draft.search_from(&self.ear, &utterance),
            }
        }
        let paused = Heard::Paused { span: finished.utterance.span(), wake: finished.wake.clone() };
        let is_told = finished.utterance.is_addressed() && (finished.wake.is_some() || finished.transcript.is_some());
        self.phase = Phase::Following(finished.utterance.clone());
        self.draft.reading = Some(finished);
        self.draft.compute += began.elapsed();
        is_told.then_some(paused)
    }

    fn transcribe(&mut self, utterance: Utterance, states: &Arc<States>) -> Finished {
        let (decider, now) = {
            let dialogue = self.dialogue().lock();
            (dialogue.decider.clone(), dialogue.clock.now())
        };
        let situation = Situation {
            decider,
            now,
            states: Arc::clone(states),
            room: self.options.room,
            time: (self.conversation.origin, self.conversation.origin),
            woke: utterance.is_addressed(),
        };
        Finished {
            wake: utterance.call().and_then(|call| self.options.wake.get(call.phrase).cloned()),
            doubt: utterance.call().and_then(|call| self.wake.doubt(&self.ear, call)),
            epoch: self.epoch,
            ..self.draft.read(&self.ear, &self.recogniser, utterance, situation)
        }
    }

    fn conclude(&mut self, finished: Finished) -> Option<Heard> {
        let Self { recogniser, manner, options, .. } = self;
        let setting = Setting { recogniser, manner, dialect: options.dialect, needs_call: !options.wake.is_empty() };
        self.conversation.conclude(finished, self.ear.now(), setting)
    }

    /// Half a sentence can mean something else, so none of it is acted on.
    fn refuse(&mut self, span: Range<u64>) -> Heard {
        self.dialogue().lock().forget();
        self.conversation.served = None;
        self.phase = Phase::Overlong;
        self.draft.reading = None;
        let timing_ms = Timing { audio: (MAX_UTTERANCE * 1000 / RATE) as u64, ..Timing::default() };
        Heard::Addressed { span, report: Box::new(Report { woke: true, timing_ms, ..Report::too_long(self.home()) }) }
    }

    fn forget_old_sound(&mut self) {
        let (now, open) = (self.ear.now(), self.phase.utterance().map(|utterance| utterance.start));
        self.conversation.served.take_if(|served| open.is_none() && now >= served.utterance.end + TUNING.afterthought);
        let needed = self.conversation.served.as_ref().map(|served| served.utterance.start).or(open).unwrap_or(now);
        self.ear.forget_before(needed.saturating_sub(WATCHED));
    }
}
