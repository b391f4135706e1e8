//! Tells from a name whether a device lets people in.
//!
//! In English and Mandarin the last noun of a name says what the thing is: a "garage door light" is a light, and a
//! "light gate" is a gate. So the last word that is known to name an entrance, or something harmless, decides.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Class;
use crate::language::{Language, Phrases, Role};

/// Ids are mostly English, whatever the home's language.
static ENGLISH: LazyLock<Option<Language>> = LazyLock::new(|| Language::built_in("en"));

/// Bytes in the shortest word that counts inside another. Shorter ones turn up by chance.
const SHORTEST_INSIDE: usize = 4;

/// What a name says that its device is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Named {
    /// It has no known word, or is called after some other thing.
    Unknown,
    /// Only an actuator, with nothing to say what it drives: "relay 2".
    Drive,
    /// A word for both a way in and a room, alone or with an actuator: "garage", "garage relay".
    Passage {
        /// Whether an actuator is named.
        is_driven: bool,
    },
    /// Something that opens nothing, and its class if that is one of a cover.
    Harmless(Option<Class>),
    /// A light.
    Light,
    /// A door, gate, barrier or lock.
    Entrance,
}

/// The part that one word plays in a name.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Meaning {
    /// It happens to contain the word for an entrance: "outdoor".
    Lookalike,
    /// It only tells similar things apart: "left", "two".
    Qualifier,
    Drive,
    Passage,
    Thing(Named),
    /// What follows says where the thing is: "light by the door".
    Preposition,
    And,
}

/// The words of a language, and of English, that tell entrances from other things.
pub struct Entrances<'a> {
    language: &'a Language,
    /// Folded units with spaces between them, by their first character and the longest first.
    /// A phrase may stand here with several meanings.
    words: HashMap<char, Vec<(String, Meaning)>>,
}

impl<'a> Entrances<'a> {
    /// The words for a home that speaks `language`.
    pub fn new(language: &'a Language) -> Self {
        let mut words = Vec::new();
        for pack in [language].into_iter().chain(ENGLISH.as_ref()) {
            let folded = |phrases: &Phrases| phrases.iter().map(|phrase| pack.fold(phrase).join(" ")).collect();
            let (common, places): (_, Vec<String>) = (&pack.common, folded(&pack.common.places));
            let entrances: Vec<String> = folded(&common.entrances);
            words.extend(entrances.into_iter().map(|word| match places.contains(&word) {
                true => (word, Meaning::Passage),
                false => (word, Meaning::Thing(Named::Entrance)),
            }));
            words.extend(pack.numbers.words().map(|word| (word.clone(), Meaning::Qualifier)));
            let kind = |id: &str| [pack.kinds.get(id), pack.loose_kinds.get(id)];
            let coverings = [Class::Blind, Class::Curtain, Class::Shade, Class::Window, Class::Valve]
                .map(|class| (kind(class.id()), Meaning::Thing(Named::Harmless(Some(class)))));
            let lists = [
                (kind("light"), Meaning::Thing(Named::Light)),
                ([Some(&common.beside_entrances), pack.kinds.get("fan")], Meaning::Thing(Named::Harmless(None))),
                ([Some(&common.like_entrances), None], Meaning::Lookalike),
                ([Some(&common.drives), None], Meaning::Drive),
                ([Some(&common.qualifiers), None], Meaning::Qualifier),
                ([Some(&common.prepositions), None], Meaning::Preposition),
                ([pack.roles.get(&Role::And), None], Meaning::And),
            ];
            for (tables, meaning) in coverings.into_iter().chain(lists) {
                words.extend(tables.into_iter().flatten().flat_map(folded).map(|word| (word, meaning)));
            }
        }
        words.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        let mut by_initial = HashMap::<_, Vec<_>>::new();
        for (initial, word) in words.into_iter().filter_map(|word| Some((word.0.chars().next()?, word))) {
            by_initial.entry(initial).or_default().push(word);
        }
        Self { language, words: by_initial }
    }

    /// What `name`, or an id, says. A name that joins two things is an entrance if either is.
    pub fn read(&self, name: &str) -> Named {
        let words = self.words_in(&self.language.fold(name).join(" "));
        words.split(|word| word.contains(&Meaning::And)).map(classify).max().unwrap_or(Named::Unknown)
    }

    /// The meanings of each word of `text`, less its numbers. An unknown word has none.
    fn words_in(&self, text: &str) -> Vec<Vec<Meaning>> {
        let (mut found, mut rest, mut at_edge) = (Vec::<Vec<Meaning>>::new(), text, true);
        while let Some(first) = rest.chars().next() {
            // An entrance counts even inside a word ("sidegate"). The rest must stand alone or next to a known word.
            let fits = |(word, meaning): &&(String, Meaning)| {
                let Some(after) = rest.strip_prefix(word.as_str()) else { return false };
                let ends = after.strip_prefix('s').unwrap_or(after).chars().next().is_none_or(|next| next == ' ');
                let may_be_inside =
                    matches!(meaning, Meaning::Thing(Named::Entrance) | Meaning::Passage | Meaning::Lookalike);
                may_be_inside && word.len() >= SHORTEST_INSIDE || at_edge && ends
            };
            let mut fitting = self.words.get(&first).into_iter().flatten().filter(fits).peekable();
            if let Some(length) = fitting.peek().map(|(word, _)| word.len()) {
                found.push(fitting.take_while(|(word, _)| word.len() == length).map(|(_, meaning)| *meaning).collect());
                let after = &rest[length..];
                rest = after.strip_prefix('s').filter(|end| end.is_empty() || end.starts_with(' ')).unwrap_or(after);
                at_edge = true;
            } else {
                if at_edge && first.is_alphabetic() {
                    // An unknown word begins here.
                    found.push(Vec::new());
                }
                rest = &rest[first.len_utf8()..];
                at_edge = first == ' ';
            }
        }
        found
    }
}

/// What one noun phrase names, given the meanings of each of its words.
fn classify(words: &[Vec<Meaning>]) -> Named {
    let mut named = None;
    for (at, meanings) in words.iter().enumerate() {
        if meanings.first() == Some(&Meaning::Qualifier) {
            continue;
        }
        let is_drive = meanings.contains(&Meaning::Drive);
        named = Some(match (named, meanings.first()) {
            (Some(thing @ (Named::Harmless(_) | Named::Light | Named::Entrance)), Some(Meaning::Preposition))
                if at + 1 < words.len() =>
            {
                return thing;
            }
            (Some(Named::Entrance), _) if is_drive => Named::Entrance,
            (Some(Named::Passage { .. }), _) if is_drive => Named::Passage { is_driven: true },
            (_, Some(Meaning::Thing(thing))) if !is_drive => *thing,
            (Some(thing @ (Named::Harmless(_) | Named::Light | Named::Entrance)), _) => thing,
            (_, Some(Meaning::Passage)) => Named::Passage { is_driven: false },
            (None | Some(Named::Drive), _) if is_drive => Named::Drive,
            _ => Named::Unknown,
        });
    }
    named.unwrap_or(Named::Unknown)
}
