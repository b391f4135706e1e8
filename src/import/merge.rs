//! Merges an inventory into the keyword file.
//!
//! A table that is still as it was imported follows its source. One that the user has edited or deleted is left alone.

use std::collections::{HashMap, HashSet};

use toml_edit::{Array, Table, value};

use super::device_table::device_table;
use super::document::{Editable, Record, checksum};
use super::naming::Namer;
use super::{Inventory, Place, SourceDevice, SourceSatellite};
use crate::document::normal_id;
use crate::home::{AttributeId, Device, Entity, Guard, Home, Link, Satellite};
use crate::language::Language;

const SATELLITES: &str = "satellites";

/// The file's id for each room, by the source's id for it.
type RoomIds<'a> = HashMap<&'a String, String>;

/// What an import did.
#[derive(Debug, Default)]
pub struct Summary {
    /// The origins that are new in the file, those of renamed devices included.
    pub added: Vec<String>,
    /// The imported entities that no import has put on the automation's list yet.
    pub unlisted: Vec<String>,
    /// How many devices followed a change in the source.
    pub updated: usize,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// One import under way.
pub struct Merge<'a> {
    document: &'a mut Editable,
    home: Option<&'a Home>,
    language: &'a Language,
    /// The devices of the file, by their origins.
    in_file: HashMap<String, &'a Device>,
    /// The position in `[imported]` and the record of each origin that has been imported before.
    written: HashMap<String, (usize, Record)>,
    summary: Summary,
}

/// As [`SourceDevice::origin`], for a device in the file.
pub fn origin(device: &Device) -> Option<String> {
    match device.link.as_ref()? {
        Link::HomeAssistant(link) => Some(link.main.as_ref()?.id().to_owned()),
        Link::Zigbee2Mqtt(link) => Some(super::zigbee2mqtt::origin(link, device.kind, device.class)),
        _ => None,
    }
}

impl<'a> Merge<'a> {
    pub fn new(document: &'a mut Editable, home: Option<&'a Home>, language: &'a Language) -> Self {
        let devices = home.into_iter().flat_map(|home| home.devices().map(move |id| &home[id]));
        let in_file = devices.filter_map(|device| Some((origin(device)?, device))).collect();
        let records = document.records().into_iter().enumerate();
        let written = records.map(|(at, (origin, record))| (origin, (at, record))).collect();
        Self { document, home, language, in_file, written, summary: Summary::default() }
    }

    /// Merges `inventory`. `withdrawn` are the entities that were imported before and are no longer exposed.
    pub fn run(mut self, inventory: Inventory, withdrawn: &[String], namer: &mut Namer) -> Summary {
        let Inventory { floors, rooms, mut devices, satellites, notes, fahrenheit, source, .. } = inventory;
        self.summary.notes = notes;
        self.follow_renames(&devices);
        for entity in withdrawn {
            self.withdraw(entity);
        }
        let room_ids: HashMap<&String, String> =
            rooms.iter().map(|room| (&room.id, self.room_id(room, &devices))).collect();
        self.write_places(&rooms, &floors, &room_ids, &devices);
        self.note_missing(&devices, source);
        devices.retain(|device| self.admit(device, namer));
        self.write_devices(devices, &room_ids, fahrenheit, namer);

        let mut unlisted = self.document.unlisted();
        let is_there = |id: &String| self.in_file.contains_key(id) || satellites.iter().any(|one| one.entity == *id);
        unlisted.retain(|entity| is_there(entity) && !withdrawn.contains(entity));
        unlisted.extend(satellites.iter().filter_map(|satellite| self.write_satellite(satellite, &room_ids)));
        unlisted.extend(self.summary.added.iter().filter(|origin| Entity::new(origin).is_some()).cloned());
        self.document.set_unlisted(&unlisted);
        Summary { unlisted, ..self.summary }
    }

