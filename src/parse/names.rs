//! Finds what the words of one name mean: a phrase of the lexicon, several of them, or a part of a name in the home.

use std::ops::Range;
use std::sync::Arc;

use super::content;
use super::frame::narrowed;
use super::labels::Tag;
use super::tagged::Tagged;
use super::tokens::{Content, Token};
use crate::home::{AttributeId, Home, Lack, Naming, Place, Sense, Thing};
use crate::language::{Role, Roles};

/// Words that say how many of a thing are meant, or stand for it.
const DETERMINERS: [Role; 6] = [Role::All, Role::Each, Role::Both, Role::Everything, Role::Pronoun, Role::One];

/// Whether a word with these roles can be left out of a name: "the", "of", 的.
pub fn is_function_word(roles: Roles) -> bool {
    use Role::*;
    roles.any(&[Filler, Article, Locative, Classifier, In]) && !roles.any(&[Interjection, And, Verb, Request])
}

/// The tokens of a span that the reader took for one name.
pub fn resolve(tagged: &Tagged, span: Range<usize>) -> Vec<Token> {
    let (home, is_place) = (tagged.home, tagged.tags[span.start] == Tag::Place);
    // "Right, heating off" is not about a device called "right".
    let is_one_of_two = || tagged.tags[span.end..].contains(&Tag::Thing);
    if span == (0..1) && tagged.roles(0).has(Role::Interjection) && is_one_of_two() {
        return vec![tagged.token(span, Content::Grammar, tagged.roles(0))];
    }
    let known: Option<Vec<Token>> = span.clone().map(|at| known_word(tagged, at)).collect();
    if let Some(known) = known.as_ref().filter(|known| known.iter().filter(|token| is_thing(token)).count() <= 1) {
        return known.clone();
    }
    let is_content_word = |at: &usize| {
        let is_known = tagged.entry(*at).is_some_and(|entry| entry.thing.is_some() || entry.place.is_some());
        let roles = tagged.roles(*at);
        is_known || tagged.keywords[*at].number.is_some() || !is_function_word(roles) && !roles.any(&DETERMINERS)
    };
    let units: Vec<String> =
        span.clone().filter(is_content_word).flat_map(|at| tagged.keywords[at].units.clone()).collect();
    // All the words are tried first, since the "room" of "bed room" would be dropped as a function word.
    let whole =
        || home.find_room_by_part(&Vec::from_iter(span.clone().flat_map(|at| tagged.keywords[at].units.clone())));
    let place = || Some(Content::Place(Place::Rooms([whole().or_else(|| home.find_room_by_part(&units))?].into())));
    let thing = || Some(Content::Thing(thing_called(home, &units)?));
    let content = if is_place { place() } else { thing().or_else(place) };
    match (content, known) {
        (Some(content), _) => {
            let roles = span
                .clone()
                .filter(|at| !is_content_word(at))
                .map(|at| tagged.roles(at).only(&[Role::All, Role::Each, Role::Both]));
            vec![tagged.token(span.clone(), content, roles.fold(Roles::default(), Roles::with))]
        }
        (None, Some(known)) if can_stay_separate(tagged, &known) => known,
        // "Turn off the cooling" names a device by its mode.
        _ if span.len() == 1 && is_mode(tagged, span.start) => {
            let (content, roles) = content::of(tagged, span.start);
            vec![tagged.token(span, content, roles)]
        }
        _ => {
            let lack = if is_place { Lack::Place } else { Lack::Thing };
            vec![tagged.token(span, Content::Unknown(Some(lack)), Roles::default())]
        }
    }
}

