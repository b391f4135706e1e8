//! The unit's tones.

use std::f32::consts::{PI, TAU};

use crate::audio::{RATE, millis};

/// The pitches of the ring, in Hz. They are pure, so that narrow filters can take them out of the microphone's sound.
pub const RING_PITCHES: [f32; 2] = [2093.0, 2637.0];

/// What a tone says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// The unit is listening.
    Woke,
    /// It has done what was asked.
    Done,
    /// It needs an answer.
    Question,
    /// It has not done what was asked.
    Failure,
    /// A timer, an alarm or a reminder has ended.
    Ring,
}

impl Tone {
    /// The pitch of each note, in Hz. 0 is a rest.
    fn notes(self) -> &'static [f32] {
        const LOW: f32 = RING_PITCHES[0];
        const HIGH: f32 = RING_PITCHES[1];
        match self {
            Self::Woke => &[880.0, 1319.0],
            Self::Done => &[1047.0],
            Self::Question => &[659.0, 784.0, 988.0],
            Self::Failure => &[392.0, 294.0, 294.0],
            Self::Ring => &[LOW, HIGH, LOW, HIGH, LOW, HIGH, 0.0, 0.0, 0.0],
        }
    }

    /// The tone's sound, at 16 kHz. Each note fades in and out, so that none clicks.
    pub fn samples(self) -> Vec<f32> {
        let (length, volume, envelope_power) =
            if self == Self::Ring { (millis(140), 0.5, 2) } else { (millis(80), 0.25, 1) };
        let note = |hertz: &'static f32| {
            let envelope = move |at: usize| (PI * at as f32 / length as f32).sin().powi(envelope_power);
            (0..length).map(move |at| volume * envelope(at) * (TAU * hertz * at as f32 / RATE as f32).sin())
        };
        self.notes().iter().flat_map(note).collect()
    }
}
