//! The wake phrase, as a score on a short window of sound.

use crate::audio::{AudioFile, millis, read_all};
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

/// Synthetic talk that holds nobody's wake phrase.
const TALK: &[u8] = include_bytes!("../../assets/talk.ogg");

/// A rare phrase scores lower both when it is said and when it is not.
/// `in_talk` is its mean log-probability where it is not said.
fn threshold(in_talk: f32) -> f32 {
    (-3.6 + 0.25 * (in_talk + 17.0)).clamp(-7.0, -3.0)
}

impl WakePhrases {
    pub fn new(phrases: &[String], language: &Language, recogniser: &mut impl Recogniser) -> Self {
        let talk = AudioFile::from_bytes("talk", TALK).and_then(read_all).expect("the built-in recording is tested");
        let calibrate = |phrase: &String| {
            let grammar = Grammar::of_phrase(language, phrase);
            let score = |window: &[f32]| {
                recogniser.listen(window);
                recogniser.opening(&grammar, FLOOR).map_or(FLOOR, |opening| opening.score)
            };
            let in_talk = talk.windows(WINDOW).step_by(HOP).take(3).map(score).sum::<f32>() / 3.0;
            tracing::debug!(phrase, in_talk, threshold = threshold(in_talk));
            Phrase { grammar, threshold: threshold(in_talk) }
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
