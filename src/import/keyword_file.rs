//! Opens the keyword file for an import, and saves it whole or not at all.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toml_edit::value;

use super::document::Editable;
use super::merge::{Merge, Summary, origin};
use super::naming::Namer;
use super::{ImportError, Inventory};
use crate::document::Document;
use crate::home::{Entity, Home};
use crate::language::Language;
use crate::util::files::replace_unchanged;

const HEADER: &str = "# Sayso's keyword file. Edit it freely: another import keeps your changes.\n";

/// A keyword file that is being added to.
pub struct KeywordFile {
    path: PathBuf,
    text: String,
    /// `None` for a file that is new, or has no devices yet.
    home: Option<Home>,
    document: Editable,
}

impl KeywordFile {
    /// Reads the file, if there is one. It must be free of faults.
    pub fn open(path: &Path) -> Result<Self, ImportError> {
        let path = path.to_owned();
        let text = match std::fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            _ => Document::text(&path).map_err(ImportError::Faulty)?,
        };
        let document = text.parse().ok().map(Editable);
        let has_devices = document.as_ref().is_none_or(|document| document.has("devices"));
        let home = has_devices.then(|| Home::parse(&path, &text)).transpose().map_err(ImportError::Faulty)?;
        Ok(Self { document: document.unwrap_or_default(), path, text, home })
    }

    /// The entities that were imported and that Home Assistant's `inventory` no longer has.
    pub fn withdrawn(&self, inventory: &Inventory) -> Vec<String> {
        let satellites = inventory.satellites.iter().map(|satellite| &satellite.entity);
        let offered: HashSet<&String> =
            inventory.devices.iter().map(|device| &device.origin).chain(satellites).collect();
        let origins = self.document.records().into_iter().map(|(origin, _)| origin);
        origins.filter(|origin| Entity::new(origin).is_some() && !offered.contains(origin)).collect()
    }

    /// Notes that the imported entities have been put on the automation's list.
    pub fn mark_listed(mut self) -> Result<(), ImportError> {
        self.document.set_unlisted(&[]);
        self.save().map(drop)
    }

    /// Adds the inventory, checks the whole, and saves it. `language` is for a file that names none.
    pub fn import(mut self, mut inventory: Inventory, language: Option<&str>) -> Result<(Summary, Home), ImportError> {
        let top = &mut self.document.0;
        let tag = top.get("language").and_then(|named| named.as_str()).or(language).unwrap_or(inventory.language);
        let language = self.home.as_ref().map(|home| home.language.clone()).or_else(|| Language::of_tag(tag));
        let language = language.unwrap_or_else(|| Home::example("en").language);
        if self.home.is_none() {
            top.entry("language").or_insert(value(&language.code));
            if inventory.fahrenheit {
                top.entry("temperature_unit").or_insert(value("fahrenheit"));
            }
        }
        let withdrawn = if inventory.is_from_home_assistant() { self.withdrawn(&inventory) } else { Vec::new() };
        let mut namer = Namer::new(&language).ok_or(ImportError::Empty(inventory.source))?;
        let in_file = self.home.iter().flat_map(|home| home.devices().map(move |id| &home[id]));
        let guards = in_file.filter_map(|device| Some((origin(device)?, device.guard))).collect();
        namer.tidy(&mut inventory, &guards);
        if inventory.devices.is_empty() {
            inventory.notes.iter().for_each(|note| tracing::warn!("{note}"));
            return Err(ImportError::Empty(inventory.source));
        }
        let summary =
            Merge::new(&mut self.document, self.home.as_ref(), &language).run(inventory, &withdrawn, &mut namer);
        Ok((summary, self.save()?))
    }

    fn save(self) -> Result<Home, ImportError> {
        let header = if self.text.is_empty() { HEADER } else { "" };
        let text = header.to_owned() + &self.document.text_like(&self.text);
        let home = Home::parse(&self.path, &text).map_err(ImportError::Unfit)?;
        let cannot_write = |error| ImportError::Io(self.path.clone(), error);
        let is_new = text != self.text;
        if is_new && !replace_unchanged(&self.path, &self.text, &text).map_err(cannot_write)? {
            return Err(ImportError::Changed);
        }
        Ok(home)
    }
}
