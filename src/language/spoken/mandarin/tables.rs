//! The readings of characters and phrases, searched in place in the program's own bytes.

use std::sync::LazyLock;

use super::UNITS;
use crate::nn::weights::Weights;

/// The most characters in a phrase.
pub const LONGEST_PHRASE: usize = 4;
const FIRST_CHARACTER: usize = 0x4E00;

/// The built-in tables.
pub static TABLES: LazyLock<Tables> =
    LazyLock::new(|| Tables::new(include_bytes!("../../../../models/pronunciation-zh.safetensors")));

/// The initial's unit or 0, the final's unit and the tone, in 5, 6 and 3 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Syllable(u16);

impl Syllable {
    /// From 1 to 5.
    pub fn tone(self) -> u8 {
        self.0 as u8 & 7
    }

    /// The same initial and final with another tone.
    pub fn with_tone(self, tone: u8) -> Self {
        Self(self.0 & !7 | u16::from(tone))
    }

    /// The ids of its two or three units.
    pub fn units(self) -> impl Iterator<Item = u8> {
        // The five tones are the last units.
        let tone = UNITS.len() as u8 - 6 + self.tone();
        [(self.0 >> 9) as u8, (self.0 >> 3) as u8 & 63, tone].into_iter().filter(|&unit| unit != 0)
    }
}

/// Sorted rows of big-endian 16-bit numbers.
type Rows = &'static [[u8; 2]];

/// pypinyin's characters and phrases.
pub struct Tables {
    /// A syllable or 0 for each character from `FIRST_CHARACTER` on.
    usual: Rows,
    /// A character, another syllable, and its percentage of the character's uses.
    others: Rows,
    /// By length: the characters of phrases in which each has its usual reading.
    plain: [Rows; LONGEST_PHRASE - 1],
    /// By length: the characters and then the syllables of the other phrases.
    special: [Rows; LONGEST_PHRASE - 1],
}

impl Tables {
    fn new(bytes: &'static [u8]) -> Self {
        let weights = Weights::new(bytes);
        let rows = |name| weights.raw(name).as_chunks().0;
        Self {
            usual: rows("usual"),
            others: rows("others"),
            plain: ["plain2", "plain3", "plain4"].map(rows),
            special: ["special2", "special3", "special4"].map(rows),
        }
    }

    /// The commonest reading of a Han character. None for other characters.
    pub fn usual(&self, character: char) -> Option<Syllable> {
        // The zero of years and room numbers lies outside the block of Han characters.
        let character = if character == '〇' { '零' } else { character };
        let found = self.usual.get((character as usize).checked_sub(FIRST_CHARACTER)?)?;
        Some(syllable(found)).filter(|found| found.0 != 0)
    }

    /// A character's other everyday readings, each with its percentage of the character's uses.
    pub fn others(&self, character: char) -> impl Iterator<Item = (Syllable, u32)> {
        let rows = self.others.as_chunks::<3>().0;
        let rows = &rows[rows.partition_point(|row| number(&row[0]) < u32::from(character))..];
        rows.iter()
            .take_while(move |row| number(&row[0]) == u32::from(character))
            .map(|row| (syllable(&row[1]), number(&row[2])))
    }

    /// The reading of two to `LONGEST_PHRASE` characters, if they are a phrase.
    pub fn phrase(&self, text: &[char]) -> Option<Vec<Syllable>> {
        match find(self.special[text.len() - 2], 2 * text.len(), text) {
            Some(row) => Some(row[text.len()..].iter().map(syllable).collect()),
            None => find(self.plain[text.len() - 2], text.len(), text)
                .and_then(|_| text.iter().map(|&c| self.usual(c)).collect()),
        }
    }
}

fn number(bytes: &[u8; 2]) -> u32 {
    u16::from_be_bytes(*bytes).into()
}

fn syllable(bytes: &[u8; 2]) -> Syllable {
    Syllable(u16::from_be_bytes(*bytes))
}

/// The row that starts with `key`.
fn find(rows: Rows, width: usize, key: &[char]) -> Option<Rows> {
    let (mut low, mut high) = (0, rows.len() / width);
    while low < high {
        let middle = low.midpoint(high);
        let row = &rows[middle * width..][..width];
        match row[..key.len()].iter().map(number).cmp(key.iter().map(|&c| c.into())) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Equal => return Some(row),
            std::cmp::Ordering::Greater => high = middle,
        }
    }
    None
}
