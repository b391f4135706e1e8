//! Carries out the commands of a result, and follows each until it is seen done, is refused or runs out of time.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde::Deserialize;
use serde_json::json;

use super::Topics;
use super::connection::{ACK_LIMIT, message};
use super::links::home_assistant::Call;
use super::links::{Links, Refusal, Route};
use super::order::Order;
use super::sign::Sign;
use crate::core::Delivery;
use crate::decide::{Command, Outcome, Priority, Status};
use crate::home::{DeviceId, Entity, Home, Kind, Link, States};
use crate::report::{CommandReport, Report};

/// How long a device has to show that it obeyed. A lock's motor takes longer.
const CONFIRM_LIMIT: Duration = Duration::from_secs(4);
const LOCK_LIMIT: Duration = Duration::from_secs(10);
/// Some Zigbee covers say nothing until they have arrived.
const TRAVEL_LIMIT: Duration = Duration::from_secs(30);
/// A Zigbee cover that has shown nothing by now is asked where it is.
const SECOND_LOOK: Duration = Duration::from_millis(2500);
/// After an error in a call for several entities, each has this long to show that it obeyed all the same.
const AFTER_ERROR: Duration = Duration::from_secs(1);
/// How long a device's next command waits for the last one to be confirmed.
const HOLD: Duration = Duration::from_millis(700);

/// A message from the blueprint on `sayso/<unit>/ack`.
#[derive(Debug, Deserialize)]
pub struct Ack {
    pub id: String,
    #[serde(flatten)]
    pub step: Step,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Step {
    /// It will act on all but the refused entities if the token comes back.
    Ready {
        token: String,
        refused: BTreeMap<String, String>,
    },
    Done {
        /// The answer of a conversation agent.
        #[serde(default)]
        speech: String,
    },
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
    Out(Underway),
    /// A question waits until then for the device to tell its state.
    Asked(Instant),
    Settled(Status),
}

/// A command that the device, or the blueprint, has been told to carry out.
struct Underway {
    call: Option<String>,
    sign: Sign,
    since: Instant,
    /// The device, or the blueprint for this call, has spoken since.
    answered: bool,
    asked_again: bool,
    /// When the call raised an error, which may have been another entity's.
    failed: Option<Instant>,
}

struct Job {
    delivery: Delivery,
    /// One for each command or query that is for now.
    tasks: Vec<(DeviceId, Task)>,
}

/// The results whose commands are under way, oldest first.
#[derive(Default)]
pub struct Dispatcher(Vec<Job>);

/// What one step of the dispatcher comes to.
#[derive(Default)]
pub struct Progress {
    pub messages: Vec<Publish>,
    /// The devices that were asked and gave no answer. Their states no longer hold.
    pub silent: Vec<DeviceId>,
}

/// One step of the dispatcher.
struct Round<'a> {
    home: &'a Home,
    links: &'a Links,
    states: &'a States,
    now: Instant,
    progress: Progress,
    /// Each call to the blueprint, with its id and its entities.
    calls: Vec<(String, Call, Vec<Entity>)>,
    /// The entities whose states the blueprint is asked for.
    wanted: Vec<&'a str>,
}

impl Underway {
    fn new(call: Option<String>, sign: Sign, since: Instant) -> Self {
        Self { call, sign, since, answered: false, asked_again: false, failed: None }
    }
}

impl Job {
    fn finish(Self { mut delivery, tasks }: Self, states: &States) -> Delivery {
        let Delivery { report, home, .. } = &mut delivery;
        let status =
            |(_, task): &(_, Task)| if let Task::Settled(status) = task { *status } else { Status::Unconfirmed };
        if tasks.iter().any(|task| status(task) == Status::Failed) {
            let note = "Home Assistant keeps the error's cause in its log, and in the trace of the automation Sayso";
            report.notes.push(note.to_owned());
        }
        report.settle(home, tasks.iter().map(status));
        report.answer_from(home, states);
        delivery
    }
}

impl Dispatcher {
    pub fn add(&mut self, delivery: Delivery) {
        let commands = delivery.report.commands.iter().filter_map(CommandReport::now);
        self.0.push(Job { tasks: commands.map(|command| (command.device, Task::Waiting)).collect(), delivery });
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }

    fn tasks(&mut self) -> impl Iterator<Item = (DeviceId, &mut Task)> {
        self.0.iter_mut().flat_map(|job| &mut job.tasks).map(|(device, task)| (*device, task))
    }

