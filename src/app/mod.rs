//! Sayso as a Home Assistant app, which sets itself up from what the Supervisor tells it.
//!
//! No login is written to the disk. Each step waits for what it needs, and logs why.

mod follow;
mod pipeline;
mod supervisor;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use self::follow::Follower;
pub use self::supervisor::Supervisor;
use crate::document::Faults;
use crate::home::Home;
use crate::import::ImportError;
use crate::import::home_assistant::ClientError;
use crate::settings::{Access, DEFAULT_AGENT, PAGE_PORT, Page, SATELLITE_PORT, Satellites, Settings};

/// The wait after a failure. It doubles while the failure stays the same.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// What the app waits for, or why it cannot start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum AppError {
    #[error("cannot reach the Supervisor: {0}")]
    Unreachable(ureq::Error),
    #[error("cannot look up the Supervisor's address: {0}")]
    Address(io::Error),
    #[error("the Supervisor refused {0} with the status {1}")]
    Refused(&'static str, u16),
    #[error("the Supervisor's answer to {0} has an unknown form")]
    Answer(&'static str),
    #[error("there is no MQTT broker; install and start the app \"Mosquitto broker\"")]
    NoBroker,
    #[error("Home Assistant is still starting")]
    Starting,
    #[error(transparent)]
    HomeAssistant(#[from] ClientError),
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error(transparent)]
    KeywordFile(#[from] Faults),
    #[error("{path}: {1}", path = .0.display())]
    File(PathBuf, io::Error),
    #[error("cannot start a thread: {0}")]
    Spawn(#[from] io::Error),
}

/// The options that `config.yaml` declares, as the user has set them.
#[derive(Deserialize)]
struct Options {
    assist: bool,
}

/// Where the app runs.
#[derive(Debug, Clone)]
pub struct App {
    /// The Supervisor that runs it.
    pub supervisor: Supervisor,
    /// Its own folder, which holds `options.json`.
    pub data: PathBuf,
    /// The keyword file, which the user can edit.
    pub home_file: PathBuf,
}

impl App {
    /// Starts following Home Assistant, and returns the unit's settings once there is a home and a broker. A keyword
    /// file from an earlier run will do, so the unit serves what it can while Home Assistant is down.
    pub fn start(&self) -> Result<Settings, AppError> {
        let path = self.data.join("options.json");
        let options = std::fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
        let Options { assist } = options.map_err(|error| AppError::File(path, error))?;
        let (broker, peer) = retry(|| Ok((self.supervisor.broker()?, self.supervisor.home_assistant()?)));

        let (app, mut follower) = (self.clone(), Follower::default());
        std::thread::Builder::new().name("import".to_owned()).spawn(move || retry(|| follower.follow(&app)))?;
        while !self.home_file.exists() {
            std::thread::sleep(FIRST_WAIT / 10);
        }
        let home = retry(|| Ok(Home::load(&self.home_file)?));
        self.announce()?;
        let access = Access::Ingress(retry(|| self.supervisor.addresses()));
        let listen = SocketAddr::from((Ipv4Addr::UNSPECIFIED, SATELLITE_PORT));
        Ok(Settings {
            home_file: Some(self.home_file.clone()),
            input: "none".to_owned(),
            agent: assist.then(|| DEFAULT_AGENT.to_owned()),
            satellites: Some(Satellites { listen, allow: vec![peer.into()], rooms: Vec::new(), zeroconf: false }),
            page: Some(Page { listen: (Ipv4Addr::UNSPECIFIED, PAGE_PORT).into(), access }),
            mute_file: Some(self.data.join("app.muted")),
            ..Settings::new("app", home, broker)
        })
    }

    /// Tells Home Assistant of the server, which it connects to only once the user has accepted it.
    fn announce(&self) -> io::Result<()> {
        let supervisor = self.supervisor.clone();
        let announce = move || retry(|| supervisor.announce(SATELLITE_PORT));
        std::thread::Builder::new().name("discovery".to_owned()).spawn(announce).map(drop)
    }
}

/// Calls `attempt` until it succeeds, waiting longer each time. Each new fault is logged once.
fn retry<T>(mut attempt: impl FnMut() -> Result<T, AppError>) -> T {
    let (mut last, mut wait) = (String::new(), FIRST_WAIT);
    loop {
        let began = std::time::Instant::now();
        let fault = match attempt() {
            Ok(done) => return done,
            Err(fault) => crate::util::redact::redact(&fault.to_string()).to_string(),
        };
        if fault != last || began.elapsed() > LONGEST_WAIT {
            tracing::warn!("{fault} (trying again)");
            last = fault;
            wait = FIRST_WAIT;
        }
        std::thread::sleep(wait);
        wait = LONGEST_WAIT.min(2 * wait);
    }
}
