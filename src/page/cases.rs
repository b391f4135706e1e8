//! Saves a request as a case for `sayso eval`. `docs/measuring.md` has the format.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::error::PageError;
use crate::core::Record;
use crate::home::{DeviceId, Home, Operation, States};
use crate::listener::TypedDialogue;
use crate::util::files::replace_unchanged;

const FILE: &str = "cases.jsonl";
/// The most turns in a case, and the most seconds from its first to its last.
const MAX_TURNS: usize = 3;
const MAX_SPAN: f64 = 60.0;

/// What typing these turns comes to, in the home and the room of the last.
fn replay(turns: &[&Record], last: &Record, states: &States) -> String {
    let mut typed = TypedDialogue::new(Arc::clone(&last.home));
    let results = turns.iter().map(|turn| typed.read(&turn.report.text, last.report.room, states).gist());
    results.fold(String::new(), |_, gist| gist)
}

/// Whether it names a device of the home, and an operation or one of the device's attributes.
fn is_command(home: &Home, command: &str) -> bool {
    let Some((id, action)) = command.split_once(':') else { return false };
    let name = action.split(['=', '+', '-', '@']).next().unwrap_or_default();
    let has_attribute = |device: DeviceId| home[device].attributes.iter().any(|one| home.attribute_id(one.id) == name);
    let is_operation = name == "?" || Operation::from_id(name).is_some();
    id.starts_with("sayso.") || home.find_device(id).is_some_and(|device| is_operation || has_attribute(device))
}

/// The case of `record`, which should come to the commands in `want`. It has earlier turns from the `history`, and the
/// devices' states, only if the result depends on them.
pub fn describe(record: &Record, history: &[Arc<Record>], want: &[String]) -> Result<Value, PageError> {
    let Record { report, home, .. } = record;
    let want = match want {
        [] => json!("nothing"),
        [word] if ["ask", "ignore", "nothing"].contains(&word.as_str()) => json!(word),
        commands => match commands.iter().find(|command| !is_command(home, command)) {
            Some(faulty) => return Err(PageError::Command(faulty.clone())),
            None => json!(commands),
        },
    };
    let is_in_dialogue = |other: &&Record| {
        other.id <= record.id
            && record.time - other.time < MAX_SPAN
            && other.report.satellite == report.satellite
            && Arc::ptr_eq(&other.home, home)
            && !other.report.text.is_empty()
    };
    let dialogue: Vec<&Record> = history.iter().map(Arc::as_ref).filter(is_in_dialogue).collect();
    let endings = || (1..=dialogue.len().min(MAX_TURNS)).map(|count| &dialogue[dialogue.len() - count..]);
    let same = endings().find(|turns| replay(turns, record, &turns[0].states) == report.gist());
    let turns = same.or(endings().next()).filter(|_| !report.text.is_empty()).ok_or(PageError::Unknown("text"))?;

    let mut case = json!({
        "say": turns.iter().map(|turn| &turn.report.text).collect::<Vec<_>>(),
        "want": want,
    });
    if let Some(room) = report.room {
        case["room"] = json!(home[room].id);
    }
    let states = &turns[0].states;
    if replay(turns, record, states) != replay(turns, record, &States::default()) {
        let mut known = Map::new();
        for device in home.devices() {
            let id = &home[device].id;
            known.extend(states.state(device).map(|state| (id.clone(), json!(state))));
            let levels = states.levels(device);
            known.extend(levels.map(|(of, level)| (format!("{id}.{}", home.attribute_id(of)), json!(level))));
        }
        case["state"] = Value::Object(known);
    }
    Ok(case)
}

/// Adds a case to the file beside the keyword file, and returns that file's path.
pub fn append(keyword_file: &Path, mut case: Value) -> Result<PathBuf, PageError> {
    let keyword_file = keyword_file.canonicalize().unwrap_or(keyword_file.to_owned());
    let path = keyword_file.with_file_name(FILE);
    case["home"] = json!(keyword_file.file_name().unwrap_or_default().to_string_lossy());
    let cannot_write = |error| PageError::Write(path.clone(), error);
    let old = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(cannot_write)?,
    };
    let line_end = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    let is_saved = replace_unchanged(&path, &old, &format!("{old}{line_end}{case}\n")).map_err(cannot_write)?;
    if is_saved { Ok(path) } else { Err(PageError::Changed) }
}
