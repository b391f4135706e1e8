//! Raw sound from a pipe.

use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read};

use super::{AudioError, Chunk, FRAME, Source, from_pcm};

/// How long an empty pipe is waited on, in nanoseconds.
const WAIT_NANOS: i64 = 100_000_000;

/// 16 kHz mono signed 16-bit little-endian samples, with no header.
///
/// It returns an empty chunk whenever the pipe is empty. That tells its reader that it has caught up with the writer.
pub struct RawStream<P> {
    pipe: P,
    bytes: [[u8; 2]; FRAME],
    /// How many of `bytes` have been read.
    filled: usize,
    samples: [f32; FRAME],
    was_empty: bool,
}

impl<P: AsFd> RawStream<P> {
    /// Reads from `pipe` until it closes.
    pub fn new(pipe: P) -> Self {
        Self { pipe, bytes: [[0; 2]; FRAME], filled: 0, samples: [0.0; FRAME], was_empty: false }
    }

    /// The count of bytes that were read. `None` if there were none to read.
    fn fill(&mut self) -> Result<Option<usize>, Errno> {
        let timeout = Timespec { tv_sec: 0, tv_nsec: if self.was_empty { WAIT_NANOS } else { 0 } };
        self.was_empty = poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], Some(&timeout))? == 0;
        (!self.was_empty).then(|| read(&self.pipe, &mut self.bytes.as_flattened_mut()[self.filled..])).transpose()
    }
}

impl<P: AsFd> Source for RawStream<P> {
    fn read(&mut self) -> Result<Option<Chunk<'_>>, AudioError> {
        while self.filled < 2 * FRAME {
            match self.fill() {
                Ok(None) => return Ok(Some(Chunk::mono(&[]))),
                Ok(Some(0)) => return Ok(None),
                Ok(Some(count)) => self.filled += count,
                Err(Errno::INTR) => {}
                Err(error) => return Err(AudioError::Pipe(error.into())),
            }
        }
        self.samples = self.bytes.map(from_pcm);
        self.filled = 0;
        Ok(Some(Chunk::mono(&self.samples)))
    }
}
