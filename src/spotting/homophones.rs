//! Han characters that sound alike. A recogniser often writes one for another, so phrases are matched by sound too.

use std::collections::HashMap;

use crate::home::{Entry, Home};
use crate::language::Role;

/// What it costs to take a character for another of the same syllable and tone, in hundredths of a keyword.
const SAME_TONE: u32 = 30;
/// The same where the tones differ.
const OTHER_TONE: u32 = 55;

/// Whether a phrase may be heard in other characters of the same sound. Function words may not:
/// between them they would spell anything.
pub fn matches_by_sound(entry: &Entry) -> bool {
    entry.units.len() > 1
        || entry.roles.has(Role::Request) && entry.roles.has(Role::Verb)
        || entry.thing.is_some()
        || entry.place.is_some()
        || !entry.senses.is_empty()
}

/// A syllable without its tone.
pub fn toneless(syllable: &str) -> &str {
    syllable.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// The lexicon's Han characters and their pinyin, by toneless syllable.
pub struct Homophones(HashMap<String, Vec<(String, String)>>);

impl Homophones {
    pub fn new(home: &Home) -> Self {
        let mut index: HashMap<String, Vec<(String, String)>> = HashMap::new();
        for unit in home.lexicon.entries().flat_map(|(_, entry)| &entry.units).filter(|unit| !unit.is_ascii()) {
            for syllable in unit.chars().take(1).flat_map(|c| home.language.sounds.syllables(c)) {
                let known = index.entry(toneless(syllable).to_owned()).or_default();
                if !known.iter().any(|(known, tone)| known == unit && tone == syllable) {
                    known.push((unit.clone(), syllable.to_owned()));
                }
            }
        }
        Self(index)
    }

    /// The other characters that `unit` could be, and what each costs.
    pub fn of<'a>(&'a self, home: &'a Home, unit: &'a str) -> impl Iterator<Item = (&'a str, u32)> {
        unit.chars().take(1).flat_map(|c| home.language.sounds.syllables(c)).flat_map(move |heard| {
            let others = self.0.get(toneless(heard)).into_iter().flatten().filter(move |(other, _)| other != unit);
            others
                .map(move |(other, syllable)| (other.as_str(), if syllable == heard { SAME_TONE } else { OTHER_TONE }))
        })
    }
}
