//! Reads and checks the keyword file.

use std::collections::{BTreeMap, HashMap};

use super::naming::{check_distinct, check_sayable, check_script};
use super::own_kinds::positive;
use super::vocabulary::{Builder, Word};
use super::{
    Attribute, AttributeId, Class, Description, Device, Entrances, Home, Kind, Named, Names, Operation, Place, Reach,
    Room, RoomId, Scale,
};
use crate::document::{Field, suggest};
use crate::language::{Language, Phrases};

/// The most devices, and the most rooms, in one home.
pub const MAX_DEVICES: usize = 10_000;
/// The most characters in a name.
pub const MAX_NAME: usize = 100;
/// Kelvin of the named whites, unless a device has its own.
const WHITES: [(&str, f64); 3] = [("warm", 2700.0), ("neutral", 4000.0), ("cool", 6500.0)];

pub(super) struct Reader<'a> {
    language: &'a Language,
    pub vocabulary: Builder<'a>,
    entrances: Entrances<'a>,
    fahrenheit: bool,
    pub attributes: Vec<(String, String)>,
    pub words: Vec<(String, Word)>,
}

pub(super) fn read(root: &Field) -> Option<Home> {
    let [language_field, unit, floors, rooms, devices, kinds, words, _imported] =
        root.fields(["language", "temperature_unit", "floors", "rooms", "devices", "kinds", "words", "imported"]);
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
    words.inspect(|words| reader.own_words(words));
    let devices: Vec<_> =
        device_fields.iter().filter_map(|field| Some((field, reader.device(field, &rooms, &own_kinds)?))).collect();
    reader.find_twins(&devices);
    let mut mains = devices.iter().filter(|(_, device)| device.reach == Reach::House);
    if let Some(((_, first), (field, _))) = mains.next().zip(mains.next()) {
        field.fault(format!("only one thermostat can be `main`, and `{}` is", first.id));
    }

    let devices: Vec<Device> = devices.into_iter().map(|(_, device)| device).collect();
    let Reader { vocabulary, attributes, words, .. } = reader;
    let lexicon = vocabulary.finish(&rooms, &devices, &words);
    let names = Names::new(&language, &rooms, &devices);
    let mut home = Home { language, lexicon, names, fahrenheit, rooms, devices, attributes };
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

fn sorted_entries<'a>(table: Option<&Field<'a>>) -> Option<Vec<Field<'a>>> {
    let mut entries = table.map(Field::entries).unwrap_or_default();
    if entries.len() > MAX_DEVICES {
        table?.fault(format!("there are {} {}; the limit is {MAX_DEVICES}", entries.len(), table?.key));
        return None;
    }
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    Some(entries)
}

