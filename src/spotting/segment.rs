//! Splits one hypothesis into the fewest keywords, leaving as little unknown as it can.

use std::collections::HashMap;

use super::keyword::{Keyword, Stress};
use crate::home::{DeviceId, Entry, EntryId, Home, Kind, Lexicon, Origin, Sense};
use crate::language::{Break, Cue, Role, Unit};
use crate::speech::Word;

// Costs, in hundredths of a keyword.
const KEYWORD: u32 = 100;
const UNKNOWN: u32 = 1000;
const SAME_TONE: u32 = 30;
const OTHER_TONE: u32 = 55;
/// For taking "to" or "not" as a homophone inside another word.
const FROM_LITTLE_WORD: u32 = 80;
/// For a numeral of one character at the start of a clause, where it is as a rule a homophone of something else.
const OPENING_NUMBER: u32 = 60;
/// For a phrase of the home that runs across punctuation, which recognisers scatter freely.
const ACROSS_BREAK: u32 = 40;

/// Whether a phrase may be heard in other characters of the same sound. The little words may not:
/// between them they would spell anything.
pub fn matches_by_sound(entry: &Entry) -> bool {
    entry.units.len() > 1
        || entry.roles.has(Role::Request) && entry.roles.has(Role::Verb)
        || entry.thing.is_some()
        || entry.place.is_some()
        || !entry.senses.is_empty()
}

/// A syllable without its tone.
pub fn toneless(syllable: &str) -> &str {
    syllable.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// The lexicon's Han characters and their pinyin, by toneless syllable.
pub struct Homophones(HashMap<String, Vec<(String, String)>>);

impl Homophones {
    pub fn new(home: &Home) -> Self {
        let mut index: HashMap<String, Vec<(String, String)>> = HashMap::new();
        for unit in home.lexicon.entries().flat_map(|(_, entry)| &entry.units).filter(|unit| !unit.is_ascii()) {
            for syllable in unit.chars().take(1).flat_map(|c| home.language.sounds.syllables(c)) {
                let known = index.entry(toneless(syllable).to_owned()).or_default();
                if !known.iter().any(|(known, tone)| known == unit && tone == syllable) {
                    known.push((unit.clone(), syllable.to_owned()));
                }
            }
        }
        Self(index)
    }

    /// The other characters that `unit` could be, and what each costs.
    fn of<'a>(&'a self, home: &'a Home, unit: &'a str) -> impl Iterator<Item = (&'a str, u32)> {
        unit.chars().take(1).flat_map(|c| home.language.sounds.syllables(c)).flat_map(move |heard| {
            let others = self.0.get(toneless(heard)).into_iter().flatten().filter(move |(other, _)| other != unit);
            others
                .map(move |(other, syllable)| (other.as_str(), if syllable == heard { SAME_TONE } else { OTHER_TONE }))
        })
    }
}

/// The cheapest way found to reach one position.
#[derive(Clone, Copy)]
struct Arrival {
    cost: u32,
    from: usize,
    entry: Option<EntryId>,
    number: Option<f64>,
}

pub fn keywords(home: &Home, words: &[Word], by_sound: Option<&Homophones>) -> Vec<Keyword> {
    let text: String = words.iter().map(|word| word.text.as_str()).collect();
    let units = home.language.units(&text);
    let words = unit_words(&text, &units, words);
    let keywords = trace_back(&cheapest_paths(home, &units, by_sound, |entry| entry.owners.is_empty()), &units, &words);
    // A scene called "all lights off" is not meant by "are all lights off?", nor by "all lights off but the hall".
    let entries = || keywords.iter().filter_map(|keyword| Some(&home.lexicon[keyword.entry?]));
    let is_qualified = entries().any(|entry| entry.roles.any(&[Role::Except, Role::But, Role::Copula, Role::Question]));
    let drops_scenes = is_qualified && entries().any(|entry| is_worded_as_command(home, entry));
    // A device's own words hold where it is named, or where no device is and they mean nothing else.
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
    let is_named = |word: &Keyword| !word.is_unknown() || word.units.iter().all(|unit| home.names.holds(unit)[0]);
    again.filter(|again| !things.is_empty() || again.iter().all(is_named)).unwrap_or(keywords)
}

