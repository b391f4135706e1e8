//! The keyword file and a language pack, as one validated [`Home`].
//!
//! The *keyword file* is the user's TOML list of rooms and devices, and the *language pack* has the words of one
//! language.
//!
//! - A [`Device`] has a [`Kind`], perhaps a finer [`Class`], and [`Attribute`]s that can be set. Its [`Link`] says how
//!   it is reached, and its [`Guard`] which operations need confirming.
//! - The [`Lexicon`] gives the meanings of every phrase that can be said, and [`Names`] finds a name by a part of it.
//! - [`States`] holds what is known of the devices now. It is kept apart, since a `Home` is shared and rarely changes.

mod attribute;
mod choices;
mod device;
mod entrance;
mod file;
mod guard;
pub(crate) mod ids;
mod kind;
mod lexicon;
mod link;
mod meaning;
mod name_check;
mod name_index;
mod satellite;
mod state;
mod states;
mod vocabulary;
mod warnings;

use std::ops::Index;
use std::path::Path;

pub use self::attribute::{Attribute, AttributeId, Range, Scale};
pub use self::choices::{CHOICES, MAX_CHOICES, gears};
pub use self::device::{Device, DeviceId, Reach, RoomId};
pub use self::entrance::{Entrances, Named};
pub use self::file::MAX_DEVICES;
pub use self::guard::{Description, Guard};
pub use self::kind::{Class, Kind, Operation};
pub use self::lexicon::{Entry, EntryId, Lexicon, Origin};
pub use self::link::{Channel, Custom, Entities, Entity, Link, Reading, Tasmota, Zigbee, topic_fault};
pub use self::meaning::{Direction, Lack, Naming, Pick, Place, Sense, Thing};
pub use self::name_check::{MAX_NAME, NameChecker, NameFault};
pub use self::name_index::Names;
pub use self::satellite::Satellite;
pub use self::state::{State, Value};
pub use self::states::{StateError, States};
pub use self::warnings::NameWarning;
use crate::document::{Document, Faults, normal_id};
use crate::language::{Language, Role, Roles};

/// A room.
#[derive(Debug, Clone)]
pub struct Room {
    /// Its key in the keyword file, and its name in messages.
    pub id: String,
    /// What people call it. Never empty; replies use the first.
    pub names: Vec<String>,
    /// Whether its names say that the home's heating does not reach it.
    pub is_outdoors: bool,
}

/// The rooms and devices of one home, and every word that can be said to it.
///
/// ```
/// use sayso::home::{Guard, Home, Kind};
///
/// let text = "
///     [rooms.hall]
///     names = ['hall']
///
///     [devices]
///     lamp = { kind = 'light', room = 'hall' }
///     front_door = { kind = 'lock', room = 'hall' }";
/// let home = Home::parse("home.toml".as_ref(), text).unwrap();
///
/// let lamp = &home[home.find_device("lamp").unwrap()];
/// assert_eq!((lamp.kind, lamp.room), (Kind::Light, home.find_room("hall")));
/// assert_eq!(home[home.find_device("front_door").unwrap()].guard, Guard::Opening);
/// ```
#[derive(Debug)]
pub struct Home {
    /// The language that it is spoken to in.
    pub language: Language,
    /// Every phrase that can be said to it.
    pub lexicon: Lexicon,
    /// The index of the single words of its rooms' and devices' names.
    pub names: Names,
    /// Whether degrees are Fahrenheit.
    pub fahrenheit: bool,
    /// Its voice satellites.
    pub satellites: Vec<Satellite>,
    /// In the order of their ids, so that the order of the file changes nothing.
    rooms: Vec<Room>,
    /// In the order of their ids.
    devices: Vec<Device>,
    /// Each attribute's id, and its name in replies.
    attributes: Vec<(String, String)>,
}

impl Home {
    /// Reads and checks a keyword file.
    pub fn load(path: &Path) -> Result<Self, Faults> {
        Document::read(path, file::read)
    }

    /// Checks the text of a keyword file. `path` is for messages, and for finding a pack of the user's own.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Faults> {
        Document::parse(path, text, file::read)
    }

    /// Makes `phrase` a word that may stand in any sentence and adds nothing to it.
    pub fn add_wake_phrase(&mut self, phrase: &str) {
        let entry = self.lexicon.entry(&self.language.fold(phrase));
        entry.roles = entry.roles.with(Roles::of(&[Role::Wake, Role::Interjection]));
    }

    /// The example home that is built in, for `en` or `zh`.
    pub fn example(language: &str) -> Self {
        Self::parse("example".as_ref(), Self::example_text(language)).expect("the example homes are tested")
    }

    /// The keyword file of [`Self::example`].
    pub fn example_text(language: &str) -> &'static str {
        match language {
            "zh" => include_str!("../../keywords/examples/home-zh.toml"),
            _ => include_str!("../../keywords/examples/home-en.toml"),
        }
    }

    /// Every room.
    pub fn rooms(&self) -> impl ExactSizeIterator<Item = RoomId> + Clone + use<> {
        (0..self.rooms.len()).map(RoomId)
    }

    /// Every device.
    pub fn devices(&self) -> impl ExactSizeIterator<Item = DeviceId> + Clone + use<> {
        (0..self.devices.len()).map(DeviceId)
    }

    /// The ids of its entities in Home Assistant.
    pub fn entities(&self) -> Vec<&str> {
        let links = self.devices.iter().filter_map(|device| match &device.link {
            Some(Link::HomeAssistant(link)) => Some(link),
            _ => None,
        });
        links.flat_map(Entities::ids).collect()
    }

    /// The room with this id.
    pub fn find_room(&self, id: &str) -> Option<RoomId> {
        let id = normal_id(id);
        self.rooms.binary_search_by(|room| room.id.cmp(&id)).ok().map(RoomId)
    }

    /// The device with this id.
    pub fn find_device(&self, id: &str) -> Option<DeviceId> {
        let id = normal_id(id);
        self.devices.binary_search_by(|device| device.id.cmp(&id)).ok().map(DeviceId)
    }

    /// The ids of the guarded devices of `old` that are guarded less here, or are gone and could come back unguarded.
    pub fn loosened_since<'a>(&self, old: &'a Self) -> Vec<&'a str> {
        let is_loosened = |old: &&Device| self.find_device(&old.id).is_none_or(|new| self[new].is_looser_than(old));
        let guarded = old.devices().map(|id| &old[id]).filter(|device| device.guard != Guard::None);
        guarded.filter(is_loosened).map(|device| device.id.as_str()).collect()
    }

    /// An attribute's name in messages.
    pub fn attribute_id(&self, attribute: AttributeId) -> &str {
        &self.attributes[attribute.0].0
    }

    /// An attribute's name in replies.
    pub fn attribute_name(&self, attribute: AttributeId) -> &str {
        &self.attributes[attribute.0].1
    }
}

impl Index<RoomId> for Home {
    type Output = Room;

    fn index(&self, id: RoomId) -> &Room {
        &self.rooms[id.0]
    }
}

impl Index<DeviceId> for Home {
    type Output = Device;

    fn index(&self, id: DeviceId) -> &Device {
        &self.devices[id.0]
    }
}
