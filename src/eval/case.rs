//! Reads cases: one JSON object a line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

/// Why a case cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct CaseError {
    /// The file, and the line if there is one.
    pub place: String,
    /// What is wrong.
    pub cause: String,
}

/// One string, or a list of them.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "`say` and `want` must each be a string or a list of strings")]
pub(super) enum Texts {
    One(String),
    Many(Vec<String>),
}

/// What is said, where, and what should come of it. `docs/measuring.md` has the format.
#[derive(Debug, Clone, Deserialize)]
pub struct Case {
    /// Its file and line.
    #[serde(skip)]
    pub place: String,
    /// Its keyword file.
    pub home: Option<PathBuf>,
    pub(super) room: Option<String>,
    #[serde(default)]
    pub(super) state: BTreeMap<String, Value>,
    pub(super) tag: Option<String>,
    pub(super) say: Option<Texts>,
    pub(super) file: Option<PathBuf>,
    pub(super) want: Texts,
    /// Other results that are as right.
    #[serde(default)]
    pub(super) also: Vec<Texts>,
    pub(super) priority: Option<String>,
}

impl Case {
    /// An error at this case's line.
    pub(super) fn fault(&self, cause: impl ToString) -> CaseError {
        CaseError { place: self.place.clone(), cause: cause.to_string() }
    }

    /// The sentences of `say`, in order.
    pub(super) fn turns(&self) -> &[String] {
        match &self.say {
            Some(Texts::One(turn)) => std::slice::from_ref(turn),
            Some(Texts::Many(turns)) => turns,
            None => &[],
        }
    }
}

/// The cases of a `.jsonl` file, or of the `cases.jsonl` in a folder. `home` replaces each case's own.
pub fn read_cases(path: &Path, home: Option<&Path>) -> Result<Vec<Case>, CaseError> {
    let path = if path.is_dir() { path.join("cases.jsonl") } else { path.to_owned() };
    let whole_file = |cause: &dyn ToString| CaseError { place: path.display().to_string(), cause: cause.to_string() };
    let text = std::fs::read_to_string(&path).map_err(|error| whole_file(&error))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut cases = Vec::new();
    for (index, line) in
        text.trim_start_matches('\u{FEFF}').lines().enumerate().filter(|(_, line)| !line.trim().is_empty())
    {
        let place = format!("{}:{}", path.display(), index + 1);
        let case: Case =
            serde_json::from_str(line).map_err(|error| CaseError { place: place.clone(), cause: error.to_string() })?;
        let home = home.map(Path::to_owned).or(case.home.map(|home| folder.join(home)));
        let case = Case { place, home, file: case.file.map(|file| folder.join(file)), ..case };
        match &case.want {
            _ if case.file.is_none() && case.turns().is_empty() => {
                return Err(case.fault("a case needs `say` or `file`"));
            }
            Texts::One(want) if !["ask", "ignore", "nothing"].contains(&want.as_str()) => {
                return Err(case.fault("`want` must be \"ask\", \"ignore\", \"nothing\" or a list of commands"));
            }
            _ => cases.push(case),
        }
    }
    if cases.is_empty() { Err(whole_file(&"there are no cases in it")) } else { Ok(cases) }
}
