//! Carries out the commands of a result, and follows each until it is confirmed, is refused or runs out of time.
//!
//! Each result is a [`Job`], with one [`Task`] for each of its commands or queries. A command goes from `Waiting` to
//! `Underway` to `Settled`; if it goes through the blueprint it is `Offered` before it is under way (see `ack`).

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rumqttc::Publish;
use serde_json::json;

use super::Topics;
use super::ack::{Ack, AckStatus};
use super::connection::{ACK_LIMIT, message};
use super::expectation::Expectation;
use super::links::home_assistant::Call;
use super::links::{Links, Refusal, Route};
use super::order::Order;
use crate::core::Delivery;
use crate::decide::{Command, Outcome, Priority, Status};
use crate::home::{DeviceId, Entity, Home, Kind, Link, States};
use crate::report::{CommandReport, Report};

/// How long a device has to show that it obeyed.
const CONFIRM_LIMIT: Duration = Duration::from_secs(4);
/// The same for a lock, whose motor takes longer.
const LOCK_LIMIT: Duration = Duration::from_secs(10);
/// Some Zigbee covers say nothing until they have arrived.
const TRAVEL_LIMIT: Duration = Duration::from_secs(30);
/// A Zigbee cover that has shown nothing by now is asked where it is.
const POLL_COVER_AFTER: Duration = Duration::from_millis(2500);
/// After an error in a call for several entities, each has this long to show that it obeyed all the same.
const AFTER_ERROR: Duration = Duration::from_secs(1);
/// How long a device's next command waits for the last one to be confirmed.
const DEVICE_BUSY: Duration = Duration::from_millis(700);

/// How far one command or query has got.
enum Task {
    /// It has not been started.
    Waiting,
    /// The blueprint has been called, and will do nothing until its token is published on `go`.
    Offered {
        call: String,
        entity: Entity,
        expectation: Expectation,
        since: Instant,
    },
    Underway(Underway),
    /// A query waits until this deadline for the device to report its state.
    Asked(Instant),
    Settled(Status),
}

/// A command that the device, or the blueprint, has been told to carry out.
struct Underway {
    /// The id of the blueprint's call, if it went that way.
    call: Option<String>,
    expectation: Expectation,
    since: Instant,
    /// The device has reported since, or the blueprint has answered this call.
    answered: bool,
    /// A cover has been polled for its position.
    asked_again: bool,
    /// When the call raised an error, which may have been another entity's.
    failed: Option<Instant>,
}

/// One result whose commands are under way.
struct Job {
    delivery: Delivery,
    /// One for each command or query that is for now.
    tasks: Vec<(DeviceId, Task)>,
}

/// The results whose commands are under way, oldest first.
#[derive(Default)]
pub struct Dispatcher(Vec<Job>);

/// The output of one [`Dispatcher::advance`].
#[derive(Default)]
pub struct Progress {
    pub messages: Vec<Publish>,
    /// The devices that were asked and gave no answer. Their states no longer hold.
    pub silent: Vec<DeviceId>,
}

/// The inputs of one [`Dispatcher::advance`], and the output that it has gathered so far.
struct Round<'a> {
    home: &'a Home,
    links: &'a Links,
    states: &'a States,
    now: Instant,
    progress: Progress,
    /// The calls to the blueprint.
    calls: Vec<BatchedCall>,
    /// The entities whose states the blueprint is asked for.
    wanted: Vec<&'a str>,
}

/// One call to the blueprint, for one entity or several.
struct BatchedCall {
    id: String,
    call: Call,
    entities: Vec<Entity>,
}

impl Task {
    /// Whether it is under way in the blueprint's call with this id.
    fn is_in_call(&self, id: &str) -> bool {
        matches!(self, Self::Underway(underway) if underway.call.as_deref() == Some(id))
    }

    /// Whether its device's next command must wait for it.
    fn blocks_device(&self, now: Instant) -> bool {
        match self {
            Self::Waiting | Self::Offered { .. } => true,
            Self::Underway(underway) => now < underway.since + DEVICE_BUSY,
            Self::Asked(_) | Self::Settled(_) => false,
        }
    }
}

