//! The fitted weights that rank hypotheses and say how likely the best is to be right.
//!
//! The confidence is a product. The *share* is the part of the N-best list's probability that agrees with the best
//! hypothesis. The *trust* is the probability that the list holds what was said at all. `models/confidence.md` is the
//! model card.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::language::Language;

/// The latest pass that an utterance has been through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The streaming model's search.
    Streamed,
    /// The larger acoustic model has heard it too.
    Reheard,
    /// Whisper has scored the best hypotheses.
    Rescored,
    /// Whisper has added hypotheses of its own.
    Searched,
}

/// Named measurements. One that a stage lacks counts as 0.
pub type Features = Vec<(&'static str, f32)>;

#[derive(Deserialize)]
#[serde(transparent)]
struct Linear(HashMap<String, f32>);

impl Linear {
    fn apply(&self, features: &Features) -> f32 {
        features.iter().chain(&[("bias", 1.0)]).filter_map(|(name, value)| Some(self.0.get(*name)? * value)).sum()
    }
}

/// The weights for one stage.
#[derive(Deserialize)]
pub struct Weights {
    rank: Linear,
    /// The power to which odds are raised. The ranking alone understates them.
    sharpness: f32,
    trust: Linear,
}

static FITTED: LazyLock<HashMap<String, HashMap<Stage, Weights>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../models/confidence.json")).expect("the built-in weights are tested")
});

impl Weights {
    pub fn of(language: &Language, stage: Stage) -> &'static Self {
        &FITTED.get(&language.code).unwrap_or(&FITTED["other"])[&stage]
    }

    /// The log-probability of a hypothesis, up to a constant.
    pub fn rank(&self, hypothesis: &Features) -> f32 {
        self.rank.apply(hypothesis)
    }

    /// The probability of a decision within the list, from the `odds` of the hypotheses for it against all the others.
    pub fn share(&self, odds: f32) -> f32 {
        1.0 / (1.0 + odds.powf(-self.sharpness))
    }

    /// How far the list's own probabilities can be trusted, from 0 to 1. What was said may not be in the list at all.
    pub fn trust(&self, best: &Features) -> f32 {
        1.0 / (1.0 + (-self.trust.apply(best)).exp())
    }
}
