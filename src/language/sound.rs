//! A pack's `[sounds]` table: letter-to-sound rules for words in letters, and pinyin for Han characters.

use foldhash::HashMap;
use pinyin::ToPinyin;
use serde::Deserialize;

use super::Phone;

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

    /// Whether a word is said letter by letter, as one in capitals or with no vowel is: "AC", "tv".
    pub fn is_initialism(&self, word: &str) -> bool {
        let has_vowel = word.chars().any(|c| self.vowels.contains(c.to_ascii_lowercase()));
        word.len() > 1 && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_lowercase() && !has_vowel)
    }

    fn phone(&self, name: &str) -> Phone {
        let groups =
            self.near.iter().take(64).enumerate().filter(|(_, group)| group.iter().any(|member| member == name));
        Phone::new(name, groups.map(|(bit, _)| 1 << bit).sum())
    }

    /// Appends the initial, the final and the tone of a syllable.
    pub(super) fn push_syllable(&self, pinyin: &str, out: &mut Vec<Phone>) {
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

    /// Appends the phones of a word in letters.
    pub(super) fn push_word(&self, word: &str, out: &mut Vec<Phone>) {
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
