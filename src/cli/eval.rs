//! `sayso eval`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use super::setup::{Speech, default_settings};
use crate::eval::{self, Noise, Runner, Tally};
use crate::recognition::Method;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .jsonl file of cases, or a folder with a cases.jsonl
    #[arg(required = true, value_name = "CASES")]
    cases: Vec<PathBuf>,
    /// The keyword file for all cases [default: each case's own, else that of the settings file]
    #[arg(long, value_name = "FILE")]
    home: Option<PathBuf>,
    /// Recordings start with this wake phrase [default: they have none]
    #[arg(long, value_name = "PHRASE")]
    wake: Option<String>,
    /// Mix this recording into every other
    #[arg(long, value_name = "FILE", requires = "snr")]
    noise: Option<PathBuf>,
    /// The loudest 128 ms of speech over those of the noise, in dB
    #[arg(long, requires = "noise", allow_negative_numbers = true)]
    snr: Option<f32>,
    /// How keywords are got from speech
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    #[command(flatten)]
    speech: Speech,
    /// Print the figures as JSON, and no misses
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let noise = arguments.noise.zip(arguments.snr).map(|(path, snr)| Noise::load(&path, snr)).transpose()?;
    let mut runner = Runner::new(
        |home: &_| arguments.speech.load(home).map_err(|fault| fault.to_string()),
        arguments.wake,
        arguments.method,
        noise,
    );
    for path in &arguments.cases {
        let mut tally = Tally::default();
        for case in eval::read_cases(path, arguments.home.as_deref())? {
            if !runner.has_home(case.home.as_deref()) {
                runner.set_home(case.home.clone(), default_settings(case.home.as_deref())?.home);
            }
            let verdict = runner.run(&case)?;
            if !verdict.right && !arguments.json {
                let label = if verdict.wrong { "WRONG" } else { "miss " };
                writeln!(out, "{label} {}: {}", case.place, verdict.description)?;
            }
            tally.add(&verdict);
        }
        if arguments.json {
            writeln!(out, "{}", tally.to_json(path))?;
        } else {
            writeln!(out, "{}: {tally}", path.display())?;
            if let Some(times) = runner.take_times() {
                writeln!(out, "{times}")?;
            }
        }
    }
    Ok(())
}
