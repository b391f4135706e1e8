//! Chooses the windows of talk that are scored for the wake phrase, within a budget.
//!
//! A call nearly always begins where a voice rises: after a pause, or over other talk. Those places come first.
//! Whatever budget is left goes to windows at fixed steps.

use std::collections::VecDeque;
use std::ops::Range;

use super::wake::WakePhrases;
use crate::audio::{Endpointer, FRAME, PRE_ROLL, RATE, millis};

/// The least distance between two rises, and the step between windows where there is none.
const APART: u64 = millis(350) as u64;
const STEP: u64 = millis(600) as u64;
/// A window ends early where the voice has stayed this many dB under its peak for this long.
const DIP: f32 = 14.0;
const LULL: u64 = millis(160) as u64;
/// The extra time that a phrase which has begun is given to end.
const GRACE: usize = millis(200);
/// What scoring a window costs besides its own sound: padding and decoding, as so much sound.
const OVERHEAD: usize = millis(450);
/// The most budget that can be saved up, and what the fixed steps must leave of it.
const SAVINGS: f32 = 6.0 * RATE as f32;
const RESERVE: f32 = 3.0 * RATE as f32;

/// How much of a board's time may go to searching talk for the wake phrase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Vigilance {
    /// Enough to find it while someone else talks.
    #[default]
    Thorough,
    /// For the smallest boards: with Whisper tiny, under 1 G multiply-adds for each second of talk.
    Light,
}

struct Candidate {
    start: u64,
    /// It has been scored up to a lull, which may have been in the middle of the phrase.
    was_cut_short: bool,
}

/// A window to score.
pub struct Window {
    pub span: Range<u64>,
    /// The voice has paused at its end.
    pub ends_in_lull: bool,
}

pub struct Lookout {
    /// Seconds of sound that may be scored for each second that passes.
    rate: f32,
    /// In samples.
    budget: f32,
    /// Oldest first.
    candidates: VecDeque<Candidate>,
    last_start: Option<u64>,
}

impl Lookout {
    pub fn new(vigilance: Vigilance) -> Self {
        let rate = match vigilance {
            Vigilance::Thorough => 2.9,
            Vigilance::Light => 1.9,
        };
        Self { rate, budget: SAVINGS, candidates: VecDeque::new(), last_start: None }
    }

    /// Lets one frame pass.
    pub fn tick(&mut self) {
        self.budget = (self.budget + self.rate * FRAME as f32).min(SAVINGS);
    }

    /// Forgets the windows that were still to be scored.
    pub fn clear(&mut self) {
        self.candidates.clear();
        self.last_start = None;
    }

    /// The start of the oldest window that is still to be scored.
    pub fn oldest(&self) -> Option<u64> {
        self.candidates.front().map(|candidate| candidate.start)
    }

    /// Notes whether a window should begin here. Call it on every frame of talk.
    pub fn watch(&mut self, sound: &Endpointer, is_voiced: bool) {
        let start = sound.oldest_needed();
        let is_due = self.last_start.is_none_or(|last| {
            start >= last + APART && sound.is_rising() || start >= last + STEP && is_voiced && self.is_rich()
        });
        if is_due {
            self.candidates.push_back(Candidate { start, was_cut_short: false });
            self.last_start = Some(start);
        }
    }

    /// Whether the reserve would be left after the windows that wait.
    fn is_rich(&self) -> bool {
        self.budget - (self.candidates.len() * (RATE + OVERHEAD)) as f32 > RESERVE
    }

    /// The next window whose sound is all there.
    pub fn next(&mut self, sound: &Endpointer, phrases: &WakePhrases) -> Option<Window> {
        let now = sound.position();
        loop {
            let Candidate { start, was_cut_short } = self.candidates.front_mut()?;
            let (span, length) = (*start..now, (now - *start) as usize);
            let voice_end = sound.last_above(*start, sound.level(span.clone(), 1.0) - DIP).unwrap_or(*start);
            let ends_in_lull = now >= voice_end + LULL;
            let holds_enough = (voice_end - *start) as usize >= phrases.shortest - PRE_ROLL / 2;
            let is_full = length >= phrases.longest && (ends_in_lull || length >= phrases.longest + GRACE);
            let is_new = !*was_cut_short || voice_end + LULL > *start + phrases.longest as u64 * 3 / 4;
            if is_full {
                self.candidates.pop_front();
            } else if ends_in_lull && holds_enough && !*was_cut_short {
                *was_cut_short = true;
                if length >= phrases.longest * 4 / 5 {
                    self.candidates.pop_front();
                }
            } else {
                return None;
            }
            if is_new && self.budget > 0.0 {
                self.budget -= (length + OVERHEAD) as f32;
                return Some(Window { span, ends_in_lull });
            }
        }
    }
}
