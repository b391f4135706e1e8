//! Step 1: gives each keyword the one meaning that its neighbours leave it.

use std::sync::Arc;

use super::Concept;
use super::amount::{self, Amount};
use crate::home::{Entry, EntryId, Home, Lack, Origin, Pick, Place, Sense, Thing};
use crate::language::{Break, Role, Roles};
use crate::spotting::{Keyword, Stress};

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// It has only its roles.
    Grammar,
    Break(Break),
    Place(Place),
    Thing(Arc<Thing>),
    Action(EntryId),
    Number(Amount),
    Pick(Pick),
    /// A word that means nothing here, and what it would name elsewhere.
    Unknown(Option<Lack>),
}

#[derive(Debug, Clone)]
pub struct Token {
    pub content: Content,
    pub roles: Roles,
    pub text: String,
    pub stress: Stress,
    is_feeling: bool,
    /// Index of its keyword.
    pub source: usize,
}

impl Token {
    pub fn has(&self, role: Role) -> bool {
        self.roles.has(role)
    }

    pub fn is_break(&self) -> bool {
        matches!(self.content, Content::Break(_))
    }

    pub fn is_noun(&self) -> bool {
        matches!(self.content, Content::Place(_) | Content::Thing(_))
    }

    pub fn is_action(&self) -> bool {
        matches!(self.content, Content::Action(_) | Content::Number(_))
    }

    /// Whether it is a word that only smooths the sentence.
    pub fn is_idle(&self) -> bool {
        use Role::*;
        let idle =
            [Filler, Interjection, Locative, Classifier, Article, Request, Modal, Hasty, Relaxed, Wake, Yes, Done];
        self.content == Content::Grammar && self.roles.without(&idle).is_empty()
    }

    pub fn concept(&self, home: &Home) -> Option<Concept> {
        match &self.content {
            Content::Place(_) => Some(Concept::Position),
            Content::Thing(_) => Some(Concept::Device),
            Content::Number(_) | Content::Pick(_) => Some(Concept::State),
            Content::Action(id) => Some(match home.lexicon[*id].senses.first() {
                Some(Sense::Attribute(_)) => Concept::Attribute,
                Some(Sense::Value(..) | Sense::Level(..)) => Concept::State,
                _ => Concept::Operation,
            }),
            _ => (self.is_feeling || self.roles.any(&[Role::Hasty, Role::Relaxed])).then_some(Concept::Feeling),
        }
    }
}

/// One keyword and what stands around it.
struct Window<'a> {
    home: &'a Home,
    keywords: &'a [Keyword],
    at: usize,
    /// The last token that is more than a filler.
    before: Option<&'a Token>,
}

pub fn read(home: &Home, keywords: &[Keyword]) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (at, keyword) in keywords.iter().enumerate() {
        let before = tokens.iter().rev().find(|token| !(token.content == Content::Grammar && token.has(Role::Filler)));
        let window = Window { home, keywords, at, before };
        let entry = keyword.entry.map(|id| &home.lexicon[id]);
        let (content, roles) = match (keyword.entry, keyword.number) {
            (_, Some(value)) if entry.is_none() || window.counts() => {
                (Content::Number(Amount::bare(value)), Roles::default())
            }
            (Some(id), _) => window.choose(id),
            (None, _)
                if keyword.has_subject_ending(home)
                    && !window
                        .next_is(|next| is_noun(next) || next.lack.is_some() || next.roles.has(Role::Locative)) =>
            {
                (Content::Unknown(None), Roles::of(&[Role::Subject]))
            }
            (None, _) => (Content::Unknown(None), Roles::default()),
        };
        let token = |content, roles| Token {
            content,
            roles,
            text: keyword.text(),
            stress: keyword.stress,
            is_feeling: entry.is_some_and(|entry| entry.feeling.is_some()),
            source: at,
        };
        tokens.push(token(content, roles));
        tokens.extend(
            entry.and_then(|entry| entry.implies.clone()).map(|thing| token(Content::Thing(thing), Roles::default())),
        );
        tokens.extend((keyword.after != Break::None).then(|| token(Content::Break(keyword.after), Roles::default())));
    }
    amount::attach_units(home, tokens)
}

