//! Sound from a microphone, in whatever format it offers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{Device, ErrorKind, FromSample, Sample, SampleFormat, SizedSample, Stream, StreamConfig};

use super::convert::Converter;
use super::device::{
    fallback_microphone, input_config, list_microphones, reads_a_file, sound_system, with_long_buffer,
};
use super::ring::{self, RING};
use super::{AudioError, Chunk, Source};

/// How often the ring is emptied.
const POLL: Duration = Duration::from_millis(16);
/// After this long without samples the microphone counts as lost. Some sound systems give no other sign.
const WATCHDOG: Duration = Duration::from_secs(2);

/// What the sound system's callbacks report. They may fire a million times a second, so they only set atomics.
struct StreamStatus {
    opened: Instant,
    /// When the latest samples arrived, in microseconds after `opened`. 0 before the first.
    latest: AtomicU64,
    overruns: AtomicU32,
    lost: AtomicBool,
}

/// A microphone that is recording.
pub struct Microphone {
    name: String,
    _stream: Stream,
    ring: ring::Reader,
    status: Arc<StreamStatus>,
    channels: usize,
    interleaved: Vec<f32>,
    converter: Converter,
}

impl Microphone {
    /// Starts the device with this id. `default` is the system's default, or the first card if that cannot record.
    pub fn open(name: &str) -> Result<Self, AudioError> {
        let stand_in = (name == "default").then(fallback_microphone).flatten();
        let name = stand_in.as_deref().unwrap_or(name);
        let host = sound_system();
        let device = match name {
            "default" => host.default_input_device(),
            _ => name.parse().ok().and_then(|id| host.device_by_id(&id)),
        };
        let device = device.ok_or_else(|| AudioError::NoMicrophone {
            name: name.to_owned(),
            known: list_microphones().into_iter().map(|(id, _)| id).collect(),
        })?;
        let fault = |cause: &dyn ToString| AudioError::Microphone { name: name.to_owned(), cause: cause.to_string() };
        let config = input_config(&device).map_err(|error| fault(&error))?;
        let channels = usize::from(config.channels());
        let converter = Converter::new(config.sample_rate() as usize, channels).map_err(|error| fault(&error))?;
        let status =
            Arc::new(StreamStatus { opened: Instant::now(), latest: 0.into(), overruns: 0.into(), lost: false.into() });
        let start = match config.sample_format() {
            SampleFormat::I8 => start::<i8>,
            SampleFormat::I16 => start::<i16>,
            SampleFormat::I24 => start::<cpal::I24>,
            SampleFormat::I32 => start::<i32>,
            SampleFormat::I64 => start::<i64>,
            SampleFormat::U8 => start::<u8>,
            SampleFormat::U16 => start::<u16>,
            SampleFormat::U24 => start::<cpal::U24>,
            SampleFormat::U32 => start::<u32>,
            SampleFormat::U64 => start::<u64>,
            SampleFormat::F32 => start::<f32>,
            SampleFormat::F64 => start::<f64>,
            other => return Err(fault(&format!("its sample format, {other}, is not PCM"))),
        };
        let build = |config| start(&device, config, &status);
        let stream = if reads_a_file(&device) { build(config.into()) } else { with_long_buffer(config.into(), build) };
        let (stream, ring) = stream.map_err(|error| fault(&error))?;
        if stand_in.is_some() {
            tracing::info!("the system's default device cannot record, so the microphone is {name}");
        }
        tracing::debug!(
            "microphone {name}: {} Hz, {channels} channels, {}, periods of {} frames",
            config.sample_rate(),
            config.sample_format(),
            stream.buffer_size().unwrap_or(0)
        );
        Ok(Self {
            name: name.to_owned(),
            _stream: stream,
            ring,
            status,
            channels,
            interleaved: Vec::with_capacity(RING),
            converter: converter.avoiding_loopback(),
        })
    }
}

fn start<T: SizedSample>(
    device: &Device,
    config: StreamConfig,
    status: &Arc<StreamStatus>,
) -> Result<(Stream, ring::Reader), cpal::Error>
where
    f32: FromSample<T>,
{
    let (mut ring, reader) = ring::acquire();
    let (data_status, error_status) = (Arc::clone(status), Arc::clone(status));
    let on_data = move |samples: &[T], _: &_| {
        // All or nothing, so that the channels stay in step.
        if ring.capacity() - ring.len() < samples.len() {
            data_status.overruns.fetch_add(1, Relaxed);
            return;
        }
        for sample in samples {
            ring.enqueue(f32::from_sample(*sample)).ok();
        }
        data_status.latest.store(data_status.opened.elapsed().as_micros() as u64, Relaxed);
    };
    let on_error = move |error: cpal::Error| match error.kind() {
        ErrorKind::Xrun => drop(error_status.overruns.fetch_add(1, Relaxed)),
        ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied => {}
        _ => error_status.lost.store(true, Relaxed),
    };
    let stream = device.build_input_stream(config, on_data, on_error, None)?;
    stream.play()?;
    Ok((stream, reader))
}

impl Source for Microphone {
    fn has_lost_sound(&mut self) -> bool {
        self.status.overruns.swap(0, Relaxed) > 0
    }

    fn read(&mut self) -> Result<Option<Chunk<'_>>, AudioError> {
        let began = Instant::now();
        let fault = |cause: &str| Err(AudioError::Microphone { name: self.name.clone(), cause: cause.to_owned() });
        loop {
            std::thread::sleep(POLL);
            if self.status.lost.load(Relaxed) {
                return fault("the sound system lost it");
            } else if self.ring.len() >= self.channels {
                break;
            } else if began.elapsed() > WATCHDOG {
                return fault("it delivers no sound");
            }
        }
        let whole_frames = self.ring.len() / self.channels * self.channels;
        self.interleaved.clear();
        self.interleaved.extend((0..whole_frames).filter_map(|_| self.ring.dequeue()));
        let latest = Some(self.status.latest.load(Relaxed)).filter(|micros| *micros > 0);
        let captured = latest.map(|micros| self.status.opened + Duration::from_micros(micros));
        Ok(Some(Chunk { captured, ..self.converter.convert(&self.interleaved) }))
    }
}
