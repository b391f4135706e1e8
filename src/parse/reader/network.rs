//! The reader's forward pass, in fixed buffers.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::nn::lstm::{self, Int8Matrix, MAX_INPUTS, Matrix};
use crate::nn::weights::Weights;
use crate::parse::labels::{HEADS, Labels};
use crate::spotting::MAX_SENTENCE;

/// The size of a feature's vector.
const VECTOR: usize = 96;
/// The size of an LSTM's state in each direction.
const HIDDEN: usize = 64;
const WIDTH: usize = 2 * HIDDEN;
const LAYERS: usize = 2;

pub struct Network {
    /// The CRC-32 of each feature's name, sorted.
    keys: Vec<u32>,
    /// `[keys, VECTOR]` in int8, read in place.
    vectors: &'static [u8],
    /// What each row of `vectors` is multiplied by.
    scales: Vec<f32>,
    /// Forward and backward.
    layers: [[Int8Matrix; 2]; LAYERS],
    heads: Int8Matrix,
}

/// A layer's input and output for each step: `[MAX_SENTENCE, WIDTH]`
pub struct Workspace {
    steps: usize,
    input: Vec<f32>,
    output: Vec<f32>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { steps: 0, input: vec![0.0; MAX_SENTENCE * WIDTH], output: vec![0.0; MAX_SENTENCE * WIDTH] }
    }
}

impl Workspace {
    pub fn clear(&mut self) {
        self.steps = 0;
    }

    /// Adds a step, and returns its input, zeroed. `None` if there is no room.
    pub fn push(&mut self) -> Option<&mut [f32]> {
        let input = &mut self.input.chunks_exact_mut(WIDTH).nth(self.steps)?[..VECTOR];
        input.fill(0.0);
        self.steps += 1;
        Some(input)
    }
}

impl Network {
    pub fn load(file: &'static [u8]) -> Self {
        let weights = Weights::new(file);
        let layer = |layer| [0, 1].map(|direction| Int8Matrix::load(&weights, &format!("lstm.{layer}.{direction}")));
        Self {
            keys: weights.get("keys"),
            vectors: weights.raw("vectors.weights"),
            scales: weights.get("vectors.scales"),
            layers: std::array::from_fn(layer),
            heads: Int8Matrix::load(&weights, "heads"),
        }
    }

    /// Adds the vector of a feature to `sum`, if it has one.
    pub fn add_vector(&self, feature: &str, sum: &mut [f32]) {
        if let Ok(row) = self.keys.binary_search(&crc32fast::hash(feature.as_bytes())) {
            for (sum, value) in sum.iter_mut().zip(&self.vectors[row * VECTOR..][..VECTOR]) {
                *sum += f32::from(value.cast_signed()) * self.scales[row];
            }
        }
    }

    /// The labels of each step.
    pub fn run<'a>(&'a self, workspace: &'a mut Workspace) -> impl Iterator<Item = Labels> + 'a {
        let Workspace { steps, input, output } = workspace;
        for (directions, width) in self.layers.iter().zip([VECTOR, WIDTH]) {
            for (direction, layer) in directions.iter().enumerate() {
                let (mut joined, mut cell, mut gates) = ([0.0; MAX_INPUTS], [0.0; HIDDEN], [0.0; 4 * HIDDEN]);
                for at in (0..*steps).map(|step| lstm::index_at_step(direction, step, *steps)) {
                    joined[..width].copy_from_slice(&input[at * WIDTH..][..width]);
                    lstm::step(layer, &mut joined[..width + HIDDEN], &mut cell, &mut gates);
                    output[at * WIDTH + direction * HIDDEN..][..HIDDEN].copy_from_slice(&joined[width..][..HIDDEN]);
                }
            }
            std::mem::swap(input, output);
        }
        input.chunks_exact(WIDTH).take(*steps).map(|hidden| {
            let mut labels = Labels([0.0; HEADS[4]]);
            self.heads.apply(hidden, &mut labels.0);
            for head in HEADS.windows(2) {
                Softmax::new_mut(&mut labels.0[head[0]..head[1]]).dispatch();
            }
            labels
        })
    }
}
