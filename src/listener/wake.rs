//! The wake phrase, as a keyword score on the streaming model's units.

use std::ops::Range;

use super::ear::Ear;
use super::lead::Greetings;
use crate::audio::{millis, seconds};
use crate::knob;
use crate::language::{Dictionary, Language};
use crate::speech::acoustic::{AcousticModel, Size, Stream, Workspace};
use crate::speech::search::{Chain, KeywordScore, Pronunciation};
use crate::speech::STEP;

/// The most steps that a phrase may take for each of its units.
const SLOWEST: usize = 12;
/// A score is a peak once this long has passed without a better one.
const SETTLING: u64 = millis(100) as u64;
/// Sound before the phrase's first unit, and after its last, that the larger model is given.
const BEFORE: u64 = millis(240) as u64;
const AFTER: u64 = millis(200) as u64;

/// How hard talk is searched for the wake phrase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Vigilance {
    /// A larger model judges whatever sounds a little like the phrase. That finds it in noise and while others talk.
    #[default]
    Thorough,
    /// For the smallest boards: the streaming model alone judges it, and Whisper is asked about fewer commands.
    Light,
}

/// A wake phrase that has addressed the unit.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// Its index.
    pub phrase: usize,
    /// From its first unit, or that of a greeting before it, to the end of its last.
    pub span: Range<u64>,
    /// Its peak level, in dB.
    pub level: f32,
}

struct Phrase {
    chain: Chain,
    greeted: Greetings,
    units: usize,
    keyword: KeywordScore,
    /// The best score of a peak that is under way, and where the phrase would be.
    peak: Option<(f32, Range<u64>)>,
}

/// Watches one stream for the phrases that address the unit.
pub struct WakeDetector {
    phrases: Vec<Phrase>,
    /// The larger acoustic model.
    judge: Option<(Stream, Workspace)>,
    watched_to: u64,
}

impl WakeDetector {
    pub fn new(phrases: &[String], language: &Language, vigilance: Vigilance) -> Self {
        let mut dictionary = Dictionary::new(language);
        let phrase = |text: &String| {
            let ways: Vec<Pronunciation> = dictionary.phrase(&language.fold(text));
            let (chain, units) = (Chain::new(std::slice::from_ref(&ways)), ways.first().map_or(0, Vec::len));
            let (keyword, greeted) = (KeywordScore::new(&chain), Greetings::before(ways, language, &mut dictionary));
            Phrase { chain, greeted, units, keyword, peak: None }
        };
        let judge = (vigilance == Vigilance::Thorough && !phrases.is_empty()).then(|| {
            let model = AcousticModel::shared(Size::Base);
            let workspace = model.workspace();
            (Stream::new(model, language.inventory()), workspace)
        });
        Self { phrases: phrases.iter().map(phrase).collect(), judge, watched_to: 0 }
    }

    /// Forgets what it has seen, and goes on from the step at `position`.
    pub fn reset(&mut self, position: u64) {
        self.watched_to = position;
        for phrase in &mut self.phrases {
            (phrase.keyword, phrase.peak) = (KeywordScore::new(&phrase.chain), None);
        }
    }

    pub fn multiply_adds(&self) -> u64 {
        self.judge.as_ref().map_or(0, |(_, workspace)| workspace.multiply_adds())
    }

    /// Takes the ear's new steps, up to the first call among them. Nothing before `earliest` is a part of one.
    pub fn watch(&mut self, ear: &Ear, earliest: u64) -> Option<Call> {
        for (position, _, scores) in ear.steps(self.watched_to..ear.scored_to()) {
            self.watched_to = position + STEP as u64;
            for index in 0..self.phrases.len() {
                let phrase = &mut self.phrases[index];
                let (total, steps) = phrase.keyword.step(&phrase.chain, scores);
                let score = total / phrase.units as f32;
                if score > phrase.peak.as_ref().map_or(-knob("WLOOK", 2.5), |(best, _)| *best) && steps <= SLOWEST * phrase.units {
                    phrase.peak = Some((score, self.watched_to - (steps * STEP) as u64..self.watched_to));
                }
                if let Some((score, span)) = phrase.peak.take_if(|(_, span)| position >= span.end + SETTLING) {
                    phrase.keyword = KeywordScore::new(&phrase.chain);
                    if let Some(call) = self.judge(ear, index, score, span, earliest) {
                        return Some(call);
                    }
                }
            }
        }
        None
    }

    /// `score` is the streaming model's, for each unit of the phrase.
    fn judge(&mut self, ear: &Ear, index: usize, score: f32, span: Range<u64>, earliest: u64) -> Option<Call> {
        let (phrase, level) = (&self.phrases[index], ear.endpointer.peak(span.clone()));
        let start = phrase.greeted.opening(ear, span.clone(), score * phrase.units as f32, earliest);
        let is_call = if let Some((stream, workspace)) = self.judge.as_mut().filter(|_| score < -knob("WSURE", 0.0) && (start.is_some() || knob("WALL", 0.0) > 0.0)) {
            let scores = stream.hear(ear.sound(span.start.saturating_sub(BEFORE)..span.end + AFTER), workspace);
            let mut keyword = KeywordScore::new(&phrase.chain);
            let best = scores.rows().map(|row| keyword.step(&phrase.chain, row).0).fold(f32::MIN, f32::max);
            let second = best / phrase.units as f32;
            let rise = level - ear.endpointer.peak(span.start.saturating_sub(32000)..span.start.saturating_sub(1600));
            tracing::debug!(at = seconds(span.start), score, second, rise, opens = start.is_some());
            0.3 * score + 0.7 * second >= -knob("WBOTH", 1.0)
        } else {
            tracing::debug!(at = seconds(span.start), score, second = score, rise = 0, opens = start.is_some());
            score >= -knob("WALONE", 1.0)
        };
        Some(Call { phrase: index, span: start.filter(|_| is_call)?..span.end, level })
    }
}
