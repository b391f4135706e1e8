//! The forward pass, a chunk at a time, and what it keeps of one stream between chunks.

use std::sync::Arc;

use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::{AcousticModel, BANDS, Inventory, OUTPUTS, REGISTERS, TAPS};
use crate::speech::Scores;
use crate::speech::layers::{Memory, Scratch, unfold};
use crate::speech::mel::{HOP, LogMel, WINDOW};

/// Samples in a frame (40 ms).
pub const FRAME: usize = 4 * HOP;
/// Frames in a whole chunk. Twelve rows fill the tiles of the AVX2 and dot-product kernels.
pub const CHUNK: usize = 12;
/// How many frames before its chunk a frame attends to.
const LEFT_CONTEXT: usize = 96;
/// The same for a stream that hears only short phrases. It needs half the memory.
const PHRASE_LEFT_CONTEXT: usize = 34;
/// Samples before a frame that the convolutions read.
pub const LOOK_BACK: usize = HOP + WINDOW / 2;
/// Samples after a frame that the convolutions read.
pub const LOOK_AHEAD: usize = WINDOW / 2;
/// The positional encoding wraps around after this many frames.
const POSITIONS: usize = 750;

/// The model was trained on speech from -52 dBFS up, so fainter sound is amplified toward this peak.
const TARGET_PEAK: f32 = 0.05;
/// The largest factor of that amplification.
const MAX_GAIN: f32 = 30.0;
/// A tone scores at most this much under the best tone: sandhi and accents change tones freely.
const MAX_TONE_PENALTY: f32 = 4.0;
const TONES: usize = 5;
/// The index of the layer whose output is kept as [`Workspace::embeddings`].
const EMBEDDING_LAYER: usize = 1;

/// Working memory for one thread. It holds nothing of a stream between calls.
pub struct Workspace {
    log_mel: LogMel,
    state: Vec<f32>,
    embeddings: Vec<f32>,
    pub(super) scratch: Scratch,
    pub(super) scores: Vec<f32>,
}

impl Workspace {
    /// The multiply-adds that have been done in this workspace so far.
    pub fn multiply_adds(&self) -> u64 {
        self.scratch.multiply_adds()
    }

    /// The second layer's output for the last chunk: `[frames, width]`. It still holds how the voice sounds, which the
    /// later layers discard.
    pub fn embeddings(&self) -> &[f32] {
        &self.embeddings
    }
}

impl AcousticModel {
    /// Working memory that fits this model.
    pub fn workspace(&self) -> Workspace {
        // The first convolution has four rows for each frame.
        let rows = 4 * CHUNK + 2;
        Workspace {
            log_mel: LogMel::new(BANDS),
            state: vec![0.0; rows * self.width],
            embeddings: Vec::with_capacity(CHUNK * self.width),
            scratch: Scratch::new(rows, self.width),
            scores: memory(&[], LEFT_CONTEXT, self.width).scratch(),
        }
    }
}

/// A layer's memory, with only its `registers` in it, and room for `left_context` frames and a chunk.
pub(super) fn memory(registers: &[f32], left_context: usize, width: usize) -> Memory {
    let mut memory = Memory::new(REGISTERS + left_context + CHUNK, width);
    registers.chunks_exact(2 * width).enumerate().for_each(|(position, row)| memory.set(position, row));
    memory
}

/// What one layer keeps of the frames before a chunk.
struct LayerCache {
    /// The registers, then a ring of frames.
    memory: Memory,
    /// The convolution's input: `TAPS - 1` rows, and room for a chunk after them.
    normalised: Vec<f32>,
}

/// One stream of sound, on its way through the model.
pub struct Stream {
    model: Arc<AcousticModel>,
    inventory: Inventory,
    /// Frames in a chunk.
    chunk: usize,
    left_context: usize,
    /// The first convolution's latest row.
    convolved: Vec<f32>,
    layers: Vec<LayerCache>,
    /// Frames encoded so far.
    frames: usize,
    /// The largest sample so far.
    peak: f32,
}

