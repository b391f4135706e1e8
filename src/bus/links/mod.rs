//! The *links*, or ways to reach a device: Home Assistant, Zigbee2MQTT, Tasmota and the user's own topics.
//!
//! Each link has a module with the same few functions:
//!
//! - `topics`: where the device reports;
//! - `route`, or `call` for Home Assistant: the messages that carry out an [`Order`];
//! - `read_update`: what an incoming message says of the device, as an [`Update`];
//! - `enquiry` or `enquiries`, where there are any: the messages that ask the device for its state.
//!
//! [`Links`] picks the module for each device, and keeps what has been learnt of it.

mod custom;
mod details;
pub mod home_assistant;
mod liveness;
mod tasmota;
mod tasmota_setup;
mod thermostat;
mod update;
pub mod zigbee2mqtt;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use rumqttc::Publish;

pub use self::details::{CLOSED_WITHIN, Details, Motion};
use self::home_assistant::Call;
use self::liveness::Liveness;
use self::update::Update;
use self::zigbee2mqtt::Listing;
use super::connection::message;
use super::order::Order;
use crate::decide::Status;
use crate::home::{Device, DeviceId, Guard, Home, Link, State, States};

/// So many devices are asked for their states in each period, lest a Zigbee network be flooded.
const ASKED_AT_ONCE: usize = 40;
const ASKING_PERIOD: Duration = Duration::from_secs(1);
/// How often old states are looked for.
const SWEEP_PERIOD: Duration = Duration::from_secs(60);

/// How an order travels.
#[derive(Debug, PartialEq)]
pub enum Route {
    /// As a call to the blueprint, which acknowledges it.
    Blueprint(Call),
    /// Straight to the device.
    Direct {
        /// Each topic and its payload.
        messages: Vec<(String, String)>,
        /// Whether the device will report its new state.
        reports_back: bool,
    },
}

/// Why an order cannot travel, and the cause in words if more is known.
#[derive(Debug, PartialEq)]
pub struct Refusal(pub Status, pub Option<String>);

/// All that is known of one linked device, but for its state.
#[derive(Debug, Clone, Default)]
struct Record {
    liveness: Liveness,
    details: Details,
    listing: Listing,
}

/// The links of one home.
pub struct Links {
    home: Arc<Home>,
    /// The devices that each topic filter tells of.
    by_topic: HashMap<String, Vec<DeviceId>>,
    by_entity: HashMap<String, Vec<DeviceId>>,
    records: HashMap<DeviceId, Record>,
    /// The devices that are to be asked for their states, each as its [`Self::place_in_queue`].
    to_ask: BTreeSet<(bool, DeviceId)>,
    next_asking: Instant,
    next_sweep: Instant,
}

fn topics_of(device: &Device) -> Vec<String> {
    match &device.link {
        Some(Link::Zigbee2Mqtt(link)) => zigbee2mqtt::topics(link, device),
        Some(Link::Tasmota(link)) => tasmota::topics(link),
        Some(Link::Custom(link)) => custom::topics(link),
        Some(Link::HomeAssistant(_)) => vec![home_assistant::STATES.to_owned()],
        None => Vec::new(),
    }
}

impl Links {
    pub fn new(home: Arc<Home>, now: Instant) -> Self {
        let (mut by_topic, mut by_entity) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for device in home.devices() {
            let (index, keys) = match &home[device].link {
                Some(Link::HomeAssistant(link)) => (&mut by_entity, link.ids().map(str::to_owned).collect()),
                _ => (&mut by_topic, topics_of(&home[device])),
            };
            for key in BTreeSet::from_iter(keys) {
                index.entry(key).or_default().push(device);
            }
        }
        let records = home.devices().map(|device| (device, Record::default())).collect();
        Self { records, to_ask: BTreeSet::new(), next_asking: now, next_sweep: now, home, by_topic, by_entity }
    }

    /// Takes over what `old` and its `states` know of the devices that have not changed.
    /// Returns their states, and the other devices.
    pub fn inherit(&mut self, mut old: Self, states: &States) -> (States, Vec<DeviceId>) {
        let (mut kept, mut others) = (States::default(), Vec::new());
        for id in Arc::clone(&self.home).devices() {
            let new = &self.home[id];
            let is_same = |was: &DeviceId| {
                let was = &old.home[*was];
                (&was.link, was.kind, was.class, &was.attributes) == (&new.link, new.kind, new.class, &new.attributes)
                    && old.home.fahrenheit == self.home.fahrenheit
            };
            let Some(was) = old.home.find_device(&new.id).filter(is_same) else {
                others.push(id);
                continue;
            };
            kept.copy(id, states, was);
            self.records.extend(old.records.remove(&was).map(|known| (id, known)));
            if old.to_ask.contains(&old.place_in_queue(was)) {
                self.ask(id);
            }
        }
        (kept, others)
    }

    pub fn uses_home_assistant(&self) -> bool {
        !self.by_entity.is_empty()
    }

