//! The keyword and settings files, as people write and save them.

use std::sync::Arc;

use sayso::home::{Home, States};
use sayso::listener::TypedDialogue;

use crate::rig::*;

fn faults(text: &str) -> String {
    Home::parse("home.toml".as_ref(), text).unwrap_err().to_string()
}

fn commands(text: &str, sentence: &str) -> Vec<String> {
    let home = Home::parse("home.toml".as_ref(), text).unwrap_or_else(|faults| panic!("{faults}"));
    TypedDialogue::new(Arc::new(home))
        .read(sentence, None, &States::default())
        .commands
        .iter()
        .map(|command| command.shorthand())
        .collect()
}

#[test]
fn every_fault_is_shown_at_once_with_its_line_and_a_way_out() {
    let text = r#"langauge = "en"
[rooms.kitchen]
[devices]
a = { kind = "ligth" }
b = { kind = "light", room = "kitchn", names = ["lamp"] }
c = { kind = "fan", room = "kitchen", names = ["big fan"] }
d = { kind = "fan", room = "kitchen", names = ["Big-Fan"] }
e = { kind = "switch", names = ["off"] }
f = { kind = "switch", names = ["???"] }
g = { kind = "light", names = ["spot"], attributes = ["volume"] }
h = { names = ["nothing much"] }
i = { kind = "cover", names = ["twenty"], guarded = "yes" }
[words]
on = ["off"]
"#;
    let shown = faults(text);
    for want in [
        "home.toml:1: unknown key `langauge`; did you mean `language`?",
        "home.toml:4: unknown kind `ligth`; did you mean `light`?",
        "home.toml:5: unknown room `kitchn`, which needs a `[rooms.kitchn]`; did you mean `kitchen`?",
        "home.toml:7: `d` and `c` can never be told apart",
        "home.toml:8: the name `off` collides with a word for an operation",
        "home.toml:9: `???` cannot be said",
        "home.toml:10: unknown light attribute `volume`",
        "home.toml:11: the device `h` needs a kind",
        "home.toml:12: the name `twenty` collides with a word for a number",
        "home.toml:12: `guarded` must be true or false",
        "home.toml:14: `off` is already a word for off",
    ] {
        assert!(shown.contains(want), "no {want:?} in\n{shown}");
    }
}

#[test]
fn a_file_as_people_save_it_means_the_same() {
    let clean = "language = \"en\"\n[rooms.den]\n[devices.lamp_1]\nkind = \"light\"\nroom = \"den\"\nnames = [\"Zoé's lamp 1\"]\n";
    let variants = [
        format!("\u{FEFF}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.to_uppercase(),
        clean.replace('\'', "’").replace('é', "e\u{301}"),
        clean.replace("lamp 1", "ｌａｍｐ\u{3000}１").replace("\"light\"", "\" ｌｉｇｈｔ \""),
        clean.replace("[\"Zoé's lamp 1\"]", "\"Zoé's lamp one\"").replace("\"en\"", "\"en-GB\""),
    ];
    for text in variants {
        assert_eq!(commands(&text, "zoes lamp one in the den on"), ["lamp_1:on"], "{text}");
    }
    assert!(faults(&clean.replace("\"light\"", "“light”")).contains("home.toml:4: `“` (U+201C) is not TOML"));
    assert!(faults(&clean.replace("kind =", "kind ＝")).contains("home.toml:4: `＝`"));
    assert!(faults(&clean.replace("rooms.den", "rooms.书房")).contains("must stand in straight quotes"));
}

#[test]
fn a_door_with_no_class_is_guarded_and_likely_slips_are_faults() {
    let covers = "[devices]\ngarage_door = { kind = 'cover' }\nawning = { kind = 'cover' }";
    assert!(commands(covers, "open the garage door").is_empty());
    assert_eq!(commands(covers, "open the awning"), ["awning:open"]);
    assert!(faults("[devices.a]\nkind = 'light'\nnames = ['lamp, desk light']").contains("has a comma"));
    assert!(faults("[devices.a]\nkind = 'light'\nnames = ['台灯']").contains("language = "));
    assert!(faults("[devices.heating]\nkind = 'climate'\nrange = [60, 80]").contains("temperature_unit"));
}

#[test]
fn custom_ids_and_floors_can_be_said_in_mandarin() {
    let text = include_str!("../../keywords/examples/home-zh.toml");
    assert_eq!(commands(text, "電飯鍋煮粥"), ["rice_cooker:program=porridge"]);
    assert_eq!(commands(text, "把2楼的灯关了"), ["bedroom_ceiling:off"]);
}

#[test]
fn a_fahrenheit_home_takes_its_own_range_and_converts_the_other_scale() {
    let text = "temperature_unit = 'Fahrenheit'\n[devices.thermostat]\nkind = 'climate'";
    assert_eq!(commands(text, "set it to 70 degrees"), ["thermostat:temperature=70"]);
    assert_eq!(commands(text, "thermostat to 20 celsius"), ["thermostat:temperature=68"]);
    assert!(commands(text, "thermostat to 21").is_empty());
}

#[test]
fn a_third_language_needs_only_a_pack() {
    let folder = tempfile::tempdir().unwrap();
    let pack = include_str!("../../keywords/en.toml")
        .replace("code = \"en\"", "code = \"de\"")
        .replace("\noff = \"off,", "\noff = \"aus,");
    std::fs::write(folder.path().join("de.toml"), pack).unwrap();
    std::fs::write(folder.path().join("home.toml"), "language = 'de.toml'\n[devices.stehlampe]\nkind = 'light'")
        .unwrap();
    let parsed =
        results(sayso().args(["parse", "--json", "Stehlampe aus", "--home"]).arg(folder.path().join("home.toml")));
    assert_eq!(parsed[0]["commands"][0]["operation"], "off");
}

#[test]
fn ten_thousand_devices_load_and_one_more_is_refused() {
    let home = |count: usize| (0..count).map(|n| format!("[devices.plug_{n}]\nkind = 'switch'\n")).collect::<String>();
    assert_eq!(commands(&home(10_000), "plug nine thousand and twelve off"), ["plug_9012:off"]);
    assert!(faults(&home(10_001)).contains("the limit is 10000"));
}

#[test]
fn check_passes_the_examples_and_names_the_faults_of_settings_without_their_secrets() {
    assert!(
        sayso().args(["check", "--home"]).arg(in_project("keywords/examples/home-zh.toml")).status().unwrap().success()
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sayso.toml");
    let text = format!(
        "unit = 'a/#'\nroom = 'kitchn'\nhome = {:?}\nwake = ['hi']\n[mqtt]\nurl = 'mqtt://me:hunter2@localhost'\npassword = 'hunter2'\nlogin = 'hunter2'",
        example_home()
    );
    std::fs::write(&path, text).unwrap();
    let shown = failure(sayso().args(["check", "--config"]).arg(&path));
    for want in [
        ":1: `unit` must be",
        ":2: the keyword file has no room `kitchn`",
        ":4: the wake phrase `hi` is too short",
        ":6: `url` must not hold a login",
        ":7: unknown key",
    ] {
        assert!(shown.contains(want), "no {want:?} in\n{shown}");
    }
    assert!(!shown.contains("hunter2"));

    std::fs::write(&path, "unit = 'a'".encode_utf16().flat_map(u16::to_le_bytes).chain([0xFF]).collect::<Vec<_>>())
        .unwrap();
    assert!(failure(sayso().args(["run", "--config"]).arg(&path)).contains("save it as UTF-8"));
    assert!(
        failure(sayso().args(["check", "--home", "no-such-home.toml"])).contains("no-such-home.toml: No such file")
    );
}
