//! Made-up N-best lists, through spotting and deciding.

use std::sync::Arc;

use sayso::decide::{Context, Decider};
use sayso::home::{Home, States};
use sayso::report::Report;
use sayso::speech::{Hypothesis, NBest, Word};
use sayso::spotting::{Method, Spotter};

use crate::rig::in_project;

/// The log-probability is spread evenly over the words.
fn hypothesis((text, score): (&str, f32)) -> Hypothesis {
    let share = score / text.split(' ').count() as f32;
    let words =
        text.split(' ').map(|word| Word { text: format!(" {word}"), score: share, ..Word::default() }).collect();
    Hypothesis { words, end_score: 0.0, score }
}

/// The commands, or the reason for none. The first hypothesis is the free path too, unless one is given.
fn decide(method: Method, free: Option<(&str, f32)>, held: &[(&str, f32)], state: Option<&str>) -> String {
    let home = Arc::new(Home::load(&in_project("tests/sentences/house-en.toml")).unwrap());
    let mut states = States::default();
    state.inspect(|state| states.set(&home, "foyer_lamp", state).unwrap());
    let heard = NBest {
        held: held.iter().copied().map(hypothesis).collect(),
        free: hypothesis(free.unwrap_or(held[0])),
        ..NBest::default()
    };
    let spotted = Spotter::new(home.clone()).spot(&heard, method);
    let context = Context { room: home.find_room("hall"), states: &states, began: 0.0, ended: 0.0, woke: true };
    let report =
        Report::new(&home, &states, &spotted, Decider::new(home.clone()).decide(&spotted, context).unwrap(), 0.0);
    report.reason.map_or_else(
        || report.commands.iter().map(|command| command.shorthand()).collect(),
        |reason| format!("{reason:?}"),
    )
}

/// As [`decide`], for the answer to "unlock the front door".
fn answer(held: &[(&str, f32)], states: &States) -> String {
    let home = Arc::new(Home::example("en"));
    let (spotter, mut decider) = (Spotter::new(home.clone()), Decider::new(home.clone()));
    let context = Context { room: None, states, began: 0.0, ended: 0.0, woke: true };
    decider.decide(&spotter.spot_text("unlock the front door"), context);
    let heard =
        NBest { held: held.iter().copied().map(hypothesis).collect(), free: hypothesis(held[0]), ..NBest::default() };
    let spotted = spotter.spot(&heard, Method::NBest);
    Report::new(&home, states, &spotted, decider.decide(&spotted, context).unwrap(), 0.0).gist()
}

#[test]
fn a_rival_that_cancels_negates_or_delays_stops_a_yes_and_a_command() {
    let states = States::default();
    assert_eq!(answer(&[("yes", -1.0), ("no", -9.0)], &states), "front_door:unlock");
    for rival in ["no", "never mind", "wait", "yes later", "don't", "the kettle"] {
        assert_eq!(answer(&[("yes", -1.0), (rival, -1.5)], &states), "low_confidence", "{rival}");
    }
    assert_eq!(answer(&[("off", -1.0), ("yes", -1.5)], &states), "incomplete", "a second choice is no yes");
    for rival in ["foyer lamp on later", "foyer lamp on cancel", "foyer lamp not on"] {
        assert_eq!(
            decide(Method::NBest, None, &[("foyer lamp on", -1.0), (rival, -2.0)], None),
            "LowConfidence",
            "{rival}"
        );
    }
}

#[test]
fn the_hypotheses_vote() {
    let (twelve, stutter) = ("foyer lamp to twelve percent", "foyer lamp to twelve two percent");
    let tied = [("foyer lamp on", -1.0), ("foyer lamp off", -1.0)];
    let rows: [(&[_], _, _); 9] = [
        (&[(twelve, -1.0), (stutter, -1.1)], None, "foyer_lamp:brightness=12"),
        (&[(stutter, -1.0), (twelve, -1.1)], None, "foyer_lamp:brightness=12"),
        (&tied, None, "LowConfidence"),
        (&tied, Some("on"), "foyer_lamp:off"),
        (&tied, Some("off"), "foyer_lamp:on"),
        (&[("foyer lamp on", -1.0), ("foyer lamp off", -5.0)], Some("on"), "foyer_lamp:on"),
        (&[("fire lamp on", -1.0), ("foyer lamp on", -1.3)], None, "foyer_lamp:on"),
        (&[("foyer lamp to fifteen", -1.0), ("foyer lamp to fifty", -1.1)], None, "LowConfidence"),
        (&[("turn the kettle on", -1.0), ("don't turn the kettle on", -2.0)], None, "LowConfidence"),
    ];
    for method in [Method::NBest, Method::Rescan, Method::Held] {
        for (held, state, want) in rows {
            assert_eq!(decide(method, None, held, state), want, "{method:?} {held:?} {state:?}");
        }
    }
}

#[test]
fn the_free_path_vetoes_what_was_forced_and_forgives_what_sounds_alike() {
    let rows = [
        (("turn on the reeding lamb", -2.0), ("turn on the reading lamp", -7.0), "reading_lamp:on"),
        (("turn on the jacuzzi", -2.0), ("turn on the kettle", -16.0), "UnknownName"),
        (("kitchen lights off except the aquarium", -6.0), ("kitchen lights off", -5.0), "UnknownName"),
        (("basement lights off", -1.0), ("bathroom lights off", -6.0), "UnknownName"),
    ];
    for (free, held, want) in rows {
        assert_eq!(decide(Method::Held, Some(free), &[held], None), want, "{free:?}");
    }
}

#[test]
fn only_the_rescan_finds_a_name_across_wrong_word_boundaries() {
    let heard = [("kit chen blind open", -1.0)];
    assert_eq!(decide(Method::NBest, None, &heard, None), "UnknownName");
    assert_eq!(decide(Method::Rescan, None, &heard, None), "kitchen_blind:open");
}
