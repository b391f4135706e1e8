//! The wake phrase, as a score on a short window of sound.

use crate::audio::millis;
use crate::language::Language;
use crate::speech::{Opening, Recogniser};
use crate::spotting::Grammar;

/// The sound that is scored at a time.
pub const WINDOW: usize = millis(1900);
/// How far the window moves on through running talk.
pub const HOP: usize = millis(500);
/// Below this log-probability a phrase's spelling is not even looked for.
pub const FLOOR: f32 = -60.0;

/// The first recogniser passes a window on if it is within this of the threshold.
const FIRST_LOOK: f32 = 3.5;
/// It needs no second opinion above this log-probability.
const CERTAIN: f32 = -0.7;

struct Phrase {
    grammar: Grammar,
    /// The least mean log-probability, over the recognisers, that wakes.
    threshold: f32,
}

/// The phrases that address the unit.
pub struct WakePhrases(Vec<Phrase>);

/// A rare phrase scores lower both when it is said and when it is not.
/// `prior` is its log-probability on silence, which tells how rare it is.
fn threshold(prior: f32) -> f32 {
    (-3.0 + 0.25 * (prior + 14.0)).clamp(-7.5, -2.5)
}

impl WakePhrases {
    pub fn new(phrases: &[String], language: &Language, recogniser: &mut impl Recogniser) -> Self {
        let calibrate = |phrase: &String| {
            let grammar = Grammar::of_phrase(language, phrase);
            recogniser.listen(&[0.0; WINDOW]);
            let prior = recogniser.opening(&grammar, FLOOR).map_or(FLOOR, |opening| opening.score);
            tracing::debug!(phrase, prior, threshold = threshold(prior));
            Phrase { grammar, threshold: threshold(prior) }
        };
        Self(phrases.iter().map(calibrate).collect())
    }

    /// The index of the phrase that `window` begins with, if any.
    pub fn find(&self, window: &[f32], recognisers: &mut [impl Recogniser]) -> Option<usize> {
        let (first, others) = recognisers.split_first_mut()?;
        first.listen(window);
        self.0.iter().position(|Phrase { grammar, threshold }| {
            let Some(Opening { score, .. }) = first.opening(grammar, threshold - FIRST_LOOK) else { return false };
            let second = others.first_mut().filter(|_| score < CERTAIN).map_or(score, |second| {
                second.listen(window);
                second.opening(grammar, 2.0 * threshold).map_or(FLOOR, |opening| opening.score)
            });
            tracing::trace!(score, second, threshold);
            score.midpoint(second) >= *threshold
        })
    }

    pub fn grammar(&self, index: usize) -> &Grammar {
        &self.0[index].grammar
    }
}
