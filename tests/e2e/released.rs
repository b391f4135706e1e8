//! The files that the first release stored, in `tests/released`.

use std::process::{Command, Stdio};

use sayso::home::Home;
use tempfile::TempDir;

use crate::import::{LIST, import};
use crate::rig::*;

const HOME: &str = include_str!("../released/home.toml");

#[test]
fn its_settings_keyword_file_model_cache_and_mute_state_start_a_unit_with_no_network() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let settings = folder.path().canonicalize().unwrap().join("sayso.toml");
    let mute = format!("kitchen-{:08x}.muted", crc32fast::hash(settings.as_os_str().as_encoded_bytes()));
    let cache = Command::new("gzip").arg("-dc").arg(in_project("tests/released/toy--whisper.v1.int8.gz")).output();
    let text = include_str!("../released/sayso.toml").replace("mqtt://localhost:1883", &broker.url());
    for (name, bytes) in [
        ("sayso.toml", text.as_bytes()),
        ("home.toml", HOME.as_bytes()),
        ("mqtt-password", b"only-a-test"),
        ("toy--whisper.v1.int8", &cache.unwrap().stdout),
        (&mute, b""),
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let (mut subscriber, mut command) = (broker.subscribe(), sayso());
    command.args(["run", "--config"]).arg(settings).env("HF_ENDPOINT", format!("http://127.0.0.1:{}", free_port()));
    command.env("SAYSO_CACHE", folder.path()).env("STATE_DIRECTORY", folder.path());
    let _unit = Process::start(command.stdin(Stdio::piped()));
    assert!(subscriber.expect("sayso/kitchen/mute ").ends_with("ON"));
}

#[test]
fn an_import_knows_its_edits_from_what_was_imported() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    std::fs::write(&path, HOME).unwrap();
    let text = import(&broker, &LIST.replace("\"value_max\": 30", "\"value_max\": 28"), &path).0;
    for kept in ["allow = [\"unlock\"] # an edit", "names = [\"pond pump\"]\n", "range = [7, 28]"] {
        assert!(text.contains(kept) && !text.contains("renamed"), "no {kept:?} in {text}");
    }
    assert_eq!(Home::load(&path).unwrap().devices().len(), 20);

    std::fs::write(&path, HOME).unwrap();
    let text = import(&broker, &LIST.replace("outdoor socket", "shed heater"), &path).0;
    assert!(text.contains("names = [\"pond pump\"]\nnames = [\"shed heater\"]"), "{text}");
}

#[test]
fn a_language_pack_without_the_newer_keys_still_guards_and_asks() {
    let mut pack: toml::Table = include_str!("../../keywords/en.toml").parse().unwrap();
    pack["common"].as_table_mut().unwrap().retain(|key, _| ["places", "things", "entrances"].contains(&key));
    pack["replies"].as_table_mut().unwrap().retain(|key, _| !key.starts_with("doing_") && key != "setpoint");
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("own.toml"), pack.to_string()).unwrap();
    let home = "language = 'own.toml'\ndevices.gate = { kind = 'cover', allow = ['open'] }";
    std::fs::write(folder.path().join("home.toml"), home).unwrap();
    let parsed =
        results(sayso().args(["parse", "--json", "gate to 30%", "--home"]).arg(folder.path().join("home.toml")));
    assert!(parsed[0]["reply"].as_str().unwrap().starts_with("You asked to open gate to 30%."));
}
