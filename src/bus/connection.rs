//! One connection to the broker, which can be aborted so that nothing on it arrives later.
//!
//! It uses rumqttc's packets and protocol state on a socket of our own. rumqttc's event loop replays
//! publishes after a reconnection, and closes its socket gently, which lets the kernel deliver a stale command.

use std::io;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use rumqttc::{
    Connect, ConnectReturnCode, Event, LastWill, Login, MqttState, Packet, PacketType, Publish, QoS, Request,
    Subscribe, SubscribeFilter,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tokio_rustls::TlsConnector;

use super::zigbee_topics::{DEVICES, GROUPS, INFO};
use crate::settings::Broker;

/// A publish that is not acknowledged in this time has failed.
pub const ACK_LIMIT: Duration = Duration::from_secs(2);
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// How long the broker has to take our last message when we leave.
const LEAVE_LIMIT: Duration = Duration::from_millis(300);
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// In bytes a second. An acknowledgement may be queued behind a large message, so each byte that comes in extends
/// the wait by the time that it takes at this rate.
const SLOWEST_LINK: f64 = 16_000.0;
/// The most bytes in any packet, in or out. Only Zigbee2MQTT's list of devices may come in at this size.
const MAX_PACKET: usize = 16 << 20;
/// The most bytes in Zigbee2MQTT's settings, and in its list of groups.
const MAX_BRIDGE_MESSAGE: usize = 2 << 20;
/// The most bytes in an ordinary incoming message. JSON can take 70 times its size when it is parsed.
const MAX_MESSAGE: usize = 256 << 10;
/// Publishes that may await their acknowledgement at once.
const IN_FLIGHT: usize = 100;
/// The most topics in one subscription. Mosquitto drops what is over 1,000 messages in a client's queue.
pub const MAX_TOPICS: usize = 900;

/// The most bytes in an incoming message on this topic.
fn size_limit(topic: &[u8]) -> usize {
    if topic.ends_with(DEVICES.as_bytes()) {
        MAX_PACKET
    } else if topic.ends_with(INFO.as_bytes()) || topic.ends_with(GROUPS.as_bytes()) {
        MAX_BRIDGE_MESSAGE
    } else {
        MAX_MESSAGE
    }
}

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it did not answer within {} s", .0.as_secs())]
    Timeout(Duration),
    #[error("it closed the connection")]
    Closed,
    #[error("it refused the login; check `username` and `password_file`")]
    Login,
    #[error("it refused the connection: {0:?}")]
    Refused(ConnectReturnCode),
    #[error("it does not speak MQTT 3.1.1: {0}")]
    Packet(#[from] rumqttc::Error),
    #[error("{0}")]
    Protocol(Box<rumqttc::StateError>),
    #[error(transparent)]
    Tls(#[from] crate::util::tls::TlsError),
}

impl From<rumqttc::StateError> for ConnectionError {
    fn from(error: rumqttc::StateError) -> Self {
        Self::Protocol(Box::new(error))
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// An open MQTT 3.1.1 connection. Dropping it resets the socket.
pub struct Connection {
    stream: Box<dyn Stream>,
    state: MqttState,
    incoming: BytesMut,
    /// What is left of a message that is too large, in bytes.
    to_skip: usize,
    /// Messages that came while we waited for an acknowledgement.
    received: std::collections::VecDeque<Publish>,
    next_ping: Instant,
    /// Pings that the broker has yet to answer.
    open_pings: usize,
}

/// A message with QoS 1, at least once.
pub fn message(topic: impl Into<String>, payload: impl Into<Vec<u8>>, retain: bool) -> Publish {
    Publish { retain, ..Publish::new(topic, QoS::AtLeastOnce, payload) }
}

impl Connection {
    /// Connects and logs in. `will` is the last will.
    pub async fn open(broker: &Broker, client_id: &str, will: Option<Publish>) -> Result<Self, ConnectionError> {
        let open = async {
            let socket = TcpStream::connect((broker.host.as_str(), broker.port)).await?;
            socket.set_nodelay(true)?;
            // Dropping the socket then resets it, and discards whatever was not yet delivered.
            socket.set_zero_linger()?;
            let stream: Box<dyn Stream> = if broker.tls {
                let (config, name) = crate::util::tls::client(&broker.host, broker.ca_file.as_deref())?;
                Box::new(TlsConnector::from(config).connect(name, socket).await.map_err(crate::util::tls::explain)?)
            } else {
                Box::new(socket)
            };
            let state = MqttState::new(IN_FLIGHT as u16 + 1, false);
            let mut connection = Self {
                stream,
                state,
                incoming: BytesMut::new(),
                to_skip: 0,
                received: [].into(),
                next_ping: Instant::now() + KEEP_ALIVE,
                open_pings: 0,
            };
            let mut connect = Connect::new(client_id);
            connect.keep_alive = KEEP_ALIVE.as_secs() as u16;
            connect.last_will = will.map(|will| LastWill::new(will.topic, will.payload, will.qos, will.retain));
            connect.login = broker.login.as_ref().map(|(username, password)| Login::new(username, &password.0));
            connection.write(Packet::Connect(connect)).await?;
            match connection.read().await? {
                Packet::ConnAck(ack) => match ack.code {
                    ConnectReturnCode::Success => Ok(connection),
                    ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized => {
                        Err(ConnectionError::Login)
                    }
                    other => Err(ConnectionError::Refused(other)),
                },
                _ => Err(ConnectionError::Closed),
            }
        };
        timeout(CONNECT_LIMIT, open).await.map_err(|_| ConnectionError::Timeout(CONNECT_LIMIT))?
    }

    /// Subscribes to at most [`MAX_TOPICS`] topics. Their retained messages have come when it returns.
    pub async fn subscribe(&mut self, topics: impl IntoIterator<Item = &str>) -> Result<(), ConnectionError> {
        let filters = topics.into_iter().map(|topic| SubscribeFilter::new(topic.into(), QoS::AtMostOnce));
        self.request(Request::Subscribe(Subscribe::new_many(filters))).await?;
        self.probe().await
    }

    /// Returns once the broker has answered a ping. Commands wait for this, since a frozen broker would deliver them
    /// late.
    pub async fn probe(&mut self) -> Result<(), ConnectionError> {
        self.ping().await?;
        self.wait_until(|connection| connection.open_pings == 0).await
    }

    /// Returns once the broker has every message. After an error the connection must be dropped.
    pub async fn publish(&mut self, messages: &[Publish]) -> Result<(), ConnectionError> {
        for batch in messages.chunks(IN_FLIGHT) {
            for message in batch {
                self.request(Request::Publish(message.clone())).await?;
            }
            self.wait_until(|connection| connection.state.inflight() == 0).await?;
        }
        Ok(())
    }

    /// Handles incoming packets until `is_done`, or fails after [`ACK_LIMIT`].
    async fn wait_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), ConnectionError> {
        let mut deadline = Instant::now() + ACK_LIMIT;
        while !is_done(self) {
            if let Some(packet) = self.parse()? {
                self.handle(packet).await?;
                continue;
            }
            let bytes = timeout_at(deadline, self.fill()).await.map_err(|_| ConnectionError::Timeout(ACK_LIMIT))??;
            deadline =
                (deadline + Duration::from_secs_f64(bytes as f64 / SLOWEST_LINK)).min(Instant::now() + ACK_LIMIT);
            self.keep_alive().await?;
        }
        Ok(())
    }

    async fn ping(&mut self) -> Result<(), ConnectionError> {
        self.open_pings += 1;
        self.next_ping = Instant::now() + KEEP_ALIVE;
        self.write(Packet::PingReq).await
    }

    async fn keep_alive(&mut self) -> Result<(), ConnectionError> {
        if Instant::now() >= self.next_ping { self.ping().await } else { Ok(()) }
    }

    /// Waits until [`Self::receive`] has something to do. It may be cancelled at any point.
    pub async fn ready(&mut self) -> Result<Option<Packet>, ConnectionError> {
        let wake = if self.received.is_empty() { self.next_ping } else { Instant::now() };
        tokio::select! {
            packet = self.read() => packet.map(Some),
            () = sleep_until(wake) => Ok(None),
        }
    }

    /// Deals with what [`Self::ready`] returned, and gives the next message if there is one.
    pub async fn receive(&mut self, packet: Option<Packet>) -> Result<Option<Publish>, ConnectionError> {
        if let Some(packet) = packet {
            self.handle(packet).await?;
        }
        self.keep_alive().await?;
        Ok(self.received.pop_front())
    }

    /// The next message, or `None` if none comes in this time.
    pub async fn next_message(&mut self, limit: Duration) -> Result<Option<Publish>, ConnectionError> {
        let deadline = Instant::now() + limit;
        while let Ok(packet) = timeout_at(deadline, self.ready()).await {
            if let Some(message) = self.receive(packet?).await? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// Publishes `last_message` and disconnects. If the broker is slow to take it, the last will is left to do that.
    pub async fn leave(mut self, last_message: Publish) {
        if let Ok(Ok(())) = timeout(LEAVE_LIMIT, self.publish(&[last_message])).await {
            self.write(Packet::Disconnect).await.ok();
        }
    }

    /// Passes a packet to the protocol state, queues the message in it, and sends the answer that it needs.
    async fn handle(&mut self, packet: Packet) -> Result<(), ConnectionError> {
        if packet == Packet::PingResp {
            self.open_pings = self.open_pings.saturating_sub(1);
        }
        let answer = self.state.handle_incoming_packet(packet)?;
        for event in self.state.events.drain(..) {
            if let Event::Incoming(Packet::Publish(message)) = event {
                self.received.push_back(message);
            }
        }
        match answer {
            Some(packet) => self.write(packet).await,
            None => Ok(()),
        }
    }

    async fn request(&mut self, request: Request) -> Result<(), ConnectionError> {
        match self.state.handle_outgoing_packet(request)? {
            Some(packet) => self.write(packet).await,
            None => Ok(()),
        }
    }

    async fn write(&mut self, packet: Packet) -> Result<(), ConnectionError> {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, MAX_PACKET)?;
        let write = async { self.stream.write_all(&bytes).await.and(self.stream.flush().await) };
        Ok(timeout(ACK_LIMIT, write).await.map_err(|_| ConnectionError::Timeout(ACK_LIMIT))??)
    }

    async fn read(&mut self) -> Result<Packet, ConnectionError> {
        loop {
            match self.parse()? {
                Some(packet) => return Ok(packet),
                None => self.fill().await?,
            };
        }
    }

    /// Reads more bytes, and returns how many.
    async fn fill(&mut self) -> Result<usize, ConnectionError> {
        if self.incoming.len() == self.incoming.capacity() {
            self.incoming.reserve(16 << 10);
        }
        match self.stream.read_buf(&mut self.incoming).await? {
            0 => Err(ConnectionError::Closed),
            count => Ok(count),
        }
    }

    /// The next packet, if all of it has come. A message over its topic's limit is skipped as it comes.
    /// Were the connection dropped instead, a retained message would drop it again each time.
    fn parse(&mut self) -> Result<Option<Packet>, ConnectionError> {
        loop {
            let dropped = self.to_skip.min(self.incoming.len());
            self.incoming.advance(dropped);
            self.to_skip -= dropped;
            let size = match Packet::read(&mut self.incoming, MAX_MESSAGE) {
                Err(rumqttc::Error::InsufficientBytes(_)) => return Ok(None),
                Err(rumqttc::Error::PayloadSizeLimitExceeded(size))
                    if self.incoming[0] >> 4 == PacketType::Publish as u8 =>
                {
                    size
                }
                other => return Ok(Some(other?)),
            };
            // The fixed header is the type, and the size at 7 bits a byte. The topic follows, after its length.
            let header = 2 + size.ilog2() as usize / 7;
            let Some((length, rest)) = self.incoming[header..].split_first_chunk() else { return Ok(None) };
            let Some(topic) = rest.get(..u16::from_be_bytes(*length).into()) else { return Ok(None) };
            let limit = size_limit(topic);
            if size > limit {
                let topic = String::from_utf8_lossy(topic);
                tracing::warn!("a message on {topic:?} is ignored: it is over the limit of {} kB", limit >> 10);
                self.to_skip = header + size;
            } else if self.incoming.len() < header + size {
                self.incoming.reserve(header + size - self.incoming.len());
                return Ok(None);
            } else {
                let packet = Packet::read(&mut self.incoming, limit)?;
                // The large buffer is then freed with the message.
                self.incoming = BytesMut::from(&self.incoming[..]);
                return Ok(Some(packet));
            }
        }
    }
}
