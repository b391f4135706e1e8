//! Keeps a schedule's deadlines right after a reboot, and after the wall clock has been set.

use jiff::civil::DateTime;

use super::{Day, Deadline, Entry, Now, Schedule};

/// A wall clock that jumps by more than so many seconds has been set.
const CLOCK_SET: f64 = 2.0;
/// One that jumps by more than so many was wrong, and a time of day that was asked for then may have the wrong date.
const CLOCK_WAS_WRONG: f64 = 300.0;

impl Schedule {
    /// Whether there has been a reboot, or the wall clock has been set, since [`Self::follow_clocks`].
    pub fn has_clock_moved(&self, now: &Now) -> bool {
        now.boot != self.boot || self.jump(now).abs() > CLOCK_SET || now.is_synchronised != self.is_synchronised
    }

    /// Corrects the deadlines for a reboot or a setting of the wall clock, and records the clocks as they are now.
    pub fn follow_clocks(&mut self, now: &Now) {
        let (jump, is_new_boot) = (self.jump(now), now.boot != self.boot);
        if is_new_boot {
            self.carry_over_reboot();
        } else if jump.abs() > CLOCK_WAS_WRONG {
            self.correct_dates(now);
        }
        if now.is_synchronised || now.is_settled() && !is_new_boot && jump.abs() > CLOCK_SET {
            self.return_to_uptime(now);
        }
        self.boot = now.boot;
        self.uptime = now.uptime;
        self.unix = now.unix();
        self.is_synchronised = now.is_synchronised;
    }

    /// Seconds by which the wall clock has moved against the uptime.
    fn jump(&self, now: &Now) -> f64 {
        (now.unix() - now.uptime) - (self.unix - self.uptime)
    }

    /// Takes the last boot's uptimes out of the deadlines, since they mean nothing in this one.
    fn carry_over_reboot(&mut self) {
        for Entry { deadline, .. } in &mut self.entries {
            *deadline = match *deadline {
                Deadline::Uptime(due) => {
                    Deadline::Earlier { unix: self.unix + due - self.uptime, latest: due - self.uptime }
                }
                Deadline::Earlier { unix, latest } => Deadline::Earlier { unix, latest: latest - self.uptime },
                Deadline::Local { at, days, .. } => Deadline::Local { at, days, asked: None },
                paused @ Deadline::Paused(_) => paused,
            };
        }
    }

    /// Works out again the date of each time of day that was asked for in this boot, by the wall clock as it is now.
    fn correct_dates(&mut self, now: &Now) {
        for entry in &mut self.entries {
            if let Deadline::Local { at, days, asked: Some(asked) } = &mut entry.deadline {
                *at = with_date_as_asked(*at, *days, now.local_in(*asked - now.uptime).datetime());
            }
        }
    }

    /// Counts lengths of time from an earlier boot on the uptime again, now that the wall clock has shown how long the
    /// power was off.
    fn return_to_uptime(&mut self, now: &Now) {
        for entry in &mut self.entries {
            if matches!(entry.deadline, Deadline::Earlier { .. }) && entry.lateness(now).is_finite() {
                entry.deadline = Deadline::Uptime(now.uptime + entry.left(now));
            }
        }
    }
}

/// The time of `at`, on the day that was meant by somebody who asked at `asked` for so many `days` ahead.
fn with_date_as_asked(at: DateTime, days: Option<i8>, asked: DateTime) -> DateTime {
    let is_past = at.time() <= asked.time();
    // A day later than the day after tomorrow can only have been named as a weekday.
    let day = match days.unwrap_or(is_past.into()) {
        near @ ..=2 => Day::Ahead(near),
        _ => Day::Weekday(at.weekday().to_monday_zero_offset()),
    };
    day.date(asked.date(), is_past).to_datetime(at.time())
}
