//! An utterance's hypotheses, as they are ranked at the latest stage, and the *reading* that wins: the keywords that
//! the best hypotheses vote for.

mod open;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

pub(super) use self::open::OpenText;
use super::confidence::{Features, Stage, Weights};
use super::evidence::{blur, describe, trust_features};
use super::hypothesis::{Fit, Hypothesis, agree, units_beside};
use super::situation::Situation;
use super::timing::Script;
use super::{Method, Recogniser};
use crate::decide::{Decision, Reason, TUNING};
use crate::home::Origin;
use crate::language::Dictionary;
use crate::parse::{Parse, Reading};
use crate::speech::{STEP, Scores, text_of};
use crate::spotting::Spotted;

/// What is to be done with the best reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Take it as what was said.
    Accept,
    /// Ask the speaker to say it again.
    Ask,
    /// Take it for talk or noise.
    Refuse,
}

/// What was said in one utterance, as far as is known.
#[derive(Clone)]
pub struct Transcript {
    pub(super) recogniser: Arc<Recogniser>,
    /// The streaming model's scores.
    pub(super) scores: Scores,
    /// How unsure the streaming model was of its units, whatever the words.
    blur: f32,
    stage: Stage,
    /// Best first. There is at least one.
    pub(super) hypotheses: Vec<Hypothesis>,
    /// The probability that there was no speech, once Whisper has listened.
    pub(super) no_speech: Option<f32>,
    /// Whisper's unconstrained texts, if they were needed. Its own comes first, and then variants of that.
    pub(super) open: Vec<OpenText>,
    /// The dialogue and the room that it is understood in.
    pub situation: Situation,
    /// The reading that won the vote.
    pub spotted: Spotted,
    /// The parse of that reading.
    pub parse: Parse,
    /// The decision that it would lead to. `None` if it came without the wake phrase and answers nothing.
    pub decision: Option<Decision>,
    /// The probability that this is what the speaker asked for.
    pub confidence: f32,
    /// The features of each stage, if they were asked for.
    pub evidence: Option<Vec<serde_json::Value>>,
}

impl Transcript {
    /// From the streaming search's N-best list, each as its terms' texts. `None` if none fits in so few steps.
    pub fn new(
        recogniser: &Arc<Recogniser>,
        scores: Scores,
        n_best: &[Vec<String>],
        situation: Situation,
    ) -> Option<Self> {
        let mut transcript = Self {
            recogniser: Arc::clone(recogniser),
            blur: blur(&scores),
            scores,
            stage: Stage::Streamed,
            hypotheses: Vec::new(),
            no_speech: None,
            open: Vec::new(),
            situation,
            spotted: Spotted { keywords: Vec::new(), notes: Vec::new() },
            parse: Parse::default(),
            decision: None,
            confidence: 0.0,
            evidence: (recogniser.method == Method::Evidence).then(Vec::new),
        };
        transcript.add(n_best);
        if transcript.hypotheses.is_empty() {
            return None;
        }
        transcript.rank(Stage::Streamed);
        Some(transcript)
    }

    /// Works out anew what each hypothesis comes to, in another dialogue or room.
    pub fn reconsider(&mut self, situation: Situation) {
        self.situation = situation;
        for hypothesis in &mut self.hypotheses {
            hypothesis.decision = self.situation.decider.preview(&hypothesis.parse, self.situation.context());
        }
        self.rank(self.stage);
        self.recover_timer_name();
    }

    /// The pairs of hypotheses that come to the same. A second opinion keeps only a few of each such group.
    pub fn agreements(&self) -> BTreeSet<[String; 2]> {
        let pairs = self.hypotheses.iter().flat_map(|a| self.hypotheses.iter().map(move |b| [a, b]));
        let agreeing = pairs.filter(|[a, b]| a.folded < b.folded && agree(a.decision.as_ref(), b.decision.as_ref()));
        agreeing.map(|pair| pair.map(|one| one.folded.clone())).collect()
    }

