//! `sayso parse`

use std::io::Write;
use std::sync::Arc;

use super::Failure;
use super::print::print;
use super::setup::Situation;
use crate::listener::TypedDialogue;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    situation: Situation,
    /// Print one line of JSON for each turn
    #[arg(long)]
    json: bool,
    /// The turns, each in quotes
    #[arg(required = true, value_name = "TEXT")]
    turns: Vec<String>,
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let (Settings { home, room, agent, .. }, states) = arguments.situation.load()?;
    let mut reader = TypedDialogue::new(Arc::clone(&home));
    reader.dialogue().lock().decider.has_assist = agent.is_some();
    for turn in &arguments.turns {
        print(&reader.read(turn, room, &states), &home, arguments.json, out)?;
    }
    Ok(())
}
