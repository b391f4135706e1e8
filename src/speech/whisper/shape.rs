//! A model's dimensions and special tokens.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::speech::ModelError;
use crate::speech::layers::HEAD;

/// What the forward pass must know besides the weights.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shape {
    /// Values in each position's state.
    pub width: usize,
    /// Layers of the encoder.
    pub encoder_layers: usize,
    /// Layers of the decoder.
    pub decoder_layers: usize,
    pub(crate) mel_bands: usize,
    /// The text tokens that are never speech, such as brackets.
    pub(crate) suppressed: Vec<u32>,
    /// The id of `<|nospeech|>`.
    pub(crate) no_speech: u32,
    /// The tokens that start a transcript, for each language.
    pub(crate) prompts: BTreeMap<String, Vec<u32>>,
}

impl Shape {
    /// Whether the dimensions are in the range of real models, so that buffers may safely be sized by them.
    pub(super) fn is_possible(&self) -> bool {
        (1..=2048).contains(&self.width)
            && self.width.is_multiple_of(HEAD)
            && (1..=self.width / 2).contains(&self.mel_bands)
            && [self.encoder_layers, self.decoder_layers].iter().all(|layers| (1..=64).contains(layers))
            && self.no_speech < 1 << 20
            && self.prompts.values().all(|prompt| (2..=4).contains(&prompt.len()))
    }

    pub(crate) fn prompt(&self, language: &str) -> Result<Vec<u32>, ModelError> {
        self.prompts.get(language).cloned().ok_or_else(|| ModelError::Language(language.to_owned()))
    }
}
