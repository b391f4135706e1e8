//! Timers and commands for later, on clocks that the test moves: none is lost, repeated or run early.

use proptest::prelude::*;
use sayso::core::{ArbitrationResult, Event};
use sayso::decide::{Outcome, Reason, Status};
use sayso::schedule::MAX_WAITING;

use crate::simulated::*;

const EVENING: &str = "2027-01-04 18:00";
const NONE: [&str; 0] = [];

fn last_status(unit: &Simulated) -> Option<Status> {
    unit.results.last()?.commands[0].status
}

#[test]
fn a_timer_rings_with_no_broker_until_it_is_stopped_and_its_name_is_spoken() {
    let mut unit = Simulated::at(EVENING);
    unit.set_online(false);
    assert_eq!(unit.reply_to("set a pasta timer for ten minutes"), "Pasta timer set for 10 minutes.");
    unit.wait(599.5);
    assert_eq!(unit.rings(), 0);
    unit.wait(3.0);
    assert!(unit.rings() > 1 && unit.cues[1].words.as_ref().unwrap().contains("asta timer"), "{:?}", unit.cues);
    unit.say("stop");
    let rings = unit.rings();
    unit.wait(60.0);
    assert_eq!((unit.rings(), unit.core.schedule().entries().len()), (rings, 0));
}

#[test]
fn a_timer_is_paused_lengthened_and_snoozed_across_restarts() {
    let mut unit = Simulated::at(EVENING);
    unit.say("timer for ten minutes");
    unit.wait(120.0);
    unit.say("pause the timer");
    unit.wait(3600.0);
    unit.restart(HOME);
    unit.say("resume the timer");
    unit.say("add two minutes");
    assert_eq!(unit.reply_to("how long is left"), "Timer: 10 minutes left.");
    unit.wait(601.0);
    unit.restart(HOME);
    unit.say("snooze");
    let rings = unit.rings();
    unit.wait(599.0);
    assert_eq!((unit.rings(), unit.events.len()), (rings, 1));
    unit.wait(2.0);
    assert_eq!((unit.events.len(), &unit.events[1]["event_type"]), (2, &"finished".into()));
    unit.step(Some(Event::Stop));
    assert!(unit.core.schedule().entries().is_empty());
}

#[test]
fn a_reminder_says_its_words_and_gives_up_when_nobody_is_there() {
    let mut unit = Simulated::at(EVENING);
    unit.say("remind me at half past six to take the bins out");
    unit.wait(1801.0);
    assert!(unit.cues[1].words.as_ref().unwrap().contains("take the bins out"), "{:?}", unit.cues);
    unit.wait(60.0);
    assert!(unit.core.schedule().entries().is_empty());
}

#[test]
fn a_time_of_day_follows_daylight_saving_and_a_length_does_not() {
    // When it is said; what; the seconds until it is sent; and what the wall clock shows then.
    let rows = [
        ("2027-03-27 23:00", "lamp on at seven am", 7 * 3600, "28 07:00 CEST"),
        ("2027-03-27 23:00", "lamp on in eight hours", 8 * 3600, "28 08:00 CEST"),
        ("2027-03-27 23:00", "lamp on at half past two am", 3 * 3600 + 1800, "28 03:30 CEST"),
        ("2027-10-30 23:00", "lamp on at seven am", 9 * 3600, "31 07:00 CET"),
        ("2027-10-30 23:00", "lamp on at half past two am", 3 * 3600 + 1800, "31 02:30 CEST"),
    ];
    for (now, sentence, seconds, shown) in rows {
        let mut unit = Simulated::at(now);
        unit.say(sentence);
        unit.wait(f64::from(seconds) - 1.0);
        assert_eq!(unit.sent, NONE, "{sentence} at {now}");
        unit.wait(2.0);
        assert_eq!((unit.clocks.shown().as_str(), unit.sent.len()), (shown, 1), "{sentence} at {now}");
        unit.wait(7200.0);
        assert_eq!(unit.sent, ["lamp:on"]);
    }
}

#[test]
fn what_was_asked_for_by_a_wrong_clock_holds_once_the_clock_is_set() {
    let mut unit = Simulated::at("2026-12-20 09:00");
    unit.say("fan off in twenty minutes");
    unit.say("lamp off at ten pm");
    unit.wait(60.0);
    // It is really 18:01 on 4 January.
    unit.clocks.set_wall(15.0 * 86_400.0 + 9.0 * 3600.0);
    unit.wait(1139.0);
    assert_eq!(unit.sent, NONE);
    unit.wait(2.0);
    assert_eq!(unit.sent, ["fan:off"]);
    unit.wait(3.0 * 3600.0 + 2400.0);
    assert_eq!((unit.clocks.shown().as_str(), &unit.sent[1..]), ("04 22:00 CET", &["lamp:off".to_owned()][..]));
}

