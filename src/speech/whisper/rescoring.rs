//! Scores given texts by teacher forcing. Texts that begin alike share the work for that part.

use foldhash::HashMap;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::decoder::MAX_NODES;
use super::search::{MAX_ROWS, MAX_TOKENS, Node, TokenTree};
use super::vocabulary::Vocabulary;

/// The least probability that a token is given: int8 cannot tell smaller ones apart.
const LEAST: f32 = 1e-7;
/// The most probability that is taken to be commas and hyphens.
const MOST_PUNCTUATION: f32 = 0.98;

/// How well a text fits the sound.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TextScore {
    /// Its log-probability, with that of its end.
    pub total: f32,
    /// That of its least likely token.
    pub worst: f32,
}

/// Turns text into tokens, and knows which tokens are the same in speech.
pub struct Speller {
    /// The tokens with each text, less case and spaces.
    twins: HashMap<Box<[u8]>, Vec<u32>>,
    /// Tokens are numbered in the order of their byte-pair merges.
    tokens: HashMap<Box<[u8]>, u32>,
    /// Tokens that end a sentence, and other punctuation.
    stops: Vec<u32>,
    marks: Vec<u32>,
    end: u32,
}

fn spoken(bytes: &[u8]) -> Box<[u8]> {
    bytes.trim_ascii().to_ascii_lowercase().into()
}

impl Speller {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let (twins, tokens, end) = (HashMap::default(), HashMap::default(), vocabulary.end());
        let mut speller = Self { twins, tokens, stops: vec![end], marks: Vec::new(), end };
        for (token, bytes) in (0..end).map(|token| (token, vocabulary.bytes(token))) {
            speller.tokens.insert(bytes.into(), token);
            speller.twins.entry(spoken(bytes)).or_default().push(token);
            match std::str::from_utf8(bytes) {
                Ok(text) if text.contains(|c: char| c.is_alphanumeric() || c == '%') => {}
                Ok(text) if text.contains(['.', '?', '!', '。', '？', '！']) => speller.stops.push(token),
                Ok(_) => speller.marks.push(token),
                Err(_) => {}
            }
        }
        speller
    }

    /// Byte-pair encoding of one word, with the space before it.
    fn pieces<'a>(&self, word: &'a [u8]) -> Vec<&'a [u8]> {
        if self.tokens.contains_key(word) {
            return vec![word];
        }
        let mut cuts: Vec<usize> = (0..=word.len()).collect();
        let rank = |cuts: &[usize], at: usize| Some((*self.tokens.get(&word[cuts[at - 1]..cuts[at + 1]])?, at));
        while let Some((_, at)) = (1..cuts.len() - 1).filter_map(|at| rank(&cuts, at)).min() {
            cuts.remove(at);
        }
        cuts.windows(2).map(|ends| &word[ends[0]..ends[1]]).collect()
    }

    /// Each token of `text`, with its twins.
    fn spell(&self, text: &str) -> Vec<(u32, &[u32])> {
        let words = text.as_bytes().chunk_by(|_, next| *next != b' ');
        let token = |piece: &[u8]| Some((*self.tokens.get(piece)?, self.twins.get(&spoken(piece))?.as_slice()));
        words.flat_map(|word| self.pieces(word)).filter_map(token).collect()
    }

    /// `root` is the tree's last node, after which each text is to come.
    pub fn rescore(&self, tree: &mut impl TokenTree, root: Node, texts: &[String]) -> Vec<TextScore> {
        let mut fed: Vec<(Option<Node>, u32)> = Vec::new();
        // For each node from the root on: the texts that pass it, and the tokens that may come next in them.
        let mut wanted: Vec<Vec<(usize, &[u32])>> = vec![Vec::new()];
        for (index, text) in texts.iter().enumerate() {
            let mut at = 0;
            for (token, twins) in self.spell(text).into_iter().take(MAX_TOKENS.min(MAX_NODES / texts.len()) - root - 1)
            {
                wanted[at].push((index, twins));
                let child = (Some(root + at), token);
                at = 1 + fed.iter().position(|known| *known == child).unwrap_or_else(|| {
                    fed.push(child);
                    wanted.push(Vec::new());
                    fed.len() - 1
                });
            }
            wanted[at].push((index, &self.stops));
        }
        for batch in fed.chunks(MAX_ROWS) {
            tree.grow(batch);
        }
        let mut scores = vec![TextScore::default(); texts.len()];
        let nodes: Vec<Node> = (root..root + wanted.len()).collect();
        for (nodes, wanted) in nodes.chunks(MAX_ROWS).zip(wanted.chunks(MAX_ROWS)) {
            let logits = tree.logits(nodes);
            for (logits, wanted) in logits.chunks_exact_mut(logits.len() / nodes.len()).zip(wanted) {
                let chances = Softmax::new_mut(&mut logits[..=self.end as usize]).dispatch();
                let chance = |tokens: &[u32]| tokens.iter().map(|token| chances[*token as usize]).sum::<f32>();
                // The texts have no punctuation, so Whisper's wish for it counts against none of them.
                let spoken = 1.0 - chance(&self.marks).min(MOST_PUNCTUATION);
                for (index, tokens) in wanted {
                    let (own, score) = ((chance(tokens) / spoken).clamp(LEAST, 1.0).ln(), &mut scores[*index]);
                    *score = TextScore { total: score.total + own, worst: score.worst.min(own) };
                }
            }
        }
        scores
    }
}
