//! Numbers as people say them.

use indexmap::IndexMap;
use serde::Deserialize;

/// The `[numbers]` table of a pack. Every word is one unit.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Numbers {
    /// Words that add: "seven", "forty".
    values: IndexMap<String, u32>,
    /// Words that multiply: "hundred".
    scales: IndexMap<String, u32>,
    point: Vec<String>,
    minus: Vec<String>,
    /// May follow a scale: the "and" of "a hundred and five".
    joiners: Vec<String>,
    /// A digit straight after a scale counts in the next scale down: 一百五 is 150.
    #[serde(default)]
    digit_follows_scale: bool,
}

impl Numbers {
    /// Every number that starts at the first unit, as its length in units and its value.
    pub fn read(&self, units: &[&str]) -> Vec<(usize, f64)> {
        let is = |words: &[String], at: usize| units.get(at).is_some_and(|unit| words.iter().any(|word| word == unit));
        let negative = is(&self.minus, 0);
        let mut found = Vec::new();
        // After "two hundred and five": `total` is 200, `scale` is 100, `group` is 5, and `joined` is true.
        let mut total = 0.0;
        let mut scale = None::<f64>;
        let mut group = None::<f64>;
        let mut joined = false;
        for (at, unit) in units.iter().enumerate().skip(negative.into()) {
            let word = self.values.get(*unit).map(|value| f64::from(*value));
            match (word.or_else(|| numeral(unit)), self.scales.get(*unit), group) {
                _ if scale.is_some() && group.is_none() && !joined && is(&self.joiners, at) => {
                    joined = true;
                    continue;
                }
                (Some(value), _, None) if scale.is_none_or(|scale| value < scale) => group = Some(value),
                // "Twenty five", but not "20 5".
                (Some(1.0..=9.0), _, Some(tens @ 20.0..=90.0))
                    if tens % 10.0 == 0.0 && word.is_some() && self.values.contains_key(units[at - 1]) =>
                {
                    group = group.zip(word).map(|(tens, ones)| tens + ones);
                }
                (_, Some(&next), _) if scale.is_none_or(|scale| f64::from(next) < scale) => {
                    total += group.take().unwrap_or(1.0) * f64::from(next);
                    scale = Some(next.into());
                    joined = false;
                }
                _ => break,
            }
            let step = scale.filter(|_| self.digit_follows_scale && !joined).map_or(1.0, |scale| scale / 10.0);
            found.push((at + 1, total + group.unwrap_or(0.0) * step));
        }
        // Each digit after a decimal point gives one more number.
        if let Some(&(end, whole)) = found.last().filter(|(end, _)| is(&self.point, *end)) {
            let digit =
                |unit: &&str| self.values.get(*unit).map(u32::to_string).or(numeral(unit).map(|_| unit.to_string()));
            let mut written = format!("{whole}.");
            for (count, digit) in
                units[end + 1..].iter().map_while(digit).take_while(|digit| digit.len() == 1).enumerate()
            {
                written += &digit;
                found.extend(written.parse().ok().map(|value| (end + 2 + count, value)));
            }
        }
        found.into_iter().map(|(length, value)| (length, if negative { -value } else { value })).collect()
    }

    /// Every word that can be part of a number.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.values.keys().chain(self.scales.keys()).chain(&self.point).chain(&self.minus).chain(&self.joiners)
    }

    /// Each word that adds, with its value: "seven", "forty".
    pub fn values(&self) -> impl Iterator<Item = (&String, u32)> {
        self.values.iter().map(|(word, value)| (word, *value))
    }

    fn word(&self, value: u32) -> Option<&str> {
        self.values.iter().chain(&self.scales).find(|(_, known)| **known == value).map(|(word, _)| word.as_str())
    }

    /// How a numeral is said: "2700" is "two thousand seven hundred".
    pub(super) fn say(&self, numeral: &str) -> Vec<&str> {
        let (whole, fraction) = numeral.split_at(numeral.find('.').unwrap_or(numeral.len()));
        let value = whole.parse().ok().filter(|value| *value < 10_000 && (whole.len() == 1 || !whole.starts_with('0')));
        [value.map_or_else(|| self.spell(whole), |value| self.say_whole(value)), self.spell(fraction)].concat()
    }

    /// A numeral, digit by digit.
    pub(super) fn spell(&self, numeral: &str) -> Vec<&str> {
        let point = self.point.first().map(String::as_str);
        numeral.chars().filter_map(|c| c.to_digit(10).map_or(point, |digit| self.word(digit))).collect()
    }

    fn say_whole(&self, value: u32) -> Vec<&str> {
        if value < 100
            && let Some(word) = self.word(value)
        {
            return vec![word];
        }
        let scale = [1000, 100, 10].into_iter().find(|scale| value >= *scale).unwrap_or(1);
        let (count, rest) = (value / scale, value % scale);
        let mut words = match self.word(value - rest).filter(|_| scale < 100) {
            Some(round) => vec![round],
            None => [self.word(count), self.word(scale)].into_iter().flatten().collect(),
        };
        if rest > 0 {
            // 一百五 would be 150.
            words.extend(
                self.joiners.first().filter(|_| self.digit_follows_scale && rest < scale / 10).map(String::as_str),
            );
            words.extend(self.say_whole(rest));
        }
        words
    }
}

fn numeral(unit: &str) -> Option<f64> {
    let is_plain = unit.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    // Larger ones could overflow under a scale.
    unit.parse().ok().filter(|value| is_plain && *value < 1e15)
}

#[cfg(test)]
mod tests {
    use crate::language::Language;

    #[test]
    fn every_numeral_reads_back_from_the_way_that_it_is_said() {
        for numbers in ["en", "zh"].map(|code| Language::built_in(code).unwrap().numbers) {
            for value in (0..1000).map(f64::from).chain([2700.0, 6500.0, 19.5]) {
                let words = numbers.say(&value.to_string());
                assert_eq!(numbers.read(&words).last(), Some(&(words.len(), value)), "{words:?}");
            }
        }
    }

    #[test]
    fn the_longest_reading_is_what_people_mean() {
        let rows = [
            ("en", "thirty five percent", 2, 35.0),
            ("en", "one hundred and five", 4, 105.0),
            ("en", "hundred and the lamp", 1, 100.0),
            ("en", "twenty seven hundred", 3, 2700.0),
            ("en", "nineteen point five", 3, 19.5),
            ("en", "twelve two", 1, 12.0),
            ("en", "20 5", 1, 20.0),
            ("en", "minus 5", 2, -5.0),
            ("zh", "二十六点五度", 5, 26.5),
            ("zh", "十二", 2, 12.0),
            ("zh", "一百五", 3, 150.0),
            ("zh", "一百零五", 4, 105.0),
            ("zh", "两千七", 3, 2700.0),
            ("zh", "两三", 1, 2.0),
            ("zh", "七点开", 1, 7.0),
        ];
        for (code, text, length, value) in rows {
            let language = Language::built_in(code).unwrap();
            let units = language.fold(text);
            let units: Vec<&str> = units.iter().map(String::as_str).collect();
            assert_eq!(language.numbers.read(&units).last(), Some(&(length, value)), "{text}");
        }
    }
}
