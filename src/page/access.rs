//! Who may use the page.
//!
//! A login gives a token, which the page sends as a header. A cookie would not do: browsers send it with other sites'
//! requests, and to every other port of the same host.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};

use super::error::PageError;
use crate::settings::Access;
use crate::util::lock;

/// The most logins. A further one ends the oldest.
const MAX_SESSIONS: usize = 32;
/// After a wrong password, no other is looked at for this long.
const PENALTY: Duration = Duration::from_secs(1);

/// Checks logins and requests.
pub struct Gate {
    access: Access,
    /// The hashes of the tokens that have been given out.
    sessions: Mutex<VecDeque<Vec<u8>>>,
    last_failure: Mutex<Option<Instant>>,
}

/// Secrets are compared by their hashes, so the time that it takes tells nothing about them.
fn hash(secret: &str) -> Vec<u8> {
    digest(&SHA256, secret.as_bytes()).as_ref().to_vec()
}

impl Gate {
    pub fn new(access: Access) -> Self {
        Self { access, sessions: Mutex::default(), last_failure: Mutex::default() }
    }

    /// Whether Home Assistant shows the page in a frame of its own.
    pub fn is_ingress(&self) -> bool {
        matches!(self.access, Access::Ingress(_))
    }

    /// Whether `peer` may connect at all.
    pub fn admits(&self, peer: IpAddr) -> bool {
        match &self.access {
            Access::Password(_) => true,
            Access::Ingress(supervisor) => supervisor.contains(&peer.to_canonical()),
        }
    }

    /// A new token, if the password is right.
    pub fn log_in(&self, given: &str) -> Result<String, PageError> {
        let mut last_failure = lock(&self.last_failure);
        if last_failure.is_some_and(|at| at.elapsed() < PENALTY) {
            return Err(PageError::TooSoon);
        }
        if !matches!(&self.access, Access::Password(password) if hash(password.0.trim()) == hash(given.trim())) {
            *last_failure = Some(Instant::now());
            return Err(PageError::WrongPassword);
        }
        let token = random_token().ok_or(PageError::Failed)?;
        let mut sessions = lock(&self.sessions);
        sessions.push_front(hash(&token));
        sessions.truncate(MAX_SESSIONS);
        Ok(token)
    }

    /// Ends the login that a request belongs to.
    pub fn log_out(&self, headers: &HeaderMap) {
        let token = token_hash(headers);
        lock(&self.sessions).retain(|session| *session != token);
    }

    /// Refuses a request that has no login.
    pub fn check_login(&self, headers: &HeaderMap) -> Result<(), PageError> {
        let is_known = self.is_ingress() || lock(&self.sessions).contains(&token_hash(headers));
        if is_known { Ok(()) } else { Err(PageError::NoLogin) }
    }
}

/// 128 random bits, in hexadecimal.
fn random_token() -> Option<String> {
    let bytes: [u8; 16] = generate(&SystemRandom::new()).ok()?.expose();
    Some(format!("{:032x}", u128::from_le_bytes(bytes)))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn token_hash(headers: &HeaderMap) -> Vec<u8> {
    hash(header(headers, "authorization").and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default())
}

/// Refuses what a browser sends on behalf of another site. Over plain HTTP, browsers send only `Origin`.
pub fn check_site(headers: &HeaderMap) -> Result<(), PageError> {
    let is_own_host = |origin: &str| {
        let host = origin.split_once("://").map(|(_, host)| host);
        host.is_some() && ["host", "x-forwarded-host"].iter().any(|name| header(headers, name) == host)
    };
    let is_own = match header(headers, "sec-fetch-site") {
        Some(site) => matches!(site, "same-origin" | "none"),
        None => header(headers, "origin").is_none_or(is_own_host),
    };
    if is_own { Ok(()) } else { Err(PageError::CrossSite) }
}