    /// Aligns and understands each of `readings` that is new.
    pub(super) fn add(&mut self, readings: &[Vec<String>]) {
        let Recogniser { home, network, spotter, method, .. } = &*self.recogniser;
        let (language, mut dictionary) = (&home.language, Dictionary::new(&home.language));
        for terms in readings {
            let units = language.fold(&terms.join(" "));
            let folded = units.concat();
            let is_known = self.hypotheses.iter().any(|known| known.folded == folded);
            if is_known || *method == Method::OneBest && !self.hypotheses.is_empty() {
                continue;
            }
            let (script, chain) = Script::new(language, &mut dictionary, terms);
            let Some(alignment) = chain.align(&self.scores) else { continue };
            let words = script.timed(language, &alignment);
            let keywords = spotter.segment(&words);
            let spotted = if *method >= Method::Rescan {
                spotter.rescan(keywords)
            } else {
                Spotted { keywords, notes: Vec::new() }
            };
            let parse = Parse::new(home, &spotted.keywords);
            self.hypotheses.push(Hypothesis {
                decision: self.situation.decider.preview(&parse, self.situation.context()),
                language: network.score(&units),
                units: alignment.units.len(),
                units_beside: units_beside(&self.scores, &alignment),
                dangles: spotter.dangles(&spotted),
                own_units: (spotted.keywords.iter())
                    .filter(|keyword| keyword.entry.is_some_and(|id| home.lexicon[id].origin > Origin::Pack))
                    .filter_map(|keyword| dictionary.phrase(&keyword.units).first().map(Vec::len))
                    .sum(),
                span: alignment
                    .units
                    .first()
                    .zip(alignment.units.last())
                    .map(|(first, last)| (first.step * STEP) as u64..(last.step * STEP) as u64),
                streamed: Fit::of(&alignment),
                reheard: None,
                whisper: None,
                score: 0.0,
                words,
                spotted,
                parse,
                folded,
                chain,
            });
        }
    }

    /// Ranks the hypotheses with the evidence of `stage`, lets the best of them vote, and works out the confidence.
    pub(super) fn rank(&mut self, stage: Stage) {
        let weights = Weights::of(&self.recogniser.home.language, stage);
        self.sort_hypotheses(weights);
        self.vote();
        let sound = vec![("blur", self.blur), ("no_speech", self.no_speech.unwrap_or(0.0))];
        self.confidence = self.estimate_confidence(weights, &sound);
        self.stage = stage;
        if let Some(evidence) = &mut self.evidence {
            evidence.push(describe(&self.recogniser.home, stage, sound, &self.hypotheses, self.blur));
        }
    }

    /// Scores and sorts them. One that asks for what is already so is marked down, if another asks for the opposite.
    fn sort_hypotheses(&mut self, weights: &Weights) {
        for at in 0..self.hypotheses.len() {
            let is_reversed = |own: &Decision| {
                self.hypotheses.iter().flat_map(|one| &one.decision).any(|other| own.is_reversed_by(other))
            };
            let own = &self.hypotheses[at];
            let is_idle = own.decision.as_ref().is_some_and(|own| own.changes_state == Some(false) && is_reversed(own));
            self.hypotheses[at].score =
                weights.rank(&own.features(self.blur)) - if is_idle { TUNING.already_so } else { 0.0 };
        }
        self.hypotheses.sort_by(|a, b| b.score.total_cmp(&a.score));
    }

    /// Lets the best hypotheses vote on the reading, and understands that.
    fn vote(&mut self) {
        let Recogniser { home, spotter, .. } = &*self.recogniser;
        let top = self.hypotheses[0].score;
        let voters = self.hypotheses.iter().take_while(|one| one.score >= top - TUNING.vote_width);
        self.spotted = spotter.vote(&voters.map(|one| (&one.spotted, one.score)).collect::<Vec<_>>());
        let (best, voted) = (&self.hypotheses[0], self.spotted.keywords.iter().map(|keyword| &keyword.units));
        let is_best = voted.eq(best.spotted.keywords.iter().map(|keyword| &keyword.units));
        self.parse = if is_best { best.parse.clone() } else { Parse::new(home, &self.spotted.keywords) };
        self.decision = self.situation.decider.preview(&self.parse, self.situation.context());
    }

    /// The probability that the decision is right. `sound` holds the features of the whole utterance.
    fn estimate_confidence(&self, weights: &Weights, sound: &Features) -> f32 {
        let top = self.hypotheses[0].score;
        let (agreeing, rivals): (Vec<_>, Vec<_>) =
            self.hypotheses.iter().partition(|one| agree(one.decision.as_ref(), self.decision.as_ref()));
        let odds = |side: &[&Hypothesis]| side.iter().map(|one| (one.score - top).exp()).sum::<f32>();
        let odds_for = odds(&agreeing) / odds(&rivals);
        let share = weights.share(odds_for);
        match agreeing.first() {
            Some(best) if !self.is_nothing() => {
                share * weights.trust(&trust_features(best.features(self.blur), odds_for, sound))
            }
            _ => share,
        }
    }

