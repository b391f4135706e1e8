//! Fills the lexicon with the pack's words and the home's.

mod names;
mod own_words;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{
    Class, Device, DeviceId, Direction, Entry, Guard, Kind, Lack, Lexicon, Operation, Origin, Pick, Place, Room,
    RoomId, Sense, State, Thing,
};
use crate::language::{Language, Phrases, Pronouncer, Role, Roles};

type Phrase = Vec<String>;

/// What a phrase of the keyword file means, other than a device.
pub enum Word {
    Place(Place),
    Sense(Sense),
    Role(Role),
    /// A kind of the home's own.
    Kind(String),
}

pub struct Builder<'a> {
    language: &'a Language,
    lexicon: Lexicon,
    alike: Vec<Vec<Phrase>>,
    common_things: Vec<Phrase>,
    /// Words that only tell a thing from its like, and words for what powers it.
    qualifiers: Vec<Phrase>,
    outlets: Vec<Phrase>,
}

impl<'a> Builder<'a> {
    /// Starts from the pack's words. The error is a heading that means nothing.
    pub fn new(language: &'a Language) -> Result<Self, String> {
        let mut lexicon = Lexicon::new();
        for (role, phrases) in &language.roles {
            for phrase in phrases.iter() {
                let entry = lexicon.entry(&language.fold(phrase));
                entry.roles = entry.roles.with(Roles::of(&[*role]));
                entry.place = entry.roles.has(Role::OwnRoom).then_some(Place::Unclear);
            }
        }
        for (table, helps) in [(&language.actions, false), (&language.helpers, true)] {
            for (key, phrases) in table {
                let sense = Sense::parse(key).ok_or(key)?;
                for phrase in phrases.iter() {
                    let entry = lexicon.entry(&language.fold(phrase));
                    push_new(if helps { &mut entry.helps } else { &mut entry.senses }, sense.clone());
                }
            }
        }
        for (key, phrases) in &language.picks {
            let pick = match key.as_str() {
                "low" => Pick::Level(Direction::Down),
                "high" => Pick::Level(Direction::Up),
                state => Pick::State(State::from_id(state).ok_or(key)?),
            };
            phrases.iter().for_each(|phrase| lexicon.entry(&language.fold(phrase)).pick = Some(pick));
        }
        for (key, phrases) in &language.feelings {
            let levels = key
                .split(' ')
                .map(|level| level.parse().ok().filter(|level: &i8| (-1..=1).contains(level)))
                .collect::<Option<Vec<_>>>();
            let levels: [i8; 3] = levels.and_then(|levels| levels.try_into().ok()).ok_or(key)?;
            for phrase in phrases.iter() {
                let entry = lexicon.entry(&language.fold(phrase));
                entry.feeling = Some(levels);
                if !entry.has_meaning() {
                    entry.roles = Roles::of(&[Role::Remark]);
                }
            }
        }
        let tables =
            [&language.actions, &language.kinds, &language.loose_kinds].into_iter().flat_map(|table| table.values());
        for (rank, phrase) in tables.chain(language.roles.values()).flat_map(|phrases| phrases.iter().enumerate()) {
            let entry = lexicon.entry(&language.fold(phrase));
            entry.rank = entry.rank.min(rank);
        }
        for (phrases, lack) in [(&language.common.things, Lack::Thing), (&language.common.places, Lack::Place)] {
            phrases.iter().for_each(|phrase| lexicon.entry(&language.fold(phrase)).lack = Some(lack));
        }
        let alike =
            language.alike.iter().map(|group| group.iter().map(|phrase| language.fold(phrase)).collect()).collect();
        let [common_things, qualifiers, outlets] =
            [&language.common.things, &language.common.qualifiers, &language.common.outlets]
                .map(|phrases| phrases.iter().map(|phrase| language.fold(phrase)).collect());
        Ok(Self { language, lexicon, alike, common_things, qualifiers, outlets })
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
        devices.iter().enumerate().for_each(|(id, device)| self.add_own_words(DeviceId(id), device));
        let mut pronouncer = Pronouncer::new(self.language);
        for entry in self.lexicon.entries_mut().iter_mut().filter(|entry| entry.origin > Origin::Pack) {
            entry.phones = pronouncer.phrase(&entry.units);
        }
        self.lexicon
    }

