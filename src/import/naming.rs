//! Makes a source's names fit to be said, and guards what could let someone in.

use std::collections::HashSet;

use super::{Found, Survey};
use crate::home::{Class, Description, Entrances, Guard, Home, Kind, NameChecker, Named, Operation};
use crate::language::Language;

/// Devices with all of these alike could never be told apart.
type Identity = (Vec<Vec<String>>, Option<String>, Kind, Option<Class>);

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

    /// Keeps new devices from looking like those of `home` that stay as they are.
    pub fn reserve(&mut self, home: &Home, stays: impl Fn(&str) -> bool) {
        for device in home.devices().map(|id| &home[id]).filter(|device| stays(&device.id)) {
            let room = device.room.map(|room| home[room].id.as_str());
            self.taken.insert(self.identity(&device.names, room, device.kind, device.class));
        }
    }

    /// Drops the names that will not do, and whatever is left without one.
    pub fn tidy(&self, survey: &mut Survey) {
        let Survey { floors, rooms, devices, notes, .. } = survey;
        for places in [floors, &mut *rooms] {
            places.retain_mut(|place| self.keep_usable(&mut place.names, &place.id, notes));
        }
        let room_names: HashSet<_> =
            rooms.iter().flat_map(|room| &room.names).map(|name| self.language.fold(name)).collect();
        devices.retain_mut(|device| {
            let entrance = device.members.iter().find(|name| self.is_entrance(name));
            // `guarded = true` leaves "off" free, which would reach each member.
            if let Some(member) = entrance.filter(|_| device.kind.operations().contains(&Operation::Off)) {
                notes.push(format!("{} is skipped: the group holds {member}, which may let someone in", device.origin));
                return false;
            }
            device.guarded |= entrance.is_some() && device.kind != Kind::Lock;
            self.classify(device);
            let is_window = |name: &String| self.is_called(name, Class::Window.id());
            if (device.kind, device.class) == (Kind::Sensor, Some(Class::Door)) && device.names.iter().any(is_window) {
                device.class = Some(Class::Window);
            }
            device.room = device.room.take().filter(|id| rooms.iter().any(|room| room.id == *id));
            let (word, is_part) = (self.word_for(device).to_owned(), device.is_part);
            // A speaker called "Kitchen" would take that word from the room.
            let needs_word = |name: &Vec<String>| {
                is_part && !name.ends_with(&self.language.fold(&word)) || room_names.contains(name)
            };
            for name in device.names.iter_mut().filter(|name| needs_word(&self.language.fold(name))) {
                *name = [name.as_str(), &word].join(&self.language.space);
            }
            self.keep_usable(&mut device.names, &device.origin, notes)
        });
    }

    fn is_called(&self, name: &str, class: &str) -> bool {
        let (name, words) = (self.language.fold(name), self.language.kinds.get(class));
        words.is_some_and(|words| words.iter().any(|word| name.ends_with(&self.language.fold(word))))
    }

    /// The pack's first word for its class or kind.
    fn word_for(&self, device: &Found) -> &str {
        let first = |key: &str| self.language.kinds.get(key)?.iter().next();
        device.class.and_then(|class| first(class.id())).or(first(device.kind.id())).unwrap_or(device.kind.id())
    }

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

    /// A switch that is called a light is one, and what the keyword file's rule guards is marked so in the file.
    fn classify(&self, device: &mut Found) {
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
        let is_plain = device.kind == Kind::Lock || device.class.is_some_and(Class::is_entrance);
        device.guarded |= !is_plain && description.guard(&self.entrances) != Guard::None;
        if device.kind == Kind::Switch && device.is_relay && description.named(&self.entrances) == Named::Light {
            device.kind = Kind::Light;
        }
    }

    /// Whether a device with just this name would be guarded as a door's relay.
    fn is_entrance(&self, name: &str) -> bool {
        matches!(self.entrances.read(name), Named::Entrance | Named::Passage { is_driven: true })
    }

    /// Whether two lists of names have a word in common that tells what a thing is, as "plug" does not.
    pub fn share_a_word(&self, some: &[String], others: &[String]) -> bool {
        let words =
            |names: &[String]| -> HashSet<String> { names.iter().flat_map(|name| self.language.fold(name)).collect() };
        let is_plug = |word: &String| {
            let common = &self.language.common;
            common.outlets.iter().chain(common.drives.iter()).any(|one| self.language.fold(one).contains(word))
        };
        words(some).intersection(&words(others)).any(|word| !is_plug(word) && word.contains(char::is_alphabetic))
    }

    /// Numbers a device that has a twin. True if it had one.
    pub fn tell_apart(&mut self, device: &mut Found) -> bool {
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
