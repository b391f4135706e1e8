//! Removes the unit's own sound from what its microphone hears.
//!
//! The echo of its speech is learnt and subtracted (`echo_path`). The *ring* of a timer or an alarm is two pure tones,
//! which notch filters remove with no need to know when each is played.

use std::sync::Arc;

use biquad::{Biquad, Coefficients, DirectForm2Transposed, ToHertz, Type};

use super::echo_path::EchoPath;
use super::own_sound::Playing;
use super::tones::RING_PITCHES;
use crate::audio::RATE;

/// The harmonics of each pitch that are notched, the fundamental twice. A small loudspeaker adds the second and third.
const NOTCH_HARMONICS: [f32; 4] = [1.0, 1.0, 2.0, 3.0];
/// A notch is an eighth of its pitch wide.
const NOTCH_Q: f32 = 8.0;
/// Samples for which the notches stay after a ring, which bridges the gap to the next and any delay of the speaker.
const AFTER_RING: usize = 3 * RATE;

/// Cleans one microphone's sound.
pub struct Canceller {
    speech: Option<EchoPath>,
    notches: Vec<DirectForm2Transposed<f32>>,
    /// Samples for which the notches are still applied.
    notch_samples_left: usize,
}

impl Default for Canceller {
    fn default() -> Self {
        let notch = |hertz: f32| Coefficients::<f32>::from_params(Type::Notch, (RATE as f32).hz(), hertz.hz(), NOTCH_Q);
        let harmonics = RING_PITCHES.into_iter().flat_map(|hertz| NOTCH_HARMONICS.map(|harmonic| hertz * harmonic));
        let notches = harmonics.flat_map(notch).map(DirectForm2Transposed::new).collect();
        Self { speech: None, notches, notch_samples_left: 0 }
    }
}

impl Canceller {
    /// The microphone's next samples, with what is `playing` removed. A few may stay buffered until the next call.
    pub fn clean(&mut self, samples: &[f32], playing: &Playing) -> Vec<f32> {
        let is_over = |path: &mut EchoPath| !matches!(playing, Playing::Speech(played) if path.is_for(played));
        let mut heard = self.speech.take_if(is_over).map(EchoPath::finish).unwrap_or_default();
        heard.extend_from_slice(samples);
        self.notch_samples_left = if matches!(playing, Playing::Ring) {
            AFTER_RING
        } else {
            self.notch_samples_left.saturating_sub(samples.len())
        };
        if let Playing::Speech(played) = playing {
            heard = self.speech.get_or_insert_with(|| EchoPath::new(Arc::clone(played))).cancel(&heard);
        }
        if self.notch_samples_left > 0 {
            for sample in &mut heard {
                *sample = self.notches.iter_mut().fold(*sample, |sample, notch| notch.run(sample));
            }
        }
        heard
    }
}
