//! Wyoming's framing: a line of JSON, then more JSON and a payload if that line gives their lengths.

use bytes::{Bytes, BytesMut};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

/// The most bytes of each part of a frame. The payload holds 8 s of sound as Home Assistant sends it.
const MAX_HEADER: usize = 16 << 10;
const MAX_DATA: usize = 64 << 10;
const MAX_PAYLOAD: usize = 256 << 10;
/// The version of the protocol.
const VERSION: &str = "1.11.0";

/// One event of the protocol.
#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    /// Its type, such as `audio-chunk`.
    pub kind: String,
    /// Its fields.
    pub data: Json,
    /// Its sound, if it has any.
    pub payload: Bytes,
}

/// Why some bytes are not a frame. Nothing after them can be read.
#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    /// The named part is over the given limit, in bytes.
    #[error("a frame's {0} is over the limit of {limit} kB", limit = .1 >> 10)]
    TooLong(&'static str, usize),
    /// The named part is not valid. The message does not quote it, since it may be anything.
    #[error("a frame's {0} is not the JSON object that Wyoming prescribes")]
    Malformed(&'static str),
}

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "type")]
    kind: String,
    data: Option<Map<String, Json>>,
    data_length: Option<usize>,
    payload_length: Option<usize>,
}

impl Frame {
    /// A frame with no payload.
    pub fn new(kind: &str, data: Json) -> Self {
        Self { kind: kind.to_owned(), data, payload: Bytes::new() }
    }

    /// Takes the first frame out of `buffer`. `None` until it is whole. A length past its limit is refused at once.
    pub fn take(buffer: &mut BytesMut) -> Result<Option<Self>, FrameError> {
        let Some(newline) = buffer.iter().take(MAX_HEADER).position(|byte| *byte == b'\n') else {
            return if buffer.len() < MAX_HEADER { Ok(None) } else { Err(FrameError::TooLong("header", MAX_HEADER)) };
        };
        let header: Header = serde_json::from_slice(&buffer[..newline]).or(Err(FrameError::Malformed("header")))?;
        let within = |length: Option<usize>, part, limit| {
            Some(length.unwrap_or(0)).filter(|length| *length <= limit).ok_or(FrameError::TooLong(part, limit))
        };
        let data_end = newline + 1 + within(header.data_length, "data", MAX_DATA)?;
        let end = data_end + within(header.payload_length, "payload", MAX_PAYLOAD)?;
        if buffer.len() < end {
            return Ok(None);
        }
        let (bytes, mut data) = (buffer.split_to(end).freeze(), header.data.unwrap_or_default());
        if data_end > newline + 1 {
            let more = serde_json::from_slice::<Map<_, _>>(&bytes[newline + 1..data_end]);
            data.extend(more.or(Err(FrameError::Malformed("data")))?);
        }
        Ok(Some(Self { kind: header.kind, data: data.into(), payload: bytes.slice(data_end..) }))
    }

    /// The frame's bytes on the wire.
    pub fn encode(&self) -> Vec<u8> {
        let data = self.data.to_string();
        let mut header = json!({ "type": self.kind, "version": VERSION, "data_length": data.len() });
        if !self.payload.is_empty() {
            header["payload_length"] = json!(self.payload.len());
        }
        [format!("{header}\n{data}").as_bytes(), &self.payload].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_comes_whole_however_its_bytes_arrive_and_later_data_wins() {
        let sent = Frame { payload: Bytes::from_static(b"\n\0"), ..Frame::new("audio-chunk", json!({ "rate": 16 })) };
        let split =
            b"{\"type\":\"a\",\"data\":{\"x\":1,\"y\":1},\"data_length\":7,\"payload_length\":null}\r\n{\"y\":2}";
        let (mut buffer, mut frames) = (BytesMut::new(), Vec::new());
        for byte in [&sent.encode()[..], split].concat() {
            buffer.extend([byte]);
            frames.extend(Frame::take(&mut buffer).unwrap());
        }
        assert_eq!(frames, [sent, Frame::new("a", json!({ "x": 1, "y": 2 }))]);
    }

    #[test]
    fn a_length_past_its_limit_is_refused_before_its_bytes_come() {
        let fault = |text: &str| Frame::take(&mut text.into()).unwrap_err().to_string();
        assert!(fault("{\"type\":\"a\",\"payload_length\":262145}\n").contains("payload is over the limit of 256 kB"));
        assert!(fault("{\"type\":\"a\",\"data_length\":65537}\n").contains("data is over the limit of 64 kB"));
        assert!(fault(&" ".repeat(MAX_HEADER)).contains("header is over the limit of 16 kB"));
        assert!(fault("{\"type\":\"a\",\"data_length\":-1}\n").contains("header is not"));
    }
}
