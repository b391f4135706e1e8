//! The running unit: it starts the threads, and joins them with channels.
//!
//! Sound goes from the capture thread to the listening thread, which is the caller of [`run`], and from there as events
//! to the core's thread. Other threads talk to the broker, speak, get second opinions from Whisper, and serve the
//! satellites and the page.

mod capture;
mod fetch;
mod hearing;
mod reload;
mod stream_clock;
mod threads;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

pub use self::capture::Input;
use self::capture::{Capture, Sound};
pub use self::fetch::Fetch;
use self::hearing::Hearing;
use self::reload::Watcher;
pub use self::threads::CoreThreads;
use self::watchdog::Watchdog;
use crate::affect::CalmFiles;
use crate::audio::AudioError;
use crate::core::Shared;
use crate::feedback::{Canceller, OwnSound};
use crate::listener::{Listener, Options, SecondPassQueue};
use crate::page;
use crate::recognition::SecondPass;
use crate::satellites::{self, Server};
use crate::schedule::Clock;
use crate::settings::{Satellites, Settings};

/// Pieces of sound that may wait for the listener: about 8 s.
const SOUND_QUEUE: usize = 512;

/// Why the unit stopped before it was told to.
#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// The source of sound failed for good.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// A thread could not be started.
    #[error("cannot start a thread: {0}")]
    Spawn(#[from] std::io::Error),
    /// The port for satellites could not be opened.
    #[error("cannot listen for satellites at {0}: {1}")]
    Listen(std::net::SocketAddr, std::io::Error),
    /// A thread died.
    #[error("the {0} thread has died")]
    Died(&'static str),
}

/// How the unit is told what to do from outside.
#[derive(Debug, Clone, Default)]
pub struct Signals {
    /// Set it to end the unit.
    pub stop: Arc<AtomicBool>,
    /// Set it to have the keyword file read again.
    pub reload: Arc<AtomicBool>,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.to_owned()).spawn(work)
}

/// Runs the unit until its input ends or it is told to stop. The models in `fetch` are downloaded meanwhile.
pub fn run(
    settings: Settings,
    second_pass: impl SecondPass + Send + 'static,
    fetch: Option<Fetch>,
    input: Input,
    signals: Signals,
) -> Result<(), DaemonError> {
    let bind = |own: &Satellites| Server::bind(own.clone()).map_err(|error| DaemonError::Listen(own.listen, error));
    let server = settings.satellites.as_ref().map(bind).transpose()?;
    let CoreThreads { events, shared, dialogue, own_sound, history, connect_attempted, threads: mut helpers } =
        CoreThreads::start(&settings, Clock::default(), signals.stop)?;
    if let Some((page, history)) = settings.page.clone().zip(history) {
        let unit = page::Unit::new(&settings, Arc::clone(&shared), history);
        spawn("page", move || page::serve(&page, unit))?;
    }
    let Settings { unit, home, room, wake, vigilance, dialect, mute_file, home_file, agent, .. } = settings;
    let mut watcher = home_file.map(Watcher::new);
    let wake = if matches!(input, Input::None) { Vec::new() } else { wake };
    log_greeting(&unit, &wake, &input, &shared);
    let options = Options { room, wake: wake.clone(), vigilance, dialect, ..Options::default() };
    let mut listener = Listener::with(dialogue, options.recogniser(home), options);
    let (calm_files, calm_thread) = CalmFiles::start(mute_file)?;
    let (revision, revision_thread) = SecondPassQueue::start(second_pass)?;
    *listener.calm_voice() = calm_files.load(None);
    if let Some(fetch) = fetch {
        let shared = Arc::clone(&shared);
        spawn("fetch", move || fetch.run(&shared))?;
    }

    await_connect_attempt(&connect_attempted, &shared);
    let (recognisers, recogniser) = tokio::sync::watch::channel(Arc::clone(listener.recogniser()));
    if let Some(server) = server {
        let unit = satellites::Unit {
            name: unit,
            shared: Arc::clone(&shared),
            events: events.clone(),
            recogniser,
            revision: revision.clone(),
            calm_files: calm_files.clone(),
            dialect,
            has_assist: agent.is_some(),
            clock: Clock::default(),
        };
        let serve = || server.run(unit).unwrap_or_else(|error| tracing::error!("satellites cannot be served: {error}"));
        helpers.push(("satellites", spawn("satellites", serve)?));
    }
    helpers.push(("calm voice", calm_thread));
    let sounds = start_capture(input, Arc::clone(&shared), own_sound)?;

    let mut hearing = Hearing::new(listener, revision, &shared, events, calm_files);
    let mut watchdog = Watchdog::ready();
    while !shared.is_stopping() {
        match hearing.step(&sounds) {
            Ok(true) => {}
            // Once the unit is stopping, it is no fault that another thread has ended first.
            Err(fault) if !shared.is_stopping() => return Err(fault),
            Ok(false) | Err(_) => break,
        }
        if let Some(watcher) = &mut watcher
            && (watcher.has_changed() || signals.reload.swap(false, Relaxed))
        {
            hearing.reload(watcher, &wake)?;
            recognisers.send_replace(Arc::clone(hearing.listener.recogniser()));
        }
        watchdog.feed(&shared);
        for (name, thread) in &helpers {
            check_alive(name, thread, &shared)?;
        }
        check_alive("revision", &revision_thread, &shared)?;
    }
    // Dropping these tells the other threads to end.
    drop((hearing, recognisers));
    helpers.into_iter().try_for_each(|(name, thread)| thread.join().map_err(|_| DaemonError::Died(name)))
}

/// Logs how the unit is to be spoken to.
fn log_greeting(unit: &str, wake: &[String], input: &Input, shared: &Shared) {
    match wake.first() {
        _ if shared.is_muted() => tracing::warn!("unit {unit} is muted; unmute it in Home Assistant or over MQTT"),
        Some(phrase) => tracing::info!("unit {unit}: say \"{phrase}\", then a command"),
        None if matches!(input, Input::None) => tracing::info!("unit {unit} has no microphone"),
        None => tracing::warn!("unit {unit} has no wake phrase: all that it hears is published"),
    }
}

/// Waits for the first attempt to connect, since a command in the first moments would otherwise find no connection.
fn await_connect_attempt(attempted: &Receiver<()>, shared: &Shared) {
    while attempted.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
        if shared.is_stopping() {
            break;
        }
    }
}

/// Starts the capture thread, and returns the queue that it fills.
fn start_capture(input: Input, shared: Arc<Shared>, own_sound: Arc<OwnSound>) -> std::io::Result<Receiver<Sound>> {
    let (sender, sounds) = sync_channel(SOUND_QUEUE);
    spawn("capture", move || {
        Capture { sounds: &sender, shared: &shared, own_sound: &own_sound, canceller: Canceller::default() }.run(input);
    })?;
    Ok(sounds)
}

/// Fails if `thread` has ended although the unit is not stopping.
fn check_alive(name: &'static str, thread: &JoinHandle<()>, shared: &Shared) -> Result<(), DaemonError> {
    if thread.is_finished() && !shared.is_stopping() { Err(DaemonError::Died(name)) } else { Ok(()) }
}
