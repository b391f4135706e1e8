//! Adds a survey to the keyword file, and leaves the user's edits and comments as they are.
//!
//! The `[imported]` table holds a checksum of each device as it was written. One that still matches follows its
//! source; one that has been edited or deleted is left so.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value, value};

use super::naming::Namer;
use super::{Found, ImportError, Place, Survey};
use crate::document::{Document, normal_id};
use crate::home::{AttributeId, Home, Link};
use crate::language::Language;

const HEADER: &str = "# Sayso's keyword file. Edit it freely: another import keeps your changes.\n";
const IMPORTED: &str =
    "\n# What has been imported. A device that you delete above stays away until you delete its line here.\n";

/// What an import did.
#[derive(Debug, Default)]
pub struct Summary {
    /// The origins of the devices that are new in the file.
    pub added: Vec<String>,
    /// How many followed a change in the source.
    pub updated: usize,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// A keyword file that is being added to.
pub struct KeywordFile {
    path: PathBuf,
    text: String,
    /// `None` for a file that is new, or has no devices yet.
    home: Option<Home>,
    document: DocumentMut,
}

/// As [`Found::origin`], for a device in the file.
fn origin(home: &Home, device: crate::home::DeviceId) -> Vec<String> {
    match &home[device].link {
        Some(Link::HomeAssistant(link)) => link.main.iter().map(|entity| entity.id().to_owned()).collect(),
        Some(Link::Zigbee2Mqtt(link)) => vec![super::zigbee2mqtt::origin(link, home[device].kind, home[device].class)],
        _ => Vec::new(),
    }
}

/// Of the keys and values alone, so that a comment or another layout is no edit.
fn checksum(table: &dyn TableLike) -> String {
    fn plain(item: &Item) -> String {
        match (item.as_table_like(), item.as_array(), item.as_value()) {
            (Some(table), ..) => checksum(table),
            (_, Some(array), _) => array.iter().map(|one| plain(&value(one)) + "\n").collect(),
            (.., Some(other)) => {
                other.as_str().map_or_else(|| other.clone().decorated("", "").to_string(), str::to_owned)
            }
            _ => String::new(),
        }
    }
    let mut pairs: Vec<_> = table.iter().map(|(key, item)| format!("{key}={}\n", plain(item))).collect();
    pairs.sort();
    format!("{:08x}", crc32fast::hash(pairs.concat().as_bytes()))
}

/// The key as the user spelt it.
fn spelling(table: &dyn TableLike, id: &str) -> Option<String> {
    table.iter().map(|(key, _)| key).find(|key| normal_id(key) == id).map(str::to_owned)
}

fn number(number: f64) -> Value {
    if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
}

impl KeywordFile {
    /// Reads the file, if there is one. It must be free of faults.
    pub fn open(path: &Path) -> Result<Self, ImportError> {
        // Through a symbolic link, the file behind it is the one to replace.
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let text = match std::fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            _ => Document::text(&path).map_err(ImportError::Faulty)?,
        };
        let document = text.parse::<DocumentMut>().ok();
        let has_devices = document.as_ref().is_none_or(|document| spelling(document.as_table(), "devices").is_some());
        let home = has_devices.then(|| Home::parse(&path, &text)).transpose().map_err(ImportError::Faulty)?;
        Ok(Self { document: document.unwrap_or_default(), path, text, home })
    }

    /// The table at the top of the file with this id, made if it is missing.
    fn section(&mut self, id: &str) -> &mut dyn TableLike {
        let key = spelling(self.document.as_table(), id).unwrap_or(id.to_owned());
        let item = self.document.entry(&key).or_insert(Item::None);
        if !item.is_table_like() {
            let mut table = Table::new();
            table.set_implicit(true);
            if id == "imported" {
                table.decor_mut().set_prefix(IMPORTED);
            }
            *item = Item::Table(table);
        }
        item.as_table_like_mut().expect("it has just been made one")
    }

