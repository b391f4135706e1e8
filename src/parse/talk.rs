//! Signs that a clause which was read as a command is only talk between people.
//!
//! Each sign lowers the reading's probability, however sure the reader is. The unit then asks "Shall I...?", or does
//! nothing.

use std::ops::Range;

use super::clauses::Clause;
use super::labels::{Intent, Tag};
use super::tagged::Tagged;
use crate::home::{Entry, Origin, Sense};
use crate::language::Break;
use crate::language::Role::{self, *};

/// The factor on the probability of a doubtful command. It leaves enough for an offer, and never enough to send it.
pub const TALK_PENALTY: f32 = 0.5;
/// The roles that mark a request: "please", "could you", "make sure", "quickly".
pub const REQUESTS: [Role; 4] = [Request, Modal, Ensure, Hasty];

/// Among more unrelated words than this, a terse command is offered. Among twice as many, it is taken for talk.
const MAX_SURROUNDING_WORDS: usize = 4;

/// The factor on the probability of a terse command that is embedded in other words, since any talk holds a "more" or
/// an "on" somewhere. It is 1 if the clause is marked as a request, or is set off by pauses.
pub fn embedding_penalty(tagged: &Tagged, clause: &Clause) -> f32 {
    let (own, keywords) = (clause.keywords.clone(), tagged.keywords);
    let is_edge = |at: usize| at == 0 || at == keywords.len() || keywords[at - 1].after != Break::None;
    let is_set_off =
        is_edge(own.start) && is_edge(own.end) && own.clone().filter(|at| tagged.is_skipped_unknown(*at)).count() < 2;
    let opens_with_action = tagged.tags[own.start] == Tag::Action && tagged.tags[own.clone()].contains(&Tag::Thing);
    if is_set_off || opens_with_action || has(tagged, own.clone(), &REQUESTS) || has(tagged, own, &[Verb]) {
        return 1.0;
    }
    let is_other = |at: &usize| tagged.tags[*at] == Tag::None && !tagged.entry(*at).is_some_and(Entry::is_small_talk);
    // Without spaces a keyword is often one character, and a word two.
    let words =
        (0..keywords.len()).filter(is_other).count() / if tagged.home.language.space.is_empty() { 2 } else { 1 };
    TALK_PENALTY.powi((words.saturating_sub(1) / MAX_SURROUNDING_WORDS) as i32)
}

/// "The plug switches off after eight hours", 空调开半小时就关更费电. People often speak of when a device runs, so a
/// command with a time needs a mark of a request if words are passed over, or if a remark runs on from it.
fn tells_of_a_time(tagged: &Tagged, own: Range<usize>) -> bool {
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
        && (own.clone().any(|at| tagged.is_skipped_unknown(at) || is_told(at))
            || !(own.end..tagged.keywords.len()).all(is_idle))
}

/// Whether the clause shows any of the signs that cost it [`TALK_PENALTY`].
pub fn sounds_like_talk(tagged: &Tagged, clause: &Clause) -> bool {
    let marks = [
        is_quoted,
        depends_on_remark,
        has_contracted_is,
        names_destination,
        is_state,
        skips_value,
        tells_of_a_time,
        describes_a_thing,
        hesitates_between_names,
        has_question_tag,
    ];
    marks.iter().any(|test| test(tagged, clause.keywords.clone())) || says_the_opposite(tagged, clause)
}

fn has(tagged: &Tagged, mut keywords: Range<usize>, roles: &[Role]) -> bool {
    keywords.any(|at| tagged.roles(at).any(roles))
}

/// The first of the keywords that run into the one at `first` without a pause.
fn run_start(tagged: &Tagged, first: usize) -> usize {
    tagged.keywords[..first].iter().rposition(|keyword| keyword.after != Break::None).map_or(0, |at| at + 1)
}

/// Whether the command is reported speech: "Dad said, lights off"; "why did you turn it off".
fn is_quoted(tagged: &Tagged, own: Range<usize>) -> bool {
    let start = run_start(tagged, own.start).saturating_sub(1);
    (start..own.end - 1).any(|at| tagged.tags[at] == Tag::None && tagged.roles(at).has(Quotes))
        // 把 opens any order, also one that is quoted.
        && !own.into_iter().any(|at| tagged.roles(at).any(&REQUESTS) && !tagged.roles(at).has(Verb))
}

