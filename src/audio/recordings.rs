//! The built-in recordings: commands to the English example home, spoken by a synthetic voice. See `assets/README.md`.

use super::{AudioFile, read_all};

/// The room of the example home that they are said in.
pub const ROOM: &str = "kitchen";

const ALL: [&[u8]; 9] = [
    include_bytes!("../../assets/demo/1.ogg"),
    include_bytes!("../../assets/demo/2.ogg"),
    include_bytes!("../../assets/demo/3.ogg"),
    include_bytes!("../../assets/demo/4.ogg"),
    include_bytes!("../../assets/demo/5.ogg"),
    include_bytes!("../../assets/demo/6.ogg"),
    include_bytes!("../../assets/demo/7.ogg"),
    include_bytes!("../../assets/demo/8.ogg"),
    include_bytes!("../../assets/demo/9.ogg"),
];

fn decode(bytes: &'static [u8]) -> Vec<f32> {
    AudioFile::from_bytes("built-in recording", bytes).and_then(read_all).expect("the built-in recordings are tested")
}

/// Each command's samples, wake phrase first.
pub fn commands() -> impl ExactSizeIterator<Item = Vec<f32>> {
    ALL.into_iter().map(decode)
}

/// Talk that holds nobody's wake phrase, for benchmarks.
pub fn talk() -> Vec<f32> {
    decode(include_bytes!("../../assets/talk.ogg"))
}
