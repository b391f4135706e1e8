//! Gradients and updates for the prominence network, in f32.
//!
//! An *error* here is the gradient of the loss with respect to a layer's output, and `back` that of its input.

use fastrand::Rng;

use crate::nn::lstm::{Int8Matrix, Matrix, index_at_step};
use crate::prominence::features::{Features, SOUND, TEXT};
use crate::prominence::network::*;

/// The target mean activation of the auto-encoders' units (equations 1 and 2 of the paper).
const SPARSITY: f32 = 0.05;
/// The weight of the penalty for missing that target.
const SPARSITY_WEIGHT: f32 = 0.3;
const WEIGHT_DECAY: f32 = 1e-4;

/// A layer. Each row is its weights and then its bias.
#[derive(Clone)]
pub struct Dense {
    inputs: usize,
    values: Vec<f32>,
    gradient: Vec<f32>,
    /// Adam's running mean and mean square of the gradient.
    moments: Vec<(f32, f32)>,
}

impl Matrix for Dense {
    fn apply(&self, input: &[f32], out: &mut [f32]) {
        for (out, row) in out.iter_mut().zip(self.values.chunks_exact(self.inputs + 1)) {
            // Separate sums, so that the compiler may vectorise them.
            let mut sums = [0.0; 8];
            let (whole, rest) = input.as_chunks::<8>();
            for (weights, input) in row.as_chunks::<8>().0.iter().zip(whole) {
                (0..8).for_each(|lane| sums[lane] += weights[lane] * input[lane]);
            }
            *out = sums.iter().sum::<f32>()
                + rest.iter().zip(&row[8 * whole.len()..]).map(|(x, weight)| x * weight).sum::<f32>()
                + row[self.inputs];
        }
    }
}

impl Dense {
    pub fn new((outputs, inputs): (usize, usize), rng: &mut Rng) -> Self {
        let (size, limit) = (outputs * (inputs + 1), (3.0 / inputs as f32).sqrt());
        Self {
            inputs,
            values: (0..size).map(|_| limit * (2.0 * rng.f32() - 1.0)).collect(),
            gradient: vec![0.0; size],
            moments: vec![(0.0, 0.0); size],
        }
    }

    /// Accumulates the weights' gradient for one input, and adds the input's gradient to `back`.
    fn backward(&mut self, input: &[f32], errors: &[f32], back: &mut [f32]) {
        let rows = self.values.chunks_exact(self.inputs + 1).zip(self.gradient.chunks_exact_mut(self.inputs + 1));
        for ((row, gradient), error) in rows.zip(errors) {
            gradient.iter_mut().zip(input).for_each(|(gradient, x)| *gradient += error * x);
            gradient[self.inputs] += error;
            back.iter_mut().zip(&row[..self.inputs]).for_each(|(back, weight)| *back += error * weight);
        }
    }

    /// One step of Adam with decoupled weight decay. `step` counts from 1.
    pub fn update(&mut self, rate: f32, decay: f32, step: i32) {
        let correction = (1.0 - 0.999f32.powi(step)).sqrt() / (1.0 - 0.9f32.powi(step));
        for ((value, gradient), (mean, square)) in self.values.iter_mut().zip(&mut self.gradient).zip(&mut self.moments)
        {
            let gradient = std::mem::take(gradient);
            *mean = 0.9 * *mean + 0.1 * gradient;
            *square = 0.999 * *square + 0.001 * gradient * gradient;
            *value -= rate * (correction * *mean / (square.sqrt() + 1e-6) + decay * *value);
        }
    }

    pub fn quantised(&self) -> Int8Matrix {
        let mut matrix = Int8Matrix { weights: Vec::new(), scales: Vec::new(), bias: Vec::new() };
        for (weights, bias) in self.values.chunks_exact(self.inputs + 1).map(|row| row.split_at(self.inputs)) {
            let scale = weights.iter().fold(1e-9, |max, weight| weight.abs().max(max)) / 127.0;
            matrix.weights.extend(weights.iter().map(|weight| (weight / scale).round() as i8));
            matrix.scales.push(scale);
            matrix.bias.extend(bias);
        }
        matrix
    }
}

