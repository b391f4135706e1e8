//! The schedule as JSON, for Home Assistant and the page. `docs/topics.md` describes the fields.

use serde_json::{Value as Json, json};

use crate::schedule::{Entry, Now, Schedule, Stage};

/// The type of the event for an entry that has started to ring.
pub const FINISHED: &str = "finished";
/// The type of the event for an entry that was due, and has not been carried out.
pub const MISSED: &str = "missed";
/// Home Assistant records at most 16 kB of an entity's attributes.
const MAX_ENTRIES: usize = 30;
const MAX_COMMANDS: usize = 4;

fn describe(entry: &Entry, now: &Now) -> Json {
    let (left, task) = (entry.left(now), &entry.task);
    let state = match entry.stage {
        Stage::Ringing => "ringing",
        _ if entry.is_paused() => "paused",
        _ => "waiting",
    };
    let ends = (!entry.is_paused()).then(|| now.local_in(left + 0.5).strftime("%FT%T%:z").to_string());
    let commands = &task.commands[..task.commands.len().min(MAX_COMMANDS)];
    json!({
        "id": entry.id, "kind": task.kind, "name": task.name, "state": state, "duration": entry.length,
        "ends": ends, "left": left.max(0.0).round(), "commands": commands, "satellite": task.satellite,
    })
}

/// The entries that end soonest, and how many there are in all.
pub fn summary(schedule: &Schedule, now: &Now) -> Json {
    let mut entries: Vec<(bool, f64, &Entry)> =
        schedule.entries().iter().map(|one| (one.is_paused(), one.left(now), one)).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let shown: Vec<Json> = entries.iter().take(MAX_ENTRIES).map(|(.., entry)| describe(entry, now)).collect();
    let next = shown.iter().find(|entry| entry["state"] == "waiting").map(|entry| &entry["ends"]);
    json!({ "count": entries.len(), "ringing": schedule.is_ringing(), "next": next, "timers": shown })
}

/// The event that says that `entry` has ended.
pub fn ending(entry: &Entry, event_type: &str, now: &Now) -> Json {
    let mut event = describe(entry, now);
    if let Some(fields) = event.as_object_mut() {
        fields.retain(|key, _| !matches!(key.as_str(), "state" | "left"));
    }
    event["event_type"] = json!(event_type);
    event
}
