//! Decoding of the streaming model's [`Scores`](super::Scores): beam search, forced alignment and keyword spotting.
//!
//! A [`Term`] is a word or a name, with its *pronunciations*: sequences of the model's units. A [`Network`] holds
//! the terms and a class n-gram over them, and is shared. A [`Search`] follows one utterance through it.
//!
//! ```
//! use sayso::speech::Scores;
//! use sayso::speech::search::{Network, Ngram, Search, Term};
//!
//! let term = |text: &str, meaning, units: &[u8]| {
//!     let (text, folded) = (text.to_owned(), text.to_owned());
//!     (Term { text, folded, token: 2, is_member: true, score: 0.0, bias: 0.0, meaning }, vec![units.to_vec()])
//! };
//! let network = Network::new(Ngram::uniform(3), vec![term("on", 1, &[1, 2]), term("off", 2, &[1, 3])], -10.0);
//! let (mut scores, mut search) = (Scores::new(4), Search::default());
//! scores.push(&[-20.0, 0.0, -20.0, -20.0]);
//! scores.push(&[-20.0, -20.0, -2.0, 0.0]);
//! scores.rows().for_each(|row| search.step(&network, row));
//! let readings = search.n_best(&network, 5, 10.0);
//! assert_eq!(readings.iter().map(|terms| &terms[0].text).collect::<Vec<_>>(), ["off", "on"]);
//! ```

mod align;
mod beam;
mod keyword;
mod lattice;
mod network;
mod ngram;

pub use self::align::{Alignment, Chain, Placed};
pub use self::beam::Search;
pub use self::keyword::{Confusions, KeywordScore};
pub use self::network::{Network, Term};
pub use self::ngram::{Ngram, Token};

/// One way to say a word, in the acoustic model's units.
pub type Pronunciation = Vec<u8>;
