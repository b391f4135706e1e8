//! The page: in a real Chromium, and through its API.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::*;
use sayso::settings::Settings;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::browser::Browser;
use crate::rig::*;
use crate::unit::*;

const PASSWORD: &str = "opén \"sesame\"";
const HOME: &str = "# My home.
[rooms.kitchen]
[rooms.living_room]

[devices.reading_lamp]
kind = 'light'
room = 'living_room'

[devices.workshop_plug]  # By the back wall.
kind = 'switch'
room = 'kitchen'

[devices.'Front Door']
kind = 'lock'
allow = ['unlock']

[devices.tims_fan]
kind = 'fan'
Names = [
    \"Tim's fan\",  # The old one.
]

[devices.toms_fan]
kind = 'fan'
names = \"Tom's fan\"

[devices.north_side]
kind = 'cover'
";

/// A unit that serves its page.
pub struct Served {
    unit: Unit,
    subscriber: Process,
    broker: Mosquitto,
    port: u16,
    token: String,
}

impl Served {
    pub fn start(keyword_file: &str) -> Self {
        let (broker, folder, port) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap(), free_port());
        let mut subscriber = broker.subscribe();
        std::fs::write(folder.path().join("home.toml"), keyword_file).unwrap();
        std::fs::write(folder.path().join("page-password"), format!("\u{FEFF}{PASSWORD}\r\n")).unwrap();
        let page = format!("[page]\nlisten = 'localhost:{port}'\npassword_file = 'page-password'");
        let tables = format!("url = '{}'\n{page}", broker.url());
        let mut unit =
            Unit::with(folder, "unit = 'test'\nroom = 'kitchen'", "input = 'stdin'\noutput = 'none'", &tables);
        subscriber.expect("sayso/test/status online");
        unit.process.await_line("the page is at");
        let mut served = Self { unit, subscriber, broker, port, token: String::new() };
        served.token = served.post("login", json!({ "password": PASSWORD })).1["token"].as_str().unwrap().to_owned();
        served
    }

    pub fn path(&self) -> PathBuf {
        self.unit.folder.path().join("home.toml")
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.path()).unwrap()
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> (u16, Value) {
        let url = format!("http://127.0.0.1:{}/api/{path}", self.port);
        let request = ureq::http::Request::builder().method(method).uri(url);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
        let mut response = agent.run(request.body(body).unwrap()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or_default())
    }

    fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let headers = [("Authorization", &*format!("Bearer {}", self.token)), ("Content-Type", "application/json")];
        self.send("POST", path, &headers, body.to_string())
    }

    fn get(&self, path: &str) -> Value {
        self.send("GET", path, &[("Authorization", &format!("Bearer {}", self.token))], String::new()).1
    }

    pub fn teach(&self, phrase: &str, means: Value) -> (u16, Value) {
        self.post("teach", json!({ "lesson": { "phrase": phrase, "means": means } }))
    }

    /// Says the wake phrase and a recording, and returns the result.
    fn say(&mut self, name: &str) -> Value {
        self.unit.hear(&[recording("wake"), recording(name), silence(2.0)].concat());
        self.subscriber.message("sayso/test/result")
    }

    fn browser(&self) -> Browser {
        let mut browser = Browser::start();
        browser.open(&format!("http://127.0.0.1:{}/", self.port));
        browser.log_in(PASSWORD);
        shows(&mut browser, "#health", "Connected to the broker");
        browser
    }
}

fn shows(browser: &mut Browser, selector: &str, text: &str) {
    browser.wait_for(&format!("$({selector:?}).checkVisibility() && $({selector:?}).textContent.includes({text:?})"));
}

/// Checks that nothing sticks out sideways on a phone or a desktop. Leaves screenshots in `target/tmp`.
fn look(browser: &mut Browser, name: &str) {
    for (screen, width, height, scheme) in [("phone", 360, 780, "dark"), ("desktop", 1100, 760, "light")] {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", metrics);
        let features = [json!({ "name": "prefers-color-scheme", "value": scheme })];
        browser.call("Emulation.setEmulatedMedia", json!({ "features": features }));
        let page = browser
            .evaluate("scrollTo(0, 0); [document.documentElement.scrollWidth, getComputedStyle($('body')).color]");
        assert!(page[0].as_u64().unwrap() <= width, "{name} on a {screen}: {page}");
        assert_eq!(page[1] == "rgb(27, 31, 36)", scheme == "light");
        let encoded = browser.call("Page.captureScreenshot", json!({}));
        let png = BASE64_STANDARD.decode(encoded["data"].as_str().unwrap()).unwrap();
        std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("page-{name}-{screen}.png")), png).unwrap();
    }
}

