//! Step 4: makes whole commands of the parts: joins fragments, applies corrections, shares what is said once.

use super::amount::Marker;
use super::halt::Halt;
use super::part::{Action, Link, Part, Said, Target};
use crate::home::{Home, Place, Scale, Sense};
use crate::language::{Role, Roles};

pub fn join(home: &Home, parts: Vec<Part>, is_question: bool) -> Result<Vec<Part>, Halt> {
    let mut joined: Vec<Part> = Vec::new();
    for part in parts {
        match joined.last_mut() {
            Some(_) if part.link >= Link::Correction && !part.target.roles.has(Role::Also) => {
                correct(home, &mut joined, part)?
            }
            Some(last) if part.link <= Link::Pause && completes(home, last, &part) => absorb(last, part),
            Some(last)
                if is_question
                    && last.action.is_empty()
                    && !last.target.has_thing()
                    && completes(home, last, &part) =>
            {
                absorb(last, part)
            }
            _ => joined.push(part),
        }
    }
    if !is_question {
        refuse_loose_nouns(&joined)?;
    }
    // "Each" after a list covers the list; after one kind it is "all".
    if let [only] = &mut joined[..]
        && only.target.roles.has(Role::Each)
    {
        only.target.roles = only.target.roles.with(Roles::of(&[Role::All]));
    }
    share_things(home, &mut joined);
    share_actions(home, &mut joined);
    lend_targets(&mut joined);
    Ok(joined)
}

/// Whether two neighbours are halves of one command: "forty percent, the pendant".
fn completes(home: &Home, first: &Part, second: &Part) -> bool {
    let (a, b) = (&first.target, &second.target);
    let same = |x: &Option<Said<Place>>, y: &Option<Said<Place>>| {
        x.as_ref().zip(y.as_ref()).is_none_or(|(x, y)| x.value == y.value)
    };
    let two_things = a.has_thing()
        && b.has_thing()
        && a.thing.as_ref().map(|said| &said.value) != b.thing.as_ref().map(|said| &said.value);
    let two_amounts = first.action.amount.is_some() && second.action.amount.is_some();
    let two_commands =
        !first.action.is_empty() && !second.action.is_empty() && (!b.is_empty() || second.action.roles.has(Role::Verb));
    let clash = second.action.words.iter().any(|word| first.action.clash(home, word.value).is_some());
    same(&a.place, &b.place) && !two_things && !two_amounts && !two_commands && !clash
}

fn absorb(first: &mut Part, second: Part) {
    first.action_first |= first.target.is_empty() && !first.action.is_empty();
    first.place_last |= first.target.has_thing() && second.target.place.is_some();
    let (a, b) = (&mut first.target, second.target);
    a.place = a.place.take().or(b.place);
    a.thing = a.thing.take().or(b.thing);
    a.pick = a.pick.or(b.pick);
    a.room_stressed |= b.room_stressed;
    a.roles = a.roles.with(b.roles);
    a.except.extend(b.except);
    first.action.absorb(second.action);
}

