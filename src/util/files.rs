//! Writes files atomically, so that a crash never leaves half of one.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// Writes a file whole or not at all, even if the process is killed or the disk fills.
pub fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    // Through a symbolic link, the file behind it is the one to replace.
    let path = &path.canonicalize().unwrap_or(path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = std::fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
        // Keep the owner. That fails unless we are root, and only root would otherwise change it.
        std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())).ok();
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    // The new name outlives a power cut only once its folder is on the disk. Some file systems cannot do that.
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).ok();
    Ok(())
}
