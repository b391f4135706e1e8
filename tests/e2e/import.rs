//! `sayso import zigbee2mqtt`. The import from Home Assistant is tested under `tests/home_assistant`.

use std::path::Path;

use sayso::home::{Guard, Home};
use tempfile::TempDir;

use crate::rig::*;

pub const LIST: &str = include_str!("zigbee_devices.json");

/// Returns the file, and the messages.
pub fn import(broker: &Mosquitto, list: &str, path: &Path) -> (String, String) {
    broker.publish("zigbee2mqtt/bridge/devices", list, true);
    let output = sayso().args(["import", "zigbee2mqtt", "--url", &broker.url(), "--home"]).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    (std::fs::read_to_string(path).unwrap(), stderr(&output))
}

#[test]
fn the_file_passes_check_guards_what_could_open_and_names_what_is_skipped() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let (text, messages) = import(&broker, LIST, &path);
    let home = Home::load(&path).unwrap();
    let summary = |id: sayso::home::DeviceId| {
        let device = &home[id];
        let room = device.room.map_or(String::new(), |room| format!("{}/", home[room].id));
        format!(
            "{room}{} {}{}",
            device.names[0],
            device.kind_id,
            if device.guard != Guard::None { " guarded" } else { "" }
        )
    };
    let mut devices: Vec<String> = home.devices().map(summary).collect();
    devices.sort();
    let want = "A C switch; Unlocker switch guarded; back door lock guarded; blind cover; ceiling fan fan; ceiling fan light light; double socket 1 switch; \
        double socket 2 switch; garage lights light; gate relay switch guarded; hall/Spot Left 2 light; hall/plug 1 switch; hall/spot left light; \
        lounge/Ann's \"floor\" lamp light; outdoor socket switch; radiator climate; weather battery sensor; \
        weather hygrometer sensor; weather thermometer sensor; window sensor";
    assert_eq!(devices.join("; "), want);
    assert!(!text.contains("allow") && text.contains("range = [7, 30]"), "{text}");
    for skipped in ["mystery", "remote", "0x00158d00018255df is skipped: it has no name", "`off` collides"] {
        assert!(messages.contains(skipped), "{messages}");
    }
    assert_eq!(import(&broker, LIST, &path).0, text, "a second import changes nothing");
}

#[test]
fn edits_comments_and_deletions_are_kept_while_the_rest_follows_the_source() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let edits = [
        ("[devices.back_door]\n", "# Ann's idea\n[devices.side_door]\nallow = [\"unlock\"] # careful\n"),
        ("names = [\"blind\"]\n", "names = [\"big blind\"]\nclass = 'blind'\n"),
        ("range = [7, 30]", "range = [ 7, 30 ] # as it came"),
        (
            "[devices.gate_relay]\nkind = \"switch\"\nnames = [\"gate relay\"]\nguarded = true\nzigbee2mqtt = \"gate_relay\"\n",
            "",
        ),
    ];
    let mut edited = import(&broker, LIST, &path).0;
    for (old, new) in edits {
        assert!(edited.contains(old), "no {old:?} in {edited}");
        edited = edited.replace(old, new);
    }
    std::fs::write(&path, format!("\u{FEFF}{}", edited.replace('\n', "\r\n"))).unwrap();

    let changed = LIST.replace("\"value_max\": 30", "\"value_max\": 28").replace("0x00158d00018255df", "hall/heater");
    let text = import(&broker, &changed, &path).0.replace("\r\n", "\n");
    for kept in [edits[0].1, edits[1].1, "range = [7, 28] # as it came", "[devices.hall_heater]"] {
        assert!(text.contains(kept), "no {kept:?} in {text}");
    }
    assert!(!text.contains("devices.gate_relay") && !text.contains("devices.back_door"), "{text}");
    assert!(text.find("[devices.hall_heater]") < text.find("[imported]"));
}

