//! Makes whole commands of the frames: joins fragments, applies corrections, shares what is said once.

use super::amount::Marker;
use super::fault::Fault;
use super::frame::{Action, Frame, Link, Meaning, Said, Target};
use crate::home::{AttributeId, Home, Place, Scale, Sense};
use crate::language::{Role, Roles};

pub fn join(home: &Home, frames: Vec<Frame>, is_question: bool) -> Result<Vec<Frame>, Fault> {
    let mut joined: Vec<Frame> = Vec::new();
    for frame in frames {
        match joined.last_mut() {
            Some(_) if frame.link >= Link::Correction && !frame.target.roles.has(Role::Also) => {
                correct(home, &mut joined, frame)?
            }
            // "Take it to the kitchen. Turn the light off": that room belongs to an order for somebody else.
            Some(last)
                if frame.link == Link::Pause
                    && is_errand(last)
                    && frame.action.roles.has(Role::Verb)
                    && !is_question =>
            {
                return Err(Fault::NotACommand);
            }
            // "Green and red" leaves the colour to be asked for.
            Some(last)
                if frame.link == Link::And && frame.target.is_empty() && rival_values(last, &frame).is_some() =>
            {
                let senses = rival_values(last, &frame).into_iter().map(Sense::Attribute).collect();
                last.action.words[0].value = Meaning { senses, ..Meaning::default() };
            }
            Some(last) if frame.link <= Link::Pause && completes(last, &frame) => absorb(last, frame),
            Some(last)
                if is_question && last.action.is_empty() && !last.target.has_thing() && completes(last, &frame) =>
            {
                absorb(last, frame)
            }
            _ => joined.push(frame),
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
    share_actions(&mut joined);
    lend_targets(&mut joined);
    Ok(joined)
}

fn is_errand(Frame { target, action, .. }: &Frame) -> bool {
    target.place.is_some() && !target.has_thing() && action.is_empty() && action.roles.has(Role::Verb)
}

/// The attribute for which each of two frames gives a different value, if they say no more than that.
fn rival_values(first: &Frame, second: &Frame) -> Option<AttributeId> {
    let ([a], [b]) = (&first.action.words[..], &second.action.words[..]) else { return None };
    match (a.value.senses.first()?, b.value.senses.first()?) {
        (Sense::Value(own, a), Sense::Value(other, b)) if own == other && a != b => Some(*own),
        _ => None,
    }
}

/// Whether two neighbours are halves of one command: "forty percent, the pendant".
fn completes(first: &Frame, second: &Frame) -> bool {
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
    let clash = second.action.words.iter().any(|word| first.action.clash(&word.value).is_some());
    let two_times = first.when.is_some() && second.when.is_some();
    same(&a.place, &b.place) && !two_times && !two_things && !two_amounts && !two_commands && !clash
}

fn absorb(first: &mut Frame, second: Frame) {
    first.action_first |= first.target.is_empty() && !first.action.is_empty();
    first.place_last |= first.target.has_thing() && second.target.place.is_some();
    let (a, b) = (&mut first.target, second.target);
    a.place = a.place.take().or(b.place);
    a.thing = a.thing.take().or(b.thing);
    a.pick = a.pick.or(b.pick);
    a.room_stressed |= b.room_stressed;
    a.roles = a.roles.with(b.roles);
    a.except.extend(b.except);
    first.when = first.when.take().or(second.when);
    first.action.absorb(second.action);
}

/// Puts each concept of `new` in the place of the last such concept before it.
fn correct(home: &Home, frames: &mut Vec<Frame>, mut new: Frame) -> Result<(), Fault> {
    if let Some(last) = frames.last_mut() {
        new.when = new.when.or(last.when.take());
        last.when.clone_from(&new.when);
    }
    if new.target.has_thing() && new.action.has_deed() && frames.iter().any(|frame| !frame.action.is_empty()) {
        let place = frames.last().and_then(|last| last.target.place.clone()).filter(|_| new.target.place.is_none());
        let borrowed = place.map(|place| Target { place: Some(place), ..new.target.clone() });
        *frames = vec![Frame { link: Link::Nothing, borrowed, ..new }];
        return Ok(());
    }
    let mut replaced = false;
    if let Some(old) = frames.iter_mut().rfind(|frame| !frame.target.is_empty()).filter(|_| !new.target.is_empty()) {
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
        let at = frames.iter().rposition(|frame| !frame.action.is_empty()).unwrap_or(frames.len() - 1);
        let old = &mut frames[at].action;
        replaced |= !old.is_empty();
        let sets = |action: &Action| action.can_mean(|sense| matches!(sense, Sense::Value(..) | Sense::Level(..)));
        let mut clashed = false;
        for word in &new.action.words {
            while let Some(at) = old.clash(&word.value) {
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
                    && (old.amount.is_none() || !new.action.can_mean(|sense| matches!(sense, Sense::Operation(_)))))
        {
            old.absorb(new.action);
        } else {
            *old = new.action;
        }
    }
    match (replaced, new.link) {
        (false, Link::Denial) => Err(Fault::Negated),
        (false, _) if !new.target.is_empty() => {
            let last = frames.len() - 1;
            frames[last].target = new.target;
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Two names side by side are a list only if something says so: "the kitchen bedroom light" is a slip.
fn refuse_loose_nouns(frames: &[Frame]) -> Result<(), Fault> {
    for (at, pair) in frames.windows(2).enumerate() {
        let side_by_side = pair[1].link == Link::Nothing
            && !pair[1].target.is_empty()
            && (pair[0].action.is_empty() || pair[1].action.is_empty());
        let is_list = frames[at + 1..]
            .iter()
            .any(|frame| frame.link == Link::And || frame.target.roles.any(&[Role::Each, Role::Both, Role::All]));
        // Nothing is listed beside "everything".
        let is_list = is_list && !pair[0].target.roles.has(Role::Everything);
        if side_by_side && !is_list && !pair[0].target.is_empty() {
            let things = pair.iter().filter_map(|frame| frame.target.thing.as_ref());
            return Err(if things.count() == 2 { Fault::WhatDevice } else { Fault::Contradiction });
        }
    }
    Ok(())
}

/// "The hall and bathroom lights"; "the lights in the hall and the study".
fn share_things(home: &Home, frames: &mut [Frame]) {
    let lend = |from: &Target| {
        let names_its_room = from.thing.as_ref().is_some_and(|said| said.value.room.is_some());
        (
            if names_its_room { from.thing_elsewhere(home) } else { from.thing.clone() },
            from.roles.without(&[Role::Pronoun]),
        )
    };
    let lacks_thing = |frame: &Frame| frame.target.place.is_some() && !frame.target.has_thing();
    for at in (1..frames.len()).rev() {
        let (frame, next) = (&frames[at - 1], &frames[at]);
        let is_placed =
            next.target.place.is_some() || next.target.thing.as_ref().is_some_and(|said| said.value.room.is_some());
        if lacks_thing(frame)
            && next.target.has_thing()
            && is_placed
            && (frame.action.is_empty() || !next.action.has_deed() && frame.action_first)
        {
            (frames[at - 1].target.thing, frames[at - 1].target.roles) = lend(&frames[at].target);
        }
    }
    for at in 1..frames.len() {
        if lacks_thing(&frames[at]) && frames[at - 1].target.has_thing() {
            let (thing, roles) = lend(&frames[at - 1].target);
            let shared = Target { thing, roles, ..frames[at].target.clone() };
            // "Kitchen lights on and the bedroom to 20 degrees" is not about the bedroom's lights.
            if frames[at].action.is_empty() { frames[at].target = shared } else { frames[at].borrowed = Some(shared) }
        }
    }
}

/// "Turn on the kettle and the radio"; "the kettle and the radio off"; "dim the lamp and the pendant to ten".
fn share_actions(frames: &mut [Frame]) {
    let sets = |action: &Action| {
        action.amount.is_some() || action.can_mean(|sense| matches!(sense, Sense::Value(..) | Sense::Level(..)))
    };
    for at in 1..frames.len() {
        let (before, frame) = (frames[at - 1].clone(), &frames[at]);
        let continues = !frame.action.roles.has(Role::Verb)
            || frame.action.is_empty() && !frames[at..].iter().any(|frame| !frame.action.is_empty());
        let action_follows = frames[at..].iter().any(|frame| !frame.action.is_empty());
        let frame = &mut frames[at];
        if !continues || frame.target.is_empty() || before.action.is_empty() {
            continue;
        }
        if frame.action.is_empty() && (before.action_first || !action_follows) {
            (frame.action, frame.action_first) = (before.action, before.action_first);
        } else if frame.action.words.is_empty() && frame.action.amount.is_some() {
            // A bare amount takes the words around the one before it, but not that one's named value.
            let is_frame =
                |word: &&Said<Meaning>| !matches!(word.value.senses.first(), Some(Sense::Value(..) | Sense::Level(..)));
            if before.action_first || before.action.amount.is_some() {
                frame.action.words.extend(before.action.words.iter().filter(is_frame).cloned());
                frame.action_first = before.action_first;
            }
        }
    }
    for at in (1..frames.len()).rev() {
        let next = frames[at].clone();
        let frame = &mut frames[at - 1];
        let same_verb = frame.action_first
            && !next.action.roles.has(Role::Verb)
            && frame.action.words.iter().all(|word| next.action.words.contains(word));
        if !frame.target.is_empty()
            && (frame.action.is_empty()
                || same_verb && !sets(&frame.action) && sets(&next.action) && !next.target.is_empty())
        {
            frame.action = Action { roles: frame.action.roles.with(next.action.roles), ..next.action };
        }
    }
}

/// "Turn on the lamp and dim it"; "in the study, turn on the light and close the blind".
fn lend_targets(frames: &mut [Frame]) {
    let room_of = |target: &Target| {
        let in_name = target.thing.as_ref().and_then(|said| {
            Some(Said { value: Place::Rooms([said.value.room?].into()), text: said.text.clone(), stressed: false })
        });
        target.place.clone().or(in_name)
    };
    let mut place = None;
    for at in 0..frames.len() {
        let (before, rest) = frames.split_at_mut(at);
        let Some((frame, after)) = rest.split_first_mut() else { continue };
        if frame.target.is_empty() {
            // The "it" of "make it two degrees warmer" need not be the neighbour.
            let is_weather = frame.action.amount.as_ref().is_some_and(|said| said.value.scale == Some(Scale::Degrees));
            let neighbour = before.iter().rev().chain(&*after).find(|other| !other.target.is_empty());
            match neighbour.map(|other| (other.target.clone(), other.borrowed.clone())) {
                Some(both) if frame.link == Link::Nothing || frame.target.roles.has(Role::Pronoun) && !is_weather => {
                    (frame.target, frame.borrowed) = both
                }
                both => frame.borrowed = both.map(|(target, borrowed)| borrowed.unwrap_or(target)),
            }
        } else if let Some(own) = room_of(&frame.target) {
            place = Some(own);
        } else if !frame.target.roles.any(&[Role::All, Role::Everything]) && frame.borrowed.is_none() {
            let trailing = after
                .iter()
                .take_while(|next| next.action.words == frame.action.words)
                .find(|next| next.target.place.is_some());
            let trailing = trailing.filter(|next| next.place_last).and_then(|next| next.target.place.clone());
            frame.borrowed =
                trailing.or(place.clone()).map(|place| Target { place: Some(place), ..frame.target.clone() });
        }
    }
}
