//! Gathers the items of one sentence into a request.

use super::items::{self, Content, Item};
use super::{Subject, TimerRequest, Verb, Which};
use crate::home::Home;
use crate::language::{Cue, Role};
use crate::parse::clauses::Clause;
use crate::parse::fault::Fault;
use crate::parse::labels::Act;
use crate::parse::time::{Lead, Part, Phrase};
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
pub const REQUESTS: [Role; 4] = [Role::Request, Role::Modal, Role::Ensure, Role::Hasty];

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

/// `None` if the sentence is for the devices. `implied` is the subject of a sentence that names none.
pub fn read(
    home: &Home,
    keywords: &[Keyword],
    phrases: &[Phrase],
    clauses: &[Clause],
    implied: Option<Subject>,
) -> Result<Option<TimerRequest>, Fault> {
    let mut sentence =
        Sentence { home, keywords, phrases, items: items::find(home, keywords, phrases), noun: None, purpose: 0 };
    if let Some((noun, _)) = sentence.subject() {
        let (anchor, purpose) = (sentence.items[noun].keywords.start, sentence.purpose_after(noun));
        let tail = sentence.items.split_off(purpose);
        sentence.items = [items::without_remarks(home, keywords, sentence.items, clauses, anchor), tail].concat();
    } else if let Some(request) = clauses.iter().rfind(|clause| !matches!(clause.act, Act::Statement | Act::Complaint))
    {
        sentence.items = items::without_remarks(home, keywords, sentence.items, clauses, request.keywords.start);
    }
    if !home.language.space.is_empty() {
        sentence.items = items::without_reason(sentence.items);
    }
    let is_whole = sentence.items.iter().map(|item| item.keywords.len()).sum::<usize>() == keywords.len();
    let (noun, subject) = sentence.subject().unzip();
    sentence.noun = noun;
    sentence.purpose = noun.map_or(sentence.items.len(), |noun| sentence.purpose_after(noun));

    let kitchen_timer = sentence.purpose_of_length().filter(|_| noun.is_none());
    sentence.purpose = kitchen_timer.unwrap_or(sentence.purpose);

    let mut request = sentence.gather(subject.or(implied).or(kitchen_timer.map(|_| Subject::Entries(Sort::Timer))));
    let is_named = matches!(request.subject, Some(Subject::Entries(_)));
    // Beside a remark, "run for ten minutes" is about whatever that names.
    let is_scrap = !is_whole && !is_named && request.verb == Some(Verb::Start);
    if is_scrap || sentence.is_for_devices(&request) {
        return Ok(None);
    }
    match sentence.check(&request, clauses) {
        Err(fault) if is_named => Err(fault),
        Err(_) => Ok(None),
        Ok(()) => {
            request.times = phrases.to_vec();
            Ok(Some(request))
        }
    }
}

