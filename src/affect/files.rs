//! Keeps the calm voices of a unit's microphone and of its satellites across restarts.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::CalmVoice;
use crate::util::files::replace_file;

/// How many saves may wait for the disk. One that does not fit is dropped, and a later one makes up for it.
const QUEUE: usize = 16;

/// The files, and the thread that writes them, so that a slow SD card never holds up a listener.
#[derive(Clone)]
pub struct CalmFiles {
    beside: Option<PathBuf>,
    voices: SyncSender<(PathBuf, CalmVoice)>,
}

impl CalmFiles {
    /// Starts the writer's thread, which ends when every clone is dropped. The files are named after `beside`, and kept
    /// in its folder. With `None`, nothing is saved.
    pub fn start(beside: Option<PathBuf>) -> io::Result<(Self, JoinHandle<()>)> {
        let (voices, waiting) = sync_channel::<(PathBuf, _)>(QUEUE);
        let write = |path: &Path, voice: CalmVoice| {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            replace_file(path, &serde_json::to_string(&voice)?)
        };
        let thread = std::thread::Builder::new().name("calm voice".to_owned()).spawn(move || {
            for (path, voice) in waiting {
                if let Err(error) = write(&path, voice) {
                    tracing::warn!("the calm voice cannot be kept in {}: {error}", path.display());
                }
            }
        })?;
        Ok((Self { beside, voices }, thread))
    }

    fn path(&self, satellite: Option<&str>) -> Option<PathBuf> {
        let own = satellite.map(|id| format!("{:08x}.", crc32fast::hash(id.as_bytes()))).unwrap_or_default();
        Some(self.beside.as_ref()?.with_extension(format!("{own}calm.json")))
    }

    /// The saved voice of a satellite, or with `None` of the microphone. If its file is missing or bad, learning starts
    /// anew.
    pub fn load(&self, satellite: Option<&str>) -> CalmVoice {
        let Some(path) = self.path(satellite) else { return CalmVoice::default() };
        let kept = std::fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
        kept.unwrap_or_else(|error| {
            if error.kind() != ErrorKind::NotFound {
                tracing::warn!("the calm voice will be learnt anew, since {} cannot be used: {error}", path.display());
            }
            CalmVoice::default()
        })
    }

    /// Queues the voice to be written, and does not wait for the disk.
    pub fn save(&self, satellite: Option<&str>, voice: &CalmVoice) {
        if let Some(path) = self.path(satellite) {
            self.voices.try_send((path, voice.clone())).ok();
        }
    }
}
