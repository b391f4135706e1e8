//! Fills the lexicon with the language pack's words and the home's.
//!
//! [`Builder::new`] adds the pack's words, against which the keyword file's names are checked while it is read.
//! [`Builder::finish`] then adds those names, and the *derived* ones: their parts, plurals and synonyms.

mod kinds;
mod names;
mod own_words;
mod pack;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Device, DeviceId, Entry, Lexicon, Operation, Origin, Place, Room, RoomId, Sense, Thing};
use crate::language::{Language, Pronouncer, Role, Roles};

/// Folded units.
type Phrase = Vec<String>;

/// What a phrase of the keyword file means, other than a device.
pub enum Word {
    Place(Place),
    Sense(Sense),
    Role(Role),
    /// A kind of the home's own.
    Kind(String),
}

/// A lexicon that is being filled.
pub struct Builder<'a> {
    language: &'a Language,
    lexicon: Lexicon,
    /// Groups of phrases that can stand for each other in a name.
    synonyms: Vec<Vec<Phrase>>,
    /// The pack's words for appliances that homes often have.
    common_things: Vec<Phrase>,
    /// Words that only tell similar things apart: "left".
    qualifiers: Vec<Phrase>,
    /// Words for what only powers a device: "plug".
    outlets: Vec<Phrase>,
}

impl<'a> Builder<'a> {
    /// Starts from the pack's words. The error is a heading of the pack that is not understood.
    pub fn new(language: &'a Language) -> Result<Self, String> {
        let mut lexicon = Lexicon::new();
        pack::add_all(&mut lexicon, language)?;
        let synonyms =
            language.alike.iter().map(|group| group.iter().map(|phrase| language.fold(phrase)).collect()).collect();
        let [common_things, qualifiers, outlets] =
            [&language.common.things, &language.common.qualifiers, &language.common.outlets]
                .map(|phrases| phrases.iter().map(|phrase| language.fold(phrase)).collect());
        Ok(Self { language, lexicon, synonyms, common_things, qualifiers, outlets })
    }

    /// What a name would be confused with, so that it could never be used safely.
    pub fn collision(&self, name: &str) -> Option<&'static str> {
        use Role::*;
        let entry = self.lexicon.find(&self.language.fold(name))?;
        if entry.senses.iter().any(|sense| matches!(sense, Sense::Operation(_) | Sense::Change(None, _)))
            && !self.is_kind_word(&entry.units)
        {
            return Some("an operation");
        }
        let steers = entry.roles.any(&[All, Everything, Except, Not, Negation, No, Yes, Cancel, And, Article, Pronoun]);
        steers.then_some("steering a sentence")
    }

    /// What a phrase already means, if giving it to `word` as well could reverse a sentence.
    pub fn contradiction(&self, phrase: &str, word: &Word) -> Option<&'static str> {
        let entry = self.lexicon.find(&self.language.fold(phrase))?;
        if entry.roles.any(&[Role::Not, Role::Negation, Role::Except]) {
            return Some("negating");
        }
        let Word::Sense(Sense::Operation(operation)) = word else { return None };
        operation.opposite().filter(|opposite| entry.senses.contains(&Sense::Operation(*opposite))).map(Operation::id)
    }

    fn is_kind_word(&self, units: &[String]) -> bool {
        let mut phrases =
            self.language.kinds.values().chain(self.language.loose_kinds.values()).flat_map(|phrases| phrases.iter());
        phrases.any(|phrase| self.language.fold(phrase) == units)
    }

    /// Adds the home's kinds, names and `words`, and returns the whole lexicon.
    pub fn finish(mut self, rooms: &[Room], devices: &[Device], words: &[(String, Word)]) -> Lexicon {
        let kind_words = self.add_kinds(devices);
        // A home's own senses come first, and in reverse so that they end up in order.
        for (phrase, word) in words.iter().rev() {
            self.add_word(phrase, word, devices);
        }
        let room_names: BTreeMap<Phrase, RoomId> = rooms
            .iter()
            .enumerate()
            .flat_map(|(id, room)| room.names.iter().map(move |name| (self.language.fold(name), RoomId(id))))
            .collect();
        let mut derived = IndexMap::default();
        for (id, device) in devices.iter().enumerate() {
            for name in &device.names {
                self.add_name(&self.language.fold(name), DeviceId(id), &kind_words[id], &room_names, &mut derived);
            }
        }
        for (phrase, derived) in derived {
            self.add_derived(&phrase, derived);
        }
        for (id, device) in devices.iter().enumerate() {
            self.add_own_words(DeviceId(id), device);
        }
        let mut pronouncer = Pronouncer::new(self.language);
        for entry in self.lexicon.entries_mut().iter_mut().filter(|entry| entry.origin > Origin::Pack) {
            entry.phones = pronouncer.phrase(&entry.units);
        }
        self.lexicon
    }

    /// Adds a phrase of the keyword file that names no device, with its variants.
    fn add_word(&mut self, phrase: &str, word: &Word, devices: &[Device]) {
        let units = self.language.fold(phrase);
        let plurals = if matches!(word, Word::Kind(_)) { self.plurals(&units) } else { Vec::new() };
        let derived = self.variants(&units).into_iter().chain(plurals).map(|variant| (variant, Origin::Derived));
        for (units, origin) in self.spellings(&units).into_iter().map(|units| (units, Origin::Home)).chain(derived) {
            let entry = self.lexicon.entry(&units);
            // A derived phrase never displaces another meaning, but several places may share one.
            if origin == Origin::Derived
                && entry.has_meaning()
                && (entry.origin != Origin::Derived || !matches!(word, Word::Place(_)))
            {
                continue;
            }
            if entry.origin < origin {
                entry.origin = origin;
                // Once the home gives a phrase a meaning, it no longer counts as conversation or as a filler.
                entry.roles = entry.roles.without(&[
                    Role::Talk,
                    Role::Later,
                    Role::Condition,
                    Role::Subject,
                    Role::Remark,
                    Role::Filler,
                    Role::House,
                ]);
                if matches!(word, Word::Place(_)) {
                    entry.place = None;
                    entry.roles = Roles::default();
                }
            }
            match word {
                Word::Place(place) => entry.place = Some(joined(entry.place.take(), place)),
                Word::Sense(sense) => entry.senses.insert(0, sense.clone()),
                Word::Role(role) => entry.roles = entry.roles.with(Roles::of(&[*role])),
                Word::Kind(kind) => {
                    let of_kind = (0..devices.len()).filter(|&id| devices[id].kind_id == *kind);
                    for id in of_kind {
                        insert(&mut thing(entry).of_kind, DeviceId(id));
                    }
                }
            }
        }
    }
}

/// The devices that an entry names, ready to be changed.
fn thing(entry: &mut Entry) -> &mut Thing {
    Arc::make_mut(entry.thing.get_or_insert_default())
}

fn insert(sorted: &mut Vec<DeviceId>, device: DeviceId) {
    if let Err(at) = sorted.binary_search(&device) {
        sorted.insert(at, device);
    }
}

fn push_new(senses: &mut Vec<Sense>, sense: Sense) {
    if !senses.contains(&sense) {
        senses.push(sense);
    }
}

/// Rooms that share a name are one place; a room's name beats a floor's.
fn joined(known: Option<Place>, new: &Place) -> Place {
    match (known, new) {
        (Some(Place::Rooms(known)), Place::Rooms(new)) => {
            let mut rooms = [&known[..], new].concat();
            rooms.sort_unstable();
            rooms.dedup();
            Place::Rooms(rooms.into())
        }
        (Some(known @ Place::Rooms(_)), _) => known,
        _ => new.clone(),
    }
}
