//! The examples and links in the docs. Those for Home Assistant's automations are run under `tests/home_assistant`.

use std::path::PathBuf;
use std::sync::Arc;

use sayso::home::{Home, States};
use sayso::listener::TypedDialogue;
use sayso::settings::Settings;

use crate::rig::*;

fn files_in(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = std::fs::read_dir(in_project(folder)).unwrap().map(|entry| entry.unwrap().path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
    wanted.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    [".", "docs", "models"].iter().flat_map(|folder| files_in(folder, "md")).collect()
}

/// Checks each row that ends in a result, and returns how many there are.
fn check_sentences(page: &str, home_for: impl Fn(&str) -> Home) -> usize {
    let rows = page.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix("` |")?.split_once(" | `"));
    let check = |(turns, want): &(&str, &str)| {
        let home = Arc::new(home_for(turns));
        let mut reader = TypedDialogue::new(home.clone());
        let say = |_, turn| reader.read(turn, home.find_room("kitchen"), &States::default()).gist();
        assert_eq!(turns.split(" / ").fold(String::new(), say), *want, "{turns}");
    };
    rows.inspect(check).count()
}

#[test]
fn the_sentences_do_what_the_tables_say() {
    let example = |turns: &str| Home::example(if turns.is_ascii() { "en" } else { "zh" });
    assert!(check_sentences(include_str!("../../docs/what-you-can-say.md"), example) > 20);
    assert!(check_sentences(include_str!("../../docs/timers.md"), example) > 15);
    let page = include_str!("../../docs/quick-start-zh.md");
    assert!(check_sentences(page, |_| Home::parse("docs".as_ref(), &examples(page, "toml")[0]).unwrap()) > 3);
}

#[test]
fn the_keyword_files_and_settings_are_valid() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(example_home(), folder.path().join("home.toml")).unwrap();
    ["mqtt-password", "page-password", "ca.pem"]
        .iter()
        .for_each(|name| std::fs::write(folder.path().join(name), "x").unwrap());
    let template = include_str!("../../firmware-config/sayso.toml");
    let profiles = files_in("firmware-config/boards", "toml").into_iter().map(|(_, profile)| profile + template);
    let texts: Vec<String> = pages().iter().flat_map(|(_, page)| examples(page, "toml")).chain(profiles).collect();
    assert!(texts.len() > 12);
    for text in texts {
        let fault = match ["[audio]", "[mqtt]", "[assist]", "[page]"].iter().any(|table| text.contains(table)) {
            true => Settings::parse(&folder.path().join("sayso.toml"), &text).err(),
            false => Home::parse("docs".as_ref(), &text).err(),
        };
        assert_eq!(fault.map(|fault| fault.to_string()), None, "{text}");
    }
}

#[test]
fn the_commands_and_flags_exist() {
    let mut count = 0;
    for (path, page) in pages() {
        let (blocks, spans) = (examples(&page, "sh"), page.split('`').skip(1).step_by(2));
        for line in blocks.iter().flat_map(|block| block.lines()).chain(spans.filter(|span| !span.contains('\n'))) {
            let words: Vec<&str> = line.split([' ', ';']).take_while(|word| *word != "#").collect();
            let is_call =
                |pair: &[&str]| pair[0] == "sayso" && pair[1] != "sayso" && pair[1].starts_with(char::is_lowercase);
            let Some(at) = words.windows(2).position(is_call).filter(|_| !line.contains("env ")) else { continue };
            let depth = if matches!(words[at + 1], "import" | "train") { 2 } else { 1 };
            let help = sayso().args(words[at + 1..].iter().take(depth)).arg("--help").output().unwrap();
            let text = String::from_utf8_lossy(&help.stdout);
            let mut flags = words[at..].iter().filter(|word| word.starts_with('-'));
            assert!(help.status.success() && flags.all(|flag| text.contains(flag)), "{}: {line}", path.display());
            count += 1;
        }
    }
    assert!(count > 20);
}

#[test]
fn the_links_lead_somewhere() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_it = |line: &str| line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-") == heading;
            let has_heading = || std::fs::read_to_string(&file).unwrap().lines().any(is_it);
            assert!(file.exists() && (heading.is_empty() || has_heading()), "{}: {target}", path.display());
        }
    }
}
