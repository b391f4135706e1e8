//! The Wyoming server, as Home Assistant and as worse peers use it. `tests/home_assistant` has the real thing.

use std::io::Write;
use std::time::{Duration, Instant};

use sayso::satellites::Frame;
use sayso::settings::Settings;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::*;
use crate::rooms::at_microphone;
use crate::unit::*;
use crate::wyoming::*;

const RESULT: &str = "sayso/test/result";
const SATELLITES: &str = r#"
[satellites]
"assist_satellite.hall" = { room = "hall", device = "d1" }
assist_satellite.kitchen = "bedroom"
"#;

/// A unit with no microphone, and satellites in the hall and the kitchen.
struct Served {
    broker: Mosquitto,
    subscriber: Process,
    unit: Unit,
    port: u16,
}

fn from(room: &str) -> Value {
    json!({ "conversation_id": fastrand::u64(..).to_string(), "satellite_id": format!("assist_satellite.{room}") })
}

impl Served {
    /// `more` goes on from the table `[satellites]`.
    fn start(more: &str) -> Self {
        let (broker, port, folder) = (Mosquitto::start(free_port(), ""), free_port(), TempDir::new().unwrap());
        std::fs::write(folder.path().join("home.toml"), std::fs::read_to_string(example_home()).unwrap() + SATELLITES)
            .unwrap();
        let rooms = "rooms = { 'assist_satellite.kitchen' = 'Kitchen' }";
        let rest = format!("url = '{}'\n[satellites]\nlisten = '127.0.0.1:{port}'\n{rooms}\n{more}", broker.url());
        let (mut subscriber, mut unit) =
            (broker.subscribe(), Unit::with(folder, "unit = 'test'", "input = 'none'", &rest));
        subscriber.expect("sayso/test/status online");
        unit.process.expect("satellites are served");
        Self { broker, subscriber, unit, port }
    }

    /// The server must end the utterance itself, since the stream is never stopped.
    fn transcribe(&self, name: &str) -> Value {
        let mut peer = Peer::stream(self.port);
        peer.play(&[silence(0.3), recording(name), silence(2.0)].concat());
        let answer = peer.receive().unwrap();
        assert_eq!(answer.kind, "transcript", "{answer:?}");
        answer.data["text"].clone()
    }

    fn say(&self, name: &str, context: Value) -> Frame {
        Peer::handle(self.port, &self.transcribe(name), context)
    }

    fn write(&self, text: &str, context: Value) -> Frame {
        Peer::handle(self.port, &json!(text), context)
    }

    /// Each satellite hears its sound, all at once and in real time. Returns the replies.
    fn say_together<const N: usize>(&self, sounds: [(&str, Vec<f32>); N]) -> [Value; N] {
        let (start, port) = (Instant::now(), self.port);
        std::thread::scope(|scope| {
            let run = |(room, sound): (&'_ str, Vec<f32>)| {
                let (peer, context) = (Peer::stream(port), from(room));
                scope.spawn(move || Peer::handle(port, &peer.play_live(&sound, start).unwrap().data["text"], context))
            };
            sounds.map(run).map(|running| running.join().unwrap().data["text"].clone())
        })
    }

    /// The commands since the last call, as `device:operation`.
    fn commands(&mut self) -> Vec<String> {
        self.broker.publish("test/end", "1", false);
        self.subscriber.expect("test/end");
        let payloads = self
            .subscriber
            .seen
            .drain(..)
            .filter_map(|line| serde_json::from_str::<Value>(line.split_once("/command ")?.1).ok());
        payloads.map(|one| format!("{}:{}", one["device"], one["operation"]).replace('"', "")).collect()
    }

    /// Plays the blueprint for the next call, and returns that.
    fn answer_call(&mut self, speech: &str) -> Value {
        let call = self.subscriber.message("sayso/test/call");
        let ready = json!({ "id": call["id"], "status": "ready", "token": "t", "refused": {} });
        self.broker.publish("sayso/test/ack", ready.to_string(), false);
        self.subscriber.expect("sayso/test/go t");
        self.broker.publish(
            "sayso/test/ack",
            json!({ "id": call["id"], "status": "done", "speech": speech }).to_string(),
            false,
        );
        call
    }
}

