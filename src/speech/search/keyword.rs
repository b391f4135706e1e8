//! Keyword spotting: how well one phrase fits the steps up to now, wherever it began.

use super::Chain;

/// Groups of units that accents and noise make hard to tell apart. Each may stand in for the others, at a penalty.
pub struct Confusions {
    groups: Vec<Vec<u8>>,
    max_penalty: f32,
}

impl Confusions {
    /// Within each of `groups`, no unit scores more than `max_penalty` under the best.
    pub fn new(groups: &[Vec<u8>], max_penalty: f32) -> Self {
        Self { groups: groups.to_vec(), max_penalty }
    }

    /// The scores of one step, with the confusions allowed for.
    pub fn apply(&self, scores: &[f32]) -> heapless::Vec<f32, 128> {
        let mut relaxed: heapless::Vec<f32, 128> = scores.iter().copied().collect();
        for group in &self.groups {
            let floor = group.iter().map(|unit| scores[usize::from(*unit)]).fold(f32::MIN, f32::max) - self.max_penalty;
            group.iter().for_each(|unit| relaxed[usize::from(*unit)] = relaxed[usize::from(*unit)].max(floor));
        }
        relaxed
    }
}

/// The running Viterbi scores of one phrase's [`Chain`], in a stream where the phrase may start at any step.
pub struct KeywordScore {
    /// The score of the best path to each state.
    best: Vec<f32>,
    /// The steps since each path's first unit.
    ages: Vec<usize>,
    longest: usize,
}

impl KeywordScore {
    /// The scores before any step. The phrase may take up to `longest` steps.
    pub fn new(phrase: &Chain, longest: usize) -> Self {
        let best = phrase.start();
        Self { ages: vec![0; best.len()], best, longest }
    }

    /// Takes a step. Returns the phrase's score if its last unit is at this step, and how many steps it then lasted.
    pub fn step(&mut self, phrase: &Chain, scores: &[f32]) -> (f32, usize) {
        // Whatever came before the phrase is free.
        self.best[0] = 0.0;
        self.ages[0] = 0;
        phrase.step(&mut self.best, scores, |at, from| self.ages[at] = self.ages[from] + 1);
        // Silence costs nothing, so half a phrase from earlier talk would stay ahead of a new call for ever.
        for (best, _) in self.best.iter_mut().zip(&self.ages).filter(|(_, age)| **age > self.longest) {
            *best = f32::NEG_INFINITY;
        }
        let end = phrase.best_final(&self.best, true);
        (self.best[end], self.ages[end])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::speech::Scores;

    #[test]
    fn a_phrase_scores_best_where_it_ends_whatever_came_before() {
        let steps: [&[_]; 5] = [&[(3, 0.0)], &[(1, 0.0)], &[(0, 0.0)], &[(3, 0.0), (2, -2.0)], &[(3, 0.0)]];
        let phrase = Chain::new(&[vec![vec![1, 2]]]);
        let mut keyword = KeywordScore::new(&phrase, 10);
        let found: Vec<_> = Scores::of(4, &steps).rows().map(|row| keyword.step(&phrase, row)).collect();
        assert_eq!(found[3], (-2.0, 3));
        assert_eq!(found.iter().filter(|(score, _)| *score > -20.0).count(), 1);
    }

    #[test]
    fn a_good_start_from_long_ago_does_not_hide_a_new_call() {
        let mut steps: [&[(u8, f32)]; 20] = [&[(0, 0.0)]; 20];
        (steps[0], steps[18], steps[19]) = (&[(1, 0.0)], &[(0, 0.0), (1, -1.0)], &[(2, 0.0)]);
        let phrase = Chain::new(&[vec![vec![1, 2]]]);
        let mut keyword = KeywordScore::new(&phrase, 10);
        assert_eq!(Scores::of(4, &steps).rows().fold((0.0, 0), |_, row| keyword.step(&phrase, row)), (-1.0, 2));
    }
}
