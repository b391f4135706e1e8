//! Plays sound through the sound system.

use std::time::{Duration, Instant};

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{Device, FromSample, SampleFormat, SizedSample, Stream, StreamConfig};

use crate::audio::{resample, seconds, sound_system, with_long_buffer};

/// How long the sound system may go on playing after it was given the last sample: its buffer, and a margin.
const DRAIN: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(10);

/// Why a sound was not played.
#[derive(Debug, thiserror::Error)]
pub enum SpeakerError {
    /// No speaker has the name.
    #[error("there is no such device")]
    Missing,
    /// It takes none of the usual formats.
    #[error("its sample format, {0}, or its rate, {1} Hz, is not supported")]
    Format(SampleFormat, u32),
    /// The sound system refused.
    #[error(transparent)]
    System(#[from] cpal::Error),
}

/// Plays 16 kHz sound on `default`, or on the device with this id, until it is over or `is_hushed`. `on_start` is
/// called just before its first sample. The device is closed again, which leaves it free for other programs.
pub fn play(
    speaker: &str,
    sound: &[f32],
    on_start: impl FnOnce(),
    is_hushed: impl Fn() -> bool,
) -> Result<(), SpeakerError> {
    let host = sound_system();
    let device = match speaker {
        "default" => host.default_output_device(),
        id => id.parse().ok().and_then(|id| host.device_by_id(&id)),
    };
    let device = device.ok_or(SpeakerError::Missing)?;
    let config = device.default_output_config()?;
    let unsupported = || SpeakerError::Format(config.sample_format(), config.sample_rate());
    let start = match config.sample_format() {
        SampleFormat::I16 => start::<i16>,
        SampleFormat::I24 => start::<cpal::I24>,
        SampleFormat::I32 => start::<i32>,
        SampleFormat::F32 => start::<f32>,
        _ => return Err(unsupported()),
    };
    let samples = resample(sound, config.sample_rate() as usize).ok_or_else(unsupported)?;
    let stream = with_long_buffer(config.into(), |config| start(&device, config, samples.clone()))?;
    tracing::debug!("speaker {speaker}: periods of {} frames", stream.buffer_size().unwrap_or(0));
    on_start();
    stream.play()?;
    let end = Instant::now() + Duration::from_secs_f64(seconds(sound.len() as u64)) + DRAIN;
    while Instant::now() < end && !is_hushed() {
        std::thread::sleep(POLL);
    }
    Ok(())
}

fn start<T: SizedSample + FromSample<f32>>(
    device: &Device,
    config: StreamConfig,
    samples: Vec<f32>,
) -> Result<Stream, cpal::Error> {
    let (channels, mut samples) = (usize::from(config.channels), samples.into_iter());
    let fill = move |buffer: &mut [T], _: &_| {
        buffer.chunks_mut(channels).for_each(|frame| frame.fill(T::from_sample(samples.next().unwrap_or(0.0))));
    };
    device.build_output_stream(config, fill, |_| {}, None)
}

/// The id of a device that can play: the microphone's own card if it can, as a speakerphone does; else `default`;
/// else the first card that can.
pub fn find_speaker(microphone: &str) -> Option<String> {
    let host = sound_system();
    let playing = host.output_devices().into_iter().flatten().filter(|device| device.default_output_config().is_ok());
    let cards: Vec<String> = playing
        .filter_map(|device| Some(device.id().ok()?.to_string()))
        .filter(|id| id.starts_with("alsa:plughw:"))
        .collect();
    let card = |id: &str| Some(id.split_once("CARD=")?.1.split(',').next()?.to_owned());
    let own = cards.iter().find(|id| card(id).is_some() && card(id) == card(microphone));
    let default = host.default_output_device().filter(|device| device.default_output_config().is_ok());
    own.cloned().or(default.map(|_| "default".to_owned())).or(cards.first().cloned())
}
