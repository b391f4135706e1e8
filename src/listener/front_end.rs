//! The acoustic front end. It keeps the last seconds of one stream: samples, voice activity and the streaming model's
//! scores, all indexed by position.
//!
//! Voice activity gates the model, to save work: it runs only around speech, a *chunk* of its own frames at a time. The
//! steps of all other sound are scored as blank.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::affect::{Embedding, SPEECH_RANGE, Timbre};
use crate::audio::{Activity, Endpointer, FRAME, RATE, millis};
use crate::speech::acoustic::{self, AcousticModel, CHUNK, Inventory, LOOK_AHEAD, LOOK_BACK, Size, Stream, Workspace};
use crate::speech::{BLANK, STEP, Scores};

/// Sound after the last voiced frame that is still encoded.
const TAIL: u64 = millis(48) as u64;
/// The same in noise, which can hide a faint word.
const NOISY_TAIL: u64 = millis(240) as u64;
/// While nobody is addressing the unit, a part of a chunk waits this long for more speech to fill it.
const CHUNK_WAIT: u64 = millis(300) as u64;
/// After this long a pause, voice activity ends and the model's state is reset.
const NEW_VOICE: u64 = millis(700) as u64;
/// The time after an onset in which a greeting and a wake phrase can be said and spotted.
const OPENING: u64 = millis(2200) as u64;
/// Speech whose peak is this many dB over the noise floor is not noisy.
const CLEAR: f32 = 28.0;
/// The window in which that peak and that floor are measured.
const NOISE_WINDOW: u64 = 4 * RATE as u64;
/// The score of every unit but the blank, in a step that the model was not run on.
const GATED_SCORE: f32 = -20.0;

thread_local! {
    /// One for all the streams that a thread works on.
    static WORKSPACE: RefCell<Workspace> = AcousticModel::shared(Size::Tiny).workspace().into();
}

/// What the model is run on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gating {
    /// All speech, and without delay when it pauses, since somebody may be waiting for the unit.
    Eager,
    /// All speech, in whole chunks where possible.
    Batched,
    /// Only speech just after an onset or a rise in level. A wake phrase must open an utterance, so it seldom comes
    /// elsewhere.
    Onsets,
}

/// The work of the acoustic model so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    /// The time that it took.
    pub time: Duration,
    /// Its multiply-adds.
    pub multiply_adds: u64,
}

/// What is known of one step besides its scores.
#[derive(Clone, Copy)]
pub struct Step {
    /// In dB below full scale.
    pub level: f32,
    /// Whether some unit fits it better than the blank.
    pub has_unit: bool,
}

/// The recent sound of one stream, and the streaming model that scores it.
pub struct FrontEnd {
    pub endpointer: Endpointer,
    stream: Stream,
    work: Work,
    /// The position of the first step that is kept.
    start: u64,
    /// The samples from `LOOK_BACK` before `start` on. The last few may not fill a frame yet.
    audio: Vec<f32>,
    scores: Scores,
    steps: Vec<Step>,
    /// The position and the embedding of each of the model's frames that was encoded.
    embeddings: VecDeque<(u64, Embedding)>,
    /// The scores of a step that the model was not run on.
    blank: Vec<f32>,
    /// The voice activity that is under way.
    pub voice: Option<Activity>,
    /// The end of the last voiced frame that the gate let through.
    voice_end: u64,
    /// The position up to which the sound of that voice is to be encoded.
    needed_to: u64,
    is_noisy: bool,
    /// The gate lets voiced frames through up to this position.
    gate_open_to: u64,
}

impl FrontEnd {
    pub fn new(inventory: Inventory) -> Self {
        let model = AcousticModel::shared(Size::Tiny);
        let units = inventory.units();
        Self {
            endpointer: Endpointer::default(),
            stream: Stream::new(model, inventory),
            work: Work::default(),
            start: 0,
            audio: vec![0.0; LOOK_BACK],
            scores: Scores::new(units),
            steps: Vec::new(),
            embeddings: VecDeque::new(),
            blank: (0..units).map(|unit| if unit == usize::from(BLANK) { 0.0 } else { GATED_SCORE }).collect(),
            voice: None,
            voice_end: 0,
            needed_to: 0,
            is_noisy: false,
            gate_open_to: 0,
        }
    }

