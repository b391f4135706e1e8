//! How Mandarin text may be said, in the acoustic model's units. See `models/pronunciation.md`.

mod tables;
mod tones;

use tables::{LONGEST_PHRASE, Syllable, TABLES};
use tones::{NEUTRAL, Style};

/// Initials, finals and tones, by unit id. Unit 0 is the CTC blank, `v` is ü, `ii` is the vowel of zi, `iii` is that
/// of zhi, and tone 5 is the neutral one.
pub const UNITS: [&str; 65] = [
    "-", "b", "p", "m", "f", "d", "t", "n", "l", "g", "k", "h", "j", "q", "x", "zh", "ch", "sh", "r", "z", "c", "s",
    "a", "ai", "an", "ang", "ao", "e", "ei", "en", "eng", "er", "i", "ia", "ian", "iang", "iao", "ie", "in", "ing",
    "iong", "iou", "o", "ong", "ou", "u", "ua", "uai", "uan", "uang", "uei", "uen", "ueng", "uo", "v", "van", "ve",
    "vn", "ii", "iii", "1", "2", "3", "4", "5",
];

const MOST_READINGS: usize = 8;

// What each departure from the first reading costs. The costs only set the order of the alternatives.
/// A syllable from a phrase that overlaps the chosen one.
const OVERLAP: u32 = 3;
/// Another reading of a character that is in no phrase. It costs up to 5 more, the rarer it is.
const OTHER_READING: u32 = 2;
/// Added when a phrase gives the reading, since the phrase may be wrong, or there by accident.
const AGAINST_PHRASE: u32 = 6;
/// A tone that may be neutral, or that depends on what follows the text.
const OTHER_TONE: u32 = 6;
const STYLES: [(Style, u32); 3] = [(Style::Labelled, 0), (Style::Fluent, 2), (Style::Careful, 10)];
/// The percentage of a character's uses that a reading needs to be offered against a phrase.
const COMMON: u32 = 25;

/// Up to eight distinct pronunciations of a run of Simplified Han characters: the initial, if any, the final and the
/// tone of each syllable.
///
/// The first is the one that the acoustic model's training labels would have, and the likeliest others follow. Other
/// characters are skipped, and text with no Han characters has no pronunciation.
pub fn pronounce(text: &str) -> Vec<Vec<u8>> {
    let (text, usual): (Vec<char>, Vec<Syllable>) = text.chars().filter_map(|c| Some((c, TABLES.usual(c)?))).unzip();
    if text.is_empty() {
        return Vec::new();
    }
    let (words, choices) = choices(&text, &usual);
    let mut readings = Vec::new();
    for (cost, syllables) in cheapest(&choices) {
        for (style, extra) in STYLES {
            let said = style.apply(&text, &words, &syllables);
            readings.push((cost + extra, said.into_iter().flat_map(Syllable::units).collect()));
        }
    }
    readings.sort_by_key(|&(cost, _)| cost);
    let mut distinct = Vec::new();
    for (_, reading) in readings {
        if distinct.len() < MOST_READINGS && !distinct.contains(&reading) {
            distinct.push(reading);
        }
    }
    distinct
}

/// The syllables that one character may have, each with its cost.
type Choices = Vec<(u32, Syllable)>;

/// Splits the text into words, taking the longest phrase each time. Returns their lengths, and each character's
/// choices.
fn choices(text: &[char], usual: &[Syllable]) -> (Vec<usize>, Vec<Choices>) {
    let mut words = Vec::new();
    let mut choices = vec![Choices::new(); text.len()];
    let (mut next_word, mut in_phrase) = (0, false);
    for (at, &character) in text.iter().enumerate() {
        let lengths = (2..=LONGEST_PHRASE.min(text.len() - at)).rev();
        let phrase = lengths.filter_map(|length| TABLES.phrase(&text[at..at + length])).next();
        let starts_word = at == next_word;
        if starts_word {
            let length = phrase.as_ref().map_or(1, Vec::len);
            words.push(length);
            (next_word, in_phrase) = (at + length, length > 1);
        }
        for (choices, syllable) in choices[at..].iter_mut().zip(phrase.into_iter().flatten()) {
            choices.push((if starts_word { 0 } else { OVERLAP }, syllable));
        }

        let own = &mut choices[at];
        let against = if in_phrase { AGAINST_PHRASE } else { 0 };
        own.push((against, usual[at]));
        let others = TABLES.others(character).filter(|&(_, share)| !in_phrase || share >= COMMON);
        own.extend(others.map(|(other, share)| (against + OTHER_READING + (100 - share) / 20, other)));
        own.sort_by_key(|&(cost, _)| cost);
        let first = own[0].1;
        if tones::may_be_neutral(text, at) {
            own.push((OTHER_TONE, first.with_tone(NEUTRAL)));
        }
        if at + 1 == text.len() && !in_phrase {
            own.extend(tones::before_unknown(character).iter().map(|&tone| (OTHER_TONE, first.with_tone(tone))));
        }
        own.sort_by_key(|&(cost, syllable)| (syllable, cost));
        own.dedup_by_key(|&mut (_, syllable)| syllable);
    }
    (words, choices)
}

/// The cheapest ways to take one choice for each character. There are more than will be needed, since tone changes
/// make some of them alike.
fn cheapest(choices: &[Choices]) -> Vec<(u32, Vec<Syllable>)> {
    let mut best = vec![(0, Vec::new())];
    for choices in choices {
        let mut grown = Vec::new();
        for (so_far, syllables) in &best {
            grown.extend(choices.iter().map(|&(cost, next)| (so_far + cost, [syllables, &[next][..]].concat())));
        }
        grown.sort_by_key(|&(cost, _)| cost);
        grown.truncate(2 * MOST_READINGS);
        best = grown;
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str) -> Vec<String> {
        pronounce(text).iter().map(|units| units.iter().map(|&id| UNITS[usize::from(id)]).collect()).collect()
    }

    #[test]
    fn the_first_reading_follows_the_labels() {
        for (text, first) in [
            ("空调", "kong1tiao2"),
            ("音乐", "in1ve4"),
            ("重启", "chong2qi3"),
            ("银行", "in2hang2"),
            ("睡觉", "shuei4jiao4"),
            ("长虹", "chang2hong2"),
            ("十四", "shiii2sii4"),
            ("你好", "ni2hao3"),
            ("一个", "i2ge4"),
            ("不要", "bu2iao4"),
            ("2号 lamp 灯", "hao4deng1"),
        ] {
            assert_eq!(written(text)[0], first, "{text}");
        }
    }

    #[test]
    fn other_readings_are_offered() {
        for (text, other) in [
            ("调到", "tiao2dao4"),
            ("卷帘", "jvan3lian2"),
            ("还", "huan2"),
            ("了", "liao3"),
            ("着", "zhao2"),
            ("地", "de5"),
            ("九点", "jiou2dian3"),
            ("一下", "i2xia4"),
            ("十一点", "shiii2i1dian3"),
            ("不", "bu2"),
            ("谢谢", "xie4xie5"),
            ("晚上", "uan3shang5"),
            ("窗户", "chuang1hu5"),
        ] {
            assert!(written(text).iter().any(|one| one == other), "{text}: {:?}", written(text));
        }
    }

    #[test]
    fn the_number_of_readings_is_bounded() {
        for (text, count) in [("", 0), ("lamp ２", 0), ("灯", 1), ("地暖", 2), (&"长调还着".repeat(15), MOST_READINGS)]
        {
            assert_eq!(pronounce(text).len(), count, "{text}");
        }
    }
}
