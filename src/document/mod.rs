//! Reads the TOML files that users write, and gathers every fault with its line.

mod field;
mod ids;

use std::cell::RefCell;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use self::field::FaultLog;
pub use self::field::Field;
pub use self::ids::{normal_id, suggest};
use crate::util::redact::redact;

/// The largest file, in bytes: 800 for each device of the largest home.
const MAX_SIZE: u64 = 8 << 20;
/// Faults that are shown; the rest are counted.
const MAX_SHOWN: usize = 100;

/// Everything that is wrong with a file, as one `file:line: message` after another.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Faults(Vec<String>);

impl Faults {
    /// These faults, and then those of another file.
    pub fn and(self, other: Option<Self>) -> Self {
        Self(self.0.into_iter().chain(other.into_iter().flat_map(|other| other.0)).collect())
    }
}

/// The ways to read a file.
pub struct Document;

impl Document {
    /// Reads the file at `path` with `reader`, which returns `None` only after it has reported a fault.
    pub fn read<T>(path: &Path, reader: impl FnOnce(&Field) -> Option<T>) -> Result<T, Faults> {
        Self::parse(path, &Self::text(path)?, reader)
    }

    /// The text of the file at `path`.
    pub fn text(path: &Path) -> Result<String, Faults> {
        let mut text = String::new();
        let message = match std::fs::File::open(path).and_then(|file| file.take(MAX_SIZE + 1).read_to_string(&mut text))
        {
            Ok(size) if size as u64 <= MAX_SIZE => return Ok(text),
            Ok(_) => format!("the file is over the limit of {} MB", MAX_SIZE >> 20),
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                "the file is not UTF-8 text; save it as UTF-8".to_owned()
            }
            Err(error) => error.to_string(),
        };
        Err(Faults(vec![format!("{}: {message}", path.display())]))
    }

    /// As [`Self::read`], for text at hand.
    pub fn parse<T>(path: &Path, text: &str, reader: impl FnOnce(&Field) -> Option<T>) -> Result<T, Faults> {
        let log = FaultLog { path, faults: RefCell::default() };
        let read = match DeTable::parse_recoverable(text) {
            (root, errors) if errors.is_empty() => {
                let value = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
                reader(&Field::root(&log, &value))
            }
            (_, errors) => {
                let faults =
                    errors.iter().map(|error| (error.span().map(|span| span.start), syntax_fault(error, text)));
                log.faults.borrow_mut().extend(faults.take(MAX_SHOWN));
                // One slip makes the parser stumble several times on its line.
                log.faults.borrow_mut().dedup_by_key(|(at, _)| at.map(|at| line_of(text, at).start));
                None
            }
        };
        let mut faults = log.faults.into_inner();
        if let (Some(read), true) = (read, faults.is_empty()) {
            return Ok(read);
        }
        faults.sort();
        faults.dedup();
        let path = path.display();
        let show = |(at, message): &(Option<usize>, String)| {
            let Some(line) = at.map(|at| line_of(text, at)) else { return format!("{path}: {message}") };
            let number = text[..line.start].matches('\n').count() + 1;
            let quoted: String = text[line.clone()].trim().chars().filter(|c| !c.is_control()).take(100).collect();
            let quoted = if may_hold_login(text, line) { String::new() } else { format!("\n    {quoted}") };
            format!("{path}:{number}: {}{quoted}", redact(message))
        };
        let unshown =
            (faults.len() > MAX_SHOWN).then(|| format!("{path}: and {} more faults", faults.len() - MAX_SHOWN));
        Err(Faults(faults.iter().take(MAX_SHOWN).map(show).chain(unshown).collect()))
    }
}

fn line_of(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = before.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
    start..before.len() + after.iter().position(|byte| *byte == b'\n').unwrap_or(after.len())
}

/// Such a line is not repeated in a message.
fn may_hold_login(text: &str, line: Range<usize>) -> bool {
    let header = text[..line.start].lines().rfind(|line| line.trim_start().starts_with('[')).unwrap_or_default();
    let table = header.to_lowercase().replace(['[', ' ', '"', '\''], "");
    let (line, lower_case) = (text[line.clone()].trim(), text[line].trim().to_lowercase());
    // The password file itself, given in place of the settings, or a password pasted on a line of its own.
    let is_bare = !line.starts_with(['[', '"', '\'']) && !line.contains('=');
    let is_lone_word = line == text.trim() && !line.contains(' ') && DeTable::parse(line).is_err();
    // The command of `audio.speak` may log in somewhere.
    let is_in_table = |name| table.starts_with(name) || (table.is_empty() && lower_case.starts_with(name));
    is_bare
        || is_lone_word
        || ["mqtt", "audio"].into_iter().any(is_in_table)
        || ["@", "pass", "pwd", "secret", "token", "bearer", "eyj"].iter().any(|word| lower_case.contains(word))
}

fn syntax_fault(error: &toml::de::Error, text: &str) -> String {
    let line = &text[error.span().map_or(0..0, |span| line_of(text, span.start))];
    let unquoted: String = line.split('"').step_by(2).collect();
    match unquoted.split('#').next().unwrap_or_default().chars().find(|c| !c.is_ascii() && *c != '\u{FEFF}') {
        Some(c) if c.is_alphanumeric() => {
            format!("{}; text such as `{c}` must stand in straight quotes, in a key too", error.message())
        }
        Some(c) => {
            format!("`{c}` (U+{:04X}) is not TOML; outside quotes, use plain spaces and ASCII \" = , [ ]", c as u32)
        }
        None => error.message().to_owned(),
    }
}
