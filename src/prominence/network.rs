//! The forward pass, shared by the int8 model and by training in f32.
//!
//! Sound and text each have a *branch*: an auto-encoder's hidden layer (the *code*), a bidirectional LSTM and a
//! bottleneck. The two bottlenecks feed a shared bidirectional LSTM, and that feeds the heads. A step is one syllable.

use super::features::{Features, SOUND, TEXT};
use crate::nn::lstm::{self, Int8Matrix, Matrix, index_at_step};
use crate::nn::weights::Weights;
use crate::prosody::MAX_SYLLABLES;

/// Units of an auto-encoder's code, of an LSTM in each direction, and of a bottleneck.
pub const CODE: usize = 40;
pub const HIDDEN: usize = 16;
pub const BOTTLENECK: usize = 8;
/// Focus, emphasis and contrast.
pub const HEADS: usize = 3;
/// The most inputs of any layer.
pub const MAX_INPUTS: usize = CODE + HIDDEN;

/// Outputs and inputs of each layer. Sound and text have four each: code, LSTM forward and backward, bottleneck.
pub const SHAPES: [(usize, usize); 11] = {
    let (lstm, bottleneck, shared) =
        ((4 * HIDDEN, CODE + HIDDEN), (BOTTLENECK, 2 * HIDDEN), (4 * HIDDEN, 2 * BOTTLENECK + HIDDEN));
    [(CODE, SOUND), lstm, lstm, bottleneck, (CODE, TEXT), lstm, lstm, bottleneck, shared, shared, (HEADS, 2 * HIDDEN)]
};
/// Where the shared LSTM's layers start, and the layer of the heads.
pub const SHARED: usize = 8;
pub const OUTPUT: usize = 10;

pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

pub fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

/// What a bidirectional LSTM computed.
pub struct LstmTrace {
    /// Input, forget and output gates and the candidate, after their activations: `[syllables, 2, 4 * HIDDEN]`
    pub gates: Vec<f32>,
    /// `[syllables, 2, HIDDEN]`
    pub cells: Vec<f32>,
    /// `[syllables, 2, HIDDEN]`
    pub out: Vec<f32>,
}

/// Every layer's activations, for up to [`MAX_SYLLABLES`].
pub struct Trace {
    /// The codes of the sound branch and of the text branch, each `[syllables, CODE]`.
    pub codes: [Vec<f32>; 2],
    /// The LSTMs of the sound branch and of the text branch, and the shared one.
    pub lstms: [LstmTrace; 3],
    /// `[syllables, 2, BOTTLENECK]`
    pub bottlenecks: Vec<f32>,
    /// Logits: `[syllables, HEADS]`
    pub heads: Vec<f32>,
}

impl Default for Trace {
    fn default() -> Self {
        let rows = |width: usize| vec![0.0; MAX_SYLLABLES * width];
        let lstm = |_| LstmTrace { gates: rows(8 * HIDDEN), cells: rows(2 * HIDDEN), out: rows(2 * HIDDEN) };
        Self {
            codes: [rows(CODE), rows(CODE)],
            lstms: std::array::from_fn(lstm),
            bottlenecks: rows(2 * BOTTLENECK),
            heads: rows(HEADS),
        }
    }
}

/// The layers, in the order of [`SHAPES`].
pub struct Network<M>(pub Vec<M>);

impl Network<Int8Matrix> {
    pub fn load(weights: &Weights) -> Self {
        Self((0..SHAPES.len()).map(|index| Int8Matrix::load(weights, &format!("layer.{index}"))).collect())
    }
}

impl<M: Matrix> Network<M> {
    /// Runs the network over an utterance, and leaves every activation in `trace`.
    pub fn forward(&self, features: &Features, trace: &mut Trace) {
        let count = features.syllables.len();
        for (branch, (input, width)) in [(&features.sound, SOUND), (&features.text, TEXT)].into_iter().enumerate() {
            let (layers, code) = (&self.0[4 * branch..], &mut trace.codes[branch][..count * CODE]);
            input
                .chunks_exact(width)
                .zip(code.chunks_exact_mut(CODE))
                .for_each(|(input, code)| layers[0].apply(input, code));
            code.iter_mut().for_each(|unit| *unit = sigmoid(*unit));
            run_lstm(&layers[1..3], code, CODE, &mut trace.lstms[branch]);
            for (hidden, bottlenecks) in trace.lstms[branch]
                .out
                .chunks_exact(2 * HIDDEN)
                .zip(trace.bottlenecks.chunks_exact_mut(2 * BOTTLENECK))
                .take(count)
            {
                let bottleneck = &mut bottlenecks[branch * BOTTLENECK..][..BOTTLENECK];
                layers[3].apply(hidden, bottleneck);
                bottleneck.iter_mut().for_each(|unit| *unit = tanh(*unit));
            }
        }
        run_lstm(
            &self.0[SHARED..OUTPUT],
            &trace.bottlenecks[..count * 2 * BOTTLENECK],
            2 * BOTTLENECK,
            &mut trace.lstms[2],
        );
        let rows = trace.lstms[2].out.chunks_exact(2 * HIDDEN).zip(trace.heads.chunks_exact_mut(HEADS));
        rows.take(count).for_each(|(hidden, heads)| self.0[OUTPUT].apply(hidden, heads));
    }
}

fn run_lstm<M: Matrix>(directions: &[M], input: &[f32], width: usize, trace: &mut LstmTrace) {
    let count = input.len() / width;
    for (direction, layer) in directions.iter().enumerate() {
        // The syllable's input, then the last output.
        let (mut joined, mut cell) = ([0.0; MAX_INPUTS], [0.0; HIDDEN]);
        for at in (0..count).map(|step| index_at_step(direction, step, count)) {
            let slot = 2 * at + direction;
            joined[..width].copy_from_slice(&input[at * width..][..width]);
            let gates = &mut trace.gates[slot * 4 * HIDDEN..][..4 * HIDDEN];
            lstm::step(layer, &mut joined[..width + HIDDEN], &mut cell, gates);
            trace.cells[slot * HIDDEN..][..HIDDEN].copy_from_slice(&cell);
            trace.out[slot * HIDDEN..][..HIDDEN].copy_from_slice(&joined[width..][..HIDDEN]);
        }
    }
}
