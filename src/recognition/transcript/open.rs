//! A transcript's *open texts*: what Whisper hears with no grammar to constrain it.
//!
//! They matter where words outside the home's vocabulary do: in the name of a timer or a reminder, and in a request
//! that is passed to Home Assistant's Assist.

use super::{Transcript, Verdict};
use crate::decide::{Context, Decision, Outcome, Reason, TUNING};
use crate::parse::handover::could_work_a_device;
use crate::recognition::Recogniser;
use crate::recognition::confidence::Stage;
use crate::recognition::hypothesis::Hypothesis;

/// One unconstrained text.
#[derive(Clone)]
pub struct OpenText {
    /// As Whisper wrote it, less any wake phrase.
    pub text: String,
    /// The [`Hypothesis::folded`] of the hypothesis that was made of it.
    pub folded: String,
}

impl Transcript {
    /// Whether open texts are needed: a hypothesis names a timer, or the utterance may be for Assist.
    pub(in crate::recognition) fn needs_open_text(&self) -> bool {
        let has_name =
            |one: &Hypothesis| one.parse.timers.iter().flatten().flatten().any(|request| request.name.is_some());
        let may_pass = self.situation.decider.has_assist && (self.is_nothing() || self.verdict() != Verdict::Accept);
        self.situation.woke && self.stage == Stage::Searched && (may_pass || self.hypotheses.iter().any(has_name))
    }

    /// If the reading lacks the name of a new timer, takes Whisper's open text instead, provided that it has a name and
    /// otherwise agrees.
    pub(in crate::recognition) fn recover_timer_name(&mut self) {
        let Some(best) = self.decision.as_ref().filter(|best| !best.has_free_text()) else { return };
        let is_open = |one: &&Hypothesis| self.open.first().is_some_and(|open| open.folded == one.folded);
        let is_named = |one: &&Hypothesis| {
            one.decision.as_ref().is_some_and(|own| own.has_free_text() && own.comes_to_the_same(best))
        };
        if let Some(named) = self.hypotheses.iter().find(is_open).filter(is_named) {
            self.spotted = named.spotted.clone();
            self.parse = named.parse.clone();
            self.decision = named.decision.clone();
        }
    }

    /// The open text that fits the sound best, and its hypothesis.
    fn best_open(&self) -> Option<(&Hypothesis, &String)> {
        let text_of = |one: &Hypothesis| self.open.iter().find(|open| open.folded == one.folded).map(|open| &open.text);
        // They differ in their first word, on which Whisper is not to be believed.
        let fit = |one: &Hypothesis| one.streamed.total + one.reheard.unwrap_or_default().total;
        let open = self.hypotheses.iter().filter_map(|one| Some((one, text_of(one)?)));
        open.max_by(|a, b| fit(a.0).total_cmp(&fit(b.0)))
    }

    /// The best open text, if Whisper was asked for one and heard speech.
    pub fn open_text(&self) -> Option<&str> {
        let is_speech = self.scores.greedy().count() > 1 && self.no_speech <= Some(TUNING.no_speech);
        let text = self.best_open().map(|(_, text)| text).or(self.open.first().map(|open| &open.text));
        text.map(|text| text.trim()).filter(|text| !text.is_empty() && (is_speech || !self.is_empty()))
    }

    /// If the utterance is to be passed to Assist, makes the best open text the reading, and returns that text.
    pub fn take_for_assist(&mut self) -> Option<String> {
        let (open, text) = self.best_open().filter(|_| self.is_out_of_domain())?;
        let Recogniser { home, spotter, .. } = &*self.recogniser;
        let context = Context { is_verbatim: true, ..self.situation.context() };
        let decision = self.situation.decider.preview(&open.parse, context).filter(|decision| {
            decision.outcome == Outcome::Pass && !could_work_a_device(home, &spotter.spot_text(text).keywords)
        })?;
        let text = text.trim().to_owned();
        let (spotted, parse) = (open.spotted.clone(), open.parse.clone());
        self.spotted = spotted;
        self.parse = parse;
        self.decision = Some(decision);
        Some(text)
    }

    /// Whether the utterance is no command for Sayso, and no hypothesis touches a guarded device.
    fn is_out_of_domain(&self) -> bool {
        let is_guarded =
            |one: &Decision| one.releases || matches!(one.reason, Some(Reason::NotAllowed | Reason::Confirm));
        let is_refused =
            self.decision.as_ref().is_some_and(|best| matches!(best.reason, Some(Reason::Negated | Reason::Cancelled)));
        (self.is_nothing() && !is_refused && self.confidence > 0.5 || self.verdict() == Verdict::Refuse)
            && !self.hypotheses.iter().flat_map(|one| &one.decision).any(is_guarded)
    }
}
