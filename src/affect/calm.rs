//! The household's calm voice: a running mean of the features of what is said to one unit.

use serde::{Deserialize, Serialize};

use super::features::{FEATURES, Features};

/// So many utterances make a baseline. Most commands are calm, so these all count in full.
const ENOUGH: f32 = 10.0;
/// The mean follows about so many of the latest.
const MEMORY: f32 = 200.0;
/// The weight of a later utterance that was not calm. It lets the mean follow a new microphone or room.
const STIRRED: f32 = 0.1;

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
        let is_sound = (0.0..=MEMORY).contains(&weight) && mean.iter().all(|value| value.is_finite());
        is_sound.then_some(Self { weight, mean }).ok_or("a number is out of range")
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
        (self.weight >= ENOUGH).then(|| std::array::from_fn(|at| features[at] - self.mean[at]))
    }

    pub(super) fn learn(&mut self, features: &Features, is_calm: bool) {
        let own = if is_calm { 1.0 } else { STIRRED };
        self.weight = (self.weight + own).min(MEMORY);
        self.mean.iter_mut().zip(features).for_each(|(mean, value)| *mean += (value - *mean) * own / self.weight);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_utterances_make_a_baseline_which_a_stirred_one_hardly_moves() {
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
