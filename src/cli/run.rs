//! `sayso run`

use std::path::PathBuf;

use super::Failure;
use super::setup::{load_recognisers, watch_signals};
use crate::audio::RawStream;
use crate::daemon::{self, Input};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file [default: sayso.toml here, in ~/.config/sayso or in /etc/sayso]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let signals = watch_signals()?;
    let settings = Settings::load(&arguments.config.or_else(Settings::usual_path).ok_or(Failure::NoSettings)?, None)?;
    let recognisers = load_recognisers(&settings.models, &settings.folder, settings.threads, &settings.home)?;
    let input = match settings.input.as_str() {
        "stdin" => Input::Stream(Box::new(RawStream::new(std::io::stdin()))),
        name => Input::microphone(name),
    };
    Ok(daemon::run(settings, recognisers, input, signals)?)
}
