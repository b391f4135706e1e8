//! The wake phrase, as a keyword score on the streaming model's units.
//!
//! A phrase's *misfit* is how far it scores under the greedy path, as a share of what it is allowed in quiet.

use std::ops::Range;

use super::doubt::DoubtfulCall;
use super::ear::Ear;
use super::lead::Greetings;
use crate::audio::{millis, seconds};
use crate::language::{Dictionary, Language};
use crate::speech::STEP;
use crate::speech::acoustic::{AcousticModel, Size, Stream, Workspace};
use crate::speech::search::{Chain, Confusions, KeywordScore, Pronunciation};

/// The most that it costs to hear a unit for one that is near it.
const CONFUSION: f32 = 3.0;
/// The most steps that a phrase may take for each of its units.
const SLOWEST: usize = 12;
/// A score is a peak once this long has passed without a better one.
const SETTLING: u64 = millis(100) as u64;
/// Sound before the phrase's first unit, and after its last, that the larger model is given.
const BEFORE: u64 = millis(300) as u64;
const AFTER: u64 = millis(280) as u64;
/// The streaming model passes a peak on up to this misfit. Up to the next, the larger model is not asked; and up to the
/// last, nor is Whisper.
const FIRST_LOOK: f32 = 1.4;
const CLEAR: f32 = 0.3;
const SURE: f32 = 0.15;
/// Noise makes a real call fit worse, and talk no better.
const MOST_IN_NOISE: f32 = 1.1;
/// With no Whisper to ask, no command is taken after a call with more misfit, or a greeting that costs more.
const POOR: f32 = 0.65;
const POOR_IN_NOISE: f32 = 1.0;
const POOR_GREETING: f32 = 3.0;

/// How hard talk is searched for the wake phrase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Vigilance {
    /// Whatever sounds a little like the phrase is heard again by the larger model.
    #[default]
    Thorough,
    /// For small boards: it is looked for only where a voice begins or rises, and fewer sounds are heard again.
    Light,
}

/// A wake phrase that has addressed the unit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    /// Its index.
    pub phrase: usize,
    /// From its first unit, or that of a greeting before it, to the end of its last.
    pub span: Range<u64>,
    /// Its peak level, in dB.
    pub level: f32,
    /// The phrase's misfit.
    pub misfit: f32,
    /// What its greeting scores under the greedy path, if it seems to have one.
    pub greeting: Option<f32>,
}

struct Phrase {
    text: String,
    chain: Chain,
    greeted: Greetings,
    units: usize,
    keyword: KeywordScore,
    /// The most that a call may score under the greedy path.
    allowance: f32,
    /// The least misfit of a peak that is under way, and where the phrase would be.
    peak: Option<(f32, Range<u64>)>,
    /// The misfit and the end of the last peak.
    judged: (f32, u64),
}

/// Talk comes near a short phrase by chance far more often, so each of its units is allowed less.
fn allowance(units: usize) -> f32 {
    let units = units as f32;
    (2.9 * units - 8.0).min(0.5 * units + 11.3).max(1.0)
}

impl Phrase {
    fn fresh_score(&self) -> KeywordScore {
        KeywordScore::new(&self.chain, SLOWEST * self.units)
    }

    /// Takes the step that ends at `end`.
    fn step(&mut self, scores: &[f32], end: u64, first_look: f32) {
        let (score, steps) = self.keyword.step(&self.chain, scores);
        let (misfit, span) = (-score / self.allowance, end.saturating_sub((steps * STEP) as u64)..end);
        let is_new = span.start >= self.judged.1 || misfit < self.judged.0;
        if is_new && misfit < self.peak.as_ref().map_or(first_look, |(least, _)| *least) {
            self.peak = Some((misfit, span));
        }
    }
}

/// Watches one stream for the phrases that address the unit.
pub struct WakeDetector {
    phrases: Vec<Phrase>,
    confusions: Confusions,
    vigilance: Vigilance,
    /// The larger acoustic model.
    judge: Option<(Stream, Workspace)>,
    watched_to: u64,
}

impl WakeDetector {
    pub fn new(phrases: &[String], language: &Language, vigilance: Vigilance) -> Self {
        let mut dictionary = Dictionary::new(language);
        let phrase = |text: &String| {
            let ways: Vec<Pronunciation> = language.in_any_accent(dictionary.phrase(&language.fold(text)));
            let (chain, units) = (Chain::new(std::slice::from_ref(&ways)), ways.first().map_or(0, Vec::len));
            let (keyword, greeted) =
                (KeywordScore::new(&chain, SLOWEST * units), Greetings::before(ways, language, &mut dictionary));
            Phrase {
                text: text.clone(),
                chain,
                greeted,
                units,
                keyword,
                allowance: allowance(units),
                peak: None,
                judged: (0.0, 0),
            }
        };
        let judge = (!phrases.is_empty()).then(|| {
            let model = AcousticModel::shared(Size::Base);
            let workspace = model.workspace();
            (Stream::for_phrases(model, language.inventory()), workspace)
        });
        let confusions = Confusions::new(&language.near_units(), CONFUSION);
        Self { phrases: phrases.iter().map(phrase).collect(), confusions, vigilance, judge, watched_to: 0 }
    }

