//! The unit's health topic, by which it also knows of a twin with its name.

use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde_json::{Value as Json, json};

use super::Bus;
use super::connection::message;
use crate::core::Part;

/// How often the microphone's level is published.
const PERIOD: Duration = Duration::from_secs(10);
/// A twin would have taken the connection back within this time.
const TWIN_GONE: Duration = Duration::from_secs(20);

/// The health of a unit during one connection.
pub struct Health<'a> {
    bus: &'a Bus,
    /// Tells this run of the program from any other.
    instance: &'a str,
    connected: Instant,
    /// The problem that was last published, and when.
    last: Option<(Option<String>, Instant)>,
}

impl<'a> Health<'a> {
    pub fn new(bus: &'a Bus, instance: &'a str) -> Self {
        Self { bus, instance, connected: Instant::now(), last: None }
    }

    /// Has it published at the next chance.
    pub fn renew(&mut self) {
        self.last = None;
    }

    /// Takes in the message that was retained while we were disconnected. If it is not our own, a twin wrote it.
    pub fn compare(&self, retained: &[u8]) {
        let health: Json = serde_json::from_slice(retained).unwrap_or_default();
        if health["instance"] != self.instance {
            let problem = format!(
                "another unit is called `{}` too, and the two disconnect each other; give each its own `unit`",
                self.bus.topics.unit
            );
            self.bus.shared.report(Part::Name, Some(problem));
        }
    }

    /// The message, if one is due.
    pub fn due(&mut self, now: Instant) -> Option<Publish> {
        let shared = &self.bus.shared;
        if now > self.connected + TWIN_GONE {
            shared.report(Part::Name, None);
        }
        let problem = shared.problem();
        if self.last.as_ref().is_some_and(|(last, at)| *last == problem && now < *at + PERIOD) {
            return None;
        }
        let level = shared.sound().level(PERIOD, now).filter(|_| !shared.is_muted()).map(|db| db.round() as i32);
        let payload = json!({ "level_db": level, "problem": problem, "instance": self.instance });
        // A level is due as soon as there is one.
        let is_starting = level.is_none() && problem.is_none() && !shared.is_muted() && now < self.connected + PERIOD;
        self.last = Some((problem, if is_starting { now - PERIOD * 4 / 5 } else { now }));
        Some(message(&self.bus.topics.health, payload.to_string(), true))
    }
}
