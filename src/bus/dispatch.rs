//! Carries out the commands of a result, and follows each until it is seen done, is refused or runs out of time.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde::Deserialize;
use serde_json::json;

use super::Topics;
use super::connection::{ACK_LIMIT, message};
use super::links::home_assistant::Call;
use super::links::{Links, Route};
use super::order::Order;
use super::sign::Sign;
use crate::decide::{Outcome, Priority, Status};
use crate::home::{DeviceId, Entity, Home, Kind, States};
use crate::report::Report;

/// How long a device has to show that it obeyed. A lock's motor takes longer.
const CONFIRM_LIMIT: Duration = Duration::from_secs(4);
const LOCK_LIMIT: Duration = Duration::from_secs(10);
/// How long a device's next command waits for the last one to be confirmed.
const HOLD: Duration = Duration::from_millis(700);

/// A message from the blueprint on `sayso/<unit>/ack`.
#[derive(Debug, Deserialize)]
pub struct Ack {
    id: String,
    #[serde(flatten)]
    step: Step,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Step {
    /// It will act on all but the refused entities if the token comes back.
    Ready {
        token: String,
        refused: BTreeMap<String, String>,
    },
    Done,
    Failed,
}

enum Task {
    Waiting,
    /// The blueprint has been called, and will do nothing until we say go.
    Offered {
        call: String,
        entity: Entity,
        sign: Sign,
        since: Instant,
    },
    /// `answered` says that the device, or the blueprint for this `call`, has spoken since.
    Out {
        call: Option<String>,
        sign: Sign,
        since: Instant,
        answered: bool,
    },
    Settled(Status),
}

struct Job {
    report: Box<Report>,
    /// One for each command.
    tasks: Vec<Task>,
}

/// The results whose commands are under way, oldest first.
#[derive(Default)]
pub struct Dispatcher(Vec<Job>);

impl Job {
    fn finish(mut self, home: &Home, unsettled: Status) -> Report {
        let status = |task: &Task| if let Task::Settled(status) = task { *status } else { unsettled };
        self.report.settle(home, self.tasks.iter().map(status));
        *self.report
    }
}

impl Dispatcher {
    pub fn add(&mut self, report: Box<Report>) {
        let count = if report.outcome == Outcome::Act { report.commands.len() } else { 0 };
        self.0.push(Job { tasks: (0..count).map(|_| Task::Waiting).collect(), report });
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }

    fn tasks(&mut self) -> impl Iterator<Item = (DeviceId, &mut Task)> {
        self.0.iter_mut().flat_map(|job| job.report.commands.iter().map(|one| one.command.device).zip(&mut job.tasks))
    }

    /// Notes that these devices have reported.
    pub fn heard_from(&mut self, devices: &[DeviceId]) {
        for (device, task) in self.tasks() {
            if let Task::Out { call: None, answered, .. } = task {
                *answered |= devices.contains(&device);
            }
        }
    }

    /// Takes in the blueprint's answer. Only a call that we still wait for is given the go.
    pub fn acknowledge(&mut self, ack: &Ack, topics: &Topics, now: Instant) -> Option<Publish> {
        let mut go = None;
        for (_, task) in self.tasks() {
            match (&mut *task, &ack.step) {
                (Task::Offered { call, entity, sign, since }, Step::Ready { token, refused })
                    if *call == ack.id && now < *since + ACK_LIMIT =>
                {
                    *task = match refused.get(entity.id()).map(String::as_str) {
                        Some("unavailable") => Task::Settled(Status::Unavailable),
                        Some(_) => Task::Settled(Status::NotAllowed),
                        None => {
                            go = Some(message(&topics.go, token.as_str(), false));
                            Task::Out { call: Some(ack.id.clone()), sign: sign.clone(), since: now, answered: false }
                        }
                    }
                }
                (Task::Out { call: Some(call), answered, .. }, Step::Done) if *call == ack.id => *answered = true,
                (Task::Out { call: Some(call), .. }, Step::Failed) if *call == ack.id => {
                    *task = Task::Settled(Status::Failed)
                }
                _ => {}
            }
        }
        go
    }

