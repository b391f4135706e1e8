//! Carries out the entries of the schedule that have come due.
//!
//! An entry is saved as [`Stage::Sending`] before its commands are sent, and removed when their statuses are known. If
//! it is found in that stage after a crash, its commands may have been sent, so they are reported and not sent again.
//! The exception is a *safeguard*, such as the "off" of "on for ten minutes", which is sent again however late.

use foldhash::HashSet;

use super::{Core, Delivery, Part, Request, Ring, Source, timers};
use crate::decide::later::restore;
use crate::decide::{Command, Outcome, Reason, Status, is_guarded_at, wording};
use crate::home::{Kind, Satellite, State, States};
use crate::report::{CommandReport, Report};
use crate::schedule::{Change, Deadline, Entry, Now, Schedule, Sort, Stage, Task};

/// Seconds after which a command is too late to be run.
const OVERDUE_COMMAND: f64 = 300.0;
/// Seconds after which a timer, an alarm or a reminder is too late to ring.
const OVERDUE_RING: f64 = 1800.0;
/// Seconds between the tries of a command that is known not to have arrived.
const RETRY: f64 = 10.0;
/// The most seconds between two checks of the schedule, since the time zone may change.
const MAX_CHECK_INTERVAL: f64 = 60.0;
/// The most reports that wait for the broker.
const BACKLOG: usize = 200;

/// Seconds for which `task` rings if nobody stops it. A satellite handles "stop" itself, so there this is only the time
/// in which the user can snooze.
fn ringing_time(task: &Task) -> f64 {
    match task.kind {
        _ if task.satellite.is_some() => 60.0,
        Sort::Alarm => 900.0,
        Sort::Reminder => 60.0,
        Sort::Timer | Sort::Command => 300.0,
    }
}

impl Core {
    /// Restores the schedule that an earlier run has saved, and deals with what that run was still sending.
    pub(super) fn recover(&mut self, now: &Now) {
        let mut schedule = self.schedule.as_ref().clone();
        schedule.follow_clocks(now);
        for entry in self.schedule.clone().entries().iter().filter(|entry| entry.stage == Stage::Sending) {
            match schedule.entry_mut(entry.id).filter(|_| entry.task.is_safeguard()) {
                Some(kept) => kept.stage = Stage::Waiting,
                None => {
                    self.give_up(entry, Status::Unconfirmed, now);
                    schedule.remove(entry.id);
                }
            }
        }
        match self.schedule.entries() {
            [] => self.schedule = schedule.into(),
            _ => self.save_and_adopt(schedule, now),
        }
    }

    /// Starts whatever has come due. With nothing due, this costs two comparisons, however long the schedule is.
    pub(super) fn check_schedule(&mut self, now: &Now) {
        if self.schedule.has_clock_moved(now) {
            let mut schedule = self.schedule.as_ref().clone();
            schedule.follow_clocks(now);
            match schedule.entries() {
                [] => self.schedule = schedule.into(),
                _ => self.save_and_adopt(schedule, now),
            }
        }
        if now.uptime < self.next_check {
            return;
        }
        let before = self.schedule.clone();
        let mut due: Vec<&Entry> =
            before.entries().iter().filter(|entry| entry.is_due(now) && !self.has_ended).collect();
        due.sort_by(|a, b| a.left(now).total_cmp(&b.left(now)));
        if !due.is_empty() {
            self.advance_all(&before, &due, now);
        }
        // An entry that is due may be waiting for something, and a clock that is not settled may still jump.
        let must_check_often = !due.is_empty() || !now.is_settled();
        let longest = if must_check_often { super::TICK } else { MAX_CHECK_INTERVAL };
        self.next_check = now.uptime + self.schedule.next(now).unwrap_or(longest).min(longest);
    }

    /// Advances the entries of `before` that are `due`, in order. Saves the schedule, and only then sends.
    fn advance_all(&mut self, before: &Schedule, due: &[&Entry], now: &Now) {
        let mut schedule = before.clone();
        let mut sending = Vec::new();
        // The devices that have an earlier command still pending. A later one must not overtake it.
        let mut busy: HashSet<&str> = HashSet::default();
        for &entry in due {
            let devices = || entry.task.commands.iter().map(|command| command.device.as_str());
            let must_wait = devices().any(|device| busy.contains(device));
            let advanced = if must_wait { Some(entry.clone()) } else { self.advance(entry, now, &mut sending) };
            match advanced {
                Some(advanced) => {
                    busy.extend(devices());
                    if let Some(old) = schedule.entry_mut(entry.id) {
                        *old = advanced;
                    }
                }
                None => schedule.remove(entry.id),
            }
        }
        if schedule != *before {
            self.save_and_adopt(schedule, now);
        }
        for delivery in sending {
            self.tell_bus(Request::Send(delivery));
        }
    }

