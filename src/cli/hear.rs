//! `sayso hear`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::Failure;
use super::print::print;
use super::setup::{Situation, Speech};
use crate::listener::{Listener, Options};
use crate::settings::wake_phrase_fault;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    situation: Situation,
    /// The wake phrase [default: computer; 你好管家 in Mandarin]
    #[arg(long, value_name = "PHRASE")]
    wake: Option<String>,
    /// Treat every utterance as if it followed the wake phrase
    #[arg(long, conflicts_with = "wake")]
    no_wake: bool,
    #[command(flatten)]
    speech: Speech,
    /// Print one line of JSON for each utterance
    #[arg(long)]
    json: bool,
    /// WAV, FLAC, Ogg Vorbis or MP3; each starts from a fresh context
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let (mut home, room, states, mut wake) = arguments.situation.load()?;
    if let Some(phrase) = arguments.wake {
        wake_phrase_fault(&home, &phrase).map_or(Ok(()), |fault| Err(Failure::Usage(fault)))?;
        home.add_wake_phrase(&phrase);
        wake = vec![phrase];
    }
    if arguments.no_wake {
        wake.clear();
    }
    let home = Arc::new(home);
    let mut listener =
        Listener::new(Arc::clone(&home), arguments.speech.load(&home)?, Options { room, wake, ..Options::default() });
    let mut unheard = 0;
    for file in &arguments.files {
        match listener.hear_file(file, room, &states) {
            Ok(reports) => reports.iter().try_for_each(|report| print(report, &home, arguments.json, out))?,
            Err(error) if arguments.files.len() == 1 => return Err(error.into()),
            Err(error) => {
                eprintln!("error: {error}");
                unheard += 1;
            }
        }
    }
    if unheard == 0 { Ok(()) } else { Err(Failure::Unheard(unheard)) }
}
