//! `sayso explain`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use super::hear::{Hearing, Ready};
use super::print::print;
use crate::audio::{AudioFile, Chunk, RATE, Source};
use crate::prosody::Tracker;
use crate::report::Picture;

/// Seconds of sound that are drawn on either side of the words.
const MARGIN: f64 = 0.2;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    hearing: Hearing,
    /// A recording. Its first utterance that has words is drawn
    file: PathBuf,
    /// The SVG file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Arguments { hearing, file, out: path }: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    if path.canonicalize().is_ok_and(|path| file.canonicalize().is_ok_and(|file| file == path)) {
        return Err(Failure::Usage("the picture would overwrite the recording".to_owned()));
    }
    let Ready { mut player, home, room, states } = hearing.prepare()?;
    let mut reports = player.hear_file(&file, room, &states)?;
    if reports.iter().all(|report| report.words.is_empty()) {
        // A recording need not start with the wake phrase to be explained.
        player.listener.drop_wake_phrases();
        reports = player.hear_file(&file, room, &states)?;
    }
    let report =
        reports.iter().find(|report| !report.words.is_empty()).ok_or_else(|| Failure::NothingSaid(file.clone()))?;

    let offset = (report.words[0].start - MARGIN).max(0.0);
    let [first, last] =
        [offset, report.words[report.words.len() - 1].end + MARGIN].map(|seconds| (seconds * RATE as f64) as usize);
    let (mut source, mut sound, mut position) = (AudioFile::open(&file)?, Vec::new(), 0);
    while let Some(Chunk { samples, .. }) = source.read()? {
        sound.extend(
            samples.iter().zip(position..).filter(|(_, at)| (first..last).contains(at)).map(|(sample, _)| sample),
        );
        position += samples.len();
    }
    let picture = Picture { sound: &sound, frames: Tracker::default().track(&sound), offset, report }.to_string();
    std::fs::write(&path, picture).map_err(|error| std::io::Error::other(format!("{}: {error}", path.display())))?;
    Ok(print(report, &home, false, out)?)
}