    /// The next state of an entry that is due, or `None` if it is over. What must be sent is added to `sending`.
    fn advance(&mut self, entry: &Entry, now: &Now, sending: &mut Vec<Delivery>) -> Option<Entry> {
        let (sort, lateness) = (entry.task.kind, entry.lateness(now));
        let is_for_satellite = entry.task.satellite.as_deref().is_some_and(Satellite::is_entity);
        let limit = if sort == Sort::Command { OVERDUE_COMMAND } else { OVERDUE_RING };
        match entry.stage {
            Stage::Sending => Some(entry.clone()),
            Stage::Ringing => (lateness < ringing_time(&entry.task)).then(|| entry.clone()),
            // With no broker the entry waits: nothing can be sent, not even the report that it was missed.
            _ if (sort == Sort::Command || is_for_satellite) && !self.shared.is_online() => Some(entry.clone()),
            _ if lateness > limit && !entry.task.is_safeguard() => {
                self.give_up(entry, Status::Missed, now);
                None
            }
            Stage::Undelivered if now.uptime < self.next_retry => Some(entry.clone()),
            _ if is_for_satellite => {
                sending.push(self.ring_on_satellite(entry));
                Some(Entry { stage: Stage::Sending, ..entry.clone() })
            }
            _ if sort != Sort::Command => Some(self.start_ringing(entry, now)),
            _ => self.start(entry, sending),
        }
    }

    fn start_ringing(&mut self, entry: &Entry, now: &Now) -> Entry {
        self.tell_bus(Request::Timer(timers::ending(entry, timers::FINISHED, now)));
        Entry { stage: Stage::Ringing, deadline: Deadline::Uptime(now.uptime), ..entry.clone() }
    }

    fn ring_on_satellite(&self, entry: &Entry) -> Delivery {
        let (home, task) = (&self.home, &entry.task);
        let ring = Ring {
            kind: task.kind,
            name: wording::label(home, entry),
            message: wording::announcement(home, task).trim_end().to_owned(),
        };
        let report = Report {
            satellite: task.satellite.clone(),
            outcome: Outcome::Pass,
            ..Report::due(home, &States::default(), Vec::new())
        };
        Delivery::new(report.into(), home.clone(), Source::Ring(entry.id, ring))
    }

    /// Takes the result of asking a satellite to ring. If Home Assistant or the satellite could not be reached, it is
    /// tried again.
    pub(super) fn finish_ring(&mut self, id: u64, report: &Report, now: &Now) {
        let mut schedule = self.schedule.as_ref().clone();
        let Some(entry) = schedule.entry_mut(id).filter(|entry| entry.stage == Stage::Sending) else { return };
        let cause = match report.reason {
            None => None,
            Some(Reason::NotAllowed) => Some("it is not on the list of the automation Sayso; import with --blueprint"),
            Some(Reason::Failed) => Some("Home Assistant reported an error"),
            Some(_) => Some("it, or the automation Sayso, does not answer"),
        };
        let satellite = report.satellite.as_deref().unwrap_or_default();
        self.shared.report(Part::Satellite, cause.map(|cause| format!("{satellite} was not made to ring: {cause}")));
        if matches!(report.reason, None | Some(Reason::NotAllowed | Reason::Failed)) {
            *entry = self.start_ringing(entry, now);
        } else {
            entry.stage = Stage::Undelivered;
            self.next_retry = now.uptime + RETRY;
        }
        self.save_and_adopt(schedule, now);
    }

