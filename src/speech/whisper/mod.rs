//! Whisper in int8, made light enough for a small board.
//!
//! Only the speech is encoded: stored keys and values of silence stand for the rest of the 30 s
//! window. The search is held to a [`Constraint`] beside a free path. A phrase at the start is a score.

mod attention;
mod block;
mod decoder;
mod encoder;
mod linear;
mod search;
mod timing;
pub(super) mod vocabulary;

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use self::attention::silence_positions;
use self::decoder::Decoder;
use self::encoder::Encoder;
use self::linear::Kernel;
use self::search::{Goal, MAX_ROWS, MAX_TOKENS, Node, Path, TokenTree, search};
use self::vocabulary::Vocabulary;
use super::mel::HOP;
use super::store::{Archive, ModelError, Shape};
use super::{Constraint, NBest, Opening, Recogniser};
use crate::audio::MAX_UTTERANCE;

pub(super) use self::attention::HEAD;

/// Encoder frames in the 30 s that Whisper was trained on.
const FULL_WINDOW: usize = 1500;
/// Samples in one encoder frame (20 ms).
const FRAME: usize = 2 * HOP;
/// Frames of real padding between the speech and the stored silence.
const PADDING: usize = 25;
/// The most tokens that an opening phrase may take.
const MAX_OPENING: usize = 16;

/// The name of the int8 kernel that this processor runs.
pub fn kernel_name() -> String {
    Kernel::new().kernel_name().to_owned()
}

/// The recogniser, with all its working memory.
pub struct Whisper {
    encoder: Encoder,
    decoder: Decoder,
    vocabulary: Vocabulary,
    /// Stored keys and values of each encoder layer, then of each decoder layer's cross-attention.
    silence: Vec<Vec<f32>>,
    shape: Shape,
    prompt: Vec<u32>,
    max_frames: usize,
    frames: usize,
}

impl Whisper {
    /// Loads a prepared model to recognise `language`, a code such as `en`.
    pub fn load(archive: Archive, language: &str) -> Result<Self, ModelError> {
        let shape = archive.shape()?;
        let layers = shape.encoder_layers + shape.decoder_layers;
        let silence = (0..layers).map(|layer| archive.read(&format!("silence.{layer}"))).collect::<Result<_, _>>()?;
        let prompt = shape.prompt(language)?;
        Ok(Self { silence, prompt, ..Self::without_silence(archive, shape, MAX_UTTERANCE / FRAME + PADDING)? })
    }

    fn without_silence(archive: Archive, shape: Shape, max_frames: usize) -> Result<Self, ModelError> {
        let kernel = Kernel::new();
        Ok(Self {
            encoder: Encoder::load(&archive, &kernel, &shape, max_frames)?,
            vocabulary: Vocabulary::load(&archive, &shape)?,
            decoder: Decoder::load(archive, &kernel, &shape, max_frames)?,
            silence: vec![Vec::new(); shape.encoder_layers + shape.decoder_layers],
            shape,
            prompt: Vec::new(),
            max_frames,
            frames: 0,
        })
    }

    /// Runs a full window of digital silence, and returns the keys and values to store for each layer.
    pub(super) fn record_silence(archive: Archive) -> Result<Vec<Vec<f32>>, ModelError> {
        let shape = archive.shape()?;
        let row = 2 * shape.width;
        let mut layers = Vec::new();
        Self::without_silence(archive, shape, FULL_WINDOW)?.encode(&[], FULL_WINDOW, |rows| {
            layers.push(silence_positions().flat_map(|at| &rows[at * row..][..row]).copied().collect());
        });
        Ok(layers)
    }

    /// The logits after the prompt and after each of `tokens`, on the full 30 s window as stock
    /// Whisper computes them. For comparing the forward pass with other implementations.
    pub fn full_window_logits(
        archive: Archive,
        language: &str,
        samples: &[f32],
        tokens: &[u32],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let shape = archive.shape()?;
        let mut whisper =
            Self { prompt: shape.prompt(language)?, ..Self::without_silence(archive, shape, FULL_WINDOW)? };
        whisper.encode(samples, FULL_WINDOW, |_| {});
        let last = whisper.begin(tokens)?;
        Ok((last - tokens.len()..=last).map(|node| whisper.decoder.logits(&[node]).to_vec()).collect())
    }

    fn encode(&mut self, samples: &[f32], frames: usize, mut watch: impl FnMut(&[f32])) {
        let (encoder_silence, decoder_silence) = self.silence.split_at(self.shape.encoder_layers);
        self.encoder.run(samples, frames, encoder_silence, &mut watch);
        let scratch = &mut self.encoder.scratch;
        self.decoder.listen(&mut scratch.multiplier, &mut scratch.wide, decoder_silence, watch);
        self.frames = frames;
    }

    /// Feeds the prompt and `lead` as nodes 0, 1, 2 and so on, and returns the last.
    fn begin(&mut self, lead: &[u32]) -> Result<Node, ModelError> {
        self.decoder.clear();
        let tokens = self.prompt.iter().chain(lead).enumerate();
        let tokens: Vec<_> = tokens.map(|(node, token)| (node.checked_sub(1), *token)).collect();
        for batch in tokens.chunks(MAX_ROWS) {
            self.decoder.grow(batch)?;
        }
        Ok(tokens.len() - 1)
    }

    fn timed(&self, path: &Path, root: Node) -> super::Hypothesis {
        // The prompt's last but one token looks at what precedes the speech; the lead's nodes follow it.
        let before = self.prompt.len() - 2..root;
        let nodes = before.clone().chain(path.steps.iter().map(|step| step.from));
        let starts = timing::align(&nodes.map(|node| self.decoder.gaze(node)).collect::<Vec<_>>());
        timing::into_words(path, &starts[before.len()..], self.frames - PADDING, &self.vocabulary)
    }
}

impl Recogniser for Whisper {
    fn listen(&mut self, samples: &[f32]) {
        self.encode(samples, (samples.len().div_ceil(FRAME) + PADDING).min(self.max_frames), |_| {});
    }

    fn opening<C: Constraint>(&mut self, phrase: &C, floor: f32) -> Result<Option<Opening>, ModelError> {
        let root = self.begin(&[])?;
        let found = search(&mut self.decoder, &self.vocabulary, phrase, root, MAX_OPENING, Goal::Opening { floor })?;
        let best = found.held.first().filter(|path| path.score >= floor);
        Ok(best.map(|path| Opening { score: path.score, tokens: path.steps.iter().map(|step| step.token).collect() }))
    }

    fn transcribe<C: Constraint>(&mut self, words: &C, after: Option<&Opening>) -> Result<NBest, ModelError> {
        let root = self.begin(after.map_or(&[], |opening| &opening.tokens))?;
        let no_speech = Softmax::new_mut(self.decoder.logits(&[0])).dispatch()[self.shape.no_speech as usize];
        // Nobody says more than a token in 60 ms, even in characters that take three.
        let max_steps = (self.frames / 3).min(MAX_TOKENS - root - 2);
        let found = search(&mut self.decoder, &self.vocabulary, words, root, max_steps, Goal::Sentence)?;
        Ok(NBest {
            held: found.held.iter().map(|path| self.timed(path, root)).collect(),
            free: self.timed(&found.free, root),
            free_loops: found.free.loops(),
            no_speech,
            mean_token_score: found.free.score / found.free.steps.len() as f32,
        })
    }
}
