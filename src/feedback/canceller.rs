//! Takes the unit's own sound out of what its microphone hears.
//!
//! The echo of its speech is learnt and subtracted (`echo_path`). The ring is two pure tones, which notch filters take
//! out with no need to know when each is played.

use std::sync::{Arc, Mutex, PoisonError};

use biquad::{Biquad, Coefficients, DirectForm2Transposed, ToHertz, Type};

use super::echo_path::EchoPath;
use super::tones::RING_PITCHES;
use crate::audio::RATE;

/// The harmonic that each notch is at. A small loudspeaker adds the second and the third.
const NOTCHED: [f32; 4] = [1.0, 1.0, 2.0, 3.0];
/// A notch is an eighth of its pitch wide.
const NOTCH_Q: f32 = 8.0;
/// Samples for which the notches stay after a ring, which bridges the gap to the next and any delay of the speaker.
const AFTER_RING: usize = 3 * RATE;

/// What the unit is playing.
#[derive(Debug, Clone, Default)]
pub enum Playing {
    /// Nothing, or a tone that holds no words and is over in a moment.
    #[default]
    Nothing,
    /// The ring.
    Ring,
    /// These samples, at 16 kHz.
    Speech(Arc<[f32]>),
    /// Speech that cannot be cancelled, or must not be heard at all.
    Deafening,
}

/// The speaker sets it, and the microphone's thread reads it.
#[derive(Debug, Default)]
pub struct OwnSound(Mutex<Playing>);

impl OwnSound {
    /// From now on.
    pub fn set(&self, playing: Playing) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = playing;
    }

    /// As it is now.
    pub fn get(&self) -> Playing {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Cleans one microphone's sound.
pub struct Canceller {
    speech: Option<EchoPath>,
    notches: Vec<DirectForm2Transposed<f32>>,
    /// Samples for which they are still needed.
    notched: usize,
}

impl Default for Canceller {
    fn default() -> Self {
        let notch = |hertz: f32| Coefficients::<f32>::from_params(Type::Notch, (RATE as f32).hz(), hertz.hz(), NOTCH_Q);
        let harmonics = RING_PITCHES.into_iter().flat_map(|hertz| NOTCHED.map(|harmonic| hertz * harmonic));
        let notches = harmonics.flat_map(notch).map(DirectForm2Transposed::new).collect();
        Self { speech: None, notches, notched: 0 }
    }
}

impl Canceller {
    /// The microphone's next samples, less what is `playing`. A few may stay behind until the next call.
    pub fn clean(&mut self, samples: &[f32], playing: &Playing) -> Vec<f32> {
        let is_over = |path: &mut EchoPath| !matches!(playing, Playing::Speech(played) if path.is_of(played));
        let mut heard = self.speech.take_if(is_over).map(EchoPath::finish).unwrap_or_default();
        heard.extend_from_slice(samples);
        self.notched =
            if matches!(playing, Playing::Ring) { AFTER_RING } else { self.notched.saturating_sub(samples.len()) };
        if let Playing::Speech(played) = playing {
            heard = self.speech.get_or_insert_with(|| EchoPath::new(Arc::clone(played))).cancel(&heard);
        }
        if self.notched > 0 {
            for sample in &mut heard {
                *sample = self.notches.iter_mut().fold(*sample, |sample, notch| notch.run(sample));
            }
        }
        heard
    }
}
