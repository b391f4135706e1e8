//! Feeds the listener, and opens the microphone again whenever it is lost.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use crate::audio::{AudioError, Microphone, RATE, Source};
use crate::bus::{Part, Shared};

/// How long live sound may wait for the listener.
const SHELF_LIFE: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_secs(1);
/// No room is this quiet for so many samples: the microphone is muted in the mixer, or has hung.
const DEAD_SILENCE: usize = 5 * RATE;
/// Such a microphone is opened anew after so many, which cures a hung one.
const REOPEN_AFTER: usize = 30 * RATE;

/// Where the unit's sound comes from.
pub enum Input {
    /// The microphone of this name. The unit outlives its faults.
    Microphone(String),
    /// A source whose end is the unit's.
    Stream(Box<dyn Source + Send>),
}

pub enum Sound {
    /// `position` is that of the first sample in the sound log. Live sound is too old to act on after `best_before`.
    Samples {
        samples: Vec<f32>,
        position: u64,
        best_before: Option<Instant>,
    },
    /// The unit's own sound, which is left out.
    Own,
    /// Some sound was lost, or the unit is muted.
    Gap,
    End,
    Failed(AudioError),
}

pub struct Capture<'a> {
    pub sounds: &'a SyncSender<Sound>,
    pub shared: &'a Shared,
    /// Set while the unit makes a sound.
    pub sounding: &'a AtomicBool,
}

impl Capture<'_> {
    /// Until the input ends, or nobody listens any more.
    pub fn run(&self, input: Input) {
        match input {
            Input::Stream(mut source) => {
                self.sounds.send(self.stream(&mut *source).map_or_else(Sound::Failed, |()| Sound::End)).ok();
            }
            Input::Microphone(name) => {
                while self.sounds.send(Sound::Gap).is_ok() {
                    if let Err(fault) = self.microphone(&name) {
                        self.shared.report(Part::Microphone, Some(fault.to_string()));
                        std::thread::sleep(RETRY);
                    }
                }
            }
        }
    }

    fn stream(&self, source: &mut dyn Source) -> Result<(), AudioError> {
        while source.read()?.is_some_and(|samples| self.forward(samples, None)) {}
        Ok(())
    }

    fn microphone(&self, name: &str) -> Result<(), AudioError> {
        let (mut microphone, mut zeros) = (Microphone::open(name)?, 0);
        let silent = || AudioError::Microphone {
            name: name.to_owned(),
            cause: "it delivers only zeros; see whether it is muted, in alsamixer or by a switch".to_owned(),
        };
        while let Some(samples) = microphone.read()? {
            if samples.iter().any(|sample| *sample != 0.0) {
                zeros = 0;
                self.shared.report(Part::Microphone, None);
            } else {
                zeros += samples.len();
            }
            match zeros {
                REOPEN_AFTER.. => return Err(silent()),
                DEAD_SILENCE.. => self.shared.report(Part::Microphone, Some(silent().to_string())),
                _ => {}
            }
            if !self.forward(samples, Some(Instant::now() + SHELF_LIFE)) {
                break;
            }
        }
        Ok(())
    }

    /// False once nobody listens any more.
    fn forward(&self, samples: &[f32], best_before: Option<Instant>) -> bool {
        let sound = match () {
            () if self.shared.is_muted() => Sound::Gap,
            () if self.sounding.load(Relaxed) => Sound::Own,
            () => {
                let position = self.shared.sound().push(samples, Instant::now());
                Sound::Samples { samples: samples.to_vec(), position, best_before }
            }
        };
        self.sounds.send(sound).is_ok()
    }
}
