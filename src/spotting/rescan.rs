//! Repairs misheard names. A *window* of keywords with an unknown word in it is replaced by the name that it sounds
//! like. Windows are tried from the end of the sentence, the longest first.

use super::keyword::{Keyword, Stress, phones_of, text_of};
use crate::home::{Entry, EntryId, Home, Origin, Sense};
use crate::language::{Phone, distance};

/// A sentence with more unknown words than this is not a command with a slip in it.
const MAX_UNKNOWN: usize = 6;
/// The most keywords that one misheard name may have been split into.
const MAX_WINDOW: usize = 5;
/// The greatest phonetic [`distance`] from the misheard part to the name's: about one near sound in a syllable.
const NEAR: f32 = 0.23;
/// How much further every other name must be.
const CLEARLY: f32 = 0.15;

/// The home's names and values, each with the set of its phones and their count.
pub struct Names(Vec<(u64, usize, EntryId)>);

/// The set of these phones, as bits, for ruling names out quickly.
fn signature(phones: &[Phone]) -> u64 {
    phones.iter().fold(0, |bits, phone| bits | phone.bit())
}

impl Names {
    pub fn new(home: &Home) -> Self {
        let is_name = |entry: &Entry| {
            entry.thing.is_some() || entry.place.is_some() || matches!(entry.senses.first(), Some(Sense::Value(..)))
        };
        let names = home
            .lexicon
            .entries()
            .filter(|(_, entry)| entry.origin > Origin::Pack && entry.owners.is_empty() && is_name(entry));
        Self(names.map(|(id, entry)| (signature(&entry.phones), entry.phones.len(), id)).collect())
    }

    pub fn rescan(&self, home: &Home, mut keywords: Vec<Keyword>, notes: &mut Vec<String>) -> Vec<Keyword> {
        if keywords.iter().filter(|keyword| keyword.is_unknown()).count() > MAX_UNKNOWN {
            return keywords;
        }
        let mut end = keywords.len();
        while end > 0 {
            let mut windows = (end.saturating_sub(MAX_WINDOW)..end)
                .filter(|&start| keywords[start..end].iter().any(Keyword::is_unknown));
            let Some((start, name)) =
                windows.find_map(|start| Some((start, self.nearest(home, &keywords[start..end])?)))
            else {
                end -= 1;
                continue;
            };
            let window = &keywords[start..end];
            notes.push(format!(
                "\"{}\" sounds like \"{}\"",
                text_of(window),
                home.lexicon[name].units.join(&home.language.space)
            ));
            let last = &window[window.len() - 1];
            let repaired = Keyword {
                entry: Some(name),
                number: None,
                words: window.iter().flat_map(|keyword| keyword.words.clone()).collect(),
                units: window.iter().flat_map(|keyword| keyword.units.clone()).collect(),
                stress: Stress { first: window[0].stress.first, last: last.stress.last },
                prominence: Vec::new(),
                after: last.after,
            };
            keywords.splice(start..end, [repaired]);
            end = start;
        }
        keywords
    }

    /// The name that the window sounds like, if one is near and clearly the nearest.
    fn nearest(&self, home: &Home, window: &[Keyword]) -> Option<EntryId> {
        let phones = phones_of(home, window);
        let bits = signature(&phones);
        let close = self
            .0
            .iter()
            .filter(|(other, length, _)| length.abs_diff(phones.len()) <= 1 && (bits ^ other).count_ones() <= 4);
        let close = close.filter(|(.., id)| distance(&phones, &home.lexicon[*id].phones) <= NEAR + CLEARLY);
        let mut ranked: Vec<(f32, EntryId)> =
            close.filter_map(|(.., id)| Some((mishearing(home, window, &home.lexicon[*id])?, *id))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (nearest, id) = *ranked.first()?;
        let same = |a: &Entry, b: &Entry| {
            (&a.place, &a.senses, a.thing.as_ref().map(|t| &t.named))
                == (&b.place, &b.senses, b.thing.as_ref().map(|t| &t.named))
        };
        let is_rival =
            |(far, other): &(f32, EntryId)| *far < nearest + CLEARLY && !same(&home.lexicon[id], &home.lexicon[*other]);
        (nearest <= NEAR && !ranked.iter().any(is_rival)).then_some(id)
    }
}

/// The distance between the parts that are spelt differently. Words in common prove nothing:
/// a "lava lamp" is no "cafe lamp". `None` if the difference takes in a number or a word with a meaning.
fn mishearing(home: &Home, window: &[Keyword], name: &Entry) -> Option<f32> {
    let heard: Vec<(&String, &Keyword)> =
        window.iter().flat_map(|keyword| keyword.units.iter().map(move |unit| (unit, keyword))).collect();
    let front = heard.iter().zip(&name.units).take_while(|((a, _), b)| a == b).count();
    let back =
        heard[front..].iter().rev().zip(name.units[front..].iter().rev()).take_while(|((a, _), b)| a == b).count();
    let (heard, meant) = (&heard[front..heard.len() - back], &name.units[front..name.units.len() - back]);
    // "Tim's room" is somebody else's, not a misheard "Tom's room".
    let is_spare =
        |keyword: &Keyword| keyword.is_unknown() && !keyword.has_subject_ending(home) || keyword.is_idle(home);
    let has_number = meant.iter().any(|unit| !home.language.numbers.read(&[unit]).is_empty());
    if has_number || !heard.iter().all(|(_, keyword)| is_spare(keyword)) {
        return None;
    }
    let language = &home.language;
    Some(distance(
        &language.phones(heard.iter().map(|(unit, _)| unit.as_str())),
        &language.phones(meant.iter().map(String::as_str)),
    ))
}
