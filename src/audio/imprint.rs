//! Acoustic fingerprints, which tell whether two microphones heard the same speech, and which heard it better.
//!
//! An *imprint* is such a fingerprint. It holds the *onsets* of the speech: how much the level rises in each of 32
//! bands, every 32 ms. Onsets survive a room's reverberation, and the sound cannot be rebuilt from them. A *frame* here
//! is a spectrum of 32 ms, taken every 16 ms.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use realfft::num_complex::Complex;

use super::{FRAME, HannFft, RATE};

const WINDOW: usize = 2 * FRAME;
const BANDS: usize = 32;
/// Frames in the log: 25 s, which outlasts the longest utterance on a slow board.
const MAX_LOG_FRAMES: usize = 25 * RATE / FRAME;
/// The most frames in an imprint: the last 4 s of the speech.
const MAX_IMPRINT_FRAMES: usize = 4 * RATE / FRAME;
/// Frames over which a rise is measured.
const RISE_FRAMES: usize = 3;
/// Sound this far below the loudest, in dB, is taken as room noise.
const DYNAMIC_RANGE: f32 = 25.0;
/// The largest rise that counts, in dB. It fits one hexadecimal digit.
const MAX_RISE: f32 = 12.0;
/// The correlation from which two imprints are the same speech. Other speech gets about 0.1, and the same speech in
/// echo and noise about 0.6.
const MATCH_THRESHOLD: f32 = 0.35;
/// How far two units' sound systems and networks may differ in delay.
pub const SKEW: Duration = Duration::from_secs(1);
/// The level of a frame of digital silence, in dB below full scale.
const SILENCE: f32 = -90.0;

/// One value for each band.
type Row = [f32; BANDS];

struct Frame {
    /// In dB.
    bands: Row,
    /// The level of all bands together, in dB.
    level: f32,
    arrived: Instant,
}

/// The onsets of one stretch of speech, as one hexadecimal digit for each band of every second frame.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Imprint(String);

/// The band energies of what a microphone heard lately. Positions are samples since the start.
pub struct SoundLog {
    fft: HannFft<WINDOW>,
    /// The first FFT bin of each band, and the end of the last.
    edges: [usize; BANDS + 1],
    /// The samples of the next frame, so far.
    window: Vec<f32>,
    frames: VecDeque<Frame>,
    /// The index of the oldest frame that is kept, counted from the start of the stream.
    first: usize,
    position: u64,
}

impl Default for SoundLog {
    fn default() -> Self {
        // Single bins from 125 to 625 Hz, which tell voices apart by their harmonics; then ever wider up to 4 kHz.
        let edge = |band: usize| match band.checked_sub(BANDS / 2) {
            None => 4 + band,
            Some(wide) => (20.0 * 6.4_f32.powf(wide as f32 / (BANDS / 2) as f32)).round() as usize,
        };
        Self {
            fft: HannFft::default(),
            edges: std::array::from_fn(edge),
            window: vec![0.0; FRAME],
            frames: VecDeque::with_capacity(MAX_LOG_FRAMES + 1),
            first: 0,
            position: 0,
        }
    }
}

impl SoundLog {
    /// Takes sound that has just been captured, and returns the position of its first sample.
    pub fn push(&mut self, samples: &[f32], now: Instant) -> u64 {
        for sample in samples {
            self.window.push(*sample);
            if self.window.len() == WINDOW {
                self.add_frame(now);
                self.window.drain(..FRAME);
            }
        }
        let start = self.position;
        self.position += samples.len() as u64;
        start
    }

    fn add_frame(&mut self, arrived: Instant) {
        let mut window: [f32; WINDOW] = std::array::from_fn(|at| self.window[at]);
        let mut spectrum = [Complex::default(); WINDOW / 2 + 1];
        self.fft.transform(&mut window, &mut spectrum);
        // The power of a sine wave at full scale, through this window.
        let full_scale = (WINDOW * WINDOW) as f32 * 3.0 / 32.0;
        let decibels = |bins: Range<usize>| {
            (10.0 * (spectrum[bins].iter().map(Complex::norm_sqr).sum::<f32>() / full_scale).log10()).max(SILENCE)
        };
        let bands = std::array::from_fn(|band| decibels(self.edges[band]..self.edges[band + 1]));
        self.frames.push_back(Frame { bands, level: decibels(self.edges[0]..self.edges[BANDS]), arrived });
        if self.frames.len() > MAX_LOG_FRAMES {
            self.frames.pop_front();
            self.first += 1;
        }
    }

