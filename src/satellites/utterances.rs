//! What the server has heard lately: to find an utterance again by its text, and to serve it only once.
//!
//! Several satellites may hear the same sentence. Two streams are *duplicates* if they were open together and each
//! holds the other's speech, by its acoustic fingerprint. [`Utterances::arbitrate`] lets only the clearest of them be
//! served.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::MAX_STREAMS;
use crate::audio::SoundLog;
use crate::listener::Relayed;

/// Nothing is done for an utterance this long after its last word, and its sound is dropped.
pub const TOO_LATE: Duration = Duration::from_secs(8);
/// Its text is known for this long, so that it is refused as late and not obeyed as typed.
const REMEMBERED: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 16 * MAX_STREAMS;
/// Home Assistant sends a text back at once. One that has not come by now has gone to another agent.
const ROUND_TRIP: Duration = Duration::from_millis(500);
/// The longest wait for a duplicate that heard better.
const ARBITRATION_LIMIT: Duration = Duration::from_secs(3);
/// How often the duplicates are checked meanwhile.
const ARBITRATION_POLL: Duration = Duration::from_millis(10);
/// A duplicate heard better if it is so many dB clearer. With no margin, each of two could wait for the other.
const CLEARER_DB: f32 = 1.0;

/// How far a stream has got.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Its text is not yet known.
    Open,
    /// Its text was given to Home Assistant at this time, and has not come back.
    Transcribed(Instant),
    /// Its text has come back.
    Claimed,
    Served {
        acts: bool,
    },
    /// Another is served in its place, or it came to nothing.
    Dropped,
}

/// One stream of sound.
pub struct Stream {
    pub opened: Instant,
    pub log: RefCell<SoundLog>,
    /// When its last sound came.
    closed: Cell<Option<Instant>>,
    stage: Cell<Stage>,
}

/// Marks a stream as being worked on. Dropping it closes the stream, so that no duplicate waits for a failed request.
pub struct StreamGuard(pub Rc<Stream>);

impl Drop for StreamGuard {
    fn drop(&mut self) {
        if matches!(self.0.stage.get(), Stage::Open | Stage::Claimed) {
            self.0.stage.set(Stage::Dropped);
        }
        self.0.close();
    }
}

/// An utterance whose text has been given to Home Assistant.
struct Transcribed {
    text: String,
    last_word: Instant,
    /// `None` once it is too late.
    heard: Option<(Relayed, Rc<Stream>)>,
}

/// Where a text that is to be handled comes from.
pub enum Origin {
    Spoken {
        relayed: Box<Relayed>,
        stream: StreamGuard,
        last_word: Instant,
        /// How long the text took to come back.
        round_trip: Duration,
    },
    /// It was spoken too long ago, or was not recognised in time.
    Late,
    /// It matches no utterance that we transcribed.
    Typed,
}

/// The recent streams and their transcripts.
#[derive(Default)]
pub struct Utterances {
    streams: RefCell<Vec<Rc<Stream>>>,
    /// Oldest first.
    transcribed: RefCell<Vec<Transcribed>>,
}

impl Stream {
    pub fn close(&self) {
        self.closed.set(self.closed.get().or(Some(Instant::now())));
    }

    /// Whether it is open but no sound is coming.
    fn has_stalled(&self) -> bool {
        self.closed.get().is_none() && self.log.borrow().level(ROUND_TRIP, Instant::now()).is_none()
    }

    /// How clearly `other` heard the speech at `span`, if it is a duplicate.
    fn clarity_at(&self, span: &Range<u64>, other: &Self) -> Option<f32> {
        let was_open_at = |one: &Self, instant| one.closed.get().is_none_or(|closed| instant < closed);
        if std::ptr::eq(self, other) || !was_open_at(self, other.opened) || !was_open_at(other, self.opened) {
            return None;
        }
        let (own, theirs) = (self.log.borrow(), other.log.borrow());
        let found = own.imprint(span).and_then(|(imprint, ended)| theirs.find(&imprint, ended))?;
        theirs.imprint(&found).and_then(|(imprint, ended)| own.find(&imprint, ended))?;
        Some(theirs.clarity(&found))
    }
}

