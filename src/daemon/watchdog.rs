//! Tells systemd that the unit is ready, and then that it still works. Outside systemd this does nothing.

use std::time::{Duration, Instant};

use sd_notify::NotifyState;

use crate::core::Shared;

/// How often systemd is told that the listener, the core and the bus are all making progress.
const WATCHDOG_PERIOD: Duration = Duration::from_secs(1);

pub struct Watchdog {
    last_fed: Instant,
}

impl Watchdog {
    /// Tells systemd that the unit is ready.
    pub fn ready() -> Self {
        tell_systemd(NotifyState::Ready);
        Self { last_fed: Instant::now() }
    }

    /// Tells systemd that the unit works, if that is due and the core and the bus have made progress. The listening
    /// thread shows its own progress by calling this.
    pub fn feed(&mut self, shared: &Shared) {
        if self.last_fed.elapsed() > WATCHDOG_PERIOD && shared.take_heartbeat() {
            self.last_fed = Instant::now();
            tell_systemd(NotifyState::Watchdog);
        }
    }
}

fn tell_systemd(state: NotifyState) {
    sd_notify::notify(&[state]).unwrap_or_else(|error| tracing::debug!("systemd was not told: {error}"));
}
