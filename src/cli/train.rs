//! `sayso train`

use std::io::Write;
use std::path::PathBuf;

use super::Failure;
use crate::train;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    model: Model,
    /// The folder for the weights
    #[arg(long, global = true, default_value = "models")]
    out: PathBuf,
    #[arg(long, global = true, default_value_t = 1)]
    seed: u64,
}

#[derive(clap::Subcommand)]
enum Model {
    /// Which words were stressed
    Prominence {
        /// A folder of folders, each with recordings and a cases.jsonl
        corpus: PathBuf,
        /// Text with a word, a tab and its label from 0 to 2 on each line
        text: PathBuf,
        /// Also train the variants that the card compares
        #[arg(long)]
        compare: bool,
    },
    /// Valence, activation and dominance
    Affect {
        /// A folder of folders, each with recordings and a cases.jsonl
        corpus: PathBuf,
        /// Keep this folder for testing alone
        #[arg(long, value_name = "NAME")]
        leave_out: Vec<String>,
    },
    /// The reader's input for the sentences on standard input; `python -m training.reader` calls this
    Features,
}

pub fn run(Arguments { model, out: folder, seed }: Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let (name, (weights, figures)) = match model {
        Model::Prominence { corpus, text, compare } => {
            ("prominence", train::prominence::train(&corpus, &text, seed, compare)?)
        }
        Model::Affect { corpus, leave_out } => ("affect", train::affect::train(&corpus, &leave_out, seed)?),
        Model::Features => return Ok(train::features::write(std::io::stdin().lock(), out)?),
    };
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join(format!("{name}.safetensors")), weights)?;
    Ok(write!(out, "{figures}")?)
}
