//! Recognises a WAV file that was written to a pipe, whose writer could not go back to fill in the sizes.

/// Such writers give the size as 0, or as about 2 or 4 GiB. Any size from this one up is taken as a placeholder.
const PLACEHOLDER: u32 = 0x7FFF_0000;
/// The placeholder that Symphonia knows.
const UNKNOWN: [u8; 4] = [0xFF; 4];

/// If `head` is the start of such a file, marks its sizes as unknown and returns true.
pub fn mark_if_streamed(head: &mut [u8]) -> bool {
    let Some((at, 0 | PLACEHOLDER..)) = data_size(head) else { return false };
    head[4..8].copy_from_slice(&UNKNOWN);
    head[at..at + 4].copy_from_slice(&UNKNOWN);
    true
}

/// Where the size of the `data` chunk stands, and that size in bytes.
fn data_size(head: &[u8]) -> Option<(usize, u32)> {
    let mut rest = head.strip_prefix(b"RIFF")?.get(4..)?.strip_prefix(b"WAVE")?;
    loop {
        let (tag, sized) = rest.split_first_chunk()?;
        let (size, body) = sized.split_first_chunk()?;
        let size = u32::from_le_bytes(*size);
        if tag == b"data" {
            return Some((head.len() - sized.len(), size));
        }
        rest = body.get(size.checked_next_multiple_of(2)? as usize..)?;
    }
}