fn is_noun(entry: &Entry) -> bool {
    entry.thing.is_some() || entry.place.is_some() || entry.roles.has(Role::House)
}

impl<'a> Window<'a> {
    /// The entries that follow in the same clause, less fillers. `None` stands for a number or an unknown word.
    fn after(&self) -> impl Iterator<Item = Option<&'a Entry>> + use<'a> {
        let (home, rest) = (self.home, &self.keywords[self.at..]);
        let clause = rest.iter().zip(&rest[1..]).take_while(|(before, _)| before.after == Break::None);
        let entries = clause.map(|(_, keyword)| keyword.entry.map(|id| &home.lexicon[id]));
        entries.filter(|entry| {
            !entry.is_some_and(|entry| entry.roles.has(Role::Filler) && !entry.is_action() && !is_noun(entry))
        })
    }

    fn next_is(&self, test: impl Fn(&Entry) -> bool) -> bool {
        self.after().next().flatten().is_some_and(test)
    }

    fn follows(&self, roles: &[Role]) -> bool {
        self.before.is_some_and(|token| token.roles.any(roles))
    }

    fn others(&self) -> impl Iterator<Item = &'a Entry> {
        let others = self.keywords.iter().enumerate().filter(|(at, _)| *at != self.at);
        others.filter_map(|(_, keyword)| Some(&self.home.lexicon[keyword.entry?]))
    }

    fn is_verb(&self, at: usize) -> bool {
        self.keywords[at].entry.is_some_and(|id| self.home.lexicon[id].roles.has(Role::Verb))
    }

    /// Whether a word such as "one" is a number here.
    fn counts(&self) -> bool {
        use Role::*;
        self.follows(&[To, By, At, PercentBefore])
            || self.before.is_some_and(|token| token.is_action())
            || self.next_is(|next| next.roles.any(&[Percent, Degrees, Celsius, Fahrenheit, Steps, Half]))
    }

    fn choose(&self, id: EntryId) -> (Content, Roles) {
        let entry = &self.home.lexicon[id];
        let (roles, bare) = (entry.roles, Roles::default());
        let describes_noun =
            self.follows(&[Role::Article]) && self.next_is(|next| is_noun(next) || next.roles.has(Role::One));
        let after_place = self.before.is_some_and(|token| matches!(token.content, Content::Place(_)));
        let is_value = matches!(entry.senses.first(), Some(Sense::Value(..) | Sense::Level(..)));
        match (&entry.pick, &entry.thing, &entry.place) {
            (Some(pick), ..) if describes_noun || !entry.is_action() => (Content::Pick(*pick), bare),
            _ if is_noun(entry) && self.is_value_of_another(entry) => (Content::Action(id), bare),
            (_, Some(thing), place)
                if self.names_thing(entry, thing) && (place.is_none() || !self.names_place(thing)) =>
            {
                (Content::Thing(Arc::clone(thing)), bare)
            }
            (.., Some(place)) => (Content::Place(place.clone()), bare),
            // "The red lamp" and "the right lamp" are names that this home does not have.
            _ if describes_noun && (roles.has(Role::Interjection) || (is_value && entry.origin == Origin::Pack)) => {
                (Content::Unknown(Some(Lack::Thing)), bare)
            }
            _ if roles.has(Role::Less)
                && self
                    .next_is(|next| next.is_action() && !matches!(next.senses.first(), Some(Sense::Attribute(_)))) =>
            {
                (Content::Unknown(None), bare)
            }
            _ if entry.is_action() && !(roles.has(Role::In) && self.is_preposition()) => {
                (Content::Action(id), roles.without(&[Role::In]))
            }
            _ if roles.has(Role::Locative) && after_place => (Content::Grammar, Roles::of(&[Role::Filler])),
            _ if roles.has(Role::Here) => (Content::Place(Place::Here), bare),
            _ if roles.has(Role::House) => (Content::Place(Place::House), bare),
            _ if roles.without(&[Role::Locative]).is_empty() => (Content::Unknown(entry.lack), bare),
            _ if roles.has(Role::Pronoun) => (Content::Grammar, self.pronoun_roles(roles)),
            _ => (Content::Grammar, roles),
        }
    }

    /// "That lamp" and "turn that off"; "its volume" and "it's dark".
    fn pronoun_roles(&self, roles: Roles) -> Roles {
        if roles.has(Role::Article) && self.next_is(|next| next.thing.is_some()) {
            roles.without(&[Role::Pronoun])
        } else if self.next_is(|next| matches!(next.senses.first(), Some(Sense::Attribute(_)))) {
            roles.without(&[Role::Subject])
        } else {
            roles
        }
    }

    /// Whether a name is here a value of another device in the sentence: "bread maker, light".
    fn is_value_of_another(&self, entry: &Entry) -> bool {
        let Some(Sense::Value(attribute, _)) = entry.senses.first().filter(|_| entry.origin == Origin::Home) else {
            return false;
        };
        let mut devices = self.others().filter_map(|other| other.thing.as_ref()).flat_map(|thing| thing.all());
        devices.any(|device| self.home[device].attribute(*attribute).is_some())
    }

    /// Whether a word such as "switch" or "lock" is a noun here.
    fn names_thing(&self, entry: &Entry, thing: &Thing) -> bool {
        if (!entry.is_action() && !entry.roles.has(Role::Verb)) || entry.origin == Origin::Home {
            return true;
        }
        let has_object = self.after().take(2).flatten().any(|next| next.roles.any(&[Role::Article, Role::Pronoun]));
        let has_other_verb = self
            .others()
            .any(|other| other.is_action() || other.roles.any(&[Role::Question, Role::Copula, Role::QuestionParticle]));
        let introduced = self.before.is_some_and(|token| match &token.content {
            Content::Thing(other) => other.all().iter().any(|device| thing.covers(*device)),
            Content::Place(_) => !has_object,
            Content::Action(_) => self.after().next().is_none(),
            _ => token.roles.any(&[Role::Article, Role::All, Role::Both]),
        });
        introduced && (has_other_verb || self.follows(&[Role::Article]))
    }

    /// Whether a name that a device and a room share is the room's here.
    fn names_place(&self, thing: &Thing) -> bool {
        let after_in = self.keywords[..self.at].iter().rev().take(2).filter_map(|keyword| keyword.entry).any(|id| {
            let entry = &self.home.lexicon[id];
            entry.roles.has(Role::In) && !entry.is_action()
        });
        after_in
            || self.next_is(|next| {
                next.thing.as_ref().is_some_and(|other| !thing.named.iter().any(|device| other.covers(*device)))
            })
    }

    /// Whether "on" only says where: "the lights on the first floor", "next track on the radio".
    fn is_preposition(&self) -> bool {
        let mut after = self.after().map_while(|entry| entry);
        let has_article = self.next_is(|next| next.roles.has(Role::Article));
        let Some(noun) = after.find(|next| !next.roles.has(Role::Article)) else { return false };
        let Some(before) = self.before else {
            // "On the TV, turn up the volume"; but "on the lights" alone is a command.
            let has_deed =
                self.others().any(|other| other.senses.iter().any(|sense| !matches!(sense, Sense::Value(..))));
            return has_article && (has_deed || noun.thing.is_none());
        };
        if before.roles.any(&[Role::Verb, Role::And, Role::Request, Role::Modal]) {
            return false;
        }
        match (&noun.thing, &noun.place, &before.content) {
            (_, _, Content::Break(_)) => false,
            (None, Some(place), _) => {
                has_article || matches!(place, Place::Floor(_)) && self.others().any(Entry::is_action)
            }
            (Some(thing), _, Content::Thing(other)) => other.all().iter().any(|device| thing.covers(*device)),
            // "Turn up on the lamp" has no object, so one of its two little words was misheard.
            (Some(_), _, Content::Action(_))
                if self.at >= 2
                    && self.is_verb(self.at - 2)
                    && before.concept(self.home) == Some(Concept::Operation) =>
            {
                false
            }
            (Some(_), ..) => {
                before.is_action() || before.roles.any(&[Role::Pronoun, Role::Percent, Role::Degrees, Role::Slightly])
            }
            _ => false,
        }
    }
}
