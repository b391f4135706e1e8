//! Starts what has come due, once.
//!
//! An entry is marked on the disk before its commands are sent, and removed when their fate is known. A mark that is
//! found after a crash means that they may have been sent, so they are reported and not sent again.

use foldhash::HashSet;

use super::{Core, Delivery, Part, Request, Ring, Source, timers};
use crate::decide::later::restore;
use crate::decide::{Command, Outcome, Reason, Status, is_guarded_at, wording};
use crate::home::{Kind, Satellite, State, States};
use crate::report::{CommandReport, Report};
use crate::schedule::{Change, Deadline, Entry, Now, Sort, Stage, Task};

/// Seconds after which a command is too late to be run, and a timer, an alarm or a reminder too late to ring.
const OVERDUE_COMMAND: f64 = 300.0;
const OVERDUE_RING: f64 = 1800.0;
/// Seconds between the tries of a command that is known not to have arrived.
const RETRY: f64 = 10.0;
/// The schedule is looked through at least this often, since the time zone may change.
const LONGEST_LOOK: f64 = 60.0;
/// The most reports that wait for the broker.
const BACKLOG: usize = 200;

/// Seconds for which it rings if nobody stops it. A satellite is stopped by itself, so that is only the time to snooze.
fn ringing_time(task: &Task) -> f64 {
    match task.kind {
        _ if task.satellite.is_some() => 60.0,
        Sort::Alarm => 900.0,
        Sort::Reminder => 60.0,
        Sort::Timer | Sort::Command => 300.0,
    }
}

