//! The phones of folded text, by a pack's rules.

use foldhash::HashMap;

use super::{Language, Phone};

impl Language {
    /// How a run of folded units sounds.
    pub fn phones<'a>(&self, units: impl IntoIterator<Item = &'a str>) -> Vec<Phone> {
        let mut phones = Vec::new();
        for unit in units {
            let is_numeral = unit.starts_with(|c: char| c.is_ascii_digit());
            for word in if is_numeral { self.numbers.say(unit) } else { vec![unit] } {
                match word.chars().next().and_then(|c| self.sounds.syllables(c).next()) {
                    Some(pinyin) => self.sounds.push_syllable(pinyin, &mut phones),
                    None => self.sounds.push_word(word, &mut phones),
                }
            }
        }
        phones
    }
}

/// [`Language::phones`] for many phrases that share their words, as a home's names do.
pub struct Pronouncer<'a> {
    language: &'a Language,
    known: HashMap<String, Vec<Phone>>,
}

impl<'a> Pronouncer<'a> {
    /// A pronouncer with an empty cache.
    pub fn new(language: &'a Language) -> Self {
        Self { language, known: HashMap::default() }
    }

    /// How one folded unit sounds.
    pub fn unit(&mut self, unit: &str) -> &[Phone] {
        if !self.known.contains_key(unit) {
            self.known.insert(unit.to_owned(), self.language.phones([unit]));
        }
        &self.known[unit]
    }

    /// How a run of them sounds. A sound that ends one word and begins the next is said once.
    pub fn phrase(&mut self, units: &[String]) -> Vec<Phone> {
        let mut phones = Vec::new();
        for unit in units {
            let own = self.unit(unit);
            phones.extend(&own[usize::from(!own.is_empty() && own.first() == phones.last())..]);
        }
        phones
    }
}
