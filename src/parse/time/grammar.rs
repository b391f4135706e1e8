//! Reads one part of a time from folded units: "for an hour and a half", "at quarter to seven", 明天.

use super::{Lead, Part};
use crate::language::{Cue, Language};
use crate::schedule::{Day, Half};

/// The units of a length, in seconds.
const UNITS: [(Cue, f64); 6] = [
    (Cue::Day, 86_400.0),
    (Cue::Hour, 3600.0),
    (Cue::QuarterHour, 900.0),
    (Cue::Minute, 60.0),
    (Cue::ShortMinute, 60.0),
    (Cue::Second, 1.0),
];

/// A place in the units. It is copied to try one way of reading them.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    language: &'a Language,
    rest: &'a [&'a str],
}

/// Every part that `units` begin with, with its lead and its length in units.
pub fn parts(language: &Language, units: &[&str]) -> Vec<(Lead, Part, usize)> {
    let leads = [
        (Cue::In, Lead::In),
        (Cue::For, Lead::For),
        (Cue::At, Lead::At),
        (Cue::Until, Lead::Until),
        (Cue::To, Lead::To),
        (Cue::By, Lead::By),
    ];
    let start = Cursor { language, rest: units };
    let led = language.cues.starting(units).filter_map(|(cue, _, length)| {
        leads.iter().find(|(own, _)| *own == cue).map(|(_, lead)| (*lead, start.skip(length)))
    });
    let mut found = Vec::new();
    for (lead, cursor) in [(Lead::None, start)].into_iter().chain(led) {
        for (part, end) in [cursor].into_iter().chain(cursor.after(Cue::About)).flat_map(|from| from.parts(lead)) {
            let is_counted = matches!(part, Part::Length(_) | Part::Clock { .. });
            let end = if is_counted && end.after(Cue::Am).is_none() { end.skip_if(Cue::About) } else { end };
            let hence = end.after(Cue::Hence).filter(|_| matches!(part, Part::Length(_)));
            let (lead, end) = hence.map_or((lead, end), |end| (Lead::In, end));
            found.push((lead, part, units.len() - end.rest.len()));
        }
    }
    found
}

/// The value, if it is a whole number in the range.
fn whole(value: f64, range: std::ops::RangeInclusive<i8>) -> Option<i8> {
    Some(value as i8).filter(|whole| f64::from(*whole) == value && range.contains(whole))
}