    /// Whether the best reading leaves the home alone and asks nothing.
    pub fn is_nothing(&self) -> bool {
        self.decision.as_ref().is_none_or(Decision::is_nothing)
    }

    /// Whether no word was said but hesitations and the wake phrase.
    pub fn is_empty(&self) -> bool {
        let units = self.scores.greedy().count();
        let is_doubted = self.no_speech > Some(TUNING.no_speech) && units < TUNING.unexplained_units;
        let is_noise = units < TUNING.fewest_units || is_doubted;
        // Speech that is all out of vocabulary also gives no words, but it leaves many units unexplained.
        let is_explained = units < self.hypotheses[0].units + TUNING.unexplained_units;
        self.recogniser.spotter.is_only_wake(&self.spotted) && is_explained || self.is_nothing() && is_noise
    }

    /// What it was recognised with.
    pub fn recogniser(&self) -> &Arc<Recogniser> {
        &self.recogniser
    }

    /// From the first unit of the best hypothesis to its last, in samples from the first step.
    pub fn span(&self) -> Option<Range<u64>> {
        self.hypotheses[0].span.clone()
    }

    /// Whether it asks something of the home, and is sure enough to need no more evidence.
    pub fn is_sure(&self) -> bool {
        // A sentence that stops short has often lost a word, and the weights are fitted on commands.
        let is_whole = self.decision.as_ref().is_some_and(|decision| decision.reason != Some(Reason::Incomplete));
        // Words that are passed over may be talk that the search has bent into a command. Whisper's own words will tell.
        let is_plain = |reading: &Reading| reading.sentence.as_ref().is_ok_and(|sentence| sentence.is_plain);
        let is_plain = match self.decision.as_ref().filter(|decision| decision.hushes || !decision.timers.is_empty()) {
            Some(_) => self.parse.timers.iter().flatten().flatten().all(|request| request.is_plain()),
            None => self.parse.readings.first().is_some_and(is_plain),
        };
        let is_whole = is_whole && (self.stage == Stage::Searched || is_plain);
        !self.is_nothing() && is_whole && self.confidence >= TUNING.sure && self.verdict() == Verdict::Accept
    }

    /// Whether it needs no further second opinion.
    pub fn is_settled(&self) -> bool {
        let is_for_nobody = self.hypotheses.iter().all(|one| one.decision.is_none());
        self.recogniser.method < Method::Held || self.evidence.is_none() && (is_for_nobody || self.is_sure())
    }

    /// What the confidence calls for, once no more is to be learnt.
    pub fn verdict(&self) -> Verdict {
        if self.is_nothing() {
            return Verdict::Accept;
        }
        if self.decision.as_ref().is_some_and(|decision| decision.hushes) {
            return if self.confidence >= TUNING.hush { Verdict::Accept } else { Verdict::Refuse };
        }
        let releases = self.decision.as_ref().is_some_and(|decision| decision.releases);
        if releases && self.has_rival_by_sound() {
            return Verdict::Ask;
        }
        let needed = if releases { TUNING.release } else { TUNING.accept };
        match self.confidence {
            confidence if confidence >= needed => Verdict::Accept,
            confidence if confidence >= TUNING.ask => Verdict::Ask,
            _ => Verdict::Refuse,
        }
    }

    /// Whether other words of the home fit the sound about as well, however seldom they are said.
    fn has_rival_by_sound(&self) -> bool {
        let least = self.hypotheses[0].sound() - TUNING.clear_of_rivals;
        let is_rival =
            |one: &&Hypothesis| !agree(one.decision.as_ref(), self.decision.as_ref()) && !one.has_unknown_word();
        self.hypotheses.iter().filter(is_rival).any(|rival| rival.sound() > least)
    }

    /// The best few texts, each with its score against the best.
    pub fn n_best(&self) -> Vec<(String, f32)> {
        self.hypotheses.iter().take(5).map(|one| (text_of(&one.words), one.score - self.hypotheses[0].score)).collect()
    }
}
