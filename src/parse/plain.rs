//! Labels for a language that has no trained reader. They come from the pack alone, so only a plain command or
//! question gets through: no word is passed over, and any sign of talk makes the whole sentence a statement.

use super::labels::{Act, Labels, Tag};
use crate::home::{Entry, Home, Lack, Origin};
use crate::language::{Break, Role};
use crate::spotting::Keyword;

/// The labels of each keyword. They are certain, and the whole sentence has one act.
pub fn read(home: &Home, keywords: &[Keyword]) -> Vec<Labels> {
    let unknown = Entry::default();
    let entries: Vec<&Entry> =
        keywords.iter().map(|word| word.entry.map_or(&unknown, |id| &home.lexicon[id])).collect();
    let act = act(&entries, keywords.last().is_some_and(|last| last.after == Break::Question));
    (0..keywords.len()).map(|at| Labels::certain(act, tag(&entries, at, keywords[at].number.is_some()))).collect()
}

fn act(entries: &[&Entry], has_question_mark: bool) -> Act {
    use Role::*;
    let has = |roles: &[Role]| entries.iter().any(|entry| entry.roles.any(roles));
    let opens_question = |first: &&Entry| first.roles.any(&[Copula, QuestionFirst]);
    let is_question = has(&[Question])
        || entries.iter().find(|entry| !entry.is_idle()).is_some_and(opens_question)
        || !has(&[Modal]) && (has(&[QuestionParticle]) || has_question_mark && !has(&[Verb, Request]));
    let is_remark = entries.iter().any(|entry| entry.roles.any(&[Subject, Remark, Because]) && !entry.is_action());
    let describes = has(&[Copula]) && !has(&[Ensure]) || has(&[Done]) && !has(&[Request, Modal, Ensure]);
    match () {
        () if has(&[Talk]) => Act::Statement,
        () if is_question => Act::Question,
        () if is_remark || describes => Act::Statement,
        () => Act::Command,
    }
}

fn tag(entries: &[&Entry], at: usize, is_number: bool) -> Tag {
    use Role::*;
    let entry = entries[at];
    let follows = |roles: &[Role]| at > 0 && entries[at - 1].roles.any(roles);
    let next = entries[at + 1..].iter().find(|next| !next.is_idle());
    let describes_noun = follows(&[Article]) && next.is_some_and(|next| next.thing.is_some() || next.roles.has(One));
    // "The lock", but "lock the door".
    let is_noun =
        !entry.is_action() && !entry.roles.has(Verb) || entry.origin == Origin::Home || follows(&[Article, All]);
    // "The lights on the landing".
    let is_preposition = entry.roles.has(In)
        && entries.get(at + 1).is_some_and(|next| next.roles.has(Article))
        && next.is_some_and(|next| next.place.is_some());
    match () {
        () if is_number && (!entry.roles.has(One) || follows(&[To, By, At])) => Tag::Number,
        () if entry.thing.is_some() && is_noun => Tag::Thing,
        () if entry.place.is_some() => Tag::Place,
        () if !entry.owners.is_empty() && entry.is_action() => Tag::Action,
        () if describes_noun && (entry.is_action() || entry.roles.has(Interjection)) => Tag::Thing,
        () if entry.is_action() && !is_preposition => Tag::Action,
        () if entry.has_meaning() => Tag::None,
        () if entry.lack == Some(Lack::Place) => Tag::Place,
        () => Tag::Thing,
    }
}
