//! Questions that a sensor answers in its own terms: "is the car charged", "is the washing done".

use std::ops::Range;
use std::sync::Arc;

use super::clauses::Clause;
use super::frame::{Frame, Said, Target};
use super::labels::{Act, Labels, Topic};
use super::sentence::Sentence;
use super::time::Units;
use crate::home::{AttributeId, Class, Device, DeviceId, Entry, Home, Kind, Naming, Sense, Thing};
use crate::language::{Break, Role};
use crate::spotting::{Keyword, text_of};

/// The key in the pack's `[readings]` for a sensor whose quantity is not given.
const STATUS: &str = "status";

/// The sentence as a question to sensors, if it is one. Remarks may stand beside it.
pub fn question(home: &Home, keywords: &[Keyword], labels: &[Labels], clauses: &[Clause]) -> Option<Sentence> {
    let sensors = |own: Range<usize>| {
        let (keywords, labels) = (&keywords[own.clone()], &labels[own]);
        by_reading(home, keywords, labels).or_else(|| outdoor_thermometers(home, keywords))
    };
    let mut requests = clauses.iter().filter(|clause| !matches!(clause.act, Act::Statement | Act::Complaint));
    let only = requests.next().filter(|clause| clause.act == Act::Question && requests.next().is_none());
    let named = sensors(0..keywords.len()).or_else(|| sensors(only.filter(|_| clauses.len() > 1)?.keywords.clone()))?;
    let value = Arc::new(Thing { named, naming: Naming::Configured, ..Thing::default() });
    let target = Target { thing: Some(Said { value, text: text_of(keywords), stressed: false }), ..Target::default() };
    Some(Sentence::of(Frame { act: Act::Question, target, ..Frame::default() }))
}

/// The thermometers that answer "how cold is it outside". The reader would take that for a question about the weather.
fn outdoor_thermometers(home: &Home, keywords: &[Keyword]) -> Option<Vec<DeviceId>> {
    let is_outdoors = |text: &str| home.language.has_phrase(text, &home.language.common.outdoors);
    let is_temperature = |sense: &Sense| *sense == Sense::Attribute(AttributeId::TEMPERATURE);
    let measures = |word: &Keyword| word.entry(home).is_some_and(|entry| entry.senses.iter().any(is_temperature));
    let is_place =
        |word: &Keyword| word.entry(home).is_some_and(|entry| entry.place.is_none()) && is_outdoors(&word.text());
    let is_function_word = |word: &Keyword| {
        let roles = word.roles(home);
        roles.any(&[Role::Question, Role::Copula, Role::Pronoun]) || word.entry(home).is_some_and(Entry::is_small_talk)
    };
    let is_asked = keywords.iter().any(|word| word.roles(home).any(&[Role::Question, Role::QuestionParticle]))
        && keywords.iter().any(measures)
        && keywords.iter().all(|word| measures(word) || is_function_word(word) || is_place(word))
        && keywords.iter().any(is_place);
    let is_named_by =
        |name: &str| keywords.iter().any(|word| is_place(word) && home.language.mentions(name, &word.units));
    let is_thermometer = |id: &DeviceId| {
        let device = &home[*id];
        device.class == Some(Class::Temperature) && device.names.iter().any(|name| is_named_by(name))
    };
    is_asked.then(|| home.devices().filter(is_thermometer).collect::<Vec<_>>()).filter(|found| !found.is_empty())
}

/// The sensors that the words name, if the pack's `[readings]` has one of the words for their quantity: "charged" for a
/// battery.
fn by_reading(home: &Home, keywords: &[Keyword], labels: &[Labels]) -> Option<Vec<DeviceId>> {
    let (language, mean) = (&home.language, Labels::mean(labels));
    let is_classless_sensor = |device: &Device| device.kind == Kind::Sensor && device.class.is_none();
    let is_asked = keywords
        .iter()
        .any(|word| word.after == Break::Question || word.roles(home).any(&[Role::Question, Role::QuestionParticle]));
    let is_asked = is_asked || keywords.first()?.roles(home).has(Role::Copula) || mean.best::<Act>() == Act::Question;
    if !is_asked || mean.best::<Act>() == Act::Command || !home.devices().any(|id| is_classless_sensor(&home[id])) {
        return None;
    }
    let units = Units::of(keywords);
    let fitting = |(class, phrases): (&String, &crate::language::Phrases)| {
        let mut is_cue = vec![false; units.texts.len()];
        for phrase in phrases.iter().map(|phrase| language.fold(phrase)).filter(|phrase| !phrase.is_empty()) {
            let found = units.texts.windows(phrase.len()).position(|run| phrase.iter().eq(run));
            if let Some(at) = found {
                is_cue[at..at + phrase.len()].fill(true);
            }
        }
        if !is_cue.contains(&true) {
            return None;
        }
        let is_content_word = |at: &usize| {
            keywords[*at].roles(home).is_empty()
                || keywords[*at].is_key_concept(home) && !keywords[*at].roles(home).has(Role::In)
        };
        let is_preposition = |at: &usize| language.has_phrase(&keywords[*at].text(), &language.common.prepositions);
        let content_words = (0..keywords.len())
            .filter(|at| is_content_word(at) && !is_preposition(at))
            .flat_map(|at| units.starts[at]..units.starts[at + 1]);
        let words: Vec<String> = content_words.filter(|at| !is_cue[*at]).map(|at| units.texts[at].to_owned()).collect();
        let of_class =
            |id: &DeviceId| is_classless_sensor(&home[*id]) && home[*id].quantity.as_deref().unwrap_or(STATUS) == class;
        let called = |words: &[String]| {
            let named: Vec<DeviceId> = home.devices().filter(of_class).filter(|id| home.bears(*id, words)).collect();
            // "Are you done" is not about the one appliance that tells its status.
            Some(named).filter(|named| !named.is_empty() && (!words.is_empty() || class != STATUS))
        };
        let purposes = language.purposes.get(mean.best::<Topic>().id()).into_iter().flat_map(|names| names.iter());
        let purposes = purposes.filter(|_| mean.best::<Act>() != Act::Other);
        called(&words).or_else(|| purposes.filter_map(|name| called(&language.fold(name))).next())
    };
    language.readings.iter().find_map(fitting)
}
