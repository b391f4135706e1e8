//! The unit's work for as long as one connection lasts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, Instant};

use rumqttc::{Publish, QoS};
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use super::arbiter::{Arbiter, Ruling};
use super::connection::{ACK_LIMIT, Connection, LinkError, message};
use super::dispatch::Dispatcher;
use super::links::Links;
use super::topics::{CLAIMS, STATUSES, peer};
use super::{Bus, Delivery, Event, Notice, discovery, outbox};
use crate::decide::{Outcome, Status};
use crate::home::Home;

/// How often time limits are looked at, with and without anything under way.
const BUSY_TICK: Duration = Duration::from_millis(8);
const IDLE_TICK: Duration = Duration::from_millis(200);
/// How often the microphone's level is published.
const HEALTH_PERIOD: Duration = Duration::from_secs(10);
/// A result that has waited this long for a nearer unit is too late to act on.
const TAKEOVER_LIMIT: Duration = Duration::from_secs(6);

pub struct Session<'a> {
    bus: &'a Bus,
    connection: Connection,
    home: Arc<Home>,
    links: Links,
    arbiter: Arbiter,
    /// Results that wait for the arbiter's ruling, oldest first.
    unruled: Vec<Delivery>,
    dispatcher: Dispatcher,
    outgoing: Vec<Publish>,
    /// The problem that was last published, and when.
    health: Option<(Option<String>, Instant)>,
}

impl<'a> Session<'a> {
    /// Connects, and takes in what the broker has retained.
    pub async fn open(bus: &'a Bus, is_first: bool) -> Result<Self, LinkError> {
        let (topics, home) = (&bus.topics, bus.shared.household().home);
        let will = message(&topics.status, "offline", true);
        let mut session = Self {
            connection: Connection::open(&bus.broker, &format!("sayso-{}", topics.unit), Some(will)).await?,
            links: Links::new(Arc::clone(&home)),
            arbiter: Arbiter::new(&topics.unit, &bus.wake),
            unruled: Vec::new(),
            dispatcher: Dispatcher::default(),
            outgoing: Vec::new(),
            health: None,
            home,
            bus,
        };
        // The broker's copy of the mute state serves a unit whose disk cannot be written.
        let own = [&topics.mute_set, &topics.listen, &topics.ack].into_iter().chain(is_first.then_some(&topics.mute));
        session.connection.subscribe(own.map(String::as_str).chain([discovery::BIRTH_TOPIC, STATUSES, CLAIMS])).await?;
        session.meet_devices().await?;
        session.announce();
        Ok(session)
    }

    async fn meet_devices(&mut self) -> Result<(), LinkError> {
        self.connection.subscribe(self.links.topics()).await?;
        // Retained messages come before the acknowledgement of this one.
        self.connection.publish(&[discovery::announcement(&self.bus.topics, self.bus.area.as_deref())]).await?;
        while let Some(incoming) = self.connection.receive(None).await? {
            self.take_in(&incoming);
        }
        self.outgoing.extend(self.links.enquiries(self.home.devices()));
        self.ask_home_assistant();
        Ok(())
    }

    fn ask_home_assistant(&mut self) {
        self.outgoing.extend(self.links.uses_home_assistant().then(|| message(&self.bus.topics.sync, "", false)));
    }

    fn announce(&mut self) {
        self.publish_mute();
        self.outgoing.push(message(&self.bus.topics.status, "online", true));
    }

    fn publish_mute(&mut self) {
        self.outgoing.push(message(&self.bus.topics.mute, if self.bus.shared.is_muted() { "ON" } else { "OFF" }, true));
        self.health = None;
    }

    /// Returns once `events` has closed and the unit has left, or with the fault that ended the connection.
    pub async fn serve(mut self, events: &mut Receiver<Event>) -> Result<(), LinkError> {
        if let Err(fault) = self.work(events).await {
            let why = "the broker did not acknowledge them";
            self.unruled.into_iter().for_each(|delivery| self.bus.refuse(delivery, why));
            for report in self.dispatcher.abandon(&self.home, Status::Offline) {
                tracing::warn!("{} command(s) may not have been sent: {why}", report.commands.len());
                (self.bus.notify)(Notice::Served(report.into()));
            }
            return Err(fault);
        }
        self.connection.leave(message(&self.bus.topics.status, "offline", true)).await;
        Ok(())
    }

