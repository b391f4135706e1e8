//! Words for lengths of time, times of day and dates.

use jiff::civil::{Date, DateTime};

use super::list;
use crate::home::Home;
use crate::language::{Language, Reply};
use crate::schedule::Due;

/// A length, rounded to its two largest units: "1 hour and 5 minutes".
pub fn length(home: &Home, seconds: f64) -> String {
    let units = [
        (86_400, Reply::Day, Reply::Days),
        (3600, Reply::Hour, Reply::Hours),
        (60, Reply::Minute, Reply::Minutes),
        (1, Reply::Second, Reply::Seconds),
    ];
    let mut rest = seconds.round().max(1.0) as u64;
    let largest = units.iter().position(|(unit, ..)| rest >= *unit).unwrap_or(units.len() - 1);
    let own = &units[largest..units.len().min(largest + 2)];
    let smallest = own[own.len() - 1].0;
    rest = (rest + smallest / 2) / smallest * smallest;
    let count = |(unit, one, several): &(u64, Reply, Reply)| {
        let count = rest / unit;
        rest %= unit;
        (count > 0).then(|| home.language.reply(if count == 1 { *one } else { *several }, &[&count.to_string()]))
    };
    list(home, own.iter().filter_map(count).collect(), Reply::LengthAnd)
}

/// "7:05 PM".
pub fn time_of_day(language: &Language, local: DateTime) -> String {
    let (hour, minute) = (local.hour(), local.minute());
    let reply = if minute == 0 { Reply::FullHour } else { Reply::Clock };
    // A label for each quarter of the day.
    let period =
        language.label(["period.night", "period.morning", "period.afternoon", "period.evening"][hour as usize / 6]);
    let twelve = (hour + 11) % 12 + 1;
    language.reply(reply, &[&twelve.to_string(), &format!("{minute:02}"), period, &hour.to_string()])
}

/// One name from a comma-separated list in the pack, such as the weekdays.
fn nth(language: &Language, names: Reply, index: i8) -> String {
    language.reply(names, &[]).split(',').nth(index as usize).unwrap_or_default().trim().to_owned()
}

/// "Monday, January 4".
pub fn date(language: &Language, date: Date) -> String {
    let weekday = nth(language, Reply::Weekdays, date.weekday().to_monday_zero_offset());
    language.reply(Reply::Date, &[&weekday, &nth(language, Reply::Months, date.month() - 1), &date.day().to_string()])
}

/// "In 10 minutes", "at 7 AM tomorrow".
pub fn due(home: &Home, due: Due) -> String {
    let language = &home.language;
    let (local, days) = match due {
        Due::After(seconds) => return language.reply(Reply::After, &[&length(home, seconds)]),
        Due::At { local, days, .. } => (local, days),
    };
    let reply = [Reply::At, Reply::AtTomorrow].get(days as usize).copied().unwrap_or(Reply::AtDate);
    language.reply(reply, &[&time_of_day(language, local), &date(language, local.date())])
}
