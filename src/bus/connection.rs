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
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsConnector;

use crate::settings::Broker;

/// A publish that is not acknowledged in this time has failed.
pub const ACK_LIMIT: Duration = Duration::from_secs(2);
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const FAREWELL_LIMIT: Duration = Duration::from_millis(300);
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The largest packet either way, in bytes.
const MAX_PACKET: usize = 16 << 20;
/// The fixed header of any packet over 2 MB, in bytes.
const LONGEST_HEADER: usize = 5;
/// Publishes that may await their acknowledgement at once.
const IN_FLIGHT: usize = 100;

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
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
    Tls(#[from] crate::tls::TlsError),
}

impl From<rumqttc::StateError> for LinkError {
    fn from(error: rumqttc::StateError) -> Self {
        Self::Protocol(Box::new(error))
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    state: MqttState,
    incoming: BytesMut,
    /// What is left of a message that is too large, in bytes.
    to_skip: usize,
    /// Messages that came while we waited for an acknowledgement.
    received: std::collections::VecDeque<Publish>,
    next_ping: Instant,
}

/// A message at least once.
pub fn message(topic: impl Into<String>, payload: impl Into<Vec<u8>>, retain: bool) -> Publish {
    Publish { retain, ..Publish::new(topic, QoS::AtLeastOnce, payload) }
}

impl Connection {
    pub async fn open(broker: &Broker, client_id: &str, will: Option<Publish>) -> Result<Self, LinkError> {
        let open = async {
            let socket = TcpStream::connect((broker.host.as_str(), broker.port)).await?;
            socket.set_nodelay(true)?;
            // Dropping the socket then resets it, and discards whatever was not yet delivered.
            socket.set_zero_linger()?;
            let stream: Box<dyn Stream> = if broker.tls {
                let (config, name) = crate::tls::client(&broker.host, broker.ca_file.as_deref())?;
                Box::new(TlsConnector::from(config).connect(name, socket).await.map_err(crate::tls::explain)?)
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
            };
            let mut connect = Connect::new(client_id);
            connect.keep_alive = KEEP_ALIVE.as_secs() as u16;
            connect.last_will = will.map(|will| LastWill::new(will.topic, will.payload, will.qos, will.retain));
            connect.login = broker.login.as_ref().map(|(username, password)| Login::new(username, &password.0));
            connection.write(Packet::Connect(connect)).await?;
            match connection.read().await? {
                Packet::ConnAck(ack) => match ack.code {
                    ConnectReturnCode::Success => Ok(connection),
                    ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized => Err(LinkError::Login),
                    other => Err(LinkError::Refused(other)),
                },
                _ => Err(LinkError::Closed),
            }
        };
        timeout(CONNECT_LIMIT, open).await.map_err(|_| LinkError::Timeout(CONNECT_LIMIT))?
    }

    pub async fn subscribe(&mut self, topics: impl IntoIterator<Item = &str>) -> Result<(), LinkError> {
        let filters: Vec<_> =
            topics.into_iter().map(|topic| SubscribeFilter::new(topic.into(), QoS::AtMostOnce)).collect();
        for batch in filters.chunks(IN_FLIGHT) {
            self.request(Request::Subscribe(Subscribe::new_many(batch.to_vec()))).await?;
        }
        Ok(())
    }

    /// Returns once the broker has every message. After an error the connection must be dropped.
    pub async fn publish(&mut self, messages: &[Publish]) -> Result<(), LinkError> {
        let deliver = async {
            for batch in messages.chunks(IN_FLIGHT) {
                for message in batch {
                    self.request(Request::Publish(message.clone())).await?;
                }
                while self.state.inflight() > 0 {
                    let packet = self.read().await?;
                    self.handle(packet).await?;
                }
            }
            Ok(())
        };
        timeout(ACK_LIMIT, deliver).await.map_err(|_| LinkError::Timeout(ACK_LIMIT))?
    }

    /// Waits until [`Self::receive`] has something to do. It may be cancelled at any point.
    pub async fn ready(&mut self) -> Result<Option<Packet>, LinkError> {
        let wake = if self.received.is_empty() { self.next_ping } else { Instant::now() };
        tokio::select! {
            packet = self.read() => packet.map(Some),
            () = sleep_until(wake) => Ok(None),
        }
    }

    /// Deals with what [`Self::ready`] returned, and gives the next message if there is one.
    pub async fn receive(&mut self, packet: Option<Packet>) -> Result<Option<Publish>, LinkError> {
        if let Some(packet) = packet {
            self.handle(packet).await?;
        }
        if Instant::now() >= self.next_ping {
            self.next_ping = Instant::now() + KEEP_ALIVE;
            self.request(Request::PingReq(rumqttc::PingReq)).await?;
        }
        Ok(self.received.pop_front())
    }

    /// The next message, or `None` if none comes in this time.
    pub async fn next_message(&mut self, patience: Duration) -> Result<Option<Publish>, LinkError> {
        let deadline = Instant::now() + patience;
        while let Ok(packet) = tokio::time::timeout_at(deadline, self.ready()).await {
            if let Some(message) = self.receive(packet?).await? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// Says `farewell` and leaves. If the broker is slow to take it, the last will speaks for us.
    pub async fn leave(mut self, farewell: Publish) {
        if let Ok(Ok(())) = timeout(FAREWELL_LIMIT, self.publish(&[farewell])).await {
            self.write(Packet::Disconnect).await.ok();
        }
    }

    async fn handle(&mut self, packet: Packet) -> Result<(), LinkError> {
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

    async fn request(&mut self, request: Request) -> Result<(), LinkError> {
        match self.state.handle_outgoing_packet(request)? {
            Some(packet) => self.write(packet).await,
            None => Ok(()),
        }
    }

    async fn write(&mut self, packet: Packet) -> Result<(), LinkError> {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, MAX_PACKET)?;
        let write = async { self.stream.write_all(&bytes).await.and(self.stream.flush().await) };
        Ok(timeout(ACK_LIMIT, write).await.map_err(|_| LinkError::Timeout(ACK_LIMIT))??)
    }

    async fn read(&mut self) -> Result<Packet, LinkError> {
        loop {
            let dropped = self.to_skip.min(self.incoming.len());
            self.incoming.advance(dropped);
            self.to_skip -= dropped;
            match Packet::read(&mut self.incoming, MAX_PACKET) {
                Err(rumqttc::Error::InsufficientBytes(_)) => {}
                // Were the connection dropped instead, a retained message would drop it again each time.
                Err(rumqttc::Error::PayloadSizeLimitExceeded(size))
                    if self.incoming[0] >> 4 == PacketType::Publish as u8 =>
                {
                    tracing::warn!("a message is ignored: it is over the limit of {} MB", MAX_PACKET >> 20);
                    self.to_skip = LONGEST_HEADER + size;
                    continue;
                }
                other => return Ok(other?),
            }
            if self.stream.read_buf(&mut self.incoming).await? == 0 {
                return Err(LinkError::Closed);
            }
        }
    }
}
