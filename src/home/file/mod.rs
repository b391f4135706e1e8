//! Reads and checks the keyword file.
//!
//! A fault is recorded on its [`Field`] and reading goes on, so that the user is told of all faults at once. The values
//! that stand in for faulty ones are never used, since a file with any fault gives no home.

mod choices;
mod device;
mod own_kinds;

use std::collections::{BTreeMap, HashMap};

use super::name_check::{check_distinct, check_sayable};
use super::vocabulary::{Builder, Word};
use super::{AttributeId, Device, Entrances, Home, Names, Place, Reach, Room, RoomId, Satellite};
use crate::document::{Field, suggest};
use crate::language::Language;

/// The most devices, and the most rooms, in one home.
pub const MAX_DEVICES: usize = 10_000;

/// What the tables of one keyword file are read with, and what has been gathered from them so far.
struct Reader<'a> {
    language: &'a Language,
    vocabulary: Builder<'a>,
    entrances: Entrances<'a>,
    fahrenheit: bool,
    /// Each attribute's id and its name in replies, in the order of [`AttributeId`].
    attributes: Vec<(String, String)>,
    /// The file's phrases for anything but a device, each with its meaning.
    words: Vec<(String, Word)>,
}

pub(super) fn read(root: &Field) -> Option<Home> {
    let [language_field, unit, floors, rooms, devices, kinds, words, satellites, _imported] = root.fields([
        "language",
        "temperature_unit",
        "floors",
        "rooms",
        "devices",
        "kinds",
        "words",
        "satellites",
        "imported",
    ]);
    let language = language_field.as_ref().and_then(read_language).or_else(|| Language::built_in("en"))?;
    let fahrenheit =
        unit.and_then(|unit| unit.choice("unit", &["celsius", "c", "°c", "fahrenheit", "f", "°f"], |id| id));
    let fahrenheit = fahrenheit.is_some_and(|unit| unit.contains('f'));
    let vocabulary = Builder::new(&language)
        .inspect_err(|key| root.fault(format!("the language pack has an unknown heading, `{key}`")));
    let attributes = AttributeId::BUILT_IN.map(|id| (id.to_owned(), language.label(id).to_owned())).to_vec();
    let mut reader = Reader {
        language: &language,
        vocabulary: vocabulary.ok()?,
        entrances: Entrances::new(&language),
        fahrenheit,
        attributes,
        words: Vec::new(),
    };

    let (room_fields, device_fields) = (sorted_entries(rooms.as_ref())?, sorted_entries(devices.as_ref())?);
    if device_fields.is_empty() {
        root.fault("the home has no devices; add one, such as `[devices.lamp]` with `kind = \"light\"`");
    }
    let rooms = reader.rooms(&room_fields, floors.as_ref());
    let own_kinds = kinds.map(|kinds| reader.own_kinds(&kinds)).unwrap_or_default();
    if let Some(words) = words {
        reader.extra_words(&words);
    }
    let devices: Vec<_> =
        device_fields.iter().filter_map(|field| Some((field, reader.device(field, &rooms, &own_kinds)?))).collect();
    reader.check_duplicates(&devices);
    let mut mains = devices.iter().filter(|(_, device)| device.reach == Reach::House);
    if let Some(((_, first), (field, _))) = mains.next().zip(mains.next()) {
        field.fault(format!("only one thermostat can be `main`, and `{}` is", first.id));
    }

    let devices: Vec<Device> = devices.into_iter().map(|(_, device)| device).collect();
    let Reader { vocabulary, attributes, words, .. } = reader;
    let lexicon = vocabulary.finish(&rooms, &devices, &words);
    let names = Names::new(&language, &rooms, &devices);
    let room_ids = rooms.iter().map(|room| room.id.as_str());
    let satellites = satellites.map(|table| Satellite::read_all(&table, room_ids)).unwrap_or_default();
    let mut home = Home { language, lexicon, names, fahrenheit, satellites, rooms, devices, attributes };
    home.add_wake_phrase(&home.language.wake.clone());
    Some(home)
}

/// A built-in pack's code, with or without a region, or the path of a pack.
fn read_language(field: &Field) -> Option<Language> {
    let given = field.text()?;
    if given.ends_with(".toml") {
        let text = std::fs::read_to_string(field.folder().join(&given)).map_err(|error| error.to_string());
        let language = text.and_then(|text| Language::parse(&text).map_err(|error| error.to_string()));
        return language.inspect_err(|error| field.fault(format!("the language pack `{given}`: {error}"))).ok();
    }
    let language = Language::of_tag(&field.id()?);
    if language.is_none() {
        field.fault(format!("unknown language `{given}`; {}", suggest(&given, Language::codes())));
    }
    language
}

/// The entries of a table in the order of their keys. `None` if there are too many.
fn sorted_entries<'a>(table: Option<&Field<'a>>) -> Option<Vec<Field<'a>>> {
    let mut entries = table.map(Field::entries).unwrap_or_default();
    if entries.len() > MAX_DEVICES {
        table?.fault(format!("there are {} {}; the limit is {MAX_DEVICES}", entries.len(), table?.key));
        return None;
    }
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    Some(entries)
}

