//! Finds sound devices, and chooses the channels and the buffer to ask them for.

use alsa::pcm::{HwParams, PCM};
use alsa::{Direction, Output};
use cpal::traits::{DeviceTrait, HostTrait};
use cpal::{BufferSize, Device, ErrorKind, StreamConfig, SupportedStreamConfig};

/// Periods to ask for, in ms, the best first. cpal's buffer is two periods: 100 ms, or what the card has room for.
/// Its default buffer is 10 ms, which a busy board overruns.
const PERIODS: [u32; 4] = [50, 35, 25, 10];
/// The channels of the largest microphone array. Plug-ins and sound servers offer more, whatever the hardware has.
const MAX_CHANNELS: u32 = 16;

/// The system's audio host. Also silences ALSA's own messages on this thread, which would fill the log while a missing
/// device is retried.
pub fn sound_system() -> cpal::Host {
    Output::local_error_handler().ok();
    cpal::default_host()
}

/// The id and the name of each device that can record.
pub fn list_microphones() -> Vec<(String, String)> {
    let devices = sound_system().input_devices().into_iter().flatten();
    let described =
        |device: Device| Some((device.id().ok()?.to_string(), device.description().ok()?.name().to_owned()));
    devices.filter_map(described).filter(|(id, _)| id != "alsa:null").collect()
}

/// The id of the first card that can record, if the system's default cannot: on a Pi that is usually HDMI.
pub fn fallback_microphone() -> Option<String> {
    // `Loopback` is the kernel's virtual card.
    let is_card = |id: &String| id.starts_with("alsa:plughw:") && !id.contains("CARD=Loopback,");
    match sound_system().default_input_device()?.default_input_config() {
        Err(error) if error.kind() != ErrorKind::DeviceBusy => {
            list_microphones().into_iter().map(|(id, _)| id).find(is_card)
        }
        _ => None,
    }
}

fn open_capture(name: &str) -> Option<PCM> {
    PCM::new(name, Direction::Capture, true).ok()
}

/// cpal's choice of format and rate, with all the channels that the hardware has. cpal would cut them down to two.
pub fn input_config(device: &Device) -> Result<SupportedStreamConfig, cpal::Error> {
    let usual = device.default_input_config()?;
    // `plughw` converts to any count, and the `hw` device behind it tells the real one.
    let hardware = open_capture(&device.id()?.id().replacen("plughw:", "hw:", 1));
    let channels = hardware.and_then(|pcm| HwParams::any(&pcm).and_then(|any| any.get_channels_max()).ok());
    let Some(channels @ 3..=MAX_CHANNELS) = channels else { return Ok(usual) };
    let all_channels = device
        .supported_input_configs()?
        .filter(|range| u32::from(range.channels()) == channels && range.sample_format() == usual.sample_format())
        .find_map(|range| range.try_with_sample_rate(usual.sample_rate()));
    Ok(all_channels.unwrap_or(usual))
}

/// Whether the device records through ALSA's `file` plug-in. That cannot overrun, and does not wait for a pipe to fill
/// a period. So a period longer than the writer's blocks would be partly stale sound.
pub fn reads_a_file(device: &Device) -> bool {
    let plug_ins = || {
        let mut dump = Output::buffer_open().ok()?;
        open_capture(device.id().ok()?.id())?.dump(&mut dump).ok()?;
        Some(dump.to_string())
    };
    plug_ins().is_some_and(|plug_ins| plug_ins.contains("File PCM"))
}

/// Builds a stream with the first of [`PERIODS`] that the device takes, or else with its own.
/// Trying is the only way to know: the limits that a `plughw` device states are not those of its card.
pub fn with_long_buffer<S>(
    config: StreamConfig,
    build: impl Fn(StreamConfig) -> Result<S, cpal::Error>,
) -> Result<S, cpal::Error> {
    for period in PERIODS {
        let frames = config.sample_rate / 100 * period / 10;
        match build(StreamConfig { buffer_size: BufferSize::Fixed(frames), ..config }) {
            Err(error) if error.kind() == ErrorKind::UnsupportedConfig => {}
            outcome => return outcome,
        }
    }
    build(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_with_little_memory_gets_the_longest_period_that_fits() {
        let config = StreamConfig { channels: 8, sample_rate: 48_000, buffer_size: BufferSize::Default };
        let granted = |most| {
            with_long_buffer(config, |asked| match asked.buffer_size {
                BufferSize::Fixed(frames) if frames > most => Err(ErrorKind::UnsupportedConfig.into()),
                size => Ok(size),
            })
        };
        assert_eq!(granted(2048).unwrap(), BufferSize::Fixed(1680));
        assert_eq!(granted(256).unwrap(), BufferSize::Default);
    }
}
