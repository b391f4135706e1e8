//! Step 3: gathers the closest concepts into parts. A concept that a part already has starts the next.

use std::sync::Arc;

use super::halt::Halt;
use super::part::{Link, Part, Said, Target, narrowed};
use super::tokens::{Content, Token};
use crate::home::{Home, Place, Thing};
use crate::language::{Role, Roles};

/// More action words than any one command has.
const MAX_ACTION_WORDS: usize = 12;
const TARGET_ROLES: [Role; 7] =
    [Role::All, Role::Each, Role::Both, Role::Everything, Role::Pronoun, Role::One, Role::Also];
const ACTION_ROLES: [Role; 6] = [Role::Force, Role::Verb, Role::To, Role::By, Role::Slightly, Role::Fully];

struct Splitter<'a> {
    home: &'a Home,
    is_question: bool,
    parts: Vec<Part>,
    part: Part,
}

pub fn split(home: &Home, tokens: &[Token], is_question: bool) -> Result<Vec<Part>, Halt> {
    let mut splitter = Splitter { home, is_question, parts: Vec::new(), part: Part::default() };
    let mut at = 0;
    while at < tokens.len() {
        at += match splitter.exceptions(tokens, at)? {
            Some(taken) => taken,
            None => splitter.take(&tokens[at], &tokens[..at], &tokens[at + 1..]).map(|()| 1)?,
        };
    }
    splitter.close(Link::Nothing);
    Ok(splitter.parts)
}

fn said<T>(value: T, token: &Token) -> Said<T> {
    Said { value, text: token.text.clone(), stressed: token.stress.first || token.stress.last }
}

fn only(roles: Roles, kept: &[Role]) -> Roles {
    kept.iter().filter(|role| roles.has(**role)).fold(Roles::default(), |set, role| set.with(Roles::of(&[*role])))
}

/// The thing that the tokens go straight on to name.
fn next_thing(tokens: &[Token]) -> Option<&Thing> {
    let next = tokens
        .iter()
        .find(|token| !token.is_idle() && !matches!(token.content, Content::Place(_) | Content::Pick(_)))?;
    if let Content::Thing(thing) = &next.content { Some(thing) } else { None }
}

/// Of two words for one concept, whether stress keeps the new one, the old one, or neither.
fn stress_keeps_new<T>(old: &Said<T>, token: &Token, before: &[Token]) -> Option<bool> {
    let adjacent = before.iter().rev().find(|token| !token.is_idle()).is_some_and(|last| last.text == old.text);
    let stressed = token.stress.first || token.stress.last;
    (adjacent && old.stressed != stressed).then_some(stressed)
}

