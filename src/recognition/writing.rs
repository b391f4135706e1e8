//! Text normalisation and its inverse: between a sentence in words, as it is said, and with numerals, as Whisper writes
//! it.

use crate::home::Home;
use crate::language::{Break, Language, Role};
use crate::spotting::Keyword;

/// Whisper writes numbers from this one up in digits.
const FIRST_NUMERAL: f64 = 10.0;

/// The pack's phrases for a role, as folded units.
fn phrases(language: &Language, role: Role) -> impl Iterator<Item = Vec<String>> {
    language.roles.get(&role).into_iter().flat_map(|phrases| phrases.iter()).map(|phrase| language.fold(phrase))
}

fn is_symbol(unit: &str) -> bool {
    !unit.starts_with(char::is_alphanumeric)
}

/// The keywords of one of Whisper's texts, each written as it is said. Homophones become the home's own characters.
pub fn in_words(home: &Home, keywords: &[Keyword]) -> Vec<String> {
    let language = &home.language;
    let mut pieces = Vec::<String>::new();
    for keyword in keywords {
        let mark = match keyword.after {
            Break::None => "",
            Break::Pause => ",",
            Break::Question => "?",
        };
        let entry = keyword.entry.filter(|_| keyword.number.is_none()).map(|id| &home.lexicon[id]);
        let mut piece = match entry {
            Some(entry) if entry.units.iter().any(|unit| is_symbol(unit)) => {
                // Mandarin says "percent" before the number.
                let before = phrases(language, Role::PercentBefore).next().filter(|_| entry.roles.has(Role::Percent));
                if let Some(before) = before {
                    pieces.insert(pieces.len().saturating_sub(1), before.join(&language.space));
                    pieces.last_mut().into_iter().for_each(|number| *number += mark);
                    continue;
                }
                let mut synonyms = home.lexicon.entries().map(|(_, other)| other);
                let said = synonyms
                    .find(|other| other.means_the_same(entry) && !other.units.iter().any(|unit| is_symbol(unit)));
                said.unwrap_or(entry).units.join(&language.space)
            }
            Some(entry) if language.space.is_empty() => entry.units.concat(),
            _ => keyword.text(),
        };
        if piece.contains(|c: char| c.is_ascii_digit()) && keyword.number.is_none_or(|number| number >= 0.0) {
            piece = language.in_words(&language.fold(&piece)).join(&language.space);
        }
        pieces.push(piece + mark);
    }
    pieces
}

/// Other ways to hear the numerals of one of Whisper's texts: "830" as "8 30", and "15" as "50".
pub fn other_numerals(text: &str) -> Vec<String> {
    let as_time =
        |digits: &str| match digits.replacen('.', "", 1).parse().map(|number: u16| (number / 100, number % 100)) {
            Ok((hour @ 1..=12, 0)) if digits.contains('.') => Some(hour.to_string()),
            Ok((hour @ 1..=12, minutes @ 10..60)) => Some(format!("{hour} {minutes}")),
            _ => None,
        };
    let swap_teen_and_tens = |digits: &str| match digits.parse::<u16>().ok()? {
        teen @ 13..=19 => Some((teen % 10 * 10).to_string()),
        tens @ 30..=90 if tens % 10 == 0 => Some((10 + tens / 10).to_string()),
        _ => None,
    };
    let rewritten = |other: &dyn Fn(&str) -> Option<String>| {
        let word = |word: &str| {
            let (digits, marks) = word.split_at(word.trim_end_matches(|c: char| c.is_ascii_punctuation()).len());
            other(digits).map_or_else(|| word.to_owned(), |other| other + marks)
        };
        text.split(' ').map(word).collect::<Vec<_>>().join(" ")
    };
    [rewritten(&as_time), rewritten(&swap_teen_and_tens)].into_iter().filter(|other| other != text).collect()
}

/// A sentence as Whisper would write it, less its punctuation.
pub fn with_numerals(language: &Language, text: &str) -> String {
    let units = language.units(text);
    let folded: Vec<&str> = units.iter().map(|unit| unit.text.as_str()).collect();
    let length_of = |role, at: usize| {
        let found = phrases(language, role).filter(|phrase| folded[at..].iter().take(phrase.len()).eq(phrase));
        found.map(|phrase| phrase.len()).max()
    };
    // The end and the value of the longest number that starts there.
    let number_at = |at: usize| language.numbers.read(&folded[at..]).pop().map(|(length, value)| (at + length, value));
    let (mut written, mut at) = (String::new(), 0);
    while at < units.len() {
        let before = length_of(Role::PercentBefore, at).unwrap_or(0);
        let number = number_at(at + before);
        let after = number.and_then(|(end, _)| length_of(Role::Percent, end));
        // Two numbers in a row may be a time of day: "six thirty".
        let hour = number.filter(|(_, hour)| (1.0..=12.0).contains(hour) && !language.space.is_empty());
        let minutes = hour
            .and_then(|(end, _)| number_at(end))
            .filter(|(end, value)| (10.0..60.0).contains(value) && length_of(Role::Percent, *end).is_none());
        written += &language.space;
        at = match (number, minutes) {
            (Some((end, value)), _) if before > 0 || after.is_some() => {
                written += &format!("{value}%");
                end + after.unwrap_or(0)
            }
            (Some((_, hour)), Some((end, minutes))) => {
                written += &format!("{hour}.{minutes}");
                end
            }
            (Some((end, value)), _) if value >= FIRST_NUMERAL => {
                written += &value.to_string();
                end
            }
            _ => {
                let word = &text[units[at].source.clone()];
                // A sentence opens with a capital, and so does a word of one letter with its ending: "I", "I'd".
                let is_capital = at == 0 || word.split('\'').next() == Some("i") && language.code == "en";
                let mut letters = word.chars();
                if is_capital && let Some(first) = letters.next() {
                    written.extend(first.to_uppercase());
                }
                written.extend(letters);
                at + 1
            }
        };
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spotting::Spotter;

    #[test]
    fn a_sentence_goes_from_numerals_to_words_and_back() {
        let rows = [
            ("en", " Dim two lamps to 35%", "dim two lamps to thirty five percent"),
            ("zh", "空调调到26度", "空调调到二十六度"),
            ("zh", "亮度50%", "亮度百分之五十"),
        ];
        for (code, written, said) in rows {
            let home = std::sync::Arc::new(Home::example(code));
            let pieces = in_words(&home, &Spotter::new(home.clone()).spot_text(written).keywords);
            assert_eq!(pieces.join(&home.language.space).to_lowercase(), said);
            assert_eq!(with_numerals(&home.language, said), written);
        }
    }

    #[test]
    fn a_percent_sign_that_moves_leaves_its_punctuation_behind() {
        let home = std::sync::Arc::new(Home::example("zh"));
        let pieces = in_words(&home, &Spotter::new(home.clone()).spot_text("亮度是50%？").keywords);
        assert_eq!(pieces.concat(), "亮度是百分之五十?");
    }

    #[test]
    fn a_time_of_day_is_written_as_whisper_has_it_and_its_numerals_have_rivals() {
        assert_eq!(with_numerals(&Home::example("en").language, "wake me at six thirty"), " Wake me at 6.30");
        assert_eq!(other_numerals(" At 830, 7.00 or 10.45."), [" At 8 30, 7 or 10 45."]);
        assert_eq!(other_numerals(" 15 minutes at 60%"), [" 50 minutes at 16%"]);
        assert!(other_numerals(" 100, 20.5 or 20").is_empty());
    }
}
