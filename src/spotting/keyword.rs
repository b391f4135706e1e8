//! A stretch of an utterance, and the phrase or number that it was taken for.

use std::ops::Range;

use crate::home::{Entry, EntryId, Home};
use crate::language::{Break, Phone, Roles};

/// Which ends of a keyword were stressed. They differ in "the KITCHEN lamp".
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stress {
    /// Its first unit was stressed.
    pub first: bool,
    /// Its last unit was stressed.
    pub last: bool,
}

/// A phrase of the lexicon, a number, both ("one"), or neither: an unknown word.
#[derive(Debug, Clone)]
pub struct Keyword {
    /// The phrase.
    pub entry: Option<EntryId>,
    /// The number.
    pub number: Option<f64>,
    /// Its words as they were written, with their times.
    pub words: Vec<crate::speech::Word>,
    /// Its folded units, as heard.
    pub units: Vec<String>,
    /// What was stressed.
    pub stress: Stress,
    /// The prominence of each word. Empty until prosody has been judged, and for typed text.
    pub prominence: Vec<f32>,
    /// The punctuation that follows.
    pub after: Break,
}

impl Keyword {
    /// Whether it is neither a phrase nor a number.
    pub fn is_unknown(&self) -> bool {
        self.entry.is_none() && self.number.is_none()
    }

    /// Its phrase.
    pub fn entry<'a>(&self, home: &'a Home) -> Option<&'a Entry> {
        self.entry.map(|id| &home.lexicon[id])
    }

    /// The roles of its phrase.
    pub fn roles(&self, home: &Home) -> Roles {
        self.entry(home).map(|entry| entry.roles).unwrap_or_default()
    }

    /// Whether it only sounds like its phrase.
    pub fn is_repaired(&self, home: &Home) -> bool {
        let differs =
            |entry: &Entry| entry.units != self.units && !entry.units.iter().any(|unit| unit.parse::<f64>().is_ok());
        self.entry.is_some_and(|id| differs(&home.lexicon[id]))
    }

    /// Whether it can be a place, a device, an action or a number.
    pub fn is_key_concept(&self, home: &Home) -> bool {
        let is_key = |entry: &Entry| entry.place.is_some() || entry.thing.is_some() || entry.is_action();
        self.number.is_some() || self.entry.is_some_and(|id| is_key(&home.lexicon[id]))
    }

    /// As it was written, without the punctuation around it.
    pub fn text(&self) -> String {
        text_of(std::slice::from_ref(self))
    }

    /// Whether it ends as an owner or a subject does: "Tom's".
    pub fn has_subject_ending(&self, home: &Home) -> bool {
        let text = self.text().to_lowercase().replace('’', "'");
        home.language.subject_endings.iter().any(|ending| text.ends_with(ending))
    }

    /// A text that is the same for keywords which mean the same.
    pub fn meaning(&self, home: &Home) -> String {
        match (self.number, self.entry(home)) {
            (None, Some(entry)) => {
                format!("{:?}", (&entry.place, entry.thing.as_ref().map(|thing| thing.all()), &entry.senses))
            }
            (number, _) => format!("{number:?}"),
        }
    }

    /// Whether leaving it out changes nothing.
    pub(super) fn is_idle(&self, home: &Home) -> bool {
        self.number.is_none() && self.entry.is_some_and(|id| home.lexicon[id].is_idle())
    }

    pub(super) fn means_the_same(&self, other: &Self, home: &Home) -> bool {
        match (self.entry, other.entry) {
            _ if self.number.is_some() || other.number.is_some() => self.number == other.number,
            (Some(a), Some(b)) => a == b || home.lexicon[a].means_the_same(&home.lexicon[b]),
            (None, None) => self.units == other.units,
            _ => false,
        }
    }
}

/// Some keywords as they were written, without the punctuation around them.
pub fn text_of(keywords: &[Keyword]) -> String {
    let text: String = keywords.iter().flat_map(|keyword| &keyword.words).map(|word| word.text.as_str()).collect();
    text.trim_matches(|c: char| !c.is_alphanumeric() && c != '%' && c != '°').replace('*', "")
}

pub(super) fn phones_of<'a>(home: &Home, keywords: impl IntoIterator<Item = &'a Keyword>) -> Vec<Phone> {
    home.language.phones(keywords.into_iter().flat_map(|keyword| &keyword.units).map(String::as_str))
}

/// The longest common subsequence of `a` and `b` by meaning, as pairs of indices. Idle words are never paired.
pub(super) fn align(home: &Home, a: &[Keyword], b: &[Keyword]) -> Vec<(usize, usize)> {
    let same = |i: usize, j: usize| a[i].means_the_same(&b[j], home) && !a[i].is_idle(home);
    let mut shared = vec![vec![0u16; b.len() + 1]; a.len() + 1];
    for i in (0..a.len()).rev() {
        for j in (0..b.len()).rev() {
            shared[i][j] = if same(i, j) { shared[i + 1][j + 1] + 1 } else { shared[i + 1][j].max(shared[i][j + 1]) };
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < a.len() && j < b.len() {
        if same(i, j) {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        } else if shared[i + 1][j] >= shared[i][j + 1] {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}

/// The stretches before, between and after the `anchors` of a list of `length` keywords.
pub(super) fn gaps(anchors: impl IntoIterator<Item = usize>, length: usize) -> Vec<Range<usize>> {
    let mut start = 0;
    anchors.into_iter().chain([length]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
}
