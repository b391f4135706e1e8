//! Turns the faults of a file into messages that quote their lines, but never a password.

use std::ops::Range;
use std::path::Path;

use toml::de::DeTable;

use crate::util::redact::redact;

/// Faults that are shown; the rest are counted.
const MAX_SHOWN: usize = 100;

/// A fault's offset in the file in bytes, if it has one, and its message.
pub(super) type Fault = (Option<usize>, String);

/// Everything that is wrong with a file, as one `file:line: message` after another.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Faults(Vec<String>);

impl Faults {
    /// The messages for the `faults` of `text`, in the order of the file.
    pub(super) fn new(path: &Path, text: &str, mut faults: Vec<Fault>) -> Self {
        faults.sort();
        faults.dedup();
        let path = path.display();
        let show = |(at, message): &Fault| {
            let Some(line) = at.map(|at| line_of(text, at)) else { return format!("{path}: {message}") };
            let number = text[..line.start].matches('\n').count() + 1;
            let quoted: String = text[line.clone()].trim().chars().filter(|c| !c.is_control()).take(100).collect();
            let quoted = if may_hold_login(text, line) { String::new() } else { format!("\n    {quoted}") };
            format!("{path}:{number}: {}{quoted}", redact(message))
        };
        let unshown =
            (faults.len() > MAX_SHOWN).then(|| format!("{path}: and {} more faults", faults.len() - MAX_SHOWN));
        Self(faults.iter().take(MAX_SHOWN).map(show).chain(unshown).collect())
    }

    /// One fault of the file as a whole.
    pub(super) fn of_file(path: &Path, message: &str) -> Self {
        Self(vec![format!("{}: {message}", path.display())])
    }

    /// These faults, and then those of another file.
    pub fn and(self, other: Option<Self>) -> Self {
        Self(self.0.into_iter().chain(other.into_iter().flat_map(|other| other.0)).collect())
    }
}

/// The faults for the parser's errors: one for each line, since one mistake often causes several errors.
pub(super) fn syntax_faults(errors: &[toml::de::Error], text: &str) -> Vec<Fault> {
    let faults = errors.iter().map(|error| (error.span().map(|span| span.start), syntax_fault(error, text)));
    let mut faults: Vec<Fault> = faults.take(MAX_SHOWN).collect();
    faults.dedup_by_key(|(at, _)| at.map(|at| line_of(text, at).start));
    faults
}

/// The byte range of the line that holds the offset `at`.
fn line_of(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = before.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
    start..before.len() + after.iter().position(|byte| *byte == b'\n').unwrap_or(after.len())
}

/// Whether a line may hold a password or a token, and so must not be quoted in a message.
fn may_hold_login(text: &str, line: Range<usize>) -> bool {
    let header = text[..line.start].lines().rfind(|line| line.trim_start().starts_with('[')).unwrap_or_default();
    let table = header.to_lowercase().replace(['[', ' ', '"', '\''], "");
    let (line, lower_case) = (text[line.clone()].trim(), text[line].trim().to_lowercase());
    // The password file itself, given in place of the settings, or a password pasted on a line of its own.
    let is_bare = !line.starts_with(['[', '"', '\'']) && !line.contains('=');
    let is_lone_word = line == text.trim() && !line.contains(' ') && DeTable::parse(line).is_err();
    // The command of `audio.speak` may log in somewhere.
    let is_in_table = |name| table.starts_with(name) || (table.is_empty() && lower_case.starts_with(name));
    is_bare
        || is_lone_word
        || ["mqtt", "audio"].into_iter().any(is_in_table)
        || ["@", "pass", "pwd", "secret", "token", "bearer", "eyj"].iter().any(|word| lower_case.contains(word))
}

/// The parser's message, or a better one if the line has a character that is not ASCII outside quotes.
fn syntax_fault(error: &toml::de::Error, text: &str) -> String {
    let line = &text[error.span().map_or(0..0, |span| line_of(text, span.start))];
    let unquoted: String = line.split('"').step_by(2).collect();
    match unquoted.split('#').next().unwrap_or_default().chars().find(|c| !c.is_ascii() && *c != '\u{FEFF}') {
        Some(c) if c.is_alphanumeric() => {
            format!("{}; text such as `{c}` must stand in straight quotes, in a key too", error.message())
        }
        Some(c) => {
            format!("`{c}` (U+{:04X}) is not TOML; outside quotes, use plain spaces and ASCII \" = , [ ]", c as u32)
        }
        None => error.message().to_owned(),
    }
}
