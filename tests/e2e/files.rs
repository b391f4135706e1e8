//! `sayso hear` on audio files, good and bad.

use std::path::Path;
use std::process::Command;

use crate::rig::*;

fn hear() -> Command {
    let mut command = sayso();
    command.args(["hear", "--json", "--no-wake", "--model", "tiny", "--home"]).arg(example_home());
    command
}

/// The test command, converted by sox.
fn convert(format: &str, to: &Path, effects: &str) {
    let mut sox = Command::new("sox");
    sox.arg(in_project("tests/audio/command.ogg"))
        .args(format.split_whitespace())
        .arg(to)
        .args(effects.split_whitespace());
    assert!(sox.status().unwrap().success());
}

#[test]
fn every_format_rate_and_channel_count_gives_the_same_command() {
    let folder = tempfile::tempdir().unwrap();
    let rows = [
        ("stereo.wav", "-r 48000 -c 2", ""),
        ("24-bit.flac", "-r 44100 -b 24", ""),
        ("float.wav", "-r 22050 -e float -b 32", ""),
        ("six channels.wav", "-r 48000", "remix 0 0 0 1 0 0"),
        ("compressed.mp3", "-r 44100 -c 2", ""),
        ("quiet.ogg", "", "gain -30"),
        ("from the first sample.wav", "", "silence 1 0.01 1%"),
    ];
    rows.iter().for_each(|(name, format, effects)| convert(format, &folder.path().join(name), effects));
    let heard = results(hear().args(rows.map(|(name, ..)| folder.path().join(name))));
    assert_eq!(heard.len(), rows.len());
    for result in heard {
        assert!(
            result["commands"][0]["device"] == "reading_lamp" && result["commands"][0]["operation"] == "on",
            "{result}"
        );
    }
}

#[test]
fn a_bad_file_is_named_with_its_fault_and_the_others_are_still_heard() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    std::fs::write(at("empty.wav"), "").unwrap();
    std::fs::write(at("text.wav"), "not a sound\n".repeat(100)).unwrap();
    for name in ["cut.wav", "cut.flac", "cut.ogg"] {
        convert("", &at(name), "repeat 3");
        let whole = std::fs::read(at(name)).unwrap();
        std::fs::write(at(name), &whole[..whole.len() * 2 / 3]).unwrap();
    }
    let rows = [
        ("missing.wav", "No such file"),
        ("empty.wav", "empty"),
        ("text.wav", "not audio"),
        ("cut.wav", "cut off"),
        ("cut.flac", "cut off"),
        ("cut.ogg", "cut off"),
    ];
    let output =
        hear().args(rows.map(|(name, _)| at(name))).arg(in_project("tests/audio/command.ogg")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    for (name, fault) in rows {
        assert!(
            stderr(&output).lines().any(|line| line.split_once(name).is_some_and(|(_, rest)| rest.contains(fault))),
            "{name}: {}",
            stderr(&output)
        );
    }
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().count(), 1);
}

#[test]
fn wrong_usage_exits_with_2() {
    for words in [
        &["parse"][..],
        &["parse", "--room", "attic", "lights on"],
        &["parse", "--state", "lamp", "lights on"],
        &["hear", "--wake", "a", "x.wav"],
    ] {
        assert_eq!(sayso().args(words).output().unwrap().status.code(), Some(2), "{words:?}");
    }
}
