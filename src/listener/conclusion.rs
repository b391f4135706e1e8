//! Turns each utterance that is over into a report, and proposes it as the next turn of the stream's dialogue.
//!
//! An *invitation* is the time after a lone wake phrase, or "say it again", in which no call is needed. An
//! *afterthought* is speech that adds to a command which has already been sent.

use std::time::Instant;

use super::Heard;
use super::echo::Echo;
use super::endpointing::rests_on_room;
use super::finished::{Finished, TAIL};
use super::manner::{Manner, feelings};
use super::phase::{Address, Utterance};
use crate::audio::seconds;
use crate::decide::{
    Command, Context, Dialogue, Invitation, Outcome, Reason, SharedDialogue, TUNING, reply_to_commands,
};
use crate::home::{Entry, Home, Operation};
use crate::language::{Reply, Role};
use crate::parse::Parse;
use crate::prominence::Dialect;
use crate::recognition::{Recogniser, Situation, Transcript, Verdict};
use crate::report::{Contour, Report, Timing};
use crate::spotting::Keyword;

/// After a gap of this many seconds behind the wake phrase, another person may be speaking.
const SPEAKER_CHANGE_GAP: f32 = 0.35;

/// A command that was sent after only a short pause, so that an afterthought may follow: "lamp on ... at fifty
/// percent".
pub struct SentCommands {
    pub utterance: Utterance,
    commands: Vec<Command>,
    /// The commands that undo it, should a time follow: "lamp off ... in ten minutes".
    undoing: Vec<Command>,
}

impl SentCommands {
    /// Whether `transcript` adds to what was sent. It must have a new command, and must keep each one that was sent:
    /// unchanged, put off until later, or with a setting in place of a plain "on".
    pub fn is_extended_by(&self, transcript: &Transcript) -> bool {
        let Some(commands) = transcript.decision.as_ref().map(|decision| &decision.commands) else { return false };
        let still_holds = |done: &Command| {
            let is_refined = |one: &Command| one.device == done.device && one.attribute.is_some();
            let is_put_off = |one: &Command| Command { due: None, ..one.clone() } == *done;
            commands.iter().any(is_put_off) || done.operation == Operation::On && commands.iter().any(is_refined)
        };
        self.commands.iter().all(still_holds) && commands.iter().any(|one| !self.commands.contains(one))
    }

    /// Turns the `commands` of the extended utterance into what is left to send: first the undoing of whatever has
    /// been put off until later, and then all that was not sent already.
    fn subtract_from(mut self, commands: &mut Vec<Command>) {
        let is_for_now = |undo: &Command| commands.iter().any(|one| one.device == undo.device && one.due.is_none());
        self.undoing.retain(|undo| !is_for_now(undo));
        commands.retain(|command| !self.commands.contains(command));
        commands.splice(..0, self.undoing);
    }
}

/// A stream's dialogue, and what ties it to the sound.
pub struct Conversation {
    pub dialogue: SharedDialogue,
    /// The dialogue's time at position 0, in seconds.
    pub origin: f64,
    /// The last command, while an afterthought may still add to it.
    pub last_sent: Option<SentCommands>,
    /// The unit is speaking, and may hear its own voice.
    pub is_speaking: bool,
}

/// What stays the same from one utterance to the next.
pub struct Setting<'a> {
    pub recogniser: &'a Recogniser,
    pub manner: &'a mut Manner,
    pub dialect: Option<Dialect>,
    /// There is a wake phrase.
    pub needs_call: bool,
}

impl Conversation {
    pub fn new(dialogue: SharedDialogue) -> Self {
        let origin = dialogue.lock().now();
        Self { dialogue, origin, last_sent: None, is_speaking: false }
    }

    /// The dialogue's time at `position`.
    pub fn time(&self, position: u64) -> f64 {
        self.origin + seconds(position)
    }

    /// How speech that begins at `position` without a call is to be taken. `None` if it is only talk.
    pub fn implicit_address(&self, position: u64) -> Option<Address> {
        let may_add =
            self.last_sent.as_ref().is_some_and(|last_sent| position < last_sent.utterance.end + TUNING.afterthought);
        let time = self.time(position);
        let Dialogue { invitation, decider, .. } = &*self.dialogue.lock();
        match invitation {
            Some(Invitation { until, caller }) if time <= *until && !self.is_speaking => {
                Some(Address::Invited(*caller))
            }
            _ => (may_add || self.is_speaking || decider.awaits_answer(time) || decider.schedule.is_ringing())
                .then_some(Address::Perhaps),
        }
    }