    /// Forgets all sound, and starts the clock again.
    pub fn reset(&mut self) {
        self.stream.reset();
        self.audio.clear();
        self.audio.resize(LOOK_BACK, 0.0);
        self.scores.forget(self.steps.len());
        self.steps.clear();
        self.embeddings.clear();
        self.endpointer = Endpointer::default();
        self.voice = None;
        self.start = 0;
        self.voice_end = 0;
        self.needed_to = 0;
        self.gate_open_to = 0;
        self.is_noisy = false;
    }

    pub fn work(&self) -> Work {
        self.work
    }

    /// The end of the last whole frame.
    pub fn now(&self) -> u64 {
        self.endpointer.position()
    }

    /// The end of the last step.
    pub fn scored_to(&self) -> u64 {
        self.start + (self.steps.len() * STEP) as u64
    }

    /// The position before which no more units can appear: all is scored, or needs no scoring.
    pub fn heard_to(&self) -> u64 {
        if self.scored_to() >= self.needed_to { self.now() } else { self.scored_to() }
    }

    /// Whether noise or echo comes near enough to the latest speech to hide a faint word.
    pub fn is_noisy(&self) -> bool {
        self.is_noisy
    }

    /// Takes samples from the front of `samples`, up to the end of a frame. Returns whether that frame is whole.
    pub fn take(&mut self, samples: &mut &[f32], gating: Gating) -> bool {
        let first = self.index(self.now());
        let (own, later) = samples.split_at(samples.len().min(first + FRAME - self.audio.len()));
        self.audio.extend_from_slice(own);
        *samples = later;
        let Ok(frame) = self.audio[first..].try_into() else { return false };
        let was_quiet = self.voice.is_none();
        self.voice = self.endpointer.push(frame);
        self.update_gate(gating, was_quiet);
        self.encode(if gating == Gating::Eager { 0 } else { CHUNK_WAIT });
        self.describe_new_steps();
        true
    }

    /// Works out from the latest frame's voice activity how far the sound is to be encoded.
    fn update_gate(&mut self, gating: Gating, was_quiet: bool) {
        let now = self.now();
        match self.voice {
            Some(voice) if voice.voice_end == now => {
                if gating != Gating::Onsets || was_quiet || self.endpointer.is_rising() {
                    self.gate_open_to = now + OPENING;
                }
                if now <= self.gate_open_to {
                    self.voice_end = now;
                    self.needed_to = now + TAIL;
                }
            }
            Some(_) if now == self.voice_end + 2 * FRAME as u64 => self.begin_pause(),
            // In a stream that began with speech, the noise floor cannot be measured until the first pause.
            Some(_)
                if self.is_noisy && now < self.needed_to && self.peak_over_floor(0.0, now - FRAME as u64) >= CLEAR =>
            {
                self.is_noisy = false;
                self.needed_to = now.max(self.voice_end + TAIL);
            }
            Some(voice) if now >= voice.voice_end + NEW_VOICE => self.endpointer.close(),
            _ => {}
        }
    }

    /// The recent peak over the noise floor, in dB. The floor is the `share` quantile of the levels since `start`.
    fn peak_over_floor(&self, share: f32, start: u64) -> f32 {
        let now = self.now();
        self.endpointer.peak(now.saturating_sub(NOISE_WINDOW)..now) - self.endpointer.level(start..now, share)
    }

    fn begin_pause(&mut self) {
        self.is_noisy = self.peak_over_floor(0.1, self.now().saturating_sub(NOISE_WINDOW)) < CLEAR;
        self.needed_to = self.voice_end + if self.is_noisy { NOISY_TAIL } else { TAIL };
    }

