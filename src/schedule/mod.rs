//! What a unit waits for: timers, alarms, reminders and commands for later. Pure but for `store`: the time is passed in.
//!
//! A length of time runs on the *uptime*, which no setting of the clock can move. A time of day is kept as a local
//! date and time, so daylight saving needs no care.

mod clock;
mod entry;
mod store;
mod time;

use std::ops::Range;
use std::sync::Arc;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

pub use self::clock::{Clock, Now};
pub use self::entry::{Deadline, Entry, Sort, Stage, StoredCommand, Task};
pub use self::store::{Store, StoreError};
pub use self::time::{ClockTime, Day, Due, Half};

/// The most timers and commands that may wait on one unit.
pub const MAX_WAITING: usize = 2000;
/// The longest wait, in seconds: a week.
pub const MAX_LENGTH: f64 = 7.0 * 86_400.0;
/// A wall clock that moves by more seconds than this against the uptime has been set.
const SET: f64 = 2.0;
/// One that moves by more than this was wrong, and a time of day that was asked for by it may have the wrong date.
const WAS_WRONG: f64 = 300.0;

/// One change to a schedule. Each `u64` is the id of an entry.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// A new entry.
    Add(Task, Due),
    /// It starts again.
    Reset(u64, Due),
    /// It is due so many seconds later, or earlier. For one that rings they count from now.
    Shift(u64, f64),
    /// It stands still.
    Pause(u64),
    /// It runs on.
    Resume(u64),
    /// It is cancelled, silenced or done.
    Remove(u64),
}

/// Why changes were not made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// They would pass the limit.
    #[error("at most {MAX_WAITING} timers and commands can wait")]
    Full,
    /// One is for an entry that has ended meanwhile.
    #[error("it has ended already")]
    Gone,
}

/// The entries of one unit, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// The clocks as they were when it last changed.
    boot: u32,
    uptime: f64,
    unix: f64,
    #[serde(skip)]
    is_synchronised: bool,
    last_id: u64,
    entries: Vec<Entry>,
}

impl Schedule {
    /// Oldest first.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// What one satellite sees, or with `None` the unit's own microphone: what rings there, and all commands.
    pub fn of(self: &Arc<Self>, satellite: Option<&str>) -> Arc<Self> {
        let is_seen = |entry: &Entry| entry.task.kind == Sort::Command || entry.task.satellite.as_deref() == satellite;
        match self.entries.iter().all(is_seen) {
            true => Arc::clone(self),
            false => {
                Arc::new(Self { entries: self.entries.iter().filter(|one| is_seen(one)).cloned().collect(), ..**self })
            }
        }
    }

