//! Feeds the listener, and opens the microphone again whenever it is lost.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use super::stream_clock::StreamClock;
use crate::audio::{AudioError, Chunk, Microphone, RATE, Source, seconds};
use crate::core::{Part, Shared};
use crate::feedback::{Canceller, OwnSound, Playing};

/// How long sound may wait for the listener.
pub const SHELF_LIFE: Duration = Duration::from_secs(4);
/// A stream that gives nothing for this long has a hole in it.
const STALL: Duration = Duration::from_secs(2);
/// After this long it is a problem.
const DEAF: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(1);
/// No room is this quiet for so many samples: the microphone is muted in the mixer, or has hung.
const DEAD_SILENCE: usize = 5 * RATE;
/// Such a microphone is opened anew after so many, which cures a hung one.
const REOPEN_AFTER: usize = 30 * RATE;

/// After an overrun, the microphone counts as faulty for so many.
const AFTER_OVERRUN: usize = 5 * RATE;
const ZEROS: &str = "the microphone delivers only zeros; see whether it is muted, in alsamixer or by a switch";
const NO_INPUT: &str = "no sound comes on standard input";
const OVERRUN: &str = "the microphone had an overrun, and some sound was lost";

/// Where the unit's sound comes from.
pub enum Input {
    /// Live sound, from whatever this opens. The unit outlives its faults, and opens it again.
    Live(Box<dyn Fn() -> Result<Box<dyn Source>, AudioError> + Send>),
    /// A source whose end is the unit's. It returns no samples while it has none, so that their age can be told.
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

pub enum Sound {
    /// `position` is that of the first sample in the sound log. The sound is too old to act on after `best_before`.
    Samples {
        samples: Vec<f32>,
        position: u64,
        best_before: Instant,
        /// The unit was speaking, and has cancelled the echo.
        is_speaking: bool,
    },
    /// The unit's own sound, which is left out.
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
    /// Until the input ends, or nobody listens any more.
    pub fn run(&mut self, input: Input) {
        match input {
            Input::Stream(mut source) => {
                self.sounds.send(self.stream(&mut *source).map_or_else(Sound::Failed, |()| Sound::End)).ok();
            }
            Input::None => loop {
                std::thread::park();
            },
            Input::Live(open) => {
                while self.sounds.send(Sound::Gap).is_ok() {
                    if let Err(fault) = open().and_then(|mut source| self.live(&mut *source)) {
                        self.shared.report(Part::Microphone, Some(fault.to_string()));
                    }
                    std::thread::sleep(RETRY);
                }
            }
        }
    }

    fn stream(&mut self, source: &mut dyn Source) -> Result<(), AudioError> {
        let mut clock = StreamClock::new(Instant::now());
        let (mut last_sound, mut missed) = (Instant::now(), Duration::ZERO);
        while let Some(Chunk { samples, .. }) = source.read()? {
            let now = Instant::now();
            self.shared.report(Part::Microphone, (now > last_sound + DEAF).then(|| NO_INPUT.to_owned()));
            let is_heard = if samples.is_empty() {
                // The time to answer a question does not run while the question is spoken.
                missed += Some(clock.empty(now))
                    .filter(|_| matches!(self.own_sound.get(), Playing::Nothing | Playing::Ring))
                    .unwrap_or_default();
                let is_stalled = now >= last_sound + STALL || missed >= STALL;
                !is_stalled || self.sounds.send(Sound::Stall(std::mem::take(&mut missed))).is_ok()
            } else {
                (last_sound, missed) = (now, Duration::ZERO);
                let due = clock.sound(Duration::from_secs_f64(seconds(samples.len() as u64)), now);
                self.forward(samples, now, due + SHELF_LIFE)
            };
            if !is_heard {
                break;
            }
        }
        Ok(())
    }

    /// Returns when it is to be opened anew.
    fn live(&mut self, source: &mut dyn Source) -> Result<(), AudioError> {
        let (mut zeros, mut since_overrun, mut is_proven) = (0, AFTER_OVERRUN, false);
        while zeros < REOPEN_AFTER {
            let Some(chunk) = source.read()? else { break };
            let (samples, captured) = (chunk.samples.to_vec(), chunk.captured.unwrap_or_else(Instant::now));
            zeros = if samples.iter().all(|sample| *sample == 0.0) { zeros + samples.len() } else { 0 };
            since_overrun = if source.has_lost_sound() { 0 } else { since_overrun.saturating_add(samples.len()) };
            is_proven |= zeros == 0 && !samples.is_empty();
            let problem =
                (zeros >= DEAD_SILENCE).then_some(ZEROS).or((since_overrun < AFTER_OVERRUN).then_some(OVERRUN));
            if is_proven || problem.is_some() {
                self.shared.report(Part::Microphone, problem.map(str::to_owned));
            }
            // A sentence with a hole in it can mean something else.
            let is_heard = match since_overrun {
                0 => self.sounds.send(Sound::Gap).is_ok(),
                _ => self.forward(&samples, captured, captured + SHELF_LIFE),
            };
            if !is_heard {
                break;
            }
        }
        Ok(())
    }

    /// False once nobody listens any more.
    fn forward(&mut self, samples: &[f32], captured: Instant, best_before: Instant) -> bool {
        let sound = match self.own_sound.get() {
            _ if self.shared.is_muted() => Sound::Gap,
            Playing::Deafening => Sound::Own,
            playing => {
                let samples = self.canceller.clean(samples, &playing);
                let position = self.shared.sound().push(&samples, captured);
                Sound::Samples { samples, position, best_before, is_speaking: matches!(playing, Playing::Speech(_)) }
            }
        };
        self.sounds.send(sound).is_ok()
    }
}
