//! The one rule for what is guarded, in imported and typed keyword files alike.
//!
//! A *guarded* operation is one that could let somebody in or do harm, such as unlocking a door. It is carried out only
//! if the device's `allow` lists it and the user confirms it with a spoken yes.

use super::entrance::{Entrances, Named};
use super::{Class, Kind};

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

/// What the keyword file says of a device, as far as it bears on the device's guard.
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
    /// Whether it has a level to set. A bare relay has none.
    pub has_level: bool,
    /// Its `guarded` key.
    pub guarded: Option<bool>,
}

impl Description<'_> {
    /// What its names say that it is. Where they say nothing, its id or its room decides.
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
