//! Words for the schedule's entries: timers, alarms, reminders and waiting commands.

use super::devices::describe_commands;
use super::time::{due, length};
use crate::decide::later::restore;
use crate::home::Home;
use crate::language::Reply;
use crate::schedule::{Due, Entry, Now, Sort, Stage, Task};

/// "Pasta timer", "reminder: call Sam".
pub fn noun(home: &Home, sort: Sort, name: Option<&str>) -> String {
    let word = home.language.label(sort.id());
    match name {
        Some(name) if sort == Sort::Reminder => home.language.reply(Reply::NamedReminder, &[name, word]),
        Some(name) => home.language.reply(Reply::Named, &[name, word]),
        None => word.to_owned(),
    }
}

/// The name of an entry's copy in Home Assistant, which its id makes unique: "Pasta #3".
pub fn label(home: &Home, Entry { id, task, .. }: &Entry) -> String {
    format!("{} #{id}", task.name.as_deref().unwrap_or(home.language.label(task.kind.id())))
}

/// What is said when an entry rings: "Pasta timer is up."
pub fn announcement(home: &Home, Task { kind, name, .. }: &Task) -> String {
    let text = match (kind, name) {
        (Sort::Reminder, Some(words)) => home.language.reply(Reply::Reminding, &[words]),
        _ => home.language.reply(Reply::Ringing, &[&noun(home, *kind, name.as_deref())]),
    };
    home.language.reply(Reply::Stop, &[&text])
}

fn commands(home: &Home, entry: &Entry) -> String {
    describe_commands(home, &entry.task.commands.iter().filter_map(|stored| restore(home, stored)).collect::<Vec<_>>())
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
