//! The meaning of a single keyword that is no part of a name or a time.
//!
//! The reader may pass over most words. A room, a number, a time or a value from the keyword file counts whatever its
//! tag.

use super::amount::Amount;
use super::frame::Meaning;
use super::labels::Tag;
use super::tagged::Tagged;
use super::tokens::Content;
use crate::home::{Entry, Lack, Origin, Place, Sense};
use crate::language::{Break, Role, Roles};

/// A keyword with its neighbours.
struct InContext<'a> {
    tagged: &'a Tagged<'a>,
    at: usize,
    entry: &'a Entry,
}

/// The meaning of the keyword at `at`, and the roles that it keeps.
pub fn of(tagged: &Tagged, at: usize) -> (Content, Roles) {
    let unknown = Entry::default();
    let word = InContext { tagged, at, entry: tagged.entry(at).unwrap_or(&unknown) };
    let (entry, is_tagged, bare) = (word.entry, tagged.tags[at] != Tag::None, Roles::default());
    match (word.number(), &entry.place, entry.pick) {
        (Some(value), ..) => (Content::Number(Amount::bare(value)), bare),
        _ if word.reverses_next() => (Content::Unknown(None), bare),
        _ if word.is_action() => (Content::Action(Meaning::of(entry)), entry.roles.without(&[Role::In])),
        (_, Some(place), _) => (Content::Place(place.clone()), bare),
        (.., Some(pick)) if !entry.is_action() => (Content::Pick(pick), bare),
        _ if word.is_missing_room() => (Content::Unknown(entry.lack), bare),
        _ if word.is_time() => (Content::Time, bare),
        _ if entry.roles.has(Role::Locative) && word.follows(Tag::Place) => {
            (Content::Grammar, Roles::of(&[Role::Filler]))
        }
        _ if entry.roles.has(Role::Here) => (Content::Place(Place::Here), bare),
        _ if entry.roles.has(Role::House) => (Content::Place(Place::House), bare),
        _ if is_tagged && entry.roles.without(&Role::OF_TALK).is_empty() => (Content::Unknown(None), bare),
        _ => (Content::Grammar, word.grammar()),
    }
}

impl InContext<'_> {
    fn next_tag(&self) -> Option<Tag> {
        self.tagged.tags.get(self.at + 1).copied()
    }

    fn follows(&self, tag: Tag) -> bool {
        self.at
            .checked_sub(1)
            .is_some_and(|at| self.tagged.tags[at] == tag && self.tagged.keywords[at].after == Break::None)
    }

    fn precedes_pause(&self) -> bool {
        self.tagged.keywords[self.at].after != Break::None
    }

    /// Its number. "One" is often a pronoun, so it needs the reader's tag or a context like "fan on one".
    fn number(&self) -> Option<f64> {
        let is_marked = self.at > 0 && self.tagged.roles(self.at - 1).any(&[Role::In, Role::To, Role::At, Role::By]);
        let before = self.at.checked_sub(1).and_then(|at| self.tagged.entry(at));
        let is_marked = is_marked || before.is_some_and(|entry| entry.senses.first().is_some_and(Sense::is_attribute));
        let is_level = is_marked && (self.next_tag().is_none() || self.precedes_pause());
        self.tagged.keywords[self.at]
            .number
            .filter(|value| *value != 1.0 || self.tagged.tags[self.at] == Tag::Number || is_level)
    }

    /// Whether it turns the next word around, as in "less quiet". That is refused, and not guessed at.
    fn reverses_next(&self) -> bool {
        let next = self.tagged.entry(self.at + 1).and_then(|next| next.senses.first());
        self.tagged.tags[self.at] == Tag::Action
            && self.entry.roles.has(Role::Less)
            && next.is_some_and(|next| !next.is_attribute())
    }

    fn is_action(&self) -> bool {
        let is_certain = match self.entry.senses.first() {
            Some(_) if !self.entry.owners.is_empty() => true,
            Some(Sense::Value(..)) => self.entry.origin == Origin::Home,
            // An operation between a device and a pause: "blanket on, ...".
            Some(Sense::Operation(_)) => self.follows(Tag::Thing) && self.precedes_pause(),
            _ => false,
        };
        is_certain || self.entry.is_action() && self.tagged.tags[self.at] != Tag::None
    }

    /// Whether it is a room that this home lacks. That needs a device beside it, since "laundry" alone may be a chore.
    fn is_missing_room(&self) -> bool {
        self.entry.lack == Some(Lack::Place) && !self.entry.has_meaning() && self.tagged.tags.contains(&Tag::Thing)
    }

    /// Whether it speaks of a time or a condition. The greeting in "Morning! Blinds up" does not.
    fn is_time(&self) -> bool {
        let is_greeting = || self.tagged.is_one_of(0, &self.tagged.home.language.common.greetings);
        self.entry.roles.any(&[Role::Later, Role::Condition])
            && !(self.at == 0 && self.precedes_pause() && is_greeting())
    }

    /// Its roles, less those that do not fit its place.
    fn grammar(&self) -> Roles {
        let of_action: &[Role] =
            if self.entry.is_action() { &[Role::Force, Role::Effort, Role::Fraction] } else { &[] };
        let roles = self.entry.roles.without(of_action);
        let is_possessive = || self.tagged.is_one_of(self.at, &self.tagged.home.language.common.possessives);
        match self.next_tag() {
            Some(Tag::Thing) if is_possessive() => roles.with(Roles::of(&[Role::One])),
            // "That lamp", against "turn that off".
            Some(Tag::Thing | Tag::Place) if roles.has(Role::Article) => roles.without(&[Role::Pronoun]),
            // "One lamp" does not say which.
            Some(Tag::Thing) if roles.has(Role::One) && self.tagged.keywords[self.at].number.is_some() => {
                Roles::of(&[Role::Rest])
            }
            // "Another ten", against "another lamp".
            next if roles.has(Role::By) && next != Some(Tag::Thing) => roles.without(&[Role::Rest]),
            _ => roles,
        }
    }
}
