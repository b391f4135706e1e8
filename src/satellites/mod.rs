//! A Wyoming server, through which Home Assistant's satellites use Sayso as speech-to-text and conversation agent.
//!
//! Home Assistant makes two requests for each sentence. The first brings the sound and no sender, and is answered with
//! a text (`transcription`). The second brings that text and its sender (`handling`). Between the two, `utterances`
//! keeps all that was heard. `callers` has each satellite's dialogue, and `timers` shows its timers on it.
//!
//! One thread serves all connections, and a bounded pool of workers does all the recognising.

mod callers;
mod connection;
mod frame;
mod handling;
mod message;
mod timers;
mod transcription;
mod utterances;
mod zeroconf;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, TcpListener};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, watch};

use self::callers::Callers;
use self::connection::Connection;
pub use self::frame::{Frame, FrameError};
use self::utterances::Utterances;
use crate::affect::CalmFiles;
use crate::core::{Event, Shared};
use crate::listener::Revision;
use crate::prominence::Dialect;
use crate::recognition::Recogniser;
use crate::schedule::Clock;
use crate::settings::Satellites;

/// The most connections, and the most of them that bring sound.
const MAX_CONNECTIONS: usize = 256;
const MAX_STREAMS: usize = 64;
/// The most workers. There is one for each core.
const MAX_WORKERS: usize = 4;
/// How often what is kept of past utterances is looked through, and how often a refusal may be logged.
const TICK: Duration = Duration::from_secs(1);

/// Why a peer is not served. It is told, and its connection is closed.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("`{0}` lacks a field, or has one of the wrong type")]
    Fields(&'static str),
    #[error("the sound must be whole 16-bit samples, in one format, of 1 to 8 channels at a usual rate of 8 to 48 kHz")]
    Format,
    #[error("no whole frame came or went in {} s", .0.as_secs())]
    Stalled(Duration),
    #[error("the speech is over the limit of {0} s")]
    TooLong(usize),
    #[error("Sayso is busy: {0}")]
    Busy(&'static str),
    #[error("Sayso is muted")]
    Muted,
    #[error("Sayso has failed on this request")]
    Failed,
    #[error("the peer has left")]
    Closed,
}

impl Refusal {
    fn code(&self) -> &'static str {
        match self {
            Self::Frame(_) | Self::Fields(_) | Self::Format => "bad-request",
            Self::Stalled(_) | Self::Closed => "stalled",
            Self::TooLong(_) => "too-long",
            Self::Busy(_) => "busy",
            Self::Muted => "muted",
            Self::Failed => "failed",
        }
    }
}

/// The rest of the unit, as the server needs it.
pub struct Unit {
    /// Its name.
    pub name: String,
    /// Its mute state, the devices' states and the schedule.
    pub shared: Arc<Shared>,
    /// To its core.
    pub events: Sender<Event>,
    /// That of its home as it is now. The server ends when the sender is dropped.
    pub recogniser: watch::Receiver<Arc<Recogniser>>,
    /// Where second opinions are got.
    pub revision: Revision,
    /// Where calm voices are kept.
    pub calm_files: CalmFiles,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// Whether requests of other sorts are handed to Assist.
    pub has_assist: bool,
    /// For times of day.
    pub clock: Clock,
}

/// What all connections share.
struct Service {
    unit: Unit,
    settings: Satellites,
    /// Dialogues count their time from here.
    started: Instant,
    streams: Semaphore,
    callers: RefCell<Callers>,
    utterances: Utterances,
    /// The sentences that are with Assist.
    handed_on: RefCell<HashSet<String>>,
    logged: Cell<Option<Instant>>,
}

/// A server whose port is open.
pub struct Server {
    listener: TcpListener,
    settings: Satellites,
}

impl Server {
    /// Opens the port. Peers wait until it [runs](Self::run).
    pub fn bind(settings: Satellites) -> io::Result<Self> {
        let listener = TcpListener::bind(settings.listen)?;
        listener.set_nonblocking(true)?;
        // The default queue of 128 would leave a burst of peers to try again a second later.
        rustix::net::listen(&listener, 4 * MAX_CONNECTIONS as i32)?;
        Ok(Self { listener, settings })
    }

    /// Serves on this thread until the unit ends.
    pub fn run(self, unit: Unit) -> io::Result<()> {
        let Self { listener, settings } = self;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(std::thread::available_parallelism()?.get().min(MAX_WORKERS))
            .thread_keep_alive(Duration::from_secs(u32::MAX.into()))
            .thread_name("worker")
            // The matrix kernels would otherwise all queue for the process's one rayon thread.
            .on_thread_start(|| {
                std::mem::forget(rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build())
            })
            .build()?;
        tracing::info!("satellites are served at {}", settings.listen);
        let _announcement = settings.zeroconf.then(|| zeroconf::announce(&unit.name, settings.listen));
        let service = Service {
            unit,
            settings,
            started: Instant::now(),
            streams: Semaphore::new(MAX_STREAMS),
            callers: RefCell::default(),
            utterances: Utterances::default(),
            handed_on: RefCell::default(),
            logged: Cell::default(),
        };
        tokio::task::LocalSet::new().block_on(&runtime, Rc::new(service).accept(listener))
    }
}

impl Service {
    async fn accept(self: Rc<Self>, listener: TcpListener) -> io::Result<()> {
        let (listener, mut ticks) = (tokio::net::TcpListener::from_std(listener)?, tokio::time::interval(TICK));
        // Those that are being told of the limit have a limit too.
        let [served, refused] = [(); 2].map(|()| Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        let mut unit = self.unit.recogniser.clone();
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = ticks.tick() => {
                    self.utterances.forget_old(Instant::now());
                    continue;
                }
                Err(_) = unit.changed() => return Ok(()),
            };
            let Ok((socket, peer)) = accepted.inspect_err(|error| tracing::warn!("a peer is not served: {error}"))
            else {
                tokio::time::sleep(TICK / 10).await;
                continue;
            };
            let peer = peer.ip().to_canonical();
            if !self.settings.admits(peer) {
                self.log(peer, &"it is not in `satellites.allow`");
                continue;
            }
            let (service, mut connection) = (Rc::clone(&self), Connection::new(socket));
            let (place, refused) = (Arc::clone(&served).try_acquire_owned(), Arc::clone(&refused));
            tokio::task::spawn_local(async move {
                let Err(refusal) = match place {
                    Ok(_place) => connection.serve(&service).await,
                    Err(_) => Err(Refusal::Busy("it has all the connections that it takes")),
                };
                if let (false, Ok(_place)) = (matches!(refusal, Refusal::Closed), refused.try_acquire()) {
                    service.log(peer, &refusal);
                    connection.refuse(&refusal).await;
                }
            });
        }
    }

    /// A flood of refusals must not fill the log.
    fn log(&self, peer: IpAddr, why: &dyn std::fmt::Display) {
        if self.logged.get().is_none_or(|last| last.elapsed() >= TICK) {
            self.logged.set(Some(Instant::now()));
            tracing::warn!("{peer} is refused: {why}");
        }
    }

    fn recogniser(&self) -> Arc<Recogniser> {
        Arc::clone(&self.unit.recogniser.borrow())
    }

    /// On the dialogues' clock.
    fn time(&self, instant: Instant) -> f64 {
        instant.saturating_duration_since(self.started).as_secs_f64()
    }
}

/// Has a worker do `job`. One that panics fails only its own request.
fn work<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> impl Future<Output = Result<T, Refusal>> {
    let running = tokio::task::spawn_blocking(job);
    async { running.await.or(Err(Refusal::Failed)) }
}
