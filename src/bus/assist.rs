//! The calls to the blueprint that are for no device: a sentence for Assist, and a ring for a satellite.

use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde_json::{Value as Json, json};

use super::Topics;
use super::connection::{ACK_LIMIT, message};
use super::dispatch::{Ack, Step};
use crate::core::Delivery;
use crate::decide::Status;

/// How long an agent has to answer. One that runs a language model is slow.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// The most bytes of an answer that are kept.
const MAX_ANSWER: usize = 4000;

struct Question {
    id: String,
    delivery: Delivery,
    limit: Instant,
    has_go: bool,
    answer: Option<Result<String, Status>>,
}

/// The calls that wait for their answers.
#[derive(Default)]
pub struct Assist(Vec<Question>);

impl Assist {
    /// The call that asks `agent`.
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
        self.0.push(Question { id, delivery, limit: now + ACK_LIMIT, has_go: false, answer: None });
        message(&topics.call, call.to_string(), false)
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }

    /// Takes in the blueprint's answer. Only a call that we still wait for is given the go.
    pub fn acknowledge(&mut self, ack: &Ack, topics: &Topics, now: Instant) -> Option<Publish> {
        let question = self.0.iter_mut().find(|one| one.id == ack.id && now < one.limit)?;
        question.answer = Some(match (&ack.step, question.has_go) {
            (Step::Ready { token, refused }, false) if refused.is_empty() => {
                (question.has_go, question.limit) = (true, now + ANSWER_LIMIT);
                return Some(message(&topics.go, token.as_str(), false));
            }
            (Step::Ready { refused, .. }, false) if refused.values().any(|why| why == "unavailable") => {
                Err(Status::Unavailable)
            }
            (Step::Ready { .. }, false) => Err(Status::NotAllowed),
            (Step::Done { speech }, true) => Ok(speech[..speech.floor_char_boundary(MAX_ANSWER)].trim().to_owned()),
            (Step::Failed, true) => Err(Status::Failed),
            _ => return None,
        });
        None
    }

    /// Removes those that have their answers or have run out of time; with no `now`, all.
    pub fn finished(&mut self, now: Option<Instant>) -> Vec<Delivery> {
        let is_over = |one: &mut Question| one.answer.is_some() || now.is_none_or(|now| now >= one.limit);
        let finish = |Question { mut delivery, answer, .. }| {
            delivery.report.take_answer(&delivery.home, answer.unwrap_or(Err(Status::NoAnswer)));
            delivery
        };
        self.0.extract_if(.., is_over).map(finish).collect()
    }
}
