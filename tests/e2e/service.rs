//! `sayso run` as a service: signals, systemd, reloading, and a disk that cannot be written.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::rig::*;
use crate::unit::*;

#[test]
fn systemd_is_told_of_readiness_and_of_life_and_sigterm_ends_the_unit_offline() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let systemd = UnixDatagram::bind(folder.path().join("systemd")).unwrap();
    systemd.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
    let mut subscriber = broker.subscribe();
    let mut unit = Unit::start_in(folder, "stdin", &format!("url = '{}'", broker.url()));
    for want in ["READY=1\n", "WATCHDOG=1\n", "WATCHDOG=1\n"] {
        let mut buffer = [0; 64];
        let length = systemd.recv(&mut buffer).unwrap();
        assert_eq!(String::from_utf8_lossy(&buffer[..length]), want);
    }
    unit.process.signal(Signal::TERM);
    subscriber.expect("sayso/test/status offline");
    assert!(unit.process.child.wait().unwrap().success());
}

#[test]
fn sigterm_ends_a_unit_whose_broker_never_answers() {
    let mute_broker = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut unit = Unit::start(mute_broker.local_addr().unwrap().port());
    let _connection = mute_broker.accept().unwrap();
    unit.process.signal(Signal::TERM);
    assert!(unit.process.child.wait().unwrap().success());
}

#[test]
fn a_microphone_that_does_not_exist_is_a_problem_in_home_assistant() {
    let broker = Mosquitto::start(free_port(), "");
    let mut subscriber = broker.subscribe();
    let mut unit = Unit::start_in(TempDir::new().unwrap(), "alsa:absent", &format!("url = '{}'", broker.url()));
    assert!(subscriber.expect("alsa:absent").contains("sayso/test/health"));
    unit.process.await_line("alsa:absent");
    assert_eq!((unit.process.child.try_wait().unwrap(), unit.process.count("ALSA lib")), (None, 0));
}

#[test]
fn the_keyword_file_reloads_when_saved_or_on_sighup_and_a_broken_one_leaves_the_old_home() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let lamp_is = |id: &str| format!("[devices.{id}]\nkind = 'light'\nnames = ['reading lamp']\n");
    std::fs::write(&path, lamp_is("first")).unwrap();
    let mut subscriber = broker.subscribe();
    let (top, audio) = ("unit = 'test'\nhome = 'home.toml'", "input = 'stdin'\noutput = 'none'");
    let mut unit = Unit::with(folder, top, audio, &format!("url = '{}'", broker.url()));
    unit.process.expect("connected to");

    std::fs::write(&path, "[devices.first]\nkind = 'lihgt'").unwrap();
    assert!(subscriber.expect("the old home stays").contains("lihgt"));
    unit.hear(&lamp_command());
    assert_eq!(subscriber.message(COMMAND)["device"], "first");

    std::fs::write(&path, lamp_is("second")).unwrap();
    unit.process.expect("is reloaded");
    subscriber.expect(r#""problem":null"#);
    unit.hear(&lamp_command());
    assert_eq!(subscriber.message(COMMAND)["device"], "second");

    unit.process.signal(Signal::HUP);
    unit.process.expect("is reloaded");
}

#[test]
fn a_half_saved_keyword_file_keeps_its_guard_and_a_settled_one_says_that_it_loosens_it() {
    let broker = Mosquitto::start(free_port(), "");
    let (cut, mut subscriber) = ("[devices.kettle]\nkind = 'switch'\n", broker.subscribe());
    let whole = format!("{cut}guarded = true\n");
    let mut unit = Unit::at_home(&whole, &broker, &mut subscriber);
    let path = unit.folder.path().join("home.toml");

    for piece in ["[devices.fan]\nkind = 'fan'\n", cut] {
        std::fs::write(&path, piece).unwrap();
        unit.process.expect("guards kettle less");
    }
    unit.process.signal(Signal::HUP);
    unit.process.expect("guards kettle less");
    unit.hear_each(&["kettle"]);
    assert_eq!(subscriber.message("sayso/test/result")["reason"], "not_allowed");
    std::fs::write(&path, whole).unwrap();
    unit.process.expect("is reloaded");
    assert_eq!(unit.process.count("has loosened"), 0);

    std::fs::write(&path, cut).unwrap();
    unit.process.expect("has loosened or removed the guard on kettle");
    unit.process.expect("is reloaded");
    unit.hear_each(&["kettle"]);
    assert_eq!(unit.commands(&mut subscriber), ["kettle:on"]);
}

#[test]
fn a_reload_keeps_the_states_of_unchanged_devices_and_asks_only_the_others() {
    let broker = Mosquitto::start(free_port(), "");
    let (home, mut subscriber) = ("devices.kettle = { kind = 'switch', zigbee2mqtt = 'kettle' }\n", broker.subscribe());
    let mut unit = Unit::at_home(home, &broker, &mut subscriber);
    broker.publish("zigbee2mqtt/kettle", r#"{"state":"OFF"}"#, false);
    let more = format!("{home}devices.fan = {{ kind = 'switch', zigbee2mqtt = 'fan' }}");
    std::fs::write(unit.folder.path().join("home.toml"), more).unwrap();
    subscriber.expect("zigbee2mqtt/fan/get");
    unit.hear_each(&["kettle"]);
    assert_eq!(subscriber.message(COMMAND)["state"], "off");
    assert_eq!(subscriber.count("zigbee2mqtt/kettle/get"), 1);
}

#[test]
fn a_hung_command_that_speaks_is_a_problem() {
    let broker = Mosquitto::start(free_port(), "");
    let (mut subscriber, top) = (broker.subscribe(), format!("unit = 'test'\nhome = {:?}", example_home()));
    let audio = "input = 'stdin'\noutput = 'none'\nspeak = ['sleep', '600']";
    let mut unit = Unit::with(TempDir::new().unwrap(), &top, audio, &format!("url = '{}'", broker.url()));
    unit.hear_each(&["kettle"]);
    assert!(subscriber.expect("does not listen meanwhile").contains("sayso/test/health"));
    assert!(subscriber.expect("it ran for over 20 s").contains("sayso/test/health"));
}

#[test]
fn a_twin_with_the_units_name_is_a_problem_and_a_restart_is_not() {
    let (broker, mut subscriber, mut unit) = online();
    subscriber.await_line(" sayso/test/health ");
    unit.restart();
    subscriber.expect("sayso/test/status online");
    assert!(subscriber.expect("sayso/test/health").contains(r#""problem":null"#));
    let _twin = Unit::start(broker.port);
    assert!(subscriber.expect("another unit is called `test` too").contains("sayso/test/health"));
}

#[test]
fn a_disk_that_cannot_be_written_is_a_problem_and_mute_still_holds() {
    let (broker, mut subscriber, mut unit) = online();
    // Permissions would not stop root, but a file in the place of a folder does.
    std::fs::write(unit.folder.path().join(".local"), "").unwrap();
    broker.publish("sayso/test/mute/set", "ON", false);
    subscriber.await_line("cannot save the mute state");
    subscriber.await_line("sayso/test/mute ON");
    unit.restart();
    assert!(subscriber.expect("sayso/test/mute ").ends_with("ON"));
}
