//! Chooses where a sentence's labels come from: the trained reader, or rules for what it was not trained on.

use super::labels::{Act, Labels, Tag};
use super::{plain, reader};
use crate::home::{Entry, Home, Kind, Origin};
use crate::language::{Break, Cue, Role};
use crate::spotting::Keyword;

/// The labels of each keyword.
pub fn label(home: &Home, keywords: &[Keyword]) -> Vec<Labels> {
    label_routine(home, keywords)
        .or_else(|| label_remark_and_routine(home, keywords))
        .or_else(|| label_own_words(home, keywords))
        .or_else(|| reader::read(home, keywords))
        .unwrap_or_else(|| plain::read(home, keywords))
}

/// Labels the name of one routine, with nothing but politeness around it, as a command. The reader would take
/// "good night" for a greeting, even in a home that has a routine of that name.
fn label_routine(home: &Home, keywords: &[Keyword]) -> Option<Vec<Labels>> {
    let entries: Vec<&Entry> = keywords.iter().map(|keyword| keyword.entry(home)).collect::<Option<_>>()?;
    let is_scene = |entry: &Entry| {
        let mut named = entry.thing.iter().flat_map(|thing| &thing.named);
        entry.origin > Origin::Pack && named.any(|device| home[*device].kind == Kind::Scene)
    };
    // The "it's" of "it's movie time".
    let announces_time = |entry: &Entry| {
        let last = keywords.last().and_then(|word| word.units.last()).map(String::as_str);
        entry.roles.has(Role::Subject)
            && entry.roles.has(Role::Pronoun)
            && home.language.cues.length(Cue::Time, last.as_slice()).is_some()
    };
    let is_polite =
        |entry: &Entry| entry.is_small_talk() && !entry.roles.any(&[Role::Done, Role::Copula]) || announces_time(entry);
    let is_subject =
        |keyword: &Keyword| keyword.has_subject_ending(home) && !keyword.entry(home).is_some_and(is_polite);
    let is_routine = entries.iter().all(|entry| is_scene(entry) || is_polite(entry))
        && !keywords.iter().any(is_subject)
        && entries.iter().filter(|entry| is_scene(entry)).count() == 1
        && keywords.iter().all(|keyword| keyword.after != Break::Question && !keyword.is_repaired(home));
    let label = |entry| Labels::certain(Act::Command, if is_scene(entry) { Tag::Thing } else { Tag::None });
    is_routine.then(|| entries.into_iter().map(label).collect())
}

/// Whether the sentence is a remark, a pause and then a routine's name.
pub fn ends_in_routine(home: &Home, keywords: &[Keyword]) -> bool {
    label_remark_and_routine(home, keywords).is_some()
}

/// Labels a remark, a pause and then a routine: "I'm off to bed, good night".
fn label_remark_and_routine(home: &Home, keywords: &[Keyword]) -> Option<Vec<Labels>> {
    let pause = keywords.split_last()?.1.iter().rposition(|keyword| keyword.after != Break::None)?;
    let (remark, routine) = keywords.split_at(pause + 1);
    let routine = label_routine(home, routine)?;
    let labels = reader::read(home, remark)?;
    let is_doubtful = |word: &Keyword| {
        let roles = [Role::Quotes, Role::Talk, Role::Negation, Role::Not, Role::No, Role::Later, Role::Condition];
        word.after == Break::Question || word.roles(home).any(&roles)
    };
    let is_remark = Labels::mean(&labels).best::<Act>() == Act::Statement && !remark.iter().any(is_doubtful);
    is_remark.then(|| [vec![Labels::certain(Act::Statement, Tag::None); remark.len()], routine].concat())
}

/// Labels a request by rule if it has a device's own word, such as the name of a mode, and no unknown word.
fn label_own_words(home: &Home, keywords: &[Keyword]) -> Option<Vec<Labels>> {
    let is_known = |keyword: &Keyword| {
        let is_of_name = keyword.units.iter().all(|unit| home.names.in_device_name(unit));
        keyword.number.is_some() || is_of_name || keyword.entry(home).is_some_and(|entry| entry.has_meaning())
    };
    let has_own_word = keywords.iter().filter_map(|keyword| keyword.entry(home)).any(|entry| !entry.owners.is_empty());
    let labels = (has_own_word && keywords.iter().all(is_known)).then(|| plain::read(home, keywords))?;
    labels.iter().all(|labels| labels.best::<Act>().is_request()).then_some(labels)
}
