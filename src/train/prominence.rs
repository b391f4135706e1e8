//! `sayso train prominence`: fits the LSTMs and then the Bayes network, and exports them in int8.
//!
//! The heads are numbered 0 for focus, 1 for emphasis and 2 for contrast.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use fastrand::Rng;

use super::backprop::{Dense, pretrain};
use super::corpus::{self, Split};
use super::scoring::{best_threshold, contrast_figures, f1_at, final_figures, tuned_f1, z_sums};
use super::utterances::{self, Utterance};
use super::{TrainError, bayes, file_error};
use crate::language::Language;
use crate::listener::word_hash;
use crate::nn::lstm::Matrix;
use crate::nn::weights::WeightsWriter;
use crate::prominence::bayes::BayesNet;
use crate::prominence::features::{Features, SOUND, TEXT, WordRates};
use crate::prominence::network::{HEADS, Network, Trace, sigmoid};
use crate::prominence::{Dialect, Prominence};

const EPOCHS: usize = 18;
/// Utterances in one update.
const BATCH: usize = 16;
/// The size of the hash table of word rates.
const RATE_SLOTS: usize = 1 << 16;

/// One row of the card's comparison.
#[derive(Clone, Copy)]
struct Variant {
    name: &'static str,
    pretrained: bool,
    /// The heads that are trained.
    heads: [bool; HEADS],
}

const VARIANTS: [Variant; 4] = [
    Variant { name: "joint", pretrained: true, heads: [true; 3] },
    Variant { name: "joint, no auto-encoder", pretrained: false, heads: [true; 3] },
    Variant { name: "emphasis alone", pretrained: true, heads: [false, true, false] },
    Variant { name: "focus alone", pretrained: true, heads: [true, false, false] },
];

/// Returns the model's file, and its figures as Markdown. `text` has a word and its label on each line.
pub fn train(corpus: &Path, text: &Path, seed: u64, compare: bool) -> Result<(Vec<u8>, String), TrainError> {
    let rates = word_rates(text)?;
    let all = utterances::load(&corpus::read(corpus)?)?;
    let [train, tune, test] = [Split::Train, Split::Tune, Split::Test]
        .map(|split| all.iter().filter(|one| one.split == split).collect::<Vec<_>>());
    if [&train, &tune, &test].iter().any(|part| !part.iter().any(|one| is_read_english(one))) {
        return Err(TrainError::TooFew("speakers with prominence labels"));
    }
    let mut card = format!("Utterances: {} train, {} tune, {} test.\n\n", train.len(), tune.len(), test.len());
    card += "| model | focus F1, English | emphasis F1, English | emphasis F1, German |\n|---|---|---|---|\n";
    let mut networks = Vec::new();
    for variant in VARIANTS.iter().take(if compare { VARIANTS.len() } else { 1 }) {
        let network = fit(variant, &train, &rates, &mut Rng::with_seed(seed));
        let mut model = Prominence::new(Network(network.0.clone()), bayes::learn(&[]), rates.clone());
        let mut f1 = |head: usize, dialect| match variant.heads[head] {
            true => format!(
                "{:.3}",
                tuned_f1(&mut model, &tune, &test, dialect, head, |word| [word.focus, word.emphasis][head]).1
            ),
            false => String::new(),
        };
        writeln!(
            card,
            "| {} | {} | {} | {} |",
            variant.name,
            f1(0, Dialect::English),
            f1(1, Dialect::English),
            f1(1, Dialect::German)
        )
        .ok();
        networks.push(network);
    }
    let z_sum = |dialect| f1_at(&z_sums(&test, dialect, &rates), best_threshold(&z_sums(&tune, dialect, &rates)));
    writeln!(
        card,
        "| z-sum of pitch, energy and duration | | {:.3} | {:.3} |",
        z_sum(Dialect::English),
        z_sum(Dialect::German)
    )
    .ok();

    let network = networks.swap_remove(0);
    let mut int8 =
        Prominence::new(Network(network.0.iter().map(Dense::quantised).collect()), bayes::learn(&[]), rates.clone());
    int8.bayes = learn_bayes(&mut int8, &tune, &mut Rng::with_seed(seed));
    let threshold = tuned_f1(&mut int8, &tune, &tune, Dialect::English, 1, |word| word.prominence).0;
    int8.bayes.prior -= (threshold / (1.0 - threshold)).ln();
    let mut float = Prominence::new(network, int8.bayes.clone(), rates);
    card += "\n| with the Bayes network, at 0.5 | prominence F1, English | with its dialect set | emphasis F1, German |\n|---|---|---|---|\n";
    writeln!(
        card,
        "| f32 | {} |\n| int8 | {} |\n",
        final_figures(&mut float, &tune, &test),
        final_figures(&mut int8, &tune, &test)
    )
    .ok();
    contrast_figures(&mut int8, &test, &mut Rng::with_seed(seed), &mut card);
    Ok((export(&int8), card))
}

fn is_read_english(utterance: &Utterance) -> bool {
    utterance.dialect == Dialect::English && !utterance.is_command
}

