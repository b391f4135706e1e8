//! Refuses sentences that have a timer's words but are talk, are for the devices, or cannot be honoured.

use std::sync::Arc;

use super::items::{Content, Item};
use super::sentence::Sentence;
use super::{Subject, TimerRequest, Verb};
use crate::home::{Kind, Operation, Sense, Thing};
use crate::language::{Break, Cue, Role};
use crate::parse::clauses::Clause;
use crate::parse::fault::Fault;
use crate::parse::labels::Act;
use crate::parse::talk::REQUESTS;
use crate::parse::time::{Lead, Part, Phrase};
use crate::schedule::Sort;
use crate::spotting::text_of;

/// Above this probability of being a remark, a clause is taken for one if it also has a word like "I'm" or "is".
const LIKE_STATEMENT: f32 = 0.3;
/// Without spaces a name may stand anywhere. More keywords than this are a sentence.
const LONGEST_NAME: usize = 5;

impl Sentence<'_> {
    /// Whether it is a command to the devices after all: "set a timer to turn off the fan", "arm the alarm".
    pub(super) fn is_for_devices(&self, request: &TimerRequest) -> bool {
        let entries = || self.items.iter().filter_map(|item| self.keywords[item.keywords.start].entry(self.home));
        let is_panel =
            |thing: &Arc<Thing>| thing.all().iter().any(|device| self.home[*device].kind == Kind::AlarmPanel);
        if request.subject == Some(Subject::Entries(Sort::Alarm)) && request.things.iter().any(is_panel) {
            let arms = |sense: &Sense| matches!(sense, Sense::Operation(Operation::Arm | Operation::Disarm));
            let own = || entries().filter(|entry| !entry.owners.is_empty());
            return request.verb.is_none()
                || own().any(|entry| entry.senses.iter().any(arms) || request.moment.is_none());
        }
        // "I need to wake up, make some coffee".
        if self.noun.is_some_and(|noun| self.items[noun].has(Cue::Wake)) && request.moment.is_none() {
            return !request.things.is_empty();
        }
        let is_scheduling = self.phrases.iter().any(|phrase| phrase.part == Part::Scheduling);
        let operates = |item: &Item| {
            let entry = self.keywords[item.keywords.start].entry(self.home);
            let is_operation = entry.is_some_and(|entry| matches!(entry.senses.first(), Some(Sense::Operation(_))));
            let is_preposition = item.roles.has(Role::In)
                && self.home.language.space == " "
                && item.keywords.start > 0
                && !self.keywords[item.keywords.start - 1].roles(self.home).has(Role::Verb)
                && self.keywords.get(item.keywords.end).is_some_and(|next| next.roles(self.home).has(Role::Article));
            is_operation
                && !is_preposition
                && item.keywords.start > self.noun.map_or(0, |at| self.items[at].keywords.start)
        };
        let is_schedule = self.noun.is_some_and(|noun| self.items[noun].has(Cue::Schedule));
        let has_time = !self.times(true).is_empty();
        let is_called_off = request.verb == Some(Verb::Cancel) || matches!(request.verb, Some(Verb::Ask | Verb::Left));
        let starts = matches!(request.verb, Some(Verb::Start) | None);
        is_scheduling
            && !request.things.is_empty()
            && !is_called_off
            && (has_time && self.items.iter().any(operates)
                || is_schedule && (starts || has_time && request.verb == Some(Verb::Stop)))
    }

    /// Why the request cannot be honoured, if it cannot.
    pub(super) fn check(&self, request: &TimerRequest, clauses: &[Clause]) -> Result<(), Fault> {
        let is_question = matches!(request.verb, Some(Verb::Ask | Verb::Left));
        let starts = request.verb == Some(Verb::Start);
        let times = self.times(request.subject == Some(Subject::Entries(Sort::Timer)));
        let is_single = self.noun.is_some() && starts && request.delay.is_none();
        let is_talk = self.is_talk(clauses, is_question) || starts && self.is_mention_in_talk();
        if is_talk && !self.has_role(&REQUESTS) {
            Err(Fault::NotACommand)
        } else if is_question {
            Ok(())
        } else if self.noun.is_some() && (starts || self.is_new() && !times.is_empty()) && self.is_withdrawn() {
            Err(Fault::Cancelled)
        } else if self.is_negated(&times) {
            Err(Fault::Negated)
        } else if let Some(item) = self.unsupported_time().or(self.condition(clauses).filter(|_| starts)) {
            Err(Fault::Later(text_of(&self.keywords[item.keywords.clone()])))
        } else if self.has_device_beside() || times.len() > if is_single { 1 } else { 2 } {
            Err(Fault::OneAtATime)
        } else {
            Ok(())
        }
    }

    /// The items before the purpose that are no cue and no time, each with its index.
    fn other_items(&self) -> impl Iterator<Item = (usize, &Item)> {
        self.head().iter().enumerate().filter(|(_, item)| matches!(item.content, Content::FunctionWord | Content::Word))
    }

    /// Whether it only tells of a timer: "she said to set an alarm", "I set a timer", "the timer's done".
    fn is_talk(&self, clauses: &[Clause], is_question: bool) -> bool {
        let anchor = self.noun.map_or(0, |noun| self.items[noun].keywords.start);
        let clause = clauses.iter().find(|clause| clause.keywords.contains(&anchor));
        let is_statement = clause.is_some_and(|clause| {
            clause.labels.of_any(|act| matches!(act, Act::Statement | Act::Complaint)) > LIKE_STATEMENT
        });
        let quotes = |item: &Item| item.roles.has(Role::Quotes) || item.roles.has(Role::Talk) && is_statement;
        let tells = |item: &Item| {
            clause.is_none_or(|clause| clause.keywords.contains(&item.keywords.start))
                && item.roles.any(&[Role::Subject, Role::Done, Role::Copula])
        };
        // "Wake me" and "remind me" are orders by their form, and an answer is no statement.
        let is_order = match self.noun.map(|noun| &self.items[noun]) {
            Some(noun) => noun.has(Cue::Wake) || noun.has(Cue::Remind),
            None => self.verb(&self.times(false)).is_none(),
        };
        let is_past = self.noun.is_some() && self.head().last().is_some_and(|last| last.roles.has(Role::Done));
        let is_told = is_statement && (!is_order || is_past) && self.other_items().any(|(_, item)| tells(item));
        self.other_items().any(|(_, item)| quotes(item))
            || !is_question && (self.is_reported() || is_told && !self.is_called_off())
    }

    /// Whether the verb tells of something already done: "I set", 定了.
    fn is_reported(&self) -> bool {
        self.head().windows(2).any(|pair| match self.home.language.space.is_empty() {
            true => {
                let is_last = self.items.last().is_some_and(|last| last.keywords == pair[1].keywords);
                let starts = pair[0].has(Cue::Start) || pair[0].has(Cue::Timer) && !is_last && self.verb(&[]).is_none();
                starts && pair[1].roles.has(Role::Done) && pair[1].content == Content::FunctionWord
            }
            false => {
                let is_subject = pair[0].roles.has(Role::Subject) && !pair[0].roles.has(Role::Copula);
                is_subject && pair[0].content == Content::FunctionWord && pair[1].has(Cue::Start)
            }
        })
    }

    /// Whether the noun is only mentioned in talk: "the car alarm went on for an hour". The sign is a word that fits no
    /// request, before the verb or in a sentence that has none.
    fn is_mention_in_talk(&self) -> bool {
        let verb = [Cue::Start, Cue::Add, Cue::Remind, Cue::Wake, Cue::Notify, Cue::Change, Cue::Again];
        let verb = verb.into_iter().filter_map(|cue| self.find(cue)).min();
        let words = self.head().iter().filter(|item| item.is_word()).count();
        let is_stray = |(at, item): (usize, &Item)| {
            let is_told = item.roles.any(&[Role::Talk, Role::Keep]);
            let is_name = self.describes_noun(at) || self.noun.is_some_and(|noun| at == noun + 1 && noun == 0);
            // "Bung a timer on".
            let is_name =
                is_name || at == 0 && self.items[1..].first().is_some_and(|next| next.roles.has(Role::Article));
            match verb {
                Some(verb) => at < verb && is_told,
                None if self.home.language.space.is_empty() => is_told || words > LONGEST_NAME,
                None => is_told || item.roles.has(Role::Subject) || item.is_word() && !is_name,
            }
        };
        let has_pause = |item: &Item| self.keywords[item.keywords.end - 1].after != Break::None;
        let own = self.items[..self.noun.unwrap_or(0)].iter().rposition(has_pause).filter(|at| *at < 2);
        self.noun.is_some() && self.other_items().filter(|(at, _)| own.is_none_or(|own| *at > own)).any(is_stray)
    }

    /// Whether the speaker takes it back: "wake me at five, oh, never mind".
    fn is_withdrawn(&self) -> bool {
        let last = self.items.iter().rfind(|item| !item.roles.any(&Role::IDLE));
        let is_apart =
            |item: &Item| item.keywords.start > 0 && self.keywords[item.keywords.start - 1].after != Break::None;
        let ends_in_no = last.is_some_and(|last| {
            last.roles.has(Role::No)
                || last.roles.has(Role::Cancel) && (is_apart(last) || self.purpose == self.items.len())
        });
        let after = &self.items[self.noun.unwrap_or(0)..];
        ends_in_no || after.iter().any(|item| item.has(Cue::Withdraw))
    }

    fn is_negated(&self, times: &[usize]) -> bool {
        // "Ten minutes, no, fifteen".
        let corrects = |at: usize| {
            let mut earlier = self.items[..at].iter().flat_map(|item| item.phrases(self.phrases));
            self.items[at].roles.has(Role::No)
                && earlier.any(|one| one.is_certain && one.hour().is_some() || one.length().is_some())
                && times.last().is_some_and(|last| *last > at)
        };
        // A 了 before the noun ends the negated clause: 不用早起了，把闹钟删了 ("no need to get up early, delete the alarm").
        let is_closed =
            |at: usize| self.items[at..self.noun.unwrap_or(0).max(at)].iter().any(|later| later.roles.has(Role::Done));
        let negations = [Role::Negation, Role::Not, Role::Except, Role::Excepted, Role::But];
        !self.is_called_off()
            && self.other_items().any(|(at, item)| item.roles.any(&negations) && !corrects(at) && !is_closed(at))
    }

    /// A repeat or a date; or the "tv" of "at seven tv to leave", which is a part of the time that was misheard.
    fn unsupported_time(&self) -> Option<&Item> {
        let is_garbled = |at: &usize| {
            let ends_in_hour = matches!(
                self.items[at - 1].phrases(self.phrases),
                [.., Phrase { part: Part::Number(_), lead: Lead::At, .. }]
            );
            ends_in_hour
                && self.items[*at].is_word()
                && self.items[*at..].iter().any(|later| later.roles.has(Role::To) && later.has(Cue::Named))
        };
        let garbled = (self.purpose + 1..self.items.len()).find(is_garbled).map(|at| &self.items[at]);
        self.items
            .iter()
            .find(|item| item.phrases(self.phrases).iter().any(|phrase| phrase.part == Part::Unsupported))
            .or(garbled)
    }

    /// The word that makes the request wait for an event: "when", "unless".
    fn condition(&self, clauses: &[Clause]) -> Option<&Item> {
        let is_condition = |(at, item): &(usize, &Item)| {
            let is_inside = |one: &Clause| one.act == Act::Condition && one.keywords.contains(&item.keywords.start);
            item.roles.has(Role::Condition)
                || item.roles.has(Role::Later) && (clauses.iter().any(is_inside) || !self.describes_noun(*at))
        };
        self.other_items().find(is_condition).map(|(_, item)| item)
    }

    /// Whether a command to a device is joined to it: "set a timer and turn off the fan".
    fn has_device_beside(&self) -> bool {
        let names_device = |(at, item): (usize, &Item)| {
            let entry = self.keywords[item.keywords.start].entry(self.home);
            item.is_word() && entry.is_some_and(|entry| entry.thing.is_some()) && !self.describes_noun(at)
        };
        self.has_role(&[Role::And]) && self.other_items().any(names_device)
    }
}
