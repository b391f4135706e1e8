//! The conversation agent: decides on a sentence in its sender's dialogue, has the core deliver it, and replies.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::message::{self, Sentence};
use super::sessions::Session;
use super::transcription::revise;
use super::utterances::{Origin, StreamGuard, TOO_LATE};
use super::{Frame, Refusal, Service, timers, work};
use crate::core::{Answer, Delivery, Event, SatelliteRequest, Source};
use crate::decide::{Outcome, Reason};
use crate::home::{Home, Satellite};
use crate::language::Reply;
use crate::listener::{Relayed, read_untrusted};
use crate::recognition::Situation;
use crate::report::Report;
use crate::schedule::{Change, Sort};

/// How long the user has to confirm a guarded command.
const GUARD_TIME: Duration = Duration::from_secs(8);
/// The longest that a spoken yes may take to come back as text. A later one may have been typed by somebody else, while
/// the spoken one went to another agent.
const SAME_REQUEST: Duration = Duration::from_secs(2);
/// Seconds that a satellite is given to say any other question. The time to answer starts after them.
const SPEAKING_TIME: f64 = 7.0;
/// After so many questions in a row, the satellite is not told to listen again: it may be hearing a television.
const MAX_QUESTIONS: usize = 3;

/// Decides on a sentence, waits until the core has delivered it, and returns the reply's frames.
pub async fn handle(service: &Service, Sentence { text, context }: Sentence) -> Result<Vec<Frame>, Refusal> {
    let recogniser = service.recogniser();
    let home = Arc::clone(&recogniser.home);
    let session = service.sessions.borrow_mut().find(service, &home, context.unwrap_or_default());
    session.dialogue.lock().decider.schedule = service.unit.shared.schedule().of(session.id.as_deref());
    let (mut report, last_word) = match service.utterances.claim(&text) {
        Origin::Spoken { .. } if service.unit.shared.is_muted() => return Err(Refusal::Muted),
        Origin::Spoken { relayed, stream, last_word, round_trip } if Arc::ptr_eq(relayed.home(), &home) => {
            expire_confirmation(&session, stream.0.opened, round_trip);
            match decide_spoken(service, &session, relayed, stream, last_word).await? {
                Some(report) => (report, Some(last_word)),
                None => return Ok(vec![message::handled("", false)]),
            }
        }
        Origin::Spoken { .. } | Origin::Late => (Report::unheard(&home), None),
        Origin::Typed if text.trim() == Relayed::UNSURE => (Report::unheard(&home), None),
        Origin::Typed => {
            let (dialogue, room, states) =
                (session.dialogue.clone(), session.room, service.unit.shared.states_of(&home));
            dialogue.lock().advance(service.time(Instant::now()));
            (work(move || read_untrusted(&recogniser, &dialogue, &text, room, &states)).await?, None)
        }
    };
    restrict(service, &session, &home, &mut report);
    if report.reason == Some(Reason::Confirm) {
        session.guard_asked.set(Some(Instant::now()));
    }
    let answer = deliver(service, &session, report, &home, last_word).await?;
    Ok(reply(service, &session, &home, answer))
}

/// Forgets an open request for confirmation unless this stream may answer it. The stream must have begun after the
/// question, and so have had a wake word of its own, and must be in time.
fn expire_confirmation(session: &Session, opened: Instant, round_trip: Duration) {
    let is_in_time = session.guard_asked.get().is_some_and(|asked| opened > asked && asked.elapsed() <= GUARD_TIME);
    let mut dialogue = session.dialogue.lock();
    if dialogue.decider.awaits_yes() && !(is_in_time && round_trip <= SAME_REQUEST) {
        dialogue.forget();
    }
}

