//! The streaming acoustic model: sound in, scores of sub-syllabic units out, while the person speaks.
//!
//! A *frame* is 40 ms of sound, and gives two CTC *steps* of 20 ms. Frames are encoded a *chunk* at a time. Each
//! attends to its own chunk, to the 96 frames before it, and to 18 *registers*: learnt inputs that stand before all
//! sound. `models/acoustic.md` is the model card.
//!
//! ```
//! use sayso::speech::acoustic::{AcousticModel, Inventory, Size, Stream};
//!
//! let model = AcousticModel::shared(Size::Tiny);
//! let scores = Stream::new(model.clone(), Inventory::English).hear(&[0.0; 16_000], &mut model.workspace());
//! assert_eq!((scores.steps(), scores.greedy().count()), (50, 0));
//! ```

mod stream;

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

pub use self::stream::{CHUNK, FRAME, LOOK_AHEAD, LOOK_BACK, Stream, Workspace};
use super::layers::{Attention, FeedForward, LayerNorm, Linear, Tensors};
use crate::nn::weights::{Weights, release};

/// Mel bands of the input.
const BANDS: usize = 80;
const REGISTERS: usize = 18;
/// The kernel length of each layer's causal depthwise convolution, in frames.
const TAPS: usize = 9;
/// The outputs for one step in one language: as many as the larger inventory has.
const OUTPUTS: usize = 65;

static TINY: &[u8] = include_bytes!("../../../models/acoustic-tiny.safetensors");
static BASE: &[u8] = include_bytes!("../../../models/acoustic-base.safetensors");

/// The models that are built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    /// 8 M weights; 0.22 G multiply-adds for a second of sound.
    Tiny,
    /// 20.5 M weights; 0.55 G multiply-adds for a second of sound.
    Base,
}

/// The sets of units that the models score. Unit 0 of each is the CTC blank.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inventory {
    /// 39 phones.
    English,
    /// Initials, finals, and last the five tones.
    Mandarin,
}

impl Inventory {
    /// How many units it has, the blank included.
    pub const fn units(self) -> usize {
        match self {
            Self::English => 40,
            Self::Mandarin => OUTPUTS,
        }
    }
}

struct Layer {
    attention: Attention,
    /// `[TAPS, width]`
    taps: Vec<f32>,
    feed_forward: FeedForward,
    /// The registers' keys, then values: `[REGISTERS, 2 * width]`
    registers: Vec<f32>,
}

/// The weights, which all streams share.
pub struct AcousticModel {
    width: usize,
    convolutions: [Linear; 2],
    pool: Linear,
    layers: Vec<Layer>,
    norm: LayerNorm,
    head: Linear,
}

impl Tensors for Weights<'static> {
    type Error = Infallible;

    fn floats(&self, name: &str, _: usize) -> Result<Vec<f32>, Infallible> {
        Ok(self.get(name))
    }

    fn bytes(&self, name: &str, _: usize, chunk: usize, take: impl FnMut(&[i8])) -> Result<(), Infallible> {
        bytemuck::cast_slice(self.raw(name)).chunks(chunk).for_each(take);
        release(self.raw(name));
        Ok(())
    }
}

impl AcousticModel {
    /// The model of this size, which is packed for the processor on first use.
    pub fn shared(size: Size) -> Arc<Self> {
        static MODELS: [OnceLock<Arc<AcousticModel>>; 2] = [const { OnceLock::new() }; 2];
        let (file, width, depth) = match size {
            Size::Tiny => (TINY, 384, 4),
            Size::Base => (BASE, 512, 6),
        };
        Arc::clone(MODELS[size as usize].get_or_init(|| {
            let Ok(model) = Self::load(&Weights::new(file), width, depth);
            Arc::new(model)
        }))
    }

    fn load(weights: &Weights<'static>, width: usize, depth: usize) -> Result<Self, Infallible> {
        let linear = |name, outputs, inputs| Linear::load(weights, name, [outputs, inputs]);
        let layer = |index| {
            Ok(Layer {
                attention: Attention::load(weights, &format!("layers.{index}.self_attn"), width)?,
                taps: weights.get(&format!("layers.{index}.taps")),
                feed_forward: FeedForward::load(weights, &format!("layers.{index}"), width)?,
                registers: Vec::new(),
            })
        };
        let mut model = Self {
            width,
            convolutions: [linear("conv1", width, 3 * BANDS)?, linear("conv2", width, 3 * width)?],
            pool: linear("pool", width, 2 * width)?,
            layers: (0..depth).map(layer).collect::<Result<_, Infallible>>()?,
            norm: LayerNorm::load(weights, "layer_norm", width)?,
            head: linear("head", 4 * OUTPUTS, width)?,
        };
        model.store_registers(&mut weights.get("registers"));
        Ok(model)
    }

    /// The registers attend only to each other, so their keys and values are constants.
    fn store_registers(&mut self, state: &mut [f32]) {
        let Workspace { mut scratch, mut scores, .. } = self.workspace();
        for Layer { attention, feed_forward, registers, .. } in &mut self.layers {
            attention.begin(state, &mut scratch);
            *registers = scratch.multiplier.apply(&attention.key_value, &mut scratch.wide).to_vec();
            stream::memory(registers, 0, self.width).attend(
                &scratch.queries[..state.len()],
                &mut scores,
                &mut scratch.narrow,
            );
            attention.end(state, &mut scratch);
            feed_forward.apply(state, &mut scratch);
        }
    }
}
