//! Whisper's decoder, as a [`TokenTree`].

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::embeddings::Embeddings;
use super::token_tree::{MAX_ROWS, MAX_TOKENS, Node, TokenTree};
use super::{Archive, Shape, TEXT_POSITIONS, silence};
use crate::speech::ModelError;
use crate::speech::layers::{Attention, FeedForward, HEAD, LayerNorm, Memory, Multiplier, Scratch, add};

/// The most nodes in the tree: a full batch at every step of the longest search.
pub const MAX_NODES: usize = MAX_TOKENS * MAX_ROWS;

struct Layer {
    self_attention: Attention,
    cross_attention: Attention,
    feed_forward: FeedForward,
    /// Keys then values of each node: `[MAX_NODES, 2 * width]`
    kv_cache: Vec<f32>,
    /// The keys and values of the encoded sound, for cross-attention.
    audio: Memory,
}

pub struct Decoder {
    embeddings: Embeddings,
    positions: Vec<f32>,
    layers: Vec<Layer>,
    norm: LayerNorm,
    /// The parent and depth of each node.
    nodes: Vec<(Option<Node>, usize)>,
    /// `[MAX_NODES, width]`
    states: Vec<f32>,
    logits: Vec<f32>,
    scores: Vec<f32>,
    scratch: Scratch,
}

impl Decoder {
    pub fn load(archive: &Archive, shape: &Shape, ids: &[u32], max_frames: usize) -> Result<Self, ModelError> {
        let layer = |index| {
            let name = format!("decoder.layers.{index}");
            Ok(Layer {
                self_attention: Attention::load(archive, &format!("{name}.self_attn"), shape.width)?,
                cross_attention: Attention::load(archive, &format!("{name}.encoder_attn"), shape.width)?,
                feed_forward: FeedForward::load(archive, &name, shape.width)?,
                kv_cache: vec![0.0; MAX_NODES * 2 * shape.width],
                audio: silence::memory(max_frames, shape.width),
            })
        };
        Ok(Self {
            layers: (0..shape.decoder_layers).map(layer).collect::<Result<_, ModelError>>()?,
            positions: archive.read_exactly("decoder.embed_positions.weight", TEXT_POSITIONS * shape.width)?,
            norm: LayerNorm::load(archive, "decoder.layer_norm", shape.width)?,
            nodes: Vec::with_capacity(MAX_NODES),
            states: vec![0.0; MAX_NODES * shape.width],
            logits: vec![0.0; MAX_ROWS * ids.len()],
            scores: silence::memory(max_frames, shape.width).scratch(),
            scratch: Scratch::new(MAX_ROWS, shape.width),
            embeddings: Embeddings::load(archive, ids, shape.width)?,
        })
    }

    /// Replaces the tokens that it reads and scores, and returns the old ones.
    pub fn replace_embeddings(&mut self, embeddings: Embeddings) -> Embeddings {
        self.logits = vec![0.0; MAX_ROWS * embeddings.layer.scales.len()];
        std::mem::replace(&mut self.embeddings, embeddings)
    }

    /// Forgets all but the first so many nodes.
    pub fn truncate(&mut self, nodes: usize) {
        self.nodes.truncate(nodes);
    }

    pub fn multiply_adds(&self) -> u64 {
        self.scratch.multiply_adds()
    }

    /// Computes each layer's cross-attention keys and values from the encoder's output, which is loaded in `encoded`.
    /// `buffer` has room for `[frames, 2 * width]`. `silence` has each layer's stored keys and values, and `observe` is
    /// called with each layer's new ones.
    pub fn set_audio(
        &mut self,
        encoded: &mut Multiplier,
        buffer: &mut [f32],
        silence: &[Vec<f32>],
        mut observe: impl FnMut(&[f32]),
    ) {
        for (layer, silence) in self.layers.iter_mut().zip(silence) {
            let keys_and_values = encoded.apply(&layer.cross_attention.key_value, buffer);
            observe(keys_and_values);
            silence::fill(&mut layer.audio, self.scratch.width, keys_and_values, silence);
        }
    }
}

impl TokenTree for Decoder {
    fn grow(&mut self, tokens: &[(Option<Node>, u32)]) -> Node {
        let (first, width) = (self.nodes.len(), self.scratch.width);
        for (row, &(parent, token)) in tokens.iter().enumerate() {
            self.nodes.push((parent, parent.map_or(0, |parent| self.nodes[parent].1 + 1)));
            let state = &mut self.states[(first + row) * width..][..width];
            self.embeddings.look_up(token, state);
            add(state, &self.positions[self.nodes[first + row].1 * width..]);
        }
        let scratch = &mut self.scratch;
        let state = &mut self.states[first * width..self.nodes.len() * width];
        for layer in &mut self.layers {
            layer.self_attention.begin(state, scratch);
            scratch.multiplier.apply(&layer.self_attention.key_value, &mut layer.kv_cache[first * 2 * width..]);
            for row in 0..tokens.len() {
                let path = std::iter::successors(Some(first + row), |&node| self.nodes[node].0);
                let at = row * width..(row + 1) * width;
                attend_to_path(&scratch.queries[at.clone()], &layer.kv_cache, path, &mut scratch.narrow[at]);
            }
            layer.self_attention.end(state, scratch);

            layer.cross_attention.begin(state, scratch);
            scratch.attended +=
                layer.audio.attend(&scratch.queries[..state.len()], &mut self.scores, &mut scratch.narrow);
            layer.cross_attention.end(state, scratch);
            layer.feed_forward.apply(state, scratch);
        }
        first
    }

    fn logits(&mut self, nodes: &[Node]) -> &mut [f32] {
        let (width, scratch) = (self.scratch.width, &mut self.scratch);
        for (node, out) in nodes.iter().zip(scratch.narrow.chunks_exact_mut(width)) {
            self.norm.apply(&self.states[node * width..][..width], out);
        }
        scratch
            .multiplier
            .load(&scratch.narrow[..nodes.len() * width], width)
            .apply(&self.embeddings.layer, &mut self.logits)
    }
}

/// Self-attention of one node over itself and its ancestors.
fn attend_to_path(query: &[f32], kv_cache: &[f32], path: impl Iterator<Item = Node>, out: &mut [f32]) {
    let width = query.len();
    let path: heapless::Vec<&[f32], MAX_TOKENS> = path.map(|node| &kv_cache[node * 2 * width..][..2 * width]).collect();
    let mut weights = [0.0; MAX_TOKENS];
    out.fill(0.0);
    for (head, (query, out)) in query.chunks_exact(HEAD).zip(out.chunks_exact_mut(HEAD)).enumerate() {
        for (weight, row) in weights.iter_mut().zip(&path) {
            // Eight separate sums, so that the compiler may vectorise them.
            let mut sums = [0.0; 8];
            for (query, key) in query.chunks_exact(8).zip(row[head * HEAD..].chunks_exact(8)) {
                for lane in 0..8 {
                    sums[lane] += query[lane] * key[lane];
                }
            }
            *weight = sums.iter().sum();
        }
        Softmax::new_mut(&mut weights[..path.len()]).dispatch();
        for (weight, row) in weights.iter().zip(&path) {
            for (out, value) in out.iter_mut().zip(&row[width + head * HEAD..]) {
                *out += weight * value;
            }
        }
    }
}