impl Splitter<'_> {
    /// Ends the part, if it has anything in it.
    fn close(&mut self, link: Link) {
        let Part { target, action, .. } = &self.part;
        if target.is_empty()
            && action.is_empty()
            && target.except.is_empty()
            && target.pick.is_none()
            && !target.roles.any(&[Role::All, Role::Both, Role::Each])
        {
            self.part.link = self.part.link.max(link);
            // What is left of ", too" or ", a bit" belongs to the part before.
            if let (Link::Nothing | Link::Pause, Some(last)) = (self.part.link, self.parts.last_mut()) {
                last.target.roles = last.target.roles.with(only(self.part.target.roles, &[Role::Also]));
                last.action.roles = last.action.roles.with(only(self.part.action.roles, &[Role::Slightly]));
            }
        } else {
            self.parts.push(std::mem::replace(&mut self.part, Part { link, ..Part::default() }));
        }
    }

    fn take(&mut self, token: &Token, before: &[Token], after: &[Token]) -> Result<(), Halt> {
        let after_in = before.iter().rev().find(|token| !token.is_idle()).is_some_and(|token| token.has(Role::In));
        let is_whole = self.part.target.has_thing() && self.part.action.has_deed(self.home);
        let leads_to_new_thing = !after_in
            && self.part.target.has_thing()
            && next_thing(after)
                .is_some_and(|thing| !self.part.target.overlaps(thing) || (is_whole && !self.part.action_first));
        let opens_noun = matches!(token.content, Content::Place(_)) || token.roles.any(&[Role::All, Role::Both]);
        if (opens_noun && leads_to_new_thing) || (token.has(Role::Verb) && is_whole && !self.is_question) {
            self.close(Link::Nothing);
        }
        match &token.content {
            Content::Break(_) => self.close(Link::Pause),
            Content::Place(place) => self.take_place(place, token, before)?,
            Content::Thing(thing) => self.take_thing(thing, token, before),
            Content::Pick(pick) => self.part.target.pick = Some(*pick),
            Content::Action(_) | Content::Number(_) => self.take_action(token, before)?,
            _ if token.has(Role::No) => self.close(Link::Denial),
            _ if token.has(Role::Or)
                && (self.part.link >= Link::Correction || before.iter().all(Token::is_idle))
                && self.part.action.is_empty()
                && self.part.target.is_empty() => {}
            _ if token.has(Role::Correction) => self.close(Link::Correction),
            _ if token.has(Role::Or) && !self.is_question => return Err(Halt::Contradiction),
            _ if token.roles.any(&[Role::And, Role::But, Role::Or]) => self.close(Link::And),
            _ if token.roles.any(&[Role::Half, Role::Percent, Role::Degrees, Role::Kelvin]) && !self.is_question => {
                return Err(Halt::Unknown(token.text.clone(), None));
            }
            _ => {}
        }
        self.part.target.roles = self.part.target.roles.with(only(token.roles, &TARGET_ROLES));
        self.part.action.roles = self.part.action.roles.with(only(token.roles, &ACTION_ROLES));
        Ok(())
    }

    fn take_place(&mut self, place: &Place, token: &Token, before: &[Token]) -> Result<(), Halt> {
        if let Some(old) = &self.part.target.place {
            let within = |inner: &Place, outer: &Place| match (inner, outer) {
                (Place::Rooms(rooms), Place::Floor(floor)) => rooms.iter().any(|room| floor.contains(room)),
                _ => {
                    inner == outer || matches!(outer, Place::House) || (*outer == Place::Here && *inner != Place::House)
                }
            };
            match (&old.value, place, stress_keeps_new(old, token, before)) {
                (Place::Rooms(rooms), Place::Floor(floor), None) | (Place::Floor(floor), Place::Rooms(rooms), None)
                    if self.part.action.is_empty() || self.part.action_first =>
                {
                    let both: Arc<[_]> = rooms.iter().copied().filter(|room| floor.contains(room)).collect();
                    if both.is_empty() {
                        return Err(Halt::NotInRoom { thing: token.text.clone(), place: old.text.clone() });
                    }
                    self.part.target.place = Some(said(Place::Rooms(both), token));
                    return Ok(());
                }
                (old, new, _) if within(old, new) => return Ok(()),
                (old, new, _) if within(new, old) => {}
                (.., Some(false)) => return Ok(()),
                (.., Some(true)) => {}
                (.., None) => self.close(Link::Nothing),
            }
        }
        self.part.place_last = self.part.target.has_thing();
        self.part.target.place = Some(said(place.clone(), token));
        Ok(())
    }

    fn take_thing(&mut self, thing: &Arc<Thing>, token: &Token, before: &[Token]) {
        let mut new = said(Arc::clone(thing), token);
        if let Some(old) = &self.part.target.thing {
            match (narrowed(&old.value, thing), stress_keeps_new(old, token, before)) {
                (Some(both), _) => {
                    let text = if old.value.named.is_empty() { new.text } else { old.text.clone() };
                    new = Said { value: Arc::new(both), text, stressed: old.stressed || new.stressed };
                }
                (None, Some(false)) => return,
                (None, Some(true)) => {}
                (None, None) => self.close(Link::Nothing),
            }
        }
        if thing.room.is_some() && token.stress.first && !token.stress.last {
            (self.part.target.room_stressed, new.stressed) = (true, false);
        }
        self.part.target.thing = Some(new);
    }

    fn take_action(&mut self, token: &Token, before: &[Token]) -> Result<(), Halt> {
        let action = &mut self.part.action;
        let clash = match &token.content {
            Content::Action(id)
                if action.words.iter().any(|word| word.value == *id) && !self.part.target.has_thing() =>
            {
                return Ok(());
            }
            _ if self.is_question => None,
            Content::Action(id) => {
                action.clash(self.home, *id).map(|at| (stress_keeps_new(&action.words[at], token, before), Some(at)))
            }
            Content::Number(amount) => action
                .amount
                .as_ref()
                .filter(|old| old.value.value != amount.value)
                .map(|old| (stress_keeps_new(old, token, before), None)),
            _ => None,
        };
        match clash {
            Some((Some(false), _)) => return Ok(()),
            Some((Some(true), Some(at))) => drop(action.words.remove(at)),
            Some((None, _)) => self.close(Link::Nothing),
            Some((Some(true), None)) | None => {}
        }
        let Part { target, action, action_first, .. } = &mut self.part;
        *action_first |= target.is_empty();
        match &token.content {
            Content::Action(id) if action.words.iter().any(|word| word.value == *id) => {}
            Content::Action(_) if action.words.len() == MAX_ACTION_WORDS => return Err(Halt::NotACommand),
            Content::Action(id) => action.words.push(said(*id, token)),
            Content::Number(amount) => action.amount = Some(said(*amount, token)),
            _ => {}
        }
        Ok(())
    }

    /// If a list of exceptions starts at `at`, gives it to its part and returns its length in tokens.
    fn exceptions(&mut self, tokens: &[Token], at: usize) -> Result<Option<usize>, Halt> {
        let token = &tokens[at];
        let in_list = |token: &&Token| {
            let joins =
                token.roles.any(&[Role::And, Role::Or, Role::In, Role::One]) && token.content == Content::Grammar;
            token.is_noun() || token.is_idle() && !token.has(Role::Verb) || token.is_break() || joins
        };
        let has_group = self.parts.iter().chain([&self.part]).any(|part| part.target.has_thing());
        let starts_clause = at == 0 || tokens[at - 1].is_break() || tokens[at - 1].has(Role::But);
        let opens = token.roles.any(&[Role::Except, Role::Not, Role::Keep, Role::But]);
        let start = at + usize::from(opens);
        let mut end = start + tokens[start..].iter().take_while(in_list).count();
        if !opens {
            // "The study excepted": only the word after the list says so.
            end = start + tokens[start..end].iter().take_while(|token| !token.is_break()).count();
        }
        let closed = tokens.get(end).is_some_and(|next| next.has(Role::Excepted));
        let is_list = match () {
            () if token.has(Role::But) => {
                has_group
                    && tokens[start..end].iter().any(Token::is_noun)
                    && (self.part.action.is_empty() && !tokens[end..].iter().any(Token::is_noun) || end == tokens.len())
            }
            () if token.has(Role::Keep) && !has_group => return Err(Halt::NotACommand),
            () => opens || (closed && starts_clause),
        };
        if !is_list {
            return if token.has(Role::Excepted) { Err(Halt::NotACommand) } else { Ok(None) };
        }
        // In "except the hall, lights off", the last noun is the sentence's own.
        let later_thing =
            tokens[end..].iter().any(|token| matches!(token.content, Content::Thing(_)) || token.has(Role::Everything));
        if !closed && !has_group && !later_thing {
            end = start + tokens[start..end].iter().rposition(Token::is_break).unwrap_or(end - start);
        }
        let listed = split(self.home, &tokens[start..end], false)?;
        if listed.is_empty() {
            return Err(Halt::NotACommand);
        }
        let is_blank = self.part.target.is_empty() && self.part.action.is_empty();
        let owner = self.parts.last_mut().filter(|_| is_blank && has_group).unwrap_or(&mut self.part);
        // "The lights except the bedroom" can only mean the whole home's.
        if listed.iter().any(|part| part.target.place.is_some()) && !token.has(Role::Not) {
            owner.target.roles = owner.target.roles.with(Roles::of(&[Role::All]));
        }
        owner
            .target
            .except
            .extend(listed.into_iter().map(|part| part.target).filter(|target: &Target| !target.is_empty()));

        // "But leave the hall on": that "on" is no command.
        let kept_state =
            token.has(Role::Keep) && tokens.get(end).is_some_and(|next| matches!(next.content, Content::Action(_)));
        let trailing_link = tokens[start..end].iter().rev().take_while(|token| !token.is_noun()).count();
        Ok(Some(if closed || kept_state { end + 1 } else { end - trailing_link } - at))
    }
}
