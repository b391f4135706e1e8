//! Sub-syllabic units: phones for words in letters; initial, final and tone for Han characters.

use foldhash::HashMap;
use pinyin::ToPinyin;
use serde::Deserialize;

use super::Language;

/// One sub-syllabic unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Phone {
    name: u32,
    /// One bit for each of the pack's `near` groups that it is in.
    groups: u64,
}

impl Phone {
    /// One of 64 bits, for telling quickly that two sounds have little in common.
    pub fn bit(self) -> u64 {
        1 << (self.name.wrapping_mul(0x9E37_79B1) >> 26)
    }

    fn is_tone(self) -> bool {
        (u32::from(b'0')..=u32::from(b'9')).contains(&self.name)
    }

    /// What it costs to lose this unit, or to hear something unrelated for it.
    fn weight(self) -> f32 {
        if self.is_tone() { 0.25 } else { 1.0 }
    }

    fn substitution(self, other: Self) -> f32 {
        match (self.name == other.name, self.groups & other.groups) {
            (true, _) => 0.0,
            (_, 0) => self.weight().max(other.weight()),
            _ => 0.5,
        }
    }
}

/// A letter-to-sound rule, written `before[letters]after=phones`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Rule {
    before: Vec<char>,
    letters: Vec<char>,
    after: Vec<char>,
    phones: String,
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split(['[', ']', '=']).collect::<Vec<_>>()[..] {
            [before, letters, after, phones] if !letters.is_empty() => Ok(Self {
                before: before.chars().rev().collect(),
                letters: letters.chars().collect(),
                after: after.chars().collect(),
                phones: phones.to_owned(),
            }),
            _ => Err(format!("the rule `{text}` is not of the form before[letters]after=phones")),
        }
    }
}

/// The `[sounds]` table of a pack.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Sounds {
    vowels: String,
    /// The first that fits is used. A letter with no rule is its own phone.
    rules: Vec<Rule>,
    /// Groups of units that are easily taken for each other.
    near: Vec<Vec<String>>,
    /// The pinyin of characters whose commonest reading is not the only one that matters.
    readings: HashMap<char, Vec<String>>,
}

impl Sounds {
    /// The ways to say a Han character, as pinyin with the tone's digit last. None for other characters.
    pub fn syllables(&self, c: char) -> impl Iterator<Item = &str> {
        let listed = self.readings.get(&c);
        let usual = c.to_pinyin().filter(|_| listed.is_none()).map(|pinyin| pinyin.with_tone_num_end());
        listed.into_iter().flatten().map(String::as_str).chain(usual)
    }

    fn phone(&self, name: &str) -> Phone {
        let groups =
            self.near.iter().take(64).enumerate().filter(|(_, group)| group.iter().any(|member| member == name));
        Phone {
            name: name.bytes().fold(0, |packed, byte| packed.rotate_left(7) ^ u32::from(byte)),
            groups: groups.map(|(bit, _)| 1 << bit).sum(),
        }
    }

    fn push_syllable(&self, pinyin: &str, out: &mut Vec<Phone>) {
        let (letters, tone) = pinyin.split_at(pinyin.find(|c: char| c.is_ascii_digit()).unwrap_or(pinyin.len()));
        let (initial, rhyme) = letters.split_at(letters.find(|c| self.vowels.contains(c)).unwrap_or(0));
        out.extend([initial, rhyme, if tone.is_empty() { "5" } else { tone }].map(|name| self.phone(name)));
    }

    /// The names of a word's phones, by the rules.
    pub(super) fn spell_out(&self, word: &str) -> Vec<String> {
        let (letters, mut names): (Vec<char>, Vec<String>) = (word.chars().collect(), Vec::new());
        let mut at = 0;
        while at < letters.len() {
            let fits = |rule: &&Rule| {
                letters[at..].starts_with(&rule.letters)
                    && self.context_fits(&rule.before, letters[..at].iter().rev())
                    && self.context_fits(&rule.after, letters[at + rule.letters.len()..].iter())
            };
            let (rule, own) = (self.rules.iter().find(fits), letters[at].to_string());
            names.extend(rule.map_or(own.as_str(), |rule| &rule.phones).split_whitespace().map(str::to_owned));
            at += rule.map_or(1, |rule| rule.letters.len());
        }
        names
    }

    fn push_word(&self, word: &str, out: &mut Vec<Phone>) {
        for phone in self.spell_out(word).iter().map(|name| self.phone(name)) {
            // A doubled letter is one sound.
            if out.last() != Some(&phone) {
                out.push(phone);
            }
        }
    }

