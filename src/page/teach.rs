//! Adds a name or a word to the keyword file, and takes it out again.
//!
//! Each edit starts from the file as it is on the disk. The unit takes it up like any other saved change.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::error::PageError;
use crate::document::Document;
use crate::home::{Entry, Home, NameChecker};
use crate::import::Editable;
use crate::spotting::{Keyword, Spotter};
use crate::util::files::replace_unchanged;

/// The lists of `[words]` that can be added to. Words that unlock or disarm are left to the keyword file.
pub const HEADINGS: [&str; 16] = [
    "on", "off", "open", "close", "stop", "lock", "activate", "play", "pause", "next", "previous", "mute", "unmute",
    "increase", "decrease", "filler",
];
/// How many edits can be undone.
const MAX_EDITS: usize = 10;

/// "This phrase meant ...".
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    phrase: String,
    means: Meaning,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Meaning {
    /// The device with this id.
    Device(String),
    /// The room with this id.
    Room(String),
    /// One of [`HEADINGS`].
    Word(String),
}

/// What came of a lesson.
pub struct Taught {
    /// The id by which it can be undone.
    pub edit: u32,
    /// The home as it now is.
    pub home: Home,
    /// The phrase meant something before, so other sentences may change too.
    pub had_meaning: bool,
}

/// The file's text before and after a lesson.
struct Edit {
    id: u32,
    before: String,
    after: String,
}

/// Makes edits, and remembers the last ones.
#[derive(Default)]
pub struct Teacher {
    /// The latest first.
    edits: VecDeque<Edit>,
}

impl Teacher {
    /// Adds the lesson to the keyword file at `path`.
    pub fn teach(&mut self, path: &Path, lesson: &Lesson) -> Result<Taught, PageError> {
        let before = Document::text(path)?;
        let old = Arc::new(Home::parse(path, &before)?);
        let mut document = Editable(before.parse().or(Err(PageError::Failed))?);
        lesson.apply(&old, &mut document)?;
        let after = document.text_like(&before);
        let home = save(path, &old, &before, &after)?;
        let id = fastrand::u32(..);
        self.edits.push_front(Edit { id, before, after });
        self.edits.truncate(MAX_EDITS);
        let had_meaning = old.lexicon.find(&old.language.fold(&lesson.phrase)).is_some_and(Entry::has_meaning);
        Ok(Taught { edit: id, home, had_meaning })
    }

    /// Puts the file back as it was before an edit, unless it has changed since.
    pub fn undo(&mut self, path: &Path, id: u32) -> Result<(), PageError> {
        let at = self.edits.iter().position(|edit| edit.id == id).ok_or(PageError::Unknown("edit"))?;
        let Edit { before, after, .. } = &self.edits[at];
        save(path, &Home::parse(path, after)?, after, before)?;
        self.edits.remove(at);
        Ok(())
    }
}

/// Replaces the text `old` of the `old_home` with `new`, if that has no fault and the same guards.
fn save(path: &Path, old_home: &Home, old: &str, new: &str) -> Result<Home, PageError> {
    let home = Home::parse(path, new)?;
    // A name can do that: a cover with no class is guarded until it is called a blind.
    let loosened = home.loosened_since(old_home);
    if !loosened.is_empty() {
        return Err(PageError::Guard(loosened.join(", ")));
    }
    // Such an edit could not be undone.
    let tightened = old_home.loosened_since(&home);
    if !tightened.is_empty() {
        return Err(PageError::Door(tightened.join(", ")));
    }
    let is_saved = replace_unchanged(path, old, new).map_err(|error| PageError::Write(path.to_owned(), error))?;
    if is_saved { Ok(home) } else { Err(PageError::Changed) }
}

impl Lesson {
    fn apply(&self, home: &Arc<Home>, document: &mut Editable) -> Result<(), PageError> {
        let is_gap = |c: char| c.is_whitespace() || c.is_control();
        let phrase = self.phrase.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        NameChecker::new(&home.language).ok_or(PageError::Failed)?.check(&phrase)?;
        let (section, id, names) = match &self.means {
            Meaning::Device(id) => {
                let device = &home[home.find_device(id).ok_or(PageError::Unknown("device"))?];
                ("devices", &device.id, &device.names)
            }
            Meaning::Room(id) => {
                let room = &home[home.find_room(id).ok_or(PageError::Unknown("room"))?];
                ("rooms", &room.id, &room.names)
            }
            Meaning::Word(heading) if !HEADINGS.contains(&heading.as_str()) => {
                return Err(PageError::Unknown("meaning"));
            }
            Meaning::Word(_) if !is_new_word(home, &phrase) => return Err(PageError::Taken(phrase)),
            Meaning::Word(heading) => {
                document.add_word(heading, &phrase);
                return Ok(());
            }
        };
        // Devices may share a name, since the room tells them apart. Nothing may share a room's.
        let mut taken = names.iter().chain(home.rooms().flat_map(|room| &home[room].names));
        if taken.any(|name| home.language.fold(name) == home.language.fold(&phrase)) {
            return Err(PageError::Taken(phrase));
        }
        document.add_name(section, id, &names[0], &phrase);
        Ok(())
    }
}

/// Whether a phrase has an unknown word, and swallows no negation, name, number or action: "don't zap" is no word for on.
fn is_new_word(home: &Arc<Home>, phrase: &str) -> bool {
    let keywords = Spotter::new(Arc::clone(home)).spot_text(phrase).keywords;
    let is_harmless = |keyword: &Keyword| keyword.entry(home).is_some_and(|entry| entry.is_small_talk());
    keywords.iter().any(Keyword::is_unknown) && keywords.iter().all(|one| one.is_unknown() || is_harmless(one))
}
