//! Joins the stages: samples in, results out. `run`, `hear` and `demo` all use it.
//!
//! Talk is searched for the wake phrase (`lookout`, `wake`, `lead`). Speech that is addressed to the unit is followed to its
//! end (`utterance`, `ending`), recognised (`recognition`, `manner`) and decided on (`conclusion`).

mod conclusion;
mod echo;
mod ending;
mod lead;
mod lookout;
mod manner;
mod recognition;
mod recording;
mod typed;
mod utterance;
mod wake;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::conclusion::Served;
use self::echo::Echo;
use self::ending::LONG_PAUSE;
use self::lookout::Lookout;
pub use self::lookout::Vigilance;
use self::manner::Manner;
#[cfg(feature = "train")]
pub(crate) use self::manner::{describe_words, feelings, word_hash};
pub use self::typed::Reader;
use self::utterance::Utterance;
use self::wake::WakePhrases;
use crate::audio::{Endpointer, FRAME, MAX_UTTERANCE, RATE, millis};
use crate::decide::Decider;
use crate::home::{Home, RoomId, States};
use crate::prominence::Dialect;
use crate::report::Report;
use crate::speech::Recogniser;
use crate::speech::store::ModelError;
use crate::spotting::{Grammar, Method, Spotter};

/// Sound kept after the last voiced frame, for a final consonant. A pause of this length may be the end.
const TAIL: u64 = millis(176) as u64;
/// How long the unit listens after a lone wake phrase.
const LISTENING: u64 = 6 * RATE as u64;

