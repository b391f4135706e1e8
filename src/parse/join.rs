//! Makes whole commands of the frames from `split`.
//!
//! It joins fragments ("forty percent, the pendant"), applies self-corrections ("the kettle, sorry, the radio"), and
//! resolves ellipsis, where a slot is said once for several frames ("turn on the kettle and the radio").

use std::sync::Arc;

use super::amount::Marker;
use super::fault::Fault;
use super::frame::{Action, Frame, Link, Meaning, Said, Target};
use crate::home::{AttributeId, Home, Place, Scale, Sense, Thing};
use crate::language::{Role, Roles};

/// The completed frames, or why they make no sense together.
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
                    && is_verb_and_place_only(last)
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
        refuse_unjoined_nouns(&joined)?;
    }
    // "Each" after a list covers the list; after one kind it is "all".
    if let [only] = &mut joined[..]
        && only.target.roles.has(Role::Each)
    {
        only.target.roles = only.target.roles.with(Roles::of(&[Role::All]));
    }
    share_things(home, &mut joined);
    share_actions_forwards(&mut joined);
    share_actions_backwards(&mut joined);
    share_targets(&mut joined);
    Ok(joined)
}

fn is_verb_and_place_only(Frame { target, action, .. }: &Frame) -> bool {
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

/// Fills the empty slots of `first` from `second`.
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

/// Applies a self-correction. A whole command replaces all before it. A fragment replaces only the slots that it has.
fn correct(home: &Home, frames: &mut Vec<Frame>, mut new: Frame) -> Result<(), Fault> {
    if let Some(last) = frames.last_mut() {
        new.when = new.when.or(last.when.take());
        last.when.clone_from(&new.when);
    }
    if new.target.has_thing() && new.action.says_what_to_do() && frames.iter().any(|frame| !frame.action.is_empty()) {
        let place = frames.last().and_then(|last| last.target.place.clone()).filter(|_| new.target.place.is_none());
        let inherited = place.map(|place| Target { place: Some(place), ..new.target.clone() });
        *frames = vec![Frame { link: Link::Nothing, inherited, ..new }];
        return Ok(());
    }
    let replaced_target = correct_target(home, frames, &new.target);
    let replaced_action = correct_action(frames, new.action);
    match (replaced_target || replaced_action, new.link) {
        (false, Link::Denial) => Err(Fault::Negated),
        (false, _) if !new.target.is_empty() => {
            let last = frames.len() - 1;
            frames[last].target = new.target;
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Puts `new` in the place of the last target, and returns whether there was one. In "the kitchen light, no, the
/// hall", the thing is kept.
fn correct_target(home: &Home, frames: &mut [Frame], new: &Target) -> bool {
    if new.is_empty() {
        return false;
    }
    let Some(old) = frames.iter_mut().rfind(|frame| !frame.target.is_empty()) else { return false };
    let mut target = new.clone();
    if !target.has_thing() {
        target.thing = thing_to_share(home, &old.target);
        target.roles = target.roles.with(old.target.roles);
        target.except.extend(old.target.except.clone());
    }
    let is_placed = target.place.is_some() || target.roles.has(Role::All) || target.has_room_in_name();
    let old_place = old.target.place.clone().filter(|_| !is_placed);
    old.inherited = old_place.map(|place| Target { place: Some(place), ..target.clone() });
    old.target = target;
    true
}

/// Corrects the last action with `new`, and returns whether there was one. In "dim it to ten, no, twenty", the words
/// that `new` does not contradict are kept.
fn correct_action(frames: &mut [Frame], new: Action) -> bool {
    if new.is_empty() {
        return false;
    }
    let at = frames.iter().rposition(|frame| !frame.action.is_empty()).unwrap_or(frames.len() - 1);
    let old = &mut frames[at].action;
    let had_action = !old.is_empty();
    let mut clashed = false;
    for word in &new.words {
        while let Some(at) = old.clash(&word.value) {
            old.words.remove(at);
            clashed = true;
        }
    }
    let is_operation = new.can_mean(|sense| matches!(sense, Sense::Operation(_)));
    if new.amount.is_some()
        && let Some(old_amount) = old.amount.take()
    {
        old.absorb(new);
        if let Some(amount) = &mut old.amount
            && matches!(amount.value.marker, Marker::None | Marker::Noun)
        {
            amount.value.marker = old_amount.value.marker;
        }
    } else if clashed && (new.names_value() || !old.names_value() && (old.amount.is_none() || !is_operation)) {
        old.absorb(new);
    } else {
        *old = new;
    }
    had_action
}

/// The target's thing, for use with another place. Of "hall light", that is "light".
fn thing_to_share(home: &Home, target: &Target) -> Option<Said<Arc<Thing>>> {
    if target.has_room_in_name() { target.thing_elsewhere(home) } else { target.thing.clone() }
}

/// Two names side by side are a list only if something says so: "the kitchen bedroom light" is a slip.
fn refuse_unjoined_nouns(frames: &[Frame]) -> Result<(), Fault> {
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

/// Gives a frame with only a place its neighbour's thing: "the hall and bathroom lights"; "the lights in the hall and
/// the study".
fn share_things(home: &Home, frames: &mut [Frame]) {
    let lend = |from: &Target| (thing_to_share(home, from), from.roles.without(&[Role::Pronoun]));
    let lacks_thing = |frame: &Frame| frame.target.place.is_some() && !frame.target.has_thing();
    for at in (1..frames.len()).rev() {
        let (frame, next) = (&frames[at - 1], &frames[at]);
        let is_placed = next.target.place.is_some() || next.target.has_room_in_name();
        if lacks_thing(frame)
            && next.target.has_thing()
            && is_placed
            && (frame.action.is_empty() || !next.action.says_what_to_do() && frame.action_first)
        {
            (frames[at - 1].target.thing, frames[at - 1].target.roles) = lend(&frames[at].target);
        }
    }
    for at in 1..frames.len() {
        if lacks_thing(&frames[at]) && frames[at - 1].target.has_thing() {
            let (thing, roles) = lend(&frames[at - 1].target);
            let shared = Target { thing, roles, ..frames[at].target.clone() };
            // "Kitchen lights on and the bedroom to 20 degrees" is not about the bedroom's lights.
            if frames[at].action.is_empty() { frames[at].target = shared } else { frames[at].inherited = Some(shared) }
        }
    }
}

/// Gives a frame the action of the one before it: "turn on the kettle and the radio".
fn share_actions_forwards(frames: &mut [Frame]) {
    for at in 1..frames.len() {
        let (before, frame) = (frames[at - 1].clone(), &frames[at]);
        let action_follows = frames[at..].iter().any(|frame| !frame.action.is_empty());
        let continues = !frame.action.roles.has(Role::Verb) || frame.action.is_empty() && !action_follows;
        let frame = &mut frames[at];
        if !continues || frame.target.is_empty() || before.action.is_empty() {
            continue;
        }
        if frame.action.is_empty() && (before.action_first || !action_follows) {
            (frame.action, frame.action_first) = (before.action, before.action_first);
        } else if frame.action.words.is_empty() && frame.action.amount.is_some() {
            // A bare amount takes the earlier action's words, except for named values: "dim the lamp to ten and the
            // pendant to twenty".
            let is_shared =
                |word: &&Said<Meaning>| !matches!(word.value.senses.first(), Some(Sense::Value(..) | Sense::Level(..)));
            if before.action_first || before.action.amount.is_some() {
                frame.action.words.extend(before.action.words.iter().filter(is_shared).cloned());
                frame.action_first = before.action_first;
            }
        }
    }
}

/// Gives a frame the action of the one after it: "the kettle and the radio off"; "dim the lamp and the pendant to ten".
fn share_actions_backwards(frames: &mut [Frame]) {
    let sets = |action: &Action| action.amount.is_some() || action.names_value();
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

/// Gives a frame its neighbour's target or place: "turn on the lamp and dim it"; "in the study, turn on the light and
/// close the blind".
fn share_targets(frames: &mut [Frame]) {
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
            let is_dummy_pronoun =
                frame.action.amount.as_ref().is_some_and(|said| said.value.scale == Some(Scale::Degrees));
            let neighbour = before.iter().rev().chain(&*after).find(|other| !other.target.is_empty());
            match neighbour.map(|other| (other.target.clone(), other.inherited.clone())) {
                Some(both)
                    if frame.link == Link::Nothing || frame.target.roles.has(Role::Pronoun) && !is_dummy_pronoun =>
                {
                    (frame.target, frame.inherited) = both
                }
                both => frame.inherited = both.map(|(target, inherited)| inherited.unwrap_or(target)),
            }
        } else if let Some(own) = room_of(&frame.target) {
            place = Some(own);
        } else if !frame.target.roles.any(&[Role::All, Role::Everything]) && frame.inherited.is_none() {
            let trailing = after
                .iter()
                .take_while(|next| next.action.words == frame.action.words)
                .find(|next| next.target.place.is_some());
            let trailing = trailing.filter(|next| next.place_last).and_then(|next| next.target.place.clone());
            frame.inherited =
                trailing.or(place.clone()).map(|place| Target { place: Some(place), ..frame.target.clone() });
        }
    }
}
