//! The wake phrase, as a score on a short window of sound.

use crate::audio::{PRE_ROLL, millis};
use crate::language::Language;
use crate::speech::{Opening, Recogniser};
use crate::spotting::Grammar;

/// Below this log-probability a phrase's spelling is not even looked for.
pub const FLOOR: f32 = -60.0;
/// The first recogniser passes a window on if it is within this of the threshold.
const FIRST_LOOK: f32 = 3.5;
/// It needs no second opinion above this log-probability.
const CERTAIN: f32 = -0.7;
/// What one phone of a phrase takes, said briskly and said slowly.
const BRISK_PHONE: usize = millis(45);
const SLOW_PHONE: usize = millis(110);

struct Phrase {
    grammar: Grammar,
    /// The least mean log-probability, over the recognisers, that wakes.
    threshold: f32,
}

/// The phrases that address the unit.
pub struct WakePhrases {
    phrases: Vec<Phrase>,
    /// The least sound, pre-roll included, that can hold one of them.
    pub shortest: usize,
    /// The sound that is enough for any of them.
    pub longest: usize,
}

/// A wake phrase at the start of a window.
#[derive(Debug, Clone, Copy)]
pub struct Call {
    /// Its index.
    pub phrase: usize,
    /// The window holds no other word.
    pub is_alone: bool,
}

/// A rare phrase scores lower both when it is said and when it is not.
/// `in_talk` is its mean log-probability where it is not said.
fn threshold(in_talk: f32) -> f32 {
    (-5.1 + 0.25 * (in_talk + 17.0)).clamp(-8.5, -4.5)
}

impl WakePhrases {
    pub fn new(phrases: &[String], language: &Language, recogniser: &mut impl Recogniser) -> Self {
        let phones =
            || phrases.iter().map(|phrase| language.phones(language.fold(phrase).iter().map(String::as_str)).len());
        let shortest = PRE_ROLL + BRISK_PHONE * phones().min().unwrap_or(0);
        let longest = PRE_ROLL + SLOW_PHONE * phones().max().unwrap_or(0).clamp(8, 14);
        let calibrate = |phrase: &String| {
            let talk = crate::recordings::talk();
            let grammar = Grammar::of_phrase(language, phrase);
            let score = |window: &[f32]| {
                recogniser.listen(window);
                recogniser.opening(&grammar, FLOOR).map_or(FLOOR, |opening| opening.score)
            };
            let in_talk = talk.windows(millis(1900)).step_by(millis(500)).take(3).map(score).sum::<f32>() / 3.0;
            tracing::debug!(phrase, in_talk, threshold = threshold(in_talk));
            Phrase { grammar, threshold: threshold(in_talk) }
        };
        Self { phrases: phrases.iter().map(calibrate).collect(), shortest, longest }
    }

    /// The phrase that `window` begins with, if any.
    pub fn find(&self, window: &[f32], recognisers: &mut [impl Recogniser]) -> Option<Call> {
        let (first, others) = recognisers.split_first_mut()?;
        first.listen(window);
        self.phrases.iter().enumerate().find_map(|(phrase, Phrase { grammar, threshold })| {
            let opening = first.opening(grammar, threshold - FIRST_LOOK)?;
            let Opening { score, .. } = opening;
            let second = others.first_mut().filter(|_| score < CERTAIN).map_or(score, |second| {
                second.listen(window);
                second.opening(grammar, 2.0 * threshold).map_or(FLOOR, |opening| opening.score)
            });
            tracing::trace!(score, second, threshold);
            (score.midpoint(second) >= *threshold).then(|| Call { phrase, is_alone: first.ends_after(&opening) })
        })
    }

    pub fn grammar(&self, index: usize) -> &Grammar {
        &self.phrases[index].grammar
    }
}
