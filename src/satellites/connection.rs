//! One peer's connection: its frames in, within time limits, and the answers out.

use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};

use super::message::{self, Request};
use super::{Frame, Refusal};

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

    /// The next request. It is safe to cancel.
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
            match read {
                Err(_) => return Err(Refusal::Stalled(STALL)),
                Ok(Err(_) | Ok(0)) => return Err(Refusal::Closed),
                Ok(Ok(_)) => {}
            }
        }
    }

    pub async fn write(&mut self, frames: &[Frame]) -> Result<(), Refusal> {
        let bytes: Vec<u8> = frames.iter().flat_map(Frame::encode).collect();
        let written = timeout(STALL, self.socket.write_all(&bytes)).await.or(Err(Refusal::Stalled(STALL)))?;
        self.active = Instant::now();
        written.or(Err(Refusal::Closed))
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
