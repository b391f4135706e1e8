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
/// Frames before its chunk that a frame attends to; and the same where only a phrase is heard, for half the memory.
const LEFT: usize = 96;
const LEFT_IN_PHRASE: usize = 34;
/// Samples before a frame that the convolutions read.
pub const LOOK_BACK: usize = HOP + WINDOW / 2;
/// Samples after it.
pub const LOOK_AHEAD: usize = WINDOW / 2;
/// Positions wrap after so many frames.
const POSITIONS: usize = 750;

/// The model was trained on speech from -52 dBFS up, so fainter sound is raised toward this peak, by at most this
/// factor.
const LEAST_PEAK: f32 = 0.05;
const MAX_GAIN: f32 = 30.0;
/// A tone scores at most this much under the best tone: sandhi and accents change tones freely.
const OTHER_TONE: f32 = 4.0;
const TONES: usize = 5;

/// Working memory for one thread. It holds nothing of a stream between calls.
pub struct Workspace {
    log_mel: LogMel,
    state: Vec<f32>,
    embeddings: Vec<f32>,
    pub(super) scratch: Scratch,
    pub(super) scores: Vec<f32>,
}

impl Workspace {
    /// The work that has been done in it.
    pub fn multiply_adds(&self) -> u64 {
        self.scratch.multiply_adds()
    }

    /// What the second layer made of the last chunk: `[frames, width]`. It still holds how the voice sounds, which the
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
            scores: memory(&[], LEFT, self.width).scratch(),
        }
    }
}

/// A layer's memory, with only its `registers` in it, and room for `left` frames and a chunk.
pub(super) fn memory(registers: &[f32], left: usize, width: usize) -> Memory {
    let mut memory = Memory::new(REGISTERS + left + CHUNK, width);
    registers.chunks_exact(2 * width).enumerate().for_each(|(position, row)| memory.set(position, row));
    memory
}

/// What one layer keeps of the frames before a chunk.
struct Past {
    /// The registers, then a ring of frames.
    memory: Memory,
    /// The convolution's input: `TAPS - 1` rows, and room for a chunk after them.
    normalised: Vec<f32>,
}

/// One stream of sound, on its way through the model.
pub struct Stream {
    model: Arc<AcousticModel>,
    inventory: Inventory,
    chunk: usize,
    left: usize,
    /// The first convolution's latest row.
    convolved: Vec<f32>,
    layers: Vec<Past>,
    frames: usize,
    peak: f32,
}

impl Stream {
    /// A stream that has had no sound.
    pub fn new(model: Arc<AcousticModel>, inventory: Inventory) -> Self {
        Self::attending_to(LEFT, model, inventory)
    }

    /// The same for sounds of under two seconds.
    pub fn for_phrases(model: Arc<AcousticModel>, inventory: Inventory) -> Self {
        Self::attending_to(LEFT_IN_PHRASE, model, inventory)
    }

    fn attending_to(left: usize, model: Arc<AcousticModel>, inventory: Inventory) -> Self {
        let past = |layer: &super::Layer| Past {
            memory: memory(&layer.registers, left, model.width),
            normalised: vec![0.0; (TAPS - 1 + CHUNK) * model.width],
        };
        let mut stream = Self {
            inventory,
            chunk: CHUNK,
            left,
            convolved: vec![0.0; model.width],
            layers: model.layers.iter().map(past).collect(),
            frames: 0,
            peak: 0.0,
            model,
        };
        stream.reset();
        stream
    }

    /// The same with shorter chunks, of 4 frames or more.
    pub fn with_chunk(self, frames: usize) -> Self {
        Self { chunk: frames.min(CHUNK), ..self }
    }

    /// Forgets all sound.
    pub fn reset(&mut self) {
        self.convolved.fill(0.0);
        for past in &mut self.layers {
            past.memory.positions = REGISTERS;
            past.normalised.fill(0.0);
        }
        (self.frames, self.peak) = (0, 0.0);
    }

    /// Encodes one chunk, and adds its steps to `scores`. `samples` holds its frames, with [`LOOK_BACK`] before them
    /// and [`LOOK_AHEAD`] after. A chunk may be short.
    pub fn encode(&mut self, samples: &[f32], workspace: &mut Workspace, scores: &mut Scores) {
        let frames = (samples.len() - LOOK_BACK - LOOK_AHEAD) / FRAME;
        self.embed(samples, frames, workspace);
        self.transform(frames, workspace);
        self.score(frames, workspace, scores);
        self.frames += frames;
    }

    /// The scores of a recording, from a fresh start.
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
        log_mel.streaming(samples, (LEAST_PEAK / self.peak).clamp(1.0, MAX_GAIN), mel);
        multiplier.load(unfold(mel, BANDS, 1, &mut scratch.wide), 3 * BANDS);
        Gelu {}.map_mut(multiplier.apply(first, &mut state[width..]));

        let convolved = &mut state[..(4 * frames + 1) * width];
        convolved[..width].copy_from_slice(&self.convolved);
        self.convolved.copy_from_slice(&convolved[4 * frames * width..]);
        let pairs = multiplier.load(unfold(convolved, width, 2, &mut scratch.wide), 3 * width).apply(second, state);
        Gelu {}.map_mut(pairs);
        multiplier.load(pairs, 2 * width).apply(pool, state);

        let slowing = 10_000f32.powf(-1.0 / (width / 2 - 1) as f32);
        for (frame, row) in state.chunks_exact_mut(width).take(frames).enumerate() {
            let (sines, cosines) = row.split_at_mut(width / 2);
            let mut angle = (2 * ((self.frames + frame) % POSITIONS)) as f32;
            for (sine, cosine) in sines.iter_mut().zip(cosines) {
                let (own_sine, own_cosine) = angle.sin_cos();
                (*sine, *cosine, angle) = (*sine + own_sine, *cosine + own_cosine, angle * slowing);
            }
        }
    }

    fn transform(&mut self, frames: usize, Workspace { state, embeddings, scratch, scores, .. }: &mut Workspace) {
        let width = self.model.width;
        let state = &mut state[..frames * width];
        for (depth, (layer, Past { memory, normalised })) in self.model.layers.iter().zip(&mut self.layers).enumerate()
        {
            layer.attention.begin(state, scratch);
            normalised[(TAPS - 1) * width..][..state.len()].copy_from_slice(&scratch.narrow[..state.len()]);
            let rows = scratch.multiplier.apply(&layer.attention.key_value, &mut scratch.wide).chunks_exact(2 * width);
            for (frame, row) in rows.enumerate() {
                memory.set(REGISTERS + (self.frames + frame) % (self.left + self.chunk), row);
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
            if depth == 1 {
                embeddings.clear();
                embeddings.extend_from_slice(state);
            }
        }
    }

    fn score(&self, frames: usize, Workspace { state, scratch, .. }: &mut Workspace, scores: &mut Scores) {
        let model = &*self.model;
        let normalised = model.norm.apply(&state[..frames * model.width], &mut scratch.narrow);
        let logits = scratch.multiplier.load(normalised, model.width).apply(&model.head, &mut scratch.wide);
        for step in logits.chunks_exact_mut(2 * OUTPUTS) {
            let own = &mut step[self.inventory as usize * OUTPUTS..][..self.inventory.units()];
            if self.inventory == Inventory::Mandarin {
                let tones = &mut own[OUTPUTS - TONES..];
                let floor = tones.iter().copied().fold(f32::MIN, f32::max) - OTHER_TONE;
                tones.iter_mut().for_each(|tone| *tone = tone.max(floor));
            }
            scores.push(own);
        }
    }
}
