//! The promises of `docs/topics.md`.
//!
//! Its other promises are tested in `daemon` and `service` (retained topics, the last will, mute, the button, an absent
//! broker), `late`, `links` (each status), `rooms` (claims), `manner` (priority) and `src/bus/outbox.rs` (order).

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::house::*;
use crate::rig::*;
use crate::unit::*;

const PAGE: &str = include_str!("../../docs/topics.md");

/// The names in the first column of the first table under a heading.
fn documented(heading: &str) -> BTreeSet<&'static str> {
    let lines = PAGE.split_once(heading).unwrap().1.lines().skip_while(|line| !line.starts_with("|--"));
    let cells = lines.skip(1).map_while(|line| line.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

fn keys(objects: &[Value]) -> BTreeSet<&str> {
    objects.iter().flat_map(|object| object.as_object().unwrap().keys().map(String::as_str)).collect()
}

#[test]
fn commands_and_results_have_the_documented_fields() {
    let mut house = House::start("devices.lamp = { kind = 'light' }", &[]);
    let commands = ["lamp brighter", "quick, lamp warm white"].map(|sentence| {
        house.say(sentence);
        house.subscriber.message(COMMAND)
    });
    assert_eq!(keys(&commands), documented("## A command"));
    assert_eq!(
        (&commands[0]["step"], &commands[1]["kelvin"], &commands[1]["transition"]),
        (&json!(10), &json!(2700), &json!(0))
    );
    assert!(commands[0].get("kelvin").or(commands[0].get("transition")).or(commands[1].get("step")).is_none());
    assert_ne!(commands[0]["id"], commands[1]["id"]);
    let life = commands[0]["expires"].as_f64().unwrap() - commands[0]["ts"].as_f64().unwrap();
    assert!((life - 2.0).abs() < 0.01, "{life}");

    let result = house.result();
    assert_eq!((&result["speak"], &result["commands"][0]["status"]), (&json!(false), &json!("sent")));
    let heard = results(
        sayso().args(["hear", "--json", "--home"]).arg(example_home()).arg(in_project("tests/audio/kettle.ogg")),
    );
    let mut fields = documented("## A result");
    assert!(fields.remove("satellite"), "only a satellite's results have it, as `satellites` tests");
    assert_eq!(keys(&[result, heard[0].clone()]), fields);
}

#[test]
fn a_retained_mute_request_is_ignored_and_the_button_listens_for_six_seconds_only() {
    let broker = Mosquitto::start(free_port(), "");
    broker.publish("sayso/test/mute/set", "ON", true);
    let (mut subscriber, mut unit) = (broker.subscribe(), Unit::start(broker.port));
    subscriber.expect("sayso/test/mute OFF");
    broker.publish("sayso/test/listen", "PRESS", false);
    broker.publish("sayso/test/mute/set", "OFF", false);
    subscriber.expect("sayso/test/mute OFF");
    unit.hear(&silence(6.5));
    unit.hear_each(&["command", "kettle"]);
    assert_eq!(unit.commands(&mut subscriber), ["kettle:on"]);
}

#[test]
fn health_gives_one_level_and_a_result_its_latency() {
    let (_broker, mut subscriber, mut unit) = online();
    unit.hear_each(&["kettle"]);
    assert!(subscriber.message("sayso/test/result")["timing_ms"]["latency"].is_u64());
    let health = subscriber.message("sayso/test/health");
    assert!(health["level_db"].as_i64().is_some_and(|level| (-60..0).contains(&level)), "{health}");
    assert_eq!(Vec::from_iter(keys(&[health])), ["instance", "level_db", "problem"]);
}

#[test]
fn a_message_over_its_limit_is_ignored() {
    let mut house = House::start(ZIGBEE_HOME, &[]);
    let padded = |state: &str, bytes| format!(r#"{{"contact":{state}}}{}"#, " ".repeat(bytes));
    house.report("zigbee2mqtt/window", &padded("true", 260_000));
    house.report("zigbee2mqtt/window", &padded("false", 263_000));
    house.report(ZIGBEE_LIST.0, &(ZIGBEE_LIST.1.to_owned() + &" ".repeat(16 << 20)));
    assert_eq!(house.reply_to("is the window open"), "Window is closed.");
    assert_eq!(house.subscriber.count("fan_state\":\"\""), 0);
    house.broker.publish(ZIGBEE_LIST.0, ZIGBEE_LIST.1.to_owned() + &" ".repeat(15 << 20), false);
    house.subscriber.expect("fan_state\":\"\"");
}

#[test]
fn a_command_whose_broker_is_lost_under_way_is_unconfirmed_and_not_offline() {
    let broker = Mosquitto::start(free_port(), "");
    let mut subscriber = broker.subscribe();
    let mut unit =
        Unit::at_home("devices.kettle = { kind = 'switch', zigbee2mqtt = 'kettle' }", &broker, &mut subscriber);
    unit.hear_each(&["kettle"]);
    subscriber.expect("zigbee2mqtt/kettle/set");
    drop(broker);
    unit.process.expect("I sent that, but got no confirmation from kettle.");
}
