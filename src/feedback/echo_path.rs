//! Acoustic echo cancellation: learns how a reply comes back from the room (the *echo path*), and subtracts that echo.
//!
//! A reply is over in seconds, so the path must be learnt within its first word. Each frequency bin of a short-time
//! Fourier transform has its own Kalman filter. Its state is one complex gain for each of the last `TAPS` frames that
//! were played. A voice in the room raises the measurement noise, so it hardly disturbs the state.

use std::f32::consts::PI;
use std::sync::Arc;

use realfft::num_complex::Complex32 as Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

/// A frame is 64 ms. Half of that, or half the overlap, leaves 5 to 10 dB more of the echo.
const WINDOW: usize = 1024;
const HOP: usize = WINDOW / 4;
/// Frames in each filter: 384 ms, for the buffers of the sound system and the room's reverberation together.
const TAPS: usize = 24;
/// The variance of each gain before anything is known.
const PRIOR_VARIANCE: f32 = 1.0;
/// The covariance is divided by this in each frame, so that the filter follows a room in which people move.
const FORGETTING_FACTOR: f32 = 0.99;
/// Process noise: the variance, for each frame and kHz, of a phase shift that all gains share. A loudspeaker and a
/// microphone with separate clocks drift apart by some 50 ppm.
const DRIFT: f32 = 1e-3;
/// The least measurement noise: about -65 dB of full scale.
const NOISE_FLOOR: f32 = 1e-4;
/// The share of the echo's power that no linear filter removes, since a loudspeaker distorts. A frame with little more
/// power than that is attenuated.
const RESIDUAL_ECHO: f32 = 0.003;
/// The limit of that attenuation.
const MIN_GAIN: f32 = 0.05;
/// The remembered peak of the echo's power is multiplied by this in each frame.
const POWER_DECAY: f32 = 0.7;

/// The filter of one frequency.
#[derive(Clone)]
struct Bin {
    /// This bin of the frames that were played, newest first.
    played: [Complex; TAPS],
    gains: [Complex; TAPS],
    covariance: [[Complex; TAPS]; TAPS],
    /// The estimated variance of the measurement noise.
    noise: f32,
}

/// `a` conjugated, times `b`.
fn inner(a: &[Complex; TAPS], b: &[Complex; TAPS]) -> Complex {
    a.iter().zip(b).map(|(a, b)| a.conj() * b).sum()
}

impl Bin {
    fn new() -> Self {
        let row =
            |own: usize| std::array::from_fn(|other| Complex::from(if other == own { PRIOR_VARIANCE } else { 0.0 }));
        let zeros = [Complex::ZERO; TAPS];
        Self { played: zeros, gains: zeros, covariance: std::array::from_fn(row), noise: 0.0 }
    }

    /// Updates the filter with one frame, and returns `heard` less the estimated echo.
    fn cancel(&mut self, played: Complex, heard: Complex, drift: f32) -> Complex {
        self.played.rotate_right(1);
        self.played[0] = played;
        let error = heard - inner(&self.gains, &self.played);
        self.noise = self.noise.midpoint(error.norm_sqr());
        let cross_covariance =
            self.covariance.each_ref().map(|row| row.iter().zip(&self.played).map(|(a, b)| a * b).sum());
        let variance = inner(&self.played, &cross_covariance).re.max(0.0) + self.noise + NOISE_FLOOR;
        self.gains.iter_mut().zip(cross_covariance).for_each(|(gain, cross)| *gain += cross * error.conj() / variance);

        // In silence nothing is learnt, and forgetting alone would make the covariance grow without bound.
        let is_uncertain = (0..TAPS).any(|at| self.covariance[at][at].re > PRIOR_VARIANCE);
        let (forgetting, drift) = if is_uncertain { (1.0, 0.0) } else { (1.0 / FORGETTING_FACTOR, drift) };
        let (correction, phase_noise) =
            (cross_covariance.map(|one| one / variance.sqrt()), self.gains.map(|gain| gain * drift.sqrt()));
        for (at, row) in self.covariance.iter_mut().enumerate() {
            for (other, own) in row.iter_mut().enumerate() {
                *own = (*own - correction[at] * correction[other].conj()) * forgetting
                    + phase_noise[at] * phase_noise[other].conj();
            }
        }
        heard - inner(&self.gains, &self.played)
    }
}

/// Cancels the echo of one sound.
pub struct EchoPath {
    played: Arc<[f32]>,
    /// How many samples have been heard in whole hops.
    position: usize,
    /// The microphone's samples, from the start of the next frame on.
    heard: Vec<f32>,
    /// The overlap-add sum of the output frames, from the same sample on.
    cleaned: Vec<f32>,
    bins: Vec<Bin>,
    /// The decaying peak of the power that was heard.
    recent_power: f32,
    window: Vec<f32>,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
}

impl EchoPath {
    /// `played` starts no earlier than the first sample that will be heard.
    pub fn new(played: Arc<[f32]>) -> Self {
        let mut planner = RealFftPlanner::new();
        Self {
            played,
            position: 0,
            heard: vec![0.0; WINDOW - HOP],
            cleaned: vec![0.0; WINDOW],
            bins: vec![Bin::new(); WINDOW / 2 + 1],
            recent_power: 0.0,
            window: (0..WINDOW).map(|at| (PI * at as f32 / WINDOW as f32).sin()).collect(),
            forward: planner.plan_fft_forward(WINDOW),
            inverse: planner.plan_fft_inverse(WINDOW),
        }
    }

