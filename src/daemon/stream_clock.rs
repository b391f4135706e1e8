//! Works out the age of sound from a pipe, which carries no timestamps. The time is passed in.

use std::time::{Duration, Instant};

/// A clock this far behind means that the writer may hold a backlog.
const BEHIND: Duration = Duration::from_secs(2);
/// The backlog is over when, for this long, sound has come at most [`LIVE_PACE`] times as fast as it plays.
const PACE_WINDOW: Duration = Duration::from_secs(1);
const LIVE_PACE: f32 = 1.2;
/// How far sound that comes faster than it plays may run ahead of the clock: the length of the listener's queue.
const MAX_LEAD: Duration = Duration::from_secs(8);

/// The next sample is due when those before it have played, or when the writer was last found to have none.
pub struct StreamClock {
    due: Instant,
    /// While the clock is behind: when the present [`PACE_WINDOW`] began, and how much sound has come in it.
    window: Option<(Instant, Duration)>,
}

impl StreamClock {
    pub fn new(now: Instant) -> Self {
        Self { due: now, window: None }
    }

    /// Notes that `length` of sound has come, and returns when it was due.
    pub fn note_sound(&mut self, length: Duration, now: Instant) -> Instant {
        if let Some((_, heard)) = &mut self.window {
            *heard += length;
        }
        self.due = (self.due + length).min(now + MAX_LEAD);
        self.due
    }

    /// Notes that the pipe is empty. Returns the time that has passed without sound, unless a backlog may yet fill it.
    pub fn note_empty(&mut self, now: Instant) -> Duration {
        if now > self.due + BEHIND {
            let (began, heard) = *self.window.get_or_insert((now, Duration::ZERO));
            if now < began + PACE_WINDOW {
                return Duration::ZERO;
            } else if heard > (now - began).mul_f32(LIVE_PACE) {
                self.window = None;
                return Duration::ZERO;
            }
        }
        let missed = now.saturating_duration_since(self.due);
        self.due = self.due.max(now);
        self.window = None;
        missed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The age of the last sound, after a stop of a minute and 3 s in which sound comes at this pace.
    fn age_after_a_stop(pace: u32) -> Duration {
        let (start, tick) = (Instant::now(), Duration::from_millis(100));
        let mut clock = StreamClock::new(start);
        let age = |at: u32| {
            let now = start + tick * at;
            clock.note_empty(now);
            now.saturating_duration_since(clock.note_sound(tick * pace, now))
        };
        (600..630).map(age).fold(Duration::MAX, |_, last| last)
    }

    #[test]
    fn a_backlog_stays_old_however_it_trickles_in_and_live_sound_is_new_again() {
        assert!(age_after_a_stop(5) > Duration::from_secs(45));
        assert_eq!(age_after_a_stop(1), Duration::ZERO);
    }
}
