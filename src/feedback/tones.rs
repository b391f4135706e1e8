//! Short tones, through the sound system.

use std::f32::consts::{PI, TAU};
use std::time::Duration;

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{Device, FromSample, SampleFormat, SizedSample, Stream, StreamConfig};

const NOTE: Duration = Duration::from_millis(80);
/// What the sound system may still hold when the last sample has been handed over: its buffer, and a margin.
const DRAIN: Duration = Duration::from_millis(150);
const VOLUME: f32 = 0.25;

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
}

/// Why a tone was not played.
#[derive(Debug, thiserror::Error)]
pub enum SpeakerError {
    /// No speaker has the name.
    #[error("there is no such device")]
    Missing,
    /// It takes none of the usual formats.
    #[error("its sample format, {0}, is not supported")]
    Format(SampleFormat),
    /// The sound system refused.
    #[error(transparent)]
    System(#[from] cpal::Error),
}

impl Tone {
    /// In Hz.
    fn notes(self) -> &'static [f32] {
        match self {
            Self::Woke => &[880.0, 1319.0],
            Self::Done => &[1047.0],
            Self::Question => &[659.0, 784.0, 988.0],
            Self::Failure => &[392.0, 294.0, 294.0],
        }
    }

    /// Each note swells and fades, so that none clicks.
    fn sample(self, seconds: f32) -> f32 {
        let notes = seconds / NOTE.as_secs_f32();
        let hertz = self.notes().get(notes as usize).copied().unwrap_or(0.0);
        VOLUME * (PI * notes.fract()).sin() * (TAU * hertz * seconds).sin()
    }

    /// Plays it on `default`, or on the device with this id, and returns when it is over.
    /// The device is closed again, which leaves it free for the command that speaks.
    pub fn play(self, speaker: &str) -> Result<(), SpeakerError> {
        let host = crate::audio::sound_system();
        let device = match speaker {
            "default" => host.default_output_device(),
            id => id.parse().ok().and_then(|id| host.device_by_id(&id)),
        };
        let device = device.ok_or(SpeakerError::Missing)?;
        let config = device.default_output_config()?;
        let start = match config.sample_format() {
            SampleFormat::I16 => Self::start::<i16>,
            SampleFormat::I24 => Self::start::<cpal::I24>,
            SampleFormat::I32 => Self::start::<i32>,
            SampleFormat::F32 => Self::start::<f32>,
            other => return Err(SpeakerError::Format(other)),
        };
        let stream = crate::audio::with_long_buffer(config.into(), |config| start(self, &device, config))?;
        tracing::debug!("speaker {speaker}: periods of {} frames", stream.buffer_size().unwrap_or(0));
        stream.play()?;
        std::thread::sleep(NOTE * self.notes().len() as u32 + DRAIN);
        Ok(())
    }

    fn start<T: SizedSample + FromSample<f32>>(
        self,
        device: &Device,
        config: StreamConfig,
    ) -> Result<Stream, cpal::Error> {
        let (rate, channels, mut played) = (config.sample_rate as f32, usize::from(config.channels), 0.0);
        let fill = move |samples: &mut [T], _: &_| {
            for frame in samples.chunks_mut(channels) {
                frame.fill(T::from_sample(self.sample(played / rate)));
                played += 1.0;
            }
        };
        device.build_output_stream(config, fill, |_| {}, None)
    }
}
