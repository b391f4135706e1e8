//! Keeps the keyword file and the automation in step with Home Assistant.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{App, AppError, pipeline};
use crate::import::home_assistant::{self, Client};

const EVENTS: [&str; 4] =
    ["entity_registry_updated", "device_registry_updated", "area_registry_updated", "floor_registry_updated"];
/// Changes come in bursts. An import waits until there has been no change for this long.
const QUIET: Duration = Duration::from_secs(2);
/// An import waits no longer than this for a burst to end.
const LONGEST_BURST: Duration = Duration::from_secs(20);
/// The longest time between imports, since some changes have no event, such as exposing an entity with no unique id.
const PERIOD: Duration = Duration::from_secs(300);
/// A file in the data folder. Once it exists the voice assistant is not made again, even if the user deletes it.
const PIPELINE_MARK: &str = "pipeline-made";

/// Follows Home Assistant's registries. It outlives each connection.
#[derive(Default)]
pub struct Follower {
    /// The blueprint has been installed since the app started.
    is_installed: bool,
    /// The notes of the last import, which are not logged again.
    notes: Vec<String>,
}

impl Follower {
    /// Imports now and after each change, until that fails.
    pub fn follow(&mut self, app: &App) -> Result<Infallible, AppError> {
        let connect = || Client::through_supervisor(&app.supervisor.url, app.supervisor.token.clone());
        let mut events = connect()?;
        for event in EVENTS {
            events.command::<Json>("subscribe_events", json!({ "event_type": event }))?;
        }
        loop {
            self.import(app, &mut connect()?)?;
            events.await_event(PERIOD)?;
            let began = Instant::now();
            while events.await_event(QUIET)? && began.elapsed() < LONGEST_BURST {}
        }
    }

    fn import(&mut self, app: &App, client: &mut Client) -> Result<(), AppError> {
        // While Home Assistant starts, its entities would seem to be gone.
        if client.command::<Json>("get_config", json!({}))?["state"] != "RUNNING" {
            return Err(AppError::Starting);
        }
        let (summary, home) = home_assistant::import(client, &app.home_file, None)?;
        summary.notes.iter().filter(|note| !self.notes.contains(note)).for_each(|note| tracing::info!("{note}"));
        // Saving the automation restarts it, and drops a call that is under way.
        if !self.is_installed || !summary.unlisted.is_empty() {
            let listed = home_assistant::install(client, &app.home_file, &summary, &home)?;
            tracing::info!("the automation \"Sayso\" lists {} entities", listed.len());
        }
        self.is_installed = true;
        self.notes = summary.notes;
        let mark = app.data.join(PIPELINE_MARK);
        if !mark.exists() && pipeline::create(client, &home.language)? {
            std::fs::write(&mark, "").map_err(|error| AppError::File(mark, error))?;
        }
        Ok(())
    }
}
