//! The frame: one command or question, as slots.
//!
//! Its *target* says which devices are meant, by a *place* (a room or floor) and a *thing* (a device's name or kind).
//! Its *action* says what is to be done. In "dim the lamp in the hall to 20%", the thing is "lamp", the place is
//! "hall", and the action is the word "dim" with the amount 20%.

use std::sync::Arc;

use super::amount::Amount;
use super::fault::Fault;
use super::labels::Act;
use super::time::When;
use crate::home::{DeviceId, Direction, Entry, Home, Kind, Naming, Origin, Pick, Place, Scale, Sense, Thing};
use crate::language::{Role, Roles};

/// The value of a slot, with the words that said it. The text is empty for an action that was inferred.
#[derive(Debug, Clone, PartialEq)]
pub struct Said<T> {
    pub value: T,
    pub text: String,
    pub stressed: bool,
}

/// What a word for an action can mean. The device decides among its senses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Meaning {
    /// Its possible meanings, the preferred first.
    pub senses: Vec<Sense>,
    /// Senses that it has only beside another word with that sense.
    pub helps: Vec<Sense>,
    pub origin: Origin,
    /// The word repeats the last change, unless another word gives a direction: "more".
    pub is_more: bool,
}

impl Meaning {
    pub fn of(entry: &Entry) -> Self {
        let is_more = entry.roles.has(Role::More);
        // The names of a device's modes are everyday words, so they count for no more than the language pack's.
        let origin = if entry.owners.is_empty() { entry.origin } else { Origin::Pack };
        Self { senses: entry.senses.clone(), helps: entry.helps.clone(), origin, is_more }
    }

    /// Whether it can say what to do, and not just how much.
    pub fn says_what_to_do(&self) -> bool {
        self.senses.iter().any(|sense| matches!(sense, Sense::Operation(_) | Sense::Change(..)))
    }
}

/// The slots that say which devices a frame is for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Target {
    pub place: Option<Said<Place>>,
    pub thing: Option<Said<Arc<Thing>>>,
    /// The room at the start of the thing's name was stressed.
    pub room_stressed: bool,
    /// Chooses among the devices by their state: "the one that is on".
    pub pick: Option<Pick>,
    /// The roles of its quantifiers and pronouns: "all", "both", "it", "too".
    pub roles: Roles,
    /// The exceptions: "all the lights but the hall".
    pub except: Vec<Target>,
    /// The devices that an answer or an earlier sentence settled on.
    pub settled: Option<Vec<DeviceId>>,
}

/// The slots that say what is to be done.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Action {
    /// Operations, attributes and values.
    pub words: Vec<Said<Meaning>>,
    pub amount: Option<Said<Amount>>,
    /// The roles of its verb and modifiers: "turn", "to", "by", "a bit".
    pub roles: Roles,
}

/// What stands between a frame and the one before it, the weakest first.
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

/// One command or question.
#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    /// A command, a question, or a complaint that wants this as its remedy.
    pub act: Act,
    /// What it is aimed at.
    pub target: Target,
    /// What is to be done, or is asked about.
    pub action: Action,
    /// When it starts or ends. `None` if it is for now, with no end.
    pub when: Option<When>,
    /// Which way a complaint beside it wants the temperature to go.
    pub wanted_direction: Option<Direction>,
    /// A target completed from a neighbouring frame or remark, which is tried before its own. In "in the study, light
    /// on and close the blind", the second frame inherits the study.
    pub inherited: Option<Target>,
    /// A room that a remark beside it names. If that would change its devices, the speaker is asked which room.
    pub rival_place: Option<Said<Place>>,
    pub(crate) link: Link,
    /// The action came before the target: "turn on the lamp".
    pub(super) action_first: bool,
    /// The place came after the thing: "the lamp in the hall".
    pub(super) place_last: bool,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            act: Act::Command,
            target: Target::default(),
            action: Action::default(),
            when: None,
            wanted_direction: None,
            inherited: None,
            rival_place: None,
            link: Link::Nothing,
            action_first: false,
            place_last: false,
        }
    }
}

