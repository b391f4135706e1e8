//! How an English word may be said, in the acoustic model's units. See `models/pronunciation.md`.

mod dictionary;
mod letters;

use std::sync::LazyLock;

use crate::nn::weights::Weights;
use dictionary::Dictionary;
use letters::LetterModel;

/// The ARPAbet phones without stress, by unit id. Unit 0 is the CTC blank.
pub const UNITS: [&str; 40] = [
    "-", "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH", "IH", "IY", "JH",
    "K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "T", "TH", "UH", "UW", "V", "W", "Y", "Z", "ZH",
];

const MOST_READINGS: usize = 4;
/// A longer word is read in pieces of this many letters, so that the time grows only in step with its length.
const LONGEST_WORD: usize = 100;
/// An unknown word of up to this many letters may be an abbreviation.
const LONGEST_ABBREVIATION: usize = 4;
/// The fewest letters in a part of a compound. The dictionary has too many shorter names and abbreviations.
const SHORTEST_PART: usize = 3;
/// The fewest letters in each part of a compound that goes before the letter model's reading.
const SURE_PART: usize = 5;
/// The most phones by which a compound may differ from the letter model's reading.
const FURTHEST_COMPOUND: usize = 3;
/// The pairs of consonants that words start with.
const ONSETS: &str = "bl br ch cl cr cz dr dw fl fr gh gl gn gr gw kh kl kn kr kw ll mc pf ph pl pn pr ps rh sc sh sk \
    sl sm sn sp sq st sv sw th tr ts tw vl wh wr zh zw";
/// Short words that hold sentences together, which nobody spells out.
const GRAMMAR: &str = "all an and any are as at be but by can did do for go had has he her him his how if im in is it \
    its me my no nor not now of off on one or our out she six so ten the to too two up was we who why yes yet you";
const PREFIXES: [(&str, &str); 14] = [
    ("anti", "AE N T IY"),
    ("bi", "B AY"),
    ("co", "K OW"),
    ("de", "D IY"),
    ("e", "IY"),
    ("eco", "IY K OW"),
    ("en", "AA N"),
    ("i", "AY"),
    ("in", "IH N"),
    ("my", "M AY"),
    ("pre", "P R IY"),
    ("re", "R IY"),
    ("un", "AH N"),
    ("up", "AH P"),
];

static ENGLISH: LazyLock<English> =
    LazyLock::new(|| English::new(include_bytes!("../../../models/pronunciation-en.safetensors")));

/// One to four distinct pronunciations of a word, the likeliest first.
///
/// Characters other than `a` to `z` are skipped, and a word with none of them has no pronunciation.
pub fn pronounce(word: &str) -> Vec<Vec<u8>> {
    let word: Vec<u8> = word.bytes().filter(u8::is_ascii_lowercase).collect();
    match word.len() {
        0 => Vec::new(),
        1..=LONGEST_WORD => ENGLISH.readings(&word),
        _ => vec![word.chunks(LONGEST_WORD).flat_map(|piece| ENGLISH.readings(piece).swap_remove(0)).collect()],
    }
}

pub fn is_vowel(unit: u8) -> bool {
    UNITS[usize::from(unit)].starts_with(['A', 'E', 'I', 'O', 'U'])
}

/// `word` without the final T or D that people drop between consonants: "firs' floor", "secon' bedroom".
pub fn elide(word: &[u8], next: &[u8]) -> Option<Vec<u8>> {
    let [.., before, last] = *word else { return None };
    let is_between_consonants = !is_vowel(before) && UNITS[usize::from(before)] != "R" && !is_vowel(*next.first()?);
    (is_between_consonants && matches!(UNITS[usize::from(last)], "T" | "D")).then(|| word[..word.len() - 1].to_vec())
}

struct English {
    dictionary: Dictionary,
    letters: LetterModel,
}

impl English {
    fn new(bytes: &'static [u8]) -> Self {
        let weights = Weights::new(bytes);
        Self { dictionary: Dictionary::new(&weights), letters: LetterModel::new(&weights) }
    }

    /// Never empty, since any word can be spelled.
    fn readings(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let mut readings = self.known(word);
        if readings.is_empty() {
            readings = self.guess(word);
        }
        let mut distinct = Vec::new();
        for reading in readings {
            if distinct.len() < MOST_READINGS && !distinct.contains(&reading) {
                distinct.push(reading);
            }
        }
        distinct
    }

    /// The dictionary's readings, and the letters' names if the word may be an abbreviation too, as "led" is.
    fn known(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let mut readings = self.dictionary.get(word);
        let is_short = word.len() <= 3 && !is_among(word, GRAMMAR);
        if !readings.is_empty() && (is_short || !has_vowel(word)) {
            readings.truncate(MOST_READINGS - 1);
            readings.push(self.spell(word));
        }
        readings
    }

    /// Readings of a word that the dictionary lacks.
    fn guess(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let mut readings = self.plurals(word);
        if !has_vowel(word) {
            readings.push(self.spell(word));
            readings.extend(word.strip_suffix(b"s").map(|stem| with_s(self.spell(stem))));
            return readings;
        }
        readings.truncate(2);
        let is_short = word.len() <= LONGEST_ABBREVIATION;
        if starts_oddly(word) {
            readings.extend(is_short.then(|| self.spell(word)));
            let rest = &word[1..];
            let rest =
                self.dictionary.get(rest).into_iter().next().or_else(|| self.letters.read(rest).into_iter().next());
            readings.extend(rest.map(|rest| [self.spell(&word[..1]), rest].concat()));
        }
        let mut by_letters = self.letters.read(word).into_iter();
        if let Some(best) = by_letters.next() {
            // A compound of short parts is more often wrong than the letter model is.
            readings.extend(self.compound(word, SURE_PART, &best));
            let doubtful = self.compound(word, SHORTEST_PART, &best);
            readings.extend([best].into_iter().chain(doubtful));
        }
        if is_short || readings.is_empty() {
            readings.push(self.spell(word));
        }
        readings.extend(by_letters);
        readings
    }