    /// Decides on an utterance at the position `now`. `None` for sound that held no speech.
    pub fn conclude(&mut self, mut finished: Finished, now: u64, setting: Setting) -> Option<Heard> {
        let (began, home) = (Instant::now(), &setting.recogniser.home);
        if finished.is_provisional {
            self.catch_up(&mut finished, setting.needs_call);
        }
        if let Some(transcript) = finished.transcript.as_ref().filter(|transcript| !transcript.is_empty()) {
            let releases = transcript.decision.as_ref().is_some_and(|decision| decision.releases);
            if finished.is_false_wake || releases && finished.doubt.as_ref().is_some_and(|call| call.is_poor) {
                return Some(Heard::Overheard);
            }
        }
        let mut report = match finished.transcript.take().filter(|transcript| !transcript.is_empty()) {
            Some(transcript) => match self.decide(&finished, transcript, setting) {
                Some(report) => report,
                None => return Some(Heard::Overheard),
            },
            None if finished.wake.is_some() => {
                Report::ignored(Reason::NoSpeech, home.language.reply(Reply::NotHeard, &[]))
            }
            None => return None,
        };
        let Finished { utterance, wake, compute, .. } = finished;
        // After "say it again", as after a lone wake phrase, the speaker need not call us anew.
        let goes_on = matches!(report.reason, Some(Reason::NoSpeech | Reason::LowConfidence));
        // Sound may come faster than it plays, so the clock alone does not say when the speaker had this result.
        let told_at = self.time(now).min(self.time(utterance.end + TUNING.long_pause) + compute.as_secs_f64());
        let invitation = Invitation { until: told_at + seconds(TUNING.listening), caller: utterance.caller() };
        self.dialogue.lock().invitation = goes_on.then_some(invitation);
        let span = utterance.span();
        report.woke = utterance.is_addressed();
        report.wake = wake;
        report.timing_ms = Timing {
            audio: (seconds(span.end + TAIL - span.start) * 1000.0) as u64,
            compute: (compute + began.elapsed()).as_millis() as u64,
            latency: None,
        };
        Some(Heard::Addressed { span, report: Box::new(report) })
    }

    /// Understands an utterance again, since the dialogue may have moved on after it was first read.
    fn catch_up(&self, Finished { utterance, transcript, .. }: &mut Finished, needs_call: bool) {
        if needs_call && utterance.call().is_none() {
            utterance.address = self.implicit_address(utterance.start).unwrap_or(Address::Perhaps);
        }
        let decider = self.dialogue.lock().decider.clone();
        if let Some(heard) = transcript {
            heard.reconsider(Situation { decider, woke: utterance.is_addressed(), ..heard.situation.clone() });
        }
    }

