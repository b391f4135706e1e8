//! The `[mqtt]` table: where the broker is, and the login.

use std::fmt;
use std::path::PathBuf;

use super::Secret;
use crate::document::Field;

/// How to reach the broker.
#[derive(Debug, Clone)]
pub struct Broker {
    /// A name or an address.
    pub host: String,
    /// Its TCP port.
    pub port: u16,
    /// Whether to use TLS.
    pub tls: bool,
    /// The certificate authority to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// User name and password.
    pub login: Option<(String, Secret)>,
}

/// Why a text is no broker's address. It is not quoted, since it may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum AddressFault {
    /// It is no MQTT URL.
    #[error("must look like mqtt://host:1883 or mqtts://host:8883")]
    Form,
    /// It has a login in it.
    #[error("must not hold a login; use `username` and `password_file`")]
    Login,
}

impl Broker {
    /// The broker at `url`, with no login.
    pub fn at(url: &str) -> Result<Self, AddressFault> {
        // Not left to the parser: after a bare `/`, `?` or `#` in a password, it takes the login for the host.
        if url.contains('@') {
            return Err(AddressFault::Login);
        }
        let url =
            url::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "mqtt" | "mqtts") && url.path().len() <= 1);
        let url = url.ok_or(AddressFault::Form)?;
        let host = url.host_str().ok_or(AddressFault::Form)?.trim_matches(['[', ']']);
        let tls = url.scheme() == "mqtts";
        let port = url.port().unwrap_or(if tls { 8883 } else { 1883 });
        Ok(Self { host: host.to_lowercase(), tls, ..Self::local(port) })
    }

    /// A broker on this machine, with no login.
    pub fn local(port: u16) -> Self {
        Self { host: "127.0.0.1".to_owned(), port, tls: false, ca_file: None, login: None }
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let host = if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        write!(f, "{}://{host}:{}", if self.tls { "mqtts" } else { "mqtt" }, self.port)
    }
}

pub(super) fn read_broker(table: Option<Field>) -> Option<Broker> {
    let Some(table) = table else { return Some(Broker::local(1883)) };
    let [url, username, password_file, ca_file] = table.fields(["url", "username", "password_file", "ca_file"]);
    let path = |field: &Field| Some(table.folder().join(field.exact_text()?));
    let password = password_file.as_ref().and_then(Secret::of_file);
    let login = match (username, password_file) {
        (Some(username), _) => Some((username.exact_text()?.to_owned(), password.unwrap_or_default())),
        (None, field) => field.and_then(|field| field.refuse("`password_file` needs a `username`")),
    };
    let address = match url {
        Some(field) => Broker::at(&field.text()?).map_or_else(|fault| field.refuse(format!("`url` {fault}")), Some)?,
        None => Broker::local(1883),
    };
    let broker = Broker { login, ca_file: ca_file.as_ref().and_then(path), ..address };
    match ca_file {
        Some(field) if !broker.tls => field.refuse("`ca_file` needs a `url` that starts with mqtts://"),
        _ => Some(broker),
    }
}
