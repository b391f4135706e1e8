//! Divides a sentence into clauses: runs of keywords with one act and one intent.

use std::ops::Range;

use super::labels::{Act, Intent, Label, Labels};

/// The cost of a change of act, in natural logs of odds. It keeps one doubtful word from making a clause.
const NEW_ACT: f32 = 2.0;
/// The cost of a change of intent inside a command, in the same units.
const NEW_INTENT: f32 = 3.0;

#[derive(Debug, Clone)]
pub struct Clause {
    pub keywords: Range<usize>,
    pub act: Act,
    /// The mean of its keywords' labels.
    pub labels: Labels,
}

/// The clauses, in order. Every keyword is in exactly one.
pub fn find(labels: &[Labels]) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for (run, act) in runs::<Act>(labels, NEW_ACT) {
        let parts = match act {
            Act::Command => {
                runs::<Intent>(&labels[run.clone()], NEW_INTENT).into_iter().map(|(part, _)| part).collect()
            }
            _ => Vec::from_iter(std::iter::once(0..run.len())),
        };
        for keywords in parts.into_iter().map(|part| run.start + part.start..run.start + part.end) {
            clauses.push(Clause { labels: Labels::mean(&labels[keywords.clone()]), keywords, act });
        }
    }
    clauses
}

/// The likeliest sequence of one kind of label, by Viterbi's algorithm, as runs.
fn runs<L: Label>(labels: &[Labels], change: f32) -> Vec<(Range<usize>, L)> {
    let best = |scores: &[f32]| (0..scores.len()).max_by(|a, b| scores[*a].total_cmp(&scores[*b])).unwrap_or(0);
    let mut scores = vec![0.0; L::VALUES.len()];
    // Back-pointers. For each keyword: the best label before it, and a bit for each label that is best reached by a
    // change from that one.
    let mut steps = Vec::with_capacity(labels.len());
    for own in labels {
        let (leader, mut changed) = (best(&scores), 0_u32);
        let after_change = scores[leader] - change;
        for (score, label) in scores.iter_mut().zip(L::VALUES) {
            changed |= u32::from(after_change > *score) << label.index();
            *score = score.max(after_change) + own.of(*label).max(1e-9).ln();
        }
        steps.push((leader, changed));
    }
    let (mut runs, mut label, mut end) = (Vec::new(), best(&scores), labels.len());
    for (at, (leader, changed)) in steps.into_iter().enumerate().rev() {
        if at == 0 || changed & 1 << label != 0 {
            runs.push((at..end, L::VALUES[label]));
            (label, end) = (leader, at);
        }
    }
    runs.reverse();
    runs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::labels::Tag;

    #[test]
    fn a_sure_change_of_act_starts_a_clause_and_a_doubtful_one_does_not() {
        let [order, remark] = [Act::Command, Act::Statement].map(|act| Labels::certain(act, Tag::None));
        let doubtful = Labels::mean(&[order, remark, remark]);
        let found: Vec<_> =
            find(&[remark, remark, order, doubtful, order]).into_iter().map(|one| (one.keywords, one.act)).collect();
        assert_eq!(found, [(0..2, Act::Statement), (2..5, Act::Command)]);
        assert!(find(&[]).is_empty());
    }
}
