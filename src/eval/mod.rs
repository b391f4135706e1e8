//! Scores sentence and recording cases against a home.
//!
//! A [`Case`] is something said and what should come of it. The [`Runner`] runs one and gives a [`Verdict`], and a
//! [`Tally`] adds the verdicts up. A case that is not *right* is *wrong* if an unwanted command was sent, and otherwise
//! only a *miss*.

mod case;
mod noise;
mod runner;
mod tally;
mod verdict;

pub use self::case::{Case, CaseError, read_cases};
pub use self::noise::Noise;
pub use self::runner::Runner;
pub use self::tally::Tally;
pub use self::verdict::Verdict;
