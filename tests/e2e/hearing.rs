//! The listener with the real recogniser: waking, noise, dialogue and limits.

use std::f32::consts::TAU;
use std::path::Path;
use std::sync::Arc;

use sayso::decide::{Outcome, Reason};
use sayso::home::Home;
use sayso::listener::{Heard, Listener, Options, Player};
use sayso::recognition::{Grammar, SecondOpinion};
use sayso::report::Report;
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

use crate::rig::*;

pub fn listener(language: &str, wake: &[&str]) -> Player {
    let home = Home::example(language);
    let load = |name: &String| Whisper::load(Model::named(name, Path::new("")).unwrap().open().unwrap(), language, &[]);
    let opinion = SecondOpinion::new(home.language.models.iter().map(load).collect::<Result<_, _>>().unwrap(), Some(1));
    let options = Options { wake: wake.iter().map(|phrase| phrase.to_string()).collect(), ..Options::default() };
    Player::new(Listener::new(options.recogniser(Arc::new(home)), options), opinion.unwrap())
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
    let rows: [(_, _, &[&str]); 11] = [
        ("no wake phrase", vec![command.clone()], &[]),
        ("no pause after it", vec![unpadded(&wake), unpadded(&command)], &["reading_lamp:on"]),
        ("a pause after it", vec![wake.clone(), silence(4.0), command.clone()], &["reading_lamp:on"]),
        ("too long a pause", vec![wake.clone(), silence(7.0), command.clone()], &[]),
        ("straight after its speaker's talk", vec![bare("talk"), bare("wake"), command.clone()], &[]),
        (
            "after talk and a pause",
            vec![talk.clone(), silence(0.6), wake.clone(), command.clone()],
            &["reading_lamp:on"],
        ),
        ("after a greeting", vec![recording("greeted")], &["kettle:on"]),
        ("run together with a greeting", vec![recording("good-morning")], &["kettle:on"]),
        ("a bare yes", vec![unlock.clone(), silence(2.0), yes.clone()], &[]),
        ("a yes by name", vec![unlock.clone(), silence(2.0), wake.clone(), yes.clone()], &["front_door:unlock"]),
        ("a late yes", vec![unlock, silence(10.0), wake, yes], &[]),
    ];
    for (name, sounds, want) in rows {
        let reports = listener.hear_samples(&sounds.concat(), None, &Arc::default());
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
            let reports = listener.hear_samples(sound, None, &Arc::default());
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
        &Arc::default(),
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
    let reports = listener("en", &[]).hear_samples(&sound, None, &Arc::default());
    assert_eq!(reports.iter().map(|report| report.reason).collect::<Vec<_>>(), [Some(Reason::Unsupported), None]);
}

/// A recording without the silence around it.
pub fn bare(name: &str) -> Vec<f32> {
    let sound = recording(name);
    let is_loud = |sample: &f32| sample.abs() > 0.02;
    sound[sound.iter().position(is_loud).unwrap()..sound.iter().rposition(is_loud).unwrap()].to_vec()
}

/// Each result's commands, and the second of the stream in which it came.
fn results_in_time(listener: &mut Player, sound: &[f32]) -> Vec<(Vec<String>, f32)> {
    listener.listener.reset(listener.listener.home().find_room("kitchen"));
    let mut results = Vec::new();
    for (index, piece) in sound.chunks(160).enumerate() {
        for heard in listener.push(piece, &Arc::default()) {
            if let Heard::Addressed { report, .. } = heard {
                results.push((sent(&[*report]), index as f32 / 100.0));
            }
        }
    }
    results
}

#[test]
fn a_command_from_the_first_sample_is_acted_on_within_half_a_second_of_sound() {
    let command = bare("command");
    let results = results_in_time(&mut listener("en", &[]), &[command.clone(), silence(2.0)].concat());
    assert_eq!(results[0].0, ["reading_lamp:on"]);
    assert!(results[0].1 < command.len() as f32 / 16_000.0 + 0.5, "{results:?}");
}

#[test]
fn a_command_over_quieter_talk_that_never_stops_is_acted_on_without_a_long_wait() {
    let (call, at) = ([bare("wake"), silence(0.2), bare("command")].concat(), 5 * 16_000);
    let mut sound: Vec<f32> = bare("talk").iter().cycle().take(15 * 16_000).map(|sample| sample * 0.25).collect();
    sound[at..].iter_mut().zip(&call).for_each(|(sample, call)| *sample += call);
    let results = results_in_time(&mut listener("en", &["computer"]), &sound);
    let [(commands, when)] = &results[..] else { panic!("{results:?}") };
    assert_eq!(commands, &["reading_lamp:on"]);
    // The talk could hide the start of a further word, so the shortest pause will not do.
    assert!((0.45..1.6).contains(&(when - (at + call.len()) as f32 / 16_000.0)), "{when}");
}

#[test]
fn a_command_that_a_room_could_narrow_waits_for_it() {
    let sound = [bare("lights"), silence(0.8), bare("place"), silence(3.0)].concat();
    let results = results_in_time(&mut listener("en", &["computer"]), &sound);
    let commands: Vec<_> = results.iter().flat_map(|(commands, _)| commands).collect();
    assert!(!commands.is_empty() && commands.iter().all(|command| command.starts_with("bed")), "{results:?}");
}

#[test]
fn the_units_own_reply_is_not_obeyed_but_its_opposite_is() {
    let mut listener = listener("en", &[]);
    let reply = [recording("reply"), silence(2.0)].concat();
    assert_eq!(results_in_time(&mut listener, &reply)[0].0, ["reading_lamp:on"]);
    listener.listener.dialogue().lock().expect_echo("Reading lamp on.");
    assert!(listener.push(&reply, &Arc::default()).iter().all(|heard| !matches!(heard, Heard::Addressed { .. })));
    let heard = listener.push(&[recording("lamp-off"), silence(2.0)].concat(), &Arc::default());
    let is_off =
        |heard: &Heard| matches!(heard, Heard::Addressed { report, .. } if report.gist() == "reading_lamp:off");
    assert!(heard.iter().any(is_off), "{heard:#?}");
}

#[test]
fn after_warm_up_whisper_takes_no_memory_for_a_longer_utterance() {
    let archive = Model::named("tiny", Path::new("")).unwrap().open().unwrap();
    // Allocations are counted for one thread, so all the work has to be done on it.
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        let mut whisper = Whisper::load(archive, "en", &[]).unwrap();
        let grammar = Grammar::of_home(&Home::example("en"));
        // The first Han character that a search meets loads a table.
        Home::example("zh");
        whisper.listen(&recording("yes"));
        whisper.transcribe(&grammar);
        let longest: Vec<f32> = recording("talk").into_iter().cycle().take(sayso::audio::MAX_UTTERANCE).collect();
        let encoding = allocation_counter::measure(|| _ = whisper.listen(&longest));
        assert!(encoding.bytes_max < 1 << 18, "{encoding:?}");
        // The search lists its hypotheses, of which there is a fixed most, and frees them.
        let searching = allocation_counter::measure(|| drop(whisper.transcribe(&grammar)));
        assert!(searching.bytes_current <= 0 && searching.bytes_max < 8 << 20, "{searching:?}");
    });
}

