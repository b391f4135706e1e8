//! The calls to the blueprint that are for no device: a sentence for Assist, and a ring for a satellite.

use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde_json::{Value as Json, json};

use super::Topics;
use super::ack::{Ack, AckStatus};
use super::connection::{ACK_LIMIT, message};
use crate::core::Delivery;
use crate::decide::Status;

/// How long an agent has to answer. One that runs a language model is slow.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// The most bytes of an answer that are kept.
const MAX_ANSWER: usize = 4000;

/// A call that waits for its answer.
struct PendingCall {
    id: String,
    delivery: Delivery,
    deadline: Instant,
    /// Its token has been published on `go`.
    is_released: bool,
    answer: Option<Result<String, Status>>,
}

/// The calls that wait for their answers.
#[derive(Default)]
pub struct Assist(Vec<PendingCall>);

impl Assist {
    /// The call that hands the delivery's sentence to the conversation agent `agent`.
    pub fn ask(&mut self, delivery: Delivery, agent: &str, topics: &Topics, now: Instant) -> Publish {
        let data = json!({ "text": delivery.report.text, "language": delivery.home.language.tag() });
        self.call(delivery, json!({ "action": "conversation.process", "entities": [agent], "data": data }), topics, now)
    }

    /// The call that has the delivery's satellite ring as `data` says.
    pub fn ring(&mut self, delivery: Delivery, data: Json, topics: &Topics, now: Instant) -> Publish {
        let call =
            json!({ "action": "assist_satellite.announce", "entities": [delivery.report.satellite], "data": data });
        self.call(delivery, call, topics, now)
    }

    fn call(&mut self, delivery: Delivery, mut call: Json, topics: &Topics, now: Instant) -> Publish {
        let id = format!("a{:016x}", fastrand::u64(..));
        call["id"] = json!(id);
        self.0.push(PendingCall { id, delivery, deadline: now + ACK_LIMIT, is_released: false, answer: None });
        message(&topics.call, call.to_string(), false)
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }

    /// Takes in an acknowledgement. Returns the `go` message if it is for a call that we still wait for.
    pub fn acknowledge(&mut self, ack: &Ack, topics: &Topics, now: Instant) -> Option<Publish> {
        let call = self.0.iter_mut().find(|one| one.id == ack.id && now < one.deadline)?;
        call.answer = Some(match (&ack.status, call.is_released) {
            (AckStatus::Ready { token, refused }, false) if refused.is_empty() => {
                call.is_released = true;
                call.deadline = now + ANSWER_LIMIT;
                return Some(message(&topics.go, token.as_str(), false));
            }
            (AckStatus::Ready { refused, .. }, false) if refused.values().any(|why| why == "unavailable") => {
                Err(Status::Unavailable)
            }
            (AckStatus::Ready { .. }, false) => Err(Status::NotAllowed),
            (AckStatus::Done { speech }, true) => {
                Ok(speech[..speech.floor_char_boundary(MAX_ANSWER)].trim().to_owned())
            }
            (AckStatus::Failed, true) => Err(Status::Failed),
            _ => return None,
        });
        None
    }

    /// Removes the calls that have their answers or have run out of time. With no `now`, removes all.
    pub fn finished(&mut self, now: Option<Instant>) -> Vec<Delivery> {
        let is_over = |one: &mut PendingCall| one.answer.is_some() || now.is_none_or(|now| now >= one.deadline);
        let finish = |PendingCall { mut delivery, answer, .. }| {
            delivery.report.take_answer(&delivery.home, answer.unwrap_or(Err(Status::NoAnswer)));
            delivery
        };
        self.0.extract_if(.., is_over).map(finish).collect()
    }
}
