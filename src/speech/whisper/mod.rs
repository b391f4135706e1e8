//! Whisper in int8, made light enough for a small board. It gives a second opinion on an utterance.
//!
//! Only the speech is encoded: stored keys and values of silence stand in for the rest of the 30 s window. On that one
//! encoding it can [rescore](Whisper::rescore) given texts, and [transcribe](Whisper::transcribe) both freely and under
//! a [`Constraint`]. The weights come from an [`Archive`], the cache file that is prepared once from a checkpoint.

pub(super) mod archive;
pub(super) mod checkpoint;
mod constraint;
mod decoder;
mod embeddings;
mod encoder;
mod path;
mod precompute;
pub(super) mod prepare;
mod rescoring;
mod search;
mod shape;
mod silence;
mod token_tree;
mod tokeniser;
mod vocabulary;

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

pub use self::archive::Archive;
pub use self::constraint::{Constraint, Ending, GreedyOnly};
use self::decoder::Decoder;
use self::embeddings::Embeddings;
use self::encoder::Encoder;
use self::path::Path;
pub use self::rescoring::TextScore;
use self::search::search;
pub use self::shape::Shape;
use self::token_tree::{MAX_ROWS, MAX_TOKENS, Node, TokenTree};
use self::tokeniser::Tokeniser;
use self::vocabulary::{Selection, Vocabulary};
use super::ModelError;
use super::mel::HOP;
use crate::audio::MAX_UTTERANCE;

/// Encoder frames in the 30 s that Whisper was trained on.
const FULL_WINDOW: usize = 1500;
/// Positions that the decoder has embeddings for.
const TEXT_POSITIONS: usize = 448;
/// Samples in one encoder frame (20 ms).
const FRAME: usize = 2 * HOP;
/// Frames of real padding between the speech and the stored silence.
const PADDING: usize = 8;

/// The model, with all its working memory.
pub struct Whisper {
    encoder: Encoder,
    decoder: Decoder,
    vocabulary: Vocabulary,
    tokeniser: Tokeniser,
    /// Stored keys and values of each encoder layer, then of each decoder layer's cross-attention.
    silence: Vec<Vec<f32>>,
    shape: Shape,
    prompt: Vec<u32>,
    max_frames: usize,
    /// Encoder frames of the sound that was last encoded.
    frames: usize,
    language: String,
    archive: Archive,
}

/// Some of the model's tokens, in each form that it needs them in.
struct Tokens {
    vocabulary: Vocabulary,
    tokeniser: Tokeniser,
    embeddings: Embeddings,
}

impl Whisper {
    /// Loads a prepared model to recognise `language`, a code such as `en`.
    /// `words`, in lower case, are those that it must be able to spell well however rare they are.
    pub fn load(archive: Archive, language: &str, words: &[String]) -> Result<Self, ModelError> {
        let mut whisper =
            Self::without_silence(archive, Selection::For(language, words), MAX_UTTERANCE / FRAME + PADDING)?;
        whisper.set_language(language)?;
        for (layer, silence) in whisper.silence.iter_mut().enumerate() {
            *silence = whisper
                .archive
                .read_exactly(&format!("silence.{layer}"), silence::positions().count() * 2 * whisper.shape.width)?;
        }
        Ok(whisper)
    }

