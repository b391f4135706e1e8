//! From an N-best lattice, or typed text, to scored and timed key concepts.
//!
//! The steps follow section III.A of Jia et al., "Intention Understanding Based on Multi-source
//! Information Integration for Chinese Mandarin Spoken Commands": keywords are found in each
//! hypothesis (`segment`), what is left is rescanned by sound (`rescan`), and the hypotheses vote
//! (`vote`, `cooccurrence`). Before the vote, the free path may overrule a forced span (`veto`).

mod cooccurrence;
mod grammar;
mod keyword;
mod prior;
mod rescan;
mod segment;
mod veto;
mod vote;

use std::sync::Arc;

pub use self::grammar::Grammar;
pub use self::keyword::{Keyword, Stress};
use self::rescan::Names;
use self::segment::Homophones;
use crate::home::{Entry, Home, Origin};
use crate::language::Role;
use crate::speech::{Hypothesis, NBest, Word};

/// The most characters in a sentence.
pub const MAX_SENTENCE: usize = 1000;
/// What a held reading gains, in log-odds, by having the names of the free one.
const AGREEMENT: f32 = 1.0;
/// The weight of a smaller recogniser's opinion, and its log-odds against a reading that it did not find.
const EARLIER_WEIGHT: f32 = 0.5;
const UNSUPPORTED: f32 = -6.0;

/// How keywords are got from speech. All but the last exist to be compared with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub enum Method {
    /// Exact matches in the free transcript.
    OneBest,
    /// Exact matches in a free N-best list, which votes.
    NBest,
    /// The same, with the rescan by sound.
    Rescan,
    /// The same on a search held to the home's words, with the free path's veto.
    #[default]
    Held,
}

/// One way to read an utterance.
#[derive(Debug, Clone)]
pub struct Reading {
    /// Every word, in order.
    pub keywords: Vec<Keyword>,
    /// Its probability as a share of the best reading's.
    pub odds: f32,
}

/// What was spotted in one utterance.
#[derive(Debug, Clone)]
pub struct Spotted {
    /// The best reading.
    pub best: Vec<Keyword>,
    /// Readings that differ from it in one span and were not dropped, the likeliest first.
    pub rivals: Vec<Reading>,
    /// The free transcript. Empty for typed text.
    pub free: Vec<Keyword>,
    /// From 0 to 1.
    pub confidence: f32,
    /// How near the best reading came to the free path's veto: 0 if they agree, over 1 if it was overruled.
    pub strain: f32,
    /// Why other readings lost, for people.
    pub notes: Vec<String>,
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

    /// Typed text is a lattice of one certain hypothesis.
    pub fn spot_text(&self, text: &str) -> Spotted {
        let typed =
            Hypothesis { words: vec![Word { text: text.to_owned(), ..Word::default() }], ..Hypothesis::default() };
        let mut notes = Vec::new();
        let keywords = self.names.rescan(&self.home, segment::keywords(&self.home, &typed, None), &mut notes);
        vote::vote(&self.home, vec![(keywords, 0.0)], notes)
    }

    /// Whether nothing was said but the wake phrase and hesitations.
    pub fn is_only_wake(&self, spotted: &Spotted) -> bool {
        let hesitates = |entry: &Entry| {
            entry.roles.any(&[Role::Wake, Role::Filler]) && !entry.roles.has(Role::Yes) && !entry.is_action()
        };
        spotted.best.iter().all(|keyword| keyword.entry.is_some_and(|id| hesitates(&self.home.lexicon[id])))
    }

    /// Whether the last word leads on to another: "and", "to", "except".
    pub fn dangles(&self, spotted: &Spotted) -> bool {
        use Role::*;
        let last_words = [&spotted.best, &spotted.free].map(|reading| reading.last().and_then(|last| last.entry));
        last_words.into_iter().flatten().map(|id| &self.home.lexicon[id]).any(|last| {
            let leads_on = last.roles.any(&[And, But, To, By, At, In, Except, Correction, Article, PercentBefore]);
            leads_on && !last.is_action() && !last.roles.has(Pronoun)
        })
    }

    /// Lets an earlier recogniser's held readings weigh on a later one's: names that both found gain.
    pub fn pool(&self, later: &mut NBest, earlier: &NBest) {
        let Some(best) = earlier.held.first().map(|first| first.score) else { return };
        let names = |one: &Hypothesis| self.names_in(&segment::keywords(&self.home, one, Some(&self.homophones)));
        let known: Vec<_> = earlier.held.iter().map(|one| (names(one), one.score - best)).collect();
        for one in &mut later.held {
            let own = names(one);
            let support = known.iter().find(|(other, _)| *other == own).map_or(UNSUPPORTED, |(_, behind)| *behind);
            one.score += EARLIER_WEIGHT * support;
        }
        later.held.sort_by(|a, b| b.score.total_cmp(&a.score));
    }

    /// The meanings of a reading's names and unknown words. A lesser witness is heard on these alone, so that it
    /// breaks no tie between numbers, operations or negations.
    fn names_in(&self, reading: &[Keyword]) -> Vec<String> {
        let is_name = |entry: &Entry| entry.origin > Origin::Pack || entry.thing.is_some();
        (reading.iter())
            .filter(|word| word.is_unknown() || word.entry.is_some_and(|id| is_name(&self.home.lexicon[id])))
            .map(|word| word.meaning(&self.home))
            .collect()
    }

    /// Spots the keywords of what was heard.
    pub fn spot(&self, heard: &NBest, method: Method) -> Spotted {
        let home = &*self.home;
        let by_sound = matches!(method, Method::Rescan | Method::Held).then_some(&self.homophones);
        let mut notes = Vec::new();
        let read = |hypothesis: &Hypothesis| segment::keywords(home, hypothesis, by_sound);
        let free = read(&heard.free);
        let mut lattice: Vec<_> =
            heard.held.iter().filter(|_| method != Method::OneBest).map(|held| (read(held), held.score)).collect();
        let freely_named = self.names_in(&free);
        for (_, score) in lattice.iter_mut().filter(|(keywords, _)| self.names_in(keywords) == freely_named) {
            *score += AGREEMENT;
        }
        let mut strain = None;
        for ((keywords, _), held) in lattice.iter_mut().zip(&heard.held).filter(|_| method == Method::Held) {
            // Only what happens to the best hypothesis is worth telling.
            let mut said = Vec::new();
            let notes = if strain.is_none() { &mut notes } else { &mut said };
            strain.get_or_insert(veto::apply(
                home,
                (&free, heard.free.end_score),
                heard.free_loops,
                (keywords, held.end_score),
                notes,
            ));
        }
        if lattice.is_empty() {
            lattice.push((free.clone(), heard.free.score));
        }
        for (keywords, _) in lattice.iter_mut().filter(|_| by_sound.is_some()) {
            *keywords = self.names.rescan(home, std::mem::take(keywords), &mut notes);
        }
        Spotted { strain: strain.unwrap_or(0.0), free, ..vote::vote(home, lattice, notes) }
    }
}
