//! Beam search held to a constraint, with the free best path in the same batch.

use std::ops::Range;

use rten_simd::SimdOp;
use rten_vecmath::MaxNum;

use super::Constraint;
use super::vocabulary::Vocabulary;

/// Held beams. With the free path they fill one tile of the kernel.
const BEAMS: usize = 5;
/// The most tokens that are fed at once.
pub const MAX_ROWS: usize = 12;
/// The most continuations that one beam offers.
const WAYS_ON: usize = 20;
/// The longest path, prompt included.
pub const MAX_TOKENS: usize = 112;
/// A beam this far behind the best one, in log-probability, is dropped.
const BEAM_WIDTH: f32 = 12.0;
/// A finished reading this far behind the best one would have no say in any vote.
const N_BEST_WIDTH: f32 = 5.0;
/// Once the free path has ended, so does a beam this far behind a finished reading: one that has yet to spell as much,
/// and one that could only add words.
const LAGGING_WIDTH: f32 = 6.0;
const ADDING_WIDTH: f32 = 0.5;
/// A held text shorter than this share of the free one has left out some of the speech.
const LEAST_COVER: f32 = 0.6;
/// A token this far behind its step's best is not tried.
const TOKEN_WIDTH: f32 = 16.0;
/// Tokens this far behind the best add under 2% to the softmax's total, all together.
const NEGLIGIBLE: f32 = 11.0;
/// A held text may be a sixth longer than the free one, and this much more.
const SPARE_BYTES: usize = 10;
/// Held readings this far behind the free path are forced beyond rescue.
const HOPELESS: f32 = 45.0;

/// Index of a token in a [`TokenTree`].
pub type Node = usize;

/// A model that predicts the next token of any path through a tree of tokens.
pub trait TokenTree {
    /// Adds up to [`MAX_ROWS`] tokens under the given parents. They get consecutive nodes; returns the first.
    fn grow(&mut self, tokens: &[(Option<Node>, u32)]) -> Node;
    /// What follows each node, of shape `[nodes, vocabulary]`.
    fn logits(&mut self, nodes: &[Node]) -> &mut [f32];
}

/// One token of a path.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// The node that predicted it.
    pub from: Node,
    pub token: u32,
    pub score: f32,
    /// Bytes of its text.
    length: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Path {
    pub steps: heapless::Vec<Step, MAX_TOKENS>,
    /// The steps' scores and the constraint's favour, and those of the paths that were merged into this one.
    pub score: f32,
    /// Bytes of its text.
    length: usize,
}

impl Path {
    fn then(&self, step: Step) -> Self {
        let mut path =
            Self { steps: self.steps.clone(), score: self.score + step.score, length: self.length + step.length };
        path.steps.push(step).expect("a search takes fewer steps than MAX_TOKENS");
        path
    }

    /// Whether it is long enough to be the same speech as `free`.
    fn covers(&self, free: &Self) -> bool {
        self.length as f32 >= LEAST_COVER * free.length as f32
    }

    /// Whether it ends in the same run of tokens, several times over.
    pub fn loops(&self) -> bool {
        ends_in_loop(&self.steps)
    }

    /// Whether it has done so anywhere.
    pub fn has_looped(&self) -> bool {
        (1..=self.steps.len()).any(|end| ends_in_loop(&self.steps[..end]))
    }
}

fn ends_in_loop(steps: &[Step]) -> bool {
    (1..=12).any(|period| {
        let repeated = (2 * period).max(6);
        let tokens = steps.iter().rev().map(|step| step.token);
        steps.len() >= repeated + period && tokens.clone().zip(tokens.skip(period)).take(repeated).all(|(a, b)| a == b)
    })
}

pub struct Found {
    /// Best first.
    pub held: Vec<Path>,
    pub free: Path,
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
    let mut free = Path::default();
    let mut free_node = Some(root);
    let mut shortlist = Vec::new();
    let mut next = Vec::with_capacity(BEAMS * WAYS_ON);

