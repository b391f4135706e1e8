//! Beam search over a [`Network`], one step of sound at a time.
//!
//! This is token passing with Viterbi recombination. A *path* is one hypothesis, and its score is the sum of its
//! acoustic and language model scores, in nats. Inside a term the language model's score is not known yet, so the path
//! carries a *look-ahead*: the best score of any term that it can still become.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::lattice::{EMPTY_HISTORY, History, Lattice};
use super::network::{Network, Term};
use super::ngram::{Context, END, START};
use crate::speech::BLANK;

const ROOT: u32 = 0;
/// Paths this far behind the best are dropped. One phone in a strong accent can cost half of it.
const BEAM: f32 = 22.0;
const MAX_PATHS: usize = 600;
/// When there are too many paths, the beam narrows to the worst one kept plus this. Otherwise it widens by this.
const BEAM_SLACK: f32 = 2.0;
/// A term is not started on a unit that scores this far under the step's best.
const FIRST_UNIT_BEAM: f32 = 14.0;
/// In a step whose units all score this far under the blank, every path takes the blank.
const SURELY_BLANK: f32 = 8.0;
/// The size of the look-ahead cache.
const CACHE_SLOTS: usize = 1 << 13;

/// Where a path is. Paths in the same state have the same future, and are merged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    node: u32,
    /// The n-gram's context before the term that is under way.
    context: Context,
    /// The unit of the last step, which the next step may repeat.
    last: u8,
}

#[derive(Clone, Copy)]
struct Path {
    state: State,
    history: History,
    /// The score so far, including `look_ahead`.
    score: f32,
    look_ahead: f32,
}

/// The paths of the step that is being taken.
struct Frontier {
    paths: Vec<Path>,
    index: HashMap<State, usize>,
    lattice: Lattice,
    /// Paths under this score are dropped.
    floor: f32,
    beam: f32,
    /// A direct-mapped cache of look-aheads by context and node. The same ones are needed step after step.
    look_ahead_cache: Vec<(Context, u32, f32)>,
}

impl Frontier {
    fn look_ahead(&mut self, network: &Network, context: Context, node: u32) -> f32 {
        let slot = &mut self.look_ahead_cache[(context.wrapping_mul(0x9E37_79B1) >> 16 ^ node) as usize % CACHE_SLOTS];
        if (slot.0, slot.1) != (context, node) {
            *slot = (context, node, network.look_ahead(context, &network.nodes[node as usize]));
        }
        slot.2
    }

    /// Adds a path, unless it is outside the beam. If another is in the same state, the two are merged.
    fn add(&mut self, path: Path) {
        if path.score < self.floor {
            return;
        }
        self.floor = self.floor.max(path.score - self.beam);
        match self.index.entry(path.state) {
            Entry::Vacant(free) => {
                free.insert(self.paths.len());
                self.paths.push(path);
            }
            Entry::Occupied(taken) => {
                let known = &mut self.paths[*taken.get()];
                let (best, other) = if path.score > known.score { (path, *known) } else { (*known, path) };
                let history = self.lattice.join(best.history, other.history, best.score - other.score);
                *known = Path { history, ..best };
            }
        }
    }
}

/// The search through one utterance at a time, always on the same network.
pub struct Search {
    /// The best is first.
    paths: Vec<Path>,
    next: Frontier,
    /// The units that are worth trying at this step.
    likely_units: Vec<u8>,
}

impl Default for Search {
    fn default() -> Self {
        let next = Frontier {
            paths: Vec::new(),
            index: HashMap::default(),
            lattice: Lattice::new(),
            floor: 0.0,
            look_ahead_cache: vec![(0, ROOT, 0.0); CACHE_SLOTS],
            beam: BEAM,
        };
        let mut search = Self { paths: Vec::new(), next, likely_units: Vec::new() };
        search.reset();
        search
    }
}

impl Search {
    /// Starts a new utterance.
    pub fn reset(&mut self) {
        let state = State { node: ROOT, context: START, last: BLANK };
        self.paths.clear();
        self.paths.push(Path { state, history: EMPTY_HISTORY, score: 0.0, look_ahead: 0.0 });
        self.next.lattice.clear();
        self.next.beam = BEAM;
    }

    /// Takes one step, given the scores of its units.
    pub fn step(&mut self, network: &Network, scores: &[f32]) {
        let is_blank = scores[1..].iter().all(|score| *score < -SURELY_BLANK);
        if is_blank && self.paths.iter().all(|path| path.state.last == BLANK) {
            return;
        }
        self.expand(network, scores, is_blank);
        self.prune();
    }

