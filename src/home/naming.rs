//! Which names can be said, and told from the rest of a sentence.

use super::MAX_NAME;
use super::vocabulary::Builder;
use crate::language::Language;

/// Why a name will not do.
#[derive(Debug, thiserror::Error)]
pub enum NameFault {
    /// It is past the limit.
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

pub(super) fn check_sayable(language: &Language, name: &str) -> Result<(), NameFault> {
    match () {
        () if name.chars().count() > MAX_NAME => Err(NameFault::TooLong),
        () if name.contains([',', '，', '、']) => Err(NameFault::Comma(name.to_owned())),
        () if !name.chars().any(char::is_alphanumeric) || language.fold(name).is_empty() => {
            Err(NameFault::Wordless(name.to_owned()))
        }
        () => Ok(()),
    }
}

pub(super) fn check_distinct(language: &Language, vocabulary: &Builder, name: &str) -> Result<(), NameFault> {
    let units = language.fold(name);
    let numbers = language.numbers.read(&units.iter().map(String::as_str).collect::<Vec<_>>());
    let is_number = numbers.last().is_some_and(|(length, _)| *length == units.len());
    let collision = vocabulary.collision(name).or(is_number.then_some("a number"));
    collision.map_or(Ok(()), |what| Err(NameFault::Collides(name.to_owned(), what)))
}

pub(super) fn check_script(language: &Language, name: &str) -> Result<(), NameFault> {
    let is_foreign = !language.space.is_empty() && name.chars().any(|c| language.sounds.syllables(c).next().is_some());
    if is_foreign { Err(NameFault::Foreign(name.to_owned())) } else { Ok(()) }
}

/// Checks the names of rooms and devices before they are in a keyword file.
pub struct NameChecker<'a>(&'a Language, Builder<'a>);

impl<'a> NameChecker<'a> {
    /// `None` if the pack is faulty.
    pub fn new(language: &'a Language) -> Option<Self> {
        Some(Self(language, Builder::new(language).ok()?))
    }

    /// Whether `name` is Mandarin, and the language is not.
    pub fn is_foreign(language: &Language, name: &str) -> bool {
        check_script(language, name).is_err()
    }

    /// Whether the keyword file would take `value` in a device's list.
    pub fn is_sayable(&self, value: &str) -> bool {
        check_sayable(self.0, &value.replace('_', " ")).is_ok()
    }

    /// Whether the keyword file would take `name`.
    pub fn check(&self, name: &str) -> Result<(), NameFault> {
        check_sayable(self.0, name)?;
        check_distinct(self.0, &self.1, name).and(check_script(self.0, name))
    }
}
