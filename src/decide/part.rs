//! One command of a sentence: what it is aimed at, and what is to be done.

use std::sync::Arc;

use super::amount::Amount;
use crate::home::{DeviceId, EntryId, Home, Kind, Naming, Pick, Place, Sense, Thing};
use crate::language::{Role, Roles};

/// A concept with the words that said it.
#[derive(Debug, Clone, PartialEq)]
pub struct Said<T> {
    pub value: T,
    pub text: String,
    pub stressed: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Target {
    pub place: Option<Said<Place>>,
    pub thing: Option<Said<Arc<Thing>>>,
    /// The room at the start of the thing's name was stressed.
    pub room_stressed: bool,
    pub pick: Option<Pick>,
    /// All, each, both, everything, pronoun, one, also.
    pub roles: Roles,
    pub except: Vec<Target>,
    /// The devices that an answer or an earlier sentence settled on.
    pub settled: Option<Vec<DeviceId>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Action {
    /// Operations, attributes and values.
    pub words: Vec<Said<EntryId>>,
    pub amount: Option<Said<Amount>>,
    /// Verb, to, by, slightly, fully.
    pub roles: Roles,
}

/// What stands between a part and the one before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    #[default]
    Nothing,
    Pause,
    And,
    /// "Sorry", "I mean".
    Correction,
    /// "No".
    Denial,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Part {
    pub target: Target,
    pub action: Action,
    pub link: Link,
    /// The action came before the target: "turn on the lamp".
    pub action_first: bool,
    /// The place came after the thing: "the lamp in the hall".
    pub place_last: bool,
    /// A neighbour's target, to be tried first.
    pub borrowed: Option<Target>,
}

impl Target {
    pub fn has_thing(&self) -> bool {
        self.thing.is_some() || self.roles.has(Role::Everything)
    }

    pub fn is_empty(&self) -> bool {
        !self.has_thing() && self.place.is_none() && self.settled.is_none()
    }

    /// Whether `other` could be another word for its thing.
    pub fn overlaps(&self, other: &Thing) -> bool {
        !self.roles.has(Role::Everything) && self.thing.as_ref().is_none_or(|own| narrowed(&own.value, other).is_some())
    }

    /// Its thing as it would be found in another room: the hall light's like is the other room's lights.
    /// One switch is not the like of another: a heater is no kettle.
    pub fn thing_elsewhere(&self, home: &Home) -> Option<Said<Arc<Thing>>> {
        let said = self.thing.clone()?;
        let sort = |device: &DeviceId| (home[*device].kind, home[*device].class);
        let sorts: Vec<_> = said
            .value
            .named
            .iter()
            .map(sort)
            .filter(|(kind, _)| !matches!(kind, Kind::Switch | Kind::Own | Kind::Scene))
            .collect();
        let kin = home.devices().filter(|device| said.value.covers(*device) || sorts.contains(&sort(device))).collect();
        Some(Said {
            value: Arc::new(Thing { named: said.value.named.clone(), naming: Naming::Plural, kin, ..Thing::default() }),
            ..said
        })
    }
}

/// The devices that both words can mean, named as the more exact of them names them.
pub fn narrowed(a: &Thing, b: &Thing) -> Option<Thing> {
    let exactness = |thing: &Thing| (!thing.named.is_empty() && !thing.loose, thing.naming, thing.kin.is_empty());
    let (exact, other) = if exactness(b) > exactness(a) { (b, a) } else { (a, b) };
    let mut thing = exact.clone();
    thing.named.retain(|device| other.covers(*device));
    thing.local.retain(|device| other.covers(*device));
    thing.kin.retain(|device| other.covers(*device));
    (!thing.named.is_empty() || (exact.named.is_empty() || exact.loose) && !thing.kin.is_empty()).then_some(thing)
}

impl Action {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.amount.is_none() && !self.roles.has(Role::Fully)
    }

    /// Whether one of its words has a sense that passes `test`.
    pub fn can_mean(&self, home: &Home, test: impl Fn(&Sense) -> bool) -> bool {
        self.words.iter().any(|word| home.lexicon[word.value].senses.iter().any(&test))
    }

    /// Whether it says what to do, and not just how much.
    pub fn has_deed(&self, home: &Home) -> bool {
        self.can_mean(home, |sense| matches!(sense, Sense::Operation(_) | Sense::Change(..)))
    }

    /// Which of its words `new` cannot share a command with.
    pub fn clash(&self, home: &Home, new: EntryId) -> Option<usize> {
        let senses = |id: EntryId| home.lexicon[id].senses.iter().chain(&home.lexicon[id].helps);
        self.words.iter().position(|word| !senses(word.value).any(|a| senses(new).any(|b| go_together(a, b))))
    }

    pub fn absorb(&mut self, other: Self) {
        self.words.extend(other.words);
        self.amount = self.amount.take().or(other.amount);
        self.roles = self.roles.with(other.roles);
    }
}

fn go_together(a: &Sense, b: &Sense) -> bool {
    match (a, b) {
        (Sense::Operation(_), Sense::Change(..)) | (Sense::Change(..), Sense::Operation(_)) => false,
        (Sense::Change(x, up), Sense::Change(y, also_up)) => up == also_up && (x == y || x.is_none() || y.is_none()),
        (Sense::Value(x, _), Sense::Value(y, _)) => x != y || a == b,
        (Sense::Operation(_), Sense::Operation(_))
        | (Sense::Attribute(_), Sense::Attribute(_))
        | (Sense::Level(..), Sense::Level(..)) => a == b,
        _ => true,
    }
}
