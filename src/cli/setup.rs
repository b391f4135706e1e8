//! Arguments and set-up that several commands share.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Failure;
use crate::daemon::Signals;
use crate::document::suggest;
use crate::home::{Home, States};
use crate::recognition::SecondOpinion;
use crate::settings::{Broker, Settings, chosen_models};
use crate::speech::ModelError;
use crate::speech::store::Model;
use crate::speech::whisper::Whisper;

/// The time that the unit has to go offline. A recognition or a download that is still under way then is cut off.
const GRACE: Duration = Duration::from_millis(700);

/// Where the sentences are said.
#[derive(clap::Args)]
pub struct Situation {
    /// The keyword file [default: that of the settings file, else an example home]
    #[arg(long, value_name = "FILE")]
    home: Option<PathBuf>,
    /// The id of the room that the microphone is in
    #[arg(long)]
    room: Option<String>,
    /// A known state or level: lamp=on, lamp.brightness=40
    #[arg(long = "state", value_name = "DEVICE=STATE")]
    states: Vec<String>,
}

/// The settings file `config`, or else the usual one. `home` replaces its keyword file.
pub fn load_settings(config: Option<PathBuf>, home: Option<&Path>) -> Result<Settings, Failure> {
    let path = config.or_else(Settings::usual_path).ok_or(Failure::NoSettings)?;
    Ok(Settings::load(&path, home)?)
}

/// The settings for a command that runs no unit: defaults for the keyword file `home` if that is given, or else the
/// usual settings file, or else defaults for the example home.
pub fn default_settings(home: Option<&Path>) -> Result<Settings, Failure> {
    let home = match (home, Settings::usual_path()) {
        (Some(path), _) => Home::load(path)?,
        (None, Some(path)) => return Ok(Settings::load(&path, None)?),
        (None, None) => {
            tracing::warn!("no --home and no settings file, so this is the example home");
            Home::example("en")
        }
    };
    Ok(Settings::new("", home, Broker::local(0)))
}

impl Situation {
    /// The settings, with the microphone's room, and the states.
    pub fn load(&self) -> Result<(Settings, States), Failure> {
        let mut settings = default_settings(self.home.as_deref())?;
        let Settings { home, room, .. } = &mut settings;
        if let Some(id) = &self.room {
            let hint = || suggest(id, home.rooms().map(|room| home[room].id.as_str()));
            *room = Some(
                home.find_room(id)
                    .ok_or_else(|| Failure::Usage(format!("--room: the home has no room `{id}`; {}", hint())))?,
            );
        }
        let mut states = States::default();
        for given in &self.states {
            let (subject, value) = given
                .split_once('=')
                .ok_or_else(|| Failure::Usage(format!("--state {given}: write it as DEVICE=STATE")))?;
            states.set(home, subject, value).map_err(|error| Failure::Usage(format!("--state: {error}")))?;
        }
        Ok((settings, states))
    }
}

/// Which Whisper gives second opinions, and how.
#[derive(clap::Args)]
pub struct Speech {
    /// A Whisper size, a folder, hf:owner/name, or none. A second one is asked when the first is unsure
    /// [default: tiny; base for Mandarin; none on a board with 512 MB]
    #[arg(long = "model", value_name = "MODEL")]
    models: Vec<String>,
    /// Threads for Whisper [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: Option<u8>,
}

impl Speech {
    /// Loads the models. If a default one cannot be fetched and the language can do without Whisper, none is used.
    pub fn load(&self, home: &Home) -> Result<SecondOpinion, Failure> {
        let loaded = match load_whispers(&chosen_models(&self.models, &home.language), Path::new(""), home) {
            Err(fault)
                if self.models.is_empty()
                    && home.language.is_trained()
                    && !matches!(fault, ModelError::Damaged { .. }) =>
            {
                tracing::warn!("only plain commands are understood without Whisper: {fault}");
                Vec::new()
            }
            loaded => loaded?,
        };
        Ok(SecondOpinion::new(loaded, self.threads.map(usize::from))?)
    }
}

/// Keeps each frame's work on the thread that has it. Only Whisper has a pool of its own.
pub fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().ok();
}

/// Loads the Whisper models of these names, and first downloads and prepares those that need it.
pub fn load_whispers(names: &[String], folder: &Path, home: &Home) -> Result<Vec<Whisper>, ModelError> {
    // All are prepared before any is loaded, which keeps the peak of memory down.
    let archives: Vec<_> = names.iter().map(|name| Model::named(name, folder)?.open()).collect::<Result<_, _>>()?;
    archives.into_iter().map(|archive| Whisper::load(archive, &home.language.code, &[])).collect()
}

/// SIGINT and SIGTERM stop the unit, and SIGHUP reloads its keyword file.
pub fn watch_signals() -> std::io::Result<Signals> {
    let signals = Signals::default();
    let mut incoming = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let Signals { stop, reload } = signals.clone();
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in incoming.forever() {
            if signal != SIGHUP {
                break;
            }
            reload.store(true, Relaxed);
        }
        stop.store(true, Relaxed);
        std::thread::sleep(GRACE);
        std::process::exit(0)
    })?;
    Ok(signals)
}
