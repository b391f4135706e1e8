//! Voice activity: when speech starts, and how long it has paused.

use earshot::Detector;

use super::millis;

/// Samples that are judged at a time (16 ms).
pub const FRAME: usize = 256;
/// Sound kept from before the detector is sure, so that no first consonant is lost.
const PRE_ROLL: usize = millis(400);
/// Detector scores at which speech starts, and at which it goes on.
const ONSET: f32 = 0.6;
const SUSTAIN: f32 = 0.5;
/// Voiced frames in a row that start speech. Fewer are a click.
const ONSET_FRAMES: usize = 4;
/// Voiced frames in a row that end a pause.
const RESUME_FRAMES: usize = 2;

/// The detector misses quiet speech, so sound is raised toward this peak, by at most this factor.
const TARGET_PEAK: f32 = 0.3;
const MAX_GAIN: f32 = 10.0;
/// What is left of a peak after one frame: it halves in about 2 s.
const PEAK_DECAY: f32 = 0.995;

/// A stretch of speech that has not been declared over. Positions are samples since the start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Activity {
    /// Where it starts, pre-roll included.
    pub start: u64,
    /// The end of its last voiced frame.
    pub voice_end: u64,
}

/// Follows a stream frame by frame. How long a pause ends an utterance is for its owner to say.
pub struct Endpointer {
    detector: Box<Detector>,
    peak: f32,
    position: u64,
    /// No pre-roll reaches back before this.
    earliest: u64,
    voiced_run: usize,
    activity: Option<Activity>,
}

impl Default for Endpointer {
    fn default() -> Self {
        Self { detector: Detector::default_boxed(), peak: 0.0, position: 0, earliest: 0, voiced_run: 0, activity: None }
    }
}

impl Endpointer {
    /// Takes the next frame, and returns the speech that is under way.
    pub fn push(&mut self, frame: &[f32; FRAME]) -> Option<Activity> {
        self.peak = frame.iter().fold(self.peak * PEAK_DECAY, |peak, sample| sample.abs().max(peak));
        let gain = (TARGET_PEAK / self.peak).clamp(1.0, MAX_GAIN);
        let score = self.detector.predict_f32(&frame.map(|sample| sample * gain));
        self.position += FRAME as u64;
        let is_voiced = score >= if self.activity.is_some() { SUSTAIN } else { ONSET };
        self.voiced_run = if is_voiced { self.voiced_run + 1 } else { 0 };
        match &mut self.activity {
            Some(activity) if self.voiced_run >= RESUME_FRAMES => activity.voice_end = self.position,
            None if self.voiced_run >= ONSET_FRAMES => {
                self.activity = Some(Activity { start: self.oldest_needed(), voice_end: self.position })
            }
            _ => {}
        }
        self.activity
    }

    /// Declares the speech over.
    pub fn close(&mut self) {
        self.earliest = self.activity.take().map_or(self.earliest, |activity| activity.voice_end);
    }

    /// Samples taken so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The earliest sample that speech starting now would include.
    pub fn oldest_needed(&self) -> u64 {
        self.position.saturating_sub((PRE_ROLL + ONSET_FRAMES * FRAME) as u64).max(self.earliest)
    }
}
