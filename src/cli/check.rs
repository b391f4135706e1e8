//! `sayso check`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use super::setup::load_settings;
use crate::home::{Guard, Home};
use crate::settings::{Satellites, Settings};

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file; its keyword file is checked too
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The keyword file
    #[arg(long, value_name = "FILE")]
    home: Option<PathBuf>,
}

pub fn run(Arguments { config, home }: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let home = match (config, home) {
        (None, Some(path)) => Home::load(&path)?.into(),
        (config, home) => {
            let settings = load_settings(config, home.as_deref())?;
            show_settings(&settings, out)?;
            settings.home
        }
    };
    show_home(&home, out)
}

fn show_settings(settings: &Settings, out: &mut impl Write) -> Result<(), Failure> {
    let Settings { unit, wake, input, broker, .. } = settings;
    let room = settings.room.map_or("none", |room| &settings.home[room].id);
    writeln!(out, "Settings are fine: unit {unit}, room {room}, wake {wake:?}, input {input}, broker {broker}.")?;
    if let Some(Satellites { listen, allow, .. }) = &settings.satellites {
        let peers = allow.iter().map(ToString::to_string).reduce(|all, next| format!("{all}, {next}"));
        writeln!(out, "Satellites are served at {listen}, to {}.", peers.as_deref().unwrap_or("this machine"))?;
    }
    if let Some(page) = &settings.page {
        writeln!(out, "The page is served at http://{}.", page.listen)?;
    }
    Ok(())
}

fn show_home(home: &Home, out: &mut impl Write) -> Result<(), Failure> {
    let (devices, rooms, language) = (home.devices().len(), home.rooms().len(), &home.language.code);
    writeln!(out, "The keyword file is fine: devices {devices}, rooms {rooms}, language {language}.")?;
    for device in home.devices().map(|id| &home[id]).filter(|device| device.guard != Guard::None) {
        let terms = device.guarded_operations().map(|operation| {
            let terms = if device.allows(operation, None) { "needs a yes" } else { "is refused" };
            format!("{} {terms}", operation.id())
        });
        writeln!(out, "Guarded: {}: {}.", device.id, terms.collect::<Vec<_>>().join(", "))?;
    }
    Ok(())
}