#[test]
fn after_a_power_cut_what_is_long_overdue_is_reported_but_an_off_is_sent() {
    let mut unit = Simulated::at(EVENING);
    for sentence in ["heater on for half an hour", "fan on in ten minutes", "lamp on at seven pm", "lamp off at ten pm"]
    {
        unit.say(sentence);
    }
    unit.clocks.reboot();
    unit.restart(HOME);
    unit.wait(20.0);
    assert_eq!(unit.sent, ["heater:on"]);
    unit.clocks.set_wall(7200.0);
    unit.wait(2.0);
    assert_eq!(unit.sent, ["heater:on", "heater:off"]);
    let missed =
        unit.results.iter().flat_map(|result| &result.commands).filter(|one| one.status == Some(Status::Missed));
    assert_eq!(missed.map(|one| one.shorthand()).collect::<Vec<_>>(), ["fan:on", "lamp:on"]);
    unit.wait(7200.0);
    assert_eq!(unit.sent[2..], ["lamp:off"]);
}

#[test]
fn a_crash_while_sending_repeats_nothing_but_an_off_that_ends_a_while() {
    for (sentence, want) in [
        ("heater on in a minute", &["heater:on"][..]),
        ("heater on for a minute", &["heater:on", "heater:off", "heater:off"]),
    ] {
        let mut unit = Simulated::at(EVENING);
        unit.say(sentence);
        unit.fate = None;
        unit.wait(61.0);
        unit.fate = Some(Status::Done);
        unit.restart(HOME);
        unit.wait(600.0);
        assert_eq!(unit.sent, want);
        assert_eq!(last_status(&unit), Some(if want.len() == 1 { Status::Unconfirmed } else { Status::Done }));
    }
}

#[test]
fn a_command_waits_for_a_lost_broker_but_not_for_long() {
    for (away, want, status) in [(200.0, &["fan:on"][..], Status::Done), (400.0, &[], Status::Missed)] {
        let mut unit = Simulated::at(EVENING);
        unit.say("fan on in a minute");
        unit.set_online(false);
        unit.wait(away);
        unit.set_online(true);
        unit.wait(60.0);
        assert_eq!((unit.sent == want, last_status(&unit)), (true, Some(status)), "{:?}", unit.sent);
    }
}

#[test]
fn a_command_that_is_due_is_judged_by_the_keyword_file_as_it_is_then() {
    let changes = [("heater = { kind = 'switch' }", ""), ("'switch'", "'switch', names = ['garden gate']")];
    for (old, new) in changes {
        let mut unit = Simulated::at(EVENING);
        unit.say("switch on the heater and the fan in a minute");
        unit.restart(&HOME.replace(old, new));
        unit.wait(61.0);
        assert_eq!(unit.sent, ["fan:on"]);
        assert_eq!(unit.results[1].commands[0].status, Some(Status::Withheld));
    }
}

#[test]
fn a_device_that_runs_for_a_while_is_never_left_on() {
    // What is said; the fate of the last sentence's command; and all that is sent in the next day.
    let rows = [
        ("heater on for ten minutes / turn it off", Status::Done, "on off off"),
        ("heater on for ten minutes / heater on for an hour", Status::Done, "on on off"),
        ("heater on for ten minutes / heater on for an hour", Status::NoAnswer, "on on off"),
        ("heater on for ten minutes / heater on at seven am for an hour", Status::Done, "on off on off"),
        ("heater on at seven am for an hour / heater on for ten minutes", Status::Done, "on off on off"),
        ("heater on at six am for an hour / heater on at nine am for an hour", Status::Done, "on off on off"),
        ("heater on in ten minutes for five minutes / add ten minutes / the first one", Status::Done, "on off"),
        ("heater on at 2:50 am for twenty minutes", Status::Done, "on off"),
    ];
    for (now, (turns, fate, want)) in
        ["2027-03-27 18:00", "2027-10-30 18:00"].into_iter().flat_map(|now| rows.map(|row| (now, row)))
    {
        let (mut unit, turns) = (Simulated::at(now), Vec::from_iter(turns.split(" / ")));
        for (index, turn) in turns.iter().enumerate() {
            unit.fate = Some(if index + 1 == turns.len() { fate } else { Status::Done });
            unit.say(turn);
        }
        unit.fate = Some(Status::Done);
        unit.wait(86_400.0);
        assert_eq!(unit.sent.join(" ").replace("heater:", ""), want, "{turns:?} at {now}");
    }
}

