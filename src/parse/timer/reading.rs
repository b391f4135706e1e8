//! Gathers the items of one sentence into a request.

use super::items::{self, Content, Item};
use super::{Subject, TimerRequest, Verb, Which};
use crate::home::{Home, Kind, Operation, Sense};
use crate::language::{Break, Cue, Role};
use crate::parse::clauses::Clause;
use crate::parse::fault::Fault;
use crate::parse::labels::Act;
use crate::parse::time::{Lead, Moment, Part, Phrase};
use crate::schedule::Sort;
use crate::spotting::{Keyword, text_of};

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
/// The verbs but for starting and asking. Of those that one word has, the first that fits is taken.
const VERBS: [(Cue, Verb); 10] = [
    (Cue::Snooze, Verb::Snooze),
    (Cue::Subtract, Verb::Subtract),
    (Cue::Add, Verb::Add),
    (Cue::Cancel, Verb::Cancel),
    (Cue::Pause, Verb::Pause),
    (Cue::Stop, Verb::Stop),
    (Cue::Resume, Verb::Resume),
    (Cue::Restart, Verb::Restart),
    (Cue::Change, Verb::Change),
    (Cue::Again, Verb::Again),
];
const REQUESTS: [Role; 4] = [Role::Request, Role::Modal, Role::Ensure, Role::Hasty];
/// A request with this much of the reader's probability on "statement" is one, if it has a word that fits that.
const LIKE_STATEMENT: f32 = 0.3;

