//! `sayso train affect`: fits the SVMs, their calibration, the threshold of dominance 1 and the weights of the text.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use super::corpus::{self, Clip, Split};
use super::svm::{self, Example};
use super::{TrainError, percent};
use crate::affect::features::Features;
use crate::affect::svm::{Classifiers, MACHINES};
use crate::affect::{Grade, features, fuse, vote};
use crate::home::Home;
use crate::listener::{feelings, timbre_of};
use crate::nn::weights::WeightsWriter;
use crate::prosody::{Tracker, mean_and_spread};
use crate::spotting::Spotter;

/// The share of the tuning speakers' calm speech, in percent, that may be graded as commanding.
const FALSE_ALARMS: f32 = 1.0;
/// The same for all commands of any one folder, since a few lively voices are lost in the whole.
const FOLDER_FALSE_ALARMS: f32 = 2.5;
/// Each training clip is made louder or softer by up to so many dB, since people stand near and far.
const GAIN: f32 = 9.0;
/// Actors exaggerate. So up to this share of its emotion's mean is subtracted from each acted clip.
const MAX_SHRINKAGE: f32 = 0.6;
/// The paper's weight of the text, which is kept where the data cannot choose.
const DEFAULT_MU: f32 = 0.45;

/// An emotion's valence, activation and dominance.
fn levels(emotion: &str) -> Option<[i8; 3]> {
    let known = [
        ("angry", [-1, 1, 1]),
        ("happy", [1, 1, 0]),
        ("sad", [-1, -1, -1]),
        ("fear", [-1, 1, -1]),
        ("neutral", [0, 0, 0]),
        ("bored", [0, -1, 0]),
    ];
    known.into_iter().find(|(name, _)| *name == emotion).map(|(_, levels)| levels)
}

/// A clip with its true levels, the machines' decision values, and the vote of its words.
struct Graded<'a> {
    clip: &'a Clip,
    levels: [i8; 3],
    decisions: [f32; MACHINES],
    text: [Grade; 3],
}

type Examples<'a> = Vec<(&'a Clip, Example)>;

/// Takes `share` of the mean of the clips that pass `is_source` from each that passes `is_target`.
fn subtract_mean(
    examples: &mut Examples,
    is_source: impl Fn(&Clip, [i8; 3]) -> bool,
    is_target: impl Fn(&Clip, [i8; 3]) -> bool,
    mut share: impl FnMut() -> f32,
) {
    let sources = || examples.iter().filter(|(clip, (_, levels))| is_source(clip, *levels));
    let mean: Features = std::array::from_fn(|at| mean_and_spread(sources().map(|(_, (features, _))| features[at])).0);
    for (_, (features, _)) in examples.iter_mut().filter(|(clip, (_, levels))| is_target(clip, *levels)) {
        let share = share();
        features.iter_mut().zip(mean).for_each(|(value, mean)| *value -= share * mean);
    }
}

/// The clips' features, less the mean of the calm clips in their folder, which stands for a household.
fn examples<'a>(clips: &'a [Clip], rng: &mut fastrand::Rng) -> Result<Examples<'a>, TrainError> {
    let (mut examples, mut tracker) = (Examples::new(), Tracker::default());
    // Read speech (the clips with prominence labels) is plentiful and all calm, so a third of it is used.
    for (_, clip) in clips.iter().enumerate().filter(|(at, clip)| clip.prominence.is_empty() || at % 3 == 0) {
        let Some(levels) = levels(clip.emotion.as_deref().unwrap_or("neutral")) else { continue };
        let decibels = if clip.split == Split::Test { 0.0 } else { (2.0 * rng.f32() - 1.0) * GAIN };
        let samples: Vec<f32> = clip.samples()?.iter().map(|sample| sample * 10f32.powf(decibels / 20.0)).collect();
        let features = features::extract(tracker.track(&samples), &timbre_of(&samples));
        examples.extend(features.map(|features| (clip, (features, levels))));
    }
    let groups: BTreeSet<(&str, [i8; 3])> =
        examples.iter().map(|(clip, (_, levels))| (&clip.set[..], *levels)).collect();
    for (set, _) in groups.iter().filter(|(_, levels)| *levels == [0; 3]) {
        let is_calm = |clip: &Clip, levels| clip.set == *set && levels == [0; 3];
        subtract_mean(&mut examples, is_calm, |clip, _| clip.set == *set, || 1.0);
    }
    for group in groups {
        let is_member = |clip: &Clip, levels| (&clip.set[..], levels) == group && clip.split != Split::Test;
        subtract_mean(&mut examples, is_member, is_member, || rng.f32() * MAX_SHRINKAGE);
    }
    Ok(examples)
}

