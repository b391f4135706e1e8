//! Whisper's encoder, run on the speech alone.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::{Archive, Shape, silence};
use crate::speech::ModelError;
use crate::speech::layers::{Attention, FeedForward, LayerNorm, Linear, Memory, Scratch, add, unfold};
use crate::speech::mel::LogMel;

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
    pub fn load(archive: &Archive, shape: &Shape, max_frames: usize) -> Result<Self, ModelError> {
        let layer = |index| {
            let name = format!("encoder.layers.{index}");
            Ok(Layer {
                attention: Attention::load(archive, &format!("{name}.self_attn"), shape.width)?,
                feed_forward: FeedForward::load(archive, &name, shape.width)?,
            })
        };
        let memory = silence::memory(max_frames, shape.width);
        Ok(Self {
            bands: shape.mel_bands,
            log_mel: LogMel::new(shape.mel_bands),
            convolutions: [
                Linear::load(archive, "encoder.conv1", [shape.width, 3 * shape.mel_bands])?,
                Linear::load(archive, "encoder.conv2", [shape.width, 3 * shape.width])?,
            ],
            positions: archive.read_exactly("encoder.embed_positions.weight", super::FULL_WINDOW * shape.width)?,
            layers: (0..shape.encoder_layers).map(layer).collect::<Result<_, ModelError>>()?,
            norm: LayerNorm::load(archive, "encoder.layer_norm", shape.width)?,
            state: vec![0.0; (2 * max_frames + 2) * shape.width],
            scores: memory.scratch(),
            memory,
            // The first convolution has two rows for each frame.
            scratch: Scratch::new(2 * max_frames, shape.width),
        })
    }

    /// Encodes `frames` frames of 20 ms, and leaves them loaded in the scratch's multiplier.
    /// `silence` has each layer's stored keys and values; `observe` is called with each layer's new ones.
    pub fn run(&mut self, samples: &[f32], frames: usize, silence: &[Vec<f32>], mut observe: impl FnMut(&[f32])) {
        let scratch = &mut self.scratch;
        let width = scratch.width;
        // Each convolution's input has a row of zeros before and after it.
        self.log_mel.whole(samples, &mut self.state[self.bands..][..2 * frames * self.bands]);
        let stages = [(self.bands, 1, width), (width, 2, 0)];
        for (convolution, (channels, stride, margin)) in self.convolutions.iter().zip(stages) {
            let input = &mut self.state[..(2 * frames + 2) * channels];
            input[..channels].fill(0.0);
            input[(2 * frames + 1) * channels..].fill(0.0);
            let windows = unfold(input, channels, stride, &mut scratch.wide);
            let out = &mut self.state[margin..];
            Gelu {}.map_mut(scratch.multiplier.load(windows, 3 * channels).apply(convolution, out));
        }
        let state = &mut self.state[..frames * width];
        add(state, &self.positions);

        for (layer, silence) in self.layers.iter().zip(silence) {
            layer.attention.begin(state, scratch);
            let keys_and_values = scratch.multiplier.apply(&layer.attention.key_value, &mut scratch.wide);
            observe(keys_and_values);
            silence::fill(&mut self.memory, width, keys_and_values, silence);
            scratch.attended +=
                self.memory.attend(&scratch.queries[..state.len()], &mut self.scores, &mut scratch.narrow);
            layer.attention.end(state, scratch);
            layer.feed_forward.apply(state, scratch);
        }
        scratch.multiplier.load(self.norm.apply(state, &mut scratch.narrow), width);
    }
}
