//! The unit's work for as long as one connection lasts.
//!
//! A session waits for a request from the core, a message from the broker or a tick. After each it takes one
//! [`Session::step`], which moves everything on and publishes what has gathered in `outgoing`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rumqttc::{Publish, QoS};
use serde_json::json;

use super::arbiter::Arbiter;
use super::assist::Assist;
use super::connection::{ACK_LIMIT, Connection, ConnectionError, MAX_TOPICS, message};
use super::dispatch::Dispatcher;
use super::health::Health;
use super::heartbeat::{Heartbeat, Step};
use super::links::{Links, home_assistant};
use super::topics::{CLAIMS, STATUSES, peer};
use super::{Bus, Requests, discovery, outbox};
use crate::core::{ArbitrationResult, Delivery, Event, Part, Request, Source, WatchedThread};
use crate::decide::Outcome;
use crate::home::{DeviceId, Home, Link, States};

/// How often time limits are checked while anything is under way.
const BUSY_TICK: Duration = Duration::from_millis(8);
/// How often they are checked otherwise.
const IDLE_TICK: Duration = Duration::from_millis(200);
/// A result that has waited this long for a nearer unit, or for the broker, is too late to act on.
const TAKEOVER_LIMIT: Duration = Duration::from_secs(6);
const QUIET_BLUEPRINT: &str =
    "Home Assistant does not answer, so its states are unknown; see that it runs, and that its automation Sayso is on";

/// One connection, and all the state that ends with it.
pub struct Session<'a> {
    bus: &'a Bus,
    connection: Connection,
    home: Arc<Home>,
    links: Links,
    heartbeat: Heartbeat,
    arbiter: Arbiter,
    /// Results that wait for the arbiter's ruling, oldest first.
    unruled: Vec<Delivery>,
    /// Results that are ours to serve, and wait for the broker to show that it is reading.
    queued: Vec<Delivery>,
    dispatcher: Dispatcher,
    assist: Assist,
    /// Requests that have been taken from the core, and not yet looked at.
    arrived: VecDeque<Request>,
    /// The broker's retained mute state was on, and the core may not have heard that yet.
    was_muted: bool,
    outgoing: Vec<Publish>,
    health: Health<'a>,
}

impl<'a> Session<'a> {
    /// Connects, and takes in what the broker has retained. `is_first` holds until a connection has been made.
    pub async fn open(bus: &'a Bus, instance: &'a str, is_first: bool) -> Result<Self, ConnectionError> {
        let (topics, home) = (&bus.topics, bus.shared.household().home);
        let will = message(&topics.status, "offline", true);
        let mut session = Self {
            connection: Connection::open(&bus.broker, &format!("sayso-{}", topics.unit), Some(will)).await?,
            links: Links::new(Arc::clone(&home), Instant::now()),
            heartbeat: Heartbeat::new(Instant::now()),
            arbiter: Arbiter::new(&topics.unit, &bus.wake),
            unruled: Vec::new(),
            queued: Vec::new(),
            dispatcher: Dispatcher::default(),
            assist: Assist::default(),
            arrived: VecDeque::new(),
            was_muted: false,
            outgoing: Vec::new(),
            health: Health::new(bus, instance),
            home,
            bus,
        };
        // At the start, the retained mute state is read, for a unit whose disk cannot be written. After a
        // reconnection, the retained health is read, to notice another unit with our name.
        let own = [
            &topics.mute_set,
            &topics.listen,
            &topics.stop,
            &topics.ack,
            if is_first { &topics.mute } else { &topics.health },
        ];
        session
            .subscribe(own.map(String::as_str).into_iter().chain([discovery::BIRTH_TOPIC, STATUSES, CLAIMS]))
            .await?;
        session.watch_devices(session.home.devices().collect()).await?;
        session.announce();
        Ok(session)
    }

    /// Subscribes, and handles the retained messages.
    async fn subscribe(&mut self, topics: impl IntoIterator<Item = &str>) -> Result<(), ConnectionError> {
        self.connection.subscribe(topics).await?;
        while let Some(incoming) = self.connection.receive(None).await? {
            self.handle_message(&incoming);
        }
        self.bus.shared.note_progress(WatchedThread::Bus);
        Ok(())
    }

