//! The words that hold only in a sentence about their device: its modes, its sources, and "home" for a robot.
//!
//! Devices call their values "home", "auto" and "TV". As ordinary words, those would change every other sentence.

use super::{Builder, insert, push_new};
use crate::home::{AttributeId, Device, DeviceId, Kind, Operation, Origin, Sense};
use crate::language::{Role, Roles};

impl Builder<'_> {
    pub(super) fn add_own_words(&mut self, id: DeviceId, device: &Device) {
        let language = self.language;
        let words_for_mode = || language.actions.get("mode").into_iter().flat_map(|words| words.iter());
        for (name, attribute, value) in &device.value_names {
            let sense = Sense::Value(*attribute, value.as_str().into());
            // "Off" must stay what it is, but a select has nothing else to do with it.
            if self.collision(name).is_none() || device.kind == Kind::Select {
                self.add_own_word(name, id, Some(&sense), *attribute == AttributeId::SOURCE);
            }
            for mode in words_for_mode().filter(|_| *attribute == AttributeId::MODE) {
                self.add_own_word(&format!("{name} {mode}"), id, Some(&sense), true);
            }
        }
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
            phrases
                .iter()
                .filter(|_| applies)
                .for_each(|phrase| self.add_own_word(phrase, id, sense.as_ref(), may_stand_alone));
        }
        let unit = device.unit.as_ref().filter(|unit| device.kind == Kind::Number && !unit.starts_with(['%', '°']));
        let said = unit.and_then(|unit| language.units_said.get(unit)).into_iter().flat_map(|said| said.iter());
        // "Set the feeder to three portions", for "Feeder portions".
        let counted = device.names.iter().filter(|_| device.kind == Kind::Number && device.unit.is_none());
        let counted = counted.filter_map(|name| Some(name.rsplit_once(' ')?.1));
        said.chain(unit.map(String::as_str)).chain(counted).for_each(|word| self.add_own_word(word, id, None, false));
    }

    /// With no `sense`, the word means nothing.
    fn add_own_word(&mut self, phrase: &str, owner: DeviceId, sense: Option<&Sense>, may_stand_alone: bool) {
        for units in self.variants(&self.language.fold(phrase)).into_iter().filter(|units| !units.is_empty()) {
            let ordinary = self.lexicon.find(&units).filter(|entry| entry.has_meaning());
            let is_free = ordinary.is_none();
            // "Auto" is still a mode where it is a speed too, and "high" still a level.
            let mut kept = ordinary.map(|entry| entry.senses.clone()).unwrap_or_default();
            kept.retain(|_| matches!(sense, Some(Sense::Value(..))));
            let (before, after): (Vec<_>, Vec<_>) = kept.into_iter().partition(|old| matches!(old, Sense::Value(..)));
            let entry = self.lexicon.own_entry(&units);
            before.into_iter().chain(sense.cloned()).chain(after).for_each(|sense| push_new(&mut entry.senses, sense));
            entry.roles = if entry.senses.is_empty() { Roles::of(&[Role::Filler]) } else { Roles::default() };
            entry.origin = Origin::Home;
            entry.stands_alone |= may_stand_alone && is_free;
            insert(&mut entry.owners, owner);
        }
    }
}
