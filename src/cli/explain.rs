//! `sayso explain`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use super::hear::{Hearing, Ready};
use super::print::print;
use crate::report::Picture;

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
    let drawn = reports.iter().find_map(|report| Some((report, Picture::of(report)?.to_string())));
    let (report, picture) = drawn.ok_or_else(|| Failure::NothingSaid(file.clone()))?;
    std::fs::write(&path, picture).map_err(|error| std::io::Error::other(format!("{}: {error}", path.display())))?;
    Ok(print(report, &home, false, out)?)
}
