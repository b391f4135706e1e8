//! Byte-pair encoding of the texts that are rescored.
//!
//! Tokens that differ only in case or in surrounding spaces sound the same, and are called *variants* of each other.

use foldhash::HashMap;

use super::vocabulary::Vocabulary;

/// Turns text into tokens, and knows which tokens sound the same.
pub struct Tokeniser {
    /// The tokens that have each normalised text.
    variants: HashMap<Box<[u8]>, Vec<u32>>,
    /// The token with each exact text. Tokens are numbered in the order of their byte-pair merges.
    tokens: HashMap<Box<[u8]>, u32>,
    /// The tokens that end a sentence, and the end of the text.
    pub sentence_ends: Vec<u32>,
    /// All other punctuation.
    pub punctuation: Vec<u32>,
    /// The token that ends the text.
    pub end: u32,
}

fn normalise(bytes: &[u8]) -> Box<[u8]> {
    bytes.trim_ascii().to_ascii_lowercase().into()
}

impl Tokeniser {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let (variants, tokens, end) = (HashMap::default(), HashMap::default(), vocabulary.end());
        let mut tokeniser = Self { variants, tokens, sentence_ends: vec![end], punctuation: Vec::new(), end };
        for (token, bytes) in (0..end).map(|token| (token, vocabulary.bytes(token))) {
            tokeniser.tokens.insert(bytes.into(), token);
            tokeniser.variants.entry(normalise(bytes)).or_default().push(token);
            match std::str::from_utf8(bytes) {
                Ok(text) if text.contains(|c: char| c.is_alphanumeric() || c == '%') => {}
                Ok(text) if text.contains(['.', '?', '!', '。', '？', '！']) => tokeniser.sentence_ends.push(token),
                Ok(_) => tokeniser.punctuation.push(token),
                Err(_) => {}
            }
        }
        tokeniser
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

    /// Each token of `text`, with all its variants.
    pub fn encode(&self, text: &str) -> Vec<(u32, &[u32])> {
        let words = text.as_bytes().chunk_by(|_, next| *next != b' ');
        let token = |piece: &[u8]| Some((*self.tokens.get(piece)?, self.variants.get(&normalise(piece))?.as_slice()));
        words.flat_map(|word| self.pieces(word)).filter_map(token).collect()
    }
}
