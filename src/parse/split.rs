//! Fills frames from tokens, left to right. A token whose slot is already filled starts the next frame.
//!
//! "Lamp on fan off" gives two frames, since "fan" finds the slot for a thing taken. Pauses and conjunctions end a
//! frame too, so some frames are only fragments. `join` completes those.

use std::sync::Arc;

use super::fault::Fault;
use super::frame::{Frame, Link, Said, Target, narrowed};
use super::time::When;
use super::tokens::{Content, Token};
use crate::home::{Place, Thing};
use crate::language::{Role, Roles};

/// More action words than any one command has.
const MAX_ACTION_WORDS: usize = 12;
const TARGET_ROLES: [Role; 8] =
    [Role::All, Role::Each, Role::Both, Role::Everything, Role::Pronoun, Role::One, Role::Also, Role::Locative];
const ACTION_ROLES: [Role; 9] = {
    use Role::*;
    [Force, Effort, Less, Fraction, Verb, To, By, Slightly, Fully]
};

/// The frames that are finished, and the one that is being filled.
struct Splitter {
    is_question: bool,
    frames: Vec<Frame>,
    frame: Frame,
}

pub fn split(tokens: &[Token], is_question: bool) -> Result<Vec<Frame>, Fault> {
    let mut splitter = Splitter { is_question, frames: Vec::new(), frame: Frame::default() };
    let mut at = 0;
    while at < tokens.len() {
        match splitter.exceptions(tokens, at)? {
            Some(taken) => at += taken,
            None => {
                splitter.take(&tokens[at], &tokens[..at], &tokens[at + 1..])?;
                at += 1;
            }
        }
    }
    splitter.close(Link::Nothing);
    // A time that stands alone at the end belongs to the frame before.
    if let Some(when) = splitter.frame.when {
        let last = splitter.frames.last_mut().ok_or_else(|| Fault::Later(when.words.clone()))?;
        last.take_time(When { is_fronted: false, ..when }, splitter.frame.link >= Link::Correction)?;
    }
    Ok(splitter.frames)
}

/// The thing that the tokens go straight on to name.
fn next_thing(tokens: &[Token]) -> Option<&Thing> {
    let next = tokens
        .iter()
        .find(|token| !token.is_idle() && !matches!(token.content, Content::Place(_) | Content::Pick(_)))?;
    if let Content::Thing(thing) = &next.content { Some(thing) } else { None }
}

/// Which of two words for one slot the speaker stressed, and so means: "the kitchen BEDROOM light".
enum Stressed {
    Old,
    New,
    /// Both or neither were stressed, or they are not side by side.
    Undecided,
}

fn which_is_stressed<T>(old: &Said<T>, token: &Token, before: &[Token]) -> Stressed {
    let adjacent = before.iter().rev().find(|token| !token.is_idle()).is_some_and(|last| last.text == old.text);
    match (old.stressed, token.is_stressed()) {
        (true, false) if adjacent => Stressed::Old,
        (false, true) if adjacent => Stressed::New,
        _ => Stressed::Undecided,
    }
}

impl Splitter {
    /// Ends the frame, if it has anything in it. `link` is what stands between it and the next.
    fn close(&mut self, link: Link) {
        let Frame { target, action, .. } = &self.frame;
        if target.is_empty()
            && action.is_empty()
            && target.except.is_empty()
            && target.pick.is_none()
            && !target.roles.any(&[Role::All, Role::Both, Role::Each])
        {
            self.frame.link = self.frame.link.max(link);
            // What is left of ", too" or ", a bit" belongs to the frame before.
            if let (Link::Nothing | Link::Pause, Some(last)) = (self.frame.link, self.frames.last_mut()) {
                last.target.roles = last.target.roles.with(self.frame.target.roles.only(&[Role::Also]));
                last.action.roles = last.action.roles.with(self.frame.action.roles.only(&[Role::Slightly]));
            }
        } else {
            self.frames.push(std::mem::replace(&mut self.frame, Frame { link, ..Frame::default() }));
        }
    }