    /// Decides on an utterance that has words. `None` if they were not meant for the unit.
    fn decide(&mut self, finished: &Finished, mut transcript: Transcript, setting: Setting) -> Option<Report> {
        let (home, utterance) = (&setting.recogniser.home, &finished.utterance);
        let last_sent = self.last_sent.take();
        if is_echo(setting.recogniser, finished, &transcript, &self.dialogue.lock()) {
            self.dialogue.lock().decider.asked_until(transcript.situation.time.1);
            return None;
        }
        // Another voice's words must not go to Assist with the caller's.
        let assist_text = if finished.has_talk || finished.is_faint { None } else { transcript.take_for_assist() };
        let verdict = transcript.verdict();
        let is_private = !may_be_callers(home, finished, &transcript, setting.needs_call) && !is_request(&transcript);
        if verdict == Verdict::Refuse || is_private {
            // Faint talk while the unit listens does not use up the invitation.
            let is_bystander = finished.wake.is_none() && finished.is_faint;
            if is_bystander || !utterance.is_addressed() {
                return None;
            }
            self.dialogue.lock().forget();
            let report = Report::ignored(Reason::NotACommand, home.language.reply(Reply::NotACommand, &[]));
            // The caller's mood can be told, even where the words cannot.
            let affect = (!is_private).then(|| setting.manner.hear(&finished.sound, &finished.timbre, &[]));
            let priority = report.priority.with_affect(affect.unwrap_or_default());
            return Some(Report { evidence: transcript.evidence.unwrap_or_default(), affect, priority, ..report });
        }

        let (hypotheses, rests_on_room) = (transcript.n_best(), rests_on_room(&transcript));
        let Transcript { spotted, parse, situation, confidence, evidence, .. } = &mut transcript;
        let feelings = feelings(home, &spotted.keywords, *confidence);
        let affect = setting.manner.hear(&finished.sound, &finished.timbre, &feelings);
        setting.manner.mark_stress(home, &mut spotted.keywords, setting.dialect);
        let is_stressed =
            spotted.keywords.iter().any(|word| word.is_unknown() || word.stress.first || word.stress.last);
        if is_stressed && assist_text.is_none() {
            *parse = Parse::new(home, &spotted.keywords);
        }
        let context = Context { is_verbatim: assist_text.is_some(), ..situation.context() };
        let mut dialogue = self.dialogue.lock();
        let turn = dialogue.propose();
        let mut decision = dialogue.decider.decide(parse, verdict == Verdict::Accept, context)?;
        if decision.outcome == Outcome::Act && decision.timers.is_empty() {
            let (commands, undoing) = (decision.commands.clone(), decision.undoing.clone());
            self.last_sent = (finished.may_be_extended && decision.changes.is_empty()).then(|| SentCommands {
                utterance: utterance.clone(),
                commands,
                undoing,
            });
            if let Some(last_sent) = last_sent.filter(|sent| sent.utterance.start == utterance.start) {
                last_sent.subtract_from(&mut decision.commands);
                decision.reply = reply_to_commands(home, &decision.commands);
                if decision.commands.is_empty() {
                    return None;
                }
            }
        }
        decision.priority = decision.priority.with_affect(affect);
        let report = Report::new(home, &situation.states, spotted, parse, decision, seconds(finished.origin));
        let words = report.words.first().zip(report.words.last()).map(|(first, last)| first.start..last.end);
        let frames = setting.manner.frames();
        Some(Report {
            contour: words.map(|words| Contour::new(&finished.sound, frames, seconds(finished.origin), words)),
            room: situation.room,
            text: assist_text.filter(|_| report.outcome == Outcome::Pass).unwrap_or(report.text),
            affect: Some(affect),
            confidence: crate::report::rounded(*confidence),
            evidence: evidence.take().unwrap_or_default(),
            hypotheses,
            rests_on_room,
            turn,
            ..report
        })
    }
}

/// Whether the utterance is the unit's own last reply, heard again.
fn is_echo(
    Recogniser { home, spotter, .. }: &Recogniser,
    finished: &Finished,
    heard: &Transcript,
    dialogue: &Dialogue,
) -> bool {
    let (Some((reply, given)), Some((text, _))) = (&dialogue.reply, heard.n_best().into_iter().next()) else {
        return false;
    };
    let echo = Echo::new(home, spotter, reply, *given);
    let (began, _) = heard.situation.time;
    let acts = heard.decision.as_ref().is_some_and(|decision| decision.outcome == Outcome::Act);
    began < dialogue.decider.spoke_until && echo.holds(home, &text)
        || echo.resembles(home, finished.wake.as_deref(), &text, began) && (!acts || echo.covers(home, spotter, &text))
}

/// Whether the words can be taken for the caller's own. Only then may the report show words that are no request.
fn may_be_callers(home: &Home, finished: &Finished, transcript: &Transcript, needs_call: bool) -> bool {
    use Role::*;
    if finished.wake.is_none() || finished.has_talk || finished.is_faint {
        return !needs_call;
    }
    let Some(first) = transcript.spotted.keywords.first() else { return true };
    let opens = |first: &Entry| first.is_action() || first.roles.any(&[Verb, Request, Modal, Question, Copula]);
    // "Turn on the jacuzzi" is worded as an order, and refused for a name.
    let is_order = first.entry.is_some_and(|id| opens(&home.lexicon[id]))
        && transcript.decision.as_ref().is_some_and(|decision| decision.reason == Some(Reason::UnknownName));
    first.words[0].start < SPEAKER_CHANGE_GAP || is_order
}

/// Whether it asks something of the home, even if that is refused.
fn is_request(transcript: &Transcript) -> bool {
    transcript.decision.as_ref().is_some_and(|decision| match (decision.outcome, decision.reason) {
        (Outcome::Ignore, Some(Reason::NotACommand)) => false,
        (Outcome::Ignore, _) | (_, Some(Reason::Incomplete | Reason::Ambiguous | Reason::Suggestion)) => {
            !transcript.spotted.keywords.iter().any(Keyword::is_unknown)
        }
        _ => true,
    })
}
