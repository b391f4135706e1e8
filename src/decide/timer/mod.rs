//! Judges requests about timers, alarms, reminders, waiting commands and the clock.
//!
//! Each timer, alarm, reminder or waiting command is an *entry* of the schedule. `choose` finds the entries that a
//! request means, this module plans the changes to them, and `reply` answers questions and confirms the changes.

mod choose;
mod reply;

use super::halt::Halt;
use super::later::due;
use super::{Decision, Outcome, TimerCommand, wording};
use crate::home::{Home, Kind, Operation};
use crate::parse::time::{Moment, Part};
use crate::parse::timer::{Subject, TimerRequest, Verb};
use crate::schedule::{Change, Due, Entry, MAX_LENGTH, Now, Schedule, Sort, Stage, Task};

/// Seconds for which "snooze" puts an alarm off.
const SNOOZE: f64 = 600.0;

/// The entries that the last sentence was about, which "it" can refer to.
#[derive(Debug, Clone)]
pub struct RecentEntries {
    ids: Vec<u64>,
    /// The entries that the sentence added have larger ids than this.
    last_id: u64,
}

impl RecentEntries {
    /// The entries that a decision is about, if any. `before` is the schedule without its changes.
    pub fn by(decision: &Decision, before: &Schedule) -> Option<Self> {
        let ids = decision.timers.iter().filter_map(|command| command.id).collect();
        let is_about_them = !decision.changes.is_empty() || decision.timers.iter().any(|command| command.id.is_some());
        is_about_them.then(|| Self { ids, last_id: before.last_id() })
    }

    fn covers(&self, entry: &Entry) -> bool {
        entry.id > self.last_id || self.ids.contains(&entry.id)
    }
}

/// All that a request is judged against.
#[derive(Clone, Copy)]
pub struct TimerJudge<'a> {
    pub home: &'a Home,
    pub schedule: &'a Schedule,
    pub now: &'a Now,
    pub recent_entries: Option<&'a RecentEntries>,
}

impl TimerRequest {
    /// Whether it only tells the unit to be quiet.
    pub fn is_hush(&self) -> bool {
        matches!(self.verb, Some(Verb::Stop | Verb::Cancel | Verb::Pause)) && self.is_plain() && self.times.is_empty()
    }

    /// This request with `answer` filled in, if that is an answer to what `halt` asked.
    pub fn answered(&self, halt: &Halt, answer: &Self) -> Option<Self> {
        let is_fragment =
            answer.verb.is_none_or(|verb| Some(verb) == self.verb || verb == Verb::Start && answer.subject.is_none());
        match halt {
            Halt::WhichEntry(_) if is_fragment => {
                let picked = answer.picked.or(answer.moment);
                let is_told =
                    picked.is_some() || answer.which.is_some() || !answer.is_plain() || answer.subject.is_some();
                let subject = answer.subject.or(self.subject);
                let name = (!answer.is_plain()).then(|| answer.words.join(" "));
                is_told.then(|| Self { subject, name, picked, verb: self.verb, moment: self.moment, ..answer.clone() })
            }
            Halt::HowLong | Halt::When | Halt::WhatTime if is_fragment && answer.is_plain() => {
                let given = Moment::answer(&answer.times, matches!(halt, Halt::HowLong))?;
                Some(Self { moment: Some(self.moment.map_or(given, |asked| asked.answered(given))), ..self.clone() })
            }
            _ => None,
        }
    }
}

