//! The conversation agent: decides on a sentence in its sender's dialogue, has the core deliver it, and replies.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::callers::Caller;
use super::message::{self, Sentence};
use super::transcription::revise;
use super::utterances::{Hold, Origin, TOO_LATE};
use super::{Frame, Refusal, Service, timers, work};
use crate::core::{Answer, Delivery, Event, Source, Visit};
use crate::decide::{Outcome, Reason};
use crate::home::{Home, Satellite};
use crate::language::Reply;
use crate::listener::{Relayed, read_unheard};
use crate::recognition::Situation;
use crate::report::Report;
use crate::schedule::{Change, Sort};

/// A yes releases a guard for this long after our question.
const GUARD_TIME: Duration = Duration::from_secs(8);
/// A yes that comes back later than this may have been typed, after somebody said the same to another agent.
const SAME_REQUEST: Duration = Duration::from_secs(2);
/// Seconds in which a satellite says any other question. The time to answer runs from then.
const SPEAKING: f64 = 7.0;
/// After so many questions in a row, the satellite is not told to listen again. Its voice may be a television's.
const MAX_QUESTIONS: usize = 3;

pub async fn handle(service: &Service, Sentence { text, context }: Sentence) -> Result<Vec<Frame>, Refusal> {
    let recogniser = service.recogniser();
    let home = Arc::clone(&recogniser.home);
    let caller = service.callers.borrow_mut().find(service, &home, context.unwrap_or_default());
    caller.dialogue.lock().decider.schedule = service.unit.shared.schedule().of(caller.id.as_deref());
    let (mut report, last_word) = match service.utterances.claim(&text) {
        Origin::Spoken { .. } if service.unit.shared.is_muted() => return Err(Refusal::Muted),
        Origin::Spoken { relayed, stream, last_word, round_trip } if Arc::ptr_eq(relayed.home(), &home) => {
            close_stale_guard(&caller, stream.0.opened, round_trip);
            match hear(service, &caller, relayed, stream, last_word).await? {
                Some(report) => (report, Some(last_word)),
                None => return Ok(vec![message::handled("", false)]),
            }
        }
        Origin::Spoken { .. } | Origin::Late => (Report::unheard(&home), None),
        Origin::Typed if text.trim() == Relayed::UNSURE => (Report::unheard(&home), None),
        Origin::Typed => {
            let (dialogue, room, states) = (caller.dialogue.clone(), caller.room, service.unit.shared.states_of(&home));
            dialogue.lock().advance(service.time(Instant::now()));
            (work(move || read_unheard(&recogniser, &dialogue, &text, room, &states)).await?, None)
        }
    };
    restrict(service, &caller, &home, &mut report);
    if report.reason == Some(Reason::Confirm) {
        caller.challenged.set(Some(Instant::now()));
    }
    let answer = deliver(service, &caller, report, &home, last_word).await?;
    Ok(reply(service, &caller, &home, answer))
}

/// A guard's question holds only for a stream that began after it, and so has had a wake word of its own.
fn close_stale_guard(caller: &Caller, opened: Instant, round_trip: Duration) {
    let is_in_time = caller.challenged.get().is_some_and(|asked| opened > asked && asked.elapsed() <= GUARD_TIME);
    let mut dialogue = caller.dialogue.lock();
    if dialogue.decider.awaits_yes() && !(is_in_time && round_trip <= SAME_REQUEST) {
        dialogue.forget();
    }
}

