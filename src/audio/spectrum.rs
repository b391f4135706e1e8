//! The spectrum of one Hann-windowed block of samples.

use std::f32::consts::TAU;
use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

/// A periodic Hann window and a real FFT of `N` samples. It allocates nothing after it is made.
#[derive(Clone)]
pub struct HannFft<const N: usize> {
    fft: Arc<dyn RealToComplex<f32>>,
    hann: [f32; N],
    scratch: Vec<Complex<f32>>,
}

impl<const N: usize> Default for HannFft<N> {
    fn default() -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(N);
        let hann = std::array::from_fn(|i| 0.5 - 0.5 * (TAU * i as f32 / N as f32).cos());
        Self { scratch: fft.make_scratch_vec(), fft, hann }
    }
}

impl<const N: usize> HannFft<N> {
    /// Writes the `N / 2 + 1` bins of `samples` to `spectrum`. The `N` samples are overwritten.
    pub fn transform(&mut self, samples: &mut [f32], spectrum: &mut [Complex<f32>]) {
        samples.iter_mut().zip(&self.hann).for_each(|(sample, hann)| *sample *= hann);
        self.fft
            .process_with_scratch(samples, spectrum, &mut self.scratch)
            .expect("the buffers have the plan's lengths");
    }
}