    /// Whether this canceller was made for that very buffer.
    pub fn is_for(&self, played: &Arc<[f32]>) -> bool {
        Arc::ptr_eq(&self.played, played)
    }

    /// Takes the microphone's next samples, and returns the cleaned ones that are ready. Up to a frame stays buffered.
    pub fn cancel(&mut self, samples: &[f32]) -> Vec<f32> {
        self.heard.extend_from_slice(samples);
        let mut ready = Vec::new();
        while self.heard.len() >= WINDOW {
            self.position += HOP;
            self.add_frame();
            // The first hops are only the zeros that `heard` began with.
            if self.position >= WINDOW {
                ready.extend_from_slice(&self.cleaned[..HOP]);
            }
            self.cleaned.drain(..HOP);
            self.cleaned.resize(WINDOW, 0.0);
            self.heard.drain(..HOP);
        }
        ready
    }

    /// Cleans and returns the samples that are still buffered.
    pub fn finish(mut self) -> Vec<f32> {
        let count = self.heard.len() - (WINDOW - HOP).saturating_sub(self.position);
        self.cancel(&[0.0; WINDOW]).into_iter().take(count).collect()
    }

    fn spectrum(&self, sample: impl Fn(usize) -> f32) -> Vec<Complex> {
        let mut frame: Vec<f32> = self.window.iter().enumerate().map(|(at, weight)| weight * sample(at)).collect();
        let mut spectrum = self.forward.make_output_vec();
        self.forward.process(&mut frame, &mut spectrum).expect("buffers of the plan's size");
        spectrum
    }

    /// Cancels the echo in the next frame, and adds the result to `cleaned`.
    fn add_frame(&mut self) {
        let played_at = |at: usize| (self.position + at).checked_sub(WINDOW).and_then(|at| self.played.get(at));
        let played = self.spectrum(|at| played_at(at).copied().unwrap_or(0.0));
        let mut heard = self.spectrum(|at| self.heard[at]);
        let power = |spectrum: &[Complex]| spectrum.iter().map(Complex::norm_sqr).sum::<f32>();
        self.recent_power = power(&heard).max(self.recent_power * POWER_DECAY);
        for (index, (bin, heard)) in self.bins.iter_mut().zip(&mut heard).enumerate() {
            let kilohertz = (index * crate::audio::RATE) as f32 / (1000 * WINDOW) as f32;
            *heard = bin.cancel(played[index], *heard, DRIFT * kilohertz);
        }
        let gain = (1.0 - RESIDUAL_ECHO * self.recent_power / power(&heard).max(f32::MIN_POSITIVE)).max(MIN_GAIN);
        if power(&played) > 0.0 {
            heard.iter_mut().for_each(|bin| *bin *= gain);
        }
        (heard[0].im, heard[WINDOW / 2].im) = (0.0, 0.0);
        let mut frame = self.inverse.make_output_vec();
        self.inverse.process(&mut heard, &mut frame).expect("a real signal's spectrum");
        // The transform is not normalised, and the squared windows sum to 2.
        let scaled = frame.iter().zip(&self.window).map(|(sample, weight)| sample * weight / (2 * WINDOW) as f32);
        self.cleaned.iter_mut().zip(scaled).for_each(|(sum, sample)| *sum += sample);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audio::RATE;

    fn noise(seed: u64, length: usize) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..length).map(|_| 0.2 * (random.f32() - 0.5)).collect()
    }

    fn cancel(played: &[f32], heard: &[f32]) -> Vec<f32> {
        let mut path = EchoPath::new(played.into());
        let ready: Vec<f32> = heard.chunks(333).flat_map(|chunk| path.cancel(chunk)).collect();
        [ready, path.finish()].concat()
    }

    #[test]
    fn with_nothing_played_every_sample_comes_through() {
        for length in [0, 100, 900, 5000] {
            let heard = noise(1, length);
            let cleaned = cancel(&[], &heard);
            assert_eq!(cleaned.len(), length);
            assert!(cleaned.iter().zip(&heard).all(|(a, b)| (a - b).abs() < 1e-5));
        }
    }

    #[test]
    fn an_echo_is_20_db_down_after_a_second_and_after_a_long_silence() {
        let played = [noise(1, 2 * RATE), vec![0.0; 20 * RATE], noise(2, 2 * RATE)].concat();
        let late = |at: usize, delay: usize| at.checked_sub(delay).map_or(0.0, |at| played[at]);
        let heard: Vec<f32> = (0..played.len()).map(|at| 0.8 * late(at, 2345) - 0.3 * late(at, 2900)).collect();
        let cleaned = cancel(&played, &heard);
        for start in [RATE, 23 * RATE] {
            let energy = |sound: &[f32]| sound[start..start + RATE / 2].iter().map(|one| one * one).sum::<f32>();
            assert!(energy(&cleaned) < energy(&heard) / 100.0, "{} of {}", energy(&cleaned), energy(&heard));
        }
    }
}
