//! A file's checksum as Hugging Face gives it: the SHA-256 of a large file, and the Git object id of a small one.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use ring::digest::{Algorithm, Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

pub struct Checksum {
    algorithm: &'static Algorithm,
    hex: String,
}

impl Checksum {
    /// From hexadecimal digits, bare or as an entity tag.
    pub fn parse(text: &str) -> Option<Self> {
        let hex = text.trim_start_matches("W/").trim_matches('"').to_ascii_lowercase();
        let algorithm = [&SHA256, &SHA1_FOR_LEGACY_USE_ONLY].into_iter().find(|it| 2 * it.output_len() == hex.len())?;
        hex.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(Self { algorithm, hex })
    }

    /// Whether the file has this checksum. The digits do not say whether they are a plain hash or a Git object id, so
    /// both are tried.
    pub fn matches(&self, file: &File) -> io::Result<bool> {
        let git_header = format!("blob {}\0", file.metadata()?.len());
        Ok(self.digest("", file)? == self.hex || self.digest(&git_header, file)? == self.hex)
    }

    fn digest(&self, header: &str, file: &File) -> io::Result<String> {
        let (mut context, mut buffer, mut at) = (Context::new(self.algorithm), vec![0; 1 << 16], 0);
        context.update(header.as_bytes());
        while let count @ 1.. = file.read_at(&mut buffer, at)? {
            context.update(&buffer[..count]);
            at += count as u64;
        }
        Ok(context.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}
