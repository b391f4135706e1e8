//! The events of Wyoming that the server takes and gives.

use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::{Frame, Refusal};
use crate::language::Language;

/// What a peer asks for.
pub enum Request {
    Describe,
    Ping(Json),
    AudioStart,
    AudioChunk(Format, Bytes),
    AudioStop,
    Handle(Sentence),
    /// Any other event, which is ignored as the protocol prescribes. `transcribe` is one, since it needs no answer.
    Other,
}

/// The format of raw little-endian samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct Format {
    /// In hertz.
    pub rate: usize,
    /// Bytes in a sample.
    pub width: usize,
    pub channels: usize,
}

/// Text to be handled.
#[derive(Deserialize)]
pub struct Sentence {
    pub text: String,
    pub context: Option<Context>,
}

/// The sender of a sentence, as Home Assistant gives it.
#[derive(Default, Deserialize)]
pub struct Context {
    pub satellite_id: Option<String>,
    pub device_id: Option<String>,
    pub conversation_id: Option<String>,
}

/// Something for Home Assistant to do for the satellite that asked.
#[derive(Debug, PartialEq)]
pub struct Intent {
    pub name: &'static str,
    pub slots: Vec<(&'static str, Json)>,
}

impl Request {
    pub(super) fn of(Frame { kind, data, payload }: Frame) -> Result<Self, Refusal> {
        fn fields<T: DeserializeOwned>(kind: &'static str, data: Json) -> Result<T, Refusal> {
            serde_json::from_value(data).or(Err(Refusal::Fields(kind)))
        }
        Ok(match kind.as_str() {
            "describe" => Self::Describe,
            "ping" => Self::Ping(data),
            "audio-start" => Self::AudioStart,
            "audio-chunk" => Self::AudioChunk(fields("audio-chunk", data)?, payload),
            "audio-stop" => Self::AudioStop,
            "transcript" => Self::Handle(fields("transcript", data)?),
            _ => Self::Other,
        })
    }
}

/// The answer to `describe`. It says that the server does its own endpointing, and wants no gain control or noise
/// reduction.
pub fn info(language: &Language) -> Frame {
    let program = |mut own: Json| {
        let mut about = json!({
            "name": "Sayso", "description": env!("CARGO_PKG_DESCRIPTION"), "version": env!("CARGO_PKG_VERSION"),
            "attribution": { "name": "Sayso", "url": "" }, "installed": true,
        });
        for (key, value) in about.as_object().into_iter().flatten() {
            own[key] = value.clone();
        }
        about["languages"] = json!([language.tag()]);
        own["models"] = json!([about]);
        [own]
    };
    let asr = json!({
        "requires_external_vad": false, "prefers_auto_gain_enabled": false, "prefers_noise_reduction_enabled": false,
    });
    Frame::new("info", json!({ "asr": program(asr), "handle": program(json!({ "supports_home_control": true })) }))
}

pub fn transcript(text: &str) -> Frame {
    Frame::new("transcript", json!({ "text": text }))
}

/// A reply. With `listens_again`, the satellite listens for an answer without a wake word.
pub fn handled(text: &str, listens_again: bool) -> Frame {
    Frame::new("handled", json!({ "text": text, "continue_conversation": listens_again }))
}

pub fn not_handled(text: &str) -> Frame {
    Frame::new("not-handled", json!({ "text": text }))
}

/// The frames that have Home Assistant carry out `intents` and then say `text`.
pub fn intents(intents: Vec<Intent>, text: &str) -> Vec<Frame> {
    // Home Assistant would render a text with braces as a template.
    let mut text = Some(text.replace('{', "(").replace('}', ")"));
    let frame = |Intent { name, slots }| {
        let entities: Vec<Json> = slots.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect();
        Frame::new("intent", json!({ "name": name, "entities": entities, "text": text.take() }))
    };
    let mut frames: Vec<Frame> = intents.into_iter().map(frame).collect();
    if frames.len() > 1 {
        frames.insert(0, Frame::new("intents-start", json!({})));
        frames.push(Frame::new("intents-stop", json!({})));
    }
    frames
}

pub fn error(refusal: &Refusal) -> Frame {
    Frame::new("error", json!({ "text": refusal.to_string(), "code": refusal.code() }))
}
