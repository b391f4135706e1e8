//! The parts that encoder and decoder layers share.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::linear::{Kernel, LayerNorm, Linear, Multiplier, add};
use crate::speech::store::{Archive, ModelError};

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
}

impl Scratch {
    pub fn new(rows: usize, width: usize) -> Self {
        Self {
            width,
            multiplier: Multiplier::new(rows, 4 * width),
            narrow: vec![0.0; rows * width],
            queries: vec![0.0; rows * width],
            wide: vec![0.0; rows * 4 * width],
        }
    }
}

pub struct Attention {
    norm: LayerNorm,
    /// Already divided by the square root of a head's width.
    query: Linear,
    /// Keys, then values.
    pub key_value: Linear,
    out: Linear,
}

impl Attention {
    pub fn load(archive: &Archive, kernel: &Kernel, name: &str) -> Result<Self, ModelError> {
        Ok(Self {
            norm: LayerNorm::load(archive, &format!("{name}_layer_norm"))?,
            query: Linear::load(archive, kernel, &format!("{name}.q_proj"))?,
            key_value: Linear::load(archive, kernel, &format!("{name}.kv_proj"))?,
            out: Linear::load(archive, kernel, &format!("{name}.out_proj"))?,
        })
    }

    /// Leaves the queries in `scratch.queries`, and the normalised `state` loaded in the multiplier.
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

pub struct FeedForward {
    norm: LayerNorm,
    up: Linear,
    down: Linear,
}

impl FeedForward {
    pub fn load(archive: &Archive, kernel: &Kernel, layer: &str) -> Result<Self, ModelError> {
        Ok(Self {
            norm: LayerNorm::load(archive, &format!("{layer}.final_layer_norm"))?,
            up: Linear::load(archive, kernel, &format!("{layer}.fc1"))?,
            down: Linear::load(archive, kernel, &format!("{layer}.fc2"))?,
        })
    }

    pub fn apply(&self, state: &mut [f32], scratch: &mut Scratch) {
        let normalised = self.norm.apply(state, &mut scratch.narrow);
        let hidden = scratch.multiplier.load(normalised, scratch.width).apply(&self.up, &mut scratch.wide);
        Gelu {}.map_mut(hidden);
        add(state, scratch.multiplier.load(hidden, 4 * scratch.width).apply(&self.down, &mut scratch.narrow));
    }
}
