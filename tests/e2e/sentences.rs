//! The sentence tables, through `sayso eval`, and the rules that a table cannot show.

use std::sync::Arc;

use sayso::decide::{Context, Decider, Outcome, Reason};
use sayso::home::{Home, States};
use sayso::listener::TypedDialogue;
use sayso::parse::Parse;
use sayso::schedule::Clock;
use sayso::spotting::Spotter;
use serde_json::json;

use crate::rig::*;

#[test]
fn no_sentence_acts_wrongly_and_nearly_all_are_right() {
    let tables = [
        ("house-en", 100.0),
        ("house-zh", 100.0),
        ("rules", 100.0),
        ("cottage-en", 98.0),
        ("loft-en", 98.0),
        ("bungalow-en", 98.0),
        ("villa-zh", 98.0),
        ("flat-zh", 98.0),
        ("courtyard-zh", 98.0),
        ("wrong-actions", 95.0),
        ("provoking", 89.0),
        ("family", 90.0),
        ("timers-en", 97.0),
        ("timers-zh", 97.0),
        ("reports/reports", 90.0),
    ];
    let paths = tables.map(|(name, _)| in_project(&format!("tests/sentences/{name}.jsonl")));
    let figures = results(sayso().args(["eval", "--json"]).args(&paths));
    let misses = String::from_utf8(sayso().arg("eval").args(&paths).output().unwrap().stdout).unwrap();
    assert_eq!(figures.len(), tables.len());
    assert!(
        figures
            .iter()
            .zip(tables)
            .all(|(got, (_, least))| got["wrong"] == 0.0 && got["right"].as_f64().unwrap() >= least),
        "{misses}"
    );
}

#[test]
fn eval_counts_misses_wrong_actions_and_keywords() {
    let folder = tempfile::tempdir().unwrap();
    let cases = folder.path().join("cases.jsonl");
    let recording = in_project("tests/audio/command.ogg");
    let rows = [
        json!({"say": "kettle on", "want": ["kettle:on"]}),
        json!({"say": "kettle on", "want": ["kettle:off"]}),
        json!({"say": "kettle", "want": ["kettle:on"]}),
        json!({"file": recording, "say": ["turn on the reading lamp"], "want": ["reading_lamp:on"]}),
    ];
    std::fs::write(&cases, format!("\u{FEFF}{}\r\n\r\n", rows.map(|row| row.to_string()).join("\r\n"))).unwrap();
    let eval = || {
        let mut command = sayso();
        command.args(["eval", "--json", "--home"]).arg(example_home()).arg(folder.path());
        command
    };
    let figures = results(&mut eval()).remove(0);
    assert_eq!(
        ["right", "wrong", "detection", "false_alarm"].map(|name| figures[name].as_f64().unwrap()),
        [50.0, 25.0, 62.5, 16.67]
    );
    std::fs::write(&cases, "{\"say\": \"a\", \"want\": \"ask\"}\n{\"say\": \"a\", \"want\": \"maybe\"}").unwrap();
    assert!(failure(&mut eval()).contains("cases.jsonl:2: `want` must be"));
}

#[test]
fn a_result_has_the_documented_shape_and_helpful_replies() {
    let turns = [
        "dim the ceiling light to thirty percent",
        "lights on in the pantry",
        "is the front door locked?",
        "TV louder",
        "thermostat to 40",
        "reading lamp warm white",
    ];
    let states = ["--state", "kitchen_ceiling=on", "--state", "front_door=locked"];
    let parsed = results(
        sayso()
            .args(["parse", "--json", "--room", "kitchen"])
            .args(states)
            .arg("--home")
            .arg(example_home())
            .args(turns),
    );
    let command = json!({"device": "kitchen_ceiling", "position": "kitchen", "attribute": "brightness", "state": "on", "operation": "set", "value": 30});
    assert_eq!(parsed[0]["commands"], json!([command]));
    assert_eq!(parsed[0]["words"][2]["concept"], "device");
    let replies: Vec<_> = parsed.iter().map(|result| result["reply"].as_str().unwrap()).collect();
    assert_eq!(
        replies[..3],
        ["Kitchen ceiling light at 30%.", "I don't know a room called pantry.", "Front door is locked."]
    );
    assert_eq!(replies[4], "The temperature must be from 10 to 26.");
    assert_eq!((&parsed[3]["commands"][0]["step"], &parsed[5]["commands"][0]["kelvin"]), (&json!(5), &json!(2700)));
}

#[test]
fn follow_ups_and_answers_lapse_and_only_answers_need_no_wake_phrase() {
    let home = Arc::new(Home::example("en"));
    let rows = [
        ("kettle on", "turn it off", 29.0, true, Some(Outcome::Act)),
        ("kettle on", "turn it off", 31.0, true, Some(Outcome::Ask)),
        ("kettle on", "turn it off", 1.0, false, None),
        ("ceiling light on", "the bedroom one", 7.0, false, Some(Outcome::Act)),
        ("ceiling light on", "the bedroom one", 9.0, false, None),
        ("ceiling light on", "kettle on", 1.0, false, None),
        ("ceiling light on", "the bedroom is a mess", 1.0, false, None),
        ("ceiling light on", "never mind", 1.0, false, Some(Outcome::Ignore)),
        ("unlock the front door", "yes", 1.0, false, Some(Outcome::Ignore)),
        ("unlock the front door", "yes", 1.0, true, Some(Outcome::Act)),
        ("unlock the front door", "yes, and the weather", 1.0, true, Some(Outcome::Ignore)),
    ];
    let (spotter, states, now) = (Spotter::new(home.clone()), States::default(), Clock::default().now());
    for (first, second, gap, woke, want) in rows {
        let mut decider = Decider::new(home.clone());
        let at = |time, woke| Context {
            room: home.find_room("hall"),
            states: &states,
            began: time,
            ended: time,
            woke,
            is_verbatim: true,
            now: &now,
        };
        decider.decide(&Parse::new(&home, &spotter.spot_text(first).keywords), true, at(0.0, true));
        assert_eq!(
            decider
                .decide(&Parse::new(&home, &spotter.spot_text(second).keywords), true, at(gap, woke))
                .map(|decision| decision.outcome),
            want,
            "{first}, {second}, {gap} s"
        );
    }
}

#[test]
fn a_confirmation_prompt_holds_neither_a_yes_nor_the_wake_phrase() {
    use sayso::language::Role;
    for (language, order) in [("en", "unlock the front door"), ("zh", "大门解锁")] {
        let home = Arc::new(Home::example(language));
        let prompt = TypedDialogue::new(home.clone()).read(order, None, &States::default());
        assert_eq!(prompt.reason, Some(Reason::Confirm));
        let words = home.language.fold(&prompt.reply);
        for (_, entry) in home.lexicon.entries().filter(|(_, entry)| entry.roles.any(&[Role::Yes, Role::Wake])) {
            assert!(
                !words.windows(entry.units.len()).any(|run| run == entry.units),
                "{:?} is in {}",
                entry.units,
                prompt.reply
            );
        }
    }
}

#[test]
fn a_sentence_past_the_limit_is_refused() {
    let mut reader = TypedDialogue::new(Arc::new(Home::example("en")));
    let mut outcome =
        |padding: usize| reader.read(&format!("kettle on{}", " ".repeat(padding)), None, &States::default()).reason;
    assert_eq!((outcome(991), outcome(992)), (None, Some(Reason::Unsupported)));
}
