//! Whether a device is still reachable, and so whether its last report can be trusted.
//!
//! A device is *watched* if it has an availability topic of its own. Any other could go offline unnoticed.

use std::time::{Duration, Instant};

/// How long the state of an unwatched device holds. Zigbee2MQTT gives a sleeping device as long.
const STATE_LIFETIME: Duration = Duration::from_secs(25 * 3600);
/// For this long after a device's own report, it need not be asked whether it is still there.
const FRESH_FOR: Duration = Duration::from_secs(600);

/// The signs of life of one device.
#[derive(Debug, Clone, Default)]
pub struct Liveness {
    /// The availability topics, its own or its bridge's, that last said "offline".
    offline: Vec<String>,
    /// An availability topic of its own will say when it dies.
    is_watched: bool,
    /// Its next state may come from its bridge's cache.
    awaits_cache: bool,
    /// When its state was last reported by the device itself, or else first learnt from a retained or cached message.
    heard: Option<Instant>,
    /// When the device itself last reported, unless its bridge may have restarted since.
    verified: Option<Instant>,
}

impl Liveness {
    pub fn is_offline(&self) -> bool {
        !self.offline.is_empty()
    }

    /// Takes in an availability message. Only this brings a device back online, since a bridge repeats the states of
    /// dead devices.
    pub fn set_online(&mut self, topic: &str, is_online: bool, is_of_bridge: bool, is_retained: bool) {
        self.offline.retain(|known| known != topic);
        if !is_online {
            self.offline.push(topic.to_owned());
        }
        self.is_watched |= !is_of_bridge;
        if is_of_bridge && !is_retained {
            self.expect_cache();
        }
    }

    /// Notes that the bridge is about to repeat its cached states, which prove nothing.
    pub fn expect_cache(&mut self) {
        self.awaits_cache = true;
        self.verified = None;
    }

    /// Takes in a state. True if the device itself has just sent it.
    pub fn note_report(&mut self, is_retained: bool, now: Instant) -> bool {
        let is_own = !is_retained && !std::mem::take(&mut self.awaits_cache);
        if is_own {
            self.heard = Some(now);
            self.verified = Some(now);
        }
        self.heard.get_or_insert(now);
        is_own
    }

    /// Whether it could have died without our knowing.
    pub fn is_unverified(&self, now: Instant) -> bool {
        !self.is_watched && !self.is_offline() && self.verified.is_none_or(|at| now > at + FRESH_FOR)
    }

    /// True once, when its last report has become too old.
    pub fn expire(&mut self, now: Instant) -> bool {
        !self.is_watched && !self.is_offline() && self.heard.take_if(|at| now > *at + STATE_LIFETIME).is_some()
    }
}
