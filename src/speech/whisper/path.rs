//! A path of Whisper's search: a sequence of tokens with its score.

use super::token_tree::{MAX_TOKENS, Node};

/// A constrained text that is shorter than this share of the greedy one has left out some of the speech.
const MIN_COVERAGE: f32 = 0.6;

/// One token of a path.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// The node that predicted it.
    pub from: Node,
    pub token: u32,
    /// Its log-probability.
    pub score: f32,
    /// Bytes of its text.
    pub length: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Path {
    pub steps: heapless::Vec<Step, MAX_TOKENS>,
    /// The sum of the steps' scores and the constraint's prior, pooled with the paths that were merged into this one.
    pub score: f32,
    /// Bytes of its text.
    pub length: usize,
}

impl Path {
    /// This path with one more step.
    pub fn then(&self, step: Step) -> Self {
        let mut path =
            Self { steps: self.steps.clone(), score: self.score + step.score, length: self.length + step.length };
        path.steps.push(step).expect("a search takes fewer steps than MAX_TOKENS");
        path
    }

    /// Whether it is long enough to be the same speech as `greedy`.
    pub fn covers(&self, greedy: &Self) -> bool {
        self.length as f32 >= MIN_COVERAGE * greedy.length as f32
    }

    /// Whether it ends in the same run of tokens, several times over.
    pub fn loops(&self) -> bool {
        ends_in_loop(&self.steps)
    }

    /// Whether it has such a loop anywhere.
    pub fn has_looped(&self) -> bool {
        (1..=self.steps.len()).any(|end| ends_in_loop(&self.steps[..end]))
    }
}

/// Whether the steps end in a run of up to 12 tokens that comes at least three times, with at least 6 tokens repeated.
fn ends_in_loop(steps: &[Step]) -> bool {
    (1..=12).any(|period| {
        let repeated = (2 * period).max(6);
        let tokens = steps.iter().rev().map(|step| step.token);
        steps.len() >= repeated + period && tokens.clone().zip(tokens.skip(period)).take(repeated).all(|(a, b)| a == b)
    })
}
