//! Pitch, energy and voice quality over time, for the prominence and affect models.
//!
//! A [`Tracker`] turns an utterance into one [`Frame`] every 10 ms. *Sonority* is the energy in the band of the vowels,
//! and its peaks are the *nuclei* of syllables. All buffers are allocated once.

mod pitch;
mod syllables;
mod tracker;

pub use self::syllables::{MAX_SYLLABLES, Span, Syllable, count_nuclei, fit_word};
pub use self::tracker::{CEPSTRA, Frame, MAX_FRAMES, Tracker};

/// Frames in a second.
pub const FRAME_RATE: f32 = 100.0;

/// The mean and the standard deviation. Both are zero for no values.
pub fn mean_and_spread(values: impl Iterator<Item = f32>) -> (f32, f32) {
    let (count, sum, squares) = values.fold((0.0, 0.0, 0.0), |(count, sum, squares), value| {
        (count + 1.0, sum + f64::from(value), squares + f64::from(value).powi(2))
    });
    let mean = sum / f64::max(count, 1.0);
    (mean as f32, (squares / f64::max(count, 1.0) - mean * mean).max(0.0).sqrt() as f32)
}

/// The quantiles of `values` at each of `shares` (0 to 1). Only the first [`MAX_FRAMES`] values count. Zero for none.
pub fn quantiles<const N: usize>(values: impl Iterator<Item = f32>, shares: [f32; N]) -> [f32; N] {
    let mut sorted: heapless::Vec<f32, MAX_FRAMES> = values.take(MAX_FRAMES).collect();
    sorted.sort_unstable_by(f32::total_cmp);
    shares.map(|share| {
        sorted.get((share * sorted.len().saturating_sub(1) as f32).round() as usize).copied().unwrap_or(0.0)
    })
}
