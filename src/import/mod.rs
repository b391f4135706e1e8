//! Writes the keyword file from what Home Assistant or Zigbee2MQTT already knows.
//!
//! - A *source* is Home Assistant or Zigbee2MQTT. All that it has is its [`Inventory`].
//! - An *origin* identifies a device or a place at its source, from one import to the next: an entity id, for one.
//! - *The automation* is the one made from Sayso's blueprint. Sayso can control only the entities on its list.
//!
//! `naming` makes the inventory's names fit to be said and marks what is guarded. `merge` then adds it to the file,
//! without touching what the user has written.

mod device_table;
mod document;
pub mod home_assistant;
mod keyword_file;
mod merge;
mod naming;
pub mod zigbee2mqtt;

use std::io;
use std::path::PathBuf;

pub(crate) use self::document::Editable;
pub use self::keyword_file::KeywordFile;
pub use self::merge::Summary;
use crate::bus::connection::ConnectionError;
use crate::document::Faults;
use crate::home::{AttributeId, Class, Kind};

/// Why nothing was imported.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum ImportError {
    #[error(transparent)]
    HomeAssistant(#[from] home_assistant::ClientError),
    #[error("the broker at {0}: {1}")]
    Broker(String, ConnectionError),
    #[error("the broker has no list of devices at `{0}`; is Zigbee2MQTT running, with this base topic?")]
    NoList(String),
    #[error("{0}\nThe keyword file has faults, so nothing was imported. Mend them first.")]
    Faulty(Faults),
    #[error("{0}\nThe import would not pass `sayso check`, so the keyword file is unchanged.")]
    Unfit(Faults),
    #[error("the keyword file was saved by another program during the import, so nothing was imported; try again")]
    Changed,
    #[error("{0} has no device that Sayso can use, so the keyword file is unchanged")]
    Empty(&'static str),
    #[error("{path}: {1}; the keyword file is unchanged", path = .0.display())]
    Io(PathBuf, io::Error),
}

/// A room or a floor of the source.
#[derive(Debug, Clone, Default)]
pub struct Place {
    id: String,
    names: Vec<String>,
    floor: Option<String>,
}

/// A device of the source.
#[derive(Debug, Clone)]
pub struct SourceDevice {
    /// What identifies it at the source, now and at the next import.
    origin: String,
    /// What stays the same when it is renamed at the source, if anything does.
    serial: Option<String>,
    /// Its id in the keyword file, if that is free.
    id: String,
    names: Vec<String>,
    /// It is one of several parts of a physical device, which share their name.
    is_part: bool,
    kind: Kind,
    class: Option<Class>,
    room: Option<String>,
    attributes: Vec<AttributeId>,
    range: Option<(f64, f64)>,
    /// It is a plain relay, which its name may show to be a light.
    is_relay: bool,
    /// Its members, if it is a group or a scene.
    members: Vec<SourceDevice>,
    /// It is to be guarded, because it is known to open something or because nothing tells what it does.
    guarded: bool,
    /// As a member of a script, it is only turned off.
    is_turned_off: bool,
    traits: Traits,
    /// The key and the value that link it to the source, such as `entity = "light.hall"`.
    link: (&'static str, toml_edit::Value),
}

/// The keys that only some kinds have.
#[derive(Debug, Clone, Default)]
struct Traits {
    /// Its modes, speeds, sources and options, in the order of [`crate::home::CHOICES`].
    choices: [Vec<String>; 4],
    step: Option<f64>,
    unit: Option<String>,
    /// A sensor's class, if it is none of [`Class`].
    quantity: Option<String>,
}

/// A voice satellite of the source.
#[derive(Debug, Clone)]
struct SourceSatellite {
    entity: String,
    device: Option<String>,
    room: Option<String>,
}

/// All that a source has.
#[derive(Debug, Default)]
pub struct Inventory {
    source: &'static str,
    /// The code of its language.
    language: &'static str,
    /// Whether its degrees are Fahrenheit.
    fahrenheit: bool,
    floors: Vec<Place>,
    rooms: Vec<Place>,
    devices: Vec<SourceDevice>,
    satellites: Vec<SourceSatellite>,
    /// What was left out or changed, and why.
    notes: Vec<String>,
}

impl Inventory {
    fn is_from_home_assistant(&self) -> bool {
        self.devices.first().is_some_and(|device| device.link.0 == "entity")
    }
}
