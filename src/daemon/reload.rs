//! Notices that the keyword file has been saved, and reads it again.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::document::Faults;
use crate::home::{Home, RoomId};

const POLL: Duration = Duration::from_millis(200);
/// How long a file must stay unchanged before it may loosen a guard, since one that is half written can be valid.
const SETTLING: Duration = Duration::from_secs(10);

/// Why the new keyword file is not used.
#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Faulty(#[from] Faults),
    #[error("it has no room `{0}`, which the unit is in; to move the unit, change its `room` and restart it")]
    NoRoom(String),
    #[error("another language needs a restart")]
    Language,
}

/// A file's inode, size and change time, which differ whenever it is written or replaced. `None` if it is missing.
type Stamp = Option<(u64, u64, i64, i64)>;

/// Polls the keyword file for changes.
pub struct Watcher {
    path: PathBuf,
    /// The version that was last read.
    read: Stamp,
    /// The version that the last poll found.
    seen: Stamp,
    polled: Instant,
    /// When the version that was last read was first held back, if it loosens a guard.
    held_since: Option<Instant>,
}

fn stamp(path: &PathBuf) -> Stamp {
    std::fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

impl Watcher {
    /// The file as it is now counts as read.
    pub fn new(path: PathBuf) -> Self {
        Self { read: stamp(&path), seen: stamp(&path), polled: Instant::now(), held_since: None, path }
    }

    /// Whether there is a version to load. It must be the same at two polls in a row, since it may still be being
    /// written.
    pub fn has_changed(&mut self) -> bool {
        if self.polled.elapsed() < POLL {
            return false;
        }
        self.polled = Instant::now();
        let before = std::mem::replace(&mut self.seen, stamp(&self.path));
        self.seen == before && (self.seen != self.read || self.has_settled())
    }

    fn has_settled(&self) -> bool {
        self.held_since.is_some_and(|since| since.elapsed() >= SETTLING)
    }

    /// The home that takes the place of `old`, and the unit's room in it. `None` while the file has yet to settle.
    pub fn load(
        &mut self,
        old: &Home,
        room: Option<RoomId>,
        wake: &[String],
    ) -> Result<Option<(Home, Option<RoomId>)>, ReloadError> {
        let has_settled = self.has_settled();
        let held_since = self.held_since.take();
        let before = std::mem::replace(&mut self.read, stamp(&self.path));
        let mut home = Home::load(&self.path)?;
        let is_unchanged = before == self.read && stamp(&self.path) == self.read;
        if home.language.code != old.language.code {
            return Err(ReloadError::Language);
        }
        wake.iter().for_each(|phrase| home.add_wake_phrase(phrase));
        let room =
            room.map(|room| home.find_room(&old[room].id).ok_or_else(|| ReloadError::NoRoom(old[room].id.clone())));
        let room = room.transpose()?;
        let loosened = home.loosened_since(old).join(", ");
        if loosened.is_empty() {
            return Ok(Some((home, room)));
        }
        if !(has_settled && is_unchanged) {
            let seconds = SETTLING.as_secs();
            tracing::info!("the keyword file guards {loosened} less, so it must first stay as it is for {seconds} s");
            self.held_since = held_since.filter(|_| is_unchanged).or(Some(Instant::now()));
            return Ok(None);
        }
        tracing::warn!("the keyword file has loosened or removed the guard on {loosened}");
        Ok(Some((home, room)))
    }
}
