//! Splits one hypothesis into the fewest keywords, leaving as little unknown as it can.
//!
//! This is a shortest-path search over the positions between units. Each keyword is an edge, with a cost.

use super::homophones::{Homophones, matches_by_sound};
use super::keyword::{Keyword, Stress};
use crate::home::{DeviceId, Entry, EntryId, Home, Kind, Lexicon, Origin, Sense};
use crate::language::{Break, Cue, Role, Unit};
use crate::speech::Word;

// Costs, in hundredths of a keyword.
const KEYWORD: u32 = 100;
const UNKNOWN: u32 = 1000;
/// For taking "to" or "not" as a homophone inside another word.
const FROM_LITTLE_WORD: u32 = 80;
/// For a numeral of one character at the start of a clause, where it is as a rule a homophone of something else.
const OPENING_NUMBER: u32 = 60;
/// For a phrase of the home that runs across punctuation, which recognisers scatter freely.
const ACROSS_BREAK: u32 = 40;

/// The cheapest way found to reach one position.
#[derive(Clone, Copy)]
struct Arrival {
    cost: u32,
    from: usize,
    entry: Option<EntryId>,
    number: Option<f64>,
}

/// A phrase that is partly matched.
struct Walk {
    /// Where it has got to in the lexicon's trie.
    node: usize,
    /// The next unit.
    at: usize,
    /// The cost of the homophones that it has used.
    swaps: u32,
    /// It has crossed punctuation.
    broken: bool,
}

/// The keywords of `words`. With `by_sound`, Han characters may stand for their homophones.
///
/// Some phrases are usable only in the right company, such as a word that belongs to one device. So a first pass finds
/// what is named, and a second adds or drops those phrases.
pub fn keywords(home: &Home, words: &[Word], by_sound: Option<&Homophones>) -> Vec<Keyword> {
    let text: String = words.iter().map(|word| word.text.as_str()).collect();
    let units = home.language.units(&text);
    let words = unit_words(&text, &units, words);
    let keywords = trace_back(&cheapest_paths(home, &units, by_sound, |entry| entry.owners.is_empty()), &units, &words);
    // A scene called "all lights off" is not meant by "are all lights off?", nor by "all lights off but the hall".
    let entries = || keywords.iter().filter_map(|keyword| Some(&home.lexicon[keyword.entry?]));
    let is_qualified = entries().any(|entry| entry.roles.any(&[Role::Except, Role::But, Role::Copula, Role::Question]));
    let drops_scenes = is_qualified && entries().any(|entry| is_worded_as_command(home, entry));
    // A device's own words are usable if it is named, or if no device is named and they can mean nothing else.
    let things: Vec<&Entry> = entries().filter(|entry| entry.thing.is_some()).collect();
    let names = |thing: &&Entry, owner: DeviceId| {
        thing.thing.as_ref().is_some_and(|own| own.covers(owner))
            || home[owner].kind == Kind::Select && home.bears(owner, &thing.units)
    };
    let is_part = |word: &Keyword, owner: DeviceId| word.is_unknown() && home.bears(owner, &word.units);
    let is_usable = |entry: &Entry| match &entry.owners[..] {
        [] => !(drops_scenes && is_worded_as_command(home, entry)),
        // "Send the Roborock home".
        owners if owners.iter().any(|owner| keywords.iter().any(|word| is_part(word, *owner))) => true,
        _ if things.is_empty() => entry.stands_alone,
        owners => owners.iter().any(|owner| things.iter().any(|thing| names(thing, *owner))),
    };
    let again = (drops_scenes || home.lexicon.has_own_words())
        .then(|| trace_back(&cheapest_paths(home, &units, by_sound, is_usable), &units, &words));
    let is_named = |word: &Keyword| !word.is_unknown() || word.units.iter().all(|unit| home.names.in_device_name(unit));
    // With no device named, the second pass stands only if each word that it leaves unknown is part of a device's name.
    again.filter(|again| !things.is_empty() || again.iter().all(is_named)).unwrap_or(keywords)
}