    /// Writes the rooms, and the floors that they are on.
    fn write_places(&mut self, rooms: &[Place], floors: &[Place], room_ids: &RoomIds, devices: &[SourceDevice]) {
        for room in rooms {
            let is_needed = devices.iter().any(|one| one.room.as_ref() == Some(&room.id) && self.is_wanted(one));
            let floor = floors.iter().find(|floor| Some(&floor.id) == room.floor.as_ref());
            let needs_floor = self.write_place("rooms", &room_ids[&room.id], room, floor, is_needed);
            if needs_floor && let Some(floor) = floor {
                self.write_place("floors", &normal_id(&floor.id), floor, None, true);
            }
        }
    }

    /// Whether `device` is to be written. If it has a new purpose, the names that the user gave it are dropped here.
    fn admit(&mut self, device: &SourceDevice, namer: &Namer) -> bool {
        if device.kind.may_be_redefined() && self.document.has_table("kinds", device.kind.id()) {
            let kind = device.kind.id();
            self.summary
                .notes
                .push(format!("{} is left as it is, since the file has its own `[kinds.{kind}]`", device.origin));
            return false;
        }
        let is_wanted = self.is_wanted(device);
        let known = self.in_file.get(&device.origin);
        if !is_wanted || known.is_some_and(|known| !self.document.taught("devices", &known.id).is_empty()) {
            self.follow_new_purpose(device, namer);
        }
        is_wanted
    }

    /// Writes the devices, each under a name of its own. `fahrenheit` tells the unit of the source's temperatures.
    fn write_devices(
        &mut self,
        mut devices: Vec<SourceDevice>,
        room_ids: &RoomIds,
        fahrenheit: bool,
        namer: &mut Namer,
    ) {
        // Of two with one name, the one that came first keeps it.
        devices.sort_by_key(|device| self.written.get(&device.origin).map_or(usize::MAX, |(at, _)| *at));
        let rewritten: HashSet<&str> =
            devices.iter().filter_map(|one| Some(self.in_file.get(&one.origin)?.id.as_str())).collect();
        if let Some(home) = self.home {
            namer.reserve(home, |id| !rewritten.contains(id));
        }
        for mut device in devices {
            device.room = device.room.and_then(|id| room_ids.get(&id).cloned());
            let is_temperature = device.attributes.first() == Some(&AttributeId::TEMPERATURE);
            device.range =
                device.range.filter(|_| !is_temperature || self.home.is_none_or(|home| home.fahrenheit == fahrenheit));
            let has_twin = namer.tell_apart(&mut device);
            self.write_device(&device, has_twin);
        }
    }

    /// An entity that is no longer exposed leaves the file, unless the user has edited it. Then it is the user's own.
    fn withdraw(&mut self, entity: &str) {
        if !self.written.contains_key(entity) {
            return;
        }
        if Satellite::is_entity(entity) {
            if self.is_unedited(SATELLITES, entity, entity) {
                self.document.remove(SATELLITES, entity);
            }
            self.document.forget(entity);
        } else if let Some(id) = self.in_file.remove(entity).map(|known| &known.id) {
            let is_unedited = self.is_unedited("devices", id, entity) && self.document.taught("devices", id).is_empty();
            if is_unedited {
                self.document.remove("devices", id);
            }
            let fate = if is_unedited { "is removed" } else { "stays in the file, but is off the automation's lists" };
            self.summary.notes.push(format!("{id} is no longer exposed, so it {fate}"));
            self.document.forget(entity);
        }
    }

    /// When "Kettle Plug" becomes "Office Heater" at the source, the names that the user gave it would work the wrong
    /// appliance. So they follow the source too.
    fn follow_new_purpose(&mut self, device: &SourceDevice, namer: &Namer) {
        let Some((known, (_, record))) = self.in_file.get(&device.origin).zip(self.written.get(&device.origin)) else {
            return;
        };
        let has_changed = match &record.name {
            Some(name) => *name != device.names[0],
            None => record.checksum != checksum(&device_table(device)),
        };
        let before = [&known.names[..], &[record.name.clone().unwrap_or(known.id.clone())]].concat();
        let is_new_door = device.guarded && known.guard == Guard::None && record.name.is_some();
        let is_other = |home| is_new_door || namer.is_other_purpose(&before, &device.names[0], home);
        if has_changed && self.home.is_some_and(is_other) {
            let (id, old, new) = (&known.id, known.names.join("`, `"), &device.names[0]);
            self.document.replace_names(id, &device.names, "Before it was renamed at the source");
            self.summary.notes.push(format!("{id} is now `{new}` at the source, and no longer answers to `{old}`"));
            self.summary.updated += 1;
        }
        self.document.record(&device.origin, &Record { name: Some(device.names[0].clone()), ..record.clone() });
    }

