//! Rings for as long as a timer, an alarm or a reminder has ended and has not been stopped. Times are uptimes.

use crate::decide::{Outcome, Reason, wording};
use crate::feedback::{Cue, Tone};
use crate::home::Home;
use crate::report::Report;
use crate::schedule::{Entry, Schedule};

/// The least seconds from one ring to the next. With no speaker, a ring takes no time.
const PERIOD: f64 = 1.0;
/// Names are spoken after the first ring, and then after every so many.
const NAMES_EVERY: usize = 8;
/// Seconds of silence after the wake phrase, or a question of ours, in which to speak.
const HOLD: f64 = 8.0;

/// Times the rings, and leaves silence for the user to speak in.
#[derive(Default)]
pub struct Ringer {
    /// Cues of any sort that the speaker has yet to finish.
    playing: usize,
    /// The earliest time of the next ring.
    not_before: f64,
    /// The entries that are being rung for, and how many rings they have had.
    ringing: Vec<u64>,
    rings: usize,
}

impl Ringer {
    pub fn note_playing(&mut self) {
        self.playing += 1;
    }

    pub fn note_played(&mut self) {
        self.playing = self.playing.saturating_sub(1);
    }

    /// Pauses the ringing, since somebody is about to speak.
    pub fn hold(&mut self, now: f64) {
        self.not_before = now + HOLD;
    }

    /// Lets the ringing go on at once.
    pub fn release(&mut self) {
        self.not_before = 0.0;
    }

    /// Pauses the ringing if the user is expected to speak after this reply, and otherwise lets it go on.
    pub fn note_reply(&mut self, report: &Report, now: f64) {
        if report.outcome == Outcome::Ask || report.reason == Some(Reason::NoSpeech) {
            self.hold(now);
        } else {
            self.release();
        }
    }

    /// When the next ring is due, unless there is none or it waits for the speaker.
    pub fn next(&self, schedule: &Schedule) -> Option<f64> {
        (self.playing == 0 && schedule.is_ringing()).then_some(self.not_before)
    }

    /// The cue for the next ring, if that is due.
    pub fn ring(&mut self, home: &Home, schedule: &Schedule, now: f64) -> Option<Cue> {
        self.next(schedule).filter(|due| *due <= now)?;
        let ringing: Vec<u64> = schedule.ringing().map(|entry| entry.id).collect();
        let has_new_entry = ringing.iter().any(|id| !self.ringing.contains(id));
        self.rings = if has_new_entry { 0 } else { self.rings + 1 };
        self.ringing = ringing;
        self.not_before = now + PERIOD;
        let announce = |entry: &Entry| entry.task.name.is_some().then(|| wording::announcement(home, &entry.task));
        let speaks_names = self.rings.is_multiple_of(NAMES_EVERY);
        let words: String =
            if speaks_names { schedule.ringing().filter_map(announce).collect() } else { String::new() };
        Some(Cue { tone: Some(Tone::Ring), words: Some(words).filter(|words| !words.is_empty()), is_deaf: false })
    }
}
