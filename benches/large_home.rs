//! A home of 10,000 Zigbee devices: the time to come online and to reload, and the memory that the worst messages
//! add. `make bench`. It needs `mosquitto`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rumqttc::{Connect, Packet, Publish, QoS};
use serde_json::{Value, json};

const DEVICES: usize = 10_000;
const WORDS: [&str; 20] = [
    "amber", "birch", "cedar", "delta", "ember", "fern", "granite", "harbour", "ivory", "juniper", "kestrel", "linden",
    "maple", "nutmeg", "olive", "pebble", "quartz", "raven", "spruce", "tulip",
];

/// A process that ends with the benchmark.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Nearly every name is unique, which is the costly case.
fn name(number: usize) -> String {
    format!("{} {} {} lamp", WORDS[number % 20], WORDS[number / 20 % 20], WORDS[number / 400 % 20])
}

fn room(number: usize) -> String {
    format!("{} {}", WORDS[number / 400 % 20], ["wing", "suite"][number / 8000])
}

fn keyword_file(devices: usize) -> String {
    let rooms = (0..DEVICES).step_by(400).map(|number| format!("[rooms.'{}']\n", room(number)));
    let device = |n| {
        let (name, room) = (name(n), room(n));
        format!("[devices.d{n}]\nkind = 'light'\nroom = '{room}'\nnames = ['{name}']\nzigbee2mqtt = '{room}/{name}'\n")
    };
    rooms.chain((0..devices).map(device)).collect()
}

/// `bridge/devices`, with `padding` bytes in each element that Sayso does not use.
fn device_list(padding: usize) -> String {
    let feature = |name| json!({ "name": name, "property": name, "access": 7, "value_on": "ON", "value_off": "OFF" });
    let features = ["state", "brightness", "color_temp", "color_xy"].map(feature);
    let definition =
        json!({ "description": "x".repeat(padding), "exposes": [{ "type": "light", "features": features }] });
    let listed = |n| json!({ "friendly_name": format!("{}/{}", room(n), name(n)), "definition": definition });
    Value::from_iter((0..DEVICES).map(listed)).to_string()
}

fn client(program: &str, port: u16) -> Command {
    let mut command = Command::new(program);
    command.args(["-h", "127.0.0.1", "-p", &port.to_string()]);
    command
}

fn publish(port: u16, topic: &str, payload: &str, retain: bool) {
    let mut command = client("mosquitto_pub", port);
    command.args(["-q", "1", "-s", "-t", topic]).args(retain.then_some("-r")).stdin(Stdio::piped());
    let mut publisher = command.spawn().expect("mosquitto_pub");
    publisher.stdin.take().expect("piped").write_all(payload.as_bytes()).expect("it reads");
    publisher.wait().expect("it ends");
}

/// Each device's retained availability, which a process for each would take minutes to publish.
fn publish_availability(port: u16) {
    let availability =
        |n| Publish::new(format!("zigbee2mqtt/{}/{}/availability", room(n), name(n)), QoS::AtMostOnce, "online");
    let messages = (0..DEVICES).map(|n| Packet::Publish(Publish { retain: true, ..availability(n) }));
    let mut bytes = bytes::BytesMut::new();
    for packet in [Packet::Connect(Connect::new("bridge"))].into_iter().chain(messages).chain([Packet::Disconnect]) {
        packet.write(&mut bytes, usize::MAX).expect("a valid packet");
    }
    let mut socket = TcpStream::connect(("127.0.0.1", port)).expect("the broker runs");
    socket.write_all(&bytes).and_then(|()| socket.read_to_end(&mut Vec::new())).expect("the broker reads");
}

/// A figure of `/proc/<pid>/status`, in MB.
fn memory(unit: &Child, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", unit.id())).expect("the unit runs");
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok());
    kilobytes.unwrap_or(f64::NAN) / 1000.0
}

fn start_unit(folder: &Path, port: u16) -> Running {
    let settings =
        format!("unit = 'large'\naudio = {{ input = 'stdin', output = 'none' }}\nmqtt.url = 'mqtt://127.0.0.1:{port}'");
    std::fs::write(folder.join("sayso.toml"), settings).expect("writable");
    let mut command = Command::new(env!("CARGO_BIN_EXE_sayso"));
    command.args(["run", "--config"]).arg(folder.join("sayso.toml")).env("XDG_STATE_HOME", folder);
    Running(command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("sayso"))
}

fn wait_for(lines: &mut impl Iterator<Item = std::io::Result<String>>, text: &str) {
    lines.map_while(Result::ok).find(|line| line.contains(text)).unwrap_or_else(|| panic!("no line with {text:?}"));
}

fn main() {
    let port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port").port();
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    // With no configuration it listens on loopback only.
    let broker =
        Command::new("mosquitto").env("PATH", path).args(["-p", &port.to_string()]).stderr(Stdio::null()).spawn();
    let _broker = Running(broker.expect("mosquitto"));
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let (folder, list) = (tempfile::tempdir().expect("a folder"), device_list(1000));
    let save = |devices| std::fs::write(folder.path().join("home.toml"), keyword_file(devices)).expect("writable");
    save(DEVICES - 1);
    publish(port, "zigbee2mqtt/bridge/devices", &list, true);
    publish_availability(port);
    let watching = client("mosquitto_sub", port).args(["-v", "-t", "sayso/large/+"]).stdout(Stdio::piped()).spawn();
    let mut watcher = Running(watching.expect("mosquitto_sub"));
    let mut messages = BufReader::new(watcher.0.stdout.take().expect("piped")).lines();

    let (began, mut unit) = (Instant::now(), start_unit(folder.path(), port));
    let mut log = BufReader::new(unit.0.stderr.take().expect("piped")).lines();
    wait_for(&mut messages, "/status online");
    let (seconds, megabytes) = (began.elapsed().as_secs_f64(), list.len() as f64 / 1e6);
    println!("{DEVICES} devices, a list of {megabytes:.1} MB: online {seconds:.2} s after the start");
    let began = Instant::now();
    save(DEVICES);
    wait_for(&mut log, "is reloaded");
    println!("reloaded {:.2} s after the file was saved", began.elapsed().as_secs_f64());

    let zeros = |bytes: usize| format!("[{}0]", "0,".repeat(bytes / 2));
    let empty_features =
        format!(r#"{{"friendly_name":"x","definition":{{"exposes":[{}{{}}]}}}},"#, "{},".repeat(40_000));
    let state = format!("zigbee2mqtt/{}/{}", room(0), name(0));
    for (what, topic, payload) in [
        ("the list again", "zigbee2mqtt/bridge/devices", list),
        ("a list of 16 MB of zeros", "zigbee2mqtt/bridge/devices", zeros(16_000_000)),
        (
            "a list of 16 MB of empty features",
            "zigbee2mqtt/bridge/devices",
            format!("[{}0]", empty_features.repeat(130)),
        ),
        ("a state of 14 MB", &state, zeros(14_000_000)),
        ("a state just under the limit", &state, zeros(250_000)),
    ] {
        // This resets the peak.
        std::fs::write(format!("/proc/{}/clear_refs", unit.0.id()), "5").expect("the unit is ours");
        let before = memory(&unit.0, "VmRSS:");
        publish(port, topic, &payload, false);
        // The unit takes its messages in order.
        publish(port, "sayso/large/mute/set", "OFF", false);
        wait_for(&mut messages, "/mute OFF");
        println!("{what} adds {:.0} MB to {before:.0} MB", memory(&unit.0, "VmHWM:") - before);
    }
}