#[test]
fn commands_to_one_device_that_were_held_up_keep_their_order() {
    let mut unit = Simulated::at(EVENING);
    unit.say("fan off in ten minutes");
    unit.say("fan on in eight minutes");
    unit.set_online(false);
    unit.wait(660.0);
    unit.fate = Some(Status::NoAnswer);
    unit.set_online(true);
    unit.fate = Some(Status::Done);
    unit.wait(30.0);
    assert_eq!(unit.sent, ["fan:on", "fan:on", "fan:off"]);
}

#[test]
fn an_alarms_mode_is_not_changed_while_the_mode_that_it_is_in_is_unknown() {
    let mut unit = Simulated::at(EVENING);
    unit.restart(
        "devices.security = { kind = 'alarm_panel', modes = ['away', 'home'], entity = 'alarm_control_panel.a' }",
    );
    assert!(unit.say("set security to home mode in a minute").unwrap().acts());
    unit.wait(600.0);
    assert_eq!((unit.sent.len(), last_status(&unit)), (0, Some(Status::Missed)));
}

#[test]
fn a_weekday_stays_that_day_when_the_clock_is_set() {
    let mut unit = Simulated::at(EVENING);
    unit.say("lamp on at ten am on friday");
    unit.clocks.set_wall(86_400.0);
    unit.wait(2.0 * 86_400.0 + 16.0 * 3600.0 + 1.0);
    assert_eq!((unit.clocks.shown().as_str(), unit.sent.len()), ("08 10:00 CET", 1));
}

#[test]
fn what_is_guarded_or_left_to_another_unit_or_never_started_is_not_stored() {
    let mut unit = Simulated::at(EVENING);
    for sentence in ["unlock the front door in ten minutes", "yes", "lock the front door for an hour"] {
        assert_eq!(unit.say(sentence).unwrap().outcome, Outcome::Ignore, "{sentence}");
    }
    unit.fate = Some(Status::NotAllowed);
    unit.say("heater on for ten minutes");
    unit.arbitration = ArbitrationResult::Yield;
    assert!(unit.say("fan off in ten minutes").is_none() && unit.say("timer for a minute").is_none());
    assert!(unit.core.schedule().entries().is_empty());
}

#[test]
fn nothing_is_started_whose_end_cannot_be_saved_but_a_timer_still_runs() {
    let mut unit = Simulated::at(EVENING);
    std::fs::write(unit.folder.path().join("state"), "").unwrap();
    assert_eq!(unit.say("heater on for ten minutes").unwrap().commands[0].status, Some(Status::NotStored));
    unit.say("timer for a minute");
    unit.wait(700.0);
    assert!(unit.sent.is_empty() && unit.rings() > 0);
}

#[test]
fn a_file_that_cannot_be_read_is_kept() {
    for text in ["{\"version\":1,\"sched", "{\"version\":2,\"schedule\":[]}"] {
        let mut unit = Simulated::at(EVENING);
        unit.say("timer for a minute");
        let state = unit.folder.path().join("state");
        std::fs::write(state.join("schedule.json"), text).unwrap();
        unit.restart(HOME);
        unit.say("timer for a minute");
        let kept = state.read_dir().unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(kept.filter(|kept| kept == text).count(), 1);
    }
}

#[test]
fn past_the_limit_more_are_refused_and_none_is_lost() {
    let mut unit = Simulated::at(EVENING);
    let lamps: String = (0..MAX_WAITING / 4).map(|n| format!("\nlamp_{n} = {{ kind = 'light' }}")).collect();
    unit.restart(&format!("[devices]{lamps}"));
    for hours in 1..=4 {
        assert!(unit.say(&format!("all the lights off in {hours} hours")).unwrap().acts());
    }
    let refusal = unit.say("timer for a minute").unwrap();
    assert!(refusal.reason == Some(Reason::OutOfRange) && refusal.reply.contains("2000"), "{}", refusal.reply);
    unit.wait(5.0 * 3600.0);
    assert_eq!(unit.sent.len(), MAX_WAITING);
}

