//! How far a device's last word can be trusted.

use std::time::{Duration, Instant};

/// How long a state holds that nothing watches over. Zigbee2MQTT gives a sleeping device as long.
const LIFE: Duration = Duration::from_secs(25 * 3600);
/// For this long after a device's own report, it need not be asked whether it is still there.
const PROOF: Duration = Duration::from_secs(600);

/// The signs of life of one device.
#[derive(Debug, Clone, Default)]
pub struct Contact {
    /// The topics whose last word on it was "offline".
    offline: Vec<String>,
    /// An availability topic of its own will say when it dies.
    is_watched: bool,
    /// Its next state may come from its bridge's cache.
    awaits_cache: bool,
    heard: Option<Instant>,
    proven: Option<Instant>,
}

impl Contact {
    pub fn is_cut_off(&self) -> bool {
        !self.offline.is_empty()
    }

    /// Takes in an availability message. Only this ends a cut-off, since a bridge repeats the states of dead devices.
    pub fn set_online(&mut self, topic: &str, is_online: bool, is_of_bridge: bool, is_retained: bool) {
        self.offline.retain(|known| known != topic);
        self.offline.extend((!is_online).then(|| topic.to_owned()));
        self.is_watched |= !is_of_bridge;
        if is_of_bridge && !is_retained {
            self.expect_cache();
        }
    }

    pub fn expect_cache(&mut self) {
        (self.awaits_cache, self.proven) = (true, None);
    }

    /// Takes in a state. True if the device itself has just sent it.
    pub fn hear(&mut self, is_retained: bool, now: Instant) -> bool {
        let is_own = !is_retained && !std::mem::take(&mut self.awaits_cache);
        if is_own {
            (self.heard, self.proven) = (Some(now), Some(now));
        }
        self.heard.get_or_insert(now);
        is_own
    }

    /// Whether it could have died without our knowing.
    pub fn is_doubtful(&self, now: Instant) -> bool {
        !self.is_watched && !self.is_cut_off() && self.proven.is_none_or(|at| now > at + PROOF)
    }

    /// True once, when its last word has become too old.
    pub fn expire(&mut self, now: Instant) -> bool {
        !self.is_watched && !self.is_cut_off() && self.heard.take_if(|at| now > *at + LIFE).is_some()
    }
}
