//! The one rule for what is guarded, in imported and typed keyword files alike.

use super::entrance::{Entrances, Named};
use super::{AttributeId, Class, Device, Home, Kind, Operation, Value};

/// Which of a device's operations need its `allow` and a spoken yes. A later guard covers more than an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guard {
    /// None of them.
    None,
    /// Unlocking a lock, disarming an alarm, or opening a door by any amount.
    Opening,
    /// All but off, close and lock: for a kiln or a script.
    Starting,
    /// All of them: a relay may let someone in either way, since "off" releases a maglock.
    BothWays,
}

/// What the keyword file says of a device, as far as its guard goes.
pub struct Description<'a> {
    /// Its kind.
    pub kind: Kind,
    /// The class that it was given.
    pub class: Option<Class>,
    /// Its id.
    pub id: &'a str,
    /// The id of its kind.
    pub kind_id: &'a str,
    /// Its names.
    pub names: &'a [String],
    /// The id of its room.
    pub room: Option<&'a str>,
    /// Whether it has a level to set, which a bare relay has not.
    pub has_level: bool,
    /// Its `guarded` key.
    pub guarded: Option<bool>,
}

impl Description<'_> {
    /// What its names say; where they say nothing, what its id or its room says.
    pub fn named(&self, words: &Entrances) -> Named {
        let readings: Vec<Named> = self.names.iter().map(|name| words.read(name)).collect();
        let by_name = readings.iter().copied().max().unwrap_or(Named::Unknown);
        match (by_name, words.read(self.id)) {
            _ if self.kind == Kind::Own && words.read(self.kind_id) == Named::Entrance => Named::Entrance,
            (Named::Entrance, _) => by_name,
            _ if readings.contains(&Named::Passage { is_driven: true }) => Named::Passage { is_driven: true },
            (_, Named::Entrance) if !readings.iter().all(|one| matches!(one, Named::Light | Named::Harmless(_))) => {
                Named::Entrance
            }
            // The "relay" in the garage is the garage relay.
            (Named::Drive, by_id) => {
                let in_room = self.room.map(|room| words.read(&format!("{room} {}", self.names[0])));
                in_room.into_iter().fold(by_name.max(by_id), Named::max)
            }
            _ => by_name,
        }
    }

    /// The device's guard.
    pub fn guard(&self, words: &Entrances) -> Guard {
        let named = self.named(words);
        let is_lamp_or_appliance = matches!(
            self.kind,
            Kind::Light | Kind::Fan | Kind::Climate | Kind::Media | Kind::Humidifier | Kind::WaterHeater
        ) && self.has_level;
        let is_called_entrance = match named {
            Named::Entrance => true,
            // A bulb called "Garage" lights it.
            Named::Passage { is_driven } => is_driven || !is_lamp_or_appliance,
            // Nothing says that this cover is not a door.
            Named::Unknown | Named::Drive => self.kind == Kind::Cover && self.class.is_none(),
            Named::Harmless(_) | Named::Light => false,
        };
        let lets_in = self.class.is_some_and(Class::is_entrance) || is_called_entrance && self.guarded != Some(false);
        match (self.kind, self.guarded) {
            (Kind::Sensor, _) => Guard::None,
            (Kind::Lock | Kind::AlarmPanel, _) => Guard::Opening,
            (Kind::Cover, _) if lets_in => Guard::Opening,
            _ if lets_in => Guard::BothWays,
            (_, Some(true)) if named == Named::Drive && self.kind != Kind::Cover => Guard::BothWays,
            (_, Some(true)) => Guard::Starting,
            _ => Guard::None,
        }
    }
}

impl Device {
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

    fn is_looser_than(&self, old: &Self) -> bool {
        self.guard < old.guard || self.allow.iter().any(|operation| !old.allow.contains(operation))
    }
}

impl Home {
    /// The ids of the guarded devices of `old` that are guarded less here, or are gone and could come back unguarded.
    pub fn loosened_since<'a>(&self, old: &'a Self) -> Vec<&'a str> {
        let is_loosened = |old: &&Device| self.find_device(&old.id).is_none_or(|new| self[new].is_looser_than(old));
        let guarded = old.devices().map(|id| &old[id]).filter(|device| device.guard != Guard::None);
        guarded.filter(is_loosened).map(|device| device.id.as_str()).collect()
    }
}
