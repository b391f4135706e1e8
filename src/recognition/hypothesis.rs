//! One way to read an utterance, and all the evidence for it.

use super::confidence::Features;
use crate::decide::{Decision, Outcome};
use crate::parse::Parse;
use crate::speech::search::{Alignment, Chain};
use crate::speech::whisper::TextScore;
use crate::speech::{BLANK, Scores, Word};
use crate::spotting::{Keyword, Spotted};

/// How well an acoustic model's scores fit some words, against its greedy path.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fit {
    /// The score of the forced alignment: 0 at best, and otherwise negative.
    pub total: f32,
    /// The score of the three units in a row that fit worst. The sound after the last counts as a unit.
    worst: f32,
}

impl Fit {
    /// For words that the utterance is too short to hold.
    pub const NONE: Self = Self { total: -200.0, worst: -50.0 };

    pub fn of(alignment: &Alignment) -> Self {
        let scores: Vec<f32> =
            alignment.units.iter().map(|one| one.score).chain([alignment.end_score, 0.0, 0.0]).collect();
        Self { total: alignment.score(), worst: scores.windows(3).map(|run| run.iter().sum()).fold(0.0, f32::min) }
    }
}

/// One entry of the N-best list.
#[derive(Clone)]
pub struct Hypothesis {
    pub words: Vec<Word>,
    pub spotted: Spotted,
    pub parse: Parse,
    /// The decision that it would lead to. `None` if it came without the wake phrase and answers nothing.
    pub decision: Option<Decision>,
    /// Its folded units, run together.
    pub folded: String,
    /// Its CTC states, for forced alignment.
    pub chain: Chain,
    /// How many of the acoustic model's units it has.
    pub units: usize,
    /// How many of them are in names from the keyword file.
    pub own_units: usize,
    /// From its first unit to its last, in samples.
    pub span: Option<std::ops::Range<u64>>,
    /// Steps with a unit that it leaves out, just before its first and after its last.
    pub units_beside: usize,
    /// Its last word leads on to another.
    pub dangles: bool,
    /// Its log-probability under the language model.
    pub language: f32,
    /// Its fit to the streaming model's scores.
    pub streamed: Fit,
    /// Its fit to the larger acoustic model's, once that has run.
    pub reheard: Option<Fit>,
    /// Whisper's score, once that has rescored it.
    pub whisper: Option<TextScore>,
    /// Its rank among the others, as a log-probability.
    pub score: f32,
}

/// Whether two decisions come to the same. Silence and a refusal both leave the home alone.
pub fn agree(a: Option<&Decision>, b: Option<&Decision>) -> bool {
    match [a, b].map(|decision| decision.filter(|decision| !decision.is_nothing())) {
        [Some(a), Some(b)] => a.comes_to_the_same(b),
        [a, b] => a.is_none() && b.is_none(),
    }
}

/// Counts the steps with a unit just before `alignment` and just after it: speech that the hypothesis leaves out.
pub fn units_beside(scores: &Scores, alignment: &Alignment) -> usize {
    /// Half a second.
    const BESIDE: usize = 25;
    let Some((first, last)) = alignment.units.first().zip(alignment.units.last()) else { return 0 };
    let is_beside = |step: usize| {
        step < first.step && step + BESIDE >= first.step || step > last.step && step <= last.step + BESIDE
    };
    scores.rows().enumerate().filter(|(step, row)| is_beside(*step) && row[usize::from(BLANK)] < 0.0).count()
}

impl Hypothesis {
    /// The sum of the scores that the models have given it.
    pub fn sound(&self) -> f32 {
        self.streamed.total + self.reheard.unwrap_or_default().total + self.whisper.unwrap_or_default().total
    }

    pub fn has_unknown_word(&self) -> bool {
        self.spotted.keywords.iter().any(Keyword::is_unknown)
    }

    /// The inputs of the ranking. The higher the utterance's [`blur`](super::evidence::blur), the less the acoustic
    /// models' scores are to be believed.
    pub fn features(&self, blur: f32) -> Features {
        let (reheard, whisper) = (self.reheard.unwrap_or_default(), self.whisper.unwrap_or_default());
        let is = |test: fn(&Decision) -> bool| f32::from(u8::from(self.decision.as_ref().is_some_and(test)));
        vec![
            ("units", self.units as f32),
            ("own_units", self.own_units as f32),
            ("words", self.words.len() as f32),
            ("is_command", is(|decision| decision.outcome == Outcome::Act)),
            ("is_question", is(|decision| decision.outcome == Outcome::Answer)),
            ("units_beside", self.units_beside as f32),
            ("dangles", f32::from(u8::from(self.dangles))),
            ("language", self.language),
            ("streamed", self.streamed.total),
            ("streamed_worst", self.streamed.worst),
            ("reheard", reheard.total),
            ("reheard_worst", reheard.worst),
            ("streamed_by_blur", self.streamed.total * blur),
            ("reheard_by_blur", reheard.total * blur),
            ("whisper", whisper.total),
            ("whisper_worst", whisper.worst),
            ("has_unknown_word", f32::from(u8::from(self.has_unknown_word()))),
            ("is_contradiction", is(|decision| decision.is_contradiction)),
        ]
    }
}
