//! Beam search over a [`Network`], one step of sound at a time.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::lattice::{History, Lattice, NOTHING};
use super::network::{Network, Term};
use super::ngram::{Context, END, START};
use crate::speech::BLANK;

const ROOT: u32 = 0;
/// Paths this far behind the best are dropped. One phone in a strong accent can cost half of it.
const BEAM: f32 = 22.0;
const MAX_PATHS: usize = 600;
/// What a narrowed beam keeps beyond the last step's worst path.
const SLACK: f32 = 2.0;
/// No term begins with a unit that scores this far under a step's best.
const REACH: f32 = 14.0;
/// In a step whose units all score this far under the blank, every path takes the blank.
const SURELY_BLANK: f32 = 8.0;
/// Slots for look-aheads.
const REMEMBERED: usize = 1 << 13;

/// Where a path is. Paths in the same place have the same future, and are merged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    node: u32,
    /// Before the term that is under way.
    context: Context,
    /// The unit of the last step, which may go on.
    last: u8,
}

#[derive(Clone, Copy)]
struct Path {
    place: Place,
    history: History,
    /// With the look-ahead.
    score: f32,
    look_ahead: f32,
}

/// The paths of the step that is being taken.
struct Frontier {
    paths: Vec<Path>,
    index: HashMap<Place, usize>,
    lattice: Lattice,
    /// Paths under this score are dropped.
    floor: f32,
    beam: f32,
    /// The latest look-aheads, by a hash of their context and node. The same ones are wanted step after step.
    remembered: Vec<(Context, u32, f32)>,
}

impl Frontier {
    fn look_ahead(&mut self, network: &Network, context: Context, node: u32) -> f32 {
        let slot = &mut self.remembered[(context.wrapping_mul(0x9E37_79B1) >> 16 ^ node) as usize % REMEMBERED];
        if (slot.0, slot.1) != (context, node) {
            *slot = (context, node, network.look_ahead(context, &network.nodes[node as usize]));
        }
        slot.2
    }

    fn add(&mut self, path: Path) {
        if path.score < self.floor {
            return;
        }
        self.floor = self.floor.max(path.score - self.beam);
        match self.index.entry(path.place) {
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
    likely: Vec<u8>,
}

impl Default for Search {
    fn default() -> Self {
        let next = Frontier {
            paths: Vec::new(),
            index: HashMap::default(),
            lattice: Lattice::new(),
            floor: 0.0,
            remembered: vec![(0, ROOT, 0.0); REMEMBERED],
            beam: BEAM,
        };
        let mut search = Self { paths: Vec::new(), next, likely: Vec::new() };
        search.reset();
        search
    }
}

impl Search {
    /// Starts a new utterance.
    pub fn reset(&mut self) {
        let place = Place { node: ROOT, context: START, last: BLANK };
        self.paths.clear();
        self.paths.push(Path { place, history: NOTHING, score: 0.0, look_ahead: 0.0 });
        self.next.lattice.clear();
        self.next.beam = BEAM;
    }

    /// Takes one step, given the scores of its units.
    pub fn step(&mut self, network: &Network, scores: &[f32]) {
        self.likely.clear();
        self.likely.extend((1..scores.len() as u8).filter(|unit| scores[usize::from(*unit)] > -REACH));
        let is_blank = scores[1..].iter().all(|score| *score < -SURELY_BLANK);
        if is_blank && self.paths.iter().all(|path| path.place.last == BLANK) {
            return;
        }
        self.next.floor = f32::MIN;
        for &path in &self.paths {
            let stay = |last: u8| Path {
                place: Place { last, ..path.place },
                score: path.score + scores[usize::from(last)],
                ..path
            };
            self.next.add(stay(BLANK));
            if is_blank {
                continue;
            }
            if path.place.last != BLANK {
                self.next.add(stay(path.place.last));
            }
            let children = network.nodes[path.place.node as usize].children.clone();
            if path.place.node != ROOT {
                children.for_each(|child| enter(&mut self.next, network, path, child, scores));
                continue;
            }
            let first_units = &network.nodes[children.start as usize..children.end as usize];
            for &unit in &self.likely {
                if path.score + scores[usize::from(unit)] >= self.next.floor {
                    let first = first_units.partition_point(|node| node.unit < unit);
                    for at in (first..first_units.len()).take_while(|at| first_units[*at].unit == unit) {
                        enter(&mut self.next, network, path, children.start + at as u32, scores);
                    }
                }
            }
        }
        self.paths.clear();
        self.paths.extend(self.next.paths.drain(..).filter(|path| path.score >= self.next.floor));
        self.next.index.clear();
        let best_first = |a: &Path, b: &Path| b.score.total_cmp(&a.score);
        if self.paths.len() > MAX_PATHS {
            // The next step's beam is narrowed, so that it makes few paths only to drop them.
            let worst_kept = self.paths.select_nth_unstable_by(MAX_PATHS, best_first).1.score;
            self.next.beam = (self.next.floor + self.next.beam - worst_kept + SLACK).min(BEAM);
            self.paths.truncate(MAX_PATHS);
        } else {
            self.next.beam = (self.next.beam + SLACK).min(BEAM);
        }
        self.paths.select_nth_unstable_by(0, best_first);
    }

    /// Up to `count` readings of the steps so far that differ in meaning and are within `width` of the best, best
    /// first.
    pub fn n_best<'a>(&mut self, network: &'a Network, count: usize, width: f32) -> Vec<Vec<&'a Term>> {
        let between_terms = self.paths.iter().filter(|path| path.place.node == ROOT);
        let mut ends: Vec<(f32, History)> = between_terms
            .map(|path| (path.score + network.ngram.step(path.place.context, END).0, path.history))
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
    let (node, context) = (&network.nodes[child as usize], path.place.context);
    let heard = path.score + scores[usize::from(node.unit)];
    if heard < next.floor {
        return;
    }
    let (heard, last, look_ahead) = (heard - path.look_ahead, node.unit, next.look_ahead(network, context, child));
    if heard + look_ahead < next.floor {
        return;
    }
    if !node.children.is_empty() {
        let place = Place { node: child, context, last };
        next.add(Path { place, history: path.history, score: heard + look_ahead, look_ahead });
    }
    for &id in network.endings(node) {
        let term = &network.terms[id as usize];
        let (score, context) = network.ngram.step(context, term.token);
        let score = heard + score + term.score + term.bias;
        if score >= next.floor {
            let history = next.lattice.extend(path.history, id, term.meaning);
            next.add(Path { place: Place { node: ROOT, context, last }, history, score, look_ahead: 0.0 });
        }
    }
}
