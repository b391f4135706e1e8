//! Whisper's encoder, run on the speech alone.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::attention::Memory;
use super::block::{Attention, FeedForward, Scratch};
use super::linear::{Kernel, LayerNorm, Linear, add};
use crate::speech::mel::LogMel;
use crate::speech::store::{Archive, ModelError, Shape};

struct Layer {
    attention: Attention,
    feed_forward: FeedForward,
}

pub struct Encoder {
    bands: usize,
    log_mel: LogMel,
    convolutions: [Linear; 2],
    positions: Vec<f32>,
    layers: Vec<Layer>,
    norm: LayerNorm,
    state: Vec<f32>,
    memory: Memory,
    scores: Vec<f32>,
    pub scratch: Scratch,
}

impl Encoder {
    pub fn load(archive: &Archive, kernel: &Kernel, shape: &Shape, max_frames: usize) -> Result<Self, ModelError> {
        let layer = |index| {
            let name = format!("encoder.layers.{index}");
            Ok(Layer {
                attention: Attention::load(archive, kernel, &format!("{name}.self_attn"), shape.width)?,
                feed_forward: FeedForward::load(archive, kernel, &name, shape.width)?,
            })
        };
        let memory = Memory::new(max_frames, shape.width);
        Ok(Self {
            bands: shape.mel_bands,
            log_mel: LogMel::new(shape.mel_bands),
            convolutions: [
                Linear::load(archive, kernel, "encoder.conv1", [shape.width, 3 * shape.mel_bands])?,
                Linear::load(archive, kernel, "encoder.conv2", [shape.width, 3 * shape.width])?,
            ],
            positions: archive.read_exactly("encoder.embed_positions.weight", super::FULL_WINDOW * shape.width)?,
            layers: (0..shape.encoder_layers).map(layer).collect::<Result<_, ModelError>>()?,
            norm: LayerNorm::load(archive, "encoder.layer_norm", shape.width)?,
            state: vec![0.0; 2 * max_frames * shape.width],
            scores: memory.scratch(),
            memory,
            // The first convolution has two rows for each frame.
            scratch: Scratch::new(2 * max_frames, shape.width),
        })
    }

    /// Encodes `frames` frames of 20 ms, and leaves them loaded in the scratch's multiplier.
    /// `silence` has each layer's stored keys and values; `watch` sees each layer's own.
    pub fn run(&mut self, samples: &[f32], frames: usize, silence: &[Vec<f32>], mut watch: impl FnMut(&[f32])) {
        let scratch = &mut self.scratch;
        let width = scratch.width;
        self.log_mel.compute(samples, &mut self.state[..2 * frames * self.bands]);
        for (convolution, (channels, stride)) in self.convolutions.iter().zip([(self.bands, 1), (width, 2)]) {
            let windows = unfold(&self.state[..2 * frames * channels], channels, stride, &mut scratch.wide);
            Gelu {}.map_mut(scratch.multiplier.load(windows, 3 * channels).apply(convolution, &mut self.state));
        }
        let state = &mut self.state[..frames * width];
        add(state, &self.positions);

        for (layer, silence) in self.layers.iter().zip(silence) {
            layer.attention.begin(state, scratch);
            let keys_and_values = scratch.multiplier.apply(&layer.attention.key_value, &mut scratch.wide);
            watch(keys_and_values);
            self.memory.fill(keys_and_values, silence);
            scratch.attended += self.memory.attend(
                &scratch.queries[..state.len()],
                &mut self.scores,
                &mut scratch.narrow,
                |_, _, _| {},
            );
            layer.attention.end(state, scratch);
            layer.feed_forward.apply(state, scratch);
        }
        scratch.multiplier.load(self.norm.apply(state, &mut scratch.narrow), width);
    }
}

/// Sets every `stride`th row beside its two neighbours, so that a convolution is a matrix product.
fn unfold<'o>(input: &[f32], channels: usize, stride: usize, out: &'o mut [f32]) -> &'o [f32] {
    let out = &mut out[..3 * input.len() / stride];
    for (index, tap) in out.chunks_exact_mut(channels).enumerate() {
        let row = (index / 3 * stride + index % 3).checked_sub(1);
        match row.and_then(|row| input.get(row * channels..(row + 1) * channels)) {
            Some(row) => tap.copy_from_slice(row),
            None => tap.fill(0.0),
        }
    }
    out
}