    /// Puts one token into its slot. `before` and `after` are the tokens on each side of it.
    fn take(&mut self, token: &Token, before: &[Token], after: &[Token]) -> Result<(), Fault> {
        let after_in = before.iter().rev().find(|token| !token.is_idle()).is_some_and(|token| token.has(Role::In));
        let is_whole = self.frame.target.has_thing() && self.frame.action.says_what_to_do();
        let leads_to_new_thing = !after_in
            && self.frame.target.has_thing()
            && next_thing(after)
                .is_some_and(|thing| !self.frame.target.overlaps(thing) || (is_whole && !self.frame.action_first));
        let opens_noun = matches!(token.content, Content::Place(_)) || token.roles.any(&[Role::All, Role::Both]);
        if (opens_noun && leads_to_new_thing) || (token.has(Role::Verb) && is_whole && !self.is_question) {
            self.close(Link::Nothing);
        }
        match &token.content {
            // A pause between a verb and its object ends nothing: "turn down, the volume".
            Content::Break(_) if self.awaits_object() && after.first().is_some_and(|next| next.has(Role::Article)) => {}
            Content::Break(_) => self.close(Link::Pause),
            Content::Place(place) => self.take_place(place, token, before)?,
            Content::Thing(thing) => self.take_thing(thing, token, before),
            Content::Pick(pick) => self.frame.target.pick = Some(*pick),
            Content::When(when) => {
                // "Lamp on and in an hour off".
                if when.is_fronted && self.frame.action.says_what_to_do() {
                    self.close(Link::And);
                }
                self.frame.take_time(when.clone(), false)?
            }
            Content::Action(_) | Content::Number(_) => self.take_action(token, before)?,
            _ if token.has(Role::No) => self.close(Link::Denial),
            // An "or" that opens the sentence or a correction offers no choice: "sorry, or the fan".
            _ if token.has(Role::Or)
                && (self.frame.link >= Link::Correction || before.iter().all(Token::is_idle))
                && self.frame.action.is_empty()
                && self.frame.target.is_empty() => {}
            _ if token.has(Role::Correction) => self.close(Link::Correction),
            _ if token.has(Role::Or) && !self.is_question => return Err(Fault::Contradiction),
            _ if token.roles.any(&[Role::And, Role::But, Role::Or]) => self.close(Link::And),
            // A unit whose number was not heard. At the very start of a sentence it is likelier a piece of another
            // word.
            _ if token.roles.any(&[Role::Half, Role::Percent, Role::Degrees, Role::Kelvin])
                && !self.is_question
                && before.iter().any(|token| !token.is_idle()) =>
            {
                return Err(Fault::Unknown(token.text.clone(), None));
            }
            _ => {}
        }
        self.frame.target.roles = self.frame.target.roles.with(token.roles.only(&TARGET_ROLES));
        self.frame.action.roles = self.frame.action.roles.with(token.roles.only(&ACTION_ROLES));
        Ok(())
    }

    fn awaits_object(&self) -> bool {
        let Frame { target, action, .. } = &self.frame;
        action.says_what_to_do() && action.amount.is_none() && target.is_empty() && !target.roles.has(Role::Pronoun)
    }

