//! The figures of the prominence model's card.

use std::fmt::Write;

use fastrand::Rng;

use super::percent;
use super::utterances::Utterance;
use crate::nn::lstm::Matrix;
use crate::prominence::features::{Features, SOUND, WORD_PEAKS_AND_LENGTH, WordRates};
use crate::prominence::network::sigmoid;
use crate::prominence::{Dialect, Prominence, Stressed};

/// The score of each word of one `dialect`, and its label on `head`. The model is told `given_dialect`.
fn scores<M: Matrix>(
    model: &mut Prominence<M>,
    set: &[&Utterance],
    dialect: Dialect,
    given_dialect: Option<Dialect>,
    head: usize,
    score: impl Fn(&Stressed) -> f32,
) -> Vec<(f32, bool)> {
    let mut all = Vec::new();
    for utterance in set.iter().filter(|one| one.dialect == dialect && !one.is_command) {
        let words = model.judge(&utterance.frames, &utterance.words, given_dialect).iter().zip(&utterance.labels);
        all.extend(words.filter_map(|(word, labels)| Some((score(word), labels[head]?))));
    }
    all
}

pub fn f1_at(scores: &[(f32, bool)], threshold: f32) -> f32 {
    let count = |test: fn(bool, bool) -> bool| {
        scores.iter().filter(|(score, label)| test(*score >= threshold, *label)).count() as f32
    };
    2.0 * count(|said, is| said && is) / (count(|said, _| said) + count(|_, is| is)).max(1.0)
}

pub fn best_threshold(scores: &[(f32, bool)]) -> f32 {
    (1..40).map(|step| step as f32 / 40.0).max_by(|a, b| f1_at(scores, *a).total_cmp(&f1_at(scores, *b))).unwrap_or(0.5)
}

/// The best threshold on `tune`, and the F1 that it gives on `test`.
pub fn tuned_f1<M: Matrix>(
    model: &mut Prominence<M>,
    tune: &[&Utterance],
    test: &[&Utterance],
    dialect: Dialect,
    head: usize,
    score: impl Fn(&Stressed) -> f32,
) -> (f32, f32) {
    let threshold = best_threshold(&scores(model, tune, dialect, None, head, &score));
    (threshold, f1_at(&scores(model, test, dialect, None, head, &score), threshold))
}

/// The baseline without a model: the sum of each word's z-scores of peak pitch, peak energy and duration.
pub fn z_sums(set: &[&Utterance], dialect: Dialect, rates: &WordRates) -> Vec<(f32, bool)> {
    let (mut all, mut features) = (Vec::new(), Features::default());
    for utterance in set.iter().filter(|one| one.dialect == dialect && !one.is_command) {
        features.extract(&utterance.frames, &utterance.words, rates);
        let firsts = features
            .syllables
            .iter()
            .zip(features.sound.chunks_exact(SOUND))
            .filter(|(syllable, _)| syllable.place == 0);
        let words: Vec<[f32; 3]> = firsts.map(|(_, sound)| WORD_PEAKS_AND_LENGTH.map(|at| sound[at])).collect();
        let usual = [0, 1, 2].map(|cue| crate::prosody::mean_and_spread(words.iter().map(|word| word[cue])));
        let z_sum = |word: &[f32; 3]| {
            word.iter().zip(usual).map(|(value, (mean, spread))| (value - mean) / spread.max(1e-3)).sum::<f32>()
        };
        all.extend(
            words
                .iter()
                .zip(&utterance.labels)
                .filter_map(|(word, labels)| Some((sigmoid(z_sum(word) / 2.0), labels[1]?))),
        );
    }
    all
}

/// The cells of one row of the card's last table.
pub fn final_figures<M: Matrix>(model: &mut Prominence<M>, tune: &[&Utterance], test: &[&Utterance]) -> String {
    let mut english =
        |given_dialect| f1_at(&scores(model, test, Dialect::English, given_dialect, 1, |word| word.prominence), 0.5);
    let (unset, set) = (english(None), english(Some(Dialect::English)));
    format!("{unset:.3} | {set:.3} | {:.3}", tuned_f1(model, tune, test, Dialect::German, 1, |word| word.emphasis).1)
}

/// Appends to the card how often commands are found to have contrast, as they are and with synthetic stress.
pub fn contrast_figures<M: Matrix>(model: &mut Prominence<M>, test: &[&Utterance], rng: &mut Rng, card: &mut String) {
    for dialect in [Dialect::English, Dialect::Mandarin] {
        let commands = test.iter().filter(|one| one.is_command && one.dialect == dialect);
        let mut has_contrast =
            |one: &Utterance| model.judge(&one.frames, &one.words, None).iter().any(Stressed::is_contrastive);
        let verdicts: Vec<[bool; 2]> =
            commands.map(|one| [has_contrast(one), has_contrast(&one.with_contrast(rng))]).collect();
        let [plain, synthetic] = [0, 1].map(|at| percent(verdicts.iter(), |verdict| verdict[at]));
        writeln!(
            card,
            "Commands in {}: {plain:.0}% of {} have contrast as they are, {synthetic:.0}% after it is made.",
            dialect.id(),
            verdicts.len()
        )
        .ok();
    }
}
