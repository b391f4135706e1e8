//! Reads the TOML files that users write, and gathers every fault with its line.
//!
//! A *reader* is a function that builds a value from the file's root [`Field`]. A *fault* is a mistake in the file. A
//! field's getters record faults and let the reader go on, so that the user sees all the [`Faults`] at once.

mod faults;
mod field;
mod ids;

use std::cell::RefCell;
use std::io::Read;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use self::faults::Faults;
use self::faults::syntax_faults;
use self::field::FaultLog;
pub use self::field::Field;
pub use self::ids::{normal_id, suggest};

/// The largest file, in bytes: 800 for each device of the largest home.
const MAX_SIZE: u64 = 8 << 20;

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
        Err(Faults::of_file(path, &message))
    }

    /// As [`Self::read`], for text that has been read already.
    pub fn parse<T>(path: &Path, text: &str, reader: impl FnOnce(&Field) -> Option<T>) -> Result<T, Faults> {
        let log = FaultLog { path, faults: RefCell::default() };
        let read = match DeTable::parse_recoverable(text) {
            (root, errors) if errors.is_empty() => {
                let value = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
                reader(&Field::root(&log, &value))
            }
            (_, errors) => return Err(Faults::new(path, text, syntax_faults(&errors, text))),
        };
        let faults = log.faults.into_inner();
        match read {
            Some(read) if faults.is_empty() => Ok(read),
            _ => Err(Faults::new(path, text, faults)),
        }
    }
}
