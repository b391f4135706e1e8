//! Voice activity and loudness: when speech starts and when it pauses.

use std::collections::VecDeque;
use std::ops::Range;

use earshot::Detector;

use super::{MAX_UTTERANCE, RATE, millis};

/// Samples that are judged at a time (16 ms).
pub const FRAME: usize = 256;
/// Sound kept from before the detector is sure, so that no first consonant is lost.
pub const PRE_ROLL: usize = millis(320);
/// Detector scores at which speech starts, and at which it goes on.
const ONSET: f32 = 0.6;
const SUSTAIN: f32 = 0.5;
/// The score for both, in noise that has passed for speech.
const WARY: f32 = 0.78;
/// Sound within this many dB of the voice goes on at a lower score: the detector misses weak syllables in noise.
const NEAR_VOICE: f32 = 14.0;
const SUSTAIN_NEAR_VOICE: f32 = 0.3;
/// Sound this many dB under the voice has ended, although the detector's score falls only 0.1 s later.
const DIED_AWAY: f32 = 30.0;
/// The voice's level is forgotten at this many dB a frame.
const VOICE_DECAY: f32 = 0.02;
/// Sound under this many dB over the floor is not worth the detector's time.
const OVER_FLOOR: f32 = 3.0;
/// The floor rises by this many dB a frame, until quieter sound comes.
const FLOOR_RISE: f32 = 0.05;
/// Voiced frames in a row that start speech. Fewer are a click.
const ONSET_FRAMES: usize = 4;
/// Voiced frames in a row that end a pause.
const RESUME_FRAMES: usize = 2;

/// The detector misses quiet speech, so sound is raised toward this peak, by at most this factor.
const TARGET_PEAK: f32 = 0.3;
const MAX_GAIN: f32 = 30.0;
/// What is left of a peak after one frame: it halves in about 2 s.
const PEAK_DECAY: f32 = 0.995;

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
    is_voiced: bool,
}

/// Follows a stream frame by frame. How long a pause ends an utterance is for its owner to say.
pub struct Endpointer {
    /// Set it while what passes for speech proves to hold none.
    pub is_wary: bool,
    detector: Box<Detector>,
    peak: f32,
    power: f32,
    /// The level of the quietest sound lately, in dB.
    floor: f32,
    /// The level of the loudest sure speech lately, in dB.
    voice_level: f32,
    history: VecDeque<Judged>,
    position: u64,
    voiced_run: usize,
    activity: Option<Activity>,
}

impl Default for Endpointer {
    fn default() -> Self {
        Self {
            detector: Detector::default_boxed(),
            is_wary: false,
            peak: 0.0,
            power: 0.0,
            floor: 0.0,
            voice_level: SILENCE,
            history: VecDeque::with_capacity(HISTORY),
            position: 0,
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
        self.peak = frame.iter().fold(self.peak * PEAK_DECAY, |peak, sample| sample.abs().max(peak));
        self.position += FRAME as u64;
        self.power = 0.5 * self.power + 0.5 * frame.iter().map(|sample| sample * sample).sum::<f32>() / FRAME as f32;
        let level = (10.0 * self.power.log10()).max(SILENCE);
        // A recording may begin in the middle of a word, so its first frame is no floor.
        self.floor =
            if self.position == FRAME as u64 { level - NEAR_VOICE } else { (self.floor + FLOOR_RISE).min(level) };
        let is_faint = self.activity.is_none() && level < self.floor + OVER_FLOOR;
        let gain = (TARGET_PEAK / self.peak).clamp(1.0, MAX_GAIN);
        let score = if is_faint { 0.0 } else { self.detector.predict_f32(&frame.map(|sample| sample * gain)) };
        let is_voiced = match self.activity {
            Some(_) if level < self.voice_level - DIED_AWAY => false,
            _ if self.is_wary => score >= WARY,
            Some(_) if level > self.voice_level - NEAR_VOICE => score >= SUSTAIN_NEAR_VOICE,
            Some(_) => score >= SUSTAIN,
            None => score >= ONSET,
        };
        self.voice_level = (self.voice_level - VOICE_DECAY).max(if score >= ONSET { level } else { SILENCE });
        self.voiced_run = if is_voiced { self.voiced_run + 1 } else { 0 };
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Judged { level, is_voiced: self.voiced_run >= RESUME_FRAMES });
        match &mut self.activity {
            Some(activity) if self.voiced_run >= RESUME_FRAMES => activity.voice_end = self.position,
            None if self.voiced_run >= ONSET_FRAMES => {
                self.activity =
                    Some(Activity { start: self.position.saturating_sub(PRE_ROLL as u64), voice_end: self.position })
            }
            _ => {}
        }
        self.activity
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
