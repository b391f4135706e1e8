//! The streaming beam search through one utterance.
//!
//! It follows only the caller's voice: the blank's score is raised in steps that seem to be another speaker's (see
//! `voice`).

use std::ops::Range;

use super::front_end::{FrontEnd, Step};
use super::voice::{LOUD, NEAR, Voice};
use crate::audio::millis;
use crate::recognition::Recogniser;
use crate::speech::search::Search;
use crate::speech::{BLANK, STEP, Scores};

/// The last unit's sound goes on for at most this long.
const LAST_SOUND: u64 = millis(300) as u64;
/// It goes on while it is within this many dB of the caller's peak.
const AUDIBLE: f32 = 24.0;
/// Levels are smoothed, and so fall this much later than the sound.
const LEVEL_LAG: u64 = millis(48) as u64;

/// Where the units of an utterance are.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extent {
    /// The end of the last unit's sound, whoever said it.
    pub end: Option<u64>,
    /// From the first to the last unit that is loud enough to be the caller's.
    pub loud: Option<Range<u64>>,
}

/// The state of the search through one utterance.
pub struct Decoder {
    start: u64,
    /// The peak level of the call, in dB, if there was one.
    caller: Option<f32>,
    /// The caller's peak level, in dB.
    peak: f32,
    /// Other talk was heard before the utterance.
    follows_talk: bool,
    /// Other talk was heard before it or during it.
    has_talk: bool,
    search: Search,
    /// The steps that the search has taken, with their blanks adjusted.
    scores: Scores,
    extent: Extent,
    core: Range<u64>,
    /// The end of the steps that have been looked at.
    updated_to: u64,
}

impl Decoder {
    pub fn new(units: usize) -> Self {
        Self {
            start: 0,
            caller: None,
            peak: 0.0,
            follows_talk: false,
            has_talk: false,
            search: Search::default(),
            scores: Scores::new(units),
            extent: Extent::default(),
            core: 0..0,
            updated_to: 0,
        }
    }

    /// Starts afresh at the step that holds `start`.
    pub fn begin(&mut self, start: u64, caller: Option<f32>, follows_talk: bool) {
        self.start = start / STEP as u64 * STEP as u64;
        self.updated_to = self.start;
        self.caller = caller;
        self.follows_talk = follows_talk;
        self.has_talk = follows_talk;
        self.extent = Extent::default();
        self.rewind();
    }

    fn rewind(&mut self) {
        self.search.reset();
        self.scores.forget(self.scores.steps());
    }

    /// The position of its first step.
    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn extent(&self) -> &Extent {
        &self.extent
    }

    /// From the first to the last sound that is as loud as the caller, whether or not it has units.
    pub fn core(&self) -> Range<u64> {
        self.core.clone()
    }

    /// Whether somebody else is talking too.
    pub fn has_talk(&self) -> bool {
        self.has_talk
    }

    /// The caller's peak level, in dB.
    pub fn peak(&self) -> f32 {
        self.peak
    }

    /// The level in dB that the caller's voice reaches now and then.
    pub fn loud(&self) -> f32 {
        self.peak - LOUD
    }

    /// Searches the new steps, but for the last few: whose they are depends on the steps after them.
    pub fn follow(&mut self, front_end: &FrontEnd, recogniser: &Recogniser) {
        if front_end.scored_to() > self.updated_to {
            self.advance(front_end, recogniser, false);
        }
    }

    /// The N-best list of all steps so far, and their scores.
    pub fn read(&mut self, front_end: &FrontEnd, recogniser: &Recogniser) -> (Vec<Vec<String>>, Scores) {
        self.advance(front_end, recogniser, true);
        (recogniser.n_best(&mut self.search), self.scores.clone())
    }

    /// Where the sound of the unit at `position` ends.
    pub fn sound_end(&self, front_end: &FrontEnd, position: u64) -> u64 {
        let audible = if self.has_talk { self.loud() } else { self.peak - AUDIBLE };
        front_end
            .endpointer
            .last_above(position..position + LAST_SOUND, audible)
            .map_or(position, |end| end.saturating_sub(LEVEL_LAG).max(position))
    }

    /// Finds the caller's voice anew, and searches on. With `is_last`, no steps are held back.
    fn advance(&mut self, front_end: &FrontEnd, recogniser: &Recogniser, is_last: bool) {
        self.updated_to = front_end.scored_to();
        let (steps, rows): (Vec<Step>, Vec<&[f32]>) =
            front_end.steps(self.start..self.updated_to).map(|(_, step, row)| (step, row)).unzip();
        let voice = Voice::find(&steps, self.caller, self.follows_talk);
        self.peak = voice.peak;
        self.has_talk = voice.has_talk;
        let position = |at: usize| self.start + (at * STEP) as u64;
        self.core = position(*voice.core.start())..position(*voice.core.end());
        self.extent = Extent {
            end: voice.units().next_back().map(|last| self.sound_end(front_end, position(last))),
            loud: voice.loud_units().map(|units| position(units.start)..position(units.end)),
        };

        let blank = |at: usize| voice.blank(at, rows[at][usize::from(BLANK)]);
        // New sound can change which earlier steps count as the caller's. The search then has to start again.
        if self.scores.rows().enumerate().any(|(at, seen)| seen[usize::from(BLANK)] != blank(at)) {
            self.rewind();
        }
        let mut end = steps.len();
        if !is_last {
            // Whose the latest steps are depends on those still to come.
            end = end.saturating_sub(NEAR).min(if voice.has_talk { voice.core.end() + 1 } else { end });
        }
        for (at, row) in rows.iter().enumerate().take(end).skip(self.scores.steps()) {
            self.scores.push(row);
            self.scores.set_blank(at, blank(at));
            self.search.step(&recogniser.network, self.scores.row(at));
        }
    }
}
