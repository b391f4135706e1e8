//! The examples in the docs.

use std::sync::Arc;

use sayso::home::{Home, States};
use sayso::listener::Reader;

#[test]
fn the_sentences_do_what_the_tables_say() {
    let page = include_str!("../../docs/what-you-can-say.md");
    let rows: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix("` |")?.split_once(" | `")).collect();
    assert!(rows.len() > 20);
    for (turns, want) in rows {
        let home = Arc::new(Home::example(if turns.is_ascii() { "en" } else { "zh" }));
        let mut reader = Reader::new(home.clone());
        let last = turns
            .split(" / ")
            .map(|turn| reader.read(turn, home.find_room("kitchen"), &States::default()))
            .collect::<Vec<_>>()
            .pop()
            .unwrap();
        assert_eq!(last.gist(), want, "{turns}");
    }
}

#[test]
fn the_keyword_files_are_valid() {
    let page = include_str!("../../docs/keyword-file.md");
    let examples: Vec<&str> = page.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        Home::parse("docs".as_ref(), example).unwrap();
    }
}
