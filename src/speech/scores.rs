//! The acoustic model's output: a matrix of shape `[steps, units]`.
//!
//! A *step* is 20 ms of sound. A *unit* is a phone or a part of a syllable, and unit 0 is the CTC blank.

/// Samples in one step (20 ms).
pub const STEP: usize = 320;
/// The CTC blank, which stands between and after units.
pub const BLANK: u8 = 0;

/// How well each unit fits each step, as its log-probability less that of the step's best unit.
///
/// So the *greedy path*, which takes the best unit at every step, scores 0. It is the garbage model: a hypothesis's
/// score says how much worse it explains the sound than the best unconstrained sequence of units.
///
/// ```
/// use sayso::speech::Scores;
///
/// let mut scores = Scores::new(3);
/// scores.push(&[1.0, 5.0, 2.0]);
/// scores.push(&[0.0, 3.0, 1.0]);
/// scores.push(&[0.0, 1.0, 4.0]);
/// assert_eq!(scores.row(0), [-4.0, 0.0, -3.0]);
/// // Unit 1 lasts for two steps, and unit 2 starts at step 2.
/// assert_eq!(scores.greedy().collect::<Vec<_>>(), [(0, 1), (2, 2)]);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    units: usize,
    /// `[steps, units]`
    values: Vec<f32>,
}

impl Scores {
    /// An empty matrix for this many units, the blank included.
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

    /// Drops the first `steps` steps.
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
        let mut last = BLANK;
        best.enumerate().filter(move |&(_, unit)| {
            let is_new = unit != last;
            last = unit;
            is_new && unit != BLANK
        })
    }

    /// Made-up scores for tests. Each step lists some units with their log-probabilities, and all others are unlikely.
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
