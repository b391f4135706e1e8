//! What an app asks of Home Assistant's Supervisor.

use std::net::IpAddr;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use ureq::tls::RootCerts;

use super::AppError;
use crate::settings::{Broker, Secret};
use crate::util::http;

const TIMEOUT: Duration = Duration::from_secs(30);

/// How to reach the Supervisor.
#[derive(Debug, Clone)]
pub struct Supervisor {
    /// Its address.
    pub url: String,
    /// The token that it has given the app.
    pub token: Secret,
}

#[derive(Deserialize)]
struct Mqtt {
    host: String,
    port: u16,
    #[serde(default)]
    ssl: bool,
    username: Option<String>,
    password: Option<String>,
}

impl Supervisor {
    /// The broker that another app offers, with a login.
    pub(super) fn broker(&self) -> Result<Broker, AppError> {
        let Mqtt { host, port, ssl, username, password } =
            self.ask("/services/mqtt", "", None).map_err(|fault| match fault {
                AppError::Refused(_, 400) => AppError::NoBroker,
                other => other,
            })?;
        let login = username.map(|name| (name, Secret(password.unwrap_or_default())));
        Ok(Broker { host, port, tls: ssl, ca_file: None, login })
    }

    /// The address from which Home Assistant connects to apps.
    pub(super) fn home_assistant(&self) -> Result<IpAddr, AppError> {
        self.ask("/core/info", "/ip_address", None)
    }

    /// Its own addresses, from which it passes on requests for the page.
    pub(super) fn addresses(&self) -> Result<Vec<IpAddr>, AppError> {
        let found = url::Url::parse(&self.url).map_err(std::io::Error::other).and_then(|url| url.socket_addrs(|| None));
        Ok(found.map_err(AppError::Address)?.iter().map(std::net::SocketAddr::ip).collect())
    }

    /// Has Home Assistant offer the user the Wyoming server at this port.
    pub(super) fn announce(&self, port: u16) -> Result<(), AppError> {
        let host: String = self.ask("/addons/self/info", "/hostname", None)?;
        let message = json!({ "service": "wyoming", "config": { "uri": format!("tcp://{host}:{port}") } });
        self.ask::<Json>("/discovery", "", Some(message)).map(drop)
    }

    /// Gets `path`, or posts `body` to it, and returns the part of the answer's data at the JSON `pointer`. No error
    /// quotes the answer, which may hold a password.
    fn ask<T: DeserializeOwned>(&self, path: &'static str, pointer: &str, body: Option<Json>) -> Result<T, AppError> {
        let url = self.url.trim_end_matches('/').to_owned() + path;
        let sent = http::request(&url, &self.token.0, body.as_ref(), RootCerts::PlatformVerifier, TIMEOUT);
        let (status, text) = sent.map_err(AppError::Unreachable)?;
        if status >= 400 {
            return Err(AppError::Refused(path, status));
        }
        let answer: Json = serde_json::from_str(&text).unwrap_or_default();
        answer["data"].pointer(pointer).and_then(|part| T::deserialize(part).ok()).ok_or(AppError::Answer(path))
    }
}