/// Whether it is the name of a scene, and holds a word for an operation.
fn is_worded_as_command(home: &Home, entry: &Entry) -> bool {
    let is_scene =
        entry.thing.as_ref().and_then(|thing| thing.named.first()).is_some_and(|id| home[*id].kind == Kind::Scene);
    let is_operation = |word: &Entry| matches!(word.senses.first(), Some(Sense::Operation(_)));
    is_scene && entry.units.chunks(1).filter_map(|unit| home.lexicon.find(unit)).any(is_operation)
}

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

/// Of equally cheap splits, the one whose last keyword is longest wins: backward maximum matching.
fn cheapest_paths(
    home: &Home,
    units: &[Unit],
    by_sound: Option<&Homophones>,
    is_usable: impl Fn(&Entry) -> bool,
) -> Vec<Arrival> {
    let lexicon = &home.lexicon;
    let texts: Vec<&str> = units.iter().map(|unit| unit.text.as_str()).collect();
    let numbers: Vec<Vec<(usize, f64)>> = (0..units.len())
        .map(|start| {
            let unbroken = units[start..]
                .iter()
                .position(|unit| unit.after != Break::None)
                .map_or(units.len(), |last| start + last + 1);
            home.language.numbers.read(&texts[start..unbroken])
        })
        .collect();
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
        let mut paths = vec![(Lexicon::ROOT, start, 0, false)];
        while let Some((node, at, swaps, broken)) = paths.pop() {
            for (id, entry) in lexicon.ends(node).into_iter().chain(lexicon.own_word(node)).map(|id| (id, &lexicon[id]))
            {
                let allowed = (swaps == 0 || matches_by_sound(entry))
                    && (!broken || entry.origin == Origin::Home)
                    && (opens_clause || !entry.roles.has(Role::Opener));
                if allowed && at > start && is_usable(entry) {
                    // A recogniser picks characters for a name that it has never seen almost by chance.
                    let swaps = if entry.origin == Origin::Home { swaps / 3 } else { swaps };
                    // "TV" is a source in "switch the soundbar to TV", and a device elsewhere.
                    let is_goal = before.is_some_and(|id| lexicon[id].roles.has(Role::To));
                    let is_device =
                        lexicon.ends(node).is_some_and(|id| lexicon[id].thing.is_some() || lexicon[id].place.is_some());
                    // So "fan" is a speed straight after "the AC".
                    let follows_device = before.is_some_and(|id| lexicon[id].thing.is_some());
                    let wins = !entry.owners.is_empty() && (!is_device || is_goal || follows_device);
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
            paths.extend(
                spellings.filter_map(|(unit, cost)| Some((lexicon.child(node, unit)?, at + 1, swaps + cost, broken))),
            );
            // Names are stored with their numbers in digits.
            let numerals = numbers[at]
                .iter()
                .filter_map(|(length, value)| Some((lexicon.child(node, &value.to_string())?, at + length)));
            paths.extend(numerals.map(|(child, end)| (child, end, swaps, broken)));
        }
        // A phrase of one unit wins a tie, and keeps the number as its other meaning.
        let is_doubtful = by_sound.is_some() && opens_clause && start + 1 < units.len() && !texts[start].is_ascii();
        let single = if is_doubtful { OPENING_NUMBER } else { 1 };
        numbers[start]
            .iter()
            .for_each(|(length, _)| arrive(start + length, KEYWORD + u32::from(*length == 1) * single, None));
        arrive(start + 1, UNKNOWN, None);
    }
    arrivals
}

/// Whether it goes on with a time, as the 点十 of 八点十分 does, which sounds like 电视.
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
