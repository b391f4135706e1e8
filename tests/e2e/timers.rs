//! Timers, commands for later and "stop", from sound and through a real broker.

use sayso::core::Event;
use sayso::feedback::{find_voice, synthesise};
use sayso::home::Home;
use sayso::listener::Heard;
use serde_json::json;

use crate::hearing::{bare, listener};
use crate::house::House;
use crate::rig::*;
use crate::room::*;
use crate::simulated::{Clocks, HOME};
use crate::unit::*;

#[test]
fn a_unit_that_is_killed_loses_nothing_repeats_nothing_and_is_not_early() {
    let (_broker, mut subscriber, mut unit) = online();
    unit.hear_each(&["timer"]);
    assert_eq!(subscriber.message("sayso/test/result")["commands"][0]["value"], 12);
    unit.hear_each(&["for-a-while"]);
    let on = subscriber.message(COMMAND);
    let off = subscriber.message("sayso/test/result")["commands"][1].clone();
    assert_eq!((&off["operation"], &off["after"], &off["status"]), (&json!("off"), &json!(8), &json!("scheduled")));
    unit.restart();
    let off = subscriber.message(COMMAND);
    // The first command waited for the disk.
    assert!(off["ts"].as_f64().unwrap() > on["ts"].as_f64().unwrap() + 7.0, "{on} {off}");
    subscriber.await_line(r#""event_type":"finished""#);
    subscriber.await_line(r#"sayso/test/timers {"count":1,"ringing":true"#);
    unit.restart();
    subscriber.expect("sayso/test/status online");
    unit.hear_each(&["stop"]);
    subscriber.expect(r#"sayso/test/timers {"count":0"#);
    assert_eq!(unit.commands(&mut subscriber), ["kettle:on", "kettle:off"]);
    assert_eq!(subscriber.count(" sayso/test/timer "), 1);
}

#[test]
fn a_command_outlives_a_reload_and_a_lost_broker() {
    let clocks = Clocks::at("2027-01-04 18:00");
    let mut house = House::with_clock(HOME, &[], clocks.clock());
    assert_eq!(house.reply_to("fan on in ten minutes"), "I'll turn on fan in 10 minutes.");
    let reordered = HOME.replace("[devices]", "[devices]\nblind = { kind = 'cover', class = 'blind' }");
    house.tell(Event::Reloaded(Home::parse("home.toml".as_ref(), &reordered).unwrap().into()));
    house.broker.process.child.kill().unwrap();
    house.broker.process.child.wait().unwrap();
    house.broker = Mosquitto::start(house.broker.port, "");
    house.subscriber = house.broker.subscribe();
    house.subscriber.await_line(r#"sayso/test/timers {"count":1"#);
    clocks.pass(600.0);
    assert_eq!(house.subscriber.message(COMMAND)["device"], "fan");
    house.subscriber.expect(r#"sayso/test/timers {"count":0"#);
    assert_eq!(house.subscriber.count(&format!(" {COMMAND} ")), 1);
}

#[test]
fn a_time_that_follows_a_pause_puts_the_command_off() {
    let mut player = listener("en", &["computer"]);
    for pause in [0.2, 0.5, 0.8] {
        let sound = [bare("kettle-off"), silence(pause), bare("in-ten-minutes")].concat();
        let reports = player.hear_samples(&sound, None, &Default::default());
        assert_eq!(reports.iter().map(|report| report.gist()).collect::<Vec<_>>(), ["kettle:off@600"], "{pause} s");
    }
}

#[test]
fn stop_and_the_wake_phrase_are_heard_over_an_alarm_or_a_reply_and_the_reply_is_never_obeyed() {
    let (mut player, mut room) = (listener("en", &["computer"]), Room::made_up());
    let voice = find_voice("en", "1").expect("`make test` installs a speech program");
    let speak = |words| synthesise(&voice, words, || false).unwrap();
    let long =
        "Reminder: switch on the reading lamp, then turn off the kettle, and close all the blinds before it is dark.";
    for own in [Own::Alarm, Own::Reply(long, &speak(long))] {
        let hushes = (0..10).filter(|_| is_hushed(&room.hear(&mut player, &own, &recording("stop")))).count();
        assert!(hushes >= 9, "{hushes} of 10");
        assert!(room.hear(&mut player, &own, &recording("wake")).iter().any(|one| matches!(one, Heard::Called)));
        for voice in [Vec::new(), recording("talk"), recording("command")] {
            assert!(!room.hear(&mut player, &own, &voice).iter().any(is_obeyed));
        }
    }
    // The canceller is given silence, as if the speaker's delay were past its reach.
    for words in ["Stop.", "Reminder: cancel. Stop.", "Turn off the kettle."] {
        let silent = vec![0.0; 8 * 16_000];
        assert!(!room.hear(&mut player, &Own::Reply(words, &silent), &speak(words)).iter().any(is_obeyed), "{words}");
    }
}

#[test]
fn a_time_that_was_heard_is_not_taken_for_a_device_that_sounds_like_it() {
    let home = std::sync::Arc::new(Home::example("zh"));
    let heard = [sayso::speech::Word { text: "八点十分和五点四十的电视".to_owned(), ..Default::default() }];
    let keywords = sayso::spotting::Spotter::new(home.clone()).segment(&heard);
    let things = keywords.iter().filter(|word| word.entry(&home).is_some_and(|entry| entry.thing.is_some()));
    assert_eq!(things.map(|word| word.text()).collect::<Vec<_>>(), ["电视"]);
}
