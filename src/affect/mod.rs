//! How the speaker feels: valence, activation and dominance, from the sound and from feeling words.
//!
//! Each of those three *dimensions* has a *level* of -1, 0 or 1. SVMs classify how the sound differs from the
//! household's [`CalmVoice`], the feeling words vote, and the more confident of the two decides. After section III.C of
//! Jia et al. `models/affect.md` is the model card.

mod calm;
pub(crate) mod features;
mod files;
pub(crate) mod svm;
mod timbre;

use serde::Serialize;

pub use self::calm::CalmVoice;
pub(crate) use self::features::SPEECH_RANGE;
pub use self::files::CalmFiles;
use self::svm::Classifiers;
pub use self::timbre::{Embedding, Timbre};
use crate::nn::weights::Weights;
use crate::prosody::Frame;

/// The level of each dimension: -1, 0 or 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Affect {
    /// Unpleasant to pleasant.
    pub valence: i8,
    /// Listless to excited.
    pub activation: i8,
    /// Meek to commanding.
    pub dominance: i8,
}

impl std::fmt::Display for Affect {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "valence {}, activation {}, dominance {}", self.valence, self.activation, self.dominance)
    }
}

/// One source's level on one dimension, and its confidence from 0 to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Grade {
    pub level: i8,
    pub confidence: f32,
}

/// A feeling word's valence, activation and dominance, and how surely it was heard.
pub type Feeling = ([i8; 3], f32);

/// The vote of equation 5. With no feeling words its confidence is zero.
pub(crate) fn vote(feelings: &[Feeling], dimension: usize) -> Grade {
    let grade = |level| {
        let support: f32 =
            feelings.iter().filter(|(levels, _)| levels[dimension] == level).map(|(_, heard)| heard).sum();
        Grade { level, confidence: support / feelings.len().max(1) as f32 }
    };
    // Of equals the last wins, and that is neutral.
    [-1, 1, 0]
        .map(grade)
        .into_iter()
        .max_by(|a, b| a.confidence.abs().total_cmp(&b.confidence.abs()))
        .unwrap_or_default()
}

/// The level of the more confident source (equation 6). `mu` is the weight of the text.
pub(crate) fn fuse(sound: Grade, text: Grade, mu: f32) -> i8 {
    if mu * text.confidence > (1.0 - mu) * sound.confidence { text.level } else { sound.level }
}

/// The model. It allocates nothing after it is made.
pub struct AffectModel {
    classifiers: Classifiers,
    /// For each dimension, the weight of the text against the sound, from 0 to 1.
    mu: Vec<f32>,
}

impl Default for AffectModel {
    fn default() -> Self {
        let weights = Weights::new(include_bytes!("../../models/affect.safetensors"));
        Self { classifiers: Classifiers::load(&weights), mu: weights.get("mu") }
    }
}

impl AffectModel {
    /// Grades an utterance against the `calm` voice, and then updates that. Only the words count while the calm voice
    /// is still unknown, or if the utterance has too little voice.
    pub fn grade(&self, frames: &[Frame], timbre: &Timbre, feelings: &[Feeling], calm: &mut CalmVoice) -> Affect {
        let features = features::extract(frames, timbre);
        let deviation = features.as_ref().and_then(|features| calm.deviation(features));
        let sound = deviation.map(|deviation| self.classifiers.grade(&deviation)).unwrap_or_default();
        if let Some(features) = &features {
            let is_calm = sound[1].level == 0;
            calm.learn(features, is_calm);
        }
        let [valence, activation, dominance] =
            std::array::from_fn(|at| fuse(sound[at], vote(feelings, at), self.mu[at]));
        Affect { valence, activation, dominance }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn feeling_words_vote_and_the_surer_source_wins() {
        let feelings = [([-1, 1, 1], 0.9), ([-1, 1, 0], 0.6), ([1, 1, 0], 0.6)];
        assert_eq!(vote(&feelings, 0), Grade { level: -1, confidence: 0.5 });
        assert_eq!((vote(&feelings, 2).level, vote(&[], 0).confidence), (0, 0.0));
        let calm = |confidence| Grade { level: 0, confidence };
        assert_eq!([0.4, 0.6].map(|confidence| fuse(calm(confidence), vote(&feelings, 0), 0.5)), [-1, 0]);
    }
}
