//! Reads the keys of a device that list what it can be set to: those in [`CHOICES`].

use super::Reader;
use crate::document::Field;
use crate::home::{Attribute, AttributeId, CHOICES, Kind, MAX_CHOICES, Range, Scale, gears};

impl Reader<'_> {
    /// Adds the listed values to a device's attributes. `lists` are in the order of [`CHOICES`]. Returns each name of
    /// each value, with the attribute and the value's id.
    pub(super) fn add_choices(
        &self,
        kind: Kind,
        lists: [Option<Field>; 4],
        attributes: &mut Vec<Attribute>,
    ) -> Vec<(String, AttributeId, String)> {
        let mut names = Vec::new();
        for ((key, id, kinds), list) in CHOICES.into_iter().zip(lists) {
            let Some(list) = list else { continue };
            let listed = self.listed_values(&list);
            if !kinds.contains(&kind) {
                let kinds: Vec<&str> = kinds.iter().map(|kind| kind.id()).collect();
                list.fault(format!("`{key}` is for a device of these kinds: {}", kinds.join(", ")));
            } else if !(1..=MAX_CHOICES).contains(&listed.len()) {
                list.fault(format!("`{key}` needs from 1 to {MAX_CHOICES} values"));
            }
            let old = attributes.iter().position(|known| known.id == id).map(|at| attributes.remove(at));
            // A thermostat's own modes come beside those that all have.
            let kept = old.iter().flat_map(|old| old.values.iter().cloned()).filter(|_| kind == Kind::Climate);
            let values: Vec<String> = kept.chain(listed.iter().map(|(value, _)| value.clone())).collect();
            // Named speeds can also be set by a percentage, one gear to a step.
            let count = gears(&values).len();
            let range = (id == AttributeId::SPEED && count > 0).then(|| Range {
                scale: Scale::Percent,
                low: 1.0,
                high: 100.0,
                step: 100.0 / count as f64,
            });
            attributes.push(Attribute { id, range, values: values.into() });
            for (value, spoken) in listed {
                names.extend(spoken.into_iter().map(|name| (name, id, value.clone())));
            }
        }
        names
    }
}
