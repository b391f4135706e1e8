//! The pack's words for kinds and classes, such as "light" and "blinds", and the devices that each means in this home.

use std::sync::Arc;

use super::{Builder, Phrase, insert, thing};
use crate::home::{Class, Device, DeviceId, Guard, Kind, Lack, Thing};
use crate::language::{Language, Phrases};

/// What the devices' names tell beyond their kinds.
struct Traits {
    /// For each device, whether it is a climate device that is only ever called a cooler.
    only_cools: Vec<bool>,
    /// The media players with no class that are not called a television.
    unclassed_speakers: Vec<DeviceId>,
}

impl Traits {
    fn of(language: &Language, devices: &[Device]) -> Self {
        let only_cools =
            |device: &Device| device.kind == Kind::Climate && device.names.iter().all(|name| is_cooler(language, name));
        let is_called_tv =
            |name: &String| language.kinds.get(Class::Tv.id()).is_some_and(|tv| language.has_phrase(name, tv));
        let mut unclassed_speakers = of_kind(Kind::Media.id(), devices);
        unclassed_speakers.retain(|id| devices[id.0].class.is_none() && !devices[id.0].names.iter().any(is_called_tv));
        Self { only_cools: devices.iter().map(only_cools).collect(), unclassed_speakers }
    }
}

fn is_cooler(language: &Language, name: &str) -> bool {
    language.has_phrase(name, &language.common.coolers)
}

impl Builder<'_> {
    /// Gives the kind words their devices, and returns each device's kind words.
    pub(super) fn add_kinds(&mut self, devices: &[Device]) -> Vec<Vec<Arc<Phrase>>> {
        let language = self.language;
        let mut kind_words = vec![Vec::new(); devices.len()];
        let traits = Traits::of(language, devices);
        for (table, loose) in [(&language.kinds, false), (&language.loose_kinds, true)] {
            for (key, phrases) in table {
                // `media.speaker` is a word for every media player that means the speakers first.
                let (kind, preferred) = key
                    .split_once('.')
                    .map_or((key.as_str(), Vec::new()), |(kind, class)| (kind, of_kind(class, devices)));
                let is_switched = !loose && [Kind::Light.id(), Kind::Fan.id()].contains(&kind);
                let namesakes = is_switched.then(|| self.switches_called(phrases, devices));
                for phrase in phrases.iter().map(|phrase| Arc::new(language.fold(phrase))) {
                    let of_kind = self.devices_meant(&phrase, kind, devices, &traits);
                    let entry = self.lexicon.entry(&phrase);
                    entry.lack.get_or_insert(Lack::Thing);
                    if let Some(namesakes) = namesakes.as_ref().filter(|namesakes| !namesakes.is_empty()) {
                        thing(entry).namesakes.clone_from(namesakes);
                    }
                    for device in of_kind {
                        let thing = thing(entry);
                        thing.loose = loose;
                        if preferred.binary_search(&device).is_ok() {
                            insert(&mut thing.named, device);
                        }
                        insert(&mut thing.of_kind, device);
                        kind_words[device.0].push(Arc::clone(&phrase));
                    }
                }
            }
        }
        for (key, phrases) in &language.implied_kinds {
            let implied = Arc::new(Thing { of_kind: of_kind(key, devices), ..Thing::default() });
            for phrase in phrases.iter() {
                self.lexicon.entry(&language.fold(phrase)).implies = Some(Arc::clone(&implied));
            }
        }
        kind_words
    }

    /// The devices that `phrase`, a word for the kind or class `kind`, can mean.
    fn devices_meant(&self, phrase: &Phrase, kind: &str, devices: &[Device], traits: &Traits) -> Vec<DeviceId> {
        let language = self.language;
        // An air conditioner is a climate device, but a device called "radiator" is no air conditioner.
        let others = if self.common_things.contains(phrase) { &self.common_things[..] } else { &[] };
        let is_other =
            |name: &String| others.iter().any(|other| other != phrase && language.fold(name).ends_with(other));
        let mut meant = of_kind(kind, devices);
        meant.retain(|id| !devices[id.0].names.iter().all(is_other));
        if kind == Class::Speaker.id() {
            meant.extend(&traits.unclassed_speakers);
        }
        // "The heating" is no air conditioner while the home has another climate device.
        let can_heat = |id: &DeviceId| !traits.only_cools[id.0];
        if kind == Kind::Climate.id() && !is_cooler(language, &phrase.join(" ")) && meant.iter().any(can_heat) {
            meant.retain(can_heat);
        }
        meant
    }

    /// The switches whose names end in one of `nouns`, but for words such as "left".
    fn switches_called(&self, nouns: &Phrases, devices: &[Device]) -> Vec<DeviceId> {
        let nouns: Vec<Phrase> = nouns.iter().map(|noun| self.language.fold(noun)).collect();
        let is_called = |name: &String| {
            let name = self.language.fold(name);
            nouns.iter().any(|noun| self.without_qualifiers(&name).ends_with(noun))
        };
        let mut switches = of_kind(Kind::Switch.id(), devices);
        switches.retain(|id| devices[id.0].guard == Guard::None && devices[id.0].names.iter().any(is_called));
        switches
    }
}

/// The devices of a kind or class.
fn of_kind(key: &str, devices: &[Device]) -> Vec<DeviceId> {
    // A mower is no vacuum, though it is worked like one.
    let is = |device: &Device| match device.class {
        Some(class @ (Class::Mower | Class::Dehumidifier)) => class.id() == key,
        class => device.kind.id() == key || class.is_some_and(|class| class.id() == key),
    };
    (0..devices.len()).filter(|&id| is(&devices[id])).map(DeviceId).collect()
}