    /// Fills `next` with each way in which a path can take this step. With `is_blank`, that is by the blank alone.
    fn expand(&mut self, network: &Network, scores: &[f32], is_blank: bool) {
        self.likely_units.clear();
        if !is_blank {
            self.likely_units
                .extend((1..scores.len() as u8).filter(|unit| scores[usize::from(*unit)] > -FIRST_UNIT_BEAM));
        }
        self.next.floor = f32::MIN;
        for &path in &self.paths {
            let stay = |last: u8| Path {
                state: State { last, ..path.state },
                score: path.score + scores[usize::from(last)],
                ..path
            };
            self.next.add(stay(BLANK));
            if is_blank {
                continue;
            }
            if path.state.last != BLANK {
                self.next.add(stay(path.state.last));
            }
            let children = network.nodes[path.state.node as usize].children.clone();
            if path.state.node != ROOT {
                children.for_each(|child| enter(&mut self.next, network, path, child, scores));
                continue;
            }
            // The root has too many children to try them all, so those of the likely units are looked up.
            let first_units = &network.nodes[children.start as usize..children.end as usize];
            for &unit in &self.likely_units {
                if path.score + scores[usize::from(unit)] >= self.next.floor {
                    let first = first_units.partition_point(|node| node.unit < unit);
                    for at in (first..first_units.len()).take_while(|at| first_units[*at].unit == unit) {
                        enter(&mut self.next, network, path, children.start + at as u32, scores);
                    }
                }
            }
        }
    }

    /// Replaces `paths` with the best of `next`, and adapts the beam to their number.
    fn prune(&mut self) {
        self.paths.clear();
        self.paths.extend(self.next.paths.drain(..).filter(|path| path.score >= self.next.floor));
        self.next.index.clear();
        let best_first = |a: &Path, b: &Path| b.score.total_cmp(&a.score);
        if self.paths.len() > MAX_PATHS {
            // The next step's beam is narrowed, so that it makes few paths only to drop them.
            let worst_kept = self.paths.select_nth_unstable_by(MAX_PATHS, best_first).1.score;
            self.next.beam = (self.next.floor + self.next.beam - worst_kept + BEAM_SLACK).min(BEAM);
            self.paths.truncate(MAX_PATHS);
        } else {
            self.next.beam = (self.next.beam + BEAM_SLACK).min(BEAM);
        }
        self.paths.select_nth_unstable_by(0, best_first);
    }

    /// Up to `count` readings of the steps so far that differ in meaning and are within `width` of the best, best
    /// first.
    pub fn n_best<'a>(&mut self, network: &'a Network, count: usize, width: f32) -> Vec<Vec<&'a Term>> {
        let between_terms = self.paths.iter().filter(|path| path.state.node == ROOT);
        let mut ends: Vec<(f32, History)> = between_terms
            .map(|path| (path.score + network.ngram.step(path.state.context, END).0, path.history))
            .collect();
        ends.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        // If every path is in the middle of a term, the speech was cut off there.
        let (top, first) = ends.first().copied().unwrap_or((0.0, self.paths[0].history));
        let lattice = &mut self.next.lattice;
        let end = ends.iter().fold(first, |best, (score, other)| lattice.join(best, *other, top - score));
        let terms = |path: Vec<u32>| path.into_iter().map(|term| &network.terms[term as usize]).collect();
        lattice.best_paths(end, network, count, width).into_iter().map(terms).collect()
    }
}

/// Moves `path` on to `child`, and past each term that ends there.
#[inline]
fn enter(next: &mut Frontier, network: &Network, path: Path, child: u32, scores: &[f32]) {
    let (node, context) = (&network.nodes[child as usize], path.state.context);
    let heard = path.score + scores[usize::from(node.unit)];
    if heard < next.floor {
        return;
    }
    let (heard, last, look_ahead) = (heard - path.look_ahead, node.unit, next.look_ahead(network, context, child));
    if heard + look_ahead < next.floor {
        return;
    }
    if !node.children.is_empty() {
        let state = State { node: child, context, last };
        next.add(Path { state, history: path.history, score: heard + look_ahead, look_ahead });
    }
    for &id in network.endings(node) {
        let term = &network.terms[id as usize];
        let (score, context) = network.ngram.step(context, term.token);
        let score = heard + score + term.score + term.bias;
        if score >= next.floor {
            let history = next.lattice.extend(path.history, id, term.meaning);
            next.add(Path { state: State { node: ROOT, context, last }, history, score, look_ahead: 0.0 });
        }
    }
}
