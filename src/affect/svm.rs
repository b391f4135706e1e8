//! Three three-class SVMs, each one-against-rest, as exported from training.
//!
//! A *machine* is one binary SVM, for one level of one dimension. Dimensions 0, 1 and 2 are valence, activation and
//! dominance. A *point* is an utterance's features, projected on their principal components and rounded to int8.

use super::Grade;
use super::features::{FEATURES, Features};
use crate::nn::weights::Weights;

/// Three classes for each of three dimensions, levels -1, 0, 1 in turn.
pub const MACHINES: usize = 9;
/// The principal components of the features that the machines are given.
pub const COMPONENTS: usize = 40;
/// The projection is scaled to give points this root-mean-square length, so that they fit int8.
pub const POINT_LENGTH: f32 = 80.0;
/// The RBF kernel's gamma. The kernel is wide, since a narrow one overfits its corpus.
pub const GAMMA: f32 = 0.3 / (POINT_LENGTH * POINT_LENGTH);

/// The nine machines, with the projection before them and the calibration after them.
#[derive(Default)]
pub struct Classifiers {
    /// `[COMPONENTS, FEATURES]`
    pub projection: Vec<f32>,
    /// The support vectors of all the machines: `[vectors, COMPONENTS]`
    pub vectors: Vec<i8>,
    /// `[vectors, MACHINES]`
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    /// From a dimension's three decision values and a constant to each class's logit: `[MACHINES, 4]`
    pub calibration: Vec<f32>,
    /// The [`urgency`](Self::urgency) above which dominance is 1.
    pub commanding: f32,
}

impl Classifiers {
    pub fn load(weights: &Weights) -> Self {
        let [projection, machine_weights, bias, calibration, commanding] =
            ["projection", "weights", "bias", "calibration", "commanding"].map(|name| weights.get(name));
        let vectors = weights.get("vectors");
        Self { projection, vectors, weights: machine_weights, bias, calibration, commanding: commanding[0] }
    }

    pub fn project(&self, features: &Features) -> [i8; COMPONENTS] {
        std::array::from_fn(|at| {
            let products = self.projection[at * FEATURES..].iter().zip(features).map(|(weight, value)| weight * value);
            products.sum::<f32>().round() as i8
        })
    }

    /// Each machine's decision value.
    pub fn decisions(&self, features: &Features) -> [f32; MACHINES] {
        let point = self.project(features);
        let mut sums: [f32; MACHINES] = std::array::from_fn(|machine| self.bias[machine]);
        for (vector, weights) in self.vectors.chunks_exact(COMPONENTS).zip(self.weights.chunks_exact(MACHINES)) {
            let squared: i32 = vector.iter().zip(&point).map(|(a, b)| (i32::from(*a) - i32::from(*b)).pow(2)).sum();
            let kernel = (-GAMMA * squared as f32).exp();
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * kernel);
        }
        sums
    }

    /// The probabilities of levels -1, 0 and 1, under a uniform prior.
    pub fn probabilities(&self, decisions: &[f32; MACHINES], dimension: usize) -> [f32; 3] {
        let inputs = decisions[3 * dimension..][..3].iter().chain(&[1.0]);
        let odds: [f32; 3] = std::array::from_fn(|class| {
            self.calibration[4 * (3 * dimension + class)..]
                .iter()
                .zip(inputs.clone())
                .map(|(weight, input)| weight * input)
                .sum::<f32>()
                .exp()
        });
        odds.map(|one| one / odds.iter().sum::<f32>())
    }

    /// Rises with the probabilities of dominance 1, activation 1 and, less, valence -1. Dominance alone generalises
    /// badly to new voices, and without valence a lively voice would pass for a commanding one.
    pub fn urgency(&self, decisions: &[f32; MACHINES]) -> f32 {
        let [valence, activation, dominance] = [0, 1, 2].map(|dimension| self.probabilities(decisions, dimension));
        dominance[2] * activation[2] * valence[0].sqrt()
    }

    /// The likeliest level. Dominance 1 raises the priority, so it has a threshold of its own.
    pub fn grade_of(&self, decisions: &[f32; MACHINES], dimension: usize) -> Grade {
        let probabilities = self.probabilities(decisions, dimension);
        let likeliest =
            |classes: usize| (0..classes).max_by(|a, b| probabilities[*a].total_cmp(&probabilities[*b])).unwrap_or(1);
        let class = match dimension {
            2 if self.urgency(decisions) > self.commanding => 2,
            2 => likeliest(2),
            _ => likeliest(3),
        };
        Grade { level: class as i8 - 1, confidence: probabilities[class] }
    }

    pub fn grade(&self, features: &Features) -> [Grade; 3] {
        let decisions = self.decisions(features);
        std::array::from_fn(|dimension| self.grade_of(&decisions, dimension))
    }
}