    /// In a pattern, `V` is a vowel, `C` a consonant, `#` the word's edge, and `*` "a vowel further on".
    fn context_fits<'a>(&self, pattern: &[char], mut letters: impl Iterator<Item = &'a char>) -> bool {
        let is_vowel = |letter: &char| self.vowels.contains(*letter);
        pattern.iter().all(|wanted| match wanted {
            '#' => letters.next().is_none(),
            '*' => letters.any(is_vowel),
            'V' => letters.next().is_some_and(is_vowel),
            'C' => letters.next().is_some_and(|letter| !is_vowel(letter)),
            _ => letters.next() == Some(wanted),
        })
    }
}

impl Language {
    /// How a run of folded units sounds.
    pub fn phones<'a>(&self, units: impl IntoIterator<Item = &'a str>) -> Vec<Phone> {
        let mut phones = Vec::new();
        for unit in units {
            let is_numeral = unit.starts_with(|c: char| c.is_ascii_digit());
            for word in if is_numeral { self.numbers.say(unit) } else { vec![unit] } {
                match word.chars().next().and_then(|c| self.sounds.syllables(c).next()) {
                    Some(pinyin) => self.sounds.push_syllable(pinyin, &mut phones),
                    None => self.sounds.push_word(word, &mut phones),
                }
            }
        }
        phones
    }
}

/// [`Language::phones`] for many phrases that share their words, as a home's names do.
pub struct Pronouncer<'a> {
    language: &'a Language,
    known: HashMap<String, Vec<Phone>>,
}

impl<'a> Pronouncer<'a> {
    /// One that knows no word yet.
    pub fn new(language: &'a Language) -> Self {
        Self { language, known: HashMap::default() }
    }

    /// How one folded unit sounds.
    pub fn unit(&mut self, unit: &str) -> &[Phone] {
        if !self.known.contains_key(unit) {
            self.known.insert(unit.to_owned(), self.language.phones([unit]));
        }
        &self.known[unit]
    }

    /// How a run of them sounds. A sound that ends one word and begins the next is said once.
    pub fn phrase(&mut self, units: &[String]) -> Vec<Phone> {
        let mut phones = Vec::new();
        for unit in units {
            let own = self.unit(unit);
            phones.extend(&own[usize::from(!own.is_empty() && own.first() == phones.last())..]);
        }
        phones
    }
}

/// The weighted edit distance, as a share of the longer sound: 0 for the same, 1 for unrelated.
pub fn distance(a: &[Phone], b: &[Phone]) -> f32 {
    let mut row = vec![0.0f32];
    for phone in b {
        row.push(row[row.len() - 1] + phone.weight());
    }
    let longer = row[b.len()].max(a.iter().map(|phone| phone.weight()).sum());
    for x in a {
        let mut diagonal = row[0];
        row[0] += x.weight();
        for (j, y) in b.iter().enumerate() {
            let best = (diagonal + x.substitution(*y)).min(row[j] + y.weight()).min(row[j + 1] + x.weight());
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    if longer == 0.0 { 0.0 } else { (row[b.len()] / longer).min(1.0) }
}

/// How many units of `keyword` are in `segment`, in order: the paper's SU(k | segment).
pub fn shared_phones(keyword: &[Phone], segment: &[Phone]) -> usize {
    let mut row = vec![0; segment.len() + 1];
    for x in keyword {
        let mut diagonal = 0;
        for (j, y) in segment.iter().enumerate() {
            let best = if x == y { diagonal + 1 } else { row[j].max(row[j + 1]) };
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[segment.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distance_follows_sound_and_not_spelling() {
        let rows = [
            ("en", "night", "knight", 0.0..=0.0),
            ("en", "12 ounce", "twelve ounce", 0.0..=0.0),
            ("en", "roast", "rose", 0.2..=0.45),
            ("en", "kettle", "jacuzzi", 0.6..=1.0),
            ("zh", "客厅", "客听", 0.0..=0.0),
            ("zh", "26", "二十六", 0.0..=0.0),
            ("zh", "开灯", "开等", 0.01..=0.1),
            ("zh", "书房", "厨房", 0.1..=0.3),
        ];
        for (code, a, b, want) in rows {
            let language = Language::built_in(code).unwrap();
            let [x, y] = [a, b].map(|text| language.phones(language.fold(text).iter().map(String::as_str)));
            assert!(want.contains(&distance(&x, &y)), "{a} and {b}: {}", distance(&x, &y));
        }
    }
}
