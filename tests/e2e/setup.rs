//! `sayso init` and `sayso doctor`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use sayso::settings::Settings;
use tempfile::TempDir;

use crate::rig::*;

fn init(path: &Path, answers: &[&str]) -> Output {
    let mut command = sayso();
    command.arg("init").arg("--config").arg(path).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{}", answers.join("\n")).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn init_writes_working_settings_and_run_again_it_keeps_them() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("new/sayso.toml");
    let answers = ["http://hub", "127.0.0.1:1884", "ann", "p\"a ss#", "example", "zh", "attic", "kitchen", "", ""];
    let output = init(&path, &answers);
    assert!(output.status.success() && stderr(&output).contains("Give a number from 1"), "{}", stderr(&output));
    let settings = Settings::load(&path, None).unwrap();
    assert_eq!((&*settings.unit, &*settings.home.language.code), ("kitchen", "zh"));
    assert_eq!(settings.broker.to_string(), "mqtt://127.0.0.1:1884");
    assert_eq!(settings.broker.login.unwrap().1.0, "p\"a ss#");
    assert_eq!(path.with_file_name("mqtt-password").metadata().unwrap().permissions().mode() & 0o077, 0);

    let edited = format!("# Mine.\nthreads = 2\n{}", std::fs::read_to_string(&path).unwrap());
    std::fs::write(&path, &edited).unwrap();
    assert!(init(&path, &[""; 8]).status.success());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), edited);
    // A lost password is asked for again, and a fault in the rest does not cost the answers.
    let password = path.with_file_name("mqtt-password");
    std::fs::remove_file(&password).unwrap();
    assert!(init(&path, &["", "", "old", "", "", "", ""]).status.success());
    std::fs::write(&path, format!("vigilance = 'lite'\n{edited}")).unwrap();
    assert!(stderr(&init(&path, &["", "bob", "new", "", "", "", ""])).contains("`lite`"));
    assert_eq!(std::fs::read_to_string(password).unwrap(), "new\n");
    assert!(std::fs::read_to_string(&path).unwrap().contains("username = \"bob\""));
    std::fs::write(&path, &edited).unwrap();
    // An authority's file goes with TLS.
    let with_tls = edited.replace("url = \"mqtt:", "ca_file = 'ca.pem'\nurl = \"mqtts:");
    assert_ne!(with_tls, edited);
    std::fs::write(&path, with_tls).unwrap();
    assert!(init(&path, &["mqtt://127.0.0.1:1884", "", "", "", "", "", ""]).status.success());
    std::fs::write(&path, &edited).unwrap();
    // Answers that break off change nothing.
    assert!(!init(&path, &["elsewhere"]).status.success());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), edited);
}

#[test]
fn init_keeps_its_answers_when_an_import_fails_and_imports_again_later() {
    let (folder, broker) = (TempDir::new().unwrap(), Mosquitto::start(free_port(), ""));
    let (path, nowhere) = (folder.path().join("sayso.toml"), format!("http://127.0.0.1:{}", free_port()));
    let output = init(&path, &[&broker.url(), "ann", "secret", "home-assistant", &nowhere, "token", ""]);
    let offered = format!("Home Assistant's address [{nowhere}]");
    assert!(!output.status.success() && stderr(&output).contains(&offered), "{}", stderr(&output));

    // A failure leaves the example in place, and the first import that works replaces it.
    assert!(init(&path, &["", "", "", "example", "en", "", "", ""]).status.success());
    assert!(init(&path, &["", "", "", "home-assistant", &nowhere, "token", "keep", "", "", ""]).status.success());
    let settings = Settings::load(&path, None).unwrap();
    assert_eq!((settings.broker.port, &*settings.broker.login.unwrap().1.0), (broker.port, "secret"));
    assert!(settings.home.find_device("reading_lamp").is_some());
    let state = serde_json::json!({ "name": "state", "property": "state", "access": 7, "value_on": "ON" });
    let definition = serde_json::json!({ "exposes": [{ "type": "light", "features": [state] }] });
    let mut listed = Vec::new();
    for name in ["porch lantern", "loft lamp"] {
        listed.push(serde_json::json!({ "friendly_name": name, "definition": definition }));
        broker.publish("zigbee2mqtt/bridge/devices", serde_json::to_string(&listed).unwrap(), true);
        let output = init(&path, &["", "", "", "zigbee2mqtt", "", "", ""]);
        assert!(output.status.success(), "{}", stderr(&output));
        assert_eq!(Settings::load(&path, None).unwrap().home.devices().len(), listed.len());
    }
}

