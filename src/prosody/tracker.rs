//! Turns a stream of samples into a frame every 10 ms.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::pitch::{self, Candidates, LAGS};
use crate::audio::{MAX_UTTERANCE, RATE};

const HOP: usize = RATE / 100;
/// Three periods of the lowest pitch.
const WINDOW: usize = 640;
/// Long enough that no lag wraps around.
const FFT: usize = 1024;
/// Frames of the longest utterance. Sound beyond them is not tracked.
pub const MAX_FRAMES: usize = MAX_UTTERANCE / HOP;
/// Cepstral coefficients of a frame, not counting the one that is its level.
pub const CEPSTRA: usize = 12;
/// Edges of the bands, in Hz: about evenly spaced in mel.
const EDGES: [usize; BANDS + 1] = [60, 180, 310, 500, 700, 1000, 1300, 1650, 2000, 2500, 3100, 3900, 5000, 6500];
const BANDS: usize = 13;

/// 40 ms of sound, centred on a multiple of 10 ms. Only `energy` and `sonority` depend on the gain.
#[derive(Debug, Clone, Copy, Default)]
pub struct Frame {
    /// Semitones above 55 Hz, if it is voiced.
    pub pitch: Option<f32>,
    /// How periodic it is, from 0 to 1. Zero if unvoiced.
    pub periodicity: f32,
    /// In dB.
    pub energy: f32,
    /// Energy from 310 to 2,500 Hz, where vowels have theirs, in dB.
    pub sonority: f32,
    /// Energy from 1 to 5 kHz over that below 1 kHz, in dB: it rises with vocal effort.
    pub effort: f32,
    /// Energy below 310 Hz over all, in dB: it is high in a soft, breathy voice.
    pub softness: f32,
    /// The first harmonic over the second, in dB: it is low in a pressed voice. Zero if there is no period.
    pub openness: f32,
    /// The largest sample over the energy, in dB.
    pub crest: f32,
    /// How much the spectrum's shape changed since the last frame, in dB.
    pub flux: f32,
    /// The spectrum's shape, as mel cepstral coefficients 1 to 12.
    pub cepstrum: [f32; CEPSTRA],
}

impl Frame {
    /// The pitch in Hz.
    pub fn hertz(&self) -> Option<f32> {
        self.pitch.map(|semitones| 55.0 * (semitones / 12.0).exp2())
    }
}

/// Turns one utterance at a time into [`Frame`]s. It allocates nothing after it is made.
///
/// ```
/// use sayso::audio::RATE;
/// use sayso::prosody::Tracker;
///
/// let sample = |at: usize| 0.3 * (std::f32::consts::TAU * 200.0 * at as f32 / RATE as f32).sin();
/// let tone: Vec<f32> = (0..RATE).map(sample).collect();
/// let hertz = Tracker::default().track(&tone)[50].hertz().unwrap();
/// assert!((hertz - 200.0).abs() < 4.0);
/// ```
pub struct Tracker {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    scratch: Vec<Complex<f32>>,
    hann: [f32; WINDOW],
    /// The window's own autocorrelation.
    window_correlation: [f32; LAGS],
    /// The DCT that turns band levels into the cepstrum.
    cosines: [[f32; BANDS]; CEPSTRA],
    /// The samples of the next frame, so far.
    pending: heapless::Vec<f32, WINDOW>,
    /// The last frame's band levels, relative to its energy.
    last_shape: [f32; BANDS],
    candidates: Vec<Candidates>,
    frames: Vec<Frame>,
}

