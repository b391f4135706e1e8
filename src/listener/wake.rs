//! Spots the wake phrase, by a keyword score on the streaming model's units.
//!
//! A phrase's *misfit* is how far it scores under the greedy path, divided by its *allowance*: 0 is a perfect fit, and
//! 1 is the most that is accepted in quiet. A *peak* is a stretch where the misfit is least. Spotting is a cascade: the
//! streaming model finds peaks, the larger acoustic model scores the unclear ones again, and Whisper verifies those
//! that are still in doubt (see `verification`).

use std::ops::Range;

use super::front_end::FrontEnd;
use super::lead::Greetings;
use super::verification::DoubtfulCall;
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
/// Sound before the phrase's first unit that the larger models are given.
const BEFORE: u64 = millis(300) as u64;
/// The same after its last unit.
const AFTER: u64 = millis(280) as u64;
/// The most misfit with which the streaming model passes a peak on.
const MOST_IN_FIRST_PASS: f32 = 1.4;
/// Up to this misfit, the larger acoustic model is not asked.
const CLEAR: f32 = 0.3;
/// Up to this misfit, Whisper is not asked either.
const SURE: f32 = 0.15;
/// The most misfit of a call in noise. Noise makes a real call fit worse, and talk no better.
const MOST_IN_NOISE: f32 = 1.1;
/// A call with more misfit [is poor](DoubtfulCall::is_poor).
const POOR: f32 = 0.65;
/// The same in noise.
const POOR_IN_NOISE: f32 = 1.0;
/// So is a call whose greeting costs more than this.
const POOR_GREETING: f32 = 3.0;

/// How much work goes into spotting the wake phrase.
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
    /// Its index among the wake phrases.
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

/// One wake phrase, and the state of its spotting.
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
    fn step(&mut self, scores: &[f32], end: u64, most_misfit: f32) {
        let (score, steps) = self.keyword.step(&self.chain, scores);
        let (misfit, span) = (-score / self.allowance, end.saturating_sub((steps * STEP) as u64)..end);
        let is_new = span.start >= self.judged.1 || misfit < self.judged.0;
        if is_new && misfit < self.peak.as_ref().map_or(most_misfit, |(least, _)| *least) {
            self.peak = Some((misfit, span));
        }
    }
}

/// Watches one stream for the phrases that address the unit.
pub struct WakeDetector {
    phrases: Vec<Phrase>,
    confusions: Confusions,
    vigilance: Vigilance,
    /// The larger acoustic model. `None` if there are no phrases.
    second_pass: Option<(Stream, Workspace)>,
    watched_to: u64,
}

