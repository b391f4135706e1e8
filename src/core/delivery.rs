//! Takes the result of an utterance through arbitration, storing and sending, to its spoken reply.

use std::ops::Range;
use std::sync::Arc;

use super::{Answer, ArbitrationResult, Core, Delivery, Effect, Request, SatelliteRequest, Source};
use crate::decide::{Outcome, Reason, SharedDialogue, Status};
use crate::feedback::Cue;
use crate::home::Home;
use crate::language::Reply;
use crate::report::{CommandReport, Report};
use crate::schedule::{Change, MAX_WAITING, Now, Refusal, Sort};

impl Core {
    /// The dialogue that `delivery` is a turn of, if somebody said it.
    fn dialogue<'a>(&'a self, delivery: &'a Delivery) -> Option<&'a SharedDialogue> {
        match &delivery.source {
            Source::Speech { stream, .. } => self.dialogues.get(*stream),
            Source::Satellite(request) => Some(&request.dialogue),
            Source::Due { .. } | Source::Ring(..) => None,
        }
    }

    /// Starts a delivery by asking which unit is to serve it. A satellite's needs no arbitration, since no other unit
    /// hears it. "Stop" silences this unit at once, whichever unit serves the utterance.
    pub(super) fn hear(&mut self, mut delivery: Delivery, now: &Now) {
        delivery.states = self.setup.history.is_some().then(|| self.shared.states_of(&delivery.home));
        if let Source::Satellite(_) = delivery.source {
            let arbitration =
                if self.shared.is_online() { ArbitrationResult::Serve } else { ArbitrationResult::NoBroker };
            return self.serve(delivery, arbitration, now);
        }
        if delivery.report.hushes {
            self.change(&std::mem::take(&mut delivery.report.changes), now);
            self.effects.push(Effect::Hush);
        }
        self.tell_bus(Request::Arbitrate(delivery));
    }

    /// Acts on the result of arbitration: drops the delivery, or stores what is for later and sends what is for now.
    pub(super) fn serve(&mut self, mut delivery: Delivery, arbitration: ArbitrationResult, now: &Now) {
        if arbitration == ArbitrationResult::Yield {
            tracing::info!("another unit heard that better, and serves it");
            if let Some(dialogue) = self.dialogue(&delivery) {
                dialogue.lock().forget();
            }
            self.ringer.release();
            self.share_schedule();
            return self.tell_bus(Request::Expect(false));
        }
        let may_be_wrong_room = arbitration == ArbitrationResult::ServeFromAfar && delivery.report.rests_on_room;
        let is_home_replaced = !Arc::ptr_eq(&delivery.home, &self.home);
        if may_be_wrong_room || delivery.report.is_late || is_home_replaced {
            if let Some(dialogue) = self.dialogue(&delivery) {
                dialogue.lock().withdraw(delivery.report.turn);
            }
            delivery.report.ask_again(&delivery.home);
        }
        let is_local = matches!(delivery.source, Source::Speech { .. });
        if is_local {
            self.tell_bus(Request::Expect(delivery.report.outcome == Outcome::Ask));
        }
        let report = &delivery.report;
        let is_for_devices = report.commands.iter().any(|one| one.command.is_some());
        let needs_bus = report.outcome == Outcome::Pass || report.commands.iter().any(|one| one.now().is_some());
        // With no broker, each unit that heard a command for later would store it, and it would run several times.
        let others_may_store_it = is_for_devices && is_local && !self.is_alone;
        if arbitration == ArbitrationResult::NoBroker && (needs_bus || others_may_store_it) {
            tracing::warn!("{} command(s) not sent: there is no connection to the broker", report.commands.len());
            delivery.report.refuse(&delivery.home, Status::Offline);
        } else {
            self.store(&mut delivery, is_for_devices, now);
        }
        self.share_schedule();
        if needs_bus && arbitration != ArbitrationResult::NoBroker && delivery.report.outcome != Outcome::Fail {
            self.tell_bus(Request::Send(delivery));
        } else {
            self.finish(delivery, now);
        }
    }

