//! The times in a sentence.
//!
//! A *part* is a length, a time of day, a day or a period such as "evening". With the word before it, its *lead*, it
//! makes a *phrase*. `grammar` reads the parts, `labelling` makes the reader's labels agree with them, and `when` adds
//! them up to the time of a command.

mod grammar;
pub(super) mod labelling;
mod when;

use std::ops::Range;

pub use self::when::{Moment, When};
use crate::home::{Home, Origin};
use crate::language::{Cue, Role};
use crate::schedule::{ClockTime, Day, Half};
use crate::spotting::Keyword;

/// The word before a part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    None,
    In,
    For,
    At,
    Until,
    To,
    By,
}

/// One piece of a time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    /// In seconds.
    Length(f64),
    /// A time of day. `half` says which half of the day, if the digits do.
    Clock {
        hour: i8,
        minute: i8,
        half: Option<Half>,
    },
    /// It may be an hour, a count of minutes, or no time at all.
    Number(f64),
    Day(Day),
    Period(Half),
    /// "Later".
    Soon,
    /// "For a bit".
    Awhile,
    /// A repeat, a date or an event, none of which the schedule can keep.
    Unsupported,
    /// It only says that a time is coming: "schedule".
    Scheduling,
}

/// A part with its lead: "in ten minutes".
#[derive(Debug, Clone)]
pub struct Phrase {
    pub lead: Lead,
    pub part: Part,
    pub keywords: Range<usize>,
    /// It is a time whatever the reader says. "At seven" and "night" may be something else.
    pub is_certain: bool,
}

/// The units (words or Han characters) of a sentence in a row, and where each keyword starts among them.
pub struct Units<'a> {
    pub texts: Vec<&'a str>,
    /// It has one more element, for the end.
    pub starts: Vec<usize>,
}

impl<'a> Units<'a> {
    pub fn of(keywords: &'a [Keyword]) -> Self {
        let (mut texts, mut starts) = (Vec::new(), vec![0]);
        for keyword in keywords {
            texts.extend(keyword.units.iter().map(String::as_str));
            starts.push(texts.len());
        }
        Self { texts, starts }
    }

    /// The index after the last keyword that `length` units touch, counting from the keyword `first`.
    pub fn reach(&self, first: usize, length: usize) -> usize {
        self.starts.partition_point(|start| *start < self.starts[first] + length)
    }
}

/// Whether the keyword is a name or a value of the home's own: "Good Night" holds no time.
pub fn is_own(home: &Home, keyword: &Keyword) -> bool {
    keyword.entry.is_some_and(|id| home.lexicon[id].origin == Origin::Home)
}

/// Every phrase, in order. Where several start at one word, the longest wins.
pub fn find(home: &Home, keywords: &[Keyword]) -> Vec<Phrase> {
    let (units, mut phrases, mut at) = (Units::of(keywords), Vec::<Phrase>::new(), 0);
    while at < keywords.len() {
        let limit = (at..keywords.len()).find(|at| is_own(home, &keywords[*at])).unwrap_or(keywords.len());
        let texts = &units.texts[units.starts[at]..units.starts[limit]];
        let mut parts = grammar::parts(&home.language, texts);
        // A part may not end inside a keyword, unless that is a word for a time: 二十二点五 is 22.5, and no hour.
        parts.retain(|(.., length)| {
            let end = units.reach(at, *length);
            units.starts[end] == units.starts[at] + length || keywords[end - 1].roles(home).has(Role::Later)
        });
        let Some(longest) = parts.iter().map(|(.., length)| *length).max() else {
            at += 1;
            continue;
        };
        let own = at..units.reach(at, longest);
        // "For the night" and 一点 are phrases of the pack, with other meanings.
        let is_idiom = own.len() == 1 && keywords[at].entry.is_some() && !keywords[at].roles(home).has(Role::Later);
        let has_unit = keywords.get(own.end).is_some_and(|next| next.roles(home).any(&super::amount::UNITS));
        // The same words may give one part of each sort: "tonight" is a day and a period.
        let mut sorts = Vec::new();
        for (lead, part, _) in parts.into_iter().filter(|(.., length)| *length == longest) {
            let is_counted = matches!(part, Part::Length(_) | Part::Clock { .. });
            if !sorts.contains(&std::mem::discriminant(&part)) && !has_unit {
                sorts.push(std::mem::discriminant(&part));
                // "Ten twenty" may be two levels.
                let is_marked = || texts[..longest].windows(1).any(|unit| is_clock_mark(home, unit));
                let is_clear = matches!(part, Part::Length(_)) || !matches!(lead, Lead::None | Lead::To) || is_marked();
                phrases.push(Phrase {
                    lead,
                    part,
                    keywords: own.clone(),
                    is_certain: is_counted && is_clear && !is_idiom,
                });
            }
        }
        at = own.end;
    }
    confirm_by_neighbours(&mut phrases);
    phrases
}

