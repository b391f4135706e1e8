//! Several units on one broker.

use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::rig::*;
use crate::unit::*;

/// Samples in one piece of live sound (20 ms).
const PIECE: usize = 320;

/// Units named after their rooms, each with its models.
fn units<const N: usize>(broker: &Mosquitto, subscriber: &mut Process, rooms: [(&str, &str); N]) -> [Unit; N] {
    rooms.map(|(room, models)| {
        let top = format!("unit = '{room}'\nroom = '{room}'\nmodel = {models}\nhome = {:?}", example_home());
        let unit = Unit::with(
            TempDir::new().unwrap(),
            &top,
            "input = 'stdin'\noutput = 'none'",
            &format!("url = '{}'", broker.url()),
        );
        subscriber.expect(&format!("sayso/{room}/status online"));
        unit
    })
}

/// Speech as a microphone gets it: so many dB down, so many seconds late, with an echo, in its own hiss.
pub fn at_microphone(speech: &[f32], decibels: f32, delay: f32) -> Vec<f32> {
    let sound = [silence(0.5 + delay), speech.to_vec(), silence(5.5 - delay - speech.len() as f32 / 16_000.0)].concat();
    let (gain, mut noise) = (10_f32.powf(-decibels / 20.0), fastrand::Rng::with_seed(decibels.to_bits().into()));
    let echo = |at: usize| at.checked_sub(700).map_or(0.0, |earlier| sound[earlier]) * decibels / 40.0;
    (0..sound.len()).map(|at| gain * (sound[at] + echo(at)) + 0.003 * (noise.f32() - 0.5)).collect()
}

/// Plays each unit its sound, all at once and in real time.
fn play(units: &mut [Unit], sounds: &[Vec<f32>]) {
    let began = Instant::now();
    for piece in 0..sounds.iter().map(|sound| sound.len() / PIECE).min().unwrap() {
        std::thread::sleep((Duration::from_millis(20) * piece as u32).saturating_sub(began.elapsed()));
        units.iter_mut().zip(sounds).for_each(|(unit, sound)| unit.hear(&sound[piece * PIECE..][..PIECE]));
    }
}

/// Ends every unit's input, and gives all commands that were sent, as `unit device`.
fn commands(subscriber: &mut Process, broker: &Mosquitto, units: &mut [Unit]) -> Vec<String> {
    units.iter_mut().for_each(|unit| drop(unit.process.child.stdin.take()));
    units.iter_mut().for_each(|unit| assert!(unit.process.child.wait().unwrap().success()));
    broker.publish("test/end", "1", false);
    subscriber.expect("test/end");
    let command = |line: &String| {
        let (unit, payload) = line.strip_prefix("0 sayso/")?.split_once("/command ")?;
        Some(format!("{unit} {}", serde_json::from_str::<serde_json::Value>(payload).unwrap()["device"].as_str()?))
    };
    let mut sent: Vec<String> = subscriber.seen.iter().filter_map(command).collect();
    sent.sort();
    sent
}

#[test]
fn the_nearest_unit_acts_once_though_it_hears_last_and_computes_slowest() {
    let broker = Mosquitto::start(free_port(), "");
    let mut subscriber = broker.subscribe();
    let mut units = units(&broker, &mut subscriber, [("hall", "'tiny'"), ("bedroom", "'tiny'"), ("kitchen", "'base'")]);
    let said = recording("lights");
    play(
        &mut units,
        &[at_microphone(&said, 12.0, 0.0), at_microphone(&said, 7.0, 0.05), at_microphone(&said, 0.0, 0.15)],
    );
    assert_eq!(commands(&mut subscriber, &broker, &mut units), ["kitchen kitchen_ceiling"]);
    assert_eq!(subscriber.count("/result "), 1);
    let claims: Vec<&String> = subscriber.seen.iter().filter(|line| line.contains("/claim ")).collect();
    assert!(!claims[0].contains("sayso/kitchen/"), "a farther unit was to hear it first");
}

#[test]
fn two_people_in_two_rooms_are_both_served() {
    let broker = Mosquitto::start(free_port(), "");
    let mut subscriber = broker.subscribe();
    let mut units = units(&broker, &mut subscriber, [("hall", "'tiny'"), ("bedroom", "'tiny'")]);
    let (one, other) = (recording("lights"), recording("kettle"));
    let mixed = |near: &[f32], far: &[f32]| {
        at_microphone(near, 0.0, 0.0).iter().zip(at_microphone(far, 25.0, 0.0)).map(|(a, b)| a + b).collect::<Vec<_>>()
    };
    play(&mut units, &[mixed(&one, &other), mixed(&other, &one)]);
    assert_eq!(commands(&mut subscriber, &broker, &mut units), ["bedroom kettle", "hall hall_light"]);
}

#[test]
fn the_unit_that_asked_gets_the_answer_though_another_hears_it_better() {
    let broker = Mosquitto::start(free_port(), "");
    let mut subscriber = broker.subscribe();
    let mut units = units(&broker, &mut subscriber, [("hall", "'tiny'"), ("bedroom", "'tiny'")]);
    let (question, answer) = (recording("unlock"), [recording("wake"), recording("yes")].concat());
    play(&mut units, &[at_microphone(&question, 0.0, 0.0), at_microphone(&question, 6.0, 0.0)]);
    subscriber.await_line("sayso/hall/result {");
    play(&mut units, &[at_microphone(&answer, 6.0, 0.0), at_microphone(&answer, 0.0, 0.0)]);
    assert_eq!(commands(&mut subscriber, &broker, &mut units), ["hall front_door"]);
}

#[test]
fn a_unit_alone_claims_nothing_and_a_peer_that_dies_after_its_claim_blocks_nobody() {
    let (broker, mut subscriber, mut unit) = online();
    unit.hear(&lamp_command());
    subscriber.message("sayso/test/result");
    assert_eq!(subscriber.count("/claim"), 0);

    // Its status says online, as it does for a while after a power cut.
    broker.publish("sayso/dead/status", "online", true);
    // The unit takes its messages in order, so this answer shows that it knows of the peer.
    broker.publish("sayso/test/mute/set", "OFF", false);
    subscriber.expect("0 sayso/test/mute OFF");
    unit.hear(&[recording("talk"), silence(2.0), recording("kettle"), silence(0.7)].concat());
    let ids = subscriber.message("sayso/test/claim")["ids"].clone();
    broker.publish("sayso/dead/claim", format!(r#"{{"ids": {ids}, "stage": "heard", "snr": 200}}"#), false);
    unit.hear(&silence(2.0));
    assert_eq!(subscriber.message(COMMAND)["device"], "kettle");
    assert_eq!(subscriber.count("imprint"), 1, "talk is never claimed");
}
