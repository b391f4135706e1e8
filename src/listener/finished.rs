//! An utterance that is over. It holds its own sound, so that another thread can work on it.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::decoder::Decoder;
use super::endpointing::may_be_extended;
use super::front_end::FrontEnd;
use super::phase::{Reading, Utterance};
use super::verification::DoubtfulCall;
use crate::affect::Timbre;
use crate::audio::millis;
use crate::recognition::{SecondPass, Transcript};

/// Sound before the first word, and after the last, that belongs to the utterance.
pub const TAIL: u64 = millis(200) as u64;
/// The same after the last word in noise.
const NOISY_TAIL: u64 = millis(320) as u64;

/// The most speech before the first unit that may have been missed.
const MOST_MISSED: u64 = millis(800) as u64;

/// An utterance that is over, with all that is needed to decide on it.
#[derive(Clone)]
pub struct Finished {
    pub(super) utterance: Utterance,
    /// The wake phrase that it opened with.
    pub(super) wake: Option<String>,
    /// Its call, if a second opinion is to verify that.
    pub(super) doubt: Option<DoubtfulCall>,
    /// The call has proved to be other words.
    pub(super) is_false_wake: bool,
    /// `None` if nothing was said.
    pub(super) transcript: Option<Transcript>,
    /// The position of `sound`, from which the words' times count.
    pub(super) origin: u64,
    pub(super) sound: Vec<f32>,
    pub(super) timbre: Box<Timbre>,
    /// The part of `sound` in which the caller speaks.
    pub(super) speech: Range<usize>,
    /// Somebody else was talking too.
    pub(super) has_talk: bool,
    /// None of it was as loud as the call.
    pub(super) is_faint: bool,
    /// It was ended by so short a pause that more may follow.
    pub(super) may_be_extended: bool,
    /// It was read in a dialogue that has moved on since.
    pub(super) is_provisional: bool,
    /// The processing time that has gone into it.
    pub(super) compute: Duration,
    /// How often the listener had been reset.
    pub(super) epoch: u64,
}

impl std::fmt::Debug for Finished {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.utterance.fmt(f)
    }
}

impl Finished {
    /// Takes a snapshot of `utterance` and its sound. `pause` is the silence that will end it, in samples.
    pub(super) fn new(
        mut utterance: Utterance,
        transcript: Option<Transcript>,
        pause: u64,
        decoder: &Decoder,
        front_end: &FrontEnd,
    ) -> Self {
        let (origin, extent) = (decoder.start(), decoder.extent());
        let words = transcript.as_ref().and_then(Transcript::span).map(|span| origin + span.start..origin + span.end);
        utterance
            .take(Reading { end: words.as_ref().map(|words| decoder.sound_end(front_end, words.end)), pause }, extent);

        let first = [&words, &extent.loud].into_iter().flatten().map(|span| span.start).min().unwrap_or(origin);
        let end = extent.end.filter(|_| !decoder.has_talk()).map_or(utterance.end, |end| end.max(utterance.end));
        // A second opinion may make out words at either end in which the streaming model heard no unit.
        let voice_end =
            front_end.voice.filter(|_| !decoder.has_talk()).map_or(0, |voice| voice.voice_end.saturating_sub(TAIL));
        let first = decoder.core().start.clamp(first.saturating_sub(MOST_MISSED), first);
        let end = decoder.core().end.max(voice_end).clamp(end, end + MOST_MISSED / 2);
        let sound = front_end.sound(origin..end + if front_end.is_noisy() { NOISY_TAIL } else { TAIL }).to_vec();
        let may_be_extended = transcript.as_ref().is_some_and(|heard| may_be_extended(heard, pause));
        Self {
            wake: None,
            doubt: None,
            is_false_wake: false,
            speech: (first.saturating_sub(origin + TAIL) as usize).min(sound.len())..sound.len(),
            timbre: Box::new(front_end.timbre(first.saturating_sub(TAIL).max(origin)..end)),
            has_talk: decoder.has_talk(),
            is_faint: extent.loud.is_none(),
            may_be_extended: may_be_extended && !decoder.has_talk(),
            is_provisional: false,
            compute: Duration::ZERO,
            epoch: 0,
            utterance,
            transcript,
            origin,
            sound,
        }
    }

    /// Whether it can be decided on without a second opinion.
    pub(super) fn is_settled(&self) -> bool {
        // After a lone wake phrase the speaker is waiting for the tone.
        let is_lone_call = |transcript: &Transcript| self.wake.is_some() && transcript.is_empty();
        self.transcript.as_ref().is_none_or(|heard| is_lone_call(heard) || heard.is_settled() && self.doubt.is_none())
    }

    /// Gets a second opinion on it, if it needs one.
    pub fn revise(&mut self, second_pass: &mut impl SecondPass) {
        let began = Instant::now();
        if self.is_settled() {
            return;
        }
        let Some(transcript) = &mut self.transcript else { return };
        if let Some(call) = &self.doubt {
            let heard = second_pass.transcribe(transcript.recogniser(), &call.sound);
            self.is_false_wake = heard
                .map_or(call.is_poor, |heard| call.is_disproved_by(&transcript.recogniser().home.language, &heard));
        }
        if !self.is_false_wake && !transcript.is_settled() {
            second_pass.revise(transcript, &self.sound[self.speech.clone()]);
        }
        self.compute += began.elapsed();
    }
}
