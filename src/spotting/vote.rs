//! The hypotheses vote wherever they differ: the paper's equations 1 and 2.
//!
//! *Anchors* are the keywords that every hypothesis has. Each span between them is a *contest*, whose *candidates* are
//! what the hypotheses have there.

use super::Spotted;
use super::cooccurrence::semantic_score;
use super::keyword::{Keyword, align, gaps, phones_of, text_of};
use crate::home::Home;
use crate::language::{Phone, shared_phones};

/// Keywords with this acoustic confidence stand, even against likelier words that mean nothing.
const CONFIDENT: f32 = 0.75;
/// How much the semantic score counts beside the acoustic one. It settles near ties only.
const SEMANTIC_WEIGHT: f32 = 0.1;

/// What some of the hypotheses have in one span.
struct Candidate<'a> {
    keywords: &'a [Keyword],
    phones: Vec<Phone>,
    /// The probability of the hypotheses that have it (NA of equation 2).
    share: f32,
    /// The acoustic confidence: every candidate's share, weighted by how like this one it sounds (ACM of equation 1).
    acoustic: f32,
    /// How well it goes with its neighbours (SS of equation 4).
    semantic: f32,
}

impl Candidate<'_> {
    /// Whether it is made of known keywords, and has [`CONFIDENT`] acoustic support.
    fn is_confident(&self) -> bool {
        self.acoustic >= CONFIDENT && !self.keywords.is_empty() && !self.keywords.iter().any(Keyword::is_unknown)
    }

    fn score(&self) -> f32 {
        self.acoustic * (1.0 + SEMANTIC_WEIGHT * self.semantic)
    }
}

/// `n_best` holds each hypothesis's keywords and log-probability, the best first, and is not empty.
pub fn vote(home: &Home, n_best: &[(&Spotted, f32)]) -> Spotted {
    let mut notes = n_best[0].0.notes.clone();
    let n_best: Vec<_> = n_best.iter().map(|(spotted, score)| (&spotted.keywords, *score)).collect();
    let (pivot, top) = n_best[0];
    let total: f32 = n_best.iter().map(|(_, score)| (score - top).exp()).sum();

    let alignments: Vec<_> = n_best[1..].iter().map(|(other, _)| align(home, pivot, other)).collect();
    let anchors: Vec<usize> =
        (0..pivot.len()).filter(|at| alignments.iter().all(|pairs| pairs.iter().any(|pair| pair.0 == *at))).collect();
    let mut spans = vec![gaps(anchors.iter().copied(), pivot.len())];
    for (pairs, (other, _)) in alignments.iter().zip(&n_best[1..]) {
        spans.push(gaps(pairs.iter().filter(|pair| anchors.contains(&pair.0)).map(|pair| pair.1), other.len()));
    }

    let contests: Vec<Vec<Candidate>> = (0..=anchors.len())
        .map(|index| {
            let segments = n_best
                .iter()
                .zip(&spans)
                .map(|((keywords, score), spans)| (&keywords[spans[index].clone()], (score - top).exp() / total));
            let neighbour = |at: Option<usize>| Some(&pivot[*anchors.get(at?)?]);
            contest(home, segments, [neighbour(index.checked_sub(1)), neighbour(Some(index))], &mut notes)
        })
        .collect();

    let winners = contests.iter().map(|contest| contest[0].keywords).enumerate();
    let keywords = winners.flat_map(|(index, winner)| winner.iter().chain(anchors.get(index).map(|at| &pivot[*at])));
    Spotted { keywords: keywords.cloned().collect(), notes }
}

/// The candidates for one span, the winner first.
fn contest<'a>(
    home: &Home,
    segments: impl Iterator<Item = (&'a [Keyword], f32)>,
    neighbours: [Option<&Keyword>; 2],
    notes: &mut Vec<String>,
) -> Vec<Candidate<'a>> {
    let content_words = |keywords: &'a [Keyword]| -> Vec<&Keyword> {
        keywords.iter().filter(|keyword| !keyword.is_idle(home)).collect()
    };
    let mut candidates: Vec<Candidate> = Vec::new();
    for (keywords, share) in segments {
        // Only equal meanings merge: "on" never adds to "off", however alike they sound.
        let is_same = |known: &&mut Candidate<'a>| {
            let (a, b) = (content_words(known.keywords), content_words(keywords));
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.means_the_same(b, home))
        };
        match candidates.iter_mut().find(is_same) {
            Some(known) => known.share += share,
            None => candidates.push(Candidate {
                keywords,
                phones: phones_of(home, content_words(keywords)),
                share,
                acoustic: 1.0,
                semantic: 0.0,
            }),
        }
    }
    if candidates.len() == 1 {
        return candidates;
    }

    for index in 0..candidates.len() {
        // The shorter side is padded with placeholders, which match nothing.
        let own = &candidates[index].phones;
        let similarity = |other: &[Phone]| {
            if own == other { 1.0 } else { shared_phones(own, other) as f32 / own.len().max(other.len()) as f32 }
        };
        candidates[index].acoustic = candidates.iter().map(|other| other.share * similarity(&other.phones)).sum();
        let row: Vec<Option<&Keyword>> = [neighbours[0]]
            .into_iter()
            .chain(content_words(candidates[index].keywords).into_iter().map(Some))
            .chain([neighbours[1]])
            .collect();
        let scores = row.windows(3).filter_map(|three| {
            Some(semantic_score(home, three[1]?, &[three[0], three[2]].into_iter().flatten().collect::<Vec<_>>()))
        });
        candidates[index].semantic = scores.fold(0.0, |sum, score| sum + score) / (row.len() - 2).max(1) as f32;
    }
    let has_unknown = candidates.iter().any(|candidate| candidate.keywords.iter().any(Keyword::is_unknown));
    let goes_first = |candidate: &Candidate| has_unknown && candidate.is_confident();
    candidates.sort_by(|a, b| goes_first(b).cmp(&goes_first(a)).then(b.score().total_cmp(&a.score())));

    let winner = &candidates[0];
    for loser in &candidates[1..] {
        notes.push(format!(
            "\"{}\" (acoustic {:.2}, semantic {:.2}) lost to \"{}\" ({:.2}, {:.2})",
            text_of(loser.keywords),
            loser.acoustic,
            loser.semantic,
            text_of(winner.keywords),
            winner.acoustic,
            winner.semantic
        ));
    }
    candidates
}