#[test]
fn each_satellite_has_its_own_room_and_dialogue_and_one_with_no_room_asks() {
    let mut served = Served::start("");
    assert_eq!(served.say("lights", from("kitchen")).kind, "handled");
    let result = served.subscriber.message(RESULT);
    assert_eq!(result["satellite"], "assist_satellite.kitchen");
    assert!(result["affect"].is_object() && result["words"][0]["prominence"].is_number(), "{result}");
    served.say("lights", json!({ "device_id": "d1" }));
    assert_eq!(served.commands(), ["kitchen_ceiling:on", "hall_light:on"]);

    assert_eq!(served.say("lights", from("attic")).data["continue_conversation"], true);
    served.say("place", from("cellar"));
    assert_eq!(served.commands(), [""; 0]);
    assert_eq!(served.say("place", from("attic")).data["continue_conversation"], false);
    assert_eq!(served.commands(), ["bedroom_ceiling:on"]);

    let kept = || std::fs::read_dir(served.unit.folder.path().join(".local/state/sayso")).map_or(0, Iterator::count);
    let deadline = Instant::now() + Duration::from_secs(20);
    while kept() < 2 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(kept(), 2, "a calm voice for each satellite that is known");
}

#[test]
fn a_guard_needs_a_spoken_yes_at_the_same_satellite_in_a_stream_of_its_own() {
    let mut served = Served::start("");
    assert_eq!(served.write("unlock the front door", from("hall")).kind, "not-handled");
    served.say("yes", from("hall"));
    assert_eq!(served.say("unlock", json!({ "conversation_id": "c" })).kind, "not-handled");

    // This yes was heard before the question, so no new wake word came before it.
    let early = served.transcribe("yes");
    served.say("unlock", from("hall"));
    Peer::handle(served.port, &early, from("hall"));

    assert_eq!(served.say("unlock", from("hall")).data["continue_conversation"], false);
    served.write("yes please", from("hall"));
    assert_eq!(served.write("…", from("hall")).data["continue_conversation"], false);
    served.say("yes", from("kitchen"));
    // This one went to another agent, and the same words are typed a little later.
    let elsewhere = served.transcribe("yes");
    std::thread::sleep(Duration::from_millis(2100));
    Peer::handle(served.port, &elsewhere, from("hall"));
    assert_eq!(served.commands(), [""; 0]);

    served.say("unlock", from("hall"));
    served.write("yes", from("hall"));
    let yes = served.transcribe("yes");
    Peer::handle(served.port, &yes, from("hall"));
    assert_eq!(served.commands(), ["front_door:unlock"]);
    served.say("unlock", from("hall"));
    Peer::handle(served.port, &yes, from("hall"));
    assert_eq!(served.commands(), [""; 0], "a yes is used once");
}

#[test]
fn after_eight_seconds_a_yes_releases_nothing_and_a_command_is_asked_for_again() {
    let mut served = Served::start("");
    let command = served.transcribe("command");
    served.say("unlock", from("hall"));
    let mut slow = Peer::stream(served.port);
    for _ in 0..5 {
        slow.play(&silence(0.1));
        std::thread::sleep(Duration::from_millis(1700));
    }
    slow.play(&[recording("yes"), silence(2.0)].concat());
    Peer::handle(served.port, &slow.receive().unwrap().data["text"], from("hall"));
    assert_eq!(Peer::handle(served.port, &command, from("kitchen")).data["continue_conversation"], true);
    assert_eq!(served.commands(), [""; 0]);
}

