//! Prints a result, for people or as JSON.

use std::io::{self, Write};

use crate::home::Home;
use crate::parse::Tag;
use crate::report::{Report, WordReport, concept_line, id};

pub fn print(report: &Report, home: &Home, json: bool, out: &mut impl Write) -> io::Result<()> {
    if json {
        return writeln!(out, "{}", serde_json::to_string(report)?);
    }
    let file = report.file.as_ref().map(|file| format!("{file}: ")).unwrap_or_default();
    writeln!(
        out,
        "{file}{}",
        if report.text.is_empty() { "(no words)".to_owned() } else { format!("\"{}\"", report.text) }
    )?;
    let mut row = |label: &str, text: &str| if text.is_empty() { Ok(()) } else { writeln!(out, "  {label:<9}{text}") };
    row(
        "concepts",
        &concept_line(report.words.iter().map(|word| (word.text.clone(), id(word.concept))), &home.language.space),
    )?;
    for clause in report.words.chunk_by(|a, b| a.clause == b.clause) {
        let word = |word: &WordReport| match word.tag {
            Tag::None => word.text.clone(),
            tag => format!("{}/{} {:.2}", word.text, tag.id(), word.focus),
        };
        row("read", &format!("{}: {}", clause[0].clause.id(), clause.iter().map(word).collect::<Vec<_>>().join("  ")))?;
    }
    row(&id(report.outcome).unwrap_or_default(), &report.gist())?;
    row("focus", &id(report.focus).unwrap_or_default())?;
    let affect = report.affect.filter(|affect| *affect != Default::default());
    row("affect", &affect.map(|affect| affect.to_string()).unwrap_or_default())?;
    row("priority", &id(report.priority).filter(|priority| priority != "normal").unwrap_or_default())?;
    row("reply", &report.reply)?;
    report.notes.iter().try_for_each(|note| row("why", note))
}