impl WakeDetector {
    pub fn new(phrases: &[String], language: &Language, vigilance: Vigilance) -> Self {
        let mut dictionary = Dictionary::new(language);
        let phrase = |text: &String| {
            let ways: Vec<Pronunciation> = language.in_any_accent(dictionary.phrase(&language.fold(text)));
            let chain = Chain::new(std::slice::from_ref(&ways));
            let units = ways.first().map_or(0, Vec::len);
            let keyword = KeywordScore::new(&chain, SLOWEST * units);
            let greeted = Greetings::before(ways, language, &mut dictionary);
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
        let second_pass = (!phrases.is_empty()).then(|| {
            let model = AcousticModel::shared(Size::Base);
            let workspace = model.workspace();
            (Stream::for_phrases(model, language.inventory()), workspace)
        });
        let confusions = Confusions::new(&language.near_units(), CONFUSION);
        Self { phrases: phrases.iter().map(phrase).collect(), confusions, vigilance, second_pass, watched_to: 0 }
    }

    /// Forgets what it has seen, and goes on from the step at `position`.
    pub fn reset(&mut self, position: u64) {
        self.watched_to = position;
        for phrase in &mut self.phrases {
            phrase.keyword = phrase.fresh_score();
            phrase.peak = None;
            phrase.judged = (0.0, 0);
        }
    }

    pub fn multiply_adds(&self) -> u64 {
        self.second_pass.as_ref().map_or(0, |(_, workspace)| workspace.multiply_adds())
    }

    /// Takes the new steps, up to the first call among them. Nothing before `earliest` can be part of a call.
    pub fn watch(&mut self, front_end: &FrontEnd, earliest: u64) -> Option<Call> {
        if self.phrases.is_empty() {
            return None;
        }
        let most_misfit = if self.vigilance == Vigilance::Light { 1.0 } else { MOST_IN_FIRST_PASS };
        for (position, _, scores) in front_end.steps(self.watched_to..front_end.scored_to()) {
            self.watched_to = position + STEP as u64;
            let scores = self.confusions.apply(scores);
            self.phrases.iter_mut().for_each(|phrase| phrase.step(&scores, self.watched_to, most_misfit));
            if let Some(call) = self.judge_peaks(front_end, self.watched_to, earliest) {
                return Some(call);
            }
        }
        self.judge_peaks(front_end, front_end.heard_to(), earliest)
    }

    /// Judges each peak that nothing better has followed by `position`.
    fn judge_peaks(&mut self, front_end: &FrontEnd, position: u64, earliest: u64) -> Option<Call> {
        let call = (0..self.phrases.len()).find_map(|index| {
            let phrase = &mut self.phrases[index];
            // A poor peak may be the first half of a good one.
            let wait = |misfit: f32| if misfit <= CLEAR { SETTLING } else { AFTER };
            let (misfit, span) = phrase.peak.take_if(|(misfit, span)| position >= span.end + wait(*misfit))?;
            phrase.judged = (misfit, span.end);
            self.judge(front_end, index, misfit, span, earliest)
        })?;
        self.reset(self.watched_to);
        Some(call)
    }

    /// The call that a peak comes to, if it opens an utterance and its misfit, averaged over both models, is small
    /// enough.
    fn judge(
        &mut self,
        front_end: &FrontEnd,
        index: usize,
        mut misfit: f32,
        span: Range<u64>,
        earliest: u64,
    ) -> Option<Call> {
        let phrase = &self.phrases[index];
        let (start, greeting) =
            phrase.greeted.opening(front_end, &self.confusions, span.clone(), -misfit * phrase.allowance, earliest)?;
        if let Some((stream, workspace)) = self.second_pass.as_mut().filter(|_| misfit > CLEAR) {
            let scores = stream.hear(front_end.sound(span.start.saturating_sub(BEFORE)..span.end + AFTER), workspace);
            let mut keyword = phrase.fresh_score();
            let second = scores.rows().map(|row| keyword.step(&phrase.chain, &self.confusions.apply(row)).0);
            misfit = misfit.midpoint(-second.fold(f32::MIN, f32::max) / phrase.allowance);
        }
        tracing::debug!(at = seconds(span.start), phrase = phrase.text, misfit, greeting, noisy = front_end.is_noisy());
        let level = front_end.endpointer.peak(span.clone());
        let most = if front_end.is_noisy() { MOST_IN_NOISE } else { 1.0 };
        (misfit <= most).then_some(Call { phrase: index, span: start..span.end, level, misfit, greeting })
    }

    /// What a second opinion on `call` needs, unless the call is beyond doubt.
    pub fn doubt(&self, front_end: &FrontEnd, call: &Call) -> Option<DoubtfulCall> {
        let phrase = self.phrases.get(call.phrase).filter(|_| call.greeting.is_some() || call.misfit > SURE)?;
        let scores = front_end.scores(call.span.start.saturating_sub(SETTLING)..call.span.end + STEP as u64);
        let chain = if call.greeting.is_some() { phrase.greeted.chain() } else { &phrase.chain };
        let has_poor_greeting = call.greeting > Some(POOR_GREETING);
        Some(DoubtfulCall {
            phrase: phrase.text.clone(),
            sound: front_end.sound(call.span.start.saturating_sub(BEFORE)..call.span.end + AFTER).to_vec(),
            score: chain.align(&scores)?.score(),
            has_lead: call.greeting.is_some(),
            has_poor_greeting,
            is_poor: has_poor_greeting || call.misfit > if front_end.is_noisy() { POOR_IN_NOISE } else { POOR },
            scores,
        })
    }
}