    fn without_silence(archive: Archive, selection: Selection, max_frames: usize) -> Result<Self, ModelError> {
        let shape = archive.shape()?;
        let vocabulary = Vocabulary::load(&archive, &shape, selection)?;
        Ok(Self {
            encoder: Encoder::load(&archive, &shape, max_frames)?,
            decoder: Decoder::load(&archive, &shape, &vocabulary.ids, max_frames)?,
            tokeniser: Tokeniser::new(&vocabulary),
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
        let last = whisper.feed_prompt(tokens);
        Ok((last - tokens.len()..=last).map(|node| whisper.decoder.logits(&[node]).to_vec()).collect())
    }

    /// Runs the encoder, and hands its output to the decoder. `observe` is called with each layer's keys and values.
    fn encode(&mut self, samples: &[f32], frames: usize, mut observe: impl FnMut(&[f32])) {
        let (encoder_silence, decoder_silence) = self.silence.split_at(self.shape.encoder_layers);
        self.encoder.run(samples, frames, encoder_silence, &mut observe);
        let scratch = &mut self.encoder.scratch;
        self.decoder.set_audio(&mut scratch.multiplier, &mut scratch.wide, decoder_silence, observe);
        self.frames = frames;
    }

    /// Feeds the prompt and `prefix` as nodes 0, 1, 2 and so on, and returns the last.
    fn feed_prompt(&mut self, prefix: &[u32]) -> Node {
        self.decoder.truncate(0);
        let tokens = self.prompt.iter().chain(prefix).enumerate();
        let tokens: Vec<_> = tokens.map(|(node, token)| (node.checked_sub(1), *token)).collect();
        for batch in tokens.chunks(MAX_ROWS) {
            self.decoder.grow(batch);
        }
        tokens.len() - 1
    }

    /// Replaces the `words` that were given to [`load`](Self::load).
    pub fn learn(&mut self, words: &[String]) -> Result<(), ModelError> {
        let tokens = self.read_tokens(Selection::For(&self.language, words))?;
        self.swap_tokens(tokens).map(drop)
    }

    /// Runs `work` on the sound that it last [listened](Self::listen) to, with the whole vocabulary in place of the
    /// common tokens. `work` is given the probability that there is no speech.
    ///
    /// The whole vocabulary is loaded for this call only. Loading takes less time than the work, and keeping it would
    /// take twice the memory of the rest of the decoder.
    pub fn with_all_tokens(&mut self, work: impl FnOnce(&mut Self, f32)) -> Result<(), ModelError> {
        let common = self.swap_tokens(self.read_tokens(Selection::Spoken)?)?;
        let no_speech = self.no_speech();
        work(self, no_speech);
        self.swap_tokens(common).map(drop)
    }

    fn read_tokens(&self, selection: Selection) -> Result<Tokens, ModelError> {
        let vocabulary = Vocabulary::load(&self.archive, &self.shape, selection)?;
        let embeddings = Embeddings::load(&self.archive, &vocabulary.ids, self.shape.width)?;
        Ok(Tokens { tokeniser: Tokeniser::new(&vocabulary), vocabulary, embeddings })
    }

    /// Starts to use these tokens, and returns the old ones.
    fn swap_tokens(&mut self, Tokens { vocabulary, tokeniser, embeddings }: Tokens) -> Result<Tokens, ModelError> {
        let old = Tokens {
            vocabulary: std::mem::replace(&mut self.vocabulary, vocabulary),
            tokeniser: std::mem::replace(&mut self.tokeniser, tokeniser),
            embeddings: self.decoder.replace_embeddings(embeddings),
        };
        self.set_language(&self.language.clone()).map(|()| old)
    }

    /// The multiply-adds that it has done so far.
    pub fn multiply_adds(&self) -> u64 {
        self.encoder.scratch.multiply_adds() + self.decoder.multiply_adds()
    }

    /// Encodes `samples`, for the methods below. Returns the probability that they hold no speech.
    pub fn listen(&mut self, samples: &[f32]) -> f32 {
        self.encode(samples, (samples.len().div_ceil(FRAME) + PADDING).min(self.max_frames), |_| {});
        self.no_speech()
    }

    fn no_speech(&mut self) -> f32 {
        self.feed_prompt(&[]);
        Softmax::new_mut(self.decoder.logits(&[0])).dispatch()[self.vocabulary.control(self.shape.no_speech) as usize]
    }

    /// How well each text fits the sound, in one teacher-forced pass.
    pub fn rescore(&mut self, texts: &[String]) -> Vec<TextScore> {
        let root = self.prompt.len() - 1;
        self.decoder.truncate(root + 1);
        rescoring::rescore(&self.tokeniser, &mut self.decoder, root, texts)
    }

    /// The greedy transcript, and then the best few that obey `words`. Any that repeats itself is left out.
    pub fn transcribe(&mut self, words: &impl Constraint) -> Vec<String> {
        let root = self.prompt.len() - 1;
        self.decoder.truncate(root + 1);
        // Nobody says more than a token in 60 ms, even in characters that take three.
        let max_steps = (self.frames / 3 + 4).min(MAX_TOKENS - root - 2);
        let found = search(&mut self.decoder, &self.vocabulary, words, root, max_steps);
        let text = |path: &Path| {
            let bytes: Vec<u8> =
                path.steps.iter().flat_map(|step| self.vocabulary.bytes(step.token)).copied().collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        // Whisper repeats itself only where it no longer follows the sound.
        [&found.greedy].into_iter().chain(&found.constrained).filter(|path| !path.has_looped()).map(text).collect()
    }
}
