//! The corpus as tracks and timed, labelled words, and contrastive stress made from them.

use std::sync::Arc;

use fastrand::Rng;

use super::TrainError;
use super::corpus::{Clip, Split};
use crate::audio::MAX_UTTERANCE;
use crate::home::Home;
use crate::listener::describe_words;
use crate::prominence::{Dialect, Word};
use crate::prosody::{FRAME_RATE, Frame, Tracker, quantiles};
use crate::recognition::{Method, Recogniser};
use crate::speech::acoustic::{AcousticModel, Size, Stream};

/// Focus, emphasis and contrast, where known.
pub type Labels = [Option<bool>; 3];

#[derive(Clone)]
pub struct Utterance {
    pub frames: Vec<Frame>,
    pub words: Vec<Word>,
    pub labels: Vec<Labels>,
    pub dialect: Dialect,
    pub is_command: bool,
    pub split: Split,
}

/// The words of a clip, as the listener would time them. `None` for a clip whose words do not matter, or do not fit.
fn timed_words(clip: &Clip, recogniser: &Recogniser) -> Result<Option<Vec<Word>>, TrainError> {
    let samples = if clip.prominence.is_empty() && clip.want.is_none() { Vec::new() } else { clip.samples()? };
    if !(1..=MAX_UTTERANCE).contains(&samples.len()) {
        return Ok(None);
    }
    let (model, home) = (AcousticModel::shared(Size::Tiny), &recogniser.home);
    let scores = Stream::new(Arc::clone(&model), home.language.inventory()).hear(&samples, &mut model.workspace());
    let terms =
        clip.transcript().map_or_else(|| recogniser.search(&scores).swap_remove(0), |text| vec![text.to_owned()]);
    Ok(recogniser.align(&terms, &scores).map(|words| describe_words(home, &recogniser.spotter.segment(&words))))
}

pub fn load(clips: &[Clip]) -> Result<Vec<Utterance>, TrainError> {
    let recognisers = ["en", "zh"].map(|language| Recogniser::new(Arc::new(Home::example(language)), Method::OneBest));
    let (mut tracker, mut utterances) = (Tracker::default(), Vec::new());
    for clip in clips {
        let is_mandarin = clip.language() == "zh";
        let (dialect, words, labels): (_, Vec<Word>, Vec<Labels>) =
            match (&clip.syllables, timed_words(clip, &recognisers[usize::from(is_mandarin)])?) {
                // There are only ten German sentences, so their text is kept from the model.
                (Some(syllables), _) => {
                    let word = |(start, end, ..): &(f32, f32, String, f32)| Word {
                        start: *start,
                        end: *end,
                        phones: 2,
                        ..Word::default()
                    };
                    (
                        Dialect::German,
                        syllables.iter().map(word).collect(),
                        syllables.iter().map(|syllable| [None, Some(syllable.3 >= 1.5), None]).collect(),
                    )
                }
                (_, Some(words)) => {
                    let labels = match clip.want {
                        // Model-labelled: in a command, every word that is not grammar is a focus.
                        Some(_) => words.iter().map(|word| [Some(!word.is_grammar), None, Some(false)]).collect(),
                        None => clip
                            .prominence
                            .iter()
                            .map(|label| [label.map(|label| label >= 1), label.map(|label| label == 2), Some(false)])
                            .collect(),
                    };
                    (if is_mandarin { Dialect::Mandarin } else { Dialect::English }, words, labels)
                }
                _ => continue,
            };
        if !words.is_empty() && words.len() == labels.len() {
            let frames = tracker.track(&clip.samples()?).to_vec();
            utterances.push(Utterance {
                frames,
                words,
                labels,
                dialect,
                is_command: clip.want.is_some(),
                split: clip.split,
            });
        }
    }
    Ok(utterances)
}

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
    /// People use these means in different measure, so each is drawn afresh and may be left out.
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
        let spared = rng.usize(..8);
        let mut means =
            [between(rng, 2.5, 8.0), between(rng, 2.0, 7.0), between(rng, 0.1, 0.6), between(rng, 0.0, 1.0)];
        means.get_mut(spared).into_iter().for_each(|left_out| *left_out = 0.0);
        let ([rise, boost, stretch, flattening], peak, is_hat) = (means, between(rng, 0.25, 0.6), rng.f32() < 0.7);

        let warp = |time: f32| time + stretch * (time.clamp(start, end.max(start)) - start);
        let mut frames = Vec::new();
        for (at, frame) in self.frames.iter().enumerate() {
            let (time, mut frame) = (at as f32 / FRAME_RATE, *frame);
            let along = (time - start) / (end - start).max(0.01);
            let (lift, gain, squeeze) = match along {
                ..0.0 => (0.0, 0.0, 0.4 * flattening),
                0.0..1.0 if is_hat => (rise * (1.0 - (along - peak).abs() * 1.4), boost, 0.0),
                0.0..1.0 => (0.8 * rise, boost, 0.0),
                _ => (-2.0 * flattening, -4.0 * flattening, 0.7 * flattening),
            };
            frame.pitch = frame.pitch.map(|pitch| pitch + lift - squeeze * (pitch - usual));
            (frame.energy, frame.sonority) = (frame.energy + gain, frame.sonority + gain);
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
