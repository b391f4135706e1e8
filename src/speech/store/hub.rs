//! Asks Hugging Face, or the mirror that `HF_ENDPOINT` names, for a file.
//!
//! Any part of a URL but its origin may hold a password or a token, so no more than that is ever shown.

use std::time::Duration;

use ureq::http::Response;
use ureq::tls::RootCerts;
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};
use url::Url;

use super::checksum::Checksum;
use crate::speech::error::{HubFault, ModelError};

/// Seconds without a byte after which a download has stalled, unless `HF_HUB_DOWNLOAD_TIMEOUT` gives others.
const STALL_SECONDS: u32 = 45;
const CONNECT_LIMIT: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 10;

impl From<ureq::Error> for HubFault {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::StatusCode(status) => Self::Status(status),
            // The messages of these quote addresses and headers.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => Self::Redirect,
            ureq::Error::Protocol(_) => Self::NotHttp,
            other => Self::Network(other),
        }
    }
}

/// A file that has begun to arrive.
pub struct Reply {
    pub body: Body,
    /// Whether the body starts at the byte that was asked for. A server may send the whole file instead.
    pub is_partial: bool,
}

pub struct Hub {
    agent: Agent,
    endpoint: Url,
}

impl Hub {
    pub fn from_environment() -> Result<Self, ModelError> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let endpoint = Url::parse(variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co")).ok();
        // After a bare `/`, `?` or `#` in a password, what stands before it would pass for the host, and be shown.
        let is_unambiguous = |url: &Url| !url[url::Position::BeforePath..].contains('@');
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https") && is_unambiguous(url));
        let stall =
            variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok()).unwrap_or(STALL_SECONDS);
        let config = Agent::config_builder()
            .tls_config(crate::util::tls::for_http(RootCerts::PlatformVerifier))
            .timeout_connect(Some(CONNECT_LIMIT))
            .timeout_per_read(Some(Duration::from_secs(stall.into())))
            // The checksum of a large file comes with the redirect, so we follow those ourselves.
            .max_redirects(0);
        Ok(Self { agent: config.build().new_agent(), endpoint: endpoint.ok_or(ModelError::Endpoint)? })
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }

    /// The checksum of the file, if the hub gives one. Some mirrors do so only in answer to HEAD.
    pub fn checksum(&self, repository: &str, revision: &str, file: &str) -> Result<Option<Checksum>, HubFault> {
        let url = self.url(repository, revision, file);
        match follow(url, |url| self.agent.head(url), |response| stated_checksum(response).is_some()) {
            Err(HubFault::Status(_)) => Ok(None),
            response => Ok(stated_checksum(&response?)),
        }
    }

    /// Asks for the file from byte `start` on.
    pub fn get(&self, repository: &str, revision: &str, file: &str, start: u64) -> Result<Reply, HubFault> {
        let request = |url: &str| match start {
            0 => self.agent.get(url),
            _ => self.agent.get(url).header("Range", format!("bytes={start}-")),
        };
        let response = follow(self.url(repository, revision, file), request, |_| false)?;
        Ok(Reply { is_partial: response.status() == 206, body: response.into_body() })
    }

    fn url(&self, repository: &str, revision: &str, file: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.set_path(&format!("{}/{repository}/resolve/{revision}/{file}", self.endpoint.path().trim_end_matches('/')));
        url
    }
}

/// Follows redirects to their end, or to a response that `is_enough`.
fn follow(
    mut url: Url,
    request: impl Fn(&str) -> RequestBuilder<WithoutBody>,
    is_enough: impl Fn(&Response<Body>) -> bool,
) -> Result<Response<Body>, HubFault> {
    for _ in 0..=MAX_REDIRECTS {
        let response = request(url.as_str()).call()?;
        if !response.status().is_redirection() || is_enough(&response) {
            return Ok(response);
        }
        // A relative address keeps the endpoint's login, and an absolute one does not.
        url = header(&response, "Location").and_then(|to| url.join(to).ok()).ok_or(HubFault::Redirect)?;
    }
    Err(HubFault::Redirect)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The checksum in a response's headers. Only the hub's own ETags are checksums, and it sends `X-Repo-Commit` with
/// them. A CDN's ETag may merely look like one.
fn stated_checksum(response: &Response<Body>) -> Option<Checksum> {
    let own_tag = header(response, "X-Repo-Commit").and(header(response, "ETag"));
    Checksum::parse(header(response, "X-Linked-ETag").or(own_tag.filter(|_| response.status().is_success()))?)
}
