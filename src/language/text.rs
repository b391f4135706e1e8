//! Folds text into units, so that the ways of writing one thing all compare equal.

use std::ops::Range;
use std::sync::LazyLock;

use ferrous_opencc::OpenCC;
use ferrous_opencc::config::BuiltinConfig;
use pinyin::ToPinyin;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Language;

static SIMPLIFIED: LazyLock<OpenCC> =
    LazyLock::new(|| OpenCC::from_config(BuiltinConfig::T2s).expect("the table is built in"));

/// The punctuation after a unit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    /// Nothing, or a space.
    #[default]
    None,
    /// A comma, a full stop or the like.
    Pause,
    /// A question mark.
    Question,
}

/// A word, a numeral, a symbol or one Han character.
#[derive(Debug, Clone, PartialEq)]
pub struct Unit {
    /// In lower case and Simplified script, without accents or apostrophes.
    pub text: String,
    /// Its bytes in the original text.
    pub source: Range<usize>,
    /// It stood between asterisks.
    pub stressed: bool,
    /// The punctuation that follows.
    pub after: Break,
}

/// What a folded character does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Character {
    /// Part of a word.
    Letter,
    /// Part of a numeral.
    Digit,
    /// A unit of its own, with a syllable.
    Han,
    /// A unit of its own: `%`.
    Symbol,
    /// Leaves no trace, even inside a word: an apostrophe.
    Silent,
    /// Ends a unit.
    Gap(Break),
}

impl Character {
    /// Hands `take` what `written` folds to: one character as a rule, more for the likes of `℃`.
    pub fn fold(written: char, mut take: impl FnMut(char, Self)) {
        if written.is_ascii() {
            return take(written.to_ascii_lowercase(), Self::of(written));
        }
        // An acute accent typed for an apostrophe would decompose to a space.
        let written = if written == '´' { '\'' } else { written };
        written.nfkd().flat_map(char::to_lowercase).for_each(|c| take(c, Self::of(c)));
    }

    fn of(c: char) -> Self {
        match c {
            '0'..='9' => Self::Digit,
            'a'..='z' | 'A'..='Z' => Self::Letter,
            '%' | '°' | '&' | '+' | '/' | '⁄' | '−' | '=' | '<' | '>' | '$' => Self::Symbol,
            '\'' | '’' | '‘' | 'ʼ' | '`' | '\u{AD}' | '\u{200B}'..='\u{200D}' | '\u{FEFF}' => Self::Silent,
            '?' => Self::Gap(Break::Question),
            ',' | '.' | ';' | ':' | '!' | '。' | '、' | '—' | '–' | '\n' => Self::Gap(Break::Pause),
            _ if is_combining_mark(c) => Self::Silent,
            _ if c.to_pinyin().is_some() => Self::Han,
            _ if c.is_alphanumeric() => Self::Letter,
            _ => Self::Gap(Break::None),
        }
    }
}

impl Language {
    /// The units of `text`.
    pub fn units(&self, text: &str) -> Vec<Unit> {
        let mut folded = Vec::with_capacity(text.len());
        for (at, written) in text.char_indices() {
            Character::fold(written, |c, class| folded.push((c, class, at..at + written.len_utf8())));
        }
        let is_digit = |index: usize| folded.get(index).is_some_and(|(_, class, _)| *class == Character::Digit);

        let mut units: Vec<Unit> = Vec::new();
        // The class of the last character, which says whether a word or a numeral is still open.
        let mut open = None;
        let mut stressed = false;
        for (index, (c, class, source)) in folded.iter().cloned().enumerate() {
            let in_numeral = open == Some(Character::Digit);
            let class = match c {
                '.' if is_digit(index + 1) && open != Some(Character::Letter) => Character::Digit,
                ',' if in_numeral && (1..=3).all(|n| is_digit(index + n)) && !is_digit(index + 4) => Character::Silent,
                // A time, a span or a negative number must not pass for plain numbers.
                ':' | '-' if is_digit(index + 1) && open != Some(Character::Letter) => Character::Symbol,
                _ => class,
            };
            match (class, units.last_mut()) {
                (Character::Silent, _) => continue,
                (Character::Gap(pause), last) => {
                    stressed ^= c == '*';
                    if let Some(last) = last {
                        last.after = last.after.max(pause);
                    }
                }
                (Character::Letter | Character::Digit, Some(last)) if open == Some(class) => {
                    last.text.push(c);
                    last.source.end = source.end;
                }
                _ => {
                    let text = if class == Character::Han { self.simplified(c) } else { c.to_string() };
                    units.push(Unit { text, source, stressed, after: Break::None });
                }
            }
            open = Some(class);
        }
        units
    }

    /// The texts of the units of `text`.
    pub fn fold(&self, text: &str) -> Vec<String> {
        self.units(text).into_iter().map(|unit| unit.text).collect()
    }

    /// Folded units, with each numeral as the words that it is said in.
    pub fn in_words<'a>(&'a self, units: &'a [String]) -> Vec<&'a str> {
        let is_numeral = |unit: &str| unit.starts_with(|c: char| c.is_ascii_digit());
        units
            .iter()
            .flat_map(|unit| if is_numeral(unit) { self.numbers.say(unit) } else { vec![unit.as_str()] })
            .collect()
    }

    /// A Han character in Simplified script.
    pub fn simplified(&self, c: char) -> String {
        self.same_characters.get(&c).map_or_else(|| SIMPLIFIED.convert(c.encode_utf8(&mut [0; 4])), char::to_string)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ways_of_writing_fold_together() {
        let language = Language::built_in("zh").unwrap();
        let rows = [
            ("Captain’s Wind-down CAFE\u{301}", "captains wind down cafe"),
            ("ＰＭ２．５ 19.5℃ 2,700K 30%", "pm 2.5 19.5 ° c 2700 k 30 %"),
            ("at 7:30, -5, plug-1", "at 7 : 30 - 5 plug 1"),
            ("開著檯燈", "开 着 台 灯"),
        ];
        for (text, want) in rows {
            assert_eq!(language.fold(text).join(" "), want);
        }
    }

    #[test]
    fn units_keep_their_place_stress_and_punctuation() {
        let text = "Café, *on*?";
        let units = Language::built_in("en").unwrap().units(text);
        let seen: Vec<_> = units.iter().map(|unit| (&text[unit.source.clone()], unit.stressed, unit.after)).collect();
        assert_eq!(seen, [("Café", false, Break::Pause), ("on", true, Break::Question)]);
    }
}
