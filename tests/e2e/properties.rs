//! Seeded properties of understanding, in both languages.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sayso::decide::Outcome;
use sayso::home::{Class, Home, Kind, Operation, States, Value};
use sayso::listener::TypedDialogue;
use sayso::report::Report;

use crate::rig::in_project;

fn text_of(language: &str) -> String {
    std::fs::read_to_string(in_project(&format!("tests/sentences/house-{language}.toml"))).unwrap()
}

fn home_of(text: &str) -> Arc<Home> {
    Arc::new(Home::parse("home.toml".as_ref(), text).unwrap())
}

fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let mut runner =
        TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() });
    let test = |value| {
        test(value);
        Ok(())
    };
    runner.run(&strategy, test).unwrap_or_else(|error| panic!("{error}"));
}

/// Sentences of the home's own words: mostly key concepts, so that many of them act.
fn jumble(home: &Home) -> impl Strategy<Value = String> + use<> {
    let space = home.language.space.clone();
    let phrases = |test: fn(&sayso::home::Entry) -> bool| {
        select(
            home.lexicon
                .entries()
                .filter(|(_, entry)| test(entry))
                .map(|(_, entry)| entry.units.join(&space))
                .collect::<Vec<_>>(),
        )
    };
    let word = prop_oneof![
        4 => phrases(|entry| entry.thing.is_some()),
        4 => phrases(|entry| entry.is_action()),
        1 => phrases(|entry| entry.place.is_some()),
        2 => phrases(|_| true),
        1 => (0..130u32, select(&["", "%", "°"][..])).prop_map(|(number, unit)| format!("{number}{unit}")),
        1 => select(&[",", "?", "*"][..]).prop_map(str::to_owned),
    ];
    prop::collection::vec(word, 1..7).prop_map(move |words| words.join(&space))
}

/// Says the turns to a fresh dialogue in the kitchen.
fn say(reader: &std::cell::RefCell<TypedDialogue>, home: &Home, turns: &[String]) -> Vec<Report> {
    let mut reader = reader.borrow_mut();
    reader.reset();
    turns.iter().map(|turn| reader.read(turn, home.find_room("kitchen"), &States::default())).collect()
}

#[test]
fn no_input_panics_and_no_command_breaks_a_restriction() {
    for language in ["en", "zh"] {
        let home = home_of(&text_of(language));
        let (reader, acted) = (TypedDialogue::new(home.clone()).into(), std::cell::Cell::new(0));
        let turn = prop_oneof![9 => jumble(&home), 1 => "\\PC{0,40}", 1 => "[0-9.,:*%°\\- 一十百点半零]{0,12}"];
        check(15_000, prop::collection::vec(turn, 1..4), |turns| {
            let reports = say(&reader, &home, &turns);
            for (at, report) in reports.iter().enumerate() {
                assert_eq!(report.commands.is_empty(), matches!(report.outcome, Outcome::Ask | Outcome::Ignore));
                assert_eq!(report.reason.is_some(), report.commands.is_empty());
                assert!(!report.reply.is_empty());
                for command in report.commands.iter().filter(|one| report.acts() && one.command.is_some()) {
                    acted.set(acted.get() + 1);
                    let device = &home[home.find_device(&command.device).unwrap()];
                    let attribute = device
                        .attributes
                        .iter()
                        .find(|known| Some(home.attribute_id(known.id)) == command.attribute.as_deref());
                    match (command.operation, &command.value) {
                        (Operation::Set, Some(Value::Named(value))) => {
                            assert!(attribute.unwrap().values.contains(value))
                        }
                        (Operation::Set, Some(Value::Number(value))) => assert!(
                            attribute.unwrap().range.is_some_and(|range| (range.low..=range.high).contains(value))
                        ),
                        (Operation::Increase | Operation::Decrease, _) => assert!(attribute.unwrap().range.is_some()),
                        (operation, _) => assert!(device.kind.operations().contains(&operation)),
                    }
                    if command.operation == Operation::Unlock
                        || (command.operation == Operation::Open && device.class.is_some_and(Class::is_entrance))
                    {
                        assert!(device.allow.contains(&command.operation) && command.now().is_some());
                        assert!(at > 0 && reports[at - 1].reason == Some(sayso::decide::Reason::Confirm));
                    }
                }
            }
        });
        assert!(acted.get() > 1000, "only {} commands were checked", acted.get());
    }
}

#[test]
fn the_order_of_the_keyword_file_changes_nothing() {
    for language in ["en", "zh"] {
        let text = text_of(language);
        let mut tables: Vec<&str> = text.split("\n\n").collect();
        tables[1..].reverse();
        let homes = [home_of(&text), home_of(&tables.join("\n\n"))];
        let readers = homes.clone().map(|home| TypedDialogue::new(home).into());
        check(4000, prop::collection::vec(jumble(&homes[0]), 1..3), |turns| {
            let [a, b] = [0, 1].map(|at| {
                say(&readers[at], &homes[at], &turns)
                    .into_iter()
                    .map(|report| (report.outcome, serde_json::json!(report.commands)))
                    .collect::<Vec<_>>()
            });
            assert_eq!(a, b);
        });
    }
}

#[test]
fn a_negated_command_or_one_for_an_unknown_room_never_acts() {
    let rows = [
        (
            "en",
            ["turn on the {0} in the {1}", "{1} {0} off", "please set the {1} {0} to 40%"],
            ["don't ", "do not ", "never ", "no need to "],
            ["pantry", "snug", "boot room", "west wing"],
        ),
        (
            "zh",
            ["打开{1}的{0}", "把{1}{0}关了", "{1}的{0}调到百分之四十"],
            ["不要", "别", "先别", "不用"],
            ["储藏室", "佛堂", "西厢房", "南阳台"],
        ),
    ];
    for (language, frames, negations, strange_rooms) in rows {
        let home = home_of(&text_of(language));
        let reader = TypedDialogue::new(home.clone()).into();
        let has_namesake = |id| {
            home.devices()
                .any(|other| other != id && (home[other].room, &home[other].names) == (home[id].room, &home[id].names))
        };
        let lights: Vec<_> = home
            .devices()
            .filter(|id| home[*id].kind == Kind::Light && !home[*id].attributes.is_empty() && !has_namesake(*id))
            .collect();
        check(
            1500,
            (select(lights), select(frames.to_vec()), select(negations.to_vec()), select(strange_rooms.to_vec())),
            |(light, frame, negation, strange)| {
                let sentence = |room: &str| frame.replace("{0}", &home[light].names[0]).replace("{1}", room);
                let acts = |text: String| say(&reader, &home, &[text])[0].outcome == Outcome::Act;
                let plain = sentence(&home[home[light].room.unwrap()].names[0]);
                assert!(acts(plain.clone()), "{plain}");
                assert!(!acts(format!("{negation}{plain}")));
                assert!(!acts(sentence(strange)));
            },
        );
    }
}
