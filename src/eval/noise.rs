//! Mixes noise into recordings.

use std::path::Path;

use crate::audio::{AudioError, AudioFile, read_all};

/// Samples over which loudness is taken, as in Picovoice's benchmark.
const BLOCK: usize = 2048;

/// A recording of noise, and how far below the speech it is to be.
pub struct Noise {
    samples: Vec<f32>,
    snr: f32,
    /// The sample at which the next mix starts, so that each gets a different stretch of noise.
    next: usize,
}

/// The energy of the loudest block.
fn loudest(samples: &[f32]) -> f32 {
    samples.chunks(BLOCK).map(|block| block.iter().map(|sample| sample * sample).sum()).fold(1e-12, f32::max)
}

impl Noise {
    /// `snr` is the loudest block of speech over the loudest block of noise, in dB.
    pub fn load(path: &Path, snr: f32) -> Result<Self, AudioError> {
        Ok(Self { samples: read_all(AudioFile::open(path)?)?, snr, next: 0 })
    }

    /// Adds noise to `speech`, and leaves the peak at half of full scale.
    pub(super) fn mix_into(&mut self, speech: &mut [f32]) {
        let noise: Vec<f32> = self.samples.iter().cycle().skip(self.next).take(speech.len()).copied().collect();
        self.next = (self.next + speech.len()) % self.samples.len().max(1);
        let gain = (loudest(speech) / loudest(&noise) / 10f32.powf(self.snr / 10.0)).sqrt();
        speech.iter_mut().zip(noise).for_each(|(sample, noise)| *sample += gain * noise);
        let peak = speech.iter().fold(1e-6, |peak, sample| sample.abs().max(peak));
        speech.iter_mut().for_each(|sample| *sample /= 2.0 * peak);
    }
}
