//! What the statements and complaints beside a command mean for it.
//!
//! They lend it no value, and a name only where it would make no sense without: "the kettle's on, turn it off".

use super::clauses::Clause;
use super::fault::Fault;
use super::frame::{Frame, Said, Target};
use super::labels::{Act, Deed, Topic};
use super::tokens::{Content, Token, has};
use crate::home::{Direction, Lack, Naming, Place};
use crate::language::Role;

/// A statement or a complaint, with its tokens.
pub struct Remark<'a> {
    pub clause: &'a Clause,
    pub tokens: Vec<Token>,
}

impl Remark<'_> {
    fn is_complaint(&self) -> bool {
        self.clause.act == Act::Complaint
    }

    fn places(&self) -> impl Iterator<Item = &Token> {
        let is_place = |token: &&Token| {
            matches!(
                token.content,
                Content::Place(Place::Rooms(_) | Place::Floor(_)) | Content::Unknown(Some(Lack::Place))
            )
        };
        self.tokens.iter().filter(is_place)
    }

    pub fn things(&self) -> impl Iterator<Item = &Token> {
        let is_thing =
            |token: &&Token| matches!(token.content, Content::Thing(_) | Content::Unknown(Some(Lack::Thing)));
        self.tokens.iter().filter(is_thing)
    }

    /// Which way it wants the temperature to go.
    fn wish(&self) -> Option<Direction> {
        match (self.clause.labels.best(), self.clause.labels.best()) {
            // An air conditioner that is "too strong" is too cold.
            _ if !self.is_complaint() || self.things().next().is_some() => None,
            (Topic::Heat | Topic::Cool, Deed::Up) | (Topic::Heat, Deed::On) | (Topic::Cool, Deed::Off) => {
                Some(Direction::Up)
            }
            (Topic::Heat | Topic::Cool, Deed::Down) | (Topic::Cool, Deed::On) | (Topic::Heat, Deed::Off) => {
                Some(Direction::Down)
            }
            _ => None,
        }
    }
}

pub fn apply(remarks: &[Remark], frame: &mut Frame) -> Result<(), Fault> {
    frame.wish = remarks.iter().find_map(Remark::wish);
    let target = &frame.target;
    // "All lights off, I'm still in the study" may mean an exception.
    let is_sweeping = target.roles.any(&[Role::All, Role::Everything, Role::Each]) && target.place.is_none();
    let may_except = |remark: &Remark| {
        let excepts = has(&remark.tokens, &[Role::Except, Role::Excepted, Role::Keep]);
        // "Lights off, the lamp can stay".
        let is_member = |token: &Token| match (&token.content, &target.thing) {
            (Content::Thing(one), Some(group)) => {
                group.value.named.is_empty()
                    && one.kin.is_empty()
                    && one.named.iter().any(|device| group.value.covers(*device))
            }
            _ => false,
        };
        has(&remark.tokens, &[Role::Except]) && target.has_thing()
            || !remark.is_complaint() && remark.things().any(is_member)
            || (is_sweeping || excepts && target.has_thing()) && remark.places().chain(remark.things()).next().is_some()
    };
    if remarks.iter().any(may_except) {
        return Err(Fault::Contradiction);
    }
    let is_placed = target.place.is_some()
        || target.thing.as_ref().is_some_and(|said| {
            said.value.named.len() == 1 && (said.value.kin.is_empty() || said.value.naming == Naming::Configured)
        });
    if is_placed || frame.borrowed.is_some() {
        return Ok(());
    }
    let (mut lent, names_attribute) = (target.clone(), frame.action.names_attribute());
    for remark in remarks {
        let is_needed =
            !names_attribute && frame.action.has_deed() || remark.is_complaint() || target.roles.has(Role::Pronoun);
        let things = remark.things().filter(|_| !target.has_thing() && is_needed);
        let mut lends_thing = false;
        for token in things.filter(|token| remark.is_complaint() || !names_attribute || token.is_noun()) {
            lend(&mut lent, token)?;
            lends_thing = true;
        }
        // "It's dark in the den" is about the den, "nobody's in the den" may be, and "I'm off to the den" is not.
        let says_there = target.roles.has(Role::Locative);
        for token in remark.places().filter(|_| says_there || !has(&remark.tokens, &[Role::Elsewhere])) {
            match &token.content {
                _ if remark.is_complaint() || lends_thing || says_there => lend(&mut lent, token)?,
                Content::Place(place) => frame.rival_place = Some(Said::of(place.clone(), token)),
                _ => {}
            }
        }
    }
    match lent {
        lent if lent == frame.target => {}
        lent if lent.has_thing() == target.has_thing() || !names_attribute => frame.target = lent,
        lent => frame.borrowed = Some(lent),
    }
    Ok(())
}

fn lend(target: &mut Target, token: &Token) -> Result<(), Fault> {
    let is_second = match &token.content {
        Content::Thing(thing) => {
            target.thing.replace(Said::of(thing.clone(), token)).is_some_and(|old| old.value != *thing)
        }
        Content::Place(place) => {
            target.place.replace(Said::of(place.clone(), token)).is_some_and(|old| old.value != *place)
        }
        Content::Unknown(lack) => return Err(Fault::Unknown(token.text.clone(), *lack)),
        _ => false,
    };
    if is_second { Err(Fault::WhatDevice) } else { Ok(()) }
}
