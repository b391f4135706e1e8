//! Reads `[kinds]` and `[words]`, where a home defines kinds of device and words of its own.

use std::collections::BTreeMap;

use super::{Reader, positive};
use crate::document::{Field, suggest};
use crate::home::vocabulary::Word;
use crate::home::{Attribute, AttributeId, Kind, Operation, Range, Scale, Sense};
use crate::language::Role;

impl Reader<'_> {
    /// The attributes of each kind of the home's own.
    pub(super) fn own_kinds(&mut self, kinds: &Field) -> BTreeMap<String, Vec<Attribute>> {
        let mut own = BTreeMap::new();
        for kind in kinds.entries() {
            if Kind::from_id(&kind.key).is_some_and(|known| !known.may_be_redefined()) {
                kind.fault(format!("`{}` is a built-in kind; give yours another id", kind.key));
                continue;
            }
            let [names, attributes] = kind.fields(["names", "attributes"]);
            self.add_names(&kind, names.as_ref(), || Word::Kind(kind.key.clone()));
            let attributes = attributes.iter().flat_map(Field::entries).map(|attribute| self.own_attribute(&attribute));
            own.insert(kind.key.clone(), attributes.collect());
        }
        own
    }

    fn own_attribute(&mut self, field: &Field) -> Attribute {
        let [names, values, range, step] = field.fields(["names", "values", "range", "step"]);
        let id =
            AttributeId(self.attributes.iter().position(|(id, _)| *id == field.key).unwrap_or(self.attributes.len()));
        let name = self.add_names(field, names.as_ref(), || Word::Sense(Sense::Attribute(id))).swap_remove(0);
        if id.0 == self.attributes.len() {
            self.attributes.push((field.key.clone(), name));
        }
        if values.is_none() && range.is_none() {
            field.fault(format!("the attribute `{}` needs `values = [...]` or `range = [low, high]`", field.key));
        }
        let range = range.and_then(|range| range.range()).map(|(low, high)| {
            let scale = match id {
                AttributeId::TEMPERATURE => Scale::Degrees,
                _ if high == 100.0 => Scale::Percent,
                _ => Scale::Plain,
            };
            Range {
                scale,
                low,
                high,
                step: step.as_ref().and_then(positive).unwrap_or(if scale == Scale::Percent { 10.0 } else { 1.0 }),
            }
        });
        Attribute { id, range, values: values.map(|values| self.own_values(id, &values)).unwrap_or_default().into() }
    }

    fn own_values(&mut self, attribute: AttributeId, values: &Field) -> Vec<String> {
        let listed = self.listed_values(values);
        for (id, names) in &listed {
            self.words.extend(
                names.iter().map(|name| (name.clone(), Word::Sense(Sense::Value(attribute, id.as_str().into())))),
            );
        }
        listed.into_iter().map(|(id, _)| id).collect()
    }

    /// Reads `[words]`: more words for operations, and filler words.
    pub(super) fn extra_words(&mut self, words: &Field) {
        for heading in words.entries() {
            let word = || match (heading.key.as_str(), Operation::from_id(&heading.key)) {
                ("filler", _) => Some(Word::Role(Role::Filler)),
                (_, Some(Operation::Set)) => Some(Word::Role(Role::Verb)),
                (_, Some(Operation::Query)) => Some(Word::Role(Role::Question)),
                (id, operation) => operation.and_then(|_| Sense::parse(id)).map(Word::Sense),
            };
            if word().is_none() {
                let known = Operation::ALL.iter().map(|operation| operation.id()).chain(["filler"]);
                heading.fault(format!("unknown key `{}`; {}", heading.written_key, suggest(&heading.key, known)));
            }
            for item in heading.items() {
                let phrase = item.text().and_then(|phrase| self.sayable(&item, phrase));
                let Some((phrase, word)) = phrase.zip(word()) else { continue };
                if let Some(what) = self.vocabulary.contradiction(&phrase, &word) {
                    item.fault(format!("`{phrase}` is already a word for {what}; choose another"));
                }
                self.words.push((phrase, word));
            }
        }
    }
}
