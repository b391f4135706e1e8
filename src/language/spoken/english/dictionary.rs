//! CMUdict, front-coded, and searched in place in the program's own bytes.

use std::cmp::Ordering;

use crate::nn::weights::Weights;

/// Marks the last byte of an entry.
const LAST: u8 = 0x80;

/// Sorted entries, one for each pronunciation. An entry's first byte counts the letters (high half) and phones (low
/// half) that it shares with the entry before. Its other letters follow, and then its other phones.
pub struct Dictionary {
    entries: &'static [u8],
    /// Where the entries that share nothing start. All of a word's entries are in one block.
    blocks: &'static [[u8; 4]],
}

impl Dictionary {
    /// Borrows the tables from the English file.
    pub fn new(weights: &Weights<'static>) -> Self {
        Self { entries: weights.raw("entries"), blocks: weights.raw("blocks").as_chunks().0 }
    }

    /// All the pronunciations of a word of lower-case letters, in the dictionary's order.
    pub fn get(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let from = |block: &[u8; 4]| &self.entries[u32::from_le_bytes(*block) as usize..];
        let after = self
            .blocks
            .partition_point(|block| from(block)[1..].iter().take_while(|byte| byte.is_ascii_lowercase()).le(word));
        let mut rest = from(&self.blocks[after.saturating_sub(1)]);
        let (mut letters, mut phones, mut found) = (Vec::with_capacity(32), Vec::with_capacity(32), Vec::new());
        while let Some((shared, own)) = rest.split_first() {
            letters.truncate(usize::from(shared >> 4));
            phones.truncate(usize::from(shared & 15));
            rest = own;
            while let Some((&byte, after)) = rest.split_first() {
                rest = after;
                if byte.is_ascii_lowercase() {
                    letters.push(byte);
                } else {
                    phones.push(byte & !LAST);
                }
                if byte & LAST != 0 {
                    break;
                }
            }
            match letters.iter().cmp(word) {
                Ordering::Less => {}
                Ordering::Equal => found.push(phones.clone()),
                Ordering::Greater => break,
            }
        }
        found
    }
}
