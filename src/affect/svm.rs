//! Three three-class SVMs, each one-against-rest, as exported from training.

use super::Grade;
use super::features::FEATURES;
use crate::weights::Weights;

/// Three classes for each of three dimensions, levels -1, 0, 1 in turn.
pub const MACHINES: usize = 9;
/// Steps of a stored feature in one standard deviation.
pub const STEPS: f32 = 24.0;
/// Of the RBF kernel, on standardised features.
pub const GAMMA: f32 = 0.7 / FEATURES as f32;

#[derive(Default)]
pub struct Graders {
    /// Each feature's mean, then each one's standard deviation.
    pub standard: Vec<f32>,
    /// The support vectors of all the machines: `[vectors, FEATURES]`
    pub vectors: Vec<i8>,
    /// `[vectors, MACHINES]`
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    /// From a dimension's three decision values and a constant to each class's logit: `[MACHINES, 4]`
    pub calibration: Vec<f32>,
    /// The least probability at which each level is given.
    pub thresholds: Vec<f32>,
}

impl Graders {
    pub fn load(weights: &Weights) -> Self {
        let [standard, machine_weights, bias, calibration, thresholds] =
            ["standard", "weights", "bias", "calibration", "thresholds"].map(|name| weights.get(name));
        Self { standard, vectors: weights.get("vectors"), weights: machine_weights, bias, calibration, thresholds }
    }

    pub fn quantise(&self, features: &[f32; FEATURES]) -> [i8; FEATURES] {
        std::array::from_fn(|at| {
            ((features[at] - self.standard[at]) / self.standard[FEATURES + at] * STEPS).round().clamp(-127.0, 127.0)
                as i8
        })
    }

    pub fn decisions(&self, features: &[f32; FEATURES]) -> [f32; MACHINES] {
        let point = self.quantise(features);
        let mut sums: [f32; MACHINES] = std::array::from_fn(|machine| self.bias[machine]);
        for (vector, weights) in self.vectors.chunks_exact(FEATURES).zip(self.weights.chunks_exact(MACHINES)) {
            let squared: i32 = vector.iter().zip(&point).map(|(a, b)| (i32::from(*a) - i32::from(*b)).pow(2)).sum();
            let kernel = (-GAMMA / (STEPS * STEPS) * squared as f32).exp();
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * kernel);
        }
        sums
    }

    /// The probabilities of levels -1, 0 and 1, with all three equally likely beforehand.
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

    /// A grade leaves 0 only if it is the likeliest and passes its threshold.
    pub fn grade_of(&self, decisions: &[f32; MACHINES], dimension: usize) -> Grade {
        let chances = self.probabilities(decisions, dimension);
        let likeliest = (0..3).max_by(|a, b| chances[*a].total_cmp(&chances[*b]));
        let class = likeliest.filter(|class| chances[*class] >= self.thresholds[3 * dimension + class]).unwrap_or(1);
        Grade { level: class as i8 - 1, confidence: chances[class] }
    }

    pub fn grade(&self, features: &[f32; FEATURES]) -> [Grade; 3] {
        let decisions = self.decisions(features);
        std::array::from_fn(|dimension| self.grade_of(&decisions, dimension))
    }
}
