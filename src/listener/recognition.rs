//! Recognises one utterance, asking each recogniser in turn until one is sure.

use std::ops::Range;

use super::{Listener, Utterance, wake};
use crate::affect::Affect;
use crate::decide::{Context, Decision, Outcome, Reason};
use crate::home::{Entry, Home, States};
use crate::language::Role;
use crate::speech::{Lead, NBest, Recogniser, Unconstrained};
use crate::spotting::{Keyword, Method, Spotted};

/// With a mean token log-probability above this, a transcript that is no command needs no second opinion.
const SURE_OF_TALK: f32 = -0.15;
/// Nor does a command with no more strain and doubt than these, and in noise, a mean above this.
const SURE_STRAIN: f32 = 0.8;
const SURE_DOUBT: f32 = 0.2;
const SURE_IN_NOISE: f32 = -0.3;

/// A command whose score, prior included, is under this may have been made up, if the chance of no speech is over that.
const LIKELY: f32 = -1.5;
const MAY_BE_SILENCE: f32 = 0.25;
/// A likely command is speech, whatever else suggests noise, up to this chance of no speech and this strain.
const SURELY_SILENCE: f32 = 0.8;
const UNFORCED: f32 = 0.15;

/// What was said, and how.
pub struct Recognised {
    pub spotted: Spotted,
    pub affect: Affect,
    /// The free transcript and then the held ones, each with its score.
    pub hypotheses: Vec<(String, f32)>,
    /// What it would come to. `None` if it came without the wake phrase and answers nothing.
    pub preview: Option<Decision>,
    /// In another room it would come to other commands.
    pub rests_on_room: bool,
}

impl Recognised {
    /// Whether it is a command, a question, an answer, or the taking back of one.
    pub fn is_understood(&self) -> bool {
        let is_talk = |reason| matches!(reason, Reason::NotACommand | Reason::UnknownName | Reason::Unsupported);
        self.preview.as_ref().is_some_and(|decision| !decision.reason.is_some_and(is_talk))
    }

    /// Whether it opens as a command or a question does, and is refused for a name: "turn on the jacuzzi".
    pub fn is_worded_as_order(&self, home: &Home) -> bool {
        use Role::*;
        let first = self.spotted.best.first().and_then(|word| word.entry).map(|id| &home.lexicon[id]);
        let opens = |first: &Entry| first.is_action() || first.roles.any(&[Verb, Request, Modal, Question, Copula]);
        first.is_some_and(opens) && self.preview.as_ref().is_some_and(|one| one.reason == Some(Reason::UnknownName))
    }

    /// Whether it asks something of the home, even if that is refused. Only then may overheard words be shown.
    pub fn is_request(&self) -> bool {
        let has_only_known_words = !self.spotted.best.iter().any(Keyword::is_unknown) && self.spotted.strain <= 1.0;
        self.preview.as_ref().is_some_and(|decision| match (decision.outcome, decision.reason) {
            (Outcome::Ignore, Some(Reason::NotACommand)) => false,
            (Outcome::Ignore, _) | (_, Some(Reason::Incomplete)) => has_only_known_words,
            _ => true,
        })
    }
}

/// Whether the words were made out of noise. `command` is their reading, if that is a command.
fn is_noise(heard: &NBest, command: Option<&Spotted>, has_opening: bool) -> bool {
    let seems_noise = heard.is_noise() && !has_opening;
    let is_likely = heard.held.first().is_some_and(|best| best.score > LIKELY);
    match command {
        Some(_) if heard.free_loops && heard.held.is_empty() => true,
        Some(spotted) if is_likely => seems_noise && (heard.no_speech >= SURELY_SILENCE || spotted.strain >= UNFORCED),
        Some(_) => seems_noise || heard.no_speech > MAY_BE_SILENCE,
        None => seems_noise,
    }
}

impl<R: Recogniser> Listener<R> {
    /// `None` for noise, or for nothing after the wake phrase.
    pub(super) fn recognise(&mut self, utterance: &Utterance, span: Range<u64>, states: &States) -> Option<Recognised> {
        let context = self.context(utterance, span.end, states);
        let from = (span.start - self.audio_start) as usize;
        let sound = from..(span.end - self.audio_start) as usize;
        let (mut verdict, is_noisy) = (None, self.is_noisy(utterance.start));
        for index in 0..self.recognisers.len() {
            let is_last = index + 1 == self.recognisers.len();
            let (mut heard, has_opening) = self.transcribe(index, utterance, sound.clone(), is_noisy && is_last);
            let own = heard.clone();
            if let Some((_, earlier, _)) = &verdict {
                self.spotter.pool(&mut heard, earlier);
            }
            let spotted = self.spotter.spot(&heard, self.options.method);
            let is_empty = self.spotter.is_only_wake(&spotted);
            let preview = self.decider.preview(&spotted, context);
            let command =
                preview.as_ref().filter(|one| !one.commands.is_empty() || one.reason == Some(Reason::Confirm));
            let is_noise = is_noise(&heard, command.map(|_| &spotted), has_opening);
            let is_sure = match command.filter(|_| !is_noise) {
                Some(decision) => {
                    let is_unrivalled = decision.rival.is_none() && decision.doubt < SURE_DOUBT;
                    let is_clear = !is_noisy || heard.mean_token_score > SURE_IN_NOISE;
                    is_unrivalled && is_clear && spotted.strain <= SURE_STRAIN
                }
                None => heard.is_surely_noise() || heard.mean_token_score > SURE_OF_TALK || is_empty && has_opening,
            };
            verdict = (!is_noise && !is_empty).then_some((spotted, own, preview));
            if is_sure {
                break;
            }
        }
        let (mut spotted, heard, _) = verdict?;
        // A faint last syllable may lie in the pause.
        let affect = self.manner.hear(&self.home, &self.audio[sound], &mut spotted, self.options.dialect);
        let hypotheses = [&heard.free].into_iter().chain(&heard.held).map(|one| (one.text(), one.score)).collect();
        let preview = self.decider.preview(&spotted, context);
        let elsewhere = self.decider.preview(&spotted, Context { room: None, ..context });
        let rests_on_room = preview.as_ref().map(|one| &one.commands) != elsewhere.as_ref().map(|one| &one.commands);
        Some(Recognised { spotted, affect, hypotheses, preview, rests_on_room })
    }

    /// One recogniser's reading, and whether it found the wake phrase at the start.
    fn transcribe(
        &mut self,
        index: usize,
        utterance: &Utterance,
        sound: Range<usize>,
        is_thorough: bool,
    ) -> (NBest, bool) {
        let recogniser = &mut self.recognisers[index];
        let is_long = sound.len() > self.wake.longest + crate::audio::millis(300);
        recogniser.listen(&self.audio[sound]);
        let phrase = utterance.call.filter(|call| !call.is_alone).map(|call| self.wake.grammar(call));
        let opening = phrase.and_then(|phrase| recogniser.opening(phrase, wake::FLOOR));
        let mut read = |lead| match self.options.method {
            Method::Held => recogniser.transcribe(&self.grammar, lead, is_thorough),
            _ => recogniser.transcribe(&Unconstrained, lead, is_thorough),
        };
        let heard = match &opening {
            // Whisper likes to stop at the wake phrase although the speech goes on.
            Some(opening) if is_long => read(Lead::Before(opening)),
            Some(opening) => read(Lead::Perhaps(opening)),
            None => read(Lead::None),
        };
        (heard, opening.is_some())
    }
}
