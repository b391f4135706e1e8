//! The promises of `docs/privacy-and-safety.md`, on a running unit that logs at every level.
//!
//! Its other promises are tested in `daemon` (talk, mute, the ACL), `rooms` (claims), `guards`, `secrets` and
//! `tests/home_assistant` (the second list).

use std::path::Path;

use tempfile::TempDir;

use crate::rig::*;
use crate::unit::*;

/// Words of the recording `talk`.
const PRIVATE: [&str; 4] = ["sister", "coming", "week", "summer"];

fn assert_private(processes: [&Process; 2]) {
    for line in processes.iter().flat_map(|process| &process.seen) {
        assert!(!PRIVATE.iter().any(|word| line.to_lowercase().contains(word)), "{line}");
    }
}

#[test]
fn the_wake_phrase_inside_a_sentence_is_talk() {
    let (_broker, mut subscriber, mut unit) = online();
    unit.hear_each(&[
        "lights",
        "passing-on",
        "passing-last",
        "command",
        "passing-last",
        "talk",
        "unlock",
        "passing-okay",
    ]);
    assert_eq!(unit.commands(&mut subscriber), ["kitchen_ceiling:on"]);
    assert_eq!(subscriber.count(" sayso/test/result "), 2);
    assert_private([&subscriber, &unit.process]);
}

#[test]
fn what_is_no_request_is_not_shown_after_a_lone_call_the_button_a_question_or_a_command() {
    let (broker, mut subscriber, mut unit) = online();
    broker.publish("sayso/test/listen", "PRESS", false);
    broker.publish("sayso/test/mute/set", "OFF", false);
    subscriber.expect("sayso/test/mute OFF");
    unit.hear_each(&["talk", "wake", "talk", "unlock", "talk"]);
    unit.hear(&[recording("wake"), recording("command"), silence(0.5), recording("talk"), silence(2.0)].concat());
    unit.hear(&[recording("wake"), silence(0.1), recording("talk"), silence(2.0)].concat());
    assert_eq!(unit.commands(&mut subscriber), ["reading_lamp:on"]);
    assert_eq!(subscriber.count(r#""text":"","woke":true,"outcome":"ignore","reason":"not_a_command""#), 3);
    assert_private([&subscriber, &unit.process]);
}

#[test]
fn a_unit_writes_only_the_calm_voice_and_connects_only_to_its_broker() {
    let (broker, mut subscriber, mut unit) = online();
    unit.hear_each(&["talk", "kettle"]);
    subscriber.expect("sayso/test/result");
    let process = Path::new("/proc").join(unit.process.child.id().to_string());
    let open = std::fs::read_dir(process.join("fd")).unwrap().filter_map(|fd| fd.ok()?.path().read_link().ok());
    let open: Vec<String> = open.map(|target| target.display().to_string()).collect();
    let tables = ["tcp", "tcp6", "udp", "udp6"].map(|table| std::fs::read_to_string(process.join("net").join(table)));
    // A row has the far address in its third column, and the socket's inode in its tenth.
    let rows =
        tables.iter().flatten().flat_map(|table| table.lines()).map(|row| Vec::from_iter(row.split_whitespace()));
    let peers: Vec<&str> =
        rows.filter(|row| open.contains(&format!("socket:[{}]", row[9]))).map(|row| row[2]).collect();
    assert_eq!(peers, [format!("0100007F:{:04X}", broker.port)]);

    unit.commands(&mut subscriber);
    let found =
        std::process::Command::new("find").arg(unit.folder.path()).args(["-type", "f"]).output().unwrap().stdout;
    let files = Vec::from_iter(str::from_utf8(&found).unwrap().lines().filter(|path| !path.ends_with("/sayso.toml")));
    assert!(matches!(files[..], [only] if only.ends_with(".calm.json")), "{files:?}");
}

#[test]
fn a_unit_that_starts_before_its_broker_takes_up_its_retained_mute() {
    let (port, store) = (free_port(), TempDir::new().unwrap());
    let config = format!("persistence true\npersistence_location {}/", store.path().display());
    let mut broker = Mosquitto::start(port, &config);
    broker.publish("sayso/test/mute", "ON", true);
    broker.process.signal(rustix::process::Signal::TERM);
    broker.process.child.wait().unwrap();

    let mut unit = Unit::start(port);
    unit.process.expect("cannot reach the broker");
    let broker = Mosquitto::start(port, &config);
    let mut subscriber = broker.subscribe();
    subscriber.await_line("sayso/test/status online");
    unit.hear_each(&["kettle"]);
    assert!(unit.commands(&mut subscriber).is_empty());
    assert_eq!(subscriber.count("sayso/test/mute OFF"), 0);
}

#[test]
fn a_yes_at_another_unit_releases_nothing() {
    let (broker, mut subscriber, mut unit) = online();
    let top = format!("unit = 'hall'\nhome = {:?}", example_home());
    let url = format!("url = '{}'", broker.url());
    let mut other = Unit::with(TempDir::new().unwrap(), &top, "input = 'stdin'\noutput = 'none'", &url);
    subscriber.expect("sayso/hall/status online");
    unit.hear_each(&["unlock"]);
    assert_eq!(subscriber.message("sayso/test/result")["reason"], "confirm");
    other.hear(&[recording("wake"), recording("yes"), silence(2.0)].concat());
    assert_eq!(subscriber.message("sayso/hall/result")["outcome"], "ignore");
    assert!(unit.commands(&mut subscriber).is_empty());
}
