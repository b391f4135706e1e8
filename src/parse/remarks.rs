//! What the remarks beside a command mean for it. A remark is a statement or a complaint.
//!
//! A remark never supplies a value. It supplies a target only to a command that lacks one: "the kettle's on, turn it
//! off".

use super::clauses::Clause;
use super::fault::Fault;
use super::frame::{Frame, Target};
use super::labels::{Act, Intent, Topic};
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
    fn wanted_direction(&self) -> Option<Direction> {
        match (self.clause.labels.best(), self.clause.labels.best()) {
            // An air conditioner that is "too strong" is too cold.
            _ if !self.is_complaint() || self.things().next().is_some() => None,
            (Topic::Heat | Topic::Cool, Intent::Up) | (Topic::Heat, Intent::On) | (Topic::Cool, Intent::Off) => {
                Some(Direction::Up)
            }
            (Topic::Heat | Topic::Cool, Intent::Down) | (Topic::Cool, Intent::On) | (Topic::Heat, Intent::Off) => {
                Some(Direction::Down)
            }
            _ => None,
        }
    }
}

/// Lets the remarks complete the frame, or refuses it if one of them may be an exception.
pub fn apply(remarks: &[Remark], frame: &mut Frame) -> Result<(), Fault> {
    frame.wanted_direction = remarks.iter().find_map(Remark::wanted_direction);
    let target = &frame.target;
    if remarks.iter().any(|remark| may_be_exception(remark, target)) {
        return Err(Fault::Contradiction);
    }
    inherit_target(remarks, frame)
}

/// Whether the remark may be meant as an exception to the target: "all lights off, I'm still in the study".
fn may_be_exception(remark: &Remark, target: &Target) -> bool {
    let is_broad = target.roles.any(&[Role::All, Role::Everything, Role::Each]) && target.place.is_none();
    let excepts = has(&remark.tokens, &[Role::Except, Role::Excepted, Role::Keep]);
    // "Lights off, the lamp can stay".
    let is_member = |token: &Token| match (&token.content, &target.thing) {
        (Content::Thing(one), Some(group)) => {
            group.value.named.is_empty()
                && one.of_kind.is_empty()
                && one.named.iter().any(|device| group.value.covers(*device))
        }
        _ => false,
    };
    has(&remark.tokens, &[Role::Except]) && target.has_thing()
        || !remark.is_complaint() && remark.things().any(is_member)
        || (is_broad || excepts && target.has_thing()) && remark.places().chain(remark.things()).next().is_some()
}

/// Completes the frame's target with the things and places that the remarks name.
fn inherit_target(remarks: &[Remark], frame: &mut Frame) -> Result<(), Fault> {
    let target = &frame.target;
    let is_placed = target.place.is_some()
        || target.thing.as_ref().is_some_and(|said| {
            said.value.named.len() == 1 && (said.value.of_kind.is_empty() || said.value.naming == Naming::Configured)
        });
    if is_placed || frame.inherited.is_some() {
        return Ok(());
    }
    let (mut completed, names_attribute) = (target.clone(), frame.action.names_attribute());
    for remark in remarks {
        let is_needed = !names_attribute && frame.action.says_what_to_do()
            || remark.is_complaint()
            || target.roles.has(Role::Pronoun);
        let things = remark.things().filter(|_| !target.has_thing() && is_needed);
        let mut gives_thing = false;
        for token in things.filter(|token| remark.is_complaint() || !names_attribute || token.is_noun()) {
            fill_slot(&mut completed, token)?;
            gives_thing = true;
        }
        // "It's dark in the den" is about the den, "nobody's in the den" may be, and "I'm off to the den" is not.
        let says_there = target.roles.has(Role::Locative);
        for token in remark.places().filter(|_| says_there || !has(&remark.tokens, &[Role::Elsewhere])) {
            match &token.content {
                _ if remark.is_complaint() || gives_thing || says_there => fill_slot(&mut completed, token)?,
                Content::Place(place) => frame.rival_place = Some(token.said(place.clone())),
                _ => {}
            }
        }
    }
    match completed {
        completed if completed == frame.target => {}
        completed if completed.has_thing() == target.has_thing() || !names_attribute => frame.target = completed,
        completed => frame.inherited = Some(completed),
    }
    Ok(())
}

/// Puts the token's thing or place into the target. Two different ones for a slot leave the device unclear.
fn fill_slot(target: &mut Target, token: &Token) -> Result<(), Fault> {
    let is_second = match &token.content {
        Content::Thing(thing) => target.thing.replace(token.said(thing.clone())).is_some_and(|old| old.value != *thing),
        Content::Place(place) => target.place.replace(token.said(place.clone())).is_some_and(|old| old.value != *place),
        Content::Unknown(lack) => return Err(Fault::Unknown(token.text.clone(), *lack)),
        _ => false,
    };
    if is_second { Err(Fault::WhatDevice) } else { Ok(()) }
}
