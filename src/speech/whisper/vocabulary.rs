//! The bytes of each token. The search walks bytes, so text never has to be split into tokens.

use std::collections::HashMap;

use crate::speech::store::{Archive, ModelError, Shape};

pub struct Vocabulary {
    bytes: Vec<u8>,
    /// Where each text token starts in `bytes`, and where the last one ends.
    offsets: Vec<u32>,
    /// Brackets, musical notes and the like, which are never speech.
    suppressed: Vec<u32>,
}

impl Vocabulary {
    pub fn load(archive: &Archive, shape: &Shape) -> Result<Self, ModelError> {
        Ok(Self {
            bytes: archive.read("vocabulary.bytes")?,
            offsets: archive.read("vocabulary.offsets")?,
            suppressed: shape.suppressed.clone(),
        })
    }

    #[cfg(test)]
    pub fn of(tokens: &[&str]) -> Self {
        let (bytes, offsets) = concatenate(tokens.iter().map(|token| token.bytes()));
        Self { bytes, offsets, suppressed: Vec::new() }
    }

    /// The token that ends the text. Those before it are text, those after it control the model.
    pub fn end(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    /// Empty for a token that is not text.
    pub fn bytes(&self, token: u32) -> &[u8] {
        match self.offsets.get(token as usize..token as usize + 2) {
            Some(&[start, end]) => &self.bytes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The logits of the text tokens and the end, with the suppressed ones ruled out.
    pub fn suppress<'a>(&self, logits: &'a mut [f32]) -> &'a [f32] {
        for &token in &self.suppressed {
            logits[token as usize] = -1e4;
        }
        &logits[..=self.end() as usize]
    }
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