    /// Makes the result's changes to the schedule. They are saved before anything is sent, so "on for ten minutes"
    /// never lacks its "off". If saving fails, commands are refused, but a timer still runs.
    fn store(&mut self, delivery: &mut Delivery, is_for_devices: bool, now: &Now) {
        let Delivery { report, home, stored, source, .. } = delivery;
        for change in &mut report.changes {
            if let Change::Add(task, _) = change {
                task.satellite = report.satellite.clone().filter(|_| task.kind != Sort::Command);
            }
        }
        if report.changes.is_empty() {
            return;
        }
        let changed = match self.schedule.changed(&report.changes, now) {
            Ok(changed) => changed,
            Err(Refusal::Full) => {
                let reply = home.language.reply(Reply::Full, &[&MAX_WAITING.to_string()]);
                return report.drop_commands(Outcome::Ignore, Reason::OutOfRange, reply);
            }
            Err(Refusal::Gone) => {
                let reply = home.language.reply(Reply::Gone, &[]);
                return report.drop_commands(Outcome::Ignore, Reason::UnknownName, reply);
            }
        };
        let saved = self.save(&changed);
        if saved.is_err() && is_for_devices {
            return report.refuse(home, Status::NotStored);
        }
        *stored = self.schedule.last_id() + 1..changed.last_id() + 1;
        let before = Arc::clone(&self.schedule);
        self.adopt(changed, now);
        if let Source::Satellite(request) = source {
            request.schedules = Some((before, Arc::clone(&self.schedule)));
        }
    }

    /// Ends a delivery whose result is final: records it, replies, and has it published.
    pub(super) fn finish(&mut self, mut delivery: Delivery, now: &Now) {
        if delivery.report.timing_ms.latency.is_none() {
            delivery.note_latency(&self.shared);
        }
        let Delivery { mut report, home, source, stored, states, .. } = delivery;
        self.drop_needless_undos(&mut report, &home, stored, now);
        if report.acts() {
            // Timer commands are not sent anywhere, so nothing else gives them a status.
            for timer in report.commands.iter_mut().filter(|one| one.command.is_none() && one.status.is_none()) {
                timer.status = Some(Status::Done);
            }
        }
        tracing::info!("{:?}: {}", report.text, report.reply);
        if let Some((history, states)) = self.setup.history.as_ref().zip(states) {
            history.record(&report, home, states, now);
        }
        if let Source::Satellite(SatelliteRequest { answer, schedules, .. }) = source {
            answer.send(Answer { report: report.clone(), schedules }).ok();
        } else {
            self.ringer.note_reply(&report, now.uptime);
            self.dialogues.iter().for_each(|dialogue| dialogue.lock().expect_echo(&report.reply));
            self.play(Cue::of(&report, !self.setup.wake.is_empty()));
        }
        self.tell_bus(Request::Result(report));
    }

    /// An *undo* is the later "off" of "on for ten minutes". This drops those of devices that could not be started, and
    /// older ones that the new entries replace. `stored` are the ids of the new entries.
    fn drop_needless_undos(&mut self, report: &mut Report, home: &Home, stored: Range<u64>, now: &Now) {
        let not_started = report.drop_needless_undos(home);
        if stored.is_empty() {
            return;
        }
        let is_started = |one: &&CommandReport| matches!(one.status, Some(Status::Done | Status::Sent));
        let started: Vec<String> = report.commands.iter().filter(is_started).map(|one| one.device.clone()).collect();
        let mut schedule = self.schedule.as_ref().clone();
        schedule.drop_commands(|entry| stored.contains(&entry.id), |command| not_started.contains(&command.device));
        schedule.drop_replaced_undos(stored, &started);
        if schedule != *self.schedule {
            self.save_and_adopt(schedule, now);
        }
    }
}
