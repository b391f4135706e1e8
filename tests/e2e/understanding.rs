//! The reader and its judge: names, purposes, heating, offers and replies.

use std::sync::Arc;

use sayso::home::{Home, States};
use sayso::listener::TypedDialogue;
use sayso::parse::{Act, Parse, Tag};
use sayso::report::Report;
use sayso::spotting::Spotter;

use crate::rig::*;

const HOME: &str = "
    rooms = { hall = {}, study = {}, bedroom = {}, garden = {}, mias_room = { names = [\"Mia's room\"] } }
    [devices]
    hall_light = { kind = 'light', room = 'hall' }
    desk_lamp = { kind = 'light', room = 'study' }
    study_ceiling = { kind = 'light', room = 'study', names = ['ceiling light'] }
    mias_lamp = { kind = 'light', room = 'mias_room', names = ['star lamp'] }
    sams_lamp = { kind = 'light', room = 'bedroom', names = [\"Sam's bedside lamp\"] }
    coffee = { kind = 'switch', room = 'hall', names = ['coffee maker plug'] }
    vacuum = { kind = 'switch', names = ['robot vacuum'] }
    mower = { kind = 'switch', room = 'garden', guarded = true, allow = ['on'] }
    thermostat = { kind = 'climate', room = 'hall' }
    ac = { kind = 'climate', room = 'bedroom', names = ['air conditioner'] }
";

/// The result of the last of the turns, which a slash parts, in the study.
fn say(home: &str, turns: &str) -> Report {
    let home = Arc::new(Home::parse(&in_project("keywords/home.toml"), home).unwrap());
    let (mut dialogue, mut states) = (TypedDialogue::new(Arc::clone(&home)), States::default());
    for (device, state) in [("desk_lamp", "on"), ("hall_light", "on"), ("study_ceiling", "off")] {
        states.set(&home, device, state).unwrap();
    }
    turns
        .split(" / ")
        .map(|turn| dialogue.read(turn, home.find_room("study"), &states))
        .collect::<Vec<_>>()
        .pop()
        .unwrap()
}

fn check(home: &str, rows: &[(&str, &str)]) {
    let got: Vec<_> = rows.iter().map(|(turns, _)| (*turns, say(home, turns).gist())).collect();
    assert_eq!(got, Vec::from_iter(rows.iter().map(|(turns, want)| (*turns, want.to_string()))));
}

#[test]
fn a_device_answers_to_part_of_its_name_its_owner_and_its_purpose() {
    let rows = [
        ("turn on Sam's lamp", "sams_lamp:on"),
        ("turn off Mia's light", "mias_lamp:off"),
        ("switch off the light in the bed room", "sams_lamp:off"),
        ("turn on the coffee pot", "coffee:on"),
        ("make me some coffee", "coffee:on"),
        ("clean the floor", "vacuum:on"),
        ("mow the lawn", "unknown_name"),
        ("turn on Tom's lamp", "unknown_name"),
        ("turn off the light in my room / the bedroom", "sams_lamp:off"),
    ];
    check(HOME, &rows);
    let two = format!("{HOME}floor_lamp = {{ kind = 'light', room = 'study' }}");
    check(&two, &[("turn my lamp on", "ambiguous"), ("turn her lamp on", "ambiguous")]);
}

#[test]
fn the_main_or_only_thermostat_serves_indoor_rooms_that_have_none() {
    let rows = [
        ("make it warmer in here", "thermostat:temperature+"),
        ("set the bedroom to twenty degrees", "ac:temperature=20"),
        ("set the garden to twenty degrees", "unsupported"),
        ("turn off the heating", "thermostat:off"),
    ];
    check(HOME, &rows);
    let second = |more: &str| format!("{HOME}nursery = {{ kind = 'climate', room = 'mias_room'{more} }}");
    check(&second(""), &[("make it two degrees warmer", "ambiguous")]);
    check(&second(", main = true"), &[("make it two degrees warmer", "nursery:temperature+2")]);
    let twice = second(", main = true").replace("'climate', room = 'hall'", "'climate', main = true");
    assert!(Home::parse("home.toml".as_ref(), &twice).unwrap_err().to_string().contains("only one thermostat"));
}

#[test]
fn a_complaint_is_offered_its_remedy_and_a_remark_lends_nothing() {
    let rows = [
        ("it's too cold in here", "suggestion"),
        ("it's too cold in here / yes please", "thermostat:temperature+"),
        ("it's too cold in here / no", "cancelled"),
        ("the coffee maker's on, turn off the desk lamp", "desk_lamp:off"),
        ("the coffee maker's on, turn it off", "coffee:off"),
        ("I'm off to the bedroom, lights off", "desk_lamp:off study_ceiling:off"),
        ("nobody is in the hall, turn the light off", "ambiguous"),
        ("nobody is in the hall, turn the light off / the hall", "hall_light:off"),
        ("dim the desk lamp / a bit more", "desk_lamp:brightness-"),
        ("change the desk lamp from red to blue", "desk_lamp:color=blue"),
        ("make the desk lamp red and green / green", "desk_lamp:color=green"),
    ];
    check(HOME, &rows);
}

#[test]
fn replies_name_the_words_at_fault_the_devices_sought_and_a_group() {
    let rows = [
        ("turn on the night light", "I don't know a device called night light."),
        ("turn on the desk lamp in ten minutes", "I'll turn on desk lamp in 10 minutes."),
        (
            "turn on the desk lamp every day",
            "I can wait for a length of time or a time of day, once. I can't honour \"every day\".",
        ),
        ("make the vacuum brighter", "\"brighter\" doesn't work with robot vacuum."),
        ("which lights in the study are on", "Desk lamp is on."),
        ("lights off", "Study lights off."),
        ("turn on all the lights", "All lights on."),
    ];
    rows.iter().for_each(|(turns, want)| assert_eq!(say(HOME, turns).reply, *want));
}

#[test]
fn a_pack_with_no_reader_obeys_plain_commands_and_passes_over_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let pack = folder.path().join("cy.toml");
    std::fs::write(&pack, include_str!("../../keywords/en.toml").replace("code = \"en\"", "code = \"cy\"")).unwrap();
    let rows = [
        ("could you turn on the desk lamp please", "desk_lamp:on"),
        ("set the hall light to thirty percent", "hall_light:brightness=30"),
        ("turn on Sam's lamp", "sams_lamp:on"),
        ("is the desk lamp on", "desk_lamp:?"),
        ("turn on the wretched desk lamp", "unknown_name"),
        ("the desk lamp is on", "not_a_command"),
        ("the desk lamp's on", "suggestion"),
        ("don't turn on the desk lamp", "negated"),
        ("desk lamp on in ten minutes", "desk_lamp:on@600"),
    ];
    check(&format!("language = {pack:?}\n{HOME}"), &rows);
}

#[test]
fn stress_raises_the_odds_that_a_word_matters() {
    let home = Arc::new(Home::example("en"));
    let focus = |prominence: f32| {
        let mut keywords = Spotter::new(Arc::clone(&home)).spot_text("turn on the wretched fan").keywords;
        keywords[3].prominence = vec![prominence];
        Parse::new(&home, &keywords).words[3].focus
    };
    assert!(focus(0.1) == focus(0.5) && focus(0.9) > focus(0.5));
}

#[test]
fn parse_shows_what_the_reader_made_of_each_word() {
    let words = say(HOME, "I'm tired, switch off the desk lamp").words;
    let read: Vec<_> =
        [1, 3, 4, 6].iter().map(|at| (words[*at].clause, words[*at].tag, words[*at].focus > 0.5)).collect();
    let want = [
        (Act::Statement, Tag::None),
        (Act::Command, Tag::Action),
        (Act::Command, Tag::None),
        (Act::Command, Tag::Thing),
    ];
    assert_eq!(read, want.map(|(act, tag)| (act, tag, tag != Tag::None)));
    let shown = sayso().args(["parse", "kettle off", "--home"]).arg(example_home()).output().unwrap().stdout;
    assert!(String::from_utf8(shown).unwrap().contains("read     command: kettle/thing"));
}
