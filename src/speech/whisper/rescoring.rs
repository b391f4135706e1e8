//! Scores given texts by teacher forcing. Texts with a common prefix share the work for it.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::decoder::MAX_NODES;
use super::token_tree::{MAX_ROWS, MAX_TOKENS, Node, TokenTree};
use super::tokeniser::Tokeniser;

/// The least probability that a token is given: int8 cannot tell smaller ones apart.
const MIN_PROBABILITY: f32 = 1e-7;
/// The most probability that is discounted as commas and hyphens.
const MAX_PUNCTUATION: f32 = 0.98;

/// How well a text fits the sound.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TextScore {
    /// The log-probability of the text, including that it ends there.
    pub total: f32,
    /// The log-probability of its least likely token.
    pub worst: f32,
}

/// The index of a text, and the tokens that count as its next one.
type Target<'a> = (usize, &'a [u32]);

/// The tokens of several texts, as a prefix tree.
struct Trie<'a> {
    /// Each token with its parent node, in the order in which they are fed.
    tokens: Vec<(Option<Node>, u32)>,
    /// For the root and then for each of `tokens`: what must follow it in each text that passes through it.
    targets: Vec<Vec<Target<'a>>>,
}

impl<'a> Trie<'a> {
    fn new(tokeniser: &'a Tokeniser, root: Node, texts: &[String]) -> Self {
        let mut trie = Self { tokens: Vec::new(), targets: vec![Vec::new()] };
        for (index, text) in texts.iter().enumerate() {
            let max_tokens = MAX_TOKENS.min(MAX_NODES / texts.len()) - root - 1;
            let mut at = 0;
            for (token, variants) in tokeniser.encode(text).into_iter().take(max_tokens) {
                trie.targets[at].push((index, variants));
                at = trie.find_or_add((Some(root + at), token));
            }
            trie.targets[at].push((index, &tokeniser.sentence_ends));
        }
        trie
    }

    /// The index in `targets` of this token under this parent.
    fn find_or_add(&mut self, child: (Option<Node>, u32)) -> usize {
        if let Some(at) = self.tokens.iter().position(|known| *known == child) {
            return at + 1;
        }
        self.tokens.push(child);
        self.targets.push(Vec::new());
        self.tokens.len()
    }
}

/// Scores each text as the continuation of `root`, which is the tree's last node.
pub fn rescore(tokeniser: &Tokeniser, tree: &mut impl TokenTree, root: Node, texts: &[String]) -> Vec<TextScore> {
    let Trie { tokens, targets } = Trie::new(tokeniser, root, texts);
    for batch in tokens.chunks(MAX_ROWS) {
        tree.grow(batch);
    }
    let mut scores = vec![TextScore::default(); texts.len()];
    let nodes: Vec<Node> = (root..root + targets.len()).collect();
    for (nodes, targets) in nodes.chunks(MAX_ROWS).zip(targets.chunks(MAX_ROWS)) {
        let logits = tree.logits(nodes);
        for (logits, targets) in logits.chunks_exact_mut(logits.len() / nodes.len()).zip(targets) {
            let probabilities = Softmax::new_mut(&mut logits[..=tokeniser.end as usize]).dispatch();
            let probability = |tokens: &[u32]| tokens.iter().map(|token| probabilities[*token as usize]).sum::<f32>();
            // The texts have no punctuation, so the probabilities are renormalised without it.
            let not_punctuation = 1.0 - probability(&tokeniser.punctuation).min(MAX_PUNCTUATION);
            for (index, tokens) in targets {
                let log_probability = (probability(tokens) / not_punctuation).clamp(MIN_PROBABILITY, 1.0).ln();
                let score = &mut scores[*index];
                score.total += log_probability;
                score.worst = score.worst.min(log_probability);
            }
        }
    }
    scores
}
