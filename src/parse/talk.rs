//! Marks of talk in a clause that was read as a command. Such a command is offered, however sure the reader is.

use std::ops::Range;

use super::clauses::Clause;
use super::labels::{Deed, Tag};
use super::tokens::Tagged;
use crate::home::{Entry, Origin, Sense};
use crate::language::Break;
use crate::language::Role::{self, *};

/// What is left of the probability of such a command: enough to be offered, and never to be sent unasked.
pub const LIKE_TALK: f32 = 0.5;
const REQUESTS: [Role; 4] = [Request, Modal, Ensure, Hasty];

/// Among more words than this, a terse command is offered. Among twice as many, it is taken for talk.
const BURIED: usize = 4;

/// What is left of the probability of a clause that has no mark of a request, and no pause to set it off from other
/// words. Any talk holds a "more" or an "on" somewhere.
pub fn burial(tagged: &Tagged, clause: &Clause) -> f32 {
    let (own, keywords) = (clause.keywords.clone(), tagged.keywords);
    let is_edge = |at: usize| at == 0 || at == keywords.len() || keywords[at - 1].after != Break::None;
    let is_set_off = is_edge(own.start)
        && is_edge(own.end)
        && own.clone().filter(|at| tagged.tags[*at] == Tag::None && keywords[*at].is_unknown()).count() < 2;
    let opens_with_action = tagged.tags[own.start] == Tag::Action && tagged.tags[own.clone()].contains(&Tag::Thing);
    if is_set_off || opens_with_action || has(tagged, own.clone(), &REQUESTS) || has(tagged, own, &[Verb]) {
        return 1.0;
    }
    let is_other = |at: &usize| tagged.tags[*at] == Tag::None && !tagged.entry(*at).is_some_and(Entry::is_small_talk);
    // Without spaces a keyword is often one character, and a word two.
    let words =
        (0..keywords.len()).filter(is_other).count() / if tagged.home.language.space.is_empty() { 2 } else { 1 };
    LIKE_TALK.powi((words.saturating_sub(1) / BURIED) as i32)
}

/// "The plug switches off after eight hours", 空调开半小时就关更费电. People often speak of when a device runs, so a
/// command with a time needs a mark of a request if words are passed over, or if a remark runs on from it.
fn tells_of_a_time(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_passed_over = |at: usize| tagged.tags[at] == Tag::None && tagged.keywords[at].is_unknown();
    let is_idle = |at: usize| tagged.entry(at).is_some_and(Entry::is_small_talk);
    let is_told = |at: usize| tagged.tags[at] == Tag::None && tagged.roles(at).any(&[Subject, Talk]);
    let opening = own.clone().find(|at| !is_idle(*at) && tagged.tags[*at] != Tag::Time);
    let is_order = opening.is_some_and(|at| {
        let runs_on = own.end < tagged.keywords.len() && tagged.keywords[own.end - 1].after == Break::None;
        tagged.roles(at).has(Verb) || tagged.tags[at] == Tag::Action && !runs_on
    });
    tagged.tags[own.clone()].contains(&Tag::Time)
        && !is_order
        && !has(tagged, own.clone(), &REQUESTS)
        && (own.clone().any(|at| is_passed_over(at) || is_told(at)) || !(own.end..tagged.keywords.len()).all(is_idle))
}

pub fn sounds_like_talk(tagged: &Tagged, clause: &Clause) -> bool {
    let marks = [is_quoted, waits_for_remark, is_contracted, is_on_the_way, is_state, loses_value, tells_of_a_time];
    marks.iter().any(|test| test(tagged, clause.keywords.clone())) || says_the_opposite(tagged, clause)
}

fn has(tagged: &Tagged, mut keywords: Range<usize>, roles: &[Role]) -> bool {
    keywords.any(|at| tagged.roles(at).any(roles))
}

/// The first of the keywords that run into the one at `first` without a pause.
fn run_start(tagged: &Tagged, first: usize) -> usize {
    tagged.keywords[..first].iter().rposition(|keyword| keyword.after != Break::None).map_or(0, |at| at + 1)
}

