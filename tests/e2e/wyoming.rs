//! A Wyoming client that asks as Home Assistant does. The benchmark `satellites` uses it too.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use sayso::satellites::Frame;
use serde_json::{Value, json};

/// Samples in each chunk: 10 ms.
const CHUNK: usize = 160;

pub struct Peer {
    pub socket: TcpStream,
    buffer: BytesMut,
}

pub fn chunk(samples: &[f32]) -> Frame {
    let payload = samples.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()).collect();
    Frame { payload, ..Frame::new("audio-chunk", json!({ "rate": 16_000, "width": 2, "channels": 1 })) }
}

impl Peer {
    pub fn connect(port: u16) -> Self {
        let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.set_nodelay(true).and(socket.set_read_timeout(Some(Duration::from_secs(40)))).unwrap();
        Self { socket, buffer: BytesMut::new() }
    }

    /// A server that has refused us may have closed the connection, which the next answer shows.
    pub fn send(&mut self, frame: &Frame) {
        self.socket.write_all(&frame.encode()).ok();
    }

    /// `None` once the server has closed the connection.
    pub fn receive(&mut self) -> Option<Frame> {
        loop {
            if let Some(frame) = Frame::take(&mut self.buffer).unwrap() {
                return Some(frame);
            }
            let mut bytes = [0; 4096];
            let count = self.socket.read(&mut bytes).ok().filter(|count| *count > 0)?;
            self.buffer.extend_from_slice(&bytes[..count]);
        }
    }

    /// A stream that has been started.
    pub fn stream(port: u16) -> Self {
        let mut peer = Self::connect(port);
        peer.send(&Frame::new("transcribe", json!({ "language": "en" })));
        peer.send(&Frame::new("audio-start", chunk(&[]).data));
        peer
    }

    /// Sends the sound as fast as it can.
    pub fn play(&mut self, samples: &[f32]) {
        samples.chunks(CHUNK).for_each(|samples| self.send(&chunk(samples)));
    }

    /// Sends the sound as a microphone would that was opened at `start`, until the server answers.
    pub fn play_live(mut self, samples: &[f32], start: Instant) -> Option<Frame> {
        let mut sender = Self { socket: self.socket.try_clone().unwrap(), buffer: BytesMut::new() };
        let samples = samples.to_vec();
        std::thread::spawn(move || {
            let endless = samples.chunks(CHUNK).chain(std::iter::repeat(&[0.0; CHUNK][..]));
            for (count, samples) in (1..).zip(endless) {
                std::thread::sleep(
                    (start + Duration::from_millis(10 * count)).saturating_duration_since(Instant::now()),
                );
                if sender.socket.write_all(&chunk(samples).encode()).is_err() {
                    break;
                }
            }
        });
        let answer = self.receive();
        self.socket.shutdown(std::net::Shutdown::Both).ok();
        answer
    }

    /// Has `text` handled for the sender in `context`, and returns the first frame of the answer.
    pub fn handle(port: u16, text: &Value, context: Value) -> Frame {
        let mut peer = Self::connect(port);
        peer.send(&Frame::new("transcript", json!({ "text": text, "context": context })));
        peer.receive().unwrap()
    }
}