impl Sentence<'_> {
    fn subject(&self) -> Option<(usize, Subject)> {
        let of_row = |row: &[(Cue, Subject)]| {
            let of_item = |(at, item): (usize, &Item)| Some((at, row.iter().find(|(cue, _)| item.has(*cue))?.1));
            self.items.iter().enumerate().find_map(of_item)
        };
        // 面条定四分钟 needs no word for "timer", but 空调定两个小时 is for the device.
        let sets_length = |pair: &[Item]| {
            pair[0].has(Cue::TimeFor) && pair[1].phrases(self.phrases).iter().any(|phrase| phrase.length().is_some())
        };
        let names_device =
            || self.keywords.iter().filter_map(|word| word.entry(self.home)).any(|entry| entry.thing.is_some());
        let timer = || Some((self.items.windows(2).position(sets_length)?, Subject::Entries(Sort::Timer)));
        SUBJECTS.into_iter().find_map(of_row).or_else(|| timer().filter(|_| !names_device()))
    }

    /// Where the purpose starts in "ten minutes for the pasta", which asks for a timer without the word.
    fn purpose_of_length(&self) -> Option<usize> {
        let is_opening =
            |item: &Item| item.has(Cue::Start) || item.content == Content::Little && item.roles.any(&Role::IDLE);
        let length = self.items.iter().position(|item| !is_opening(item))?;
        let [Phrase { part: Part::Length(_), lead: Lead::None, .. }] = self.items[length].phrases(self.phrases) else {
            return None;
        };
        let link = (length + 1..self.items.len()).find(|at| !self.items[*at].has(Cue::Idle))?;
        let first = self.keywords[self.items[link].keywords.start].units.first().map(String::as_str);
        let is_name = |item: &Item| {
            let is_thing =
                self.keywords[item.keywords.start].entry(self.home).is_some_and(|entry| entry.thing.is_some());
            !is_thing && (item.is_word() || item.roles.any(&Role::IDLE) || item.roles.has(Role::And))
        };
        let name = &self.items[link + 1..];
        let is_for = self.home.language.cues.length(Cue::For, first.as_slice()).is_some();
        (is_for && name.iter().all(is_name) && name.iter().any(Item::is_word)).then_some(link)
    }

    fn purpose_after(&self, noun: usize) -> usize {
        let (item, end) = (&self.items[noun], self.items.len());
        let is_phrased_as_noun = self.items.get(noun + 1).is_some_and(|next| next.has(Cue::Of));
        // The 提醒 of 三点提醒奶奶吃药 is a verb.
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

    pub fn head(&self) -> &[Item] {
        &self.items[..self.purpose]
    }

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

    /// "Time" and "day" are about the clock only in a question: not in "one more time", or "time to get going".
    fn is_idiom(&self) -> bool {
        let after = &self.items[self.noun.map_or(0, |noun| noun + 1)..];
        [Cue::Add, Cue::First, Cue::Latest, Cue::Stop].into_iter().any(|cue| self.find(cue).is_some())
            || after.iter().any(|item| item.has(Cue::Start) && !item.roles.has(Role::Copula) && !item.has(Cue::Ask))
                && self.items[0].has(Cue::Time)
    }

    /// "Tell me" reminds only at a time, and of something to do: not in "tell me about the traffic at noon".
    fn is_due_notice(&self, times: &[usize]) -> bool {
        let is_due = |phrase: &Phrase| phrase.is_certain && (phrase.length().is_none() || phrase.lead == Lead::In);
        let link = self.items[self.purpose..].iter().find(|item| item.phrases(self.phrases).is_empty());
        let is_when = self.find(Cue::AskWhen).is_some() && self.purpose == self.items.len();
        times.iter().flat_map(|at| self.items[*at].phrases(self.phrases)).any(|one| is_due(one) || is_when)
            && link.is_none_or(|item| item.has(Cue::Named) && !item.roles.has(Role::Filler))
    }

    /// With no verb, "my six o'clock alarm" and "the timers" speak of what is there, and set nothing.
    fn is_mention(&self, times: &[usize]) -> bool {
        let before = &self.items[..self.noun.unwrap_or(0)];
        let is_definite = before.iter().any(|item| item.roles.has(Role::Article) || item.has(Cue::Notify));
        let is_alone = self.items[before.len()..].iter().skip(1).all(|item| item.roles.any(&Role::IDLE));
        is_definite && is_alone && !self.is_new() && times.iter().all(|at| self.describes_noun(*at))
    }

    fn gather(&self, subject: Option<Subject>) -> TimerRequest {
        let is_timer = subject == Some(Subject::Entries(Sort::Timer));
        let times = self.times(is_timer);
        let words: Vec<&Keyword> =
            self.items.iter().filter(|item| item.is_word()).map(|item| &self.keywords[item.keywords.start]).collect();
        let is_notice = self.noun.is_some_and(|noun| self.items[noun].has(Cue::Notify));
        let subject = match subject {
            Some(Subject::Time) if self.verb(&times).is_some_and(|verb| !matches!(verb, Verb::Ask | Verb::Start)) => {
                None
            }
            Some(Subject::Time) if words.is_empty() && !times.is_empty() => Some(Subject::Entries(Sort::Timer)),
            Some(Subject::Time | Subject::Date) if !words.is_empty() || !times.is_empty() || self.is_idiom() => None,
            _ if is_notice && !self.is_due_notice(&times) => None,
            other => other,
        };
        let verb = match (self.verb(&times), subject) {
            (Some(Verb::Ask), Some(_)) if !times.is_empty() && (is_notice || self.find(Cue::Time) == self.noun) => {
                Some(Verb::Start)
            }
            (None, Some(Subject::Entries(_))) if self.is_mention(&times) => Some(Verb::Ask),
            (None, Some(Subject::Entries(sort))) if !times.is_empty() && sort != Sort::Command => Some(Verb::Start),
            (verb, _) => verb,
        };
        let delay = self.delay(&times).filter(|_| is_timer && verb == Some(Verb::Start));
        let times: Vec<usize> = times.into_iter().filter(|at| delay.is_none_or(|(own, _)| own != *at)).collect();
        let (picked, set) = match (verb, &times[..]) {
            (Some(Verb::Start) | None, [only]) => (None, Some(*only)),
            (Some(Verb::Change), [only]) if self.describes_noun(*only) => (Some(*only), None),
            (Some(Verb::Add | Verb::Subtract | Verb::Snooze | Verb::Change), [only]) => (None, Some(*only)),
            (Some(Verb::Add | Verb::Subtract), [first, last]) if self.describes_noun(*last) => {
                (Some(*last), Some(*first))
            }
            (Some(Verb::Add | Verb::Subtract | Verb::Change), [first, last]) => (Some(*first), Some(*last)),
            (_, [only]) => (Some(*only), None),
            _ => (None, None),
        };
        let sets = matches!(verb, Some(Verb::Start | Verb::Change) | None);
        let is_every = self.find(Cue::Every).is_some() || self.has_role(&[Role::All, Role::Both, Role::Each]);
        let order = [(Cue::First, Which::First), (Cue::Latest, Which::Latest)].into_iter();
        let entries = || words.iter().filter_map(|word| word.entry(self.home));
        let noun_thing = self.noun.and_then(|noun| self.keywords[self.items[noun].keywords.start].entry(self.home));
        TimerRequest {
            subject,
            verb,
            name: self.name(&times, verb == Some(Verb::Start)),
            words: words.iter().flat_map(|word| word.units.clone()).collect(),
            things: entries().chain(noun_thing).filter_map(|entry| entry.thing.clone()).collect(),
            place: entries().find_map(|entry| entry.place.clone()),
            moment: self.moment(set, sets && picked.is_none(), is_timer).filter(|_| sets || set.is_some()),
            picked: self.moment(picked, !sets || picked.is_some(), is_timer),
            which: order
                .filter(|(cue, _)| self.find(*cue).is_some())
                .map(|(_, which)| which)
                .next()
                .or(is_every.then_some(Which::Every)),
            delay: delay.map(|(_, seconds)| seconds),
            is_another: self.find(Cue::Another).is_some(),
            asks_when: self.find(Cue::AskWhen).or(self.find(Cue::Time)).is_some(),
            says_time: self.find(Cue::Time).is_some(),
            times: Vec::new(),
        }
    }
}
