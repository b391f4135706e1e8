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
pub(super) mod survey;
mod timing;
pub(super) mod vocabulary;

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use self::decoder::Decoder;
use self::encoder::Encoder;
use self::linear::Kernel;
use self::search::{BEAMS, Goal, MAX_ROWS, MAX_TOKENS, Node, Path, TokenTree, search};
use self::vocabulary::{Selection, Vocabulary};
use super::mel::HOP;
use super::store::{Archive, ModelError, Shape};
use super::{Constraint, Lead, NBest, Opening, Recogniser, Unconstrained};
use crate::audio::MAX_UTTERANCE;

pub(super) use self::attention::HEAD;

/// Encoder frames in the 30 s that Whisper was trained on.
const FULL_WINDOW: usize = 1500;
/// Samples in one encoder frame (20 ms).
const FRAME: usize = 2 * HOP;
/// Frames of real padding between the speech and the stored silence.
const PADDING: usize = 8;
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
    language: String,
    archive: Archive,
}

impl Whisper {
    /// Loads a prepared model to recognise `language`, a code such as `en`.
    /// `words`, in lower case, are those that it must be able to spell well however rare they are.
    pub fn load(archive: Archive, language: &str, words: &[String]) -> Result<Self, ModelError> {
        let mut whisper =
            Self::without_silence(archive, Selection::For(language, words), MAX_UTTERANCE / FRAME + PADDING)?;
        whisper.set_language(language)?;
        for (layer, silence) in whisper.silence.iter_mut().enumerate() {
            *silence = whisper.archive.read_exactly(
                &format!("silence.{layer}"),
                attention::silence_positions().count() * 2 * whisper.shape.width,
            )?;
        }
        Ok(whisper)
    }

    fn without_silence(archive: Archive, selection: Selection, max_frames: usize) -> Result<Self, ModelError> {
        let (kernel, shape) = (Kernel::new(), archive.shape()?);
        let vocabulary = Vocabulary::load(&archive, &shape, selection)?;
        Ok(Self {
            encoder: Encoder::load(&archive, &kernel, &shape, max_frames)?,
            decoder: Decoder::load(&archive, &kernel, &shape, &vocabulary.ids, max_frames)?,
            vocabulary,
            silence: vec![Vec::new(); shape.encoder_layers + shape.decoder_layers],
            shape,
            prompt: Vec::new(),
            max_frames,
            frames: 0,
            language: String::new(),
            archive,
        })
    }

    fn set_language(&mut self, language: &str) -> Result<(), ModelError> {
        self.prompt = self.shape.prompt(language)?.into_iter().map(|id| self.vocabulary.control(id)).collect();
        self.language = language.to_owned();
        Ok(())
    }

    /// The logits after the prompt and after each of `tokens`, on the full 30 s window as stock
    /// Whisper computes them. For comparing the forward pass with other implementations.
    pub fn full_window_logits(
        archive: Archive,
        language: &str,
        samples: &[f32],
        tokens: &[u32],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut whisper = Self::without_silence(archive, Selection::All, FULL_WINDOW)?;
        whisper.set_language(language)?;
        whisper.encode(samples, FULL_WINDOW, |_| {});
        let last = whisper.begin(tokens);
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
    fn begin(&mut self, lead: &[u32]) -> Node {
        self.decoder.clear();
        let tokens = self.prompt.iter().chain(lead).enumerate();
        let tokens: Vec<_> = tokens.map(|(node, token)| (node.checked_sub(1), *token)).collect();
        for batch in tokens.chunks(MAX_ROWS) {
            self.decoder.grow(batch);
        }
        tokens.len() - 1
    }

    fn timed(&self, path: &Path, root: Node) -> super::Hypothesis {
        // The prompt's last but one token looks at what precedes the speech; the lead's nodes follow it.
        let before = self.prompt.len() - 2..root;
        let nodes = before.clone().chain(path.steps.iter().map(|step| step.from));
        let mut starts = timing::align(&nodes.map(|node| self.decoder.gaze(node)).collect::<Vec<_>>());
        starts.iter_mut().for_each(|start| *start = start.saturating_add_signed(-timing::lag(&self.shape)));
        timing::into_words(path, &starts[before.len()..], self.frames - PADDING, &self.vocabulary)
    }
}

impl Recogniser for Whisper {
    fn learn(&mut self, words: &[String]) -> Result<(), ModelError> {
        let vocabulary = Vocabulary::load(&self.archive, &self.shape, Selection::For(&self.language, words))?;
        self.decoder.choose_among(&self.archive, &Kernel::new(), &vocabulary.ids)?;
        self.vocabulary = vocabulary;
        self.set_language(&self.language.clone())
    }

    fn multiply_adds(&self) -> u64 {
        self.encoder.scratch.multiply_adds() + self.decoder.multiply_adds()
    }

    fn listen(&mut self, samples: &[f32]) {
        self.encode(samples, (samples.len().div_ceil(FRAME) + PADDING).min(self.max_frames), |_| {});
    }

    fn opening<C: Constraint>(&mut self, phrase: &C, floor: f32) -> Option<Opening> {
        let root = self.begin(&[]);
        let found = search(&mut self.decoder, &self.vocabulary, phrase, root, MAX_OPENING, Goal::Opening { floor });
        let best = found.held.first().filter(|path| path.score >= floor)?;
        Some(Opening { score: best.score, tokens: best.steps.iter().map(|step| step.token).collect() })
    }

    fn ends_after(&mut self, opening: &Opening) -> bool {
        let root = self.begin(&opening.tokens);
        let found = search(
            &mut self.decoder,
            &self.vocabulary,
            &Unconstrained,
            root,
            3,
            Goal::Sentence { at_least: 0, beams: 0 },
        );
        let is_spoken = |token| String::from_utf8_lossy(self.vocabulary.bytes(token)).contains(char::is_alphanumeric);
        let ends = found.free.steps.last().is_some_and(|step| step.token == self.vocabulary.end());
        ends && !found.free.steps.iter().any(|step| is_spoken(step.token))
    }

    fn transcribe<C: Constraint>(&mut self, words: &C, lead: Lead, is_thorough: bool) -> NBest {
        let (root, at_least) = match lead {
            Lead::None => (self.begin(&[]), 0),
            Lead::Perhaps(opening) => (self.begin(&opening.tokens), 0),
            // A comma, and a word.
            Lead::Before(opening) => (self.begin(&opening.tokens), 2),
        };
        let no_speech = Softmax::new_mut(self.decoder.logits(&[0])).dispatch()
            [self.vocabulary.control(self.shape.no_speech) as usize];
        // Nobody says more than a token in 60 ms, even in characters that take three.
        let max_steps = (self.frames / 3 + 4).min(MAX_TOKENS - root - 2);
        let found = search(
            &mut self.decoder,
            &self.vocabulary,
            words,
            root,
            max_steps,
            Goal::Sentence { at_least, beams: BEAMS[usize::from(is_thorough)] },
        );
        NBest {
            // Whisper repeats itself only where it has lost the sound.
            held: found.held.iter().filter(|path| !path.has_looped()).map(|path| self.timed(path, root)).collect(),
            free: self.timed(&found.free, root),
            free_loops: found.free.loops(),
            no_speech,
            mean_token_score: found.free.score / found.free.steps.len() as f32,
        }
    }
}