    /// No entry has a larger id.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// The entry with this id.
    pub fn entry_mut(&mut self, id: u64) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.id == id)
    }

    /// Those that ring.
    pub fn ringing(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.stage == Stage::Ringing)
    }

    /// Whether any does.
    pub fn is_ringing(&self) -> bool {
        self.ringing().next().is_some()
    }

    /// Takes an entry out.
    pub fn remove(&mut self, id: u64) {
        self.entries.retain(|entry| entry.id != id);
    }

    /// Takes the commands that pass `test` out of the entries that are `among` them.
    pub fn drop_commands(&mut self, among: impl Fn(&Entry) -> bool, test: impl Fn(&StoredCommand) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| among(entry)) {
            entry.task.commands.retain(|command| !test(command));
        }
        self.entries.retain(|entry| entry.task.kind != Sort::Command || !entry.task.commands.is_empty());
    }

    /// After "on for ten minutes" and "on for an hour", the hour holds. `new` are the entries of a sentence that has
    /// just `started` these devices. An older undoing stays if its own start may be still to come.
    pub fn replace_undoing(&mut self, new: Range<u64>, started: &[String]) {
        let commands = |test: &dyn Fn(&Entry) -> bool| {
            self.entries
                .iter()
                .filter(|entry| test(entry))
                .flat_map(|entry| entry.task.commands.clone())
                .collect::<Vec<_>>()
        };
        let (mut undoing, starts) =
            (commands(&|entry| entry.task.is_undo && new.contains(&entry.id)), commands(&|entry| !entry.task.is_undo));
        undoing
            .retain(|undo| started.contains(&undo.device) && !starts.iter().any(|start| start.device == undo.device));
        let is_same = |a: &StoredCommand, b: &StoredCommand| {
            (&a.device, a.operation, &a.attribute) == (&b.device, b.operation, &b.attribute)
        };
        let older = |entry: &Entry| entry.id < new.start && entry.task.is_undo && entry.stage != Stage::Sending;
        self.drop_commands(older, |old| undoing.iter().any(|undo| is_same(old, undo)));
    }

    /// Seconds until the next entry that waits is due. Those that are due already do not count.
    pub fn next(&self, now: &Now) -> Option<f64> {
        let waiting = self.entries.iter().filter(|entry| entry.can_come_due(now));
        waiting.map(|entry| entry.left(now)).filter(|left| *left > 0.0).min_by(f64::total_cmp)
    }

    /// Whether there is room for what these changes add.
    pub fn has_room_for(&self, changes: &[Change]) -> bool {
        let added = changes.iter().map(|change| if let Change::Add(task, _) = change { task.size() } else { 0 });
        let added: usize = added.sum();
        added == 0 || added + self.entries.iter().map(|entry| entry.task.size()).sum::<usize>() <= MAX_WAITING
    }

    /// The schedule after all of these changes.
    pub fn changed(&self, changes: &[Change], now: &Now) -> Result<Self, Refusal> {
        let mut changed = self.has_room_for(changes).then(|| self.clone()).ok_or(Refusal::Full)?;
        changed.follow_clocks(now);
        changes.iter().try_for_each(|change| changed.apply(change, now)).ok_or(Refusal::Gone)?;
        Ok(changed)
    }

    fn apply(&mut self, change: &Change, now: &Now) -> Option<()> {
        let length = |due: &Due| if let Due::After(seconds) = due { Some(*seconds) } else { None };
        match change {
            Change::Add(task, due) => {
                self.last_id += 1;
                let (id, deadline) = (self.last_id, Deadline::new(*due, now));
                self.entries.push(Entry {
                    id,
                    task: task.clone(),
                    length: length(due),
                    deadline,
                    stage: Stage::Waiting,
                });
            }
            Change::Reset(id, due) => {
                let entry = self.entry_mut(*id)?;
                (entry.length, entry.deadline, entry.stage) = (length(due), Deadline::new(*due, now), Stage::Waiting);
            }
            Change::Shift(id, seconds) => {
                let entry = self.entry_mut(*id)?;
                entry.deadline = match entry.deadline {
                    _ if entry.stage == Stage::Ringing => Deadline::Uptime(now.uptime + seconds),
                    Deadline::Paused(left) => Deadline::Paused(left + seconds),
                    Deadline::Local { at, .. } => {
                        let at = at.saturating_add(SignedDuration::from_secs(*seconds as i64));
                        Deadline::new(Due::at(at, &now.local), now)
                    }
                    _ => Deadline::Uptime(now.uptime + entry.left(now) + seconds),
                };
                entry.stage = Stage::Waiting;
            }
            Change::Pause(id) => self.entry_mut(*id).map(|entry| entry.deadline = Deadline::Paused(entry.left(now)))?,
            Change::Resume(id) => {
                self.entry_mut(*id).map(|entry| entry.deadline = Deadline::Uptime(now.uptime + entry.left(now)))?
            }
            Change::Remove(id) => self.remove(*id),
        }
        Some(())
    }

    /// Records the clocks, which its uptimes are then known to belong to.
    fn note(&mut self, now: &Now) {
        (self.boot, self.uptime, self.unix) = (now.boot, now.uptime, now.unix());
        self.is_synchronised = now.is_synchronised;
    }

    /// Seconds by which the wall clock has moved against the uptime.
    fn jump(&self, now: &Now) -> f64 {
        (now.unix() - now.uptime) - (self.unix - self.uptime)
    }

    /// Whether there has been a reboot, or the wall clock has been set.
    pub fn has_clock_moved(&self, now: &Now) -> bool {
        now.boot != self.boot || self.jump(now).abs() > SET || now.is_synchronised != self.is_synchronised
    }

    /// Takes that in.
    pub fn follow_clocks(&mut self, now: &Now) {
        let (jump, is_new_boot) = (self.jump(now), now.boot != self.boot);
        for Entry { deadline, .. } in &mut self.entries {
            *deadline = match (*deadline, is_new_boot) {
                (Deadline::Uptime(due), true) => {
                    Deadline::Earlier { unix: self.unix + due - self.uptime, latest: due - self.uptime }
                }
                (Deadline::Earlier { unix, latest }, true) => Deadline::Earlier { unix, latest: latest - self.uptime },
                (Deadline::Local { at, days, .. }, true) => Deadline::Local { at, days, asked: None },
                (Deadline::Local { at, days, asked: Some(asked) }, false) if jump.abs() > WAS_WRONG => {
                    let then = now.local_in(asked - now.uptime).datetime();
                    let is_past = at.time() <= then.time();
                    // Only a weekday can be named that is further off than the day after tomorrow.
                    let day = match days.unwrap_or(is_past.into()) {
                        near @ ..=2 => Day::Ahead(near),
                        _ => Day::Weekday(at.weekday().to_monday_zero_offset()),
                    };
                    let at = day.date(then.date(), is_past).to_datetime(at.time());
                    Deadline::Local { at, days, asked: Some(asked) }
                }
                (other, _) => other,
            };
        }
        // Once the wall clock has told how long the power was off, a length of time is free of it again.
        if now.is_synchronised || now.is_settled() && !is_new_boot && jump.abs() > SET {
            let is_earlier = |entry: &&mut Entry| matches!(entry.deadline, Deadline::Earlier { .. });
            for entry in self.entries.iter_mut().filter(is_earlier).filter(|entry| entry.lateness(now).is_finite()) {
                entry.deadline = Deadline::Uptime(now.uptime + entry.left(now));
            }
        }
        self.note(now);
    }
}
