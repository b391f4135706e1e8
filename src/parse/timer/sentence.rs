//! The structure of a sentence about timers: its items, its noun, and where its purpose starts.

use super::Subject;
use super::items::{self, Content, Item};
use crate::home::Home;
use crate::language::{Cue, Role};
use crate::parse::clauses::Clause;
use crate::parse::labels::Act;
use crate::parse::time::Phrase;
use crate::schedule::Sort;
use crate::spotting::Keyword;

/// The cues that name a subject. An earlier row beats a later one, and within a row the first in the sentence wins.
const SUBJECTS: [&[(Cue, Subject)]; 4] = [
    &[
        (Cue::Timer, Subject::Entries(Sort::Timer)),
        (Cue::Alarm, Subject::Entries(Sort::Alarm)),
        (Cue::Wake, Subject::Entries(Sort::Alarm)),
        (Cue::Reminder, Subject::Entries(Sort::Reminder)),
        (Cue::Remind, Subject::Entries(Sort::Reminder)),
    ],
    &[(Cue::Schedule, Subject::Entries(Sort::Command)), (Cue::Date, Subject::Date)],
    &[(Cue::Time, Subject::Time)],
    &[(Cue::Notify, Subject::Entries(Sort::Reminder))],
];

/// A sentence as a row of items. `noun`, `purpose` and the lists of times are indices into `items`.
pub struct Sentence<'a> {
    pub home: &'a Home,
    pub keywords: &'a [Keyword],
    pub phrases: &'a [Phrase],
    pub items: Vec<Item>,
    /// The item that names the subject.
    pub noun: Option<usize>,
    /// From this item on, the words say what it is for: "remind me to *call Sam*". Cues in them do not count.
    pub purpose: usize,
}

impl<'a> Sentence<'a> {
    /// The sentence without its remarks and reasons, and the subject that its noun names.
    pub fn read(
        home: &'a Home,
        keywords: &'a [Keyword],
        phrases: &'a [Phrase],
        clauses: &[Clause],
    ) -> (Self, Option<Subject>) {
        let mut sentence =
            Self { home, keywords, phrases, items: items::find(home, keywords, phrases), noun: None, purpose: 0 };
        if let Some((noun, _)) = sentence.subject() {
            let (anchor, purpose) = (sentence.items[noun].keywords.start, sentence.purpose_after(noun));
            let tail = sentence.items.split_off(purpose);
            let head = items::without_remarks(home, keywords, sentence.items, clauses, anchor);
            sentence.items = [items::without_asides(home, keywords, head, anchor), tail].concat();
        } else if let Some(request) =
            clauses.iter().rfind(|clause| !matches!(clause.act, Act::Statement | Act::Complaint))
        {
            sentence.items = items::without_remarks(home, keywords, sentence.items, clauses, request.keywords.start);
        }
        if !home.language.space.is_empty() {
            sentence.items = items::without_reason(sentence.items);
        }
        let (noun, subject) = sentence.subject().unzip();
        sentence.noun = noun;
        sentence.purpose = noun.map_or(sentence.items.len(), |noun| sentence.purpose_after(noun));

        (sentence, subject)
    }

    /// The noun's index, and the subject that it names.
    fn subject(&self) -> Option<(usize, Subject)> {
        let of_row = |row: &[(Cue, Subject)]| {
            let of_item = |(at, item): (usize, &Item)| Some((at, row.iter().find(|(cue, _)| item.has(*cue))?.1));
            self.items.iter().enumerate().find_map(of_item)
        };
        // 面条定四分钟 ("noodles, set four minutes") needs no word for "timer", but 空调定两个小时 is for the air conditioner.
        let sets_length = |pair: &[Item]| {
            pair[0].has(Cue::TimeFor) && pair[1].phrases(self.phrases).iter().any(|phrase| phrase.length().is_some())
        };
        let names_device =
            || self.keywords.iter().filter_map(|word| word.entry(self.home)).any(|entry| entry.thing.is_some());
        let timer = || Some((self.items.windows(2).position(sets_length)?, Subject::Entries(Sort::Timer)));
        SUBJECTS.into_iter().find_map(of_row).or_else(|| timer().filter(|_| !names_device()))
    }

    /// Where the purpose starts, or the number of items if there is none.
    fn purpose_after(&self, noun: usize) -> usize {
        let (item, end) = (&self.items[noun], self.items.len());
        let is_phrased_as_noun = self.items.get(noun + 1).is_some_and(|next| next.has(Cue::Of));
        // After a time, 提醒 is the verb "remind" and not the noun: 三点提醒奶奶吃药.
        let follows_time =
            self.items[..noun].last().is_some_and(|last| last.phrases(self.phrases).iter().any(|one| one.is_certain));
        let reminds =
            item.has(Cue::Remind) || item.has(Cue::Reminder) && follows_time && self.home.language.space.is_empty();
        let start = match reminds && !is_phrased_as_noun || item.has(Cue::Notify) || item.has(Cue::Wake) {
            true => Some(noun + 1),
            false => (noun + 1..end).find(|at| self.items[*at].has(Cue::Named)),
        };
        let is_word = |item: &Item| item.is_word() || item.roles.has(Role::Wake) && self.has_article(item);
        start.filter(|start| self.items[*start..].iter().any(is_word)).unwrap_or(end)
    }

    /// The items before the purpose.
    pub fn head(&self) -> &[Item] {
        &self.items[..self.purpose]
    }

    /// The first item before the purpose that has this cue.
    pub fn find(&self, cue: Cue) -> Option<usize> {
        self.head().iter().position(|item| item.has(cue))
    }

    pub fn has_role(&self, roles: &[Role]) -> bool {
        self.head().iter().any(|item| item.roles.any(roles))
    }

    /// Whether the item stands before the noun as an adjective does: "the *ten minute* pasta timer".
    pub fn describes_noun(&self, at: usize) -> bool {
        let between = self.noun.and_then(|noun| self.items.get(at + 1..noun));
        between.is_some_and(|between| between.iter().all(|item| item.is_word() || item.has(Cue::Of)))
    }

    /// Whether the noun has "a" or "another" before it, and no "the" since.
    pub fn is_new(&self) -> bool {
        let is_a = |item: &Item| {
            let first = self.keywords[item.keywords.start].units.first().map(String::as_str);
            item.roles.has(Role::Article) && self.home.language.cues.length(Cue::New, first.as_slice()).is_some()
        };
        let determiner = |(at, item): (usize, &Item)| match item.content {
            // "A ten minute timer", but not "add a minute to the timer".
            Content::Time(_) => (is_a(item) && self.describes_noun(at)).then_some(true),
            _ => (item.has(Cue::New) || item.roles.has(Role::Article)).then(|| item.has(Cue::New)),
        };
        self.items[..self.noun.unwrap_or(0)].iter().enumerate().rev().find_map(determiner).unwrap_or(false)
    }

    /// Whether an article comes before the item. That makes "computer" a noun in "back up the computer", and no wake
    /// word.
    pub fn has_article(&self, item: &Item) -> bool {
        self.keywords[..item.keywords.start].last().is_some_and(|word| word.roles(self.home).has(Role::Article))
    }
}
