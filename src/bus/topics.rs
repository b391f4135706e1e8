//! The unit's topics, and the messages for a result.

use std::time::{SystemTime, UNIX_EPOCH};

use rumqttc::Publish;
use serde_json::json;

use super::connection::message;
use crate::decide::Outcome;
use crate::report::Report;

/// The topics under `sayso/<unit>`.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "each field is the topic of that name")]
pub struct Topics {
    pub unit: String,
    pub status: String,
    pub command: String,
    pub result: String,
    pub mute: String,
    pub mute_set: String,
}

impl Topics {
    /// The topics of `unit`.
    pub fn new(unit: &str) -> Self {
        let [status, command, result, mute, mute_set] =
            ["status", "command", "result", "mute", "mute/set"].map(|leaf| format!("sayso/{unit}/{leaf}"));
        Self { unit: unit.to_owned(), status, command, result, mute, mute_set }
    }

    /// The commands of a result that is to be acted on, and then the result. None is retained.
    pub(super) fn messages(&self, report: &Report) -> Vec<Publish> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let commands =
            report.commands.iter().filter(|_| report.outcome == Outcome::Act).enumerate().map(|(index, command)| {
                let mut payload = json!(command);
                payload["id"] = json!(format!("{}-{:x}-{index}", self.unit, now.as_micros()));
                payload["ts"] = json!(now.as_millis() as f64 / 1000.0);
                (payload["priority"], payload["focus"], payload["affect"]) =
                    (json!(report.priority), json!(report.focus), json!(report.affect));
                message(&self.command, payload.to_string(), false)
            });
        commands.chain([message(&self.result, json!(report).to_string(), false)]).collect()
    }
}
