//! Finds the devices of a frame that names none: by anaphora ("turn it off"), or by its action ("warmer").

use super::{ActionPlanner, Planner};
use crate::decide::halt::Halt;
use crate::decide::recent::Recent;
use crate::decide::restrict::{Fit, fit, supports};
use crate::decide::targets::{Requirement, keep_if_any};
use crate::home::{AttributeId, Class, Device, DeviceId, Kind, Operation, Origin, Place, Reach, Scale, Sense, State};
use crate::language::Role;
use crate::parse::frame::Target;

/// The operations that only one kind has, and that are safe to guess a device for.
const IMPLY_DEVICE: [Operation; 9] = {
    use Operation::*;
    [Play, Pause, Next, Previous, Mute, Unmute, Lock, Arm, Disarm]
};

impl ActionPlanner<'_> {
    /// A frame that names no device means the last one, or those that its attribute or value belongs to.
    pub(super) fn infer_devices(&self, target: &Target) -> Result<Vec<DeviceId>, Halt> {
        let Planner { situation, recent, is_question } = self.planner;
        let home = situation.home;
        let refers_back = target.roles.any(&[Role::Pronoun, Role::One, Role::Also]);
        let is_about = |recent: &Recent| {
            // "Stop" after "dim the lamp" does not ask to turn the lamp off.
            let would_stop_light = |device: DeviceId| {
                home[device].kind == Kind::Light
                    && self.action.can_mean(|sense| *sense == Sense::Operation(Operation::Stop))
            };
            // "Get up" is not for a radio that has just been turned off.
            let is_vague =
                self.action.words.iter().any(|word| matches!(word.value.senses[..], [Sense::Change(None, _), ..]));
            refers_back && !self.action.names_attribute()
                || !(recent.is_ended && is_vague)
                    && recent.devices.iter().any(|device| self.suits(*device) && !would_stop_light(*device))
        };
        match (recent, &target.place) {
            (Some(recent), None) if (refers_back || !target.roles.has(Role::All)) && is_about(recent) => {
                return situation.find(&Target { settled: Some(recent.devices.clone()), ..target.clone() }, self);
            }
            (Some(recent), Some(_)) if refers_back && !self.action.names_attribute() => {
                let thing = recent.frame.target.thing_elsewhere(home).ok_or(Halt::WHAT_DEVICE)?;
                return situation.find(&Target { thing: Some(thing), ..target.clone() }, self);
            }
            _ => {}
        }
        if !self.implies_device(target) {
            if let Some(door) = self.garage_door(target) {
                return Ok(vec![door]);
            }
            if let Some(player) = self.player_to_adjust(target) {
                return Ok(vec![player]);
            }
            let is_fragment = self.action.is_empty() && !is_question;
            return Err(if is_fragment || is_question { Halt::NOT_A_COMMAND } else { Halt::WHAT_DEVICE });
        }

        self.devices_for_action(target)
    }

    /// The devices that the action implies, narrowed by the target's place or the microphone's room.
    fn devices_for_action(&self, target: &Target) -> Result<Vec<DeviceId>, Halt> {
        let Planner { situation, is_question, .. } = self.planner;
        let home = situation.home;
        let mut suited = self.best_suited()?;
        if is_question {
            let first_sense = |device: DeviceId| {
                self.action
                    .words
                    .iter()
                    .all(|word| word.value.senses.first().is_some_and(|sense| supports(&home[device], sense)))
            };
            keep_if_any(&mut suited, |device| {
                first_sense(device)
                    || self.asks_for_temperature()
                        && (home[device].kind == Kind::Climate || home[device].measures().is_some())
            });
        }
        let one_player = self.action.can_mean(|sense| {
            matches!(sense, Sense::Operation(Operation::Play | Operation::Next | Operation::Previous))
        });
        let mut devices = situation.find_among(suited, target, self, !one_player)?;
        if is_question {
            keep_if_any(&mut devices, |device| home[device].kind == Kind::Sensor);
            return Ok(devices);
        }
        let mut attributes: Vec<Vec<AttributeId>> = devices
            .iter()
            .filter_map(|device| self.on_device(*device).ok())
            .map(|all| all.iter().filter_map(|c| c.attribute).collect())
            .collect();
        attributes.sort();
        attributes.dedup();
        if attributes.len() > 1 && !self.action.names_attribute() {
            Err(Halt::WhichAttribute(attributes.concat()))
        } else {
            Ok(devices)
        }
    }

    /// The devices of the whole home that take the action in its likeliest senses. "Warmer" is for the thermostat, in
    /// whichever room that is, and not for a lamp's colour.
    fn best_suited(&self) -> Result<Vec<DeviceId>, Halt> {
        let Planner { situation, is_question, .. } = self.planner;
        let home = situation.home;
        let mut failure = Halt::Cannot(Vec::new());
        let mut ranked = Vec::new();
        for device in home.devices().filter(|device| home[*device].reach != Reach::Appliance) {
            let is_implied = |fit: &Fit| {
                fit.commands
                    .iter()
                    .all(|command| command.attribute.is_some() || IMPLY_DEVICE.contains(&command.operation))
            };
            let rank = if is_question {
                self.on_device(device).map(|_| Some(0))
            } else {
                fit(home, device, self.action, None).map(|fit| is_implied(&fit).then_some(fit.sense_rank))
            };
            match rank {
                Ok(Some(rank)) => ranked.push((rank, device)),
                Ok(None) | Err(Halt::Cannot(_)) => {}
                Err(halt) => failure = halt,
            }
        }
        // "Pause" is for a vacuum only if there is no player, and "faster" for an air conditioner only if there is no
        // fan.
        let is_fallback = |device: DeviceId| {
            let has_speed = self.action.can_mean(|sense| sense.attribute() == Some(AttributeId::SPEED));
            home[device].kind == Kind::Vacuum || home[device].kind == Kind::Climate && has_speed
        };
        let is_preferred = |device: DeviceId| {
            !is_fallback(device)
                && (home[device].kind == Kind::Media || situation.room.is_none() || home[device].room == situation.room)
        };
        if ranked.iter().any(|(_, device)| is_preferred(*device)) {
            ranked.retain(|(_, device)| !is_fallback(*device));
        }
        let least = ranked.iter().map(|(rank, _)| *rank).min().ok_or(failure)?;
        Ok(ranked.into_iter().filter(|(rank, _)| *rank == least).map(|(_, device)| device).collect())
    }

    /// The one garage door in the room that is told to open or close: "close the garage".
    fn garage_door(&self, target: &Target) -> Option<DeviceId> {
        let (home, Place::Rooms(rooms)) = (self.planner.situation.home, &target.place.as_ref()?.value) else {
            return None;
        };
        let moves = |sense: &Sense| matches!(sense, Sense::Operation(Operation::Open | Operation::Close));
        let is_worded = matches!(&self.action.words[..], [word] if word.value.senses.first().is_some_and(moves));
        let is_there = |id: &DeviceId| home[*id].room.is_some_and(|room| rooms.contains(&room));
        let mut doors = home.devices().filter(is_there).filter(|id| home[*id].class == Some(Class::Garage));
        doors.next().filter(|_| is_worded && doors.next().is_none())
    }

    fn asks_for_temperature(&self) -> bool {
        self.action.can_mean(|sense| sense.attribute() == Some(AttributeId::TEMPERATURE))
    }

    /// With no last target, "turn it up" is for the one player in the room that is not known to be off.
    fn player_to_adjust(&self, target: &Target) -> Option<DeviceId> {
        let Planner { situation, recent, is_question } = self.planner;
        let is_change = matches!(&self.action.words[..], [word]
            if matches!(word.value.senses[..], [Sense::Change(None, _)]) && !word.value.is_more);
        let is_worded = target.roles.has(Role::Pronoun) && self.action.roles.has(Role::Verb) && target.place.is_none();
        let mut players = situation.home.devices().filter(|device| {
            let Device { kind, room, .. } = &situation.home[*device];
            *kind == Kind::Media
                && room.is_some()
                && *room == situation.room
                && situation.states.state(*device) != Some(State::Off)
        });
        let is_wanted = is_change && is_worded && recent.is_none() && !is_question;
        is_wanted.then(|| players.next().filter(|_| players.next().is_none()))?
    }

    /// Whether the action says enough about its device. "Off" does not; "pause" and "brighter" do.
    fn implies_device(&self, target: &Target) -> bool {
        use Operation::*;
        let is_placed = target.place.is_some();
        let is_deliberate = is_placed || self.action.roles.has(Role::Verb) || self.planner.is_question;
        let word_implies = self.action.words.iter().map(|word| &word.value).any(|entry| {
            match entry
                .senses
                .iter()
                .find(|sense| **sense != Sense::Operation(Stop) || entry.senses.contains(&Sense::Operation(Off)))
            {
                Some(Sense::Operation(operation)) => {
                    IMPLY_DEVICE.contains(operation) && !self.planner.is_question && !target.roles.has(Role::Pronoun)
                        || matches!(operation, Pause | Mute | Unmute | Next | Previous)
                }
                // A lone "cool" or "red" is too easily just a word.
                Some(Sense::Value(..)) => is_deliberate || entry.origin > Origin::Pack || self.action.words.len() > 1,
                sense => sense.and_then(Sense::attribute).is_some(),
            }
        });
        let scale = self.action.amount.as_ref().and_then(|said| said.value.scale);
        word_implies
            || matches!(scale, Some(Scale::Degrees | Scale::Kelvin))
            || (is_placed && self.action.amount.is_some() && !self.action.says_what_to_do())
    }
}
