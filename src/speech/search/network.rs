//! The search network: prefix trees of pronunciations, one for the n-gram's plain words and one for each class.
//!
//! A *class* is a token of the n-gram, such as a room, whose *members* are the names of one home. A *leaf* is one
//! pronunciation of one term. Leaves are sorted, so those under any node are a range. *Folded* text is normalised for
//! matching, and its *units* here are words or Chinese characters, not the acoustic model's units.

use std::ops::Range;

use foldhash::HashMap;

use super::Pronunciation;
use super::ngram::{Context, EMPTY, END, Ngram, START, Token, UNKNOWN};

/// The most units of text in a term.
const LONGEST_TERM: usize = 16;

/// A word, or a phrase that stands for one token of the n-gram: "reading lamp".
#[derive(Debug, Clone)]
pub struct Term {
    /// As it is written.
    pub text: String,
    /// Its folded units, run together. Terms are looked up by this.
    pub folded: String,
    /// Its own token, or its class.
    pub token: Token,
    /// Whether `token` is a class, of which this term is a member.
    pub is_member: bool,
    /// Log-probability that is added to the token's.
    pub score: f32,
    /// A bonus that only the search adds, to keep the term among its best paths. [`Network::score`] leaves it out.
    pub bias: f32,
    /// An id of what it means. Hypotheses with the same sequence of meanings count as one. 0 is for a filler word.
    pub meaning: u32,
}

pub(super) struct Node {
    pub unit: u8,
    /// `None` in the tree of plain words.
    class: Option<Token>,
    pub children: Range<u32>,
    /// The leaves whose pronunciations pass through this node.
    leaves: Range<u32>,
    /// The leaves from `leaves.start` up to this one end at this node.
    ends: u32,
    /// The best score of any term through this node. For a plain word, that includes its unigram score.
    best: f32,
}

/// The terms of one home, their pronunciations, and the n-gram over them.
pub struct Network {
    pub(super) ngram: Ngram,
    pub(super) terms: Vec<Term>,
    /// Node 0 is the root of all trees. Its children are in the order of their units.
    pub(super) nodes: Vec<Node>,
    /// The term of each pronunciation, in the trees' order.
    leaves: Vec<u32>,
    /// For each context, the leaves of the plain words that have an arc in it, in order, with their scores.
    leaf_arcs: Vec<(u32, f32)>,
    /// Where each context starts in `leaf_arcs`, and where the last ends.
    first_leaf_arc: Vec<u32>,
    /// Terms in the order of their folded text.
    by_text: Vec<u32>,
    /// The score of a word that is no term, beyond that of [`UNKNOWN`].
    unknown: f32,
}

impl Network {
    /// Builds the trees. `unknown` is the log-probability of one particular word, given that it is out of vocabulary.
    pub fn new(ngram: Ngram, terms: Vec<(Term, Vec<Pronunciation>)>, unknown: f32) -> Self {
        let mut paths: Vec<(Option<Token>, Pronunciation, u32)> = Vec::new();
        let mut kept = Vec::with_capacity(terms.len());
        for (id, (term, options)) in terms.into_iter().enumerate() {
            let (class, options) =
                (term.is_member.then_some(term.token), options.into_iter().filter(|units| !units.is_empty()));
            paths.extend(options.map(|units| (class, units, id as u32)));
            kept.push(term);
        }
        paths.sort_unstable_by(|a, b| (a.1[0], a).cmp(&(b.1[0], b)));
        let mut by_text: Vec<u32> = (0..kept.len() as u32).collect();
        by_text.sort_unstable_by_key(|id| &kept[*id as usize].folded);
        let mut network = Self {
            ngram,
            terms: kept,
            nodes: Vec::new(),
            leaves: paths.iter().map(|(.., term)| *term).collect(),
            leaf_arcs: Vec::new(),
            first_leaf_arc: vec![0],
            by_text,
            unknown,
        };
        network.build_trees(&paths);
        network.index_contexts();
        network
    }