    /// Of two places, one inside the other, the frame keeps the inner: "upstairs in the bathroom".
    fn take_place(&mut self, place: &Place, token: &Token, before: &[Token]) -> Result<(), Fault> {
        if let Some(old) = &self.frame.target.place {
            let within = |inner: &Place, outer: &Place| match (inner, outer) {
                (Place::Rooms(rooms), Place::Floor(floor)) => rooms.iter().any(|room| floor.contains(room)),
                _ => {
                    inner == outer || matches!(outer, Place::House) || (*outer == Place::Here && *inner != Place::House)
                }
            };
            match (&old.value, place, which_is_stressed(old, token, before)) {
                (Place::Rooms(rooms), Place::Floor(floor), Stressed::Undecided)
                | (Place::Floor(floor), Place::Rooms(rooms), Stressed::Undecided)
                    if self.frame.action.is_empty() || self.frame.action_first =>
                {
                    let both: Arc<[_]> = rooms.iter().copied().filter(|room| floor.contains(room)).collect();
                    if both.is_empty() {
                        return Err(Fault::NotInRoom { thing: token.text.clone(), place: old.text.clone() });
                    }
                    self.frame.target.place = Some(token.said(Place::Rooms(both)));
                    return Ok(());
                }
                (old, new, _) if within(old, new) => return Ok(()),
                (old, new, _) if within(new, old) => {}
                (.., Stressed::Old) => return Ok(()),
                (.., Stressed::New) => {}
                (.., Stressed::Undecided) => self.close(Link::Nothing),
            }
        }
        self.frame.place_last = self.frame.target.has_thing();
        self.frame.target.place = Some(token.said(place.clone()));
        Ok(())
    }

    /// Two words that can mean the same devices narrow each other down, and stay in one frame.
    fn take_thing(&mut self, thing: &Arc<Thing>, token: &Token, before: &[Token]) {
        let mut new = token.said(Arc::clone(thing));
        if let Some(old) = &self.frame.target.thing {
            match (narrowed(&old.value, thing), which_is_stressed(old, token, before)) {
                (Some(both), _) => {
                    let text = if old.value.named.is_empty() { new.text } else { old.text.clone() };
                    new = Said { value: Arc::new(both), text, stressed: old.stressed || new.stressed };
                }
                (None, Stressed::Old) => return,
                (None, Stressed::New) => {}
                (None, Stressed::Undecided) => self.close(Link::Nothing),
            }
        }
        if thing.room.is_some() && token.stress.first && !token.stress.last {
            self.frame.target.room_stressed = true;
            new.stressed = false;
        }
        self.frame.target.thing = Some(new);
    }

    fn take_action(&mut self, token: &Token, before: &[Token]) -> Result<(), Fault> {
        let action = &mut self.frame.action;
        match &token.content {
            Content::Action(meaning)
                if action.words.iter().any(|word| word.value == *meaning) && !self.frame.target.has_thing() =>
            {
                return Ok(());
            }
            _ if self.is_question => {}
            Content::Action(meaning) => {
                if let Some(at) = action.clash(meaning) {
                    match which_is_stressed(&action.words[at], token, before) {
                        Stressed::Old => return Ok(()),
                        Stressed::New => {
                            action.words.remove(at);
                        }
                        Stressed::Undecided => self.close(Link::Nothing),
                    }
                }
            }
            Content::Number(amount) => {
                if let Some(old) = action.amount.as_ref().filter(|old| old.value.value != amount.value) {
                    match which_is_stressed(old, token, before) {
                        Stressed::Old => return Ok(()),
                        Stressed::New => {}
                        Stressed::Undecided => self.close(Link::Nothing),
                    }
                }
            }
            _ => {}
        }
        let Frame { target, action, action_first, .. } = &mut self.frame;
        *action_first |= target.is_empty();
        match &token.content {
            Content::Action(meaning) if action.words.iter().any(|word| word.value == *meaning) => {}
            Content::Action(_) if action.words.len() == MAX_ACTION_WORDS => return Err(Fault::NotACommand),
            Content::Action(meaning) => action.words.push(token.said(meaning.clone())),
            Content::Number(amount) => action.amount = Some(token.said(*amount)),
            _ => {}
        }
        Ok(())
    }

