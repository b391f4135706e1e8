//! Builds the streaming search's network for one home. `models/language.md` is the model card.
//!
//! The language model is a class-based n-gram. Its tokens are plain words, or *classes* such as "a room", whose
//! *members* are this home's names. Each plain word and each member becomes one *term* of the network.

use foldhash::{HashMap, HashSet};

use crate::home::{AttributeId, Entry, Home, Kind, Lack, Origin, Sense};
use crate::language::{Dictionary, Language, Role};
use crate::speech::search::{Network, Ngram, Term, Token};

/// The tokens that stand for a class, as every language model numbers them. Plain words follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    /// Words of the pack that the language model lacks.
    Rare = 1,
    Place,
    Thing,
    Scene,
    Value,
    Attribute,
    Verb,
    Colour,
    Digit,
    Teen,
    Tens,
}
const FIRST_WORD: Token = Class::Tens as Token + 1;

/// The weight of a name that Sayso derived from another, where one from the keyword file has 1.
const DERIVED: f32 = 0.2;
/// The share of rooms and devices that are asked for although the home lacks them.
const LACKING: f32 = 0.1;
/// The log-probability of any one word among those that the language model lacks.
const OUT_OF_VOCABULARY: f32 = -8.0;
/// What the search adds for each acoustic unit of one of the home's names. Thousands of everyday words could otherwise
/// crowd a name that was said with an accent out of the N-best list.
const OWN_BIAS: f32 = 1.2;
/// The most units of a name that earn that.
const BIASED_UNITS: usize = 12;
/// What the search adds for a word that the home does not know.
const FOREIGN_BIAS: f32 = -4.0;
/// A word with no other roles than these never tells two hypotheses apart.
const IDLE_ROLES: [Role; 4] = [Role::Filler, Role::Interjection, Role::Article, Role::Wake];
/// The [`Term::meaning`] of all words that the home does not know.
const FOREIGN: u32 = 1;

fn ngram_of(language: &Language) -> Ngram {
    match language.code.as_str() {
        "en" => Ngram::load(include_bytes!("../../models/language-en.safetensors")),
        "zh" => Ngram::load(include_bytes!("../../models/language-zh.safetensors")),
        _ => Ngram::uniform(FIRST_WORD),
    }
}

/// The classes that a phrase is in, each with its weight. A weight of `None` is a share of [`LACKING`].
fn classes(home: &Home, entry: &Entry) -> Vec<(Class, Option<f32>)> {
    let is_own = entry.origin > Origin::Pack;
    let weight = Some(if entry.origin == Origin::Derived { DERIVED } else { 1.0 });
    let has = |test: fn(&Sense) -> bool| entry.senses.iter().any(test);
    let is_scene = entry.thing.as_ref().is_some_and(|thing| thing.named.iter().any(|id| home[*id].kind == Kind::Scene));
    let is_value = has(|sense| matches!(sense, Sense::Value(..)));
    let is_attribute = has(|sense| matches!(sense, Sense::Attribute(_)));
    let is_name = entry.place.is_some() || entry.thing.is_some();
    let rows = [
        (is_own && entry.place.is_some(), Class::Place, weight),
        (entry.thing.is_some() && !is_scene, Class::Thing, if is_own { weight } else { Some(DERIVED) }),
        (is_scene, Class::Scene, weight),
        (is_own && is_value, Class::Value, weight),
        (is_own && is_attribute, Class::Attribute, weight),
        (is_own && !(is_name || is_value || is_attribute), Class::Verb, weight),
        (has(|sense| matches!(sense, Sense::Value(AttributeId::COLOR, _))), Class::Colour, weight),
        (!is_name && entry.lack == Some(Lack::Place), Class::Place, None),
        (!is_name && entry.lack == Some(Lack::Thing), Class::Thing, None),
    ];
    rows.into_iter().filter(|(applies, ..)| *applies).map(|(_, class, weight)| (class, weight)).collect()
}

/// The long names of devices as people shorten them: "Sam's bedside lamp" to "Sam's lamp" and "bedside lamp", and
/// "Roborock S7" to its word that is not `plain_words` otherwise.
fn shortened_names(home: &Home, plain_words: &HashSet<String>) -> Vec<Vec<String>> {
    let (language, possessives) = (&home.language, possessives(home));
    let names = home.devices().filter(|id| home[*id].kind != Kind::Scene).flat_map(|id| &home[id].names);
    let is_rare = |unit: &String| unit.len() > 3 && !plain_words.contains(unit) && !possessives.contains_key(unit);
    let shorten = |units: Vec<String>| {
        let pairs = match &units[..] {
            [first, second, .., last] => vec![[first, second], [first, last], [&units[units.len() - 2], last]],
            _ => Vec::new(),
        };
        let alone = units.iter().filter(|unit| is_rare(unit)).map(|unit| vec![unit.clone()]);
        pairs.into_iter().map(|pair| pair.map(String::clone).to_vec()).chain(alone).collect::<Vec<_>>()
    };
    let names = names.filter(|_| !language.space.is_empty());
    names.flat_map(|name| shorten(language.fold(name))).collect()
}

/// The words of names that have an apostrophe, by their folded form. Whisper gives "Emma's" far better odds than "emmas".
fn possessives(home: &Home) -> HashMap<String, &str> {
    let of_rooms = home.rooms().flat_map(|id| &home[id].names);
    let words = home.devices().flat_map(|id| &home[id].names).chain(of_rooms).flat_map(|name| name.split(' '));
    let owners = words.filter(|word| home.language.subject_endings.iter().any(|ending| word.ends_with(ending)));
    owners.map(|word| (home.language.fold(word).concat(), word)).collect()
}

