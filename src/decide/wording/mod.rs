//! The phrases that replies are made of, in the home's language.

mod devices;
mod entries;
mod time;

pub(super) use self::devices::{describe_action, describe_commands, is_same_action, name, names, value};
pub use self::entries::{announcement, label, noun, status, title};
pub use self::time::{date, due, length, time_of_day};
use crate::home::Home;
use crate::language::Reply;

/// More devices or entries than this are counted and not named.
pub const MAX_LISTED: usize = 4;

/// "A, B and C", with `last_link` for the "and".
pub fn list(home: &Home, mut items: Vec<String>, last_link: Reply) -> String {
    let language = &home.language;
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        last
    } else {
        items.join(&language.reply(Reply::Comma, &[])) + &language.reply(last_link, &[]) + &last
    }
}

/// Makes a sentence of each clause, with a capital and a full stop.
pub fn sentences(home: &Home, clauses: impl IntoIterator<Item = String>) -> String {
    let capitalised = |clause: String| {
        let mut letters = clause.trim().chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    clauses
        .into_iter()
        .map(|clause| home.language.reply(Reply::Stop, &[&capitalised(clause)]))
        .collect::<String>()
        .trim_end()
        .to_owned()
}
