//! The running unit: the core, and threads that capture, listen, get second opinions, serve satellites, talk to
//! the broker and speak.

mod capture;
mod fetch;
mod hearing;
mod reload;
mod stream_clock;
mod threads;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sd_notify::NotifyState;

use self::capture::Capture;
pub use self::capture::Input;
pub use self::fetch::Fetch;
use self::hearing::Hearing;
use self::reload::Watcher;
pub use self::threads::CoreThreads;
use crate::affect::CalmFiles;
use crate::audio::AudioError;
use crate::feedback::Canceller;
use crate::listener::{Listener, Options, SecondPassQueue};
use crate::page;
use crate::recognition::SecondPass;
use crate::satellites::{self, Server};
use crate::schedule::Clock;
use crate::settings::{Satellites, Settings};

/// Pieces of sound that may wait for the listener: about 8 s.
const SOUND_QUEUE: usize = 512;
/// How often systemd is told that the listener, the core and the bus are all making progress.
const WATCHDOG_PERIOD: Duration = Duration::from_secs(1);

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

/// Runs the unit until its input ends or it is told to stop. It does not wait for what there is to `fetch`.
pub fn run(
    settings: Settings,
    second_pass: impl SecondPass + Send + 'static,
    fetch: Option<Fetch>,
    input: Input,
    signals: Signals,
) -> Result<(), DaemonError> {
    let bind = |own: &Satellites| Server::bind(own.clone()).map_err(|error| DaemonError::Listen(own.listen, error));
    let server = settings.satellites.as_ref().map(bind).transpose()?;
    let CoreThreads { events, shared, dialogue, own_sound, history, tried, threads: mut helpers } =
        CoreThreads::start(&settings, Clock::default(), signals.stop)?;
    if let Some((page, history)) = settings.page.clone().zip(history) {
        let unit = page::Unit::new(&settings, Arc::clone(&shared), history);
        spawn("page", move || page::serve(&page, unit))?;
    }
    let Settings { unit, home, room, wake, vigilance, dialect, mute_file, home_file, agent, .. } = settings;
    let mut watcher = home_file.map(Watcher::new);
    let wake = if matches!(input, Input::None) { Vec::new() } else { wake };
    match wake.first() {
        _ if shared.is_muted() => tracing::warn!("unit {unit} is muted; unmute it in Home Assistant or over MQTT"),
        Some(phrase) => tracing::info!("unit {unit}: say \"{phrase}\", then a command"),
        None if matches!(input, Input::None) => tracing::info!("unit {unit} has no microphone"),
        None => tracing::warn!("unit {unit} has no wake phrase: all that it hears is published"),
    }
    let options = Options { room, wake: wake.clone(), vigilance, dialect, ..Options::default() };
    let mut listener = Listener::with(dialogue, options.recogniser(home), options);
    let ((calm_files, keeper), (revision, second_pass)) =
        (CalmFiles::start(mute_file)?, SecondPassQueue::start(second_pass)?);
    *listener.calm_voice() = calm_files.load(None);
    if let Some(fetch) = fetch {
        let shared = Arc::clone(&shared);
        spawn("fetch", move || fetch.run(&shared))?;
    }

    // A command in the first moments would otherwise find no connection.
    while tried.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) && !shared.is_stopping() {}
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
    let (send_sound, sounds) = sync_channel(SOUND_QUEUE);
    spawn("capture", {
        let shared = Arc::clone(&shared);
        move || {
            Capture { sounds: &send_sound, shared: &shared, own_sound: &own_sound, canceller: Canceller::default() }
                .run(input)
        }
    })?;

    let mut hearing = Hearing {
        listener,
        revision,
        shared: &shared,
        events,
        pending: VecDeque::new(),
        calm_files,
        origin: None,
        best_before: Instant::now(),
        fell_behind: None,
        listened_to: 0,
    };
    helpers.push(("calm voice", keeper));
    tell_systemd(NotifyState::Ready);
    let mut petted = Instant::now();
    while !shared.is_stopping()
        && hearing.step(&sounds).or_else(|fault| if shared.is_stopping() { Ok(false) } else { Err(fault) })?
    {
        if let Some(watcher) = &mut watcher
            && (watcher.has_changed() || signals.reload.swap(false, Relaxed))
        {
            hearing.reload(watcher, &wake)?;
            recognisers.send_replace(Arc::clone(hearing.listener.recogniser()));
        }
        if petted.elapsed() > WATCHDOG_PERIOD && shared.take_heartbeat() {
            petted = Instant::now();
            tell_systemd(NotifyState::Watchdog);
        }
        let mut threads = helpers.iter().map(|(name, thread)| (*name, thread)).chain([("revision", &second_pass)]);
        if let Some((name, _)) = threads.find(|(_, thread)| thread.is_finished() && !shared.is_stopping()) {
            return Err(DaemonError::Died(name));
        }
    }
    drop((hearing, recognisers));
    helpers.into_iter().try_for_each(|(name, thread)| thread.join().map_err(|_| DaemonError::Died(name)))
}

/// Outside systemd this does nothing.
fn tell_systemd(state: NotifyState) {
    sd_notify::notify(&[state]).unwrap_or_else(|error| tracing::debug!("systemd was not told: {error}"));
}
