//! The keyword file as a document that keeps its layout and comments while tables are added and changed.
//!
//! Its `[imported]` table holds a checksum of each table as it was written, and the source's serial for it.

use toml_edit::{DocumentMut, Item, Table, TableLike, value};

use crate::document::normal_id;

const IMPORTED: &str = "imported";
const ABOUT_IMPORTED: &str =
    "\n# What has been imported. A device that you delete above stays away until you delete its line here.\n";

#[derive(Default)]
pub struct Editable(pub DocumentMut);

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
    let mut keys = table.iter().map(|(key, _)| key);
    if table.contains_key(id) { Some(id.to_owned()) } else { keys.find(|key| normal_id(key) == id).map(str::to_owned) }
}

impl Editable {
    pub fn has(&self, section: &str) -> bool {
        spelling(self.0.as_table(), section).is_some()
    }

    /// The table at the top of the file with this id, made if it is missing.
    fn section(&mut self, id: &str) -> &mut dyn TableLike {
        let key = spelling(self.0.as_table(), id).unwrap_or(id.to_owned());
        let item = self.0.entry(&key).or_insert(Item::None);
        if !item.is_table_like() {
            let mut table = Table::new();
            table.set_implicit(true);
            if id == IMPORTED {
                table.decor_mut().set_prefix(ABOUT_IMPORTED);
            }
            *item = Item::Table(table);
        }
        item.as_table_like_mut().expect("it has just been made one")
    }

    pub fn table(&mut self, section: &str, id: &str) -> Option<&mut dyn TableLike> {
        let tables = self.section(section);
        tables.get_mut(&spelling(tables, id)?)?.as_table_like_mut()
    }

    pub fn insert(&mut self, section: &str, id: &str, table: Table) {
        self.section(section).insert(id, Item::Table(table));
    }

    /// Sets one value, and keeps the comment beside it.
    pub fn set(table: &mut dyn TableLike, key: &str, mut item: Item) {
        let slot = table.entry(&spelling(table, key).unwrap_or(key.to_owned())).or_insert(Item::None);
        if let Some((before, after)) = slot.as_value().zip(item.as_value_mut()) {
            *after.decor_mut() = before.decor().clone();
        }
        *slot = item;
    }

    /// Makes a table hold the values of `new`. True if that changed any.
    pub fn update(&mut self, section: &str, id: &str, new: Table) -> bool {
        let Some(old) = self.table(section, id).filter(|old| checksum(*old) != checksum(&new)) else { return false };
        let gone: Vec<String> =
            old.iter().map(|(key, _)| key.to_owned()).filter(|key| !new.contains_key(key)).collect();
        gone.iter().for_each(|key| drop(old.remove(key)));
        new.into_iter().for_each(|(key, item)| Self::set(old, &key, item));
        true
    }

    /// Each origin that has been imported, in order, with its checksum and serial.
    pub fn records(&self) -> Vec<(String, String, String)> {
        let all = self.0.get(IMPORTED).and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let record = |(origin, item): (&str, &Item)| {
            let (sum, serial) = item.as_str()?.split_once(' ').unwrap_or((item.as_str()?, ""));
            Some((origin.to_owned(), sum.to_owned(), serial.to_owned()))
        };
        all.filter_map(record).collect()
    }

    pub fn checksum(&mut self, section: &str, id: &str) -> Option<String> {
        self.table(section, id).map(|table| checksum(table))
    }

    pub fn record(&mut self, origin: &str, checksum: &str, serial: Option<&str>) {
        let text = serial.map_or(checksum.to_owned(), |serial| format!("{checksum} {serial}"));
        self.section(IMPORTED).insert(origin, value(text));
        // A new table takes the position of the one before it, so this one must be the last by key as well.
        if let Some((key, mut records)) = self.0.remove_entry(IMPORTED) {
            records.as_table_mut().into_iter().for_each(|table| table.set_position(Some(isize::MAX)));
            self.0.insert_formatted(&key, records);
        }
    }

    pub fn forget(&mut self, origin: &str) {
        self.section(IMPORTED).remove(origin);
    }
}
