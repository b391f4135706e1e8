//! The `[audio]` table: the microphone, the speaker and the voice.

use crate::document::{Field, normal_id};
use crate::feedback::Feedback;

/// The input's id, and what the unit plays and speaks with.
pub(super) fn read_audio(table: Option<Field>, has_satellites: bool) -> (String, Feedback) {
    let [input_field, output, voice, speak] =
        table.map_or([const { None }; 4], |table| table.fields(["input", "output", "voice", "speak"]));
    let input = read_device(input_field.clone(), &["stdin", "none"]);
    if let Some(field) = input_field.filter(|_| input == "none" && !has_satellites) {
        field.fault("with no microphone and no `[satellites]`, the unit would hear nothing");
    }
    // A unit that nobody speaks to has nothing to play.
    let output = if output.is_none() && input == "none" { input.clone() } else { read_device(output, &["none"]) };
    let feedback = Feedback {
        speaker: Some(output).filter(|output| output != "none"),
        voice: voice.and_then(|voice| read_command(&voice)).unwrap_or_default(),
        speak: speak.and_then(|speak| read_command(&speak)).unwrap_or_default(),
    };
    (input, feedback)
}

/// A sound device's id, or `default` or one of the `others` in any letter case.
fn read_device(field: Option<Field>, others: &[&str]) -> String {
    let given = field.and_then(|field| field.text()).unwrap_or_default();
    let word = ["default"].iter().chain(others).find(|word| given.is_empty() || **word == normal_id(&given));
    word.map_or(given, |word| (*word).to_owned())
}

/// A program and its arguments, or a line for the shell.
fn read_command(field: &Field) -> Option<Vec<String>> {
    let words: Vec<String> =
        field.items().iter().map(|word| word.exact_text().map(str::to_owned)).collect::<Option<_>>()?;
    Some(match words.concat().trim() {
        "" => Vec::new(),
        _ if field.is_array() => words,
        line => ["sh", "-c", line].map(str::to_owned).into(),
    })
}
