//! What the unit is playing now, shared between the speaker's thread and the microphone's.

use std::sync::{Arc, Mutex};

use crate::util::lock;

/// What the unit is playing.
#[derive(Debug, Clone, Default)]
pub enum Playing {
    /// Nothing, or a tone that holds no words and is over in a moment.
    #[default]
    Nothing,
    /// The ring of a timer, an alarm or a reminder.
    Ring,
    /// A spoken reply, with its samples at 16 kHz as the reference for echo cancellation.
    Speech(Arc<[f32]>),
    /// Speech that cannot be cancelled, or must not be heard at all. The unit does not listen meanwhile.
    Deafening,
}

/// What is [`Playing`] now. The speaker's thread sets it, and the microphone's thread reads it.
#[derive(Debug, Default)]
pub struct OwnSound(Mutex<Playing>);

impl OwnSound {
    /// Records what is playing from now on.
    pub fn set(&self, playing: Playing) {
        *lock(&self.0) = playing;
    }

    /// What is playing now.
    pub fn get(&self) -> Playing {
        lock(&self.0).clone()
    }
}
