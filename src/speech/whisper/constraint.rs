//! The interface for constrained decoding: what text Whisper's search may produce.

/// Limits what a search may spell. It is fed bytes, since a token can be part of a character.
pub trait Constraint {
    /// The state after some text. Paths with equal states are merged, so they must mean the same and allow the same.
    type State: Clone + PartialEq;

    /// The state before any text.
    fn start(&self) -> Self::State;

    /// The state after `bytes`, or `None` if they may not come next.
    fn advance(&self, state: &Self::State, bytes: &[u8]) -> Option<Self::State>;

    /// The prior of the text so far, as log-odds. It steers the search, and is not part of any word's score.
    fn favour(&self, _state: &Self::State) -> f32 {
        0.0
    }

    /// Ends the text in this state. `None` if it may not end here.
    fn finish(&self, state: &Self::State) -> Option<Ending>;
}

/// A text that a [`Constraint`] accepts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ending {
    /// The same for all the spellings of that text.
    pub key: u64,
    /// The prior of the whole text.
    pub favour: f32,
}

/// The constraint that allows no text, so that the search gives only its unconstrained greedy path.
pub struct GreedyOnly;

impl Constraint for GreedyOnly {
    type State = ();

    fn start(&self) {}

    fn advance(&self, (): &(), _: &[u8]) -> Option<()> {
        None
    }

    fn finish(&self, (): &()) -> Option<Ending> {
        None
    }
}
