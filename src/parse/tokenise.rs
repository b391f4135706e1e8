//! Turns the keywords of a clause into tokens. Each keyword's tag picks one of its meanings in the lexicon.

use std::ops::Range;

use super::labels::Tag;
use super::tagged::Tagged;
use super::tokens::{Content, Token, has};
use super::{content, names, numbers};
use crate::home::Sense;
use crate::language::{Break, Role, Roles};

/// The tokens of the keywords in `clause`.
pub fn tokenise(tagged: &Tagged, clause: Range<usize>) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), clause.start);
    while at < clause.end {
        let span = at..span_end(tagged, at, clause.end);
        match tagged.tags[at] {
            Tag::Thing | Tag::Place => tokens.extend(names::resolve(tagged, span.clone())),
            Tag::Time => tokens.push(tagged.token(span.clone(), Content::Time, Roles::default())),
            _ => {
                let (content, roles) = content::of(tagged, at);
                let is_action = matches!(content, Content::Action(_));
                tokens.push(tagged.token(span.clone(), content, roles));
                // Some action words name a kind of device too.
                if is_action && let Some(kind) = tagged.entry(at).and_then(|entry| entry.implies.clone()) {
                    tokens.push(tagged.token(span.clone(), Content::Thing(kind), Roles::default()));
                }
            }
        }
        at = span.end;
        let after = tagged.keywords[at - 1].after;
        if after != Break::None {
            tokens.push(Token::inferred(Content::Break(after), ""));
        }
    }
    drop_old_value(&mut tokens);
    numbers::attach_units(tagged.home, tokens)
}

/// Where the name or time that starts at `start` ends. Function words may stand inside: "the light on the fan".
fn span_end(tagged: &Tagged, start: usize, limit: usize) -> usize {
    let (tag, mut end) = (tagged.tags[start], start + 1);
    for at in (end..limit).take_while(|at| tagged.keywords[at - 1].after == Break::None || tag == Tag::Time) {
        match tagged.tags[at] {
            own if own == tag && matches!(tag, Tag::Thing | Tag::Place | Tag::Time) => end = at + 1,
            // Two fillers in a row separate two names.
            Tag::None if at > end && tagged.roles(at).has(Role::Filler) => break,
            Tag::None if tag != Tag::Place && names::is_function_word(tagged.roles(at)) => {}
            _ => break,
        }
    }
    end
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
