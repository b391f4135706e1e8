//! A word n-gram with back-off, in which some *tokens* are classes that each home fills with its own names.
//!
//! It is an automaton. Its states are *contexts*, and an *arc* gives a token's score in a context and the next context.
//! A token with no arc is scored in a shorter context, at the cost of backing off.

use std::ops::Range;

use crate::nn::weights::{Weights, release};

/// A word or class of an [`Ngram`].
pub type Token = u16;
/// The last few tokens, as far as the model tells them apart.
pub type Context = u32;

/// The token that ends a sentence.
pub const END: Token = 0;
/// The token for a word that is out of vocabulary.
pub const UNKNOWN: Token = 1;
/// The unigram context, in which every token has an arc.
pub const EMPTY: Context = 0;
/// The context at the start of a sentence.
pub const START: Context = 1;

/// The model, as an automaton. Scores are natural logs of probabilities.
pub struct Ngram {
    /// The text of each token.
    pub words: Vec<String>,
    /// Where each context's arcs start, and where the last one's end.
    first_arc: Vec<u32>,
    backoff_context: Vec<Context>,
    backoff_score: Vec<f32>,
    /// Sorted within each context.
    arc_token: Vec<Token>,
    arc_score: Vec<f32>,
    arc_next: Vec<Context>,
}

impl Ngram {
    /// Reads a file that `models/language.md` describes.
    pub fn load(file: &'static [u8]) -> Self {
        let weights = Weights::new(file);
        let ngram = Self {
            words: String::from_utf8_lossy(weights.raw("words")).split('\n').map(str::to_owned).collect(),
            first_arc: weights.get("first_arc"),
            backoff_context: weights.get("backoff_state"),
            backoff_score: weights.get("backoff_score"),
            arc_token: weights.get("arc_word"),
            arc_score: weights.get("arc_score"),
            arc_next: weights.get("arc_next"),
        };
        release(file);
        ngram
    }

    /// A model in which so many tokens are all equally likely, in any order.
    pub fn uniform(tokens: Token) -> Self {
        let count = usize::from(tokens);
        Self {
            words: vec![String::new(); count],
            first_arc: vec![0, tokens.into(), tokens.into()],
            backoff_context: vec![EMPTY; 2],
            backoff_score: vec![0.0; 2],
            arc_token: (0..tokens).collect(),
            arc_score: vec![-f32::from(tokens).ln(); count],
            arc_next: vec![EMPTY; count],
        }
    }

    pub(super) fn contexts(&self) -> Range<Context> {
        0..self.backoff_score.len() as Context
    }

    fn arc_range(&self, context: Context) -> Range<usize> {
        self.first_arc[context as usize] as usize..self.first_arc[context as usize + 1] as usize
    }

    /// The tokens that have a score of their own in `context`.
    pub(super) fn arcs(&self, context: Context) -> impl Iterator<Item = (Token, f32)> {
        self.arc_range(context).map(|arc| (self.arc_token[arc], self.arc_score[arc]))
    }

    /// The shorter context in which all other tokens are scored, and what that costs.
    pub(super) fn back_off(&self, context: Context) -> (Context, f32) {
        (self.backoff_context[context as usize], self.backoff_score[context as usize])
    }

    /// The score of `token` in `context`, and the context after it.
    pub fn step(&self, mut context: Context, token: Token) -> (f32, Context) {
        let mut cost = 0.0;
        loop {
            let arcs = self.arc_range(context);
            let found =
                if context == EMPTY { Ok(token.into()) } else { self.arc_token[arcs.clone()].binary_search(&token) };
            if let Ok(at) = found {
                return (cost + self.arc_score[arcs.start + at], self.arc_next[arcs.start + at]);
            }
            let (shorter, score) = self.back_off(context);
            context = shorter;
            cost += score;
        }
    }
}
