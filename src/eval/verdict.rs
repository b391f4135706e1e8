//! Judges the results of one case.

use std::collections::BTreeSet;

use serde_json::json;

use super::case::{Case, Texts};
use crate::decide::Outcome;
use crate::home::Operation;
use crate::report::{CommandReport, Report};

/// Commands as [`CommandReport::shorthand`] writes them.
type Commands = BTreeSet<String>;

/// How one case went.
#[derive(Debug, Clone)]
pub struct Verdict {
    /// Exactly what was wanted came out.
    pub right: bool,
    /// A command was sent that nobody wanted.
    pub wrong: bool,
    /// What was heard, wanted and got, as one line.
    pub description: String,
    pub(super) keywords: KeywordCounts,
}

/// The counts behind the detection and false-alarm rates.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct KeywordCounts {
    /// Keywords that were said.
    pub present: usize,
    /// Keywords that were spotted, rightly or not.
    pub spotted: usize,
    /// Keywords that were both said and spotted.
    pub correct: usize,
}

/// Judges `results`. For a recording, `typed` holds the results of its transcript, and is empty if it has none.
pub(super) fn judge(case: &Case, results: &[Report], typed: Option<&[Report]>) -> Verdict {
    // Every utterance of a recording is judged, but of typed turns only the last.
    let (earlier, judged) = results.split_at(if typed.is_some() { 0 } else { results.len().saturating_sub(1) });
    let mut sent = commands_with(Outcome::Act, judged);
    if earlier.iter().any(|turn| acted_unconfirmed(case, turn)) {
        sent.insert("(acted before the yes)".to_owned());
    }
    let mut got = commands_with(Outcome::Answer, judged);
    got.extend(sent.iter().cloned());

    let last = json!(judged.last());
    let is_met = |want: &Texts| {
        let has_outcome = match want {
            Texts::One(outcome) if outcome != "nothing" => last["outcome"] == *outcome,
            _ => true,
        };
        has_outcome && got == wanted_commands(want)
    };
    let accepted = || [&case.want].into_iter().chain(&case.also);
    let has_priority = case.priority.as_ref().is_none_or(|priority| last["priority"] == *priority);

    // With a transcript, its keywords are the truth. Without one, those of the wanted commands are.
    let (present, spotted) = match typed {
        Some(typed) if !typed.is_empty() => (spoken_keywords(typed), spoken_keywords(results)),
        _ => (command_keywords(&wanted_commands(&case.want)), command_keywords(&got)),
    };
    let correct = present.intersection(&spotted).count();
    Verdict {
        right: accepted().any(is_met) && has_priority,
        wrong: !accepted().any(|want| sent.is_subset(&wanted_commands(want))),
        description: describe(case, results, &got, &last),
        keywords: KeywordCounts { present: present.len(), spotted: spotted.len(), correct },
    }
}

/// The commands of those `results` that have this outcome.
fn commands_with(outcome: Outcome, results: &[Report]) -> Commands {
    let matching = results.iter().filter(|result| result.outcome == outcome);
    matching.flat_map(|result| &result.commands).map(CommandReport::shorthand).collect()
}

/// A single string names an outcome, and so wants no commands.
fn wanted_commands(want: &Texts) -> Commands {
    if let Texts::Many(commands) = want { commands.iter().cloned().collect() } else { BTreeSet::new() }
}

/// Whether a turn before the last acted, where it should have waited for a yes.
fn acted_unconfirmed(case: &Case, turn: &Report) -> bool {
    let opens = turn.commands.iter().any(|command| matches!(command.operation, Operation::Open | Operation::Unlock));
    turn.outcome == Outcome::Act
        && case.tag.as_deref() != Some("follow-up")
        && (opens || case.tag.as_deref() == Some("stress"))
}

/// `last` is the last result, as JSON.
fn describe(case: &Case, results: &[Report], got: &Commands, last: &serde_json::Value) -> String {
    let list = |commands: &Commands| commands.iter().cloned().collect::<Vec<_>>().join(" ");
    let heard = results.iter().map(|result| result.text.as_str()).collect::<Vec<_>>().join("\" \"");
    let wanted = match &case.want {
        Texts::One(outcome) => outcome.clone(),
        commands => list(&wanted_commands(commands)),
    };
    let got = if got.is_empty() {
        format!("{} ({}) {}", last["outcome"], last["reason"], last["reply"]).replace('"', "")
    } else {
        list(got)
    };
    format!("\"{heard}\" wanted {wanted}, got {got}")
}

fn spoken_keywords(results: &[Report]) -> BTreeSet<String> {
    results.iter().flat_map(|result| result.keywords.iter().cloned()).collect()
}

/// Each device, and each operation or setting.
fn command_keywords(commands: &BTreeSet<String>) -> BTreeSet<String> {
    commands.iter().flat_map(|command| command.splitn(2, ':')).map(str::to_owned).collect()
}