impl Frame {
    /// Sets its time. A second time is a contradiction, unless it `corrects` the first.
    pub(super) fn take_time(&mut self, when: When, corrects: bool) -> Result<(), Fault> {
        match self.when.replace(when) {
            Some(_) if !corrects => Err(Fault::Contradiction),
            _ => Ok(()),
        }
    }
}

impl Target {
    pub fn has_thing(&self) -> bool {
        self.thing.is_some() || self.roles.has(Role::Everything)
    }

    pub fn is_empty(&self) -> bool {
        !self.has_thing() && self.place.is_none() && self.settled.is_none()
    }

    /// Whether the name of its thing begins with a room: "hall light".
    pub fn has_room_in_name(&self) -> bool {
        self.thing.as_ref().is_some_and(|said| said.value.room.is_some())
    }

    /// Whether `other` could be another word for its thing.
    pub fn overlaps(&self, other: &Thing) -> bool {
        !self.roles.has(Role::Everything) && self.thing.as_ref().is_none_or(|own| narrowed(&own.value, other).is_some())
    }

    /// Its thing as it would be found in another room: after "hall light on", "the study too" means the study's lights.
    /// Switches and scenes have no such counterpart, since a heater cannot stand for a kettle.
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
        let of_kind =
            home.devices().filter(|device| said.value.covers(*device) || sorts.contains(&sort(device))).collect();
        Some(Said {
            value: Arc::new(Thing {
                named: said.value.named.clone(),
                naming: Naming::Plural,
                of_kind,
                ..Thing::default()
            }),
            ..said
        })
    }
}

/// The intersection of two things: the devices that both can mean. It keeps the naming of the more specific one.
pub fn narrowed(a: &Thing, b: &Thing) -> Option<Thing> {
    let exactness = |thing: &Thing| (!thing.named.is_empty() && !thing.loose, thing.naming, thing.of_kind.is_empty());
    let (exact, other) = if exactness(b) > exactness(a) { (b, a) } else { (a, b) };
    let mut thing = exact.clone();
    thing.named.retain(|device| other.covers(*device));
    thing.local.retain(|device| other.covers(*device));
    thing.of_kind.retain(|device| other.covers(*device));
    thing.namesakes.retain(|device| other.covers(*device));
    (!thing.named.is_empty() || (exact.named.is_empty() || exact.loose) && !thing.of_kind.is_empty()).then_some(thing)
}

impl Action {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.amount.is_none() && !self.roles.has(Role::Fully)
    }

    /// Whether one of its words has a sense that passes `test`.
    pub fn can_mean(&self, test: impl Fn(&Sense) -> bool) -> bool {
        self.words.iter().any(|word| word.value.senses.iter().any(&test))
    }

    /// Whether it says what to do, and not just how much.
    pub fn says_what_to_do(&self) -> bool {
        self.words.iter().any(|word| word.value.says_what_to_do())
    }

    /// Whether one of its words can be a named value or level: "red", "half".
    pub fn names_value(&self) -> bool {
        self.can_mean(|sense| matches!(sense, Sense::Value(..) | Sense::Level(..)))
    }

    /// Whether its words, or the unit of its number, say which attribute it is about.
    pub fn names_attribute(&self) -> bool {
        let scale = self.amount.as_ref().and_then(|said| said.value.scale);
        self.can_mean(|sense| sense.attribute().is_some()) || matches!(scale, Some(Scale::Degrees | Scale::Kelvin))
    }

    /// The index of the first of its words that cannot be in one command with `new`, as "on" cannot with "off".
    pub fn clash(&self, new: &Meaning) -> Option<usize> {
        let fits = |old: &Meaning| {
            let mut pairs = old.senses.iter().chain(&old.helps);
            old.is_more || new.is_more || pairs.any(|a| new.senses.iter().chain(&new.helps).any(|b| go_together(a, b)))
        };
        self.words.iter().position(|word| !fits(&word.value))
    }

    /// Adds the words and roles of `other`, and its amount if this action has none.
    pub fn absorb(&mut self, other: Self) {
        for word in other.words {
            self.words.retain(|old| old.value != word.value);
            self.words.push(word);
        }
        self.amount = self.amount.take().or(other.amount);
        self.roles = self.roles.with(other.roles);
    }
}

/// Whether one command can have both senses.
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
