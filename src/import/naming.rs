//! Makes a source's names fit to be said, and guards what could let someone in.

use std::collections::{HashMap, HashSet};

use super::{Inventory, SourceDevice};
use crate::home::{Class, Description, Entrances, Guard, Home, Kind, MAX_CHOICES, NameChecker, Named};
use crate::language::{Language, Phrases};

/// A device's folded names, room, kind and class. Two devices with the same identity could never be told apart.
type Identity = (Vec<Vec<String>>, Option<String>, Kind, Option<Class>);

/// Checks and changes the names of one import.
pub struct Namer<'a> {
    language: &'a Language,
    checker: NameChecker<'a>,
    entrances: Entrances<'a>,
    taken: HashSet<Identity>,
}

impl<'a> Namer<'a> {
    pub fn new(language: &'a Language) -> Option<Self> {
        Some(Self {
            language,
            checker: NameChecker::new(language)?,
            entrances: Entrances::new(language),
            taken: HashSet::new(),
        })
    }

    fn identity(&self, names: &[String], room: Option<&str>, kind: Kind, class: Option<Class>) -> Identity {
        let mut names: Vec<_> = names.iter().map(|name| self.language.fold(name)).collect();
        names.sort();
        (names, room.map(str::to_owned), kind, class)
    }

    /// Reserves the names of those devices of `home` that the import leaves as they are.
    pub fn reserve(&mut self, home: &Home, stays: impl Fn(&str) -> bool) {
        for device in home.devices().map(|id| &home[id]).filter(|device| stays(&device.id)) {
            let room = device.room.map(|room| home[room].id.as_str());
            self.taken.insert(self.identity(&device.names, room, device.kind, device.class));
        }
    }

    /// Drops the names that cannot be said, and whatever is left without one. Marks the devices that are guarded.
    /// `guards` has the guard of each origin that is in the keyword file already.
    pub fn tidy(&self, inventory: &mut Inventory, guards: &HashMap<String, Guard>) {
        let Inventory { floors, rooms, devices, notes, .. } = inventory;
        for places in [floors, &mut *rooms] {
            places.retain_mut(|place| self.keep_usable(&mut place.names, &place.id, notes));
        }
        let room_names: HashSet<_> =
            rooms.iter().flat_map(|room| &room.names).map(|name| self.language.fold(name)).collect();
        devices.retain_mut(|device| {
            self.classify(device, guards);
            for values in &mut device.traits.choices {
                values.retain(|value| self.checker.is_sayable(value));
                values.truncate(MAX_CHOICES);
            }
            if device.kind == Kind::Select && device.traits.choices.iter().all(Vec::is_empty) {
                notes.push(format!("{} is skipped: it has no option that can be said", device.origin));
                return false;
            }
            let is_window = |name: &String| self.is_called(name, Class::Window.id());
            if (device.kind, device.class) == (Kind::Sensor, Some(Class::Door)) && device.names.iter().any(is_window) {
                device.class = Some(Class::Window);
            }
            device.room = device.room.take().filter(|id| rooms.iter().any(|room| room.id == *id));
            self.add_kind_word(device, &room_names);
            self.keep_usable(&mut device.names, &device.origin, notes)
        });
    }

    /// Adds the word for its kind to a name that is not enough alone: one that the parts of a device share, or a
    /// room's. A speaker called "Kitchen" would take that word from the room.
    fn add_kind_word(&self, device: &mut SourceDevice, room_names: &HashSet<Vec<String>>) {
        let (word, is_part) = (self.word_for(device).to_owned(), device.is_part);
        let needs_word =
            |name: &Vec<String>| is_part && !name.ends_with(&self.language.fold(&word)) || room_names.contains(name);
        for name in device.names.iter_mut().filter(|name| needs_word(&self.language.fold(name))) {
            *name = [name.as_str(), &word].join(&self.language.space);
        }
    }

    /// Whether `name` ends with a word for this class.
    fn is_called(&self, name: &str, class: &str) -> bool {
        let (name, words) = (self.language.fold(name), self.language.kinds.get(class));
        words.is_some_and(|words| words.iter().any(|word| name.ends_with(&self.language.fold(word))))
    }

    /// The language pack's first word for the device's class or kind.
    fn word_for(&self, device: &SourceDevice) -> &str {
        let first = |key: &str| self.language.kinds.get(key)?.iter().next();
        device.class.and_then(|class| first(class.id())).or(first(device.kind.id())).unwrap_or(device.kind.id())
    }

