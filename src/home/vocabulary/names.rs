//! A device's names, and the other ways in which people say them.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Builder, Phrase, insert, thing};
use crate::home::{DeviceId, Naming, Origin, RoomId};
use crate::language::{Role, Roles};

/// The devices that a phrase could be another name for.
#[derive(Default)]
pub struct Derived {
    named: Vec<DeviceId>,
    /// Those whose whole name it is, apart from a leading room name and synonyms.
    whole: Vec<DeviceId>,
    /// It is not merely the plural of a name.
    singular: bool,
}

impl Builder<'_> {
    /// Adds one name of a device to the lexicon, and gathers the phrases that derive from it in `derived`.
    pub(super) fn add_name(
        &mut self,
        name: &[String],
        device: DeviceId,
        kind_words: &[Arc<Phrase>],
        room_names: &BTreeMap<Phrase, RoomId>,
        derived: &mut IndexMap<Phrase, Derived, foldhash::fast::RandomState>,
    ) {
        let room = (1..name.len()).rev().find_map(|length| Some((length, *room_names.get(&name[..length])?)));
        for units in self.spellings(name) {
            let entry = self.lexicon.entry(&units);
            entry.origin = Origin::Home;
            entry.roles = entry.roles.only(&[Role::Interjection]);
            let thing = thing(entry);
            thing.naming = Naming::Configured;
            thing.room = room.map(|(_, room)| room);
            insert(&mut thing.named, device);
        }

        let is_kind_word = |units: &[String]| kind_words.iter().any(|word| **word == units);
        let short = room.map(|(length, _)| &name[length..]);
        // "Hall lights" must stay the room and the kind, not the one device called "hall light".
        let whole: Vec<&[String]> =
            short.into_iter().chain((!short.is_some_and(is_kind_word)).then_some(name)).collect();
        let is_plural = |units: &[String]| {
            units.last().is_some_and(|last| self.language.plurals.iter().any(|[_, ending]| last.ends_with(ending)))
        };
        let parts = whole.iter().flat_map(|name| self.parts(name, kind_words)).map(|part| (part, false));
        for (phrase, is_whole) in whole.iter().map(|name| (name.to_vec(), true)).chain(parts) {
            for variant in self.variants(&phrase) {
                let plurals = if is_plural(&variant) { Vec::new() } else { self.plurals(&variant) };
                for phrase in plurals.into_iter().chain([variant]) {
                    let singular = !is_plural(&phrase) || is_plural(name);
                    let known = derived.entry(phrase).or_default();
                    known.singular |= singular;
                    insert(&mut known.named, device);
                    if is_whole {
                        insert(&mut known.whole, device);
                    }
                }
            }
        }
    }

    /// A name less the numbers and the words such as "left" at its end.
    pub(super) fn without_qualifiers<'n>(&self, name: &'n [String]) -> &'n [String] {
        match name.split_last() {
            Some((last, rest))
                if self.qualifiers.contains(&vec![last.clone()]) || !self.language.numbers.read(&[last]).is_empty() =>
            {
                self.without_qualifiers(rest)
            }
            _ => name,
        }
    }

    /// The shorter ways to say a name. For "reading lamp 2": "lamp", "reading light" and "reading". For "kettle plug":
    /// "plug" and "kettle".
    fn parts(&self, name: &[String], kind_words: &[Arc<Phrase>]) -> Vec<Phrase> {
        let is_kind_word = |units: &[String]| kind_words.iter().any(|word| **word == units);
        let is_noun = |units: &[String]| is_kind_word(units) || self.common_things.iter().any(|thing| thing == units);
        let (whole, name) = (name, self.without_qualifiers(name));
        let first = usize::from(name.len() == whole.len());
        let Some((stem, ending)) = (first..name.len()).map(|at| name.split_at(at)).find(|(_, ending)| is_noun(ending))
        else {
            return Vec::new();
        };
        let mut parts = vec![ending.to_vec()];
        if self.outlets.iter().any(|outlet| outlet == ending) && is_noun(stem) {
            parts.push(stem.to_vec());
        }
        if is_kind_word(ending)
            && stem.concat().chars().count() > 1
            && self.lexicon.find(stem).is_none_or(|entry| entry.place.is_none())
        {
            parts.extend(kind_words.iter().map(|word| [stem, word].concat()));
            // "The extractor" is the extractor fan, but "the oven" is not the oven light.
            if self.lexicon.find(stem).is_none() && self.language.numbers.read(&[&stem[0]]).is_empty() {
                parts.push(stem.to_vec());
            }
        }
        parts
    }

    /// Adds a derived name, unless the phrase has another meaning. It does override a loose kind word such as "lamp".
    pub(super) fn add_derived(&mut self, phrase: &[String], Derived { named, whole, singular }: Derived) {
        let entry = self.lexicon.entry(phrase);
        match entry.thing.as_deref() {
            Some(known) if known.naming == Naming::Configured => thing(entry).local = whole,
            Some(known) if !known.loose || entry.origin == Origin::Home => {}
            // "Goodnight" is a remark, unless it is a routine's name.
            None if entry.roles == Roles::of(&[Role::Remark]) && !entry.is_action() && !whole.is_empty() => {
                entry.origin = Origin::Derived;
                entry.roles = Roles::default();
                thing(entry).named = whole;
            }
            None if entry.has_meaning() => {}
            _ => {
                entry.origin = Origin::Derived;
                let thing = thing(entry);
                thing.named = named;
                thing.naming = if singular { Naming::Derived } else { Naming::Plural };
            }
        }
    }

    /// The phrase, and the phrase with its numbers in digits, which is how numbers are looked up.
    pub(super) fn spellings(&self, units: &[String]) -> Vec<Phrase> {
        let texts: Vec<&str> = units.iter().map(String::as_str).collect();
        let (mut digits, mut at) = (Vec::new(), 0);
        while at < units.len() {
            let number = self.language.numbers.read(&texts[at..]).pop();
            digits.push(number.map_or_else(|| units[at].clone(), |(_, value)| value.to_string()));
            at += number.map_or(1, |(length, _)| length);
        }
        if digits == units { vec![digits] } else { vec![units.to_vec(), digits] }
    }

    /// The phrase in every spelling, with each of its words swapped for a synonym, and with two words run together.
    pub(super) fn variants(&self, units: &[String]) -> Vec<Phrase> {
        let mut variants = self.spellings(units);
        for group in &self.synonyms {
            for (word, at) in
                group.iter().filter_map(|word| Some((word, units.windows(word.len().max(1)).position(|w| w == word)?)))
            {
                for other in group.iter().filter(|other| *other != word) {
                    variants.extend(self.spellings(&[&units[..at], other, &units[at + word.len()..]].concat()));
                }
            }
        }
        if units.len() == 2 && units.concat().bytes().all(|byte| byte.is_ascii_alphabetic()) {
            variants.push(vec![units.concat()]);
        }
        variants
    }

    /// The phrase with its last word in the plural, if the language has a rule for that.
    pub(super) fn plurals(&self, units: &[String]) -> Vec<Phrase> {
        let Some((last, rest)) = units.split_last().filter(|(last, _)| last.chars().all(char::is_alphabetic)) else {
            return Vec::new();
        };
        let rule = self.language.plurals.iter().find(|[singular, _]| last.ends_with(singular));
        rule.map(|[singular, plural]| [rest, &[format!("{}{plural}", &last[..last.len() - singular.len()])]].concat())
            .into_iter()
            .collect()
    }
}
