//! What the core lets the adapters see at any time, and the faults that they report to it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::audio::SoundLog;
use crate::home::{Home, States};
use crate::schedule::Schedule;
use crate::util::lock;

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
    /// The program that speaks replies.
    Voice,
    /// The blueprint in Home Assistant, when it does not answer.
    Blueprint,
    /// A satellite, when it cannot be made to ring.
    Satellite,
    /// The page, when its port cannot be opened.
    Page,
    /// The unit's name, when another unit has it too.
    Name,
    /// The file that keeps the unit muted.
    MuteFile,
    /// The file of the schedule, when it cannot be written.
    Schedule,
    /// The file of the schedule, when it could not be read.
    StoredSchedule,
}

/// A thread that must keep making progress, or systemd's watchdog restarts the unit.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "the names say it")]
pub enum WatchedThread {
    Core,
    Bus,
}

/// A home, and its devices' states at one moment.
#[derive(Clone)]
#[allow(missing_docs, reason = "the types say it")]
pub struct Household {
    pub home: Arc<Home>,
    pub states: Arc<States>,
}

/// The state that the unit's threads share. No lock here is held for longer than a copy or a search takes.
pub struct Shared {
    /// Set it to end the unit.
    pub stop: Arc<AtomicBool>,
    /// One flag for each [`WatchedThread`], which sets it at every turn of its loop.
    progress: [AtomicBool; 2],
    muted: AtomicBool,
    online: AtomicBool,
    household: Mutex<Household>,
    schedule: Mutex<Arc<Schedule>>,
    sound: Mutex<SoundLog>,
    problems: Mutex<BTreeMap<Part, String>>,
}

impl Shared {
    /// The state of a unit that is not connected, and knows none of its devices' states.
    pub fn new(home: Arc<Home>, stop: Arc<AtomicBool>) -> Self {
        Self {
            stop,
            progress: Default::default(),
            muted: AtomicBool::new(false),
            online: AtomicBool::new(false),
            household: Mutex::new(Household { home, states: Arc::default() }),
            schedule: Mutex::default(),
            sound: Mutex::default(),
            problems: Mutex::default(),
        }
    }

    /// The home and the states as they are now.
    pub fn household(&self) -> Household {
        lock(&self.household).clone()
    }

    /// The states of the devices of `home`. For a moment after a reload, none is known.
    pub fn states_of(&self, home: &Arc<Home>) -> Arc<States> {
        let present = self.household();
        if Arc::ptr_eq(&present.home, home) { present.states } else { Arc::default() }
    }

    /// The timers, alarms, reminders and commands for later.
    pub fn schedule(&self) -> Arc<Schedule> {
        Arc::clone(&lock(&self.schedule))
    }

    pub(super) fn set_schedule(&self, schedule: Arc<Schedule>) {
        *lock(&self.schedule) = schedule;
    }

    pub(crate) fn change_states<T>(&self, change: impl FnOnce(&mut States) -> T) -> T {
        change(Arc::make_mut(&mut lock(&self.household).states))
    }

    /// Starts again with this home, and these states.
    pub(crate) fn reset(&self, home: Arc<Home>, states: States) {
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

    pub(crate) fn note_progress(&self, thread: WatchedThread) {
        self.progress[thread as usize].store(true, Relaxed);
    }

    /// Whether every [`WatchedThread`] has made progress since this last returned true.
    pub fn take_heartbeat(&self) -> bool {
        let is_alive = self.progress.iter().all(|flag| flag.load(Relaxed));
        if is_alive {
            self.progress.iter().for_each(|flag| flag.store(false, Relaxed));
        }
        is_alive
    }

    /// Whether all sound is to be dropped.
    pub fn is_muted(&self) -> bool {
        self.muted.load(Relaxed)
    }

    pub(super) fn set_muted(&self, muted: bool) {
        self.muted.store(muted, Relaxed);
    }

    /// Whether the unit is connected to the broker.
    pub fn is_online(&self) -> bool {
        self.online.load(Relaxed)
    }

    pub(super) fn set_online(&self, is_online: bool) {
        self.online.store(is_online, Relaxed);
    }

    /// Records a part's problem, or with `None` that it works again. Only a change is logged.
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
        if problem.is_some() {
            lock(&self.problems).remove(&part);
        }
        self.report(part, problem);
    }

    /// Every fault, in one text.
    pub(crate) fn problem(&self) -> Option<String> {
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
            Self::Satellite => "ringing on a satellite",
            Self::Page => "the page",
            Self::Name => "the unit's name",
            Self::MuteFile => "saving the mute state",
            Self::Schedule | Self::StoredSchedule => "saving the timers",
        }
    }
}
