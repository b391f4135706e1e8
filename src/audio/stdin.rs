//! Raw sound from a pipe.

use std::io::{ErrorKind, Read};

use super::{AudioError, FRAME, Source};

/// 16 kHz mono signed 16-bit little-endian samples, with no header.
pub struct RawStream<R> {
    reader: R,
    samples: [f32; FRAME],
}

impl<R: Read> RawStream<R> {
    /// Reads from `reader` until it closes.
    pub fn new(reader: R) -> Self {
        Self { reader, samples: [0.0; FRAME] }
    }
}

impl<R: Read> Source for RawStream<R> {
    fn read(&mut self) -> Result<Option<&[f32]>, AudioError> {
        let mut bytes = [[0; 2]; FRAME];
        match self.reader.read_exact(bytes.as_flattened_mut()) {
            Ok(()) => self.samples = bytes.map(|sample| f32::from(i16::from_le_bytes(sample)) / 32768.0),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            Err(error) => return Err(AudioError::Pipe(error)),
        }
        Ok(Some(&self.samples))
    }
}
