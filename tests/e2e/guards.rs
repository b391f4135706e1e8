//! What is guarded, through `sayso parse` and `sayso check`.

use std::sync::Arc;

use sayso::decide::{Context, Decider};
use sayso::home::{Home, States};
use sayso::parse::Parse;
use sayso::schedule::Clock;
use sayso::spotting::Spotter;
use serde_json::Value;

use crate::rig::*;

/// The output of a command on a keyword file with this text.
fn run(keyword_file: &str, words: &[&str]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, keyword_file).unwrap();
    let output = sayso().args(words).arg("--home").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// The last turn's commands, or its reason and its reply.
fn say(keyword_file: &str, turns: &str) -> String {
    let words: Vec<&str> = ["parse", "--json", "--room", "hall"].into_iter().chain(turns.split(" / ")).collect();
    let result: Value = serde_json::from_str(run(keyword_file, &words).lines().last().unwrap()).unwrap();
    let commands = result["commands"].as_array().unwrap().iter();
    match result["reason"].as_str() {
        Some(reason) => format!("{reason}: {}", result["reply"].as_str().unwrap()),
        None => Vec::from_iter(commands.map(|one| format!("{}:{}", one["device"], one["operation"])))
            .join(" ")
            .replace('"', ""),
    }
}

#[test]
fn one_rule_guards_whatever_is_called_an_entrance_and_check_lists_it() {
    let (both, opening, starting) = ("on is refused, off is refused", "open is refused", "on is refused");
    let rows = [
        ("garage_door = { kind = 'switch' }", both),
        ("x = { kind = 'switch', names = ['box', 'Sidegate'] }", both),
        ("x = { kind = 'switch', names = ['Haustür'] }", both),
        ("x = { kind = 'switch', names = ['doorstrike 2'], allow = ['on'] }", "on needs a yes, off is refused"),
        ("x = { kind = 'light', names = ['light oak door'] }", both),
        ("x = { kind = 'light', names = ['porch light and gate'] }", both),
        ("x = { kind = 'light', names = ['garage relay'] }", both),
        ("x = { kind = 'light', names = ['garage'], attributes = [] }", both),
        ("x = { kind = 'fan', names = ['boom barriers'] }", both),
        ("back_gate = { kind = 'switch', names = ['box'] }", both),
        ("x = { kind = 'switch', names = ['relay 2'], room = 'garage' }", both),
        ("x = { kind = 'switch', names = ['relay 2'], guarded = true }", both),
        ("x = { kind = 'switch', names = ['box'], class = 'gate', guarded = false }", both),
        ("x = { kind = 'turnstile', names = ['box'] }", both),
        ("x = { kind = 'scene', names = ['unlock everything'] }", "activate is refused"),
        ("x = { kind = 'lock', names = ['box'], guarded = false }", "unlock is refused"),
        ("x = { kind = 'cover', names = ['box'] }", opening),
        ("x = { kind = 'cover', names = ['patio door'], class = 'shade' }", opening),
        ("x = { kind = 'cover', names = ['garage shutter'], class = 'blind' }", opening),
        ("x = { kind = 'cover', names = ['roller shutter'] }", opening),
        ("x = { kind = 'cover', names = ['garage door with camera'] }", opening),
        ("x = { kind = 'switch', names = ['garage two'] }", both),
        ("side_gate = { kind = 'switch', names = ['driveway', 'side light'] }", both),
        ("x = { kind = 'light', names = ['garage left'] }", ""),
        ("x = { kind = 'cover', names = ['kitchen window'] }", ""),
        ("kiln = { kind = 'switch', guarded = true }", starting),
        ("x = { kind = 'switch', names = ['garage door light switch'] }", ""),
        ("x = { kind = 'light', names = ['lamp by the front door'] }", ""),
        ("front_door = { kind = 'light', names = ['doorlight'] }", ""),
        ("x = { kind = 'light', names = ['garage'] }", ""),
        (
            "x = { kind = 'switch', names = ['outdoor socket', 'wall clock', 'gateway', 'doorbell', 'garage freezer'] }",
            "",
        ),
        ("garage_switch_1 = { kind = 'switch', names = ['lathe'] }", ""),
        ("x = { kind = 'cover', names = ['patio door blinds'] }", ""),
        ("x = { kind = 'switch', names = ['baby gate'], guarded = false }", ""),
        ("x = { kind = 'sensor', names = ['front door'], class = 'door' }", ""),
    ];
    let in_mandarin = [
        ("x = { kind = 'light', names = ['大門繼電器'] }", both),
        ("x = { kind = 'switch', names = ['门口电磁锁'] }", both),
        ("side_gate = { kind = 'switch', names = ['小盒子'] }", both),
        ("x = { kind = 'cover', names = ['车库卷帘'], class = 'shade' }", opening),
        ("x = { kind = 'switch', names = ['大门灯', '门口的插座', '门铃', '西门子冰箱', '车库排风扇'] }", ""),
        ("x = { kind = 'cover', names = ['店铺卷帘'] }", opening),
        ("x = { kind = 'switch', names = ['出门按钮'] }", both),
        ("x = { kind = 'cover', names = ['门帘'] }", ""),
    ];
    for (language, (device, want)) in rows.map(|row| ("en", row)).into_iter().chain(in_mandarin.map(|row| ("zh", row)))
    {
        let file = format!("language = '{language}'\n[rooms.garage]\n[kinds.turnstile]\n[devices]\n{device}");
        let listed = run(&file, &["check"]);
        let terms = listed.lines().find_map(|line| line.strip_prefix("Guarded: ")?.split_once(": "));
        assert_eq!(terms.map_or("", |(_, terms)| terms.trim_end_matches('.')), want, "{device}");
    }
}