/// Each word's mean label, pulled toward the mean of all where it is rare.
fn word_rates(path: &Path) -> Result<WordRates, TrainError> {
    let (text, language) = (
        std::fs::read_to_string(path).map_err(file_error(path))?,
        Language::built_in("en").ok_or(TrainError::TooFew("languages"))?,
    );
    let mut slots: HashMap<usize, (f32, f32)> = HashMap::new();
    for mut fields in text.lines().map(|line| line.split('\t')) {
        if let (Some(word), Some(Ok(label))) = (fields.next(), fields.next().map(str::parse::<u8>)) {
            let (sum, count) = slots.entry(word_hash(&language.fold(word).concat()) as usize % RATE_SLOTS).or_default();
            *sum = *sum + f32::from(label) - 1.0;
            *count += 1.0;
        }
    }
    Ok(WordRates(
        (0..RATE_SLOTS)
            .map(|slot| slots.get(&slot).map_or(0, |(sum, count)| (127.0 * sum / (count + 3.0)) as i8))
            .collect(),
    ))
}

/// One epoch's examples: every utterance as it is, and short ones with and without contrast.
fn examples(train: &[&Utterance], rng: &mut Rng) -> Vec<Utterance> {
    let mut all = Vec::new();
    for utterance in train {
        all.push((*utterance).clone());
        let copies = match utterance.dialect {
            Dialect::German => 0,
            Dialect::English => 2,
            Dialect::Mandarin => 8,
        };
        for _ in 0..copies {
            let short = if utterance.is_command && utterance.words.len() < 12 {
                (*utterance).clone()
            } else {
                utterance.excerpt(rng)
            };
            all.push(short.with_contrast(rng));
            if utterance.is_command || rng.bool() {
                all.push(short);
            }
        }
    }
    rng.shuffle(&mut all);
    all
}

fn fit(variant: &Variant, train: &[&Utterance], rates: &WordRates, rng: &mut Rng) -> Network<Dense> {
    let (mut network, mut features, mut trace) = (Network::random(rng), Features::default(), Trace::default());
    if variant.pretrained {
        let (mut sound, mut text) = (Vec::new(), Vec::new());
        for utterance in train {
            features.extract(&utterance.frames, &utterance.words, rates);
            sound.extend(&features.sound);
            text.extend(&features.text);
        }
        pretrain(&mut network.0[0], &sound.chunks_exact(SOUND).collect::<Vec<_>>(), rng);
        pretrain(&mut network.0[4], &text.chunks_exact(TEXT).collect::<Vec<_>>(), rng);
    }
    let mut step = 0;
    for epoch in 0..EPOCHS {
        for batch in examples(train, rng).chunks(BATCH) {
            for example in batch {
                features.extract(&example.frames, &example.words, rates);
                // Noise on the sound features keeps a small corpus from being learnt by heart.
                features.sound.iter_mut().for_each(|feature| *feature += 0.5 * (rng.f32() - 0.5));
                network.forward(&features, &mut trace);
                network.backward(&features, &trace, &head_errors(variant, example, &features, &trace));
            }
            step += 1;
            network
                .0
                .iter_mut()
                .for_each(|layer| layer.update(0.008 * (1.0 - epoch as f32 / EPOCHS as f32), 0.05, step));
        }
    }
    network
}

/// The gradient of the cross-entropy for each head's logit: `[syllables, HEADS]`. A word's syllables share its weight.
fn head_errors(variant: &Variant, example: &Utterance, features: &Features, trace: &Trace) -> Vec<f32> {
    let mut errors = Vec::new();
    for (syllable, logits) in features.syllables.iter().zip(trace.heads.chunks_exact(HEADS)) {
        let share = (example.words[syllable.word].syllable_count() as f32).recip();
        for ((label, is_trained), logit) in example.labels[syllable.word].into_iter().zip(variant.heads).zip(logits) {
            errors.push(match label {
                Some(label) if is_trained => share * (sigmoid(*logit) - f32::from(u8::from(label))),
                _ => 0.0,
            });
        }
    }
    errors
}

/// Learns the Bayes network, on speakers that the LSTMs have not seen. Mandarin has no labels, so it gets synthetic
/// stress.
fn learn_bayes<M: Matrix>(model: &mut Prominence<M>, tune: &[&Utterance], rng: &mut Rng) -> BayesNet {
    let mut observations = Vec::new();
    for utterance in tune {
        let synthetic = (utterance.dialect == Dialect::Mandarin).then(|| utterance.with_contrast(rng));
        let (utterance, head) = synthetic.as_ref().map_or((*utterance, 1), |synthetic| (synthetic, 2));
        let words = model.judge(&utterance.frames, &utterance.words, None).iter().zip(&utterance.labels);
        observations.extend(
            words.filter_map(|(word, labels)| Some((word.focus, word.emphasis, utterance.dialect, labels[head]?))),
        );
    }
    bayes::learn(&observations)
}

fn export(model: &Prominence) -> Vec<u8> {
    let mut file = WeightsWriter::default();
    for (index, layer) in model.network.0.iter().enumerate() {
        file.bytes(&format!("layer.{index}.weights"), &layer.weights);
        file.floats(&format!("layer.{index}.scales"), &layer.scales);
        file.floats(&format!("layer.{index}.bias"), &layer.bias);
    }
    model
        .bayes
        .tables
        .iter()
        .enumerate()
        .for_each(|(variable, table)| file.floats(&format!("bayes.table.{variable}"), table));
    file.bytes("bayes.parents", &model.bayes.parents.map(|parent| parent as i8));
    file.floats("bayes.prior", &[model.bayes.prior]);
    file.bytes("word_rates", &model.rates.0);
    file.finish()
}
