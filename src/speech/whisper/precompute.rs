//! What is worked out once, when a model is prepared: the stored silence and each language's common tokens.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::token_tree::{MAX_ROWS, TokenTree};
use super::vocabulary::{COMMON_TOKENS, Selection};
use super::{Archive, FULL_WINDOW, Whisper, silence};
use crate::speech::ModelError;

/// How many batches of texts are sampled from the model.
const BATCHES: usize = 6;
/// Tokens in each of those texts.
const LENGTH: usize = 10;

/// A model that has listened to a full window of digital silence.
pub struct SilentWhisper {
    whisper: Whisper,
    /// The keys and values to store for each layer.
    pub silence: Vec<Vec<f32>>,
}

impl SilentWhisper {
    pub fn new(archive: Archive) -> Result<Self, ModelError> {
        let mut whisper = Whisper::without_silence(archive, Selection::All, FULL_WINDOW)?;
        let row = 2 * whisper.shape.width;
        let mut silence = Vec::new();
        whisper.encode(&[], FULL_WINDOW, |rows| {
            silence.push(silence::positions().flat_map(|at| &rows[at * row..][..row]).copied().collect())
        });
        Ok(Self { whisper, silence })
    }

    /// With nothing to hear, the decoder is a language model. The common tokens are those that it finds
    /// likeliest over texts that it makes up. `None` if it does not know the language.
    pub fn common_tokens(&mut self, language: &str) -> Option<Vec<u32>> {
        let whisper = &mut self.whisper;
        whisper.set_language(language).ok()?;
        let end = whisper.vocabulary.end() as usize;
        let mut weights = vec![0.0; end];
        let mut draw = 0.0f32;
        for _ in 0..BATCHES {
            let mut nodes = [whisper.feed_prompt(&[]); MAX_ROWS];
            for _ in 0..LENGTH {
                let logits = whisper.decoder.logits(&nodes);
                let mut drawn = Vec::new();
                for (node, logits) in nodes.iter().zip(logits.chunks_exact_mut(logits.len() / MAX_ROWS)) {
                    let probabilities = Softmax::new_mut(&mut logits[..end]).dispatch();
                    // The square root keeps a few near-certain predictions from outweighing many moderate ones.
                    weights
                        .iter_mut()
                        .zip(&*probabilities)
                        .for_each(|(weight, probability)| *weight += probability.sqrt());
                    // Steps of the golden ratio cover 0 to 1 evenly, and the same on every machine.
                    draw = (draw + 0.618_034).fract();
                    let mut sum = 0.0;
                    let token = probabilities.iter().position(|probability| {
                        sum += probability;
                        sum > draw
                    });
                    drawn.push((Some(*node), token.unwrap_or(0) as u32));
                }
                let first = whisper.decoder.grow(&drawn);
                nodes = std::array::from_fn(|row| first + row);
            }
        }
        let mut ids: Vec<u32> = (0..end as u32).collect();
        ids.sort_by(|a, b| weights[*b as usize].total_cmp(&weights[*a as usize]));
        ids.truncate(COMMON_TOKENS);
        Some(ids)
    }
}
