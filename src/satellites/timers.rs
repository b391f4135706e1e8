//! Keeps a copy of each of a satellite's timers in Home Assistant, which the satellite shows and rings by itself.

use serde_json::json;

use super::message::Intent;
use crate::decide::wording;
use crate::home::Home;
use crate::schedule::{Entry, Now, Schedule, Sort, Stage};

fn running(schedule: &Schedule) -> impl Iterator<Item = &Entry> {
    schedule.entries().iter().filter(|entry| entry.task.kind == Sort::Timer && entry.stage == Stage::Waiting)
}

/// The intents that bring Home Assistant's copies from the schedule `before` to the one `after`.
pub fn intents(home: &Home, before: &Schedule, after: &Schedule, now: &Now) -> Vec<Intent> {
    let intent = |name, entry: &Entry, seconds: Option<f64>| {
        let seconds = seconds.map(|seconds| seconds.abs().round().max(1.0) as u64);
        let parts = seconds.map(|all| [("hours", all / 3600), ("minutes", all / 60 % 60), ("seconds", all % 60)]);
        let length =
            parts.into_iter().flatten().filter(|(_, count)| *count > 0).map(|(unit, count)| (unit, json!(count)));
        Intent { name, slots: length.chain([("name", json!(wording::label(home, entry)))]).collect() }
    };
    let ended = running(before).filter(|old| running(after).all(|new| new.id != old.id));
    let mut intents: Vec<Intent> = ended.map(|old| intent("HassCancelTimer", old, None)).collect();
    for new in running(after) {
        let Some(old) = running(before).find(|old| old.id == new.id) else {
            intents.push(intent("HassStartTimer", new, Some(new.left(now))));
            continue;
        };
        let more = new.left(now) - old.left(now);
        if more.abs() >= 0.5 {
            intents.push(intent(if more > 0.0 { "HassIncreaseTimer" } else { "HassDecreaseTimer" }, new, Some(more)));
        }
        if new.is_paused() != old.is_paused() {
            intents.push(intent(if new.is_paused() { "HassPauseTimer" } else { "HassUnpauseTimer" }, new, None));
        }
    }
    intents
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::{Change, Clock, Due, Task};

    #[test]
    fn each_change_to_a_timer_is_copied_and_an_alarm_has_no_copy() {
        let (home, now, mut schedule) = (Home::example("en"), Clock::default().now(), Schedule::default());
        let add = |sort| Change::Add(Task::ringing(sort, Some("pasta".into())), Due::After(3690.0));
        let rows = [
            (add(Sort::Timer), "HassStartTimer hours=1 minutes=1 seconds=30 name=\"pasta #1\""),
            (add(Sort::Alarm), ""),
            (Change::Shift(1, 120.0), "HassIncreaseTimer minutes=2 name=\"pasta #1\""),
            (Change::Pause(1), "HassPauseTimer name=\"pasta #1\""),
            (Change::Shift(1, -10.0), "HassDecreaseTimer seconds=10 name=\"pasta #1\""),
            (Change::Resume(1), "HassUnpauseTimer name=\"pasta #1\""),
            (Change::Remove(1), "HassCancelTimer name=\"pasta #1\""),
        ];
        for (change, want) in rows {
            let after = schedule.changed(&[change], &now).unwrap();
            let show = |Intent { name, slots }| {
                slots.iter().fold(name.to_owned(), |all, (slot, value)| format!("{all} {slot}={value}"))
            };
            assert_eq!(intents(&home, &schedule, &after, &now).into_iter().map(show).collect::<String>(), want);
            schedule = after;
        }
    }
}
