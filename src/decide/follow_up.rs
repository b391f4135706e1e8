//! Elliptical sentences, which need the turn before: answers to a question of ours, and "the hall too".

use std::sync::Arc;

use super::Command;
use super::halt::Halt;
use super::recent::Recent;
use crate::home::{Home, Naming, Sense, Thing};
use crate::language::{Role, Roles};
use crate::parse::frame::{Frame, Link, Said, Target, narrowed};
use crate::parse::time::Moment;
use crate::parse::timer::TimerRequest;
use crate::parse::{Act, Fault, Sentence};
use crate::schedule::ClockTime;

/// What waits for an answer.
#[derive(Debug, Clone)]
pub enum Pending {
    Devices(Question),
    Timer(TimerRequest, Halt),
}

/// A sentence that waits for an answer about one of its frames.
#[derive(Debug, Clone)]
pub struct Question {
    pub sentence: Sentence,
    /// The index of that frame.
    pub frame: usize,
    /// What was asked.
    pub halt: Halt,
}

impl Question {
    /// The sentence that a yes makes of it, and the commands that were agreed to. Those are not planned again.
    pub fn agreed(&self) -> Option<(Sentence, Option<Vec<Command>>)> {
        let mut sentence = self.sentence.clone();
        match &self.halt {
            Halt::Confirm(commands) | Halt::Offer(commands) => Some((sentence, Some(commands.clone()))),
            Halt::Suggest(_, device) => {
                let frame = &mut sentence.frames[self.frame];
                frame.target.settled = Some(vec![*device]);
                frame.inherited = None;
                Some((sentence, None))
            }
            _ => None,
        }
    }

    /// The sentence with `answer` filled in, if that is an answer to what was asked.
    pub fn answered(&self, answer: &Sentence) -> Option<Sentence> {
        let mut sentence = self.sentence.clone();
        let asked = sentence.frames.remove(self.frame);
        let is_command = answer.frames.iter().all(|frame| frame.act == Act::Command && frame.when.is_none());
        let filled: Option<Vec<Frame>> = answer.frames.iter().map(|answer| self.fill(asked.clone(), answer)).collect();
        sentence.frames.splice(self.frame..self.frame, filled.filter(|filled| !filled.is_empty() && is_command)?);
        sentence.names_another = false;
        Some(sentence)
    }

    /// The sentence with the time of `answer` filled in, if a time was asked for.
    pub fn timed(&self, answer: &TimerRequest) -> Option<Sentence> {
        let is_asked = matches!(self.halt, Halt::When | Halt::WhatTime | Halt::HowLong) && answer.is_plain();
        let given = Moment::answer(&answer.times, matches!(self.halt, Halt::HowLong)).filter(|_| is_asked)?;
        let mut sentence = self.sentence.clone();
        let asked = sentence.frames[self.frame].when.clone();
        let is_open =
            |moment: &&mut Moment| !matches!(moment, Moment::After(_) | Moment::At(ClockTime { hour: Some(_), .. }));
        for when in sentence.frames.iter_mut().filter(|frame| frame.when == asked).flat_map(|frame| &mut frame.when) {
            let open = when.start.iter_mut().chain(&mut when.end).find(is_open)?;
            *open = open.answered(given);
        }
        Some(sentence)
    }

    /// The frame with the slot that was asked about filled from `answer`. `None` if the answer does not fill it.
    fn fill(&self, mut frame: Frame, answer: &Frame) -> Option<Frame> {
        let given = &answer.target;
        let only_target = answer.action.is_empty();
        let only_action = answer.target.is_empty() && !answer.action.is_empty();
        if let Some(inherited) = frame.inherited.take().filter(|_| frame.target.is_empty()) {
            frame.target = inherited;
        }
        let target = &mut frame.target;
        match &self.halt {
            Halt::Which(choices) if only_target => {
                // Where a kind was asked about, a room means all of that kind there.
                let is_kind = target.thing.as_ref().is_none_or(|said| said.value.naming != Naming::Configured);
                let offered = if is_kind {
                    Thing { of_kind: choices.clone(), ..Thing::default() }
                } else {
                    Thing { named: choices.clone(), naming: Naming::Configured, ..Thing::default() }
                };
                let chosen =
                    given.thing.as_ref().map_or(Some(offered.clone()), |said| narrowed(&said.value, &offered))?;
                let text =
                    given.thing.as_ref().or(target.thing.as_ref()).map(|said| said.text.clone()).unwrap_or_default();
                target.thing = Some(Said { value: Arc::new(chosen), text, stressed: false });
                target.place = given.place.clone().or(target.place.take());
                target.pick = given.pick;
                target.settled = None;
                let every = given.roles.any(&[Role::All, Role::Each, Role::Both]);
                target.roles = if every { Roles::of(&[Role::All]) } else { Roles::default() };
            }
            Halt::WhichRoom if only_target && given.place.is_some() => target.place.clone_from(&given.place),
            Halt::Fault(Fault::WhatDevice) | Halt::WhichAttribute(_) if only_target && given.has_thing() => {
                let place = given.place.clone().or(target.place.take());
                *target = Target { place, ..given.clone() };
            }
            Halt::WhichAttribute(_) | Halt::WhatValue(_) if only_action && !answer.action.says_what_to_do() => {
                if answer.action.amount.is_some() {
                    frame.action.words.retain(|word| !matches!(word.value.senses.first(), Some(Sense::Level(..))));
                    frame.action.amount = None;
                }
                frame.action.absorb(answer.action.clone());
            }
            Halt::WhatToDo(devices) if only_action => {
                target.settled = Some(devices.clone());
                frame.action = answer.action.clone();
            }
            _ => return None,
        }
        Some(frame)
    }
}

/// "The hall too" and "and the hall" do the last thing again, somewhere else.
pub fn resolve_ellipsis(home: &Home, sentence: &mut Sentence, recent: &Recent) {
    let asks_again = sentence.frames.first().is_some_and(|first| first.link == Link::And)
        || sentence.frames.iter().any(|frame| frame.target.roles.has(Role::Also));
    if !asks_again || !sentence.frames.iter().all(|frame| frame.action.is_empty() && !frame.target.is_empty()) {
        return;
    }
    for frame in &mut sentence.frames {
        frame.action = recent.frame.action.clone();
        if recent.frame.act == Act::Question {
            frame.act = Act::Question;
        }
        if !frame.target.has_thing() {
            frame.target.thing = recent.frame.target.thing_elsewhere(home);
            if recent.frame.target.roles.has(Role::Everything) {
                frame.target.roles = Roles::of(&[Role::Everything]);
            } else if frame.target.thing.is_none() {
                frame.target.roles = Roles::default();
            }
        }
    }
}