const HOME: &str = r#"
[rooms.hall]
[rooms.drive]
[devices]
maglock = { kind = "switch", room = "hall", allow = ["off"] }
kiln = { kind = "switch", room = "hall", guarded = true }
kettle = { kind = "switch", room = "hall" }
gate = { kind = "light", room = "drive", attributes = [], allow = ["on", "off"] }
lamp = { kind = "light", room = "hall" }
roller_door = { kind = "cover", room = "drive", allow = ["open"] }
blind = { kind = "cover", room = "hall" }
"#;

#[test]
fn a_relay_is_guarded_both_ways_and_groups_only_close_what_is_guarded() {
    let not_allowed = r#"not_allowed: I am not allowed to turn on maglock. To change that, add "on" to its "allow" in the keyword file."#;
    let not_in_group = "not_allowed: I only do that for one device, called by its name.";
    for (turns, want) in [
        ("turn on the maglock", not_allowed),
        ("turn off the maglock / yes", "maglock:off"),
        ("turn off the kiln", "kiln:off"),
        ("turn off all the switches", "kettle:off"),
        ("are any switches on / turn them off", "kettle:off"),
        ("turn on all the lights", "lamp:on"),
        ("turn everything off", "lamp:off"),
        ("turn on the lights in the drive", not_in_group),
        ("open all the covers", "blind:open"),
        ("close all the covers", "blind:close roller_door:close"),
    ] {
        assert_eq!(say(HOME, turns), want, "{turns}");
    }
}

#[test]
fn the_question_names_the_real_effect_of_every_command_that_waits() {
    for (sentence, effect) in [
        ("set the roller door to 100%", "open roller door fully"),
        ("close the roller door to 30%", "open roller door to 30%"),
        ("raise the roller door by 20%", "open roller door by 20%"),
        ("turn off the maglock and turn on the lamp", "turn off maglock and turn on lamp"),
    ] {
        assert!(
            say(HOME, sentence).starts_with(&format!("confirm: You asked to {effect}.")),
            "{}",
            say(HOME, sentence)
        );
    }
    let home = "language = 'zh'\n[rooms.hall]\n[devices.door]\nkind = 'cover'\nnames = ['卷帘门']\nallow = ['open']";
    assert!(say(home, "卷帘门调到100%").starts_with("confirm: 即将完全打开卷帘门"));
    assert_eq!([say(home, "卷帘门关到100%"), say(HOME, "close the blind to 100%")], ["door:close", "blind:close"]);
}

#[test]
fn a_yes_releases_the_commands_that_were_asked_about_though_the_states_have_changed() {
    let text = "[rooms.hall]\n[rooms.shed]\n[devices]
        first = { kind = 'lock', names = ['side door'], room = 'hall', allow = ['unlock'] }
        second = { kind = 'lock', names = ['side door'], room = 'shed', allow = ['unlock'] }";
    let home = Arc::new(Home::parse("home.toml".as_ref(), text).unwrap());
    let (spotter, mut decider) = (Spotter::new(home.clone()), Decider::new(home.clone()));
    let mut say = |sentence, [first, second]: [&str; 2]| {
        let mut states = States::default();
        states.set(&home, "first", first).and(states.set(&home, "second", second)).unwrap();
        let context = Context {
            room: None,
            states: &states,
            began: 0.0,
            ended: 0.0,
            woke: true,
            is_verbatim: true,
            now: &Clock::default().now(),
        };
        decider.decide(&Parse::new(&home, &spotter.spot_text(sentence).keywords), true, context).unwrap().commands
    };
    assert_eq!(say("unlock the side door", ["locked", "unlocked"]), []);
    let released = say("yes", ["unlocked", "locked"]);
    assert_eq!(Vec::from_iter(released.iter().map(|command| &home[command.device].id)), ["first"]);
}

#[test]
fn a_yes_to_an_offer_does_not_release_what_has_become_guarded_since() {
    let panel = "devices.security = { kind = 'alarm_panel', modes = ['away', 'home'] }";
    let home = Arc::new(Home::parse("home.toml".as_ref(), panel).unwrap());
    let mut away = States::default();
    away.set(&home, "security", "armed").unwrap();
    away.set(&home, "security.mode", "away").unwrap();
    for (then, want) in [(States::default(), "security:mode=home"), (away, "not_allowed")] {
        let mut dialogue = sayso::listener::TypedDialogue::new(Arc::clone(&home));
        assert_eq!(
            dialogue
                .read("security home mode I think that is what he wanted last night", None, &States::default())
                .gist(),
            "suggestion"
        );
        assert_eq!(dialogue.read("yes", None, &then).gist(), want);
    }
}