impl TimerJudge<'_> {
    /// Whether the request is for the timers, and not for the devices. A bare "stop" is for the timers only if one is
    /// ringing or has just been talked about.
    pub fn takes(&self, request: &TimerRequest) -> bool {
        let candidates = self.candidates(request);
        let names_panel =
            || request.things.iter().flat_map(|thing| thing.all()).any(|id| self.home[id].kind == Kind::AlarmPanel);
        let is_called =
            |test: fn(&Self, &TimerRequest, &Entry) -> bool| candidates.iter().any(|entry| test(self, request, entry));
        let is_meant = |entry: &&Entry| {
            entry.stage == Stage::Ringing
                || self.recent_entries.is_some_and(|recent_entries| recent_entries.covers(entry))
        };
        match (request.subject, request.verb) {
            (Some(Subject::Entries(Sort::Command)), Some(Verb::Start) | None) => false,
            (Some(Subject::Entries(Sort::Command)), _) => {
                // "What's on the schedule for Friday" is about a calendar.
                let has_day = request.times.iter().any(|phrase| phrase.part != Part::Scheduling);
                request.is_plain() && !has_day || !request.things.is_empty() || !candidates.is_empty()
            }
            (Some(Subject::Entries(_)), Some(Verb::Start)) | (Some(Subject::Time | Subject::Date), _) => true,
            (Some(Subject::Entries(_)), None) => request.is_plain() || request.name.is_some(),
            (Some(Subject::Entries(_)), _) => !candidates.is_empty() || !names_panel(),
            (None, None) => false,
            (None, Some(Verb::Start)) if request.is_another => self.last_sort().is_some() && request.things.is_empty(),
            // After "how long is left", "never mind" takes back only the question.
            (None, Some(Verb::Cancel)) if request.is_withdrawal && request.is_hush() => {
                candidates.iter().any(|entry| entry.stage == Stage::Ringing)
            }
            (None, Some(Verb::Cancel | Verb::Left)) if is_called(Self::is_for_things) => true,
            (None, Some(Verb::Ask)) if !request.things.is_empty() => {
                request.asks_when && is_called(Self::is_for_things)
            }
            (None, Some(verb)) if !request.is_plain() => {
                request.things.is_empty() && verb != Verb::Start && is_called(Self::is_named)
            }
            (None, Some(Verb::Left | Verb::Snooze)) => true,
            (None, Some(Verb::Start)) => {
                matches!(request.moment, Some(Moment::After(_)))
                    || request.times.is_empty() && candidates.iter().any(|entry| is_meant(entry) && entry.is_paused())
            }
            (None, Some(Verb::Add | Verb::Subtract)) => {
                !candidates.is_empty() && (request.moment.is_some() || request.says_time)
            }
            (None, Some(Verb::Change)) => !request.times.is_empty() && candidates.iter().any(is_meant),
            (None, Some(Verb::Ask)) => request.asks_when && candidates.iter().any(is_meant),
            // After "fan on for an hour", "turn it off" is for the fan.
            (None, Some(Verb::Stop | Verb::Pause | Verb::Resume | Verb::Again | Verb::Restart))
                if candidates.iter().filter(|entry| is_meant(entry)).all(|entry| entry.task.kind == Sort::Command)
                    && request.picked.is_none() =>
            {
                false
            }
            (None, Some(_)) => candidates.iter().any(is_meant) || request.picked.is_some() && !candidates.is_empty(),
        }
    }

    /// Whether the last sentence added an entry that "never mind" would take back. The "off" of "on for an hour" is
    /// none, since the device would stay on without it.
    pub fn has_just_added(&self) -> bool {
        let is_new = |entry: &Entry| self.recent_entries.is_some_and(|recent| entry.id > recent.last_id);
        self.schedule.entries().iter().any(|entry| is_new(entry) && !entry.task.is_undo)
    }

    /// The decision on all the requests. The error holds the index of the one that halted.
    pub fn judge(&self, requests: &[TimerRequest]) -> Result<Decision, (usize, Halt)> {
        let mut decision = Decision::new(Outcome::Act, None, String::new());
        for (index, request) in requests.iter().enumerate() {
            if let Some(answer) = self.answer(request) {
                return Ok(answer);
            }
            let (commands, changes): (Vec<_>, Vec<_>) =
                self.plan(request).map_err(|halt| (index, halt))?.into_iter().unzip();
            decision.timers.extend(commands);
            decision.changes.extend(changes);
        }
        let after = self.schedule.changed(&decision.changes, self.now).map_err(|_| (0, Halt::Full))?;
        decision.reply = self.tell(&decision, &after);
        Ok(decision)
    }

    /// The commands that a request comes to, each with its change to the schedule.
    fn plan(&self, request: &TimerRequest) -> Result<Vec<(TimerCommand, Change)>, Halt> {
        let each = |entries: Vec<&Entry>, operation, change: fn(u64) -> Change| {
            Ok(entries.into_iter().map(|entry| (TimerCommand::new(operation, Some(entry)), change(entry.id))).collect())
        };
        let is_running = |entry: &Entry| entry.length.is_some() && entry.task.kind != Sort::Command;
        let is_paused = self.candidates(request).iter().any(|entry| entry.is_paused());
        let verb = match request.verb {
            Some(Verb::Again | Verb::Start) | None if is_paused && request.moment.is_none() => Verb::Resume,
            Some(Verb::Again) => Verb::Restart,
            verb => verb.unwrap_or(Verb::Start),
        };
        match verb {
            Verb::Cancel | Verb::Stop => each(self.choose(request, |_| true)?, Operation::Stop, Change::Remove),
            Verb::Pause => match self.choose(request, |entry| is_running(entry) && !entry.is_paused())? {
                ringing if ringing.iter().all(|entry| entry.stage == Stage::Ringing) => {
                    each(ringing, Operation::Stop, Change::Remove)
                }
                entries if entries.iter().all(|entry| is_running(entry)) => {
                    each(entries, Operation::Pause, Change::Pause)
                }
                _ => Err(Halt::OnlyTimers),
            },
            Verb::Resume => match self.choose(request, Entry::is_paused)? {
                entries if entries.iter().all(|entry| is_running(entry) && entry.stage == Stage::Waiting) => {
                    each(entries, Operation::Play, Change::Resume)
                }
                _ => Err(Halt::OnlyTimers),
            },
            Verb::Restart => {
                let reset = |entry: &Entry| {
                    let due = Due::After(entry.length.ok_or(Halt::OnlyTimers)?);
                    Ok((TimerCommand::setting(due, Some(entry)), Change::Reset(entry.id, due)))
                };
                self.choose(request, is_running)?.into_iter().map(reset).collect()
            }
            verb @ (Verb::Add | Verb::Subtract | Verb::Snooze) => self.shift(request, verb),
            Verb::Change => match self
                .choose(request, |entry| entry.length.is_some() == matches!(request.moment, Some(Moment::After(_))))
            {
                Ok(entries) => entries.into_iter().map(|entry| self.set(request, Some(entry))).collect(),
                Err(Halt::NoEntry(..)) if request.picked.is_none() && request.moment.is_some() => {
                    Ok(vec![self.set(request, None)?])
                }
                Err(halt) => Err(halt),
            },
            _ => Ok(vec![self.set(request, None)?]),
        }
    }

    /// The sort of the timer, alarm or reminder that the last sentence was about.
    fn last_sort(&self) -> Option<Sort> {
        let last = self
            .schedule
            .entries()
            .iter()
            .rfind(|entry| self.recent_entries.is_some_and(|recent_entries| recent_entries.covers(entry)));
        last.map(|entry| entry.task.kind).filter(|sort| *sort != Sort::Command)
    }

    /// Of "on at six for an hour", neither half may be moved, since it could pass the other.
    fn check_movable(&self, entry: &Entry) -> Result<(), Halt> {
        let is_other_half =
            |other: &Entry| other.task.is_undo != entry.task.is_undo && other.task.shares_a_device(&entry.task);
        if self.schedule.entries().iter().any(is_other_half) { Err(Halt::OnlyTimers) } else { Ok(()) }
    }

    /// Gives an entry a new time, or adds a new entry.
    fn set(&self, request: &TimerRequest, entry: Option<&Entry>) -> Result<(TimerCommand, Change), Halt> {
        if let Some(entry) = entry {
            self.check_movable(entry)?;
        }
        let sort = entry.map(|entry| entry.task.kind).or(request.subject.and_then(Subject::sort));
        let sort = sort.or(self.last_sort().filter(|_| request.is_another)).unwrap_or(Sort::Timer);
        let missing = match sort {
            Sort::Timer => Halt::HowLong,
            Sort::Alarm => Halt::WhatTime,
            _ => Halt::When,
        };
        // A bare number gives no moment by itself, but it can be the new time of an existing entry.
        let bare_number = entry.and(Moment::answer(&request.times, true)).filter(|_| request.picked.is_none());
        let said = request.moment.or(bare_number).ok_or(missing)?;
        let moment = match (said, entry.map(|entry| entry.due(self.now))) {
            // For a timer, "make it twelve" means minutes.
            (Moment::At(_), Some(Due::After(_))) if sort == Sort::Timer => {
                Moment::answer(&request.times, true).ok_or(Halt::HowLong)?
            }
            // An alarm that is moved to "half past" stays on its day, and in its half of it.
            (Moment::At(time), Some(Due::At { local, days, .. })) => Moment::At(time.near(local, days)),
            (moment, _) => moment,
        };
        let start = request.delay.map(|seconds| due(Moment::After(seconds), None, false, self.now)).transpose()?;
        let end = due(moment, start, sort == Sort::Alarm, self.now)?;
        let due = due(moment, None, sort == Sort::Alarm, self.now)?;
        if sort == Sort::Timer && matches!(due, Due::At { .. }) {
            return Err(Halt::NotALength);
        }
        Ok(match entry {
            Some(entry) => (TimerCommand::setting(due, Some(entry)), Change::Reset(entry.id, due)),
            None => {
                let (name, delay) = (request.name.clone(), request.delay);
                let task = Task::ringing(sort, name.clone());
                (TimerCommand { name, delay, ..TimerCommand::setting(due, None) }, Change::Add(task, end))
            }
        })
    }

    /// Adds time to the entries that are meant, takes time off, or snoozes them.
    fn shift(&self, request: &TimerRequest, verb: Verb) -> Result<Vec<(TimerCommand, Change)>, Halt> {
        let is_snooze = verb == Verb::Snooze;
        let entries = self.choose(request, |entry| {
            if is_snooze { entry.stage == Stage::Ringing } else { entry.task.kind == Sort::Timer }
        })?;
        let seconds = match request.moment {
            Some(Moment::After(seconds)) => seconds,
            None if is_snooze => SNOOZE,
            Some(Moment::At(_)) => return entries.into_iter().map(|entry| self.set(request, Some(entry))).collect(),
            _ => return Err(Halt::HowLong),
        };
        let shift = |entry: &Entry| {
            self.check_movable(entry)?;
            let (operation, by) =
                if verb == Verb::Subtract { (Operation::Decrease, -seconds) } else { (Operation::Increase, seconds) };
            let left = if entry.stage == Stage::Ringing { 0.0 } else { entry.left(self.now) };
            match left + by {
                after if after < 1.0 => return Err(Halt::TooLittleLeft(wording::length(self.home, left))),
                after if after > MAX_LENGTH => return Err(Halt::TooFar),
                _ => {}
            }
            let command = TimerCommand { operation, ..TimerCommand::setting(Due::After(seconds), Some(entry)) };
            Ok((command, Change::Shift(entry.id, by)))
        };
        entries.into_iter().map(shift).collect()
    }
}

impl Subject {
    fn sort(self) -> Option<Sort> {
        if let Self::Entries(sort) = self { Some(sort) } else { None }
    }
}
