//! The speech models: samples in, scored words out. Nothing here knows of homes.
//!
//! | module | its job |
//! |---|---|
//! | [`acoustic`] | the streaming model, which gives [`Scores`] while the person speaks |
//! | [`search`] | words, their times and keywords from those scores |
//! | [`whisper`] | Whisper, which checks doubtful utterances, and its cache file |
//! | [`store`] | downloads Whisper's checkpoint, and keeps the cache |

pub mod acoustic;
mod error;
mod layers;
mod mel;
mod scores;
pub mod search;
pub mod store;
pub mod whisper;

pub use self::error::{HubFault, ModelError};
pub use self::scores::{BLANK, STEP, Scores};

/// The name of the int8 kernel that this processor runs.
pub fn kernel_name() -> String {
    layers::KERNEL.kernel_name().to_owned()
}

/// One step of FNV-1a.
pub(crate) fn extend_hash(hash: u64, symbol: u64) -> u64 {
    (hash ^ symbol).wrapping_mul(0x0100_0000_01b3)
}

/// A word, or one character of a script that has no spaces.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Word {
    /// As it is written, with its leading space and trailing punctuation.
    pub text: String,
    /// When it starts, in seconds from the start of the utterance.
    pub start: f32,
    /// When it ends, in seconds from the start of the utterance.
    pub end: f32,
    /// Where each of its syllables after the first starts, in the same seconds.
    pub syllables: Vec<f32>,
}

/// The words, joined.
pub fn text_of(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<String>().trim_start().to_owned()
}
