//! Notices that the keyword file has been saved, and reads it again.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::document::Faults;
use crate::home::{Home, RoomId};

const POLL: Duration = Duration::from_millis(400);

/// Why the new keyword file is not used.
#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Faulty(#[from] Faults),
    #[error("it has no room `{0}`, which the unit is in; to move the unit, change its `room` and restart it")]
    NoRoom(String),
    #[error("another language needs a restart")]
    Language,
    #[error(transparent)]
    Model(#[from] crate::speech::store::ModelError),
}

/// What changes whenever a file is written or replaced.
type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Watcher {
    path: PathBuf,
    /// Of the version that was last read, and of the one that the last look found.
    read: Stamp,
    seen: Stamp,
    looked: Instant,
}

fn stamp(path: &PathBuf) -> Stamp {
    std::fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

impl Watcher {
    /// The file as it is now counts as read.
    pub fn new(path: PathBuf) -> Self {
        Self { read: stamp(&path), seen: stamp(&path), looked: Instant::now(), path }
    }

    /// Whether there is a new version. One that is still being written has to stand still first.
    pub fn has_changed(&mut self) -> bool {
        if self.looked.elapsed() < POLL {
            return false;
        }
        self.looked = Instant::now();
        let before = std::mem::replace(&mut self.seen, stamp(&self.path));
        self.seen == before && self.seen != self.read
    }

    /// The home that takes the place of `old`, and the unit's room in it.
    pub fn load(
        &mut self,
        old: &Home,
        room: Option<RoomId>,
        wake: &[String],
    ) -> Result<(Home, Option<RoomId>), ReloadError> {
        self.read = stamp(&self.path);
        let mut home = Home::load(&self.path)?;
        if home.language.code != old.language.code {
            return Err(ReloadError::Language);
        }
        wake.iter().for_each(|phrase| home.add_wake_phrase(phrase));
        let room =
            room.map(|room| home.find_room(&old[room].id).ok_or_else(|| ReloadError::NoRoom(old[room].id.clone())));
        let room = room.transpose()?;
        Ok((home, room))
    }
}
