//! What the reader is told about each step. Training gets the same features from `sayso train features`.

use std::fmt::Write;
use std::ops::Range;

use crate::home::{Entry, Home, Kind, Naming, Origin, Sense};
use crate::language::Break;
use crate::parse::labels::Deed;
use crate::spotting::Keyword;

/// Some units of one keyword.
pub struct Step {
    pub keyword: usize,
    pub units: Range<usize>,
}

/// The reader never sees the text of a home's own name, so that what it has learnt holds in any home.
/// Words that only sound like one may be meant as they are.
fn is_own(home: &Home, keyword: &Keyword) -> bool {
    keyword.entry.is_some_and(|id| home.lexicon[id].origin == Origin::Home) && !keyword.is_repaired(home)
}

pub fn step_count(home: &Home, keyword: &Keyword) -> usize {
    if keyword.number.is_some() || is_own(home, keyword) { 1 } else { keyword.units.len() }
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
    if step.units.len() == 1 && !is_own(home, keyword) {
        let unit = &keyword.units[step.units.start];
        add(format_args!("{unit}"));
        // Where no spaces show the words, a character also takes the vectors of the words of two that it may be in.
        if home.language.space.is_empty() {
            let visible = |at: Option<usize>| keywords.get(at?).filter(|keyword| !is_own(home, keyword));
            let before = match step.units.start.checked_sub(1) {
                Some(at) => keyword.units.get(at),
                None => visible(step.keyword.checked_sub(1)).and_then(|before| before.units.last()),
            };
            let after = keyword.units.get(step.units.end).or_else(|| visible(Some(step.keyword + 1))?.units.first());
            before.inspect(|before| add(format_args!("{before}{unit}")));
            after.inspect(|after| add(format_args!("{unit}{after}")));
        }
    }
    let entry = keyword.entry.map(|id| &home.lexicon[id]);
    let is_last = step.units.end == keyword.units.len();
    let is_name = entry.is_some_and(|entry| entry.thing.is_some() || entry.place.is_some());
    let [in_device, in_room] = if is_name { [false; 2] } else { home.names.holds(&keyword.units[step.units.start]) };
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
    flags.iter().filter(|(_, is_set)| *is_set).for_each(|(flag, _)| add(format_args!("#{flag}")));
    entry.inspect(|entry| describe_entry(home, entry, &mut add));
}

fn describe_entry(home: &Home, entry: &Entry, add: &mut impl FnMut(std::fmt::Arguments)) {
    add(format_args!("#origin:{:?}", entry.origin));
    home.language.roles.keys().filter(|role| entry.roles.has(**role)).for_each(|role| add(format_args!("#{role:?}")));
    for (at, sense) in entry.senses.iter().enumerate() {
        let deed = Deed::of(sense);
        if !entry.senses[..at].iter().any(|earlier| Deed::of(earlier) == deed) {
            add(format_args!("#deed:{}", deed.id()));
        }
    }
    entry.helps.first().inspect(|_| add(format_args!("#helper")));
    match entry.senses.first() {
        Some(Sense::Level(..)) => add(format_args!("#level")),
        Some(Sense::Value(..)) => add(format_args!("#value")),
        _ => {}
    }
    entry.senses.first().and_then(Sense::attribute).inspect(|id| add(format_args!("#attribute:{}", id.built_in_id())));
    entry.pick.inspect(|_| add(format_args!("#pick")));
    entry.place.as_ref().inspect(|_| add(format_args!("#place")));
    entry.lack.inspect(|lack| add(format_args!("#common:{lack:?}")));
    if let Some(thing) = &entry.thing {
        add(format_args!("#thing"));
        thing
            .named
            .first()
            .or(thing.kin.first())
            .inspect(|id| add(format_args!("#kind:{}", trained_kind(home[**id].kind).id())));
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