/// Whether it is the name of a scene, and holds a word for an operation.
fn is_worded_as_command(home: &Home, entry: &Entry) -> bool {
    let is_scene =
        entry.thing.as_ref().and_then(|thing| thing.named.first()).is_some_and(|id| home[*id].kind == Kind::Scene);
    let is_operation = |word: &Entry| matches!(word.senses.first(), Some(Sense::Operation(_)));
    is_scene && entry.units.chunks(1).filter_map(|unit| home.lexicon.find(unit)).any(is_operation)
}

/// The keywords along the cheapest path to the last position.
fn trace_back(arrivals: &[Arrival], units: &[Unit], words: &[Word]) -> Vec<Keyword> {
    let mut keywords = Vec::new();
    let mut end = units.len();
    while end > 0 {
        let Arrival { from, entry, number, .. } = arrivals[end];
        keywords.push(Keyword {
            entry,
            number,
            words: words[from..end].to_vec(),
            units: units[from..end].iter().map(|unit| unit.text.clone()).collect(),
            stress: Stress { first: units[from].stressed, last: units[end - 1].stressed },
            prominence: Vec::new(),
            after: units[end - 1].after,
        });
        end = from;
    }
    keywords.reverse();
    keywords
}

/// The cheapest way to reach each position. Of equally cheap splits, the one whose last keyword is longest wins:
/// backward maximum matching.
fn cheapest_paths(
    home: &Home,
    units: &[Unit],
    by_sound: Option<&Homophones>,
    is_usable: impl Fn(&Entry) -> bool,
) -> Vec<Arrival> {
    let lexicon = &home.lexicon;
    let texts: Vec<&str> = units.iter().map(|unit| unit.text.as_str()).collect();
    let numbers = numbers_by_start(home, units, &texts);
    let mut arrivals = vec![Arrival { cost: u32::MAX, from: 0, entry: None, number: None }; units.len() + 1];
    arrivals[0].cost = 0;
    for start in 0..units.len() {
        let Arrival { cost: so_far, entry: before, .. } = arrivals[start];
        let leads_in = [Role::Filler, Role::Request, Role::Modal, Role::And, Role::Hasty, Role::Wake];
        let opens_clause = start == 0
            || units[start - 1].after != Break::None
            || before.is_some_and(|id| lexicon[id].roles.any(&leads_in));
        let mut arrive = |end: usize, cost: u32, entry: Option<EntryId>| {
            if so_far + cost < arrivals[end].cost {
                let number = numbers[start].iter().find(|(length, _)| start + length == end).map(|(_, value)| *value);
                arrivals[end] = Arrival { cost: so_far + cost, from: start, entry, number };
            }
        };
        let mut paths = vec![Walk { node: Lexicon::ROOT, at: start, swaps: 0, broken: false }];
        while let Some(Walk { node, at, swaps, broken }) = paths.pop() {
            for (id, entry) in lexicon.ends(node).into_iter().chain(lexicon.own_word(node)).map(|id| (id, &lexicon[id]))
            {
                let allowed = (swaps == 0 || matches_by_sound(entry))
                    && (!broken || entry.origin == Origin::Home)
                    && (opens_clause || !entry.roles.has(Role::Opener));
                if allowed && at > start && is_usable(entry) {
                    // A recogniser picks characters for a name that it has never seen almost by chance.
                    let swaps = if entry.origin == Origin::Home { swaps / 3 } else { swaps };
                    let wins = !entry.owners.is_empty() && own_word_wins(lexicon, node, before);
                    arrive(at, KEYWORD - u32::from(wins) + swaps + u32::from(broken) * ACROSS_BREAK, Some(id));
                }
            }
            let Some(unit) = texts.get(at) else { continue };
            let broken = broken || (at > start && units[at - 1].after != Break::None);
            let alone = lexicon.child(Lexicon::ROOT, unit).and_then(|node| lexicon.ends(node));
            let extra = FROM_LITTLE_WORD
                * u32::from(alone.is_some_and(|id| lexicon[id].roles.any(&[Role::To, Role::Not, Role::Negation])));
            let spellings = by_sound
                .filter(|_| !is_inside_time(home, &texts, at))
                .into_iter()
                .flat_map(|homophones| homophones.of(home, unit))
                .map(|(unit, cost)| (unit, cost + extra))
                .chain([(*unit, 0)]);
            paths.extend(spellings.filter_map(|(unit, cost)| {
                Some(Walk { node: lexicon.child(node, unit)?, at: at + 1, swaps: swaps + cost, broken })
            }));
            // Names are stored with their numbers in digits.
            let numerals = numbers[at]
                .iter()
                .filter_map(|(length, value)| Some((lexicon.child(node, &value.to_string())?, at + length)));
            paths.extend(numerals.map(|(child, end)| Walk { node: child, at: end, swaps, broken }));
        }
        // A phrase of one unit wins a tie, and keeps the number as its other meaning.
        let is_doubtful = by_sound.is_some() && opens_clause && start + 1 < units.len() && !texts[start].is_ascii();
        let single = if is_doubtful { OPENING_NUMBER } else { 1 };
        for (length, _) in &numbers[start] {
            arrive(start + length, KEYWORD + u32::from(*length == 1) * single, None);
        }
        arrive(start + 1, UNKNOWN, None);
    }
    arrivals
}

