//! One peer's connection: its frames in, within time limits, and the answers out.

use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};

use super::message::{self, Request};
use super::{Frame, Refusal, Service, handling, transcription};

/// The longest wait for a whole frame, either way. Home Assistant sends one every 10 ms.
const STALL: Duration = Duration::from_secs(5);
/// Closing a socket with bytes unread resets it, and the peer may lose our last frame. So they are read for this long.
const LINGER: Duration = Duration::from_millis(500);

pub struct Connection {
    socket: TcpStream,
    buffer: BytesMut,
    /// When the last frame was read or written.
    active: Instant,
}

impl Connection {
    pub fn new(socket: TcpStream) -> Self {
        socket.set_nodelay(true).ok();
        Self { socket, buffer: BytesMut::new(), active: Instant::now() }
    }

    /// The next request. Nothing is lost if the wait is given up.
    pub async fn read(&mut self) -> Result<Request, Refusal> {
        loop {
            // A peer that never pauses must leave the others their turns.
            tokio::task::coop::consume_budget().await;
            if let Some(frame) = Frame::take(&mut self.buffer)? {
                self.active = Instant::now();
                return Request::of(frame);
            }
            self.buffer.reserve(4096);
            let read = timeout_at(self.active + STALL, self.socket.read_buf(&mut self.buffer)).await;
            read.or(Err(Refusal::Stalled(STALL)))?.ok().filter(|count| *count > 0).ok_or(Refusal::Closed)?;
        }
    }

    pub async fn write(&mut self, frames: &[Frame]) -> Result<(), Refusal> {
        let bytes: Vec<u8> = frames.iter().flat_map(Frame::encode).collect();
        let written = timeout(STALL, self.socket.write_all(&bytes)).await.or(Err(Refusal::Stalled(STALL)))?;
        self.active = Instant::now();
        written.or(Err(Refusal::Closed))
    }

    /// Answers requests until the peer leaves or is refused.
    pub async fn serve(&mut self, service: &Service) -> Result<std::convert::Infallible, Refusal> {
        loop {
            let answer = match self.read().await? {
                Request::Describe => vec![message::info(&service.recogniser().home.language)],
                Request::Ping(data) => vec![Frame::new("pong", data)],
                Request::AudioStart => vec![message::transcript(&transcription::transcribe(service, self).await?)],
                Request::Handle(sentence) => handling::handle(service, sentence).await?,
                // The rest of a stream whose utterance we have ended.
                Request::AudioChunk(..) | Request::AudioStop | Request::Other => continue,
            };
            self.write(&answer).await?;
        }
    }

    /// Tells the peer why, and leaves.
    pub async fn refuse(mut self, refusal: &Refusal) {
        let leave = async {
            self.write(&[message::error(refusal)]).await.ok();
            self.socket.shutdown().await?;
            tokio::io::copy(&mut self.socket, &mut tokio::io::sink()).await
        };
        timeout(LINGER, leave).await.ok();
    }
}
