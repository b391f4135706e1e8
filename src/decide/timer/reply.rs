//! Answers questions about the schedule and the clock, and confirms changes to the schedule.

use super::TimerJudge;
use crate::decide::wording::{self, MAX_LISTED, sentences};
use crate::decide::{Decision, Outcome, TimerCommand};
use crate::home::Operation;
use crate::language::Reply;
use crate::parse::time::Moment;
use crate::parse::timer::{Subject, TimerRequest, Verb};
use crate::schedule::{Change, Day, Due, Schedule, Sort, Stage};

impl TimerJudge<'_> {
    /// The answer, if the request is a question.
    pub(super) fn answer(&self, request: &TimerRequest) -> Option<Decision> {
        let (home, language) = (self.home, &self.home.language);
        let day = match request.picked.or(request.moment) {
            Some(Moment::At(time)) => time.day.unwrap_or(Day::Ahead(0)),
            _ => Day::Ahead(0),
        };
        let mut query = TimerCommand::new(Operation::Query, None);
        let clauses = match (request.subject, request.verb) {
            (Some(Subject::Time), _) => {
                query.attribute = Some("time");
                vec![language.reply(Reply::ItIs, &[&wording::time_of_day(language, self.now.local.datetime())])]
            }
            (Some(Subject::Date), _) => {
                query.attribute = Some("date");
                let date = wording::date(language, day.date(self.now.local.date(), false));
                vec![language.reply(if day == Day::Ahead(0) { Reply::ItIs } else { Reply::ThatIs }, &[&date])]
            }
            (_, Some(Verb::Ask | Verb::Left)) => {
                let mut entries = self.candidates(request);
                if entries.is_empty() && request.things.is_empty() {
                    entries = self.candidates(&TimerRequest { subject: request.subject, ..TimerRequest::default() });
                }
                entries.sort_by(|a, b| a.left(self.now).total_cmp(&b.left(self.now)));
                if let [only] = entries[..] {
                    query = TimerCommand::new(Operation::Query, Some(only));
                }
                let told = entries
                    .iter()
                    .take(MAX_LISTED)
                    .map(|entry| wording::status(home, entry, self.now, entries.len() == 1));
                let unlisted = entries.len().saturating_sub(MAX_LISTED);
                let more = (unlisted > 0).then(|| language.reply(Reply::More, &[&unlisted.to_string()]));
                let sort = request.subject.and_then(Subject::sort).unwrap_or(Sort::Timer);
                let none =
                    entries.is_empty().then(|| language.reply(Reply::NoEntry, &[&wording::noun(home, sort, None)]));
                told.chain(more).chain(none).collect()
            }
            _ => return None,
        };
        Some(Decision { timers: vec![query], ..Decision::new(Outcome::Answer, None, sentences(home, clauses)) })
    }

    /// The reply to a decision, whose changes leave the schedule as it is `after`.
    pub(super) fn tell(&self, decision: &Decision, after: &Schedule) -> String {
        let (home, language) = (self.home, &self.home.language);
        if decision.changes.len() > MAX_LISTED {
            let is_cancelled = matches!(decision.changes[0], Change::Remove(_));
            let reply = if is_cancelled { Reply::SeveralCancelled } else { Reply::SeveralChanged };
            return sentences(home, [language.reply(reply, &[&decision.changes.len().to_string()])]);
        }
        let find = |schedule: &'_ Schedule, id: Option<u64>| {
            schedule.entries().iter().find(|entry| Some(entry.id) == id).cloned()
        };
        let clause = |(command, change): (&TimerCommand, &Change)| match change {
            Change::Add(task, when) => {
                let own = wording::noun(home, task.kind, task.name.as_deref());
                Some(match (task.kind, command.due, command.delay) {
                    (Sort::Timer, Some(Due::After(seconds)), delay) => {
                        let reply = if delay.is_some() { Reply::TimerSetLater } else { Reply::TimerSet };
                        let start = wording::due(home, Due::After(delay.unwrap_or_default()));
                        language.reply(reply, &[&own, &wording::length(home, seconds), &start])
                    }
                    _ => language.reply(Reply::AlarmSet, &[&own, &wording::due(home, *when)]),
                })
            }
            Change::Remove(_) => {
                let entry = find(self.schedule, command.id)?;
                let reply = if entry.stage == Stage::Ringing { Reply::Silenced } else { Reply::EntryCancelled };
                Some(language.reply(reply, &[&wording::title(home, &entry, self.now)]))
            }
            _ => Some(wording::status(home, &find(after, command.id)?, self.now, after.entries().len() == 1)),
        };
        sentences(home, decision.timers.iter().zip(&decision.changes).filter_map(clause))
    }
}
