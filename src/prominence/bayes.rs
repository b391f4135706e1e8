//! The tree-augmented naive Bayes network over focus, emphasis and location.
//!
//! The *class* is whether a word is prominent (1) or not (0). The three *variables* are the focus head's probability,
//! the emphasis head's, and the location, which is the dialect. Each depends on the class and on at most one other.

use super::Dialect;
use crate::nn::weights::Weights;

/// A probability is discretised to this many levels, evenly spaced from 0 to 1.
pub const LEVELS: usize = 7;
/// How many values each variable has: focus, emphasis and location.
pub const SIZES: [usize; 3] = [LEVELS, LEVELS, Dialect::ALL.len()];

#[derive(Clone, Default)]
pub struct BayesNet {
    /// Each variable's parent besides the class. The tree's root is its own.
    pub parents: [usize; 3],
    /// P(variable | parent, class), each of shape `[class, parent's value, value]`.
    pub tables: [Vec<f32>; 3],
    /// Log-odds of the class, moved so that a posterior of one half gives the best F1.
    pub prior: f32,
}

/// The two levels around a probability, each with its interpolation weight. Hard bins would make similar words tie.
pub fn levels(probability: f32) -> [(usize, f32); 2] {
    let place = probability.clamp(0.0, 0.9999) * (LEVELS - 1) as f32;
    [(place as usize, 1.0 - place.fract()), (place as usize + 1, place.fract())]
}

impl BayesNet {
    pub fn load(weights: &Weights) -> Self {
        let parents: Vec<i8> = weights.get("bayes.parents");
        Self {
            parents: std::array::from_fn(|variable| parents[variable] as usize),
            tables: std::array::from_fn(|variable| weights.get(&format!("bayes.table.{variable}"))),
            prior: weights.get::<f32>("bayes.prior")[0],
        }
    }

    /// Where P(variable | parent, class) is in its table.
    pub fn cell(&self, variable: usize, class: usize, values: [usize; 3]) -> usize {
        let parent = self.parents[variable];
        (class * SIZES[parent] + if parent == variable { 0 } else { values[parent] }) * SIZES[variable]
            + values[variable]
    }

    /// The log-odds of P(prominent | focus, emphasis, location), with the location summed out if it is not given.
    pub fn log_odds(&self, focus: f32, emphasis: f32, dialect: Option<Dialect>) -> f32 {
        let mut log_odds = self.prior;
        for ((f, f_share), (e, e_share)) in levels(focus).into_iter().flat_map(|f| levels(emphasis).map(|e| (f, e))) {
            let locations = dialect.map_or(0..SIZES[2], |dialect| dialect as usize..dialect as usize + 1);
            let joint = |class, location| {
                (0..3)
                    .map(|variable| self.tables[variable][self.cell(variable, class, [f, e, location])])
                    .product::<f32>()
            };
            let [plain, prominent] =
                [0, 1].map(|class| locations.clone().map(|location| joint(class, location)).sum::<f32>());
            log_odds += f_share * e_share * (prominent / plain).ln();
        }
        log_odds
    }
}