/// What the listener has to tell.
#[derive(Debug, Clone)]
pub enum Heard {
    /// Speech that is addressed to the unit has paused. Recognition has yet to begin.
    Paused {
        /// Its positions in the stream.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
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

/// Listens to one stream of sound.
pub struct Listener<R> {
    home: Arc<Home>,
    options: Options,
    /// The fastest first.
    recognisers: Vec<R>,
    wake: WakePhrases,
    lookout: Lookout,
    grammar: Grammar,
    spotter: Spotter,
    manner: Manner,
    decider: Decider,
    endpointer: Endpointer,
    /// The samples from position `audio_start` on. The last few may not fill a frame yet.
    audio: Vec<f32>,
    audio_start: u64,
    utterance: Option<Utterance>,
    listening_until: Option<u64>,
    served: Option<Served>,
    echo: Option<Echo>,
}

impl<R: Recogniser> Listener<R> {
    /// A listener that has heard nothing yet. It needs at least one recogniser.
    pub fn new(home: Arc<Home>, mut recognisers: Vec<R>, options: Options) -> Self {
        Self {
            wake: WakePhrases::new(&options.wake, &home.language, &mut recognisers[0]),
            lookout: Lookout::new(options.vigilance),
            grammar: Grammar::of_home(&home),
            spotter: Spotter::new(Arc::clone(&home)),
            manner: Manner::default(),
            decider: Decider::new(Arc::clone(&home)),
            endpointer: Endpointer::default(),
            audio: Vec::with_capacity(MAX_UTTERANCE + (LONG_PAUSE + lead::LOOK_BACK) as usize + 2 * RATE),
            audio_start: 0,
            utterance: None,
            listening_until: None,
            served: None,
            echo: None,
            home,
            options,
            recognisers,
        }
    }

    /// Forgets all sound and dialogue, and starts the clock again in `room`.
    pub fn reset(&mut self, room: Option<RoomId>) {
        self.options.room = room;
        self.decider.reset();
        (self.endpointer, self.lookout) = (Endpointer::default(), Lookout::new(self.options.vigilance));
        self.audio.clear();
        (self.audio_start, self.utterance, self.listening_until, self.served, self.echo) = (0, None, None, None, None);
    }

    /// As [`Self::reset`], and from then on it listens for another home in the same language.
    pub fn move_to(&mut self, home: Arc<Home>, room: Option<RoomId>) -> Result<(), ModelError> {
        let words = home.lexicon.words();
        self.recognisers.iter_mut().try_for_each(|recogniser| recogniser.learn(&words))?;
        self.grammar = Grammar::of_home(&home);
        (self.spotter, self.decider) = (Spotter::new(Arc::clone(&home)), Decider::new(Arc::clone(&home)));
        self.home = home;
        self.reset(room);
        Ok(())
    }

    /// The home that it listens for.
    pub fn home(&self) -> &Arc<Home> {
        &self.home
    }

    /// The microphone's room.
    pub fn room(&self) -> Option<RoomId> {
        self.options.room
    }

    /// All speech before this position has had its result, or will have none.
    pub fn listened_to(&self) -> u64 {
        let open = self.utterance.as_ref().filter(|open| !open.overlong);
        open.map_or(self.endpointer.oldest_needed(), |open| open.called_at)
    }

    /// Listens as after a lone wake phrase.
    pub fn invite(&mut self) {
        self.interrupt();
        self.listening_until = Some(self.endpointer.position() + LISTENING);
    }

    /// Drops the speech that is under way, since a part of it will be missing. The dialogue stays.
    pub fn interrupt(&mut self) {
        (self.utterance, self.served) = (None, None);
        self.close(self.endpointer.position());
    }

    /// So much time has passed without any sound from the source. Whatever was under way is dropped.
    pub fn skip(&mut self, time: Duration) {
        self.interrupt();
        self.decider.skip(time.as_secs_f64());
        let samples = (time.as_secs_f64() * RATE as f64) as u64;
        self.listening_until = self.listening_until.and_then(|until| until.checked_sub(samples));
    }

    /// Forgets our open question and the last target.
    pub fn forget_dialogue(&mut self) {
        self.decider.reset();
        self.served = None;
    }

    /// Makes sure that `reply` is not obeyed, should it be spoken in the room.
    pub fn expect_echo(&mut self, reply: &str) {
        self.echo = Some(Echo::new(&self.home, &self.spotter, reply, self.endpointer.position()));
    }

    /// From now on, every utterance is addressed to the unit.
    pub fn drop_wake_phrases(&mut self) {
        self.options.wake.clear();
    }

    /// Takes more sound, and returns whatever it completes.
    pub fn push(&mut self, mut samples: &[f32], states: &States) -> Vec<Heard> {
        let mut heard = Vec::new();
        while !samples.is_empty() {
            let judged = (self.endpointer.position() - self.audio_start) as usize;
            let (now, later) = samples.split_at(samples.len().min(judged + FRAME - self.audio.len()));
            self.audio.extend_from_slice(now);
            samples = later;
            let Ok(frame) = self.audio[judged..].try_into() else { break };
            self.lookout.tick();
            if let Some(activity) = self.endpointer.push(frame) {
                let (began, mut utterance) =
                    (Instant::now(), self.utterance.take().unwrap_or_else(|| self.open(activity)));
                let (told, goes_on) = self.follow(&mut utterance, activity, states);
                utterance.compute += began.elapsed();
                self.utterance = goes_on.then_some(utterance);
                heard.extend(told);
            }
            self.forget_old_sound();
        }
        heard
    }

    /// Uses an idle moment to recognise speech that has paused, so that the result is ready if the pause lasts.
    /// It changes no result, only its time.
    pub fn anticipate(&mut self, states: &States) {
        let (began, now) = (Instant::now(), self.endpointer.position());
        if let Some(mut utterance) = self
            .utterance
            .take_if(|open| open.is_told && open.recognised.is_none() && now >= open.voice_end + open.tail)
        {
            self.recognise_pause(&mut utterance, states);
            utterance.compute += began.elapsed();
            self.utterance = Some(utterance);
        }
    }

    /// Ends the stream as a long silence would.
    pub fn finish(&mut self, states: &States) -> Vec<Heard> {
        let mut heard = Vec::new();
        while self.utterance.is_some() {
            heard.extend(self.push(&[0.0; FRAME], states));
        }
        heard
    }

    fn forget_old_sound(&mut self) {
        let may_be_added_to = self.utterance.as_ref().is_some_and(|open| open.may_follow);
        self.served.take_if(|served| !may_be_added_to && !served.is_open_at(self.endpointer.position()));
        let needed = self.listened_to().min(self.served.as_ref().map_or(u64::MAX, |served| served.start));
        let needed = needed.saturating_sub(lead::LOOK_BACK);
        if needed >= self.audio_start + millis(250) as u64 {
            self.audio.drain(..(needed - self.audio_start) as usize);
            self.audio_start = needed;
        }
    }

    fn close(&mut self, end: u64) {
        self.endpointer.close(end.max(self.audio_start));
        self.lookout.clear();
    }
}
