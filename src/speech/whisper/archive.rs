//! The cache file: named sections, then their index as JSON, then a footer.
//!
//! The footer is the index's length and CRC-32 (little-endian `u32`s) and a magic string.
//! Each section has a CRC-32 of its own, checked as it is read.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::Shape;
use crate::speech::error::{ModelError, io_error};
use crate::speech::layers::Tensors;

/// Part of the cache's file name, so that a new layout is prepared beside the old.
pub const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"SAYSOi8\n";
const FOOTER: u64 = 16;
pub(super) const SHAPE: &str = "shape";

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Section {
    offset: u64,
    length: u64,
    crc: u32,
}

/// An open model cache.
#[derive(Debug)]
pub struct Archive {
    path: PathBuf,
    file: File,
    index: BTreeMap<String, Section>,
}

impl Archive {
    /// Opens a cache and reads its index. A section's checksum is checked only when that section is read.
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        let file = File::open(path).map_err(io_error(path))?;
        let size = file.metadata().map_err(io_error(path))?.len();
        let mut archive = Self { path: path.to_owned(), file, index: BTreeMap::new() };
        let mut footer = [0u32; 4];
        let footer_at = size.checked_sub(FOOTER).ok_or_else(|| archive.damaged("it is cut short"))?;
        archive.read_at(footer_at, &mut footer)?;
        let (length, crc) = (u64::from(u32::from_le(footer[0])), u32::from_le(footer[1]));
        if bytemuck::cast_slice::<_, u8>(&footer[2..]) != MAGIC || length > footer_at {
            return Err(archive.damaged("it is cut short, or is no model cache"));
        }
        archive.index.insert("index".to_owned(), Section { offset: footer_at - length, length, crc });
        archive.index =
            serde_json::from_slice(&archive.read::<u8>("index")?).map_err(|error| archive.damaged(error))?;
        match archive.index.iter().find(|(_, section)| section.offset.saturating_add(section.length) > size) {
            Some((name, _)) => Err(archive.damaged(format!("{name} lies past its end"))),
            None => Ok(archive),
        }
    }

    /// Checks every section against its checksum.
    pub fn verify(&self) -> Result<(), ModelError> {
        self.index.keys().try_for_each(|name| self.read_chunks(name, 1 << 20, |_: &[u8]| {}))
    }

    /// The model's dimensions and special tokens.
    pub fn shape(&self) -> Result<Shape, ModelError> {
        let shape: Shape = serde_json::from_slice(&self.read::<u8>(SHAPE)?).map_err(|error| self.damaged(error))?;
        if shape.is_possible() { Ok(shape) } else { Err(self.damaged("its dimensions are not those of any Whisper")) }
    }

    /// A section's size in bytes.
    pub(crate) fn length(&self, name: &str) -> Result<usize, ModelError> {
        Ok(self.section(name)?.length as usize)
    }

    pub(crate) fn read<T: Pod>(&self, name: &str) -> Result<Vec<T>, ModelError> {
        let mut all = Vec::with_capacity(self.length(name)? / size_of::<T>());
        self.read_chunks(name, 1 << 14, |chunk| all.extend_from_slice(chunk))?;
        Ok(all)
    }

    pub(crate) fn expect_length(&self, name: &str, bytes: usize) -> Result<(), ModelError> {
        if self.length(name)? == bytes { Ok(()) } else { Err(self.damaged(format!("{name} has the wrong size"))) }
    }

    pub(crate) fn read_exactly<T: Pod>(&self, name: &str, count: usize) -> Result<Vec<T>, ModelError> {
        self.expect_length(name, count * size_of::<T>()).and_then(|()| self.read(name))
    }

    /// Hands a section to `take`, `chunk` elements at a time. Damage is reported at the end.
    pub(crate) fn read_chunks<T: Pod>(
        &self,
        name: &str,
        chunk: usize,
        mut take: impl FnMut(&[T]),
    ) -> Result<(), ModelError> {
        let section = self.section(name)?;
        let elements = section.length as usize / size_of::<T>();
        let mut buffer = vec![T::zeroed(); chunk.min(elements)];
        let mut crc = crc32fast::Hasher::new();
        for start in (0..elements).step_by(chunk.max(1)) {
            let buffer = &mut buffer[..chunk.min(elements - start)];
            self.read_at(section.offset + (start * size_of::<T>()) as u64, buffer)?;
            crc.update(bytemuck::cast_slice(buffer));
            take(buffer);
        }
        if crc.finalize() == section.crc { Ok(()) } else { Err(self.damaged(format!("{name} fails its checksum"))) }
    }

    fn read_at<T: Pod>(&self, offset: u64, out: &mut [T]) -> Result<(), ModelError> {
        self.file.read_exact_at(bytemuck::cast_slice_mut(out), offset).map_err(|error| self.damaged(error))
    }

    fn section(&self, name: &str) -> Result<Section, ModelError> {
        self.index.get(name).copied().ok_or_else(|| self.damaged(format!("{name} is missing")))
    }

    pub(crate) fn damaged(&self, cause: impl ToString) -> ModelError {
        ModelError::Damaged { path: self.path.clone(), cause: cause.to_string() }
    }
}

impl Tensors for Archive {
    type Error = ModelError;

    fn floats(&self, name: &str, count: usize) -> Result<Vec<f32>, ModelError> {
        self.read_exactly(name, count)
    }

    fn bytes(&self, name: &str, count: usize, chunk: usize, take: impl FnMut(&[i8])) -> Result<(), ModelError> {
        self.expect_length(name, count).and_then(|()| self.read_chunks(name, chunk, take))
    }
}

/// Writes an [`Archive`].
pub(super) struct Writer {
    path: PathBuf,
    file: File,
    index: BTreeMap<String, Section>,
    end: u64,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self, ModelError> {
        Ok(Self {
            path: path.to_owned(),
            file: File::create(path).map_err(io_error(path))?,
            index: BTreeMap::new(),
            end: 0,
        })
    }

    pub fn add<T: Pod>(&mut self, name: &str, data: &[T]) -> Result<(), ModelError> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        self.file.write_all_at(bytes, self.end).map_err(io_error(&self.path))?;
        self.index.insert(
            name.to_owned(),
            Section { offset: self.end, length: bytes.len() as u64, crc: crc32fast::hash(bytes) },
        );
        self.end += bytes.len() as u64;
        Ok(())
    }

    /// Makes the file a whole archive on disk. More sections may still be added and sealed.
    pub fn seal(&mut self) -> Result<(), ModelError> {
        let mut tail = serde_json::to_vec(&self.index).map_err(|error| io_error(&self.path)(error.into()))?;
        let (length, crc) = (tail.len() as u32, crc32fast::hash(&tail));
        tail.extend([&length.to_le_bytes()[..], &crc.to_le_bytes(), MAGIC].concat());
        self.file.write_all_at(&tail, self.end).and_then(|()| self.file.sync_all()).map_err(io_error(&self.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flipped_byte_and_every_cut_is_named_as_damage() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.int8");
        let mut writer = Writer::create(&path).unwrap();
        writer.add("weights", &[1.5f32, -2.0]).unwrap();
        writer.seal().unwrap();
        assert_eq!(Archive::open(&path).unwrap().read::<f32>("weights").unwrap(), [1.5, -2.0]);

        let whole = std::fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x40;
            for bytes in [&flipped[..], &whole[..at]] {
                std::fs::write(&path, bytes).unwrap();
                let outcome = Archive::open(&path).and_then(|archive| archive.verify());
                assert!(matches!(outcome, Err(ModelError::Damaged { .. })), "byte {at}: {outcome:?}");
            }
        }
    }
}
