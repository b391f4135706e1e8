//! The search through one utterance, which follows the caller's voice while other talk goes on.
//!
//! The caller is the loudest speaker. A step with nothing near that level around it is *faint*, and the search may pass
//! over its units at a small price. So talk behind the caller is left out, while faint words that go on with the
//! sentence, such as "in ten minutes", still beat leaving them out.

use std::ops::Range;

use super::ear::Ear;
use crate::audio::millis;
use crate::knob;
use crate::recognition::Recogniser;
use crate::speech::search::Search;
use crate::speech::{BLANK, STEP, Scores};
use crate::tuning::TUNING;

/// Steps on either side of a loud one that are the caller's too: the weak ends of a word.
const NEAR: usize = 10;
/// Steps on either side of a unit in which its level is taken.
const AROUND_UNIT: usize = 3;
/// A command may be this many dB softer than its call.
const SOFTER: f32 = 4.0;
/// The last unit's sound goes on for at most this long, while it is within so many dB of the caller's peak.
const LAST_SOUND: u64 = millis(300) as u64;
const AUDIBLE: f32 = 24.0;

/// Where the units of an utterance are.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extent {
    /// The end of the last unit's sound.
    pub end: Option<u64>,
    /// From the first to the last of the caller's.
    pub loud: Option<Range<u64>>,
}

pub struct Sentence {
    start: u64,
    /// The peak level of the call, in dB, if there was one.
    caller: Option<f32>,
    peak: f32,
    search: Search,
    /// The steps that the search has taken, as it saw them.
    scores: Scores,
    extent: Extent,
    updated_to: u64,
}

impl Sentence {
    pub fn new(units: usize) -> Self {
        Self {
            start: 0,
            caller: None,
            peak: 0.0,
            search: Search::default(),
            scores: Scores::new(units),
            extent: Extent::default(),
            updated_to: 0,
        }
    }

    /// Starts afresh at the step that holds `start`.
    pub fn begin(&mut self, start: u64, caller: Option<f32>) {
        (self.start, self.caller) = (start / STEP as u64 * STEP as u64, caller);
        (self.extent, self.updated_to) = (Extent::default(), self.start);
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

    /// The caller's peak level, in dB.
    pub fn peak(&self) -> f32 {
        self.peak
    }

    /// The level in dB that the caller's voice reaches now and then.
    pub fn loud(&self) -> f32 {
        self.peak - knob("FAINT", 9.0)
    }

    /// Takes the ear's new steps, but for the last few, whose neighbours are not yet known.
    pub fn follow(&mut self, ear: &Ear, recogniser: &Recogniser) {
        if ear.scored_to() > self.updated_to {
            self.advance(ear, recogniser, NEAR);
        }
    }

    /// The N-best list of all steps so far, and their scores.
    pub fn read(&mut self, ear: &Ear, recogniser: &Recogniser) -> (Vec<Vec<String>>, Scores) {
        self.advance(ear, recogniser, 0);
        (recogniser.n_best(&mut self.search), self.scores.clone())
    }

    /// Where the sound of the unit at `position` ends.
    pub fn sound_end(&self, ear: &Ear, position: u64) -> u64 {
        ear.endpointer.last_above(position..position + LAST_SOUND, self.peak - AUDIBLE).unwrap_or(position)
    }

    fn advance(&mut self, ear: &Ear, recogniser: &Recogniser, held_back: usize) {
        self.updated_to = ear.scored_to();
        let steps: Vec<_> = ear.steps(self.start..self.updated_to).collect();
        let level_around = |at: usize, reach: usize| {
            let around = &steps[at.saturating_sub(reach)..steps.len().min(at + reach + 1)];
            around.iter().map(|(_, step, _)| step.level).fold(f32::MIN, f32::max)
        };
        let units = || (0..steps.len()).filter(|at| steps[*at].1.has_unit);
        let least = self.caller.map_or(f32::MIN, |level| level - knob("SOFTER", SOFTER));
        self.peak = units().map(|at| level_around(at, AROUND_UNIT)).fold(least, f32::max);
        let (loud, near) = (self.loud(), knob("NEAR", NEAR as f32) as usize);
        let is_faint = |at: usize| level_around(at, near) < loud;
        let mut own = units().filter(|at| !is_faint(*at)).map(|at| steps[at].0);
        self.extent = Extent {
            end: units().next_back().map(|last| self.sound_end(ear, steps[last].0)),
            loud: own.next().map(|first| first..own.next_back().unwrap_or(first)),
        };

        // Where other talk is heard at all, its words may also run straight into the caller's first or last.
        let has_talk = units().filter(|at| is_faint(*at)).count() >= TUNING.fewest_units;
        let mut surely_own = (0..steps.len()).filter(|at| steps[*at].1.level >= loud + knob("CORE", 2.0));
        let first = surely_own.next().unwrap_or(0);
        let surely_own = first..=surely_own.next_back().unwrap_or(first);
        let (faint, edge) = (-knob("SKIP", 0.3), -knob("EDGE", 2.0));
        let blank = |at: usize| match steps[at].2[usize::from(BLANK)] {
            own if own < faint && is_faint(at) => faint,
            own if own < edge && has_talk && !surely_own.contains(&at) => edge,
            own => own,
        };
        // A louder voice has come, or more of this one: what was faint is so no longer, or the other way round.
        if self.scores.rows().enumerate().any(|(at, seen)| seen[usize::from(BLANK)] != blank(at)) {
            self.rewind();
        }
        let settled = if has_talk && held_back > 0 { surely_own.end() + 1 } else { steps.len() };
        for at in self.scores.steps()..settled.min(steps.len().saturating_sub(held_back)) {
            self.scores.push(steps[at].2);
            self.scores.set_blank(at, blank(at));
            self.search.step(&recogniser.network, self.scores.row(at));
        }
    }
}
