//! The household's *calm voice*: the baseline that an utterance's features are measured against.
//!
//! It is a running mean of the features of what is said to one unit.

use serde::{Deserialize, Serialize};

use super::features::{FEATURES, Features};

/// The baseline is used after this many utterances. Most commands are calm, so these first ones all count in full.
const MIN_UTTERANCES: f32 = 10.0;
/// The total weight is capped, so that the mean follows about this many of the latest utterances.
const MAX_WEIGHT: f32 = 200.0;
/// The weight of a later utterance that was not calm. It lets the mean follow a new microphone or room.
const EMOTIONAL_WEIGHT: f32 = 0.1;

/// What a unit has learnt of its household's voices. No word or sound can be got back from it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct CalmVoice {
    weight: f32,
    mean: Features,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    weight: f32,
    mean: Vec<f32>,
}

impl From<CalmVoice> for Stored {
    fn from(CalmVoice { weight, mean }: CalmVoice) -> Self {
        Self { weight, mean: mean.into() }
    }
}

impl TryFrom<Stored> for CalmVoice {
    type Error = &'static str;

    fn try_from(Stored { weight, mean }: Stored) -> Result<Self, Self::Error> {
        let mean: Features = mean.try_into().map_err(|_| "it has other features than this model")?;
        let is_valid = (0.0..=MAX_WEIGHT).contains(&weight) && mean.iter().all(|value| value.is_finite());
        is_valid.then_some(Self { weight, mean }).ok_or("a number is out of range")
    }
}

impl Default for CalmVoice {
    fn default() -> Self {
        Self { weight: 0.0, mean: [0.0; FEATURES] }
    }
}

impl CalmVoice {
    /// How `features` differ from the calm voice. `None` until that is known.
    pub(super) fn deviation(&self, features: &Features) -> Option<Features> {
        (self.weight >= MIN_UTTERANCES).then(|| std::array::from_fn(|at| features[at] - self.mean[at]))
    }

    /// Moves the mean toward an utterance's features.
    pub(super) fn learn(&mut self, features: &Features, is_calm: bool) {
        let own = if is_calm { 1.0 } else { EMOTIONAL_WEIGHT };
        self.weight = (self.weight + own).min(MAX_WEIGHT);
        self.mean.iter_mut().zip(features).for_each(|(mean, value)| *mean += (value - *mean) * own / self.weight);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_utterances_make_a_baseline_which_an_emotional_one_hardly_moves() {
        let mut calm = CalmVoice::default();
        for level in [1.0, 3.0].repeat(5) {
            assert!(calm.deviation(&[0.0; FEATURES]).is_none());
            calm.learn(&[level; FEATURES], true);
        }
        calm.learn(&[12.0; FEATURES], false);
        assert!((calm.deviation(&[12.0; FEATURES]).unwrap()[0] - 9.9).abs() < 0.01);
        assert_eq!(serde_json::from_str::<CalmVoice>(&serde_json::to_string(&calm).unwrap()).unwrap(), calm);
        assert!(serde_json::from_str::<CalmVoice>(r#"{"weight": 10, "mean": [1]}"#).is_err());
    }
}
