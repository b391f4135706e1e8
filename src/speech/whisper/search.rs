//! Constrained beam search, with unconstrained greedy decoding in the same batch.
//!
//! The *greedy* path takes the likeliest token at each step. The *constrained* paths spell
//! only what a [`Constraint`] allows. Both transcribe the same sound, so the greedy path's length and score are used to
//! prune the others. Scores and widths are log-probabilities, in nats.

use std::ops::Range;

use rten_simd::SimdOp;
use rten_vecmath::MaxNum;

use super::Constraint;
use super::path::{Path, Step};
use super::token_tree::{MAX_ROWS, Node, TokenTree};
use super::vocabulary::Vocabulary;

/// The most constrained paths. With the greedy path they fill one tile of the matrix kernel.
const BEAMS: usize = 5;
/// The most continuations that one beam offers.
const MAX_EXTENSIONS: usize = 20;
/// A beam this far behind the best one, in log-probability, is dropped.
const BEAM_WIDTH: f32 = 12.0;
/// A finished path this far behind the best one is left out of the result.
const N_BEST_WIDTH: f32 = 5.0;
/// Once the greedy path has ended, a beam that is still shorter than it is dropped this far behind a finished path.
const LAGGING_WIDTH: f32 = 6.0;
/// The same for a beam that is already as long, and so could only add words.
const ADDING_WIDTH: f32 = 0.5;
/// A token this far behind its step's best is not tried.
const TOKEN_WIDTH: f32 = 16.0;
/// Tokens this far behind the best add under 2% to the softmax's total, all together.
const NEGLIGIBLE: f32 = 11.0;
/// A constrained text may be a sixth longer than the greedy one, plus this many bytes.
const SPARE_BYTES: usize = 10;
/// A beam this far behind the greedy path does not fit the sound, and is dropped.
const GREEDY_WIDTH: f32 = 45.0;

/// The result of a search.
pub struct Found {
    /// The finished paths that obey the constraint, best first.
    pub constrained: Vec<Path>,
    pub greedy: Path,
}

struct Beam<State> {
    path: Path,
    state: State,
    node: Node,
}

/// Searches up to `max_steps` tokens on from `root`.
pub fn search<C: Constraint>(
    tree: &mut impl TokenTree,
    vocabulary: &Vocabulary,
    constraint: &C,
    root: Node,
    max_steps: usize,
) -> Found {
    let mut beams = vec![Beam { path: Path::default(), state: constraint.start(), node: root }];
    let mut finished: Vec<(u64, Path)> = Vec::new();
    let mut greedy = Path::default();
    let mut greedy_node = Some(root);
    let mut shortlist = Vec::new();
    let mut next = Vec::with_capacity(BEAMS * MAX_EXTENSIONS);

    for _ in 0..max_steps {
        // Score the next token of every path. Paths at the same node share one row of the batch.
        let mut nodes: heapless::Vec<Node, MAX_ROWS> = heapless::Vec::new();
        for node in beams.iter().map(|beam| beam.node).chain(greedy_node) {
            find_or_push(&mut nodes, node);
        }
        let logits = tree.logits(&nodes);
        let size = logits.len() / nodes.len();
        let mut greedy_next = None;
        for (&node, logits) in nodes.iter().zip(logits.chunks_exact(size)) {
            let scores = NextTokens::new(logits, vocabulary, node);
            if greedy_node == Some(node) {
                let step = scores.best();
                greedy = greedy.then(step);
                greedy_next = (step.token != vocabulary.end() && !greedy.loops()).then_some((Some(node), step.token));
            }
            for beam in beams.iter().filter(|beam| beam.node == node) {
                extend(beam, &scores, constraint, &mut shortlist, &mut next);
                if let Some(ending) = constraint.finish(&beam.state) {
                    let mut path = beam.path.then(scores.step(vocabulary.end()));
                    path.score += ending.favour - constraint.favour(&beam.state);
                    merge(&mut finished, ending.key, path);
                }
            }
        }

        prune(&mut next, &mut finished, &greedy, greedy_next.is_none());

        // Feed the decoder the new token of each path that is left.
        let mut tokens = heapless::Vec::<_, MAX_ROWS>::new();
        let last_token = |path: &Path| path.steps.last().map(|step| (Some(step.from), step.token));
        let rows: Vec<usize> =
            next.iter().filter_map(|(_, path)| last_token(path)).map(|t| find_or_push(&mut tokens, t)).collect();
        let greedy_row = greedy_next.map(|token| find_or_push(&mut tokens, token));
        if tokens.is_empty() {
            break;
        }
        let first = tree.grow(&tokens);
        greedy_node = greedy_row.map(|row| first + row);
        beams.clear();
        beams.extend(next.drain(..).zip(rows).map(|((state, path), row)| Beam { path, state, node: first + row }));
    }
    keep_best(&mut finished, f32::MIN, N_BEST_WIDTH, BEAMS);
    Found { constrained: finished.into_iter().map(|(_, path)| path).collect(), greedy }
}

