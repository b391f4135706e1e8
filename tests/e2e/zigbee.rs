//! Zigbee2MQTT with the real definitions of zigbee-herdsman-converters, which npm installs under `target`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use sayso::home::{Guard, Home, Kind};
use serde_json::{Value, json};

use crate::house::*;
use crate::import::import;
use crate::rig::*;

/// The two versions differ in what `invert_cover` does.
const PACKAGES: [&str; 2] =
    ["current@npm:zigbee-herdsman-converters@26.139.0", "older@npm:zigbee-herdsman-converters@25.120.0"];
const LIST: &str = "zigbee2mqtt/bridge/devices";

static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("zigbee-herdsman-converters");
    std::fs::create_dir_all(&folder).unwrap();
    let flags = ["install", "--ignore-scripts", "--no-audit", "--prefer-offline", "--prefix"];
    let output =
        Command::new("npm").args(flags).arg(&folder).args(PACKAGES).output().expect("`make test` installs npm");
    assert!(output.status.success(), "{}", stderr(&output));
    folder
});

static CATALOGUE: LazyLock<Vec<Value>> = LazyLock::new(|| serde_json::from_str(&converters(&["list"])).unwrap());

fn converters(arguments: &[&str]) -> String {
    let script = in_project("tests/e2e/zigbee_definitions.js");
    let output = Command::new("node").arg(script).args(arguments).current_dir(&*INSTALLED).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// The device of this model, under this friendly name.
fn device(model: &str, name: &str) -> Value {
    let mut found = CATALOGUE.iter().find(|one| one["definition"]["model"] == model).expect(model).clone();
    found["friendly_name"] = json!(name);
    found
}

/// The keyword file that an import makes of these retained messages, and its notes.
fn imported(list: &str, groups: &Value) -> (String, String) {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), tempfile::tempdir().unwrap());
    broker.publish("zigbee2mqtt/bridge/groups", groups.to_string(), true);
    import(&broker, list, &folder.path().join("home.toml"))
}

fn house_of(devices: &[Value], more: &[(&str, &str)]) -> House {
    let list = json!(devices).to_string();
    House::start(&imported(&list, &json!([])).0, &[&[(LIST, &*list)], more].concat())
}

/// The next message for the device of this friendly name.
fn sent(house: &mut House, sentence: &str, name: &str) -> Value {
    house.say(sentence);
    let line = house.subscriber.expect(&format!(" zigbee2mqtt/{name}/set "));
    serde_json::from_str(line.split_once("/set ").unwrap().1).unwrap()
}

#[test]
fn the_whole_catalogue_imports() {
    let home = Home::parse("home.toml".as_ref(), &imported(&json!(*CATALOGUE).to_string(), &json!([])).0).unwrap();
    let count = |kind| home.devices().filter(|id| home[*id].kind == kind).count();
    assert!(count(Kind::Light) > 1000 && count(Kind::Climate) > 200 && count(Kind::Lock) > 40);
    assert!(home.devices().all(|id| home[id].kind != Kind::Lock || home[id].guard == Guard::Opening));
}