impl Default for Tracker {
    fn default() -> Self {
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(FFT), planner.plan_fft_inverse(FFT));
        let window_correlation = |lag: usize| {
            let share = lag as f32 / WINDOW as f32;
            (1.0 - share) * (2.0 + (TAU * share).cos()) / 3.0 + (TAU * share).sin() / TAU
        };
        let mut tracker = Self {
            scratch: vec![Complex::default(); forward.get_scratch_len().max(inverse.get_scratch_len())],
            forward,
            inverse,
            hann: std::array::from_fn(|i| 0.5 - 0.5 * (TAU * (i as f32 + 0.5) / WINDOW as f32).cos()),
            window_correlation: std::array::from_fn(window_correlation),
            cosines: std::array::from_fn(|n| {
                std::array::from_fn(|band| {
                    (PI * (n + 1) as f32 * (band as f32 + 0.5) / BANDS as f32).cos() / BANDS as f32
                })
            }),
            pending: heapless::Vec::new(),
            last_shape: [0.0; BANDS],
            candidates: Vec::with_capacity(MAX_FRAMES),
            frames: Vec::with_capacity(MAX_FRAMES),
        };
        tracker.reset();
        tracker
    }
}

fn decibels(power: f32) -> f32 {
    10.0 * (power + 1e-12).log10()
}

impl Tracker {
    /// Starts a new utterance.
    pub fn reset(&mut self) {
        self.pending.clear();
        self.pending.extend([0.0; WINDOW / 2]);
        self.last_shape = [0.0; BANDS];
        self.candidates.clear();
        self.frames.clear();
    }

    /// Takes more of the utterance.
    pub fn push(&mut self, mut samples: &[f32]) {
        while !samples.is_empty() && self.frames.len() < MAX_FRAMES {
            let (now, later) = samples.split_at(samples.len().min(WINDOW - self.pending.len()));
            self.pending.extend(now.iter().copied());
            samples = later;
            if self.pending.is_full() {
                self.analyse();
                self.pending.copy_within(HOP.., 0);
                self.pending.truncate(WINDOW - HOP);
            }
        }
    }

    /// Ends the utterance, settles its pitch, and returns its frames.
    pub fn finish(&mut self) -> &[Frame] {
        self.push(&[0.0; WINDOW / 2]);
        pitch::best_path(&mut self.candidates, |at, candidate| {
            self.frames[at].pitch = candidate.map(|candidate| 12.0 * (candidate.octaves - 55f32.log2()));
            self.frames[at].periodicity = candidate.map_or(0.0, |candidate| candidate.correlation);
        });
        &self.frames
    }

    /// The frames of a whole utterance.
    pub fn track(&mut self, samples: &[f32]) -> &[Frame] {
        self.reset();
        self.push(samples);
        self.finish()
    }

