//! A sentence in which one tag has been chosen for each keyword.

use std::ops::Range;

use super::labels::Tag;
use super::tokens::{Content, Token};
use crate::home::{Entry, Home, Origin};
use crate::language::{Phrases, Roles};
use crate::spotting::{Keyword, Stress, text_of};

/// A sentence's keywords, each with one tag.
#[derive(Clone, Copy)]
pub struct Tagged<'a> {
    pub home: &'a Home,
    pub keywords: &'a [Keyword],
    pub tags: &'a [Tag],
}

impl<'a> Tagged<'a> {
    /// The lexicon's entry for the keyword at `at`, if it has one in this reading.
    pub fn entry(&self, at: usize) -> Option<&'a Entry> {
        let keyword = self.keywords.get(at)?;
        let entry = &self.home.lexicon[keyword.entry?];
        // A word that only sounds like a name in the home is not that name if the reader passes over it.
        let is_misfit = self.tags[at] == Tag::None && entry.origin > Origin::Pack && keyword.is_repaired(self.home);
        (!is_misfit).then_some(entry)
    }

    pub fn roles(&self, at: usize) -> Roles {
        self.entry(at).map(|entry| entry.roles).unwrap_or_default()
    }

    /// Whether the keyword at `at` holds one of these phrases.
    pub fn is_one_of(&self, at: usize, phrases: &Phrases) -> bool {
        self.home.language.has_phrase(&self.keywords[at].text(), phrases)
    }

    /// Whether the keyword is an unknown word that is passed over.
    pub fn is_skipped_unknown(&self, at: usize) -> bool {
        self.tags[at] == Tag::None && self.keywords[at].is_unknown()
    }

    /// A token for the keywords in `source`.
    pub fn token(&self, source: Range<usize>, content: Content, roles: Roles) -> Token {
        let own = &self.keywords[source.clone()];
        let stress = Stress { first: own[0].stress.first, last: own[own.len() - 1].stress.last };
        Token { content, roles, text: text_of(own), stress, source }
    }
}