/// The devices that go by these words, or by a name that has them.
pub fn thing_called(home: &Home, units: &[String]) -> Option<Arc<Thing>> {
    let whole = || home.lexicon.find(units)?.thing.clone();
    let part = || {
        let named = Some(home.find_devices_by_part(units)).filter(|named| !named.is_empty())?;
        let is_plural = units.last().is_some_and(|last| home.language.singular(last) != *last);
        Some(Arc::new(Thing {
            named,
            naming: if is_plural { Naming::Plural } else { Naming::Derived },
            ..Thing::default()
        }))
    };
    // "The TV switch" is the TV.
    let without_outlet = || thing_called(home, home.names.without_outlet(units)?);
    // A brand can be left out where the home has only one such device.
    let without_brand = || thing_called(home, home.names.without_brand(units)?).filter(|thing| thing.all().len() == 1);
    whole().or_else(part).or_else(without_outlet).or_else(without_brand)
}

fn is_mode(tagged: &Tagged, at: usize) -> bool {
    let first = tagged.entry(at).and_then(|entry| entry.senses.first());
    matches!(first, Some(Sense::Value(AttributeId::MODE, _)))
}

fn is_thing(token: &Token) -> bool {
    matches!(token.content, Content::Thing(_))
}

/// One keyword of a name, if the lexicon explains it.
fn known_word(tagged: &Tagged, at: usize) -> Option<Token> {
    let (entry, bare) = (tagged.entry(at)?, Roles::default());
    let is_function_word = is_function_word(entry.roles) || entry.roles.any(&DETERMINERS) || entry.roles.has(Role::And);
    let (content, roles) = match (&entry.thing, &entry.place, entry.pick) {
        (Some(thing), place, _) if place.is_none() || tagged.tags[at] == Tag::Thing => {
            (Content::Thing(with_longer_names(tagged.home, thing, &entry.units)), bare)
        }
        (_, Some(place), _) => (Content::Place(place.clone()), bare),
        (.., Some(pick)) => (Content::Pick(pick), bare),
        _ if entry.roles.has(Role::House) => (Content::Place(Place::House), bare),
        _ if entry.roles.has(Role::Here) && !entry.roles.has(Role::Locative) => (Content::Place(Place::Here), bare),
        // Beside a thing, "one" is a part of its name, or a count.
        _ if tagged.keywords[at].number.is_some() && tagged.entry(at + 1).is_some_and(|next| next.thing.is_some()) => {
            return None;
        }
        _ if tagged.keywords[at].number.is_some() && at > 0 && tagged.entry(at - 1)?.thing.is_some() => return None,
        _ if is_function_word => (Content::Grammar, entry.roles),
        _ => return None,
    };
    Some(tagged.token(at..at + 1, content, roles))
}

/// Widens a thing to the devices whose names contain it. In the bedroom, "heater" also means the "bedroom heater".
fn with_longer_names(home: &Home, thing: &Arc<Thing>, units: &[String]) -> Arc<Thing> {
    if !thing.of_kind.is_empty() || thing.room.is_some() {
        return Arc::clone(thing);
    }
    let mut local = home.find_devices_by_part(units);
    local.retain(|device| !thing.covers(*device));
    if local.is_empty() {
        return Arc::clone(thing);
    }
    // A plural takes them all in, wherever they are: "Jack's lights".
    let mut wider = Thing::clone(thing);
    let devices = if thing.naming == Naming::Plural { &mut wider.named } else { &mut wider.local };
    devices.extend(local);
    devices.sort_unstable();
    Arc::new(wider)
}

/// Whether the things in one span may stay separate tokens: they mean the same devices, or are a list. "The fan on the
/// AC" is neither the fan nor the AC.
fn can_stay_separate(tagged: &Tagged, tokens: &[Token]) -> bool {
    let mut things = tokens.iter().filter_map(|token| match &token.content {
        Content::Thing(thing) => Some(Thing::clone(thing)),
        _ => None,
    });
    let is_one = things.next().and_then(|first| things.try_fold(first, |a, b| narrowed(&a, &b))).is_some();
    let is_listed = |token: &Token| {
        (token.is_noun() || token.has(Role::And))
            && !tagged.keywords[token.source.start].has_subject_ending(tagged.home)
    };
    is_one || tokens.iter().all(is_listed)
}
