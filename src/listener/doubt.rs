//! The second opinion on a call that may have been other words: "commuter", "our computer".
//!
//! Whisper says what it hears there. That disproves the call only if the streaming model's scores fit it better too,
//! since Whisper misspells many a real call.

use crate::language::{Dictionary, Language};
use crate::speech::Scores;
use crate::speech::search::Chain;

/// A rival must fit this much better than the call, and score at most the next under the greedy path.
const BETTER: f32 = 2.0;
const CREDIBLE: f32 = 8.0;

/// A call that is not beyond doubt.
#[derive(Clone)]
pub struct DoubtfulCall {
    pub phrase: String,
    /// From a little before it to a little after.
    pub sound: Vec<f32>,
    /// Its own steps, a greeting's included.
    pub scores: Scores,
    /// How well it fits them.
    pub score: f32,
    /// Something was said just before the phrase, in the same voice; and whether it fits no greeting well.
    pub has_lead: bool,
    pub has_poor_greeting: bool,
    /// It fits poorly for the room's noise, or its greeting does. Only Whisper could speak for it, and it releases no
    /// guard.
    pub is_poor: bool,
}

/// `lead` less the greetings at its end.
fn without_greetings<'a>(language: &Language, mut lead: &'a [String]) -> &'a [String] {
    let greetings: Vec<Vec<String>> = language.common.greetings.iter().map(|one| language.fold(one)).collect();
    while let Some(rest) = greetings.iter().filter_map(|one| lead.strip_suffix(&one[..])).min_by_key(|rest| rest.len())
    {
        lead = rest;
    }
    lead
}

impl DoubtfulCall {
    /// `heard` is an open transcript of the sound.
    pub fn is_disproved_by(&self, language: &Language, heard: &str) -> bool {
        let (heard, phrase) = (language.fold(heard), language.fold(&self.phrase));
        if let Some(at) = heard.windows(phrase.len()).position(|run| run == phrase) {
            return self.has_lead && !without_greetings(language, &heard[..at]).is_empty();
        }
        if self.has_poor_greeting {
            return true;
        }
        let mut dictionary = Dictionary::new(language);
        let words: Vec<_> = heard.chunks(1).map(|word| dictionary.phrase(word)).collect();
        // The sound goes on into the next word, so any number of the first words may be the rival.
        let rivals = (1..=words.len()).filter_map(|count| Chain::new(&words[..count]).align(&self.scores));
        let rival = rivals.map(|alignment| alignment.score()).fold(f32::MIN, f32::max);
        rival > self.score + BETTER && rival > -CREDIBLE
    }
}