/// For each unit, the numbers that start there and cross no punctuation, as their lengths and values.
fn numbers_by_start(home: &Home, units: &[Unit], texts: &[&str]) -> Vec<Vec<(usize, f64)>> {
    let read = |start: usize| {
        let last = units[start..].iter().position(|unit| unit.after != Break::None);
        home.language.numbers.read(&texts[start..last.map_or(units.len(), |last| start + last + 1)])
    };
    (0..units.len()).map(read).collect()
}

/// Whether a device's own word at `node` beats the ordinary phrase of the same spelling, after the phrase `before`.
fn own_word_wins(lexicon: &Lexicon, node: usize, before: Option<EntryId>) -> bool {
    let is_name = lexicon.ends(node).is_some_and(|id| lexicon[id].thing.is_some() || lexicon[id].place.is_some());
    // "TV" is a source in "switch the soundbar to TV", and a device elsewhere.
    let is_goal = before.is_some_and(|id| lexicon[id].roles.has(Role::To));
    // Likewise "fan" is a speed straight after "the AC".
    let follows_device = before.is_some_and(|id| lexicon[id].thing.is_some());
    !is_name || is_goal || follows_device
}

/// Whether the unit at `at` continues a time, as the 点十 of 八点十分 does, which sounds like 电视.
fn is_inside_time(home: &Home, texts: &[&str], at: usize) -> bool {
    let is_numeral = |at: &usize| !home.language.numbers.read(&texts[*at..=*at]).is_empty();
    let is_unit = |cue| matches!(cue, Cue::Oclock | Cue::Hour | Cue::Minute | Cue::ShortMinute | Cue::Second);
    let unit = (1..=at).rfind(|at| !is_numeral(at)).filter(|unit| is_numeral(&(unit - 1)));
    unit.is_some_and(|unit| home.language.cues.starting(&texts[unit..]).any(|(cue, ..)| is_unit(cue)))
}

/// Each unit as a word of its own, with its share of the time of the word that it is in.
fn unit_words(text: &str, units: &[Unit], words: &[Word]) -> Vec<Word> {
    // Each unit's text runs from the space before it to the space before the next.
    let start = |unit: &Unit| text[..unit.source.start].trim_end_matches([' ', '*']).len();
    let bounds: Vec<usize> = [0].into_iter().chain(units.iter().skip(1).map(start)).chain([text.len()]).collect();
    let mut shares = Vec::with_capacity(units.len());
    let mut word_end = 0;
    for word in words {
        word_end += word.text.len();
        let first = shares.len();
        let count = units[first..].iter().take_while(|unit| unit.source.start < word_end).count();
        let at = |index: usize| word.start + (word.end - word.start) * index as f32 / count as f32;
        shares.extend((0..count).map(|index| Word {
            text: text[bounds[first + index]..bounds[first + index + 1]].to_owned(),
            start: at(index),
            end: at(index + 1),
            syllables: if count == 1 { word.syllables.clone() } else { Vec::new() },
        }));
    }
    shares
}
