//! `sayso model`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use crate::home::Home;
use crate::settings::Settings;
use crate::speech::store::Model;
use crate::speech::whisper::Shape;
use crate::speech::{ModelError, kernel_name};

#[derive(clap::Args)]
pub struct Arguments {
    /// Whisper sizes (tiny, base, small), folders, or hf:owner/name [default: those of the settings, else tiny]
    #[arg(conflicts_with = "config", value_name = "MODEL")]
    models: Vec<String>,
    /// The settings file whose models to prepare
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let (names, folder) = match arguments.config.or_else(Settings::usual_path) {
        _ if !arguments.models.is_empty() => (arguments.models, PathBuf::new()),
        Some(path) => Settings::load(&path, None).map(|settings| (settings.models, settings.folder))?,
        None => (Home::example("en").language.models, PathBuf::new()),
    };
    for name in names {
        prepare_and_show(&name, &Model::named(&name, &folder)?, out)?;
    }
    Ok(writeln!(out, "kernel: {}", kernel_name())?)
}

fn prepare_and_show(name: &str, model: &Model, out: &mut impl Write) -> Result<(), Failure> {
    let archive = match model.open().and_then(|archive| archive.verify().map(|()| archive)) {
        Err(ModelError::Damaged { path, cause, .. }) => {
            tracing::warn!("the model cache {} is damaged ({cause}), so it is prepared again", path.display());
            model.prepare_again()?
        }
        other => other?,
    };
    let Shape { width, encoder_layers, decoder_layers, .. } = archive.shape()?;
    let megabytes = std::fs::metadata(model.cache())?.len() / 1_000_000;
    writeln!(
        out,
        "{name}: Whisper in int8, width {width}, {encoder_layers} encoder and {decoder_layers} decoder layers"
    )?;
    Ok(writeln!(out, "  {} ({megabytes} MB, checksums correct)", model.cache().display())?)
}