    /// Settles what can be settled, and returns the messages for the commands whose turn has come.
    pub fn advance(
        &mut self,
        home: &Home,
        links: &Links,
        states: &States,
        topics: &Topics,
        now: Instant,
    ) -> Vec<Publish> {
        let (mut messages, mut held) = (Vec::new(), HashSet::new());
        // Entities that get the same action share a call, so that a whole floor goes dark at once.
        let mut calls: Vec<(String, Call, Vec<Entity>)> = Vec::new();
        for Job { report, tasks } in &mut self.0 {
            for (command, task) in report.commands.iter().map(|one| &one.command).zip(tasks) {
                let limit = if home[command.device].kind == Kind::Lock { LOCK_LIMIT } else { CONFIRM_LIMIT };
                match task {
                    Task::Waiting if !held.contains(&command.device) => {
                        let gear = links.details(command.device).gear.unwrap_or(0.0);
                        let planned = Order::new(home, states, command, gear).and_then(|order| {
                            let route = links.route(command.device, &order, report.priority == Priority::High)?;
                            Ok((route, Sign::new(command.device, order, states)))
                        });
                        *task = match planned {
                            Err(status) => Task::Settled(status),
                            Ok((Route::Blueprint(call), sign)) => Task::Offered {
                                entity: call.entity.clone(),
                                call: join(&mut calls, call),
                                sign,
                                since: now,
                            },
                            Ok((Route::Direct(sent, reports_back), sign)) => {
                                messages
                                    .extend(sent.into_iter().map(|(topic, payload)| message(topic, payload, false)));
                                match reports_back {
                                    true => Task::Out { call: None, sign, since: now, answered: false },
                                    false => Task::Settled(Status::Sent),
                                }
                            }
                        }
                    }
                    Task::Offered { since, .. } if now >= *since + ACK_LIMIT => *task = Task::Settled(Status::NoAnswer),
                    Task::Out { sign, answered: true, .. }
                        if sign.shows(&home[command.device], states, links.details(command.device)) =>
                    {
                        *task = Task::Settled(Status::Done)
                    }
                    Task::Out { since, .. } if now >= *since + limit => *task = Task::Settled(Status::Unconfirmed),
                    _ => {}
                }
                if match task {
                    Task::Waiting | Task::Offered { .. } => true,
                    Task::Out { since, .. } => now < *since + HOLD,
                    Task::Settled(_) => false,
                } {
                    held.insert(command.device);
                }
            }
        }
        let to_blueprint = calls.into_iter().map(|(id, Call { action, data, .. }, entities)| {
            message(
                &topics.call,
                json!({ "id": id, "action": action, "entities": entities, "data": data }).to_string(),
                false,
            )
        });
        messages.into_iter().chain(to_blueprint).collect()
    }

    /// Removes the results whose commands are all settled, each with its statuses and a reply that tells them.
    pub fn finished(&mut self, home: &Home) -> Vec<Report> {
        let is_settled = |job: &mut Job| job.tasks.iter().all(|task| matches!(task, Task::Settled(_)));
        self.0.extract_if(.., is_settled).map(|job| job.finish(home, Status::Unconfirmed)).collect()
    }

    /// Removes all results. Whatever is not settled gets this status.
    pub fn abandon(&mut self, home: &Home, status: Status) -> Vec<Report> {
        for (_, task) in self.tasks().filter(|(_, task)| matches!(task, Task::Settled(Status::Sent))) {
            // The broker may never have got it.
            *task = Task::Waiting;
        }
        self.0.drain(..).map(|job| job.finish(home, status)).collect()
    }
}

/// Adds the call's entity to a call like it, or to a new one, and returns that one's id.
fn join(calls: &mut Vec<(String, Call, Vec<Entity>)>, call: Call) -> String {
    let alike = calls.iter().position(|(_, known, _)| (&known.action, &known.data) == (&call.action, &call.data));
    let entity = call.entity.clone();
    let at = alike.unwrap_or_else(|| {
        calls.push((format!("c{:016x}", fastrand::u64(..)), call, Vec::new()));
        calls.len() - 1
    });
    calls[at].2.push(entity);
    calls[at].0.clone()
}
