//! Finds devices and rooms by a part of a name: with words left out, in another order, split or joined.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{Device, DeviceId, Home, Kind, Room, RoomId};
use crate::language::{Language, Phrases};

/// The most units in one word of the index.
const LONGEST: usize = 6;

/// An index from the words of names to the devices and rooms that have them.
///
/// A word is one unit, or a compound that the language pack knows. It is kept in the singular and without spaces, and a
/// synonym is kept as the first word of its group.
#[derive(Debug, Default)]
pub struct Names {
    /// From each spelling to its word.
    spellings: HashMap<String, String>,
    /// The words for kinds of device and for appliances.
    nouns: HashSet<String>,
    /// The words for what only powers a device: "plug".
    outlets: HashSet<String>,
    /// The same, each as its units.
    outlet_phrases: Vec<Vec<String>>,
    brands: Vec<Vec<String>>,
    devices: HashMap<String, Vec<DeviceId>>,
    rooms: HashMap<String, Vec<RoomId>>,
    /// Every unit of any device's name.
    device_units: HashSet<String>,
    /// Every unit of any room's name.
    room_units: HashSet<String>,
    /// For each device, the nouns that say what it is: the "light" of "oven light".
    heads: Vec<Vec<String>>,
}

/// The units in the singular, run together.
fn spelling(language: &Language, units: &[String]) -> String {
    units.iter().map(|unit| language.singular(unit)).collect()
}

impl Names {
    pub(super) fn new(language: &Language, rooms: &[Room], devices: &[Device]) -> Self {
        let spelt = |phrases: &Phrases| -> Vec<String> {
            phrases.iter().map(|phrase| spelling(language, &language.fold(phrase))).collect()
        };
        let mut names = Self::default();
        for group in language.alike.iter().map(spelt) {
            names.spellings.extend(group.iter().map(|one| (one.clone(), group[0].clone())));
        }
        let nouns = language.kinds.values().chain(language.loose_kinds.values()).chain([&language.common.things]);
        names.nouns = nouns.flat_map(spelt).map(|noun| names.learn(noun)).collect();
        let outlets = [&language.common.outlets].into_iter().chain(language.kinds.get(Kind::Switch.id()));
        names.outlets = outlets.clone().flat_map(spelt).map(|outlet| names.learn(outlet)).collect();
        names.outlet_phrases = outlets.flat_map(Phrases::iter).map(|outlet| language.fold(outlet)).collect();
        names.brands = language.common.brands.iter().map(|brand| language.fold(brand)).collect();
        for place in spelt(&language.common.places) {
            names.learn(place);
        }

        for (id, name) in rooms.iter().enumerate().flat_map(|(id, room)| room.names.iter().map(move |name| (id, name)))
        {
            let units = language.fold(name);
            for word in names.indexed_words(language, &units) {
                add(names.rooms.entry(word).or_default(), RoomId(id));
            }
            names.room_units.extend(units);
        }
        for (id, device) in devices.iter().enumerate() {
            let mut heads = Vec::new();
            for units in device.names.iter().map(|name| language.fold(name)) {
                let words = names.words(language, &units).into_iter().map(|(word, _)| word);
                let (outlets, nouns): (Vec<_>, Vec<_>) =
                    words.filter(|word| names.nouns.contains(word)).partition(|word| names.outlets.contains(word));
                heads.extend(nouns.last().cloned().into_iter().chain(outlets));
                for word in names.indexed_words(language, &units) {
                    add(names.devices.entry(word).or_default(), DeviceId(id));
                }
                names.device_units.extend(units);
            }
            names.heads.push(heads);
        }
        names
    }

    /// The word for a spelling. A new spelling becomes a word of its own.
    fn learn(&mut self, spelling: String) -> String {
        self.spellings.entry(spelling.clone()).or_insert(spelling).clone()
    }

    /// The words of a phrase, each with its units. The longest that is known wins.
    fn words(&self, language: &Language, units: &[String]) -> Vec<(String, Range<usize>)> {
        let (texts, mut words, mut at) = (units.iter().map(String::as_str).collect::<Vec<_>>(), Vec::new(), 0);
        while at < units.len() {
            let known = |end| Some((self.spellings.get(&spelling(language, &units[at..end]))?.clone(), end));
            let number = || language.numbers.read(&texts[at..]).pop().map(|(length, n)| (n.to_string(), at + length));
            let compound = (at + 2..=units.len().min(at + LONGEST)).rev().find_map(known);
            let (word, end) = (compound.or_else(number).or_else(|| known(at + 1)))
                .unwrap_or_else(|| (language.singular(&units[at]).into_owned(), at + 1));
            words.push((word, at..end));
            at = end;
        }
        words
    }

    /// The words under which a name is indexed. In a language with spaces, they include the parts of its compounds and
    /// each pair of neighbours run together.
    fn indexed_words(&mut self, language: &Language, units: &[String]) -> Vec<String> {
        let mut words: Vec<String> = self.words(language, units).into_iter().map(|(word, _)| word).collect();
        if !language.space.is_empty() {
            let spelt_out = units.iter().filter(|unit| language.numbers.read(&[unit]).is_empty());
            words.extend(spelt_out.map(|unit| self.learn(language.singular(unit).into_owned())));
            words.extend(units.windows(2).map(|pair| spelling(language, pair)));
        }
        words
    }

