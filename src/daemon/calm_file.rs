//! Keeps the household's calm voice across restarts.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::spawn;
use crate::affect::CalmVoice;
use crate::document::replace_file;

/// What was kept. A file that cannot be used only costs the time to learn the voice again.
pub fn load(path: &Path) -> CalmVoice {
    let kept = std::fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?));
    kept.unwrap_or_else(|error| {
        if error.kind() != ErrorKind::NotFound {
            tracing::warn!("the calm voice will be learnt anew, since {} cannot be used: {error}", path.display());
        }
        CalmVoice::default()
    })
}

/// A thread that writes what it is sent, so that a slow card never holds up the listener.
pub fn keep(path: Option<PathBuf>) -> io::Result<(SyncSender<CalmVoice>, JoinHandle<()>)> {
    let (sender, voices) = sync_channel(4);
    let write = |path: &Path, voice: CalmVoice| {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        replace_file(path, &serde_json::to_string(&voice)?)
    };
    let thread = spawn("calm voice", move || {
        for voice in voices {
            if let Some(path) = &path
                && let Err(error) = write(path, voice)
            {
                tracing::warn!("the calm voice cannot be kept in {}: {error}", path.display());
            }
        }
    })?;
    Ok((sender, thread))
}