    /// Cleans up `names`, and drops repeated ones and those that cannot be said. Returns whether any is left.
    fn keep_usable(&self, names: &mut Vec<String>, owner: &str, notes: &mut Vec<String>) -> bool {
        let mut seen = HashSet::new();
        for name in names.iter_mut() {
            let words = name.split(|c: char| c.is_whitespace() || c.is_control() || ",，、_".contains(c));
            *name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        }
        names.retain(|name| match self.checker.check(name) {
            _ if name.is_empty() => false,
            Ok(()) => seen.insert(self.language.fold(name)),
            Err(fault) => {
                notes.push(format!("{owner}: a name is left out: {fault}"));
                false
            }
        });
        if names.is_empty() {
            notes.push(format!("{owner} is skipped: it has no name that can be said"));
        }
        !names.is_empty()
    }

    /// The guard that the keyword file's rule gives a device as it is found, and what its names say.
    fn judge(&self, device: &SourceDevice) -> (Guard, Named) {
        let description = Description {
            kind: device.kind,
            class: device.class,
            id: &device.id,
            kind_id: device.kind.id(),
            names: &device.names,
            room: device.room.as_deref(),
            has_level: !device.attributes.is_empty(),
            guarded: None,
        };
        (description.guard(&self.entrances), description.named(&self.entrances))
    }

    /// Marks a device as guarded if it or one of its members needs that. Makes a light of a relay that is called one.
    fn classify(&self, device: &mut SourceDevice, guards: &HashMap<String, Guard>) {
        let (guard, named) = self.judge(device);
        let of_member = |member: &SourceDevice| {
            let own = || self.judge(member).0.max(if member.guarded { Guard::Starting } else { Guard::None });
            let guard = guards.get(&member.origin).copied().unwrap_or_else(own);
            if member.is_turned_off && guard == Guard::Starting { Guard::None } else { guard }
        };
        let inherited = device.members.iter().map(of_member).max().unwrap_or(Guard::None);
        if inherited == Guard::BothWays && matches!(device.kind, Kind::Light | Kind::Switch | Kind::Fan) {
            // `guarded = true` would leave "off" free, which reaches each member.
            (device.kind, device.class, device.attributes) = (Kind::Switch, Some(Class::Door), Vec::new());
            device.guarded = true;
        } else if device.kind == Kind::Switch && device.is_relay && named == Named::Light {
            device.kind = Kind::Light;
        }
        let is_guarded_by_kind =
            matches!(device.kind, Kind::Lock | Kind::AlarmPanel) || device.class.is_some_and(Class::is_entrance);
        device.guarded |= !is_guarded_by_kind && guard.max(inherited) != Guard::None;
    }

    /// Whether `new` calls a device something that none of its `old` names does. What it is called is the last word of
    /// the name, after numbers, rooms and words such as "plug" have been taken off the end.
    pub fn is_other_purpose(&self, old: &[String], new: &str, home: &Home) -> bool {
        let (language, common) = (self.language, &self.language.common);
        let rooms = home.rooms().flat_map(|room| home[room].names.iter().map(String::as_str));
        let lists = [&common.outlets, &common.drives, &common.qualifiers, &common.places];
        let ignored: Vec<_> =
            lists.into_iter().flat_map(Phrases::iter).chain(rooms).map(|one| language.fold(one)).collect();
        let mut units = language.fold(new);
        while let Some(last) = units.last() {
            let numeral = last.starts_with(char::is_numeric).then_some(1);
            let ending = ignored.iter().filter(|one| !one.is_empty() && units.ends_with(one)).map(Vec::len).max();
            let Some(length) = numeral.or(ending) else { break };
            units.truncate(units.len() - length);
        }
        // A Mandarin word is as a rule two characters.
        let head = &units[units.len().saturating_sub(if language.space.is_empty() { 2 } else { 1 })..];
        !head.is_empty() && !old.iter().any(|name| language.mentions(name, head))
    }

    /// Adds a number to a device's name if another device has the same identity. Returns whether it did.
    pub fn tell_apart(&mut self, device: &mut SourceDevice) -> bool {
        let name = device.names[0].clone();
        for number in 2.. {
            if self.taken.insert(self.identity(&device.names, device.room.as_deref(), device.kind, device.class)) {
                break;
            }
            device.names[0] = format!("{name} {number}");
        }
        device.names[0] != name
    }
}
