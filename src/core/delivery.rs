//! A spoken result's way: which unit serves it, what it stores, what it sends, and what the speaker is told.

use std::sync::Arc;

use super::{Answer, Core, Delivery, Effect, Request, Ruling, Source, Visit};
use crate::decide::{Outcome, Reason, SharedDialogue, Status};
use crate::feedback::Cue;
use crate::language::Reply;
use crate::report::CommandReport;
use crate::schedule::{Change, MAX_WAITING, Now, Refusal, Sort};

impl Core {
    fn dialogue<'a>(&'a self, delivery: &'a Delivery) -> Option<&'a SharedDialogue> {
        match &delivery.source {
            Source::Speech { stream, .. } => self.dialogues.get(*stream),
            Source::Satellite(visit) => Some(&visit.dialogue),
            Source::Due { .. } | Source::Ring(..) => None,
        }
    }

    /// "Stop" silences this unit at once, whichever unit serves the utterance. No other unit hears a satellite.
    pub(super) fn hear(&mut self, mut delivery: Delivery, now: &Now) {
        delivery.states = self.setup.history.is_some().then(|| self.shared.states_of(&delivery.home));
        if let Source::Satellite(_) = delivery.source {
            return self.serve(delivery, if self.shared.is_online() { Ruling::Serve } else { Ruling::NoBroker }, now);
        }
        if delivery.report.hushes {
            self.change(&std::mem::take(&mut delivery.report.changes), now);
            self.effects.push(Effect::Hush);
        }
        self.ask(Request::Arbitrate(delivery));
    }

    pub(super) fn serve(&mut self, mut delivery: Delivery, ruling: Ruling, now: &Now) {
        if ruling == Ruling::Yield {
            tracing::info!("another unit heard that better, and serves it");
            self.dialogue(&delivery).inspect(|dialogue| dialogue.lock().forget());
            self.ringer.release();
            self.share_schedule();
            return self.ask(Request::Expect(false));
        }
        let is_misplaced = ruling == Ruling::ServeFromAfar && delivery.report.rests_on_room;
        if is_misplaced || delivery.report.is_late || !Arc::ptr_eq(&delivery.home, &self.home) {
            self.dialogue(&delivery).inspect(|dialogue| dialogue.lock().withdraw(delivery.report.turn));
            delivery.report.doubt(&delivery.home);
        }
        let is_local = matches!(delivery.source, Source::Speech { .. });
        if is_local {
            self.ask(Request::Expect(delivery.report.outcome == Outcome::Ask));
        }
        // With no broker, each unit that heard a command for later would store it, and it would run several times.
        let report = &delivery.report;
        let is_for_devices = report.commands.iter().any(|one| one.command.is_some());
        let has_now = report.outcome == Outcome::Pass || report.commands.iter().any(|one| one.now().is_some());
        if ruling == Ruling::NoBroker && (has_now || is_for_devices && is_local && !self.is_alone) {
            tracing::warn!("{} command(s) not sent: there is no connection to the broker", report.commands.len());
            delivery.report.refuse(&delivery.home, Status::Offline);
        } else {
            self.store(&mut delivery, is_for_devices, now);
        }
        self.share_schedule();
        match has_now && ruling != Ruling::NoBroker && delivery.report.outcome != Outcome::Fail {
            true => self.ask(Request::Send(delivery)),
            false => self.finish(delivery, now),
        }
    }

    /// What is for later is on the disk before anything is sent, so "on for ten minutes" never lacks its "off".
    /// A timer that cannot be saved still runs.
    fn store(&mut self, delivery: &mut Delivery, is_for_devices: bool, now: &Now) {
        let Delivery { report, home, stored, source, .. } = delivery;
        for change in &mut report.changes {
            if let Change::Add(task, _) = change {
                task.satellite = report.satellite.clone().filter(|_| task.kind != Sort::Command);
            }
        }
        if !report.changes.is_empty() {
            let (reason, reply) = match self.schedule.changed(&report.changes, now) {
                Ok(changed) if self.save(&changed).is_err() && is_for_devices => {
                    return report.refuse(home, Status::NotStored);
                }
                Ok(changed) => {
                    *stored = self.schedule.last_id() + 1..changed.last_id() + 1;
                    let before = Arc::clone(&self.schedule);
                    self.adopt(changed, now);
                    if let Source::Satellite(visit) = source {
                        visit.schedules = Some((before, Arc::clone(&self.schedule)));
                    }
                    return;
                }
                Err(Refusal::Full) => {
                    (Reason::OutOfRange, home.language.reply(Reply::Full, &[&MAX_WAITING.to_string()]))
                }
                Err(Refusal::Gone) => (Reason::UnknownName, home.language.reply(Reply::Gone, &[])),
            };
            report.drop_commands(Outcome::Ignore, reason, reply);
        }
    }

    pub(super) fn finish(&mut self, mut delivery: Delivery, now: &Now) {
        if delivery.report.timing_ms.latency.is_none() {
            delivery.note_latency(&self.shared);
        }
        let Delivery { mut report, home, source, stored, states, .. } = delivery;
        // What was never started needs no undoing.
        let idle = report.drop_needless_undoing(&home);
        if !stored.is_empty() {
            let is_started = |one: &&CommandReport| matches!(one.status, Some(Status::Done | Status::Sent));
            let started: Vec<String> =
                report.commands.iter().filter(is_started).map(|one| one.device.clone()).collect();
            let mut schedule = self.schedule.as_ref().clone();
            schedule.drop_commands(|entry| stored.contains(&entry.id), |command| idle.contains(&command.device));
            schedule.drop_replaced_undos(stored, &started);
            if schedule != *self.schedule {
                self.keep(schedule, now);
            }
        }
        let acts = report.acts();
        let timers = report.commands.iter_mut().filter(|one| acts && one.command.is_none() && one.status.is_none());
        timers.for_each(|one| one.status = Some(Status::Done));
        tracing::info!("{:?}: {}", report.text, report.reply);
        if let Some((history, states)) = self.setup.history.as_ref().zip(states) {
            history.record(&report, home, states, now);
        }
        if let Source::Satellite(Visit { answer, schedules, .. }) = source {
            answer.send(Answer { report: report.clone(), schedules }).ok();
        } else {
            self.ringer.note_reply(&report, now.uptime);
            self.dialogues.iter().for_each(|dialogue| dialogue.lock().expect_echo(&report.reply));
            self.play(Cue::of(&report, !self.setup.wake.is_empty()));
        }
        self.ask(Request::Result(report));
    }
}