    /// Adds to `sending` those of the entry's commands that the keyword file still allows, and reports the rest. While
    /// its devices are unavailable, the entry is returned unchanged.
    fn start(&mut self, entry: &Entry, sending: &mut Vec<Delivery>) -> Option<Entry> {
        let household = self.shared.household();
        // After a reload, the bus has the new home a moment later.
        if !std::sync::Arc::ptr_eq(&household.home, &self.home) {
            return Some(entry.clone());
        }
        let (home, states) = (&household.home, &household.states);
        let is_allowed = |stored: &_| restore(home, stored).is_some_and(|one| !is_guarded_at(home, states, &one));
        let (mut allowed, mut refused) = (entry.clone(), entry.clone());
        (allowed.task.commands, refused.task.commands) = entry.task.commands.iter().cloned().partition(is_allowed);
        let commands: Vec<Command> = allowed.task.commands.iter().filter_map(|stored| restore(home, stored)).collect();
        let is_unavailable = |command: &Command| states.state(command.device) == Some(State::Unavailable);
        // Whether setting an alarm panel's mode is guarded depends on its present mode, so that must be known.
        let is_unknown = |command: &Command| {
            let device = &home[command.device];
            device.kind == Kind::AlarmPanel && device.link.is_some() && states.state(command.device).is_none()
        };
        let are_all_unavailable = !commands.is_empty() && commands.iter().all(is_unavailable);
        if are_all_unavailable || commands.iter().any(is_unknown) {
            return Some(entry.clone());
        }
        if !refused.task.commands.is_empty() {
            self.publish(Request::Result(self.report_on(&refused, Status::Withheld)));
        }
        if commands.is_empty() {
            return None;
        }
        let source = Source::Due { id: entry.id, is_retry: entry.stage == Stage::Undelivered };
        let report = Report::due(home, states, commands);
        sending.push(Delivery::new(report.into(), home.clone(), source));
        Some(Entry { stage: Stage::Sending, ..allowed })
    }

    /// Takes the result of an entry's commands. Those that did not arrive stay in the schedule for another try.
    pub(super) fn finish_due(&mut self, id: u64, mut report: Box<Report>, is_retry: bool, is_cut_off: bool, now: &Now) {
        report.speak = false;
        let mut schedule = self.schedule.as_ref().clone();
        let Some(entry) = schedule.entry_mut(id) else { return };
        let is_safeguard = entry.task.is_safeguard();
        let to_retry: Vec<&CommandReport> =
            report.commands.iter().filter(|one| needs_retry(one, is_safeguard, is_cut_off)).collect();
        entry.task.commands.retain(|stored| to_retry.iter().any(|one| one.device == stored.device));
        let was_never_sent = !is_retry && to_retry.iter().all(|one| one.status == Some(Status::Offline));
        let is_cut_off_safeguard = !is_retry && is_cut_off && is_safeguard;
        // `Waiting` is sent as soon as there is a broker, and `Undelivered` only at the next retry.
        entry.stage = if was_never_sent || is_cut_off_safeguard { Stage::Waiting } else { Stage::Undelivered };
        self.next_retry = now.uptime + RETRY;
        if to_retry.is_empty() {
            self.change(&[Change::Remove(id)], now);
        } else {
            self.save_and_adopt(schedule, now);
        }
        // A failure is published once, and not again at each retry.
        let is_any_settled = to_retry.len() < report.commands.len();
        let is_first_sending = !is_retry && !was_never_sent;
        if is_any_settled || is_first_sending {
            tracing::info!("due: {}", report.reply);
            self.publish(Request::Result(report));
        }
    }

    /// Reports that an entry will not be carried out.
    fn give_up(&mut self, entry: &Entry, status: Status, now: &Now) {
        tracing::warn!("a {} that was due is not carried out: {status:?}", entry.task.kind.id());
        self.publish(Request::Timer(timers::ending(entry, timers::MISSED, now)));
        if entry.task.kind == Sort::Command {
            self.publish(Request::Result(self.report_on(entry, status)));
        }
    }

    fn report_on(&self, entry: &Entry, status: Status) -> Box<Report> {
        Report::not_run(&self.home, &entry.task.commands, status).into()
    }

    /// Publishes now, or keeps the request until there is a broker.
    fn publish(&mut self, request: Request) {
        if self.shared.is_online() {
            self.tell_bus(request);
        } else if self.backlog.len() < BACKLOG {
            self.backlog.push(request);
        }
    }
}

/// Whether a command is known not to have arrived. For a safeguard, a doubt is enough.
fn needs_retry(command: &CommandReport, is_safeguard: bool, is_cut_off: bool) -> bool {
    let was_unavailable = || command.state.as_ref().is_some_and(|state| state.to_string() == State::Unavailable.id());
    match command.status {
        Some(Status::Offline | Status::NoAnswer | Status::Unavailable) => true,
        Some(Status::Unconfirmed) => is_safeguard && (is_cut_off || was_unavailable()),
        _ => false,
    }
}
