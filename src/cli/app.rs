//! `sayso app`

use std::path::PathBuf;

use super::Failure;
use super::setup::watch_signals;
use crate::app::{App, Supervisor};
use crate::settings::Secret;

const TOKEN_VARIABLE: &str = "SUPERVISOR_TOKEN";

#[derive(clap::Args)]
pub struct Arguments {
    /// The Supervisor's address; its token is the variable SUPERVISOR_TOKEN
    #[arg(long, value_name = "URL", default_value = "http://supervisor")]
    supervisor: String,
    /// The folder with the app's options.json, where timers and the mute state are kept
    #[arg(long, value_name = "FOLDER", default_value = "/data")]
    data: PathBuf,
    /// The keyword file to write and keep up to date
    #[arg(long, value_name = "FILE", default_value = "/config/home.toml")]
    home: PathBuf,
}

pub fn run(Arguments { supervisor, data, home }: Arguments) -> Result<(), Failure> {
    let missing = format!("there is no {TOKEN_VARIABLE}; outside Home Assistant's Supervisor, use `sayso run`");
    let token = Secret(std::env::var(TOKEN_VARIABLE).or(Err(Failure::Usage(missing)))?);
    let signals = watch_signals()?;
    let app = App { supervisor: Supervisor { url: supervisor, token }, data, home_file: home };
    super::run::serve(app.start()?, signals)
}