struct Sentence<'a> {
    home: &'a Home,
    keywords: &'a [Keyword],
    phrases: &'a [Phrase],
    items: Vec<Item>,
    /// The item that names the subject.
    noun: Option<usize>,
    /// From this item on, the words say what it is for: "remind me to *call Sam*". Cues in them do not count.
    purpose: usize,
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
        sentence.items = [items::without_remarks(sentence.items, clauses, anchor), tail].concat();
    } else if let Some(request) = clauses.iter().rfind(|clause| clause.act.is_request() || clause.act == Act::Other) {
        sentence.items = items::without_remarks(sentence.items, clauses, request.keywords.start);
    }
    let (noun, subject) = sentence.subject().unzip();
    sentence.noun = noun;
    sentence.purpose = noun.map_or(sentence.items.len(), |noun| sentence.purpose_after(noun));

    let mut request = sentence.gather(subject.or(implied));
    let is_named = matches!(request.subject, Some(Subject::Entries(_)));
    if sentence.is_for_devices(&request) {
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
        SUBJECTS.into_iter().find_map(of_row)
    }

    fn purpose_after(&self, noun: usize) -> usize {
        let (item, end) = (&self.items[noun], self.items.len());
        let is_phrased_as_noun = self.items.get(noun + 1).is_some_and(|next| next.has(Cue::Of));
        let start = match item.has(Cue::Remind) && !is_phrased_as_noun || item.has(Cue::Notify) || item.has(Cue::Wake) {
            true => Some(noun + 1),
            false => (noun + 1..end).find(|at| self.items[*at].has(Cue::Named)),
        };
        start.filter(|start| self.items[*start..].iter().any(Item::is_word)).unwrap_or(end)
    }

    fn head(&self) -> &[Item] {
        &self.items[..self.purpose]
    }

    fn find(&self, cue: Cue) -> Option<usize> {
        self.head().iter().position(|item| item.has(cue))
    }

    fn has_role(&self, roles: &[Role]) -> bool {
        self.head().iter().any(|item| item.roles.any(roles))
    }

    /// The items with a length or an hour that the request is about.
    fn times(&self, is_timer: bool) -> Vec<usize> {
        let counts = |at: &usize| {
            let is_sure = |phrase: &Phrase| match phrase.part {
                Part::Length(_) => *at <= self.purpose || phrase.lead == Lead::In || is_timer,
                Part::Number(_) if *at >= self.purpose => phrase.lead == Lead::At || phrase.is_certain,
                Part::Number(_) | Part::Clock { .. } => true,
                _ => false,
            };
            self.items[*at].phrases(self.phrases).iter().any(is_sure)
        };
        let mut times: Vec<usize> = (0..self.items.len()).filter(counts).collect();
        // "Remind me in an hour that dinner is at seven".
        if times.first().is_some_and(|first| *first <= self.purpose) {
            times.retain(|at| *at <= self.purpose);
        }
        // "Three timers" is a count.
        let is_bare = |at: &usize| {
            matches!(self.items[*at].phrases(self.phrases), [Phrase { part: Part::Number(_), lead: Lead::None, .. }])
        };
        times.retain(|at| !is_bare(at) || !is_timer || self.noun.is_none_or(|noun| *at > noun));
        // "Ten minutes, no, fifteen minutes".
        let corrects = |item: &Item| item.roles.any(&[Role::Correction, Role::No]) && !item.has(Cue::Change);
        match times[..] {
            [first, second] if self.items[first..second].iter().any(corrects) => vec![second],
            _ => times,
        }
    }

    /// The items that only give a day or a period, and stand outside the purpose or at one of its ends.
    fn loose_times(&self) -> impl Iterator<Item = usize> {
        let is_loose = |phrase: &Phrase| matches!(phrase.part, Part::Day(_) | Part::Period(_));
        (0..self.items.len()).filter(move |at| {
            let own = self.items[*at].phrases(self.phrases);
            !own.is_empty() && own.iter().all(is_loose) && (*at <= self.purpose || at + 1 == self.items.len())
        })
    }

    /// What a time item comes to. Only a timer takes a bare number for minutes, and then only after another length.
    fn moment(&self, at: Option<usize>, with_loose: bool, is_timer: bool) -> Option<Moment> {
        let own = at.map_or(&[][..], |at| self.items[at].phrases(self.phrases));
        let is_plain_timer = is_timer && !self.home.language.space.is_empty();
        if let Some(seconds) = own.iter().find_map(Phrase::length) {
            // "Start a timer in ten seconds" says when, and not for how long.
            return Some(Moment::After(seconds)).filter(|_| {
                !is_plain_timer || own[0].lead != Lead::In || own.len() > 1 || self.find(Cue::Idle).is_some()
            });
        } else if is_timer && matches!(own, [Phrase { part: Part::Number(_), lead, .. }] if *lead != Lead::At) {
            return None;
        }
        let loose = self.loose_times().filter(|_| with_loose).flat_map(|at| self.items[at].phrases(self.phrases));
        Moment::answer(&own.iter().chain(loose).cloned().collect::<Vec<_>>(), false)
    }

    /// Whether the item stands before the noun as an adjective does: "the *ten minute* pasta timer".
    fn describes_noun(&self, at: usize) -> bool {
        let between = self.noun.and_then(|noun| self.items.get(at + 1..noun));
        between.is_some_and(|between| between.iter().all(|item| item.is_word() || item.has(Cue::Of)))
    }

    /// Whether the noun has "a" or "another" before it, and no "the" since.
    fn is_new(&self) -> bool {
        let before = self.items[..self.noun.unwrap_or(0)].iter().rev();
        let mut determiners = before.filter(|item| item.has(Cue::New) || item.roles.has(Role::Article));
        determiners.find(|item| !matches!(item.content, Content::Time(_))).is_some_and(|item| item.has(Cue::New))
    }

    fn verb(&self, times: &[usize]) -> Option<Verb> {
        let has_amount = times.iter().any(|at| !self.describes_noun(*at) || !self.is_new());
        let is_goal = |at: &usize| self.items[*at].phrases(self.phrases)[0].lead == Lead::To;
        let is_shifted = times.iter().any(|at| !self.describes_noun(*at) && !is_goal(at));
        let of_item = |item: &Item| {
            let fits = |verb: &Verb| match verb {
                Verb::Add => !self.is_new() && (has_amount || times.is_empty()),
                Verb::Subtract => is_shifted && !self.is_new() || times.iter().any(is_goal),
                _ => true,
            };
            VERBS.into_iter().filter(|(cue, _)| item.has(*cue)).map(|(_, verb)| verb).find(fits)
        };
        let verbs: Vec<(usize, Verb)> =
            self.head().iter().enumerate().filter_map(|(at, item)| Some((at, of_item(item)?))).collect();
        // "Move it ten minutes earlier", "take five minutes off".
        let shift = verbs.iter().rfind(|(_, verb)| matches!(verb, Verb::Add | Verb::Subtract) && is_shifted);
        let is_snooze = verbs.iter().any(|(_, verb)| *verb == Verb::Snooze);
        let first = shift.filter(|_| !is_snooze).or(verbs.first()).copied();
        let start = self.find(Cue::Start).or(self.find(Cue::Remind)).or(self.find(Cue::Wake));

        let is_asked = self.has_role(&[Role::QuestionParticle]) && !self.has_role(&REQUESTS);
        let opening = self.head().iter().position(|item| !item.roles.any(&Role::IDLE) || item.roles.has(Role::Copula));
        let copula = opening.filter(|at| self.items[*at].roles.has(Role::Copula) && !self.items[*at].has(Cue::Start));
        let asks = |at: &usize| {
            first.map(|(at, _)| at).into_iter().chain(start).all(|verb| *at < verb)
                || times.is_empty() && first.is_none()
        };
        let has_more = times.iter().any(|at| self.has_more(*at));
        match first.map(|(_, verb)| verb) {
            _ if self.find(Cue::Left).filter(asks).is_some() => Some(Verb::Left),
            _ if is_asked
                || [Cue::Ask, Cue::AskWhen, Cue::Time]
                    .into_iter()
                    .filter_map(|cue| self.find(cue))
                    .chain(copula)
                    .any(|at| asks(&at)) =>
            {
                Some(Verb::Ask)
            }
            Some(Verb::Add | Verb::Subtract) if times.iter().any(is_goal) && !is_shifted => Some(Verb::Change),
            // "Stop it for a moment".
            Some(Verb::Stop) if self.phrases.iter().any(|phrase| phrase.part == Part::Awhile) => Some(Verb::Pause),
            None if self.is_called_off() && times.is_empty() => Some(Verb::Cancel),
            Some(Verb::Again) if !times.is_empty() => Some(Verb::Start),
            Some(Verb::Restart) if times.iter().any(|at| !self.describes_noun(*at)) => Some(Verb::Change),
            // 开一个闹钟, "put on a timer".
            Some(Verb::Resume | Verb::Restart | Verb::Change) if self.is_new() && !times.is_empty() => {
                Some(Verb::Start)
            }
            None if has_more && !self.is_new() && self.find(Cue::Remind).is_none() => Some(Verb::Add),
            None if times.len() == 2 && is_goal(&times[1]) => Some(Verb::Change),
            None => (start.is_some() || self.find(Cue::Add).is_some()).then_some(Verb::Start),
            verb => verb,
        }
    }

    /// 别计时了.
    fn is_called_off(&self) -> bool {
        let before = self.noun.and_then(|noun| self.items.get(noun.checked_sub(1)?));
        before.is_some_and(|item| item.roles.has(Role::Negation))
            && self.items.last().is_some_and(|last| last.roles.has(Role::Done))
    }

    /// "Five more minutes".
    fn has_more(&self, time: usize) -> bool {
        self.keywords[self.items[time].keywords.clone()].iter().any(|one| one.roles(self.home).has(Role::More))
    }

    /// The purpose, or else the run of words before the noun, or else any run. `times` are left out.
    fn name(&self, times: &[usize], is_start: bool) -> Option<String> {
        let text = |items: &[&Item]| {
            let own = items.iter().flat_map(|item| self.keywords[item.keywords.clone()].iter().cloned());
            Some(text_of(&own.collect::<Vec<_>>())).filter(|text| !text.is_empty())
        };
        let is_used = |at: &usize| times.contains(at) || self.loose_times().any(|loose| loose == *at);
        let purpose: Vec<&Item> =
            (self.purpose..self.items.len()).filter(|at| !is_used(at)).map(|at| &self.items[at]).collect();
        let is_reminder =
            self.noun.is_some_and(|noun| !self.items[noun].has(Cue::Timer) && !self.items[noun].has(Cue::Alarm));
        let opens = |item: &&Item| {
            let is_idle =
                item.roles.any(&[Role::Request, Role::Filler]) || !is_reminder && item.roles.has(Role::Article);
            !item.has(Cue::Named) && !(is_idle && !item.is_word() && !item.roles.has(Role::Verb))
        };
        let closes = |item: &&Item| item.is_word() || !item.roles.any(&Role::IDLE) && !item.has(Cue::Of);
        if let Some(own) = purpose.iter().position(opens).zip(purpose.iter().rposition(closes)) {
            return text(purpose.get(own.0..=own.1)?);
        }
        let head: Vec<&Item> = self.head().iter().collect();
        let runs = head.chunk_by(|a, b| a.is_word() == b.is_word()).filter(|run| run[0].is_word());
        let end_of = |run: &[&Item]| head.iter().position(|item| item.keywords == run[run.len() - 1].keywords);
        let before_noun = runs.clone().rfind(|run| end_of(run).is_some_and(|end| self.describes_noun(end)));
        // Without spaces, the name may stand anywhere: 给米饭定个二十分钟的计时.
        let anywhere = runs
            .clone()
            .filter(|run| run.iter().map(|item| item.keywords.len()).sum::<usize>() > 1 || self.is_name(run[0]));
        let anywhere = anywhere.max_by_key(|run| run.len()).filter(|_| is_start && self.home.language.space.is_empty());
        // "Time my eggs".
        let after_noun = runs.clone().find(|run| {
            is_start && self.noun.is_some_and(|noun| self.items[noun].keywords.end == run[0].keywords.start)
        });
        text(before_noun.or(anywhere).or(after_noun)?)
    }

    fn is_name(&self, item: &Item) -> bool {
        self.keywords[item.keywords.start].units.len() > 1
    }

    fn gather(&self, subject: Option<Subject>) -> TimerRequest {
        let is_timer = subject == Some(Subject::Entries(Sort::Timer));
        let times = self.times(is_timer);
        let words: Vec<&Keyword> =
            self.items.iter().filter(|item| item.is_word()).map(|item| &self.keywords[item.keywords.start]).collect();
        let is_notice = self.noun.is_some_and(|noun| self.items[noun].has(Cue::Notify));
        let has_link = self.items[self.purpose..].iter().find(|item| item.phrases(self.phrases).is_empty());
        let subject = match subject {
            Some(Subject::Time) if self.verb(&times).is_some_and(|verb| !matches!(verb, Verb::Ask | Verb::Start)) => {
                None
            }
            Some(Subject::Time) if words.is_empty() && !times.is_empty() => Some(Subject::Entries(Sort::Timer)),
            Some(Subject::Time | Subject::Date) if !words.is_empty() || !times.is_empty() => None,
            // "Tell me" reminds only with a time, and with nothing else to tell.
            _ if is_notice && (times.is_empty() || has_link.is_some_and(|item| !item.has(Cue::Named))) => None,
            other => other,
        };
        let verb = match (self.verb(&times), subject) {
            (Some(Verb::Ask), Some(_)) if !times.is_empty() && (is_notice || self.find(Cue::Time) == self.noun) => {
                Some(Verb::Start)
            }
            (None, Some(Subject::Entries(sort))) if !times.is_empty() && sort != Sort::Command => Some(Verb::Start),
            (verb, _) => verb,
        };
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
            asks_when: self.find(Cue::AskWhen).or(self.find(Cue::Time)).is_some(),
            says_time: self.find(Cue::Time).is_some(),
            times: Vec::new(),
        }
    }

    /// "Set a timer to turn off the fan", "arm the alarm".
    fn is_for_devices(&self, request: &TimerRequest) -> bool {
        let entries = || self.keywords.iter().filter_map(|keyword| keyword.entry(self.home));
        let is_panel = |thing: &std::sync::Arc<crate::home::Thing>| {
            thing.all().iter().any(|device| self.home[*device].kind == Kind::AlarmPanel)
        };
        if request.subject == Some(Subject::Entries(Sort::Alarm)) && request.things.iter().any(is_panel) {
            let arms = |sense: &Sense| matches!(sense, Sense::Operation(Operation::Arm | Operation::Disarm));
            let own = || entries().filter(|entry| !entry.owners.is_empty());
            return request.verb.is_none()
                || own().any(|entry| entry.senses.iter().any(arms) || request.moment.is_none());
        }
        let is_scheduling = self.phrases.iter().any(|phrase| phrase.part == Part::Scheduling);
        let operates = |item: &Item| {
            let entry = self.keywords[item.keywords.start].entry(self.home);
            let is_operation = entry.is_some_and(|entry| matches!(entry.senses.first(), Some(Sense::Operation(_))));
            let is_preposition = item.roles.has(Role::In)
                && self.home.language.space == " "
                && item.keywords.start > 0
                && !self.keywords[item.keywords.start - 1].roles(self.home).has(Role::Verb)
                && self.keywords.get(item.keywords.end).is_some_and(|next| next.roles(self.home).has(Role::Article));
            is_operation
                && !is_preposition
                && item.keywords.start > self.noun.map_or(0, |at| self.items[at].keywords.start)
        };
        let is_schedule = self.noun.is_some_and(|noun| self.items[noun].has(Cue::Schedule));
        let has_time = !self.times(true).is_empty();
        let is_called_off = request.verb == Some(Verb::Cancel) || matches!(request.verb, Some(Verb::Ask | Verb::Left));
        let starts = matches!(request.verb, Some(Verb::Start) | None);
        is_scheduling
            && !request.things.is_empty()
            && !is_called_off
            && (has_time && self.items.iter().any(operates)
                || is_schedule && (starts || has_time && request.verb == Some(Verb::Stop)))
    }

    /// Why the request cannot be honoured, if it cannot.
    fn check(&self, request: &TimerRequest, clauses: &[Clause]) -> Result<(), Fault> {
        let words = |item: &Item| text_of(&self.keywords[item.keywords.clone()]);
        let is_question = matches!(request.verb, Some(Verb::Ask | Verb::Left));
        let loose = || self.head().iter().filter(|item| matches!(item.content, Content::Little | Content::Word));
        let anchor = self.noun.map_or(0, |noun| self.items[noun].keywords.start);
        let clause = clauses.iter().find(|clause| clause.keywords.contains(&anchor));
        let is_beside = |item: &&Item| clause.is_none_or(|clause| clause.keywords.contains(&item.keywords.start));

        let is_told = loose().filter(is_beside).any(|item| item.roles.any(&[Role::Subject, Role::Done, Role::Copula]));
        // "Wake me" and "remind me" are orders by their form, and an answer is no statement.
        let is_order = self.noun.map_or(request.verb.is_none(), |noun| {
            self.items[noun].has(Cue::Wake) || self.items[noun].has(Cue::Remind)
        });
        let is_told = is_told
            && !self.is_called_off()
            && (!is_order || self.noun.is_some() && self.head().last().is_some_and(|last| last.roles.has(Role::Done)));
        let statement =
            clause.map_or(0.0, |clause| clause.labels.of_any(|act| matches!(act, Act::Statement | Act::Complaint)));
        let is_reported = self.head().windows(2).any(|pair| {
            let is_subject = pair[0].content == Content::Little
                && pair[0].roles.has(Role::Subject)
                && !pair[0].roles.has(Role::Copula);
            is_subject && pair[1].has(Cue::Start) && !self.home.language.space.is_empty()
        });
        let is_quoted = loose()
            .any(|item| item.roles.any(&[Role::Quotes]) || item.roles.has(Role::Talk) && statement > LIKE_STATEMENT);
        if (is_quoted || !is_question && (is_reported || is_told && statement > LIKE_STATEMENT))
            && !self.has_role(&REQUESTS)
        {
            return Err(Fault::NotACommand);
        } else if is_question {
            return Ok(());
        }

        let times = self.times(request.subject == Some(Subject::Entries(Sort::Timer)));
        let starts = request.verb == Some(Verb::Start);
        let last = self.items.iter().rfind(|item| !item.roles.any(&Role::IDLE));
        let is_withdrawn = last.is_some_and(|last| {
            let is_apart = last.keywords.start > 0 && self.keywords[last.keywords.start - 1].after != Break::None;
            last.roles.any(&[Role::Cancel, Role::No])
                && (is_apart || self.find(Cue::Start) == Some(0))
                && self.find(Cue::Start).is_some()
        });
        if is_withdrawn && self.is_new() {
            return Err(Fault::Cancelled);
        }
        let times_before = |item: &Item| {
            self.items[..self.index(item)].iter().any(|earlier| {
                earlier
                    .phrases(self.phrases)
                    .iter()
                    .any(|one| one.is_certain && one.hour().is_some() || one.length().is_some())
            })
        };
        let is_corrected = |item: &Item| {
            item.roles.has(Role::No) && times_before(item) && times.last().is_some_and(|at| *at > self.index(item))
        };
        // 不用早起了，把闹钟删了.
        let is_closed = |item: &Item| {
            self.items[self.index(item)..self.noun.unwrap_or(0).max(self.index(item))]
                .iter()
                .any(|later| later.roles.has(Role::Done))
        };
        let negates =
            |item: &&Item| item.roles.any(&[Role::Negation, Role::Not, Role::Except, Role::Excepted, Role::But]);
        if loose().filter(negates).any(|item| !is_corrected(item) && !is_closed(item)) && !self.is_called_off() {
            return Err(Fault::Negated);
        }
        let is_unkept = |item: &&Item| item.phrases(self.phrases).iter().any(|phrase| phrase.part == Part::Unkept);
        let is_condition = |item: &&Item| {
            let in_condition =
                clauses.iter().any(|one| one.act == Act::Condition && one.keywords.contains(&item.keywords.start));
            item.roles.has(Role::Condition)
                || item.roles.has(Role::Later) && (in_condition || !self.describes_noun(self.index(item)))
        };
        if let Some(item) = self.items.iter().find(is_unkept).or(loose().find(is_condition).filter(|_| starts)) {
            return Err(Fault::Later(words(item)));
        }
        let names_device = |item: &Item| {
            let is_thing =
                self.keywords[item.keywords.start].entry(self.home).is_some_and(|entry| entry.thing.is_some());
            item.is_word() && is_thing && !self.describes_noun(self.index(item))
        };
        let is_mixed = self.has_role(&[Role::And]) && self.head().iter().any(names_device);
        let is_mixed = is_mixed || self.noun.is_some() && starts && times.len() > 1;
        if is_mixed || times.len() > 2 { Err(Fault::OneAtATime) } else { Ok(()) }
    }

    fn index(&self, item: &Item) -> usize {
        self.items.partition_point(|other| other.keywords.start < item.keywords.start)
    }
}
