//! Finds syllables in the sonority track, and fits the recogniser's word times to the energy.

use super::{FRAME_RATE, Frame, quantiles};

/// The most syllables of one utterance that are looked at.
pub const MAX_SYLLABLES: usize = 128;
/// How far sonority must fall between two nuclei, in dB.
const DIP: f32 = 2.0;
/// A word's ends are trimmed of frames this far below its peak, in dB.
const WORD_FLOOR: f32 = 25.0;

/// A range of frames.
pub type Span = std::ops::Range<usize>;

/// One syllable of a word.
#[derive(Debug, Clone)]
pub struct Syllable {
    /// Its frames.
    pub span: Span,
    /// Index of its word.
    pub word: usize,
    /// Its place in the word, from 0.
    pub place: usize,
}

/// Sonority, smoothed over 30 ms.
fn sonority(frames: &[Frame], at: usize) -> f32 {
    (frames[at.saturating_sub(1)].sonority + frames[at].sonority + frames[(at + 1).min(frames.len() - 1)].sonority)
        / 3.0
}

/// Counts syllables without a transcript, as the voiced peaks of sonority.
pub fn count_nuclei(frames: &[Frame]) -> usize {
    let [loud] = quantiles(frames.iter().map(|frame| frame.sonority), [0.98]);
    let is_nucleus = |peak: f32| peak > loud - WORD_FLOOR;
    let (mut count, mut is_rising) = (0, true);
    // The highest level of the current rise, or the lowest of the current fall.
    let mut extreme = f32::MIN;
    for (at, frame) in frames.iter().enumerate() {
        let level = if frame.pitch.is_some() { sonority(frames, at) } else { f32::MIN };
        if is_rising && level < extreme - DIP {
            count += usize::from(is_nucleus(extreme));
            is_rising = false;
            extreme = level;
        } else if !is_rising && level > extreme + DIP {
            is_rising = true;
            extreme = level;
        } else {
            extreme = if is_rising { extreme.max(level) } else { extreme.min(level) };
        }
    }
    count + usize::from(is_rising && is_nucleus(extreme))
}

/// The frames of a word that the recogniser put from `start` to `end` seconds, less the silence around it.
/// Never empty, unless there are no frames.
pub fn fit_word(frames: &[Frame], start: f32, end: f32) -> Span {
    let frame = |seconds: f32| (seconds * FRAME_RATE).round() as usize;
    let start = frame(start).min(frames.len().saturating_sub(1));
    let span = start..frame(end).max(start + 1).min(frames.len());
    let peak = frames[span.clone()].iter().map(|frame| frame.energy).fold(f32::MIN, f32::max);
    let is_sound = |at: &usize| frames[*at].energy > peak - WORD_FLOOR;
    span.clone().find(is_sound).unwrap_or(span.start)..span.clone().rfind(is_sound).map_or(span.end, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Silence, then three humps of 200 ms, then silence.
    fn humps() -> Vec<Frame> {
        let level = |at: usize| {
            if (20..80).contains(&at) { 20.0 * (std::f32::consts::PI * at as f32 / 20.0).sin().abs() } else { -40.0 }
        };
        (0..100)
            .map(level)
            .map(|level| Frame {
                energy: level,
                sonority: level,
                pitch: (level > -40.0).then_some(12.0),
                ..Frame::default()
            })
            .collect()
    }

    #[test]
    fn three_humps_are_three_syllables_of_one_trimmed_word() {
        let frames = humps();
        assert_eq!(count_nuclei(&frames), 3);
        assert_eq!(fit_word(&frames, 0.0, 5.0), 20..80);
    }
}