#[test]
fn one_utterance_at_two_satellites_acts_once_in_the_nearer_room_and_two_people_are_both_served() {
    let mut served = Served::start("");
    let said = recording("lights");
    let replies =
        served.say_together([("hall", at_microphone(&said, 10.0, 0.0)), ("kitchen", at_microphone(&said, 0.0, 0.15))]);
    assert_eq!((&replies[0], served.commands()), (&json!(""), vec!["kitchen_ceiling:on".to_owned()]));

    let other_voice = recording("lights-other-voice");
    served.say_together([("hall", at_microphone(&said, 0.0, 0.0)), ("kitchen", at_microphone(&other_voice, 0.0, 0.0))]);
    let mut commands = served.commands();
    commands.sort();
    assert_eq!(commands, ["hall_light:on", "kitchen_ceiling:on"]);
}

#[test]
fn any_sentence_is_transcribed_and_one_that_is_not_ours_is_handed_on_once() {
    let mut served = Served::start("[assist]");
    let words = |text: Value| text.as_str().unwrap().to_lowercase().replace(['.', ','], "");
    assert!(words(served.transcribe("talk")).ends_with("is coming to stay with us for a week in the summer"));
    assert_eq!(words(served.transcribe("command")), "switch on the reading lamp");
    let mut silent = Peer::stream(served.port);
    silent.play(&silence(8.5));
    assert_eq!(silent.receive().unwrap().data["text"], "");
    assert_eq!(served.commands(), [""; 0], "speech-to-text alone does nothing");

    let (text, port) = (served.transcribe("weather"), served.port);
    let asking = std::thread::spawn(move || Peer::handle(port, &text, from("hall")));
    let call = served.subscriber.message("sayso/test/call");
    assert_eq!(words(call["data"]["text"].clone()), "what will the weather be like tomorrow?");
    assert_eq!(Peer::handle(port, &call["data"]["text"], json!({})).kind, "not-handled", "the agent is Sayso itself");
    assert_eq!(asking.join().unwrap().kind, "not-handled", "no blueprint answers");
}

#[test]
fn timers_belong_to_their_satellite_and_ring_there_after_a_restart() {
    let mut served = Served::start("");
    let started = served.say("timer", from("kitchen"));
    assert_eq!(started.data["name"], "HassStartTimer");
    assert_eq!(
        started.data["entities"],
        json!([{ "name": "seconds", "value": 12 }, { "name": "name", "value": "timer #1" }])
    );
    assert_eq!(served.write("cancel the timer", from("hall")).kind, "not-handled");
    assert_eq!(served.write("cancel the timer", from("kitchen")).data["name"], "HassCancelTimer");
    assert_eq!(served.write("set a timer for ten minutes", json!({})).kind, "not-handled");

    assert_eq!(served.write("remind me in three seconds to stir the soup", from("hall")).kind, "handled");
    served.unit.restart();
    let call = served.answer_call("");
    assert_eq!(
        (&call["action"], &call["entities"]),
        (&json!("assist_satellite.announce"), &json!(["assist_satellite.hall"]))
    );
    assert_eq!(call["data"]["message"], "Reminder: stir the soup.");
    assert_eq!(served.subscriber.message("sayso/test/timer")["satellite"], "assist_satellite.hall");
}

