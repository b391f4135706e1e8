//! Mutation fuzzers for the parsers of this project. `make fuzz` runs them for longer, from a new seed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use fastrand::Rng;
use sayso::home::{Home, States};
use sayso::listener::TypedDialogue;
use sayso::satellites::Frame;
use sayso::speech::whisper::{Archive, Whisper};
use serde_json::{Value, json};

use crate::house::*;
use crate::rig::*;

/// What takes the place of a word or a value.
const EXTREMES: [&str; 20] = [
    "0",
    "1",
    "-1",
    "0.0",
    "1e308",
    "-1e308",
    "nan",
    "inf",
    "4294967295",
    "9223372036854775807",
    "99999",
    "\"\"",
    "[]",
    "{}",
    "null",
    "true",
    "[0, 0]",
    "[9, 1]",
    "\u{200d}",
    "İß万",
];

struct Fuzzer {
    rng: Rng,
    scale: usize,
}

impl Fuzzer {
    fn new() -> Self {
        match std::env::var("SAYSO_FUZZ_SCALE") {
            Ok(scale) => Self { rng: Rng::new(), scale: scale.parse().unwrap() },
            Err(_) => Self { rng: Rng::with_seed(7), scale: 1 },
        }
    }

    /// One of the seeds, with a few of its words, numbers or marks dropped, repeated or replaced.
    fn mutant(&mut self, seeds: &[String]) -> String {
        fn tokens(text: &str) -> Vec<&[u8]> {
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
            text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b) || b & 0xC0 == 0x80).collect()
        }
        let rng = &mut self.rng;
        let [mut mutant, donor] = [(); 2].map(|()| tokens(&seeds[rng.usize(..seeds.len())]));
        for _ in 0..rng.usize(1..4) {
            let numbers = (0..mutant.len()).filter(|at| mutant[*at][0].is_ascii_digit()).collect::<Vec<_>>();
            let (at, other) = (rng.usize(..mutant.len()), rng.usize(..donor.len()));
            let extreme = EXTREMES[rng.usize(..EXTREMES.len())].as_bytes();
            match rng.u8(..6) {
                0 if mutant.len() > 1 => drop(mutant.remove(at)),
                1 => drop(mutant.splice(at..at, donor[other..].iter().copied().take(rng.usize(1..12)))),
                2 => mutant[at] = donor[other],
                _ => mutant[rng.choice(numbers).filter(|_| rng.u8(..4) > 0).unwrap_or(at)] = extreme,
            }
        }
        String::from_utf8(mutant.concat()).unwrap()
    }

    /// `test` says whether it got past the parser, which some of the mutants must.
    fn run(&mut self, cases: usize, seeds: &[String], mut test: impl FnMut(&str) -> bool) {
        let cases = cases * self.scale;
        let passes = |_: &usize| {
            let mutant = self.mutant(seeds);
            catch_unwind(AssertUnwindSafe(|| test(&mutant))).unwrap_or_else(|_| panic!("on this input:\n{mutant}"))
        };
        let passed = (0..cases).filter(passes).count();
        assert!(passed > cases / 200, "only {passed} of {cases} got past the parser");
    }
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_project(path)).unwrap()
}

#[test]
fn sentences() {
    for language in ["en", "zh"] {
        let cases = read(&format!("tests/sentences/house-{language}.jsonl"));
        let said = |line| serde_json::from_str::<Value>(line).unwrap()["say"][0].as_str().unwrap().to_owned();
        let seeds: Vec<String> = cases.lines().map(said).filter(|seed| !seed.is_empty()).collect();
        let home = Arc::new(Home::load(&in_project(&format!("tests/sentences/house-{language}.toml"))).unwrap());
        let mut reader = TypedDialogue::new(Arc::clone(&home));
        Fuzzer::new().run(10_000, &seeds, |sentence| {
            !reader.read(sentence, home.find_room("kitchen"), &States::default()).commands.is_empty()
        });
    }
}