    /// Notes that these devices have reported.
    pub fn heard_from(&mut self, devices: &[DeviceId]) {
        for (_, task) in self.tasks().filter(|(device, _)| devices.contains(device)) {
            match task {
                Task::Out(out) => out.answered |= out.call.is_none(),
                Task::Asked(_) => *task = Task::Settled(Status::Done),
                _ => {}
            }
        }
    }

    /// Takes in the blueprint's answer. Only a call that we still wait for is given the go.
    pub fn acknowledge(&mut self, ack: &Ack, topics: &Topics, now: Instant) -> Option<Publish> {
        let is_its = |task: &Task| matches!(task, Task::Out(out) if out.call.as_ref() == Some(&ack.id));
        let (mut go, is_shared) = (None, self.tasks().filter(|(_, task)| is_its(task)).count() > 1);
        for (_, task) in self.tasks() {
            match (is_its(task), &mut *task, &ack.step) {
                (_, Task::Offered { call, entity, sign, since }, Step::Ready { token, refused })
                    if *call == ack.id && now < *since + ACK_LIMIT =>
                {
                    *task = match refused.get(entity.id()).map(String::as_str) {
                        Some("unavailable") => Task::Settled(Status::Unavailable),
                        Some(_) => Task::Settled(Status::NotAllowed),
                        None => {
                            go = Some(message(&topics.go, token.as_str(), false));
                            Task::Out(Underway::new(Some(ack.id.clone()), sign.clone(), now))
                        }
                    }
                }
                (true, Task::Out(out), Step::Done { .. }) => out.answered = true,
                (true, Task::Out(out), Step::Failed) if is_shared => (out.answered, out.failed) = (true, Some(now)),
                (true, _, Step::Failed) => *task = Task::Settled(Status::Failed),
                _ => {}
            }
        }
        go
    }

    /// Settles what can be settled, and starts on the commands and queries whose turn has come.
    pub fn advance(&mut self, home: &Home, links: &Links, states: &States, topics: &Topics, now: Instant) -> Progress {
        let (progress, calls, wanted) = Default::default();
        let (mut round, mut held) = (Round { home, links, states, now, progress, calls, wanted }, HashSet::new());
        for Job { delivery, tasks } in &mut self.0 {
            let Report { commands, notes, outcome, priority, .. } = &mut *delivery.report;
            let commands = commands.iter_mut().filter_map(|one| one.command.as_mut()).filter(|one| one.due.is_none());
            for (command, (_, task)) in commands.zip(tasks) {
                let device = command.device;
                match task {
                    Task::Waiting if *outcome == Outcome::Answer => *task = round.ask(device),
                    Task::Waiting if !held.contains(&device) => {
                        *task = round.start(command, *priority).unwrap_or_else(|Refusal(status, cause)| {
                            notes.extend(cause);
                            Task::Settled(status)
                        })
                    }
                    _ => round.follow(device, task),
                }
                if match task {
                    Task::Waiting | Task::Offered { .. } => true,
                    Task::Out(out) => now < out.since + HOLD,
                    Task::Asked(_) | Task::Settled(_) => false,
                } {
                    held.insert(device);
                }
            }
        }
        round.end(topics)
    }

    /// Removes the results that are settled, each with its statuses and a reply that tells them.
    pub fn finished(&mut self, states: &States) -> Vec<Delivery> {
        let is_settled = |job: &mut Job| job.tasks.iter().all(|(_, task)| matches!(task, Task::Settled(_)));
        self.0.extract_if(.., is_settled).map(|job| Job::finish(job, states)).collect()
    }

    /// Removes all results. Their commands have left us, so whatever is not settled is unconfirmed.
    pub fn abandon(&mut self) -> Vec<Delivery> {
        for (_, task) in self.tasks().filter(|(_, task)| matches!(task, Task::Settled(Status::Sent))) {
            // The broker may never have got it.
            *task = Task::Waiting;
        }
        self.0.drain(..).map(|job| Job::finish(job, &States::default())).collect()
    }
}