/// A number, which is a fault unless it is above zero.
fn positive(field: &Field) -> Option<f64> {
    let number = field.number()?;
    if number <= 0.0 {
        field.fault(format!("`{}` must be above zero", field.written_key));
    }
    Some(number)
}

impl Reader<'_> {
    /// The name, if it can be said.
    fn sayable(&self, field: &Field, name: String) -> Option<String> {
        check_sayable(self.language, &name)
            .map_or_else(|fault| field.refuse(fault.to_string()), |()| Some(name.clone()))
    }

    /// The name of a device or room, if it can be said and be told from the rest of a sentence.
    fn distinct(&self, field: &Field, name: String) -> Option<String> {
        let name = self.sayable(field, name)?;
        check_distinct(self.language, &self.vocabulary, &name).unwrap_or_else(|fault| field.fault(fault.to_string()));
        Some(name)
    }

    /// Adds the listed names of `owner`, then its id, to the home's words, and returns them.
    fn add_names(&mut self, owner: &Field, names: Option<&Field>, word: impl Fn() -> Word) -> Vec<String> {
        let check = if matches!(word(), Word::Place(_)) { Self::distinct } else { Self::sayable };
        let mut all: Vec<String> =
            names.into_iter().flat_map(Field::items).filter_map(|name| check(self, &name, name.text()?)).collect();
        let id = owner.key.replace('_', " ");
        // Beside listed names, an id that would not do as a name is only an id.
        if all.is_empty() {
            all.push(check(self, owner, id).unwrap_or_default());
        } else if id.contains(char::is_alphabetic) && self.vocabulary.collision(&id).is_none() {
            all.push(id);
        }
        self.words.extend(all.iter().map(|name| (name.clone(), word())));
        all
    }

    /// Each id with its names, from a list of ids or a table from each id to its names.
    fn listed_values(&self, values: &Field) -> Vec<(String, Vec<String>)> {
        let read = |value: Field| {
            let (id, names) = match (values.is_table(), value.is_table()) {
                (true, true) => (value.written_key.to_owned(), value.fields(["names"]).into_iter().flatten().next()),
                (true, false) => (value.written_key.to_owned(), Some(value.clone())),
                (false, _) => (value.text()?, None),
            };
            let mut spoken: Vec<String> =
                names.iter().flat_map(Field::items).filter_map(|name| self.sayable(&name, name.text()?)).collect();
            spoken.extend(self.sayable(&value, id.replace('_', " ")));
            Some((id, spoken))
        };
        if values.is_table() { values.entries() } else { values.items() }.into_iter().filter_map(read).collect()
    }

    /// Reads the rooms, and adds their names and their floors' to the home's words.
    fn rooms(&mut self, fields: &[Field], floors: Option<&Field>) -> Vec<Room> {
        let mut on_floor: BTreeMap<String, (Field, Vec<RoomId>)> = BTreeMap::new();
        let mut rooms = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let [names, floor] = field.fields(["names", "floor"]);
            let names = self.add_names(field, names.as_ref(), || Word::Place(Place::Rooms([RoomId(index)].into())));
            let is_outdoors = names.iter().any(|name| self.language.has_phrase(name, &self.language.common.outdoors));
            rooms.push(Room { id: field.key.clone(), names, is_outdoors });
            if let Some((id, mut floor)) = floor.and_then(|floor| Some((floor.id()?, floor))) {
                floor.key.clone_from(&id);
                on_floor.entry(id).or_insert((floor, Vec::new())).1.push(RoomId(index));
            }
        }
        let described = floors.map(Field::entries).unwrap_or_default();
        for floor in described.iter().filter(|floor| !on_floor.contains_key(&floor.key)) {
            floor.fault(format!(
                "no room is on the floor `{}`; {}",
                floor.key,
                suggest(&floor.key, on_floor.keys().map(String::as_str))
            ));
        }
        for (id, (field, members)) in &on_floor {
            let [names] =
                described.iter().find(|floor| floor.key == *id).map_or([None], |floor| floor.fields(["names"]));
            self.add_names(field, names.as_ref(), || Word::Place(Place::Floor(members[..].into())));
        }
        rooms
    }

    /// Reports each device that has the same kind, class, room and names as another.
    fn check_duplicates(&self, devices: &[(&Field, Device)]) {
        let mut seen = HashMap::new();
        for (field, device) in devices {
            let mut names: Vec<_> = device.names.iter().map(|name| self.language.fold(name)).collect();
            names.sort();
            names.dedup();
            if let Some(other) = seen.insert((names, device.room, &device.kind_id, device.class), &device.id) {
                field.fault(format!(
                    "`{}` and `{other}` can never be told apart: they have the same kind, room and names; give one another name",
                    device.id
                ));
            }
        }
    }
}
