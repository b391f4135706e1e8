//! Stored silence, which spares the encoder the padding of Whisper's 30 s window.
//!
//! Whisper needs that padding to work well. So the keys and values of a silent window are computed once, for every 16th
//! position. Attention uses those that lie after the speech, and counts each 16 times.

use super::FULL_WINDOW;
use crate::speech::layers::Memory;

/// One position in this many is stored, and stands in for the others.
const STRIDE: usize = 16;

/// The positions of a full window of silence whose keys and values are stored.
pub fn positions() -> impl Iterator<Item = usize> + Clone {
    (STRIDE / 2..FULL_WINDOW).step_by(STRIDE)
}

/// A memory for so many frames of audio, and the silence.
pub fn memory(max_frames: usize, width: usize) -> Memory {
    Memory::new(max_frames + positions().count(), width)
}

/// Stores `audio`, and the `silence` that lies beyond it. Both are rows of keys then values, `2 * width` long.
pub fn fill(memory: &mut Memory, width: usize, audio: &[f32], silence: &[f32]) {
    let frames = audio.len() / (2 * width);
    let later = silence.chunks_exact(2 * width).zip(positions()).filter(|(_, at)| *at >= frames);
    memory.positions = 0;
    memory.repeated_from = frames;
    memory.repeats = STRIDE as f32;
    for (position, row) in audio.chunks_exact(2 * width).chain(later.map(|(row, _)| row)).enumerate() {
        memory.set(position, row);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::speech::layers::HEAD;

    #[test]
    fn a_stored_position_weighs_as_much_as_the_sixteen_it_stands_for() {
        // With equal keys, the output is the share of the window that is audio.
        let row = |value: f32| [[0.0; HEAD], [value; HEAD]].concat();
        let mut memory = memory(160, HEAD);
        fill(&mut memory, HEAD, &row(1.0).repeat(160), &row(0.0).repeat(positions().count()));
        let mut out = [0.0; 3 * HEAD];
        memory.attend(&[1.0; 3 * HEAD], &mut memory.scratch(), &mut out);
        assert!(out.iter().all(|share| (share - 160.0 / 1504.0).abs() < 1e-4), "{out:?}");
    }
}
