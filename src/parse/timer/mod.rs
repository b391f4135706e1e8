//! Requests about timers, alarms, reminders, the commands that wait, and the clock.
//!
//! These have few forms, so they are read by the pack's cue words and not by the trained reader, which only tells a
//! request from a remark. A *cue* is a word from the pack's `[timers]`. In "set a timer for ten minutes called pasta",
//! "set" is the *verb*, "timer" is the *noun* that names the request's *subject*, and "called pasta" is the *purpose*.
//!
//! `items` finds the cues and times, and `sentence` the noun and the purpose. `request` fills the slots with the help
//! of `verb`, `times` and `name`, and `check` refuses what is only talk. A request need not name its subject: "stop",
//! "five more minutes". The judge then takes it only if the dialogue or a ringing timer supplies one.

mod check;
mod items;
mod name;
mod request;
mod sentence;
mod times;
mod verb;

use std::sync::Arc;

use super::clauses::Clause;
use super::fault::Fault;
use super::time::{self, Moment, Phrase};
use crate::home::{Home, Place, Thing};
use crate::language::Role;
use crate::schedule::Sort;
use crate::spotting::Keyword;

/// What a request is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The schedule's entries of one sort: timers, alarms, reminders or waiting commands.
    Entries(Sort),
    Time,
    Date,
}

/// What is to be done with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Start,
    /// It can only mean to call something off.
    Cancel,
    /// It may be meant for a device too: "stop", "off".
    Stop,
    Pause,
    Resume,
    Restart,
    /// To resume what is paused, and else to restart.
    Again,
    Snooze,
    Add,
    Subtract,
    Change,
    Ask,
    /// A question that can only be about a timer: "how long is left".
    Left,
}

/// Chooses among entries by their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Which {
    Every,
    First,
    Latest,
}

/// The slots of one request.
#[derive(Debug, Clone, Default)]
pub struct TimerRequest {
    pub subject: Option<Subject>,
    pub verb: Option<Verb>,
    /// The words that stand as a name, or are to be said by a reminder.
    pub name: Option<String>,
    /// The folded units of all words that are no cue, time or function word.
    pub words: Vec<String>,
    /// The devices and the place that it names.
    pub things: Vec<Arc<Thing>>,
    pub place: Option<Place>,
    /// The time that is to be set, added or taken off.
    pub moment: Option<Moment>,
    /// Seconds before a new timer starts.
    pub delay: Option<f64>,
    /// The time that tells which is meant: "the ten minute timer".
    pub picked: Option<Moment>,
    pub which: Option<Which>,
    /// It asks for one more of the last sort: "another one".
    pub is_another: bool,
    /// Its words for cancelling only take back what was said before: "never mind".
    pub is_withdrawal: bool,
    /// It asks when something will be.
    pub asks_when: bool,
    /// It has a word for time itself: "more time".
    pub says_time: bool,
    /// All its times, for a sentence that answers "when?".
    pub times: Vec<Phrase>,
}

/// The requests of a sentence: one as a rule, and none if it is for the devices.
pub fn read(
    home: &Home,
    keywords: &[Keyword],
    phrases: &[Phrase],
    clauses: &[Clause],
) -> Result<Vec<TimerRequest>, Fault> {
    let whole = request::read(home, keywords, phrases, clauses, None);
    if whole.as_ref().err() != Some(&Fault::OneAtATime) {
        return whole.map(Vec::from_iter);
    }
    // Several requests are read one by one: "a pasta timer for ten minutes and an egg timer for five minutes".
    let is_link = |at: &usize| {
        keywords[*at].roles(home).has(Role::And) && !phrases.iter().any(|phrase| phrase.keywords.contains(at))
    };
    let mut requests: Vec<TimerRequest> = Vec::new();
    let links: Vec<usize> = (0..keywords.len()).filter(is_link).collect();
    let starts = [0].into_iter().chain(links.iter().map(|link| link + 1));
    for part in starts.zip(links.iter().copied().chain([keywords.len()])).map(|(start, end)| &keywords[start..end]) {
        let subject = requests.last().and_then(|last| last.subject);
        let request = request::read(home, part, &time::find(home, part), &[], subject)?;
        let is_whole = |request: &TimerRequest| {
            request.subject.is_some() && request.moment.is_some() && request.verb == Some(Verb::Start)
        };
        requests.push(request.filter(is_whole).ok_or(Fault::OneAtATime)?);
    }
    Ok(requests)
}

impl TimerRequest {
    /// Whether it has no word but cues, times and function words.
    pub fn is_plain(&self) -> bool {
        self.words.is_empty()
    }
}