    for _ in 0..max_steps {
        let mut nodes: heapless::Vec<Node, MAX_ROWS> = heapless::Vec::new();
        for node in beams.iter().map(|beam| beam.node).chain(free_node) {
            index_of(&mut nodes, node);
        }
        let logits = tree.logits(&nodes);
        let size = logits.len() / nodes.len();
        let mut free_next = None;
        for (&node, logits) in nodes.iter().zip(logits.chunks_exact(size)) {
            let scores = Scores::new(logits, vocabulary, node);
            if free_node == Some(node) {
                let step = scores.best();
                free = free.then(step);
                free_next = (step.token != vocabulary.end() && !free.loops()).then_some((Some(node), step.token));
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

        // Both paths spell the same sound. Without this, favour would pay for saying everything twice.
        next.retain(|(_, path)| free_next.is_some() || path.length <= free.length + free.length / 6 + SPARE_BYTES);
        // Stopping early is cheap, so a text that leaves much of the speech out must not crowd out those that go on.
        if !free.loops() && (!next.is_empty() || finished.iter().any(|(_, path)| path.covers(&free))) {
            finished.retain(|(_, path)| path.covers(&free));
        }
        if free_next.is_none() {
            let best = best_score(&finished);
            let lags = |path: &Path| path.length + 1 < free.length;
            next.retain(|(_, path)| path.score >= best - if lags(path) { LAGGING_WIDTH } else { ADDING_WIDTH });
        }
        keep_best(&mut next, free.score - HOPELESS, BEAM_WIDTH, BEAMS);

        let mut tokens = heapless::Vec::<_, MAX_ROWS>::new();
        let last_token = |path: &Path| path.steps.last().map(|step| (Some(step.from), step.token));
        let rows: Vec<usize> =
            next.iter().filter_map(|(_, path)| last_token(path)).map(|t| index_of(&mut tokens, t)).collect();
        let free_row = free_next.map(|token| index_of(&mut tokens, token));
        if tokens.is_empty() {
            break;
        }
        let first = tree.grow(&tokens);
        free_node = free_row.map(|row| first + row);
        beams.clear();
        beams.extend(next.drain(..).zip(rows).map(|((state, path), row)| Beam { path, state, node: first + row }));
    }
    keep_best(&mut finished, f32::MIN, N_BEST_WIDTH, BEAMS);
    Found { held: finished.into_iter().map(|(_, path)| path).collect(), free }
}

/// Log-probabilities of the tokens that may follow one node.
struct Scores<'a> {
    vocabulary: &'a Vocabulary,
    node: Node,
    logits: &'a [f32],
    best: f32,
    log_total: f32,
}

impl<'a> Scores<'a> {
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

/// Most stretches of the vocabulary hold no likely token, and are passed over with one vector comparison.
fn tokens_within(logits: &[f32], band: Range<f32>) -> impl Iterator<Item = u32> {
    let stretches = logits.chunks(32).zip((0..).step_by(32));
    let likely =
        stretches.filter(move |(stretch, _)| stretch.iter().fold(false, |any, logit| any | (*logit >= band.start)));
    likely
        .flat_map(|(stretch, first)| stretch.iter().zip(first..))
        .filter(move |(logit, _)| band.contains(logit))
        .map(|(_, token)| token)
}

/// Adds the best few ways in which the constraint lets `beam` go on.
fn extend<C: Constraint>(
    beam: &Beam<C::State>,
    scores: &Scores,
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
                if taken == WAYS_ON {
                    return;
                }
            }
        }
        ceiling = floor;
    }
}

/// Spellings of one text pool their probability, so that they neither fill the beam nor outvote other readings.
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

fn keep_best<Key>(paths: &mut Vec<(Key, Path)>, floor: f32, width: f32, most: usize) {
    let floor = floor.max(best_score(paths) - width);
    paths.retain(|(_, path)| path.score >= floor);
    paths.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
    paths.truncate(most);
}

/// Where `item` is in `items`, which gain it if they lack it.
fn index_of<T: PartialEq>(items: &mut heapless::Vec<T, MAX_ROWS>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        assert!(items.push(item).is_ok(), "there are at most BEAMS held paths and one free");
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
    fn held_readings_pool_their_spellings_while_the_free_path_goes_its_own_way() {
        let found = run(&VAN_ON, &[" fan on", " fan off"]);
        assert_eq!(text(&found.free), " van on");
        assert_eq!(found.held.iter().map(text).collect::<Vec<_>>(), [" fan on", " fan off"]);
        assert!((found.held[0].score.exp() - 0.4 * 0.75).abs() < 1e-3);
    }

    #[test]
    fn a_free_path_that_repeats_itself_is_cut_off() {
        let found = run(&[[0., 0., 1., 0., 0., 0.]], &[" fan"]);
        assert!(found.free.loops() && found.free.steps.len() < 10);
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
