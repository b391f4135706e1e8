//! The two halves of a pre-norm transformer layer: attention and feed-forward.
//!
//! Both add their output to `state`, the residual stream, of shape `[rows, width]`. Attention is split into `begin` and
//! `end`, because each model keeps its keys and values in its own way and attends in between.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::Tensors;
use super::linear::{Linear, Multiplier, add};
use super::norm::LayerNorm;

/// Working memory for up to a fixed number of rows.
pub struct Scratch {
    pub width: usize,
    pub multiplier: Multiplier,
    /// `[rows, width]`
    pub narrow: Vec<f32>,
    /// `[rows, width]`
    pub queries: Vec<f32>,
    /// `[rows, 4 * width]`
    pub wide: Vec<f32>,
    /// The multiply-adds of attention so far.
    pub attended: u64,
}

impl Scratch {
    pub fn new(rows: usize, width: usize) -> Self {
        Self {
            width,
            multiplier: Multiplier::new(rows, 4 * width),
            narrow: vec![0.0; rows * width],
            queries: vec![0.0; rows * width],
            wide: vec![0.0; rows * 4 * width],
            attended: 0,
        }
    }

    pub fn multiply_adds(&self) -> u64 {
        self.attended + self.multiplier.multiply_adds
    }
}

/// The norm and the projections of one attention block.
pub struct Attention {
    norm: LayerNorm,
    /// Already divided by the square root of a head's width.
    query: Linear,
    /// Keys, then values.
    pub key_value: Linear,
    out: Linear,
}

impl Attention {
    pub fn load<T: Tensors>(tensors: &T, name: &str, width: usize) -> Result<Self, T::Error> {
        Ok(Self {
            norm: LayerNorm::load(tensors, &format!("{name}_layer_norm"), width)?,
            query: Linear::load(tensors, &format!("{name}.q_proj"), [width, width])?,
            key_value: Linear::load(tensors, &format!("{name}.kv_proj"), [2 * width, width])?,
            out: Linear::load(tensors, &format!("{name}.out_proj"), [width, width])?,
        })
    }

    /// Leaves the queries in `scratch.queries`, and the normalised `state` in `scratch.narrow` and in the multiplier.
    pub fn begin(&self, state: &[f32], scratch: &mut Scratch) {
        let normalised = self.norm.apply(state, &mut scratch.narrow);
        scratch.multiplier.load(normalised, scratch.width).apply(&self.query, &mut scratch.queries);
    }

    /// Adds the attended values, which are in `scratch.narrow`, to `state`.
    pub fn end(&self, state: &mut [f32], scratch: &mut Scratch) {
        scratch.multiplier.load(&scratch.narrow[..state.len()], scratch.width);
        add(state, scratch.multiplier.apply(&self.out, &mut scratch.narrow));
    }
}

/// A norm and two linear layers with a GELU between them.
pub struct FeedForward {
    norm: LayerNorm,
    up: Linear,
    down: Linear,
}

impl FeedForward {
    pub fn load<T: Tensors>(tensors: &T, layer: &str, width: usize) -> Result<Self, T::Error> {
        Ok(Self {
            norm: LayerNorm::load(tensors, &format!("{layer}.final_layer_norm"), width)?,
            up: Linear::load(tensors, &format!("{layer}.fc1"), [4 * width, width])?,
            down: Linear::load(tensors, &format!("{layer}.fc2"), [width, 4 * width])?,
        })
    }

    pub fn apply(&self, state: &mut [f32], scratch: &mut Scratch) {
        let normalised = self.norm.apply(state, &mut scratch.narrow);
        let hidden = scratch.multiplier.load(normalised, scratch.width).apply(&self.up, &mut scratch.wide);
        Gelu {}.map_mut(hidden);
        add(state, scratch.multiplier.load(hidden, 4 * scratch.width).apply(&self.down, &mut scratch.narrow));
    }
}
