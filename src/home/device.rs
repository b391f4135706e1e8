//! One device of a home, as the keyword file describes it.

use super::{Attribute, AttributeId, Class, Guard, Kind, Link, Operation, Value};
/// Index of a room in [`super::Home::rooms`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RoomId(pub(super) usize);

/// Index of a device in [`super::Home::devices`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub(super) usize);

/// The space that a thermostat heats, or that a sensor measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The inside of an appliance: a freezer.
    Appliance,
    /// Its own room.
    Room,
    /// Its room, and the house only if no other thermostat could serve that. It is named after its room: "office
    /// ecobee".
    RoomByName,
    /// Its room, and also the rooms with no climate device if it is the only thermostat of this reach.
    MaybeHouse,
    /// Its room and the rooms with no climate device, since it is marked `main`.
    House,
}

/// One thing that can be commanded or asked about.
#[derive(Debug, Clone)]
pub struct Device {
    /// Its key in the keyword file, and its name in messages.
    pub id: String,
    /// What people call it. Never empty; replies use the first.
    pub names: Vec<String>,
    /// Its kind.
    pub kind: Kind,
    /// The id of its kind, which for [`Kind::Own`] the home chose.
    pub kind_id: String,
    /// Its class.
    pub class: Option<Class>,
    /// A sensor's class, if that is none of [`Class`]: `battery`.
    pub quantity: Option<String>,
    /// The unit of its reading or its value, as a symbol.
    pub unit: Option<String>,
    /// Each name of each value that the keyword file lists for it, with the attribute and the value.
    pub(super) value_names: Vec<(String, AttributeId, String)>,
    /// Where it is.
    pub room: Option<RoomId>,
    /// What can be set on it. A bare number goes to the first that takes it.
    pub attributes: Vec<Attribute>,
    /// The guarded operations that a spoken yes may release.
    pub allow: Vec<Operation>,
    /// Which of its operations are guarded.
    pub guard: Guard,
    /// What a thermostat heats, or a sensor measures.
    pub reach: Reach,
    /// Each named white, such as `warm`, with its colour temperature in kelvin.
    pub whites: Vec<(String, f64)>,
    /// How it is reached, besides the command topic.
    pub link: Option<Link>,
}

impl Device {
    /// The attribute, if it has it.
    pub fn attribute(&self, id: AttributeId) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.id == id)
    }

    /// What it measures, if it is a sensor of a level.
    pub fn measures(&self) -> Option<AttributeId> {
        match self.class {
            Some(Class::Temperature) => Some(AttributeId::TEMPERATURE),
            Some(Class::Humidity) => Some(AttributeId::HUMIDITY),
            _ => self.quantity.as_ref().map(|_| AttributeId::READING),
        }
    }

    /// Whether the attribute can be set to this value.
    pub fn takes(&self, id: AttributeId, value: &Value) -> bool {
        self.attribute(id).is_some_and(|known| match value {
            Value::Number(level) => known.range.is_some_and(|range| (range.low..=range.high).contains(level)),
            Value::Named(id) => known.values.contains(id),
        })
    }

    /// Whether this operation, with this value, needs the device's `allow` and a yes.
    pub fn guards(&self, operation: Operation, value: Option<&Value>) -> bool {
        use Operation::*;
        match (self.guard, operation) {
            (Guard::None, _) | (_, Query | Close | Lock | Arm) => false,
            (_, Set) if self.kind == Kind::AlarmPanel => false,
            (Guard::Opening, Set) => value != Some(&Value::Number(0.0)),
            (Guard::Opening, _) => matches!(operation, Open | Increase | Unlock | Disarm),
            (Guard::Starting, _) => !matches!(operation, Off | Dock),
            (Guard::BothWays, _) => true,
        }
    }

    /// Whether its `allow` lists the operation. `open` stands for any change of position.
    pub fn allows(&self, operation: Operation, attribute: Option<AttributeId>) -> bool {
        self.allow.contains(&operation)
            || (attribute == Some(AttributeId::POSITION) && self.allow.contains(&Operation::Open))
            || self.allow.contains(&Operation::Disarm) && self.kind == Kind::AlarmPanel
    }

    /// Those of its kind's operations that are guarded.
    pub fn guarded_operations(&self) -> impl Iterator<Item = Operation> {
        self.kind.operations().iter().copied().filter(|operation| self.guards(*operation, None))
    }

    /// Whether it is guarded less than `old`, or allows more.
    pub(super) fn is_looser_than(&self, old: &Self) -> bool {
        self.guard < old.guard || self.allow.iter().any(|operation| !old.allow.contains(operation))
    }
}
