//! From an N-best list, or typed text, to timed keywords.
//!
//! A *keyword* is a phrase of the home's lexicon, a number, or an unknown word. A *key concept* is a keyword that names
//! a place, a device, an action or a number. *Units* here are folded words or Han characters.
//!
//! The steps follow section III.A of Jia et al., "Intention Understanding Based on Multi-source Information Integration
//! for Chinese Mandarin Spoken Commands" (*the paper*): keywords are found in each hypothesis (`segment`), what is left
//! is rescanned by sound (`rescan`), and the hypotheses vote (`vote`, `cooccurrence`).

mod cooccurrence;
mod homophones;
mod keyword;
mod rescan;
mod segment;
mod vote;

use std::sync::Arc;

use self::homophones::Homophones;
pub(crate) use self::homophones::{matches_by_sound, toneless};
pub use self::keyword::{Keyword, Stress, text_of};
use self::rescan::Names;
use crate::home::{Entry, Home};
use crate::language::Role;
use crate::speech::Word;

/// The most characters in a sentence.
pub const MAX_SENTENCE: usize = 1000;

/// What was spotted in one utterance.
#[derive(Debug, Clone)]
pub struct Spotted {
    /// Every word, in order.
    pub keywords: Vec<Keyword>,
    /// Why other readings lost, for people.
    pub notes: Vec<String>,
}

impl Spotted {
    /// Its words, run together.
    pub fn text(&self) -> String {
        let text: String = self.keywords.iter().flat_map(|one| &one.words).map(|word| word.text.as_str()).collect();
        text.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_end().to_owned()
    }
}

/// Finds one home's keywords.
pub struct Spotter {
    home: Arc<Home>,
    homophones: Homophones,
    names: Names,
}

impl Spotter {
    /// Indexes the home's words by sound.
    pub fn new(home: Arc<Home>) -> Self {
        Self { homophones: Homophones::new(&home), names: Names::new(&home), home }
    }

    /// The keywords of typed text.
    pub fn spot_text(&self, text: &str) -> Spotted {
        let typed = [Word { text: text.to_owned(), ..Word::default() }];
        self.rescan(segment::keywords(&self.home, &typed, None))
    }

    /// The keywords of one hypothesis. Han characters may stand for others of the same sound.
    pub fn segment(&self, words: &[Word]) -> Vec<Keyword> {
        segment::keywords(&self.home, words, Some(&self.homophones))
    }

    /// Looks for the home's names, by sound, among the words that matched nothing.
    pub fn rescan(&self, keywords: Vec<Keyword>) -> Spotted {
        let mut notes = Vec::new();
        Spotted { keywords: self.names.rescan(&self.home, keywords, &mut notes), notes }
    }

    /// Lets hypotheses vote where they differ. Each comes with its log-probability, the best first; there is at least
    /// one.
    pub fn vote(&self, n_best: &[(&Spotted, f32)]) -> Spotted {
        vote::vote(&self.home, n_best)
    }

    /// Whether nothing was said but the wake phrase and hesitations.
    pub fn is_only_wake(&self, spotted: &Spotted) -> bool {
        let hesitates = |entry: &Entry| {
            entry.roles.any(&[Role::Wake, Role::Filler]) && !entry.roles.has(Role::Yes) && !entry.is_action()
        };
        spotted.keywords.iter().all(|keyword| keyword.entry.is_some_and(|id| hesitates(&self.home.lexicon[id])))
    }

    /// Whether the last word leads on to another: "and", "to", "except".
    pub fn dangles(&self, spotted: &Spotted) -> bool {
        use Role::*;
        spotted.keywords.last().and_then(|last| last.entry).map(|id| &self.home.lexicon[id]).is_some_and(|last| {
            let leads_on = last.roles.any(&[And, But, To, By, At, In, Except, Correction, Article, PercentBefore]);
            leads_on && !last.is_action() && !last.roles.has(Pronoun)
        })
    }
}
