//! `sayso train features`: prints the sentence reader's input features, for the trainer in `training/reader`.

use std::io::{BufRead, Write};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{TrainError, file_error};
use crate::home::Home;
use crate::parse::reader::features::{describe, steps};
use crate::spotting::Spotter;

/// A keyword file's text, and sentences that are said in that home.
#[derive(Deserialize)]
struct Batch {
    home: String,
    sentences: Vec<String>,
}

/// Each line of `input` is a batch. For each sentence it writes a line with the steps: each as the byte at which it
/// starts, the byte at which it ends, and its features.
pub fn write(input: impl BufRead, out: &mut impl Write) -> Result<(), TrainError> {
    let (source, sink) = ("standard input".as_ref(), "standard output".as_ref());
    for line in input.lines() {
        let batch: Batch = serde_json::from_str(&line.map_err(file_error(source))?).map_err(file_error(source))?;
        let home = Arc::new(Home::parse("home".as_ref(), &batch.home).map_err(file_error(source))?);
        let spotter = Spotter::new(Arc::clone(&home));
        for sentence in &batch.sentences {
            let (keywords, units) = (spotter.spot_text(sentence).keywords, home.language.units(sentence));
            let mut units = units.iter().map(|unit| &unit.source);
            let row = |step| {
                let mut features = Vec::new();
                describe(&home, &keywords, &step, |feature| features.push(feature.to_owned()));
                let own: Vec<_> = units.by_ref().take(step.units.len()).collect();
                json!([own[0].start, own[own.len() - 1].end, features])
            };
            writeln!(out, "{}", json!(steps(&home, &keywords).map(row).collect::<Vec<_>>()))
                .map_err(file_error(sink))?;
        }
    }
    Ok(())
}
