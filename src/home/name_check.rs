//! Checks that a name can be said, and can be told from the rest of a sentence.

use super::vocabulary::Builder;
use crate::language::Language;

/// The most characters in a name.
pub const MAX_NAME: usize = 100;

/// Why a name will not do.
#[derive(Debug, thiserror::Error)]
pub enum NameFault {
    /// It has more than [`MAX_NAME`] characters.
    #[error("a name is over the limit of {MAX_NAME} characters")]
    TooLong,
    /// It looks like a list.
    #[error("`{0}` has a comma in it; write each name in quotes of its own")]
    Comma(String),
    /// It has no words.
    #[error("`{0}` cannot be said; use words in a name")]
    Wordless(String),
    /// It already means something that a name must not be confused with.
    #[error("the name `{0}` collides with a word for {1}; add a word to it, or choose another")]
    Collides(String, &'static str),
    /// It is Mandarin, and the home is not.
    #[error("`{0}` cannot be said in this home's language; is `language = \"zh\"` missing?")]
    Foreign(String),
}

/// Refuses a name that is too long, is a list, or has no words.
pub(super) fn check_sayable(language: &Language, name: &str) -> Result<(), NameFault> {
    if name.chars().count() > MAX_NAME {
        Err(NameFault::TooLong)
    } else if name.contains([',', '，', '、']) {
        Err(NameFault::Comma(name.to_owned()))
    } else if !name.chars().any(char::is_alphanumeric) || language.fold(name).is_empty() {
        Err(NameFault::Wordless(name.to_owned()))
    } else {
        Ok(())
    }
}

/// Refuses a name that is a number, or a word that changes what a sentence means, such as "off" or "all".
pub(super) fn check_distinct(language: &Language, vocabulary: &Builder, name: &str) -> Result<(), NameFault> {
    let units = language.fold(name);
    let numbers = language.numbers.read(&units.iter().map(String::as_str).collect::<Vec<_>>());
    let is_number = numbers.last().is_some_and(|(length, _)| *length == units.len());
    let collision = vocabulary.collision(name).or(is_number.then_some("a number"));
    collision.map_or(Ok(()), |what| Err(NameFault::Collides(name.to_owned(), what)))
}

/// Refuses Han characters in a language that is written with spaces.
pub(super) fn check_script(language: &Language, name: &str) -> Result<(), NameFault> {
    let is_foreign = !language.space.is_empty() && name.chars().any(|c| language.sounds.syllables(c).next().is_some());
    if is_foreign { Err(NameFault::Foreign(name.to_owned())) } else { Ok(()) }
}

/// Checks the names of rooms and devices before they are in a keyword file.
pub struct NameChecker<'a> {
    language: &'a Language,
    vocabulary: Builder<'a>,
}

impl<'a> NameChecker<'a> {
    /// A checker for names in `language`. `None` if its pack is faulty.
    pub fn new(language: &'a Language) -> Option<Self> {
        Some(Self { language, vocabulary: Builder::new(language).ok()? })
    }

    /// Whether `name` is Mandarin, and the language is not.
    pub fn is_foreign(language: &Language, name: &str) -> bool {
        check_script(language, name).is_err()
    }

    /// Whether the keyword file would take `value` in a device's list.
    pub fn is_sayable(&self, value: &str) -> bool {
        check_sayable(self.language, &value.replace('_', " ")).is_ok()
    }

    /// Whether the keyword file would take `name`.
    pub fn check(&self, name: &str) -> Result<(), NameFault> {
        check_sayable(self.language, name)?;
        check_distinct(self.language, &self.vocabulary, name).and(check_script(self.language, name))
    }
}
