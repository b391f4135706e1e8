//! Finds out whether an MP4 file is cut off. Symphonia takes a box that overruns the file for the end of the sound.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// How many bytes are missing from a box of audio data or of its index. `None` if the file is whole, or is not MP4.
pub fn missing_bytes(file: &File) -> Option<u64> {
    let length = file.metadata().ok()?.len();
    let (_, mut end) = read_box(file, 0).filter(|(kind, _)| kind == b"ftyp")?;
    loop {
        let (kind, size) = read_box(file, end)?;
        end = end.checked_add(size)?;
        if end > length {
            return matches!(&kind, b"mdat" | b"moov" | b"moof").then_some(end - length);
        }
    }
}

/// The kind and the size of the box at this byte. `None` at the end, and for a box that runs to the end.
fn read_box(file: &File, at: u64) -> Option<([u8; 4], u64)> {
    let (mut header, mut wide_size) = ([[0; 4]; 2], [0; 8]);
    file.read_exact_at(header.as_flattened_mut(), at).ok()?;
    let [size, kind] = header;
    let size = match u32::from_be_bytes(size) {
        1 => file.read_exact_at(&mut wide_size, at + 8).ok().map(|()| u64::from_be_bytes(wide_size))?,
        size => size.into(),
    };
    (size >= 8).then_some((kind, size))
}
