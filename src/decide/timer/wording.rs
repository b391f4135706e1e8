//! Words lengths, times of day and the entries of a schedule for the speaker.

use jiff::civil::{Date, DateTime};

use crate::decide::later::restore;
use crate::decide::reply::{deeds, list};
use crate::home::Home;
use crate::language::{Language, Reply};
use crate::schedule::{Due, Entry, Now, Sort, Stage, Task};

/// "1 hour and 5 minutes". It has its two largest units.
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

/// "Pasta timer", "reminder: call Sam".
pub fn noun(home: &Home, sort: Sort, name: Option<&str>) -> String {
    let word = home.language.label(sort.id());
    match name {
        Some(name) if sort == Sort::Reminder => home.language.reply(Reply::NamedReminder, &[name, word]),
        Some(name) => home.language.reply(Reply::Named, &[name, word]),
        None => word.to_owned(),
    }
}

/// "Pasta #3": the name of an entry's copy in Home Assistant, which no other has.
pub fn label(home: &Home, Entry { id, task, .. }: &Entry) -> String {
    format!("{} #{id}", task.name.as_deref().unwrap_or(home.language.label(task.kind.id())))
}

/// "Pasta timer is up."
pub fn announcement(home: &Home, Task { kind, name, .. }: &Task) -> String {
    let text = match (kind, name) {
        (Sort::Reminder, Some(words)) => home.language.reply(Reply::Reminding, &[words]),
        _ => home.language.reply(Reply::Ringing, &[&noun(home, *kind, name.as_deref())]),
    };
    home.language.reply(Reply::Stop, &[&text])
}

fn commands(home: &Home, entry: &Entry) -> String {
    deeds(home, &entry.task.commands.iter().filter_map(|stored| restore(home, stored)).collect::<Vec<_>>())
}

/// What tells an entry from the others: its name, or else its time.
pub fn title(home: &Home, entry: &Entry, now: &Now) -> String {
    let (language, task) = (&home.language, &entry.task);
    let own = noun(home, task.kind, task.name.as_deref());
    match (entry.length, task.kind) {
        (_, Sort::Command) => language.reply(Reply::Quoted, &[&commands(home, entry)]),
        _ if task.name.is_some() => own,
        (Some(seconds), _) => language.reply(Reply::OfLength, &[&own, &length(home, seconds)]),
        (None, _) => language.reply(Reply::OfTime, &[&own, &due(home, entry.due(now))]),
    }
}

/// "Pasta timer: 3 minutes left". An entry that `is_alone` needs no length to tell it by.
pub fn status(home: &Home, entry: &Entry, now: &Now, is_alone: bool) -> String {
    let (language, task, when) = (&home.language, &entry.task, entry.due(now));
    let plain = noun(home, task.kind, task.name.as_deref());
    let own = if is_alone { plain.clone() } else { title(home, entry, now) };
    match (task.kind, when) {
        (Sort::Command, _) => language.reply(Reply::Scheduled, &[&commands(home, entry), &due(home, when)]),
        _ if entry.stage == Stage::Ringing => language.reply(Reply::Ringing, &[&plain]),
        (_, Due::After(left)) if entry.is_paused() => language.reply(Reply::Paused, &[&own, &length(home, left)]),
        (Sort::Timer, Due::After(left)) => language.reply(Reply::Left, &[&own, &length(home, left)]),
        _ => language.reply(Reply::OfTime, &[&plain, &due(home, when)]),
    }
}