/// Drops the unfinished (`next`) and `finished` paths that compare badly with the greedy path or with each other.
fn prune<State>(next: &mut Vec<(State, Path)>, finished: &mut Vec<(u64, Path)>, greedy: &Path, greedy_has_ended: bool) {
    // Without a limit on the length, a positive prior would reward saying everything twice.
    if greedy_has_ended {
        next.retain(|(_, path)| path.length <= greedy.length + greedy.length / 6 + SPARE_BYTES);
    }
    // Stopping early is cheap, so a text that leaves much of the speech out must not crowd out those that go on.
    if !greedy.loops() && (!next.is_empty() || finished.iter().any(|(_, path)| path.covers(greedy))) {
        finished.retain(|(_, path)| path.covers(greedy));
    }
    if greedy_has_ended {
        let best = best_score(finished);
        let lags = |path: &Path| path.length + 1 < greedy.length;
        next.retain(|(_, path)| path.score >= best - if lags(path) { LAGGING_WIDTH } else { ADDING_WIDTH });
    }
    keep_best(next, greedy.score - GREEDY_WIDTH, BEAM_WIDTH, BEAMS);
}

/// Log-probabilities of the tokens that may follow one node.
struct NextTokens<'a> {
    vocabulary: &'a Vocabulary,
    node: Node,
    logits: &'a [f32],
    best: f32,
    log_total: f32,
}

impl<'a> NextTokens<'a> {
    fn new(logits: &'a [f32], vocabulary: &'a Vocabulary, node: Node) -> Self {
        let logits = &logits[..=vocabulary.end() as usize];
        let best = MaxNum::new(logits).dispatch();
        let total: f32 =
            tokens_within(logits, best - NEGLIGIBLE..f32::MAX).map(|token| (logits[token as usize] - best).exp()).sum();
        Self { vocabulary, node, logits, best, log_total: best + total.ln() }
    }

    fn step(&self, token: u32) -> Step {
        Step {
            from: self.node,
            token,
            score: self.logits[token as usize] - self.log_total,
            length: self.vocabulary.bytes(token).len(),
        }
    }

    fn best(&self) -> Step {
        self.step(self.logits.iter().position(|logit| *logit == self.best).unwrap_or(self.logits.len() - 1) as u32)
    }
}

/// The tokens whose logits are in `band`. Most blocks of the vocabulary have none, and are skipped with one vector
/// comparison.
fn tokens_within(logits: &[f32], band: Range<f32>) -> impl Iterator<Item = u32> {
    let blocks = logits.chunks(32).zip((0..).step_by(32));
    let likely = blocks.filter(move |(block, _)| block.iter().fold(false, |any, logit| any | (*logit >= band.start)));
    likely
        .flat_map(|(block, first)| block.iter().zip(first..))
        .filter(move |(logit, _)| band.contains(logit))
        .map(|(_, token)| token)
}

/// Adds the best few ways in which the constraint lets `beam` go on.
fn extend<C: Constraint>(
    beam: &Beam<C::State>,
    scores: &NextTokens,
    constraint: &C,
    shortlist: &mut Vec<u32>,
    next: &mut Vec<(C::State, Path)>,
) {
    // The likeliest tokens are tried first, in bands, so that the rest are seldom even listed.
    let (vocabulary, mut ceiling, mut taken) = (scores.vocabulary, f32::MAX, 0);
    for band in [TOKEN_WIDTH / 2.0, TOKEN_WIDTH] {
        let to_logit = |score: f32| score - beam.path.score + scores.log_total;
        let floor = (scores.best - band).max(to_logit(best_score(next) - BEAM_WIDTH));
        if floor >= ceiling {
            return;
        }
        shortlist.clear();
        shortlist.extend(tokens_within(&scores.logits[..vocabulary.end() as usize], floor..ceiling));
        shortlist.sort_unstable_by(|a, b| scores.logits[*b as usize].total_cmp(&scores.logits[*a as usize]));
        for &token in shortlist.iter() {
            if let Some(state) = constraint.advance(&beam.state, vocabulary.bytes(token)) {
                let mut path = beam.path.then(scores.step(token));
                path.score += constraint.favour(&state) - constraint.favour(&beam.state);
                merge(next, state, path);
                taken += 1;
                if taken == MAX_EXTENSIONS {
                    return;
                }
            }
        }
        ceiling = floor;
    }
}