    /// Forgets what it has seen, and goes on from the step at `position`.
    pub fn reset(&mut self, position: u64) {
        self.watched_to = position;
        for phrase in &mut self.phrases {
            (phrase.keyword, phrase.peak, phrase.judged) = (phrase.fresh_score(), None, (0.0, 0));
        }
    }

    pub fn multiply_adds(&self) -> u64 {
        self.judge.as_ref().map_or(0, |(_, workspace)| workspace.multiply_adds())
    }

    /// Takes the ear's new steps, up to the first call among them. Nothing before `earliest` is a part of one.
    pub fn watch(&mut self, ear: &Ear, earliest: u64) -> Option<Call> {
        self.phrases.first()?;
        let first_look = if self.vigilance == Vigilance::Light { 1.0 } else { FIRST_LOOK };
        for (position, _, scores) in ear.steps(self.watched_to..ear.scored_to()) {
            self.watched_to = position + STEP as u64;
            let scores = self.confusions.apply(scores);
            self.phrases.iter_mut().for_each(|phrase| phrase.step(&scores, self.watched_to, first_look));
            if let Some(call) = self.judge_peaks(ear, self.watched_to, earliest) {
                return Some(call);
            }
        }
        self.judge_peaks(ear, ear.heard_to(), earliest)
    }

    /// Judges each peak that nothing better has followed by `position`.
    fn judge_peaks(&mut self, ear: &Ear, position: u64, earliest: u64) -> Option<Call> {
        let call = (0..self.phrases.len()).find_map(|index| {
            let phrase = &mut self.phrases[index];
            // A poor peak may be the first half of a good one.
            let wait = |misfit: f32| if misfit <= CLEAR { SETTLING } else { AFTER };
            let (misfit, span) = phrase.peak.take_if(|(misfit, span)| position >= span.end + wait(*misfit))?;
            phrase.judged = (misfit, span.end);
            self.judge(ear, index, misfit, span, earliest)
        })?;
        self.reset(self.watched_to);
        Some(call)
    }

    fn judge(&mut self, ear: &Ear, index: usize, mut misfit: f32, span: Range<u64>, earliest: u64) -> Option<Call> {
        let phrase = &self.phrases[index];
        let (start, greeting) =
            phrase.greeted.opening(ear, &self.confusions, span.clone(), -misfit * phrase.allowance, earliest)?;
        if let Some((stream, workspace)) = self.judge.as_mut().filter(|_| misfit > CLEAR) {
            let scores = stream.hear(ear.sound(span.start.saturating_sub(BEFORE)..span.end + AFTER), workspace);
            let mut keyword = phrase.fresh_score();
            let second = scores.rows().map(|row| keyword.step(&phrase.chain, &self.confusions.apply(row)).0);
            misfit = misfit.midpoint(-second.fold(f32::MIN, f32::max) / phrase.allowance);
        }
        tracing::debug!(at = seconds(span.start), phrase = phrase.text, misfit, greeting, noisy = ear.is_noisy());
        let level = ear.endpointer.peak(span.clone());
        let most = if ear.is_noisy() { MOST_IN_NOISE } else { 1.0 };
        (misfit <= most).then_some(Call { phrase: index, span: start..span.end, level, misfit, greeting })
    }

    /// What a second opinion on `call` needs, unless the call is beyond doubt.
    pub fn doubt(&self, ear: &Ear, call: &Call) -> Option<DoubtfulCall> {
        let phrase = self.phrases.get(call.phrase).filter(|_| call.greeting.is_some() || call.misfit > SURE)?;
        let scores = ear.scores(call.span.start.saturating_sub(SETTLING)..call.span.end + STEP as u64);
        let chain = if call.greeting.is_some() { phrase.greeted.chain() } else { &phrase.chain };
        let has_poor_greeting = call.greeting > Some(POOR_GREETING);
        Some(DoubtfulCall {
            phrase: phrase.text.clone(),
            sound: ear.sound(call.span.start.saturating_sub(BEFORE)..call.span.end + AFTER).to_vec(),
            score: chain.align(&scores)?.score(),
            has_lead: call.greeting.is_some(),
            has_poor_greeting,
            is_poor: has_poor_greeting || call.misfit > if ear.is_noisy() { POOR_IN_NOISE } else { POOR },
            scores,
        })
    }
}
