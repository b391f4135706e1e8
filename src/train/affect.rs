//! `sayso train affect`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use super::calibration::{self, Example};
use super::corpus::{self, Clip, Split};
use super::{TrainError, percent};
use crate::affect::svm::{Graders, MACHINES};
use crate::affect::{Grade, features, fuse, vote};
use crate::home::Home;
use crate::listener::feelings;
use crate::prosody::Tracker;
use crate::spotting::Spotter;
use crate::weights::WeightsWriter;

/// Where the threshold of dominance 1 is among the graders' thresholds.
const COMMANDING: usize = 8;
/// The share of the tuning speakers' calm speech, in percent, that may be graded as commanding.
const FALSE_ALARMS: f32 = 1.5;
/// The paper's weight of the text, which is kept where the data cannot choose.
const PAPERS_MU: f32 = 0.45;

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

struct Graded<'a> {
    clip: &'a Clip,
    levels: [i8; 3],
    decisions: [f32; MACHINES],
    text: [Grade; 3],
}

/// Returns the model's file, and its figures as Markdown. A clip with no emotion counts as neutral.
pub fn train(corpus: &Path, seed: u64) -> Result<(Vec<u8>, String), TrainError> {
    let (clips, mut tracker) = (corpus::read(corpus)?, Tracker::default());
    let mut examples: Vec<(&Clip, Example)> = Vec::new();
    // A third of the read talk is enough calm beside the commands.
    for (_, clip) in clips.iter().enumerate().filter(|(at, clip)| clip.prominence.is_empty() || at % 3 == 0) {
        if let Some(levels) = levels(clip.emotion.as_deref().unwrap_or("neutral")) {
            examples
                .extend(features::extract(tracker.track(&clip.samples()?)).map(|features| (clip, (features, levels))));
        }
    }
    let taught: Vec<Example> =
        examples.iter().filter(|(clip, _)| clip.split == Split::Train).map(|(_, example)| *example).collect();
    if !(0..MACHINES).all(|machine| taught.iter().any(|(_, levels)| levels[machine / 3] + 1 == (machine % 3) as i8)) {
        return Err(TrainError::TooFew("emotions to train every level"));
    }
    let mut graders = calibration::fit(&taught, seed)?;

    let homes = ["en", "zh"]
        .map(|language| Arc::new(Home::example(language)))
        .map(|home| (Spotter::new(Arc::clone(&home)), home));
    let grade = |(clip, (features, levels)): &(&'_ Clip, Example)| {
        let (spotter, home) = &homes[usize::from(clip.language() == "zh")];
        let said = feelings(home, &spotter.spot_text(clip.transcript().unwrap_or_default()).keywords, 1.0);
        (*levels, graders.decisions(features), std::array::from_fn(|dimension| vote(&said, dimension)))
    };
    let [tune, test] = [Split::Tune, Split::Test].map(|split| -> Vec<Graded> {
        let part = examples.iter().filter(|(clip, _)| clip.split == split);
        part.map(|example| (example.0, grade(example)))
            .map(|(clip, (levels, decisions, text))| Graded { clip, levels, decisions, text })
            .collect()
    });
    // Calibrated on acted speech alone: calm commands are too easy, and would make "neutral" look surer than it is.
    let acted = || tune.iter().filter(|one| one.clip.emotion.is_some());
    calibration::calibrate(&mut graders, &acted().map(|one| (one.decisions, one.levels)).collect::<Vec<_>>());
    graders.thresholds = vec![0.34; MACHINES];
    let false_alarms = |graders: &Graders| {
        percent(tune.iter().filter(|one| one.levels == [0; 3]), |one| graders.grade_of(&one.decisions, 2).level == 1)
    };
    graders.thresholds[COMMANDING] = 0.55;
    while false_alarms(&graders) > FALSE_ALARMS {
        graders.thresholds[COMMANDING] += 0.01;
    }
    let mu: [f32; 3] = std::array::from_fn(|dimension| {
        let accuracy = |mu: &f32| {
            percent(tune.iter(), |one| {
                fuse(graders.grade_of(&one.decisions, dimension), one.text[dimension], *mu) == one.levels[dimension]
            })
        };
        let nearest = |a: &f32, b: &f32| (b - PAPERS_MU).abs().total_cmp(&(a - PAPERS_MU).abs());
        (1..20)
            .map(|step| step as f32 / 20.0)
            .max_by(|a, b| accuracy(a).total_cmp(&accuracy(b)).then(nearest(a, b)))
            .unwrap_or(PAPERS_MU)
    });

    let mut card = format!("Clips: {} train, {} tune, {} test. ", taught.len(), tune.len(), test.len());
    writeln!(
        card,
        "Support vectors: {}. Dominance 1 needs {:.2}. μ: {mu:?}.\n",
        graders.weights.len() / MACHINES,
        graders.thresholds[COMMANDING]
    )
    .ok();
    figures(&graders, mu, &test, &mut card);
    let mut file = WeightsWriter::default();
    file.bytes("vectors", &graders.vectors);
    let Graders { standard, weights, bias, calibration, thresholds, .. } = &graders;
    for (name, values) in [
        ("standard", standard),
        ("weights", weights),
        ("bias", bias),
        ("calibration", calibration),
        ("thresholds", thresholds),
        ("mu", &mu.to_vec()),
    ] {
        file.floats(name, values);
    }
    Ok((file.finish(), card))
}

fn figures(graders: &Graders, mu: [f32; 3], test: &[Graded], card: &mut String) {
    *card += "| set | source | unweighted recall V / A / D | dominance 1: angry | calm |\n|---|---|---|---|---|\n";
    for set in test.iter().map(|one| &one.clip.set).collect::<BTreeSet<_>>() {
        let clips = || test.iter().filter(move |one| one.clip.set == *set);
        let is_acted = clips().any(|one| one.clip.emotion.is_some());
        for (source, weights) in
            [("fused", mu), ("sound", [0.0; 3]), ("text", [1.0; 3])].into_iter().take(if is_acted { 3 } else { 1 })
        {
            let level = |one: &Graded, at: usize| match source {
                "text" => one.text[at].level,
                _ => fuse(graders.grade_of(&one.decisions, at), one.text[at], weights[at]),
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
