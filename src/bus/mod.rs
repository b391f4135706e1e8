//! MQTT: keeps the unit connected and announced, and sends its commands at once or not at all.

mod arbiter;
mod color;
pub(crate) mod connection;
mod discovery;
mod dispatch;
mod health;
mod heartbeat;
pub(crate) mod links;
mod order;
mod outbox;
mod session;
mod shared;
mod sign;
mod topics;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::Receiver;

pub use self::outbox::Delivery;
use self::session::Session;
pub use self::shared::{Household, Part, Shared};
pub use self::topics::Topics;
use crate::decide::Status;
use crate::home::{Home, States};
use crate::report::Report;
use crate::settings::Broker;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);

/// What the rest of the unit tells the bus.
#[derive(Debug)]
pub enum Event {
    /// The sound of speech that is addressed to the unit has ended. It has yet to be recognised.
    Paused {
        /// Where it is in the sound log.
        span: Range<u64>,
        /// The phrase that it opened with.
        wake: Option<String>,
    },
    /// It has been understood.
    Result(Delivery),
    /// The keyword file has changed.
    Reloaded(Arc<Home>),
}

/// What the bus tells the rest of the unit.
#[derive(Debug)]
pub enum Notice {
    /// The first attempt to connect has ended, either way.
    Tried,
    /// A result of ours is final, and is for the speaker to hear.
    Served(Box<Report>),
    /// Another unit serves the utterance, and the dialogue is now with that one.
    Yielded,
    /// Someone pressed the button that stands for the wake phrase.
    Listen,
}

/// The unit's side of the broker.
pub struct Bus {
    /// Where to connect.
    pub broker: Broker,
    /// Its topics.
    pub topics: Topics,
    /// The name of its room, which Home Assistant is offered as its area.
    pub area: Option<String>,
    /// Its wake phrases.
    pub wake: Vec<String>,
    /// What it shares with the other threads.
    pub shared: Arc<Shared>,
    /// Takes the notices. It must not block.
    pub notify: Box<dyn Fn(Notice) + Send>,
}

fn log_reload(home: &Home) {
    tracing::info!("the keyword file is reloaded; devices: {}", home.devices().len());
}

impl Bus {
    /// Runs until `events` closes.
    pub async fn run(self, mut events: Receiver<Event>) {
        let (mut retry, mut last_fault) = (FIRST_RETRY, String::new());
        let (instance, mut has_connected) = (format!("{:08x}", fastrand::u32(..)), false);
        for attempt in 0_u64.. {
            self.shared.beat();
            let opening = Session::open(&self, &instance, !has_connected);
            let Some(connected) = self.refusing(&mut events, opening).await else { return };
            has_connected |= connected.is_ok();
            if attempt == 0 {
                (self.notify)(Notice::Tried);
            }
            let began = Instant::now();
            let fault = match connected {
                Ok(session) => {
                    tracing::info!("connected to {}", self.broker);
                    last_fault.clear();
                    let Err(fault) = session.serve(&mut events).await else { return };
                    format!("lost the broker at {}: {fault}", self.broker)
                }
                Err(fault) => format!("cannot reach the broker at {}: {fault}", self.broker),
            };
            self.shared.reset(self.shared.household().home, States::default());
            if fault != last_fault {
                tracing::error!("{fault} (retrying; no command is sent meanwhile)");
                last_fault = fault;
            }
            // A connection that drops at once, as when two units share a name, backs off like one that fails.
            retry = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { (retry * 2).min(LAST_RETRY) };
            if self.refusing(&mut events, tokio::time::sleep(retry)).await.is_none() {
                return;
            }
        }
    }

    /// Waits for `work`, and refuses every result meanwhile. `None` if there will be no more events.
    async fn refusing<T>(&self, events: &mut Receiver<Event>, work: impl Future<Output = T>) -> Option<T> {
        tokio::pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return Some(done),
                event = events.recv() => match event? {
                    Event::Result(delivery) => self.refuse(delivery, "there is no connection to the broker"),
                    Event::Reloaded(home) => {
                        log_reload(&home);
                        self.shared.reset(home, States::default());
                    }
                    Event::Paused { .. } => {}
                },
            }
        }
    }

    /// Tells the speaker, since nobody else can be told.
    fn refuse(&self, Delivery { mut report, home, .. }: Delivery, why: &str) {
        if report.acts() {
            tracing::warn!("{} command(s) not sent: {why}", report.commands.len());
            report.settle(&home, std::iter::repeat(Status::Offline));
        }
        report.answer_from(&home, &States::default());
        (self.notify)(Notice::Served(report));
    }
}