    /// Adds the survey, checks the whole, and saves it. `language` is for a file that names none.
    pub fn import(mut self, mut survey: Survey, language: Option<&str>) -> Result<(Summary, Home), ImportError> {
        let named = self.document.get("language").and_then(Item::as_str).map(str::to_owned);
        let code = named.as_deref().or(language).unwrap_or(survey.language);
        let language = self.home.as_ref().map(|home| home.language.clone()).or_else(|| Language::of_tag(code));
        let language = language.unwrap_or_else(|| Home::example("en").language);
        if self.home.is_none() {
            self.document.entry("language").or_insert(value(&language.code));
            if survey.fahrenheit {
                self.document.entry("temperature_unit").or_insert(value("fahrenheit"));
            }
        }
        let mut namer = Namer::new(&language).ok_or(ImportError::Empty(survey.source))?;
        namer.tidy(&mut survey);
        if survey.devices.is_empty() {
            survey.notes.iter().for_each(|note| tracing::warn!("{note}"));
            return Err(ImportError::Empty(survey.source));
        }
        let summary = self.add(survey, &mut namer, &language);
        let mut text = format!("{}{}", if self.text.is_empty() { HEADER } else { "" }, self.document);
        if self.text.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let home = Home::parse(&self.path, &text).map_err(ImportError::Unfit)?;
        if text != self.text {
            replace(&self.path, &text).map_err(|error| ImportError::Io(self.path.clone(), error))?;
        }
        Ok((summary, home))
    }

    fn add(&mut self, survey: Survey, namer: &mut Namer, language: &Language) -> Summary {
        let Survey { floors, rooms, devices, notes, fahrenheit, source, .. } = survey;
        let mut summary = Summary { notes, ..Summary::default() };
        let home = self.home.take();
        let in_file: HashMap<String, String> = (home.iter())
            .flat_map(|home| {
                home.devices().flat_map(move |id| origin(home, id).into_iter().map(move |o| (o, home[id].id.clone())))
            })
            .collect();
        let room_id = |place: &Place| {
            let is_named =
                |names: &[String]| names.iter().any(|name| language.fold(name) == language.fold(&place.names[0]));
            let known = home.as_ref().and_then(|home| {
                let found = home.find_room(&place.id).or(home.rooms().find(|room| is_named(&home[*room].names)))?;
                Some(home[found].id.clone())
            });
            known.unwrap_or(normal_id(&place.id))
        };
        let is_first = self.document.get("imported").is_none();
        if is_first {
            rooms.iter().for_each(|room| self.add_room(&room_id(room), room, &floors));
        }
        let follows: HashSet<&str> = devices
            .iter()
            .filter_map(|one| in_file.get(&one.origin).filter(|id| self.is_unedited(id, &one.origin)))
            .map(String::as_str)
            .collect();
        home.iter().for_each(|home| namer.reserve(home, |id| !follows.contains(id)));
        let scales_differ = home.as_ref().is_some_and(|home| home.fahrenheit != fahrenheit);

        for mut device in devices.iter().cloned() {
            let known = in_file.get(&device.origin);
            let was_deleted = self.document.get("imported").is_some_and(|all| all.get(&device.origin).is_some());
            if known.map_or(was_deleted, |id| !follows.contains(id.as_str())) {
                continue;
            }
            let room = rooms.iter().find(|room| Some(&room.id) == device.room.as_ref());
            device.room = room.map(room_id);
            room.zip(device.room.as_ref()).into_iter().for_each(|(room, id)| self.add_room(id, room, &floors));
            device.range = device.range.filter(|_| !scales_differ);
            let has_twin = namer.tell_apart(&mut device);
            let table = describe(&device);
            let sum = checksum(&table);
            match known {
                Some(id) => summary.updated += usize::from(self.update(id, table)),
                None => {
                    let id = self.add_device(&device, table);
                    summary.notes.extend(
                        has_twin.then(|| format!("{id} shares its name, so it is called `{}`", device.names[0])),
                    );
                    summary.notes.extend(
                        device.guarded.then(|| format!("{id} is guarded; give it an `allow` to use it by voice")),
                    );
                    summary.added.push(device.origin.clone());
                }
            }
            self.section("imported").insert(&device.origin, value(sum));
        }
        let is_of_source = |origin: &str| origin.contains(' ') == devices[0].origin.contains(' ');
        let mut gone: Vec<_> = in_file
            .iter()
            .filter(|(origin, _)| is_of_source(origin) && devices.iter().all(|one| one.origin != **origin))
            .collect();
        gone.sort();
        summary.notes.extend(gone.iter().map(|(_, id)| format!("{id} is kept, though {source} does not list it")));
        self.document
            .get_mut("imported")
            .and_then(Item::as_table_mut)
            .into_iter()
            .for_each(|last| last.set_position(Some(isize::MAX)));
        summary
    }