impl Underway {
    fn new(call: Option<String>, expectation: Expectation, since: Instant) -> Self {
        Self { call, expectation, since, answered: false, asked_again: false, failed: None }
    }
}

impl Job {
    /// The delivery, with each command's status and a reply that tells them.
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
    pub fn note_reports(&mut self, devices: &[DeviceId]) {
        for (_, task) in self.tasks().filter(|(device, _)| devices.contains(device)) {
            match task {
                Task::Underway(underway) => underway.answered |= underway.call.is_none(),
                Task::Asked(_) => *task = Task::Settled(Status::Done),
                _ => {}
            }
        }
    }

    /// Takes in an acknowledgement. Returns the `go` message if it is for a call that we still wait for.
    pub fn acknowledge(&mut self, ack: &Ack, topics: &Topics, now: Instant) -> Option<Publish> {
        let is_shared = self.tasks().filter(|(_, task)| task.is_in_call(&ack.id)).count() > 1;
        let mut go = None;
        for (_, task) in self.tasks() {
            match (task.is_in_call(&ack.id), &mut *task, &ack.status) {
                (_, Task::Offered { call, entity, expectation, since }, AckStatus::Ready { token, refused })
                    if *call == ack.id && now < *since + ACK_LIMIT =>
                {
                    *task = match refused.get(entity.id()).map(String::as_str) {
                        Some("unavailable") => Task::Settled(Status::Unavailable),
                        Some(_) => Task::Settled(Status::NotAllowed),
                        None => {
                            go = Some(message(&topics.go, token.as_str(), false));
                            Task::Underway(Underway::new(Some(ack.id.clone()), expectation.clone(), now))
                        }
                    }
                }
                (true, Task::Underway(underway), AckStatus::Done { .. }) => underway.answered = true,
                (true, Task::Underway(underway), AckStatus::Failed) if is_shared => {
                    underway.answered = true;
                    underway.failed = Some(now);
                }
                (true, _, AckStatus::Failed) => *task = Task::Settled(Status::Failed),
                _ => {}
            }
        }
        go
    }

