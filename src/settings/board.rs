//! The defaults that depend on the board's memory.

use crate::language::Language;
use crate::listener::Vigilance;

/// Megabytes that each size of Whisper takes when it runs.
const FOOTPRINTS: [(&str, u64); 3] = [("tiny", 55), ("base", 100), ("small", 280)];
/// Megabytes that the unit takes without Whisper.
const UNIT: u64 = 60;
/// With Whisper, the unit may take one part in so many of the board's memory.
const SHARE: u64 = 4;
/// A board with fewer megabytes than this is taken to have a slow processor too.
const SMALL_BOARD: u64 = 1200;

/// The board's memory in megabytes.
fn memory() -> u64 {
    let system = rustix::system::sysinfo();
    ((system.totalram as u128 * u128::from(system.mem_unit)) >> 20) as u64
}

/// Whether `name` is the word for doing without Whisper.
pub(super) fn is_no_model(name: &str) -> bool {
    name.eq_ignore_ascii_case("none")
}

/// The Whisper models that `named` asks for. With no names, those of the language that the board has the memory for.
pub fn chosen_models(named: &[String], language: &Language) -> Vec<String> {
    match named {
        [] => fitting(language, memory()),
        _ => named.iter().filter(|name| !is_no_model(name)).cloned().collect(),
    }
}

/// The language's models that fit in `memory` megabytes. A language that only Whisper hears keeps its first in any
/// case.
fn fitting(language: &Language, memory: u64) -> Vec<String> {
    let models = &language.models;
    let least = if language.is_trained() { 0 } else { 1 };
    let footprint =
        |model: &String| FOOTPRINTS.iter().find(|(size, _)| size == model).map_or(0, |(_, megabytes)| *megabytes);
    let fits = |count: &usize| {
        *count <= least || SHARE * (UNIT + models[..*count].iter().map(footprint).sum::<u64>()) <= memory
    };
    models[..(1..=models.len()).take_while(fits).last().unwrap_or(0)].to_vec()
}

pub(super) fn default_vigilance() -> Vigilance {
    if memory() < SMALL_BOARD { Vigilance::Light } else { Vigilance::Thorough }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whisper_needs_the_memory_unless_nothing_else_hears_the_language() {
        let mut languages = ["en", "zh", "en"].map(|code| Language::built_in(code).unwrap());
        (languages[2].code, languages[2].models) = ("de".to_owned(), vec!["base".to_owned(), "small".to_owned()]);
        let counts = |memory| languages.each_ref().map(|language| fitting(language, memory).len());
        assert_eq!([427, 906, 1850].map(counts), [[0, 0, 1], [1, 1, 1], [1, 1, 2]]);
    }
}
