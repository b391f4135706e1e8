//! Turns an utterance that is over into a result, and moves the dialogue on.

use std::time::Instant;

use super::ending::SHORT_PAUSE;
use super::recognition::Recognised;
use super::wake::Call;
use super::{Heard, LISTENING, Listener, TAIL, Utterance};
use crate::audio::{MAX_UTTERANCE, RATE, millis, seconds};
use crate::decide::{Command, Outcome, Reason, reply_to_commands};
use crate::home::States;
use crate::language::Reply;
use crate::report::{Report, Timing};
use crate::speech::Recogniser;

/// Speech that starts again within this time of a command's end may add to it.
const AFTERTHOUGHT: u64 = millis(1100) as u64;

/// A command that was sent after only a short pause: "lamp on ... at fifty percent".
pub struct Served {
    pub start: u64,
    end: u64,
    call: Option<Call>,
    commands: Vec<Command>,
}

impl Served {
    pub fn is_open_at(&self, position: u64) -> bool {
        position < self.end + AFTERTHOUGHT
    }

    /// Whether `commands` do all that was done, or give its devices a level, and do more.
    fn is_extended_by(&self, commands: &[Command]) -> bool {
        let still_holds = |done: &Command| {
            let is_refined = |one: &Command| one.device == done.device && one.attribute.is_some();
            commands.contains(done) || done.operation == crate::home::Operation::On && commands.iter().any(is_refined)
        };
        self.commands.iter().all(still_holds) && commands.iter().any(|one| !self.commands.contains(one))
    }
}

impl<R: Recogniser> Listener<R> {
    /// Recognises the last command and this speech as one sentence. If that adds to the command, it is the utterance.
    pub(super) fn recognise_addition(
        &mut self,
        utterance: &mut Utterance,
        end: u64,
        states: &States,
    ) -> Option<Recognised> {
        let Served { start, call, .. } =
            *self.served.as_ref().filter(|served| end - served.start <= MAX_UTTERANCE as u64)?;
        let whole =
            Utterance { start, call, invited: true, recognised: None, backdrop: Default::default(), ..*utterance };
        let recognised = self.recognise(&whole, start..end, states)?;
        let decision = recognised.preview.as_ref().filter(|decision| decision.outcome == Outcome::Act)?;
        self.served.as_ref().filter(|served| served.is_extended_by(&decision.commands))?;
        (utterance.start, utterance.call, utterance.invited) = (start, call, true);
        Some(recognised)
    }

    pub(super) fn conclude(
        &mut self,
        utterance: &Utterance,
        recognised: Option<Recognised>,
        states: &States,
        began: Instant,
    ) -> Heard {
        let end = utterance.voice_end + TAIL;
        let (context, served) = (self.context(utterance, end, states), self.served.take());
        let was_quick = self.pause_after(recognised.as_ref(), context) == SHORT_PAUSE;
        let mut report = match recognised {
            Some(recognised) if self.is_echo(utterance, &recognised) => {
                self.decider.asked_until(context.ended);
                return Heard::Overheard;
            }
            Some(recognised) if context.woke && self.is_private(utterance, &recognised) => {
                self.decider.decide(&recognised.spotted, context);
                Report::ignored(Reason::NotACommand, self.home.language.reply(Reply::NotACommand, &[]))
            }
            Some(Recognised { spotted, affect, hypotheses, rests_on_room, .. }) => {
                let Some(mut decision) = self.decider.decide(&spotted, context) else { return Heard::Overheard };
                let (start, call, commands) = (utterance.start, utterance.call, decision.commands.clone());
                self.served = was_quick.then_some(Served { start, end: utterance.voice_end, call, commands });
                if let Some(served) = served.filter(|served| served.start == start && decision.outcome == Outcome::Act)
                {
                    decision.commands.retain(|command| !served.commands.contains(command));
                    decision.reply = reply_to_commands(&self.home, &decision.commands);
                    if decision.commands.is_empty() {
                        return Heard::Overheard;
                    }
                }
                decision.priority = decision.priority.with_affect(affect);
                let report = Report::new(&self.home, states, &spotted, decision, seconds(start));
                Report { affect: Some(affect), hypotheses, rests_on_room, ..report }
            }
            None if utterance.call.is_none() && !self.options.wake.is_empty() => return Heard::Overheard,
            None => Report::ignored(Reason::NoSpeech, self.home.language.reply(Reply::NotHeard, &[])),
        };
        // After "say it again", as after a lone wake phrase, the speaker need not call us anew.
        let goes_on = report.reason == Some(Reason::NoSpeech)
            || (report.outcome, report.reason) == (Outcome::Ask, Some(Reason::LowConfidence));
        self.listening_until = goes_on.then_some(end + LISTENING);
        (report.woke, report.wake) = (context.woke, self.phrase_of(utterance).map(str::to_owned));
        report.timing_ms = Timing {
            audio: end.saturating_sub(utterance.called_at.min(utterance.start)) * 1000 / RATE as u64,
            compute: (utterance.compute + began.elapsed()).as_millis() as u64,
            latency: None,
        };
        Heard::Addressed { span: utterance.span(), report: Box::new(report) }
    }

    /// Half a sentence can mean something else, so none of it is acted on.
    pub(super) fn refuse_overlong(&mut self, utterance: &mut Utterance) -> Heard {
        self.decider.reset();
        (self.listening_until, self.served) = (None, None);
        let (span, timing_ms) =
            (utterance.span(), Timing { audio: (MAX_UTTERANCE * 1000 / RATE) as u64, ..Timing::default() });
        // The talk that goes on may still hold the wake phrase.
        utterance.overlong = self.options.wake.is_empty();
        (utterance.invited, utterance.may_follow, utterance.call) = (false, false, None);
        (utterance.start, utterance.called_at) = (self.endpointer.oldest_needed(), self.endpointer.oldest_needed());
        Heard::Addressed { span, report: Box::new(Report { woke: true, timing_ms, ..Report::too_long(&self.home) }) }
    }

    fn is_echo(&self, utterance: &Utterance, recognised: &Recognised) -> bool {
        let Some(echo) = &self.echo else { return false };
        let acts = recognised.preview.as_ref().is_some_and(|decision| decision.outcome == Outcome::Act);
        let is_reply = |text: &str| {
            echo.resembles(&self.home, self.phrase_of(utterance), text, utterance.called_at)
                && (!acts || echo.covers(&self.home, &self.spotter, text))
        };
        recognised.hypotheses.iter().take(2).any(|(text, _)| is_reply(text))
    }

    /// Whether the words must not be shown: they ask nothing of the home, and may be somebody else's.
    fn is_private(&self, utterance: &Utterance, recognised: &Recognised) -> bool {
        let may_be_callers = match utterance.call.filter(|_| !utterance.backdrop.is_talk()) {
            // After a breath, another person may have spoken.
            Some(call) => !call.is_alone || recognised.is_worded_as_order(&self.home),
            None => self.options.wake.is_empty(),
        };
        !may_be_callers && !recognised.is_request()
    }
}