#[test]
fn init_offers_the_page_and_in_the_packages_folder_lets_the_service_write_only_the_keyword_file() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sayso.toml");
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o2755)).unwrap();
    assert!(init(&path, &["", "", "example", "en", "", "", "", ""]).status.success());
    assert!(Settings::load(&path, None).unwrap().page.is_none());
    for last in [&["yes", "127.0.0.1", "short", "long enough"][..], &["", "", ""]] {
        let output = init(&path, &[&[""; 6], last].concat());
        let page = Settings::load(&path, None).unwrap().page.unwrap_or_else(|| panic!("{}", stderr(&output)));
        assert_eq!(page.listen.to_string(), "127.0.0.1:8099");
        assert_eq!(std::fs::read_to_string(path.with_file_name("page-password")).unwrap(), "long enough\n");
    }
    let mode = |name| folder.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "editable", "page-password"].map(mode), [0o755, 0o775, 0o640]);
    assert_eq!(path.with_file_name("home.toml").read_link().unwrap(), Path::new("editable/home.toml"));
    assert!(include_str!("../../firmware-config/sayso.service").contains("ReadWritePaths=-/etc/sayso/editable"));
}

#[test]
fn init_asks_again_for_a_broker_that_failed_and_serves_satellites_with_no_microphone() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sayso.toml");
    let home = "rooms.hall = {}\ndevices.lamp.kind = 'light'\nsatellites.'assist_satellite.hall' = 'hall'";
    std::fs::write(path.with_file_name("home.toml"), home).unwrap();
    let closed = format!("127.0.0.1:{}", free_port());
    let answers = [&closed, "", "zigbee2mqtt", "127.0.0.1:1884", "", "keep", "hall", "a/b", "hub"];
    assert!(!init(&path, &answers).status.success());
    let output = init(&path, &["", "", "", "", "", "yes", "ha.local", "192.168.1.10", "none"]);
    let settings = Settings::load(&path, None).unwrap_or_else(|_| panic!("{}", stderr(&output)));
    assert_eq!((settings.broker.port, &*settings.unit, &*settings.input), (1884, "hub", "none"));
    assert_eq!(settings.satellites.unwrap().allow[0].to_string(), "192.168.1.10/32");
}

/// The sample at each position.
type Wave = fn(usize) -> f32;

