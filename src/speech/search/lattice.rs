//! The word lattice of a search, and the N-best list from it.
//!
//! Each path of the search points to a *history*: the last link of what it has said. A link is a term, or a choice
//! between two histories that were merged. Histories are compared by a hash of their terms' meanings, so that the
//! N-best list holds different meanings and not different wordings of one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::network::Network;
use crate::speech::extend_hash;

/// An index into a [`Lattice`]: all that a path has said so far.
pub type History = u32;
/// The history of a path that has said nothing.
pub const EMPTY_HISTORY: History = 0;
/// The most partial paths that are looked at for one N-best list.
const MAX_VISITS: usize = 4000;

#[derive(Clone, Copy)]
enum Link {
    Start,
    Term {
        before: History,
        term: u32,
    },
    /// Two paths were merged, and `other` scored `behind` less than `best`.
    Choice {
        best: History,
        other: History,
        behind: f32,
    },
}

pub struct Lattice {
    /// Each with a hash of the meanings on its best path.
    links: Vec<(Link, u64)>,
}

/// Adds a term's meaning to a hash of meanings.
fn with_meaning(hash: u64, meaning: u32) -> u64 {
    if meaning == 0 { hash } else { extend_hash(hash, meaning.into()) }
}

impl Lattice {
    pub fn new() -> Self {
        Self { links: vec![(Link::Start, 0)] }
    }

    pub fn clear(&mut self) {
        self.links.truncate(1);
    }

    fn add(&mut self, link: Link, hash: u64) -> History {
        self.links.push((link, hash));
        self.links.len() as History - 1
    }

    /// The history `before`, followed by `term`.
    pub fn extend(&mut self, before: History, term: u32, meaning: u32) -> History {
        self.add(Link::Term { before, term }, with_meaning(self.links[before as usize].1, meaning))
    }

    /// The history of two merged paths. `other`, which scored `behind` less, is kept only if it may add a new meaning.
    pub fn join(&mut self, best: History, other: History, behind: f32) -> History {
        let ((_, hash), (link, other_hash)) = (self.links[best as usize], self.links[other as usize]);
        let adds = best != other && (hash != other_hash || matches!(link, Link::Choice { .. }));
        if adds { self.add(Link::Choice { best, other, behind }, hash) } else { best }
    }

    /// The terms of up to `count` paths to `end` that differ in meaning and are within `width` of the best, best first.
    pub fn best_paths(&self, end: History, network: &Network, count: usize, width: f32) -> Vec<Vec<u32>> {
        // Paths are followed backwards. A tail is a term and the index of the tail after it.
        let mut tails: Vec<(u32, Option<usize>)> = Vec::new();
        // The queue of partial paths, least loss first: loss, history, hash of the tail's meanings, and tail. The loss
        // is kept as bits, which sort as a float does that is not negative.
        let mut open = BinaryHeap::from([Reverse((0f32.to_bits(), end, 0u64, None::<usize>))]);
        let (mut seen, mut paths) = (HashSet::default(), Vec::new());
        while paths.len() < count
            && seen.len() < MAX_VISITS
            && let Some(Reverse((loss, mut history, mut hash, mut tail))) = open.pop()
        {
            while seen.insert((history, hash)) {
                match self.links[history as usize].0 {
                    Link::Start => {
                        let chain = std::iter::successors(tail, |at| tails[*at].1);
                        paths.push(chain.map(|at| tails[at].0).collect());
                    }
                    Link::Term { before, term } => {
                        tails.push((term, tail));
                        hash = with_meaning(hash, network.terms[term as usize].meaning);
                        history = before;
                        tail = Some(tails.len() - 1);
                    }
                    Link::Choice { best, other, behind } => {
                        let loss = f32::from_bits(loss) + behind;
                        if loss <= width {
                            open.push(Reverse((loss.to_bits(), other, hash, tail)));
                        }
                        history = best;
                    }
                }
            }
        }
        paths
    }
}