    /// Encodes a chunk once it is whole, or `wait` samples after a part of one. Sound with no speech near it is
    /// scored as blank.
    fn encode(&mut self, wait: u64) {
        let (now, from) = (self.now(), self.scored_to());
        let frames = (self.needed_to.saturating_sub(from) as usize).div_ceil(acoustic::FRAME).min(CHUNK);
        let end = from + (frames * acoustic::FRAME) as u64;
        if frames == 0 {
            if self.voice.is_none() && now < self.voice_end + NEW_VOICE + 2 * FRAME as u64 {
                self.stream.reset();
            }
            let steps = self.endpointer.earliest_start().saturating_sub(from) as usize / STEP;
            for _ in 0..steps {
                self.scores.push(&self.blank);
            }
        } else if now >= end + LOOK_AHEAD as u64 + if frames < CHUNK { wait } else { 0 } {
            let began = Instant::now();
            let chunk = self.index(from) - LOOK_BACK..self.index(end) + LOOK_AHEAD;
            WORKSPACE.with_borrow_mut(|workspace| {
                let before = workspace.multiply_adds();
                self.stream.encode(&self.audio[chunk], workspace, &mut self.scores);
                let rows = workspace.embeddings().as_chunks().0.iter().copied();
                self.embeddings.extend((from..).step_by(acoustic::FRAME).zip(rows));
                self.work.multiply_adds += workspace.multiply_adds() - before;
            });
            self.work.time += began.elapsed();
        }
    }

    /// Adds a [`Step`] for each new row of scores. A unit confirms to the endpointer that there is speech.
    fn describe_new_steps(&mut self) {
        for step in self.steps.len()..self.scores.steps() {
            let start = self.start + (step * STEP) as u64;
            let level = self.endpointer.peak(start..start + STEP as u64);
            let has_unit = self.scores.row(step)[usize::from(BLANK)] < 0.0;
            self.steps.push(Step { level, has_unit });
            if has_unit {
                self.endpointer.confirm(start);
            }
        }
    }

    /// Where `position` is in `audio`.
    fn index(&self, position: u64) -> usize {
        LOOK_BACK + (position - self.start) as usize
    }

    /// As much of `span` as is kept.
    fn kept(&self, span: Range<u64>, end: u64) -> Range<u64> {
        let start = span.start.clamp(self.start, end);
        start..span.end.clamp(start, end)
    }

    /// The samples of as much of `span` as is kept.
    pub fn sound(&self, span: Range<u64>) -> &[f32] {
        let span = self.kept(span, self.now());
        &self.audio[self.index(span.start)..self.index(span.end)]
    }

    /// The steps of as much of `span` as is kept and scored, each with its position and its scores.
    pub fn steps(&self, span: Range<u64>) -> impl DoubleEndedIterator<Item = (u64, Step, &[f32])> + Clone {
        let span = self.kept(span, self.scored_to());
        let [first, end] = [span.start, span.end].map(|position| (position - self.start) as usize / STEP);
        (first..end).map(|step| (self.start + (step * STEP) as u64, self.steps[step], self.scores.row(step)))
    }

    /// A copy of the scores of those steps.
    pub fn scores(&self, span: Range<u64>) -> Scores {
        let mut scores = Scores::new(self.blank.len());
        self.steps(span).for_each(|(.., row)| scores.push(row));
        scores
    }

    /// How the voice sounds in `span`.
    pub fn timbre(&self, span: Range<u64>) -> Timbre {
        let span = self.kept(span, self.scored_to());
        let least = self.endpointer.peak(span.clone()) - SPEECH_RANGE;
        let is_speech = |at: u64| span.contains(&at) && self.endpointer.peak(at..at + acoustic::FRAME as u64) > least;
        Timbre::of(self.embeddings.iter().filter(|(at, _)| is_speech(*at)).map(|(_, embedding)| embedding))
    }

    /// Lets go of what came before `position`.
    pub fn forget_before(&mut self, position: u64) {
        let steps = (position.min(self.scored_to()).saturating_sub(self.start)) as usize / STEP;
        // A few steps at a time would move all the rest too often.
        if steps * STEP >= millis(500) {
            self.audio.drain(..steps * STEP);
            self.scores.forget(steps);
            self.steps.drain(..steps);
            self.start += (steps * STEP) as u64;
            self.embeddings.drain(..self.embeddings.partition_point(|(at, _)| *at < self.start));
        }
    }
}

/// The timbre of a whole recording, as the front end would measure it.
#[cfg(feature = "train")]
pub fn timbre_of(samples: &[f32]) -> Timbre {
    let (mut front_end, padded) = (FrontEnd::new(Inventory::English), [samples, &[0.0; RATE / 2]].concat());
    let mut rest = &padded[..];
    while !rest.is_empty() {
        front_end.take(&mut rest, Gating::Eager);
    }
    front_end.timbre(0..front_end.now())
}
