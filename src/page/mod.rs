//! The unit's web page: why it did what it did, and teaching it a name or a word.
//!
//! The browser gets the static `files`, and asks `api` for JSON. `access` says who may. `requests` and `home` describe
//! what is shown. `suggestion` picks the words to teach, `teach` edits the keyword file, and `cases` saves a request
//! for `sayso eval`.
//!
//! Nothing runs unless a browser asks, so a closed page costs no CPU.

mod access;
mod api;
mod cases;
mod error;
mod home;
mod requests;
mod suggestion;
mod teach;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::access::Gate;
use crate::core::{History, Part, Shared};
use crate::settings::{Page, Settings};

/// Further connections wait, so that the page cannot use up the unit's file descriptors.
const MAX_CONNECTIONS: usize = 64;
/// A connection is closed when no request comes for this long, and in any case after its lifetime.
const IDLE: Duration = Duration::from_secs(10);
const LIFETIME: Duration = Duration::from_secs(120);
/// The wait before a port that could not be opened, or a connection that could not be accepted, is tried again.
const RETRY: Duration = Duration::from_secs(2);

/// The rest of the unit, as the page needs it.
pub struct Unit {
    name: String,
    /// The id of the microphone's room.
    room: Option<String>,
    has_microphone: bool,
    has_assist: bool,
    wake: Vec<String>,
    keyword_file: Option<PathBuf>,
    shared: Arc<Shared>,
    history: Arc<History>,
}

impl Unit {
    pub fn new(settings: &Settings, shared: Arc<Shared>, history: Arc<History>) -> Self {
        Self {
            name: settings.unit.clone(),
            room: settings.room.map(|room| settings.home[room].id.clone()),
            has_microphone: settings.input != "none",
            has_assist: settings.agent.is_some(),
            wake: settings.wake.clone(),
            keyword_file: settings.home_file.clone(),
            shared,
            history,
        }
    }
}

/// Serves the page until the process ends. A fault shows in the unit's health, and never stops it listening.
pub fn serve(page: &Page, unit: Unit) {
    let (shared, gate) = (Arc::clone(&unit.shared), Arc::new(Gate::new(page.access.clone())));
    let router = api::router(unit, Arc::clone(&gate));
    loop {
        // With one worker, the page takes at most one core from the listener.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build();
        let served = runtime.and_then(|runtime| runtime.block_on(accept(page, &router, &gate, &shared)));
        shared
            .report(Part::Page, served.err().map(|error| format!("cannot serve the page at {}: {error}", page.listen)));
        std::thread::sleep(RETRY);
    }
}

async fn accept(page: &Page, router: &axum::Router, gate: &Gate, shared: &Shared) -> io::Result<()> {
    let (listener, slots) = (TcpListener::bind(page.listen).await?, Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    shared.report(Part::Page, None);
    tracing::info!("the page is at http://{}", page.listen);
    while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
        let (socket, peer) = listener.accept().await?;
        if !gate.admits(peer.ip()) {
            continue;
        }
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let mut connection = std::pin::pin!(connection);
            if tokio::time::timeout(LIFETIME, connection.as_mut()).await.is_err() {
                connection.as_mut().graceful_shutdown();
                tokio::time::timeout(IDLE, connection).await.ok();
            }
            drop(slot);
        });
    }
    Ok(())
}
