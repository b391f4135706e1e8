//! Takes the unit's own sound out of what its microphone hears.
//!
//! Speech goes through WebRTC's echo canceller, AEC3, which is given what is being played and finds the delay itself.
//! It cannot find the delay of a pure tone, so the ring is taken out by notch filters, which need none.

use std::sync::{Arc, Mutex, PoisonError};

use biquad::{Biquad, Coefficients, DirectForm2Transposed, ToHertz, Type};
use sonora_aec3::block::Block;
use sonora_aec3::block_processor::BlockProcessor;
use sonora_aec3::common::BLOCK_SIZE;
use sonora_aec3::config::EchoCanceller3Config;

use super::tones::RING_PITCHES;
use crate::audio::RATE;

/// AEC3 takes samples on the scale of 16-bit integers.
const FULL_SCALE: f32 = 32768.0;
/// A notch is an eighth of its pitch wide, and each pitch has two in a row.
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

/// One stretch of speech, and how far the microphone has got in it.
struct Speech {
    played: Arc<[f32]>,
    position: usize,
    aec: Box<BlockProcessor>,
    /// Less than a block.
    waiting: Vec<f32>,
}

/// Cleans one microphone's sound.
pub struct Canceller {
    speech: Option<Speech>,
    notches: Vec<DirectForm2Transposed<f32>>,
    /// Samples for which they are still needed.
    notched: usize,
}

impl Default for Canceller {
    fn default() -> Self {
        let notch = |hertz: f32| Coefficients::<f32>::from_params(Type::Notch, (RATE as f32).hz(), hertz.hz(), NOTCH_Q);
        let notches = RING_PITCHES.repeat(2).into_iter().flat_map(notch).map(DirectForm2Transposed::new).collect();
        Self { speech: None, notches, notched: 0 }
    }
}

impl Canceller {
    /// The microphone's next samples, less what is `playing`. A few may stay behind until the next call.
    pub fn clean(&mut self, samples: &[f32], playing: &Playing) -> Vec<f32> {
        let is_over =
            |speech: &mut Speech| !matches!(playing, Playing::Speech(played) if Arc::ptr_eq(played, &speech.played));
        let mut heard = self.speech.take_if(is_over).map(|speech| speech.waiting).unwrap_or_default();
        heard.extend_from_slice(samples);
        self.notched =
            if matches!(playing, Playing::Ring) { AFTER_RING } else { self.notched.saturating_sub(samples.len()) };
        if let Playing::Speech(played) = playing {
            heard = self.speech.get_or_insert_with(|| Speech::new(Arc::clone(played))).cancel(&heard);
        }
        if self.notched > 0 {
            for sample in &mut heard {
                *sample = self.notches.iter_mut().fold(*sample, |sample, notch| notch.run(sample));
            }
        }
        heard
    }
}

impl Speech {
    fn new(played: Arc<[f32]>) -> Self {
        let config = EchoCanceller3Config::default();
        Self { played, position: 0, aec: Box::new(BlockProcessor::new(&config, RATE, 1, 1)), waiting: Vec::new() }
    }

    fn cancel(&mut self, samples: &[f32]) -> Vec<f32> {
        self.waiting.extend_from_slice(samples);
        let (mut block, mut clean) = (Block::new(1, 1), Vec::with_capacity(self.waiting.len()));
        let load = |block: &mut Block, samples: &[f32]| {
            let padded = samples.iter().chain(std::iter::repeat(&0.0));
            block.view_mut(0, 0).iter_mut().zip(padded).for_each(|(own, sample)| *own = sample * FULL_SCALE);
        };
        for heard in self.waiting.chunks_exact(BLOCK_SIZE) {
            load(&mut block, self.played.get(self.position..).unwrap_or_default());
            self.aec.buffer_render(&block);
            self.position += BLOCK_SIZE;
            load(&mut block, heard);
            self.aec.process_capture(false, heard.iter().any(|sample| sample.abs() > 0.99), None, &mut block);
            clean.extend(block.view(0, 0).iter().map(|sample| sample / FULL_SCALE));
        }
        self.waiting.drain(..clean.len());
        clean
    }
}