    /// Whether a unit is in some device's name.
    pub fn in_device_name(&self, unit: &str) -> bool {
        self.device_units.contains(unit)
    }

    /// Whether a unit is in some room's name.
    pub fn in_room_name(&self, unit: &str) -> bool {
        self.room_units.contains(unit)
    }

    /// A phrase less its first word, if that is a brand.
    pub fn without_brand<'a>(&self, units: &'a [String]) -> Option<&'a [String]> {
        self.brands.iter().find_map(|brand| units.strip_prefix(&brand[..]).filter(|rest| !rest.is_empty()))
    }

    /// A phrase less its last word, if that only says how the thing is switched: "kettle plug".
    pub fn without_outlet<'a>(&self, units: &'a [String]) -> Option<&'a [String]> {
        self.outlet_phrases.iter().find_map(|outlet| units.strip_suffix(&outlet[..]).filter(|rest| !rest.is_empty()))
    }
}

/// Appends `id` unless it is there. Ids must come in ascending order.
fn add<T: PartialEq>(sorted: &mut Vec<T>, id: T) {
    if sorted.last() != Some(&id) {
        sorted.push(id);
    }
}

/// The devices and rooms that one word of a phrase could refer to.
struct Fits<'a> {
    word: String,
    /// The devices with the word in a name.
    named: &'a [DeviceId],
    /// The devices whose kind or class it is a word for.
    of_kind: &'a [DeviceId],
    /// It means `of_kind` only if no device has it in a name.
    is_loose: bool,
    rooms: &'a [RoomId],
}

impl Home {
    /// The devices that every word of a phrase fits, by their names, their kind or their room's name. Scenes are left
    /// out: their names are often everyday words, and must be said whole.
    pub fn find_devices_by_part(&self, units: &[String]) -> Vec<DeviceId> {
        let names = &self.names;
        let fits = |(word, own): (String, Range<usize>)| {
            let kind = self.lexicon.find(&units[own]).and_then(|entry| entry.thing.as_deref());
            Fits {
                named: names.devices.get(&word).map_or(&[], Vec::as_slice),
                of_kind: kind.map_or(&[], |thing| &thing.of_kind),
                is_loose: kind.is_some_and(|thing| thing.loose),
                rooms: names.rooms.get(&word).map_or(&[], Vec::as_slice),
                word,
            }
        };
        let words: Vec<Fits> = names.words(&self.language, units).into_iter().map(fits).collect();
        // One Han character is seldom a word.
        if units.len() == 1 && units[0].chars().count() == 1 {
            return Vec::new();
        }
        let matches = |device: DeviceId, is_lenient: bool| {
            let is_named = |one: &Fits| one.named.binary_search(&device).is_ok();
            let is_of_kind = |one: &Fits| (is_lenient || !one.is_loose) && one.of_kind.binary_search(&device).is_ok();
            let is_there = |one: &Fits| self[device].room.is_some_and(|room| one.rooms.contains(&room));
            // "The oven" is not the oven light.
            let is_head = |one: &Fits| is_of_kind(one) || names.heads[device.0].contains(&one.word);
            words.iter().all(|one| is_named(one) || is_of_kind(one) || is_there(one))
                && words.iter().any(|one| is_named(one) && !is_there(one) || is_of_kind(one))
                && (words.iter().any(is_head) || !words.iter().any(|one| names.nouns.contains(&one.word)))
                && self[device].kind != Kind::Scene
        };
        // Every word must fit, so only the devices of the rarest one need be tried.
        let of_rarest =
            words.iter().filter(|one| one.rooms.is_empty()).min_by_key(|one| one.named.len() + one.of_kind.len());
        let mut candidates = of_rarest.map(|one| [one.named, one.of_kind].concat()).unwrap_or_default();
        candidates.sort_unstable();
        candidates.dedup();
        let found = |is_lenient| candidates.iter().copied().filter(|id| matches(*id, is_lenient)).collect::<Vec<_>>();
        let strict = found(false);
        if strict.is_empty() { found(true) } else { strict }
    }

    /// Whether each word of a phrase is in the device's names or in its room's.
    pub fn bears(&self, device: DeviceId, units: &[String]) -> bool {
        let is_there = |rooms: &Vec<RoomId>| self[device].room.is_some_and(|room| rooms.contains(&room));
        self.names.words(&self.language, units).iter().all(|(word, _)| {
            self.names.devices.get(word).is_some_and(|named| named.contains(&device))
                || self.names.rooms.get(word).is_some_and(is_there)
        })
    }

    /// The one room whose names have each word of a phrase.
    pub fn find_room_by_part(&self, units: &[String]) -> Option<RoomId> {
        let words = self.names.words(&self.language, units);
        let bearers: Vec<&Vec<RoomId>> =
            words.iter().map(|(word, _)| self.names.rooms.get(word)).collect::<Option<_>>()?;
        let mut rooms = bearers.first()?.iter().filter(|room| bearers.iter().all(|all| all.contains(room)));
        let is_word = units.concat().chars().count() > 1;
        rooms.next().copied().filter(|_| rooms.next().is_none() && is_word)
    }
}