    fn device(&mut self, id: &str) -> Option<&mut dyn TableLike> {
        let devices = self.section("devices");
        devices.get_mut(&spelling(devices, id)?)?.as_table_like_mut()
    }

    fn is_unedited(&mut self, id: &str, origin: &str) -> bool {
        let written = self.document.get("imported").and_then(|all| all.get(origin)?.as_str().map(str::to_owned));
        written.is_some() && self.device(id).map(|table| checksum(table)) == written
    }

    /// Changes only the values that differ, which keeps the comments beside them. True if any did.
    fn update(&mut self, id: &str, new: Table) -> bool {
        let Some(old) = self.device(id).filter(|old| checksum(*old) != checksum(&new)) else { return false };
        let gone: Vec<String> =
            old.iter().map(|(key, _)| key.to_owned()).filter(|key| !new.contains_key(key)).collect();
        gone.iter().for_each(|key| drop(old.remove(key)));
        for (key, mut item) in new {
            let slot = old.entry(&key).or_insert(Item::None);
            if let Some((before, after)) = slot.as_value().zip(item.as_value_mut()) {
                *after.decor_mut() = before.decor().clone();
            }
            *slot = item;
        }
        true
    }

    fn add_device(&mut self, device: &Found, table: Table) -> String {
        let (devices, id) = (self.section("devices"), normal_id(&device.id));
        let numbered = (2..).map(|number| format!("{id}_{number}"));
        let mut candidates = [id.clone(), format!("{id}_{}", device.kind.id())].into_iter().chain(numbered);
        let free = candidates.find(|id| spelling(devices, id).is_none()).unwrap_or_default();
        devices.insert(&free, Item::Table(table));
        free
    }

    fn add_room(&mut self, id: &str, room: &Place, floors: &[Place]) {
        let floor = floors.iter().find(|floor| Some(&floor.id) == room.floor.as_ref());
        if let (true, Some(floor)) = (self.add_place("rooms", id, room, floor), floor) {
            self.add_place("floors", &normal_id(&floor.id), floor, None);
        }
    }

    /// False if it is there already.
    fn add_place(&mut self, section: &str, id: &str, place: &Place, floor: Option<&Place>) -> bool {
        let places = self.section(section);
        let is_new = spelling(places, id).is_none();
        if is_new {
            let mut table = Table::new();
            table["names"] = value(Array::from_iter(&place.names));
            floor.into_iter().for_each(|floor| table["floor"] = value(&floor.id));
            places.insert(id, Item::Table(table));
        }
        is_new
    }
}

/// The device's table. It never has an `allow`.
fn describe(device: &Found) -> Table {
    let has_all = device.attributes.len() == device.kind.attribute_ids().len();
    let attributes =
        (!has_all).then(|| Array::from_iter(device.attributes.iter().map(|id| AttributeId::built_in_id(*id))));
    let entries: [(&str, Option<Value>); 8] = [
        ("kind", Some(device.kind.id().into())),
        ("class", device.class.map(|class| class.id().into())),
        ("room", device.room.as_ref().map(Value::from)),
        ("names", Some(Array::from_iter(&device.names).into())),
        ("attributes", attributes.map(Value::from)),
        ("range", device.range.map(|(low, high)| Array::from_iter([number(low), number(high)]).into())),
        ("guarded", device.guarded.then(|| true.into())),
        (device.link.0, Some(device.link.1.clone())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// Whole or not at all, whenever the process is killed or the disk fills.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = std::fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
        // Only root may give a file away, and only root needs to.
        std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())).ok();
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
