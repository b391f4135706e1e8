//! Sound from WAV, FLAC, MP3, M4A, Ogg Vorbis and Ogg Opus files.

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};

use super::convert::Converter;
use super::decoder::Decoder;
use super::{AudioError, Chunk, FileFault, Source, mp4, wav};

/// The header of a WAV file is looked for in this many bytes at its start.
const HEAD: u64 = 1 << 16;

/// How to tell whether a file is whole.
enum Length {
    /// Its header gives the number of frames.
    Frames(u64),
    /// Its container marks the end.
    Marked,
    /// There is no way: the sound goes on as long as the file does.
    Unknown,
}

/// A recording, decoded a packet at a time.
pub struct AudioFile {
    path: PathBuf,
    format: Box<dyn FormatReader>,
    decoder: Decoder,
    track: u32,
    length: Length,
    frames: u64,
    interleaved: Vec<f32>,
    converter: Converter,
    ended: bool,
}

impl AudioFile {
    /// Opens a file and reads its header.
    pub fn open(path: &Path) -> Result<Self, AudioError> {
        let open = || {
            let (mut file, mut head) = (File::open(path)?, Vec::new());
            if (&file).take(HEAD).read_to_end(&mut head)? == 0 {
                return Err(FileFault::Empty);
            } else if let Some(bytes) = mp4::missing_bytes(&file) {
                return Err(FileFault::Short(bytes));
            }
            let is_streamed = wav::mark_if_streamed(&mut head);
            let source: Box<dyn MediaSource> = if !is_streamed && file.rewind().is_ok() {
                Box::new(file)
            } else {
                Box::new(ReadOnlySource::new(Cursor::new(head).chain(file)))
            };
            let opened = Self::probe(path, source)?;
            Ok(if is_streamed { Self { length: Length::Unknown, ..opened } } else { opened })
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
        let decoder = Decoder::new(codec)?;
        Ok(Self {
            path: path.to_owned(),
            converter: Converter::new(decoder.rate, decoder.channels)?,
            decoder,
            track: track.id,
            length: track.num_frames.map_or(Length::Marked, Length::Frames),
            frames: 0,
            interleaved: Vec::new(),
            ended: false,
            format,
        })
    }

    /// Decodes the next packet into `interleaved`. False at the end.
    fn decode(&mut self) -> Result<bool, FileFault> {
        let is_cut_off = loop {
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => {
                    self.decoder.decode(&packet, &mut self.interleaved)?;
                    self.frames += (self.interleaved.len() / self.decoder.channels) as u64;
                    return Ok(true);
                }
                Ok(Some(_)) => {}
                Ok(None) => break false,
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break true,
                Err(error) => return Err(FileFault::Damaged(error.to_string())),
            }
        };
        // A command that lost its end can mean something else, so a cut-off file is refused.
        let truncated = match self.length {
            // Encoders count their delay in different ways; 0.1 s covers it.
            Length::Frames(announced) => self.frames + self.decoder.rate as u64 / 10 < announced,
            Length::Marked => is_cut_off,
            Length::Unknown => false,
        };
        match (truncated, self.frames) {
            (true, frames) => Err(FileFault::Truncated(frames as f64 / self.decoder.rate as f64)),
            (false, 0) => Err(FileFault::Empty),
            (false, _) => Ok(false),
        }
    }
}

impl Source for AudioFile {
    fn read(&mut self) -> Result<Option<Chunk<'_>>, AudioError> {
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
    while let Some(chunk) = source.read()? {
        all.extend_from_slice(chunk.samples);
    }
    Ok(all)
}
