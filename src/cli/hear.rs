//! `sayso hear`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::Failure;
use super::print::print;
use super::setup::{Situation, Speech};
use crate::home::{Home, RoomId, States};
use crate::listener::{Listener, Options, Player, Vigilance};
use crate::recognition::Method;
use crate::settings::{Settings, wake_phrase_fault};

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
    /// How keywords are got from speech
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    method: Method,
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
    /// Let what is learnt of the household's calm voice carry on from file to file
    #[arg(long)]
    one_unit: bool,
    /// WAV, FLAC, MP3, M4A, Ogg Vorbis or Opus; each starts from a fresh context
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// A player for recordings, and the situation that they are heard in.
pub struct Ready {
    pub player: Player,
    pub home: Arc<Home>,
    pub room: Option<RoomId>,
    pub states: Arc<States>,
}

impl Hearing {
    /// Loads the home and the models.
    pub fn prepare(self) -> Result<Ready, Failure> {
        let (Settings { mut home, room, mut wake, agent, .. }, states) = self.situation.load()?;
        if let Some(phrase) = self.wake {
            if let Some(fault) = wake_phrase_fault(&home, &phrase) {
                return Err(Failure::Usage(fault));
            }
            if let Some(home) = Arc::get_mut(&mut home) {
                home.add_wake_phrase(&phrase);
            }
            wake = vec![phrase];
        }
        if self.no_wake {
            wake.clear();
        }
        let options = Options { room, wake, vigilance: self.vigilance, method: self.method, ..Options::default() };
        let opinion = self.speech.load(&home)?;
        let player = Player::new(Listener::new(options.recogniser(Arc::clone(&home)), options), opinion);
        player.listener.dialogue().lock().decider.has_assist = agent.is_some();
        Ok(Ready { player, home, room, states: Arc::new(states) })
    }
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let Ready { mut player, home, room, states } = arguments.hearing.prepare()?;
    player.is_one_unit = arguments.one_unit;
    let mut unheard = 0;
    for file in &arguments.files {
        match player.hear_file(file, room, &states) {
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
