//! Adds verdicts up.

use std::fmt;
use std::path::Path;

use serde_json::json;

use super::verdict::{KeywordCounts, Verdict};
use crate::report::rounded;

/// The sum of many verdicts.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Cases run.
    pub cases: usize,
    /// Those that were right.
    pub right: usize,
    /// Those that sent an unwanted command.
    pub wrong: usize,
    keywords: KeywordCounts,
}

fn percent(part: usize, whole: usize) -> f64 {
    rounded(100.0 * part as f64 / whole.max(1) as f64)
}

impl Tally {
    /// Counts one more case.
    pub fn add(&mut self, verdict: &Verdict) {
        self.cases += 1;
        self.right += usize::from(verdict.right);
        self.wrong += usize::from(verdict.wrong);
        self.keywords.present += verdict.keywords.present;
        self.keywords.spotted += verdict.keywords.spotted;
        self.keywords.correct += verdict.keywords.correct;
    }

    /// Right, wrong, and the detection and false-alarm rates of the paper's equation 7, in percent.
    fn rates(&self) -> [f64; 4] {
        let KeywordCounts { present, spotted, correct } = self.keywords;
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
