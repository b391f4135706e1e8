//! Examines a unit part by part, and says what to do about each fault.

pub mod broker;
pub mod model;
pub mod sound;

use std::fmt;

/// The result of one check.
#[derive(Debug)]
pub struct Finding {
    part: &'static str,
    observed: String,
    /// What to do, if it is a fault.
    remedy: Option<String>,
}

impl Finding {
    /// The part works.
    pub fn fine(part: &'static str, observed: impl ToString) -> Self {
        Self { part, observed: observed.to_string(), remedy: None }
    }

    /// The part is at fault.
    pub fn fault(part: &'static str, observed: impl ToString, remedy: impl ToString) -> Self {
        Self { part, observed: observed.to_string(), remedy: Some(remedy.to_string()) }
    }

    /// Whether the part is at fault.
    pub fn is_fault(&self) -> bool {
        self.remedy.is_some()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = match &self.remedy {
            Some(remedy) => format!("{}\n{remedy}", self.observed),
            None => self.observed.clone(),
        };
        let indented = text.replace('\n', &format!("\n{:18}", ""));
        write!(f, "{:<6}{:<12}{indented}", if self.is_fault() { "FAULT" } else { "ok" }, self.part)
    }
}