    /// Whether the table is still as it was imported.
    fn is_unedited(&mut self, section: &str, id: &str, origin: &str) -> bool {
        self.written
            .get(origin)
            .is_some_and(|(_, record)| self.document.checksum(section, id).as_ref() == Some(&record.checksum))
    }

    /// Whether `device` is new, or is in the file as it was imported.
    fn is_wanted(&mut self, device: &SourceDevice) -> bool {
        match self.in_file.get(&device.origin).copied() {
            Some(known) => self.is_unedited("devices", &known.id, &device.origin),
            None => !self.written.contains_key(&device.origin),
        }
    }

    /// A device that has been renamed at the source keeps its table, with the user's edits, and gets the new link.
    fn follow_renames(&mut self, devices: &[SourceDevice]) {
        let records = self.document.records();
        let by_serial: HashMap<&str, &str> =
            records.iter().filter_map(|(origin, record)| Some((record.serial.as_deref()?, &**origin))).collect();
        let renamed = devices.iter().filter_map(|one| Some((*by_serial.get(one.serial.as_deref()?)?, one)));
        let mut moves = Vec::new();
        for (old, device) in renamed.filter(|(old, device)| *old != device.origin) {
            let known = self.in_file.remove(old);
            let was_unedited = known.is_some_and(|known| self.is_unedited("devices", &known.id, old));
            moves.extend(self.written.remove(old).map(|record| (device, known, was_unedited, record)));
            self.document.forget(old);
        }
        for (device, known, was_unedited, (at, mut record)) in moves {
            if let Some(known) = known {
                if let Some(table) = self.document.table("devices", &known.id) {
                    Editable::set(table, device.link.0, value(device.link.1.clone()));
                }
                if was_unedited && let Some(checksum) = self.document.checksum("devices", &known.id) {
                    record.checksum = checksum;
                }
                self.in_file.insert(device.origin.clone(), known);
                self.summary.notes.push(format!("{} follows its new name, {}", known.id, device.link.1));
                self.summary.added.push(device.origin.clone());
            }
            self.document.record(&device.origin, &record);
            self.written.insert(device.origin.clone(), (at, record));
        }
    }

    /// The file's room for a room of the source: by its id, by its name, or as the one that its devices were moved to.
    fn room_id(&self, room: &Place, devices: &[SourceDevice]) -> String {
        let is_named =
            |names: &[String]| names.iter().any(|name| self.language.fold(name) == self.language.fold(&room.names[0]));
        let members = devices.iter().filter(|one| one.room.as_ref() == Some(&room.id));
        let rooms_in_file: HashSet<_> = members.filter_map(|one| self.in_file.get(&one.origin)?.room).collect();
        let was_imported = self.written.contains_key(&format!("rooms:{}", room.id));
        let known = self.home.and_then(|home| {
            let renamed = rooms_in_file.iter().next().copied().filter(|_| rooms_in_file.len() == 1 && was_imported);
            let found = home.find_room(&room.id).or(home.rooms().find(|id| is_named(&home[*id].names))).or(renamed)?;
            Some(home[found].id.clone())
        });
        known.unwrap_or(normal_id(&room.id))
    }

    /// Writes a room or a floor. One that the user has deleted comes back only if it `is_needed`. Returns whether its
    /// table now names `floor`, which must then be written too.
    fn write_place(&mut self, section: &str, id: &str, place: &Place, floor: Option<&Place>, is_needed: bool) -> bool {
        let origin = format!("{section}:{}", place.id);
        let mut table = Table::new();
        table["names"] = value(Array::from_iter(&place.names));
        if let Some(floor) = floor {
            table["floor"] = value(&floor.id);
        }
        // A room keeps the floor that it has, since that floor might otherwise be left with no room.
        let old_floor = self.document.table(section, id).map(|old| old.get("floor").cloned());
        match old_floor {
            Some(old_floor) if self.is_unedited(section, id, &origin) => {
                let keeps_floor = old_floor.is_some();
                if let Some(old) = old_floor {
                    table["floor"] = old;
                }
                self.document.update(section, id, table);
                self.record(section, id, &origin, None);
                return !keeps_floor;
            }
            None if is_needed || !self.written.contains_key(&origin) => self.document.insert(section, id, table),
            _ => return false,
        }
        self.record(section, id, &origin, None);
        true
    }

