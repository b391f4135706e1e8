//! Whether a wake phrase opens its speaker's utterance.
//!
//! The *lead* is what was said just before the phrase. It may be nothing, a greeting, or another voice further off.
//! After any other word in the same voice, the phrase is part of a sentence: "is the computer on?"

use std::ops::Range;

use super::front_end::FrontEnd;
use crate::audio::{RATE, millis};
use crate::language::{Dictionary, Language};
use crate::speech::search::{Chain, Confusions, Pronunciation};
use crate::speech::{BLANK, Scores};

/// The sound before a phrase that its greeting and lead are looked for in.
pub const LOOK_BACK: u64 = millis(1500) as u64;
/// A word that ends this long before the phrase belongs to an earlier utterance.
const PAUSE: u64 = millis(400) as u64;
/// How far a unit's sound may start before the step where the model marks it.
const TIMING_ERROR: u64 = millis(60) as u64;
/// The lead's level is measured over this long before the phrase.
const SENTENCE: u64 = millis(1200) as u64;
/// The end of that time is left out, since it may hold the phrase's first syllable.
const SYLLABLE: u64 = millis(200) as u64;
/// Speech within so many dB of the phrase's peak is in the caller's voice.
const SAME_VOICE: f32 = 5.0;
/// An unstressed word of the caller's, such as "the", is within this many dB of that peak.
const UNSTRESSED: f32 = 9.0;
/// To count as the caller's, such a word must also be this many dB over the sound before it.
const OVER_ROOM: f32 = 10.0;
/// Sound this many dB under the peak is no part of the caller's speech.
const FAINT: f32 = 18.0;

/// The most that a greeting may score under the greedy path. People run it together with the phrase.
const GREETING: f32 = 10.0;
/// Where the blanks of some steps score this much under the greedy path in all, the steps hold a word.
const WORDS: f32 = 4.0;

/// A wake phrase after any of the pack's greetings.
pub struct Greetings(Chain);

impl Greetings {
    pub fn before(phrase: Vec<Pronunciation>, language: &Language, dictionary: &mut Dictionary) -> Self {
        let greetings = language.common.greetings.iter().flat_map(|one| dictionary.phrase(&language.fold(one)));
        Self(Chain::new(&[greetings.collect(), phrase]))
    }

    pub fn chain(&self) -> &Chain {
        &self.0
    }

    /// Checks that the phrase at `span`, which has this `score`, opens an utterance. Nothing before `earliest` counts.
    ///
    /// Returns where that utterance starts, and the cost of its greeting if it has one. `None` if the phrase is inside
    /// a sentence.
    pub fn opening(
        &self,
        front_end: &FrontEnd,
        confusions: &Confusions,
        span: Range<u64>,
        score: f32,
        earliest: u64,
    ) -> Option<(u64, Option<f32>)> {
        let level = front_end.endpointer.peak(span.clone());
        if !has_lead(front_end, earliest..span.start, level) {
            return Some((span.start, None));
        }
        // A greeting must explain the sound back to a pause, so only the starts after one are tried.
        let earlier = front_end.steps(span.start.saturating_sub(LOOK_BACK).max(earliest)..span.start).rev();
        let mut starts = earlier.filter(|(_, step, _)| step.has_unit).map(|(position, ..)| position);
        let start = starts.find(|start| !has_lead(front_end, earliest..*start, level))?;
        let mut scores = Scores::new(front_end.steps(start..span.end).next()?.2.len());
        for (.., row) in front_end.steps(start.saturating_sub(TIMING_ERROR)..span.end) {
            scores.push(&confusions.apply(row));
        }
        let greeted = self.0.align(&scores)?.score();
        (score - greeted <= GREETING).then_some((start, Some(score - greeted)))
    }
}

/// Whether a voice that peaks at `level` was saying words at the end of `before`.
fn has_lead(front_end: &FrontEnd, before: Range<u64>, level: f32) -> bool {
    let back = |samples: u64| before.end.saturating_sub(samples).max(before.start);
    let words: f32 = front_end
        .steps(back(PAUSE + SYLLABLE + TIMING_ERROR)..before.end)
        .map(|(.., scores)| -scores[usize::from(BLANK)])
        .sum();
    let sound = &front_end.endpointer;
    let last_word = sound.peak(back(PAUSE)..back(TIMING_ERROR));
    let sentence = sound.peak(back(SENTENCE)..back(SYLLABLE));
    let room = sound.peak(before.end.saturating_sub(3 * RATE as u64)..before.end.saturating_sub(PAUSE));
    let is_same_voice = last_word > level - FAINT && sentence > level - SAME_VOICE
        || last_word > (level - UNSTRESSED).max(room + OVER_ROOM);
    words > WORDS && is_same_voice
}
