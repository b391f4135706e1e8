//! Commands for later: when each is due, and what undoes one that is meant for a while.

use jiff::civil::DateTime;
use jiff::{SignedDuration, ZonedDateTime};

use super::Command;
use super::guard::is_guarded;
use super::halt::Halt;
use super::situation::Situation;
use crate::home::{AttributeId, Home, Operation, State, Value};
use crate::parse::time::{Moment, When};
use crate::schedule::{Change, ClockTime, Due, MAX_LENGTH, Now, StoredCommand, Task};

/// A local time in the unit's time zone. A time that daylight saving skips moves an hour later.
fn zoned(local: DateTime, now: &Now) -> Option<ZonedDateTime> {
    local.to_zoned_datetime(now.local.time_zone().clone()).ok()
}

/// When `moment` is. A length counts from `start`, or from now, and a time of day is the first after that. `is_alarm`
/// helps to choose the half of the day.
pub fn due(moment: Moment, start: Option<Due>, is_alarm: bool, now: &Now) -> Result<Due, Halt> {
    let due = match (moment, start) {
        (Moment::Unsaid, _) => return Err(Halt::When),
        (Moment::After(seconds), _) if !(1.0..=MAX_LENGTH).contains(&seconds) => return Err(Halt::TooFar),
        (Moment::After(seconds), None) => Due::After(seconds),
        (Moment::After(seconds), Some(Due::After(start))) => Due::After(start + seconds),
        (Moment::After(seconds), Some(Due::At { local, .. })) => {
            // If the clocks go back meanwhile, the end may fall in the hour that comes twice. The later local time is
            // taken.
            let length = SignedDuration::from_secs(seconds as i64);
            let by_clock = local.saturating_add(length);
            Due::at(
                zoned(local, now).map_or(by_clock, |start| start.saturating_add(length).datetime().max(by_clock)),
                &now.local,
            )
        }
        (Moment::At(time), start) => {
            if time.hour.is_none() {
                return Err(Halt::WhatTime);
            }
            let after = match start {
                Some(Due::At { local, .. }) => zoned(local, now).map_or(local, |start| start.datetime()),
                Some(Due::After(seconds)) => now.local_in(seconds).datetime(),
                None => now.local.datetime(),
            };
            // A day that has been named and is past by then means the same hour of the next.
            let next = || ClockTime { day: None, ..time }.resolve(after, is_alarm);
            Due::at(time.resolve(after, is_alarm).or_else(next).ok_or(Halt::WhatTime)?, &now.local)
        }
    };
    Ok(due)
}

/// The commands with their times, and then those that undo them.
pub fn time(situation: Situation, now: &Now, when: &When, commands: Vec<Command>) -> Result<Vec<Command>, Halt> {
    if let Some(guarded) = commands.iter().find(|command| is_guarded(situation, command)) {
        return Err(Halt::GuardedLater(guarded.clone()));
    }
    let start = when.start.map(|start| due(start, None, false, now)).transpose()?;
    let mut undoing = Vec::new();
    if let Some(end) = when.end {
        for command in &commands {
            let undo = undo(situation, command, start.is_none()).ok_or(Halt::CannotUndo(command.device))?;
            if is_guarded(situation, &undo) {
                return Err(Halt::GuardedLater(undo));
            }
            // "Lights off for ten minutes" does not light those that were off.
            let was_off =
                command.operation == Operation::Off && situation.states.state(command.device) == Some(State::Off);
            if !was_off || start.is_some() {
                undoing.push(undo);
            }
        }
        let end = if end == Moment::Unsaid { Err(Halt::HowLong) } else { due(end, start, false, now) }?;
        undoing.dedup();
        for undo in &mut undoing {
            undo.due = Some(end);
            undo.is_undo = true;
        }
    }
    Ok(commands.into_iter().map(|command| Command { due: start, ..command }).chain(undoing).collect())
}

/// The command that undoes `command`. The present states are used only if it `is_now`, since they may have changed by
/// later.
pub fn undo(situation: Situation, command: &Command, is_now: bool) -> Option<Command> {
    use Operation::*;
    let (device, states) = (command.device, situation.states);
    let Some(attribute) = command.attribute else {
        let operation = command.operation.opposite().filter(|_| !matches!(command.operation, Next | Previous))?;
        return Some(Command::new(device, operation));
    };
    let can_be_off = situation.home[device].kind.operations().contains(&Off);
    let starts_it = matches!(attribute, AttributeId::BRIGHTNESS | AttributeId::SPEED | AttributeId::MODE);
    match (states.state(device).filter(|_| is_now), states.level(device, attribute).filter(|_| is_now)) {
        (Some(State::Off) | None, _) if can_be_off && starts_it => Some(Command::new(device, Off)),
        (_, Some(level)) => {
            let is_settable = situation.home[device].takes(attribute, level);
            is_settable.then(|| Command {
                attribute: Some(attribute),
                value: Some(level.clone()),
                ..Command::new(device, Set)
            })
        }
        _ => None,
    }
}

/// What the schedule has to keep of these commands: an entry for those that are due together.
pub fn changes(home: &Home, commands: &[Command]) -> Vec<Change> {
    let entry = |group: &[Command]| {
        let store = |command: &Command| StoredCommand {
            device: home[command.device].id.clone(),
            operation: command.operation,
            attribute: command.attribute.map(|id| home.attribute_id(id).to_owned()),
            value: command.value.clone(),
        };
        let commands = group.iter().map(store).collect();
        Some(Change::Add(Task::commands(commands, group[0].is_undo), group[0].due?))
    };
    commands
        .chunk_by(|a, b| (a.due, a.is_undo, a.operation) == (b.due, b.is_undo, b.operation))
        .filter_map(entry)
        .collect()
}

/// A stored command in the home as it is now. `None` if its device is gone, or no longer takes it.
pub fn restore(home: &Home, stored: &StoredCommand) -> Option<Command> {
    let id = home.find_device(&stored.device)?;
    let (device, command) = (&home[id], Command { value: stored.value.clone(), ..Command::new(id, stored.operation) });
    let Some(name) = &stored.attribute else {
        return device.kind.operations().contains(&stored.operation).then_some(command);
    };
    let attribute = device.attributes.iter().find(|known| home.attribute_id(known.id) == name)?.id;
    let fits = |value: &Value| stored.operation != Operation::Set || device.takes(attribute, value);
    stored.value.as_ref().is_none_or(fits).then_some(Command { attribute: Some(attribute), ..command })
}