    /// The topics on which these devices report. Each device lists its bridge's first.
    pub fn topics(&self, devices: &[DeviceId]) -> Vec<String> {
        Vec::from_iter(devices.iter().flat_map(|device| topics_of(&self.home[*device])).collect::<IndexSet<_>>())
    }

    /// A key that sorts guarded devices, such as locks, before the others.
    fn place_in_queue(&self, device: DeviceId) -> (bool, DeviceId) {
        (self.home[device].guard == Guard::None, device)
    }

    /// Queues the device to be asked for its state. A Zigbee device that reports before its turn leaves the queue.
    pub fn ask(&mut self, device: DeviceId) {
        if matches!(self.home[device].link, Some(Link::Zigbee2Mqtt(_) | Link::Tasmota(_))) {
            self.to_ask.insert(self.place_in_queue(device));
        }
    }

    /// The messages that ask these devices for their states, which they do not retain.
    pub fn enquiries(&self, devices: impl IntoIterator<Item = DeviceId>) -> Vec<Publish> {
        let enquiry = |id: DeviceId| match &self.home[id].link {
            Some(Link::Zigbee2Mqtt(link)) => {
                Vec::from_iter(zigbee2mqtt::enquiry(link, &self.records[&id].listing.profile(link, &self.home[id])))
            }
            Some(Link::Tasmota(link)) => tasmota::enquiries(link, &self.home[id]),
            _ => Vec::new(),
        };
        let distinct: IndexSet<(String, String)> = devices.into_iter().flat_map(enquiry).collect();
        distinct.into_iter().map(|(topic, payload)| message(topic, payload, false)).collect()
    }

    /// The enquiries whose turn has come.
    pub fn due_enquiries(&mut self, now: Instant) -> Vec<Publish> {
        if now < self.next_asking || self.to_ask.is_empty() {
            return Vec::new();
        }
        let due: Vec<_> = std::iter::from_fn(|| self.to_ask.pop_first()).take(ASKED_AT_ONCE).collect();
        self.next_asking = now + ASKING_PERIOD.mul_f64(due.len() as f64 / ASKED_AT_ONCE as f64);
        self.enquiries(due.into_iter().map(|(_, device)| device))
    }

    /// The devices whose last report has just become too old. They are asked again.
    pub fn expired(&mut self, now: Instant) -> Vec<DeviceId> {
        if now < self.next_sweep {
            return Vec::new();
        }
        self.next_sweep = now + SWEEP_PERIOD;
        let expired = self.records.iter_mut().filter_map(|(id, known)| known.liveness.expire(now).then_some(*id));
        let expired: Vec<DeviceId> = expired.collect();
        for device in &expired {
            self.ask(*device);
        }
        expired
    }

    /// Whether it is a guarded device that could have gone offline unnoticed, and so must be asked before we tell its
    /// state.
    pub fn needs_poll(&self, device: DeviceId, now: Instant) -> bool {
        self.home[device].guard != Guard::None && self.records[&device].liveness.is_unverified(now)
    }

    /// How `order` gets to the device. An urgent one skips a lamp's fade.
    pub fn route(&self, id: DeviceId, order: &Order, is_urgent: bool) -> Result<Route, Refusal> {
        let (device, Record { details, listing, .. }) = (&self.home[id], &self.records[&id]);
        let route = match &device.link {
            None => Some(Route::Direct { messages: Vec::new(), reports_back: false }),
            Some(Link::HomeAssistant(link)) => match home_assistant::call(link, details, order, is_urgent) {
                Some(call) if !home_assistant::can_take(&details.entity, link, &call) => {
                    let cause = format!("{} does not support this {}", call.entity.id(), call.action);
                    return Err(Refusal(Status::Unsupported, Some(cause)));
                }
                call => call.map(Route::Blueprint),
            },
            Some(Link::Zigbee2Mqtt(link)) => {
                let profile = listing.profile(link, device);
                zigbee2mqtt::route(link, &profile, details, order, is_urgent, self.home.fahrenheit)
            }
            Some(Link::Tasmota(link)) => tasmota::route(link, device, details, order),
            Some(Link::Custom(link)) => custom::route(link, order),
        };
        let status = if matches!(order, Order::Step(..)) { Status::LevelUnknown } else { Status::Unsupported };
        route.ok_or(Refusal(status, None))
    }

    pub fn details(&self, device: DeviceId) -> &Details {
        &self.records[&device].details
    }

