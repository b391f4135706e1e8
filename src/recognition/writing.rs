//! Between the two ways of writing a sentence: in words as it is said, and with numerals as Whisper writes it.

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
    let (language, mut pieces) = (&home.language, Vec::<String>::new());
    for keyword in keywords {
        let entry = keyword.entry.filter(|_| keyword.number.is_none()).map(|id| &home.lexicon[id]);
        let mut piece = match entry {
            Some(entry) if entry.units.iter().any(|unit| is_symbol(unit)) => {
                let before = phrases(language, Role::PercentBefore).next().filter(|_| entry.roles.has(Role::Percent));
                if let Some(before) = before {
                    pieces.insert(pieces.len().saturating_sub(1), before.join(&language.space));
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
        piece += ["", ",", "?"]
            [[Break::None, Break::Pause, Break::Question].iter().position(|one| *one == keyword.after).unwrap_or(0)];
        pieces.push(piece);
    }
    pieces
}

/// One of Whisper's texts with each "830" and "8.30" as a time of day is said: "8 30". `None` if it has no such word.
pub fn with_times(text: &str) -> Option<String> {
    let as_time = |word: &str| {
        let (digits, rest) = word.split_at(word.trim_end_matches(|c: char| c.is_ascii_punctuation() && c != '%').len());
        let number: u16 = digits.replacen('.', "", 1).parse().ok()?;
        let (hour, minutes) = (number / 100, number % 100);
        ((1..=12).contains(&hour) && (10..60).contains(&minutes)).then(|| format!("{hour} {minutes}{rest}"))
    };
    let words: Vec<String> = text.split(' ').map(|word| as_time(word).unwrap_or_else(|| word.to_owned())).collect();
    Some(words.join(" ")).filter(|timed| timed != text)
}

/// A sentence as Whisper would write it, less its punctuation.
pub fn with_numerals(language: &Language, text: &str) -> String {
    let units = language.units(text);
    let folded: Vec<&str> = units.iter().map(|unit| unit.text.as_str()).collect();
    let length_of = |role, at: usize| {
        let found = phrases(language, role).filter(|phrase| folded[at..].iter().take(phrase.len()).eq(phrase));
        found.map(|phrase| phrase.len()).max()
    };
    let (mut written, mut at) = (String::new(), 0);
    while at < units.len() {
        let before = length_of(Role::PercentBefore, at).unwrap_or(0);
        let number =
            language.numbers.read(&folded[at + before..]).pop().map(|(length, value)| (at + before + length, value));
        let after = number.and_then(|(end, _)| length_of(Role::Percent, end));
        let minutes = number.filter(|(_, hour)| (1.0..=12.0).contains(hour) && !language.space.is_empty());
        let minutes = minutes.and_then(|(end, _)| {
            language.numbers.read(&folded[end..]).pop().map(|(length, value)| (end + length, value))
        });
        let minutes =
            minutes.filter(|(end, value)| (10.0..60.0).contains(value) && length_of(Role::Percent, *end).is_none());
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
                written.extend(letters.by_ref().take(is_capital.into()).flat_map(char::to_uppercase));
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
    fn a_time_of_day_is_written_and_read_as_whisper_has_it() {
        assert_eq!(with_numerals(&Home::example("en").language, "wake me at six thirty"), " Wake me at 6.30");
        assert_eq!(with_times(" At 830, or 10.45.").as_deref(), Some(" At 8 30, or 10 45."));
        assert_eq!(with_times(" 100, 20.5 or 110%"), None);
    }
}