/// Returns the model's file, and its figures as Markdown. A clip with no emotion counts as neutral.
/// The folders that are `left_out` serve only for testing.
pub fn train(corpus: &Path, left_out: &[String], seed: u64) -> Result<(Vec<u8>, String), TrainError> {
    let mut clips = corpus::read(corpus)?;
    clips.iter_mut().filter(|clip| left_out.contains(&clip.set)).for_each(|clip| clip.split = Split::Test);
    let examples = examples(&clips, &mut fastrand::Rng::with_seed(seed))?;
    let training: Vec<Example> =
        examples.iter().filter(|(clip, _)| clip.split == Split::Train).map(|(_, example)| *example).collect();
    if !(0..MACHINES).all(|machine| training.iter().any(|(_, levels)| svm::is_positive(machine, levels))) {
        return Err(TrainError::TooFew("emotions to train every level"));
    }
    let mut classifiers = svm::fit(&training, seed)?;

    let homes = ["en", "zh"]
        .map(|language| Arc::new(Home::example(language)))
        .map(|home| (Spotter::new(Arc::clone(&home)), home));
    let [tune, test] = [Split::Tune, Split::Test].map(|split| -> Vec<Graded> {
        let part = examples.iter().filter(|(clip, _)| clip.split == split);
        part.map(|(clip, (features, levels))| {
            let (spotter, home) = &homes[usize::from(clip.language() == "zh")];
            let said = feelings(home, &spotter.spot_text(clip.transcript().unwrap_or_default()).keywords, 1.0);
            let text = std::array::from_fn(|dimension| vote(&said, dimension));
            Graded { clip, levels: *levels, decisions: classifiers.decisions(features), text }
        })
        .collect()
    });
    // Calibrated on acted speech alone: calm commands are too easy, and would make "neutral" look surer than it is.
    let acted = || tune.iter().filter(|one| one.clip.emotion.is_some());
    svm::calibrate(&mut classifiers, &acted().map(|one| (one.decisions, one.levels)).collect::<Vec<_>>());
    classifiers.commanding = commanding_threshold(&classifiers, &tune, &examples, left_out);
    let mu: [f32; 3] = std::array::from_fn(|dimension| best_mu(&classifiers, &tune, dimension));

    let mut card = format!("Clips: {} train, {} tune, {} test. ", training.len(), tune.len(), test.len());
    writeln!(
        card,
        "Support vectors: {}. Dominance 1 needs {:.2}. μ: {mu:?}.\n",
        classifiers.weights.len() / MACHINES,
        classifiers.commanding
    )
    .ok();
    write_figures(&classifiers, mu, &test, &mut card);
    Ok((export(&classifiers, mu), card))
}

