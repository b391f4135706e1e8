//! Times of day as people say them, and the moments that they mean.
//!
//! A [`ClockTime`] holds only what was said, such as "seven" or "tomorrow night". [`ClockTime::resolve`] makes a date
//! and time of it.

use jiff::civil::{Date, DateTime, Time};
use jiff::{ToSpan, ZonedDateTime};
use serde::{Deserialize, Serialize};

/// Before this hour the night is not over: "tomorrow morning" is the one that is coming.
const DAWN: i8 = 4;

/// Which half of the day an hour is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Half {
    /// Before noon.
    Am,
    /// After noon.
    Pm,
    /// Around noon.
    Midday,
    /// The evening, or the small hours after it.
    Night,
    /// The hour is on the 24-hour clock.
    Exact,
}

/// A day, as seen from today.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Day {
    /// 0 is today.
    Ahead(i8),
    /// The next such day. 0 is Monday.
    Weekday(i8),
}

/// As much of a time of day as was said.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ClockTime {
    /// The hour and the minute.
    pub hour: Option<(i8, i8)>,
    /// Its half of the day.
    pub half: Option<Half>,
    /// Its day.
    pub day: Option<Day>,
}

/// When something is due.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Due {
    /// So many seconds from now.
    After(f64),
    /// At a local time.
    At {
        /// The date and the time.
        local: DateTime,
        /// How many days from today that is.
        days: i8,
        /// That is the next time that the clock shows this time, so no date need be said.
        is_next: bool,
    },
}

impl Day {
    /// The date of this day. If it names today's weekday and the time `is_past`, that is a week from today.
    pub fn date(self, today: Date, is_past: bool) -> Date {
        let days = match self {
            Self::Ahead(days) => days,
            Self::Weekday(day) => match (day - today.weekday().to_monday_zero_offset()).rem_euclid(7) {
                0 if is_past => 7,
                days => days,
            },
        };
        today.saturating_add(days.days())
    }
}

impl ClockTime {
    /// Combines two parts of a spoken time. `None` if they disagree.
    pub fn with(self, other: Self) -> Option<Self> {
        fn either<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none() || a == b).then(|| a.or(b))
        }
        let half = match (self.half, other.half) {
            (Some(Half::Exact), Some(_)) | (Some(_), Some(Half::Exact)) => Some(Half::Exact),
            (Some(Half::Night), Some(Half::Pm | Half::Am)) | (Some(Half::Pm | Half::Am), Some(Half::Night)) => {
                Some(Half::Night)
            }
            (a, b) => either(a, b)?,
        };
        Some(Self { hour: either(self.hour, other.hour)?, half, day: either(self.day, other.day)? })
    }

    /// Fills in what was not said from `old`, a time that is being changed and is so many `days` ahead. A missing half
    /// of the day becomes the one nearer to `old`.
    pub fn near(self, old: DateTime, days: i8) -> Self {
        let Some((hour, minute)) = self.hour else {
            return Self { hour: Some((old.hour(), old.minute())), half: Some(Half::Exact), ..self };
        };
        let nearer = if (hour % 12 - old.hour()).abs() <= 6 { Half::Am } else { Half::Pm };
        Self { hour: Some((hour, minute)), half: self.half.or(Some(nearer)), day: self.day.or(Some(Day::Ahead(days))) }
    }

    /// The first such moment after `after`. `None` if it has no hour, or is past.
    ///
    /// An hour with no half is the next that the clock shows, with two exceptions. On another day, it is one from 6 in
    /// the morning to 5 in the afternoon. For an alarm that `wakes` somebody, 5 to 9 are in the morning, and on
    /// another day so are 3 and 4.
    pub fn resolve(self, after: DateTime, wakes: bool) -> Option<DateTime> {
        let (hour, minute) = self.hour?;
        let (morning, afternoon) = (hour % 12, hour % 12 + 12);
        let is_other_day = self.day.is_some_and(|day| day != Day::Ahead(0));
        let waking_hours = if is_other_day { DAWN - 1..=9 } else { DAWN + 1..=9 };
        let hours = match self.half {
            Some(Half::Exact) => [hour; 2],
            Some(Half::Am) => [morning; 2],
            Some(Half::Midday) if morning > 9 => [morning; 2],
            Some(Half::Night) if morning < 5 => [morning; 2],
            Some(_) => [afternoon; 2],
            None if wakes && waking_hours.contains(&morning) && self.day != Some(Day::Ahead(0)) => [morning; 2],
            None if is_other_day => [if morning > DAWN + 1 { morning } else { afternoon }; 2],
            None => [morning, afternoon],
        };
        let on_its_day = |hour: i8| {
            let time = Time::new(hour, minute, 0, 0).ok()?;
            let (is_past, is_small_hour) = (time <= after.time(), self.half == Some(Half::Night) && hour < 12);
            let day = match self.day {
                None => Day::Ahead(is_past.into()),
                Some(Day::Ahead(0)) if is_small_hour => Day::Ahead(is_past.into()),
                // "Tomorrow morning", said before dawn, is the morning that is coming.
                Some(Day::Ahead(1)) if after.hour() < DAWN && hour < 12 && !is_past && !is_small_hour => Day::Ahead(0),
                // "One o'clock on Monday night" is on Tuesday.
                Some(day) if is_small_hour => return day.date(after.date(), false).to_datetime(time).tomorrow().ok(),
                Some(day) => day,
            };
            Some(day.date(after.date(), is_past).to_datetime(time))
        };
        hours.into_iter().filter_map(on_its_day).filter(|local| *local > after).min()
    }
}

impl Due {
    /// The local time `local`, as seen from `now`.
    pub fn at(local: DateTime, now: &ZonedDateTime) -> Self {
        let days = (local.date().duration_since(now.date()).as_hours() / 24).clamp(0, i8::MAX.into()) as i8;
        Self::At { local, days, is_next: days == i8::from(local.time() <= now.time()) }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_spoken_time_comes_to_the_moment_that_people_mean() {
        use Half::*;
        let (today, tomorrow, monday) = (Some(Day::Ahead(0)), Some(Day::Ahead(1)), Some(Day::Weekday(0)));
        // The hour on Monday the 4th; what is said; whether to wake; the day and hour that it comes to.
        let rows = [
            (18, 10, None, None, false, Some((4, 22))),
            (8, 10, None, None, false, Some((4, 10))),
            (18, 7, None, None, true, Some((5, 7))),
            (13, 3, None, None, true, Some((4, 15))),
            (18, 3, None, tomorrow, false, Some((5, 15))),
            (18, 4, None, tomorrow, true, Some((5, 4))),
            (18, 2, None, tomorrow, true, Some((5, 14))),
            (1, 7, Some(Am), tomorrow, true, Some((4, 7))),
            (18, 12, Some(Night), today, false, Some((5, 0))),
            (18, 1, Some(Night), tomorrow, false, Some((6, 1))),
            (9, 1, Some(Midday), None, false, Some((4, 13))),
            (9, 8, Some(Am), monday, false, Some((11, 8))),
            (18, 1, Some(Pm), today, false, None),
        ];
        for (now, hour, half, day, wakes, want) in rows {
            let time = ClockTime { hour: Some((hour, 0)), half, day };
            let got = time.resolve(date(2027, 1, 4).at(now, 0, 0, 0), wakes);
            assert_eq!(got.map(|local| (local.day(), local.hour())), want, "{time:?} at {now}");
        }
    }
}