/// `None` if another satellite serves it.
async fn hear(
    service: &Service,
    caller: &Caller,
    relayed: Box<Relayed>,
    stream: Hold,
    last_word: Instant,
) -> Result<Option<Report>, Refusal> {
    let (unit, home, opened) = (&service.unit, Arc::clone(relayed.home()), stream.0.opened);
    let decider = caller.dialogue.lock().decider.clone();
    let (states, time) = (unit.shared.states_of(&home), (service.time(opened), service.time(last_word)));
    let situation = Situation { decider, states, room: caller.room, time, woke: true, now: unit.clock.now() };
    let mut relayed = work(move || relayed.placed(situation)).await?;
    if !revise(service, &mut relayed, last_word).await? {
        return Ok(Some(Report::unheard(&home)));
    }
    let (is_answer, acts) =
        relayed.decision().map_or((false, false), |one| (one.is_answer, one.outcome == Outcome::Act));
    if !service.utterances.arbitrate(&stream, &relayed.span(), is_answer, acts).await {
        tracing::info!("another satellite heard that better, and serves it");
        caller.dialogue.lock().forget();
        return Ok(None);
    }

    let kept = caller.id.clone().filter(|_| caller.is_known);
    let (dialogue, calm, dialect, files) =
        (caller.dialogue.clone(), caller.calm.take(), unit.dialect, unit.calm_files.clone());
    let (mut report, calm) = work(move || {
        let mut calm = calm.or_else(|| kept.as_deref().map(|id| files.load(Some(id)))).unwrap_or_default();
        let report = relayed.conclude(dialogue, &mut calm, dialect);
        kept.inspect(|id| files.save(Some(id), &calm));
        (report, calm)
    })
    .await?;
    caller.calm.set(Some(calm));
    report.is_late = report.acts() && last_word.elapsed() > TOO_LATE;
    Ok(Some(report))
}

/// Refuses what needs more of a sender than this one has.
fn restrict(service: &Service, caller: &Caller, home: &Home, report: &mut Report) {
    let is_satellite = caller.id.as_deref().is_some_and(Satellite::is_entity);
    let can_ring = |sort| sort == Sort::Command || is_satellite || sort == Sort::Timer && caller.id.is_some();
    let is_with_assist = service.handed_on.borrow().contains(&report.text);
    let (reason, reply) = match report.reason {
        Some(Reason::Confirm) if caller.id.is_none() => (Reason::NotAllowed, Reply::OnlySpoken),
        _ if report.changes.iter().any(|one| matches!(one, Change::Add(task, _) if !can_ring(task.kind))) => {
            (Reason::Unsupported, Reply::CannotRing)
        }
        // The agent that we hand on to is ourselves.
        _ if report.outcome == Outcome::Pass && caller.id.is_none() && is_with_assist => {
            (Reason::NotACommand, Reply::NotACommand)
        }
        _ => return,
    };
    caller.dialogue.lock().forget();
    report.drop_commands(Outcome::Ignore, reason, home.language.reply(reply, &[]));
}

async fn deliver(
    service: &Service,
    caller: &Caller,
    mut report: Report,
    home: &Arc<Home>,
    last_word: Option<Instant>,
) -> Result<Answer, Refusal> {
    let handed_on = (report.outcome == Outcome::Pass).then(|| report.text.clone());
    service.handed_on.borrow_mut().extend(handed_on.clone());
    report.satellite.clone_from(&caller.id);
    let (answer, answered) = tokio::sync::oneshot::channel();
    let source = Source::Satellite(Visit::new(caller.dialogue.clone(), last_word, answer));
    service.unit.events.send(Event::Heard(Delivery::new(report.into(), Arc::clone(home), source))).ok();
    let answer = answered.await.or(Err(Refusal::Failed));
    handed_on.inspect(|text| _ = service.handed_on.borrow_mut().remove(text));
    answer
}

fn reply(service: &Service, caller: &Caller, home: &Home, Answer { report, schedules }: Answer) -> Vec<Frame> {
    let decider = &mut caller.dialogue.lock().decider;
    // A guard's question is answered after a new wake word.
    let is_question = report.outcome == Outcome::Ask && !decider.awaits_yes();
    if is_question {
        decider.asked_until(service.time(Instant::now()) + SPEAKING);
    }
    caller.questions.update(|count| if is_question { count % (MAX_QUESTIONS + 1) + 1 } else { 0 });
    let listens_again = (1..=MAX_QUESTIONS).contains(&caller.questions.get());

    let text = if report.speak { report.reply.as_str() } else { "" };
    let intents = schedules.map(|(before, after)| timers::intents(home, &before, &after, &service.unit.clock.now()));
    match (intents.filter(|intents| !intents.is_empty()), report.outcome) {
        (Some(intents), _) => message::intents(intents, text),
        (_, Outcome::Ignore | Outcome::Fail) => vec![message::not_handled(text)],
        _ => vec![message::handled(text, listens_again)],
    }
}