/// A phrase in a class: its folded units, the class, and its weight as [`classes`] gives it.
type Member<'a> = (&'a [String], Class, Option<f32>);

/// The members of all classes. `plain_words` holds the language model's plain words, and `shortened` is from
/// [`shortened_names`].
fn members<'a>(home: &'a Home, plain_words: &HashSet<String>, shortened: &'a [Vec<String>]) -> Vec<Member<'a>> {
    let language = &home.language;
    let mut members: Vec<Member> = Vec::new();
    // Each attribute is as likely as any other, however many values it has.
    let attribute = |entry: &Entry| entry.senses.iter().find(|sense| matches!(sense, Sense::Value(..)))?.attribute();
    let mut values: HashMap<Option<AttributeId>, f32> = HashMap::default();
    for (_, entry) in home.lexicon.entries().filter(|(_, entry)| entry.origin == Origin::Home) {
        *values.entry(attribute(entry)).or_default() += 1.0;
    }
    // Of names that sound the same, only the first is kept. Derived spellings go last: those that are run together or
    // written in digits, and the "emma s room" of an id.
    let mut sounds: HashSet<String> = HashSet::default();
    let has_lone_letter = |entry: &Entry| entry.units.iter().any(|unit| unit == "s");
    let mut entries: Vec<&Entry> = home.lexicon.entries().map(|(_, entry)| entry).collect();
    entries.sort_by_key(|entry| (!entry.owners.is_empty(), std::cmp::Reverse(entry.origin), has_lone_letter(entry)));
    for entry in entries.into_iter().filter(|entry| sounds.insert(language.in_words(&entry.units).concat())) {
        let mut classes = classes(home, entry);
        for (_, weight) in classes.iter_mut().filter(|(class, _)| *class == Class::Value) {
            *weight = weight.map(|weight| weight / values.get(&attribute(entry)).unwrap_or(&1.0));
        }
        let is_rare = classes.is_empty()
            && entry.units.iter().all(|unit| unit.chars().all(char::is_alphabetic))
            && !entry.units.iter().all(|unit| plain_words.contains(unit));
        let rare = is_rare.then_some((Class::Rare, Some(1.0)));
        members.extend(classes.into_iter().chain(rare).map(|(class, weight)| (&entry.units[..], class, weight)));
    }
    let is_new = |units: &&Vec<String>| home.lexicon.find(units).is_none() && sounds.insert(units.concat());
    members.extend(shortened.iter().filter(is_new).map(|units| (&units[..], Class::Thing, Some(DERIVED))));
    for (word, value) in language.numbers.values() {
        let class = [Class::Digit, Class::Teen, Class::Tens][(value as usize / 10).min(2)];
        members.push((std::slice::from_ref(word), class, Some(1.0)));
    }
    members
}

/// The search network of a home.
pub fn network(home: &Home) -> Network {
    let (language, ngram) = (&home.language, ngram_of(&home.language));
    let known_units: HashSet<String> = home
        .lexicon
        .words()
        .into_iter()
        .chain(language.numbers.words().chain(language.cues.units()).cloned())
        .collect();
    let (mut dictionary, mut terms) = (Dictionary::new(language), Vec::new());
    let mut add = |text: String, units: &[String], token: Token, score: f32| {
        let folded = units.concat();
        let is_foreign = !units.iter().all(|unit| known_units.contains(unit));
        let meaning = match home.lexicon.find(units) {
            Some(entry) if entry.is_idle() && entry.roles.without(&IDLE_ROLES).is_empty() => 0,
            _ if is_foreign => FOREIGN,
            _ => crc32fast::hash(folded.as_bytes()).max(FOREIGN + 1),
        };
        let ways = dictionary.phrase(units);
        let is_own = token < FIRST_WORD && home.lexicon.find(units).is_some_and(|entry| entry.origin > Origin::Pack);
        let bias = match ways.first() {
            Some(way) if is_own => OWN_BIAS * way.len().min(BIASED_UNITS) as f32,
            _ if is_foreign => FOREIGN_BIAS,
            _ => 0.0,
        };
        terms.push((Term { text, folded, token, is_member: token < FIRST_WORD, score, bias, meaning }, ways));
    };

    let mut plain_words: HashSet<String> = HashSet::default();
    for (token, word) in (0..).zip(&ngram.words).skip(FIRST_WORD.into()) {
        let units = language.fold(word);
        add(word.clone(), &units, token, 0.0);
        plain_words.extend(units.first().filter(|_| units.len() == 1).cloned());
    }

    let shortened = shortened_names(home, &plain_words);
    let members = members(home, &plain_words, &shortened);
    // Within a class, what the home has and what it lacks are normalised apart.
    let mut totals: HashMap<(Class, bool), f32> = HashMap::default();
    for (_, class, weight) in &members {
        *totals.entry((*class, weight.is_some())).or_default() += weight.unwrap_or(1.0);
    }
    let possessives = possessives(home);
    for (units, class, weight) in members {
        let share = weight.unwrap_or(LACKING) / totals[&(class, weight.is_some())];
        let written = units.iter().map(|unit| possessives.get(unit).copied().unwrap_or(unit));
        add(written.collect::<Vec<_>>().join(&language.space), units, class as Token, share.ln());
    }
    Network::new(ngram, terms, OUT_OF_VOCABULARY)
}