impl Stream {
    /// A stream that has had no sound.
    pub fn new(model: Arc<AcousticModel>, inventory: Inventory) -> Self {
        Self::with_left_context(LEFT_CONTEXT, model, inventory)
    }

    /// A stream with a shorter left context, for sounds of under two seconds.
    pub fn for_phrases(model: Arc<AcousticModel>, inventory: Inventory) -> Self {
        Self::with_left_context(PHRASE_LEFT_CONTEXT, model, inventory)
    }

    fn with_left_context(left_context: usize, model: Arc<AcousticModel>, inventory: Inventory) -> Self {
        let cache = |layer: &super::Layer| LayerCache {
            memory: memory(&layer.registers, left_context, model.width),
            normalised: vec![0.0; (TAPS - 1 + CHUNK) * model.width],
        };
        let mut stream = Self {
            inventory,
            chunk: CHUNK,
            left_context,
            convolved: vec![0.0; model.width],
            layers: model.layers.iter().map(cache).collect(),
            frames: 0,
            peak: 0.0,
            model,
        };
        stream.reset();
        stream
    }

    /// Sets a shorter chunk, of 4 frames or more.
    pub fn with_chunk(self, frames: usize) -> Self {
        Self { chunk: frames.min(CHUNK), ..self }
    }

    /// Forgets all sound.
    pub fn reset(&mut self) {
        self.convolved.fill(0.0);
        for cache in &mut self.layers {
            cache.memory.positions = REGISTERS;
            cache.normalised.fill(0.0);
        }
        self.frames = 0;
        self.peak = 0.0;
    }

    /// Encodes one chunk, and adds its steps to `scores`. `samples` holds its frames, with [`LOOK_BACK`] before them
    /// and [`LOOK_AHEAD`] after. A chunk may be short.
    pub fn encode(&mut self, samples: &[f32], workspace: &mut Workspace, scores: &mut Scores) {
        let frames = (samples.len() - LOOK_BACK - LOOK_AHEAD) / FRAME;
        self.embed(samples, frames, workspace);
        self.run_layers(frames, workspace);
        self.score(frames, workspace, scores);
        self.frames += frames;
    }

    /// Resets the stream, and scores a whole recording.
    pub fn hear(&mut self, samples: &[f32], workspace: &mut Workspace) -> Scores {
        let (mut scores, length) = (Scores::new(self.inventory.units()), samples.len().next_multiple_of(FRAME));
        let mut padded = [&[0.0; LOOK_BACK], samples].concat();
        padded.resize(LOOK_BACK + length + LOOK_AHEAD, 0.0);
        self.reset();
        for start in (0..length).step_by(self.chunk * FRAME) {
            let end = length.min(start + self.chunk * FRAME);
            self.encode(&padded[start..LOOK_BACK + end + LOOK_AHEAD], workspace, &mut scores);
        }
        scores
    }

    /// Log-mel, the two convolutions, pooling and positions. Leaves `[frames, width]` in the workspace's state.
    fn embed(&mut self, samples: &[f32], frames: usize, Workspace { log_mel, state, scratch, .. }: &mut Workspace) {
        let AcousticModel { width, convolutions: [first, second], pool, .. } = &*self.model;
        let (width, multiplier) = (*width, &mut scratch.multiplier);
        self.peak = samples.iter().fold(self.peak, |peak, sample| peak.max(sample.abs()));
        let mel = &mut state[..(4 * frames + 2) * BANDS];
        log_mel.streaming(samples, (TARGET_PEAK / self.peak).clamp(1.0, MAX_GAIN), mel);
        multiplier.load(unfold(mel, BANDS, 1, &mut scratch.wide), 3 * BANDS);
        Gelu {}.map_mut(multiplier.apply(first, &mut state[width..]));

        let convolved = &mut state[..(4 * frames + 1) * width];
        convolved[..width].copy_from_slice(&self.convolved);
        self.convolved.copy_from_slice(&convolved[4 * frames * width..]);
        let pairs = multiplier.load(unfold(convolved, width, 2, &mut scratch.wide), 3 * width).apply(second, state);
        Gelu {}.map_mut(pairs);
        multiplier.load(pairs, 2 * width).apply(pool, state);

        add_positions(&mut state[..frames * width], width, self.frames);
    }