    /// Listens to these devices, and asks for their states.
    async fn watch_devices(&mut self, devices: Vec<DeviceId>) -> Result<(), ConnectionError> {
        for batch in self.links.topics(&devices).chunks(MAX_TOPICS) {
            self.subscribe(batch.iter().map(String::as_str)).await?;
        }
        for device in devices {
            self.links.ask(device);
        }
        self.heartbeat = Heartbeat::new(Instant::now());
        self.keep_states_fresh(Instant::now());
        Ok(())
    }

    /// Asks for the states that are due, and forgets those whose source has gone quiet.
    fn keep_states_fresh(&mut self, now: Instant) {
        let shared = &self.bus.shared;
        let expired = self.links.expired(now);
        self.forget(&expired);
        self.outgoing.extend(self.links.due_enquiries(now));
        if !self.links.uses_home_assistant() {
            return shared.report(Part::Blueprint, None);
        }
        let Some(step) = self.heartbeat.step(now) else { return };
        if step == Step::Lost {
            shared.change_states(|states| self.links.forget_entities(states));
            shared.report(Part::Blueprint, Some(QUIET_BLUEPRINT.to_owned()));
        }
        // The payload lists the entities whose states are wanted. With no list, all are.
        self.outgoing.push(message(&self.bus.topics.sync, if step == Step::Ping { "[]" } else { "" }, false));
    }

    fn forget(&self, devices: &[DeviceId]) {
        if !devices.is_empty() {
            self.bus.shared.change_states(|states| devices.iter().for_each(|device| states.forget(*device)));
        }
    }

    /// Publishes the discovery message, the mute state and `online`.
    fn announce(&mut self) {
        self.outgoing.push(discovery::announcement(&self.bus.topics, self.bus.area.as_deref()));
        self.publish_mute();
        self.outgoing.push(message(&self.bus.topics.status, "online", true));
    }

    fn publish_mute(&mut self) {
        let is_muted = std::mem::take(&mut self.was_muted) || self.bus.shared.is_muted();
        self.outgoing.push(message(&self.bus.topics.mute, if is_muted { "ON" } else { "OFF" }, true));
        self.health.renew();
    }

    /// Returns once `requests` has closed and the unit has left, or with the fault that ended the connection.
    pub async fn serve(mut self, requests: &mut Requests) -> Result<(), ConnectionError> {
        if let Err(fault) = self.work(requests).await {
            self.abandon();
            return Err(fault);
        }
        self.connection.leave(message(&self.bus.topics.status, "offline", true)).await;
        Ok(())
    }

    /// Returns every result to the core, after the connection has failed.
    fn abandon(mut self) {
        self.bus.tell(Event::Disconnected { had_peers: Some(self.arbiter.has_peers()) });
        for delivery in self.dispatcher.abandon().into_iter().chain(self.assist.finished(None)) {
            tracing::warn!("the broker was lost with {} command(s) under way", delivery.report.commands.len());
            self.bus.tell(Event::Settled { delivery, is_cut_off: true });
        }
        for delivery in self.queued {
            self.bus.give_back(delivery, "the broker does not answer");
        }
        for request in self.unruled.into_iter().map(Request::Arbitrate).chain(self.arrived) {
            self.bus.refuse(request);
        }
    }

    async fn work(&mut self, requests: &mut Requests) -> Result<(), ConnectionError> {
        self.step().await?;
        while !self.bus.shared.is_stopping() {
            self.bus.shared.note_progress(WatchedThread::Bus);
            let is_busy = !self.unruled.is_empty()
                || self.dispatcher.is_busy()
                || self.assist.is_busy()
                || self.arbiter.is_busy();
            tokio::select! {
                request = requests.recv() => match request {
                    Some(request) => self.arrived.push_back(request),
                    None => break,
                },
                packet = self.connection.ready() => {
                    if let Some(incoming) = self.connection.receive(packet?).await? {
                        self.handle_message(&incoming);
                    }
                }
                () = tokio::time::sleep(if is_busy { BUSY_TICK } else { IDLE_TICK }) => {}
            }
            self.arrived.extend(std::iter::from_fn(|| requests.try_recv().ok()));
            self.step().await?;
        }
        Ok(())
    }

