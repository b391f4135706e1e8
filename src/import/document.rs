//! The keyword file as a document that keeps its layout and comments while tables are added and changed.
//!
//! The file's `[imported]` table holds a [`Record`] for each origin. Its key `unlisted` holds the entities that are yet
//! to be put on the automation's list. A key such as `taught:devices.lamp` holds the names that were added on the page.
//! Those are no edit, so the table goes on following its source.

use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike, Value, value};

use crate::document::normal_id;

const IMPORTED: &str = "imported";
const UNLISTED: &str = "unlisted";
const TAUGHT: &str = "taught:";
const ABOUT_IMPORTED: &str =
    "\n# What has been imported. A device that you delete above stays away until you delete its line here.\n";

/// The keyword file, parsed for editing. A *section* is a table at its top, such as `[devices]`.
#[derive(Default)]
pub struct Editable(pub DocumentMut);

/// What is remembered of one imported table.
#[derive(Clone)]
pub struct Record {
    /// The table's checksum as it was imported. If the table has another now, the user has edited it.
    pub checksum: String,
    /// What identifies the device at the source even after it is renamed.
    pub serial: Option<String>,
    /// A device's name at the source. Version 1 of the file has none.
    pub name: Option<String>,
}

/// A string, or those of an array.
fn texts(item: &Item) -> Vec<String> {
    let listed = item.as_array().into_iter().flatten().filter_map(|one| one.as_str());
    item.as_str().into_iter().chain(listed).map(str::to_owned).collect()
}

