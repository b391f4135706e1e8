//! Picks the words of a request that most likely need teaching.

use std::ops::Range;

use serde::Serialize;

use crate::decide::Reason;
use crate::home::Home;
use crate::parse::{Concept, Tag};
use crate::report::{Report, WordReport};

/// The most words in a verb, or characters in Mandarin.
const MAX_VERB: usize = 2;

/// A run of words, and what it probably is.
#[derive(Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// Their indices in the report.
    words: Range<usize>,
    /// A thing, a place or an action.
    tag: Tag,
    /// They are why the request was not carried out.
    is_at_fault: bool,
}

/// An unknown name; else unknown words; else the device's name, which may have found the wrong device.
pub fn suggest(report: &Report, home: &Home) -> Option<Suggestion> {
    let words = &report.words;
    let is_name = |word: &WordReport| word.concept.is_none() && matches!(word.tag, Tag::Thing | Tag::Place);
    if let Some(name) = first_run(words, is_name).filter(|_| report.reason == Some(Reason::UnknownName)) {
        let tag = words[name.start].tag;
        return Some(Suggestion { words: without_verb(home, words, name), tag, is_at_fault: true });
    }
    let has_action = words.iter().any(|word| word.concept == Some(Concept::Operation));
    let is_at_fault = report.reason.is_some() && report.commands.is_empty() && !has_action;
    let unknown = first_run(words, |word| word.is_unknown && word.concept.is_none());
    let device = || first_run(words, |word| word.tag == Tag::Thing);
    match unknown {
        Some(words) => Some(Suggestion { words, tag: Tag::Action, is_at_fault }),
        None => Some(Suggestion { words: device()?, tag: Tag::Thing, is_at_fault: false }),
    }
}

/// The first words in a row that are wanted and have one tag.
fn first_run(words: &[WordReport], is_wanted: impl Fn(&WordReport) -> bool) -> Option<Range<usize>> {
    let start = words.iter().position(&is_wanted)?;
    let length = words[start..].iter().take_while(|word| is_wanted(word) && word.tag == words[start].tag).count();
    Some(start..start + length)
}

/// Without spaces, the end of the verb can be taken into the name: 打开小夜灯 holds 开小, "turn down".
fn without_verb(home: &Home, words: &[WordReport], name: Range<usize>) -> Range<usize> {
    let is_verb = |start: usize| {
        let text: String = words[start..=name.start].iter().map(|word| word.text.as_str()).collect();
        home.lexicon.find(&home.language.fold(&text)).is_some_and(|entry| entry.is_action())
    };
    let has_verb = words.iter().any(|word| word.concept == Some(Concept::Operation));
    let starts_with_verb = ((name.start + 1).saturating_sub(MAX_VERB)..=name.start).any(is_verb);
    let is_cut = home.language.space.is_empty() && name.len() > 1 && !has_verb && starts_with_verb;
    name.start + usize::from(is_cut)..name.end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::States;
    use crate::listener::TypedDialogue;

    #[test]
    fn the_unknown_name_or_verb_is_picked_and_nothing_beside_it() {
        for (sentence, want, tag, is_at_fault) in [
            ("turn on the big samovar and the blender", "big samovar", Tag::Thing, true),
            ("lights off in the snug", "snug", Tag::Place, true),
            ("zap the kettle", "zap", Tag::Action, true),
            ("kettle on matey", "matey", Tag::Action, false),
            ("turn on the reading lamp", "reading lamp", Tag::Thing, false),
            ("打开小夜灯", "小夜灯", Tag::Thing, true),
            ("关小夜灯", "小夜灯", Tag::Thing, true),
            ("把小夜灯打开", "小夜灯", Tag::Thing, true),
        ] {
            let home = std::sync::Arc::new(Home::example(if sentence.is_ascii() { "en" } else { "zh" }));
            let report = TypedDialogue::new(home.clone()).read(sentence, None, &States::default());
            let found = suggest(&report, &home).unwrap();
            let words: Vec<&str> = report.words[found.words].iter().map(|word| word.text.as_str()).collect();
            assert_eq!((&*words.join(&home.language.space), found.tag, found.is_at_fault), (want, tag, is_at_fault));
        }
    }
}
