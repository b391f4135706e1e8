//! Writes files atomically, so that a crash never leaves half of one.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::NamedTempFile;

/// Replaces a file that held `old` when it was read. Returns false, and writes nothing, if it has changed since.
/// A file that is missing counts as empty.
pub fn replace_unchanged(path: &Path, old: &str, new: &str) -> std::io::Result<bool> {
    // The app's import and its page write the keyword file from two threads.
    static WRITER: Mutex<()> = Mutex::new(());
    let _writer = super::lock(&WRITER);
    let (file, path) = write_beside(path, new)?;
    // This comes after the slow write, so that next to no time passes between it and the rename.
    let present = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    if present != old.as_bytes() {
        return Ok(false);
    }
    rename(file, &path).map(|()| true)
}

/// Writes a file whole or not at all, even if the process is killed or the disk fills.
pub fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let (file, path) = write_beside(path, text)?;
    rename(file, &path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A temporary file that holds `text` and has the owner and permissions of `path`; and the file that it is to replace.
fn write_beside(path: &Path, text: &str) -> std::io::Result<(NamedTempFile, PathBuf)> {
    // Through a symbolic link, the file behind it is the one to replace.
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let mut file =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder_of(&path))?;
    if let Ok(old) = std::fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
        // Keep the owner. That fails unless we are root, and only root would otherwise change it.
        std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())).ok();
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok((file, path))
}

fn rename(file: NamedTempFile, path: &Path) -> std::io::Result<()> {
    file.persist(path)?;
    // The new name outlives a power cut only once its folder is on the disk. Some file systems cannot do that.
    std::fs::File::open(folder_of(path)).and_then(|folder| folder.sync_all()).ok();
    Ok(())
}