/// The doctor's findings, with a microphone that gives `sample` over and over.
fn doctor(sample: Wave, url: &str, device: &str) -> (bool, String) {
    let folder = TempDir::new().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let fifo = folder.path().join("mic.fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let alsa =
        format!("pcm.mic {{ type file slave.pcm {{ type null }} file \"/dev/null\" infile {fifo:?} format raw }}");
    write(".asoundrc", alsa.as_bytes());
    write("home.toml", format!("[devices.lamp]\nkind = 'light'\n{device}").as_bytes());
    let settings = format!("home = 'home.toml'\nmodel = 'tiny'\naudio.input = 'alsa:mic'\nmqtt.url = '{url}'");
    write("sayso.toml", settings.as_bytes());
    let mut pipe = std::fs::File::options().read(true).write(true).open(fifo).unwrap();
    std::thread::spawn(move || {
        let piece: Vec<u8> = (0..1920).flat_map(|at| sample(at / 2).to_le_bytes()).collect();
        while pipe.write_all(&piece).is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    });
    let tiny = sayso::speech::store::Model::named("tiny", "".as_ref()).unwrap();
    let mut command = sayso();
    command.args(["doctor", "--seconds", "1"]).current_dir(&folder).env("HOME", folder.path());
    let output = command.env("SAYSO_CACHE", tiny.cache().parent().unwrap()).output().unwrap();
    (output.status.success(), format!("{}{}", String::from_utf8_lossy(&output.stdout), stderr(&output)))
}

fn tone(at: usize) -> f32 {
    (at as f32 * std::f32::consts::TAU / 96.0).sin()
}

#[test]
fn the_doctor_passes_a_sound_unit_and_names_each_fault_with_its_remedy() {
    let (broker, nowhere) = (Mosquitto::start(free_port(), ""), format!("mqtt://127.0.0.1:{}", free_port()));
    let rows: [(Wave, _, _, &[&str]); 3] = [
        (|at| tone(at) / 4.0, broker.url(), "", &["peak -12 dB", "[####", "with the kernel", "ms each", "ok    clock"]),
        (|_| 0.0, nowhere, "", &["only silence", "alsamixer", "FAULT broker", "`mqtt.url`"]),
        (
            |at| (tone(at) * 3.0).clamp(-1.0, 1.0),
            broker.url(),
            "entity = 'light.lamp'",
            &["clipping", "FAULT blueprint", "--blueprint"],
        ),
    ];
    for (index, (sample, url, device, wanted)) in rows.into_iter().enumerate() {
        let (is_well, findings) = doctor(sample, &url, device);
        assert!(wanted.iter().all(|text| findings.contains(text)), "{findings}");
        assert_eq!(is_well, index == 0, "{findings}");
    }
}

/// A Pi's sound devices: a default that only plays, and an array of six channels whose sound comes from `mic.fifo`.
/// `quiet` records silence.
const PI: &str = r#"
    pcm.!default { type asym playback.pcm null }
    pcm.!hw {
        @args [ CARD DEV ] @args.CARD.type string @args.DEV.type integer
        type multi slaves.a { pcm null channels 6 }
        bindings [ { slave a channel 0 } { slave a channel 1 } { slave a channel 2 }
                   { slave a channel 3 } { slave a channel 4 } { slave a channel 5 } ]
    }
    pcm.!plughw {
        @args [ CARD DEV ] @args.CARD.type string @args.DEV.type integer
        type plug slave { channels 6 pcm { type file slave.pcm null file "/dev/null" infile "mic.fifo" format raw } }
    }
    pcm.quiet { type null }
    namehint.pcm.array "plughw:CARD=Array,DEV=0|DESCAn array"
"#;

/// The program on such a Pi, with these lines under `[audio]`.
fn on_a_pi(folder: &TempDir, audio: &str) -> Command {
    let (home, port) = (example_home(), free_port());
    let settings = format!("home = {home:?}\nmodel = 'tiny'\nmqtt.url = 'mqtt://127.0.0.1:{port}'\n[audio]\n{audio}");
    std::fs::write(folder.path().join("sayso.toml"), settings).unwrap();
    std::fs::write(folder.path().join(".asoundrc"), PI).unwrap();
    let tiny = sayso::speech::store::Model::named("tiny", "".as_ref()).unwrap();
    let mut command = sayso();
    command.current_dir(folder).env("HOME", folder.path()).env("SAYSO_CACHE", tiny.cache().parent().unwrap());
    command
}

#[test]
fn where_the_default_cannot_record_the_array_is_found_and_its_microphones_are_heard_but_not_its_loopback() {
    let folder = TempDir::new().unwrap();
    let fifo = folder.path().join("mic.fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let mut pipe = std::fs::File::options().read(true).write(true).open(fifo).unwrap();
    std::thread::spawn(move || {
        // The speaker is nearest to the third microphone, and music plays on the loopback.
        let levels = [0.01, 0.01, 0.25, 0.01, 0.01, 0.9];
        let frames = (0..960).flat_map(|at| levels.map(|level| level * tone(at)));
        let piece: Vec<u8> = frames.flat_map(f32::to_le_bytes).collect();
        // Each write is whole frames and atomic, since ALSA's plug-in would shift the channels after a short read.
        while piece.chunks(160 * size_of_val(&levels)).all(|frames| pipe.write_all(frames).is_ok()) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    });
    let mut doctor = Process::start(on_a_pi(&folder, "").args(["doctor", "--seconds", "1"]));
    doctor.await_line("cannot record, so this is alsa:plughw:CARD=");
    // The microphone peaks at -12 dB, or a little over where the pipe has run dry. The loopback peaks at -1.
    doctor.await_line("on channel 3 of 6");
    assert_eq!(doctor.count("peak -12 dB") + doctor.count("peak -11 dB"), 1);
    drop(doctor);
    Process::start(on_a_pi(&folder, "").arg("run")).expect("so the microphone is alsa:plughw:CARD=");
    let mut init = Process::start(on_a_pi(&folder, "").arg("init").stdin(Stdio::piped()));
    write!(init.child.stdin.as_ref().unwrap(), "\n\n\n\n\n").unwrap();
    init.expect("the first card that can record, now alsa:plughw:CARD=");
}

#[test]
fn microphone_and_speaker_get_two_periods_of_50_ms() {
    let folder = TempDir::new().unwrap();
    let mut command = on_a_pi(&folder, "input = 'alsa:quiet'");
    let mut doctor = Process::start(command.args(["doctor", "--seconds", "1"]).env("SAYSO_LOG", "sayso=debug"));
    assert!(doctor.expect("microphone alsa:quiet").ends_with("48000 Hz, 2 channels, f32, periods of 2400 frames"));
    doctor.expect("speaker default: periods of 2400 frames");
}

#[test]
fn init_finds_a_voice_and_offers_assist_to_a_home_with_entities() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sayso.toml");
    assert!(init(&path, &["", "", "example", "en", "kitchen", "", ""]).status.success());
    let settings = Settings::load(&path, None).unwrap();
    assert_eq!((settings.feedback.voice[0].as_str(), settings.agent), ("espeak-ng", None));
    let home = "rooms.kitchen = {}\ndevices.lamp = { kind = 'light', entity = 'light.lamp' }";
    std::fs::write(path.with_file_name("home.toml"), home).unwrap();
    for (answer, want) in [("yes", true), ("", true), ("no", false)] {
        let output = init(&path, &["", "", "", "", "", "", answer]);
        assert!(stderr(&output).contains("Assist"), "{}", stderr(&output));
        assert_eq!(Settings::load(&path, None).unwrap().agent.is_some(), want, "{}", stderr(&output));
    }
    assert!(sayso::feedback::find_voice("zh", "你好").is_some());
}
