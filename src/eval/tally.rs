//! Judges a case's results, and adds the verdicts up.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde_json::json;

use super::case::{Case, Texts};
use crate::decide::Outcome;
use crate::home::Operation;
use crate::report::{CommandReport, Report, rounded};

/// How one case went.
#[derive(Debug, Clone)]
pub struct Verdict {
    /// Exactly what was wanted came out.
    pub right: bool,
    /// A command was sent that nobody wanted.
    pub wrong: bool,
    /// What was heard, wanted and got.
    pub account: String,
    /// Keywords that were there, that were spotted rightly, and that were spotted in all.
    keywords: [usize; 3],
}

/// `typed` is given for a recording: the results of its transcript, if it has one.
pub(super) fn judge(case: &Case, results: &[Report], typed: Option<&[Report]>) -> Verdict {
    // Of typed turns the last counts, and any earlier one that acted where a yes was needed first.
    let needed_a_yes = |turn: &Report| {
        let opens =
            turn.commands.iter().any(|command| matches!(command.operation, Operation::Open | Operation::Unlock));
        turn.outcome == Outcome::Act
            && case.tag.as_deref() != Some("follow-up")
            && (opens || case.tag.as_deref() == Some("stress"))
    };
    let (earlier, judged) = results.split_at(if typed.is_some() { 0 } else { results.len().saturating_sub(1) });
    let commands = |outcome| {
        judged
            .iter()
            .filter(move |result| result.outcome == outcome)
            .flat_map(|result| &result.commands)
            .map(CommandReport::shorthand)
    };
    let sent: BTreeSet<String> = commands(Outcome::Act)
        .chain(earlier.iter().any(needed_a_yes).then(|| "(acted before the yes)".to_owned()))
        .collect();
    let got: BTreeSet<String> = commands(Outcome::Answer).chain(sent.clone()).collect();

    let last = json!(judged.last());
    let commands_of = |want: &Texts| -> BTreeSet<String> {
        if let Texts::Many(commands) = want { commands.iter().cloned().collect() } else { BTreeSet::new() }
    };
    let is_met = |want: &Texts| {
        got == commands_of(want) && !matches!(want, Texts::One(want) if want != "nothing" && last["outcome"] != *want)
    };
    let (wanted, accepted) = (commands_of(&case.want), || [&case.want].into_iter().chain(&case.also));
    let right = accepted().any(is_met) && case.priority.as_ref().is_none_or(|priority| last["priority"] == *priority);

    let list = |commands: &BTreeSet<String>| commands.iter().cloned().collect::<Vec<_>>().join(" ");
    let account = format!(
        "\"{}\" wanted {}, got {}",
        results.iter().map(|result| result.text.as_str()).collect::<Vec<_>>().join("\" \""),
        if let Texts::One(want) = &case.want { want.clone() } else { list(&wanted) },
        if got.is_empty() {
            format!("{} ({}) {}", last["outcome"], last["reason"], last["reply"]).replace('"', "")
        } else {
            list(&got)
        },
    );
    // With a transcript, its keywords are the truth. Without one, those of the wanted commands are.
    let (present, spotted) = match typed {
        Some(typed) if !typed.is_empty() => (spoken_keywords(typed), spoken_keywords(results)),
        _ => (command_keywords(&wanted), command_keywords(&got)),
    };
    Verdict {
        right,
        wrong: !accepted().any(|want| sent.is_subset(&commands_of(want))),
        account,
        keywords: [present.len(), present.intersection(&spotted).count(), spotted.len()],
    }
}

fn spoken_keywords(results: &[Report]) -> BTreeSet<String> {
    results.iter().flat_map(|result| result.keywords.iter().cloned()).collect()
}

/// Each device, and each operation or setting.
fn command_keywords(commands: &BTreeSet<String>) -> BTreeSet<String> {
    commands.iter().flat_map(|command| command.splitn(2, ':')).map(str::to_owned).collect()
}

/// The sum of many verdicts.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Cases run.
    pub cases: usize,
    /// Those that were right.
    pub right: usize,
    /// Those that sent an unwanted command.
    pub wrong: usize,
    keywords: [usize; 3],
}

fn percent(part: usize, whole: usize) -> f64 {
    rounded(100.0 * part as f64 / whole.max(1) as f64)
}

impl Tally {
    /// Counts one more.
    pub fn add(&mut self, verdict: &Verdict) {
        self.cases += 1;
        self.right += usize::from(verdict.right);
        self.wrong += usize::from(verdict.wrong);
        self.keywords.iter_mut().zip(verdict.keywords).for_each(|(sum, count)| *sum += count);
    }

    /// Right, wrong, and the detection and false-alarm rates of the paper's equation 7, in percent.
    fn rates(&self) -> [f64; 4] {
        let [present, correct, spotted] = self.keywords;
        [
            percent(self.right, self.cases),
            percent(self.wrong, self.cases),
            percent(correct, present),
            percent(spotted - correct, spotted),
        ]
    }

    /// The figures for the cases at `path`.
    pub fn to_json(&self, path: &Path) -> serde_json::Value {
        let [right, wrong, detection, false_alarm] = self.rates();
        json!({ "path": path.to_string_lossy(), "cases": self.cases, "right": right, "wrong": wrong, "detection": detection, "false_alarm": false_alarm })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [right, wrong, detection, false_alarm] = self.rates();
        write!(
            f,
            "{} cases, {right:.1}% right, {wrong:.1}% wrong; keywords {detection:.1}% detected, {false_alarm:.1}% false alarms",
            self.cases
        )
    }
}