impl Round<'_> {
    fn start(&mut self, command: &mut Command, priority: Priority) -> Result<Task, Refusal> {
        let (device, since) = (command.device, self.now);
        let gear = self.links.details(device).gear.unwrap_or(0.0);
        let order = Order::new(self.home, self.states, command, gear).map_err(|status| Refusal(status, None))?;
        let route = self.links.route(device, &order, priority == Priority::High)?;
        if let Some(effect) = order.effect(command, self.states) {
            *command = effect;
        }
        let sign = Sign::new(device, order, self.states);
        Ok(match route {
            Route::Blueprint(call) => Task::Offered { entity: call.entity.clone(), call: self.join(call), sign, since },
            Route::Direct(sent, reports_back) => {
                self.progress.messages.extend(sent.into_iter().map(|(topic, payload)| message(topic, payload, false)));
                if reports_back { Task::Out(Underway::new(None, sign, since)) } else { Task::Settled(Status::Sent) }
            }
        })
    }

    /// Before a state is told, its source is asked if it could have gone quiet unnoticed.
    fn ask(&mut self, device: DeviceId) -> Task {
        if let Some(Link::HomeAssistant(link)) = &self.home[device].link {
            self.wanted.extend(link.ids());
            return Task::Asked(self.now + ACK_LIMIT);
        }
        let enquiries = self.links.enquiries(self.links.is_doubtful(device, self.now).then_some(device));
        let task =
            if enquiries.is_empty() { Task::Settled(Status::Done) } else { Task::Asked(self.now + CONFIRM_LIMIT) };
        self.progress.messages.extend(enquiries);
        task
    }

    fn follow(&mut self, device: DeviceId, task: &mut Task) {
        let status = match task {
            Task::Out(out) => self.verdict(device, out),
            Task::Offered { since, .. } => (self.now >= *since + ACK_LIMIT).then_some(Status::NoAnswer),
            Task::Asked(limit) => (self.now >= *limit).then_some(Status::NoAnswer),
            Task::Waiting | Task::Settled(_) => None,
        };
        self.progress.silent.extend((status == Some(Status::NoAnswer)).then_some(device));
        status.into_iter().for_each(|status| *task = Task::Settled(status));
    }

    /// What has become of a command, if that is known by now.
    fn verdict(&mut self, id: DeviceId, out: &mut Underway) -> Option<Status> {
        let (device, details, waited) = (&self.home[id], self.links.details(id), self.now - out.since);
        let is_zigbee_cover = device.kind == Kind::Cover && matches!(device.link, Some(Link::Zigbee2Mqtt(_)));
        if out.answered && out.sign.shows(device, self.states, details) {
            return Some(Status::Done);
        } else if is_zigbee_cover && waited >= SECOND_LOOK && !std::mem::replace(&mut out.asked_again, true) {
            self.progress.messages.extend(self.links.enquiries([id]));
        }
        let hides_motion = is_zigbee_cover && details.motion.is_none();
        let (limit, status) = match out.failed {
            Some(failed) => (failed - out.since + AFTER_ERROR, Status::Failed),
            None if hides_motion && out.answered => (CONFIRM_LIMIT, Status::Sent),
            None if hides_motion => (TRAVEL_LIMIT, Status::Unconfirmed),
            None if device.kind == Kind::Lock => (LOCK_LIMIT, Status::Unconfirmed),
            None => (CONFIRM_LIMIT, Status::Unconfirmed),
        };
        (waited >= limit).then_some(status)
    }

    /// Adds the call's entity to a call like it, or to a new one, and returns that one's id.
    ///
    /// Lights and switches share a call, so that a whole floor goes dark at once. Other entities do not: one that lacks
    /// the action would cancel it for all.
    fn join(&mut self, call: Call) -> String {
        let (entity, calls) = (call.entity.clone(), &mut self.calls);
        let alike = calls.iter().position(|(_, known, _)| (&known.action, &known.data) == (&call.action, &call.data));
        let at = alike.filter(|_| matches!(entity.domain(), "light" | "switch")).unwrap_or_else(|| {
            calls.push((format!("c{:016x}", fastrand::u64(..)), call, Vec::new()));
            calls.len() - 1
        });
        calls[at].2.push(entity);
        calls[at].0.clone()
    }

    fn end(mut self, topics: &Topics) -> Progress {
        for (id, Call { action, data, .. }, entities) in self.calls {
            let call = json!({ "id": id, "action": action, "entities": entities, "data": data });
            self.progress.messages.push(message(&topics.call, call.to_string(), false));
        }
        let sync = (!self.wanted.is_empty()).then(|| message(&topics.sync, json!(self.wanted).to_string(), false));
        self.progress.messages.extend(sync);
        self.progress
    }
}
