//! Gets a Whisper checkpoint and keeps it as a compact int8 cache.

mod checksum;
mod download;
mod hub;
mod pinned;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::error::{ModelError, io_error};
use super::whisper::checkpoint::{Checkpoint, WEIGHTS};
use super::whisper::{Archive, archive, prepare};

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

#[derive(Debug, Clone)]
enum Source {
    Hub(String),
    Folder(PathBuf),
}

/// A Whisper model: where its checkpoint comes from, and where its cache is kept.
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

    /// Whether it can be opened with no download and no preparation.
    pub fn is_prepared(&self) -> bool {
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

    /// Locks the cache's folder against other processes, until the returned file is dropped.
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
        let outcome = prepare::write(&checkpoint, &partial)
            .and_then(|()| fs::rename(&partial, &self.cache).map_err(io_error(&self.cache)));
        if outcome.is_err() {
            fs::remove_file(&partial).ok();
        }
        outcome
    }
}
