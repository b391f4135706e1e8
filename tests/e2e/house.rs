//! A unit's bus with typed sentences for ears, and a real broker on which a test plays the devices.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use sayso::bus::{Bus, Delivery, Event, Notice, Shared, Topics};
use sayso::home::Home;
use sayso::listener::TypedDialogue;
use sayso::settings::Broker;
use serde_json::{Value, json};

use crate::rig::*;

/// A unit's bus, and the broker on which the test plays the devices.
pub struct House {
    events: tokio::sync::mpsc::Sender<Event>,
    _notices: Receiver<Notice>,
    shared: Arc<Shared>,
    pub subscriber: Process,
    pub broker: Mosquitto,
}

impl House {
    pub fn start(keyword_file: &str, retained: &[(&str, &str)]) -> Self {
        let broker = Mosquitto::start(free_port(), "");
        retained.iter().for_each(|(topic, payload)| broker.publish(topic, payload, true));
        let mut subscriber = broker.subscribe();
        let home = Arc::new(Home::parse("home.toml".as_ref(), keyword_file).unwrap());
        let shared = Arc::new(Shared::new(home, None, Arc::default()));
        let ((notify, notices), (events, inbox)) = (channel(), tokio::sync::mpsc::channel(8));
        let bus = Bus {
            broker: Broker::local(broker.port),
            topics: Topics::new("test"),
            area: None,
            wake: Vec::new(),
            shared: Arc::clone(&shared),
            notify: Box::new(move |notice| drop(notify.send(notice))),
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(bus.run(inbox))
        });
        subscriber.expect("sayso/test/status online");
        Self { events, _notices: notices, shared, subscriber, broker }
    }

    pub fn say(&mut self, sentence: &str) {
        let household = self.shared.household();
        let report = TypedDialogue::new(Arc::clone(&household.home)).read(sentence, None, &household.states);
        self.events.blocking_send(Event::Result(Delivery::new(report.into(), household.home, 0..0))).unwrap();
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