    /// Settles what can be settled, and starts on the commands and queries whose turn has come.
    pub fn advance(&mut self, home: &Home, links: &Links, states: &States, topics: &Topics, now: Instant) -> Progress {
        let mut round =
            Round { home, links, states, now, progress: Progress::default(), calls: Vec::new(), wanted: Vec::new() };
        let mut busy = HashSet::new();
        for Job { delivery, tasks } in &mut self.0 {
            let Report { commands, notes, outcome, priority, .. } = &mut *delivery.report;
            let commands = commands.iter_mut().filter_map(|one| one.command.as_mut()).filter(|one| one.due.is_none());
            for (command, (_, task)) in commands.zip(tasks) {
                let device = command.device;
                match task {
                    Task::Waiting if *outcome == Outcome::Answer => *task = round.ask(device),
                    Task::Waiting if !busy.contains(&device) => {
                        *task = round.start(command, *priority).unwrap_or_else(|Refusal(status, cause)| {
                            notes.extend(cause);
                            Task::Settled(status)
                        })
                    }
                    _ => round.follow(device, task),
                }
                if task.blocks_device(now) {
                    busy.insert(device);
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
    /// Sends a command. `command` is rewritten if it comes to something else on a device that is off.
    fn start(&mut self, command: &mut Command, priority: Priority) -> Result<Task, Refusal> {
        let (device, since) = (command.device, self.now);
        let gear = self.links.details(device).gear.unwrap_or(0.0);
        let order = Order::new(self.home, self.states, command, gear).map_err(|status| Refusal(status, None))?;
        let route = self.links.route(device, &order, priority == Priority::High)?;
        if let Some(effect) = order.effect(command, self.states) {
            *command = effect;
        }
        let expectation = Expectation::new(device, order, self.states);
        Ok(match route {
            Route::Blueprint(call) => {
                Task::Offered { entity: call.entity.clone(), call: self.batch(call), expectation, since }
            }
            Route::Direct { messages, reports_back } => {
                self.progress
                    .messages
                    .extend(messages.into_iter().map(|(topic, payload)| message(topic, payload, false)));
                if reports_back {
                    Task::Underway(Underway::new(None, expectation, since))
                } else {
                    Task::Settled(Status::Sent)
                }
            }
        })
    }

    /// Starts a query. The device is polled first if it could have gone offline unnoticed.
    fn ask(&mut self, device: DeviceId) -> Task {
        if let Some(Link::HomeAssistant(link)) = &self.home[device].link {
            self.wanted.extend(link.ids());
            return Task::Asked(self.now + ACK_LIMIT);
        }
        let enquiries =
            if self.links.needs_poll(device, self.now) { self.links.enquiries([device]) } else { Vec::new() };
        let task =
            if enquiries.is_empty() { Task::Settled(Status::Done) } else { Task::Asked(self.now + CONFIRM_LIMIT) };
        self.progress.messages.extend(enquiries);
        task
    }

    /// Settles a task whose outcome is known by now, or whose time is up.
    fn follow(&mut self, device: DeviceId, task: &mut Task) {
        let status = match task {
            Task::Underway(underway) => self.outcome_of(device, underway),
            Task::Offered { since, .. } => (self.now >= *since + ACK_LIMIT).then_some(Status::NoAnswer),
            Task::Asked(limit) => (self.now >= *limit).then_some(Status::NoAnswer),
            Task::Waiting | Task::Settled(_) => None,
        };
        let Some(status) = status else { return };
        if status == Status::NoAnswer {
            self.progress.silent.push(device);
        }
        *task = Task::Settled(status);
    }

    /// What has become of a command, if that is known by now.
    fn outcome_of(&mut self, id: DeviceId, underway: &mut Underway) -> Option<Status> {
        let (device, details, waited) = (&self.home[id], self.links.details(id), self.now - underway.since);
        let is_zigbee_cover = device.kind == Kind::Cover && matches!(device.link, Some(Link::Zigbee2Mqtt(_)));
        if underway.answered && underway.expectation.is_met(device, self.states, details) {
            return Some(Status::Done);
        }
        if is_zigbee_cover && waited >= POLL_COVER_AFTER && !underway.asked_again {
            underway.asked_again = true;
            self.progress.messages.extend(self.links.enquiries([id]));
        }
        let hides_motion = is_zigbee_cover && details.motion.is_none();
        let (limit, status) = match underway.failed {
            Some(failed) => (failed - underway.since + AFTER_ERROR, Status::Failed),
            None if hides_motion && underway.answered => (CONFIRM_LIMIT, Status::Sent),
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
    fn batch(&mut self, call: Call) -> String {
        let entity = call.entity.clone();
        let may_share = matches!(entity.domain(), "light" | "switch");
        let is_alike = |known: &BatchedCall| known.call.action == call.action && known.call.data == call.data;
        if let Some(shared) = self.calls.iter_mut().find(|known| may_share && is_alike(known)) {
            shared.entities.push(entity);
            return shared.id.clone();
        }
        let id = format!("c{:016x}", fastrand::u64(..));
        self.calls.push(BatchedCall { id: id.clone(), call, entities: vec![entity] });
        id
    }

    /// Adds the messages for the blueprint.
    fn end(mut self, topics: &Topics) -> Progress {
        for BatchedCall { id, call: Call { action, data, .. }, entities } in self.calls {
            let call = json!({ "id": id, "action": action, "entities": entities, "data": data });
            self.progress.messages.push(message(&topics.call, call.to_string(), false));
        }
        if !self.wanted.is_empty() {
            self.progress.messages.push(message(&topics.sync, json!(self.wanted).to_string(), false));
        }
        self.progress
    }
}
