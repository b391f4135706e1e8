//! The ways to reach a device, a file for each: orders to messages, and messages to states.

mod custom;
pub mod home_assistant;
mod tasmota;
pub mod zigbee2mqtt;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rumqttc::Publish;
use serde_json::Value as Json;

use self::home_assistant::Call;
use self::zigbee2mqtt::Bridges;
use super::connection::message;
use super::order::Order;
use crate::decide::Status;
use crate::home::{AttributeId, DeviceId, Home, Link, State, States, Value};

/// What one message says of one device.
#[derive(Debug, Default, PartialEq)]
pub struct News {
    /// `Some(None)` if it has become unknown.
    state: Option<Option<State>>,
    levels: Vec<(AttributeId, Option<Value>)>,
    /// Whether it can be reached, from a message that says no more than that.
    online: Option<bool>,
    details: Details,
}

/// What a device has told that nobody asks about, but that shows whether it obeyed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Details {
    /// For a fan with gears, the percentage of one.
    pub gear: Option<f64>,
    /// For a cover: 1 while it opens, -1 while it closes, 0 at rest.
    pub motion: Option<i8>,
    /// For a lamp, in degrees.
    pub hue: Option<f64>,
}

/// How an order travels.
#[derive(Debug, PartialEq)]
pub enum Route {
    /// As a call to the blueprint, which acknowledges it.
    Blueprint(Call),
    /// As these topics and payloads. The flag says whether the device reports back.
    Direct(Vec<(String, String)>, bool),
}

/// The links of one home.
pub struct Links {
    home: Arc<Home>,
    /// The devices that each topic tells of.
    by_topic: BTreeMap<String, Vec<DeviceId>>,
    by_entity: BTreeMap<String, Vec<DeviceId>>,
    bridges: Bridges,
    details: BTreeMap<DeviceId, Details>,
    /// The topics whose last word was "offline", with the devices that this cuts off.
    offline: BTreeSet<(DeviceId, String)>,
}

impl News {
    fn online(payload: &[u8]) -> Self {
        let word =
            serde_json::from_slice::<Json>(payload).ok().and_then(|json| Some(json["state"].as_str()?.to_owned()));
        let word = word.as_ref().map_or(payload.trim_ascii(), |word| word.as_bytes());
        let online = [("online", true), ("offline", false)]
            .into_iter()
            .find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes()));
        Self { online: online.map(|(_, online)| online), ..Self::default() }
    }

    /// Adds a level, to a tenth, if there is one.
    fn level(&mut self, attribute: AttributeId, number: Option<f64>) {
        let number = number.filter(|number| number.abs() < 1e9).map(|number| (number * 10.0).round() / 10.0);
        self.levels.extend(number.map(|number| (attribute, Some(Value::Number(number)))));
    }

    fn tells_state(&self) -> bool {
        self.state.is_some() || !self.levels.is_empty()
    }
}

/// A JSON number, or one in a string.
fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.trim().parse().ok())
}

/// Degrees on one scale as degrees on another.
fn degrees(value: f64, is_fahrenheit: bool, to_fahrenheit: bool) -> f64 {
    match (is_fahrenheit, to_fahrenheit) {
        (false, true) => value * 1.8 + 32.0,
        (true, false) => (value - 32.0) / 1.8,
        _ => value,
    }
}

/// The nearest of a fan's gears, from 1. Only 0% gives 0.
fn gear(percent: f64, gears: usize) -> usize {
    if percent > 0.0 { ((percent / 100.0 * gears as f64).round() as usize).max(1).min(gears) } else { 0 }
}

/// Kelvin as mireds, and back.
fn reciprocal(value: f64) -> f64 {
    (1e6 / value).round()
}

impl Links {
    pub fn new(home: Arc<Home>) -> Self {
        let (mut by_topic, mut by_entity) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for device in home.devices() {
            let (index, keys) = match &home[device].link {
                Some(Link::HomeAssistant(link)) => (&mut by_entity, link.ids().map(str::to_owned).collect()),
                Some(Link::Zigbee2Mqtt(link)) => (&mut by_topic, zigbee2mqtt::topics(link)),
                Some(Link::Tasmota(link)) => (&mut by_topic, tasmota::topics(link)),
                Some(Link::Custom(link)) => (&mut by_topic, custom::topics(link)),
                None => continue,
            };
            for key in BTreeSet::from_iter(keys) {
                index.entry(key).or_default().push(device);
            }
        }
        Self {
            bridges: Bridges::default(),
            details: BTreeMap::new(),
            offline: BTreeSet::new(),
            home,
            by_topic,
            by_entity,
        }
    }

    pub fn uses_home_assistant(&self) -> bool {
        !self.by_entity.is_empty()
    }

