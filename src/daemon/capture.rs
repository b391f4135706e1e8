//! The capture thread: reads the input, cancels the unit's own echo, and queues the sound for the listener.
//!
//! A microphone that fails is opened again.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use super::stream_clock::StreamClock;
use crate::audio::{AudioError, Chunk, Microphone, RATE, Source, seconds};
use crate::core::{Part, Shared};
use crate::feedback::{Canceller, OwnSound, Playing};

/// Sound that has waited longer than this for the listener is too old to act on.
pub const MAX_AGE: Duration = Duration::from_secs(4);
/// A stream that gives no sound for this long has stalled.
const STALL: Duration = Duration::from_secs(2);
/// A stream that gives no sound for this long is reported as faulty.
const NO_INPUT_LIMIT: Duration = Duration::from_secs(60);
/// The wait before a microphone is opened again.
const RETRY: Duration = Duration::from_secs(1);
/// So many zero samples in a row mean that the microphone is muted in the mixer, or has hung. No room is that quiet.
const DEAD_SILENCE: usize = 5 * RATE;
/// After so many zero samples the microphone is opened again, which cures a hung one.
const REOPEN_AFTER: usize = 30 * RATE;

/// After an overrun, the microphone counts as faulty for so many samples.
const AFTER_OVERRUN: usize = 5 * RATE;
const ZEROS: &str = "the microphone delivers only zeros; see whether it is muted, in alsamixer or by a switch";
const NO_INPUT: &str = "no sound comes on standard input";
const OVERRUN: &str = "the microphone had an overrun, and some sound was lost";

/// Where the unit's sound comes from.
pub enum Input {
    /// Live sound, from the source that this function opens. After a fault it is opened again.
    Live(Box<dyn Fn() -> Result<Box<dyn Source>, AudioError> + Send>),
    /// A source such as a pipe, at whose end the unit stops. While it has no sound it must return empty chunks, from
    /// which the age of later sound is worked out.
    Stream(Box<dyn Source + Send>),
    /// None: the unit hears only its satellites.
    None,
}

impl Input {
    /// The microphone of this name.
    pub fn microphone(name: &str) -> Self {
        let name = name.to_owned();
        Self::Live(Box::new(move || Ok(Box::new(Microphone::open(&name)?))))
    }
}

/// What the capture thread sends to the listening thread.
pub enum Sound {
    /// `position` is that of the first sample in the sound log. The sound is too old to act on after `expires`.
    Samples {
        samples: Vec<f32>,
        position: u64,
        expires: Instant,
        /// The unit was speaking, and has cancelled the echo.
        is_speaking: bool,
    },
    /// Sound was left out, because the unit was saying something that it must not hear.
    Own,
    /// Some sound was lost, or the unit is muted.
    Gap,
    /// The stream has stalled, and this much more time has passed without sound.
    Stall(Duration),
    End,
    Failed(AudioError),
}

pub struct Capture<'a> {
    pub sounds: &'a SyncSender<Sound>,
    pub shared: &'a Shared,
    pub own_sound: &'a OwnSound,
    pub canceller: Canceller,
}

impl Capture<'_> {
    /// Runs until the input ends, or the listening thread does.
    pub fn run(&mut self, input: Input) {
        match input {
            Input::Stream(mut source) => {
                let last = match self.read_stream(&mut *source) {
                    Ok(()) => Sound::End,
                    Err(fault) => Sound::Failed(fault),
                };
                self.sounds.send(last).ok();
            }
            Input::None => loop {
                std::thread::park();
            },
            Input::Live(open) => {
                while self.sounds.send(Sound::Gap).is_ok() {
                    if let Err(fault) = open().and_then(|mut source| self.read_live(&mut *source)) {
                        self.shared.report(Part::Microphone, Some(fault.to_string()));
                    }
                    std::thread::sleep(RETRY);
                }
            }
        }
    }

    fn read_stream(&mut self, source: &mut dyn Source) -> Result<(), AudioError> {
        let mut clock = StreamClock::new(Instant::now());
        let mut last_sound = Instant::now();
        // Time without sound that the listener has not been told of.
        let mut missed = Duration::ZERO;
        while let Some(Chunk { samples, .. }) = source.read()? {
            let now = Instant::now();
            self.shared.report(Part::Microphone, (now > last_sound + NO_INPUT_LIMIT).then(|| NO_INPUT.to_owned()));
            let has_listener = if samples.is_empty() {
                let without_sound = clock.note_empty(now);
                // The time to answer a question does not run while the question is spoken.
                if matches!(self.own_sound.get(), Playing::Nothing | Playing::Ring) {
                    missed += without_sound;
                }
                let is_stalled = now >= last_sound + STALL || missed >= STALL;
                !is_stalled || self.sounds.send(Sound::Stall(std::mem::take(&mut missed))).is_ok()
            } else {
                last_sound = now;
                missed = Duration::ZERO;
                let due = clock.note_sound(Duration::from_secs_f64(seconds(samples.len() as u64)), now);
                self.forward(samples, now, due + MAX_AGE)
            };
            if !has_listener {
                break;
            }
        }
        Ok(())
    }

    /// Returns when the source must be opened again, or the listening thread has ended.
    fn read_live(&mut self, source: &mut dyn Source) -> Result<(), AudioError> {
        // Both count samples.
        let (mut zeros, mut since_overrun) = (0, AFTER_OVERRUN);
        // An earlier fault stays reported until the source has given some real sound.
        let mut has_given_sound = false;
        while zeros < REOPEN_AFTER {
            let Some(chunk) = source.read()? else { break };
            let (samples, captured) = (chunk.samples.to_vec(), chunk.captured.unwrap_or_else(Instant::now));
            zeros = if samples.iter().all(|sample| *sample == 0.0) { zeros + samples.len() } else { 0 };
            since_overrun = if source.has_lost_sound() { 0 } else { since_overrun.saturating_add(samples.len()) };
            has_given_sound |= zeros == 0 && !samples.is_empty();
            let problem = if zeros >= DEAD_SILENCE {
                Some(ZEROS)
            } else if since_overrun < AFTER_OVERRUN {
                Some(OVERRUN)
            } else {
                None
            };
            if has_given_sound || problem.is_some() {
                self.shared.report(Part::Microphone, problem.map(str::to_owned));
            }
            // A sentence with a hole in it can mean something else.
            let has_listener = match since_overrun {
                0 => self.sounds.send(Sound::Gap).is_ok(),
                _ => self.forward(&samples, captured, captured + MAX_AGE),
            };
            if !has_listener {
                break;
            }
        }
        Ok(())
    }

    /// Cancels the echo, logs the sound and queues it. Returns false if the listening thread has ended.
    fn forward(&mut self, samples: &[f32], captured: Instant, expires: Instant) -> bool {
        let sound = match self.own_sound.get() {
            _ if self.shared.is_muted() => Sound::Gap,
            Playing::Deafening => Sound::Own,
            playing => {
                let samples = self.canceller.clean(samples, &playing);
                let position = self.shared.sound().push(&samples, captured);
                Sound::Samples { samples, position, expires, is_speaking: matches!(playing, Playing::Speech(_)) }
            }
        };
        self.sounds.send(sound).is_ok()
    }
}