#[test]
fn a_renamed_device_or_room_keeps_its_edits_and_a_newcomer_takes_nobodys_name() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let text =
        import(&broker, LIST, &path).0.replace("[devices.outdoor_socket]", "[devices.outdoor_socket]\nguarded = true");
    std::fs::write(&path, text.replace("[rooms.hall]", "[rooms.den]").replace("\"hall\"", "\"den\"")).unwrap();

    let changed = LIST
        .replace("outdoor socket", "yard relay")
        .replace("0x00158d00018255df", "garage_lights")
        .replace("\"off\", \"type", "\"hall/heater\", \"type");
    import(&broker, &changed, &path);
    let home = Home::load(&path).unwrap();
    let device = |id: &str| &home[home.find_device(id).unwrap()];
    assert!(
        device("outdoor_socket").guard == Guard::Starting
            && format!("{:?}", device("outdoor_socket").link).contains("yard relay")
    );
    assert_eq!((home.find_device("yard_relay"), home.find_room("hall")), (None, None));
    assert_eq!(device("hall_heater").room, home.find_room("den"));
    assert_eq!(
        [&device("garage_lights").names[0], &device("garage_lights_light").names[0]],
        ["garage lights", "garage lights 2"]
    );
}

#[test]
fn a_faulty_file_or_a_missing_list_is_named_and_nothing_is_lost() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let attempt = || failure(sayso().args(["import", "zigbee2mqtt", "--url", &broker.url(), "--home"]).arg(&path));
    broker.publish("zigbee2mqtt/bridge/devices", "{}", true);
    assert!(attempt().contains("no list of devices") && !path.exists());
    broker.publish("zigbee2mqtt/bridge/devices", LIST, true);
    std::fs::write(&path, "[devices.lamp]\nkind = light").unwrap();
    assert!(attempt().contains("home.toml:2"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "[devices.lamp]\nkind = light");
}

#[test]
fn a_full_disk_or_a_kill_in_mid_write_leaves_the_keyword_file_as_it_was() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let (path, before) = (folder.path().join("home.toml"), "# Mine.\n[devices.torch]\nkind = 'light'\n");
    std::fs::write(&path, before).unwrap();
    broker.publish("zigbee2mqtt/bridge/devices", LIST, true);
    let import = |overflow| {
        let mut command = sayso_on_small_disk(overflow);
        command.args(["import", "zigbee2mqtt", "--url", &broker.url(), "--home"]).arg(&path).output().unwrap()
    };
    let message = stderr(&import(Overflow::Fails));
    assert!(message.contains("File too large") && message.contains("home.toml"), "{message}");
    assert_eq!(import(Overflow::Kills).status.code(), None);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), before);
}

#[test]
fn an_edited_device_that_is_given_another_purpose_no_longer_answers_to_its_old_names() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let named = |name: &str| LIST.replace("outdoor socket", name);
    let text = import(&broker, &named("Kettle Plug"), &path).0;
    std::fs::write(&path, text.replace("names = [\"Kettle Plug\"]", "names = ['kettle']")).unwrap();
    let outcome =
        |sentence| results(sayso().args(["parse", "--json", sentence, "--home"]).arg(&path))[0]["outcome"].clone();

    for name in ["Kitchen Kettle", "Plug 4", "Office Kettle"] {
        import(&broker, &named(name), &path);
        assert_eq!(outcome("turn on the kettle"), "act", "{name}");
    }
    let (text, messages) = import(&broker, &named("Office Heater Plug"), &path);
    assert_eq!([outcome("turn on the kettle"), outcome("turn on the office heater plug")], ["ignore", "act"]);
    assert!(messages.contains("no longer answers to `kettle`") && text.contains("names = [\"kettle\"]\n"), "{text}");
}

#[test]
fn a_name_that_was_taught_on_the_page_is_no_edit_and_lasts_as_long_as_the_devices_purpose() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    let path = folder.path().join("home.toml");
    let named = |name: &str| LIST.replace("outdoor socket", name);
    let imported = import(&broker, &named("Kettle Plug"), &path).0;
    let served = crate::page::Served::start(&format!("{imported}\n[rooms.kitchen]\n"));
    assert_eq!(served.teach("samovar", serde_json::json!({ "device": "kettle_plug" })).0, 200);
    for (name, want) in [
        ("Kettle Plug", &["Kettle Plug", "samovar"][..]),
        ("Old Kettle", &["Old Kettle", "samovar"]),
        ("New Kettle", &["New Kettle", "samovar"]),
        ("Heater Plug", &["Heater Plug"]),
        ("Small Heater", &["Small Heater"]),
    ] {
        import(&broker, &named(name), &served.path());
        let home = Home::load(&served.path()).unwrap();
        assert_eq!(home[home.find_device("kettle_plug").unwrap()].names, want);
    }
}
