//! The listener's path for a satellite. Home Assistant relays its sound one utterance at a time, and says only
//! afterwards which satellite it came from.
//!
//! So a [`Relay`] listens with a guess at the dialogue and the room. The [`Relayed`] utterance is understood again, and
//! decided on, once they are known. A *fragment* is a burst of sound in which no word was found.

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
/// A fragment that ends before this is the satellite's own chime, or the end of its wake word.
const CHIME: u64 = millis(700) as u64;
/// A later fragment may be a cough or a short word. It is taken for the utterance if nothing follows for this long.
const AFTER_FRAGMENT: u64 = millis(3000) as u64;

thread_local! {
    /// Its models are large, and hold nothing of a stream.
    static MANNER: RefCell<Manner> = RefCell::default();
}

/// Listens for one utterance.
pub struct Relay {
    listener: Listener,
    /// The latest fragment, in case no words follow.
    fragment: Option<Box<Relayed>>,
    /// The position at which it stops waiting for speech.
    deadline: u64,
}

/// How a stream ends.
pub enum Ending {
    /// An utterance was heard.
    Spoken(Box<Relayed>),
    /// Nobody spoke in time.
    Silence,
    /// The utterance was too long to be acted on.
    TooLong,
}

/// An utterance that has yet to be decided on.
pub struct Relayed {
    /// The first pass's result. It always has a transcript.
    streamed: Finished,
    /// The transcript after a second opinion.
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
        listener.partial.is_relayed = true;
        Self { listener, fragment: None, deadline: NO_SPEECH }
    }

    /// Takes more sound. It is not to be called again once it has given an ending.
    pub fn push(&mut self, samples: &[f32], states: &Arc<States>) -> Option<Ending> {
        samples.chunks(FRAME).find_map(|frame| {
            let heard = self.listener.push(frame, states);
            let is_over = self.listener.phase == Phase::Quiet && self.listener.front_end.now() >= self.deadline;
            self.take(heard).or_else(|| is_over.then(|| self.give_up()))
        })
    }

    /// Ends the stream as a long silence would.
    pub fn finish(&mut self, states: &Arc<States>) -> Ending {
        let heard = self.listener.finish(states);
        self.take(heard).unwrap_or_else(|| self.give_up())
    }

    fn give_up(&mut self) -> Ending {
        self.fragment.take().map_or(Ending::Silence, Ending::Spoken)
    }

    /// The ending that the listener's events come to, if any.
    fn take(&mut self, heard: Vec<Heard>) -> Option<Ending> {
        // A relay never gives an utterance back.
        self.listener.handed_out.clear();
        heard.into_iter().find_map(|heard| match heard {
            // Every other utterance is handed out.
            Heard::Addressed { .. } => Some(Ending::TooLong),
            Heard::Doubtful(finished) => {
                let (is_fragment, end) = (finished.transcript.as_ref()?.is_empty(), finished.utterance.end);
                let home = Arc::clone(self.listener.home());
                let relayed = Box::new(Relayed { streamed: *finished, revised: None, home });
                if !is_fragment {
                    return Some(Ending::Spoken(relayed));
                }
                if end > CHIME && self.fragment.is_none() {
                    self.deadline = end + AFTER_FRAGMENT;
                }
                self.fragment = (end > CHIME).then_some(relayed);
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

    /// The decision that it would lead to, in the dialogue and room that are assumed so far.
    pub fn decision(&self) -> Option<&Decision> {
        self.best()?.decision.as_ref()
    }

    /// A copy to be [revised](Finished::revise), if it needs a second opinion and has had none.
    pub fn doubtful(&self) -> Option<Box<Finished>> {
        (self.revised.is_none() && !self.streamed.is_settled()).then(|| self.streamed.clone().into())
    }

    /// Takes back the copy from [`Self::doubtful`], with its second opinion.
    pub fn take_opinion(&mut self, finished: Finished) {
        self.revised = finished.transcript;
        self.streamed.compute = finished.compute;
    }

    /// The text to give to Home Assistant, which is [`Self::UNSURE`] if the words are in doubt. `None` if nothing was
    /// said.
    pub fn text(&self) -> Option<String> {
        let best = self.best()?;
        let is_sure = best.verdict() == Verdict::Accept && (self.revised.is_some() || best.is_settled());
        match best.open_text().filter(|_| !is_sure || best.is_nothing()) {
            Some(text) => Some(text.to_owned()),
            None if best.is_empty() => None,
            None => {
                let text = best.spotted.text();
                Some(if is_sure && !text.is_empty() { text } else { Self::UNSURE.to_owned() })
            }
        }
    }

    /// Understands it again in the `situation` in which it was really said.
    ///
    /// A second opinion prunes hypotheses that lead to the same decision, and stops early once it is sure. So it is
    /// kept only if the same hypotheses still agree, and it either ran to its end or is still sure.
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
                let end = finished.utterance.end;
                let setting = Setting { recogniser: &recogniser, manner, dialect, needs_call: false };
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
