//! The log-mel spectrogram.
//!
//! A *mel frame* is the log power in each band of a 25 ms window, taken every 10 ms. The streaming model and Whisper
//! share the filters, and differ in padding and scaling.

use std::f32::consts::LOG10_E;

use realfft::num_complex::Complex;

use crate::audio::{HannFft, RATE};

/// Samples in one analysis window (25 ms).
pub const WINDOW: usize = 400;
/// Samples from one mel frame to the next (10 ms).
pub const HOP: usize = 160;
const BINS: usize = WINDOW / 2 + 1;
/// The peak sample of speech at an ordinary level, where full scale is 1.
const ORDINARY_PEAK: f32 = 0.3;

/// One triangular mel filter: the weights of the FFT bins from `first_bin` on.
struct Filter {
    first_bin: usize,
    weights: Vec<f32>,
}

/// Computes log-mel frames, in buffers that it keeps.
pub struct LogMel {
    fft: HannFft<WINDOW>,
    filters: Vec<Filter>,
}

impl LogMel {
    pub fn new(bands: usize) -> Self {
        Self { fft: HannFft::default(), filters: slaney_filters(bands) }
    }

    /// The power in each band of one window of sound.
    fn power(&mut self, mut window: [f32; WINDOW], bands: &mut [f32]) {
        let mut spectrum = [Complex::default(); BINS];
        self.fft.transform(&mut window, &mut spectrum);
        let power = spectrum.map(|bin| bin.norm_sqr());
        for (band, filter) in bands.iter_mut().zip(&self.filters) {
            *band = filter.weights.iter().zip(&power[filter.first_bin..]).map(|(weight, bin)| weight * bin).sum();
        }
    }

    /// The streaming model's frames: one for each window of `samples`, with a fixed floor. `out` is `[frames, bands]`.
    pub fn streaming(&mut self, samples: &[f32], gain: f32, out: &mut [f32]) {
        for (window, bands) in samples.windows(WINDOW).step_by(HOP).zip(out.chunks_exact_mut(self.filters.len())) {
            self.power(std::array::from_fn(|i| window[i]), bands);
            bands.iter_mut().for_each(|band| *band = (*band * gain * gain + 1e-9).ln() * (LOG10_E / 4.0) + 1.0);
        }
    }

    /// Whisper's frames of a whole utterance. `out` is `[frames, bands]`. Past their end the samples count as zeros.
    pub fn whole(&mut self, samples: &[f32], out: &mut [f32]) {
        // Whisper hears quiet speech badly, so it is raised to an ordinary level.
        let gain =
            (ORDINARY_PEAK / samples.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()))).clamp(1.0, 100.0);
        for (frame, bands) in out.chunks_exact_mut(self.filters.len()).enumerate() {
            // Windows are centred, and mirror the samples before the first.
            let sample = |i: usize| samples.get((frame * HOP + i).abs_diff(WINDOW / 2)).map_or(0.0, |one| one * gain);
            self.power(std::array::from_fn(sample), bands);
            bands.iter_mut().for_each(|band| *band = band.max(1e-10).ln() * LOG10_E);
        }
        // The model was trained on a range of 80 dB, scaled to about -1..1.
        let floor = out.iter().copied().fold(f32::MIN, f32::max) - 8.0;
        for band in out {
            *band = (band.max(floor) + 4.0) / 4.0;
        }
    }
}

/// Triangles of equal area on Slaney's mel scale: linear to 1 kHz, logarithmic above.
fn slaney_filters(bands: usize) -> Vec<Filter> {
    let log_step = 6.4f32.ln() / 27.0;
    let to_hz = |mel: f32| if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * ((mel - 15.0) * log_step).exp() };
    let top = 15.0 + (RATE as f32 / 2000.0).ln() / log_step;
    let edge = |i: usize| to_hz(top * i as f32 / (bands + 1) as f32);
    (0..bands)
        .map(|band| {
            let (low, centre, high) = (edge(band), edge(band + 1), edge(band + 2));
            let weight = |bin: usize| {
                let hz = (bin * RATE) as f32 / WINDOW as f32;
                ((hz - low) / (centre - low)).min((high - hz) / (high - centre)) * 2.0 / (high - low)
            };
            let first_bin = (0..BINS).find(|&bin| weight(bin) > 0.0).unwrap_or(0);
            Filter { first_bin, weights: (first_bin..BINS).map(weight).take_while(|w| *w > 0.0).collect() }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    fn middle_frame(hz: f32, amplitude: f32) -> Vec<f32> {
        let tone: Vec<f32> = (0..3200).map(|i| amplitude * (TAU * hz * i as f32 / RATE as f32).sin()).collect();
        let mut out = vec![0.0; 20 * 80];
        LogMel::new(80).whole(&tone, &mut out);
        out[800..880].to_vec()
    }

    #[test]
    fn a_kilohertz_peaks_at_mel_15_and_20_db_add_a_half_above_an_ordinary_level() {
        let (loud, quiet) = (middle_frame(1000.0, 10.0 * ORDINARY_PEAK), middle_frame(1000.0, ORDINARY_PEAK));
        let peak = (0..80).max_by(|&a, &b| loud[a].total_cmp(&loud[b])).unwrap();
        assert_eq!(peak, 26);
        assert!((loud[peak] - quiet[peak] - 0.5).abs() < 1e-3);
        assert!((quiet[peak] - middle_frame(1000.0, ORDINARY_PEAK / 10.0)[peak]).abs() < 1e-3);
    }
}
