//! The listener with the real recogniser: waking, noise, dialogue and limits.

use std::f32::consts::TAU;
use std::path::Path;
use std::sync::Arc;

use sayso::decide::{Outcome, Reason};
use sayso::home::{Home, States};
use sayso::listener::{Listener, Options};
use sayso::report::Report;
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

use crate::rig::*;

pub fn listener(language: &str, wake: &[&str]) -> Listener<Whisper> {
    let home = Home::example(language);
    let load = |name: &String| {
        Whisper::load(&Model::named(name, Path::new("")).unwrap().open().unwrap(), language, &home.lexicon.words())
            .unwrap()
    };
    let recognisers = home.language.models.iter().map(load).collect();
    Listener::new(
        Arc::new(home),
        recognisers,
        Options { wake: wake.iter().map(|phrase| phrase.to_string()).collect(), ..Options::default() },
    )
}

fn sent(reports: &[Report]) -> Vec<String> {
    reports
        .iter()
        .filter(|report| report.outcome == Outcome::Act)
        .flat_map(|report| &report.commands)
        .map(|command| command.shorthand())
        .collect()
}

#[test]
fn the_wake_phrase_opens_the_unit_for_six_seconds_and_a_yes_needs_it_too() {
    let mut listener = listener("en", &["computer"]);
    let [wake, command, unlock, yes, talk] = ["wake", "command", "unlock", "yes", "talk"].map(recording);
    let unpadded = |sound: &[f32]| sound[3200..sound.len() - 1600].to_vec();
    let rows: [(_, _, &[&str]); 8] = [
        ("no wake phrase", vec![command.clone()], &[]),
        ("no pause after it", vec![unpadded(&wake), unpadded(&command)], &["reading_lamp:on"]),
        ("a pause after it", vec![wake.clone(), silence(4.0), command.clone()], &["reading_lamp:on"]),
        ("too long a pause", vec![wake.clone(), silence(7.0), command.clone()], &[]),
        ("straight after talk", vec![unpadded(&talk), wake.clone(), command.clone()], &["reading_lamp:on"]),
        ("a bare yes", vec![unlock.clone(), silence(2.0), yes.clone()], &[]),
        ("a yes by name", vec![unlock.clone(), silence(2.0), wake.clone(), yes.clone()], &["front_door:unlock"]),
        ("a late yes", vec![unlock, silence(10.0), wake, yes], &[]),
    ];
    for (name, sounds, want) in rows {
        let reports = listener.hear_samples(&sounds.concat(), None, &States::default());
        assert_eq!(sent(&reports), want, "{name}: {reports:#?}");
    }
}

#[test]
fn zeros_hum_and_fan_noise_are_no_utterance_in_either_language() {
    let hum = (0..160_000)
        .map(|i| (1..6).map(|n| (TAU * 50.0 * (n * i) as f32 / 16_000.0).sin() * 0.1 / n as f32).sum())
        .collect();
    let rumble = |(seed, level): &mut (u32, f32), _| {
        *seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *level = 0.9 * *level + 0.03 * (*seed as i32 as f32 / i32::MAX as f32);
        Some(*level)
    };
    let sounds: [Vec<f32>; 3] = [silence(10.0), hum, (0..160_000).scan((1, 0.0), rumble).collect()];
    for language in ["en", "zh"] {
        let mut listener = listener(language, &[]);
        for (index, sound) in sounds.iter().enumerate() {
            let reports = listener.hear_samples(sound, None, &States::default());
            assert!(
                reports.iter().all(|report| report.reason == Some(Reason::NoSpeech) && report.text.is_empty()),
                "{language} {index}: {reports:#?}"
            );
        }
    }
}

#[test]
fn words_are_timed_from_the_start_of_the_recording() {
    let command = recording("command");
    let reports = listener("en", &[]).hear_samples(
        &[silence(3.0), command.clone(), silence(1.0)].concat(),
        None,
        &States::default(),
    );
    let words = &reports[0].words;
    assert_eq!(
        words.iter().map(|word| word.text.to_lowercase()).collect::<Vec<_>>(),
        ["switch", "on", "the", "reading", "lamp"]
    );
    assert!(words.windows(2).all(|pair| pair[0].start < pair[0].end && pair[0].end <= pair[1].start), "{words:#?}");
    // The recording has 0.2 s of silence before its speech, and 0.1 s after.
    let end = 3.0 + command.len() as f64 / 16_000.0 - 0.1;
    assert!((words[0].start - 3.2).abs() < 0.25 && (words[4].end - end).abs() < 0.25, "{words:#?}, ending at {end}");
}

#[test]
fn an_utterance_past_the_limit_is_refused_whole_and_the_next_is_heard() {
    let command = recording("command");
    let sound = [command[3200..command.len() - 1600].repeat(14), silence(2.0), command].concat();
    let reports = listener("en", &[]).hear_samples(&sound, None, &States::default());
    assert_eq!(reports.iter().map(|report| report.reason).collect::<Vec<_>>(), [Some(Reason::Unsupported), None]);
}
