//! Forced alignment: the best CTC path through given words, each of which may be said in several ways.

use super::Pronunciation;
use crate::speech::{BLANK, Scores};

#[derive(Clone)]
struct State {
    unit: u8,
    /// The index of its word. A blank after a word belongs to that word.
    word: usize,
    /// The states that lead here, besides itself.
    from: Vec<u16>,
}

/// The CTC states of a sequence of words. State 0 is the blank before the first word.
///
/// Two equal units need no blank between them, since people run them together: "some milk".
#[derive(Clone)]
pub struct Chain {
    states: Vec<State>,
    /// The states in which all words have been said.
    finals: Vec<u16>,
}

/// One unit of an [`Alignment`], with the step at which it was found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Placed {
    /// The index of its word.
    pub word: usize,
    /// Which unit.
    pub unit: u8,
    /// Its first step.
    pub step: usize,
    /// Its own score, and that of the blanks before it.
    pub score: f32,
}

/// The best path through a [`Chain`].
#[derive(Debug, Clone, Default)]
pub struct Alignment {
    /// The units that were said, in order.
    pub units: Vec<Placed>,
    /// The score of the blanks after the last unit.
    pub end_score: f32,
}

impl Alignment {
    /// The score of the whole path.
    pub fn score(&self) -> f32 {
        self.units.iter().map(|placed| placed.score).sum::<f32>() + self.end_score
    }
}

impl Chain {
    /// Builds the states from each word's pronunciations. A word with none is left out.
    pub fn new(words: &[Vec<Pronunciation>]) -> Self {
        let mut chain = Self { states: vec![State { unit: BLANK, word: 0, from: Vec::new() }], finals: vec![0] };
        for (word, pronunciations) in words.iter().enumerate() {
            let mut ends = Vec::new();
            for (last, others) in pronunciations.iter().filter_map(|units| units.split_last()) {
                let mut before = chain.finals.clone();
                for &unit in others {
                    let own = chain.add(unit, word, before);
                    before = vec![own, chain.add(BLANK, word, vec![own])];
                }
                ends.push(chain.add(*last, word, before));
            }
            if !ends.is_empty() {
                ends.push(chain.add(BLANK, word, ends.clone()));
                chain.finals = ends;
            }
        }
        chain
    }

    fn add(&mut self, unit: u8, word: usize, from: Vec<u16>) -> u16 {
        self.states.push(State { unit, word, from });
        self.states.len() as u16 - 1
    }

    /// The scores of its states before the first step.
    pub(super) fn start(&self) -> Vec<f32> {
        (0..self.states.len()).map(|state| if state == 0 { 0.0 } else { f32::NEG_INFINITY }).collect()
    }

    /// One step of Viterbi on the states' `best` scores. `on_transition` is called with each state, the last first, and
    /// with its best predecessor.
    pub(super) fn step(&self, best: &mut [f32], scores: &[f32], mut on_transition: impl FnMut(usize, usize)) {
        // States are entered only from earlier ones, so they can be updated in place.
        for (at, state) in self.states.iter().enumerate().rev() {
            let better =
                |known: usize, from: &u16| if best[usize::from(*from)] > best[known] { (*from).into() } else { known };
            let from = state.from.iter().fold(at, better);
            best[at] = best[from] + scores[usize::from(state.unit)];
            on_transition(at, from);
        }
    }

    /// The best of the states in which all words have been said. With `at_unit`, the blank after them is left out.
    pub(super) fn best_final(&self, best: &[f32], at_unit: bool) -> usize {
        let finals = self.finals.iter().map(|state| usize::from(*state));
        let finals = finals.filter(|state| !at_unit || self.states[*state].unit != BLANK);
        finals.max_by(|a, b| best[*a].total_cmp(&best[*b])).unwrap_or(0)
    }

    /// The best path through all the steps. `None` if there are too few steps to say the words in.
    pub fn align(&self, scores: &Scores) -> Option<Alignment> {
        let (mut best, count) = (self.start(), self.states.len());
        let mut backpointers = vec![0u16; scores.steps() * count];
        for (row, backpointers) in scores.rows().zip(backpointers.chunks_exact_mut(count)) {
            self.step(&mut best, row, |at, from| backpointers[at] = from as u16);
        }
        let mut at = self.best_final(&best, false);
        if !best[at].is_finite() {
            return None;
        }
        // The path is traced backwards. `is_new` says that the state differs from that of the step after.
        let mut alignment = Alignment::default();
        let mut is_new = true;
        for (step, (row, backpointers)) in scores.rows().zip(backpointers.chunks_exact(count)).enumerate().rev() {
            let State { unit, word, .. } = self.states[at];
            if unit != BLANK && is_new {
                alignment.units.push(Placed { word, unit, step, score: 0.0 });
            }
            match alignment.units.last_mut() {
                Some(placed) => {
                    placed.score += row[usize::from(unit)];
                    if unit != BLANK {
                        placed.step = step;
                    }
                }
                None => alignment.end_score += row[usize::from(unit)],
            }
            is_new = usize::from(backpointers[at]) != at;
            at = backpointers[at].into();
        }
        alignment.units.reverse();
        Some(alignment)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_placed_by_the_best_pronunciation_and_pay_for_what_they_skip() {
        let scores =
            Scores::of(5, &[&[(0, 0.0)], &[(1, 0.0)], &[(1, 0.0)], &[(4, 0.0), (0, -3.0)], &[(3, 0.0), (2, -1.0)]]);
        let alignment = Chain::new(&[vec![vec![1]], vec![], vec![vec![4, 4], vec![2]]]).align(&scores).unwrap();
        let found: Vec<_> = alignment.units.iter().map(|one| (one.word, one.unit, one.step, one.score)).collect();
        assert_eq!(found, [(0, 1, 1, 0.0), (2, 2, 4, -4.0)]);
    }

    #[test]
    fn each_unit_needs_a_step_of_its_own() {
        let twice = Chain::new(&[vec![vec![1, 1]]]);
        assert!(twice.align(&Scores::of(2, &[&[(1, 0.0)]])).is_none());
        assert_eq!(twice.align(&Scores::of(2, &[&[(1, 0.0)], &[(1, 0.0)]])).unwrap().score(), 0.0);
    }
}