/// Adds `path`, or merges it with the one that has the same key. Different tokenisations of one text pool their
/// probability, so that they do not fill the beam.
fn merge<Key: PartialEq>(paths: &mut Vec<(Key, Path)>, key: Key, path: Path) {
    let Some((_, known)) = paths.iter_mut().find(|(known, _)| *known == key) else {
        return paths.push((key, path));
    };
    let pooled = known.score.max(path.score) + (-(known.score - path.score).abs()).exp().ln_1p();
    if path.score > known.score {
        *known = path;
    }
    known.score = pooled;
}

fn best_score<Key>(paths: &[(Key, Path)]) -> f32 {
    paths.iter().map(|(_, path)| path.score).fold(f32::MIN, f32::max)
}

/// Keeps, best first, up to `most` paths that reach `floor` and are within `width` of the best.
fn keep_best<Key>(paths: &mut Vec<(Key, Path)>, floor: f32, width: f32, most: usize) {
    let floor = floor.max(best_score(paths) - width);
    paths.retain(|(_, path)| path.score >= floor);
    paths.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
    paths.truncate(most);
}

/// The index of `item` in `items`. It is appended if it is not there.
fn find_or_push<T: PartialEq>(items: &mut heapless::Vec<T, MAX_ROWS>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        assert!(items.push(item).is_ok(), "there are at most BEAMS constrained paths and the greedy one");
        items.len() - 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::speech::whisper::Ending;

    const TOKENS: [&str; 5] = [" fan", " Fan", " van", " on", " off"];

    /// Gives the same probabilities to every node of one depth. The last column ends the text.
    struct Table {
        rows: Vec<[f32; 6]>,
        depths: Vec<usize>,
        logits: Vec<f32>,
    }

    impl TokenTree for Table {
        fn grow(&mut self, tokens: &[(Option<Node>, u32)]) -> Node {
            let first = self.depths.len();
            for (parent, _) in tokens {
                self.depths.push(self.depths[parent.unwrap()] + 1);
            }
            first
        }

        fn logits(&mut self, nodes: &[Node]) -> &mut [f32] {
            let row = |node: &Node| self.rows[self.depths[*node].min(self.rows.len() - 1)];
            self.logits = nodes.iter().flat_map(row).map(|p| p.max(1e-12).ln()).collect();
            &mut self.logits
        }
    }

    struct Sentences(&'static [&'static str]);

    impl Constraint for Sentences {
        type State = String;

        fn start(&self) -> String {
            String::new()
        }

        fn advance(&self, state: &String, bytes: &[u8]) -> Option<String> {
            let text = state.clone() + &String::from_utf8_lossy(bytes).to_lowercase();
            self.0.iter().any(|sentence| sentence.starts_with(&text)).then_some(text)
        }

        fn finish(&self, state: &String) -> Option<Ending> {
            self.0.iter().position(|sentence| sentence == state).map(|index| Ending { key: index as u64, favour: 0.0 })
        }
    }

    fn run(rows: &[[f32; 6]], sentences: &'static [&'static str]) -> Found {
        let mut table = Table { rows: rows.to_vec(), depths: vec![0], logits: Vec::new() };
        search(&mut table, &Vocabulary::of(&TOKENS), &Sentences(sentences), 0, 20)
    }

    fn text(path: &Path) -> String {
        path.steps.iter().filter_map(|step| TOKENS.get(step.token as usize).copied()).collect()
    }

    const VAN_ON: [[f32; 6]; 3] = [[0.3, 0.1, 0.6, 0., 0., 0.], [0., 0., 0., 0.75, 0.25, 0.], [0., 0., 0., 0., 0., 1.]];

    #[test]
    fn constrained_paths_pool_their_spellings_and_the_greedy_path_is_unconstrained() {
        let found = run(&VAN_ON, &[" fan on", " fan off"]);
        assert_eq!(text(&found.greedy), " van on");
        assert_eq!(found.constrained.iter().map(text).collect::<Vec<_>>(), [" fan on", " fan off"]);
        assert!((found.constrained[0].score.exp() - 0.4 * 0.75).abs() < 1e-3);
    }

    #[test]
    fn a_greedy_path_that_repeats_itself_is_cut_off() {
        let found = run(&[[0., 0., 1., 0., 0., 0.]], &[" fan"]);
        assert!(found.greedy.loops() && found.greedy.steps.len() < 10);
    }

    #[test]
    fn a_loop_is_found_although_other_tokens_follow_it() {
        let path = |tokens: &[u32]| {
            tokens
                .iter()
                .fold(Path::default(), |path, &token| path.then(Step { from: 0, token, score: 0.0, length: 1 }))
        };
        let (thrice, twice) = (path(&[9, 1, 2, 3, 1, 2, 3, 1, 2, 3, 7]), path(&[9, 1, 2, 3, 1, 2, 3, 7]));
        assert_eq!([thrice.loops(), thrice.has_looped(), twice.has_looped()], [false, true, false]);
    }
}
