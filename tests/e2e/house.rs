//! A unit with typed sentences for ears, and a real broker on which a test plays the devices.

use std::sync::Arc;

use sayso::core::{Delivery, Event};
use sayso::daemon::CoreThreads;
use sayso::home::Home;
use sayso::listener::TypedDialogue;
use sayso::schedule::Clock;
use sayso::settings::{Broker, DEFAULT_AGENT, Settings};
use serde_json::{Value, json};

use crate::rig::*;

/// A unit, and the broker on which the test plays the devices.
pub struct House {
    unit: CoreThreads,
    pub subscriber: Process,
    pub broker: Mosquitto,
}

impl House {
    pub fn start(keyword_file: &str, retained: &[(&str, &str)]) -> Self {
        Self::with_clock(keyword_file, retained, Clock::default())
    }

    pub fn with_clock(keyword_file: &str, retained: &[(&str, &str)], clock: Clock) -> Self {
        let broker = Mosquitto::start(free_port(), "");
        retained.iter().for_each(|(topic, payload)| broker.publish(topic, payload, true));
        let mut subscriber = broker.subscribe();
        let home = Home::parse("home.toml".as_ref(), keyword_file).unwrap();
        let agent = Some(DEFAULT_AGENT.to_owned());
        let settings = Settings { wake: Vec::new(), agent, ..Settings::new("test", home, Broker::local(broker.port)) };
        let unit = CoreThreads::start(&settings, clock, Arc::default()).unwrap();
        subscriber.expect("sayso/test/status online");
        Self { unit, subscriber, broker }
    }

    pub fn say(&mut self, sentence: &str) {
        let (household, dialogue) = (self.unit.shared.household(), self.unit.dialogue.clone());
        dialogue.lock().forget();
        let report = TypedDialogue::with(dialogue, Arc::clone(&household.home)).read(sentence, None, &household.states);
        self.tell(Event::Heard(Delivery::heard(report.into(), household.home, 0..0)));
    }

    pub fn tell(&self, event: Event) {
        self.unit.events.send(event).unwrap();
    }

    /// The device says this, and the unit has taken it in.
    pub fn report(&mut self, topic: &str, payload: &str) {
        self.broker.publish(topic, payload, false);
        self.broker.publish("sayso/test/mute/set", "OFF", false);
        self.subscriber.expect("sayso/test/mute OFF");
    }

    pub fn result(&mut self) -> Value {
        self.subscriber.message("sayso/test/result")
    }

    pub fn reply_to(&mut self, sentence: &str) -> Value {
        self.say(sentence);
        self.result()["reply"].clone()
    }

    /// Each row is a sentence, the message that it must send, and the device's answer, after which it is done.
    pub fn check(&mut self, rows: &[(&str, &str, &str)]) {
        for (sentence, sent, answer) in rows {
            self.say(sentence);
            let (topic, payload) = sent.split_once(" <- ").unwrap();
            assert_eq!(self.subscriber.expect(&format!(" {topic} ")), format!("0 {topic} {payload}"), "{sentence}");
            let (topic, payload) = answer.split_once(" -> ").unwrap();
            self.broker.publish(topic, payload, false);
            let result = self.result();
            assert_eq!(
                (&result["outcome"], &result["commands"][0]["status"]),
                (&json!("act"), &json!("done")),
                "{sentence}"
            );
        }
    }
}

impl Drop for House {
    fn drop(&mut self) {
        self.unit.events.send(Event::Ended).ok();
    }
}

pub const ZIGBEE_HOME: &str = r#"
[devices]
floor_lamp = { kind = "light", zigbee2mqtt = "lounge/Ann's \"floor\" lamp" }
group = { kind = "light", names = "fairy lights", zigbee2mqtt = { name = "fairies", base_topic = "shed" } }
kettle = { kind = "switch", zigbee2mqtt = { name = "double socket", endpoint = "l2" } }
blind = { kind = "cover", class = "blind", zigbee2mqtt = "blind" }
radiator = { kind = "climate", zigbee2mqtt = "radiator" }
fan = { kind = "fan", zigbee2mqtt = "ceiling fan" }
back_door = { kind = "lock", zigbee2mqtt = "back door" }
window = { kind = "sensor", class = "window", zigbee2mqtt = "window" }
thermometer = { kind = "sensor", class = "temperature", zigbee2mqtt = "weather" }
"#;
pub const ZIGBEE_LIST: (&str, &str) = ("zigbee2mqtt/bridge/devices", include_str!("zigbee_devices.json"));