impl Cursor<'_> {
    fn skip(self, count: usize) -> Self {
        Self { rest: &self.rest[count..], ..self }
    }

    /// The place after `cue`, if that comes next.
    fn after(self, cue: Cue) -> Option<Self> {
        self.language.cues.length(cue, self.rest).map(|length| self.skip(length))
    }

    /// After `cue` if it is next, and else here.
    fn skip_if(self, cue: Cue) -> Self {
        self.after(cue).unwrap_or(self)
    }

    /// Every number that starts here, the longest first.
    fn numbers(self) -> impl Iterator<Item = (f64, Self)> {
        let found = self.language.numbers.read(self.rest).into_iter().rev();
        found.filter(|(_, value)| value.is_sign_positive()).map(move |(length, value)| (value, self.skip(length)))
    }

    /// Every part that starts here, with the place after it.
    fn parts(self, lead: Lead) -> Vec<(Part, Self)> {
        let word = |(cue, rank, length)| {
            let part = match cue {
                Cue::Am => Part::Period(Half::Am),
                Cue::Pm => Part::Period(Half::Pm),
                Cue::Midday => Part::Period(Half::Midday),
                Cue::Night => Part::Period(Half::Night),
                Cue::Today => Part::Day(Day::Ahead(0)),
                Cue::Tomorrow => Part::Day(Day::Ahead(1)),
                Cue::DayAfterTomorrow => Part::Day(Day::Ahead(2)),
                Cue::Weekday => Part::Day(Day::Weekday((rank % 7) as i8)),
                Cue::Noon => Part::Clock { hour: 12, minute: 0, half: Some(Half::Exact) },
                Cue::Midnight => Part::Clock { hour: 12, minute: 0, half: Some(Half::Night) },
                Cue::Soon => Part::Soon,
                Cue::Awhile => Part::Awhile,
                Cue::Unkept => Part::Unsupported,
                Cue::Scheduling => Part::Scheduling,
                _ => return None,
            };
            Some((part, self.skip(length)))
        };
        let mut found: Vec<_> = self.language.cues.starting(self.rest).filter_map(word).collect();
        found.extend(self.length().map(|(seconds, end)| (Part::Length(seconds), end)));
        found.extend(self.clock().or_else(|| self.minutes_first(lead)));
        found.extend(self.numbers().next().map(|(value, end)| (Part::Number(value), end)));
        found
    }

    /// A length such as "an hour and twenty minutes", in seconds.
    fn length(self) -> Option<(f64, Self)> {
        let (mut total, mut unit, mut end) = self.term(f64::MAX)?;
        while let Some((seconds, smaller, further)) = end.skip_if(Cue::Plus).term(unit) {
            (total, unit, end) = (total + seconds, smaller, further);
        }
        if let Some(end) = end.after(Cue::Plus).and_then(|next| next.after(Cue::Quarter)) {
            return Some((total + unit / 4.0, end));
        }
        // "A minute thirty".
        match end.numbers().next().filter(|(value, last)| last.rest.is_empty() && (10.0..60.0).contains(value)) {
            Some((value, last)) if unit == 60.0 || unit == 3600.0 => Some((total + value * unit / 60.0, last)),
            _ => Some((total, end)),
        }
    }

    /// One term of a length, such as "twenty minutes", whose unit is shorter than `longest` seconds. Returns the term's
    /// seconds and the unit's.
    fn term(self, longest: f64) -> Option<(f64, f64, Self)> {
        let words =
            [(Cue::ThreeQuarters, 0.75), (Cue::Quarter, 0.25), (Cue::Half, 0.5), (Cue::One, 1.0), (Cue::Two, 2.0)];
        let mut counts = self.numbers().chain(words.into_iter().filter_map(|(cue, n)| Some((n, self.after(cue)?))));
        counts.find_map(|(count, next)| {
            let next = next.skip_if(Cue::BeforeUnit);
            let (count, next) = next.after(Cue::AndAHalf).map_or((count, next), |next| (count + 0.5, next));
            let next = next.skip_if(Cue::BeforeUnit);
            let found = UNITS.into_iter().find_map(|(cue, unit)| Some((cue, unit, next.after(cue)?)));
            let (cue, unit, end) = found.filter(|(_, unit, _)| *unit < longest)?;
            let half = end.after(Cue::AndAHalf);
            // Alone, 十分 is "very", and 四分之一 a quarter.
            let goes_on = half.is_some() || end.after(Cue::Hence).is_some() || end.term(unit).is_some();
            let is_length = cue != Cue::ShortMinute || goes_on || longest < f64::MAX || end.rest.is_empty();
            is_length.then(|| ((count + if half.is_some() { 0.5 } else { 0.0 }) * unit, unit, half.unwrap_or(end)))
        })
    }

    /// A time of day that starts with its hour: "seven thirty", "7:30", 七点半. A number alone does not count.
    fn clock(self) -> Option<(Part, Self)> {
        let written = *self.rest.first()?;
        let has_zero = written.len() > 1 && written.starts_with('0');
        let clock = |hour: i8, minute| {
            let half = (has_zero || !(1..=12).contains(&hour)).then_some(Half::Exact);
            Part::Clock { hour: hour % 24, minute, half }
        };
        // "7.30" and "730", which are times only before "am" or "pm".
        let digits = written.replace('.', "");
        let has_period = || [Cue::Am, Cue::Pm, Cue::Night].iter().any(|cue| self.skip(1).after(*cue).is_some());
        if let Ok(number @ 100..=2400) = digits.parse::<i16>()
            && number % 100 < 60
            && has_period()
        {
            return Some((clock((number / 100) as i8, (number % 100) as i8), self.skip(1)));
        }
        self.numbers().find_map(|(hour, next)| {
            let (hour, oclock) = (whole(hour, 0..=24)?, next.after(Cue::Oclock));
            let marked = oclock.or(next.after(Cue::Colon));
            let minutes = marked.unwrap_or(next).minutes(marked.is_some());
            // 七点差五分 is five to seven.
            let before = || oclock?.after(Cue::Before)?.minutes_around().map(|(minutes, end)| (-minutes, end));
            let (minutes, end) = minutes.or_else(before).or(oclock.map(|end| (0, end)))?;
            // 二十 is twenty, and not ten past two.
            let is_number = marked.is_none() && self.numbers().any(|(_, last)| last.rest.len() <= end.rest.len());
            (!is_number).then(|| (shifted(clock(hour, 0), minutes), end.skip_if(Cue::Oclock)))
        })
    }

    /// The minutes that follow an hour.
    fn minutes(self, is_marked: bool) -> Option<(i8, Self)> {
        let fraction = [(Cue::AndAHalf, 30), (Cue::ThreeQuarters, 45), (Cue::Quarter, 15)];
        let fraction = fraction.into_iter().find_map(|(cue, minutes)| Some((minutes, self.after(cue)?)));
        let zero = self.after(Cue::Zero);
        let counted = zero.unwrap_or(self).numbers().find_map(|(value, end)| {
            let (minutes, unit) = (whole(value, 0..=59)?, end.after(Cue::ShortMinute));
            let is_length = [Cue::Hour, Cue::Minute, Cue::Second].iter().any(|cue| end.after(*cue).is_some());
            let has_two_digits = minutes >= 10 || zero.is_some() || self.rest[0].starts_with('0');
            (!is_length && (has_two_digits || unit.is_some())).then_some((minutes, unit.unwrap_or(end)))
        });
        fraction.filter(|_| is_marked).or(counted)
    }

    /// The minutes of "ten past" and "quarter to".
    fn minutes_around(self) -> Option<(i8, Self)> {
        let fraction = [(Cue::Quarter, 15), (Cue::Half, 30)];
        let fraction = fraction.into_iter().find_map(|(cue, minutes)| Some((minutes, self.after(cue)?)));
        let counted = || self.numbers().find_map(|(value, end)| Some((whole(value, 1..=29)?, end)));
        fraction.or_else(counted).map(|(minutes, end)| (minutes, end.skip_if(Cue::Minute).skip_if(Cue::ShortMinute)))
    }

    /// A time of day that starts with its minutes: "ten past seven", "quarter to eight", "half six", 差五分七点.
    fn minutes_first(self, lead: Lead) -> Option<(Part, Self)> {
        let leading = self.after(Cue::Before).filter(|_| self.language.space.is_empty());
        let (minutes, next) = leading.unwrap_or(self).minutes_around()?;
        // "From ten to seven" and "change ten to seven" hold two numbers.
        let is_led = matches!(lead, Lead::At | Lead::For | Lead::Until) || minutes == 15;
        let (minutes, next) = match (next.after(Cue::Past), next.after(Cue::Before)) {
            _ if leading.is_some() => (-minutes, next),
            (Some(next), _) => (minutes, next),
            (_, Some(next)) if is_led && minutes % 5 == 0 => (-minutes, next),
            _ if minutes == 30 => (minutes, next),
            _ => return None,
        };
        let (hour, end) = next.numbers().find_map(|(hour, end)| Some((whole(hour, 1..=12)?, end)))?;
        Some((shifted(Part::Clock { hour, minute: 0, half: None }, minutes), end.skip_if(Cue::Oclock)))
    }
}

/// A full hour, so many minutes on or back.
fn shifted(part: Part, minutes: i8) -> Part {
    match part {
        Part::Clock { hour, half, .. } if minutes < 0 => {
            let hour = if hour == 1 && half.is_none() { 12 } else { (hour + 23) % 24 };
            Part::Clock { hour, minute: 60 + minutes, half }
        }
        Part::Clock { hour, half, .. } => Part::Clock { hour, minute: minutes, half },
        other => other,
    }
}
