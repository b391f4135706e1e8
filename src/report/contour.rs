//! What the picture of an utterance needs of its sound. The sound itself cannot be got back from it.

use std::ops::Range;

use crate::audio::RATE;
use crate::prosody::{FRAME_RATE, Frame};

/// Seconds that are kept on either side of the words.
const MARGIN: f64 = 0.2;
/// The most peaks, which is about one for every second pixel.
const COLUMNS: usize = 400;

/// The amplitude envelope and the pitch track of an utterance.
#[derive(Debug, Clone, Default)]
pub struct Contour {
    /// The seconds that it covers, on the clock of the report's words.
    pub(super) span: Range<f64>,
    /// The largest sample in each of a row of equal stretches.
    pub(super) peaks: Vec<f32>,
    /// The pitch of each frame in Hz, or `None` where it is not voiced.
    pub(super) pitch: Vec<Option<f32>>,
}

impl Contour {
    /// The part around `words` of a sound and its frames, which start at `origin`. Times are in seconds.
    pub fn new(sound: &[f32], frames: &[Frame], origin: f64, words: Range<f64>) -> Self {
        let duration = sound.len() as f64 / RATE as f64;
        let start = (words.start - MARGIN - origin).clamp(0.0, duration);
        let end = (words.end + MARGIN - origin).clamp(start, duration);
        let indices = |rate: f64, length: usize| length.min((start * rate) as usize)..length.min((end * rate) as usize);
        let sound = &sound[indices(RATE as f64, sound.len())];
        let peak = |samples: &[f32]| samples.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
        Self {
            span: origin + start..origin + end,
            peaks: sound.chunks(sound.len() / COLUMNS + 1).map(peak).collect(),
            pitch: frames[indices(FRAME_RATE.into(), frames.len())].iter().map(Frame::hertz).collect(),
        }
    }
}
