//! The acoustic model's output.

/// Samples in one step (20 ms).
pub const STEP: usize = 320;
/// The CTC blank, which stands between and after units.
pub const BLANK: u8 = 0;

/// How well each unit fits each step, as its log-probability less that of the step's best unit.
///
/// So the *greedy path*, which takes the best unit at every step, scores 0. It is the garbage model: a reading's
/// score says how much worse it explains the sound than any units at all.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    units: usize,
    /// `[steps, units]`
    values: Vec<f32>,
}

impl Scores {
    /// With no steps yet.
    pub fn new(units: usize) -> Self {
        Self { units, values: Vec::new() }
    }

    /// Adds a step, from the logits of its units.
    pub fn push(&mut self, logits: &[f32]) {
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        self.values.extend(logits.iter().map(|logit| logit - best));
    }

    /// How many steps there are.
    pub fn steps(&self) -> usize {
        self.values.len() / self.units
    }

    /// The scores of one step.
    pub fn row(&self, step: usize) -> &[f32] {
        &self.values[step * self.units..][..self.units]
    }

    /// The scores of each step.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> + DoubleEndedIterator {
        self.values.chunks_exact(self.units)
    }

    /// Forgets the first so many steps.
    pub fn forget(&mut self, steps: usize) {
        self.values.drain(..steps * self.units);
    }

    /// Sets the blank's score in one step.
    pub fn set_blank(&mut self, step: usize, score: f32) {
        self.values[step * self.units] = score;
    }

    /// The units of the greedy path, each with its first step.
    pub fn greedy(&self) -> impl Iterator<Item = (usize, u8)> {
        let best = self.rows().map(|row| row.iter().position(|score| *score == 0.0).unwrap_or(0) as u8);
        let changes = best.enumerate().scan(BLANK, |last, (step, unit)| {
            Some((std::mem::replace(last, unit) != unit && unit != BLANK).then_some((step, unit)))
        });
        changes.flatten()
    }

    /// Made-up scores, where each step's rows list units and their log-probabilities. All others are unlikely.
    #[cfg(test)]
    pub fn of(units: usize, steps: &[&[(u8, f32)]]) -> Self {
        let mut scores = Self::new(units);
        for step in steps {
            let mut logits = vec![-20.0; units];
            step.iter().for_each(|(unit, logit)| logits[usize::from(*unit)] = *logit);
            scores.push(&logits);
        }
        scores
    }
}
