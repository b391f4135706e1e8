//! Voice activity and loudness: when speech starts and when it pauses.

use std::collections::VecDeque;
use std::ops::Range;

use super::voicing::Voicing;
use super::{MAX_UTTERANCE, RATE, millis};

/// Samples that are judged at a time (16 ms).
pub const FRAME: usize = 256;
/// Sound kept from before the first frame of speech, so that no first consonant is lost.
pub const PRE_ROLL: usize = millis(320);
/// The probability at which sound is surely speech. Clatter seldom reaches it, and a vowel seldom fails to.
const SURE: f32 = 0.9;
/// Sound with this probability is speech for so long before and after sure speech.
const LIKELY: f32 = 0.5;
const REACH: u64 = millis(700) as u64;
/// Sound this many dB under the voice has ended, although the detector's score falls only 0.1 s later.
const DIED_AWAY: f32 = 30.0;
/// The voice's level is forgotten at this many dB a frame.
const VOICE_DECAY: f32 = 0.02;
/// Voiced frames in a row that start speech. Fewer are a click.
const ONSET_FRAMES: usize = 3;
/// After so many likely frames in a row, speech starts at this probability. A voice across a room may never be sure,
/// and clatter is over sooner.
const SUSTAINED_FRAMES: usize = 20;
const NEARLY_SURE: f32 = 0.8;
/// Voiced frames in a row that end a pause.
const RESUME_FRAMES: usize = 2;

/// Frames whose loudness is kept: the longest utterance, and the room before it.
const HISTORY: usize = (MAX_UTTERANCE + 6 * RATE) / FRAME;
/// A voice rises where it is this many dB over all the sound between so many samples ago.
const RISE: f32 = 6.0;
const BEFORE_RISE: [usize; 2] = [millis(450), millis(100)];
/// The level of digital silence, in dB below full scale.
const SILENCE: f32 = -100.0;

/// A stretch of speech that has not been declared over. Positions are samples since the start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Activity {
    /// Where it starts, pre-roll included.
    pub start: u64,
    /// The end of its last voiced frame.
    pub voice_end: u64,
}

#[derive(Clone, Copy)]
struct Judged {
    /// In dB below full scale, over about 50 ms.
    level: f32,
    is_likely: bool,
    is_voiced: bool,
}

/// Follows a stream frame by frame. How long a pause ends an utterance is for its owner to say.
pub struct Endpointer {
    voicing: Voicing,
    power: f32,
    /// The level of the loudest sure speech lately, in dB.
    voice_level: f32,
    history: VecDeque<Judged>,
    position: u64,
    /// The end of the last frame that was surely speech.
    sure_end: u64,
    likely_run: usize,
    voiced_run: usize,
    activity: Option<Activity>,
}

impl Default for Endpointer {
    fn default() -> Self {
        Self {
            voicing: Voicing::default(),
            power: 0.0,
            voice_level: SILENCE,
            history: VecDeque::with_capacity(HISTORY),
            position: 0,
            sure_end: 0,
            likely_run: 0,
            voiced_run: 0,
            activity: None,
        }
    }
}

impl Endpointer {
    /// Takes the next frame, and returns the speech that is under way.
    pub fn push(&mut self, frame: &[f32; FRAME]) -> Option<Activity> {
        let offset = frame.iter().sum::<f32>() / FRAME as f32;
        let frame = frame.map(|sample| sample - offset);
        self.position += FRAME as u64;
        self.power = 0.5 * self.power + 0.5 * frame.iter().map(|sample| sample * sample).sum::<f32>() / FRAME as f32;
        let level = (10.0 * self.power.log10()).max(SILENCE);
        let score = self.voicing.push(&frame);
        self.likely_run = if score >= LIKELY { self.likely_run + 1 } else { 0 };
        let is_sustained = self.activity.is_none() && self.likely_run >= SUSTAINED_FRAMES && score >= NEARLY_SURE;
        let is_sure = score >= SURE || is_sustained;
        let is_voiced = match self.activity {
            Some(_) if level < self.voice_level - DIED_AWAY => false,
            Some(_) if self.position <= self.sure_end + REACH => score >= LIKELY,
            _ => is_sure,
        };
        self.voice_level = (self.voice_level - VOICE_DECAY).max(if is_sure { level } else { SILENCE });
        self.sure_end = if is_sure { self.position } else { self.sure_end };
        self.voiced_run = if is_voiced { self.voiced_run + 1 } else { 0 };
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Judged {
            level,
            is_likely: score >= LIKELY,
            is_voiced: self.voiced_run >= RESUME_FRAMES,
        });
        match &mut self.activity {
            Some(activity) if self.voiced_run >= RESUME_FRAMES => activity.voice_end = self.position,
            None if self.voiced_run >= ONSET_FRAMES => {
                self.activity = Some(Activity { start: self.earliest_start(), voice_end: self.position })
            }
            _ => {}
        }
        self.activity
    }

    /// No speech that is still to be found starts before this position.
    pub fn earliest_start(&self) -> u64 {
        let lead_in = self.frames(self.position.saturating_sub(REACH)..self.position).filter(|(_, one)| one.is_likely);
        lead_in.last().map_or(self.position, |(end, _)| end).saturating_sub(PRE_ROLL as u64)
    }

    /// There was speech at `position`, whatever the detector made of it.
    pub fn confirm(&mut self, position: u64) {
        self.sure_end = self.sure_end.max(position);
    }

    /// Declares the speech over.
    pub fn close(&mut self) {
        self.activity = None;
    }

    /// Samples taken so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The frames of `span`, the latest first, each with the position of its end.
    fn frames(&self, span: Range<u64>) -> impl Iterator<Item = (u64, Judged)> {
        let ends = (0..).map_while(|back: u64| self.position.checked_sub(back * FRAME as u64));
        let all = ends.zip(self.history.iter().rev().copied());
        all.skip_while(move |(end, _)| *end > span.end).take_while(move |(end, _)| *end > span.start)
    }

    /// The level that this share of the frames of `span` stay under, in dB.
    pub fn level(&self, span: Range<u64>, share: f32) -> f32 {
        let mut levels = [0.0; HISTORY];
        let count = levels.iter_mut().zip(self.frames(span)).map(|(slot, (_, frame))| *slot = frame.level).count();
        match count {
            0 => SILENCE,
            _ => *levels[..count].select_nth_unstable_by(((count - 1) as f32 * share) as usize, f32::total_cmp).1,
        }
    }

    /// The level of the loudest voiced frame of `span`, in dB.
    pub fn voiced_peak(&self, span: Range<u64>) -> f32 {
        self.frames(span).filter(|(_, frame)| frame.is_voiced).map(|(_, frame)| frame.level).fold(SILENCE, f32::max)
    }

    /// The level of the loudest frame of `span`, in dB.
    pub fn peak(&self, span: Range<u64>) -> f32 {
        self.frames(span).map(|(_, frame)| frame.level).fold(SILENCE, f32::max)
    }

    /// Whether the last frame rises over what came before it: after a pause, or over other talk.
    pub fn is_rising(&self) -> bool {
        let [first, last] = BEFORE_RISE.map(|samples| self.position.saturating_sub(samples as u64));
        self.history.back().is_some_and(|now| now.level > self.peak(first..last) + RISE)
    }

    /// The end of the last frame of `span` that is louder than `level`.
    pub fn last_above(&self, span: Range<u64>, level: f32) -> Option<u64> {
        self.frames(span).find(|(_, frame)| frame.level > level).map(|(end, _)| end)
    }
}