    async fn work(&mut self, events: &mut Receiver<Event>) -> Result<(), LinkError> {
        let mut is_open = true;
        self.step(Vec::new()).await?;
        loop {
            let has_results = !self.unruled.is_empty() || self.dispatcher.is_busy();
            self.bus.shared.beat();
            if self.bus.shared.is_stopping() || !is_open && !has_results {
                return Ok(());
            }
            let mut arrived = Vec::new();
            tokio::select! {
                event = events.recv(), if is_open => match event {
                    Some(event) => arrived.push(event),
                    None => is_open = false,
                },
                packet = self.connection.ready() => {
                    if let Some(incoming) = self.connection.receive(packet?).await? {
                        self.take_in(&incoming);
                    }
                }
                () = tokio::time::sleep(if has_results || self.arbiter.is_busy() { BUSY_TICK } else { IDLE_TICK }) => {}
            }
            // In this order, so that no sound counts as dealt with while its result is still in the channel.
            self.arbiter.listened_to(self.bus.shared.listened_to.load(Acquire));
            arrived.extend(std::iter::from_fn(|| events.try_recv().ok()));
            self.step(arrived).await?;
        }
    }

    async fn step(&mut self, events: Vec<Event>) -> Result<(), LinkError> {
        for event in events {
            match event {
                Event::Paused { span, wake } => {
                    self.arbiter.claim(&span, wake.as_deref(), &self.bus.shared.sound(), Instant::now())
                }
                Event::Result(late) if late.reached.elapsed() > ACK_LIMIT => {
                    self.bus.refuse(late, "they would have been late")
                }
                Event::Result(delivery) => {
                    // Speech that ends while talk goes on has had no pause to be claimed in.
                    self.arbiter.claim(
                        &delivery.span,
                        delivery.report.wake.as_deref(),
                        &self.bus.shared.sound(),
                        Instant::now(),
                    );
                    self.unruled.push(delivery);
                }
                Event::Reloaded(home) => self.bus.shared.reset(home),
            }
        }
        if !Arc::ptr_eq(&self.home, &self.bus.shared.household().home) {
            self.move_house().await?;
        }
        let now = Instant::now();
        self.arbitrate(now);
        let (topics, states) = (&self.bus.topics, self.bus.shared.household().states);
        self.outgoing.extend(self.dispatcher.advance(&self.home, &self.links, &states, topics, now));
        drop(states);
        self.publish_health(now);
        // A command counts as sent only once the broker has it.
        self.connection.publish(&std::mem::take(&mut self.outgoing)).await?;
        let finished = self.dispatcher.finished(&self.home);
        let results: Vec<Publish> = finished.iter().map(|report| self.bus.topics.result(report)).collect();
        finished.into_iter().for_each(|report| (self.bus.notify)(Notice::Served(report.into())));
        self.connection.publish(&results).await
    }

    async fn move_house(&mut self) -> Result<(), LinkError> {
        for report in self.dispatcher.abandon(&self.home, Status::Unconfirmed) {
            self.outgoing.push(self.bus.topics.result(&report));
            (self.bus.notify)(Notice::Served(report.into()));
        }
        self.home = self.bus.shared.household().home;
        self.links = Links::new(Arc::clone(&self.home));
        self.meet_devices().await
    }

