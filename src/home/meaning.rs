//! What a word can mean in one home.

use std::sync::Arc;

use super::{AttributeId, DeviceId, Operation, RoomId, State};

/// Where a command applies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    /// The rooms of that name: one, as a rule.
    Rooms(Arc<[RoomId]>),
    /// The rooms of a floor.
    Floor(Arc<[RoomId]>),
    /// The microphone's room.
    Here,
    /// A room that the words do not identify: "my room".
    Unclear,
    /// The whole home.
    House,
}

/// How a phrase came to name devices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Naming {
    /// Part of a name, or a name in other words: "lamp" for the reading lamp.
    #[default]
    Derived,
    /// The plural of a name, which means all that bear it.
    Plural,
    /// A name in the keyword file.
    Configured,
}

/// The devices that a phrase can mean.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Thing {
    /// Those that it is a name of, in order.
    pub named: Vec<DeviceId>,
    /// How it names them.
    pub naming: Naming,
    /// Those whose kind or class it is a word for, in order: every light, for "lights".
    pub of_kind: Vec<DeviceId>,
    /// Those that it names within their own room: in the bedroom, the "bedroom heater" is "the heater".
    pub local: Vec<DeviceId>,
    /// Switches that are called after its kind: an "extractor fan". They count where the kind has no device.
    pub namesakes: Vec<DeviceId>,
    /// It means its `of_kind` only if no device has it as a name: "lamp".
    pub loose: bool,
    /// The room that the name begins with: "hall light".
    pub room: Option<RoomId>,
}

impl Thing {
    /// Every device that it can mean, in order.
    pub fn all(&self) -> Vec<DeviceId> {
        let mut all = [&self.named[..], &self.local, &self.of_kind].concat();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Whether it can mean `device`.
    pub fn covers(&self, device: DeviceId) -> bool {
        [&self.named, &self.local, &self.of_kind, &self.namesakes]
            .iter()
            .any(|devices| devices.binary_search(&device).is_ok())
    }
}

/// Which way a level moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To a higher level.
    Up,
    /// To a lower level.
    Down,
}

/// One thing that an action word can mean. The device decides among a word's senses.
#[derive(Debug, Clone, PartialEq)]
pub enum Sense {
    /// An operation that needs no attribute.
    Operation(Operation),
    /// The attribute itself: "volume".
    Attribute(AttributeId),
    /// A change of this attribute, or of whichever the sentence is about: "louder", "up".
    Change(Option<AttributeId>, Direction),
    /// A share of the range, from 0 to 1: "half", "brightest".
    Level(Option<AttributeId>, f64),
    /// A named value.
    Value(AttributeId, Arc<str>),
}

impl Sense {
    /// Reads a key of a pack's `[actions]`: `on`, `volume`, `volume+`, `-`, `=50%`, `color=red`.
    pub(super) fn parse(key: &str) -> Option<Self> {
        let attribute = |id: &str| AttributeId::BUILT_IN.iter().position(|known| *known == id).map(AttributeId);
        let optional = |id: &str| if id.is_empty() { Some(None) } else { attribute(id).map(Some) };
        if let Some((id, value)) = key.split_once('=') {
            return match value.strip_suffix('%') {
                Some(percent) => Some(Self::Level(optional(id)?, percent.parse::<f64>().ok()? / 100.0)),
                None => Some(Self::Value(attribute(id)?, value.into())),
            };
        }
        match (key.strip_suffix('+'), key.strip_suffix('-'), Operation::from_id(key)) {
            (Some(id), ..) => Some(Self::Change(optional(id)?, Direction::Up)),
            (_, Some(id), _) => Some(Self::Change(optional(id)?, Direction::Down)),
            (.., Some(Operation::Increase)) => Some(Self::Change(None, Direction::Up)),
            (.., Some(Operation::Decrease)) => Some(Self::Change(None, Direction::Down)),
            (.., Some(operation)) => Some(Self::Operation(operation)),
            (.., None) => attribute(key).map(Self::Attribute),
        }
    }

    /// Whether it only names an attribute.
    pub fn is_attribute(&self) -> bool {
        matches!(self, Self::Attribute(_))
    }

    /// The attribute that it is about, if it says.
    pub fn attribute(&self) -> Option<AttributeId> {
        match self {
            Self::Operation(_) => None,
            Self::Attribute(id) | Self::Value(id, _) => Some(*id),
            Self::Change(id, _) | Self::Level(id, _) => *id,
        }
    }
}

/// Chooses among devices by their state: "the one that is on", "the dim one".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    /// Those in this state.
    State(State),
    /// The one whose level is furthest that way.
    Level(Direction),
}

/// What a common word would name, for when the home has nothing of that name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    /// A room or floor.
    Place,
    /// A device.
    Thing,
}