    /// The word as the plural or possessive of one in the dictionary.
    fn plurals(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let stems = [
            word.strip_suffix(b"s").filter(|stem| !stem.ends_with(b"s") || stem.len() > 3).map(<[u8]>::to_vec),
            word.strip_suffix(b"ies").map(|stem| [stem, b"y"].concat()),
            word.strip_suffix(b"es").filter(|stem| stem.last().is_some_and(|c| b"hosxz".contains(c))).map(Vec::from),
        ];
        let known = stems.iter().flatten().map(|stem| self.known(stem)).find(|found| !found.is_empty());
        known.into_iter().flatten().map(with_s).collect()
    }

    /// The word as a prefix or a word, and then another word. Many such splits are accidents, so this takes the one
    /// that is nearest to the reading `by_letters`, and none that is far from it.
    fn compound(&self, word: &[u8], shortest: usize, by_letters: &Vec<u8>) -> Option<Vec<u8>> {
        let mut joined = Vec::new();
        for (head, tail) in (1..=word.len().saturating_sub(shortest)).map(|at| word.split_at(at)) {
            let heads = match PREFIXES.iter().find(|(prefix, _)| prefix.as_bytes() == head) {
                Some((_, phones)) => vec![units(phones)],
                None if head.len() >= shortest => self.dictionary.get(head),
                None => continue,
            };
            let mut tails = self.dictionary.get(tail);
            if tails.is_empty() {
                tails = self.plurals(tail);
            }
            for (head, tail) in heads.iter().flat_map(|head| tails.iter().map(move |tail| (head, tail))) {
                // A sound that ends one part and starts the next is said once.
                let shared = usize::from(head.last() == tail.first());
                joined.push([head, &tail[shared..]].concat());
            }
        }
        let scored = joined.into_iter().map(|reading| (strsim::generic_levenshtein(&reading, by_letters), reading));
        scored.min().filter(|(distance, _)| *distance <= FURTHEST_COMPOUND).map(|(_, reading)| reading)
    }

    fn spell(&self, word: &[u8]) -> Vec<u8> {
        let name = |&letter| match letter {
            b'a' => Some(units("EY")),
            _ => self.dictionary.get(&[letter]).into_iter().next(),
        };
        word.iter().filter_map(name).flatten().collect()
    }
}

fn has_vowel(word: &[u8]) -> bool {
    word.iter().any(|letter| b"aeiouy".contains(letter))
}

/// Whether the first letter is likely to be said by its name, as in "hvac".
fn starts_oddly(word: &[u8]) -> bool {
    word.get(..2).is_some_and(|start| !has_vowel(start) && !is_among(start, ONSETS))
}

fn is_among(word: &[u8], list: &str) -> bool {
    list.split(' ').any(|one| one.as_bytes() == word)
}

fn units(phones: &str) -> Vec<u8> {
    super::ids(&UNITS, phones)
}

/// Adds the ending of a plural or possessive.
fn with_s(mut stem: Vec<u8>) -> Vec<u8> {
    stem.extend(units(match stem.last().map(|&id| UNITS[usize::from(id)]) {
        Some("S" | "Z" | "SH" | "ZH" | "CH" | "JH") => "IH Z",
        Some("P" | "T" | "K" | "F" | "TH") => "S",
        _ => "Z",
    }));
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_reading_is_first() {
        for (word, phones) in [
            ("kitchen", "K IH CH AH N"),
            ("dont", "D OW N T"),
            ("well", "W EH L"),
            ("k-9itchen灯", "K IH CH AH N"),
            ("dehumidifiers", "D IY HH Y UW M IH D AH F AY ER Z"),
            ("soundbar", "S AW N D B AA R"),
            ("uplighter", "AH P L AY T ER"),
            ("zigbee", "Z IH G B IY"),
            ("rgb", "AA R JH IY B IY"),
            ("w", "D AH B AH L Y UW"),
        ] {
            assert_eq!(pronounce(word)[0], units(phones), "{word}");
        }
    }

    #[test]
    fn other_readings_are_offered() {
        for (word, phones) in [
            ("a", "AH"),
            ("a", "EY"),
            ("well", "W IY L"),
            ("led", "L EH D"),
            ("led", "EH L IY D IY"),
            ("leds", "EH L IY D IY Z"),
            ("hvac", "EY CH V AE K"),
            ("hvac", "EY CH V IY EY S IY"),
            ("ensuite", "AA N S W IY T"),
        ] {
            assert!(pronounce(word).contains(&units(phones)), "{word}: {phones}");
        }
    }

    #[test]
    fn any_letters_have_one_to_four_readings() {
        let pairs = (b'a'..=b'z').flat_map(|a| (b'a'..=b'z').map(move |b| String::from_iter([a as char, b as char])));
        for word in pairs.flat_map(|pair| [pair.repeat(2), format!("{pair}s"), pair]).chain(["eh".repeat(151)]) {
            let readings = pronounce(&word);
            assert!((1..=MOST_READINGS).contains(&readings.len()), "{word}");
            for (index, reading) in readings.iter().enumerate() {
                assert!(!reading.is_empty() && !readings[..index].contains(reading), "{word}");
                assert!(reading.iter().all(|&id| (1..UNITS.len()).contains(&id.into())), "{word}");
            }
        }
        assert!(pronounce("").is_empty() && pronounce("42 灯").is_empty());
    }
}