impl Reader<'_> {
    /// The name, if it can be said.
    pub fn sayable(&self, field: &Field, name: String) -> Option<String> {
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
    pub fn add_names(&mut self, owner: &Field, names: Option<&Field>, word: impl Fn() -> Word) -> Vec<String> {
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

    fn device(&self, field: &Field, rooms: &[Room], own_kinds: &BTreeMap<String, Vec<Attribute>>) -> Option<Device> {
        let [
            kind,
            class,
            room,
            names,
            attributes,
            allow,
            guarded,
            main,
            range,
            step,
            whites,
            entity,
            zigbee,
            tasmota,
            mqtt,
        ] = field.fields([
            "kind",
            "class",
            "room",
            "names",
            "attributes",
            "allow",
            "guarded",
            "main",
            "range",
            "step",
            "whites",
            "entity",
            "zigbee2mqtt",
            "tasmota",
            "mqtt",
        ]);
        let mut links = [entity, zigbee, tasmota, mqtt].into_iter().flatten();
        let link = links.next();
        links.for_each(|link| {
            link.fault("a device is reached in one way: keep one of entity, zigbee2mqtt, tasmota and mqtt")
        });
        let room = room.and_then(|room| {
            let id = room.id()?;
            let found = rooms.binary_search_by(|known| known.id.cmp(&id)).map(RoomId);
            let hint = || suggest(&id, rooms.iter().map(|known| known.id.as_str()));
            found
                .inspect_err(|_| room.fault(format!("unknown room `{id}`, which needs a `[rooms.{id}]`; {}", hint())))
                .ok()
        });
        let mut names: Vec<String> =
            names.iter().flat_map(Field::items).filter_map(|name| self.distinct(&name, name.text()?)).collect();
        if names.is_empty() {
            names.push(self.distinct(field, field.key.replace('_', " ")).unwrap_or_default());
        }
        let allow = allow
            .iter()
            .flat_map(Field::items)
            .filter_map(|item| item.choice("operation", Operation::ALL, Operation::id))
            .collect();
        let guarded = guarded.and_then(|guarded| guarded.flag());

        let Some(kind) = kind else {
            field.fault(format!("the device `{}` needs a kind, such as `kind = \"light\"`", field.key));
            return None;
        };
        let built_in = Kind::ALL.iter().filter(|kind| **kind != Kind::Own).map(|kind| kind.id());
        let kind_id =
            kind.choice("kind", &built_in.chain(own_kinds.keys().map(String::as_str)).collect::<Vec<_>>(), |id| id)?;
        let kind = Kind::from_id(kind_id).unwrap_or(Kind::Own);
        let class = class.and_then(|class| class.choice(&format!("{kind_id} class"), kind.classes(), Class::id));
        let mut scripts = names.iter().map(|name| check_script(self.language, name));
        if let Some(Err(fault)) = scripts.next().filter(|_| scripts.all(|script| script.is_err())) {
            field.fault(fault.to_string());
        }
        let mut offered = own_kinds.get(kind_id).cloned().unwrap_or_else(|| self.built_in_attributes(kind));
        if let Some(listed) = attributes {
            let ids: Vec<AttributeId> = offered.iter().map(|attribute| attribute.id).collect();
            let choose =
                |item: &Field| item.choice(&format!("{kind_id} attribute"), &ids, |id| &self.attributes[id.0].0);
            let kept: Vec<AttributeId> = listed.items().iter().filter_map(choose).collect();
            offered.retain(|attribute| kept.contains(&attribute.id));
        }
        adjust_range(&mut offered, range.as_ref(), step.as_ref());
        if kind == Kind::Climate
            && !self.fahrenheit
            && offered.iter().filter_map(|known| known.range).any(|range| range.low > 40.0 && range.high <= 95.0)
        {
            field.fault("this range looks like Fahrenheit; if so, set `temperature_unit = \"fahrenheit\"` at the top");
        }
        let own_whites = whites.map_or([const { None }; 3], |whites| whites.fields(WHITES.map(|(id, _)| id)));
        let whites = WHITES
            .iter()
            .zip(own_whites)
            .map(|((id, usual), own)| (id.to_string(), own.as_ref().and_then(positive).unwrap_or(*usual)));
        let description = Description {
            kind,
            class,
            id: &field.key,
            kind_id,
            names: &names,
            room: room.map(|room| rooms[room.0].id.as_str()),
            has_level: !offered.is_empty(),
            guarded,
        };
        let (guard, class) = (description.guard(&self.entrances), class.or_else(|| self.class_named(&description)));
        let (id, kind_id) = (field.key.clone(), kind_id.to_owned());
        let reach = self.reach(kind, &names, room, main.as_ref());
        let device = Device {
            id,
            names,
            kind,
            kind_id,
            class,
            room,
            attributes: offered,
            allow,
            guard,
            reach,
            whites: whites.collect(),
            link: None,
        };
        let names: Vec<_> =
            device.attributes.iter().map(|known| (known.id, self.attributes[known.id.0].0.as_str())).collect();
        Some(Device { link: link.and_then(|link| super::link::read(&link, &device, &names)), ..device })
    }

    fn reach(&self, kind: Kind, names: &[String], room: Option<RoomId>, main: Option<&Field>) -> Reach {
        let common = &self.language.common;
        let is_called = |phrases: &[&Phrases]| {
            names.iter().all(|name| phrases.iter().any(|phrases| self.language.has_phrase(name, phrases)))
        };
        if let Some(main) = main.filter(|_| kind != Kind::Climate) {
            main.fault("`main` marks the thermostat that serves the house, so it needs `kind = \"climate\"`");
        }
        match (kind, main.and_then(Field::flag)) {
            (Kind::Sensor, _) if is_called(&[&common.things]) => Reach::Appliance,
            (Kind::Climate, Some(true)) => Reach::House,
            (Kind::Climate, None) if room.is_none() || !is_called(&[&common.coolers, &common.room_heaters]) => {
                Reach::MaybeHouse
            }
            _ => Reach::Room,
        }
    }

    /// The class of a cover that was given none, so that the "left blind" is one of "the blinds".
    fn class_named(&self, device: &Description) -> Option<Class> {
        if device.kind != Kind::Cover {
            return None;
        } else if let Named::Harmless(class) = device.named(&self.entrances) {
            return class;
        }
        let is_called = |word: &str| {
            let word = self.language.fold(word);
            device.names.iter().any(|name| self.language.mentions(name, &word))
        };
        let has_word =
            |class: &Class| self.language.kinds.get(class.id()).is_some_and(|words| words.iter().any(is_called));
        [Class::Door, Class::Garage, Class::Gate].into_iter().find(has_word)
    }

    /// Named values are those that the pack has words for.
    fn built_in_attributes(&self, kind: Kind) -> Vec<Attribute> {
        let attribute = |(id, range): (AttributeId, _)| {
            let named = self
                .language
                .actions
                .keys()
                .filter_map(|key| key.strip_prefix(AttributeId::BUILT_IN[id.0])?.strip_prefix('='));
            Attribute { id, range, values: named.filter(|value| !value.ends_with('%')).map(str::to_owned).collect() }
        };
        kind.attributes(self.fahrenheit).into_iter().map(attribute).collect()
    }

    fn find_twins(&self, devices: &[(&Field, Device)]) {
        let mut seen = HashMap::new();
        for (field, device) in devices {
            let mut names: Vec<_> = device.names.iter().map(|name| self.language.fold(name)).collect();
            names.sort();
            names.dedup();
            if let Some(twin) = seen.insert((names, device.room, &device.kind_id, device.class), &device.id) {
                field.fault(format!(
                    "`{}` and `{twin}` can never be told apart: they have the same kind, room and names; give one another name",
                    device.id
                ));
            }
        }
    }
}

/// A device's `range` and `step` are for its first attribute that takes numbers.
fn adjust_range(attributes: &mut [Attribute], range: Option<&Field>, step: Option<&Field>) {
    let Some(numbers) = attributes.iter_mut().find_map(|attribute| attribute.range.as_mut()) else {
        return range
            .into_iter()
            .chain(step)
            .for_each(|field| field.fault(format!("`{}` needs an attribute that takes numbers", field.key)));
    };
    if let Some((field, (low, high))) = range.and_then(|field| Some((field, field.range()?))) {
        if numbers.scale == Scale::Percent && (low < 0.0 || high > 100.0) {
            field.fault("a range of percentages must lie within [0, 100]");
        }
        (numbers.low, numbers.high) = (low, high);
    }
    numbers.step = step.and_then(positive).unwrap_or(numbers.step);
}
