//! The command line: a file for each command.

mod app;
mod check;
#[cfg(feature = "demo")]
mod demo;
mod doctor;
mod eval;
mod explain;
mod generate;
mod hear;
mod import;
mod init;
mod model;
mod parse;
mod print;
mod questions;
mod run;
mod setup;
#[cfg(feature = "train")]
mod train;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::util::redact::redact;

/// An offline voice controller for the home.
#[derive(Parser)]
#[command(name = "sayso", version)]
enum Command {
    /// Try the whole product with no set-up, on a simulated home
    #[cfg(feature = "demo")]
    Demo(demo::Arguments),
    /// Answer a few questions, and get working settings
    Init(init::Arguments),
    /// Check microphone, model, broker, blueprint and clock, and say what to do about each fault
    Doctor(doctor::Arguments),
    /// Listen, and publish commands over MQTT
    Run(run::Arguments),
    /// Run as a Home Assistant app, which sets itself up and serves the voice satellites
    App(app::Arguments),
    /// Run audio files through the daemon's pipeline; publishes nothing
    Hear(hear::Arguments),
    /// Understand typed sentences, as one dialogue; *word* marks stress
    Parse(parse::Arguments),
    /// Draw one utterance as SVG: sound, pitch, words, stress, affect and decision
    Explain(explain::Arguments),
    /// Check the settings file, the keyword file or both
    Check(check::Arguments),
    /// Write the keyword file from Home Assistant or Zigbee2MQTT, or add to it
    Import(import::Arguments),
    /// Score your own sentence or recording cases
    Eval(eval::Arguments),
    /// Prepare the speech model, and show it
    Model(model::Arguments),
    /// Write the manual pages and shell completions
    #[command(hide = true)]
    Generate(generate::Arguments),
    /// Train the prominence or the affect model
    #[cfg(feature = "train")]
    Train(train::Arguments),
}

/// Why a command has failed.
#[derive(Debug, thiserror::Error)]
enum Failure {
    /// The arguments do not fit the home.
    #[error("{0}")]
    Usage(String),
    #[error(
        "no settings file at ./sayso.toml, ~/.config/sayso/sayso.toml or /etc/sayso/sayso.toml; run `sayso init`, or name one with --config"
    )]
    NoSettings,
    #[error(transparent)]
    File(#[from] crate::document::Faults),
    #[error(transparent)]
    Model(#[from] crate::speech::ModelError),
    #[error(transparent)]
    Audio(#[from] crate::audio::AudioError),
    #[error(transparent)]
    Daemon(#[from] crate::daemon::DaemonError),
    #[error(transparent)]
    App(#[from] crate::app::AppError),
    #[error(transparent)]
    Cases(#[from] crate::eval::CaseError),
    #[cfg(feature = "demo")]
    #[error(transparent)]
    Demo(#[from] crate::demo::DemoError),
    #[cfg(feature = "train")]
    #[error(transparent)]
    Train(#[from] crate::train::TrainError),
    #[error(transparent)]
    Import(#[from] crate::import::ImportError),
    #[error("cannot read the file that --token-file names: {0}")]
    TokenFile(io::Error),
    #[error("the input ended before the last question")]
    NoAnswer,
    #[error("cannot write in {folder}: {1}", folder = .0.display())]
    Unwritable(std::path::PathBuf, io::Error),
    #[error("{0} of the checks found a fault")]
    ChecksFailed(usize),
    #[error("{}: no words were heard in it", .0.display())]
    NothingSaid(std::path::PathBuf),
    #[error("{0} of the files could not be heard")]
    Unheard(usize),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Parses the arguments, and redacts clap's error message: it repeats an unexpected argument, which may be a token or
/// an address with a password.
fn parse_arguments() -> Command {
    Command::try_parse().unwrap_or_else(|error| {
        let message = error.to_string();
        if !error.use_stderr() || redact(&message) == message {
            error.exit()
        }
        eprint!("{}", redact(&message));
        std::process::exit(error.exit_code())
    })
}

/// Only Sayso's own events are logged, whatever `SAYSO_LOG` says: libraries trace whole requests, with their tokens.
fn start_log(default_filter: &str) {
    let chosen = std::env::var("SAYSO_LOG").ok().filter(|filter| !filter.is_empty());
    let filter: Option<Targets> = chosen.and_then(|filter| filter.parse().ok()).or(default_filter.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(LevelFilter::TRACE)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .without_time()
        .finish()
        .with(filter)
        .with(Targets::new().with_target("sayso", LevelFilter::TRACE))
        .init();
}

/// Runs the command that the program's arguments name.
pub fn main() -> ExitCode {
    let command = parse_arguments();
    let is_daemon = matches!(command, Command::Run(_) | Command::App(_));
    start_log(if is_daemon { "sayso=info" } else { "sayso=warn,sayso::speech=info" });

    setup::use_one_thread();
    let out = &mut io::stdout();
    let outcome = match command {
        #[cfg(feature = "demo")]
        Command::Demo(arguments) => demo::run(arguments, out),
        Command::Init(arguments) => init::run(arguments, out),
        Command::Doctor(arguments) => doctor::run(arguments, out),
        Command::Generate(arguments) => generate::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::App(arguments) => app::run(arguments),
        Command::Hear(arguments) => hear::run(arguments, out),
        Command::Parse(arguments) => parse::run(arguments, out),
        Command::Explain(arguments) => explain::run(arguments, out),
        Command::Check(arguments) => check::run(arguments, out),
        Command::Import(arguments) => import::run(arguments, out),
        Command::Eval(arguments) => eval::run(arguments, out),
        Command::Model(arguments) => model::run(arguments, out),
        #[cfg(feature = "train")]
        Command::Train(arguments) => train::run(arguments, out),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output has seen enough.
        Err(Failure::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            let label = if matches!(failure, Failure::File(_)) { "" } else { "error: " };
            eprintln!("{label}{}", redact(&failure.to_string()));
            ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
        }
    }
}
