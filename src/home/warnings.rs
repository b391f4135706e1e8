//! Finds names that are valid, but will be hard to recognise.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Home;
use crate::language::{Language, Phone, Pronouncer, distance};

/// Two words sound alike up to this [`distance`]: one near sound in three, or in a syllable of Mandarin.
const ALIKE: f32 = 0.23;
/// A name with fewer phones is heard in other words. One with more units is seldom said whole.
const MIN_PHONES: usize = 3;
const MAX_WORDS: usize = 6;
const MAX_CHARACTERS: usize = 10;
/// A run of so many digits is a serial number.
const CODE_DIGITS: usize = 4;
/// The most warnings of each of the two sorts.
const MAX_WARNINGS: usize = 50;

/// Why a name will be hard to recognise.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "names", rename_all = "snake_case")]
pub enum NameWarning {
    /// These two name different things, and sound nearly the same.
    Alike([String; 2]),
    /// It has too few sounds.
    Short([String; 1]),
    /// It has too many words.
    Long([String; 1]),
    /// It holds a model or serial number.
    Code([String; 1]),
}

struct Name<'a> {
    text: &'a str,
    units: Vec<String>,
    /// The index of its room or device.
    owner: usize,
}

impl Home {
    /// Names that sound alike, and then the rooms and devices that have no name that is easy to say.
    pub fn name_warnings(&self) -> Vec<NameWarning> {
        let rooms = self.rooms.iter().map(|room| &room.names);
        let owners: Vec<_> = rooms.chain(self.devices.iter().map(|device| &device.names)).collect();
        let mut names = Vec::new();
        for (owner, texts) in owners.iter().enumerate() {
            names.extend(texts.iter().map(|text| Name { text, units: self.language.fold(text), owner }));
        }
        let mut pronouncer = Pronouncer::new(&self.language);
        let mut warnings = alike(&names, &mut pronouncer);
        let hard = names.chunk_by(|a, b| a.owner == b.owner).filter_map(|own| {
            let faults: Option<Vec<_>> =
                own.iter().map(|name| hard_to_say(name, &self.language, &mut pronouncer)).collect();
            faults?.into_iter().next()
        });
        warnings.extend(hard.take(MAX_WARNINGS));
        warnings
    }
}

fn hard_to_say(name: &Name, language: &Language, pronouncer: &mut Pronouncer) -> Option<NameWarning> {
    let longest = if language.space.is_empty() { MAX_CHARACTERS } else { MAX_WORDS };
    let is_code = |word: &str| {
        let digits = word.chars().filter(char::is_ascii_digit).count();
        digits >= CODE_DIGITS || digits >= 2 && word.chars().any(|c| c.is_ascii_alphabetic())
    };
    let text = [name.text.to_owned()];
    if name.text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_code) {
        Some(NameWarning::Code(text))
    } else if name.units.len() > longest {
        Some(NameWarning::Long(text))
    } else {
        let is_short = pronouncer.phrase(&name.units).len() < MIN_PHONES && !language.sounds.is_initialism(name.text);
        is_short.then_some(NameWarning::Short(text))
    }
}

/// Pairs that differ in one unit only, where the two units sound alike: "Tim's lamp" and "Tom's lamp".
fn alike(names: &[Name], pronouncer: &mut Pronouncer) -> Vec<NameWarning> {
    // From the units before and after a gap, to each unit that fills it.
    let mut gaps: BTreeMap<[&[String]; 2], BTreeMap<&String, &Name>> = BTreeMap::new();
    for name in names {
        for (at, unit) in name.units.iter().enumerate() {
            gaps.entry([&name.units[..at], &name.units[at + 1..]]).or_default().insert(unit, name);
        }
    }
    let mut warnings = Vec::new();
    for fillers in gaps.values().filter(|fillers| fillers.len() > 1) {
        // Long numbers all sound alike, and are warned of as codes.
        let is_short = |unit: &str| unit.chars().filter(char::is_ascii_digit).count() <= 2;
        let fillers = fillers.iter().filter(|(unit, _)| is_short(unit));
        let sounds: Vec<(Vec<Phone>, &Name)> =
            fillers.map(|(unit, name)| (pronouncer.unit(unit).to_vec(), *name)).collect();
        for (at, (sound, name)) in sounds.iter().enumerate() {
            let is_rival = |(other_sound, other): &&(Vec<Phone>, &Name)| {
                other.owner != name.owner
                    && sound.len().abs_diff(other_sound.len()) <= 1
                    && distance(sound, other_sound) <= ALIKE
            };
            let rival = sounds[at + 1..].iter().find(is_rival);
            warnings.extend(rival.map(|(_, rival)| NameWarning::Alike([name.text, rival.text].map(str::to_owned))));
            if warnings.len() == MAX_WARNINGS {
                return warnings;
            }
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings(language: &str, names: &[&str]) -> Vec<String> {
        let device = |(at, names)| format!("devices.{at} = {{ kind = 'switch', names = ['{names}'] }}\n");
        let devices: String = names.iter().enumerate().map(device).collect();
        let home = Home::parse("test".as_ref(), &format!("language = '{language}'\n{devices}")).unwrap();
        home.name_warnings().iter().map(|warning| format!("{warning:?}").replace(['"', '[', ']'], "")).collect()
    }

    #[test]
    fn names_that_differ_by_a_near_sound_are_found_and_ordinary_ones_are_not() {
        assert_eq!(warnings("en", &["Tim lamp", "Tom lamp", "desk lamp"]), ["Alike(Tim lamp, Tom lamp)"]);
        assert_eq!(warnings("en", &["Tim lamp', 'Tom lamp", "lamp 1", "lamp 2", "kettle"]), [""; 0]);
        assert_eq!(warnings("zh", &["小林的灯", "小玲的灯", "小王的灯"]), ["Alike(小林的灯, 小玲的灯)"]);
        assert_eq!(Home::example("en").name_warnings(), []);
        assert_eq!(Home::example("zh").name_warnings(), []);
    }

    #[test]
    fn a_device_is_hard_to_say_only_if_all_its_names_are() {
        assert_eq!(warnings("en", &["TV", "pc", "AC"]), [""; 0]);
        let long = "the small socket behind the big sofa downstairs";
        assert_eq!(
            warnings("en", &["TS011F plug", "bo", long, "TS0601', 'radiator"]),
            ["Code(TS011F plug)".to_owned(), "Short(bo)".to_owned(), format!("Long({long})")]
        );
    }
}
