//! `sayso hear` on audio files, good and bad.

use std::path::{Path, PathBuf};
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

/// The test command as ffmpeg writes it to `to`, where `-` is a pipe. Returns what went into that.
fn encode(options: &str, to: &Path) -> Vec<u8> {
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.arg("-i").arg(in_project("tests/audio/command.ogg")).args(options.split_whitespace()).arg(to);
    let output = ffmpeg.output().expect("`make test` installs ffmpeg");
    assert!(output.status.success(), "{}", stderr(&output));
    output.stdout
}

fn assert_each_switches_the_lamp_on(paths: &[PathBuf]) {
    let heard = results(hear().args(paths));
    assert_eq!(heard.len(), paths.len());
    for result in heard {
        assert!(
            result["commands"][0]["device"] == "reading_lamp" && result["commands"][0]["operation"] == "on",
            "{result}"
        );
    }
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
    assert_each_switches_the_lamp_on(&rows.map(|(name, ..)| folder.path().join(name)));
}

#[test]
fn what_phones_record_gives_the_same_command() {
    let folder = tempfile::tempdir().unwrap();
    let rows = [
        ("memo.m4a", "-c:a aac -ar 44100"),
        ("stereo.m4a", "-c:a aac -ar 48000 -ac 2 -movflags faststart"),
        ("lossless.m4a", "-c:a alac"),
        ("note.ogg", "-c:a libopus -application voip -b:a 16k"),
        ("stereo.opus", "-c:a libopus -ar 48000 -ac 2 -b:a 96k -frame_duration 60"),
        ("surround.opus", "-c:a libopus -ac 6"),
    ];
    rows.iter().for_each(|(name, options)| drop(encode(options, &folder.path().join(name))));
    assert_each_switches_the_lamp_on(&rows.map(|(name, _)| folder.path().join(name)));
}

#[test]
fn a_file_that_was_written_to_a_pipe_is_whole() {
    let folder = tempfile::tempdir().unwrap();
    let piped = |options| encode(options, "-".as_ref());
    let with_size = |size: u32| {
        let mut wav = piped("-f wav -ac 6 -c:a pcm_s32le");
        let data = wav.windows(4).position(|tag| tag == b"data").unwrap();
        [4, data + 4].into_iter().for_each(|at| wav[at..at + 4].copy_from_slice(&size.to_le_bytes()));
        wav
    };
    let files = [
        ("unknown.wav", piped("-f wav")),
        ("huge.wav", with_size(0x7FFF_F000)),
        ("zero.wav", with_size(0)),
        ("piped.flac", piped("-f flac")),
        ("piped.mp3", piped("-f mp3")),
        ("piped.m4a", piped("-f ipod -movflags empty_moov -frag_duration 500000")),
    ];
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    assert_each_switches_the_lamp_on(&files.map(|(name, _)| folder.path().join(name)));
}

#[test]
fn a_bad_file_is_named_with_its_fault_and_the_others_are_still_heard() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    std::fs::write(at("empty.wav"), "").unwrap();
    std::fs::write(at("text.wav"), "not a sound\n".repeat(100)).unwrap();
    ["cut.wav", "cut.flac", "cut.ogg"].into_iter().for_each(|name| convert("", &at(name), "repeat 3"));
    encode("-af apad=pad_dur=6 -vbr off", &at("cut.opus"));
    encode("-movflags faststart", &at("cut.m4a"));
    encode("-movflags empty_moov -frag_duration 500000", &at("fragments.m4a"));
    encode("", &at("no header.m4a"));
    encode("-c:a ac3 -ar 48000", &at("dolby.m4a"));
    for name in ["cut.wav", "cut.flac", "cut.ogg", "cut.opus", "cut.m4a", "fragments.m4a", "no header.m4a"] {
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
        ("cut.opus", "cut off after"),
        ("cut.m4a", "is cut off"),
        ("fragments.m4a", "is cut off"),
        ("no header.m4a", "is cut off"),
        ("dolby.m4a", "its codec"),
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