/// Trains `encoder` as a sparse auto-encoder of `rows`.
pub fn pretrain(encoder: &mut Dense, rows: &[&[f32]], rng: &mut Rng) {
    const BATCH: usize = 64;
    let mut decoder = Dense::new((encoder.inputs, CODE), rng);
    for step in 1..=3000 {
        let batch: Vec<(&[f32], [f32; CODE])> = (0..BATCH)
            .map(|_| {
                let (input, mut code) = (rows[rng.usize(..rows.len())], [0.0; CODE]);
                encoder.apply(input, &mut code);
                (input, code.map(sigmoid))
            })
            .collect();
        let means: [f32; CODE] = std::array::from_fn(|unit| {
            (batch.iter().map(|(_, code)| code[unit]).sum::<f32>() / BATCH as f32).clamp(1e-4, 0.9999)
        });
        for (input, code) in &batch {
            let mut errors = vec![0.0; input.len()];
            decoder.apply(code, &mut errors);
            errors.iter_mut().zip(*input).for_each(|(error, x)| *error -= x);
            let mut back = means.map(|mean| SPARSITY_WEIGHT * ((1.0 - SPARSITY) / (1.0 - mean) - SPARSITY / mean));
            decoder.backward(code, &errors, &mut back);
            back.iter_mut().zip(code).for_each(|(back, unit)| *back *= unit * (1.0 - unit));
            encoder.backward(input, &back, &mut []);
        }
        encoder.update(0.01, WEIGHT_DECAY, step);
        decoder.update(0.01, WEIGHT_DECAY, step);
    }
    encoder.moments.fill((0.0, 0.0));
}

impl Network<Dense> {
    pub fn random(rng: &mut Rng) -> Self {
        Self(SHAPES.map(|shape| Dense::new(shape, rng)).into())
    }

    /// Accumulates the gradients of the pass that left `trace`. `errors` are those of the heads' logits.
    pub fn backward(&mut self, features: &Features, trace: &Trace, errors: &[f32]) {
        let count = features.syllables.len();
        let mut hidden = vec![0.0; count * 2 * HIDDEN];
        for ((input, errors), back) in trace.lstms[2]
            .out
            .chunks_exact(2 * HIDDEN)
            .zip(errors.chunks_exact(HEADS))
            .zip(hidden.chunks_exact_mut(2 * HIDDEN))
        {
            self.0[OUTPUT].backward(input, errors, back);
        }
        let mut bottlenecks = lstm_backward(
            &mut self.0[SHARED..OUTPUT],
            &trace.bottlenecks[..count * 2 * BOTTLENECK],
            &trace.lstms[2],
            &hidden,
        );
        bottlenecks.iter_mut().zip(&trace.bottlenecks).for_each(|(error, unit)| *error *= 1.0 - unit * unit);
        for (branch, (input, width)) in [(&features.sound, SOUND), (&features.text, TEXT)].into_iter().enumerate() {
            let (layers, lstm, code) =
                (&mut self.0[4 * branch..], &trace.lstms[branch], &trace.codes[branch][..count * CODE]);
            hidden.fill(0.0);
            for ((input, errors), back) in lstm
                .out
                .chunks_exact(2 * HIDDEN)
                .zip(bottlenecks.chunks_exact(2 * BOTTLENECK))
                .zip(hidden.chunks_exact_mut(2 * HIDDEN))
            {
                layers[3].backward(input, &errors[branch * BOTTLENECK..][..BOTTLENECK], back);
            }
            let mut errors = lstm_backward(&mut layers[1..3], code, lstm, &hidden);
            errors.iter_mut().zip(code).for_each(|(error, unit)| *error *= unit * (1.0 - unit));
            input
                .chunks_exact(width)
                .zip(errors.chunks_exact(CODE))
                .for_each(|(input, errors)| layers[0].backward(input, errors, &mut []));
        }
    }
}

