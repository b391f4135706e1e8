//! What was said to one home, and how sure that is.
//!
//! The streaming search gives an *N-best list* of *hypotheses*, each a sequence of *terms*: words or names. Each
//! hypothesis is aligned with the sound, split into keywords and understood. Two hypotheses *agree* if they lead to the
//! same decision. Fitted weights rank them, and give the *confidence* that the best leads to what the speaker asked
//! for. A [`Transcript`] holds all this.
//!
//! If the confidence is too low, a [`SecondOpinion`] adds evidence in stages: the larger acoustic model decodes the
//! sound again, Whisper rescores the list, and at last Whisper does constrained decoding under the home's [`Grammar`].

mod confidence;
mod evidence;
mod grammar;
mod hypothesis;
mod opinion;
mod prior;
mod situation;
mod terms;
mod timing;
mod transcript;
mod writing;

use std::sync::Arc;

pub use self::grammar::Grammar;
pub use self::opinion::{SecondOpinion, SecondPass};
pub use self::situation::Situation;
pub use self::transcript::{Transcript, Verdict};
use crate::home::Home;
use crate::language::Dictionary;
use crate::speech::search::{Network, Search, Term};
use crate::speech::{Scores, Word};
use crate::spotting::Spotter;

/// The most hypotheses that a search gives.
const N_BEST: usize = 12;
/// How far their log-probability may be under the best's.
const N_BEST_WIDTH: f32 = 12.0;

/// How keywords are got from speech. The first three exist to be compared with `held`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, clap::ValueEnum)]
pub enum Method {
    /// Exact matches in the streaming search's best hypothesis.
    OneBest,
    /// Exact matches in its N-best list, which votes.
    NBest,
    /// The same, with the rescan by sound.
    Rescan,
    /// The same, with Whisper's rescoring and its held search where they are needed.
    #[default]
    Held,
    /// Every stage on every utterance, with its features in the result: the input for fitting the confidence.
    Evidence,
}

/// All that recognition knows of one home. Streams share it.
pub struct Recogniser {
    /// The home.
    pub home: Arc<Home>,
    /// Its words, for the streaming search.
    pub network: Network,
    /// Its words, for spotting.
    pub spotter: Spotter,
    method: Method,
}

impl Recogniser {
    /// Builds the search network of `home`.
    pub fn new(home: Arc<Home>, method: Method) -> Arc<Self> {
        let (network, spotter) = (terms::network(&home), Spotter::new(Arc::clone(&home)));
        Arc::new(Self { home, network, spotter, method })
    }

    /// The N-best list of a search through [`Self::network`], each as its terms' texts.
    pub fn n_best(&self, search: &mut Search) -> Vec<Vec<String>> {
        let texts = |terms: Vec<&Term>| terms.into_iter().map(|term| term.text.clone()).collect();
        search.n_best(&self.network, N_BEST, N_BEST_WIDTH).into_iter().map(texts).collect()
    }

    /// The N-best list of a whole utterance. It is never empty.
    pub fn search(&self, scores: &Scores) -> Vec<Vec<String>> {
        let mut search = Search::default();
        scores.rows().for_each(|row| search.step(&self.network, row));
        self.n_best(&mut search)
    }

    /// The words of some terms, with their times in `scores`. `None` if they cannot be said in so few steps.
    pub fn align(&self, terms: &[String], scores: &Scores) -> Option<Vec<Word>> {
        let language = &self.home.language;
        let (script, chain) = timing::Script::new(language, &mut Dictionary::new(language), terms);
        Some(script.timed(language, &chain.align(scores)?))
    }
}
