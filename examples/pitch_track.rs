//! Prints a recording's pitch in Hz every 10 ms, with 0 for unvoiced: one line for each file.
//! `scripts/compare_pitch.py` reads it.

use sayso::audio::{AudioError, AudioFile, read_all};
use sayso::prosody::Tracker;

fn main() -> Result<(), AudioError> {
    let mut tracker = Tracker::default();
    for path in std::env::args_os().skip(1) {
        let frames = tracker.track(&read_all(AudioFile::open(path.as_ref())?)?);
        println!("{:?}", frames.iter().map(|frame| frame.hertz().unwrap_or(0.0)).collect::<Vec<_>>());
    }
    Ok(())
}