    /// The indices in `frames` of a span of positions.
    fn indices(&self, span: &Range<u64>) -> Range<usize> {
        let index = |position: u64| (position as usize / FRAME).saturating_sub(self.first).min(self.frames.len());
        index(span.start)..index(span.end)
    }

    /// The level that this share of the frames stay under.
    fn percentile(&self, indices: Range<usize>, share: f32) -> f32 {
        let mut levels: Vec<f32> = self.frames.range(indices).map(|frame| frame.level).collect();
        levels.sort_by(f32::total_cmp);
        levels.get((levels.len() as f32 * share) as usize).copied().unwrap_or(SILENCE)
    }

    /// How loud the last `length` was, in dB below full scale, if any sound came in it.
    pub fn level(&self, length: Duration, now: Instant) -> Option<f32> {
        let recent = self.frames.partition_point(|frame| frame.arrived + length < now)..self.frames.len();
        (!recent.is_empty()).then(|| self.percentile(recent, 0.9))
    }

    /// When the sound just before `position` was captured.
    pub fn arrival(&self, position: u64) -> Option<Instant> {
        Some(self.frames.get(self.indices(&(0..position)).end.checked_sub(1)?)?.arrived)
    }

    /// The signal-to-noise ratio of the speech in `span`, in dB, plus a twentieth of its level so that the louder of
    /// two equal ratios wins.
    pub fn clarity(&self, span: &Range<u64>) -> f32 {
        let Range { start, end } = self.indices(span);
        let speech = self.percentile(start.max(end.saturating_sub(MAX_IMPRINT_FRAMES))..end, 0.9);
        let around = start.saturating_sub(MAX_IMPRINT_FRAMES / 2)..self.frames.len().min(end + MAX_IMPRINT_FRAMES / 16);
        speech - self.percentile(around, 0.1) + 0.05 * speech
    }

    /// The rise in each band from each of these frames to [`RISE_FRAMES`] later, in dB.
    fn onsets(&self, indices: Range<usize>) -> Vec<Row> {
        let frames = || self.frames.range(indices.clone());
        let floor = frames().flat_map(|frame| frame.bands).fold(SILENCE, f32::max) - DYNAMIC_RANGE;
        let rise = |(before, after): (&Frame, &Frame)| {
            std::array::from_fn(|band| {
                (after.bands[band].max(floor) - before.bands[band].max(floor)).clamp(0.0, MAX_RISE)
            })
        };
        frames().zip(frames().skip(RISE_FRAMES)).map(rise).collect()
    }

    /// The imprint of the end of `span`, and when that end was captured.
    pub fn imprint(&self, span: &Range<u64>) -> Option<(Imprint, Instant)> {
        let Range { start, end } = self.indices(span);
        let rows = self.onsets(start.max(end.saturating_sub(MAX_IMPRINT_FRAMES))..end);
        let digits = rows.iter().step_by(2).flatten().filter_map(|rise| char::from_digit(rise.round() as u32, 16));
        Some((Imprint(digits.collect()), self.arrival(span.end)?))
    }