    /// The transformer layers: self-attention and a causal convolution of the same input, and then feed-forward.
    fn run_layers(&mut self, frames: usize, Workspace { state, embeddings, scratch, scores, .. }: &mut Workspace) {
        let width = self.model.width;
        let state = &mut state[..frames * width];
        for (depth, (layer, LayerCache { memory, normalised })) in
            self.model.layers.iter().zip(&mut self.layers).enumerate()
        {
            layer.attention.begin(state, scratch);
            normalised[(TAPS - 1) * width..][..state.len()].copy_from_slice(&scratch.narrow[..state.len()]);
            let rows = scratch.multiplier.apply(&layer.attention.key_value, &mut scratch.wide).chunks_exact(2 * width);
            for (frame, row) in rows.enumerate() {
                memory.set(REGISTERS + (self.frames + frame) % (self.left_context + self.chunk), row);
            }
            scratch.attended += memory.attend(&scratch.queries[..state.len()], scores, &mut scratch.narrow);
            layer.attention.end(state, scratch);

            for (row, window) in state.chunks_exact_mut(width).zip(normalised.windows(TAPS * width).step_by(width)) {
                for (inputs, taps) in window.chunks_exact(width).zip(layer.taps.chunks_exact(width)) {
                    row.iter_mut().zip(inputs).zip(taps).for_each(|((sum, input), tap)| *sum += input * tap);
                }
            }
            normalised.copy_within(state.len()..state.len() + (TAPS - 1) * width, 0);
            layer.feed_forward.apply(state, scratch);
            if depth == EMBEDDING_LAYER {
                embeddings.clear();
                embeddings.extend_from_slice(state);
            }
        }
    }

    /// The output layer. Adds two steps to `scores` for each frame.
    fn score(&self, frames: usize, Workspace { state, scratch, .. }: &mut Workspace, scores: &mut Scores) {
        let model = &*self.model;
        let normalised = model.norm.apply(&state[..frames * model.width], &mut scratch.narrow);
        let logits = scratch.multiplier.load(normalised, model.width).apply(&model.head, &mut scratch.wide);
        for step in logits.chunks_exact_mut(2 * OUTPUTS) {
            let own = &mut step[self.inventory as usize * OUTPUTS..][..self.inventory.units()];
            if self.inventory == Inventory::Mandarin {
                let tones = &mut own[OUTPUTS - TONES..];
                let floor = tones.iter().copied().fold(f32::MIN, f32::max) - MAX_TONE_PENALTY;
                tones.iter_mut().for_each(|tone| *tone = tone.max(floor));
            }
            scores.push(own);
        }
    }
}

/// Adds the sinusoidal positional encoding to `state`, whose first row is frame `first_frame` of the stream.
fn add_positions(state: &mut [f32], width: usize, first_frame: usize) {
    let frequency_ratio = 10_000f32.powf(-1.0 / (width / 2 - 1) as f32);
    for (frame, row) in state.chunks_exact_mut(width).enumerate() {
        let (sines, cosines) = row.split_at_mut(width / 2);
        let mut angle = (2 * ((first_frame + frame) % POSITIONS)) as f32;
        for (sine, cosine) in sines.iter_mut().zip(cosines) {
            let (own_sine, own_cosine) = angle.sin_cos();
            *sine += own_sine;
            *cosine += own_cosine;
            angle *= frequency_ratio;
        }
    }
}