    /// Records what a message says. Returns the devices that have just reported in it.
    pub fn read(&mut self, incoming: &Publish, states: &mut States, now: Instant) -> Vec<DeviceId> {
        let (topic, mut reporters) = (incoming.topic.as_str(), Vec::new());
        for (device, update) in self.updates(incoming) {
            let is_entity = matches!(self.home[device].link, Some(Link::HomeAssistant(_)));
            let liveness = &mut self.records.entry(device).or_default().liveness;
            let was_offline = liveness.is_offline();
            if let Some(is_online) = update.online {
                liveness.set_online(topic, is_online, topic.ends_with(zigbee2mqtt::BRIDGE_STATE), incoming.retain);
            }
            if liveness.is_offline() || was_offline {
                states.forget(device);
            }
            if liveness.is_offline() {
                states.set_state(device, Some(State::Unavailable));
                continue;
            }
            // Entities have no liveness of their own: the blueprint's heartbeat stands for it.
            if update.tells_state() && !is_entity && liveness.note_report(incoming.retain, now) {
                if matches!(self.home[device].link, Some(Link::Zigbee2Mqtt(_))) {
                    self.to_ask.remove(&self.place_in_queue(device));
                }
            } else if update.online == Some(true) && (was_offline || !incoming.retain) {
                self.ask(device);
            }
            if update.tells_state() && !incoming.retain {
                reporters.push(device);
            }
            if let Some(state) = update.state {
                states.set_state(device, state);
            }
            for (attribute, level) in update.levels {
                states.set_level(device, attribute, level);
            }
        }
        reporters
    }

    /// What the blueprint's report of some entities says of each device.
    fn entity_updates(&mut self, payload: &[u8]) -> Vec<(DeviceId, Update)> {
        let reports: HashMap<String, home_assistant::Report> = serde_json::from_slice(payload).unwrap_or_default();
        let mut updates = Vec::new();
        for (entity, report) in &reports {
            for id in self.by_entity.get(entity).into_iter().flatten() {
                let details = &mut self.records.entry(*id).or_default().details;
                updates.push((*id, home_assistant::read_update(&self.home, *id, details, entity, report)));
            }
        }
        updates
    }

    /// What a message says of each device. A Zigbee bridge's list or settings give no updates, but are recorded.
    fn updates(&mut self, incoming: &Publish) -> Vec<(DeviceId, Update)> {
        let (topic, payload, home) = (incoming.topic.as_str(), &incoming.payload[..], Arc::clone(&self.home));
        if topic == home_assistant::STATES && !incoming.retain {
            return self.entity_updates(payload);
        }
        let any_leaf = topic.rsplit_once('/').and_then(|(parent, _)| self.by_topic.get(&format!("{parent}/+")));
        let devices: Vec<DeviceId> = self.by_topic.get(topic).into_iter().chain(any_leaf).flatten().copied().collect();
        if let Some(changes) = zigbee2mqtt::changes(&home, &devices, topic, payload) {
            for (id, change) in changes {
                if self.records.entry(id).or_default().listing.apply(change) {
                    self.ask(id);
                }
            }
            return Vec::new();
        }
        let mut updates = Vec::new();
        for id in devices {
            let (device, Record { details, listing, .. }) = (&home[id], self.records.entry(id).or_default());
            let update = match &device.link {
                Some(Link::Zigbee2Mqtt(link)) => {
                    zigbee2mqtt::read_update(link, device, listing, details, topic, payload, home.fahrenheit)
                }
                Some(Link::Tasmota(link)) => {
                    tasmota::read_update(link, device, details, topic, payload, home.fahrenheit)
                }
                Some(Link::Custom(link)) => custom::read_update(link, device, topic, payload),
                Some(Link::HomeAssistant(_)) | None => continue,
            };
            updates.push((id, update));
        }
        updates
    }

    /// Home Assistant has started, upon which Zigbee2MQTT repeats its cache.
    pub fn expect_cache(&mut self) {
        let is_zigbee = |id: &DeviceId| matches!(self.home[*id].link, Some(Link::Zigbee2Mqtt(_)));
        self.records.iter_mut().filter(|(id, _)| is_zigbee(id)).for_each(|(_, known)| known.liveness.expect_cache());
    }

    /// The blueprint has gone quiet, so what it said no longer holds.
    pub fn forget_entities(&self, states: &mut States) {
        self.by_entity.values().flatten().for_each(|device| states.forget(*device));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_expires_after_25_hours_unless_an_availability_topic_watches_the_device() {
        let text = "[devices]
            watched = { kind = 'switch', zigbee2mqtt = 'a' }
            unwatched = { kind = 'switch', zigbee2mqtt = 'b' }";
        let (home, start) = (Arc::new(Home::parse("home.toml".as_ref(), text).unwrap()), Instant::now());
        let (mut links, hour) = (Links::new(home.clone(), start), Duration::from_secs(3600));
        let mut say = |topic: &str, payload: &str, at| {
            links.read(&message(format!("zigbee2mqtt/{topic}"), payload, false), &mut States::default(), at);
        };
        say("a/availability", "online", start);
        ["a", "b"].into_iter().for_each(|name| say(name, r#"{"state":"ON"}"#, start));
        // A restarted bridge repeats its cache, which makes no state younger.
        say("bridge/state", "online", start + 20 * hour);
        say("b", r#"{"state":"ON"}"#, start + 20 * hour);
        assert_eq!(links.expired(start + 24 * hour), []);
        assert_eq!(links.expired(start + 26 * hour), [home.find_device("unwatched").unwrap()]);
    }
}
