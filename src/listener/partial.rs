//! The *partial result* of the utterance that is being followed: what had been understood at its last pause.
//!
//! The utterance is read at every pause. If no more words come, the last partial result becomes the final one.

use std::sync::Arc;
use std::time::Duration;

use super::decoder::Decoder;
use super::endpointing::{pause_after, satellite_pause_after};
use super::finished::{Finished, TAIL};
use super::front_end::FrontEnd;
use super::lead::LOOK_BACK;
use super::phase::Utterance;
use crate::decide::TUNING;
use crate::recognition::{Recogniser, Situation, Transcript};

/// Speech that stays this many dB under a call is in another voice.
const OTHER_VOICE: f32 = 5.0;
/// With no wake phrase, talk may run on after a command. The next caller is then expected this many dB louder than that
/// command, so that the talk is not taken for another.
const NEXT_SPEAKER: f32 = 6.0;

/// The decoder, and its latest result.
pub struct Partial {
    pub decoder: Decoder,
    /// The utterance as it stood at its last pause.
    pub latest: Option<Finished>,
    /// The utterance began while an earlier one was still handed out, so the dialogue may change before it is decided
    /// on.
    is_provisional: bool,
    /// The processing time that has gone into the utterance.
    pub compute: Duration,
    /// The level in dB that the next caller is expected at, while talk runs on after a command. See [`NEXT_SPEAKER`].
    pub last_speaker: Option<f32>,
    /// The stream is a satellite's and ends with the utterance, so no afterthought can follow.
    pub is_relayed: bool,
}

impl Partial {
    pub fn new(recogniser: &Recogniser) -> Self {
        Self {
            decoder: Decoder::new(recogniser.home.language.inventory().units()),
            latest: None,
            is_provisional: false,
            compute: Duration::ZERO,
            last_speaker: None,
            is_relayed: false,
        }
    }

    /// Turns to a new utterance.
    pub fn open(&mut self, front_end: &FrontEnd, utterance: &Utterance, is_provisional: bool) {
        self.search_from(front_end, utterance);
        self.latest = None;
        self.is_provisional = is_provisional;
        self.compute = Duration::ZERO;
    }

    /// Starts the search again, at the start of `utterance`.
    pub fn search_from(&mut self, front_end: &FrontEnd, utterance: &Utterance) {
        let start = utterance.call().map_or(utterance.start, |call| call.span.start);
        let before = front_end.steps(start.saturating_sub(LOOK_BACK)..start).filter(|(_, step, _)| step.has_unit);
        // Speech as loud as the caller is their own earlier utterance, and not background talk.
        let is_other = |level: f32| utterance.caller().is_some_and(|caller| level < caller - OTHER_VOICE);
        let levels: Vec<f32> = before.map(|(_, step, _)| step.level).collect();
        let follows_talk = levels.len() >= TUNING.fewest_units && levels.into_iter().all(is_other);
        self.decoder.begin(utterance.start, utterance.caller(), follows_talk || self.last_speaker.is_some());
    }

    /// Reads `utterance` up to now. `situation` is given the positions at which it began and ended.
    pub fn read(
        &mut self,
        front_end: &FrontEnd,
        recogniser: &Arc<Recogniser>,
        utterance: Utterance,
        situation: impl FnOnce(u64, u64) -> Situation,
    ) -> Finished {
        let (n_best, scores) = self.decoder.read(front_end, recogniser);
        let extent = self.decoder.extent();
        let situation = situation(utterance.span().start, extent.end.unwrap_or(utterance.start));
        let is_speech =
            |heard: &Transcript| extent.loud.is_some() || heard.span().is_some() && self.last_speaker.is_none();
        let transcript = Transcript::new(recogniser, scores, &n_best, situation).filter(is_speech);
        let pause =
            transcript.as_ref().map_or(TUNING.pause, if self.is_relayed { satellite_pause_after } else { pause_after });
        Finished::new(utterance, transcript, pause, &self.decoder, front_end)
    }

    /// Ends the utterance, and gives its last partial result.
    pub fn close(&mut self, front_end: &FrontEnd, needs_call: bool) -> Option<Finished> {
        let finished = Finished { compute: self.compute, is_provisional: self.is_provisional, ..self.latest.take()? };
        let goes_on = front_end.voice.is_some_and(|voice| voice.voice_end > finished.utterance.end + TAIL);
        self.last_speaker =
            self.last_speaker.or(goes_on.then(|| self.decoder.peak() + NEXT_SPEAKER)).filter(|_| !needs_call);
        Some(finished)
    }
}
