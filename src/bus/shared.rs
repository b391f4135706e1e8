//! What the unit's threads share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::audio::SoundLog;
use crate::home::{Home, States};

/// A part of the unit that can be at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The source of sound.
    Microphone,
    /// The keyword file, when a new version of it is broken.
    KeywordFile,
    /// The recogniser, when it cannot keep up.
    Recogniser,
    /// Whisper, while it cannot be fetched.
    Whisper,
    /// The command that speaks replies, while which the unit does not listen.
    Voice,
    /// The blueprint in Home Assistant, when it does not answer.
    Blueprint,
    /// The unit's name, when another unit has it too.
    Name,
    /// The file that keeps the unit muted.
    Storage,
}

/// A home, and its devices' states at one moment.
#[derive(Clone)]
#[allow(missing_docs, reason = "the types say it")]
pub struct Household {
    pub home: Arc<Home>,
    pub states: Arc<States>,
}

/// No lock here is held for longer than a copy or a search takes.
pub struct Shared {
    /// Set it to end the unit.
    pub stop: Arc<AtomicBool>,
    /// The listener has dealt with all sound before this position, and has sent its results.
    pub listened_to: AtomicU64,
    /// The bus sets it at every turn.
    heartbeat: AtomicBool,
    muted: AtomicBool,
    /// It exists while the unit is muted.
    mute_file: Option<PathBuf>,
    household: Mutex<Household>,
    sound: Mutex<SoundLog>,
    problems: Mutex<BTreeMap<Part, String>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// The unit starts muted if `mute_file` exists.
    pub fn new(home: Arc<Home>, mute_file: Option<PathBuf>, stop: Arc<AtomicBool>) -> Self {
        Self {
            stop,
            listened_to: AtomicU64::new(0),
            heartbeat: AtomicBool::new(false),
            muted: AtomicBool::new(mute_file.as_ref().is_some_and(|path| path.exists())),
            mute_file,
            household: Mutex::new(Household { home, states: Arc::default() }),
            sound: Mutex::default(),
            problems: Mutex::default(),
        }
    }

    /// The home and the states as they are now.
    pub fn household(&self) -> Household {
        lock(&self.household).clone()
    }

    pub(super) fn change_states<T>(&self, change: impl FnOnce(&mut States) -> T) -> T {
        change(Arc::make_mut(&mut lock(&self.household).states))
    }

    /// Starts again with this home, and these states.
    pub(super) fn reset(&self, home: Arc<Home>, states: States) {
        *lock(&self.household) = Household { home, states: Arc::new(states) };
    }

    /// What the microphone heard lately.
    pub fn sound(&self) -> MutexGuard<'_, SoundLog> {
        lock(&self.sound)
    }

    /// Whether the unit has been told to end.
    pub fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed)
    }

    pub(super) fn beat(&self) {
        self.heartbeat.store(true, Relaxed);
    }

    /// Whether the bus has made progress since the last call.
    pub fn take_heartbeat(&self) -> bool {
        self.heartbeat.swap(false, Relaxed)
    }

    /// Whether all sound is to be dropped.
    pub fn is_muted(&self) -> bool {
        self.muted.load(Relaxed)
    }

    pub(super) fn set_muted(&self, muted: bool) {
        self.muted.store(muted, Relaxed);
        let Some(path) = &self.mute_file else { return };
        let saved = match (muted, path.exists()) {
            (true, false) => {
                let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
                folder.and_then(|()| std::fs::File::create(path)?.sync_all())
            }
            (false, true) => std::fs::remove_file(path),
            _ => Ok(()),
        };
        let problem = saved.err().map(|error| format!("cannot save the mute state in {}: {error}", path.display()));
        self.report(Part::Storage, problem);
    }

    /// Records that a part is at fault, or sound again. Only a change is logged.
    pub fn report(&self, part: Part, problem: Option<String>) {
        let mut problems = lock(&self.problems);
        match problem {
            Some(problem) if problems.get(&part) != Some(&problem) => {
                tracing::error!("{problem}");
                problems.insert(part, problem);
            }
            None if problems.remove(&part).is_some() => tracing::info!("{} works again", part.name()),
            _ => {}
        }
    }

    /// As [`Self::report`], but a fault that is known already is logged again.
    pub fn report_anew(&self, part: Part, problem: Option<String>) {
        problem.iter().for_each(|_| drop(lock(&self.problems).remove(&part)));
        self.report(part, problem);
    }

    /// Every fault, in one text.
    pub(super) fn problem(&self) -> Option<String> {
        lock(&self.problems).values().cloned().reduce(|all, next| format!("{all}; {next}"))
    }
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Self::Microphone => "the microphone",
            Self::Whisper => "Whisper",
            Self::KeywordFile => "the keyword file",
            Self::Recogniser => "the recogniser",
            Self::Voice => "speaking",
            Self::Blueprint => "the automation in Home Assistant",
            Self::Name => "the unit's name",
            Self::Storage => "saving the mute state",
        }
    }
}
