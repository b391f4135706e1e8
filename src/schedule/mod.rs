//! What a unit waits for: timers, alarms, reminders and commands for later. Only [`Store`] and [`Clock`] touch the
//! system; everything else is passed the time as a [`Now`].
//!
//! A [`Schedule`] is a list of [`Entry`]s, each a [`Task`] with a [`Deadline`]. A length of time is counted on the
//! *uptime*, the seconds since boot, which no setting of the clock can move. A time of day is kept as a local date and
//! time, so daylight saving needs no care. `clock_change` corrects both after a reboot or a setting of the clock.

mod clock;
mod clock_change;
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

/// One change to a schedule. Each `u64` is the id of an entry.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// A new entry.
    Add(Task, Due),
    /// The entry starts again, with a new deadline.
    Reset(u64, Due),
    /// The entry is due so many seconds later, or earlier if negative. For one that rings, they count from now.
    Shift(u64, f64),
    /// The entry stops counting down.
    Pause(u64),
    /// A paused entry counts down again.
    Resume(u64),
    /// The entry is cancelled, silenced or done.
    Remove(u64),
}

/// Why changes were not made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// More than [`MAX_WAITING`] would wait.
    #[error("at most {MAX_WAITING} timers and commands can wait")]
    Full,
    /// A change is for an entry that has ended meanwhile.
    #[error("it has ended already")]
    Gone,
}

/// The entries of one unit, oldest first.
///
/// ```
/// use sayso::schedule::{Change, Clock, Due, Schedule, Sort, Task};
///
/// let mut now = Clock::default().now();
/// let timer = Change::Add(Task::ringing(Sort::Timer, Some("pasta".into())), Due::After(600.0));
/// let schedule = Schedule::default().changed(&[timer], &now).unwrap();
/// assert!(!schedule.entries()[0].is_due(&now));
///
/// now.uptime += 601.0;
/// assert!(schedule.entries()[0].is_due(&now));
/// ```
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
    /// Every entry, oldest first.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The part that one satellite sees: what rings there, and all commands. `None` stands for the unit's own
    /// microphone.
    pub fn of(self: &Arc<Self>, satellite: Option<&str>) -> Arc<Self> {
        let is_seen = |entry: &Entry| entry.task.kind == Sort::Command || entry.task.satellite.as_deref() == satellite;
        match self.entries.iter().all(is_seen) {
            true => Arc::clone(self),
            false => {
                Arc::new(Self { entries: self.entries.iter().filter(|one| is_seen(one)).cloned().collect(), ..**self })
            }
        }
    }

    /// The id that was given out last. No entry has a larger one.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// The entry with this id.
    pub fn entry_mut(&mut self, id: u64) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.id == id)
    }

    /// The entries that are ringing.
    pub fn ringing(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.stage == Stage::Ringing)
    }

    /// Whether any entry is ringing.
    pub fn is_ringing(&self) -> bool {
        self.ringing().next().is_some()
    }

    /// Takes an entry out.
    pub fn remove(&mut self, id: u64) {
        self.entries.retain(|entry| entry.id != id);
    }

    /// Removes the commands that pass `test` from the entries that pass `among`, and then the entries left empty.
    pub fn drop_commands(&mut self, among: impl Fn(&Entry) -> bool, test: impl Fn(&StoredCommand) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| among(entry)) {
            entry.task.commands.retain(|command| !test(command));
        }
        self.entries.retain(|entry| entry.task.kind != Sort::Command || !entry.task.commands.is_empty());
    }

    /// Drops the older undo commands that the entries with ids in `new` replace: after "on for ten minutes" and then
    /// "on for an hour", only the later "off" is kept. `started` are the ids of the devices that the sentence has just
    /// started. A device keeps its older undo if an ordinary command still waits for it, since the two may be a pair.
    pub fn drop_replaced_undos(&mut self, new: Range<u64>, started: &[String]) {
        let commands_of = |test: &dyn Fn(&Entry) -> bool| -> Vec<StoredCommand> {
            self.entries.iter().filter(|entry| test(entry)).flat_map(|entry| entry.task.commands.clone()).collect()
        };
        let starts = commands_of(&|entry| !entry.task.is_undo);
        let awaits_start = |device: &String| starts.iter().any(|start| start.device == *device);
        let mut undoing = commands_of(&|entry| entry.task.is_undo && new.contains(&entry.id));
        undoing.retain(|undo| started.contains(&undo.device) && !awaits_start(&undo.device));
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
        if !self.has_room_for(changes) {
            return Err(Refusal::Full);
        }
        let mut changed = self.clone();
        changed.follow_clocks(now);
        for change in changes {
            changed.apply(change, now).ok_or(Refusal::Gone)?;
        }
        Ok(changed)
    }

    /// `None` if the change is for an entry that is gone.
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
                entry.length = length(due);
                entry.deadline = Deadline::new(*due, now);
                entry.stage = Stage::Waiting;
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
            Change::Pause(id) => {
                let entry = self.entry_mut(*id)?;
                entry.deadline = Deadline::Paused(entry.left(now));
            }
            Change::Resume(id) => {
                let entry = self.entry_mut(*id)?;
                entry.deadline = Deadline::Uptime(now.uptime + entry.left(now));
            }
            Change::Remove(id) => self.remove(*id),
        }
        Some(())
    }
}
