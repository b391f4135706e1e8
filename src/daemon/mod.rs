//! The running unit: a thread that captures, one that listens and one that talks to the broker.

mod capture;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use self::capture::Input;
use self::capture::Sound;
use crate::audio::AudioError;
use crate::bus::{Bus, Delivery, Topics};
use crate::home::{RoomId, States};
use crate::listener::{Heard, Listener, Options};
use crate::settings::Settings;
use crate::speech::Recogniser;

/// Pieces of sound that may wait for the listener: about 8 s.
const SOUND_QUEUE: usize = 512;
const DELIVERY_QUEUE: usize = 16;

/// Why the unit stopped before it was told to.
#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// The source of sound failed for good.
    #[error(transparent)]
    Audio(#[from] AudioError),
    /// A thread could not be started.
    #[error("cannot start a thread: {0}")]
    Spawn(#[from] std::io::Error),
    /// A thread died.
    #[error("the {0} thread has died")]
    Died(&'static str),
}

/// What the unit shares with whoever runs it.
#[derive(Clone, Default)]
pub struct Controls {
    /// Set it to end the unit.
    pub stop: Arc<AtomicBool>,
    states: Arc<Mutex<States>>,
}

impl Controls {
    /// The devices' states.
    pub fn states(&self) -> MutexGuard<'_, States> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs the unit until its input ends or it is told to stop.
pub fn run(
    settings: Settings,
    recognisers: Vec<impl Recogniser>,
    input: Input,
    controls: &Controls,
) -> Result<(), DaemonError> {
    let Settings { unit, home, room, wake, dialect, broker, .. } = settings;
    let muted = Arc::new(AtomicBool::new(false));
    let area = room.map(|room| home[room].names[0].clone());
    let bus = Bus { broker, topics: Topics::new(&unit), area, muted: Arc::clone(&muted) };
    match wake.first() {
        Some(phrase) => tracing::info!("unit {unit}: say \"{phrase}\", then a command"),
        None => tracing::warn!("unit {unit} has no wake phrase: all that it hears is published"),
    }
    let listener = Listener::new(Arc::new(home), recognisers, Options { room, wake, dialect, ..Options::default() });

    let (deliver, deliveries) = tokio::sync::mpsc::channel(DELIVERY_QUEUE);
    let (tried, has_tried) = sync_channel::<()>(0);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let bus = std::thread::Builder::new().name("bus".into()).spawn(move || {
        runtime.block_on(bus.run(deliveries, || drop(tried)));
        // A name look-up that hangs must not hold up the exit.
        runtime.shutdown_background();
    })?;
    // A command in the first moments would otherwise find no connection.
    while has_tried.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
        && !controls.stop.load(Relaxed)
    {}

    let (send_sound, sounds) = sync_channel(SOUND_QUEUE);
    std::thread::Builder::new().name("capture".into()).spawn(move || capture::run(input, &send_sound))?;
    let outcome = listen(listener, room, &sounds, &muted, controls, deliver);
    bus.join().map_err(|_| DaemonError::Died("bus"))?;
    outcome
}

fn listen(
    mut listener: Listener<impl Recogniser>,
    room: Option<RoomId>,
    sounds: &Receiver<Sound>,
    muted: &AtomicBool,
    controls: &Controls,
    deliver: tokio::sync::mpsc::Sender<Delivery>,
) -> Result<(), DaemonError> {
    let (mut was_muted, mut was_stale) = (false, false);
    while !controls.stop.load(Relaxed) {
        if deliver.is_closed() {
            return Err(DaemonError::Died("bus"));
        }
        let sound = match sounds.recv_timeout(Duration::from_millis(100)) {
            Ok(sound) => sound,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Err(DaemonError::Died("capture")),
        };
        let is_muted = muted.load(Relaxed);
        let is_stale = matches!(sound, Sound::Samples(_, Some(best_before)) if Instant::now() > best_before);
        if !std::mem::replace(&mut was_stale, is_stale) && is_stale {
            tracing::warn!("the recogniser has fallen behind, so old sound is dropped");
        }
        // What came before a gap or a mute must not be joined to what comes after.
        if std::mem::replace(&mut was_muted, is_muted) != is_muted || is_stale || matches!(sound, Sound::Gap) {
            listener.reset(room);
        }
        let states = controls.states();
        let (heard, has_ended) = match sound {
            Sound::Samples(samples, _) if !is_muted && !is_stale => (listener.push(&samples, &states), false),
            Sound::Samples(..) | Sound::Gap => continue,
            Sound::End => (listener.finish(&states), true),
            Sound::Failed(error) => return Err(error.into()),
        };
        for heard in heard {
            if let Heard::Addressed(report) = heard {
                tracing::info!("{:?}: {}", report.text, report.reply);
                if deliver.try_send(Delivery::new(report)).is_err() {
                    tracing::warn!("not sent: the broker is not keeping up");
                }
            }
        }
        if has_ended {
            break;
        }
    }
    Ok(())
}