    /// The span in which this microphone heard the speech of `imprint`. `ended` is when that speech ended at the other
    /// microphone.
    pub fn find(&self, imprint: &Imprint, ended: Instant) -> Option<Range<u64>> {
        let digits =
            imprint.0.chars().take(MAX_IMPRINT_FRAMES / 2 * BANDS).map(|digit| Some(digit.to_digit(16)? as f32));
        let digits: Vec<f32> = digits.collect::<Option<_>>()?;
        let wanted: Vec<Row> = digits.as_chunks().0.iter().map(remove_common_rise).collect();
        let length = 2 * wanted.len() + RISE_FRAMES;
        let earliest = self.frames.partition_point(|frame| frame.arrived + SKEW < ended);
        let latest = self.frames.partition_point(|frame| frame.arrived <= ended + SKEW);
        let from = earliest.saturating_sub(length);
        let heard: Vec<Row> = self.onsets(from..latest.max(from)).iter().map(remove_common_rise).collect();
        // Our sound may lag, so that the last quarter of the speech has yet to arrive.
        let starts = 0..heard.len().saturating_sub(length * 3 / 4);
        let pairs = |start: usize| wanted.iter().zip(heard[start..].iter().step_by(2));
        // Every fourth pair of rows is enough to shortlist the delays, at a quarter of the work.
        let mut rough: Vec<(f32, usize)> = starts.map(|start| (correlation(pairs(start).step_by(4)), start)).collect();
        rough.sort_by(|a, b| b.0.total_cmp(&a.0));
        let exact = rough.iter().take(6).map(|(_, start)| (correlation(pairs(*start)), *start));
        let (whole, start) = exact.max_by(|a, b| a.0.total_cmp(&b.0))?;
        // Two people may open with the same wake phrase, so the second half must agree as well.
        let is_same =
            earliest < latest && whole.min(1.5 * correlation(pairs(start).skip(wanted.len() / 2))) >= MATCH_THRESHOLD;
        let position = ((self.first + from + start) * FRAME) as u64;
        is_same.then(|| position..position + (length * FRAME) as u64)
    }
}

/// Subtracts most of a row's mean. All speech rises in all bands at once, so the differences between bands say more.
fn remove_common_rise(row: &Row) -> Row {
    let shared = 0.7 * row.iter().sum::<f32>() / BANDS as f32;
    row.map(|rise| rise - shared)
}

/// The cosine similarity of two sequences of rows, or 0 if either is all zero.
fn correlation<'a>(pairs: impl Iterator<Item = (&'a Row, &'a Row)>) -> f32 {
    // Few enough sums to stay in registers.
    let [mut ab, mut aa, mut bb] = [[0.0; 8]; 3];
    for (a, b) in pairs.flat_map(|(a, b)| a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0)) {
        for lane in 0..8 {
            ab[lane] += a[lane] * b[lane];
            aa[lane] += a[lane] * a[lane];
            bb[lane] += b[lane] * b[lane];
        }
    }
    let [ab, aa, bb] = [ab, aa, bb].map(|sums| sums.iter().sum::<f32>());
    ab / (aa * bb).sqrt().max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audio::{AudioFile, read_all};

    fn recording(bytes: &'static [u8]) -> Vec<f32> {
        read_all(AudioFile::from_bytes("test", bytes).unwrap()).unwrap()
    }

    /// The speech at this gain, with two echoes, in steady hiss.
    fn log_of(speech: &[f32], gain: f32, lead: usize, now: Instant) -> SoundLog {
        let at = |index: usize, delay: usize| {
            index.checked_sub(lead + delay).and_then(|at| speech.get(at)).map_or(0.0, |s| *s)
        };
        let hiss = |index: usize| (crc32fast::hash(&index.pow(2).to_le_bytes()) as f32 / u32::MAX as f32 - 0.5) * 0.01;
        let sample = |index| gain * (at(index, 0) + 0.5 * at(index, 500) + 0.3 * at(index, 1300)) + hiss(index);
        let mut log = SoundLog::default();
        log.push(&(0..lead + speech.len() + RATE).map(sample).collect::<Vec<_>>(), now);
        log
    }

    #[test]
    fn the_same_speech_is_found_and_other_words_in_the_same_voice_are_not() {
        let (now, said) = (Instant::now(), recording(include_bytes!("../../assets/demo/1.ogg")));
        let (far, span) = (log_of(&said, 0.2, 8000, now), 8000..8000 + said.len() as u64);
        let (imprint, _) = far.imprint(&span).unwrap();

        let near = log_of(&said, 0.8, 20_100, now);
        let found = near.find(&imprint, now).unwrap();
        assert!(found.start.abs_diff(20_100) < 600, "{found:?}");
        assert!((9.0..15.0).contains(&(near.clarity(&found) - far.clarity(&span))));

        assert_eq!(near.find(&imprint, now + 2 * SKEW), None, "the same words at another time");
        assert_eq!(
            log_of(&recording(include_bytes!("../../assets/demo/6.ogg")), 0.8, 8000, now).find(&imprint, now),
            None
        );
        assert_eq!(log_of(&[0.0; 3 * RATE], 0.0, 0, now).find(&imprint, now), None);
    }
}
