//! Scores sentence and recording cases against a home.

mod case;
mod noise;
mod runner;
mod tally;

pub use self::case::{Case, CaseError, read_cases};
pub use self::noise::Noise;
pub use self::runner::Runner;
pub use self::tally::{Tally, Verdict};
