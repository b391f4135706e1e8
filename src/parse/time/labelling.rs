//! Makes the reader's labels agree with the times that the grammar has found, so that none is passed over.

use super::{Lead, Part, Phrase};
use crate::home::Home;
use crate::parse::clauses::{self, Clause};
use crate::parse::labels::{Act, Intent, Labels, Tag};
use crate::spotting::Keyword;

/// The labels that `read` gives the keywords, with the times in each request tagged as such.
pub fn label(
    home: &Home,
    keywords: &[Keyword],
    phrases: &[Phrase],
    read: impl Fn(&[Keyword]) -> Vec<Labels>,
) -> Vec<Labels> {
    let mut labels = read(keywords);
    if phrases.is_empty() {
        return labels;
    }
    let is_certain = |phrase: &&Phrase| phrase.is_certain || phrase.part == Part::Scheduling;
    let mut is_time = vec![false; keywords.len()];
    for phrase in phrases.iter().filter(is_certain) {
        is_time[phrase.keywords.clone()].fill(true);
    }

    // The reader has learnt that a sentence about a time is often an alarm or a reminder. If it names a device, it is
    // read again without its times, and those labels are taken if they make a command.
    let clauses = clauses::find(&labels);
    let names_device = keywords.iter().any(|keyword| keyword.entry(home).is_some_and(|entry| entry.thing.is_some()));
    let rest: Vec<usize> = (0..keywords.len()).filter(|at| !is_time[*at]).collect();
    if names_device && rest.len() < keywords.len() && clauses.iter().any(|clause| clause.act == Act::Other) {
        let without = read(&rest.iter().map(|at| keywords[*at].clone()).collect::<Vec<_>>());
        if clauses::find(&without).iter().any(|clause| clause.act == Act::Command) {
            let nearest = |at: usize| rest.partition_point(|other| *other < at).min(rest.len() - 1);
            labels = (0..keywords.len()).map(|at| without[nearest(at)]).collect();
        }
    }
    join_lone_times(home, keywords, phrases, &mut labels);

    for clause in clauses::find(&labels).iter().filter(|clause| clause.act.is_request()) {
        let own = phrases.iter().filter(|phrase| phrase.keywords.clone().any(|at| clause.keywords.contains(&at)));
        for phrase in own {
            let is_tagged = phrase.keywords.clone().any(|at| labels[at].best::<Tag>() == Tag::Time);
            if is_certain(&phrase)
                || is_tagged
                || is_repeat(home, &keywords[phrase.keywords.start], phrase)
                || is_hour_of(phrase, clause, &labels)
            {
                for at in phrase.keywords.clone() {
                    labels[at] = clause.labels.tagged(Tag::Time);
                }
            }
        }
    }
    labels
}

/// Whether the phrase can only be a repeat or a date, as "everyday" can. "Every" and the "nd" of "2nd" have other uses.
fn is_repeat(home: &Home, first: &Keyword, phrase: &Phrase) -> bool {
    let is_word = |unit: &String| unit.len() > 3 && !home.names.in_device_name(unit) && !home.names.in_room_name(unit);
    phrase.part == Part::Unsupported && first.is_unknown() && first.units.iter().all(is_word)
}

/// Whether a number in a command is an hour and not a level. "Off at ten" has no use for a level, and "to twenty at
/// ten" has one already.
fn is_hour_of(phrase: &Phrase, clause: &Clause, labels: &[Labels]) -> bool {
    let is_other_number = |at: usize| at < phrase.keywords.start && labels[at].best::<Tag>() == Tag::Number;
    let takes_no_level =
        matches!(clause.labels.best(), Intent::Off | Intent::Close | Intent::Lock | Intent::Pause | Intent::Mute);
    phrase.hour().is_some()
        && (phrase.lead == Lead::Until
            || phrase.lead == Lead::At && (takes_no_level || clause.keywords.clone().any(is_other_number)))
}

/// A clause that holds nothing but a time belongs to the command beside it: "fan off, in ten minutes".
fn join_lone_times(home: &Home, keywords: &[Keyword], phrases: &[Phrase], labels: &mut [Labels]) {
    let clauses = clauses::find(labels);
    let is_time = |at: usize, test: fn(&Phrase) -> bool| {
        phrases.iter().any(|phrase| phrase.keywords.contains(&at) && test(phrase))
    };
    for (index, clause) in clauses.iter().enumerate().filter(|(_, clause)| !clause.act.is_request()) {
        let is_idle = |at: usize| keywords[at].entry(home).is_some_and(|entry| entry.is_small_talk());
        let is_lone = clause.keywords.clone().all(|at| is_time(at, |_| true) || is_idle(at))
            && clause.keywords.clone().any(|at| is_time(at, |phrase| phrase.is_certain || phrase.lead != Lead::None));
        let mut beside = [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|at| clauses.get(at?));
        if let Some(command) = beside.find(|other| other.act == Act::Command).filter(|_| is_lone) {
            for at in clause.keywords.clone() {
                labels[at] = command.labels.tagged(if is_time(at, |_| true) { Tag::Time } else { Tag::None });
            }
        }
    }
}