    /// The topics on which the devices report.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.by_topic.keys().map(String::as_str).chain(self.uses_home_assistant().then_some(home_assistant::STATES))
    }

    /// Asks these devices for their states, which they do not retain.
    pub fn enquiries(&self, devices: impl Iterator<Item = DeviceId>) -> Vec<Publish> {
        let enquiry = |id: DeviceId| match self.home[id].link.as_ref()? {
            Link::Zigbee2Mqtt(link) => zigbee2mqtt::enquiry(link, &self.bridges.profile(link, &self.home[id])),
            Link::Tasmota(link) => Some(tasmota::enquiry(link, &self.home[id])),
            Link::HomeAssistant(_) | Link::Custom(_) => None,
        };
        let distinct: BTreeSet<(String, String)> = devices.filter_map(enquiry).collect();
        distinct.into_iter().map(|(topic, payload)| message(topic, payload, false)).collect()
    }

    /// How `order` gets to the device. An urgent one skips a lamp's fade.
    pub fn route(&self, id: DeviceId, order: &Order, is_urgent: bool) -> Result<Route, Status> {
        let (device, fahrenheit) = (&self.home[id], self.home.fahrenheit);
        let route = match &device.link {
            None => Some(Route::Direct(Vec::new(), false)),
            Some(Link::HomeAssistant(link)) => home_assistant::call(link, order, is_urgent).map(Route::Blueprint),
            Some(Link::Zigbee2Mqtt(link)) => {
                zigbee2mqtt::route(link, &self.bridges.profile(link, device), order, is_urgent, fahrenheit)
            }
            Some(Link::Tasmota(link)) => tasmota::route(link, device, order, self.details(id).gear.is_some()),
            Some(Link::Custom(link)) => custom::route(link, order),
        };
        route.ok_or(if matches!(order, Order::Step(..)) { Status::LevelUnknown } else { Status::Unsupported })
    }

    /// Records what a message says. Returns the devices that have spoken in it, and the enquiries that it calls for.
    pub fn read(&mut self, incoming: &Publish, states: &mut States) -> (Vec<DeviceId>, Vec<Publish>) {
        let (mut spoke, mut to_ask) = (Vec::new(), Vec::new());
        for (device, news) in self.news(incoming) {
            let source = (device, incoming.topic.clone());
            let was_cut_off = self.is_cut_off(device);
            match news.online {
                Some(false) => drop(self.offline.insert(source)),
                Some(true) => drop(self.offline.remove(&source)),
                // It speaks, so it is back.
                None if news.tells_state() && !incoming.retain => self.offline.retain(|(cut, _)| *cut != device),
                None => {}
            }
            if self.is_cut_off(device) {
                states.forget(device);
                states.set_state(device, Some(State::Unavailable));
                continue;
            } else if was_cut_off {
                states.forget(device);
            }
            if news.online == Some(true) && (was_cut_off || !incoming.retain) {
                to_ask.push(device);
            }
            if news.tells_state() && !incoming.retain {
                spoke.push(device);
            }
            let (known, Details { gear, motion, hue }) = (self.details.entry(device).or_default(), news.details);
            *known = Details { gear: gear.or(known.gear), motion: motion.or(known.motion), hue: hue.or(known.hue) };
            news.state.into_iter().for_each(|state| states.set_state(device, state));
            news.levels.into_iter().for_each(|(attribute, level)| states.set_level(device, attribute, level));
        }
        (spoke, self.enquiries(to_ask.into_iter()))
    }

    pub fn details(&self, device: DeviceId) -> Details {
        self.details.get(&device).copied().unwrap_or_default()
    }

    fn is_cut_off(&self, device: DeviceId) -> bool {
        self.offline.range((device, String::new())..).next().is_some_and(|(cut, _)| *cut == device)
    }

    fn news(&mut self, incoming: &Publish) -> Vec<(DeviceId, News)> {
        let (topic, payload, home) = (incoming.topic.as_str(), &incoming.payload[..], &*self.home);
        if topic == home_assistant::STATES && !incoming.retain {
            let told = |(entity, report): (&String, &home_assistant::Report)| -> Vec<_> {
                let news = |id: &DeviceId| (*id, home_assistant::news(home, *id, entity, report));
                self.by_entity.get(entity).into_iter().flatten().map(news).collect()
            };
            return serde_json::from_slice::<BTreeMap<_, _>>(payload)
                .unwrap_or_default()
                .iter()
                .flat_map(told)
                .collect();
        }
        let Some(devices) = self.by_topic.get(topic) else { return Vec::new() };
        if self.bridges.learn(topic, payload) {
            // What can be asked of a device is known only now.
            return devices.iter().map(|id| (*id, News { online: Some(true), ..News::default() })).collect();
        }
        let news = |id: &DeviceId| {
            let device = &home[*id];
            let news = match device.link.as_ref()? {
                Link::Zigbee2Mqtt(link) => {
                    zigbee2mqtt::news(link, &self.bridges.profile(link, device), topic, payload, home.fahrenheit)
                }
                Link::Tasmota(link) => {
                    tasmota::news(link, device, topic, payload, self.details(*id).gear.is_some(), home.fahrenheit)
                }
                Link::Custom(link) => custom::news(link, device, topic, payload),
                Link::HomeAssistant(_) => return None,
            };
            Some((*id, news))
        };
        devices.iter().filter_map(news).collect()
    }

    /// Home Assistant has gone, so what it said no longer holds.
    pub fn forget_entities(&self, states: &mut States) {
        self.by_entity.values().flatten().for_each(|device| states.forget(*device));
    }
}
