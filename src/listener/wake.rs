//! The wake phrase, as a score on a short window of sound.

use std::ops::Range;

use super::lead::without_greetings;
use crate::audio::{PRE_ROLL, millis};
use crate::language::{Language, Phone, distance};
use crate::speech::{Lead, Recogniser, Word};
use crate::spotting::Grammar;

/// Below this log-probability a phrase's spelling is not even looked for.
pub const FLOOR: f32 = -60.0;
/// The first recogniser passes a window on if it is within this of the threshold.
const FIRST_LOOK: f32 = 3.5;
/// A greeting is taken to be there if it makes the phrase this much likelier.
const GREETED: f32 = 1.0;
/// It needs no second opinion above this log-probability.
const CERTAIN: f32 = -0.7;
/// No threshold is above the first of these in noise, which lowers every score, or where the second recogniser
/// gives the phrase the second.
const LENIENT: f32 = -4.5;
const LIKELY: f32 = -2.0;
/// The log-probability in talk of a phrase that the recogniser spells as readily as any other word.
const COMMON: f32 = -16.0;
/// What one phone of a phrase takes, said briskly and said slowly.
const BRISK_PHONE: usize = millis(45);
const SLOW_PHONE: usize = millis(110);

struct Phrase {
    bare: Grammar,
    greeted: Grammar,
    /// The least mean log-probability, over the recognisers, that wakes.
    threshold: f32,
    phones: Vec<Phone>,
    /// How much less readily than a common word the recogniser spells it, in log-probability.
    rarity: f32,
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
    /// A greeting comes before it.
    pub is_greeted: bool,
    /// The window holds no other word.
    pub is_alone: bool,
}

/// What the sound around a window is like.
#[derive(Clone, Copy)]
pub struct Surroundings {
    pub is_noisy: bool,
    /// No voice is heard just before it.
    pub follows_quiet: bool,
}

/// A call, and how sure the recognisers are of it.
pub struct Found {
    pub call: Call,
    /// Nothing else could have been said first.
    pub is_certain: bool,
}

/// A rare phrase scores lower both when it is said and when it is not.
/// `in_talk` is its mean log-probability where it is not said.
fn threshold(in_talk: f32) -> f32 {
    (-5.1 + 0.25 * (in_talk + 17.0)).clamp(-8.5, -3.5)
}

fn phones_of(language: &Language, text: &str) -> Vec<Phone> {
    language.phones(language.fold(text).iter().map(String::as_str))
}

/// The run of words that sounds most like `phrase`, and how far it is from it, from 0 to 1.
pub fn locate(language: &Language, words: &[Word], phrase: &[Phone]) -> Option<(Range<usize>, f32)> {
    let spoken: Vec<Vec<Phone>> = words.iter().map(|word| phones_of(language, &word.text)).collect();
    let runs = (0..words.len()).flat_map(|first| (first + 1..=words.len()).map(move |end| first..end));
    runs.map(|run| (run.clone(), distance(phrase, &spoken[run].concat()))).min_by(|a, b| a.1.total_cmp(&b.1))
}

impl Phrase {
    fn grammar(&self, is_greeted: bool) -> &Grammar {
        if is_greeted { &self.greeted } else { &self.bare }
    }

    /// Whether the recogniser, which gave the phrase this `score`, finds a word like it likelier: "commuter".
    /// The phrase's own beginning is no rival, since a window may end inside the phrase.
    fn has_rival(&self, language: &Language, recogniser: &mut impl Recogniser, score: f32) -> bool {
        let words = recogniser.transcribe(&self.bare, Lead::None, false).free.words;
        let Some((run, _)) = locate(language, &words, &self.phones) else { return false };
        let text: String = words[run.clone()].iter().map(|word| word.text.as_str()).collect();
        let own: f32 = words[..run.end].iter().map(|word| word.score).sum();
        without_greetings(language, &words[..run.start]).is_empty()
            && !self.phones.starts_with(&phones_of(language, &text))
            && own > score + self.rarity
    }
}

impl WakePhrases {
    pub fn new(phrases: &[String], language: &Language, recogniser: &mut impl Recogniser) -> Self {
        let phones = || phrases.iter().map(|phrase| phones_of(language, phrase).len());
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
            Phrase {
                bare: grammar,
                greeted: Grammar::of_greeted(language, phrase),
                threshold: threshold(in_talk),
                phones: phones_of(language, phrase),
                rarity: (COMMON - in_talk).max(0.0),
            }
        };
        Self { phrases: phrases.iter().map(calibrate).collect(), shortest, longest }
    }

    /// The phrase that `window` begins with, if any.
    pub fn find(
        &self,
        language: &Language,
        window: &[f32],
        Surroundings { is_noisy, follows_quiet }: Surroundings,
        recognisers: &mut [impl Recogniser],
    ) -> Option<Found> {
        let (first, others) = recognisers.split_first_mut()?;
        first.listen(window);
        self.phrases.iter().enumerate().find_map(|(index, phrase)| {
            let lenient = phrase.threshold.min(LENIENT);
            let bare = first.opening(&phrase.bare, lenient - FIRST_LOOK);
            // A search of its own, since the greetings would crowd the phrase out of the beam.
            // In the midst of talk it is spared, unless the window already sounds like the phrase.
            let floor = bare.as_ref().map(|bare| bare.score + GREETED).or(follows_quiet.then_some(lenient));
            let greeted = floor.and_then(|floor| first.opening(&phrase.greeted, floor));
            let (is_greeted, opening) = (greeted.is_some(), greeted.or(bare)?);
            let (grammar, score) = (phrase.grammar(is_greeted), opening.score);
            let is_certain = score >= CERTAIN;
            let mut judge = others.first_mut().filter(|_| !is_certain);
            let second = judge.as_mut().map_or(score, |judge| {
                judge.listen(window);
                judge.opening(grammar, 2.0 * lenient).map_or(FLOOR, |opening| opening.score)
            });
            let threshold = if is_noisy || second >= LIKELY { lenient } else { phrase.threshold };
            tracing::trace!(score, second, threshold, is_greeted);
            if score.midpoint(second) < threshold
                || judge.is_some_and(|judge| second < CERTAIN && phrase.has_rival(language, judge, second))
            {
                return None;
            }
            Some(Found { call: Call { phrase: index, is_greeted, is_alone: first.ends_after(&opening) }, is_certain })
        })
    }

    pub fn phones(&self, index: usize) -> &[Phone] {
        &self.phrases[index].phones
    }

    pub fn grammar(&self, call: Call) -> &Grammar {
        self.phrases[call.phrase].grammar(call.is_greeted)
    }
}