/// Puts each concept of `new` in the place of the last such concept before it.
fn correct(home: &Home, parts: &mut Vec<Part>, new: Part) -> Result<(), Halt> {
    if new.target.has_thing() && new.action.has_deed(home) && parts.iter().any(|part| !part.action.is_empty()) {
        let place = parts.last().and_then(|last| last.target.place.clone()).filter(|_| new.target.place.is_none());
        let borrowed = place.map(|place| Target { place: Some(place), ..new.target.clone() });
        *parts = vec![Part { link: Link::Nothing, borrowed, ..new }];
        return Ok(());
    }
    let mut replaced = false;
    if let Some(old) = parts.iter_mut().rfind(|part| !part.target.is_empty()).filter(|_| !new.target.is_empty()) {
        replaced = true;
        let mut target = new.target.clone();
        if !target.has_thing() {
            let names_its_room = old.target.thing.as_ref().is_some_and(|said| said.value.room.is_some());
            target.thing = if names_its_room { old.target.thing_elsewhere(home) } else { old.target.thing.clone() };
            target.roles = target.roles.with(old.target.roles);
            target.except.extend(old.target.except.clone());
        }
        let is_placed = target.place.is_some()
            || target.roles.has(Role::All)
            || target.thing.as_ref().is_some_and(|said| said.value.room.is_some());
        old.borrowed = old
            .target
            .place
            .clone()
            .filter(|_| !is_placed)
            .map(|place| Target { place: Some(place), ..target.clone() });
        old.target = target;
    }
    if !new.action.is_empty() {
        let at = parts.iter().rposition(|part| !part.action.is_empty()).unwrap_or(parts.len() - 1);
        let old = &mut parts[at].action;
        replaced |= !old.is_empty();
        let sets =
            |action: &Action| action.can_mean(home, |sense| matches!(sense, Sense::Value(..) | Sense::Level(..)));
        let mut clashed = false;
        for word in &new.action.words {
            while let Some(at) = old.clash(home, word.value) {
                old.words.remove(at);
                clashed = true;
            }
        }
        if new.action.amount.is_some() && old.amount.is_some() {
            let marker = old.amount.take().map_or(Marker::None, |old| old.value.marker);
            old.absorb(new.action);
            old.amount
                .iter_mut()
                .filter(|new| matches!(new.value.marker, Marker::None | Marker::Noun))
                .for_each(|new| new.value.marker = marker);
        } else if clashed
            && (sets(&new.action)
                || !sets(old)
                    && (old.amount.is_none()
                        || !new.action.can_mean(home, |sense| matches!(sense, Sense::Operation(_)))))
        {
            old.absorb(new.action);
        } else {
            *old = new.action;
        }
    }
    match (replaced, new.link) {
        (false, Link::Denial) => Err(Halt::Negated),
        (false, _) if !new.target.is_empty() => {
            let last = parts.len() - 1;
            parts[last].target = new.target;
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Two names side by side are a list only if something says so: "the kitchen bedroom light" is a slip.
fn refuse_loose_nouns(parts: &[Part]) -> Result<(), Halt> {
    for (at, pair) in parts.windows(2).enumerate() {
        let side_by_side = pair[1].link == Link::Nothing
            && !pair[1].target.is_empty()
            && (pair[0].action.is_empty() || pair[1].action.is_empty());
        let is_list = parts[at + 1..]
            .iter()
            .any(|part| part.link == Link::And || part.target.roles.any(&[Role::Each, Role::Both, Role::All]));
        if side_by_side && !is_list && !pair[0].target.is_empty() {
            let things = pair.iter().filter_map(|part| part.target.thing.as_ref());
            return Err(if things.count() == 2 { Halt::WhatDevice } else { Halt::Contradiction });
        }
    }
    Ok(())
}

/// "The hall and bathroom lights"; "the lights in the hall and the study".
fn share_things(home: &Home, parts: &mut [Part]) {
    let lend = |from: &Target| {
        let names_its_room = from.thing.as_ref().is_some_and(|said| said.value.room.is_some());
        (
            if names_its_room { from.thing_elsewhere(home) } else { from.thing.clone() },
            from.roles.without(&[Role::Pronoun]),
        )
    };
    let lacks_thing = |part: &Part| part.target.place.is_some() && !part.target.has_thing();
    for at in (1..parts.len()).rev() {
        let (part, next) = (&parts[at - 1], &parts[at]);
        let is_placed =
            next.target.place.is_some() || next.target.thing.as_ref().is_some_and(|said| said.value.room.is_some());
        if lacks_thing(part)
            && next.target.has_thing()
            && is_placed
            && (part.action.is_empty() || !next.action.has_deed(home) && part.action_first)
        {
            (parts[at - 1].target.thing, parts[at - 1].target.roles) = lend(&parts[at].target);
        }
    }
    for at in 1..parts.len() {
        if lacks_thing(&parts[at]) && parts[at - 1].target.has_thing() {
            let (thing, roles) = lend(&parts[at - 1].target);
            let shared = Target { thing, roles, ..parts[at].target.clone() };
            // "Kitchen lights on and the bedroom to 20 degrees" is not about the bedroom's lights.
            if parts[at].action.is_empty() { parts[at].target = shared } else { parts[at].borrowed = Some(shared) }
        }
    }
}

/// "Turn on the kettle and the radio"; "the kettle and the radio off"; "dim the lamp and the pendant to ten".
fn share_actions(home: &Home, parts: &mut [Part]) {
    let sets = |action: &Action| {
        action.amount.is_some() || action.can_mean(home, |sense| matches!(sense, Sense::Value(..) | Sense::Level(..)))
    };
    for at in 1..parts.len() {
        let (before, part) = (parts[at - 1].clone(), &parts[at]);
        let continues = !part.action.roles.has(Role::Verb)
            || part.action.is_empty() && !parts[at..].iter().any(|part| !part.action.is_empty());
        let action_follows = parts[at..].iter().any(|part| !part.action.is_empty());
        let part = &mut parts[at];
        if !continues || part.target.is_empty() || before.action.is_empty() {
            continue;
        }
        if part.action.is_empty() && (before.action_first || !action_follows) {
            (part.action, part.action_first) = (before.action, before.action_first);
        } else if part.action.words.is_empty() && part.action.amount.is_some() {
            // A bare amount takes the words around the one before it, but not that one's named value.
            let is_frame = |word: &&Said<_>| {
                !matches!(home.lexicon[word.value].senses.first(), Some(Sense::Value(..) | Sense::Level(..)))
            };
            if before.action_first || before.action.amount.is_some() {
                part.action.words.extend(before.action.words.iter().filter(is_frame).cloned());
                part.action_first = before.action_first;
            }
        }
    }
    for at in (1..parts.len()).rev() {
        let next = parts[at].clone();
        let part = &mut parts[at - 1];
        let same_verb = part.action_first
            && !next.action.roles.has(Role::Verb)
            && part.action.words.iter().all(|word| next.action.words.contains(word));
        if !part.target.is_empty()
            && (part.action.is_empty()
                || same_verb && !sets(&part.action) && sets(&next.action) && !next.target.is_empty())
        {
            part.action = Action { roles: part.action.roles.with(next.action.roles), ..next.action };
        }
    }
}

/// "Turn on the lamp and dim it"; "in the study, turn on the light and close the blind".
fn lend_targets(parts: &mut [Part]) {
    let room_of = |target: &Target| {
        let in_name = target.thing.as_ref().and_then(|said| {
            Some(Said { value: Place::Rooms([said.value.room?].into()), text: said.text.clone(), stressed: false })
        });
        target.place.clone().or(in_name)
    };
    let mut place = None;
    for at in 0..parts.len() {
        let (before, rest) = parts.split_at_mut(at);
        let Some((part, after)) = rest.split_first_mut() else { continue };
        if part.target.is_empty() {
            // The "it" of "make it two degrees warmer" need not be the neighbour.
            let is_weather = part.action.amount.as_ref().is_some_and(|said| said.value.scale == Some(Scale::Degrees));
            let neighbour = before.iter().rev().chain(&*after).find(|other| !other.target.is_empty());
            match neighbour.map(|other| (other.target.clone(), other.borrowed.clone())) {
                Some(both) if part.link == Link::Nothing || part.target.roles.has(Role::Pronoun) && !is_weather => {
                    (part.target, part.borrowed) = both
                }
                both => part.borrowed = both.map(|(target, borrowed)| borrowed.unwrap_or(target)),
            }
        } else if let Some(own) = room_of(&part.target) {
            place = Some(own);
        } else if !part.target.roles.any(&[Role::All, Role::Everything]) && part.borrowed.is_none() {
            let trailing = after
                .iter()
                .take_while(|next| next.action.words == part.action.words)
                .find(|next| next.target.place.is_some());
            let trailing = trailing.filter(|next| next.place_last).and_then(|next| next.target.place.clone());
            part.borrowed =
                trailing.or(place.clone()).map(|place| Target { place: Some(place), ..part.target.clone() });
        }
    }
}
