//! Nothing acts late, and no old state is told as true.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::house::*;
use crate::rig::*;
use crate::unit::*;

#[test]
fn a_command_that_a_frozen_broker_made_fail_never_arrives() {
    let (broker, mut subscriber, mut unit) = online();
    subscriber.await_line(" sayso/test/health ");
    broker.process.signal(Signal::STOP);
    unit.hear(&lamp_command());
    unit.process.expect("I have no connection");
    broker.process.signal(Signal::CONT);
    unit.process.expect("connected to");
    subscriber.expect("sayso/test/status online");
    unit.hear_each(&["kettle"]);
    assert_eq!(unit.commands(&mut subscriber), ["kettle:on"]);
}

#[test]
fn sound_that_waited_in_the_pipe_is_dropped() {
    let (_broker, mut subscriber, mut unit) = online();
    unit.hear_each(&["lights"]);
    subscriber.expect("sayso/test/result");
    unit.process.signal(Signal::STOP);
    let mut pipe = unit.process.child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || pipe.write_all(&pcm(&lamp_command())).map(|()| pipe));
    // The sound before may have run 8 s ahead of the clock, and this sound may wait 4 s more.
    sleep(Duration::from_secs(15));
    unit.process.signal(Signal::CONT);
    unit.process.child.stdin = Some(writer.join().unwrap().unwrap());
    subscriber.expect("fallen behind");
    assert_eq!(unit.commands(&mut subscriber), ["kitchen_ceiling:on"]);
}

#[test]
fn a_pipe_that_stalls_drops_its_sentence_and_the_time_for_a_yes_runs_on() {
    let (_broker, mut subscriber, mut unit) = online();
    unit.hear(&recording("kettle"));
    sleep(Duration::from_secs(5));
    unit.hear(&silence(1.0));
    unit.hear_each(&["unlock"]);
    assert_eq!(subscriber.message("sayso/test/result")["reason"], "confirm");
    sleep(Duration::from_secs(13));
    unit.hear(&[recording("wake"), recording("yes"), silence(2.0)].concat());
    assert!(unit.commands(&mut subscriber).is_empty());
}

#[test]
fn a_large_device_list_on_a_slow_link_does_not_keep_the_unit_offline() {
    let (broker, relay) = (Mosquitto::start(free_port(), ""), TcpListener::bind("127.0.0.1:0").unwrap());
    broker.publish(ZIGBEE_LIST.0, ZIGBEE_LIST.1.to_owned() + &" ".repeat(900_000), true);
    let (mut subscriber, folder) = (broker.subscribe(), tempfile::TempDir::new().unwrap());
    std::fs::write(folder.path().join("home.toml"), ZIGBEE_HOME).unwrap();
    let url = format!("url = 'mqtt://{}'", relay.local_addr().unwrap());
    let _unit = Unit::with(folder, "unit = 'test'", "input = 'stdin'\noutput = 'none'", &url);
    let (mut near, mut far) = (relay.accept().unwrap().0, TcpStream::connect(("127.0.0.1", broker.port)).unwrap());
    let (mut from_near, mut to_far) = (near.try_clone().unwrap(), far.try_clone().unwrap());
    std::thread::spawn(move || std::io::copy(&mut from_near, &mut to_far));
    // At most 2 Mbit a second.
    std::thread::spawn(move || {
        let mut buffer = [0; 5000];
        while far.read(&mut buffer).is_ok_and(|count| count > 0 && near.write_all(&buffer[..count]).is_ok()) {
            sleep(Duration::from_millis(20));
        }
    });
    subscriber.expect("sayso/test/status online");
    assert_eq!(subscriber.count("current_heating_setpoint\":\"\""), 1, "the list was read");
}

#[test]
fn a_dead_lock_is_not_told_as_locked_whatever_its_bridge_repeats() {
    let mut house = House::start(ZIGBEE_HOME, &[ZIGBEE_LIST]);
    let (lock, locked) = ("zigbee2mqtt/back door", r#"{"state":"LOCK","lock_state":"locked"}"#);
    let question = "is the back door locked";
    house.report(lock, locked);
    assert_eq!(house.reply_to(question), "Back door is locked.");

    // Nothing watches the lock, so after either start, which brings out the bridge's cache, it must answer for itself.
    for (started, seen) in
        [("zigbee2mqtt/bridge/state", "zigbee2mqtt/bridge/state"), ("homeassistant/status", "sayso/test/status")]
    {
        house.broker.publish(started, "online", false);
        house.subscriber.expect(&format!("{seen} online"));
        house.report(lock, locked);
        assert_eq!(house.reply_to(question), "I don't know the state of back door.", "{started}");
    }
    house.say(question);
    house.subscriber.expect("zigbee2mqtt/back door/get");
    house.broker.publish(lock, locked, false);
    assert_eq!(house.result()["reply"], "Back door is locked.");

    house.report("zigbee2mqtt/back door/availability", r#"{"state":"offline"}"#);
    house.report(lock, locked);
    house.report(ZIGBEE_LIST.0, ZIGBEE_LIST.1);
    assert_eq!(house.reply_to(question), "Back door is unavailable.");
}

#[test]
fn a_quiet_blueprint_makes_its_states_unknown_and_is_a_problem_until_it_answers() {
    let mut house = House::start("devices.front_door = { kind = 'lock', entity = 'lock.front' }", &[]);
    let (states, locked) = ("sayso/home-assistant/states", r#"{"lock.front":{"state":"locked"}}"#);
    house.report(states, locked);
    assert_eq!(house.reply_to("is the front door locked"), "I don't know the state of front door.");
    house.subscriber.await_line("its automation Sayso is on");

    house.say("is the front door locked");
    house.subscriber.expect(r#"sayso/test/sync ["lock.front"]"#);
    house.broker.publish(states, locked, false);
    assert_eq!(house.result()["reply"], "Front door is locked.");
    assert!(house.subscriber.seen.iter().rfind(|line| line.contains("/health")).unwrap().contains(r#""problem":null"#));
}
