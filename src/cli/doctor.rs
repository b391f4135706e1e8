//! `sayso doctor`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::Failure;
use super::setup::load_whispers;
use crate::audio::{Microphone, fallback_microphone, list_microphones};
use crate::doctor::{Finding, broker, model, sound};
use crate::home::Home;
use crate::language::Reply;
use crate::settings::{Broker, Settings};

#[derive(clap::Args)]
pub struct Arguments {
    /// The settings file [default: sayso.toml here, in ~/.config/sayso or in /etc/sayso]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long to show the microphone's level
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=600))]
    seconds: u16,
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let microphones = list_microphones();
    writeln!(out, "Microphones, for `audio.input`:{}", if microphones.is_empty() { " none" } else { "" })?;
    microphones.iter().try_for_each(|(id, name)| writeln!(out, "  {id:<40} {name}"))?;
    if let Some(id) = fallback_microphone() {
        writeln!(out, "  {:<40} the system's choice cannot record, so this is {id}", "default")?;
    }
    let mut faults = 0;
    let mut show = |findings: Vec<Finding>| {
        faults += findings.iter().filter(|finding| finding.is_fault()).count();
        findings.iter().try_for_each(|finding| writeln!(out, "{finding}"))
    };

    let loaded = arguments.config.or_else(Settings::usual_path).map(|path| (Settings::load(&path, None), path));
    show(vec![match &loaded {
        Some((Ok(settings), path)) => {
            Finding::fine("settings", format!("{}; devices: {}", path.display(), settings.home.devices().len()))
        }
        Some((Err(found), _)) => Finding::fault("settings", found, "Mend that, or run `sayso init`."),
        None => Finding::fault("settings", "there is no settings file", "Run `sayso init`."),
    }])?;
    let settings = loaded.and_then(|(settings, _)| settings.ok());
    let is_set_up = settings.is_some();
    let settings = settings.unwrap_or_else(|| Settings::new("", Home::example("en"), Broker::local(0)));

    show(vec![microphone(&settings.input, Duration::from_secs(arguments.seconds.into()))])?;
    show(sound::feedback(&settings.feedback, &settings.home.language.reply(Reply::NotHeard, &[])))?;
    show(model::examine(
        |home| load_whispers(&settings.models, &settings.folder, home),
        settings.threads,
        settings.vigilance,
    ))?;
    show(if is_set_up { broker::examine(&settings) } else { Vec::new() })?;
    if faults == 0 { Ok(()) } else { Err(Failure::ChecksFailed(faults)) }
}

fn microphone(input: &str, length: Duration) -> Finding {
    match input {
        "stdin" => return Finding::fine("microphone", "not needed: the unit reads standard input"),
        "none" => return Finding::fine("microphone", "not needed: the unit hears only satellites"),
        _ => {}
    }
    let remedy = "Plug one in, and choose it with `sayso init`. If it is busy, run `sudo systemctl stop sayso` first.";
    let mut microphone = match Microphone::open(input) {
        Ok(microphone) => microphone,
        Err(fault) => return Finding::fault("microphone", fault, remedy),
    };
    eprintln!("Say something, as you would to the unit:");
    let line_end = if io::stderr().is_terminal() { '\r' } else { '\n' };
    let meter = |decibels: f32| {
        let bar = "#".repeat((decibels + 60.0).max(0.0) as usize * 2 / 3);
        eprint!("  [{bar:<40}] {:4.0} dB{line_end}", decibels.max(-99.0));
    };
    let finding = sound::microphone(&mut microphone, length, meter);
    eprintln!();
    finding
}