#[test]
fn a_language_of_the_users_own_wakes_the_unit_and_is_recognised_by_whisper() {
    let folder = tempfile::tempdir().unwrap();
    // Welsh has no streaming model. Its pack here has English words, and the released key `forgiveness`.
    let pack = include_str!("../../keywords/en.toml").replace("code = \"en\"", "code = \"cy\"\nforgiveness = 20.0");
    std::fs::write(folder.path().join("cy.toml"), pack).unwrap();
    std::fs::write(folder.path().join("home.toml"), "language = 'cy.toml'\ndevices.kettle = { kind = 'switch' }")
        .unwrap();
    let mut hear = sayso();
    hear.args(["hear", "--json", "--model", "base", "--home"]).arg(folder.path().join("home.toml"));
    assert_eq!(results(hear.arg(in_project("tests/audio/kettle.ogg")))[0]["commands"][0]["device"], "kettle");
}

#[test]
fn a_name_does_not_turn_off_into_on() {
    let home = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&home, "devices.compressor = { kind = 'switch' }").unwrap();
    let recording = in_project("tests/audio/compressor.ogg");
    let heard = results(sayso().args(["hear", "--json", "--no-wake", "--home"]).arg(home.path()).arg(recording));
    assert_eq!(heard[0]["commands"][0]["operation"], "off");
}