#[test]
fn wyoming_frames() {
    let frames = [
        crate::wyoming::chunk(&[0.0; 8]),
        Frame::new("transcript", json!({ "text": "开灯", "context": { "satellite_id": "assist_satellite.a" } })),
    ];
    let mut seeds: Vec<String> =
        frames.iter().map(|frame| String::from_utf8(frame.encode().repeat(2)).unwrap()).collect();
    seeds.push(
        "{\"type\": \"ping\", \"data\": {\"text\": [1]}, \"data_length\": 2, \"payload_length\": 1}\n{}x".to_owned(),
    );
    // The same frames, or the same fault, however the bytes are cut up.
    let parse = |bytes: &[u8], piece: usize| {
        let (mut buffer, mut frames) = (bytes::BytesMut::new(), Vec::new());
        let fault = bytes.chunks(piece).try_for_each(|piece| {
            buffer.extend_from_slice(piece);
            std::iter::from_fn(|| Frame::take(&mut buffer).transpose())
                .try_for_each(|frame| frame.map(|one| frames.push(one)))
        });
        (frames, fault.map_err(|fault| fault.to_string()))
    };
    let mut random = Rng::with_seed(1);
    Fuzzer::new().run(50_000, &seeds, |text| {
        let mut bytes = text.as_bytes().to_vec();
        bytes.iter_mut().for_each(|byte| *byte = if random.usize(..1000) == 0 { random.u8(..) } else { *byte });
        let whole = parse(&bytes, usize::MAX);
        assert_eq!(parse(&bytes, random.usize(1..40)), whole);
        whole.0.iter().for_each(|frame| assert_eq!(parse(&frame.encode(), 64).0[0].payload, frame.payload));
        !whole.0.is_empty()
    });
}

#[test]
fn numbers() {
    for language in ["en", "zh"] {
        let (home, mut fuzzer) = (Home::example(language), Fuzzer::new());
        let numbers = &home.language.numbers;
        let words: Vec<&str> = numbers.words().map(String::as_str).chain(EXTREMES).chain(["1.2.3", "."]).collect();
        for _ in 0..20_000 * fuzzer.scale {
            let few: Vec<&str> = (0..fuzzer.rng.usize(1..5)).map(|_| words[fuzzer.rng.usize(..words.len())]).collect();
            let units: Vec<&str> = few.iter().copied().cycle().take(1 << fuzzer.rng.usize(..8)).collect();
            for (length, value) in numbers.read(&units) {
                assert!((1..=units.len()).contains(&length) && value.is_finite(), "{units:?}: {value}");
            }
        }
    }
}

#[test]
fn keyword_file() {
    let mut seeds = vec![ZIGBEE_HOME.to_owned(), read("keywords/examples/home-en.toml")];
    seeds.extend(["docs/keyword-file.md", "docs/devices.md"].iter().flat_map(|page| examples(&read(page), "toml")));
    Fuzzer::new().run(1000, &seeds, |text| {
        let Ok(home) = Home::parse("home.toml".as_ref(), text).map(Arc::new) else { return false };
        let mut reader = TypedDialogue::new(Arc::clone(&home));
        for name in home.devices().map(|id| &home[id].names[0]) {
            for deed in ["on", "up", "to half", "to 21"] {
                reader.read(&format!("{name} {deed}"), None, &States::default());
            }
        }
        true
    });
}