/// Backpropagation through time, in both directions. Returns the gradient of the input.
fn lstm_backward(directions: &mut [Dense], input: &[f32], trace: &LstmTrace, errors: &[f32]) -> Vec<f32> {
    let count = errors.len() / (2 * HIDDEN);
    let width = input.len() / count;
    let mut input_errors = vec![0.0; input.len()];
    for (direction, layer) in directions.iter_mut().enumerate() {
        let (mut back, mut cell_errors) = ([0.0; MAX_INPUTS], [0.0; HIDDEN]);
        for step in (0..count).rev() {
            let at = index_at_step(direction, step, count);
            let (slot, before) = (
                2 * at + direction,
                step.checked_sub(1).map(|step| 2 * index_at_step(direction, step, count) + direction),
            );
            let earlier = |values: &[f32], unit: usize| before.map_or(0.0, |slot| values[slot * HIDDEN + unit]);
            let (mut gate_errors, mut joined) = ([0.0; 4 * HIDDEN], [0.0; MAX_INPUTS]);
            joined[..width].copy_from_slice(&input[at * width..][..width]);
            for unit in 0..HIDDEN {
                let [input_gate, forget_gate, output_gate, candidate] =
                    std::array::from_fn(|gate| trace.gates[(4 * slot + gate) * HIDDEN + unit]);
                let (error, tanh_cell) =
                    (errors[slot * HIDDEN + unit] + back[width + unit], tanh(trace.cells[slot * HIDDEN + unit]));
                let cell = cell_errors[unit] + error * output_gate * (1.0 - tanh_cell * tanh_cell);
                gate_errors[unit] = cell * candidate * input_gate * (1.0 - input_gate);
                gate_errors[HIDDEN + unit] = cell * earlier(&trace.cells, unit) * forget_gate * (1.0 - forget_gate);
                gate_errors[2 * HIDDEN + unit] = error * tanh_cell * output_gate * (1.0 - output_gate);
                gate_errors[3 * HIDDEN + unit] = cell * input_gate * (1.0 - candidate * candidate);
                cell_errors[unit] = cell * forget_gate;
                joined[width + unit] = earlier(&trace.out, unit);
            }
            back.fill(0.0);
            layer.backward(&joined[..width + HIDDEN], &gate_errors, &mut back);
            input_errors[at * width..][..width].iter_mut().zip(&back).for_each(|(sum, error)| *sum += error);
        }
    }
    input_errors
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prosody::Syllable;

    #[test]
    fn every_layers_gradient_matches_finite_differences() {
        let rng = &mut Rng::with_seed(1);
        let (mut network, mut features, mut trace) = (Network::random(rng), Features::default(), Trace::default());
        features.syllables = vec![Syllable { span: 0..1, word: 0, place: 0 }; 4];
        (features.sound, features.text) =
            [SOUND, TEXT].map(|width| (0..4 * width).map(|_| 2.0 * rng.f32() - 1.0).collect()).into();
        network.forward(&features, &mut trace);
        network.backward(&features, &trace, &[1.0; 4 * HEADS]);
        for layer in 0..SHAPES.len() {
            let gradient = &network.0[layer].gradient;
            let at = (0..gradient.len()).max_by(|a, b| gradient[*a].abs().total_cmp(&gradient[*b].abs())).unwrap();
            let want = gradient[at];
            let [up, down] = [0.01, -0.01].map(|nudge| {
                let mut nudged = Network(network.0.clone());
                nudged.0[layer].values[at] += nudge;
                nudged.forward(&features, &mut trace);
                trace.heads[..4 * HEADS].iter().sum::<f32>()
            });
            assert!(((up - down) / 0.02 / want - 1.0).abs() < 0.02, "layer {layer}: {} for {want}", (up - down) / 0.02);
        }
    }
}