impl Utterances {
    /// Registers a new stream.
    pub fn open(&self) -> StreamGuard {
        let (log, closed) = Default::default();
        let stream = Rc::new(Stream { opened: Instant::now(), log, closed, stage: Cell::new(Stage::Open) });
        let mut streams = self.streams.borrow_mut();
        streams.retain(|one| one.stage.get() != Stage::Dropped);
        if streams.len() >= 4 * MAX_STREAMS
            && let Some(oldest) = streams.iter().position(|one| one.stage.get() != Stage::Open)
        {
            streams.remove(oldest);
        }
        streams.push(Rc::clone(&stream));
        StreamGuard(stream)
    }

    /// Keeps an utterance, and returns the text by which it is found. With no `relayed` it is late already.
    pub fn keep(&self, mut text: String, relayed: Option<Relayed>, stream: &StreamGuard, last_word: Instant) -> String {
        let mut kept = self.transcribed.borrow_mut();
        // Two satellites may say the same at once. Trailing spaces tell the texts apart, and are never seen.
        while kept.iter().any(|other| other.text == text && other.heard.is_some()) {
            text.push(' ');
        }
        stream.0.stage.set(Stage::Transcribed(Instant::now()));
        let heard = relayed.map(|relayed| (relayed, Rc::clone(&stream.0)));
        kept.push(Transcribed { text: text.clone(), last_word, heard });
        // Only the newest keep their sound.
        for old in kept.iter_mut().rev().filter(|one| one.heard.is_some()).skip(MAX_STREAMS) {
            old.heard = None;
        }
        let excess = kept.len().saturating_sub(MAX_REMEMBERED);
        kept.drain(..excess);
        text
    }

    /// Finds the utterance that a text came from. Each is given out only once.
    pub fn claim(&self, text: &str) -> Origin {
        self.forget_old(Instant::now());
        let mut kept = self.transcribed.borrow_mut();
        let alike = kept.iter().enumerate().filter(|(_, one)| one.text.trim_end() == text.trim_end());
        let Some((at, _)) = alike.max_by_key(|(_, one)| (one.text == text, one.heard.is_some())) else {
            return Origin::Typed;
        };
        let Transcribed { heard: Some((relayed, stream)), last_word, .. } = kept.remove(at) else {
            return Origin::Late;
        };
        let round_trip = match stream.stage.replace(Stage::Claimed) {
            Stage::Transcribed(given) => given.elapsed(),
            _ => Duration::MAX,
        };
        Origin::Spoken { relayed: Box::new(relayed), stream: StreamGuard(stream), last_word, round_trip }
    }

    /// Drops the sound, the texts and the streams that are too old to be needed.
    pub fn forget_old(&self, now: Instant) {
        let mut kept = self.transcribed.borrow_mut();
        kept.retain(|one| now < one.last_word + REMEMBERED);
        for old in kept.iter_mut().filter(|one| now > one.last_word + TOO_LATE) {
            old.heard = None;
        }
        self.streams.borrow_mut().retain(|one| one.closed.get().is_none_or(|closed| now < closed + 2 * TOO_LATE));
    }

    /// Whether `own` is to serve the speech at `span`: it waits for a duplicate that heard better, and gives way to one
    /// that has been served. An answer belongs to the satellite that asked, however well others heard it.
    pub async fn arbitrate(
        &self,
        StreamGuard(own): &StreamGuard,
        span: &Range<u64>,
        is_answer: bool,
        acts: bool,
    ) -> bool {
        let duplicate = |other: &Rc<Stream>| Some((own.clarity_at(span, other)?, Rc::clone(other)));
        let duplicates: Vec<_> = self.streams.borrow().iter().filter_map(duplicate).collect();
        let (began, clarity) = (Instant::now(), own.log.borrow().clarity(span) + CLEARER_DB);
        let is_ahead = |(theirs, duplicate): &(f32, Rc<Stream>)| match duplicate.stage.get() {
            Stage::Open | Stage::Claimed => *theirs > clarity && !duplicate.has_stalled(),
            Stage::Transcribed(given) => *theirs > clarity && given.elapsed() < ROUND_TRIP,
            Stage::Served { .. } | Stage::Dropped => false,
        };
        let has_served = |(_, duplicate): &(f32, Rc<Stream>)| match duplicate.stage.get() {
            Stage::Served { acts } => acts || !is_answer,
            _ => false,
        };
        while !duplicates.iter().any(has_served) {
            if is_answer || began.elapsed() > ARBITRATION_LIMIT || !duplicates.iter().any(is_ahead) {
                own.stage.set(Stage::Served { acts });
                return true;
            }
            tokio::time::sleep(ARBITRATION_POLL).await;
        }
        false
    }
}