/// The checksums are made right again, so that the mutants reach the code behind them.
#[test]
fn model_cache() {
    let (folder, caches) = (crate::model::toy_folder(), tempfile::tempdir().unwrap());
    assert!(sayso().arg("model").arg(folder.path()).env("SAYSO_CACHE", caches.path()).status().unwrap().success());
    let path = std::fs::read_dir(&caches).unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&path).unwrap();
    let (rest, footer) = whole.split_at(whole.len() - 16);
    let (body, index) = rest.split_at(rest.len() - u32::from_le_bytes(footer[..4].try_into().unwrap()) as usize);
    let index: Value = serde_json::from_slice(index).unwrap();
    let [offset, length] = ["offset", "length"].map(|key| index["shape"][key].as_u64().unwrap() as usize);
    let shape = String::from_utf8(body[offset..][..length].to_vec()).unwrap();

    let grammar = sayso::recognition::Grammar::of_home(&Home::example("en"));
    let loads = |shape: &str, index: &str| {
        let tail = [(index.len() as u32).to_le_bytes(), crc32fast::hash(index.as_bytes()).to_le_bytes()].concat();
        std::fs::write(&path, [body, shape.as_bytes(), index.as_bytes(), &tail, &footer[8..]].concat()).unwrap();
        let whisper = Archive::open(&path).and_then(|archive| Whisper::load(archive, "en", &[]));
        let Ok(mut whisper) = whisper else { return false };
        whisper.listen(&[0.1; 4000]);
        whisper.rescore(&[" Lamp on".to_owned()]);
        whisper.transcribe(&grammar);
        true
    };
    assert!(loads("", &index.to_string()));
    // Nearly any change to the index is damage, so the few that load are not counted.
    let (mut fuzzer, seeds) = (Fuzzer::new(), [index.to_string()]);
    for _ in 0..300 * fuzzer.scale {
        loads("", &fuzzer.mutant(&seeds));
    }
    Fuzzer::new().run(2000, &[shape], |shape| {
        let (mut index, crc) = (index.clone(), crc32fast::hash(shape.as_bytes()));
        index["shape"] = serde_json::json!({ "offset": body.len(), "length": shape.len(), "crc": crc });
        loads(shape, &index.to_string())
    });
}

#[test]
fn incoming_messages() {
    let more = "plug = { kind = 'light', tasmota = 'plug' }\nhob = { kind = 'climate', entity = 'climate.hob' }";
    let mut house = House::start(&format!("{ZIGBEE_HOME}{more}"), &[("sayso/peer/status", "online")]);
    let imprint = serde_json::json!("0123456789abcdef".repeat(60));
    let claim = format!(
        r#"{{"ids":["a"],"stage":"heard","snr":21.5,"sound":{{"imprint":{imprint},"age_ms":200,"wake":"computer"}}}}"#
    );
    let seeds = [
        ZIGBEE_LIST,
        (
            "zigbee2mqtt/lounge/Ann's \"floor\" lamp",
            r#"{"state":"ON","brightness":127,"color_temp":250,"color":{"x":0.7,"y":0.3}}"#,
        ),
        ("zigbee2mqtt/radiator", r#"{"system_mode":"heat","occupied_heating_setpoint":20.5,"local_temperature":19}"#),
        ("zigbee2mqtt/blind", r#"{"state":"OPEN","position":100}"#),
        ("stat/plug/RESULT", r#"{"POWER":"ON","Dimmer":40,"CT":153,"HSBColor":"0,100,40"}"#),
        (
            "sayso/home-assistant/states",
            r#"{"climate.hob":{"state":"heat","temperature":21,"current_temperature":19}}"#,
        ),
        ("sayso/test/ack", r#"{"id":"test-1-0","status":"ready","token":"t","time":1798749393.5}"#),
        ("sayso/peer/claim", &claim),
    ];
    let (client, mut connection) =
        rumqttc::Client::new(rumqttc::MqttOptions::new("fuzz", "127.0.0.1", house.broker.port), 9);
    std::thread::spawn(move || connection.iter().take_while(Result::is_ok).count());
    for (topic, seed) in seeds {
        let seed = serde_json::from_str::<Value>(seed).unwrap().to_string();
        let (mut fuzzer, mut sent) = (Fuzzer::new(), 0);
        fuzzer.run(300, &[seed], |payload| {
            client.publish(topic, rumqttc::QoS::AtMostOnce, false, payload).unwrap();
            sent += 1;
            // The broker drops messages for a client that is far behind, so the unit has to answer now and then.
            if sent % 50 == 0 {
                client.publish("sayso/test/mute/set", rumqttc::QoS::AtMostOnce, false, "OFF").unwrap();
                house.subscriber.expect("sayso/test/mute OFF");
            }
            serde_json::from_str::<Value>(payload).is_ok()
        });
    }
    house.report("zigbee2mqtt/window", r#"{"contact":true}"#);
    assert_eq!(house.reply_to("is the window open"), "Window is closed.");
    assert_eq!(house.subscriber.count(" sayso/test/status "), 1, "the connection held");
}