    async fn handle_request(&mut self, request: Request) -> Result<(), ConnectionError> {
        let (Bus { topics, shared, .. }, now) = (self.bus, Instant::now());
        match request {
            Request::Claim { span, wake } => self.arbiter.claim(&span, wake.as_deref(), &shared.sound(), now),
            Request::ListenedTo(position) => self.arbiter.listened_to(position),
            Request::Expect(expects) => self.arbiter.set_asking(expects, now),
            Request::Arbitrate(late) if late.reached.elapsed() > ACK_LIMIT => self.bus.refuse(Request::Arbitrate(late)),
            Request::Arbitrate(delivery) => {
                // A claim is usually made at the pause after the speech. Amid other talk there may have been none.
                self.arbiter.claim(&delivery.span(), delivery.report.wake.as_deref(), &shared.sound(), now);
                self.unruled.push(delivery);
            }
            Request::Send(delivery) => self.queued.push(delivery),
            Request::Result(report) => self.outgoing.push(topics.result(&report)),
            Request::Muted => self.publish_mute(),
            Request::Timers(timers) => self.outgoing.push(message(&topics.timers, timers.to_string(), true)),
            Request::Timer(event) => self.outgoing.push(message(&topics.timer, event.to_string(), false)),
            Request::Reload(home) => {
                self.switch_home(home).await?;
                super::log_reload(&self.home);
            }
        }
        Ok(())
    }

    /// Handles the core's requests, moves all results on, publishes, and tells the core of those that are settled.
    async fn step(&mut self) -> Result<(), ConnectionError> {
        while let Some(request) = self.arrived.pop_front() {
            self.handle_request(request).await?;
        }
        // The keyword file may have been reloaded while the connection was being made.
        let current = self.bus.shared.household().home;
        if !Arc::ptr_eq(&self.home, &current) {
            self.switch_home(current).await?;
        }
        self.arbitrate(Instant::now());
        if !self.queued.is_empty() {
            self.connection.probe().await?;
            self.dispatch_queued(Instant::now());
        }
        let (topics, now) = (&self.bus.topics, Instant::now());
        let progress =
            self.dispatcher.advance(&self.home, &self.links, &self.bus.shared.household().states, topics, now);
        self.outgoing.extend(progress.messages);
        self.forget(&progress.silent);
        if progress.silent.iter().any(|device| matches!(self.home[*device].link, Some(Link::HomeAssistant(_)))) {
            self.heartbeat.note_missed_answer(now);
        }
        self.keep_states_fresh(now);
        self.outgoing.extend(self.health.due(now));
        // A command counts as sent only once the broker has it.
        self.connection.publish(&std::mem::take(&mut self.outgoing)).await?;
        let finished = self.dispatcher.finished(&self.bus.shared.household().states);
        for delivery in finished.into_iter().chain(self.assist.finished(Some(now))) {
            self.bus.tell(Event::Settled { delivery, is_cut_off: false });
        }
        Ok(())
    }

    /// Changes to a reloaded keyword file. Devices that have not changed keep their states, and are not asked again.
    async fn switch_home(&mut self, home: Arc<Home>) -> Result<(), ConnectionError> {
        for delivery in self.dispatcher.abandon() {
            self.bus.tell(Event::Settled { delivery, is_cut_off: true });
        }
        let before = self.bus.shared.household();
        let old = std::mem::replace(&mut self.links, Links::new(Arc::clone(&home), Instant::now()));
        let (states, changed) = match Arc::ptr_eq(&before.home, &self.home) {
            true => self.links.inherit(old, &before.states),
            false => (States::default(), home.devices().collect()),
        };
        self.bus.shared.reset(Arc::clone(&home), states);
        self.home = home;
        self.watch_devices(changed).await?;
        Ok(())
    }

