//! A Wyoming server, through which Home Assistant's satellites use Sayso as speech-to-text and conversation agent.
//!
//! A *peer* is whatever connects, as a rule Home Assistant. It makes two requests for each spoken sentence:
//!
//! 1. The first brings a *stream* of sound but names no sender. `transcription` answers it with a text.
//! 2. The second brings that text back, with its sender. `handling` decides on it and replies.
//!
//! Between the two, `utterances` keeps all that was heard. `sessions` has each sender's dialogue, and `timers` copies a
//! satellite's timers to Home Assistant.
//!
//! One thread serves all connections, and a bounded pool of workers does all the recognising.

mod connection;
mod frame;
mod handling;
mod message;
mod sessions;
mod timers;
mod transcription;
mod utterances;
mod zeroconf;

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, TcpListener};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, watch};

use self::connection::Connection;
pub use self::frame::{Frame, FrameError};
use self::message::Request;
use self::sessions::Sessions;
use self::utterances::Utterances;
use crate::affect::CalmFiles;
use crate::core::{Event, Shared};
use crate::listener::SecondPassQueue;
use crate::prominence::Dialect;
use crate::recognition::Recogniser;
use crate::schedule::Clock;
use crate::settings::Satellites;

/// The most connections that are served at once.
const MAX_CONNECTIONS: usize = 256;
/// The most of them that may be sending sound.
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
    /// The unit's name.
    pub name: String,
    /// The unit's mute state, the devices' states and the schedule.
    pub shared: Arc<Shared>,
    /// The channel to the unit's core.
    pub events: Sender<Event>,
    /// The recogniser for the current keyword file. The server ends when the sender is dropped.
    pub recogniser: watch::Receiver<Arc<Recogniser>>,
    /// Gives second opinions on doubtful utterances.
    pub revision: SecondPassQueue,
    /// Where calm voices are kept.
    pub calm_files: CalmFiles,
    /// The variety of speech, for judging stress.
    pub dialect: Option<Dialect>,
    /// Whether requests of other sorts are handed to Assist.
    pub has_assist: bool,
    /// The clock for timers and times of day.
    pub clock: Clock,
}

/// What all connections share.
struct Service {
    unit: Unit,
    settings: Satellites,
    /// Dialogues count their time from here.
    started: Instant,
    /// One permit for each stream that may be open.
    streams: Semaphore,
    sessions: RefCell<Sessions>,
    utterances: Utterances,
    /// The sentences that have been handed to Assist, and are not yet answered. Two senders may have the same.
    handed_on: RefCell<Vec<String>>,
    /// When a refusal was last logged.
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
            sessions: RefCell::default(),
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
        // Connections that are being told of their refusal have a limit of their own.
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
            let (permit, refused) = (Arc::clone(&served).try_acquire_owned(), Arc::clone(&refused));
            tokio::task::spawn_local(async move {
                let Err(refusal) = match permit {
                    Ok(_permit) => service.serve(&mut connection).await,
                    Err(_) => Err(Refusal::Busy("it has all the connections that it takes")),
                };
                if matches!(refusal, Refusal::Closed) {
                    return;
                }
                if let Ok(_permit) = refused.try_acquire() {
                    service.log(peer, &refusal);
                    connection.refuse(&refusal).await;
                }
            });
        }
    }

    /// Answers requests until the peer leaves or is refused.
    async fn serve(&self, connection: &mut Connection) -> Result<Infallible, Refusal> {
        loop {
            let answer = match connection.read().await? {
                Request::Describe => vec![message::info(&self.recogniser().home.language)],
                Request::Ping(data) => vec![Frame::new("pong", data)],
                Request::AudioStart => vec![message::transcript(&transcription::transcribe(self, connection).await?)],
                Request::Handle(sentence) => handling::handle(self, sentence).await?,
                // The rest of a stream whose utterance we have ended.
                Request::AudioChunk(..) | Request::AudioStop | Request::Other => continue,
            };
            connection.write(&answer).await?;
        }
    }

    /// Logs a refusal, at most once in a [`TICK`], so that a flood of them cannot fill the log.
    fn log(&self, peer: IpAddr, why: &dyn std::fmt::Display) {
        if self.logged.get().is_none_or(|last| last.elapsed() >= TICK) {
            self.logged.set(Some(Instant::now()));
            tracing::warn!("{peer} is refused: {why}");
        }
    }

    fn recogniser(&self) -> Arc<Recogniser> {
        Arc::clone(&self.unit.recogniser.borrow())
    }

    /// `instant` on the dialogues' clock, in seconds.
    fn time(&self, instant: Instant) -> f64 {
        instant.saturating_duration_since(self.started).as_secs_f64()
    }
}

/// Runs `job` on a worker, starting at once. A job that panics fails only its own request.
fn work<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> impl Future<Output = Result<T, Refusal>> {
    let running = tokio::task::spawn_blocking(job);
    async { running.await.or(Err(Refusal::Failed)) }
}