/// A checksum of a table's keys and values alone, so that a comment or another layout does not count as an edit.
pub fn checksum(table: &dyn TableLike) -> String {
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

fn taught_key(section: &str, id: &str) -> String {
    format!("{TAUGHT}{section}.{id}")
}

/// Adds to a list. In one that has a line for each item, the text gets a line too, after any comment.
fn push(list: &mut Array, text: &str) {
    let raw = |part: Option<&RawString>| part.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let (before, after) =
        list.iter().last().map(|last| (raw(last.decor().prefix()), raw(last.decor().suffix()))).unzip();
    let ending = after.unwrap_or_default() + &raw(Some(list.trailing()));
    let indent = before.as_deref().and_then(|before| before.rsplit_once('\n')).map(|(_, indent)| indent);
    let Some((indent, (comment, closing))) = indent.zip(ending.rsplit_once('\n')) else { return list.push(text) };
    if let Some(last) = list.iter_mut().last() {
        last.decor_mut().set_suffix("");
    }
    list.push_formatted(Value::from(text).decorated(format!("{comment}\n{indent}"), ""));
    list.set_trailing_comma(true);
    list.set_trailing(format!("\n{closing}"));
}

/// The key as the user spelt it.
fn spelling(table: &dyn TableLike, id: &str) -> Option<String> {
    let mut keys = table.iter().map(|(key, _)| key);
    if table.contains_key(id) { Some(id.to_owned()) } else { keys.find(|key| normal_id(key) == id).map(str::to_owned) }
}

impl Editable {
    /// The document's text, with the line ends and the byte-order mark of the text that it was read from.
    pub fn text_like(&self, original: &str) -> String {
        let mark = if original.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
        let text = format!("{mark}{}", self.0);
        if original.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }

    /// Adds to the `names` of a room or device. `first` is the name that replies use, which stays the first.
    pub fn add_name(&mut self, section: &str, id: &str, first: &str, name: &str) {
        let Some(table) = self.table(section, id) else { return };
        if spelling(table, "names").and_then(|key| table.get(&key)).is_none_or(|names| texts(names).is_empty()) {
            Self::append(table, "names", first);
        }
        Self::append(table, "names", name);
        if self.has(IMPORTED) {
            Self::append(self.section(IMPORTED), &taught_key(section, id), name);
        }
    }

    /// The names of a table that were added by [`Self::add_name`], and are still there.
    pub fn taught(&mut self, section: &str, id: &str) -> Vec<String> {
        let noted = self.0.get(IMPORTED).and_then(|table| table.get(taught_key(section, id)));
        let mut taught = noted.map(texts).unwrap_or_default();
        if !taught.is_empty() {
            let names = self.table(section, id).and_then(|table| table.get("names")).map(texts).unwrap_or_default();
            taught.retain(|name| names.contains(name));
        }
        taught
    }

    /// Adds to a list of `[words]`.
    pub fn add_word(&mut self, heading: &str, word: &str) {
        Self::append(self.section("words"), heading, word);
    }

    /// Adds to a list, which may be missing or be written as one string.
    fn append(table: &mut dyn TableLike, key: &str, text: &str) {
        let old = spelling(table, key).and_then(|key| table.get(&key));
        let mut list = match old.and_then(Item::as_array) {
            Some(list) => list.clone(),
            None => Array::from_iter(old.map(texts).unwrap_or_default()),
        };
        push(&mut list, text);
        Self::set(table, key, value(list));
    }

    pub fn has(&self, section: &str) -> bool {
        spelling(self.0.as_table(), section).is_some()
    }

    pub fn has_table(&mut self, section: &str, id: &str) -> bool {
        self.has(section) && self.table(section, id).is_some()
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

    /// Makes a table hold the values of `new`, and the names that it was taught. True if that changed any.
    pub fn update(&mut self, section: &str, id: &str, mut new: Table) -> bool {
        let mut taught = self.taught(section, id);
        if !taught.is_empty() {
            taught.retain(|name| !new.get("names").is_some_and(|names| texts(names).contains(name)));
            taught.iter().for_each(|name| Self::append(&mut new, "names", name));
            self.section(IMPORTED).insert(&taught_key(section, id), value(Array::from_iter(&taught)));
        }
        let Some(old) = self.table(section, id).filter(|old| checksum(*old) != checksum(&new)) else { return false };
        let gone: Vec<String> =
            old.iter().map(|(key, _)| key.to_owned()).filter(|key| !new.contains_key(key)).collect();
        for key in gone {
            old.remove(&key);
        }
        for (key, item) in new {
            Self::set(old, &key, item);
        }
        true
    }

    /// Each origin that has been imported, in order, with its record.
    pub fn records(&self) -> Vec<(String, Record)> {
        let all = self.0.get(IMPORTED).and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let record = |(origin, item): (&str, &Item)| {
            let mut texts = texts(item).into_iter();
            let first = texts.next().filter(|_| origin != UNLISTED && !origin.starts_with(TAUGHT))?;
            let (checksum, serial) = first.split_once(' ').map_or((&*first, None), |(sum, rest)| (sum, Some(rest)));
            let record = Record { checksum: checksum.into(), serial: serial.map(Into::into), name: texts.next() };
            Some((origin.to_owned(), record))
        };
        all.filter_map(record).collect()
    }

    /// The imported entities that no import has put on the automation's list yet.
    pub fn unlisted(&self) -> Vec<String> {
        self.0.get(IMPORTED).and_then(|table| table.get(UNLISTED)).map(texts).unwrap_or_default()
    }

    pub fn set_unlisted(&mut self, entities: &[String]) {
        match entities {
            [] => self.forget(UNLISTED),
            _ => drop(self.section(IMPORTED).insert(UNLISTED, value(Array::from_iter(entities)))),
        }
    }

    /// Gives a device other names, and keeps the old ones in a comment that says `why`.
    pub fn replace_names(&mut self, id: &str, names: &[String], why: &str) {
        self.forget(&taught_key("devices", id));
        let Some(table) = self.table("devices", id) else { return };
        let key = spelling(table, "names").unwrap_or("names".to_owned());
        let old = Array::from_iter(table.get(&key).map(texts).unwrap_or_default());
        Self::set(table, &key, value(Array::from_iter(names)));
        let comment = format!("# {why}: names = {old}").replace(char::is_control, " ");
        let tables = self.section("devices");
        // A table on one line has no place for a comment.
        let table = spelling(tables, id).and_then(|id| tables.get_mut(&id)?.as_table_mut());
        if let Some(mut key) = table.and_then(|table| table.key_mut(&key)) {
            let before = key.leaf_decor().prefix().and_then(|text| text.as_str()).unwrap_or_default().to_owned();
            key.leaf_decor_mut().set_prefix(format!("{before}{comment}\n"));
        }
    }

    pub fn remove(&mut self, section: &str, id: &str) {
        let tables = self.section(section);
        if let Some(key) = spelling(tables, id) {
            tables.remove(&key);
        }
    }

    /// The checksum of a table, without the names that it was taught.
    pub fn checksum(&mut self, section: &str, id: &str) -> Option<String> {
        let taught = self.taught(section, id);
        let table = self.table(section, id)?;
        if taught.is_empty() {
            return Some(checksum(table));
        }
        let mut untaught = Table::new();
        untaught.extend(table.iter().map(|(key, item)| (key, item.clone())));
        let names = texts(&untaught["names"]).into_iter().filter(|name| !taught.contains(name));
        untaught["names"] = value(Array::from_iter(names));
        Some(checksum(&untaught))
    }

    /// Writes the record of `origin`, and keeps `[imported]` at the end of the file.
    pub fn record(&mut self, origin: &str, Record { checksum, serial, name }: &Record) {
        let text = serial.as_ref().map_or(checksum.clone(), |serial| format!("{checksum} {serial}"));
        let item = name.as_ref().map_or(value(&text), |name| value(Array::from_iter([&text, name])));
        self.section(IMPORTED).insert(origin, item);
        // A new table takes the position of the one before it, so this one must be the last by key as well.
        if let Some((key, mut records)) = self.0.remove_entry(IMPORTED) {
            if let Some(table) = records.as_table_mut() {
                table.set_position(Some(isize::MAX));
            }
            self.0.insert_formatted(&key, records);
        }
    }

    /// Removes the record of `origin`.
    pub fn forget(&mut self, origin: &str) {
        self.section(IMPORTED).remove(origin);
    }
}
