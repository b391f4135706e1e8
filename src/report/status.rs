//! How a result changes on its way to the devices: its statuses, its outcome and its reply.

use super::{CommandReport, Report};
use crate::decide::later::restore;
use crate::decide::{Command, Outcome, Priority, Reason, Status, recount, reply_to_commands, reply_to_queries};
use crate::home::{Home, States};
use crate::language::Reply;
use crate::schedule::StoredCommand;

impl Report {
    /// The result for commands that have come due. Nobody waits for its reply, so that is not spoken.
    pub fn due(home: &Home, states: &States, commands: Vec<Command>) -> Self {
        let reply = reply_to_commands(home, &commands);
        let commands =
            commands.into_iter().map(|one| CommandReport::new(home, states, one, Priority::Normal)).collect();
        Self {
            outcome: Outcome::Act,
            reason: None,
            confidence: 1.0,
            commands,
            speak: false,
            ..Self::ignored(Reason::NoSpeech, reply)
        }
    }

    /// The result for commands that were due and have not been run, or may not have been.
    pub fn not_run(home: &Home, stored: &[StoredCommand], status: Status) -> Self {
        let known: Vec<_> = stored.iter().filter_map(|one| Some((restore(home, one)?, status))).collect();
        let gone: Vec<&str> =
            stored.iter().filter(|one| restore(home, one).is_none()).map(|one| one.device.as_str()).collect();
        let mut reply = recount(home, &known);
        if !gone.is_empty() {
            reply += &home.language.space;
            reply += &home.language.reply(Reply::Withheld, &[&gone.join(", ")]);
        }
        Self {
            outcome: Outcome::Fail,
            reason: status.reason(),
            reply: reply.trim().to_owned(),
            commands: stored.iter().map(|one| CommandReport::of_stored(one, status)).collect(),
            ..Self::due(home, &States::default(), Vec::new())
        }
    }

    /// Records what became of each command that is for now, and words the reply to match.
    pub fn settle(&mut self, home: &Home, statuses: impl Iterator<Item = Status>) {
        if self.acts() {
            let sent = self.commands.iter_mut().filter(|one| one.now().is_some());
            sent.zip(statuses).for_each(|(command, status)| command.status = Some(status));
            self.recount(home);
        }
    }

    /// Words the reply from the commands' statuses. If one has failed, so has the result.
    fn recount(&mut self, home: &Home) {
        let settled: Vec<_> =
            self.commands.iter().filter_map(|one| Some((one.command.clone()?, one.status?))).collect();
        self.reply = recount(home, &settled);
        self.reason = settled.iter().find_map(|(_, status)| status.reason());
        if self.reason.is_some() {
            self.outcome = Outcome::Fail;
            self.speak = true;
        }
    }

    /// Records that nothing of it can be sent or stored, for the reason `status`.
    pub fn refuse(&mut self, home: &Home, status: Status) {
        match self.outcome {
            Outcome::Act => {
                self.commands.iter_mut().for_each(|one| one.status = Some(status));
                self.recount(home);
            }
            Outcome::Pass => self.take_answer(home, Err(status)),
            _ => self.answer_from(home, &States::default()),
        }
    }

    /// Drops the later "off" of "on for ten minutes" for each device whose "on" is known not to have been done. If it
    /// drops any, it returns the ids of the devices that were not started.
    pub fn drop_needless_undos(&mut self, home: &Home) -> Vec<String> {
        use Status::*;
        let was_not_done = |one: &&CommandReport| {
            matches!(one.status, Some(Offline | NoAnswer | NotAllowed | Unavailable | Unsupported | LevelUnknown))
        };
        let for_now = self.commands.iter().filter(|one| one.now().is_some());
        let not_started: Vec<String> = for_now.filter(was_not_done).map(|one| one.device.clone()).collect();
        let is_needless = |one: &CommandReport| one.status == Some(Scheduled) && not_started.contains(&one.device);
        if !self.commands.iter().any(is_needless) {
            return Vec::new();
        }
        self.commands.retain(|one| !is_needless(one));
        self.recount(home);
        not_started
    }

    /// If it answers a question about devices, words that answer again from these states.
    pub fn answer_from(&mut self, home: &Home, states: &States) {
        let queries: Vec<Command> = self.commands.iter().filter_map(|one| one.command.clone()).collect();
        if self.outcome == Outcome::Answer && !queries.is_empty() {
            self.reply = reply_to_queries(home, states, &queries, self.sought);
            self.commands =
                queries.into_iter().map(|one| CommandReport::new(home, states, one, self.priority)).collect();
        }
    }

    /// Takes Assist's answer as the reply, or fails with the status that kept Assist from answering.
    pub fn take_answer(&mut self, home: &Home, answer: Result<String, Status>) {
        match answer {
            Ok(answer) => self.reply = answer,
            Err(status) => {
                let reply = if status == Status::NotAllowed { Reply::AssistNotListed } else { Reply::NoAssist };
                self.drop_commands(
                    Outcome::Fail,
                    status.reason().unwrap_or(Reason::Failed),
                    home.language.reply(reply, &[]),
                );
            }
        }
    }

    /// Drops its commands and its changes to the schedule, and gives it this outcome and reply instead.
    pub fn drop_commands(&mut self, outcome: Outcome, reason: Reason, reply: String) {
        self.outcome = outcome;
        self.reason = Some(reason);
        self.reply = reply;
        self.speak = true;
        self.commands.clear();
        self.changes.clear();
    }

    /// Withdraws its commands, and asks for the sentence again.
    pub fn ask_again(&mut self, home: &Home) {
        self.drop_commands(Outcome::Ask, Reason::LowConfidence, home.language.reply(Reply::Unsure, &[]));
    }
}
