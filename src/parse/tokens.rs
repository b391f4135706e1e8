//! A *token* is one unit of meaning in a clause: a name, an action word, a number, a function word or a pause.
//!
//! It may span several keywords, as "the light on the fan" does, or none if it was inferred.

use std::ops::Range;
use std::sync::Arc;

use super::amount::Amount;
use super::frame::{Meaning, Said};
use super::time::When;
use crate::home::{Lack, Pick, Place, Thing};
use crate::language::{Break, Role, Roles};
use crate::spotting::Stress;

/// What a token means.
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// A function word, or a word that is passed over. It has only its roles, if any.
    Grammar,
    Break(Break),
    Place(Place),
    Thing(Arc<Thing>),
    Action(Meaning),
    Number(Amount),
    Pick(Pick),
    /// Words for a time. `timing` turns them into a [`Content::When`].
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
    /// The indices of its keywords. Empty for a token that was inferred.
    pub source: Range<usize>,
}

impl Token {
    pub fn inferred(content: Content, text: &str) -> Self {
        Self { content, roles: Roles::default(), text: text.to_owned(), stress: Stress::default(), source: 0..0 }
    }

    pub fn has(&self, role: Role) -> bool {
        self.roles.has(role)
    }

    pub fn is_stressed(&self) -> bool {
        self.stress.first || self.stress.last
    }

    /// Makes `value` the value of a slot, with this token's words and stress.
    pub fn said<T>(&self, value: T) -> Said<T> {
        Said { value, text: self.text.clone(), stressed: self.is_stressed() }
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

    pub fn is_number(&self) -> bool {
        matches!(self.content, Content::Number(_))
    }

    pub fn meaning(&self) -> Option<&Meaning> {
        if let Content::Action(meaning) = &self.content { Some(meaning) } else { None }
    }

    /// Whether it can be left out without changing the command: "um", "please", "the".
    pub fn is_idle(&self) -> bool {
        self.content == Content::Grammar && self.roles.without(&Role::IDLE).without(&Role::OF_TALK).is_empty()
    }
}

/// Whether any of the tokens has any of the roles.
pub fn has(tokens: &[Token], roles: &[Role]) -> bool {
    tokens.iter().any(|token| token.roles.any(roles))
}

/// Takes these roles from every token.
pub fn remove_roles(tokens: &mut [Token], roles: &[Role]) {
    for token in tokens {
        token.roles = token.roles.without(roles);
    }
}
