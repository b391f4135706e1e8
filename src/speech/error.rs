//! What can go wrong in getting and reading a Whisper model.

use std::io;
use std::path::{Path, PathBuf};

/// Why the hub gave no file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum HubFault {
    #[error("it answered with HTTP status {0}")]
    Status(u16),
    #[error("it redirects in a circle, or to no valid address")]
    Redirect,
    #[error("its answer is not valid HTTP")]
    NotHttp,
    #[error(transparent)]
    Network(ureq::Error),
}

/// Why the speech model cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The name is no size, folder or repository.
    #[error("no model called `{0}`: give a size (tiny, base, small), a folder that exists, `hf:owner/name`, or none")]
    Unknown(String),
    /// `HF_ENDPOINT` is no address. It is not quoted, since it may hold a password.
    #[error("HF_ENDPOINT must look like https://host or https://user:password@host, with the login percent-encoded")]
    Endpoint,
    /// The hub did not deliver a file.
    #[error("cannot download {what}: {cause}. Set HF_ENDPOINT to use a mirror, or name a folder with --model")]
    Download {
        /// The file, and where from.
        what: String,
        /// What went wrong.
        cause: HubFault,
    },
    /// A download is not the file that it should be.
    #[error("{0} has the wrong checksum, so it was discarded. Try again, or set HF_ENDPOINT to another mirror")]
    Checksum(String),
    /// A download stopped part of the way.
    #[error("the download of {what} was cut off after {received} bytes ({cause}); try again")]
    CutOff {
        /// The file, and where from.
        what: String,
        /// Bytes that arrived.
        received: u64,
        /// What went wrong.
        cause: io::Error,
    },
    /// A file of the checkpoint is not what Whisper's should be.
    #[error("{file} of the Whisper checkpoint is not usable: {cause}")]
    Checkpoint {
        /// The file's name.
        file: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// The cache does not hold what was written to it.
    #[error("the model cache {} is damaged: {cause}. Run `sayso model` to prepare it again", path.display())]
    Damaged {
        /// The cache file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The model was not trained on the home's language.
    #[error("this Whisper model does not know the language `{0}`")]
    Language(String),
    /// There is nowhere to keep the cache.
    #[error("no folder for the model cache: set SAYSO_CACHE or HOME")]
    NoCacheFolder,
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
}

impl ModelError {
    /// Whether the folder or the repository has no such file.
    pub(super) fn is_missing_file(&self) -> bool {
        match self {
            Self::Io { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
            other => matches!(other, Self::Download { cause: HubFault::Status(404), .. }),
        }
    }
}

pub(super) fn io_error(path: &Path) -> impl FnOnce(io::Error) -> ModelError {
    let path = path.to_owned();
    move |cause| ModelError::Io { path, cause }
}
