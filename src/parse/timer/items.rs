//! Divides a sentence into *items*: cues of the pack's `[timers]`, times, function words and other words.

use std::ops::Range;

use crate::home::Home;
use crate::language::{Break, Cue, Role, Roles};
use crate::parse::clauses::Clause;
use crate::parse::labels::Act;
use crate::parse::time::{Lead, Part, Phrase, Units, is_own};
use crate::spotting::Keyword;

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// Every cue that its words can be.
    Cues(Vec<Cue>),
    /// The indices of its phrases, which follow each other with no word between.
    Time(Range<usize>),
    FunctionWord,
    /// Any other word. It may be a part of a name.
    Word,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub content: Content,
    pub keywords: Range<usize>,
    /// The roles of its first keyword.
    pub roles: Roles,
}

impl Item {
    pub fn has(&self, cue: Cue) -> bool {
        matches!(&self.content, Content::Cues(cues) if cues.contains(&cue))
    }

    pub fn is_word(&self) -> bool {
        self.content == Content::Word
    }

    pub fn phrases<'a>(&self, all: &'a [Phrase]) -> &'a [Phrase] {
        if let Content::Time(own) = &self.content { &all[own.clone()] } else { &[] }
    }
}

/// The items, in order. Every keyword is in exactly one.
pub fn find(home: &Home, keywords: &[Keyword], phrases: &[Phrase]) -> Vec<Item> {
    let (units, mut items, mut at) = (Units::of(keywords), Vec::<Item>::new(), 0);
    while at < keywords.len() {
        let own = phrases.partition_point(|one| one.keywords.start < at)
            ..phrases.partition_point(|one| one.keywords.start <= at);
        let phrase = phrases[own.clone()].first().filter(|phrase| is_time(phrase, &keywords[at]));
        let cues = cues_at(home, keywords, &units, at);
        let (content, end) = match (phrase, cues) {
            (Some(phrase), cues)
                if cues.as_ref().is_none_or(|(_, end)| *end < phrase.keywords.end || phrase.is_certain) =>
            {
                (Content::Time(own), phrase.keywords.end)
            }
            (_, Some((cues, end))) => {
                // The 到 of 调到 also leads a time.
                let next = phrases.iter().find(|one| one.is_certain && (at + 1..end).contains(&one.keywords.start));
                (Content::Cues(cues), next.map_or(end, |next| next.keywords.start))
            }
            _ => (if is_function_word(home, &keywords[at]) { Content::FunctionWord } else { Content::Word }, at + 1),
        };
        match (items.last_mut(), &content) {
            (Some(Item { content: Content::Time(last), keywords, .. }), Content::Time(next))
                if belong_together(&phrases[last.clone()], &phrases[next.start]) =>
            {
                last.end = next.end;
                keywords.end = end;
            }
            _ => items.push(Item { content, keywords: at..end, roles: keywords[at].roles(home) }),
        }
        at = end;
    }
    take_as_name(&mut items);
    items
}

/// All the words of "a *reading* timer" and "the *screen time* timer" are its name, whatever else they can be.
fn take_as_name(items: &mut [Item]) {
    let is_noun = |item: &Item| [Cue::Timer, Cue::Alarm, Cue::Reminder].into_iter().any(|cue| item.has(cue));
    let leads = |item: &Item| item.roles.has(Role::Article) || matches!(item.content, Content::Time(_));
    let Some(noun) = items.iter().position(is_noun) else { return };
    let Some(lead) = items[..noun].iter().rposition(leads) else { return };
    let name = &mut items[lead + 1..noun];
    let opens =
        |first: &Item| first.is_word() || first.content == Content::FunctionWord && first.roles.has(Role::Interjection);
    if name.len() <= 2 && name.first().is_some_and(opens) && !name.iter().any(|item| item.has(Cue::Of)) {
        for item in name {
            item.content = Content::Word;
        }
    }
}

/// Whether the phrase counts as a time. The "one" of "the pasta one" does not.
fn is_time(phrase: &Phrase, first: &Keyword) -> bool {
    let is_idiom = matches!(phrase.part, Part::Number(_)) && phrase.lead == Lead::None && first.entry.is_some();
    phrase.part != Part::Scheduling && (phrase.is_certain || !is_idiom)
}

/// Whether `next` adds to the same time as the `earlier` phrases. A time has only one length or hour.
fn belong_together(earlier: &[Phrase], next: &Phrase) -> bool {
    let is_counted = |phrase: &Phrase| matches!(phrase.part, Part::Length(_) | Part::Clock { .. } | Part::Number(_));
    !(is_counted(next) && earlier.iter().any(is_counted)) && next.lead != Lead::To
}

