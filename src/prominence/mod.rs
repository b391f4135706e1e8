//! Which words were stressed.
//!
//! After Ning et al., "Multi-task Deep Learning for User Intention Understanding in Speech Interaction
//! Systems": sparse auto-encoders and an LSTM for each of sound and text, a shared LSTM with focus and
//! emphasis heads, and a tree-augmented naive Bayes network. A third head, our own, hears contrastive
//! stress. `models/prominence.md` is the model card.
//!
//! A word is *prominent* if it stands out in its sentence. The *focus* head says whether the word carries the
//! intention, the *emphasis* head whether it is strongly stressed, and the *contrast* head whether it is stressed
//! against the rest. The networks score syllables, and a word takes the mean of its syllables' logits.

pub(crate) mod bayes;
pub(crate) mod features;
pub(crate) mod network;

use self::bayes::BayesNet;
pub use self::features::Word;
use self::features::{Features, WordRates};
use self::network::{HEADS, Network, Trace};
use crate::home::ids::ids;
use crate::nn::lstm::{Int8Matrix, Matrix};
use crate::nn::weights::Weights;
use crate::prosody::{Frame, MAX_SYLLABLES};

/// A word is contrastively stressed if that head is at least this sure.
const CONTRAST_THRESHOLD: f32 = 0.7;

/// The Bayes network favours the words that usually take the accent, while people can stress any.
/// So the contrast head's log-odds, less those of an ordinary word, are added with this weight.
const CONTRAST_WEIGHT: f32 = 0.5;
/// The contrast head's log-odds for an ordinary word.
const USUAL_CONTRAST: f32 = -4.0;

ids! {
    /// The paper's "location": the varieties of speech that the model was trained on.
    Dialect { English = "en-us", German = "de", Mandarin = "zh" }
}

/// How one word was said.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stressed {
    /// The probability that it is prominent.
    pub prominence: f32,
    /// The probability that it is stressed against the rest, as in "the KITCHEN lamp".
    pub contrast: f32,
    /// The focus head's probability.
    pub focus: f32,
    /// The emphasis head's probability.
    pub emphasis: f32,
}

impl Stressed {
    /// Whether the word clearly has contrastive stress.
    pub fn is_contrastive(&self) -> bool {
        self.contrast >= CONTRAST_THRESHOLD
    }
}

/// The model and its working memory. It allocates nothing after it is made.
pub struct Prominence<M = Int8Matrix> {
    pub(crate) network: Network<M>,
    pub(crate) bayes: BayesNet,
    pub(crate) rates: WordRates,
    features: Features,
    trace: Trace,
    words: Vec<Stressed>,
}

impl Default for Prominence {
    fn default() -> Self {
        let weights = Weights::new(include_bytes!("../../models/prominence.safetensors"));
        Self::new(Network::load(&weights), BayesNet::load(&weights), WordRates(weights.get("word_rates")))
    }
}

impl<M: Matrix> Prominence<M> {
    pub(crate) fn new(network: Network<M>, bayes: BayesNet, rates: WordRates) -> Self {
        Self {
            network,
            bayes,
            rates,
            features: Features::default(),
            trace: Trace::default(),
            words: Vec::with_capacity(MAX_SYLLABLES),
        }
    }

    /// Scores each word, up to [`MAX_SYLLABLES`] syllables in all. With no `dialect`, the dialects are summed out.
    pub fn judge(&mut self, frames: &[Frame], words: &[Word], dialect: Option<Dialect>) -> &[Stressed] {
        self.features.extract(frames, words, &self.rates);
        self.network.forward(&self.features, &mut self.trace);
        self.words.clear();
        let mut logits = self.trace.heads.chunks_exact(HEADS);
        for word in self.features.syllables.chunk_by(|a, b| a.word == b.word) {
            let mut sums = [0.0; HEADS];
            for syllable in logits.by_ref().take(word.len()) {
                sums.iter_mut().zip(syllable).for_each(|(sum, logit)| *sum += logit);
            }
            let means = sums.map(|sum| sum / word.len() as f32);
            let [focus, emphasis, contrast] = means.map(network::sigmoid);
            let log_odds =
                self.bayes.log_odds(focus, emphasis, dialect) + CONTRAST_WEIGHT * (means[2] - USUAL_CONTRAST);
            self.words.push(Stressed { prominence: network::sigmoid(log_odds), contrast, focus, emphasis });
        }
        // Contrastive stress takes the accent from every other word.
        let strongest = self.words.iter().map(|word| word.contrast).fold(0.0, f32::max);
        for word in &mut self.words {
            word.prominence *= 1.0 - (strongest - word.contrast);
        }
        &self.words
    }
}
