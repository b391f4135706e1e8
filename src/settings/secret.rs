//! Passwords and tokens.

use std::fmt;
use std::path::Path;

use crate::document::Field;

/// Text that must never be shown.
#[derive(Clone, Default)]
pub struct Secret(pub String);

impl Secret {
    /// The text of a file, without what an editor adds around it.
    pub fn read(path: &Path) -> std::io::Result<Self> {
        let text = std::fs::read_to_string(path)?;
        Ok(Self(text.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']).to_owned()))
    }

    /// The password in the file that `field` names.
    pub(super) fn of_file(field: &Field) -> Option<Self> {
        let refuse = |error| field.refuse(format!("cannot read the password file: {error}; `sayso init` writes one"));
        Self::read(&field.folder().join(field.exact_text()?)).map_or_else(refuse, Some)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("(secret)")
    }
}