    /// Tells the core which results are ours to serve, and keeps up our claims.
    fn arbitrate(&mut self, now: Instant) {
        while let Some(arbitration) =
            self.unruled.first().and_then(|first| self.arbiter.rule(&first.span(), first.report.is_answer, now))
        {
            let delivery = self.unruled.remove(0);
            let is_late = arbitration != ArbitrationResult::Yield && now > delivery.reached + TAKEOVER_LIMIT;
            self.bus.tell(Event::Arbitrated(delivery, if is_late { ArbitrationResult::NoBroker } else { arbitration }));
        }
        let spans: Vec<_> = self.unruled.iter().map(Delivery::span).collect();
        let claims = self.arbiter.advance(&spans, &self.bus.shared.sound(), now).into_iter();
        let topic = &self.bus.topics.claim;
        self.outgoing.extend(claims.map(|claim| Publish::new(topic, QoS::AtMostOnce, json!(claim).to_string())));
    }

    /// Starts on our results, in their order of urgency.
    fn dispatch_queued(&mut self, now: Instant) {
        let is_stale = |one: &mut Delivery| now > one.reached + TAKEOVER_LIMIT || !Arc::ptr_eq(&one.home, &self.home);
        for stale in self.queued.extract_if(.., is_stale) {
            self.bus.give_back(stale, "they would have been late");
        }
        let Bus { topics, shared, agent, .. } = self.bus;
        while let Some(mut delivery) = outbox::take_next(&mut self.queued) {
            delivery.note_latency(shared);
            match (delivery.report.outcome, agent, &delivery.source) {
                (.., Source::Ring(_, ring)) => {
                    let data = json!(ring);
                    self.outgoing.push(self.assist.ring(delivery, data, topics, now));
                }
                (Outcome::Pass, Some(agent), _) => self.outgoing.push(self.assist.ask(delivery, agent, topics, now)),
                // Its commands were published on the command topic at the first try.
                (.., Source::Due { is_retry: true, .. }) => self.dispatcher.add(delivery),
                _ => {
                    self.outgoing.extend(topics.commands(&delivery.report));
                    self.dispatcher.add(delivery);
                }
            }
        }
    }

    fn handle_message(&mut self, incoming: &Publish) {
        let Bus { topics, shared, .. } = self.bus;
        let (topic, now) = (incoming.topic.as_str(), Instant::now());
        let says = |word: &str| incoming.payload.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        let reporters = shared.change_states(|states| self.links.read(incoming, states, now));
        self.dispatcher.note_reports(&reporters);
        if !incoming.retain && (topic == topics.ack || topic == home_assistant::STATES) {
            self.heartbeat.note_message(now);
            shared.report(Part::Blueprint, None);
        }

        if let Some(unit) = peer(topic, STATUSES) {
            self.arbiter.set_online(unit, says("online"));
        } else if incoming.retain {
            // A retained request is stale, and is ignored. In particular, an old "OFF" must not unmute the unit.
            if topic == topics.mute && says("on") {
                self.was_muted = true;
                self.bus.tell(Event::Mute(true));
            } else if topic == topics.health {
                self.health.check_for_duplicate(&incoming.payload);
            }
        } else if let Some((unit, claim)) = peer(topic, CLAIMS).zip(serde_json::from_slice(&incoming.payload).ok()) {
            self.arbiter.receive(unit, claim, &shared.sound(), now);
        } else if topic == topics.ack {
            if let Ok(ack) = serde_json::from_slice(&incoming.payload) {
                let go_for_command = self.dispatcher.acknowledge(&ack, topics, now);
                let go_for_assist = self.assist.acknowledge(&ack, topics, now);
                self.outgoing.extend(go_for_command.or(go_for_assist));
            }
        } else if topic == topics.mute_set && (says("on") || says("off")) {
            self.bus.tell(Event::Mute(says("on")));
        } else if topic == topics.listen || topic == topics.stop {
            self.bus.tell(if topic == topics.stop { Event::Stop } else { Event::Listen });
        } else if topic == discovery::BIRTH_TOPIC && says("online") {
            self.links.expect_cache();
            self.announce();
        } else if topic == discovery::BIRTH_TOPIC && says("offline") {
            shared.change_states(|states| self.links.forget_entities(states));
        }
    }
}
