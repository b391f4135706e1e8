//! The embeddings of the tokens that a `Vocabulary` keeps.

use super::Archive;
use crate::speech::ModelError;
use crate::speech::layers::Linear;

/// The embeddings of some tokens. Whisper ties its weights, so they are also its output layer.
pub struct Embeddings {
    pub layer: Linear,
    /// `[tokens, width]`
    rows: Vec<i8>,
}

impl Embeddings {
    /// Reads the embeddings of the tokens with these `ids`, which are sorted.
    pub fn load(archive: &Archive, ids: &[u32], width: usize) -> Result<Self, ModelError> {
        let all_scales: Vec<f32> = archive.read("decoder.embed_tokens.scales")?;
        archive.expect_length("decoder.embed_tokens.weight", all_scales.len() * width)?;
        if ids.last().is_some_and(|last| *last as usize >= all_scales.len()) {
            return Err(archive.damaged("some tokens have no embedding"));
        }
        let mut rows = Vec::with_capacity(ids.len() * width);
        let (mut wanted, mut id) = (ids.iter().peekable(), 0);
        archive.read_chunks("decoder.embed_tokens.weight", 256 * width, |chunk: &[i8]| {
            for row in chunk.chunks_exact(width) {
                if wanted.next_if_eq(&&id).is_some() {
                    rows.extend_from_slice(row);
                }
                id += 1;
            }
        })?;
        let scales = ids.iter().map(|id| all_scales[*id as usize]).collect();
        Ok(Self { layer: Linear::unbiased(&rows, scales), rows })
    }

    pub fn look_up(&self, token: u32, out: &mut [f32]) {
        let (row, scale) = (&self.rows[token as usize * out.len()..], self.layer.scales[token as usize]);
        out.iter_mut().zip(row).for_each(|(out, weight)| *out = f32::from(*weight) * scale);
    }
}
