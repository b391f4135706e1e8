//! Home Assistant's WebSocket API, and the one REST resource that has no command there.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tokio_rustls::rustls::{ClientConnection, StreamOwned};
use tungstenite::{Message, WebSocket};
use ureq::tls::{PemItem, RootCerts};
use url::Url;

use crate::settings::Secret;
use crate::util::http;
use crate::util::tls::{self, TlsError};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Why Home Assistant gave no answer.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum ClientError {
    #[error("the address must look like http://homeassistant.local:8123, with no login in it")]
    Address,
    #[error("cannot reach Home Assistant at {0}: {1}")]
    Unreachable(String, String),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error("Home Assistant refused the token; make a long-lived one in your profile, under Security")]
    Token,
    #[error("Home Assistant wants the token of an administrator for this")]
    NotAdmin,
    #[error("Home Assistant refused `{0}`: {1}")]
    Refused(String, String),
    #[error("Home Assistant's answer to `{0}` has an unknown form: {1}")]
    Answer(String, serde_json::Error),
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// A connection that has logged in.
pub struct Client {
    origin: String,
    /// The URL that the paths of REST resources are added to.
    api: String,
    token: Secret,
    ca_file: Option<PathBuf>,
    socket: WebSocket<Box<dyn Stream>>,
    /// The connection under `socket`, for setting its read timeout.
    tcp: TcpStream,
    last_id: u64,
}

impl Client {
    /// Connects to the `address` that a browser shows. `ca_file` is trusted in place of the system's authorities.
    pub fn connect(address: &str, token: Secret, ca_file: Option<PathBuf>) -> Result<Self, ClientError> {
        Self::open(address, ["", "/api/websocket"], token, ca_file)
    }

    /// Connects through the Supervisor at `address`, as an app does.
    pub fn through_supervisor(address: &str, token: Secret) -> Result<Self, ClientError> {
        Self::open(address, ["/core", "/core/websocket"], token, None)
    }

    fn open(
        address: &str,
        [api, websocket]: [&str; 2],
        token: Secret,
        ca_file: Option<PathBuf>,
    ) -> Result<Self, ClientError> {
        let address = address.trim();
        let url = Url::parse(&if address.contains("://") { address.to_owned() } else { format!("http://{address}") });
        // After a bare `/`, `?` or `#` in a password, the parser would take the login for the host.
        let mut url = url.ok().filter(|_| !address.contains('@')).ok_or(ClientError::Address)?;
        let is_tls = match url.scheme() {
            "http" | "ws" => false,
            "https" | "wss" => true,
            _ => return Err(ClientError::Address),
        };
        url.set_scheme(if is_tls { "https" } else { "http" }).map_err(|()| ClientError::Address)?;
        let origin = url.origin().ascii_serialization();
        let unreachable = |cause: &dyn ToString| ClientError::Unreachable(origin.clone(), cause.to_string());
        let host = url.host_str().ok_or(ClientError::Address)?.trim_matches(['[', ']']);
        let mut socket =
            open_socket(host, url.port_or_known_default().unwrap_or_default()).map_err(|error| unreachable(&error))?;
        let tcp = socket.try_clone().map_err(|error| unreachable(&error))?;
        let stream: Box<dyn Stream> = if is_tls {
            let (config, name) = tls::client(host, ca_file.as_deref())?;
            let mut connection = ClientConnection::new(config, name).map_err(TlsError::from)?;
            connection.complete_io(&mut socket).map_err(|error| unreachable(&tls::explain(error)))?;
            Box::new(StreamOwned::new(connection, socket))
        } else {
            Box::new(socket)
        };
        let endpoint = format!("{}{websocket}", origin.replacen("http", "ws", 1));
        let (socket, _) = tungstenite::client(endpoint, stream).map_err(|error| unreachable(&error))?;

        let mut client = Self { api: format!("{origin}{api}"), origin, token, ca_file, socket, tcp, last_id: 0 };
        client.receive(|message| message["type"] == "auth_required")?;
        client.send(&json!({ "type": "auth", "access_token": client.token.0 }))?;
        if client.receive(|_| true)?["type"] == "auth_ok" { Ok(client) } else { Err(ClientError::Token) }
    }

    fn unreachable(&self, cause: impl ToString) -> ClientError {
        ClientError::Unreachable(self.origin.clone(), cause.to_string())
    }

    fn send(&mut self, message: &Json) -> Result<(), ClientError> {
        self.socket.send(Message::text(message.to_string())).map_err(|error| self.unreachable(error))
    }

    fn receive(&mut self, is_awaited: impl Fn(&Json) -> bool) -> Result<Json, ClientError> {
        loop {
            let message = self.socket.read().map_err(|error| self.unreachable(error))?;
            if let Some(json) = serde_json::from_slice(&message.into_data()).ok().filter(&is_awaited) {
                return Ok(json);
            }
        }
    }

    /// Sends the command `name` with the keys of `arguments`, and returns its result.
    pub fn command<T: DeserializeOwned>(&mut self, name: &str, mut arguments: Json) -> Result<T, ClientError> {
        self.last_id += 1;
        let id = self.last_id;
        arguments["id"] = json!(id);
        arguments["type"] = json!(name);
        self.send(&arguments)?;
        let answer = self.receive(|message| message["id"] == id && message["type"] == "result")?;
        match answer["error"]["code"].as_str() {
            Some("unauthorized") => Err(ClientError::NotAdmin),
            Some(_) => Err(ClientError::Refused(name.to_owned(), answer["error"]["message"].to_string())),
            None => T::deserialize(&answer["result"]).map_err(|error| ClientError::Answer(name.to_owned(), error)),
        }
    }

    /// Waits for a subscribed event. Returns false if none comes within `timeout`.
    pub fn await_event(&mut self, timeout: Duration) -> Result<bool, ClientError> {
        self.tcp.set_read_timeout(Some(timeout)).map_err(|error| self.unreachable(error))?;
        let deadline = Instant::now() + timeout;
        while Instant::now() < deadline {
            match self.socket.read() {
                Ok(Message::Text(_)) => return Ok(true),
                Ok(_) => {}
                Err(tungstenite::Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(self.unreachable(error)),
            }
        }
        Ok(false)
    }

    /// Reads the resource at `path`, or with a `body` writes it. `None` if there is none.
    pub fn rest(&self, path: &str, body: Option<&Json>) -> Result<Option<Json>, ClientError> {
        let roots = match self.ca_file.as_ref().and_then(|path| std::fs::read(path).ok()) {
            Some(pem) => RootCerts::from(ureq::tls::parse_pem(&pem).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            })),
            None => RootCerts::PlatformVerifier,
        };
        let answer = http::request(&format!("{}{path}", self.api), &self.token.0, body, roots, TIMEOUT);
        let (status, text) = answer.map_err(|error| self.unreachable(error))?;
        match status {
            200 => serde_json::from_str(&text).map_err(|error| ClientError::Answer(path.to_owned(), error)),
            404 if body.is_none() => Ok(None),
            401 | 403 => Err(ClientError::NotAdmin),
            _ => {
                // The error page of a proxy may repeat the request.
                let page = text.replace(&self.token.0, "***");
                Err(ClientError::Refused(path.to_owned(), page.chars().take(300).collect()))
            }
        }
    }
}

/// Connects to the first of the host's addresses that answers.
fn open_socket(host: &str, port: u16) -> std::io::Result<TcpStream> {
    let mut outcome = Err(std::io::ErrorKind::AddrNotAvailable.into());
    for address in (host, port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT / 6));
    }
    outcome.and_then(|socket| socket.set_read_timeout(Some(TIMEOUT)).map(|()| socket))
}
