//! `sayso model`

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Failure;
use crate::home::Home;
use crate::settings::Settings;
use crate::speech::store::{Model, ModelError};
use crate::speech::whisper::kernel_name;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Whisper size (tiny, base, small), a folder, or hf:owner/name [default: that of the settings, else tiny]
    #[arg(conflicts_with = "config")]
    model: Option<String>,
    /// The settings file whose model to prepare
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let model = match (arguments.model, arguments.config.or_else(Settings::usual_path)) {
        (Some(name), _) => Model::named(&name, Path::new(""))?,
        (None, Some(path)) => {
            Settings::load(&path, None).map(|settings| Model::named(&settings.model, &settings.folder))??
        }
        (None, None) => Model::named(&Home::example("en").language.model, Path::new(""))?,
    };
    let archive = match model.open().and_then(|archive| archive.verify().map(|()| archive)) {
        Err(ModelError::Damaged { path, cause, .. }) => {
            tracing::warn!("the model cache {} is damaged ({cause}), so it is prepared again", path.display());
            model.prepare_again()?
        }
        other => other?,
    };
    let shape = archive.shape()?;
    writeln!(
        out,
        "cache    {} ({} MB, checksums correct)",
        model.cache().display(),
        std::fs::metadata(model.cache())?.len() / 1_000_000
    )?;
    writeln!(
        out,
        "model    Whisper, width {}, {} encoder and {} decoder layers, int8",
        shape.width, shape.encoder_layers, shape.decoder_layers
    )?;
    Ok(writeln!(out, "kernel   {}", kernel_name())?)
}