/// Whether the remark before it is its condition: 天黑就开灯 ("when it gets dark, the light goes on"); 炒个菜也开油烟机.
fn depends_on_remark(tagged: &Tagged, own: Range<usize>) -> bool {
    let start = run_start(tagged, own.start);
    start < own.start && (has(tagged, start + 1..own.start + 1, &[Then]) || tagged.roles(own.start - 1).has(Also))
}

/// Whether an "'s" after the device means "is": "the light's out", but not "the light's brightness".
fn has_contracted_is(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_subject = |at: usize| {
        tagged.tags[at..=at + 1] == [Tag::Thing, Tag::Action]
            && tagged.keywords[at].has_subject_ending(tagged.home)
            && !tagged.entry(at + 1).is_some_and(|next| next.senses.iter().any(Sense::is_attribute))
    };
    (own.start..own.end - 1).any(is_subject) && !has(tagged, own, &[Verb, Ensure])
}

/// Whether it tells or asks what has happened: 电视关了 ("the TV is off") alone, or with a question mark. That is not even
/// offered.
pub fn is_report(tagged: &Tagged, own: Range<usize>) -> bool {
    let last = own.end - 1;
    let is_asked = tagged.keywords[last].after == Break::Question && !has(tagged, own.clone(), &[Modal]);
    let is_bare = own.len() == tagged.keywords.len()
        && matches!(tagged.tags, [Tag::Thing | Tag::Place, .., Tag::Action, Tag::None])
        && !has(tagged, own.clone(), &REQUESTS)
        && !has(tagged, own, &[Verb, Also, Each, All]);
    tagged.roles(last).has(Done) && tagged.tags[last] != Tag::Thing && (is_asked || is_bare)
}

/// Whether a question tag follows a clause that has no mark of a request: "curtains closed, are they"; "lights off,
/// right?"
fn has_question_tag(tagged: &Tagged, own: Range<usize>) -> bool {
    let last = tagged.keywords.len() - 1;
    let is_tag = |start: usize| (own.start + 1..=own.end).contains(&start) && tagged.tags[start] == Tag::None;
    let is_inverted =
        last > 0 && is_tag(last - 1) && tagged.roles(last - 1).has(Copula) && tagged.roles(last).has(Pronoun);
    let is_asked = is_tag(last)
        && tagged.keywords[last].after == Break::Question
        && tagged.keywords[last - 1].after != Break::None
        && tagged.roles(last).any(&[Interjection, Yes]);
    (is_inverted || is_asked) && !has(tagged, own.clone(), &REQUESTS) && !has(tagged, own, &[Verb])
}

/// Whether an unknown word may be a part or a feature of the device: "the TV subtitles", 空调的滤网.
pub fn names_a_part(tagged: &Tagged, clause: &Clause) -> bool {
    let own = &clause.keywords;
    let is_joined = |at: usize| at < own.end && tagged.keywords[at - 1].after == Break::None;
    let is_unknown = |at: usize| is_joined(at) && tagged.is_skipped_unknown(at);
    let has_part = |at: usize| match tagged.home.language.space.is_empty() {
        // Here an unknown word straight after the name is mostly the command's purpose.
        true => {
            is_joined(at + 1) && tagged.is_one_of(at + 1, &tagged.home.language.common.genitives) && is_unknown(at + 2)
        }
        false => is_unknown(at + 1),
    };
    own.clone().any(|at| tagged.tags[at] == Tag::Thing && has_part(at))
}

/// Whether the device is somebody else's, and no room says whose. "Her light" is seldom in the microphone's room.
pub fn has_unnamed_owner(tagged: &Tagged, clause: &Clause) -> bool {
    let own = clause.keywords.clone();
    let is_owner = |at: usize| {
        tagged.tags[at] == Tag::None
            && tagged.tags[at + 1] == Tag::Thing
            && tagged.is_one_of(at, &tagged.home.language.common.others_possessives)
    };
    (own.start..own.end - 1).any(is_owner) && !tagged.tags[own].contains(&Tag::Place)
}

/// Whether its only word for an action describes a thing: "put a brighter bulb in".
fn describes_a_thing(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_adjective = |at: usize| {
        (own.start + 1..own.end - 1).contains(&at)
            && tagged.roles(at - 1).has(Article)
            && !tagged.roles(at - 1).has(Pronoun)
            && tagged.tags[at + 1] == Tag::Thing
            && tagged.entry(at).is_some_and(|entry| matches!(entry.senses.first(), Some(Sense::Change(..))))
    };
    let mut actions = own.clone().filter(|at| matches!(tagged.tags[*at], Tag::Action | Tag::Number));
    actions.next().is_some_and(is_adjective) && actions.next().is_none()
}