/// Decides on a spoken utterance, now that its sender is known. `None` if another satellite serves it.
async fn decide_spoken(
    service: &Service,
    session: &Session,
    relayed: Box<Relayed>,
    stream: StreamGuard,
    last_word: Instant,
) -> Result<Option<Report>, Refusal> {
    let (unit, home, opened) = (&service.unit, Arc::clone(relayed.home()), stream.0.opened);
    let decider = session.dialogue.lock().decider.clone();
    let (states, time) = (unit.shared.states_of(&home), (service.time(opened), service.time(last_word)));
    let situation = Situation { decider, states, room: session.room, time, woke: true, now: unit.clock.now() };
    let mut relayed = work(move || relayed.placed(situation)).await?;
    if !revise(service, &mut relayed, last_word).await? {
        return Ok(Some(Report::unheard(&home)));
    }
    let (is_answer, acts) =
        relayed.decision().map_or((false, false), |one| (one.is_answer, one.outcome == Outcome::Act));
    if !service.utterances.arbitrate(&stream, &relayed.span(), is_answer, acts).await {
        tracing::info!("another satellite heard that better, and serves it");
        session.dialogue.lock().forget();
        return Ok(None);
    }

    let known_id = session.id.clone().filter(|_| session.is_known);
    let (dialogue, calm, dialect, files) =
        (session.dialogue.clone(), session.calm.take(), unit.dialect, unit.calm_files.clone());
    let (mut report, calm) = work(move || {
        let mut calm = calm.or_else(|| known_id.as_deref().map(|id| files.load(Some(id)))).unwrap_or_default();
        let report = relayed.conclude(dialogue, &mut calm, dialect);
        if let Some(id) = &known_id {
            files.save(Some(id), &calm);
        }
        (report, calm)
    })
    .await?;
    session.calm.set(Some(calm));
    report.is_late = report.acts() && last_word.elapsed() > TOO_LATE;
    Ok(Some(report))
}

/// Refuses what this sender cannot do: confirm a guarded command without an id, or ring without a means to.
fn restrict(service: &Service, session: &Session, home: &Home, report: &mut Report) {
    let is_satellite = session.id.as_deref().is_some_and(Satellite::is_entity);
    let can_ring = |sort| sort == Sort::Command || is_satellite || sort == Sort::Timer && session.id.is_some();
    let is_with_assist = service.handed_on.borrow().contains(&report.text);
    let (reason, reply) = match report.reason {
        Some(Reason::Confirm) if session.id.is_none() => (Reason::NotAllowed, Reply::OnlySpoken),
        _ if report.changes.iter().any(|one| matches!(one, Change::Add(task, _) if !can_ring(task.kind))) => {
            (Reason::Unsupported, Reply::CannotRing)
        }
        // A sentence that we handed to Assist has come back to us, and handing it on again would loop.
        _ if report.outcome == Outcome::Pass && session.id.is_none() && is_with_assist => {
            (Reason::NotACommand, Reply::NotACommand)
        }
        _ => return,
    };
    session.dialogue.lock().forget();
    report.drop_commands(Outcome::Ignore, reason, home.language.reply(reply, &[]));
}

/// Hands the result to the core, and waits for what became of it.
async fn deliver(
    service: &Service,
    session: &Session,
    mut report: Report,
    home: &Arc<Home>,
    last_word: Option<Instant>,
) -> Result<Answer, Refusal> {
    let handed_on = (report.outcome == Outcome::Pass).then(|| report.text.clone());
    service.handed_on.borrow_mut().extend(handed_on.clone());
    report.satellite.clone_from(&session.id);
    let (answer, answered) = tokio::sync::oneshot::channel();
    let source = Source::Satellite(SatelliteRequest::new(session.dialogue.clone(), last_word, answer));
    service.unit.events.send(Event::Heard(Delivery::new(report.into(), Arc::clone(home), source))).ok();
    let answer = answered.await.or(Err(Refusal::Failed));
    let mut waiting = service.handed_on.borrow_mut();
    if let Some(at) = waiting.iter().position(|text| Some(text) == handed_on.as_ref()) {
        waiting.swap_remove(at);
    }
    answer
}

fn reply(service: &Service, session: &Session, home: &Home, Answer { report, schedules }: Answer) -> Vec<Frame> {
    let decider = &mut session.dialogue.lock().decider;
    // A confirmation needs a new wake word, so the satellite is not told to listen for one.
    let is_question = report.outcome == Outcome::Ask && !decider.awaits_yes();
    if is_question {
        decider.asked_until(service.time(Instant::now()) + SPEAKING_TIME);
    }
    session.questions.update(|count| if is_question { count % (MAX_QUESTIONS + 1) + 1 } else { 0 });
    let listens_again = (1..=MAX_QUESTIONS).contains(&session.questions.get());

    let text = if report.speak { report.reply.as_str() } else { "" };
    let intents = schedules.map(|(before, after)| timers::intents(home, &before, &after, &service.unit.clock.now()));
    match (intents.filter(|intents| !intents.is_empty()), report.outcome) {
        (Some(intents), _) => message::intents(intents, text),
        (_, Outcome::Ignore | Outcome::Fail) => vec![message::not_handled(text)],
        _ => vec![message::handled(text, listens_again)],
    }
}