    /// Records a table as it is now, so that a later edit can be noticed.
    fn record(&mut self, section: &str, id: &str, origin: &str, device: Option<&SourceDevice>) {
        let checksum = self.document.checksum(section, id).unwrap_or_default();
        let (serial, name) = (device.and_then(|one| one.serial.clone()), device.map(|one| one.names[0].clone()));
        self.document.record(origin, &Record { checksum, serial, name });
    }

    fn write_device(&mut self, device: &SourceDevice, has_twin: bool) {
        let id = match self.in_file.get(&device.origin) {
            Some(known) => {
                self.summary.updated += usize::from(self.document.update("devices", &known.id, device_table(device)));
                known.id.clone()
            }
            None => {
                let id = normal_id(&device.id);
                let mut candidates = [id.clone(), format!("{id}_{}", device.kind.id())]
                    .into_iter()
                    .chain((2..).map(|n| format!("{id}_{n}")));
                let id = candidates.find(|id| self.document.table("devices", id).is_none()).unwrap_or_default();
                self.document.insert("devices", &id, device_table(device));
                if has_twin {
                    self.summary.notes.push(format!("{id} shares its name, so it is called `{}`", device.names[0]));
                }
                if device.guarded {
                    let cure = "to use it, give it an `allow`, or `guarded = false` if it is harmless";
                    self.summary.notes.push(format!("{id} is guarded; {cure}"));
                }
                self.summary.added.push(device.origin.clone());
                id
            }
        };
        self.record("devices", &id, &device.origin, Some(device));
    }

    /// Writes a satellite, which follows its area until the user edits or deletes it. Returns its entity, if that has
    /// not been imported before.
    fn write_satellite(&mut self, satellite: &SourceSatellite, room_ids: &RoomIds) -> Option<String> {
        let SourceSatellite { entity, device, room } = satellite;
        let room = room.as_ref().and_then(|room| room_ids.get(room)).filter(|id| self.document.has_table("rooms", id));
        let table: Table = [("room", room), ("device", device.as_ref())]
            .into_iter()
            .filter_map(|(key, id)| Some((key, id?)))
            .collect();
        let is_new = !self.written.contains_key(entity);
        let is_in_file = self.home.is_some_and(|home| home.satellites.iter().any(|own| own.id == *entity));
        if is_new && is_in_file {
            // The user wrote it. It is recorded, so that it is put on the automation's list only once.
            self.document.record(entity, &Record { checksum: "own".to_owned(), serial: None, name: None });
        } else if is_new {
            if room.is_none() {
                self.summary.notes.push(format!("{entity} is in no area, so it asks which room is meant"));
            }
            self.document.insert(SATELLITES, entity, table);
            self.record(SATELLITES, entity, entity, None);
        } else if self.is_unedited(SATELLITES, entity, entity) {
            self.summary.updated += usize::from(self.document.update(SATELLITES, entity, table));
            self.record(SATELLITES, entity, entity, None);
        }
        is_new.then(|| entity.clone())
    }

    /// Notes each device of the file that came from this source, and that the source no longer has.
    fn note_missing(&mut self, devices: &[SourceDevice], source: &str) {
        let listed: HashSet<&String> = devices.iter().map(|device| &device.origin).collect();
        let is_of_source =
            |device: &Device| matches!(device.link, Some(Link::HomeAssistant(_))) == (devices[0].link.0 == "entity");
        let lost = self.in_file.iter().filter(|(origin, device)| is_of_source(device) && !listed.contains(origin));
        let mut notes: Vec<String> = lost
            .map(|(_, device)| format!("{} is not among those of {source}, and stays until you delete it", device.id))
            .collect();
        notes.sort();
        self.summary.notes.extend(notes);
    }
}
