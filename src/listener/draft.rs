//! The utterance that is being followed: its search, and how it read at its last pause.

use std::sync::Arc;
use std::time::Duration;

use super::ear::Ear;
use super::ending::{last_pause_after, pause_after};
use super::finished::{Finished, TAIL};
use super::lead::LOOK_BACK;
use super::phase::Utterance;
use super::sentence::Sentence;
use crate::audio::seconds;
use crate::decide::TUNING;
use crate::recognition::{Recogniser, Situation, Transcript};

/// Speech that stays this many dB under a call is in another voice.
const OTHER_VOICE: f32 = 5.0;
/// With no wake phrase, talk that goes on after a command is heard as after a call this many dB louder than that
/// command.
const NEXT_SPEAKER: f32 = 6.0;

pub struct Draft {
    pub sentence: Sentence,
    /// The utterance as it stood at its last pause.
    pub reading: Option<Finished>,
    /// It began before the utterance before it had its result.
    is_provisional: bool,
    /// The time that has gone into it.
    pub compute: Duration,
    /// The peak level of the last speaker, while fainter talk goes on without a break.
    pub last_speaker: Option<f32>,
    /// The stream ends with the utterance, so nothing can be added to that afterwards.
    pub is_relayed: bool,
}

impl Draft {
    pub fn new(recogniser: &Recogniser) -> Self {
        Self {
            sentence: Sentence::new(recogniser.home.language.inventory().units()),
            reading: None,
            is_provisional: false,
            compute: Duration::ZERO,
            last_speaker: None,
            is_relayed: false,
        }
    }

    /// Turns to a new utterance.
    pub fn open(&mut self, ear: &Ear, utterance: &Utterance, is_provisional: bool) {
        self.search_from(ear, utterance);
        self.reading = None;
        self.is_provisional = is_provisional;
        self.compute = Duration::ZERO;
    }

    /// Starts the search again, at the start of `utterance`.
    pub fn search_from(&mut self, ear: &Ear, utterance: &Utterance) {
        let start = utterance.call().map_or(utterance.start, |call| call.span.start);
        let before = ear.steps(start.saturating_sub(LOOK_BACK)..start).filter(|(_, step, _)| step.has_unit);
        // The same voice, or a louder one, is an earlier utterance.
        let is_other = |level: f32| utterance.caller().is_some_and(|caller| level < caller - OTHER_VOICE);
        let levels: Vec<f32> = before.map(|(_, step, _)| step.level).collect();
        let follows_talk = levels.len() >= TUNING.fewest_units && levels.into_iter().all(is_other);
        self.sentence.begin(utterance.start, utterance.caller(), follows_talk || self.last_speaker.is_some());
    }

    /// Reads `utterance` up to now. The `situation` comes with the time of the position 0.
    pub fn read(
        &mut self,
        ear: &Ear,
        recogniser: &Arc<Recogniser>,
        utterance: Utterance,
        situation: Situation,
    ) -> Finished {
        let (n_best, scores) = self.sentence.read(ear, recogniser);
        let extent = self.sentence.extent();
        let at = |position: u64| situation.time.0 + seconds(position);
        let time = (at(utterance.span().start), at(extent.end.unwrap_or(utterance.start)));
        let is_speech =
            |heard: &Transcript| extent.loud.is_some() || heard.span().is_some() && self.last_speaker.is_none();
        let transcript = Transcript::new(recogniser, scores, &n_best, Situation { time, ..situation });
        let transcript = transcript.filter(is_speech);
        let pause =
            transcript.as_ref().map_or(TUNING.pause, if self.is_relayed { last_pause_after } else { pause_after });
        Finished::new(utterance, transcript, pause, &self.sentence, ear)
    }

    /// Ends the utterance, and gives its last reading.
    pub fn close(&mut self, ear: &Ear, needs_call: bool) -> Option<Finished> {
        let finished = Finished { compute: self.compute, is_provisional: self.is_provisional, ..self.reading.take()? };
        let goes_on = ear.voice.is_some_and(|voice| voice.voice_end > finished.utterance.end + TAIL);
        self.last_speaker =
            self.last_speaker.or(goes_on.then(|| self.sentence.peak() + NEXT_SPEAKER)).filter(|_| !needs_call);
        Some(finished)
    }
}
