//! The unit's health topic: its microphone's level, and its problem if it has one.
//!
//! The message names the run of the program that wrote it, which reveals a second unit with the same name.

use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde_json::{Value as Json, json};

use super::Bus;
use super::connection::message;
use crate::core::Part;

/// How often the microphone's level is published.
const PERIOD: Duration = Duration::from_secs(10);
/// A unit with our name would have taken the connection back within this time.
const DUPLICATE_GONE: Duration = Duration::from_secs(20);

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

    /// Makes the next message due at once.
    pub fn renew(&mut self) {
        self.last = None;
    }

    /// Reads the message that was retained while we were away. If it is not ours, another unit has our name.
    pub fn check_for_duplicate(&self, retained: &[u8]) {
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
        if now > self.connected + DUPLICATE_GONE {
            shared.report(Part::Name, None);
        }
        let problem = shared.problem();
        if self.last.as_ref().is_some_and(|(last, at)| *last == problem && now < *at + PERIOD) {
            return None;
        }
        let level = shared.sound().level(PERIOD, now).filter(|_| !shared.is_muted()).map(|db| db.round() as i32);
        let payload = json!({ "level_db": level, "problem": problem, "instance": self.instance });
        // While the first level is awaited, the message is backdated so that the next is due in a fifth of the period.
        let is_starting = level.is_none() && problem.is_none() && !shared.is_muted() && now < self.connected + PERIOD;
        self.last = Some((problem, if is_starting { now - PERIOD * 4 / 5 } else { now }));
        Some(message(&self.bus.topics.health, payload.to_string(), true))
    }
}
