//! Asks the user, at a terminal or through a pipe.

use std::io::{self, BufRead, IsTerminal};

use super::Failure;
use crate::document::normal_id;
use crate::settings::Secret;

fn read_line() -> Result<String, Failure> {
    Ok(io::stdin().lock().lines().next().ok_or(Failure::NoAnswer)??)
}

/// Asks until `accept` takes the answer. An empty answer stands for `default`.
pub fn ask<T>(question: &str, default: &str, accept: impl Fn(&str) -> Result<T, String>) -> Result<T, Failure> {
    loop {
        eprint!("{question}{}: ", if default.is_empty() { String::new() } else { format!(" [{default}]") });
        let line = read_line()?;
        match accept(Some(line.trim()).filter(|answer| !answer.is_empty()).unwrap_or(default)) {
            Ok(answer) => return Ok(answer),
            Err(fault) => eprintln!("  {fault}"),
        }
    }
}

/// Lists `choices`, each an id and a description, and returns the index of the one that the user names by number or id.
pub fn choose(question: &str, choices: &[(String, String)], default: usize) -> Result<usize, Failure> {
    choices.iter().zip(1..).for_each(|((id, about), number)| eprintln!("  {number:>2}  {id:<24} {about}"));
    ask(question, &choices[default].0, |answer| {
        let by_id = choices.iter().position(|(id, _)| normal_id(id) == normal_id(answer));
        let by_number =
            answer.parse().ok().filter(|number| (1..=choices.len()).contains(number)).map(|number: usize| number - 1);
        by_id.or(by_number).ok_or_else(|| format!("Give a number from 1 to {}.", choices.len()))
    })
}

/// Asks for a yes or a no.
pub fn confirm(question: &str, default: bool) -> Result<bool, Failure> {
    ask(&format!("{question} (yes or no)"), if default { "yes" } else { "no" }, |answer| match &*normal_id(answer) {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err("Answer yes or no.".to_owned()),
    })
}

/// Asks for a password or a token. A terminal does not show what is typed.
pub fn secret(question: &str) -> Result<Secret, Failure> {
    eprint!("{question}: ");
    Ok(Secret(if io::stdin().is_terminal() { console::Term::stderr().read_secure_line()? } else { read_line()? }))
}