/// Whether only a hesitation joins two names. "The kettle, um, the radio" is as likely a correction as a list.
fn hesitates_between_names(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_between = |at: usize| {
        let next = (at + 1..own.end).find(|next| tagged.tags[*next] != Tag::None);
        matches!(tagged.tags[at - 1], Tag::Thing | Tag::Place)
            && tagged.keywords[at - 1].after != Break::None
            && next.is_some_and(|next| tagged.tags[next] == tagged.tags[at - 1])
            && !has(tagged, at..own.end, &[And, Also, Each, Both, Correction, No])
    };
    (own.start + 1..own.end).any(|at| is_between(at) && tagged.is_one_of(at, &tagged.home.language.common.hesitations))
}

/// Whether it describes a state, with no mark of a request: 开着灯 ("the light is on").
fn is_state(tagged: &Tagged, own: Range<usize>) -> bool {
    let is_done = |at: usize| tagged.tags[at] == Tag::Action && tagged.roles(at).has(Done);
    own.clone().any(is_done) && !has(tagged, own.clone(), &REQUESTS) && !has(tagged, own, &[Verb])
}

/// Whether its room is where the speaker is going. "Off to the study lights off" may be about the room that is left.
fn names_destination(tagged: &Tagged, own: Range<usize>) -> bool {
    let leads_to_place = |at: usize| {
        (at + 1..own.end)
            .find(|next| !tagged.roles(*next).any(&[Article, To]))
            .is_some_and(|next| tagged.tags[next] == Tag::Place)
    };
    own.clone().any(|at| tagged.roles(at).has(Elsewhere) && leads_to_place(at))
}

/// Whether the reader has passed over a value that is used as a noun. "Turn the cooling up" is not "turn it up".
fn skips_value(tagged: &Tagged, mut own: Range<usize>) -> bool {
    let is_value = |at: usize| {
        tagged
            .entry(at)
            .is_some_and(|entry| entry.origin == Origin::Pack && matches!(entry.senses.first(), Some(Sense::Value(..))))
    };
    own.any(|at| at > 0 && tagged.tags[at] == Tag::None && tagged.roles(at - 1).has(Article) && is_value(at))
}

/// The reader has passed over a word for one intent, and inferred its opposite.
fn says_the_opposite(tagged: &Tagged, clause: &Clause) -> bool {
    let opposite = clause.labels.best::<Intent>().opposite();
    let is_opposite = |entry: &Entry| {
        !entry.roles.has(In) && entry.senses.first().is_some_and(|sense| Some(Intent::of(sense)) == opposite)
    };
    let passed_over = clause.keywords.clone().filter(|at| tagged.tags[*at] == Tag::None);
    !tagged.tags[clause.keywords.clone()].contains(&Tag::Action)
        && passed_over.filter_map(|at| tagged.entry(at)).any(is_opposite)
}

/// Whether it names a device, and its verb is unknown. The reader takes any such verb for the nearest thing that a
/// device can do: "descale the kettle", or "screw the rail back on".
pub fn has_unknown_verb(tagged: &Tagged, clause: &Clause) -> bool {
    let (own, tags) = (clause.keywords.clone(), tagged.tags);
    let is_unknown = |at: usize| {
        let keyword = &tagged.keywords[at];
        (keyword.is_unknown() || keyword.is_repaired(tagged.home))
            && !matches!(tags[at], Tag::Thing | Tag::Place | Tag::Time)
            && !tagged.is_one_of(at, &tagged.home.language.common.auxiliaries)
    };
    let is_action = |at: usize| matches!(tags[at], Tag::Action | Tag::Number) && !tagged.keywords[at].is_unknown();
    // An article follows a verb, or the verb's particle.
    let takes_object = |at: usize| {
        let article = at + 1 + usize::from(at + 1 < own.end && is_action(at + 1) && !tagged.roles(at + 1).has(Verb));
        tagged.keywords[at].after == Break::None
            && article + 1 < own.end
            && tagged.roles(article).has(Article)
            && matches!(tags[article + 1], Tag::Thing | Tag::Place)
    };
    let has_action = own.clone().any(is_action);
    tags[own.clone()].contains(&Tag::Thing) && own.clone().any(|at| is_unknown(at) && (!has_action || takes_object(at)))
}
