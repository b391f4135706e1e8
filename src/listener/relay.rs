//! The listener's path for a satellite, whose sound comes one utterance at a time and without its sender.
//!
//! A [`Relay`] hears the sound in a dialogue and a room that are guessed. What it has [`Relayed`] is judged again, and
//! decided on, once they are known.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use super::conclusion::{Conversation, Setting};
use super::manner::Manner;
use super::phase::Phase;
use super::{Finished, Heard, Listener, Options};
use crate::affect::CalmVoice;
use crate::audio::{FRAME, millis};
use crate::decide::{Decider, Decision, Reason, SharedDialogue};
use crate::home::{Home, RoomId, States};
use crate::language::Reply;
use crate::prominence::Dialect;
use crate::recognition::{Recogniser, Situation, Transcript, Verdict};
use crate::report::Report;
use crate::schedule::Clock;

/// How long a stream is listened to in which nobody speaks.
const NO_SPEECH: u64 = millis(8000) as u64;
/// A scrap of sound that ends before this is the satellite's own chime, or the end of its wake word.
const CHIME: u64 = millis(700) as u64;
/// A later one may be a cough or a short word. It is taken for the utterance if nothing follows for this long.
const AFTER_SCRAP: u64 = millis(3000) as u64;

thread_local! {
    /// Its models are large, and hold nothing of a stream.
    static MANNER: RefCell<Manner> = RefCell::default();
}

/// Listens for one utterance.
pub struct Relay {
    listener: Listener,
    scrap: Option<Box<Relayed>>,
    /// The position at which it stops waiting for speech.
    deadline: u64,
}

/// How a stream ends.
pub enum Ending {
    /// With an utterance.
    Spoken(Box<Relayed>),
    /// With none.
    Silence,
    /// With one that is past the limit.
    TooLong,
}

/// An utterance that has yet to be decided on.
pub struct Relayed {
    /// As the streaming search heard it. It has a transcript.
    streamed: Finished,
    revised: Option<Transcript>,
    home: Arc<Home>,
}

impl Relay {
    /// `decider` and `room` are the guesses. The stream begins at `time` on the clock of that dialogue.
    pub fn new(recogniser: Arc<Recogniser>, decider: Decider, room: Option<RoomId>, clock: Clock, time: f64) -> Self {
        let dialogue = SharedDialogue::new(Arc::clone(&recogniser.home), clock);
        dialogue.lock().decider = decider;
        dialogue.lock().advance(time);
        let mut listener = Listener::with(dialogue, recogniser, Options { room, ..Options::default() });
        listener.draft.is_relayed = true;
        Self { listener, scrap: None, deadline: NO_SPEECH }
    }

    /// Takes more sound. It is not to be called again once it has given an ending.
    pub fn push(&mut self, samples: &[f32], states: &Arc<States>) -> Option<Ending> {
        samples.chunks(FRAME).find_map(|frame| {
            let heard = self.listener.push(frame, states);
            let is_over = self.listener.phase == Phase::Quiet && self.listener.ear.now() >= self.deadline;
            self.take(heard).or_else(|| is_over.then(|| self.give_up()))
        })
    }

    /// Ends the stream as a long silence would.
    pub fn finish(&mut self, states: &Arc<States>) -> Ending {
        let heard = self.listener.finish(states);
        self.take(heard).unwrap_or_else(|| self.give_up())
    }

    fn give_up(&mut self) -> Ending {
        self.scrap.take().map_or(Ending::Silence, Ending::Spoken)
    }

