//! Sentences that lean on the one before: answers to a question of ours, and "the hall too".

use std::sync::Arc;

use super::Command;
use super::halt::Halt;
use super::part::{Link, Part, Said, narrowed};
use super::plan::Recent;
use super::tokens::Token;
use crate::home::{Home, Naming, Thing};
use crate::language::{Role, Roles};

/// The parts of a sentence, ready to be planned.
#[derive(Debug, Clone)]
pub struct Sentence {
    pub parts: Vec<Part>,
    pub is_question: bool,
    /// See [`super::screen::Screened::adrift`].
    pub adrift: bool,
    /// The commands that the speaker has said yes to. The parts are then not planned again.
    pub confirmed: Option<Vec<Command>>,
}

/// A sentence that waits for an answer about one of its parts.
#[derive(Debug, Clone)]
pub struct Pending {
    pub sentence: Sentence,
    pub part: usize,
    pub halt: Halt,
}

/// Whether the utterance is a yes and nothing else.
pub fn is_yes(tokens: &[Token]) -> bool {
    // "Okay" alone agrees, but a question never does.
    let agrees = |token: &Token| {
        token.has(Role::Yes)
            || token.is_idle() && !token.has(Role::Modal)
            || token.content == super::tokens::Content::Break(crate::language::Break::Pause)
    };
    tokens.iter().any(|token| token.has(Role::Yes)) && tokens.iter().all(agrees)
}

impl Pending {
    /// The sentence that a yes makes of it.
    pub fn agreed(&self) -> Option<Sentence> {
        let mut sentence = self.sentence.clone();
        match &self.halt {
            Halt::Confirm(commands) => sentence.confirmed = Some(commands.clone()),
            Halt::Suggest(_, device) => {
                let part = &mut sentence.parts[self.part];
                (part.target.settled, part.borrowed) = (Some(vec![*device]), None);
            }
            _ => return None,
        }
        Some(sentence)
    }

    /// The sentence with `answer` filled in, if that is an answer to what was asked.
    pub fn answered(&self, home: &Home, answer: &Sentence) -> Option<Sentence> {
        let mut sentence = self.sentence.clone();
        let asked = sentence.parts.remove(self.part);
        let filled: Option<Vec<Part>> =
            answer.parts.iter().map(|answer| self.fill(home, asked.clone(), answer)).collect();
        sentence.parts.splice(self.part..self.part, filled.filter(|filled| !filled.is_empty() && !answer.is_question)?);
        sentence.adrift = false;
        Some(sentence)
    }

    fn fill(&self, home: &Home, mut part: Part, answer: &Part) -> Option<Part> {
        let (given, only_target, only_action) =
            (&answer.target, answer.action.is_empty(), answer.target.is_empty() && !answer.action.is_empty());
        if let Some(borrowed) = part.borrowed.take().filter(|_| part.target.is_empty()) {
            part.target = borrowed;
        }
        let target = &mut part.target;
        match &self.halt {
            Halt::Which(choices) if only_target => {
                // Where a kind was asked about, a room means all of that kind there.
                let is_kind = target.thing.as_ref().is_none_or(|said| said.value.naming != Naming::Configured);
                let offered = if is_kind {
                    Thing { kin: choices.clone(), ..Thing::default() }
                } else {
                    Thing { named: choices.clone(), naming: Naming::Configured, ..Thing::default() }
                };
                let chosen =
                    given.thing.as_ref().map_or(Some(offered.clone()), |said| narrowed(&said.value, &offered))?;
                let text =
                    given.thing.as_ref().or(target.thing.as_ref()).map(|said| said.text.clone()).unwrap_or_default();
                target.thing = Some(Said { value: Arc::new(chosen), text, stressed: false });
                target.place = given.place.clone().or(target.place.take());
                (target.pick, target.settled) = (given.pick, None);
                let every = given.roles.any(&[Role::All, Role::Each, Role::Both]);
                target.roles = if every { Roles::of(&[Role::All]) } else { Roles::default() };
            }
            Halt::WhichRoom if only_target && given.place.is_some() => target.place.clone_from(&given.place),
            Halt::WhatDevice | Halt::WhichAttribute(_) if only_target && given.has_thing() => {
                let place = given.place.clone().or(target.place.take());
                *target = super::part::Target { place, ..given.clone() };
            }
            Halt::WhichAttribute(_) | Halt::WhatValue(_) if only_action && !answer.action.has_deed(home) => {
                if answer.action.amount.is_some() {
                    part.action.words.retain(|word| {
                        !matches!(home.lexicon[word.value].senses.first(), Some(crate::home::Sense::Level(..)))
                    });
                    part.action.amount = None;
                }
                part.action.absorb(answer.action.clone());
            }
            Halt::WhatToDo(devices) if only_action => {
                (target.settled, part.action) = (Some(devices.clone()), answer.action.clone())
            }
            _ => return None,
        }
        Some(part)
    }
}

/// "The hall too" and "and the hall" do the last thing again, somewhere else.
pub fn carry_on(home: &Home, sentence: &mut Sentence, recent: &Recent) {
    let asks_again = sentence.parts.first().is_some_and(|first| first.link == Link::And)
        || sentence.parts.iter().any(|part| part.target.roles.has(Role::Also));
    if !asks_again || !sentence.parts.iter().all(|part| part.action.is_empty() && !part.target.is_empty()) {
        return;
    }
    sentence.is_question |= recent.was_question;
    for part in &mut sentence.parts {
        part.action = recent.part.action.clone();
        if !part.target.has_thing() {
            part.target.thing = recent.part.target.thing_elsewhere(home);
            if recent.part.target.roles.has(Role::Everything) {
                part.target.roles = Roles::of(&[Role::Everything]);
            } else if part.target.thing.is_none() {
                part.target.roles = Roles::default();
            }
        }
    }
}
