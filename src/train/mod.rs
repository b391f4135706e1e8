//! Trains the models under `models/`. Each command is seeded, and prints the figures for its model card.

pub mod affect;
mod augment;
mod backprop;
mod bayes;
mod corpus;
pub mod features;
pub mod prominence;
mod scoring;
mod svm;
mod utterances;

use std::path::PathBuf;

/// Why training stopped.
#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    /// A file cannot be read or written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, String),
    /// The corpus lacks something.
    #[error("the corpus has too few {0}")]
    TooFew(&'static str),
    /// smartcore failed, or its export does not reproduce it.
    #[error("SVM: {0}")]
    Svm(String),
    /// A recording cannot be decoded.
    #[error(transparent)]
    Audio(#[from] crate::audio::AudioError),
}

fn file_error<E: ToString>(path: &std::path::Path) -> impl Fn(E) -> TrainError {
    move |error| TrainError::File(path.to_owned(), error.to_string())
}

/// The share of `items` that pass, in percent.
fn percent<T>(items: impl Iterator<Item = T>, test: impl Fn(T) -> bool) -> f32 {
    100.0 * crate::prosody::mean_and_spread(items.map(|item| f32::from(u8::from(test(item))))).0
}