/// The cues of the longest phrase that starts at a keyword, and the end of its keywords.
fn cues_at(home: &Home, keywords: &[Keyword], units: &Units, at: usize) -> Option<(Vec<Cue>, usize)> {
    let is_whole = |length: usize| {
        let end = units.reach(at, length);
        let may_cut = (length > 1 || !home.language.space.is_empty()) && !is_own(home, &keywords[end - 1]);
        units.starts[end] == units.starts[at] + length || may_cut
    };
    let found = home.language.cues.starting(&units.texts[units.starts[at]..]);
    let found: Vec<_> = found.filter(|(cue, _, length)| cue.is_of_timers() && is_whole(*length)).collect();
    let longest = found.iter().map(|(.., length)| *length).max()?;
    let cues = found.into_iter().filter(|(.., length)| *length == longest).map(|(cue, ..)| cue);
    Some((cues.collect(), units.reach(at, longest)))
}

fn is_function_word(home: &Home, keyword: &Keyword) -> bool {
    keyword.entry(home).is_some_and(|entry| {
        let is_name = entry.thing.is_some() || entry.place.is_some() || entry.lack.is_some() || is_own(home, keyword);
        !is_name && !entry.roles.without(&[Role::Remark, Role::Complaint, Role::Later]).is_empty()
    })
}

/// Drops what follows a short order and opens with a subject: "cancel that *he's still reading*".
pub fn without_reason(mut items: Vec<Item>) -> Vec<Item> {
    let order = items.iter().position(|item| item.content != Content::FunctionWord);
    let order = order.filter(|at| [Cue::Cancel, Cue::Stop, Cue::Pause].into_iter().any(|cue| items[*at].has(cue)));
    let is_subject = |item: &Item| item.content == Content::FunctionWord && item.roles.has(Role::Subject);
    let reason = order.and_then(|order| (order + 1..items.len()).find(|at| is_subject(&items[*at])));
    let is_reason =
        |at: &usize| items[*at..].iter().all(|item| matches!(item.content, Content::FunctionWord | Content::Word));
    items.truncate(reason.filter(is_reason).unwrap_or(items.len()));
    items
}

/// Drops the remarks beside the request at `anchor`: "the pasta's in, ...".
pub fn without_remarks(
    home: &Home,
    keywords: &[Keyword],
    mut items: Vec<Item>,
    clauses: &[Clause],
    anchor: usize,
) -> Vec<Item> {
    let is_remark = |clause: &&Clause| matches!(clause.act, Act::Statement | Act::Complaint);
    for clause in clauses.iter().filter(is_remark).filter(|clause| !clause.keywords.contains(&anchor)) {
        let is_inside = |item: &Item| clause.keywords.contains(&item.keywords.start);
        let is_told = |item: &Item| item.roles.any(&[Role::Subject, Role::Copula, Role::Done, Role::Because]);
        let is_ours = |item: &Item| matches!(item.content, Content::Cues(_) | Content::Time(_));
        let mut inside = items.iter().filter(|item| is_inside(item));
        let has_subject = keywords[clause.keywords.clone()].iter().any(|word| word.has_subject_ending(home));
        let is_set_off = clause.keywords.start > 0 && keywords[clause.keywords.start - 1].after != Break::None;
        if inside.clone().any(is_told)
            || has_subject && is_set_off
            || inside.clone().count() > 2 && !inside.any(is_ours)
        {
            items.retain(|item| !is_inside(item));
        }
    }
    items
}

/// Drops each *aside* of the request at `anchor`: a remark that pauses set off, which the reader may have taken for a
/// part of the request. It has a subject, and no word that could bear on the request.
pub fn without_asides(home: &Home, keywords: &[Keyword], items: Vec<Item>, anchor: usize) -> Vec<Item> {
    use Role::*;
    let is_aside = |part: &[Item]| {
        let words = &keywords[part[0].keywords.start..part[part.len() - 1].keywords.end];
        let opening = part.iter().find(|item| !item.roles.any(&Role::IDLE) || item.roles.has(Subject));
        let has_subject = opening.is_some_and(|item| item.roles.has(Subject) && !item.roles.has(Question))
            || words.iter().any(|word| word.has_subject_ending(home) && !word.roles(home).has(Question));
        let bears = |item: &Item| match &item.content {
            Content::Time(_) => true,
            Content::Cues(cues) => !cues.iter().any(|cue| matches!(cue, Cue::Idle | Cue::Named | Cue::New | Cue::Time)),
            _ => item.roles.any(&[Quotes, Talk, Negation, Not, No, Cancel, Correction, Condition]),
        };
        has_subject && !part.iter().any(|item| item.keywords.contains(&anchor) || bears(item))
    };
    let parts = items.split_inclusive(|item| keywords[item.keywords.end - 1].after != Break::None);
    parts.filter(|part| !is_aside(part)).flatten().cloned().collect()
}
