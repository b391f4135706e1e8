//! The tokens that the decoder chooses among, and their bytes.
//!
//! Most of Whisper's 52,000 tokens belong to other languages, and scoring them would be most of a step's work. So only
//! the language's common tokens and the substrings of the wanted words are kept, and renumbered. The search walks
//! bytes, so it never has to split text into tokens.

use std::collections::{HashMap, HashSet};

use super::{Archive, Shape};
use crate::speech::ModelError;

/// How many of a language's commonest tokens are kept.
pub const COMMON_TOKENS: usize = 4000;

pub struct Vocabulary {
    bytes: Vec<u8>,
    /// Where each text token starts in `bytes`, and where the last one ends.
    offsets: Vec<u32>,
    /// Whisper's own id of each token, in order: the text tokens, the end, and those that control the model.
    pub ids: Vec<u32>,
}

/// Which text tokens to keep.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// Every one, with Whisper's own numbering.
    All,
    /// Every one that can be speech, for a transcript of any words.
    Spoken,
    /// The common ones of a language, if the cache lists them, and the substrings of these words.
    For(&'a str, &'a [String]),
}

impl Vocabulary {
    pub fn load(archive: &Archive, shape: &Shape, selection: Selection) -> Result<Self, ModelError> {
        let (bytes, offsets): (Vec<u8>, Vec<u32>) =
            (archive.read("vocabulary.bytes")?, archive.read("vocabulary.offsets")?);
        let is_control = |id: &u32| (offsets.len() as u32 - 1..=shape.no_speech + 1).contains(id);
        if offsets.last() != Some(&(bytes.len() as u32))
            || !offsets.is_sorted()
            || !shape.prompts.values().flatten().chain([&shape.no_speech]).all(is_control)
        {
            return Err(archive.damaged("its vocabulary does not fit together"));
        }
        let all = Self { bytes, offsets, ids: Vec::new() };
        let mut kept = vec![true; all.end() as usize];
        let set = |kept: &mut [bool], id: u32, keep| {
            if let Some(slot) = kept.get_mut(id as usize) {
                *slot = keep;
            }
        };
        if let Selection::For(language, words) = selection {
            let common = format!("common.{language}");
            if archive.length(&common).is_ok() {
                let substrings = substrings(words);
                for (id, kept) in kept.iter_mut().enumerate() {
                    let text = all.bytes(id as u32).trim_ascii();
                    *kept = text.len() <= 1 || substrings.contains(text.to_ascii_lowercase().as_slice());
                }
                archive.read::<u32>(&common)?.into_iter().take(COMMON_TOKENS).for_each(|id| set(&mut kept, id, true));
            }
        }
        if !matches!(selection, Selection::All) {
            // Brackets, musical notes and the like are never speech.
            shape.suppressed.iter().for_each(|id| set(&mut kept, *id, false));
        }
        let text_ids = (0..all.end()).filter(|id| kept[*id as usize]);
        let (bytes, offsets) = concatenate(text_ids.clone().map(|id| all.bytes(id).iter().copied()));
        Ok(Self { bytes, offsets, ids: text_ids.chain(all.end()..=shape.no_speech + 1).collect() })
    }

    #[cfg(test)]
    pub fn of(tokens: &[&str]) -> Self {
        let (bytes, offsets) = concatenate(tokens.iter().map(|token| token.bytes()));
        Self { bytes, offsets, ids: Vec::new() }
    }

    /// Our number for one of Whisper's control tokens, all of which are kept.
    pub fn control(&self, id: u32) -> u32 {
        self.end() + id - self.ids[self.end() as usize]
    }

    /// The token that ends the text. Those before it are text, and those after it are control tokens.
    pub fn end(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    /// A token's text. Empty for a control token.
    pub fn bytes(&self, token: u32) -> &[u8] {
        match self.offsets.get(token as usize..token as usize + 2) {
            Some(&[start, end]) => &self.bytes[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// Every substring of every word.
fn substrings(words: &[String]) -> HashSet<&[u8]> {
    words.iter().flat_map(|word| (1..=word.len()).flat_map(|length| word.as_bytes().windows(length))).collect()
}

/// The bytes and offsets of the tokens before `end`, from the content of a `vocab.json`.
/// That file writes each unprintable byte as a character from U+0100 up.
pub fn decode(tokens: &HashMap<String, u32>, end: u32) -> (Vec<u8>, Vec<u32>) {
    let unprintable: Vec<u8> = (0..=255).filter(|byte| !matches!(byte, 33..=126 | 161..=172 | 174..=255)).collect();
    let to_byte = |c: char| u8::try_from(c).ok().or_else(|| unprintable.get(c as usize - 256).copied());
    let mut texts = vec![""; end as usize];
    for (text, &token) in tokens.iter().filter(|(_, token)| **token < end) {
        texts[token as usize] = text;
    }
    concatenate(texts.into_iter().map(|text| text.chars().filter_map(to_byte)))
}

fn concatenate(tokens: impl Iterator<Item = impl Iterator<Item = u8>>) -> (Vec<u8>, Vec<u32>) {
    let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
    for token in tokens {
        bytes.extend(token);
        offsets.push(bytes.len() as u32);
    }
    (bytes, offsets)
}
