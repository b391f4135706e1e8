//! Data augmentation for the prominence model: short excerpts, and synthetic contrastive stress.

use fastrand::Rng;

use super::utterances::Utterance;
use crate::prominence::{Dialect, Word};
use crate::prosody::{FRAME_RATE, quantiles};

fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

impl Utterance {
    /// A few words of it, as long as a command.
    pub fn excerpt(&self, rng: &mut Rng) -> Self {
        let length = rng.usize(3..12).min(self.words.len());
        // Half of them keep the sentence's end, where pitch falls.
        let first = if rng.bool() { self.words.len() - length } else { rng.usize(..=self.words.len() - length) };
        Self {
            words: self.words[first..][..length].to_vec(),
            labels: self.labels[first..][..length].to_vec(),
            ..self.clone()
        }
    }

    /// The same with one word stressed: higher, louder and longer, and the rest after it lower and flatter.
    /// People use these cues in different measure, so each is drawn afresh and may be left out.
    pub fn with_contrast(&self, rng: &mut Rng) -> Self {
        // A Mandarin word is mostly two characters.
        let length = (1 + usize::from(rng.f32() < if self.dialect == Dialect::Mandarin { 0.75 } else { 0.1 }))
            .min(self.words.len());
        let first = rng.usize(..=self.words.len() - length);
        let stressed = first..first + length;
        let (start, end) = (
            self.words[first].start + between(rng, -0.04, 0.04),
            self.words[stressed.end - 1].end + between(rng, -0.04, 0.04),
        );
        let [usual] = quantiles(self.frames.iter().filter_map(|frame| frame.pitch), [0.3]);
        // Half of the time, this is the index of a cue that is left out.
        let omitted = rng.usize(..8);
        // The rise in semitones, the boost in dB, the share of lengthening, and how much the other words are flattened.
        let mut cues = [between(rng, 2.5, 8.0), between(rng, 2.0, 7.0), between(rng, 0.1, 0.6), between(rng, 0.0, 1.0)];
        if let Some(cue) = cues.get_mut(omitted) {
            *cue = 0.0;
        }
        let [rise, boost, stretch, flattening] = cues;
        let peak = between(rng, 0.25, 0.6);
        let is_peaked = rng.f32() < 0.7;

        let warp = |time: f32| time + stretch * (time.clamp(start, end.max(start)) - start);
        let mut frames = Vec::new();
        for (at, frame) in self.frames.iter().enumerate() {
            let (time, mut frame) = (at as f32 / FRAME_RATE, *frame);
            let along = (time - start) / (end - start).max(0.01);
            let (lift, gain, squeeze) = match along {
                ..0.0 => (0.0, 0.0, 0.4 * flattening),
                0.0..1.0 if is_peaked => (rise * (1.0 - (along - peak).abs() * 1.4), boost, 0.0),
                0.0..1.0 => (0.8 * rise, boost, 0.0),
                _ => (-2.0 * flattening, -4.0 * flattening, 0.7 * flattening),
            };
            frame.pitch = frame.pitch.map(|pitch| pitch + lift - squeeze * (pitch - usual));
            frame.energy += gain;
            frame.sonority += gain;
            frames.resize(((warp(time) * FRAME_RATE).round() as usize + 1).max(frames.len()), frame);
        }
        let words =
            self.words.iter().map(|word| Word { start: warp(word.start), end: warp(word.end), ..*word }).collect();
        let is_beside = |at: usize| at + 1 == stressed.start || at == stressed.end;
        let labels = (0..self.words.len())
            .map(|at| {
                if stressed.contains(&at) {
                    [Some(true); 3]
                } else {
                    [None, is_beside(at).then_some(false), Some(false)]
                }
            })
            .collect();
        Self { frames, words, labels, ..*self }
    }
}
