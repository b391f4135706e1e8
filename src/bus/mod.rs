//! MQTT: keeps the unit connected and announced, and delivers its commands at once or not at all.

pub(crate) mod connection;
mod discovery;
mod outbox;
mod topics;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rumqttc::Publish;
use tokio::sync::mpsc::Receiver;
use tokio::time::Instant;

use self::connection::{ACK_LIMIT, Connection, LinkError, message};
pub use self::outbox::Delivery;
pub use self::topics::Topics;
use crate::settings::Broker;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);

/// The unit's side of the broker.
pub struct Bus {
    /// Where to connect.
    pub broker: Broker,
    /// Its topics.
    pub topics: Topics,
    /// The name of its room, which Home Assistant is offered as its area.
    pub area: Option<String>,
    /// Set from `mute/set`.
    pub muted: Arc<AtomicBool>,
}

impl Bus {
    /// Runs until `deliveries` closes. `on_first_try` is called when the first attempt to connect has ended, either way.
    pub async fn run(self, mut deliveries: Receiver<Delivery>, on_first_try: impl FnOnce()) {
        let mut on_first_try = Some(on_first_try);
        let (mut retry, mut last_fault) = (FIRST_RETRY, String::new());
        loop {
            let Some(connected) = refusing(&mut deliveries, self.connect()).await else { return };
            on_first_try.take().into_iter().for_each(|call| call());
            let began = Instant::now();
            let fault = match connected {
                Ok(connection) => {
                    tracing::info!("connected to {}", self.broker);
                    last_fault.clear();
                    let Err(fault) = self.serve(connection, &mut deliveries).await else { return };
                    format!("lost the broker at {}: {fault}", self.broker)
                }
                Err(fault) => format!("cannot reach the broker at {}: {fault}", self.broker),
            };
            if fault != last_fault {
                tracing::error!("{fault}. No command is sent until it is back; retrying");
                last_fault = fault;
            }
            // A connection that drops at once, as when two units share a name, backs off like one that fails.
            retry = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { (retry * 2).min(LAST_RETRY) };
            if refusing(&mut deliveries, tokio::time::sleep(retry)).await.is_none() {
                return;
            }
        }
    }

    async fn connect(&self) -> Result<Connection, LinkError> {
        let will = message(&self.topics.status, "offline", true);
        let mut connection = Connection::open(&self.broker, &format!("sayso-{}", self.topics.unit), Some(will)).await?;
        connection.subscribe(&self.topics.mute_set).await?;
        connection.subscribe(discovery::BIRTH_TOPIC).await?;
        connection.publish(&self.announcements()).await?;
        Ok(connection)
    }

    fn announcements(&self) -> [Publish; 3] {
        [
            discovery::announcement(&self.topics, self.area.as_deref()),
            self.mute_state(),
            message(&self.topics.status, "online", true),
        ]
    }

    fn mute_state(&self) -> Publish {
        message(&self.topics.mute, if self.muted.load(Relaxed) { "ON" } else { "OFF" }, true)
    }

    async fn serve(&self, mut connection: Connection, deliveries: &mut Receiver<Delivery>) -> Result<(), LinkError> {
        loop {
            tokio::select! {
                delivery = deliveries.recv() => {
                    let Some(delivery) = delivery else {
                        connection.publish(&[message(&self.topics.status, "offline", true)]).await?;
                        return connection.close().await;
                    };
                    self.deliver(&mut connection, vec![delivery], deliveries).await?;
                }
                packet = connection.ready() => {
                    if let Some(incoming) = connection.receive(packet?).await? {
                        connection.publish(&self.respond(&incoming)).await?;
                    }
                }
            }
        }
    }

    /// Publishes what is waiting, and whatever joins it meanwhile.
    async fn deliver(
        &self,
        connection: &mut Connection,
        mut waiting: Vec<Delivery>,
        deliveries: &mut Receiver<Delivery>,
    ) -> Result<(), LinkError> {
        loop {
            waiting.extend(std::iter::from_fn(|| deliveries.try_recv().ok()));
            let Some(delivery) = outbox::take_next(&mut waiting) else { return Ok(()) };
            if delivery.reached.elapsed() > ACK_LIMIT {
                delivery.refuse("they would have been late");
            } else if let Err(fault) = connection.publish(&self.topics.messages(&delivery.report)).await {
                waiting
                    .into_iter()
                    .chain([delivery])
                    .for_each(|lost| lost.refuse("the broker did not acknowledge them"));
                return Err(fault);
            }
        }
    }

    fn respond(&self, incoming: &Publish) -> Vec<Publish> {
        let says = |word: &str| incoming.payload.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        match incoming.topic.as_str() {
            // A retained "OFF" is an old wish, and must not unmute the unit at every reconnection.
            _ if incoming.retain => Vec::new(),
            discovery::BIRTH_TOPIC if says("online") => self.announcements().into(),
            topic if topic == self.topics.mute_set && (says("on") || says("off")) => {
                self.muted.store(says("on"), Relaxed);
                vec![self.mute_state()]
            }
            _ => Vec::new(),
        }
    }
}

/// Waits for `work`, and refuses every delivery meanwhile. `None` if there will be no more deliveries.
async fn refusing<T>(deliveries: &mut Receiver<Delivery>, work: impl Future<Output = T>) -> Option<T> {
    tokio::pin!(work);
    loop {
        tokio::select! {
            done = &mut work => return Some(done),
            delivery = deliveries.recv() => delivery?.refuse("there is no connection to the broker"),
        }
    }
}
