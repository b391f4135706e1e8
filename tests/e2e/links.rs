//! Direct targets through a real broker, with typed sentences. The payloads follow the devices' own documentation.

use serde_json::{Value, json};

use crate::house::*;

#[test]
fn zigbee2mqtt_gets_its_messages_and_its_states_come_back() {
    let mut house = House::start(ZIGBEE_HOME, &[ZIGBEE_LIST]);
    assert_eq!(house.subscriber.count(r#"lamp/get {"state":"","brightness":""}"#), 1, "{:#?}", house.subscriber.seen);
    let lamp = |sentence, sent: &str, answer: &str| {
        let topic = "zigbee2mqtt/lounge/Ann's \"floor\" lamp";
        (sentence, format!("{topic}/set <- {sent}"), format!("{topic} -> {answer}"))
    };
    for (sentence, sent, answer) in [
        lamp("floor lamp brighter", r#"{"brightness_step_onoff":25}"#, r#"{"state":"ON","brightness":25}"#),
        lamp("floor lamp to half", r#"{"state":"ON","brightness":127}"#, r#"{"state":"ON","brightness":127}"#),
        lamp("floor lamp dimmer", r#"{"state":"ON","brightness":102}"#, r#"{"state":"ON","brightness":102}"#),
        lamp("floor lamp cool white", r#"{"state":"ON","color_temp":250}"#, r#"{"state":"ON","color_temp":250}"#),
        lamp(
            "floor lamp red",
            r##"{"state":"ON","color":{"hex":"#FF0000"}}"##,
            r#"{"state":"ON","color":{"x":0.7,"y":0.3}}"#,
        ),
        lamp("floor lamp", r#"{"state":"OFF"}"#, r#"{"state":"OFF"}"#),
        lamp("floor lamp dimmer", r#"{"state":"OFF"}"#, r#"{"state":"OFF"}"#),
        lamp("quick, floor lamp on", r#"{"state":"ON","transition":0}"#, r#"{"state":"ON"}"#),
    ] {
        house.check(&[(sentence, &sent, &answer)]);
    }
    house.check(&[
        ("fairy lights on", r#"shed/fairies/set <- {"state":"ON"}"#, r#"shed/fairies -> {"state":"ON"}"#),
        (
            "kettle on",
            r#"zigbee2mqtt/double socket/set <- {"state_l2":"ON"}"#,
            r#"zigbee2mqtt/double socket -> {"state_l1":"OFF","state_l2":"ON"}"#,
        ),
        (
            "open the blind",
            r#"zigbee2mqtt/blind/set <- {"state":"OPEN"}"#,
            r#"zigbee2mqtt/blind -> {"state":"OPEN","position":100}"#,
        ),
        ("blind to 30%", r#"zigbee2mqtt/blind/set <- {"position":30}"#, r#"zigbee2mqtt/blind -> {"position":90}"#),
        ("stop the blind", r#"zigbee2mqtt/blind/set <- {"state":"STOP"}"#, r#"zigbee2mqtt/blind -> {"position":80}"#),
        (
            "radiator to 20.5 degrees",
            r#"zigbee2mqtt/radiator/set <- {"current_heating_setpoint":20.5}"#,
            r#"zigbee2mqtt/radiator -> {"current_heating_setpoint":20.5}"#,
        ),
        (
            "radiator warmer",
            r#"zigbee2mqtt/radiator/set <- {"current_heating_setpoint":21.5}"#,
            r#"zigbee2mqtt/radiator -> {"current_heating_setpoint":21.5}"#,
        ),
        (
            "radiator off",
            r#"zigbee2mqtt/radiator/set <- {"system_mode":"off"}"#,
            r#"zigbee2mqtt/radiator -> {"system_mode":"off"}"#,
        ),
        (
            "fan on",
            r#"zigbee2mqtt/ceiling fan/set <- {"fan_state":"ON"}"#,
            r#"zigbee2mqtt/ceiling fan -> {"fan_state":"ON","fan_mode":"low"}"#,
        ),
        (
            "fan faster",
            r#"zigbee2mqtt/ceiling fan/set <- {"fan_mode":"medium"}"#,
            r#"zigbee2mqtt/ceiling fan -> {"fan_mode":"medium"}"#,
        ),
        (
            "lock the back door",
            r#"zigbee2mqtt/back door/set <- {"state":"LOCK"}"#,
            r#"zigbee2mqtt/back door -> {"state":"LOCK","lock_state":"locked"}"#,
        ),
    ]);
    house.report("zigbee2mqtt/window", r#"{"contact":false}"#);
    house.report("zigbee2mqtt/weather", r#"{"temperature":27.34,"humidity":44.72}"#);
    assert_eq!(house.reply_to("is the window open"), "Window is open.");
    assert_eq!(house.reply_to("check the thermometer"), "Thermometer is 27.3 degrees.");
}

#[test]
fn a_silent_wrong_or_unavailable_device_is_never_told_as_done() {
    let mut house = House::start(ZIGBEE_HOME, &[("zigbee2mqtt/blind", r#"{"state":"OPEN","position":100}"#)]);
    house.say("open the blind, and turn on the kettle and the fan");
    house.subscriber.expect("ceiling fan/set");
    house.broker.publish("zigbee2mqtt/double socket", r#"{"state_l1":"ON","state_l2":"OFF"}"#, false);
    house.broker.publish("zigbee2mqtt/ceiling fan", r#"{"state":"ON"}"#, false);
    let result = house.result();
    assert_eq!((&result["outcome"], &result["reason"]), (&json!("fail"), &json!("timeout")));
    assert_eq!(result["reply"], "Fan on. I sent that, but got no confirmation from blind and kettle.");

    for (topic, gone, back) in [
        ("zigbee2mqtt/blind/availability", r#"{"state":"offline"}"#, r#"{"state":"online"}"#),
        ("zigbee2mqtt/bridge/state", "offline", "online"),
    ] {
        house.report(topic, gone);
        assert_eq!(house.reply_to("close the blind"), "I can't reach blind.");
        house.broker.publish(topic, back, false);
        house.subscriber.expect("zigbee2mqtt/blind/get");
        assert_eq!(house.reply_to("is the blind open"), "I don't know the state of blind.");
    }
    assert_eq!(house.subscriber.count("CLOSE"), 0);
}

#[test]
fn a_report_that_shows_no_change_confirms_nothing() {
    let home = format!("{ZIGBEE_HOME}curtains = {{ kind = 'cover', class = 'curtain', tasmota = 'rail' }}");
    let mut house = House::start(&home, &[ZIGBEE_LIST]);
    let reports = [
        ("zigbee2mqtt/lounge/Ann's \"floor\" lamp", r#"{"state":"ON","color_temp":270}"#),
        ("shed/fairies", r#"{"state":"ON","color":{"x":0.7,"y":0.3}}"#),
        ("zigbee2mqtt/back door", r#"{"state":"LOCK","lock_state":"unlocked"}"#),
        ("stat/rail/RESULT", r#"{"Shutter1":{"Position":10,"Direction":0,"Target":10}}"#),
    ];
    reports.iter().for_each(|(topic, payload)| house.report(topic, payload));
    house.say("set the floor lamp to warm white, make the fairy lights blue, lock the back door and open the curtains");
    house.subscriber.expect("cmnd/rail/ShutterOpen1");
    reports.iter().for_each(|(topic, payload)| house.report(topic, payload));
    let result = house.result();
    let statuses: Vec<&Value> =
        result["commands"].as_array().unwrap().iter().map(|command| &command["status"]).collect();
    assert_eq!(statuses, ["unconfirmed"; 4]);
}

#[test]
fn tasmota_gets_its_messages_and_its_states_come_back() {
    let home = r#"[devices]
        strip = { kind = "light", tasmota = "strip" }
        pump = { kind = "switch", tasmota = { topic = "4ch", index = 2 } }
        shutter = { kind = "cover", class = "blind", tasmota = { topic = "roller", full_topic = "%topic%/%prefix%/" } }
        ceiling_fan = { kind = "fan", tasmota = "ifan" }
        desk_fan = { kind = "fan", tasmota = "plug" }
        thermometer = { kind = "sensor", class = "temperature", tasmota = "th16" }"#;
    let mut house = House::start(home, &[("tele/strip/LWT", "Online")]);
    assert_eq!((house.subscriber.count("cmnd/strip/State "), house.subscriber.count("cmnd/th16/Status 10")), (1, 1));
    house.report("stat/ifan/RESULT", r#"{"POWER1":"ON","FanSpeed":0}"#);
    house.check(&[
        ("strip on", "cmnd/strip/POWER <- ON", r#"stat/strip/RESULT -> {"POWER":"ON"}"#),
        ("strip brighter", "cmnd/strip/Dimmer <- +", r#"stat/strip/RESULT -> {"POWER":"ON","Dimmer":45}"#),
        ("strip dimmer by 20%", "cmnd/strip/Dimmer <- 25", r#"stat/strip/RESULT -> {"POWER":"ON","Dimmer":25}"#),
        ("strip warm white", "cmnd/strip/CT <- 370", r#"stat/strip/RESULT -> {"POWER":"ON","Dimmer":25,"CT":370}"#),
        ("strip blue", "cmnd/strip/Color2 <- 0,0,255", r#"stat/strip/RESULT -> {"POWER":"ON","Color":"000040"}"#),
        ("pump on", "cmnd/4ch/POWER2 <- ON", "stat/4ch/POWER2 -> ON"),
        ("pump", "cmnd/4ch/POWER2 <- OFF", r#"stat/4ch/RESULT -> {"POWER2":"OFF"}"#),
        (
            "open the shutter",
            "roller/cmnd/ShutterOpen1 <- ",
            r#"roller/stat/RESULT -> {"Shutter1":{"Position":0,"Direction":1,"Target":100}}"#,
        ),
        (
            "shutter to 40%",
            "roller/cmnd/ShutterPosition1 <- 40",
            r#"roller/stat/RESULT -> {"Shutter1":{"Position":7,"Direction":1,"Target":40}}"#,
        ),
        ("ceiling fan on", "cmnd/ifan/FanSpeed <- 1", r#"stat/ifan/RESULT -> {"FanSpeed":1}"#),
        ("ceiling fan faster", "cmnd/ifan/FanSpeed <- 2", r#"stat/ifan/RESULT -> {"FanSpeed":2}"#),
        ("desk fan on", "cmnd/plug/POWER <- ON", r#"stat/plug/RESULT -> {"POWER":"ON"}"#),
    ]);
    house.report(
        "tele/th16/SENSOR",
        r#"{"ESP32":{"Temperature":120},"AM2301":{"Temperature":68.0,"Humidity":50},"TempUnit":"F"}"#,
    );
    assert_eq!(house.reply_to("what is the temperature"), "Thermometer is 20 degrees.");
    house.report("tele/strip/LWT", "Offline");
    assert_eq!(house.reply_to("strip off"), "I can't reach strip.");
}

#[test]
fn own_topics_keep_values_as_text_and_claim_no_more_than_they_show() {
    let home = r#"
        [kinds.brewer.attributes.size]
        values = { '12" {value}' = ["large"] }
        [kinds.brewer.attributes.roast]
        values = { 'x": "y' = ["dark roast"] }
        [devices.brewer]
        kind = "brewer"
        mqtt.topic = "brewer/do"
        mqtt.attributes.size.payload = '{"size": "{value}"}'
        mqtt.attributes.roast.payload = '{"roast": {value}}'
        [devices.lamp]
        kind = "light"
        [devices.lamp.mqtt]
        topic = "lamp/set"
        payloads = { on = "1", off = "0" }
        state_topic = "lamp"
        state_key = "relay.power"
        availability_topic = "lamp/alive"
        attributes.brightness = { topic = "lamp/level", scale = [0, 255], state_key = "level" }"#;
    let mut house = House::start(home, &[]);
    assert_eq!(house.reply_to("lamp brighter"), "I don't know the present level of lamp. Please give me a number.");
    house.check(&[
        ("lamp on", "lamp/set <- 1", r#"lamp -> {"relay":{"power":1},"level":51}"#),
        ("lamp brighter", "lamp/level <- 77", r#"lamp -> {"level":77}"#),
    ]);
    assert_eq!(house.reply_to("lamp red"), "That doesn't work with lamp.");
    house.report("lamp/alive", "offline");
    assert_eq!(house.reply_to("lamp off"), "I can't reach lamp.");

    house.say("brewer large dark roast");
    assert_eq!(house.subscriber.message("brewer/do"), json!({ "size": "12\" {value}" }));
    assert_eq!(house.subscriber.message("brewer/do"), json!({ "roast": "x\": \"y" }));
    let result = house.result();
    assert_eq!(
        (&result["commands"][0]["status"], &result["reply"]),
        (&json!("sent"), &json!("I sent that to brewer."))
    );
}

#[test]
fn the_blueprint_gets_no_go_for_a_call_that_has_been_given_up() {
    let mut house = House::start("devices.lamp = { kind = 'light', entity = 'light.lamp' }", &[]);
    house.say("lamp on");
    let call = house.subscriber.message("sayso/test/call");
    assert_eq!(house.result()["commands"][0]["status"], "no_answer");
    house.report(
        "sayso/test/ack",
        &json!({ "id": call["id"], "status": "ready", "token": "t1", "refused": {} }).to_string(),
    );
    assert_eq!(house.subscriber.count("sayso/test/go"), 0);
}

#[test]
fn malformed_and_huge_messages_change_nothing() {
    let home = format!(
        "{ZIGBEE_HOME}plug = {{ kind = 'switch', tasmota = 'plug' }}\nhob = {{ kind = 'switch', entity = 'switch.hob' }}"
    );
    let mut house = House::start(&home, &[("sayso/home-assistant/states", r#"{"switch.hob":{"state":"on"}}"#)]);
    let topics = [
        "zigbee2mqtt/blind",
        ZIGBEE_LIST.0,
        "stat/plug/RESULT",
        "sayso/home-assistant/states",
        "sayso/test/ack",
        "sayso/x/claim",
        "sayso/test/mute/set",
    ];
    let deep = "[".repeat(100_000);
    for payload in
        [&b"\xff\xfe\0"[..], b"{", b"[1,2]", b"null", br#"{"position":1e999,"ids":7,"switch.hob":3}"#, deep.as_bytes()]
    {
        topics.iter().for_each(|topic| house.broker.publish(topic, payload, false));
    }
    house.broker.publish("zigbee2mqtt/blind", vec![b'7'; 20 << 20], false);
    house.report("zigbee2mqtt/window", r#"{"contact":true}"#);
    assert_eq!(house.reply_to("is the window open"), "Window is closed.");
    assert_eq!(house.reply_to("is the hob on"), "I don't know the state of hob.");
    assert_eq!(house.subscriber.count(" sayso/test/status "), 1, "the connection held");
}

#[test]
fn tasmota_is_read_and_commanded_by_its_own_settings() {
    let home = r#"[devices]
        shutter = { kind = "cover", class = "blind", tasmota = { topic = "roller", index = 2 } }
        glow = { kind = "light", tasmota = { topic = "bulb", index = 1 } }
        desk_lamp = { kind = "light", tasmota = { topic = "bulb", index = 2 } }
        pump = { kind = "switch", tasmota = "plug" }
        window = { kind = "sensor", class = "window", tasmota = "contact" }"#;
    let mut house = House::start(home, &[]);
    assert_eq!(
        (house.subscriber.count("cmnd/roller/Status 13"), house.subscriber.count("cmnd/plug/StateText")),
        (1, 2)
    );

    // ShutterInvert.
    house.report("stat/roller/STATUS13", r#"{"StatusSHT":{"SHT0":{"Opt":"0000"},"SHT1":{"Opt":"0001"}}}"#);
    house.report("stat/roller/STATUS10", r#"{"StatusSNS":{"Shutter2":{"Position":100,"Direction":0,"Target":100}}}"#);
    assert_eq!(house.reply_to("is the shutter open"), "Shutter is closed.");
    let opening = r#"stat/roller/SHUTTER -> {"Shutter2":{"Position":100,"Direction":1,"Target":70}}"#;
    house.check(&[("shutter to 30%", "cmnd/roller/ShutterPosition2 <- 70", opening)]);

    // SetOption37, with the answers on the topics of SetOption4.
    let halves = |colors, whites| format!(r#"{{"POWER1":"ON","Dimmer1":{colors},"POWER2":"ON","Dimmer2":{whites}}}"#);
    house.report("stat/bulb/STATE", &halves(10, 60));
    house.check(&[
        ("desk lamp brighter", "cmnd/bulb/Dimmer2 <- 70", &format!("stat/bulb/DIMMER -> {}", halves(10, 70))),
        ("glow brighter", "cmnd/bulb/Dimmer1 <- 20", &format!("stat/bulb/DIMMER -> {}", halves(20, 70))),
    ]);
    assert_eq!(house.reply_to("make the desk lamp red"), "That doesn't work with desk lamp.");

    // StateText and SetOption114.
    house.report("stat/plug/RESULT", r#"{"StateText2":"AN"}"#);
    house.check(&[("pump on", "cmnd/plug/POWER <- ON", r#"stat/plug/RESULT -> {"POWER":"AN"}"#)]);
    house.report("stat/contact/RESULT", r#"{"Switch1":{"Action":"ON"}}"#);
    assert_eq!(house.reply_to("is the window open"), "Window is open.");
}

#[test]
fn a_change_on_a_lamp_that_is_off_is_told_as_what_it_came_to() {
    let mut house = House::start("devices.lamp = { kind = 'light', zigbee2mqtt = 'lamp' }", &[]);
    let (off, dim) = (r#"{"state":"OFF","brightness":25}"#, r#"{"state":"ON","brightness":25}"#);
    let unconfirmed = "I sent that, but got no confirmation from lamp.";
    for (sentence, answer, reply) in
        [("lamp brighter", dim, "Lamp at 10%."), ("lamp dimmer", off, "Lamp off."), ("lamp brighter", off, unconfirmed)]
    {
        house.report("zigbee2mqtt/lamp", off);
        house.say(sentence);
        house.subscriber.expect("zigbee2mqtt/lamp/set");
        house.broker.publish("zigbee2mqtt/lamp", answer, false);
        assert_eq!(house.result()["reply"], reply);
    }
}

#[test]
fn one_light_that_fails_in_a_shared_call_is_the_only_one_told_as_failed() {
    let home =
        "[devices]\nlamp = { kind = 'light', entity = 'light.a' }\npendant = { kind = 'light', entity = 'light.b' }";
    let mut house = House::start(home, &[]);
    house.say("all lights off");
    let id = house.subscriber.message("sayso/test/call")["id"].clone();
    house.report("sayso/test/ack", &json!({ "id": id, "status": "ready", "token": "t1", "refused": {} }).to_string());
    house.report("sayso/home-assistant/states", r#"{"light.a":{"state":"off"},"light.b":{"state":"on"}}"#);
    house.broker.publish("sayso/test/ack", json!({ "id": id, "status": "failed" }).to_string(), false);
    assert_eq!(house.result()["reply"], "Lamp off. Home Assistant reported an error with pendant.");
}
