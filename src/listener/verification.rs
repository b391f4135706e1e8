//! Wake phrase verification: the second opinion on a call that may have been other words, such as "commuter" or "our
//! computer".
//!
//! Whisper transcribes the call. Other words disprove it only if they also fit the streaming model's scores better,
//! since Whisper misspells many a real call.

use crate::language::{Dictionary, Language};
use crate::speech::Scores;
use crate::speech::search::Chain;

/// To disprove a call, other words must score this much better than it does.
const BETTER: f32 = 2.0;
/// They must also score within this much of the greedy path.
const CREDIBLE: f32 = 8.0;

/// A call that is not beyond doubt.
#[derive(Clone)]
pub struct DoubtfulCall {
    pub phrase: String,
    /// The samples from a little before the call to a little after.
    pub sound: Vec<f32>,
    /// The streaming model's scores for the call, with any greeting.
    pub scores: Scores,
    /// The score of the phrase's forced alignment with them.
    pub score: f32,
    /// Something was said just before the phrase, in the same voice.
    pub has_lead: bool,
    /// That lead fits no greeting well.
    pub has_poor_greeting: bool,
    /// The phrase or its greeting fits poorly. Such a call is dropped if there is no Whisper to verify it, and can
    /// never confirm a guarded command.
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
    /// Whether `heard`, Whisper's unconstrained transcript of the sound, shows that this was no call.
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
