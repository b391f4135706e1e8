//! Pronunciations, in the units of the streaming acoustic model. `models/pronunciation.md` is the model card.
//!
//! An *inventory* is the model's set of units for English or for Mandarin. A *way* is one pronunciation: a list of unit
//! ids.

mod english;
mod mandarin;

use foldhash::HashMap;

use super::Language;
use crate::speech::acoustic::Inventory;
use crate::speech::search::Pronunciation;

/// The most ways in which one phrase is listened for.
const MAX_WAYS: usize = 8;

/// The English units nearest to the phones of a pack's `[sounds]`. Any other phone is looked up in capitals.
const NEAREST: [(&str, &str); 19] = [
    ("a", "AA"),
    ("e", "EH"),
    ("i", "IY"),
    ("o", "OW"),
    ("u", "UW"),
    ("ay", "EY"),
    ("ee", "IY"),
    ("ie", "AY"),
    ("oh", "OW"),
    ("oo", "UW"),
    ("aw", "AO"),
    ("ow", "AW"),
    ("h", "HH"),
    ("j", "JH"),
    ("c", "K"),
    ("q", "K"),
    ("x", "K S"),
    ("ts", "T S"),
    ("kh", "HH"),
];

/// The Mandarin units with which Mandarin speakers say each English phone, in the order of [`english::UNITS`].
const IN_MANDARIN: [&str; 40] = [
    "", "a 1", "ai 1", "e 1", "o 1", "ao 1", "ai 1", "b", "ch", "d", "z", "ei 1", "er 1", "ei 1", "f", "g", "h", "i 1",
    "i 1", "zh", "k", "l", "m", "n", "n", "ou 1", "uei 1", "p", "r", "s", "sh", "t", "s", "u 1", "u 1", "f", "", "",
    "z", "r",
];

/// Units that accents and noise turn into each other: consonants that differ only in voice or place, and near vowels.
const NEAR_IN_ENGLISH: &str = "P B, T D, K G, F V, S Z, CH JH, SH ZH, CH SH, TH DH, T TH, D DH, V W, V B, M N NG, \
    AH ER, AH IH, IH IY, IH EH, EH AE, AE AA, AA AH, AA AO, AO OW, UH UW";
const NEAR_IN_MANDARIN: &str =
    "z zh, c ch, s sh, n l, f h, j q, b p, d t, g k, an ang, en eng, in ing, ian iang, uan uang, ii iii";

impl Language {
    /// Groups of its inventory's units that are easily taken for each other.
    pub fn near_units(&self) -> Vec<Vec<u8>> {
        let (units, groups) = match self.inventory() {
            Inventory::English => (&english::UNITS[..], NEAR_IN_ENGLISH),
            Inventory::Mandarin => (&mandarin::UNITS[..], NEAR_IN_MANDARIN),
        };
        groups.split(',').map(|group| ids(units, group)).collect()
    }

    /// `ways`, and the non-rhotic form of each: with an R only before a vowel.
    pub fn in_any_accent(&self, mut ways: Vec<Pronunciation>) -> Vec<Pronunciation> {
        if self.inventory() != Inventory::English {
            return ways;
        }
        for way in &ways.clone() {
            let is_sounded = |at: &usize| {
                english::UNITS[usize::from(way[*at])] != "R"
                    || way.get(at + 1).is_some_and(|next| self.is_nucleus(*next))
            };
            let without_r: Pronunciation = (0..way.len()).filter(is_sounded).map(|at| way[at]).collect();
            if !ways.contains(&without_r) {
                ways.push(without_r);
            }
        }
        ways
    }

    /// The acoustic model's units that this language is heard in.
    pub fn inventory(&self) -> Inventory {
        if self.code == "zh" { Inventory::Mandarin } else { Inventory::English }
    }

    /// Whether the acoustic model was trained on it. Any other language is heard in the nearest English phones.
    pub fn is_trained(&self) -> bool {
        Self::codes().any(|code| code == self.code)
    }

    /// Whether a unit of its inventory ends a syllable's nucleus: a vowel, or a tone.
    pub fn is_nucleus(&self, unit: u8) -> bool {
        match self.inventory() {
            Inventory::English => english::is_vowel(unit),
            Inventory::Mandarin => mandarin::UNITS[usize::from(unit)].starts_with(|c: char| c.is_ascii_digit()),
        }
    }
}

/// The ids of the units in `names`, which has spaces between them. Unknown names are skipped.
fn ids(inventory: &[&str], names: &str) -> Pronunciation {
    names.split(' ').filter_map(|name| inventory.iter().position(|unit| *unit == name)).map(|id| id as u8).collect()
}

/// The likeliest ways to say some words in a row: all in their first way, and then with one of them in another.
fn in_a_row(words: &[Vec<Pronunciation>]) -> Vec<Pronunciation> {
    let others = (1..MAX_WAYS).flat_map(|way| (0..words.len()).map(move |word| (word, way)));
    let choices = [(0, 0)].into_iter().chain(others.filter(|(word, way)| *way < words[*word].len()));
    let say = |(chosen, way): (usize, usize)| {
        let ways = words.iter().enumerate().filter_map(|(word, ways)| ways.get(if word == chosen { way } else { 0 }));
        ways.flatten().copied().collect()
    };
    choices.take(MAX_WAYS).map(say).collect()
}

