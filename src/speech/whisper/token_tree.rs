//! The decoder as the search and rescoring see it: a tree of tokens.
//!
//! Each *node* is one token that has been fed, under the token before it. Texts with a common prefix share its nodes,
//! and so the work for it.

/// The most tokens that are fed in one batch.
pub const MAX_ROWS: usize = 12;

/// The longest path, prompt included.
pub const MAX_TOKENS: usize = 112;

/// Index of a token in a [`TokenTree`].
pub type Node = usize;

/// A model that predicts the next token of any path through a tree of tokens.
pub trait TokenTree {
    /// Adds up to [`MAX_ROWS`] tokens under the given parents. They get consecutive nodes; returns the first.
    fn grow(&mut self, tokens: &[(Option<Node>, u32)]) -> Node;
    /// The logits of the token after each node, of shape `[nodes, vocabulary]`.
    fn logits(&mut self, nodes: &[Node]) -> &mut [f32];
}