#[test]
fn peers_that_stall_drop_or_send_rubbish_harm_no_other_and_each_limit_is_told() {
    let mut served = Served::start("");
    let port = served.port;
    let refusal = |mut peer: Peer| peer.receive().map(|frame| frame.data["text"].as_str().unwrap().to_owned()).unwrap();
    let sending = |bytes: &[u8]| {
        let mut peer = Peer::connect(port);
        peer.socket.write_all(bytes).unwrap();
        peer
    };
    let half = &recording("kettle")[..24_000];
    let (mut stalled, mut dropped, partial) = (Peer::stream(port), Peer::stream(port), sending(b"{\"type\":"));
    [&mut stalled, &mut dropped].into_iter().for_each(|peer| peer.play(half));
    drop(dropped);
    assert!(refusal(sending(b"GET / HTTP/1.1\r\n\r\n")).contains("not the JSON"));
    assert!(refusal(sending(b"{\"type\":\"audio-chunk\",\"payload_length\":4000000000}\n")).contains("256 kB"));
    assert!(refusal(sending(b"{\"type\":\"transcript\",\"data\":{\"text\":7}}\n")).contains("wrong type"));
    let mut odd = Peer::stream(port);
    odd.send(&Frame { data: json!({ "rate": 0, "width": 2, "channels": 0 }), ..chunk(&[0.0]) });
    assert!(refusal(odd).contains("16-bit"));
    served.say("command", from("hall"));
    assert!([stalled, partial].map(refusal).iter().all(|text| text.contains("5 s")));

    let mut endless = Peer::stream(port);
    endless.play(&recording("talk")[3200..60_000].repeat(6));
    assert!(refusal(endless).contains("limit of 15 s"));
    assert_eq!(served.commands(), ["reading_lamp:on"]);

    served.broker.publish("sayso/test/mute/set", "ON", false);
    served.subscriber.expect("sayso/test/mute ON");
    let mut muted = Peer::stream(port);
    muted.play(&silence(0.1));
    assert!(refusal(muted).contains("muted"));
}

#[test]
fn past_the_limits_on_streams_and_connections_a_peer_is_refused() {
    let served = Served::start("");
    let is_busy = |mut peer: Peer| peer.receive().is_some_and(|frame| frame.data["code"] == "busy");
    let streams: Vec<Peer> = (0..65).map(|_| Peer::stream(served.port)).collect();
    assert_eq!(streams.into_iter().map(is_busy).filter(|is_busy| *is_busy).count(), 1);
    let connections: Vec<Peer> = (0..257).map(|_| Peer::connect(served.port)).collect();
    assert!(connections.into_iter().next_back().is_some_and(is_busy));
}

#[test]
fn only_the_listed_peers_are_answered_and_no_port_is_open_unless_it_is_set() {
    let mut served = Served::start("allow = ['127.0.0.2', '192.0.2.0/24']");
    let mut stranger = Peer::connect(served.port);
    stranger.send(&Frame::new("describe", json!({})));
    assert_eq!(stranger.receive(), None);
    served.unit.process.expect("127.0.0.1 is refused: it is not in `satellites.allow`");

    let listens = |unit: &Unit| {
        let process = format!("/proc/{}", unit.process.child.id());
        let links =
            std::fs::read_dir(format!("{process}/fd")).unwrap().flat_map(|fd| std::fs::read_link(fd.unwrap().path()));
        let sockets: Vec<String> = links.map(|link| link.display().to_string()).collect();
        let table = std::fs::read_to_string(format!("{process}/net/tcp")).unwrap();
        let mut rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.any(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9])))
    };
    assert!(listens(&served.unit) && !listens(&online().2));
}

#[test]
fn faulty_settings_for_satellites_are_named() {
    let rows = [
        ("satellites.listen = '0.0.0.0:10555'", "`allow` must list who may connect"),
        ("satellites = { listen = '127.0.0.1:10555', allow = [] }", "`allow` must list who may connect"),
        ("satellites = { listen = '[::]:10555', allow = 'homeassistant.local' }", "IP addresses or networks"),
        ("satellites.listen = '10555'", "an IP address and a port"),
        ("[satellites]", "needs `listen`"),
        (
            "satellites = { listen = 'localhost:1', rooms = { 'assist_satellite.a' = 'kichen' } }",
            "did you mean `kitchen`",
        ),
        ("satellites = { listen = 'localhost:1', rooms = { 'light.a' = 'kitchen' } }", "is no satellite"),
        ("audio.input = 'None'", "would hear nothing"),
    ];
    for (text, want) in rows {
        let fault =
            Settings::parse("sayso.toml".as_ref(), &format!("home = {:?}\n{text}", example_home())).unwrap_err();
        assert!(fault.to_string().contains(want), "{text}: {fault}");
    }
}
