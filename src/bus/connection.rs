//! One connection to the broker, which can be aborted so that nothing on it arrives later.
//!
//! It uses rumqttc's packets and protocol state on a socket of our own. rumqttc's event loop replays
//! publishes after a reconnection, and closes its socket gently, which lets the kernel deliver a stale command.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use rumqttc::{
    Connect, ConnectReturnCode, Event, LastWill, Login, MqttState, Packet, Publish, QoS, Request, Subscribe,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::settings::Broker;

/// A publish that is not acknowledged in this time has failed.
pub const ACK_LIMIT: Duration = Duration::from_secs(2);
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The largest packet either way, in bytes.
const MAX_PACKET: usize = 16 << 20;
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
    #[error("TLS cannot be set up: {0}")]
    Tls(String),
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
                let name =
                    ServerName::try_from(broker.host.clone()).map_err(|error| LinkError::Tls(error.to_string()))?;
                Box::new(TlsConnector::from(Arc::new(tls_config(broker)?)).connect(name, socket).await?)
            } else {
                Box::new(socket)
            };
            let state = MqttState::new(IN_FLIGHT as u16 + 1, false);
            let mut connection = Self {
                stream,
                state,
                incoming: BytesMut::new(),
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

    pub async fn subscribe(&mut self, topic: &str) -> Result<(), LinkError> {
        self.request(Request::Subscribe(Subscribe::new(topic, QoS::AtMostOnce))).await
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

    /// Leaves without the last will.
    pub async fn close(mut self) -> Result<(), LinkError> {
        self.write(Packet::Disconnect).await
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
            match Packet::read(&mut self.incoming, MAX_PACKET) {
                Err(rumqttc::Error::InsufficientBytes(_)) => {}
                other => return Ok(other?),
            }
            if self.stream.read_buf(&mut self.incoming).await? == 0 {
                return Err(LinkError::Closed);
            }
        }
    }
}

fn tls_config(broker: &Broker) -> Result<ClientConfig, LinkError> {
    let tls_fault = |error: tokio_rustls::rustls::Error| LinkError::Tls(error.to_string());
    #[expect(deprecated, reason = "the other provider is a large C build, too slow to compile on a Pi")]
    let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(tls_fault)?;
    let Some(path) = &broker.ca_file else {
        return Ok(builder.with_platform_verifier().map_err(tls_fault)?.with_no_client_auth());
    };
    let fault = |cause: &dyn ToString| LinkError::Tls(format!("{}: {}", path.display(), cause.to_string()));
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path).map_err(|error| fault(&error))? {
        roots.add(certificate.map_err(|error| fault(&error))?).map_err(|error| fault(&error))?;
    }
    if roots.is_empty() {
        return Err(fault(&"it holds no PEM certificate"));
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
