//! The int8 layers and the LSTM cell that the sentence reader (`parse::reader`) and the prominence model share.

use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Sigmoid, Tanh};

use crate::nn::weights::Weights;

/// The most inputs of any layer.
pub const MAX_INPUTS: usize = 256;

/// An affine layer.
pub trait Matrix {
    /// Writes `weights * input + bias` to `out`.
    fn apply(&self, input: &[f32], out: &mut [f32]);
}

/// Weights in int8, with a scale for each row. Inputs are quantised as they come.
pub struct Int8Matrix {
    pub(crate) weights: Vec<i8>,
    pub(crate) scales: Vec<f32>,
    pub(crate) bias: Vec<f32>,
}

impl Int8Matrix {
    pub fn load(weights: &Weights, name: &str) -> Self {
        let [scales, bias] = ["scales", "bias"].map(|part| weights.get(&format!("{name}.{part}")));
        Self { weights: weights.get(&format!("{name}.weights")), scales, bias }
    }
}

impl Matrix for Int8Matrix {
    fn apply(&self, input: &[f32], out: &mut [f32]) {
        Product { matrix: self, input, out }.dispatch();
    }
}

/// One matrix-vector product, as an operation that is compiled for each instruction set.
struct Product<'a> {
    matrix: &'a Int8Matrix,
    input: &'a [f32],
    out: &'a mut [f32],
}

impl SimdOp for Product<'_> {
    type Output = ();

    // Inlined into each instruction set's entry point, where the compiler vectorises it.
    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let Self { matrix: Int8Matrix { weights, scales, bias }, input, out } = self;
        let step = input.iter().fold(1e-6, |max, x| x.abs().max(max)) / 127.0;
        // Pairs of 16-bit products are summed in one instruction.
        let mut quantised = [0i16; MAX_INPUTS];
        for (slot, x) in quantised.iter_mut().zip(input) {
            *slot = (x * step.recip() + 0.5f32.copysign(*x)) as i16;
        }
        for (((out, row), scale), bias) in out.iter_mut().zip(weights.chunks_exact(input.len())).zip(scales).zip(bias) {
            let mut sum = 0;
            for (weight, x) in row.iter().zip(&quantised[..input.len()]) {
                sum += i32::from(*weight) * i32::from(*x);
            }
            *out = sum as f32 * scale * step + bias;
        }
    }
}

/// One step of an LSTM. `joined` holds its input and then the last output, which the new one replaces.
/// `gates` is left with the input, forget and output gates and the candidate, after their activations.
pub fn step(layer: &impl Matrix, joined: &mut [f32], cell: &mut [f32], gates: &mut [f32]) {
    let hidden = cell.len();
    layer.apply(joined, gates);
    let (sigmoid_gates, candidate) = gates.split_at_mut(3 * hidden);
    Sigmoid {}.map_mut(sigmoid_gates);
    Tanh {}.map_mut(candidate);
    let (input_gate, forget_gate, output_gate) =
        (&sigmoid_gates[..hidden], &sigmoid_gates[hidden..2 * hidden], &sigmoid_gates[2 * hidden..]);
    for (((cell, forget_gate), input_gate), candidate) in
        cell.iter_mut().zip(forget_gate).zip(input_gate).zip(&*candidate)
    {
        *cell = forget_gate * *cell + input_gate * candidate;
    }
    let inputs = joined.len() - hidden;
    let out = &mut joined[inputs..];
    out.copy_from_slice(cell);
    Tanh {}.map_mut(out);
    out.iter_mut().zip(output_gate).for_each(|(out, output_gate)| *out *= output_gate);
}

/// The index that a bidirectional LSTM reads at `step`, in a sequence of `count`. Direction 0 runs forward, 1 backward.
pub fn index_at_step(direction: usize, step: usize, count: usize) -> usize {
    if direction == 0 { step } else { count - 1 - step }
}
