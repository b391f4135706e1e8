//! Tells the caller's voice from other talk, by level.
//!
//! The caller is the loudest speaker. A step is *faint* if no step near it comes close to the caller's peak level. The
//! blank's score is raised in faint steps, so the search can skip their units at a small cost. That leaves out talk
//! behind the caller, but keeps faint words that fit the sentence, such as "in ten minutes".

use std::ops::{Range, RangeInclusive};

use super::front_end::Step;
use crate::decide::TUNING;

/// Steps on either side of a loud one that are the caller's too: the weak ends of a word.
pub const NEAR: usize = 10;
/// Steps after their last loud one for which a speaker may trail off.
const TRAILING: usize = 60;
/// Steps on either side of a unit in which its level is taken.
const AROUND_UNIT: usize = 3;
/// A command may be this many dB softer than its call.
const SOFTER: f32 = 4.0;
/// A speaker comes within this many dB of their peak every few syllables.
pub const LOUD: f32 = 9.0;
/// A step within this many dB of the peak is surely the caller's.
const SURELY_LOUD: f32 = 7.0;
/// The most that skipping a faint step costs, as a log-probability, where other talk has been heard.
const OVER_TALK: f32 = 0.3;
/// The same where none has.
const ALONE: f32 = 3.0;
/// The same for talk that runs straight into the caller's first or last word.
const AT_EDGE: f32 = 2.0;

/// The caller's voice in some steps.
pub struct Voice<'a> {
    steps: &'a [Step],
    /// The caller's peak level, in dB.
    pub peak: f32,
    /// From the first to the last step that is surely the caller's.
    pub core: RangeInclusive<usize>,
    /// Somebody else is talking too.
    pub has_talk: bool,
}

impl<'a> Voice<'a> {
    /// `call` is the peak level of the wake phrase, if there was one. `follows_talk` says that others spoke before.
    pub fn find(steps: &'a [Step], call: Option<f32>, follows_talk: bool) -> Self {
        let mut voice = Self { steps, peak: 0.0, core: 0..=0, has_talk: follows_talk };
        let least = call.map_or(f32::MIN, |level| level - SOFTER);
        voice.peak = voice.units().map(|at| voice.level_around(at, AROUND_UNIT)).fold(least, f32::max);
        let mut core = (0..steps.len()).filter(|at| steps[*at].level >= voice.peak - SURELY_LOUD);
        let first = core.next().unwrap_or(0);
        let last = core.next_back().unwrap_or(first);
        let others = voice.units().filter(|at| (*at < first || *at > last + TRAILING) && voice.is_faint(*at)).count();
        Self { core: first..=last, has_talk: follows_talk || others >= TUNING.fewest_units, ..voice }
    }

    /// The steps that have a unit, of any voice.
    pub fn units(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.steps.len()).filter(|at| self.steps[*at].has_unit)
    }

    /// From the first to the last unit that is not faint.
    pub fn loud_units(&self) -> Option<Range<usize>> {
        let mut own = self.units().filter(|at| !self.is_faint(*at));
        own.next().map(|first| first..own.next_back().unwrap_or(first))
    }

    fn level_around(&self, at: usize, reach: usize) -> f32 {
        let around = &self.steps[at.saturating_sub(reach)..self.steps.len().min(at + reach + 1)];
        around.iter().map(|step| step.level).fold(f32::MIN, f32::max)
    }

    fn is_faint(&self, at: usize) -> bool {
        self.level_around(at, NEAR) < self.peak - LOUD
    }

    /// The blank's score for the search in step `at`, where the model gave it `own`.
    pub fn blank(&self, at: usize, own: f32) -> f32 {
        if !self.steps[at].has_unit {
            own
        } else if self.is_faint(at) {
            own.max(-if self.has_talk { OVER_TALK } else { ALONE })
        } else if self.has_talk && !self.core.contains(&at) {
            own.max(-AT_EDGE)
        } else {
            own
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs of so many steps at a level, all with units.
    fn speech(runs: &[(usize, f32)]) -> Vec<Step> {
        runs.iter().flat_map(|&(steps, level)| vec![Step { level, has_unit: true }; steps]).collect()
    }

    #[test]
    fn faint_words_are_cheap_to_leave_out_only_where_other_talk_has_shown_itself() {
        let rows: [(&[_], _); 4] = [
            (&[(50, -20.0), (50, -32.0)], -ALONE),
            (&[(50, -20.0), (100, -32.0)], -OVER_TALK),
            (&[(20, -32.0), (30, -20.0), (50, -32.0)], -OVER_TALK),
            (&[(50, -20.0), (100, -26.0)], -10.0),
        ];
        for (runs, want) in rows {
            let steps = speech(runs);
            let voice = Voice::find(&steps, None, false);
            assert_eq!([voice.blank(40, -10.0), voice.blank(90, -10.0)], [-10.0, want], "{runs:?}");
        }
    }

    #[test]
    fn after_a_loud_call_faint_talk_is_not_the_caller() {
        let steps = speech(&[(50, -35.0)]);
        assert_eq!([None, Some(-20.0)].map(|call| Voice::find(&steps, call, false).loud_units()), [Some(0..49), None]);
    }
}
