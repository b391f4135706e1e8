//! Gets a Whisper checkpoint and keeps it as a compact int8 cache.

mod archive;
mod checkpoint;
mod checksum;
mod download;
mod hub;
mod pinned;
mod prepare;
mod shape;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use self::archive::Archive;
use self::checkpoint::{Checkpoint, WEIGHTS};
pub use self::hub::HubFault;
pub use self::shape::Shape;

/// The sizes that OpenAI publishes, each as `openai/whisper-<size>`.
const SIZES: [&str; 12] = [
    "tiny",
    "base",
    "small",
    "medium",
    "large",
    "large-v2",
    "large-v3",
    "large-v3-turbo",
    "tiny.en",
    "base.en",
    "small.en",
    "medium.en",
];

/// Why the speech model cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The name is no size, folder or repository.
    #[error("no model called `{0}`: give a size (tiny, base, small), a folder that exists, or `hf:owner/name`")]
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
    fn is_missing_file(&self) -> bool {
        match self {
            Self::Io { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
            other => matches!(other, Self::Download { cause: HubFault::Status(404), .. }),
        }
    }
}

fn io_error(path: &Path) -> impl FnOnce(io::Error) -> ModelError {
    let path = path.to_owned();
    move |cause| ModelError::Io { path, cause }
}

#[derive(Debug, Clone)]
enum Source {
    Hub(String),
    Folder(PathBuf),
}

/// A model, and the place of its cache.
#[derive(Debug, Clone)]
pub struct Model {
    source: Source,
    cache: PathBuf,
}

impl Model {
    /// `name` is a size, `hf:owner/name`, or a folder, which may be relative to `base`.
    /// The cache is in `$SAYSO_CACHE`, else in `sayso` under the user's cache folder.
    pub fn named(name: &str, base: &Path) -> Result<Self, ModelError> {
        let caches =
            std::env::var_os("SAYSO_CACHE").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("sayso")));
        let caches = caches.ok_or(ModelError::NoCacheFolder)?;
        let size = name.to_lowercase();
        let repository = match name.strip_prefix("hf:").or(name.starts_with("openai/whisper-").then_some(name)) {
            Some(repository) => Some(repository.to_owned()),
            None => SIZES.contains(&size.as_str()).then(|| format!("openai/whisper-{size}")),
        };
        let (source, stem) = match repository {
            // An address is no repository, and its password would go into the log and the cache's name.
            Some(repository) if repository.contains([':', '@']) => return Err(ModelError::Unknown(name.to_owned())),
            Some(repository) => (Source::Hub(repository.clone()), repository.replace('/', "--")),
            None => {
                let folder = std::path::absolute(base.join(name)).map_err(|_| ModelError::Unknown(name.to_owned()))?;
                let stem = format!("folder-{:08x}", crc32fast::hash(folder.as_os_str().as_encoded_bytes()));
                (Source::Folder(folder), stem)
            }
        };
        let model = Self { source, cache: caches.join(format!("{stem}.v{}.int8", archive::VERSION)) };
        match &model.source {
            Source::Folder(folder) if !folder.is_dir() && !model.cache.exists() => {
                Err(ModelError::Unknown(name.to_owned()))
            }
            _ => Ok(model),
        }
    }

    /// The cache file.
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// Opens the cache, after preparing it if this is the first use.
    pub fn open(&self) -> Result<Archive, ModelError> {
        if !self.is_prepared() {
            let _only_writer = self.lock()?;
            if !self.is_prepared() {
                self.write_cache()?;
            }
        }
        Archive::open(&self.cache)
    }

    /// Prepares the cache afresh. The old one stays until the new one is whole.
    pub fn prepare_again(&self) -> Result<Archive, ModelError> {
        let _only_writer = self.lock()?;
        self.write_cache()?;
        Archive::open(&self.cache)
    }

    fn is_prepared(&self) -> bool {
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        match (&self.source, modified(&self.cache)) {
            (Source::Folder(folder), Some(cached)) => {
                modified(&folder.join(WEIGHTS)).is_none_or(|weights| weights <= cached)
            }
            (_, cached) => cached.is_some(),
        }
    }

    fn folder(&self) -> &Path {
        self.cache.parent().unwrap_or(Path::new("."))
    }

    fn lock(&self) -> Result<File, ModelError> {
        fs::create_dir_all(self.folder()).map_err(io_error(self.folder()))?;
        let folder = File::open(self.folder()).map_err(io_error(self.folder()))?;
        folder.lock().map_err(io_error(self.folder()))?;
        Ok(folder)
    }

    fn write_cache(&self) -> Result<(), ModelError> {
        let checkpoint = Checkpoint::open(|file| match &self.source {
            Source::Hub(repository) => download::fetch(repository, file, self.folder()),
            Source::Folder(folder) => File::open(folder.join(file)).map_err(io_error(&folder.join(file))),
        })?;
        tracing::info!("preparing {}", self.cache.display());
        let partial = self.cache.with_extension("partial");
        prepare::write(&checkpoint, &partial)
            .and_then(|()| fs::rename(&partial, &self.cache).map_err(io_error(&self.cache)))
            .inspect_err(|_| {
                fs::remove_file(&partial).ok();
            })
    }
}
