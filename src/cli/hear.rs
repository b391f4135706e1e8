//! `sayso hear`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::Failure;
use super::print::print;
use super::setup::{Situation, Speech};
use crate::home::{Home, RoomId, States};
use crate::listener::{Listener, Options, Vigilance};
use crate::settings::wake_phrase_fault;
use crate::speech::whisper::Whisper;

/// How recordings are heard.
#[derive(clap::Args)]
pub struct Hearing {
    #[command(flatten)]
    situation: Situation,
    /// The wake phrase [default: computer; 你好管家 in Mandarin]
    #[arg(long, value_name = "PHRASE")]
    wake: Option<String>,
    /// Treat every utterance as if it followed the wake phrase
    #[arg(long, conflicts_with = "wake")]
    no_wake: bool,
    /// How hard talk is searched for the wake phrase
    #[arg(long, value_enum, default_value_t)]
    vigilance: Vigilance,
    #[command(flatten)]
    speech: Speech,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    hearing: Hearing,
    /// Print one line of JSON for each utterance
    #[arg(long)]
    json: bool,
    /// WAV, FLAC, MP3, M4A, Ogg Vorbis or Opus; each starts from a fresh context
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub struct Ready {
    pub listener: Listener<Whisper>,
    pub home: Arc<Home>,
    pub room: Option<RoomId>,
    pub states: States,
}

impl Hearing {
    pub fn prepare(self) -> Result<Ready, Failure> {
        let (mut home, room, states, mut wake) = self.situation.load()?;
        if let Some(phrase) = self.wake {
            wake_phrase_fault(&home, &phrase).map_or(Ok(()), |fault| Err(Failure::Usage(fault)))?;
            home.add_wake_phrase(&phrase);
            wake = vec![phrase];
        }
        if self.no_wake {
            wake.clear();
        }
        let home = Arc::new(home);
        let listener = Listener::new(
            Arc::clone(&home),
            self.speech.load(&home)?,
            Options { room, wake, vigilance: self.vigilance, ..Options::default() },
        );
        Ok(Ready { listener, home, room, states })
    }
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let Ready { mut listener, home, room, states } = arguments.hearing.prepare()?;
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