#[test]
fn no_thermostat_gets_a_mode_that_it_lacks_and_none_that_was_cooling_is_told_to_heat() {
    let features = |one: &Value| {
        let exposes = one["definition"]["exposes"].as_array().unwrap();
        let climate = exposes.iter().find(|expose| expose["type"] == "climate" && expose["endpoint"].is_null())?;
        climate["features"].as_array().cloned()
    };
    let feature = |one: &Value, name: &str| features(one)?.into_iter().find(|feature| feature["name"] == name);
    let has_mode = |one: &Value, mode: &Value| {
        feature(one, "system_mode").is_some_and(|modes| modes["values"].as_array().unwrap().contains(mode))
    };
    let thermostats: Vec<Value> = CATALOGUE.iter().filter(|one| features(one).is_some()).cloned().collect();
    let coolers: Vec<&Value> = thermostats.iter().filter(|one| has_mode(one, &json!("cool"))).collect();
    assert!(thermostats.len() > 200 && coolers.len() > 40);
    let mut house = house_of(&thermostats, &[]);
    let topic = |one: &Value| format!("zigbee2mqtt/{}", one["friendly_name"].as_str().unwrap());
    for mode in ["cool", "off"] {
        coolers.iter().for_each(|one| house.report(&topic(one), &json!({ "system_mode": mode }).to_string()));
    }
    for sentence in
        ["turn on all the thermostats", "set all the thermostats to 20 degrees", "turn off all the thermostats"]
    {
        assert_eq!(
            house.reply_to(sentence).as_str().map(|reply| reply.contains("I sent that")),
            Some(true),
            "{sentence}"
        );
    }
    for one in &thermostats {
        let prefix = format!("0 {}/set ", topic(one));
        let sent: Vec<&str> = house.subscriber.seen.iter().filter_map(|line| line.strip_prefix(&prefix)).collect();
        let modes =
            sent.iter().filter_map(|text| serde_json::from_str::<Value>(text).unwrap().get("system_mode").cloned());
        let (model, cools) = (&one["definition"]["model"], coolers.contains(&one));
        for mode in modes {
            assert!(has_mode(one, &mode) && (!cools || mode == "cool" || mode == "off"), "{model}: {sent:?}");
        }
        if cools && feature(one, "occupied_cooling_setpoint").is_some() {
            assert!(sent.contains(&r#"{"occupied_cooling_setpoint":20}"#), "{model}: {sent:?}");
        }
    }
}

#[test]
fn a_room_is_as_warm_as_it_measures_and_a_range_moves_as_a_whole() {
    let mut house = house_of(&[device("GW003-AS-IN-TE-FC", "bedroom/air conditioner")], &[]);
    let name = "bedroom/air conditioner";
    let state = json!({ "system_mode": "auto", "occupied_heating_setpoint": 20, "occupied_cooling_setpoint": 24, "local_temperature": 30 });
    house.report(&format!("zigbee2mqtt/{name}"), &state.to_string());
    assert_eq!(house.reply_to("what is the temperature in the bedroom"), "Air conditioner is 30 degrees.");
    assert_eq!(
        house.reply_to("what is the air conditioner temperature set to"),
        "Air conditioner is set to 22 degrees."
    );
    assert_eq!(house.reply_to("what is the air conditioner on"), "Air conditioner is on and set to 22 degrees.");
    let want = json!({ "occupied_heating_setpoint": 21, "occupied_cooling_setpoint": 25 });
    assert_eq!(sent(&mut house, "air conditioner to 23 degrees", name), want);
}

#[test]
fn a_bolt_that_is_stuck_is_not_fully_locked() {
    let mut house = house_of(&[device("0402946", "front door")], &[]);
    house.report("zigbee2mqtt/front door", &converters(&["report", "current", "lock", r#"{"lockState":0}"#, "{}"]));
    assert_eq!(house.reply_to("is the front door locked"), "Front door is not fully locked.");
}

#[test]
fn an_inverted_cover_is_what_its_converter_says_in_either_version() {
    let options = r#"{"friendly_name":"curtain","invert_cover":true}"#;
    let info = format!(r#"{{"config":{{"devices":{{"0x01":{options}}}}}}}"#);
    // At this end, both versions report position 100.
    for (package, reply, position) in [("older", "Curtain is closed.", 80), ("current", "Curtain is open.", 20)] {
        let mut house = house_of(&[device("WSD005", "curtain")], &[("zigbee2mqtt/bridge/info", &info)]);
        let data = r#"{"currentPositionLiftPercentage":100}"#;
        house.report("zigbee2mqtt/curtain", &converters(&["report", package, "cover_position_tilt", data, options]));
        assert_eq!(house.reply_to("is the curtain open"), reply);
        assert_eq!(sent(&mut house, "curtain to 20%", "curtain"), json!({ "position": position }));
    }
}

#[test]
fn a_slow_cover_is_no_failure_and_one_that_stops_just_short_is_closed() {
    let mut house = house_of(&[device("ZNCLDJ12LM", "curtain"), device("WSD005", "blind")], &[]);
    let open = r#"{"state":"OPEN","position":100,"motor_state":"stopped"}"#;
    for (name, answer, status) in
        [("curtain", open.replace("stopped", "closing"), "done"), ("blind", open.into(), "sent")]
    {
        house.report(&format!("zigbee2mqtt/{name}"), open);
        sent(&mut house, &format!("close the {name}"), name);
        house.broker.publish(&format!("zigbee2mqtt/{name}"), answer, false);
        assert_eq!(house.result()["commands"][0]["status"], status);
    }
    house.report("zigbee2mqtt/blind", r#"{"state":"OPEN","position":1}"#);
    assert_eq!(house.reply_to("is the blind open"), "Blind is closed.");
}

#[test]
fn sensors_are_asked_at_the_start_and_a_repeat_of_the_list_asks_nobody() {
    let devices = [device("83633205", "shelf"), device("WSD005", "blind")];
    let mut house = house_of(&devices, &[]);
    assert_eq!(house.subscriber.count(r#"zigbee2mqtt/shelf/get {"temperature":""}"#), 1);
    let asked = house.subscriber.count("/get ");
    house.report(LIST, &json!(devices).to_string());
    // Whatever the list had made due would go out before the blind's turn.
    house.broker.publish("zigbee2mqtt/blind/availability", "online", false);
    house.subscriber.expect("zigbee2mqtt/blind/get");
    assert_eq!(house.subscriber.count("/get "), asked + 1);
}

#[test]
fn gangs_levels_and_groups_get_names_that_people_say() {
    let devices = [
        device("QBKG03LM", "kitchen/lights"),
        device("BTH-RA", "livingroom/heat/right"),
        device("WSD005", "lounge/left blind"),
        device("SCM-S1", "lounge/right blind"),
        device("SIN-4-1-21", "garage"),
        device("SCM-5ZBS", "carport/motor"),
    ];
    let group = |id, name, members: &[usize]| {
        let members = Vec::from_iter(members.iter().map(|at| json!({ "ieee_address": devices[*at]["ieee_address"] })));
        json!({ "id": id, "friendly_name": name, "members": members })
    };
    let groups = json!([
        group(1, "lounge/bay blinds", &[2, 3]),
        group(2, "outside lights", &[0, 4]),
        group(3, "lot of blinds", &[2, 5])
    ]);
    let (text, notes) = imported(&json!(devices).to_string(), &groups);
    assert!(notes.contains("outside_lights is guarded"), "{notes}");
    let mut reader = sayso::listener::TypedDialogue::new(Home::parse("home.toml".as_ref(), &text).unwrap().into());
    for (sentence, want) in [
        ("turn off the kitchen lights", "kitchen_lights_left:off kitchen_lights_right:off"),
        ("turn off the right light", "kitchen_lights_right:off"),
        ("set the living room thermostat to twenty degrees", "livingroom_heat_right:temperature=20"),
        ("open the bay blinds", "lounge_bay_blinds:open"),
        ("turn off the garage", "not_allowed"),
        ("turn off the outside lights", "not_allowed"),
        ("open the lot of blinds", "not_allowed"),
    ] {
        assert_eq!(reader.read(sentence, None, &Default::default()).gist(), want, "{sentence}");
    }
}

#[test]
fn selects_numbers_sensors_of_any_class_and_a_thermostats_fan_work_as_imported() {
    let models =
        [("NAS-AB02B2", "siren"), ("SJCGQ11LM", "sink"), ("ZNCZ04LM", "dryer"), ("BAC-002-ALZB", "air conditioner")];
    let list = json!(models.map(|(model, name)| device(model, name))).to_string();
    let mut house = House::start(&imported(&list, &json!([])).0, &[(LIST, &list)]);
    house.check(&[
        (
            "set the siren volume to high",
            r#"zigbee2mqtt/siren/set <- {"volume":"high"}"#,
            r#"zigbee2mqtt/siren -> {"volume":"high"}"#,
        ),
        (
            "set the siren duration to thirty",
            r#"zigbee2mqtt/siren/set <- {"duration":30}"#,
            r#"zigbee2mqtt/siren -> {"duration":30}"#,
        ),
        (
            "set the air conditioner fan to low",
            r#"zigbee2mqtt/air conditioner/set <- {"fan_mode":"low"}"#,
            r#"zigbee2mqtt/air conditioner -> {"fan_mode":"low"}"#,
        ),
    ]);
    house.report("zigbee2mqtt/sink", r#"{"water_leak":true,"battery":40}"#);
    house.report("zigbee2mqtt/dryer", r#"{"state":"ON","power":850}"#);
    let questions = ["is there a leak under the sink", "is the sink battery flat", "how much power is the dryer using"];
    assert_eq!(
        questions.map(|question| house.reply_to(question)),
        ["Sink water leak is wet.", "Sink battery is 40%.", "Dryer power is 850 watts."]
    );
}
