//! Gives each keyword of a clause the meaning that its tag picks from the lexicon.

use std::ops::Range;
use std::sync::Arc;

use super::amount::{self, Amount};
use super::frame::Meaning;
use super::labels::Tag;
use super::time::When;
use super::{Concept, content, names};
use crate::home::{Entry, Home, Lack, Origin, Pick, Place, Sense, Thing};
use crate::language::{Break, Role, Roles};
use crate::spotting::{Keyword, Stress, text_of};

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// It has only its roles, if any.
    Grammar,
    Break(Break),
    Place(Place),
    Thing(Arc<Thing>),
    Action(Meaning),
    Number(Amount),
    Pick(Pick),
    /// Words for a time, until they have been read as the next.
    Time,
    When(When),
    /// Words that matter and mean nothing here, and what they would name elsewhere.
    Unknown(Option<Lack>),
}

#[derive(Debug, Clone)]
pub struct Token {
    pub content: Content,
    pub roles: Roles,
    pub text: String,
    pub stress: Stress,
    /// Its keywords. None for a token that was inferred.
    pub source: Range<usize>,
}

impl Token {
    pub fn inferred(content: Content, text: &str) -> Self {
        Self { content, roles: Roles::default(), text: text.to_owned(), stress: Stress::default(), source: 0..0 }
    }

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

    pub fn meaning(&self) -> Option<&Meaning> {
        if let Content::Action(meaning) = &self.content { Some(meaning) } else { None }
    }

    /// Whether it is a word that only smooths the sentence.
    pub fn is_idle(&self) -> bool {
        self.content == Content::Grammar && self.roles.without(&Role::IDLE).without(&Role::OF_TALK).is_empty()
    }

    pub fn concept(&self) -> Option<Concept> {
        match &self.content {
            Content::Place(_) => Some(Concept::Position),
            Content::Thing(_) => Some(Concept::Device),
            Content::Number(_) | Content::Pick(_) => Some(Concept::State),
            Content::Action(meaning) => Some(match meaning.senses.first() {
                Some(Sense::Attribute(_)) => Concept::Attribute,
                Some(Sense::Value(..) | Sense::Level(..)) => Concept::State,
                _ => Concept::Operation,
            }),
            _ => None,
        }
    }
}

pub fn has(tokens: &[Token], roles: &[Role]) -> bool {
    tokens.iter().any(|token| token.roles.any(roles))
}

/// Takes the "red" out of "from red to blue".
fn drop_old_value(tokens: &mut Vec<Token>) {
    let is_value =
        |token: &Token| token.meaning().is_some_and(|meaning| matches!(meaning.senses.first(), Some(Sense::Value(..))));
    let old = (1..tokens.len()).find(|at| tokens[at - 1].has(Role::From) && is_value(&tokens[*at]));
    if let Some(at) = old.filter(|at| has(&tokens[at + 1..], &[Role::To]) && tokens[at + 1..].iter().any(is_value)) {
        tokens.drain(at - 1..=at);
    }
}

/// A sentence's keywords, each with one tag.
#[derive(Clone, Copy)]
pub struct Tagged<'a> {
    pub home: &'a Home,
    pub keywords: &'a [Keyword],
    pub tags: &'a [Tag],
}

impl<'a> Tagged<'a> {
    pub fn entry(&self, at: usize) -> Option<&'a Entry> {
        let keyword = self.keywords.get(at)?;
        let entry = &self.home.lexicon[keyword.entry?];
        // A word that is passed over is no misheard name.
        let is_misfit = self.tags[at] == Tag::None && entry.origin > Origin::Pack && keyword.is_repaired(self.home);
        (!is_misfit).then_some(entry)
    }

    pub fn roles(&self, at: usize) -> Roles {
        self.entry(at).map(|entry| entry.roles).unwrap_or_default()
    }

    pub fn token(&self, source: Range<usize>, content: Content, roles: Roles) -> Token {
        let own = &self.keywords[source.clone()];
        let stress = Stress { first: own[0].stress.first, last: own[own.len() - 1].stress.last };
        Token { content, roles, text: text_of(own), stress, source }
    }

    /// The tokens of one clause.
    pub fn tokens(&self, clause: Range<usize>) -> Vec<Token> {
        let (mut tokens, mut at) = (Vec::new(), clause.start);
        while at < clause.end {
            let span = at..self.span_end(at, clause.end);
            match self.tags[at] {
                Tag::Thing | Tag::Place => tokens.extend(names::resolve(self, span.clone())),
                Tag::Time => tokens.push(self.token(span.clone(), Content::Time, Roles::default())),
                _ => {
                    let (content, roles) = content::of(self, at);
                    let is_action = matches!(content, Content::Action(_));
                    tokens.push(self.token(span.clone(), content, roles));
                    let implied = self.entry(at).and_then(|entry| entry.implies.clone()).filter(|_| is_action);
                    tokens.extend(implied.map(|kind| self.token(span.clone(), Content::Thing(kind), Roles::default())));
                }
            }
            at = span.end;
            let after = self.keywords[at - 1].after;
            tokens.extend((after != Break::None).then(|| Token::inferred(Content::Break(after), "")));
        }
        drop_old_value(&mut tokens);
        amount::attach_units(self.home, tokens)
    }

    /// Where the name or time that starts at `start` ends. Little words may stand inside: "the light on the fan".
    fn span_end(&self, start: usize, limit: usize) -> usize {
        let (tag, mut end) = (self.tags[start], start + 1);
        for at in (end..limit).take_while(|at| self.keywords[at - 1].after == Break::None || tag == Tag::Time) {
            match self.tags[at] {
                own if own == tag && matches!(tag, Tag::Thing | Tag::Place | Tag::Time) => end = at + 1,
                // Two fillers in a row part two names.
                Tag::None if at > end && self.roles(at).has(Role::Filler) => break,
                Tag::None if tag != Tag::Place && names::is_little(self.roles(at)) => {}
                _ => break,
            }
        }
        end
    }
}
