//! Reads a Whisper checkpoint as Hugging Face lays it out, a few rows at a time.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::os::unix::fs::FileExt;

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Shape;
use crate::speech::ModelError;
use crate::speech::layers::HEAD;

pub const WEIGHTS: &str = "model.safetensors";
pub const CONFIG: &str = "config.json";
pub const GENERATION: &str = "generation_config.json";
pub const VOCABULARY: &str = "vocab.json";
/// transformers 5 saves the vocabulary only in this file.
pub const TOKENIZER: &str = "tokenizer.json";

#[derive(Deserialize)]
struct Config {
    d_model: usize,
    encoder_layers: usize,
    decoder_layers: usize,
    encoder_attention_heads: usize,
    num_mel_bins: usize,
    vocab_size: usize,
}

#[derive(Deserialize)]
struct Generation {
    decoder_start_token_id: u32,
    eos_token_id: u32,
    no_timestamps_token_id: u32,
    suppress_tokens: Vec<u32>,
    /// Absent from the models that know English alone.
    #[serde(default)]
    lang_to_id: BTreeMap<String, u32>,
    #[serde(default)]
    task_to_id: BTreeMap<String, u32>,
}

#[derive(Deserialize)]
struct Tokenizer {
    model: TokenizerModel,
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: HashMap<String, u32>,
}

pub struct Checkpoint {
    pub shape: Shape,
    /// The number of tokens, text and control together.
    pub vocabulary_size: usize,
    /// The token that ends the text.
    pub end: u32,
    /// The id of each token's text.
    pub tokens: HashMap<String, u32>,
    weights: File,
    tensors: Metadata,
    data_start: u64,
}

fn unusable(file: &'static str, cause: impl ToString) -> ModelError {
    ModelError::Checkpoint { file, cause: cause.to_string() }
}

fn json<T: DeserializeOwned>(name: &'static str, file: File) -> Result<T, ModelError> {
    serde_json::from_reader(BufReader::new(file)).map_err(|error| unusable(name, error))
}

impl Checkpoint {
    /// `open` gives each file by name. The small ones come first, so that a wrong repository fails early.
    pub fn open(open: impl Fn(&str) -> Result<File, ModelError>) -> Result<Self, ModelError> {
        let config: Config = json(CONFIG, open(CONFIG)?)?;
        let generation: Generation = json(GENERATION, open(GENERATION)?)?;
        let shape = shape(&config, &generation)?;
        let tokens = read_tokens(&open)?;
        let weights = open(WEIGHTS)?;
        let (tensors, data_start) = read_header(&weights).map_err(|error| unusable(WEIGHTS, error))?;
        Ok(Self {
            shape,
            vocabulary_size: config.vocab_size,
            end: generation.eos_token_id,
            tokens,
            weights,
            tensors,
            data_start,
        })
    }

    /// Hands each row of the tensor `model.<name>`, which must have `rows` rows of `columns` values, to `take`.
    pub fn rows(
        &self,
        name: &str,
        [rows, columns]: [usize; 2],
        mut take: impl FnMut(&[f32]),
    ) -> Result<(), ModelError> {
        let info = self
            .tensors
            .info(&format!("model.{name}"))
            .ok_or_else(|| unusable(WEIGHTS, format!("{name} is missing")))?;
        if info.shape.iter().product::<usize>() != rows * columns {
            return Err(unusable(
                WEIGHTS,
                format!("{name} has the shape {:?}, which {CONFIG} does not give", info.shape),
            ));
        }
        let to_f32: fn(&[u8]) -> f32 = match info.dtype {
            Dtype::F32 => |b| f32::from_le_bytes([b[0], b[1], b[2], b[3]]),
            Dtype::F16 => |b| f16::from_le_bytes([b[0], b[1]]).to_f32(),
            Dtype::BF16 => |b| bf16::from_le_bytes([b[0], b[1]]).to_f32(),
            other => return Err(unusable(WEIGHTS, format!("{name} holds {other:?}, not floats"))),
        };
        let size = info.dtype.bitsize() / 8;
        let mut bytes = vec![0; columns * size];
        for row in 0..rows {
            let at = self.data_start + (info.data_offsets.0 + row * bytes.len()) as u64;
            self.weights.read_exact_at(&mut bytes, at).map_err(|error| unusable(WEIGHTS, error))?;
            let values: Vec<f32> = bytes.chunks_exact(size).map(to_f32).collect();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(unusable(WEIGHTS, format!("{name} holds values that are not numbers")));
            }
            take(&values);
        }
        Ok(())
    }
}

fn read_tokens(open: impl Fn(&str) -> Result<File, ModelError>) -> Result<HashMap<String, u32>, ModelError> {
    match open(VOCABULARY) {
        Err(error) if error.is_missing_file() => Ok(json::<Tokenizer>(TOKENIZER, open(TOKENIZER)?)?.model.vocab),
        file => json(VOCABULARY, file?),
    }
}

/// The tensors' places, and where their data starts.
fn read_header(file: &File) -> std::io::Result<(Metadata, u64)> {
    let size = file.metadata()?.len();
    let cut_off =
        || std::io::Error::other(format!("it is cut off at {size} bytes, or is not in the safetensors format"));
    let mut length = [0; 8];
    file.read_exact_at(&mut length, 0).map_err(|_| cut_off())?;
    let length = u64::from_le_bytes(length);
    if length > size - 8 {
        return Err(cut_off());
    }
    let mut header = vec![0; length as usize];
    file.read_exact_at(&mut header, 8)?;
    let tensors: Metadata = serde_json::from_slice(&header)?;
    if tensors.data_len() as u64 > size - 8 - length { Err(cut_off()) } else { Ok((tensors, 8 + length)) }
}

fn shape(config: &Config, generation: &Generation) -> Result<Shape, ModelError> {
    let heads = config.encoder_attention_heads;
    if heads.checked_mul(HEAD) != Some(config.d_model) || config.decoder_layers > 64 {
        return Err(unusable(CONFIG, "its dimensions are not those of any Whisper"));
    }
    let (start, no_timestamps) = (generation.decoder_start_token_id, generation.no_timestamps_token_id);
    let prompts: BTreeMap<_, _> = match generation.task_to_id.get("transcribe") {
        Some(&task) => {
            let prompt = |(name, id): (&String, &u32)| {
                (name.trim_matches(['<', '|', '>']).to_owned(), vec![start, *id, task, no_timestamps])
            };
            generation.lang_to_id.iter().map(prompt).collect()
        }
        None => [("en".to_owned(), vec![start, no_timestamps])].into(),
    };
    if !prompts.values().flatten().all(|&id| id > generation.eos_token_id && (id as usize) < config.vocab_size)
        || prompts.is_empty()
    {
        return Err(unusable(GENERATION, "its special tokens lie outside the vocabulary"));
    }
    let shape = Shape {
        width: config.d_model,
        encoder_layers: config.encoder_layers,
        decoder_layers: config.decoder_layers,
        mel_bands: config.num_mel_bins,
        suppressed: generation.suppress_tokens.iter().copied().filter(|&id| id < generation.eos_token_id).collect(),
        // Every Whisper vocabulary has <|nospeech|> just before <|notimestamps|>.
        no_speech: no_timestamps.saturating_sub(1),
        prompts,
    };
    if shape.is_possible() { Ok(shape) } else { Err(unusable(CONFIG, "its dimensions are not those of any Whisper")) }
}
