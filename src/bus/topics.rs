//! The unit's topics, and the messages for a result.

use std::time::{SystemTime, UNIX_EPOCH};

use rumqttc::Publish;
use serde_json::json;

use super::connection::{ACK_LIMIT, message};
use crate::report::Report;

/// The filter for every unit's status.
pub const STATUSES: &str = "sayso/+/status";
/// The filter for every unit's claims.
pub const CLAIMS: &str = "sayso/+/claim";

/// The unit that stands for the `+` of `filter` in `topic`.
pub fn peer<'a>(topic: &'a str, filter: &str) -> Option<&'a str> {
    let (before, after) = filter.split_once('+')?;
    topic.strip_prefix(before)?.strip_suffix(after).filter(|unit| !unit.contains('/'))
}

/// The topics under `sayso/<unit>`.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "each field is the topic of that name")]
pub struct Topics {
    pub unit: String,
    pub status: String,
    pub command: String,
    pub result: String,
    pub health: String,
    pub mute: String,
    pub mute_set: String,
    pub listen: String,
    pub stop: String,
    pub timers: String,
    pub timer: String,
    pub claim: String,
    pub call: String,
    pub ack: String,
    pub go: String,
    pub sync: String,
}

impl Topics {
    /// The topics of `unit`.
    pub fn new(unit: &str) -> Self {
        let topic = |leaf: &str| format!("sayso/{unit}/{leaf}");
        Self {
            unit: unit.to_owned(),
            status: topic("status"),
            command: topic("command"),
            result: topic("result"),
            health: topic("health"),
            mute: topic("mute"),
            mute_set: topic("mute/set"),
            listen: topic("listen"),
            stop: topic("stop"),
            timers: topic("timers"),
            timer: topic("timer"),
            claim: topic("claim"),
            call: topic("call"),
            ack: topic("ack"),
            go: topic("go"),
            sync: topic("sync"),
        }
    }

    /// The commands of a result that are to be acted on now.
    pub(super) fn commands(&self, report: &Report) -> Vec<Publish> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let command = |(index, command)| {
            let mut payload = json!(command);
            payload["id"] = json!(format!("{}-{:x}-{index}", self.unit, now.as_micros()));
            payload["ts"] = json!(now.as_millis() as f64 / 1000.0);
            payload["expires"] = json!((now + ACK_LIMIT).as_millis() as f64 / 1000.0);
            payload["priority"] = json!(report.priority);
            payload["focus"] = json!(report.focus);
            payload["affect"] = json!(report.affect);
            message(&self.command, payload.to_string(), false)
        };
        report.commands.iter().filter(|one| report.acts() && one.now().is_some()).enumerate().map(command).collect()
    }

    pub(super) fn result(&self, report: &Report) -> Publish {
        message(&self.result, json!(report).to_string(), false)
    }
}
