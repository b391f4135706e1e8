//! Which entries of the schedule a request means.

use super::TimerJudge;
use crate::decide::halt::Halt;
use crate::decide::later::restore;
use crate::decide::wording;
use crate::home::Place;
use crate::parse::time::Moment;
use crate::parse::timer::{Subject, TimerRequest, Verb, Which};
use crate::schedule::{Deadline, Entry, Half, Sort, Stage};

/// The least likeness, by edit distance, of two spellings of one word.
const ALIKE: f64 = 0.75;

impl<'a> TimerJudge<'a> {
    /// Whether a word of the request is in the entry's name.
    pub(super) fn is_named(&self, request: &TimerRequest, entry: &Entry) -> bool {
        let language = &self.home.language;
        let is_content_word =
            |unit: &String| self.home.lexicon.find(std::slice::from_ref(unit)).is_none_or(|word| !word.is_idle());
        let whole: Vec<String> = entry.task.name.iter().flat_map(|name| language.fold(name)).collect();
        let is_alike =
            |a: &str, b: &str| strsim::normalized_levenshtein(&language.singular(a), &language.singular(b)) >= ALIKE;
        whole.iter().filter(|own| is_content_word(own)).any(|own| request.words.iter().any(|word| is_alike(own, word)))
            || !whole.is_empty() && is_alike(&whole.concat(), &request.words.concat())
    }

    /// Whether the entry has a command to a device that the request names.
    pub(super) fn is_for_things(&self, request: &TimerRequest, entry: &Entry) -> bool {
        let mut devices =
            entry.task.commands.iter().filter_map(|stored| restore(self.home, stored)).map(|one| one.device);
        devices.any(|device| {
            let is_there = match &request.place {
                Some(Place::Rooms(rooms) | Place::Floor(rooms)) => {
                    self.home[device].room.is_some_and(|room| rooms.contains(&room))
                }
                _ => true,
            };
            is_there
                && (request.things.iter().any(|thing| thing.covers(device))
                    || request.things.is_empty() && request.place.is_some())
        })
    }

    /// Whether the entry has the length or the time of day that was said: "the ten minute timer", "my seven o'clock
    /// alarm".
    fn has_time(&self, picked: Moment, entry: &Entry) -> bool {
        match (picked, entry.deadline) {
            (Moment::After(seconds), _) => entry.length == Some(seconds),
            (Moment::At(time), Deadline::Local { at, .. }) => {
                let is_hour =
                    time.hour.is_none_or(|(hour, minute)| (hour % 12, minute) == (at.hour() % 12, at.minute()));
                let is_half = match time.half {
                    Some(Half::Am) => at.hour() < 12,
                    Some(Half::Pm) => at.hour() >= 12,
                    Some(Half::Night) => !(5..17).contains(&at.hour()),
                    Some(Half::Exact) => time.hour.is_none_or(|(hour, _)| hour == at.hour()),
                    _ => true,
                };
                let today = self.now.local.date();
                is_hour
                    && is_half
                    && time.day.is_none_or(|day| [false, true].iter().any(|past| day.date(today, *past) == at.date()))
            }
            _ => false,
        }
    }

    /// Every entry that fits what the request says.
    pub fn candidates(&self, request: &TimerRequest) -> Vec<&'a Entry> {
        let all: Vec<&Entry> = self.schedule.entries().iter().filter(|entry| entry.stage != Stage::Sending).collect();
        // The entries that pass, or `None` if none does.
        let only = |entries: &[&'a Entry], test: &dyn Fn(&Entry) -> bool| {
            Some(entries.iter().copied().filter(|entry| test(entry)).collect::<Vec<_>>())
                .filter(|kept| !kept.is_empty())
        };
        let sort = match request.subject {
            Some(Subject::Entries(sort)) => Some(sort),
            _ => None,
        };
        let of_sort = only(&all, &|entry| sort.is_none_or(|sort| entry.task.kind == sort));
        let is_called = |entry: &Entry| self.is_named(request, entry) || self.is_for_things(request, entry);
        let called = of_sort.as_ref().and_then(|own| only(own, &is_called)).or_else(|| only(&all, &is_called));
        // "The kitchen timer" need have no name.
        let is_misnamed = request.name.is_some() && (request.place.is_none() || !request.things.is_empty())
            || sort.is_none_or(|sort| sort == Sort::Command) && !request.things.is_empty();
        // People call whatever rings an alarm, and whatever waits a timer.
        let is_similar = |entry: &Entry| match sort {
            Some(Sort::Timer | Sort::Command) => entry.task.kind != Sort::Alarm && entry.length.is_some(),
            Some(Sort::Alarm) if entry.task.kind == Sort::Reminder && entry.task.name.is_none() => true,
            _ => entry.stage == Stage::Ringing || request.picked.is_some_and(|picked| self.has_time(picked, entry)),
        };
        let mut entries = match called {
            Some(called) => called,
            None if is_misnamed => Vec::new(),
            None => only(&all, &|entry| {
                entry.stage == Stage::Ringing && request.which.is_none() && request.verb != Some(Verb::Ask)
            })
            .or(of_sort)
            .or_else(|| only(&all, &is_similar))
            .unwrap_or_default(),
        };
        entries.retain(|entry| request.picked.is_none_or(|picked| self.has_time(picked, entry)));
        entries
    }

    /// The entries that are to be changed. Those that pass `suits` are preferred. If several remain, the speaker is
    /// asked.
    pub(super) fn choose(
        &self,
        request: &TimerRequest,
        suits: impl Fn(&Entry) -> bool,
    ) -> Result<Vec<&'a Entry>, Halt> {
        let mut entries = self.candidates(request);
        if entries.iter().any(|entry| suits(entry)) {
            entries.retain(|entry| suits(entry));
        }
        let is_vague = request.subject.is_none()
            && request.is_plain()
            && request.picked.is_none()
            && request.which.is_none()
            && !matches!(request.verb, Some(Verb::Add | Verb::Subtract));
        let is_recent = |entry: &Entry| self.recent_entries.is_some_and(|recent_entries| recent_entries.covers(entry));
        let is_ringing = entries.iter().all(|entry| entry.stage == Stage::Ringing);
        let is_for_device =
            entries.iter().all(|entry| self.is_for_things(request, entry)) && request.verb == Some(Verb::Cancel);
        match (request.which, &entries[..]) {
            (_, []) => Err(Halt::NoEntry(request.subject.and_then(Subject::sort), request.name.clone())),
            (_, [_]) | (Some(Which::Every), _) => Ok(entries),
            (Some(Which::First), [first, ..]) => Ok(vec![first]),
            (Some(Which::Latest), [.., last]) => Ok(vec![last]),
            _ if is_ringing || is_for_device => Ok(entries),
            _ if is_vague && entries.iter().any(|entry| is_recent(entry)) => {
                Ok(entries.into_iter().filter(|entry| is_recent(entry)).collect())
            }
            _ => {
                Err(Halt::WhichEntry(entries.iter().map(|entry| wording::title(self.home, entry, self.now)).collect()))
            }
        }
    }
}