    /// Builds the nodes from the sorted leaves, breadth first so that each node's children lie together.
    fn build_trees(&mut self, paths: &[(Option<Token>, Pronunciation, u32)]) {
        let own_score = |term: &Term| {
            term.score + term.bias + if term.is_member { 0.0 } else { self.ngram.step(EMPTY, term.token).0 }
        };
        let scores: Vec<f32> = self.leaves.iter().map(|term| own_score(&self.terms[*term as usize])).collect();
        let root = Node { unit: 0, class: None, children: 0..0, leaves: 0..paths.len() as u32, ends: 0, best: 0.0 };
        let (mut nodes, mut depths, mut at) = (vec![root], vec![0], 0);
        while at < nodes.len() {
            let (depth, first_child, mut first) = (depths[at], nodes.len() as u32, nodes[at].ends);
            let longer = &paths[first as usize..nodes[at].leaves.end as usize];
            for group in longer.chunk_by(|a, b| (a.0, a.1[depth]) == (b.0, b.1[depth])) {
                nodes.push(Node {
                    unit: group[0].1[depth],
                    class: group[0].0,
                    children: 0..0,
                    leaves: first..first + group.len() as u32,
                    ends: first + group.iter().take_while(|path| path.1.len() == depth + 1).count() as u32,
                    best: scores[first as usize..][..group.len()].iter().copied().fold(f32::MIN, f32::max),
                });
                depths.push(depth + 1);
                first += group.len() as u32;
            }
            nodes[at].children = first_child..nodes.len() as u32;
            at += 1;
        }
        nodes.shrink_to_fit();
        self.nodes = nodes;
    }

    /// Fills `leaf_arcs`, for the look-ahead.
    fn index_contexts(&mut self) {
        let mut of_token: HashMap<Token, Vec<(u32, f32)>> = HashMap::default();
        for (leaf, term) in self.leaves.iter().map(|term| &self.terms[*term as usize]).enumerate() {
            if !term.is_member {
                of_token.entry(term.token).or_default().push((leaf as u32, term.score + term.bias));
            }
        }
        for context in self.ngram.contexts() {
            let first = self.leaf_arcs.len();
            for (token, score) in self.ngram.arcs(context).filter(|_| context != EMPTY) {
                self.leaf_arcs
                    .extend(of_token.get(&token).into_iter().flatten().map(|(leaf, own)| (*leaf, score + own)));
            }
            self.leaf_arcs[first..].sort_unstable_by_key(|(leaf, _)| *leaf);
            self.first_leaf_arc.push(self.leaf_arcs.len() as u32);
        }
    }

    /// The terms whose pronunciations end at `node`.
    pub(super) fn endings(&self, node: &Node) -> &[u32] {
        &self.leaves[node.leaves.start as usize..node.ends as usize]
    }

    /// The best score in `context` of any term through `node`: the language model's look-ahead.
    pub(super) fn look_ahead(&self, mut context: Context, node: &Node) -> f32 {
        if let Some(class) = node.class {
            return self.ngram.step(context, class).0 + node.best;
        }
        let (mut best, mut cost) = (f32::MIN, 0.0);
        while context != EMPTY {
            let [first, end] = [context, context + 1].map(|at| self.first_leaf_arc[at as usize] as usize);
            let leaf_arcs = &self.leaf_arcs[first..end];
            let within = leaf_arcs[leaf_arcs.partition_point(|(leaf, _)| *leaf < node.leaves.start)..].iter();
            let scores = within.take_while(|(leaf, _)| *leaf < node.leaves.end).map(|(_, score)| cost + score);
            best = scores.fold(best, f32::max);
            let (shorter, score) = self.ngram.back_off(context);
            context = shorter;
            cost += score;
        }
        best.max(cost + node.best)
    }

    /// The log-probability of a sentence of folded units, split into terms in the likeliest way.
    pub fn score(&self, units: &[String]) -> f32 {
        // Viterbi over the units: for each position, the best score that reaches it in each context.
        let mut best_at: Vec<HashMap<Context, f32>> = vec![HashMap::default(); units.len() + 1];
        best_at[0].insert(START, 0.0);
        for start in 0..units.len() {
            let mut options = vec![(start + 1, UNKNOWN, self.unknown)];
            let mut text = String::new();
            for (end, unit) in (start + 1..).zip(&units[start..]).take(LONGEST_TERM) {
                text += unit;
                let first = self.by_text.partition_point(|id| self.terms[*id as usize].folded < text);
                let terms = self.by_text[first..].iter().map(|id| &self.terms[*id as usize]);
                options.extend(terms.take_while(|term| term.folded == text).map(|term| (end, term.token, term.score)));
            }
            for (context, so_far) in std::mem::take(&mut best_at[start]) {
                for (end, token, own) in &options {
                    let (score, next) = self.ngram.step(context, *token);
                    let known = best_at[*end].entry(next).or_insert(f32::MIN);
                    *known = known.max(so_far + score + own);
                }
            }
        }
        let ends = best_at[units.len()].iter().map(|(context, score)| score + self.ngram.step(*context, END).0);
        ends.fold(f32::MIN, f32::max)
    }
}
