//! `sayso run`

use std::path::PathBuf;

use super::Failure;
use super::setup::{load_settings, load_whispers, watch_signals};
use crate::audio::RawStream;
use crate::daemon::{self, Fetch, Input, Signals};
use crate::recognition::SecondOpinion;
use crate::settings::Settings;
use crate::speech::store::Model;

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file [default: sayso.toml here, in ~/.config/sayso or in /etc/sayso]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let signals = watch_signals()?;
    serve(load_settings(arguments.config, None)?, signals)
}

/// Runs a unit with these settings.
pub fn serve(settings: Settings, signals: Signals) -> Result<(), Failure> {
    let Settings { models: names, folder, home, .. } = &settings;
    let mut models: Vec<Model> = names.iter().map(|name| Model::named(name, folder)).collect::<Result<_, _>>()?;
    // The unit starts with the models that are in the cache, and fetches the rest while it listens.
    let missing = models.split_off(models.iter().take_while(|model| model.is_prepared()).count());
    let (ready, arrivals) = std::sync::mpsc::channel();
    let opinion = SecondOpinion::new(load_whispers(&names[..models.len()], folder, home)?, settings.threads)?;
    let fetch = (!missing.is_empty()).then(|| Fetch { models: missing, language: home.language.code.clone(), ready });
    let input = match settings.input.as_str() {
        "stdin" => Input::Stream(Box::new(RawStream::new(std::io::stdin()))),
        "none" => Input::None,
        name => Input::microphone(name),
    };
    Ok(daemon::run(settings, opinion.awaiting(arrivals), fetch, input, signals)?)
}