fn is_clock_mark(home: &Home, unit: &[&str]) -> bool {
    home.language.cues.starting(unit).any(|(cue, ..)| matches!(cue, Cue::Oclock | Cue::Colon | Cue::Past))
}

/// "At seven" and "tomorrow" are both times when they stand side by side.
fn confirm_by_neighbours(phrases: &mut [Phrase]) {
    let is_of_clock =
        |phrase: &Phrase| phrase.hour().is_some() || matches!(phrase.part, Part::Day(_) | Part::Period(_));
    let adjoins = |a: &Phrase, b: &Phrase| {
        // The "one" of "another one at seven" is no hour.
        let are_hours = a.hour().is_some() && b.hour().is_some() && a.keywords != b.keywords;
        is_of_clock(a) && is_of_clock(b) && b.keywords.start <= a.keywords.end && !are_hours
    };
    for run in phrases.chunk_by_mut(adjoins) {
        let has_period = run.iter().any(|phrase| matches!(phrase.part, Part::Period(_)));
        let is_hour = |phrase: &Phrase| match phrase.part {
            Part::Number(_) => phrase.hour().is_some() && (has_period || phrase.lead == Lead::At),
            _ => phrase.hour().is_some(),
        };
        if run.iter().any(is_hour) && run.iter().any(|phrase| phrase.hour().is_none()) {
            // In "set it to twenty tomorrow at seven", twenty is no time.
            let is_time = |phrase: &&mut Phrase| phrase.hour().is_none() || is_hour(phrase);
            run.iter_mut().filter(is_time).for_each(|phrase| phrase.is_certain = true);
        }
    }
}

impl Phrase {
    /// The hour, minute and half of the day that it can mean.
    pub fn hour(&self) -> Option<(i8, i8, Option<Half>)> {
        match self.part {
            Part::Clock { hour, minute, half } => Some((hour, minute, half)),
            Part::Number(hour @ 1.0..=12.0) if hour.fract() == 0.0 => Some((hour as i8, 0, None)),
            _ => None,
        }
    }

    pub fn length(&self) -> Option<f64> {
        if let Part::Length(seconds) = self.part { Some(seconds) } else { None }
    }
}

/// The time of day that the phrases add up to. `None` if two of them disagree.
pub fn clock_time<'a>(phrases: impl IntoIterator<Item = &'a Phrase>) -> Option<ClockTime> {
    let mut time = ClockTime::default();
    for phrase in phrases {
        let own = match (phrase.part, phrase.hour()) {
            (_, Some((hour, minute, half))) => ClockTime { hour: Some((hour, minute)), half, day: None },
            (Part::Day(day), _) => ClockTime { day: Some(day), ..ClockTime::default() },
            (Part::Period(half), _) => ClockTime { half: Some(half), ..ClockTime::default() },
            _ => ClockTime::default(),
        };
        time = time.with(own)?;
    }
    Some(time)
}
