//! Fills the slots of a request from the items of one sentence.

use super::items::{Content, Item};
use super::sentence::Sentence;
use super::{Subject, TimerRequest, Verb, Which};
use crate::home::Home;
use crate::language::{Cue, Role};
use crate::parse::clauses::Clause;
use crate::parse::fault::Fault;
use crate::parse::time::{Lead, Part, Phrase};
use crate::schedule::Sort;
use crate::spotting::Keyword;

/// `None` if the sentence is for the devices. `implied` is the subject of a sentence that names none.
pub fn read(
    home: &Home,
    keywords: &[Keyword],
    phrases: &[Phrase],
    clauses: &[Clause],
    implied: Option<Subject>,
) -> Result<Option<TimerRequest>, Fault> {
    let (mut sentence, subject) = Sentence::read(home, keywords, phrases, clauses);
    let is_whole = sentence.items.iter().map(|item| item.keywords.len()).sum::<usize>() == keywords.len();

    let implied_timer = sentence.purpose_of_length().filter(|_| sentence.noun.is_none());
    sentence.purpose = implied_timer.unwrap_or(sentence.purpose);

    let mut request = sentence.gather(subject.or(implied).or(implied_timer.map(|_| Subject::Entries(Sort::Timer))));
    let is_named = matches!(request.subject, Some(Subject::Entries(_)));
    // Beside a remark, "run for ten minutes" is about whatever that names.
    let is_fragment = !is_whole && !is_named && request.verb == Some(Verb::Start);
    if is_fragment || sentence.is_for_devices(&request) {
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
    /// Where the purpose starts in "ten minutes for the pasta", which asks for a timer without the word.
    fn purpose_of_length(&self) -> Option<usize> {
        let is_opening =
            |item: &Item| item.has(Cue::Start) || item.content == Content::FunctionWord && item.roles.any(&Role::IDLE);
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

    /// Whether "time" or "day" is used in an idiom, and is not about the clock: "one more time", "time to get going".
    fn is_idiom(&self) -> bool {
        let after = &self.items[self.noun.map_or(0, |noun| noun + 1)..];
        [Cue::Add, Cue::First, Cue::Latest, Cue::Stop].into_iter().any(|cue| self.find(cue).is_some())
            || after.iter().any(|item| item.has(Cue::Start) && !item.roles.has(Role::Copula) && !item.has(Cue::Ask))
                && self.items[0].has(Cue::Time)
    }

    /// Whether "tell me" asks for a reminder. That needs a time and something to do, unlike "tell me about the traffic
    /// at noon".
    fn is_due_notice(&self, times: &[usize]) -> bool {
        let is_due = |phrase: &Phrase| phrase.is_certain && (phrase.length().is_none() || phrase.lead == Lead::In);
        let link = self.items[self.purpose..].iter().find(|item| item.phrases(self.phrases).is_empty());
        let is_when = self.find(Cue::AskWhen).is_some() && self.purpose == self.items.len();
        times.iter().flat_map(|at| self.items[*at].phrases(self.phrases)).any(|one| is_due(one) || is_when)
            && link.is_none_or(|item| item.has(Cue::Named) && !item.roles.has(Role::Filler))
    }

    /// Whether a sentence with no verb only refers to existing entries: "my six o'clock alarm", "the timers".
    fn is_mention(&self, times: &[usize]) -> bool {
        let before = &self.items[..self.noun.unwrap_or(0)];
        let is_definite = before.iter().any(|item| item.roles.has(Role::Article) || item.has(Cue::Notify));
        let is_alone = self.items[before.len()..].iter().skip(1).all(|item| item.roles.any(&Role::IDLE));
        is_definite && is_alone && !self.is_new() && times.iter().all(|at| self.describes_noun(*at))
    }

    /// Which of the time items picks an entry, and which is to be set. In "add five minutes to the ten minute timer",
    /// ten minutes picks and five is set.
    fn picked_and_set(&self, verb: Option<Verb>, times: &[usize]) -> (Option<usize>, Option<usize>) {
        match (verb, times) {
            (Some(Verb::Start) | None, [only]) => (None, Some(*only)),
            (Some(Verb::Change), [only]) if self.describes_noun(*only) => (Some(*only), None),
            (Some(Verb::Add | Verb::Subtract | Verb::Snooze | Verb::Change), [only]) => (None, Some(*only)),
            (Some(Verb::Add | Verb::Subtract), [first, last]) if self.describes_noun(*last) => {
                (Some(*last), Some(*first))
            }
            (Some(Verb::Add | Verb::Subtract | Verb::Change), [first, last]) => (Some(*first), Some(*last)),
            (_, [only]) => (Some(*only), None),
            _ => (None, None),
        }
    }

    /// Fills the slots. `subject` is what the noun suggests, which the other words may overrule.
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
        let (picked, set) = self.picked_and_set(verb, &times);
        let sets = matches!(verb, Some(Verb::Start | Verb::Change) | None);
        let is_every = self.find(Cue::Every).is_some() || self.has_role(&[Role::All, Role::Both, Role::Each]);
        let order = [(Cue::First, Which::First), (Cue::Latest, Which::Latest)];
        let by_order = order.into_iter().find(|(cue, _)| self.find(*cue).is_some()).map(|(_, which)| which);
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
            which: by_order.or(is_every.then_some(Which::Every)),
            delay: delay.map(|(_, seconds)| seconds),
            is_another: self.find(Cue::Another).is_some(),
            is_withdrawal: self.head().iter().filter(|item| item.has(Cue::Cancel)).all(|item| item.has(Cue::Withdraw)),
            asks_when: self.find(Cue::AskWhen).or(self.find(Cue::Time)).is_some(),
            says_time: self.find(Cue::Time).is_some(),
            times: Vec::new(),
        }
    }
}
