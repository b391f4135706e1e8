//! Endpointing: finds where speech starts and pauses, and keeps each frame's level.
//!
//! The voice activity detector gives each frame a probability of speech, which is thresholded with hysteresis. A frame
//! is *sure* above a high threshold, and *likely* above a low one. It counts as *voiced* if it is sure, or if it is
//! likely and soon after a sure one. Positions are samples since the start of the stream, and levels are in dBFS.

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
/// The probability at which sound counts as speech if it is near sure speech.
const LIKELY: f32 = 0.5;
/// How near that is, in samples, both before and after the sure speech.
const HANGOVER: u64 = millis(700) as u64;
/// A frame this many dB under the voice's level is not speech. This ends speech 0.1 s sooner than the detector does.
const SPEECH_RANGE_DB: f32 = 30.0;
/// The voice's level is forgotten at this many dB a frame.
const VOICE_DECAY: f32 = 0.02;
/// Voiced frames in a row that start speech. Fewer are a click.
const ONSET_FRAMES: usize = 3;
/// After this many likely frames in a row, [`NEARLY_SURE`] is enough to start speech. A voice across a room may never
/// reach [`SURE`], and clatter does not last this long.
const SUSTAINED_FRAMES: usize = 20;
const NEARLY_SURE: f32 = 0.8;
/// Voiced frames in a row that end a pause.
const RESUME_FRAMES: usize = 2;

/// Frames whose level is kept: the longest utterance, and 6 s of background before it.
const HISTORY: usize = (MAX_UTTERANCE + 6 * RATE) / FRAME;
/// A frame is *rising* if it is this many dB louder than every frame of the reference span.
const RISE_DB: f32 = 6.0;
/// The start and the end of that span, in samples before the present.
const BEFORE_RISE: [usize; 2] = [millis(450), millis(100)];
/// The level of digital silence, in dB below full scale.
const SILENCE: f32 = -100.0;

/// A stretch of speech that is under way, until [`Endpointer::close`]. Positions are samples since the start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Activity {
    /// Where it starts, pre-roll included.
    pub start: u64,
    /// The end of its last voiced frame.
    pub voice_end: u64,
}

/// What is remembered of one frame.
#[derive(Clone, Copy)]
struct FrameRecord {
    /// In dB below full scale, over about 50 ms.
    level: f32,
    is_likely: bool,
    is_voiced: bool,
}

/// Follows a stream frame by frame, and reports the speech in it. The caller decides how long a pause ends an
/// utterance, and then calls [`close`](Self::close).
///
/// ```
/// use sayso::audio::{Endpointer, FRAME, recordings};
///
/// let mut endpointer = Endpointer::default();
/// assert_eq!(endpointer.push(&[0.0; FRAME]), None);
///
/// let command = recordings::commands().next().unwrap();
/// let (frames, _) = command.as_chunks::<FRAME>();
/// let speech = frames.iter().find_map(|frame| endpointer.push(frame)).unwrap();
/// assert!(speech.start < speech.voice_end);
/// ```
pub struct Endpointer {
    voicing: Voicing,
    /// The smoothed mean square of the samples.
    power: f32,
    /// The level of the loudest sure speech lately, in dB.
    voice_level: f32,
    history: VecDeque<FrameRecord>,
    position: u64,
    /// The end of the last frame that was surely speech.
    sure_end: u64,
    /// Likely frames in a row, up to the latest.
    likely_run: usize,
    /// Voiced frames in a row, up to the latest.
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
        let dc_offset = frame.iter().sum::<f32>() / FRAME as f32;
        let frame = frame.map(|sample| sample - dc_offset);
        self.position += FRAME as u64;
        self.power = 0.5 * self.power + 0.5 * frame.iter().map(|sample| sample * sample).sum::<f32>() / FRAME as f32;
        let level = (10.0 * self.power.log10()).max(SILENCE);
        let probability = self.voicing.push(&frame);
        self.likely_run = if probability >= LIKELY { self.likely_run + 1 } else { 0 };
        let is_sustained = self.activity.is_none() && self.likely_run >= SUSTAINED_FRAMES && probability >= NEARLY_SURE;
        let is_sure = probability >= SURE || is_sustained;
        let is_voiced = match self.activity {
            Some(_) if level < self.voice_level - SPEECH_RANGE_DB => false,
            Some(_) if self.position <= self.sure_end + HANGOVER => probability >= LIKELY,
            _ => is_sure,
        };
        self.voice_level = (self.voice_level - VOICE_DECAY).max(if is_sure { level } else { SILENCE });
        if is_sure {
            self.sure_end = self.position;
        }
        self.voiced_run = if is_voiced { self.voiced_run + 1 } else { 0 };
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(FrameRecord {
            level,
            is_likely: probability >= LIKELY,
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
        let lead_in =
            self.frames(self.position.saturating_sub(HANGOVER)..self.position).filter(|(_, one)| one.is_likely);
        lead_in.last().map_or(self.position, |(end, _)| end).saturating_sub(PRE_ROLL as u64)
    }

    /// Marks `position` as sure speech, whatever the detector said of it.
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
    fn frames(&self, span: Range<u64>) -> impl Iterator<Item = (u64, FrameRecord)> {
        let ends = (0..).map_while(|back: u64| self.position.checked_sub(back * FRAME as u64));
        let all = ends.zip(self.history.iter().rev().copied());
        all.skip_while(move |(end, _)| *end > span.end).take_while(move |(end, _)| *end > span.start)
    }

    /// A quantile of the levels in `span`, in dB: the level that `share` (0 to 1) of its frames stay under.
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

    /// Whether the last frame is clearly louder than the sound just before it, as when a voice starts after a pause or
    /// over other talk.
    pub fn is_rising(&self) -> bool {
        let [first, last] = BEFORE_RISE.map(|samples| self.position.saturating_sub(samples as u64));
        self.history.back().is_some_and(|now| now.level > self.peak(first..last) + RISE_DB)
    }

    /// The end of the last frame of `span` that is louder than `level`.
    pub fn last_above(&self, span: Range<u64>, level: f32) -> Option<u64> {
        self.frames(span).find(|(_, frame)| frame.level > level).map(|(end, _)| end)
    }
}
