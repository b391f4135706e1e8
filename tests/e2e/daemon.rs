//! `sayso run` and `sayso demo`, against a real broker.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use crate::rig::*;
use crate::unit::*;

#[test]
fn speech_into_an_alsa_microphone_becomes_a_command() {
    let folder = TempDir::new().unwrap();
    let fifo = folder.path().join("mic.fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let alsa =
        format!("pcm.fifomic {{ type file slave.pcm {{ type null }} file \"/dev/null\" infile {fifo:?} format raw }}");
    std::fs::write(folder.path().join(".asoundrc"), alsa).unwrap();
    let broker = Mosquitto::start(free_port(), "");
    let mut subscriber = broker.subscribe();
    let mut unit = Unit::start_in(folder, "alsa:fifomic", &format!("url = 'mqtt://127.0.0.1:{}'", broker.port));

    // The device is 48 kHz stereo f32, and has no clock but its writer's. Opened for reading too, the pipe never
    // breaks.
    let mut pipe = std::fs::File::options().read(true).write(true).open(fifo).unwrap();
    unit.process.expect("connected to");
    std::thread::spawn(move || {
        let speech = [silence(1.0), lamp_command()].concat();
        for piece in speech.chunks(320).cycle().take(3000) {
            pipe.write_all(&piece.iter().flat_map(|sample| sample.to_le_bytes().repeat(6)).collect::<Vec<_>>())
                .unwrap();
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    unit.process.expect("48000 Hz, 2 channels");
    let command = subscriber.message(COMMAND);
    assert_eq!(
        (&command["device"], &command["operation"], &command["position"]),
        (&json!("reading_lamp"), &json!("on"), &json!("living_room"))
    );
    assert!(
        command["id"].is_string() && command["ts"].as_f64().unwrap() > 1.7e9 && command["priority"].is_string(),
        "{command}"
    );
    assert_eq!(subscriber.message("sayso/test/result")["woke"], true);
}

#[test]
fn talk_is_neither_published_nor_logged_and_commands_are_not_retained() {
    let (broker, mut subscriber, mut unit) = online();
    unit.hear(&[recording("talk"), silence(2.0), recording("command"), silence(2.0), lamp_command()].concat());
    subscriber.message("sayso/test/result");
    assert_eq!((subscriber.count("/result "), subscriber.count(&format!(" {COMMAND} "))), (1, 1));
    unit.process.expect("reading lamp");
    assert_eq!(unit.process.count("sister") + subscriber.count("sister"), 0);

    let late = broker.subscribe();
    let retained: Vec<&str> = late.seen.iter().filter_map(|line| line.strip_prefix("1 ")?.split(' ').next()).collect();
    assert_eq!(retained.len(), 5, "{retained:?}");
    assert!(
        [
            "sayso/test/status",
            "sayso/test/mute",
            "sayso/test/health",
            "sayso/test/timers",
            "homeassistant/device/sayso_test/config"
        ]
        .iter()
        .all(|topic| retained.contains(topic))
    );
}

#[test]
fn a_muted_unit_hears_nothing() {
    let (broker, mut subscriber, mut unit) = online();
    broker.publish("sayso/test/mute/set", "ON", false);
    subscriber.expect("sayso/test/mute ON");
    unit.hear(&lamp_command());
    drop(unit.process.child.stdin.take());
    subscriber.expect("sayso/test/status offline");
    assert_eq!(subscriber.count("/result "), 0);
    assert!(unit.process.child.wait().unwrap().success());
}

#[test]
fn mute_survives_a_restart_on_the_disk_alone_and_on_the_broker_alone() {
    let (broker, mut subscriber, mut unit) = online();
    broker.publish("sayso/test/mute/set", "ON", false);
    subscriber.expect("sayso/test/mute ON");
    let (port, other_disk) = (broker.port, Unit::start(broker.port));
    unit.process.child.kill().unwrap();
    assert!(subscriber.expect("sayso/test/mute ").ends_with("ON"));
    drop((other_disk, broker));

    let broker = Mosquitto::start(port, "");
    let mut subscriber = broker.subscribe();
    unit.restart();
    assert!(subscriber.expect("sayso/test/mute ").ends_with("ON"));
    broker.publish("sayso/test/mute/set", "OFF", false);
    subscriber.expect("sayso/test/mute OFF");
    unit.restart();
    assert!(subscriber.expect("sayso/test/mute ").ends_with("OFF"));
}

#[test]
fn the_button_stands_for_the_wake_phrase_unless_it_is_retained() {
    let broker = Mosquitto::start(free_port(), "");
    broker.publish("sayso/test/listen", "PRESS", true);
    let (mut subscriber, mut unit) = (broker.subscribe(), Unit::start(broker.port));
    unit.hear(&[recording("command"), silence(2.0), recording("kettle"), silence(2.0)].concat());
    assert_eq!(subscriber.message(COMMAND)["device"], "kettle");

    broker.publish("sayso/test/listen", "PRESS", false);
    // The unit takes its messages in order, so this answer shows that it has the press.
    broker.publish("sayso/test/mute/set", "OFF", false);
    subscriber.expect("sayso/test/mute OFF");
    unit.hear(&[recording("command"), silence(2.0)].concat());
    assert_eq!(subscriber.message(COMMAND)["device"], "reading_lamp");
}

#[test]
fn the_reply_is_spoken_from_standard_input_and_nothing_is_heard_meanwhile() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    // ALSA's file device keeps what is played; the voice goes on until the test lets it end.
    let (played, release) = (folder.path().join("played.raw"), folder.path().join("release"));
    let alsa = format!(
        "pcm.tape {{ type file slave.pcm {{ type null }} file \"|head -c 99000 >{}; cat >/dev/null\" format raw }}",
        played.display()
    );
    std::fs::write(folder.path().join(".asoundrc"), alsa).unwrap();
    let speak = format!("sed 's/^/spoken: /' >&2; until [ -e {} ]; do sleep 0.05; done", release.display());
    let audio = format!("input = 'stdin'\noutput = 'alsa:tape'\nspeak = {speak:?}");
    let mut subscriber = broker.subscribe();
    let mut unit = Unit::with(
        folder,
        &format!("unit = 'test'\nhome = {:?}", example_home()),
        &audio,
        &format!("url = '{}'", broker.url()),
    );
    unit.hear(&[recording("unlock"), silence(2.0)].concat());
    unit.process.expect("spoken: You asked to unlock front door.");
    let tone = std::fs::read(played).unwrap();
    assert!(tone.as_chunks().0.iter().any(|sample| f32::from_le_bytes(*sample) > 0.2));

    // Far more than a pipe holds, and than the 8 s in which the question can be answered.
    unit.hear(&[recording("kettle"), silence(12.0)].concat());
    std::fs::write(release, "").unwrap();
    unit.process.expect("listening again");
    unit.hear(&[recording("wake"), recording("yes"), silence(2.0)].concat());
    assert_eq!(subscriber.message(COMMAND)["operation"], "unlock");
}

#[test]
fn home_assistant_is_told_again_when_it_starts_and_a_killed_unit_goes_offline() {
    let (broker, mut subscriber, unit) = online();
    broker.publish("homeassistant/status", "online", false);
    let config = subscriber.message("homeassistant/device/sayso_test/config");
    assert_eq!(config["components"]["mute"]["command_topic"], "sayso/test/mute/set");
    drop(unit);
    subscriber.expect("sayso/test/status offline");
}

#[test]
fn an_absent_broker_is_named_and_gets_nothing_late() {
    let port = free_port();
    let mut unit = Unit::start(port);
    unit.process.expect(&format!("cannot reach the broker at mqtt://127.0.0.1:{port}"));
    unit.hear(&lamp_command());
    unit.process.expect("not sent");

    let broker = Mosquitto::start(port, "");
    let mut subscriber = broker.subscribe();
    unit.process.expect("connected to");
    unit.hear(&[recording("unlock"), silence(2.0)].concat());
    assert_eq!(subscriber.message("sayso/test/result")["reason"], "confirm");
    assert_eq!(subscriber.count(&format!(" {COMMAND} ")), 0);
}

#[test]
fn a_command_on_a_stalled_link_is_aborted_with_a_reset() {
    let broker = Mosquitto::start(free_port(), "");
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut unit = Unit::start(relay.local_addr().unwrap().port());
    let (mut near, mut far) = (relay.accept().unwrap().0, TcpStream::connect(("127.0.0.1", broker.port)).unwrap());
    let (mut from_far, mut to_near) = (far.try_clone().unwrap(), near.try_clone().unwrap());
    std::thread::spawn(move || std::io::copy(&mut from_far, &mut to_near));
    let stalled = Arc::new(AtomicBool::new(false));
    let is_stalled = Arc::clone(&stalled);
    let ending = std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        loop {
            match near.read(&mut buffer) {
                Ok(0) => return None,
                Ok(count) if !is_stalled.load(SeqCst) => far.write_all(&buffer[..count]).unwrap(),
                Ok(_) => {}
                Err(error) => return Some(error.kind()),
            }
        }
    });
    broker.subscribe().await_line("sayso/test/health ");
    stalled.store(true, SeqCst);
    unit.hear(&lamp_command());
    unit.process.expect("I have no connection");
    // After a plain close, the unit's kernel would go on trying to deliver the command.
    assert_eq!(ending.join().unwrap(), Some(std::io::ErrorKind::ConnectionReset));
}

#[test]
fn tls_with_our_own_authority_a_password_and_the_least_acl_works_and_shows_no_secret() {
    let keys = TempDir::new().unwrap();
    let script = "k='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        openssl req -x509 $k -subj /CN=authority -keyout ca.key -out ca.pem
        openssl req -x509 $k -subj /CN=broker -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
        mosquitto_passwd -c -b users sayso-test hunter2; echo hunter2 > right; echo hunter3 > wrong";
    assert!(Command::new("sh").args(["-ec", script]).current_dir(&keys).output().unwrap().status.success());
    let (at, port) = (keys.path().display(), free_port());
    let acl = include_str!("../../firmware-config/mosquitto.acl").replace("kitchen", "test");
    std::fs::write(keys.path().join("acl"), acl).unwrap();
    let broker = Mosquitto::start(
        free_port(),
        &format!(
            "listener {port} 127.0.0.1\ncertfile {at}/cert.pem\nkeyfile {at}/key.pem\npassword_file {at}/users\nacl_file {at}/acl\n"
        ),
    );
    let ca = format!("ca_file = '{at}/ca.pem'");
    for (password, ca, want) in
        [("right", &*ca, "connected to mqtts://"), ("wrong", &ca, "refused the login"), ("right", "", "certificate")]
    {
        let mqtt = format!(
            "url = 'mqtts://127.0.0.1:{port}'\nusername = 'sayso-test'\npassword_file = '{at}/{password}'\n{ca}"
        );
        let mut unit = Unit::start_in(TempDir::new().unwrap(), "stdin", &mqtt);
        unit.process.expect(want);
        if want.starts_with("connected") {
            let mut subscriber = broker.subscribe();
            broker.publish("sayso/hall/status", "online", true);
            broker.publish("sayso/test/mute/set", "OFF", false);
            subscriber.expect("0 sayso/test/mute OFF");
            unit.hear(&lamp_command());
            subscriber.expect("sayso/test/result ");
            for topic in [
                "homeassistant/device/sayso_test/config ",
                "sayso/test/health ",
                "sayso/test/claim ",
                "sayso/test/command ",
            ] {
                assert!(subscriber.count(topic) > 0, "the ACL stops {topic}");
            }
        }
        assert_eq!(unit.process.count("hunter"), 0);
    }
}

#[test]
fn the_demo_needs_no_set_up_and_shows_each_step() {
    let output = sayso().arg("demo").output().unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", stderr(&output));
    for step in [
        "ceiling light [device]  thirty [state]",
        r#"received  sayso/demo/command {"device":"reading_lamp""#,
        "home      kitchen_ceiling      on, brightness 30",
        "home      bedroom_blind        closed",
        "Front door is locked.",
        "I don't know a room called pantry.",
    ] {
        assert!(shown.contains(step), "no {step:?} in {shown}");
    }
}
