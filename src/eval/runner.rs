//! Runs one case through the product's own path.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::tally::{self, Verdict};
use super::{Case, CaseError, Noise, Shares, Stopwatch, Timed};
use crate::audio::{AudioFile, read_all};
use crate::home::{Home, States};
use crate::listener::{Listener, Options, Reader};
use crate::speech::Recogniser;
use crate::speech::store::ModelError;
use crate::spotting::Method;

struct Loaded<R> {
    path: Option<PathBuf>,
    home: Arc<Home>,
    reader: Reader,
    /// Made for the first recording.
    listener: Option<Listener<Timed<R>>>,
}

/// Runs cases, keeping the last home and its recogniser for the next.
pub struct Runner<R, Load> {
    load_recogniser: Load,
    options: Options,
    noise: Option<Noise>,
    loaded: Option<Loaded<R>>,
    stopwatch: Stopwatch,
    /// The time spent on recordings, and their number.
    spent: (Duration, usize),
}

impl<R: Recogniser, Load: Fn(&Home) -> Result<Vec<R>, ModelError>> Runner<R, Load> {
    /// `load_recogniser` is called only if there are recordings.
    pub fn new(load_recogniser: Load, wake: Option<String>, method: Method, noise: Option<Noise>) -> Self {
        Self {
            load_recogniser,
            options: Options { wake: wake.into_iter().collect(), method, ..Options::default() },
            noise,
            loaded: None,
            stopwatch: Stopwatch::default(),
            spent: Default::default(),
        }
    }

    /// Whether the home of this path is the one in use.
    pub fn has_home(&self, path: Option<&Path>) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| loaded.path.as_deref() == path)
    }

    /// Uses `home` for the cases that follow.
    pub fn set_home(&mut self, path: Option<PathBuf>, mut home: Home) {
        self.options.wake.iter().for_each(|phrase| home.add_wake_phrase(phrase));
        let home = Arc::new(home);
        self.loaded = Some(Loaded { path, reader: Reader::new(Arc::clone(&home)), home, listener: None });
    }

    /// The time for a recording, by stage, since the last call. `None` if there were none.
    pub fn take_times(&mut self) -> Option<Shares> {
        let (total, count) = std::mem::take(&mut self.spent);
        (count > 0).then(|| self.stopwatch.take().shares(total, count))
    }

    /// Runs and judges one case.
    pub fn run(&mut self, case: &Case) -> Result<Verdict, CaseError> {
        let Loaded { home, reader, listener, .. } = self.loaded.as_mut().ok_or_else(|| case.fault("no home"))?;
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
        let Some(file) = &case.file else { return Ok(tally::judge(case, &typed, None)) };

        let listener = match listener {
            Some(listener) => listener,
            None => {
                let made = (self.load_recogniser)(home).map(|recognisers| {
                    Listener::new(Arc::clone(home), self.stopwatch.wrap(recognisers), self.options.clone())
                });
                listener.insert(made.map_err(|error| case.fault(error))?)
            }
        };
        let mut samples = AudioFile::open(file).and_then(read_all).map_err(|error| case.fault(error))?;
        self.noise.iter_mut().for_each(|noise| noise.mix_into(&mut samples));
        let began = Instant::now();
        let heard = listener.hear_samples(&samples, room, &states);
        self.spent = (self.spent.0 + began.elapsed(), self.spent.1 + 1);
        Ok(tally::judge(case, &heard, Some(&typed)))
    }
}