    /// Starts on the results that are ours to serve, in their order of urgency.
    fn arbitrate(&mut self, now: Instant) {
        let mut ours = Vec::new();
        while let Some(ruling) =
            self.unruled.first().and_then(|first| self.arbiter.rule(&first.span, first.report.is_answer, now))
        {
            let mut delivery = self.unruled.remove(0);
            match ruling {
                Ruling::Yield => {
                    tracing::info!("another unit heard that better, and serves it");
                    self.arbiter.set_asking(false, now);
                    (self.bus.notify)(Notice::Yielded);
                }
                _ if now > delivery.reached + TAKEOVER_LIMIT => self.bus.refuse(delivery, "they would have been late"),
                _ => {
                    let is_misplaced = ruling == Ruling::ServeFromAfar && delivery.report.rests_on_room;
                    if is_misplaced || !Arc::ptr_eq(&delivery.home, &self.home) {
                        delivery.report.doubt(&delivery.home);
                    }
                    self.arbiter.set_asking(delivery.report.outcome == Outcome::Ask, now);
                    ours.push(delivery);
                }
            }
        }
        let (log, topics) = (self.bus.shared.sound(), &self.bus.topics);
        while let Some(Delivery { mut report, span, .. }) = outbox::take_next(&mut ours) {
            report.timing_ms.latency = log.arrival(span.end).map(|ended| now.duration_since(ended).as_millis() as u64);
            self.outgoing.extend(topics.commands(&report));
            self.dispatcher.add(report);
        }
        let spans: Vec<_> = self.unruled.iter().map(|delivery| delivery.span.clone()).collect();
        let claims = self.arbiter.advance(&spans, &log, now).into_iter();
        self.outgoing
            .extend(claims.map(|claim| Publish::new(&topics.claim, QoS::AtMostOnce, json!(claim).to_string())));
    }

    fn publish_health(&mut self, now: Instant) {
        let shared = &self.bus.shared;
        let problem = shared.problem();
        if self.health.as_ref().is_none_or(|(last, at)| *last != problem || now >= *at + HEALTH_PERIOD) {
            let level =
                shared.sound().level(HEALTH_PERIOD, now).filter(|_| !shared.is_muted()).map(|db| db.round() as i32);
            let payload = json!({ "level_db": level, "problem": problem });
            self.outgoing.push(message(&self.bus.topics.health, payload.to_string(), true));
            // A level is due as soon as there is one.
            let is_starting = level.is_none() && problem.is_none() && !shared.is_muted();
            self.health = Some((problem, if is_starting { now - HEALTH_PERIOD * 4 / 5 } else { now }));
        }
    }

    fn take_in(&mut self, incoming: &Publish) {
        let Bus { topics, shared, notify, .. } = self.bus;
        let (topic, now) = (incoming.topic.as_str(), Instant::now());
        let says = |word: &str| incoming.payload.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        let (spoke, enquiries) = shared.change_states(|states| self.links.read(incoming, states));
        self.dispatcher.heard_from(&spoke);
        self.outgoing.extend(enquiries);

        if let Some(unit) = peer(topic, STATUSES) {
            self.arbiter.set_online(unit, says("online"));
        } else if incoming.retain {
            // Any other retained message is an old wish. An old "OFF" must not unmute the unit.
            if topic == topics.mute && says("on") {
                shared.set_muted(true);
            }
        } else if let Some((unit, claim)) = peer(topic, CLAIMS).zip(serde_json::from_slice(&incoming.payload).ok()) {
            self.arbiter.receive(unit, claim, &shared.sound(), now);
        } else if topic == topics.ack {
            let ack = serde_json::from_slice(&incoming.payload).ok();
            self.outgoing.extend(ack.and_then(|ack| self.dispatcher.acknowledge(&ack, topics, now)));
        } else if topic == topics.mute_set && (says("on") || says("off")) {
            shared.set_muted(says("on"));
            self.publish_mute();
        } else if topic == topics.listen && !shared.is_muted() {
            notify(Notice::Listen);
        } else if topic == discovery::BIRTH_TOPIC && says("online") {
            self.outgoing.push(discovery::announcement(topics, self.bus.area.as_deref()));
            self.announce();
        } else if topic == discovery::BIRTH_TOPIC && says("offline") {
            shared.change_states(|states| self.links.forget_entities(states));
        }
    }
}
