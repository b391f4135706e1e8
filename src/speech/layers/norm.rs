//! Layer normalisation.

use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::Tensors;

pub struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl LayerNorm {
    pub fn load<T: Tensors>(tensors: &T, name: &str, width: usize) -> Result<Self, T::Error> {
        let [weight, bias] = ["weight", "bias"].map(|part| tensors.floats(&format!("{name}.{part}"), width));
        Ok(Self { weight: weight?, bias: bias? })
    }

    /// Writes the normalised rows of `input` to the start of `out`, and returns that part.
    pub fn apply<'o>(&self, input: &[f32], out: &'o mut [f32]) -> &'o [f32] {
        let out = &mut out[..input.len()];
        out.copy_from_slice(input);
        for row in out.chunks_exact_mut(self.weight.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + 1e-5).sqrt(),
                element_scale: Some(&self.weight),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
        out
    }
}
