//! The core's adapter to MQTT: keeps the unit connected and announced, and sends its commands at once or not at all.
//!
//! A *unit* is one running Sayso. A *result* is its decision on one sentence, which travels in a [`Delivery`]. The
//! *blueprint* is Sayso's automation in Home Assistant.
//!
//! [`Bus::run`] reconnects for ever, and each connection has a `session`. In a session, a result passes through:
//!
//! 1. `arbiter`, which settles which of the units that heard the sentence serves it;
//! 2. `outbox`, which puts the waiting results in order;
//! 3. `dispatch`, which makes an `order` of each command, sends it over the device's link (`links`), and waits until
//!    its `expectation` is met. A result that is for no device goes to `assist` instead.

mod ack;
mod arbiter;
mod assist;
mod color;
pub(crate) mod connection;
mod discovery;
mod dispatch;
mod expectation;
mod health;
mod heartbeat;
pub(crate) mod links;
mod order;
mod outbox;
mod session;
mod topics;
mod units;
mod zigbee_topics;

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;

use self::session::Session;
pub use self::topics::Topics;
use crate::core::{ArbitrationResult, Delivery, Event, Request, Shared, WatchedThread};
use crate::decide::Status;
use crate::home::{Home, States};
use crate::settings::Broker;

type Requests = UnboundedReceiver<Request>;

/// The wait before reconnecting doubles from the first of these to the second.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_RETRY: Duration = Duration::from_secs(8);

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
    /// The conversation agent that sentences are handed to.
    pub agent: Option<String>,
    /// What it shares with the other threads.
    pub shared: Arc<Shared>,
    /// To the core.
    pub events: Sender<Event>,
}

fn log_reload(home: &Home) {
    tracing::info!("the keyword file is reloaded; devices: {}", home.devices().len());
}

impl Bus {
    /// Runs until `requests` closes.
    pub async fn run(self, mut requests: Requests) {
        let instance = format!("{:08x}", fastrand::u32(..));
        let mut retry = FIRST_RETRY;
        let mut last_fault = String::new();
        let mut has_connected = false;
        loop {
            self.shared.note_progress(WatchedThread::Bus);
            let opening = Session::open(&self, &instance, !has_connected);
            let Some(connected) = self.refuse_until(&mut requests, opening).await else { return };
            has_connected |= connected.is_ok();
            let began = Instant::now();
            let fault = match connected {
                Ok(session) => {
                    tracing::info!("connected to {}", self.broker);
                    last_fault.clear();
                    self.tell(Event::Connected);
                    let Err(fault) = session.serve(&mut requests).await else { return };
                    format!("lost the broker at {}: {fault}", self.broker)
                }
                Err(fault) => {
                    self.tell(Event::Disconnected { had_peers: None });
                    format!("cannot reach the broker at {}: {fault}", self.broker)
                }
            };
            self.shared.reset(self.shared.household().home, States::default());
            if fault != last_fault {
                tracing::error!("{fault} (retrying; no command is sent meanwhile)");
                last_fault = fault;
            }
            // A connection that drops at once, as when two units share a name, backs off like one that fails.
            retry = if began.elapsed() > MAX_RETRY { FIRST_RETRY } else { (retry * 2).min(MAX_RETRY) };
            if self.refuse_until(&mut requests, tokio::time::sleep(retry)).await.is_none() {
                return;
            }
        }
    }

    /// Waits for `work`, and refuses every request meanwhile. `None` if there will be no more.
    async fn refuse_until<T>(&self, requests: &mut Requests, work: impl Future<Output = T>) -> Option<T> {
        tokio::pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return Some(done),
                request = requests.recv() => self.refuse(request?),
            }
        }
    }

    /// Answers a request that cannot be served for want of a broker. Every delivery goes back to the core.
    fn refuse(&self, request: Request) {
        match request {
            Request::Arbitrate(delivery) => self.tell(Event::Arbitrated(delivery, ArbitrationResult::NoBroker)),
            Request::Send(delivery) => self.give_back(delivery, "there is no connection to the broker"),
            Request::Reload(home) => {
                log_reload(&home);
                self.shared.reset(home, States::default());
            }
            _ => {}
        }
    }

    /// Returns a result to the core as not sent. `why` is for the log.
    fn give_back(&self, mut delivery: Delivery, why: &str) {
        let Delivery { report, home, .. } = &mut delivery;
        if report.acts() {
            tracing::warn!("{} command(s) not sent: {why}", report.commands.len());
            report.settle(home, std::iter::repeat(Status::Offline));
        } else {
            report.refuse(home, Status::Offline);
        }
        self.tell(Event::Settled { delivery, is_cut_off: false });
    }

    fn tell(&self, event: Event) {
        self.events.send(event).ok();
    }
}
