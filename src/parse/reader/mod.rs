//! The trained reader: a bidirectional int8 LSTM with four heads. `models/reader.md` is its model card.
//!
//! It takes a sentence in *steps*. A step is a word, a Han character, a number, or a whole name from the keyword file.
//! Its input is the sum of one vector for each of its *features*: its text, and what the home's lexicon says of it.

pub(crate) mod features;
mod network;

use std::cell::RefCell;
use std::sync::LazyLock;

use self::network::{Network, Workspace};
use super::labels::Labels;
use crate::home::Home;
use crate::spotting::Keyword;

static ENGLISH: LazyLock<Network> =
    LazyLock::new(|| Network::load(include_bytes!("../../../models/reader-en.safetensors")));
static MANDARIN: LazyLock<Network> =
    LazyLock::new(|| Network::load(include_bytes!("../../../models/reader-zh.safetensors")));

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

/// The labels of each keyword. `None` for a language that has no trained reader, or a sentence with too many steps.
pub fn read(home: &Home, keywords: &[Keyword]) -> Option<Vec<Labels>> {
    let network: &Network = match home.language.code.as_str() {
        "en" => &ENGLISH,
        "zh" => &MANDARIN,
        _ => return None,
    };
    WORKSPACE.with_borrow_mut(|workspace| {
        workspace.clear();
        for step in features::steps(home, keywords) {
            let input = workspace.push()?;
            features::describe(home, keywords, &step, |feature| network.add_vector(feature, input));
        }
        let mut steps = network.run(workspace);
        let of_keyword = |keyword| {
            let own: Vec<Labels> = steps.by_ref().take(features::step_count(home, keyword)).collect();
            Labels::mean(&own)
        };
        Some(keywords.iter().map(of_keyword).collect())
    })
}