    fn take(&mut self, heard: Vec<Heard>) -> Option<Ending> {
        self.listener.handed_out.clear();
        heard.into_iter().find_map(|heard| match heard {
            Heard::Addressed { .. } => Some(Ending::TooLong),
            Heard::Doubtful(finished) => {
                let (is_scrap, end) = (finished.transcript.as_ref()?.is_empty(), finished.utterance.end);
                let home = Arc::clone(self.listener.home());
                let relayed = Box::new(Relayed { streamed: *finished, revised: None, home });
                if !is_scrap {
                    return Some(Ending::Spoken(relayed));
                } else if end > CHIME && self.scrap.is_none() {
                    self.deadline = end + AFTER_SCRAP;
                }
                self.scrap = (end > CHIME).then_some(relayed);
                None
            }
            Heard::Called | Heard::Paused { .. } | Heard::Overheard => None,
        })
    }
}

impl Relayed {
    /// The text of a command whose words are in doubt. Another agent must not act on a guess at them.
    pub const UNSURE: &str = "…";

    fn best(&self) -> Option<&Transcript> {
        self.revised.as_ref().or(self.streamed.transcript.as_ref())
    }

    /// The home that it was heard in.
    pub fn home(&self) -> &Arc<Home> {
        &self.home
    }

    /// Its positions in the stream.
    pub fn span(&self) -> Range<u64> {
        self.streamed.utterance.span()
    }

    /// What it would come to.
    pub fn decision(&self) -> Option<&Decision> {
        self.best()?.decision.as_ref()
    }

    /// A copy to be [revised](Finished::revise), if it needs a second opinion and has had none.
    pub fn doubtful(&self) -> Option<Box<Finished>> {
        (self.revised.is_none() && !self.streamed.is_settled()).then(|| self.streamed.clone().into())
    }

    /// Takes that copy back.
    pub fn take_opinion(&mut self, finished: Finished) {
        (self.revised, self.streamed.compute) = (finished.transcript, finished.compute);
    }

    /// What was said, for whoever reads it. `None` if nothing was.
    pub fn text(&self) -> Option<String> {
        let best = self.best()?;
        let is_sure = best.verdict() == Verdict::Accept && (self.revised.is_some() || best.is_settled());
        match best.open_text().filter(|_| !is_sure || best.is_nothing()) {
            Some(text) => Some(text.to_owned()),
            None if best.is_empty() => None,
            None => {
                Some(best.spotted.text()).filter(|text| is_sure && !text.is_empty()).or(Some(Self::UNSURE.to_owned()))
            }
        }
    }

    /// The same, judged where it was really said. A second opinion stands only if it weighed the same rivals.
    pub fn placed(mut self: Box<Self>, situation: Situation) -> Box<Self> {
        let Some(streamed) = &mut self.streamed.transcript else { return self };
        let guessed = streamed.agreements();
        streamed.reconsider(situation.clone());
        self.revised = self.revised.filter(|_| streamed.agreements() == guessed).and_then(|mut revised| {
            let had_all_stages = !revised.is_settled();
            revised.reconsider(situation);
            (had_all_stages || revised.is_settled()).then_some(revised)
        });
        self
    }

    /// Decides on it, as the next turn of `dialogue`.
    pub fn conclude(self, dialogue: SharedDialogue, calm: &mut CalmVoice, dialect: Option<Dialect>) -> Report {
        let Self { streamed: mut finished, revised, home } = self;
        finished.transcript = revised.or(finished.transcript);
        finished.is_provisional = false;
        let heard = finished.transcript.as_ref().map(|heard| Arc::clone(heard.recogniser())).and_then(|recogniser| {
            MANNER.with_borrow_mut(|manner| {
                std::mem::swap(calm, &mut manner.calm);
                let (end, setting) =
                    (finished.utterance.end, Setting { recogniser: &recogniser, manner, dialect, needs_call: false });
                let heard = Conversation::new(dialogue).conclude(finished, end, setting);
                std::mem::swap(calm, &mut manner.calm);
                heard
            })
        });
        match heard {
            Some(Heard::Addressed { report, .. }) => *report,
            _ => Report { woke: true, ..Report::ignored(Reason::NoSpeech, home.language.reply(Reply::NotHeard, &[])) },
        }
    }
}
