//! Recognises one utterance, asking each recogniser in turn until one is sure.

use super::{Listener, Utterance, wake};
use crate::affect::Affect;
use crate::decide::Reason;
use crate::home::States;
use crate::speech::{Recogniser, Unconstrained};
use crate::spotting::{Method, Spotted};

/// With a mean token log-probability above this, a transcript that is no command needs no second opinion.
const SURE_OF_TALK: f32 = -0.15;

/// What was said, and how.
pub struct Recognised {
    pub spotted: Spotted,
    pub affect: Affect,
    pub hypotheses: Vec<(String, f32)>,
}

impl<R: Recogniser> Listener<R> {
    /// `None` for noise, or for nothing after the wake phrase.
    pub(super) fn recognise(&mut self, utterance: &Utterance, end: u64, states: &States) -> Option<Recognised> {
        let context = self.context(utterance, end, states);
        let sound = &self.audio[(utterance.start - self.audio_start) as usize..(end - self.audio_start) as usize];
        let mut verdict = None;
        for recogniser in &mut self.recognisers {
            recogniser.listen(sound);
            let opening =
                utterance.opening.and_then(|phrase| recogniser.opening(self.wake.grammar(phrase), wake::FLOOR));
            let mut read = |after| {
                let heard = match self.options.method {
                    Method::Held => recogniser.transcribe(&self.grammar, after),
                    _ => recogniser.transcribe(&Unconstrained, after),
                };
                (self.spotter.spot(&heard, self.options.method), heard)
            };
            let (mut spotted, mut heard) = read(opening.as_ref());
            // Whisper sometimes stops at the wake phrase although the speech goes on.
            if opening.is_some() && sound.len() > wake::WINDOW && self.spotter.is_only_wake(&spotted) {
                (spotted, heard) = read(None);
            }
            tracing::trace!(
                heard.no_speech,
                heard.mean_token_score,
                spotted.strain,
                rivals = spotted.rivals.first().map(|rival| rival.odds)
            );
            let is_noise = heard.is_noise() && opening.is_none();
            let is_empty = self.spotter.is_only_wake(&spotted);
            let decision = self.decider.preview(&spotted, context);
            let is_command = decision
                .is_some_and(|decision| !decision.commands.is_empty() || decision.reason == Some(Reason::Confirm));
            let is_sure = match is_command && !is_noise {
                true => spotted.is_clear(),
                false => {
                    heard.is_surely_noise() || heard.mean_token_score > SURE_OF_TALK || (is_empty && opening.is_some())
                }
            };
            verdict = (!is_noise && !is_empty).then_some((spotted, heard));
            if is_sure {
                break;
            }
        }
        let (mut spotted, heard) = verdict?;
        // With the pause so far, in which a faint last syllable may lie.
        let sound = &self.audio[(utterance.start - self.audio_start) as usize..];
        let affect = self.manner.hear(&self.home, sound, &mut spotted, self.options.dialect);
        let hypotheses = [&heard.free]
            .into_iter()
            .chain(&heard.held)
            .map(|hypothesis| (hypothesis.text(), hypothesis.score))
            .collect();
        Some(Recognised { spotted, affect, hypotheses })
    }
}
