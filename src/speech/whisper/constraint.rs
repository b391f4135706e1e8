//! What Whisper's search may spell.

/// Limits what a search may spell. It is fed bytes, since a token can be part of a character.
pub trait Constraint {
    /// Where a reading has got to. Equal states have said the same and may go on the same way.
    type State: Clone + PartialEq;

    /// The state before any text.
    fn start(&self) -> Self::State;

    /// The state after `bytes`, or `None` if they may not come next.
    fn advance(&self, state: &Self::State, bytes: &[u8]) -> Option<Self::State>;

    /// A prior, as log-odds for the text so far. It steers the search, and is part of no word's score.
    fn favour(&self, _state: &Self::State) -> f32 {
        0.0
    }

    /// `None` if the text may not end here.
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

/// The constraint that allows no text, which leaves the free path alone.
pub struct FreePathOnly;

impl Constraint for FreePathOnly {
    type State = ();

    fn start(&self) {}

    fn advance(&self, (): &(), _: &[u8]) -> Option<()> {
        None
    }

    fn finish(&self, (): &()) -> Option<Ending> {
        None
    }
}
