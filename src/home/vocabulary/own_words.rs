//! The words that hold only in a sentence about their device: its modes, its sources, and "home" for a robot.
//!
//! Devices call their values "home", "auto" and "TV". As ordinary words, those would change every other sentence.

use super::{Builder, insert, push_new};
use crate::home::{AttributeId, Device, DeviceId, Kind, Operation, Origin, Sense};
use crate::language::{Role, Roles};

impl Builder<'_> {
    pub(super) fn add_own_words(&mut self, id: DeviceId, device: &Device) {
        self.add_value_names(id, device);
        self.add_kind_actions(id, device);
        self.add_counted_nouns(id, device);
    }

    /// The names of the modes, speeds, sources and options that the keyword file lists for the device.
    fn add_value_names(&mut self, id: DeviceId, device: &Device) {
        let language = self.language;
        let words_for_mode = || language.actions.get("mode").into_iter().flat_map(|words| words.iter());
        for (name, attribute, value) in &device.value_names {
            let sense = Sense::Value(*attribute, value.as_str().into());
            // A value called "off" must not hide the operation, except on a select, which has no operations.
            if self.collision(name).is_none() || device.kind == Kind::Select {
                self.add_own_word(name, id, Some(&sense), *attribute == AttributeId::SOURCE);
            }
            for mode in words_for_mode().filter(|_| *attribute == AttributeId::MODE) {
                self.add_own_word(&format!("{name} {mode}"), id, Some(&sense), true);
            }
        }
    }

    /// The pack's action words that hold only for the device's kind.
    fn add_kind_actions(&mut self, id: DeviceId, device: &Device) {
        let language = self.language;
        for (key, phrases) in &language.kind_actions {
            let Some(sense) = key.strip_prefix(device.kind.id()).and_then(|rest| rest.strip_prefix('.')) else {
                continue;
            };
            let sense = Sense::parse(sense);
            let applies = match &sense {
                Some(Sense::Value(attribute, value)) => {
                    device.attribute(*attribute).is_some_and(|known| known.values.iter().any(|one| **one == **value))
                }
                Some(Sense::Attribute(attribute)) => device.attribute(*attribute).is_some(),
                _ => true,
            };
            let may_stand_alone = matches!(sense, Some(Sense::Operation(Operation::Arm | Operation::Disarm)));
            if applies {
                for phrase in phrases.iter() {
                    self.add_own_word(phrase, id, sense.as_ref(), may_stand_alone);
                }
            }
        }
    }

    /// The words for what a number counts, as fillers: they may follow the number, and add nothing to it.
    fn add_counted_nouns(&mut self, id: DeviceId, device: &Device) {
        let language = self.language;
        let unit = device.unit.as_ref().filter(|unit| device.kind == Kind::Number && !unit.starts_with(['%', '°']));
        let said = unit.and_then(|unit| language.units_said.get(unit)).into_iter().flat_map(|said| said.iter());
        // "Set the feeder to three portions", for "Feeder portions".
        let counted = device.names.iter().filter(|_| device.kind == Kind::Number && device.unit.is_none());
        let counted = counted.filter_map(|name| Some(name.rsplit_once(' ')?.1));
        for word in said.chain(unit.map(String::as_str)).chain(counted) {
            self.add_own_word(word, id, None, false);
        }
    }

    /// Adds an own word with its variants. With no `sense`, it is a filler.
    fn add_own_word(&mut self, phrase: &str, owner: DeviceId, sense: Option<&Sense>, may_stand_alone: bool) {
        for units in self.variants(&self.language.fold(phrase)).into_iter().filter(|units| !units.is_empty()) {
            let ordinary = self.lexicon.find(&units).filter(|entry| entry.has_meaning());
            let is_free = ordinary.is_none();
            // "Auto" is still a mode where it is a speed too, and "high" still a level.
            let mut kept = ordinary.map(|entry| entry.senses.clone()).unwrap_or_default();
            kept.retain(|_| matches!(sense, Some(Sense::Value(..))));
            let (before, after): (Vec<_>, Vec<_>) = kept.into_iter().partition(|old| matches!(old, Sense::Value(..)));
            let entry = self.lexicon.own_entry(&units);
            for sense in before.into_iter().chain(sense.cloned()).chain(after) {
                push_new(&mut entry.senses, sense);
            }
            entry.roles = if entry.senses.is_empty() { Roles::of(&[Role::Filler]) } else { Roles::default() };
            entry.origin = Origin::Home;
            entry.stands_alone |= may_stand_alone && is_free;
            insert(&mut entry.owners, owner);
        }
    }
}
