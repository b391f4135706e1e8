//! Turns a checkpoint into the int8 cache.

use std::path::Path;

use super::archive::{SHAPE, Writer};
use super::checkpoint::Checkpoint;
use super::precompute::SilentWhisper;
use super::{Archive, FULL_WINDOW, TEXT_POSITIONS, vocabulary};
use crate::speech::error::{ModelError, io_error};
use crate::speech::layers::HEAD;

/// Weights take seven bits: x86 kernels without VNNI saturate on eight, and every board then computes the same.
const MAX_WEIGHT: f32 = 63.0;

/// The languages whose common tokens are listed. Others work too, but score the whole vocabulary at every step.
const COMMON_TOKEN_LANGUAGES: [&str; 2] = ["en", "zh"];

/// Writes the cache to `path`: first the weights, and then what is computed by running them on silence.
pub fn write(checkpoint: &Checkpoint, path: &Path) -> Result<(), ModelError> {
    let mut converter = Converter { checkpoint, writer: Writer::create(path)? };
    converter.model()?;
    let mut writer = converter.writer;
    let (bytes, offsets) = vocabulary::decode(&checkpoint.tokens, checkpoint.end);
    writer.add("vocabulary.bytes", &bytes)?;
    writer.add("vocabulary.offsets", &offsets)?;
    writer.add(SHAPE, &serde_json::to_vec(&checkpoint.shape).map_err(|error| io_error(path)(error.into()))?)?;
    writer.seal()?;
    let mut silent = SilentWhisper::new(Archive::open(path)?)?;
    for (layer, silence) in silent.silence.iter().enumerate() {
        writer.add(&format!("silence.{layer}"), silence)?;
    }
    for language in COMMON_TOKEN_LANGUAGES {
        if let Some(tokens) = silent.common_tokens(language) {
            writer.add(&format!("common.{language}"), &tokens)?;
        }
    }
    writer.seal()
}

/// A layer's weights, quantised for each output channel.
#[derive(Default)]
struct Quantised {
    weights: Vec<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

impl Quantised {
    fn push(&mut self, row: &[f32]) {
        let scale = (row.iter().fold(0.0, |max, weight| weight.abs().max(max)) / MAX_WEIGHT).max(1e-12);
        self.weights.extend(row.iter().map(|weight| (weight / scale).round() as i8));
        self.scales.push(scale);
        self.bias.push(0.0);
    }
}

struct Converter<'a> {
    checkpoint: &'a Checkpoint,
    writer: Writer,
}

impl Converter<'_> {
    fn model(&mut self) -> Result<(), ModelError> {
        let shape = &self.checkpoint.shape;
        let width = shape.width;
        self.convolution("encoder.conv1", shape.mel_bands)?;
        self.convolution("encoder.conv2", width)?;
        self.copy("encoder.embed_positions.weight", FULL_WINDOW)?;
        self.copy("decoder.embed_positions.weight", TEXT_POSITIONS)?;
        let embeddings =
            self.quantise("decoder.embed_tokens", [self.checkpoint.vocabulary_size, width], Quantised::default())?;
        self.store("decoder.embed_tokens", &embeddings)?;
        drop(embeddings);
        for (side, layers) in [("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)] {
            for layer in (0..layers).map(|index| format!("{side}.layers.{index}")) {
                self.attention(&format!("{layer}.self_attn"))?;
                if side == "decoder" {
                    self.attention(&format!("{layer}.encoder_attn"))?;
                }
                self.norm(&format!("{layer}.final_layer_norm"))?;
                self.linear(&format!("{layer}.fc1"), [4 * width, width], 1.0)?;
                self.linear(&format!("{layer}.fc2"), [width, 4 * width], 1.0)?;
            }
            self.norm(&format!("{side}.layer_norm"))?;
        }
        Ok(())
    }

    fn attention(&mut self, name: &str) -> Result<(), ModelError> {
        let square = [self.checkpoint.shape.width; 2];
        self.norm(&format!("{name}_layer_norm"))?;
        self.linear(&format!("{name}.q_proj"), square, (HEAD as f32).sqrt().recip())?;
        self.linear(&format!("{name}.out_proj"), square, 1.0)?;
        // Keys have no bias.
        let keys = self.quantise(&format!("{name}.k_proj"), square, Quantised::default())?;
        let mut both = self.quantise(&format!("{name}.v_proj"), square, keys)?;
        self.read_bias(&format!("{name}.v_proj"), &mut both.bias[square[0]..])?;
        self.store(&format!("{name}.kv_proj"), &both)
    }

    /// Converts a linear layer, and multiplies its output by `factor`.
    fn linear(&mut self, name: &str, shape: [usize; 2], factor: f32) -> Result<(), ModelError> {
        let mut layer = self.quantise(name, shape, Quantised::default())?;
        self.read_bias(name, &mut layer.bias)?;
        layer.scales.iter_mut().chain(&mut layer.bias).for_each(|value| *value *= factor);
        self.store(name, &layer)
    }

    /// Reorders `[channel, tap]` to `[tap, channel]`, the order of three rows side by side.
    fn convolution(&mut self, name: &str, channels: usize) -> Result<(), ModelError> {
        let mut layer = Quantised::default();
        self.checkpoint.rows(&format!("{name}.weight"), [self.checkpoint.shape.width, 3 * channels], |row| {
            layer.push(&(0..3).flat_map(|tap| row.iter().skip(tap).step_by(3)).copied().collect::<Vec<_>>());
        })?;
        self.read_bias(name, &mut layer.bias)?;
        self.store(name, &layer)
    }

    /// Appends the rows of a weight matrix to `onto`.
    fn quantise(&self, name: &str, shape: [usize; 2], mut onto: Quantised) -> Result<Quantised, ModelError> {
        self.checkpoint.rows(&format!("{name}.weight"), shape, |row| onto.push(row))?;
        Ok(onto)
    }

    fn read_bias(&self, name: &str, bias: &mut [f32]) -> Result<(), ModelError> {
        self.checkpoint.rows(&format!("{name}.bias"), [1, bias.len()], |row| bias.copy_from_slice(row))
    }

    fn store(&mut self, name: &str, layer: &Quantised) -> Result<(), ModelError> {
        self.writer.add(&format!("{name}.weight"), &layer.weights)?;
        self.writer.add(&format!("{name}.scales"), &layer.scales)?;
        self.writer.add(&format!("{name}.bias"), &layer.bias)
    }

    fn norm(&mut self, name: &str) -> Result<(), ModelError> {
        self.copy(&format!("{name}.weight"), 1)?;
        self.copy(&format!("{name}.bias"), 1)
    }

    fn copy(&mut self, name: &str, rows: usize) -> Result<(), ModelError> {
        let mut values = Vec::new();
        self.checkpoint.rows(name, [rows, self.checkpoint.shape.width], |row| values.extend_from_slice(row))?;
        self.writer.add(name, &values)
    }
}