/// Gives each English word the way that drops its final T or D, where the next word allows that.
fn add_elisions(words: &mut [Vec<Pronunciation>]) {
    for at in 1..words.len() {
        let elided = words[at - 1].first().zip(words[at].first()).and_then(|(way, next)| english::elide(way, next));
        let elided = elided.filter(|way| !words[at - 1].contains(way));
        words[at - 1].extend(elided);
    }
}

/// Pronounces folded text, and remembers its words.
pub struct Dictionary<'a> {
    language: &'a Language,
    known: HashMap<String, Vec<Pronunciation>>,
}

impl<'a> Dictionary<'a> {
    /// A dictionary that has looked nothing up yet.
    pub fn new(language: &'a Language) -> Self {
        Self { language, known: HashMap::default() }
    }

    /// The ways to say a run of folded units, the likeliest first. Symbols are not said.
    pub fn phrase(&mut self, units: &[String]) -> Vec<Pronunciation> {
        // A Han character's reading depends on its neighbours.
        let is_mandarin = self.language.inventory() == Inventory::Mandarin;
        let words = units.chunk_by(|a, b| is_mandarin && !a.is_ascii() && !b.is_ascii());
        let mut words: Vec<_> = words.map(|run| self.word(run.concat())).collect();
        if self.language.code == "en" {
            add_elisions(&mut words);
        }
        in_a_row(&words)
    }

    fn word(&mut self, word: String) -> Vec<Pronunciation> {
        if let Some(known) = self.known.get(&word) {
            return known.clone();
        }
        let numbers = &self.language.numbers;
        let mut ways = match word.chars().next() {
            Some('0'..='9') => {
                let readings = [numbers.say(&word), numbers.spell(&word)];
                let readings = readings.map(|words| words.into_iter().map(str::to_owned).collect::<Vec<_>>());
                // A single digit has only one reading.
                readings.iter().take(word.len()).flat_map(|words| self.phrase(words)).collect()
            }
            _ => self.letters(&word),
        };
        ways.retain(|way| !way.is_empty());
        self.known.insert(word, ways.clone());
        ways
    }

    /// The ways to say a word that is not a numeral.
    fn letters(&self, word: &str) -> Vec<Pronunciation> {
        let latin = || deunicode::deunicode(word).to_lowercase();
        match self.language.inventory() {
            Inventory::Mandarin if !word.is_ascii() => mandarin::pronounce(word),
            Inventory::Mandarin => {
                let borrow = |way: &Pronunciation| {
                    way.iter().flat_map(|unit| ids(&mandarin::UNITS, IN_MANDARIN[usize::from(*unit)])).collect()
                };
                english::pronounce(word).iter().map(borrow).collect()
            }
            Inventory::English if self.language.is_trained() => {
                self.language.in_any_accent(english::pronounce(&latin()))
            }
            Inventory::English => {
                let nearest = |phone: &String| {
                    let phone = deunicode::deunicode(phone).to_lowercase();
                    let listed = NEAREST.iter().find(|(name, _)| *name == phone);
                    ids(&english::UNITS, &listed.map_or(phone.to_uppercase(), |(_, units)| (*units).to_owned()))
                };
                let mut by_rule: Pronunciation =
                    self.language.sounds.spell_out(word).iter().flat_map(nearest).collect();
                by_rule.dedup();
                [vec![by_rule], english::pronounce(&latin())].concat()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerals_letters_and_other_scripts_are_said_as_their_words_are() {
        let rows = [
            ("en", "lamp 21", "lamp twenty one"),
            ("en", "room 101", "room one zero one"),
            ("en", "Café", "cafe"),
            ("zh", "2号灯", "二号灯"),
            ("zh", "檯燈", "台灯"),
        ];
        for (code, written, said) in rows {
            let language = Language::built_in(code).unwrap();
            let [written, said] = [written, said].map(|text| Dictionary::new(&language).phrase(&language.fold(text)));
            assert!(written.iter().any(|way| !way.is_empty() && said.contains(way)), "{written:?} {said:?}");
        }
    }

    #[test]
    fn a_t_or_d_may_be_dropped_only_between_consonants() {
        let language = Language::built_in("en").unwrap();
        let rows = [
            ("left lamp", "L EH F L AE M P", true),
            ("old fan", "OW L F AE N", true),
            ("left oven", "L EH F AH V AH N", false),
            ("red lamp", "R EH L AE M P", false),
        ];
        for (name, elided, may_drop) in rows {
            let ways = Dictionary::new(&language).phrase(&language.fold(name));
            assert_eq!(ways.contains(&ids(&english::UNITS, elided)), may_drop, "{name}");
        }
    }

    #[test]
    fn a_word_of_any_script_has_a_sound_in_any_language() {
        let mut russian = Language::built_in("en").unwrap();
        russian.code = "ru".to_owned();
        for (language, word) in [(russian, "компьютер"), (Language::built_in("zh").unwrap(), "wifi")] {
            assert!(Dictionary::new(&language).phrase(&[word.to_owned()])[0].len() >= 4, "{word}");
        }
    }
}