#[test]
fn an_unknown_name_is_explained_and_taught_and_then_reaches_the_broker() {
    let mut served = Served::start(HOME);
    let mut browser = served.browser();
    served.unit.hear(&[recording("talk"), silence(2.0)].concat());
    served.say("command");
    assert_eq!(served.say("compressor")["reason"], "unknown_name");
    shows(&mut browser, ".request .reason", "something that this home does not have");
    shows(&mut browser, ".request .word.unknown", "ompressor");
    shows(&mut browser, ".request", "ms after the last word");
    assert_eq!(browser.evaluate("$('#request-list').children.length"), 2, "talk is not shown");
    browser.click(".request summary");
    shows(&mut browser, ".picture svg", "unknown_name");
    look(&mut browser, "refused");

    browser.click(".request .teach");
    assert_eq!(browser.evaluate("$('#teach [name=phrase]').value"), "compressor");
    browser.evaluate(
        "[...$('#teach select').options].find((one) => one.text.startsWith('workshop plug')).selected = true",
    );
    look(&mut browser, "teach");
    browser.click("#teach .primary");
    shows(&mut browser, ".lesson", "Workshop plug off.");
    let plug = "kind = 'switch'\nroom = 'kitchen'\n";
    assert_eq!(served.text(), HOME.replace(plug, &format!("{plug}names = [\"workshop plug\", \"compressor\"]\n")));
    served.unit.process.expect("is reloaded");
    served.say("compressor");
    let command = served.subscriber.seen.iter().rfind(|line| line.contains(COMMAND)).unwrap();
    assert!(command.contains(r#""device":"workshop_plug""#) && command.contains(r#""operation":"off""#), "{command}");
    shows(&mut browser, ".request .commands", "workshop plug: turn off");
    look(&mut browser, "taught");

    // The refused request becomes a case, which holds only while the name does.
    browser.click("#request-list > :nth-child(2) .case");
    browser.click("#case .primary");
    shows(&mut browser, ".lesson", "cases.jsonl");
    let cases = served.path().with_file_name("cases.jsonl");
    let right = || results(sayso().args(["eval", "--json"]).arg(&cases)).pop().unwrap()["right"].as_f64();
    assert_eq!(right(), Some(100.0));
    browser.click(".lesson .undo");
    shows(&mut browser, ".lesson", "out of the keyword file again");
    assert_eq!((served.text().as_str(), right()), (HOME, Some(0.0)));

    let own = format!("\"http://127.0.0.1:{}/", served.port);
    assert!(browser.requests.iter().all(|url| url.starts_with(&own) || url.starts_with("\"data:")));
    assert_eq!(browser.faults, [""; 0]);
}

#[test]
fn the_home_is_shown_as_text_in_both_languages_and_a_tried_sentence_sends_nothing() {
    const MARKUP: &str = "<img src=x onerror=alert(1)> lamp";
    let lamp = format!("[devices.constructor]\nkind = 'light'\nnames = ['{MARKUP}']\nzigbee2mqtt = 'odd'");
    let mut served = Served::start(&format!("{HOME}{lamp}"));
    let mut browser = served.browser();
    browser.click("nav [href='#home']");
    shows(&mut browser, "#rooms", MARKUP);
    shows(&mut browser, "#rooms", "Guarded: unlock needs a yes");
    served.broker.publish("zigbee2mqtt/odd", r#"{"state": "ON", "brightness": 127}"#, false);
    shows(&mut browser, "#rooms", "on, brightness 50");
    browser.click("#warnings summary");
    shows(&mut browser, "#warnings", "“Tim's fan” and “Tom's fan” sound alike");

    for (sentence, want) in [("<b>kettle</b> on", "<b>kettle</b> on"), ("reading lamp on", "Would act")] {
        browser.type_in("#try input", sentence);
        browser.click("#try button");
        shows(&mut browser, "#tried", want);
        assert_eq!(browser.evaluate("document.querySelectorAll('img, #tried b').length"), 0);
    }
    served.unit.hear_each(&["timer"]);
    shows(&mut browser, "#timers", "Timer");
    look(&mut browser, "home");
    browser.type_in("#filter", "LIVING");
    assert_eq!(browser.evaluate("[...document.querySelectorAll('.room')].filter((one) => !one.hidden).length"), 1);

    browser.click("#language");
    shows(&mut browser, "#rooms", "受保护：开锁需要确认");
    look(&mut browser, "mandarin");
    browser.click("#logout");
    shows(&mut browser, "#login", "密码");
    assert_eq!(browser.faults, [""; 0]);
    assert_eq!(served.unit.commands(&mut served.subscriber), [""; 0]);
}

#[test]
fn nothing_is_told_or_changed_without_the_password_or_for_another_site() {
    let mut served = Served::start(HOME);
    let (json, bearer) = (("Content-Type", "application/json"), format!("Bearer {}", served.token));
    let (login, own) = (("Authorization", bearer.as_str()), format!("http://127.0.0.1:{}", served.port));
    let lesson = json!({ "lesson": { "phrase": "samovar", "means": { "device": "workshop_plug" } } }).to_string();
    for path in ["live", "home", "states", "warnings", "requests/1/picture"] {
        assert_eq!(served.send("GET", path, &[("Authorization", "Bearer ")], String::new()).0, 401, "{path}");
    }
    for path in ["teach", "undo", "try", "forget", "requests/1/case"] {
        assert_eq!(served.send("POST", path, &[json], lesson.clone()).0, 401, "{path}");
    }
    for (other, status) in [
        ([json, ("Origin", "http://other.example")], 403),
        ([json, ("Origin", "null")], 403),
        ([json, ("Sec-Fetch-Site", "same-site")], 403),
        ([("Content-Type", "text/plain"), ("Origin", &own)], 415),
    ] {
        assert_eq!(served.send("POST", "teach", &[login, other[0], other[1]], lesson.clone()).0, status, "{other:?}");
    }
    assert_eq!(served.post("try", json!({ "text": "x".repeat(20_000) })).0, 413);
    assert_eq!(served.text(), HOME);
    assert_eq!(served.send("POST", "teach", &[login, json, ("Origin", &own)], lesson).0, 200);

    let guesses: Vec<u16> = (0..20).map(|_| served.post("login", json!({ "password": "guess" })).0).collect();
    assert!(guesses[0] == 401 && guesses.contains(&429) && !guesses.contains(&200), "{guesses:?}");
    served.post("logout", json!({}));
    assert_eq!(served.get("live")["code"], "no_login");
    served.unit.process.catch_up();
    assert_eq!(served.unit.process.count("sesame") + served.unit.process.count(&served.token), 0);
}

#[test]
fn a_lesson_adds_only_a_name_or_a_word_and_keeps_the_rest_of_the_file() {
    let file = format!("\u{FEFF}{}", HOME.replace('\n', "\r\n"));
    let served = Served::start(&file);
    let refused = [
        ("north blind", json!({ "device": "north_side" }), "guard"),
        ("side gate", json!({ "device": "workshop_plug" }), "door"),
        ("kitchen", json!({ "room": "living_room" }), "taken"),
        ("shazam", json!({ "word": "unlock" }), "unknown"),
        ("shazam", json!({ "device": "nothing" }), "unknown"),
        ("don't zap", json!({ "word": "on" }), "taken"),
        ("not", json!({ "word": "filler" }), "name"),
        ("reading lamp", json!({ "word": "filler" }), "taken"),
        ("TIMS FAN", json!({ "device": "tims_fan" }), "taken"),
        ("off", json!({ "device": "tims_fan" }), "name"),
        (" ", json!({ "room": "kitchen" }), "name"),
    ];
    for (phrase, means, code) in refused {
        assert_eq!((&served.teach(phrase, means).1["code"], &served.text()), (&json!(code), &file), "{phrase}");
    }
    let lessons = [
        ("whirly", json!({ "device": "tims_fan" }), "whirly on", "tims_fan:on"),
        ("blower", json!({ "device": "toms_fan" }), "blower on", "toms_fan:on"),
        ("snug", json!({ "room": "living_room" }), "lights off in the snug", "reading_lamp:off"),
        ("zonk", json!({ "word": "off" }), "zonk the reading lamp", "reading_lamp:off"),
        ("hatch\"]\nallow = [\"open", json!({ "device": "north_side" }), "close the north side", "north_side:close"),
    ];
    let mut edits = Vec::new();
    for (phrase, means, text, want) in lessons {
        let teaching = json!({ "lesson": { "phrase": phrase, "means": means }, "sentence": { "text": text } });
        let (_, taught) = served.post("teach", teaching);
        assert_eq!(taught["now"]["shorthand"], json!([want]), "{taught}");
        edits.push(json!({ "edit": taught["edit"] }));
    }
    let text = served.text();
    assert!(["# My home.", "# By the back wall.", "# The old one."].iter().all(|comment| text.contains(comment)));
    assert!(text.starts_with('\u{FEFF}') && text.contains("# The old one.\r\n    \"whirly\",\r\n]"), "{text}");
    assert!(!text.replace("\r\n", "").contains('\n'), "{text}");
    let home = sayso::home::Home::load(&served.path()).unwrap();
    assert_eq!(home[home.find_device("north_side").unwrap()].allow, []);

    assert_eq!(served.post("undo", edits[0].clone()).1["code"], "changed");
    edits.iter().rev().for_each(|edit| assert_eq!(served.post("undo", edit.clone()).0, 200));
    assert_eq!(served.text(), file);
}

#[test]
fn no_edit_overwrites_the_users_own_or_goes_into_a_faulty_file() {
    let served = Served::start(HOME);
    let (plug, append) = (json!({ "device": "workshop_plug" }), |line| {
        std::fs::write(served.path(), served.text() + line).unwrap();
    });
    append("# Before.\n");
    let edit = served.teach("samovar", plug.clone()).1;
    append("# After.\n");
    assert_eq!(served.post("undo", json!({ "edit": edit["edit"] })).0, 409);
    assert!(["# Before.", "samovar", "# After."].iter().all(|part| served.text().contains(part)));

    assert_eq!([&edit["had_meaning"], &served.teach("lamp", plug.clone()).1["had_meaning"]], [false, true]);
    append("[devices.half\n");
    let broken = served.text();
    assert_eq!((&served.teach("urn", plug).1["code"], served.text()), (&json!("faulty"), broken));
}

#[test]
fn an_answer_is_saved_with_its_question_and_the_requests_can_be_forgotten() {
    let mut served = Served::start(HOME);
    served.unit.hear_each(&["unlock"]);
    assert_eq!(served.subscriber.message("sayso/test/result")["reason"], "confirm");
    assert_eq!(served.say("yes")["outcome"], "act");
    assert_eq!(served.post("requests/2/case", json!({ "want": ["front_door:purple"] })).1["code"], "command");
    assert_eq!(served.post("requests/2/case", json!({ "want": ["front_door:unlock"] })).0, 200);
    assert_eq!(served.post("requests/1/case", json!({ "want": ["ask"] })).0, 200);
    let tally =
        results(sayso().args(["eval", "--json"]).arg(served.path().with_file_name("cases.jsonl"))).pop().unwrap();
    assert_eq!((tally["cases"].as_f64(), tally["right"].as_f64()), (Some(2.0), Some(100.0)));
    served.post("forget", json!({}));
    assert_eq!(served.get("live")["requests"], json!([]));
}

#[test]
fn stalled_connections_are_closed_and_the_unit_goes_on_listening() {
    let mut served = Served::start(HOME);
    let mut stalled: Vec<_> = (0..70).map(|_| TcpStream::connect(("127.0.0.1", served.port)).unwrap()).collect();
    stalled.iter_mut().for_each(|socket| socket.write_all(b"GET / HT").unwrap());
    assert_eq!(served.say("command")["outcome"], "act");
    stalled[0].set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stalled[0].read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(served.get("live")["requests"][0]["shorthand"], json!(["reading_lamp:on"]));
}

#[test]
fn the_page_needs_a_password_and_a_port_that_is_taken_does_not_stop_the_unit() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), TempDir::new().unwrap());
    for (name, text) in [("home.toml", HOME), ("empty", "\n"), ("full", PASSWORD)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    for (keys, want) in [
        ("listen = '127.0.0.1:8099'", "needs a `password_file`"),
        ("password_file = 'empty'", "is empty"),
        ("password_file = 'lost'", "cannot read the password file"),
        ("password_file = 'full'\nlisten = '8099'", "an IP address and a port"),
    ] {
        let faults = Settings::parse(&folder.path().join("sayso.toml"), &format!("[page]\n{keys}")).unwrap_err();
        assert!(faults.to_string().contains(want), "{faults}");
    }
    let mut subscriber = broker.subscribe();
    let tables =
        format!("url = '{}'\n[page]\nlisten = '127.0.0.1:{}'\npassword_file = 'full'", broker.url(), broker.port);
    let mut unit = Unit::with(folder, "unit = 'test'", "input = 'stdin'\noutput = 'none'", &tables);
    unit.process.expect("cannot serve the page at");
    unit.hear(&lamp_command());
    assert_eq!(subscriber.message(COMMAND)["device"], "reading_lamp");
}
