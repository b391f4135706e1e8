//! Features of a whole utterance for the confidence, and a stage's features as JSON, for fitting its weights.

use serde_json::{Value, json};

use super::confidence::{Features, Stage};
use super::hypothesis::Hypothesis;
use crate::decide::TUNING;
use crate::home::{Home, States};
use crate::report::CommandReport;
use crate::speech::{Scores, text_of};

/// How unsure the acoustic model was, whatever the words: the mean negative log-probability of the greedy path's units,
/// with the blank left out. Noise raises it.
pub fn blur(scores: &Scores) -> f32 {
    let surprise = |(step, _): (usize, u8)| scores.row(step)[1..].iter().map(|score| score.exp()).sum::<f32>().ln();
    crate::prosody::mean_and_spread(scores.greedy().map(surprise)).0
}

/// The best hypothesis's own features, those of the sound, and some that are made from them.
pub fn trust_features(mut features: Features, odds: f32, sound: &Features) -> Features {
    let value = |wanted: &str| features.iter().find(|(name, _)| *name == wanted).map_or(0.0, |(_, value)| *value);
    let units = value("units") + 1.0;
    let made = [
        ("log_odds", odds.ln().min(TUNING.most_log_odds)),
        ("log_units", units.ln()),
        ("language_mean", value("language") / units),
        ("own_units_mean", value("own_units") / units),
        ("streamed_mean", value("streamed") / units),
        ("reheard_mean", value("reheard") / units),
        ("whisper_mean", value("whisper") / units),
    ];
    features.extend(made.iter().chain(sound));
    features
}

/// One stage's hypotheses and features, as `training/confidence.py` reads them.
pub fn describe(home: &Home, stage: Stage, sound: Features, hypotheses: &[Hypothesis], blur: f32) -> Value {
    let describe = |one: &Hypothesis| {
        let commands = one.decision.iter().flat_map(|decision| decision.commands.clone());
        let commands: Vec<String> = commands
            .map(|command| CommandReport::new(home, &States::default(), command, Default::default()))
            .chain(one.decision.iter().flat_map(|decision| decision.timers.clone()).map(CommandReport::of_timer))
            .map(|command| command.shorthand())
            .collect();
        json!({"text": text_of(&one.words), "commands": commands, "features": Value::from_iter(one.features(blur))})
    };
    json!({"stage": stage, "sound": Value::from_iter(sound), "hypotheses": Value::from_iter(hypotheses.iter().map(describe))})
}