    /// Gives the kind words their devices, and returns each device's kind words.
    fn add_kinds(&mut self, devices: &[Device]) -> Vec<Vec<Arc<Phrase>>> {
        let language = self.language;
        let mut kind_words = vec![Vec::new(); devices.len()];
        let is_cooler = |name: &String| language.has_phrase(name, &language.common.coolers);
        let only_cools: Vec<bool> =
            devices.iter().map(|device| device.kind == Kind::Climate && device.names.iter().all(is_cooler)).collect();
        let is_called_tv =
            |name: &String| language.kinds.get(Class::Tv.id()).is_some_and(|tv| language.has_phrase(name, tv));
        let mut unclassed_speakers = of_kind(Kind::Media.id(), devices);
        unclassed_speakers.retain(|id| devices[id.0].class.is_none() && !devices[id.0].names.iter().any(is_called_tv));
        for (table, loose) in [(&language.kinds, false), (&language.loose_kinds, true)] {
            for (key, phrases) in table {
                // `media.speaker` is a word for every media player that means the speakers first.
                let (kind, preferred) = key
                    .split_once('.')
                    .map_or((key.as_str(), Vec::new()), |(kind, class)| (kind, of_kind(class, devices)));
                let is_switched = !loose && [Kind::Light.id(), Kind::Fan.id()].contains(&kind);
                let namesakes = is_switched.then(|| self.switches_called(phrases, devices));
                for phrase in phrases.iter().map(|phrase| Arc::new(language.fold(phrase))) {
                    // An air conditioner is a climate device, but a device called "radiator" is no air conditioner.
                    let others = if self.common_things.contains(&phrase) { &self.common_things[..] } else { &[] };
                    let is_other = |name: &String| {
                        others.iter().any(|other| *other != *phrase && language.fold(name).ends_with(other))
                    };
                    let mut kin = of_kind(kind, devices);
                    kin.retain(|id| !devices[id.0].names.iter().all(is_other));
                    kin.extend(unclassed_speakers.iter().filter(|_| kind == Class::Speaker.id()));
                    // "The heating" is no air conditioner while the home has another climate device.
                    if kind == Kind::Climate.id()
                        && !is_cooler(&phrase.join(" "))
                        && kin.iter().any(|id| !only_cools[id.0])
                    {
                        kin.retain(|id| !only_cools[id.0]);
                    }
                    let entry = self.lexicon.entry(&phrase);
                    entry.lack.get_or_insert(Lack::Thing);
                    if let Some(namesakes) = namesakes.as_ref().filter(|namesakes| !namesakes.is_empty()) {
                        thing(entry).namesakes.clone_from(namesakes);
                    }
                    for device in kin {
                        let thing = thing(entry);
                        thing.loose = loose;
                        if preferred.binary_search(&device).is_ok() {
                            insert(&mut thing.named, device);
                        }
                        insert(&mut thing.kin, device);
                        kind_words[device.0].push(Arc::clone(&phrase));
                    }
                }
            }
        }
        for (key, phrases) in &language.implied_kinds {
            let implied = Arc::new(Thing { kin: of_kind(key, devices), ..Thing::default() });
            phrases
                .iter()
                .for_each(|phrase| self.lexicon.entry(&language.fold(phrase)).implies = Some(Arc::clone(&implied)));
        }
        kind_words
    }

    /// The switches whose names end in one of `nouns`, but for words such as "left".
    fn switches_called(&self, nouns: &Phrases, devices: &[Device]) -> Vec<DeviceId> {
        let nouns: Vec<Phrase> = nouns.iter().map(|noun| self.language.fold(noun)).collect();
        let is_called = |name: &String| {
            let name = self.language.fold(name);
            nouns.iter().any(|noun| self.without_qualifiers(&name).ends_with(noun))
        };
        let mut switches = of_kind(Kind::Switch.id(), devices);
        switches.retain(|id| devices[id.0].guard == Guard::None && devices[id.0].names.iter().any(is_called));
        switches
    }

    fn add_word(&mut self, phrase: &str, word: &Word, devices: &[Device]) {
        let units = self.language.fold(phrase);
        let plurals = if matches!(word, Word::Kind(_)) { self.plurals(&units) } else { Vec::new() };
        let derived = self.variants(&units).into_iter().chain(plurals).map(|variant| (variant, Origin::Derived));
        for (units, origin) in self.spellings(&units).into_iter().map(|units| (units, Origin::Home)).chain(derived) {
            let entry = self.lexicon.entry(&units);
            if origin == Origin::Derived
                && entry.has_meaning()
                && (entry.origin != Origin::Derived || !matches!(word, Word::Place(_)))
            {
                continue;
            }
            if entry.origin < origin {
                entry.origin = origin;
                // The home's word for a place or an action is no longer the pack's word for talk, or for nothing.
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
                    (entry.place, entry.roles) = (None, Roles::default());
                }
            }
            match word {
                Word::Place(place) => entry.place = Some(joined(entry.place.take(), place)),
                Word::Sense(sense) => entry.senses.insert(0, sense.clone()),
                Word::Role(role) => entry.roles = entry.roles.with(Roles::of(&[*role])),
                Word::Kind(kind) => {
                    let kin = (0..devices.len()).filter(|&id| devices[id].kind_id == *kind);
                    kin.for_each(|id| insert(&mut thing(entry).kin, DeviceId(id)));
                }
            }
        }
    }
}

/// The devices of a kind or class.
fn of_kind(key: &str, devices: &[Device]) -> Vec<DeviceId> {
    // A mower is no vacuum, though it is worked like one.
    let is = |device: &Device| match device.class {
        Some(class @ (Class::Mower | Class::Dehumidifier)) => class.id() == key,
        class => device.kind.id() == key || class.is_some_and(|class| class.id() == key),
    };
    (0..devices.len()).filter(|&id| is(&devices[id])).map(DeviceId).collect()
}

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
