//! The keyword file and a language pack, as one validated [`Home`].

mod choices;
pub(crate) mod device;
mod device_table;
mod entrance;
mod file;
mod guard;
mod lexicon;
mod link;
mod meaning;
mod names;
mod naming;
mod own_kinds;
mod satellite;
mod state;
mod vocabulary;
mod warnings;

use std::ops::Index;
use std::path::Path;

pub use self::choices::{CHOICES, MAX_CHOICES, gears};
pub use self::device::{Attribute, AttributeId, Class, Device, DeviceId, Kind, Operation, Range, Reach, RoomId, Scale};
pub use self::entrance::{Entrances, Named};
pub use self::file::{MAX_DEVICES, MAX_NAME};
pub use self::guard::{Description, Guard};
pub use self::lexicon::{Entry, EntryId, Lexicon, Origin};
pub use self::link::{Channel, Custom, Entities, Entity, Link, Reading, Tasmota, Zigbee, topic_fault};
pub use self::meaning::{Direction, Lack, Naming, Pick, Place, Sense, Thing};
pub use self::names::Names;
pub use self::naming::{NameChecker, NameFault};
pub use self::satellite::Satellite;
pub use self::state::{State, StateError, States, Value};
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
#[derive(Debug)]
pub struct Home {
    /// The language that it is spoken to in.
    pub language: Language,
    /// Its words.
    pub lexicon: Lexicon,
    /// The words of its names, one by one.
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

    /// Its keyword file.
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
