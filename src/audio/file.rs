//! Sound from WAV, FLAC, Ogg Vorbis and MP3 files.

use std::fs::File;
use std::io::{Cursor, ErrorKind};
use std::path::{Path, PathBuf};

use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};

use super::convert::Converter;
use super::{AudioError, FileFault, Source};

/// A header that announces this many frames or more was written to a pipe, and means "unknown".
const UNKNOWN_LENGTH: u64 = 1 << 27;

/// A recording, decoded a packet at a time.
pub struct AudioFile {
    path: PathBuf,
    format: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    rate: u32,
    announced_frames: Option<u64>,
    frames: u64,
    interleaved: Vec<f32>,
    converter: Converter,
    ended: bool,
}

impl AudioFile {
    /// Opens a file and reads its header.
    pub fn open(path: &Path) -> Result<Self, AudioError> {
        let open = || {
            let file = File::open(path)?;
            match file.metadata()? {
                found if found.is_dir() => Err(std::io::Error::from(ErrorKind::IsADirectory).into()),
                found if found.is_file() && found.len() == 0 => Err(FileFault::Empty),
                _ => Self::probe(path, Box::new(file)),
            }
        };
        open().map_err(|fault| AudioError::File { path: path.to_owned(), fault })
    }

    /// A recording that is built into the program.
    pub fn from_bytes(name: &str, bytes: &'static [u8]) -> Result<Self, AudioError> {
        Self::probe(name.as_ref(), Box::new(Cursor::new(bytes)))
            .map_err(|fault| AudioError::File { path: name.into(), fault })
    }

    fn probe(path: &Path, source: Box<dyn MediaSource>) -> Result<Self, FileFault> {
        let stream = MediaSourceStream::new(source, Default::default());
        let format =
            symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
        let format = format.map_err(|_| FileFault::NotAudio)?;
        let track = format.default_track(TrackType::Audio).ok_or(FileFault::NotAudio)?;
        let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or(FileFault::NotAudio)?;
        let decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default());
        let rate = codec.sample_rate.unwrap_or(0);
        Ok(Self {
            path: path.to_owned(),
            decoder: decoder.map_err(|_| FileFault::NotAudio)?,
            converter: Converter::new(rate as usize, codec.channels.as_ref().map_or(0, |channels| channels.count()))?,
            track: track.id,
            rate,
            announced_frames: track.num_frames,
            frames: 0,
            interleaved: Vec::new(),
            ended: false,
            format,
        })
    }

    /// Decodes the next packet into `interleaved`. False at the end.
    fn decode(&mut self) -> Result<bool, FileFault> {
        let broke_off = loop {
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => {
                    let audio = self.decoder.decode(&packet).map_err(|error| FileFault::Damaged(error.to_string()))?;
                    self.frames += audio.frames() as u64;
                    audio.copy_to_vec_interleaved(&mut self.interleaved);
                    return Ok(true);
                }
                Ok(Some(_)) => {}
                Ok(None) => break false,
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break true,
                Err(error) => return Err(FileFault::Damaged(error.to_string())),
            }
        };
        // A command that lost its end can mean something else, so a cut-off file is refused.
        let truncated = match self.announced_frames {
            Some(UNKNOWN_LENGTH..) => false,
            // Encoders count their delay in different ways; 0.1 s covers it.
            Some(announced) => self.frames + u64::from(self.rate) / 10 < announced,
            None => broke_off,
        };
        match (truncated, self.frames) {
            (true, frames) => Err(FileFault::Truncated(frames as f64 / f64::from(self.rate))),
            (false, 0) => Err(FileFault::Empty),
            (false, _) => Ok(false),
        }
    }
}

impl Source for AudioFile {
    fn read(&mut self) -> Result<Option<&[f32]>, AudioError> {
        if self.ended {
            return Ok(None);
        }
        self.ended = !self.decode().map_err(|fault| AudioError::File { path: self.path.clone(), fault })?;
        Ok(Some(if self.ended { self.converter.flush() } else { self.converter.convert(&self.interleaved) }))
    }
}

/// All the samples of a source that ends.
pub fn read_all(mut source: impl Source) -> Result<Vec<f32>, AudioError> {
    let mut all = Vec::new();
    while let Some(samples) = source.read()? {
        all.extend_from_slice(samples);
    }
    Ok(all)
}
