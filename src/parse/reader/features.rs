//! What the reader is told about each step. Training gets the same features from `sayso train features`.

use std::fmt::Write;
use std::ops::Range;

use crate::home::{Entry, Home, Kind, Naming, Origin, Sense};
use crate::language::Break;
use crate::parse::labels::Intent;
use crate::spotting::Keyword;

/// One input of the LSTM: the index of a keyword, and some of its units.
pub struct Step {
    pub keyword: usize,
    pub units: Range<usize>,
}

/// Whether the keyword is a name from the keyword file. The reader never sees such a name's text, so that what it has
/// learnt holds in any home. It does see words that only sound like a name, which may be meant as they are.
fn is_hidden_name(home: &Home, keyword: &Keyword) -> bool {
    keyword.entry.is_some_and(|id| home.lexicon[id].origin == Origin::Home) && !keyword.is_repaired(home)
}

/// A number or a hidden name is one step. Any other keyword has a step for each unit.
pub fn step_count(home: &Home, keyword: &Keyword) -> usize {
    if keyword.number.is_some() || is_hidden_name(home, keyword) { 1 } else { keyword.units.len() }
}

pub fn steps<'a>(home: &'a Home, keywords: &'a [Keyword]) -> impl Iterator<Item = Step> + 'a {
    keywords.iter().enumerate().flat_map(|(at, keyword)| {
        let count = step_count(home, keyword);
        let length = keyword.units.len() / count;
        (0..count).map(move |step| Step { keyword: at, units: step * length..(step + 1) * length })
    })
}

/// Hands `take` the name of each feature of `step`.
pub fn describe(home: &Home, keywords: &[Keyword], step: &Step, mut take: impl FnMut(&str)) {
    let mut add = |feature: std::fmt::Arguments| {
        // No vector has a longer name.
        let mut name = heapless::String::<48>::new();
        if name.write_fmt(feature).is_ok() {
            take(&name);
        }
    };
    let keyword = &keywords[step.keyword];
    if step.units.len() == 1 && !is_hidden_name(home, keyword) {
        let unit = &keyword.units[step.units.start];
        add(format_args!("{unit}"));
        // In a language without spaces, a character also has its bigrams with the characters on each side as features.
        if home.language.space.is_empty() {
            let visible = |at: Option<usize>| keywords.get(at?).filter(|keyword| !is_hidden_name(home, keyword));
            let before = match step.units.start.checked_sub(1) {
                Some(at) => keyword.units.get(at),
                None => visible(step.keyword.checked_sub(1)).and_then(|before| before.units.last()),
            };
            let after = keyword.units.get(step.units.end).or_else(|| visible(Some(step.keyword + 1))?.units.first());
            if let Some(before) = before {
                add(format_args!("{before}{unit}"));
            }
            if let Some(after) = after {
                add(format_args!("{unit}{after}"));
            }
        }
    }
    let entry = keyword.entry.map(|id| &home.lexicon[id]);
    let is_last = step.units.end == keyword.units.len();
    let is_name = entry.is_some_and(|entry| entry.thing.is_some() || entry.place.is_some());
    let in_device = !is_name && home.names.in_device_name(&keyword.units[step.units.start]);
    let in_room = !is_name && home.names.in_room_name(&keyword.units[step.units.start]);
    let flags = [
        ("first", step.units.start == 0),
        ("last", is_last),
        ("number", keyword.number.is_some()),
        ("unknown", keyword.number.is_none() && !entry.is_some_and(Entry::has_meaning)),
        ("repaired", keyword.is_repaired(home)),
        ("in_device", in_device),
        ("in_room", in_room),
        ("apostrophe", is_last && keyword.has_subject_ending(home)),
        ("pause", is_last && keyword.after == Break::Pause),
        ("question", is_last && keyword.after == Break::Question),
    ];
    for (flag, is_set) in flags {
        if is_set {
            add(format_args!("#{flag}"));
        }
    }
    if let Some(entry) = entry {
        describe_entry(home, entry, &mut add);
    }
}

fn describe_entry(home: &Home, entry: &Entry, add: &mut impl FnMut(std::fmt::Arguments)) {
    add(format_args!("#origin:{:?}", entry.origin));
    for role in home.language.roles.keys().filter(|role| entry.roles.has(**role)) {
        add(format_args!("#{role:?}"));
    }
    for (at, sense) in entry.senses.iter().enumerate() {
        let intent = Intent::of(sense);
        if !entry.senses[..at].iter().any(|earlier| Intent::of(earlier) == intent) {
            add(format_args!("#deed:{}", intent.id()));
        }
    }
    if !entry.helps.is_empty() {
        add(format_args!("#helper"));
    }
    match entry.senses.first() {
        Some(Sense::Level(..)) => add(format_args!("#level")),
        Some(Sense::Value(..)) => add(format_args!("#value")),
        _ => {}
    }
    if let Some(id) = entry.senses.first().and_then(Sense::attribute) {
        add(format_args!("#attribute:{}", id.built_in_id()));
    }
    if entry.pick.is_some() {
        add(format_args!("#pick"));
    }
    if entry.place.is_some() {
        add(format_args!("#place"));
    }
    if let Some(lack) = entry.lack {
        add(format_args!("#common:{lack:?}"));
    }
    if let Some(thing) = &entry.thing {
        add(format_args!("#thing"));
        if let Some(id) = thing.named.first().or(thing.of_kind.first()) {
            add(format_args!("#kind:{}", trained_kind(home[*id].kind).id()));
        }
        // "The kettles on", where there is one kettle, is "the kettle's on".
        if thing.naming == Naming::Plural && thing.named.len() == 1 {
            add(format_args!("#plural_of_one"));
        }
    }
}

/// The kind that such a device has in the training homes.
fn trained_kind(kind: Kind) -> Kind {
    match kind {
        Kind::Vacuum | Kind::Humidifier | Kind::WaterHeater | Kind::AlarmPanel => Kind::Switch,
        Kind::Select | Kind::Number => Kind::Own,
        other => other,
    }
}
