//! What the reader made of each word, for results and for people.

use serde::Serialize;

use super::clauses::Clause;
use super::labels::{Act, Labels, Tag};
use super::tagged::Tagged;
use super::tokenise::tokenise;
use super::tokens::{Content, Token};
use crate::home::Sense;
use crate::language::Role;

/// The key concept that a word stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Concept {
    /// A room or floor.
    Position,
    /// A device, kind or class.
    Device,
    /// What is to be set or changed.
    Attribute,
    /// A state, level or value.
    State,
    /// What to do.
    Operation,
    /// How the speaker feels.
    Feeling,
}

/// What the reader made of one keyword.
#[derive(Debug, Clone, Copy)]
pub struct Word {
    /// What it means in this home, if that is a key concept.
    pub concept: Option<Concept>,
    /// What its clause does.
    pub act: Act,
    /// What the reader took it for.
    pub tag: Tag,
    /// The probability that it carries the intention. Other words may be passed over.
    pub focus: f32,
}

/// What the reader made of each keyword, and the first concept that was stressed.
pub fn describe(tagged: &Tagged, labels: &[Labels], clauses: &[Clause]) -> (Vec<Word>, Option<Concept>) {
    let (mut words, mut stressed) = (Vec::with_capacity(labels.len()), None);
    for clause in clauses {
        let tokens = tokenise(tagged, clause.keywords.clone());
        for at in clause.keywords.clone() {
            let feels = tagged.entry(at).is_some_and(|entry| entry.feeling.is_some())
                || tagged.roles(at).any(&[Role::Hasty, Role::Relaxed]);
            let concept = tokens.iter().find(|token| token.source.contains(&at)).and_then(concept_of);
            words.push(Word {
                concept: concept.or(feels.then_some(Concept::Feeling)),
                act: clause.act,
                tag: tagged.tags[at],
                focus: labels[at].of_any(Act::is_request) * (1.0 - labels[at].of(Tag::None)),
            });
        }
        // "The HALL light" stresses the room, though the whole name is a device's.
        let concept = |token: &Token| match &token.content {
            Content::Thing(thing) if thing.room.is_some() && !token.stress.last => Some(Concept::Position),
            _ => words[token.source.start].concept,
        };
        stressed = stressed.or(tokens.iter().filter(|token| token.is_stressed()).find_map(concept));
    }
    (words, stressed)
}

fn concept_of(token: &Token) -> Option<Concept> {
    match &token.content {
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
