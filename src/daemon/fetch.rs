//! Downloads and prepares Whisper while the unit already listens.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use crate::core::{Part, Shared};
use crate::speech::store::Model;
use crate::speech::whisper::Whisper;

/// The wait after a failure. It doubles each time, up to an hour.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Whisper models that are not in the cache yet.
pub struct Fetch {
    /// The models, the fastest first.
    pub models: Vec<Model>,
    /// The code of the home's language.
    pub language: String,
    /// Where each model is sent once it is ready.
    pub ready: Sender<Whisper>,
}

impl Fetch {
    /// Returns when all are ready.
    pub(super) fn run(self, shared: &Arc<Shared>) {
        for model in &self.models {
            let mut wait = FIRST_WAIT;
            let whisper = loop {
                match model.open().and_then(|archive| Whisper::load(archive, &self.language, &[])) {
                    Ok(whisper) => break whisper,
                    Err(fault) => {
                        let problem = format!("only plain commands are understood until Whisper is ready: {fault}");
                        shared.report(Part::Whisper, Some(problem));
                    }
                }
                std::thread::sleep(wait);
                wait = LONGEST_WAIT.min(2 * wait);
            };
            shared.report(Part::Whisper, None);
            tracing::info!("{} is ready", model.cache().display());
            self.ready.send(whisper).ok();
        }
    }
}
