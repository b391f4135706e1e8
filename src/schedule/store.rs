//! Keeps a schedule in a file, which is replaced whole or not at all.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Schedule;
use crate::util::files::replace_file;

/// The version of the file's format. `tests/released` has a file of each version.
const VERSION: u32 = 1;

/// Why a schedule was not read or not saved.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum StoreError {
    #[error("cannot save the timers and commands for later in {path}: {1}", path = .0.display())]
    Save(PathBuf, io::Error),
    #[error("the stored timers and commands for later are not used, and are kept as {path}: {1}", path = .0.display())]
    Unreadable(PathBuf, String),
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    schedule: T,
}

/// The file in which a schedule is kept. With `None`, nothing is saved.
#[derive(Debug, Clone, Default)]
pub struct Store(pub Option<PathBuf>);

impl Store {
    /// What was saved last. A file that cannot be read is moved aside, so that the next save does not destroy it.
    pub fn load(&self) -> Result<Schedule, StoreError> {
        let Some(path) = &self.0 else { return Ok(Schedule::default()) };
        let read = match std::fs::read(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Schedule::default())
            }
            bytes => bytes.map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes)),
        };
        read.map_err(|why| {
            let aside = path.with_extension(format!("{}.json", jiff::Timestamp::now().as_second()));
            StoreError::Unreadable(std::fs::rename(path, &aside).map_or(path.clone(), |()| aside), why)
        })
    }

    /// Saves the schedule. It is on the disk when this returns.
    pub fn save(&self, schedule: &Schedule) -> Result<(), StoreError> {
        let Some(path) = &self.0 else { return Ok(()) };
        let write = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            replace_file(path, &serde_json::to_string(&Versioned { version: VERSION, schedule })?)
        };
        write().map_err(|error| StoreError::Save(path.clone(), error))
    }
}

fn parse(bytes: &[u8]) -> Result<Schedule, String> {
    let file: Versioned<serde_json::Value> = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    match file.version {
        VERSION => serde_json::from_value(file.schedule).map_err(|error| error.to_string()),
        later => Err(format!("they are in version {later} of the format, which needs a newer Sayso")),
    }
}