impl Core {
    /// Takes up a schedule that an earlier run has left.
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
            _ => self.keep(schedule, now),
        }
    }

    /// With nothing due, this is two comparisons however much waits.
    pub(super) fn look(&mut self, now: &Now) {
        if self.schedule.has_clock_moved(now) {
            let mut schedule = self.schedule.as_ref().clone();
            schedule.follow_clocks(now);
            match schedule.entries() {
                [] => self.schedule = schedule.into(),
                _ => self.keep(schedule, now),
            }
        }
        if now.uptime < self.next_look {
            return;
        }
        let before = self.schedule.clone();
        let mut due: Vec<&Entry> =
            before.entries().iter().filter(|entry| entry.is_due(now) && !self.has_ended).collect();
        due.sort_by(|a, b| a.left(now).total_cmp(&b.left(now)));
        if !due.is_empty() {
            let (mut schedule, mut sending) = (before.as_ref().clone(), Vec::new());
            // The devices for which an earlier command is not through. A later one must not overtake it.
            let mut busy: HashSet<&str> = HashSet::default();
            for entry in &due {
                let devices = || entry.task.commands.iter().map(|command| command.device.as_str());
                let is_held = devices().any(|device| busy.contains(device));
                match if is_held { Some((*entry).clone()) } else { self.advance(entry, now, &mut sending) } {
                    Some(advanced) => {
                        busy.extend(devices());
                        schedule.entry_mut(entry.id).into_iter().for_each(|old| *old = advanced.clone());
                    }
                    None => schedule.remove(entry.id),
                }
            }
            if schedule != *before {
                self.keep(schedule, now);
            }
            sending.into_iter().for_each(|delivery| self.ask(Request::Send(delivery)));
        }
        let is_watchful = !due.is_empty() || !now.is_settled();
        let longest = if is_watchful { super::TICK } else { LONGEST_LOOK };
        self.next_look = now.uptime + self.schedule.next(now).unwrap_or(longest).min(longest);
    }

    /// What becomes of an entry that is due. `None` if it is over.
    fn advance(&mut self, entry: &Entry, now: &Now, sending: &mut Vec<Delivery>) -> Option<Entry> {
        let (sort, lateness) = (entry.task.kind, entry.lateness(now));
        let is_for_satellite = entry.task.satellite.as_deref().is_some_and(Satellite::is_entity);
        let limit = if sort == Sort::Command { OVERDUE_COMMAND } else { OVERDUE_RING };
        match entry.stage {
            Stage::Sending => Some(entry.clone()),
            Stage::Ringing => (lateness < ringing_time(&entry.task)).then(|| entry.clone()),
            // Nothing can be sent, and the report of a miss must not be lost either.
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
        self.ask(Request::Timer(timers::ending(entry, timers::FINISHED, now)));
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

    /// It is tried again if Home Assistant or the satellite could not be reached.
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
            (entry.stage, self.next_retry) = (Stage::Undelivered, now.uptime + RETRY);
        }
        self.keep(schedule, now);
    }

    /// Sends those of its commands that the keyword file still allows, if they can arrive.
    fn start(&mut self, entry: &Entry, sending: &mut Vec<Delivery>) -> Option<Entry> {
        let household = self.shared.household();
        // After a reload, the bus has the new home a moment later.
        if !std::sync::Arc::ptr_eq(&household.home, &self.home) {
            return Some(entry.clone());
        }
        let (home, states) = (&household.home, &household.states);
        let is_free = |command: &Command| !is_guarded_at(home, states, command);
        let (mut allowed, mut refused) = (entry.clone(), entry.clone());
        (allowed.task.commands, refused.task.commands) = entry
            .task
            .commands
            .iter()
            .cloned()
            .partition(|stored| restore(home, stored).is_some_and(|one| is_free(&one)));
        let commands: Vec<Command> = allowed.task.commands.iter().filter_map(|stored| restore(home, stored)).collect();
        let is_gone = |command: &Command| states.state(command.device) == Some(State::Unavailable);
        // Whether an alarm's mode is guarded depends on the mode that it is in.
        let is_unknown = |command: &Command| {
            let device = &home[command.device];
            device.kind == Kind::AlarmPanel && device.link.is_some() && states.state(command.device).is_none()
        };
        if !commands.is_empty() && commands.iter().all(is_gone) || commands.iter().any(is_unknown) {
            return Some(entry.clone());
        }
        if !refused.task.commands.is_empty() {
            self.publish(Request::Result(self.report_on(&refused, Status::Withheld)));
        }
        let source = Source::Due { id: entry.id, is_retry: entry.stage == Stage::Undelivered };
        let report =
            Some(commands).filter(|commands| !commands.is_empty()).map(|all| Report::due(home, states, all))?;
        sending.push(Delivery::new(report.into(), home.clone(), source));
        Some(Entry { stage: Stage::Sending, ..allowed })
    }

    /// Keeps for another try those commands that are known not to have arrived.
    pub(super) fn finish_due(&mut self, id: u64, mut report: Box<Report>, is_retry: bool, is_cut_off: bool, now: &Now) {
        report.speak = false;
        let mut schedule = self.schedule.as_ref().clone();
        let Some(entry) = schedule.entry_mut(id) else { return };
        let is_safeguard = entry.task.is_safeguard();
        let is_owed = |one: &CommandReport| match one.status {
            Some(Status::Offline | Status::NoAnswer | Status::Unavailable) => true,
            Some(Status::Unconfirmed) => {
                is_safeguard
                    && (is_cut_off
                        || one.state.as_ref().is_some_and(|state| state.to_string() == State::Unavailable.id()))
            }
            _ => false,
        };
        let owed: Vec<&CommandReport> = report.commands.iter().filter(|one| is_owed(one)).collect();
        entry.task.commands.retain(|stored| owed.iter().any(|one| one.device == stored.device));
        let is_unsent = owed.iter().all(|one| one.status == Some(Status::Offline)) && !is_retry;
        entry.stage =
            if is_unsent || is_cut_off && is_safeguard && !is_retry { Stage::Waiting } else { Stage::Undelivered };
        self.next_retry = now.uptime + RETRY;
        let (is_over, is_news) = (owed.is_empty(), owed.len() < report.commands.len() || !is_retry && !is_unsent);
        match is_over {
            true => self.change(&[Change::Remove(id)], now),
            false => self.keep(schedule, now),
        }
        if is_news {
            tracing::info!("due: {}", report.reply);
            self.publish(Request::Result(report));
        }
    }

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

    /// Now, or else once there is a broker.
    fn publish(&mut self, request: Request) {
        match self.shared.is_online() {
            true => self.ask(request),
            false => self.backlog.extend((self.backlog.len() < BACKLOG).then_some(request)),
        }
    }
}