    /// If a list of exceptions starts at `at`, gives it to its frame and returns its length in tokens.
    fn exceptions(&mut self, tokens: &[Token], at: usize) -> Result<Option<usize>, Fault> {
        let token = &tokens[at];
        let in_list = |token: &&Token| {
            let joins =
                token.roles.any(&[Role::And, Role::Or, Role::In, Role::One]) && token.content == Content::Grammar;
            token.is_noun() || token.is_idle() && !token.has(Role::Verb) || token.is_break() || joins
        };
        let has_group = self.frames.iter().chain([&self.frame]).any(|frame| frame.target.has_thing());
        let starts_clause = at == 0 || tokens[at - 1].is_break() || tokens[at - 1].has(Role::But);
        let opens = token.roles.any(&[Role::Except, Role::Not, Role::Keep, Role::But]);
        let start = at + usize::from(opens);
        let mut end = start + tokens[start..].iter().take_while(in_list).count();
        if !opens {
            // "The study excepted": only the word after the list says so.
            end = start + tokens[start..end].iter().take_while(|token| !token.is_break()).count();
        }
        let closed = tokens.get(end).is_some_and(|next| next.has(Role::Excepted));
        // "All the lights but this one" does not say which.
        let points_at_one = tokens[start..].iter().all(|token| !token.is_action() && !token.is_noun())
            && tokens[start..].iter().any(|token| token.roles.any(&[Role::Pronoun, Role::One]));
        let is_list = match () {
            () if token.has(Role::But) => {
                has_group
                    && (tokens[start..end].iter().any(Token::is_noun) || points_at_one)
                    && (self.frame.action.is_empty() && !tokens[end..].iter().any(Token::is_noun)
                        || end == tokens.len()
                        || points_at_one)
            }
            // "Leave the lamp on at ten percent" sets it.
            () if token.has(Role::Keep) && !has_group && tokens[start..].iter().any(Token::is_number) => false,
            () if token.has(Role::Keep) && !has_group => return Err(Fault::NotACommand),
            () => opens || (closed && starts_clause),
        };
        if !is_list {
            return if token.has(Role::Excepted) { Err(Fault::NotACommand) } else { Ok(None) };
        }
        let later_thing =
            tokens[end..].iter().any(|token| matches!(token.content, Content::Thing(_)) || token.has(Role::Everything));
        // In "except the hall, lights off", the last noun is the command's target and no exception.
        if !closed && !has_group && !later_thing {
            end = start + tokens[start..end].iter().rposition(Token::is_break).unwrap_or(end - start);
        }
        let listed = split(&tokens[start..end], false)?;
        if listed.iter().all(|frame| frame.target.is_empty()) {
            return Err(Fault::WhatDevice);
        }
        let is_blank = self.frame.target.is_empty() && self.frame.action.is_empty();
        let owner = self.frames.last_mut().filter(|_| is_blank && has_group).unwrap_or(&mut self.frame);
        // "The lights except the bedroom" can only mean the whole home's. "Except the bedroom's lantern" need not.
        let is_whole_room = |Frame { target, .. }: &Frame| {
            target.place.is_some() && target.thing.as_ref().is_none_or(|said| !said.value.of_kind.is_empty())
        };
        if listed.iter().any(is_whole_room) && !token.has(Role::Not) {
            owner.target.roles = owner.target.roles.with(Roles::of(&[Role::All]));
        }
        // In 书房里射灯以外的灯 ("the study's lights but the spot"), the room belongs to the group too.
        if let ([only], false) = (&listed[..], opens || has_group)
            && !is_whole_room(only)
        {
            owner.target.place = owner.target.place.take().or(only.target.place.clone());
        }
        owner
            .target
            .except
            .extend(listed.into_iter().map(|frame| frame.target).filter(|target: &Target| !target.is_empty()));

        // "But leave the hall on": that "on" is no command.
        let kept_state =
            token.has(Role::Keep) && tokens.get(end).is_some_and(|next| matches!(next.content, Content::Action(_)));
        // A pause or an "and" after the last noun is left for the next frame.
        let trailing_link = tokens[start..end].iter().rev().take_while(|token| !token.is_noun()).count();
        Ok(Some(if closed || kept_state { end + 1 } else { end - trailing_link } - at))
    }
}
