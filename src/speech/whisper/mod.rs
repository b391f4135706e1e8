//! Whisper in int8, made light enough for a small board. It is the second opinion on an utterance.
//!
//! Only the speech is encoded: stored keys and values of silence stand for the rest of the 30 s window. On that one
//! encoding it scores given texts, and searches for its own, held to a [`Constraint`] beside a free path.

pub(super) mod archive;
pub(super) mod checkpoint;
mod constraint;
mod decoder;
mod embeddings;
mod encoder;
pub(super) mod prepare;
mod rescoring;
mod search;
mod shape;
mod silence;
mod survey;
mod vocabulary;

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

pub use self::archive::Archive;
pub use self::constraint::{Constraint, Ending, FreePathOnly};
use self::decoder::Decoder;
use self::embeddings::Embeddings;
use self::encoder::Encoder;
use self::rescoring::Speller;
pub use self::rescoring::TextScore;
use self::search::{MAX_ROWS, MAX_TOKENS, Node, Path, TokenTree, search};
pub use self::shape::Shape;
use self::vocabulary::{Selection, Vocabulary};
use super::ModelError;
use super::mel::HOP;
use crate::audio::MAX_UTTERANCE;

/// Encoder frames in the 30 s that Whisper was trained on.
const FULL_WINDOW: usize = 1500;
/// Samples in one encoder frame (20 ms).
const FRAME: usize = 2 * HOP;
/// Frames of real padding between the speech and the stored silence.
const PADDING: usize = 8;

/// The model, with all its working memory.
pub struct Whisper {
    encoder: Encoder,
    decoder: Decoder,
    vocabulary: Vocabulary,
    speller: Speller,
    /// Stored keys and values of each encoder layer, then of each decoder layer's cross-attention.
    silence: Vec<Vec<f32>>,
    shape: Shape,
    prompt: Vec<u32>,
    max_frames: usize,
    frames: usize,
    language: String,
    archive: Archive,
}

/// Some of the model's tokens, in each form that it needs them in.
struct Tokens {
    vocabulary: Vocabulary,
    speller: Speller,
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
            speller: Speller::new(&vocabulary),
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
        self.decoder.keep(0);
        let tokens = self.prompt.iter().chain(lead).enumerate();
        let tokens: Vec<_> = tokens.map(|(node, token)| (node.checked_sub(1), *token)).collect();
        for batch in tokens.chunks(MAX_ROWS) {
            self.decoder.grow(batch);
        }
        tokens.len() - 1
    }

    /// Makes `words`, in lower case, the ones that it must spell well however rare they are.
    pub fn learn(&mut self, words: &[String]) -> Result<(), ModelError> {
        let tokens = self.read_tokens(Selection::For(&self.language, words))?;
        self.take_up(tokens).map(drop)
    }

    /// Does `work` on the sound that it last [listened](Self::listen) to, choosing among all tokens and not only the
    /// common ones. They are read for the while: that takes less than the work, and they need twice the memory of the
    /// rest of the decoder. `work` is given the probability that there is no speech.
    pub fn with_all_tokens(&mut self, work: impl FnOnce(&mut Self, f32)) -> Result<(), ModelError> {
        let common = self.take_up(self.read_tokens(Selection::Spoken)?)?;
        let no_speech = self.no_speech();
        work(self, no_speech);
        self.take_up(common).map(drop)
    }

    fn read_tokens(&self, selection: Selection) -> Result<Tokens, ModelError> {
        let vocabulary = Vocabulary::load(&self.archive, &self.shape, selection)?;
        let embeddings = Embeddings::load(&self.archive, &vocabulary.ids, self.shape.width)?;
        Ok(Tokens { speller: Speller::new(&vocabulary), vocabulary, embeddings })
    }

    /// Returns the tokens that it had.
    fn take_up(&mut self, Tokens { vocabulary, speller, embeddings }: Tokens) -> Result<Tokens, ModelError> {
        let old = Tokens {
            vocabulary: std::mem::replace(&mut self.vocabulary, vocabulary),
            speller: std::mem::replace(&mut self.speller, speller),
            embeddings: self.decoder.choose_among(embeddings),
        };
        self.set_language(&self.language.clone()).map(|()| old)
    }

    /// The work that it has done so far.
    pub fn multiply_adds(&self) -> u64 {
        self.encoder.scratch.multiply_adds() + self.decoder.multiply_adds()
    }

    /// Encodes `samples`, for the methods below. Returns the probability that they hold no speech.
    pub fn listen(&mut self, samples: &[f32]) -> f32 {
        self.encode(samples, (samples.len().div_ceil(FRAME) + PADDING).min(self.max_frames), |_| {});
        self.no_speech()
    }

    fn no_speech(&mut self) -> f32 {
        self.begin(&[]);
        Softmax::new_mut(self.decoder.logits(&[0])).dispatch()[self.vocabulary.control(self.shape.no_speech) as usize]
    }

    /// How well each text fits the sound, in one teacher-forced pass.
    pub fn rescore(&mut self, texts: &[String]) -> Vec<TextScore> {
        let root = self.prompt.len() - 1;
        self.decoder.keep(root + 1);
        self.speller.rescore(&mut self.decoder, root, texts)
    }

    /// The free transcript, and then the best few that obey `words`.
    pub fn transcribe(&mut self, words: &impl Constraint) -> Vec<String> {
        let root = self.prompt.len() - 1;
        self.decoder.keep(root + 1);
        // Nobody says more than a token in 60 ms, even in characters that take three.
        let max_steps = (self.frames / 3 + 4).min(MAX_TOKENS - root - 2);
        let found = search(&mut self.decoder, &self.vocabulary, words, root, max_steps);
        let text = |path: &Path| {
            let bytes: Vec<u8> =
                path.steps.iter().flat_map(|step| self.vocabulary.bytes(step.token)).copied().collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        // Whisper repeats itself only where it has lost the sound.
        [&found.free].into_iter().chain(&found.held).filter(|path| !path.has_looped()).map(text).collect()
    }
}
