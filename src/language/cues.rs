//! *Cues* are the words of a pack's `[time]` and `[timers]` tables.
//!
//! They are kept apart from the lexicon, since most of them mean something only beside a number or a word such as
//! "timer".

use foldhash::HashMap;
use serde::Deserialize;

/// A heading under `[time]` or `[timers]`. A phrase may have several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is shown by its line in keywords/en.toml")]
pub enum Cue {
    // Lengths of time.
    Second,
    Minute,
    ShortMinute,
    QuarterHour,
    Hour,
    Day,
    One,
    Two,
    Half,
    Quarter,
    ThreeQuarters,
    AndAHalf,
    BeforeUnit,
    Plus,
    // Times of day.
    Oclock,
    Colon,
    Zero,
    Past,
    Before,
    Noon,
    Midnight,
    Am,
    Pm,
    Midday,
    Night,
    Today,
    Tomorrow,
    DayAfterTomorrow,
    Weekday,
    // What stands around a time.
    In,
    Hence,
    For,
    At,
    Until,
    To,
    By,
    About,
    Soon,
    Awhile,
    Unkept,
    Scheduling,
    // What a request is about.
    Timer,
    Alarm,
    Wake,
    Reminder,
    Remind,
    Notify,
    Schedule,
    Time,
    Date,
    // What is to be done with it.
    Start,
    Begin,
    TimeFor,
    Cancel,
    Withdraw,
    Stop,
    Pause,
    Resume,
    Restart,
    Again,
    Snooze,
    Add,
    Subtract,
    Change,
    Ask,
    AskWhen,
    Left,
    // Its other words.
    New,
    Another,
    Named,
    Of,
    Every,
    First,
    Latest,
    Idle,
}

impl Cue {
    /// Whether it stands under `[timers]`.
    pub fn is_of_timers(self) -> bool {
        self >= Self::Timer
    }
}

/// Phrases by their first unit. Each comes with its place in its list.
#[derive(Debug, Clone, Default)]
pub struct Cues(HashMap<String, Vec<(Cue, usize, Vec<String>)>>);

impl Cues {
    pub(super) fn insert(&mut self, cue: Cue, rank: usize, units: Vec<String>) {
        if let Some(first) = units.first() {
            self.0.entry(first.clone()).or_default().push((cue, rank, units));
        }
    }

    /// Each phrase that `units` begin with: its cue, its place in its list, and its length.
    pub fn starting<'a>(&'a self, units: &'a [&str]) -> impl Iterator<Item = (Cue, usize, usize)> + 'a {
        let phrases = units.first().and_then(|first| self.0.get(*first)).into_iter().flatten();
        let fits = |phrase: &[String]| units.get(..phrase.len()).is_some_and(|own| phrase.iter().eq(own));
        phrases.filter(move |(.., phrase)| fits(phrase)).map(|(cue, rank, phrase)| (*cue, *rank, phrase.len()))
    }

    /// The length of the longest phrase for `cue` that `units` begin with.
    pub fn length(&self, cue: Cue, units: &[&str]) -> Option<usize> {
        self.starting(units).filter(|(own, ..)| *own == cue).map(|(.., length)| length).max()
    }

    /// Every unit of every phrase.
    pub fn units(&self) -> impl Iterator<Item = &String> {
        self.0.values().flatten().flat_map(|(.., phrase)| phrase)
    }
}
