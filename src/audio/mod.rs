//! Any source of sound to 16 kHz mono, and where in it an utterance begins and ends.
//!
//! A [`Source`] (a [`Microphone`], an [`AudioFile`] or a [`RawStream`]) yields [`Chunk`]s of `f32` samples within ±1.
//! The [`Endpointer`] takes them a *frame* of [`FRAME`] samples at a time. A *position* is a count of samples since the
//! start of the stream. Levels are in dBFS: dB relative to full scale, so 0 or less.

mod channels;
mod convert;
mod decoder;
mod device;
mod endpoint;
mod file;
mod imprint;
mod microphone;
mod mp4;
pub mod recordings;
mod ring;
mod spectrum;
mod stdin;
mod voicing;
mod wav;

use std::io;
use std::path::PathBuf;
use std::time::Instant;

pub(crate) use self::convert::{Converter, resample};
pub use self::device::{fallback_microphone, list_microphones};
pub(crate) use self::device::{sound_system, with_long_buffer};
pub use self::endpoint::{Activity, Endpointer, FRAME, PRE_ROLL};
pub use self::file::{AudioFile, read_all};
pub use self::imprint::{Imprint, SKEW, SoundLog};
pub use self::microphone::Microphone;
pub(crate) use self::spectrum::HannFft;
pub use self::stdin::RawStream;

/// Samples in a second, everywhere after this module.
pub const RATE: usize = 16_000;
/// The longest utterance, in samples. A longer one is refused.
pub const MAX_UTTERANCE: usize = 15 * RATE;

/// Converts milliseconds to samples.
pub const fn millis(milliseconds: usize) -> usize {
    milliseconds * RATE / 1000
}

/// Converts samples to seconds.
pub fn seconds(samples: u64) -> f64 {
    samples as f64 / RATE as f64
}

/// Converts a signed 16-bit little-endian sample to a float within ±1.
pub(crate) fn from_pcm(bytes: [u8; 2]) -> f32 {
    f32::from(i16::from_le_bytes(bytes)) / 32768.0
}

/// A piece of sound, both in the source's own format and converted to 16 kHz mono.
#[derive(Debug, Clone, Copy)]
pub struct Chunk<'a> {
    /// The best channel, at 16 kHz and within ±1.
    pub samples: &'a [f32],
    /// All channels, interleaved, at the source's own rate.
    pub interleaved: &'a [f32],
    /// The number of channels in `interleaved`.
    pub channels: usize,
    /// The index of the channel that `samples` was taken from.
    pub best: usize,
    /// When its last sample was recorded, if the source knows.
    pub captured: Option<Instant>,
}

impl<'a> Chunk<'a> {
    /// Sound that is 16 kHz mono already.
    pub fn mono(samples: &'a [f32]) -> Self {
        Self { samples, interleaved: samples, channels: 1, best: 0, captured: None }
    }
}

/// A microphone, a pipe or a file.
pub trait Source {
    /// Waits for more sound and returns it. `None` at the end.
    fn read(&mut self) -> Result<Option<Chunk<'_>>, AudioError>;

    /// Whether an overrun has dropped sound since the last call.
    fn has_lost_sound(&mut self) -> bool {
        false
    }
}

/// Why a source gives no sound.
#[derive(Debug, thiserror::Error)]
pub enum AudioError {
    /// A file cannot be read or decoded.
    #[error("{}: {fault}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        fault: FileFault,
    },
    /// No microphone has the name.
    #[error("no microphone called `{name}`; this machine has: {}", if known.is_empty() { "none".to_owned() } else { known.join(", ") })]
    NoMicrophone {
        /// The name in the settings.
        name: String,
        /// The names that would do.
        known: Vec<String>,
    },
    /// The sound system reported a fault.
    #[error("microphone `{name}`: {cause}")]
    Microphone {
        /// The name in the settings.
        name: String,
        /// What went wrong.
        cause: String,
    },
    /// The pipe broke.
    #[error("cannot read audio from standard input: {0}")]
    Pipe(io::Error),
}

/// What is wrong with an audio file.
#[derive(Debug, thiserror::Error)]
pub enum FileFault {
    /// It cannot be opened.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// It has no bytes or no samples.
    #[error("the file is empty")]
    Empty,
    /// Its container is unknown, or lacks its header.
    #[error("not audio that Sayso reads (WAV, FLAC, MP3, M4A, Ogg Vorbis or Opus), or cut off in its header")]
    NotAudio,
    /// No decoder knows what is in the container.
    #[error("its codec is not one that Sayso reads (PCM, ADPCM, FLAC, MP3, AAC-LC, ALAC, Vorbis or Opus)")]
    Codec,
    /// It ends before its header says.
    #[error("the file is cut off after {0:.2} s")]
    Truncated(f64),
    /// It has fewer bytes than its container says.
    #[error("the file is cut off, and lacks {0} bytes or more")]
    Short(u64),
    /// A part of it cannot be decoded.
    #[error("the audio is damaged: {0}")]
    Damaged(String),
    /// Its rate or channel count is out of bounds.
    #[error(transparent)]
    Format(#[from] convert::UnsupportedFormat),
}
