//! Stress, affect and priority, from sound to result.

use sayso::affect::{Affect, AffectModel, CalmVoice, Timbre};
use sayso::decide::Priority;
use sayso::prominence::{Prominence, Word};
use sayso::prosody::Tracker;
use serde_json::{Value, json};

use crate::rig::*;

fn hear(name: &str) -> Value {
    results(sayso().args(["hear", "--json", "--room", "kitchen", "--home"]).arg(example_home()).arg(in_project(name)))
        .pop()
        .unwrap()
}

#[test]
fn the_same_words_with_different_stress_give_different_suggestions() {
    for (file, stressed, focus, offered) in
        [("7", "bedroom", "position", "bedroom ceiling light"), ("8", "lamp", "device", "reading lamp")]
    {
        let result = hear(&format!("assets/demo/{file}.ogg"));
        let prominence = |word: &&Value| (word["prominence"].as_f64().unwrap() * 1e4) as u32;
        assert_eq!(
            result["words"].as_array().unwrap().iter().max_by_key(prominence).unwrap()["text"],
            stressed,
            "{result}"
        );
        assert_eq!((&result["focus"], &result["reason"]), (&json!(focus), &json!("suggestion")), "{result}");
        assert!(result["reply"].as_str().unwrap().contains(offered), "{result}");
    }
}

#[test]
fn plain_speech_has_no_focus_and_haste_skips_the_fade_and_the_reply() {
    let (plain, hasty) = (hear("assets/demo/1.ogg"), hear("assets/demo/9.ogg"));
    let manner = |result: &Value| {
        json!([result["focus"], result["priority"], result["speak"], result["commands"][0]["transition"]])
    };
    assert_eq!(manner(&plain), json!([null, "normal", true, null]));
    assert_eq!(manner(&hasty).as_array().unwrap()[1..], [json!("high"), json!(false), json!(0)]);
    assert!(plain["affect"]["dominance"].is_i64());
}

#[test]
fn a_voice_counts_only_against_a_baseline_which_one_unit_carries_on() {
    let folder = tempfile::tempdir().unwrap();
    let (calm, weary) = (in_project("tests/audio/command.ogg"), folder.path().join("weary.wav"));
    let effects = ["pitch", "-500", "tempo", "0.7", "lowpass", "1500", "vol", "0.3"];
    assert!(std::process::Command::new("sox").args([&calm, &weary]).args(effects).status().unwrap().success());
    let last_two = |flags: &[&str], calm_count: usize| {
        let mut command = sayso();
        command.args(["hear", "--json", "--no-wake", "--model", "none", "--home"]).arg(example_home()).args(flags);
        let results = results(command.args(vec![&calm; calm_count]).arg(&weary));
        Vec::from_iter(results[calm_count - 1..].iter().map(|result| result["affect"]["activation"].as_i64().unwrap()))
    };
    assert_eq!(
        [last_two(&["--one-unit"], 11), last_two(&["--one-unit"], 9), last_two(&[], 11)],
        [[0, -1], [0, 0], [0, 0]]
    );
}

#[test]
fn a_unit_keeps_the_calm_voice_across_a_restart_and_outlives_a_broken_file() {
    let (_broker, mut subscriber, mut unit) = crate::unit::online();
    let state = unit.folder.path().join(".local/state/sayso");
    let kept = || std::fs::read_dir(&state).unwrap().next().unwrap().unwrap().path();
    let mut weight_after_one_more = || {
        unit.hear_each(&["kettle"]);
        assert!(unit.commands(&mut subscriber).ends_with(&["kettle:on".to_owned()]));
        let weight = serde_json::from_slice::<Value>(&std::fs::read(kept()).unwrap()).unwrap()["weight"].clone();
        if weight == 2.0 {
            std::fs::write(kept(), "{\"weight\": ").unwrap();
        }
        unit.restart();
        subscriber.expect("sayso/test/status online");
        weight
    };
    assert_eq!([(); 3].map(|()| weight_after_one_more()), [1.0, 2.0, 1.0]);
}

#[test]
fn affect_moves_the_priority_that_the_words_gave() {
    use Priority::*;
    let rows = [
        (Normal, [0, 1, 1], High),
        (Low, [0, 0, 1], High),
        (Normal, [-1, -1, -1], VeryLow),
        (High, [-1, -1, -1], High),
        (Low, [-1, 1, -1], Low),
    ];
    for (words, [valence, activation, dominance], want) in rows {
        assert_eq!(words.with_affect(Affect { valence, activation, dominance }), want);
    }
}

#[test]
fn nothing_is_allocated_after_start_up_and_gain_changes_nothing() {
    let (mut tracker, mut prominence, affect) = (Tracker::default(), Prominence::default(), AffectModel::default());
    let word = |at: u8| Word {
        start: f32::from(at) / 4.0,
        end: f32::from(at + 1) / 4.0,
        syllables: [0.5, 0.0, 0.0, 0.0, 0.0, 0.0],
        phones: 4,
        hash: 7,
        ..Word::default()
    };
    // More words and more sound than there is room for, and none of either.
    let words: Vec<Word> = (0..100).map(word).collect();
    let talk = recording("talk");
    let quiet: Vec<f32> = talk.iter().map(|sample| sample / 4.0).collect();
    let inputs =
        [(&talk[..], &words[..10]), (&quiet, &words[..10]), (&talk.repeat(8), &words), (&[], &words), (&talk, &[])];
    let mut outcomes = Vec::with_capacity(inputs.len());
    let (timbre, mut calm) = (Timbre::of([&[1.0; 384]].into_iter()), CalmVoice::default());
    (0..10).for_each(|_| _ = affect.grade(tracker.track(&talk), &timbre, &[], &mut calm));
    let counted = allocation_counter::measure(|| {
        for (sound, words) in inputs {
            let frames = tracker.track(sound);
            let total: f32 = prominence.judge(frames, words, None).iter().map(|word| word.prominence).sum();
            outcomes.push((total, affect.grade(frames, &timbre, &[([0, 1, 1], 1.0)], &mut calm)));
        }
    });
    assert_eq!(counted.count_total, 0);
    assert!(
        outcomes[0].0 > 0.5 && (outcomes[0].0 - outcomes[1].0).abs() < 0.05 && outcomes[0].1 == outcomes[1].1,
        "{outcomes:?}"
    );
    assert!(outcomes.iter().all(|(total, _)| total.is_finite()));
}

#[test]
fn explain_draws_the_words_the_hypotheses_and_the_decision() {
    let folder = tempfile::tempdir().unwrap();
    let (recording, picture) = (folder.path().join("command.ogg"), folder.path().join("out.svg"));
    std::fs::copy(in_project("tests/audio/command.ogg"), &recording).unwrap();
    let explain = |out| {
        sayso()
            .arg("explain")
            .arg(&recording)
            .arg("-o")
            .arg(out)
            .arg("--home")
            .arg(example_home())
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!((explain(&recording), explain(&picture)), (Some(2), Some(0)));
    let svg = std::fs::read_to_string(&picture).unwrap();
    for part in [">lamp</text>", ">device</text>", "N-best", "valence ", "act: reading_lamp:on", "<circle"] {
        assert!(svg.contains(part), "no {part}");
    }
}
