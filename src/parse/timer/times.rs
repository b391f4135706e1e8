//! Which times of a sentence a request is about, and what they come to.

use super::items::Item;
use super::sentence::Sentence;
use crate::language::{Cue, Role};
use crate::parse::time::{Lead, Moment, Part, Phrase};

impl Sentence<'_> {
    /// The items with a length or an hour that the request is about.
    pub(super) fn times(&self, is_timer: bool) -> Vec<usize> {
        let counts = |at: &usize| {
            let is_sure = |phrase: &Phrase| match phrase.part {
                Part::Length(_) => *at <= self.purpose || phrase.lead == Lead::In || is_timer,
                Part::Number(_) if phrase.is_certain || phrase.lead == Lead::At => true,
                Part::Number(_) => *at < self.purpose && self.may_be_hour(*at),
                Part::Clock { .. } => true,
                _ => false,
            };
            self.items[*at].phrases(self.phrases).iter().any(is_sure)
        };
        let mut times: Vec<usize> = (0..self.items.len()).filter(counts).collect();
        // A time inside the purpose gives way to one before it: "remind me in an hour that dinner is at seven".
        if times.first().is_some_and(|first| *first <= self.purpose) {
            times.retain(|at| *at <= self.purpose);
        }
        // "Three timers" is a count.
        let is_bare = |at: &usize| {
            matches!(self.items[*at].phrases(self.phrases), [Phrase { part: Part::Number(_), lead: Lead::None, .. }])
        };
        times.retain(|at| !is_bare(at) || !is_timer || self.noun.is_none_or(|noun| *at > noun));
        // A correction replaces the first time: "ten minutes, no, fifteen minutes".
        let corrects = |item: &Item| item.roles.any(&[Role::Correction, Role::No]) && !item.has(Cue::Change);
        match times[..] {
            [first, second] if self.items[first..second].iter().any(corrects) => vec![second],
            _ => times,
        }
    }

    /// Whether a number with no unit counts nothing else: "my *six* alarm", "make it *twelve*", but not 一封邮件.
    fn may_be_hour(&self, at: usize) -> bool {
        let is_last = self.items[at + 1..].iter().all(|item| item.roles.any(&Role::IDLE) && !item.is_word());
        is_last || !self.home.language.space.is_empty()
    }

    /// The items that only give a day or a period, and stand outside the purpose or at one of its ends.
    pub(super) fn loose_times(&self) -> impl Iterator<Item = usize> {
        let is_day_or_period = |phrase: &Phrase| matches!(phrase.part, Part::Day(_) | Part::Period(_));
        (0..self.items.len()).filter(move |at| {
            let own = self.items[*at].phrases(self.phrases);
            !own.is_empty() && own.iter().all(is_day_or_period) && (*at <= self.purpose || at + 1 == self.items.len())
        })
    }

    /// The item that says when a timer is to start, and its seconds: "start a timer *in ten seconds*".
    pub(super) fn delay(&self, times: &[usize]) -> Option<(usize, f64)> {
        let length = |at: &usize| match self.items[*at].phrases(self.phrases) {
            [only] => Some((*at, only.length()?, only.lead)),
            _ => None,
        };
        let lengths: Vec<_> = times.iter().map(length).collect::<Option<_>>()?;
        let (delays, others): (Vec<_>, Vec<_>) = lengths.into_iter().partition(|(.., lead)| *lead == Lead::In);
        let [(at, seconds, _)] = delays[..] else { return None };
        (others.len() == 1 || others.is_empty() && self.find(Cue::Begin).is_some()).then_some((at, seconds))
    }

    /// The moment that the time item `at` names, with the sentence's days and periods if `with_days`. For a timer, a
    /// bare number gives none: whether it means minutes is for the judge to say.
    pub(super) fn moment(&self, at: Option<usize>, with_days: bool, is_timer: bool) -> Option<Moment> {
        let own = at.map_or(&[][..], |at| self.items[at].phrases(self.phrases));
        if let Some(seconds) = own.iter().find_map(Phrase::length) {
            return Some(Moment::After(seconds));
        } else if is_timer && matches!(own, [Phrase { part: Part::Number(_), lead, .. }] if *lead != Lead::At) {
            return None;
        }
        let days = self.loose_times().filter(|_| with_days).flat_map(|at| self.items[at].phrases(self.phrases));
        Moment::answer(&own.iter().chain(days).cloned().collect::<Vec<_>>(), false)
    }
}
