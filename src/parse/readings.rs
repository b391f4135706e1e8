//! Questions that a sensor answers in its own terms: "is the car charged", "is the washing done".

use std::sync::Arc;

use super::frame::{Frame, Said, Target};
use super::labels::{Act, Labels, Topic};
use super::sentence::Sentence;
use super::time::Units;
use crate::home::{Device, DeviceId, Home, Kind, Naming, Thing};
use crate::language::{Break, Role};
use crate::spotting::{Keyword, text_of};

/// The class of a sensor that was given none.
const STATUS: &str = "status";

/// The question, if the sentence has a word of the pack's `[readings]` and its other words fit a sensor of that class.
pub fn question(home: &Home, keywords: &[Keyword], labels: &[Labels]) -> Option<Sentence> {
    let (language, mean) = (&home.language, Labels::mean(labels));
    let is_open = |device: &Device| device.kind == Kind::Sensor && device.class.is_none();
    let is_asked = keywords
        .iter()
        .any(|word| word.after == Break::Question || word.roles(home).any(&[Role::Question, Role::QuestionParticle]));
    let is_asked = is_asked || keywords.first()?.roles(home).has(Role::Copula) || mean.best::<Act>() == Act::Question;
    if !is_asked || mean.best::<Act>() == Act::Command || !home.devices().any(|id| is_open(&home[id])) {
        return None;
    }
    let units = Units::of(keywords);
    let fitting = |(class, phrases): (&String, &crate::language::Phrases)| {
        let mut is_cue = vec![false; units.texts.len()];
        for phrase in phrases.iter().map(|phrase| language.fold(phrase)).filter(|phrase| !phrase.is_empty()) {
            let found = units.texts.windows(phrase.len()).position(|run| phrase.iter().eq(run));
            found.into_iter().for_each(|at| is_cue[at..at + phrase.len()].fill(true));
        }
        is_cue.contains(&true).then_some(())?;
        let is_telling = |at: &usize| {
            keywords[*at].roles(home).is_empty()
                || keywords[*at].is_key_concept(home) && !keywords[*at].roles(home).has(Role::In)
        };
        let telling = (0..keywords.len()).filter(is_telling).flat_map(|at| units.starts[at]..units.starts[at + 1]);
        let words: Vec<String> = telling.filter(|at| !is_cue[*at]).map(|at| units.texts[at].to_owned()).collect();
        let of_class = |id: &DeviceId| is_open(&home[*id]) && home[*id].quantity.as_deref().unwrap_or(STATUS) == class;
        let called = |words: &[String]| {
            let named: Vec<DeviceId> = home.devices().filter(of_class).filter(|id| home.bears(*id, words)).collect();
            // "Are you done" is not about the one appliance that tells its status.
            Some(named).filter(|named| !named.is_empty() && (!words.is_empty() || class != STATUS))
        };
        let purposes = language.purposes.get(mean.best::<Topic>().id()).into_iter().flat_map(|names| names.iter());
        called(&words).or_else(|| purposes.filter_map(|name| called(&language.fold(name))).next())
    };
    let named = language.readings.iter().find_map(fitting)?;
    let value = Arc::new(Thing { named, naming: Naming::Configured, ..Thing::default() });
    let target = Target { thing: Some(Said { value, text: text_of(keywords), stressed: false }), ..Target::default() };
    Some(Sentence::of(Frame { act: Act::Question, target, ..Frame::default() }))
}