#[test]
fn a_sentence_that_came_too_late_to_send_leaves_the_dialogue_as_it_was_and_listens_again() {
    let mut unit = Simulated::at(EVENING);
    unit.say("lamp on");
    assert_eq!(unit.say_late("fan on for an hour").reason, Some(Reason::LowConfidence));
    assert!(unit.is_listening() && unit.core.schedule().entries().is_empty());
    unit.say("turn it off");
    assert_eq!(unit.sent, ["lamp:on", "lamp:off"]);
}

#[test]
fn a_reply_that_holds_the_wake_phrase_is_spoken_with_the_microphone_shut() {
    let mut unit = Simulated::at(EVENING);
    unit.say("remind me in an hour to water the plants");
    unit.say("remind me in an hour to back up the computer");
    assert_eq!(unit.cues.iter().map(|cue| cue.is_deaf).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn version_1_of_the_stored_format_opens_whole() {
    let mut unit = Simulated::at("2027-01-04 18:01");
    std::fs::create_dir(unit.folder.path().join("state")).unwrap();
    std::fs::write(unit.folder.path().join("state/schedule.json"), include_str!("../released/schedule.v1.json"))
        .unwrap();
    unit.clocks.reboot();
    unit.clocks.set_wall(0.0);
    unit.restart(HOME);
    assert_eq!(unit.reply_to("how long is left on the rice timer"), "Rice timer paused, with 20 minutes left.");
    unit.wait(14.0 * 3600.0);
    assert_eq!(unit.sent, ["heater:off", "lamp:brightness=30"]);
    let ended = unit.events.iter().map(|event| format!("{} {} {}", event["kind"], event["name"], event["ends"]));
    let want = [
        r#""timer" "pasta" "2027-01-04T18:10:00+01:00""#,
        r#""reminder" "call the dentist" "2027-01-04T19:00:00+01:00""#,
        r#""alarm" null "2027-01-05T07:00:00+01:00""#,
    ];
    assert_eq!(ended.collect::<Vec<_>>(), want);
}

#[derive(Debug, Clone)]
enum Mishap {
    Wait(f64),
    /// The program is down for so many seconds.
    Restart(f64),
    /// The power is off for so many. The clock is set 20 s after booting.
    PowerCut(f64),
    /// The wall clock is wrong by so much for a minute.
    Jump(f64),
    Online(bool),
}

fn mishap() -> impl Strategy<Value = Mishap> {
    prop_oneof![
        (1.0..400.0).prop_map(Mishap::Wait),
        (0.0..200.0).prop_map(Mishap::Restart),
        (1.0..400.0).prop_map(Mishap::PowerCut),
        (-1e6..1e6).prop_map(Mishap::Jump),
        any::<bool>().prop_map(Mishap::Online),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_happens_each_is_done_or_reported_once_and_never_early(mishaps in prop::collection::vec(mishap(), 0..10)) {
        let (mut unit, mut elapsed) = (Simulated::at(EVENING), 0.0);
        for sentence in ["timer for ten minutes", "fan on in ten minutes", "heater on for ten minutes"] {
            unit.say(sentence);
        }
        for mishap in mishaps {
            elapsed += match mishap {
                Mishap::Wait(seconds) => {
                    unit.wait(seconds);
                    seconds
                }
                Mishap::Restart(seconds) => {
                    unit.clocks.pass(seconds);
                    unit.restart(HOME);
                    seconds
                }
                Mishap::PowerCut(seconds) => {
                    unit.clocks.reboot();
                    unit.restart(HOME);
                    unit.wait(20.0);
                    unit.clocks.set_wall(seconds);
                    unit.wait(1.0);
                    seconds + 21.0
                }
                Mishap::Jump(seconds) => {
                    for by in [seconds, -seconds] {
                        unit.clocks.set_wall(by);
                        unit.wait(60.0);
                    }
                    120.0
                }
                Mishap::Online(is_online) => {
                    unit.set_online(is_online);
                    0.0
                }
            };
            prop_assert!(elapsed >= 599.0 || unit.sent.len() == 1 && unit.rings() == 0 && unit.events.is_empty());
        }
        unit.set_online(true);
        unit.wait(700.0);
        let sent = |command: &str| unit.sent.iter().filter(|sent| *sent == command).count();
        let ended = |kind: &str| unit.events.iter().filter(|event| event["kind"] == kind).count();
        prop_assert_eq!((sent("heater:off"), sent("fan:on") + ended("command"), ended("timer")), (1, 1, 1));
    }
}