/// The lowest urgency that keeps the false alarms within [`FALSE_ALARMS`] and [`FOLDER_FALSE_ALARMS`].
fn commanding_threshold(classifiers: &Classifiers, tune: &[Graded], examples: &Examples, left_out: &[String]) -> f32 {
    let limit = |mut urgencies: Vec<f32>, percent: f32| {
        urgencies.sort_by(|a, b| b.total_cmp(a));
        urgencies.get((urgencies.len() as f32 * percent / 100.0) as usize).copied().unwrap_or(0.0)
    };
    let calm = tune.iter().filter(|one| one.levels == [0; 3]).map(|one| classifiers.urgency(&one.decisions));
    let commands = examples.iter().filter(|(clip, _)| clip.want.is_some() && !left_out.contains(&clip.set));
    let commands: Vec<_> = commands
        .map(|(clip, (features, _))| (&clip.set, classifiers.urgency(&classifiers.decisions(features))))
        .collect();
    let of_folders = commands
        .chunk_by(|a, b| a.0 == b.0)
        .map(|own| limit(own.iter().map(|one| one.1).collect(), FOLDER_FALSE_ALARMS));
    of_folders.fold(limit(calm.collect(), FALSE_ALARMS), f32::max)
}

/// The weight of the text that is most accurate on `tune`. Of equals, it is the nearest to [`DEFAULT_MU`].
fn best_mu(classifiers: &Classifiers, tune: &[Graded], dimension: usize) -> f32 {
    let accuracy = |mu: &f32| {
        percent(tune.iter(), |one| {
            fuse(classifiers.grade_of(&one.decisions, dimension), one.text[dimension], *mu) == one.levels[dimension]
        })
    };
    let nearest = |a: &f32, b: &f32| (b - DEFAULT_MU).abs().total_cmp(&(a - DEFAULT_MU).abs());
    (1..20)
        .map(|step| step as f32 / 20.0)
        .max_by(|a, b| accuracy(a).total_cmp(&accuracy(b)).then(nearest(a, b)))
        .unwrap_or(DEFAULT_MU)
}

/// The bytes of the model's file.
fn export(classifiers: &Classifiers, mu: [f32; 3]) -> Vec<u8> {
    let mut file = WeightsWriter::default();
    file.bytes("vectors", &classifiers.vectors);
    let Classifiers { projection, weights, bias, calibration, commanding, .. } = classifiers;
    for (name, values) in [
        ("projection", projection),
        ("weights", weights),
        ("bias", bias),
        ("calibration", calibration),
        ("commanding", &vec![*commanding]),
        ("mu", &mu.to_vec()),
    ] {
        file.floats(name, values);
    }
    file.finish()
}

/// Appends the table of results on the test speakers to the model card.
fn write_figures(classifiers: &Classifiers, mu: [f32; 3], test: &[Graded], card: &mut String) {
    *card += "| set | source | unweighted recall V / A / D | dominance 1: angry | calm |\n|---|---|---|---|---|\n";
    for set in test.iter().map(|one| &one.clip.set).collect::<BTreeSet<_>>() {
        let clips = || test.iter().filter(move |one| one.clip.set == *set);
        let is_acted = clips().any(|one| one.clip.emotion.is_some());
        for (source, weights) in
            [("fused", mu), ("sound", [0.0; 3]), ("text", [1.0; 3])].into_iter().take(if is_acted { 3 } else { 1 })
        {
            let level = |one: &Graded, at: usize| match source {
                "text" => one.text[at].level,
                _ => fuse(classifiers.grade_of(&one.decisions, at), one.text[at], weights[at]),
            };
            let recall = |at: usize| {
                [-1, 0, 1]
                    .map(|truth| percent(clips().filter(|one| one.levels[at] == truth), |one| level(one, at) == truth))
                    .iter()
                    .sum::<f32>()
                    / 3.0
            };
            let commanding =
                |truth: [i8; 3]| percent(clips().filter(|one| one.levels == truth), |one| level(one, 2) == 1);
            let acted = if is_acted {
                format!("{:.0} / {:.0} / {:.0} | {:.0}%", recall(0), recall(1), recall(2), commanding([-1, 1, 1]))
            } else {
                "|".to_owned()
            };
            writeln!(card, "| {set} ({}) | {source} | {acted} | {:.1}% |", clips().count(), commanding([0; 3])).ok();
        }
    }
}