    /// The frames of the last utterance that was finished.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// Adds the frame of the samples in `pending`. Its pitch is left for [`Self::finish`] to choose.
    fn analyse(&mut self) {
        let mean = self.pending.iter().sum::<f32>() / WINDOW as f32;
        let (mut signal, mut spectrum) = ([0.0; FFT], [Complex::default(); FFT / 2 + 1]);
        for ((slot, sample), hann) in signal.iter_mut().zip(&self.pending).zip(&self.hann) {
            *slot = (sample - mean) * hann;
        }
        let peak = signal[WINDOW / 3..2 * WINDOW / 3].iter().fold(0.0, |peak, sample| sample.abs().max(peak));
        self.forward
            .process_with_scratch(&mut signal, &mut spectrum, &mut self.scratch)
            .expect("the buffers have the plan's lengths");
        spectrum.iter_mut().for_each(|bin| *bin = Complex::new(bin.norm_sqr(), 0.0));
        let bands: [f32; BANDS] = std::array::from_fn(|band| {
            spectrum[EDGES[band] * FFT / RATE..EDGES[band + 1] * FFT / RATE].iter().map(|bin| bin.re).sum()
        });
        let low_bins: [f32; 96] = std::array::from_fn(|bin| spectrum[bin].re);
        // The inverse transform of the power spectrum is the autocorrelation.
        self.inverse.process_with_scratch(&mut spectrum, &mut signal, &mut self.scratch).expect("the spectrum is real");
        self.candidates.push(Candidates::new(
            &std::array::from_fn(|lag| signal[lag] / (signal[0] * self.window_correlation[lag] + 1e-20)),
            peak,
        ));

        let harmonic =
            |hertz: f32| decibels(low_bins[(hertz * FFT as f32 / RATE as f32) as usize..].iter().take(2).sum());
        let openness = self
            .candidates
            .last()
            .and_then(Candidates::likeliest_hertz)
            .map_or(0.0, |hertz| harmonic(hertz) - harmonic(2.0 * hertz));
        let level = |range: std::ops::Range<usize>| decibels(bands[range].iter().sum());
        let energy = level(0..BANDS);
        // Bands 50 dB down hold only what the recording chain left there.
        let shape = bands.map(|power| (decibels(power) - energy).max(-50.0));
        self.frames.push(Frame {
            energy,
            sonority: level(2..9),
            effort: level(5..12) - level(0..5),
            openness,
            crest: decibels(peak * peak) - energy,
            softness: level(0..2) - energy,
            flux: shape.iter().zip(&self.last_shape).map(|(now, before)| (now - before).abs()).sum::<f32>()
                / BANDS as f32,
            cepstrum: self
                .cosines
                .map(|cosines| cosines.iter().zip(&shape).map(|(cosine, level)| cosine * level).sum()),
            ..Frame::default()
        });
        self.last_shape = shape;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One second of a buzz with the given harmonics, whose pitch follows `hertz` of the time.
    fn buzz(harmonics: std::ops::Range<usize>, hertz: impl Fn(f32) -> f32) -> Vec<f32> {
        let sample = |phase: &mut f32, i: usize| {
            *phase = (*phase + hertz(i as f32 / RATE as f32) / RATE as f32).fract();
            Some(harmonics.clone().map(|n| 0.2 * (TAU * n as f32 * *phase).sin() / n as f32).sum())
        };
        (0..RATE).scan(0.0, sample).collect()
    }

    #[test]
    fn steady_and_gliding_tones_are_tracked_within_a_percent_even_without_their_fundamental() {
        let contours: [fn(f32) -> f32; 5] =
            [|_| 82.0, |_| 210.0, |_| 523.0, |t| 100.0 + 200.0 * t, |t| 180.0 + 20.0 * (TAU * 3.0 * t).sin()];
        for (hertz, harmonics) in contours.into_iter().flat_map(|contour| [(contour, 1..8), (contour, 2..8)]) {
            let mut tracker = Tracker::default();
            for (at, frame) in tracker.track(&buzz(harmonics, hertz)).iter().enumerate().take(97).skip(3) {
                let want = hertz(at as f32 / 100.0);
                assert!(
                    frame.hertz().is_some_and(|got| (got / want - 1.0).abs() < 0.01),
                    "{:?} for {want} Hz",
                    frame.hertz()
                );
            }
        }
    }

    #[test]
    fn silence_and_noise_are_unvoiced() {
        let noise = (0..RATE as u32)
            .map(|i| crc32fast::hash(&(i * i).to_le_bytes()).wrapping_mul(0x9E37_79B1) as i32 as f32 / 1e10);
        for sound in [vec![0.0; RATE], noise.collect()] {
            assert!(
                Tracker::default().track(&sound).iter().all(|frame| frame.pitch.is_none() && frame.energy.is_finite())
            );
        }
    }

    #[test]
    fn gain_moves_only_the_energy_and_the_size_of_the_pieces_nothing() {
        let sound = buzz(1..20, |t| 120.0 + 50.0 * t);
        let whole = Tracker::default().track(&sound)[50];
        let mut tracker = Tracker::default();
        sound.chunks(37).for_each(|piece| tracker.push(&piece.iter().map(|sample| sample / 10.0).collect::<Vec<_>>()));
        let quiet = tracker.finish()[50];
        let errors = [
            whole.energy - quiet.energy - 20.0,
            whole.pitch.unwrap() - quiet.pitch.unwrap(),
            whole.effort - quiet.effort,
            whole.cepstrum[0] - quiet.cepstrum[0],
        ];
        assert!(errors.iter().all(|error| error.abs() < 0.01), "{errors:?}");
    }
}
