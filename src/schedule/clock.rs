//! The two clocks of a unit: the uptime, which never jumps, and the wall clock, which may be set at any time.

use std::sync::{Arc, LazyLock};

use jiff::ZonedDateTime;
use rustix::time::{ClockId, clock_gettime};

/// Seconds from booting that a unit has to get the time from the network. A Pi has no clock that runs while it is off.
const SETTLING: f64 = 180.0;
/// systemd-timesyncd makes this file once it has set the clock.
const SYNCHRONISED: &str = "/run/systemd/timesync/synchronized";

/// A hash of the kernel's boot id. Without that id, each run counts as a boot of its own.
static BOOT: LazyLock<u32> = LazyLock::new(|| {
    std::fs::read("/proc/sys/kernel/random/boot_id").map_or_else(|_| fastrand::u32(..), |id| crc32fast::hash(&id))
});

/// One reading of both clocks.
#[derive(Debug, Clone)]
pub struct Now {
    /// Tells this boot from any other.
    pub boot: u32,
    /// Seconds since that boot. Lengths of time are counted on this clock.
    pub uptime: f64,
    /// The local time, which may be wrong, and may jump.
    pub local: ZonedDateTime,
    /// The local time is known to have been set from the network.
    pub is_synchronised: bool,
}

/// Where the time comes from. The default is the system.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Now + Send + Sync>);

impl Clock {
    /// A clock that calls `read` for the time, as tests need.
    pub fn new(read: impl Fn() -> Now + Send + Sync + 'static) -> Self {
        Self(Arc::new(read))
    }

    /// Reads both clocks.
    pub fn now(&self) -> Now {
        (self.0)()
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::new(|| {
            let since_boot = clock_gettime(ClockId::Boottime);
            let uptime = since_boot.tv_sec as f64 + since_boot.tv_nsec as f64 / 1e9;
            let is_synchronised = std::path::Path::new(SYNCHRONISED).exists();
            Now { boot: *BOOT, uptime, local: ZonedDateTime::now(), is_synchronised }
        })
    }
}

impl Now {
    /// Whether the wall clock has been set from the network, or has had its time for that.
    pub fn is_settled(&self) -> bool {
        self.is_synchronised || self.uptime > SETTLING
    }

    /// The wall clock, in seconds of Unix time.
    pub fn unix(&self) -> f64 {
        self.local.timestamp().as_duration().as_secs_f64()
    }

    /// The local time so many seconds from now.
    pub fn local_in(&self, seconds: f64) -> ZonedDateTime {
        self.local.saturating_add(jiff::SignedDuration::from_millis((seconds * 1000.0) as i64))
    }
}
