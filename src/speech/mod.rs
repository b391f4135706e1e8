//! The recogniser: samples in, a time-aligned N-best list out.
//!
//! It knows nothing of homes. What may be said reaches it as a [`Constraint`].

mod mel;
pub mod store;
pub mod whisper;

/// Limits what a search may spell. It is fed bytes, since a token can be part of a character.
pub trait Constraint {
    /// Where a reading has got to. Equal states have said the same and may go on the same way.
    type State: Clone + PartialEq;

    /// The state before any text.
    fn start(&self) -> Self::State;

    /// The state after `bytes`, or `None` if they may not come next.
    fn advance(&self, state: &Self::State, bytes: &[u8]) -> Option<Self::State>;

    /// A prior, as log-odds for the text so far. It steers the search, and is part of no word's score.
    fn favour(&self, _state: &Self::State) -> f32 {
        0.0
    }

    /// `None` if the text may not end here.
    fn finish(&self, state: &Self::State) -> Option<Ending>;
}

/// A text that a [`Constraint`] accepts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ending {
    /// The same for all the spellings of that text.
    pub key: u64,
    /// The prior of the whole text.
    pub favour: f32,
}

/// The constraint that allows any text, for a plain N-best search.
pub struct Unconstrained;

impl Constraint for Unconstrained {
    /// A hash of the text without case, spaces and ASCII punctuation.
    type State = u64;

    fn start(&self) -> u64 {
        0
    }

    fn advance(&self, state: &u64, bytes: &[u8]) -> Option<u64> {
        let spoken = bytes.iter().filter(|b| b.is_ascii_alphanumeric() || !b.is_ascii());
        Some(spoken.fold(*state, |hash, b| extend_hash(hash, b.to_ascii_lowercase().into())))
    }

    fn finish(&self, state: &u64) -> Option<Ending> {
        Some(Ending { key: *state, favour: 0.0 })
    }
}

/// One step of FNV-1a, for the keys of an [`Ending`].
pub fn extend_hash(hash: u64, symbol: u64) -> u64 {
    (hash ^ symbol).wrapping_mul(0x0100_0000_01b3)
}

/// A word, or one character of a script that has no spaces.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Word {
    /// As the recogniser wrote it, with its leading space and trailing punctuation.
    pub text: String,
    /// Seconds from the start of the audio.
    pub start: f32,
    /// Seconds from the start of the audio.
    pub end: f32,
    /// Natural log of its probability, under the whole vocabulary's softmax.
    pub score: f32,
}

/// One reading of an utterance.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Hypothesis {
    /// What was said.
    pub words: Vec<Word>,
    /// Log-probability that the text ends after `words`.
    pub end_score: f32,
    /// Log-probability of the whole, summed over the spellings that were merged into it, plus the constraint's favour.
    pub score: f32,
}

impl Hypothesis {
    /// The words, joined.
    pub fn text(&self) -> String {
        self.words
            .iter()
            .map(|w| w.text.as_str())
            .collect::<String>()
            .trim_start_matches(|c: char| !c.is_alphanumeric())
            .to_owned()
    }
}

/// What was heard in one utterance.
#[derive(Debug, Clone, Default)]
pub struct NBest {
    /// Readings that obey the constraint, best first. Empty if none came near the free one.
    pub held: Vec<Hypothesis>,
    /// The best path through the whole vocabulary: the garbage model.
    pub free: Hypothesis,
    /// The free path repeated itself and was cut off, so its length means nothing.
    pub free_loops: bool,
    /// Probability that the audio holds no speech.
    pub no_speech: f32,
    /// Mean log-probability of the free path's tokens.
    pub mean_token_score: f32,
}

impl NBest {
    /// Noise by the no-speech probability alone, whatever the transcript.
    pub fn is_surely_noise(&self) -> bool {
        self.no_speech > 0.65
    }

    /// Whisper invents text for noise, and a held search always finds something in it.
    pub fn is_noise(&self) -> bool {
        self.is_surely_noise() || (self.no_speech > 0.25 && self.mean_token_score < -1.0)
    }
}

/// How well a stretch of audio begins with a phrase.
#[derive(Debug, Clone, PartialEq)]
pub struct Opening {
    /// Log of the summed probability of the phrase's spellings.
    pub score: f32,
    /// The likeliest spelling.
    pub(crate) tokens: Vec<u32>,
}

/// What a transcript starts from.
#[derive(Debug, Clone, Copy)]
pub enum Lead<'a> {
    /// Nothing.
    None,
    /// A phrase that may be all there is.
    Perhaps(&'a Opening),
    /// A phrase that more words are known to follow.
    Before(&'a Opening),
}

/// Turns 16 kHz mono samples into text.
pub trait Recogniser {
    /// Makes `words`, in lower case, the ones that it must spell well however rare they are.
    fn learn(&mut self, words: &[String]) -> Result<(), store::ModelError>;

    /// Makes `samples` the audio that the other methods work on.
    fn listen(&mut self, samples: &[f32]);

    /// Scores `phrase` as the first words. `None` if its log-probability is under `floor`.
    fn opening<C: Constraint>(&mut self, phrase: &C, floor: f32) -> Option<Opening>;

    /// Whether no word follows an opening that was found in the audio.
    fn ends_after(&mut self, opening: &Opening) -> bool;

    /// Transcribes the audio, or what follows an opening found in it. A thorough search takes about twice as long.
    fn transcribe<C: Constraint>(&mut self, words: &C, lead: Lead, is_thorough: bool) -> NBest;

    /// The work that it has done so far, for benchmarks.
    fn multiply_adds(&self) -> u64;
}
