//! Feeds the listener, and opens the microphone again whenever it is lost.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use crate::audio::{AudioError, Microphone, Source};

/// How long live sound may wait for the listener.
const SHELF_LIFE: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_secs(1);

/// Where the unit's sound comes from.
pub enum Input {
    /// The microphone of this name. The unit outlives its faults.
    Microphone(String),
    /// A source whose end is the unit's.
    Stream(Box<dyn Source + Send>),
}

pub enum Sound {
    /// With the time after which they are too old to act on, if they come from a microphone.
    Samples(Vec<f32>, Option<Instant>),
    /// Some sound was lost.
    Gap,
    End,
    Failed(AudioError),
}

pub fn run(input: Input, sounds: &SyncSender<Sound>) {
    let name = match input {
        Input::Stream(mut source) => {
            return drop(sounds.send(forward(&mut *source, None, sounds).map_or_else(Sound::Failed, |()| Sound::End)));
        }
        Input::Microphone(name) => name,
    };
    let mut last_fault = String::new();
    while sounds.send(Sound::Gap).is_ok() {
        let Err(fault) =
            Microphone::open(&name).and_then(|mut microphone| forward(&mut microphone, Some(SHELF_LIFE), sounds))
        else {
            return;
        };
        if fault.to_string() != last_fault {
            last_fault = fault.to_string();
            tracing::error!("{fault}; retrying");
        }
        std::thread::sleep(RETRY);
    }
}

/// Until the source ends, or nobody listens any more.
fn forward(
    source: &mut dyn Source,
    shelf_life: Option<Duration>,
    sounds: &SyncSender<Sound>,
) -> Result<(), AudioError> {
    while let Some(samples) = source.read()? {
        if sounds.send(Sound::Samples(samples.to_vec(), shelf_life.map(|life| Instant::now() + life))).is_err() {
            break;
        }
    }
    Ok(())
}
