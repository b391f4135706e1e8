//! Runs one case through the product's own path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::verdict::{Verdict, judge};
use super::{Case, CaseError, Noise};
use crate::audio::{AudioFile, read_all};
use crate::home::{Home, States};
use crate::listener::{Listener, Options, Player, Times, TypedDialogue};
use crate::recognition::{Method, SecondOpinion};

/// The home in use, and what is kept for it from case to case.
struct Loaded {
    path: Option<PathBuf>,
    home: Arc<Home>,
    reader: TypedDialogue,
    /// Made when the first recording is run.
    player: Option<Player>,
}

/// Runs cases, keeping the last home and its recogniser for the next.
pub struct Runner<Load> {
    load_opinion: Load,
    options: Options,
    noise: Option<Noise>,
    loaded: Option<Loaded>,
    times: Times,
}

impl<Load: Fn(&Home) -> Result<SecondOpinion, String>> Runner<Load> {
    /// A runner with no home yet. `load_opinion` loads Whisper, and is called only if there are recordings.
    pub fn new(load_opinion: Load, wake: Option<String>, method: Method, noise: Option<Noise>) -> Self {
        Self {
            load_opinion,
            options: Options { wake: wake.into_iter().collect(), method, ..Options::default() },
            noise,
            loaded: None,
            times: Times::default(),
        }
    }

    /// Whether the home of this path is the one in use.
    pub fn has_home(&self, path: Option<&Path>) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| loaded.path.as_deref() == path)
    }

    /// Uses `home` for the cases that follow.
    pub fn set_home(&mut self, path: Option<PathBuf>, mut home: Arc<Home>) {
        if let Some(home) = Arc::get_mut(&mut home) {
            self.options.wake.iter().for_each(|phrase| home.add_wake_phrase(phrase));
        }
        self.loaded = Some(Loaded { path, reader: TypedDialogue::new(Arc::clone(&home)), home, player: None });
    }

    /// The time for a recording, by stage, since the last call. `None` if there were none.
    pub fn take_times(&mut self) -> Option<Times> {
        Some(std::mem::take(&mut self.times)).filter(|times| times.recordings > 0)
    }

    /// Runs and judges one case.
    pub fn run(&mut self, case: &Case) -> Result<Verdict, CaseError> {
        let Loaded { home, reader, player, .. } = self.loaded.as_mut().ok_or_else(|| case.fault("no home"))?;
        let room = case
            .room
            .as_ref()
            .map(|id| home.find_room(id).ok_or_else(|| case.fault(format!("the home has no room `{id}`"))))
            .transpose()?;
        let mut states = States::default();
        for (subject, value) in &case.state {
            states
                .set(home, subject, value.as_str().unwrap_or(&value.to_string()))
                .map_err(|error| case.fault(error))?;
        }
        reader.reset();
        let typed: Vec<_> = case.turns().iter().map(|turn| reader.read(turn, room, &states)).collect();
        let Some(file) = &case.file else { return Ok(judge(case, &typed, None)) };

        let player = match player {
            Some(player) => player,
            None => {
                let opinion = (self.load_opinion)(home).map_err(|error| case.fault(error))?;
                let listener = Listener::new(self.options.recogniser(Arc::clone(home)), self.options.clone());
                player.insert(Player::new(listener, opinion))
            }
        };
        let mut samples = AudioFile::open(file).and_then(read_all).map_err(|error| case.fault(error))?;
        if let Some(noise) = &mut self.noise {
            noise.mix_into(&mut samples);
        }
        let heard = player.hear_samples(&samples, room, &Arc::new(states));
        self.times += player.take_times();
        Ok(judge(case, &heard, Some(&typed)))
    }
}
