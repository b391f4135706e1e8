//! The `wake` key, and what makes a usable wake phrase.

use crate::document::Field;
use crate::home::{Home, MAX_NAME, NameChecker};
use crate::language::Role;

/// Fewer phones than this in a wake phrase would be heard everywhere.
const MIN_WAKE_PHONES: usize = 4;
/// The most wake phrases, since each one is scored against all talk.
const MAX_WAKE_PHRASES: usize = 8;

/// Why `phrase` will not do as a wake phrase, or `None` if it will.
pub fn wake_phrase_fault(home: &Home, phrase: &str) -> Option<String> {
    let units = home.language.fold(&phrase.chars().take(MAX_NAME).collect::<String>());
    let phones = home.language.phones(units.iter().map(String::as_str)).len();
    let is_command_word =
        home.lexicon.find(&units).is_some_and(|entry| entry.is_action() || entry.roles.has(Role::Yes));
    let fault = if phones < MIN_WAKE_PHONES {
        "is too short to tell from talk; use two syllables or more"
    } else if units.len() > 6 || phones > 24 {
        "is too long; it must be said in about a second"
    } else if NameChecker::is_foreign(&home.language, phrase) {
        "is not in the home's language"
    } else if is_command_word {
        "is also a word of command; choose another"
    } else {
        return None;
    };
    Some(format!("the wake phrase `{phrase}` {fault}"))
}

/// The usable phrases of `field`. With no field, the language's own phrase.
pub(super) fn read_wake(field: Option<Field>, home: &Home) -> Option<Vec<String>> {
    let Some(field) = field else { return Some(vec![home.language.wake.clone()]) };
    if field.items().len() > MAX_WAKE_PHRASES {
        return field.refuse(format!("there can be at most {MAX_WAKE_PHRASES} wake phrases"));
    }
    let read_phrase = |item: &Field| {
        let phrase = item.text()?;
        match wake_phrase_fault(home, &phrase) {
            Some(fault) => item.refuse(fault),
            None => Some(phrase),
        }
    };
    Some(field.items().iter().filter_map(read_phrase).collect())
}