/// "Dad said, lights off"; "why did you turn it off".
fn is_quoted(tagged: &Tagged, own: Range<usize>) -> bool {
    let start = run_start(tagged, own.start).min(own.start.saturating_sub(1));
    (start..own.end - 1).any(|at| tagged.tags[at] == Tag::None && tagged.roles(at).has(Quotes))
        && !has(tagged, own, &REQUESTS)
}

/// 天黑就开灯; 炒个菜也开油烟机.
fn waits_for_remark(tagged: &Tagged, own: Range<usize>) -> bool {
    let start = run_start(tagged, own.start);
    start < own.start && (has(tagged, start + 1..own.start + 1, &[Then]) || tagged.roles(own.start - 1).has(Also))
}

/// "The light's out", but not "the light's brightness".
fn is_contracted(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_subject = |at: usize| {
        tagged.tags[at..=at + 1] == [Tag::Thing, Tag::Action]
            && tagged.keywords[at].has_subject_ending(tagged.home)
            && !tagged.entry(at + 1).is_some_and(|next| next.senses.iter().any(Sense::is_attribute))
    };
    (own.start..own.end - 1).any(is_subject) && !has(tagged, own, &[Verb, Ensure])
}

/// 电视关了 with nothing around it, or with a question mark. That is plain talk, and is not even offered.
pub fn is_report(tagged: &Tagged, own: Range<usize>) -> bool {
    let last = own.end - 1;
    let is_asked = tagged.keywords[last].after == Break::Question && !has(tagged, own.clone(), &[Modal]);
    let is_bare = own.len() == tagged.keywords.len()
        && matches!(tagged.tags, [Tag::Thing | Tag::Place, .., Tag::Action, Tag::None])
        && !has(tagged, own.clone(), &REQUESTS)
        && !has(tagged, own, &[Verb, Also, Each, All]);
    tagged.roles(last).has(Done) && tagged.tags[last] != Tag::Thing && (is_asked || is_bare)
}

/// 开着灯, with nothing that asks for it.
fn is_state(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_done = |at: usize| tagged.tags[at] == Tag::Action && tagged.roles(at).has(Done);
    own.clone().any(is_done) && !has(tagged, own.clone(), &REQUESTS) && !has(tagged, own, &[Verb])
}

/// "Off to the study lights off" may be about the room that is left.
fn is_on_the_way(tagged: &Tagged, own: Range<usize>) -> bool {
    let leads_to_place = |at: usize| {
        (at + 1..own.end)
            .find(|next| !tagged.roles(*next).any(&[Article, To]))
            .is_some_and(|next| tagged.tags[next] == Tag::Place)
    };
    own.clone().any(|at| tagged.roles(at).has(Elsewhere) && leads_to_place(at))
}

/// "Turn the cooling up" is not "turn it up".
fn loses_value(tagged: &Tagged, mut own: Range<usize>) -> bool {
    let is_value = |at: usize| {
        tagged
            .entry(at)
            .is_some_and(|entry| entry.origin == Origin::Pack && matches!(entry.senses.first(), Some(Sense::Value(..))))
    };
    own.any(|at| at > 0 && tagged.tags[at] == Tag::None && tagged.roles(at - 1).has(Article) && is_value(at))
}

/// The reader has passed over a word for one deed, and inferred its opposite.
fn says_the_opposite(tagged: &Tagged, clause: &Clause) -> bool {
    let opposite = clause.labels.best::<Deed>().opposite();
    let is_opposite = |entry: &Entry| {
        !entry.roles.has(In) && entry.senses.first().is_some_and(|sense| Some(Deed::of(sense)) == opposite)
    };
    let passed_over = clause.keywords.clone().filter(|at| tagged.tags[*at] == Tag::None);
    !tagged.tags[clause.keywords.clone()].contains(&Tag::Action)
        && passed_over.filter_map(|at| tagged.entry(at)).any(is_opposite)
}
