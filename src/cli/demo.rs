//! `sayso demo`

use std::io::Write;

use super::Failure;
use super::setup::{Speech, watch_signals};

#[derive(clap::Args)]
pub struct Arguments {
    /// Speak to the simulated home yourself, through the default microphone or this one
    #[arg(long, value_name = "DEVICE", num_args = 0..=1, default_missing_value = "default")]
    mic: Option<String>,
    #[command(flatten)]
    speech: Speech,
}

pub fn run(arguments: Arguments, out: &mut (impl Write + Send)) -> Result<(), Failure> {
    let signals = watch_signals()?;
    let opinion = arguments.speech.load(&crate::home::Home::example("en"))?;
    Ok(crate::demo::run(opinion, arguments.mic, signals, out)?)
}
