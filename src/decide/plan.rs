//! Turns one frame into commands, inferring what it leaves out.

use super::Command;
use super::direction;
use super::halt::Halt;
use super::recent::Recent;
use super::restrict::{Fit, fit, supports};
use super::state::{senses_state, would_change};
use super::targets::{Demand, Scene, keep_if_any};
use crate::home::{
    AttributeId, Class, Device, DeviceId, Direction, Guard, Home, Kind, Operation, Origin, Place, Reach, Scale, Sense,
    State, States,
};
use crate::language::Role;
use crate::parse::Fault;
use crate::parse::frame::{Action, Frame, Target};

/// The operations that only one kind has, and that are safe to guess a device for.
const IMPLY_DEVICE: [Operation; 9] = {
    use Operation::*;
    [Play, Pause, Next, Previous, Mute, Unmute, Lock, Arm, Disarm]
};

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub scene: Scene<'a>,
    pub recent: Option<&'a Recent>,
    pub is_question: bool,
}

/// One action, as a demand on devices.
struct Deed<'a> {
    planner: Planner<'a>,
    action: &'a Action,
}

/// Whether a command needs the device's `allow` and a yes.
pub fn is_guarded(scene: Scene, command: &Command) -> bool {
    is_guarded_at(scene.home, scene.states, command)
}

/// The same, for a command that is sent in these states.
pub fn is_guarded_at(home: &Home, states: &States, command: &Command) -> bool {
    // Going from "away" to "home" switches the indoor sensors off.
    let weakens_alarm = states.state(command.device) == Some(State::Armed)
        && command.value.as_ref().is_some_and(|mode| mode.to_string() != "away")
        && states.level(command.device, AttributeId::MODE).is_some_and(|mode| mode.to_string() == "away");
    weakens_alarm || home[command.device].guards(command.operation, command.value.as_ref())
}

/// Whether a command may be one of a group's. A guarded device is only locked or closed with others.
fn joins_groups(scene: Scene, command: &Command) -> bool {
    match scene.home[command.device].guard {
        Guard::None => true,
        Guard::Opening => !is_guarded(scene, command),
        Guard::Starting | Guard::BothWays => matches!(command.operation, Operation::Close | Operation::Query),
    }
}

impl Planner<'_> {
    pub fn commands(self, frame: &Frame) -> Result<Vec<Command>, Halt> {
        if frame.when.is_some() && frame.action.is_empty() && frame.target.has_thing() {
            // A bare name flips what is known now, which says nothing of later.
            let devices = self.scene.find(&frame.target, &Deed { planner: self, action: &frame.action })?;
            if devices.iter().any(|device| self.scene.home[*device].kind != Kind::Scene) {
                return Err(Halt::WhatToDo(devices));
            }
        }
        let action = direction::settle(self.scene.home, frame, self.recent)?;
        let commands = self.aim(frame, &action);
        // A complaint is never made worse.
        let worse = frame.wish.map(|way| if way == Direction::Up { Operation::Decrease } else { Operation::Increase });
        let is_worse =
            |command: &Command| Some(command.operation) == worse && command.attribute == Some(AttributeId::TEMPERATURE);
        if commands.iter().flatten().any(is_worse) {
            return Err(Halt::WhatValue(AttributeId::TEMPERATURE));
        }
        if frame.rival_place.is_some() && frame.target.place.is_none() {
            let there = Target { place: frame.rival_place.clone(), ..frame.target.clone() };
            let rival = Deed { planner: self, action: &action }.aim(&there);
            if commands.as_ref().is_ok_and(|own| rival.is_ok_and(|rival| rival != *own)) {
                return Err(Halt::WhichRoom);
            }
        }
        commands.map_err(|halt| {
            let words = action.words.iter().map(|word| &word.text).chain(action.amount.iter().map(|said| &said.text));
            let words: Vec<&str> = words.map(String::as_str).filter(|text| !text.is_empty()).collect();
            match halt {
                Halt::Cannot(devices) if !devices.is_empty() && !words.is_empty() => {
                    Halt::CannotDo(devices, words.join(&self.scene.home.language.space))
                }
                other => other,
            }
        })
    }

    fn aim(self, frame: &Frame, action: &Action) -> Result<Vec<Command>, Halt> {
        let deed = Deed { planner: self, action };
        let Some(borrowed) = &frame.borrowed else { return deed.aim_or_suggest(&frame.target) };
        deed.aim(borrowed).or_else(|halt| match halt {
            // The speaker had another room in mind, so the microphone's is no longer a safe guess.
            Halt::Fault(Fault::NotInRoom { .. }) | Halt::Cannot(_) => {
                let room = self.scene.room.filter(|_| frame.target.is_empty());
                Deed { planner: Self { scene: Scene { room, ..self.scene }, recent: None, ..self }, ..deed }
                    .aim_or_suggest(&frame.target)
            }
            other => Err(other),
        })
    }
}

impl Deed<'_> {
    fn aim_or_suggest(&self, target: &Target) -> Result<Vec<Command>, Halt> {
        self.aim(target).map_err(|halt| {
            let scene = self.planner.scene;
            let is_free = |device: &DeviceId| {
                self.on(*device).is_ok_and(|commands| !commands.iter().any(|command| is_guarded(scene, command)))
            };
            let is_missing = matches!(halt, Halt::Fault(Fault::NotInRoom { .. }) | Halt::Unavailable(_))
                && !self.planner.is_question;
            match is_missing.then(|| scene.stand_in(target, self)).flatten().filter(is_free) {
                Some(device) => Halt::Suggest(Box::new(halt), device),
                None => halt,
            }
        })
    }

    fn aim(&self, target: &Target) -> Result<Vec<Command>, Halt> {
        let scene = self.planner.scene;
        let devices = if target.has_thing() || target.settled.is_some() {
            scene.find(target, self)?
        } else {
            self.infer_devices(target)?
        };
        let devices = devices.into_iter().map(|device| self.contact_of(device).unwrap_or(device)).collect::<Vec<_>>();
        if self.action.is_empty() && !self.planner.is_question {
            return self.flip(devices, target);
        }
        let mut commands = Vec::new();
        for device in &devices {
            commands.extend(
                self.on(*device)
                    .map_err(|halt| if let Halt::Cannot(_) = halt { Halt::Cannot(devices.clone()) } else { halt })?,
            );
        }
        // "The lights" does not name a gate's relay, even where that is the only light.
        let is_only_kin = |device: &DeviceId| {
            matches!(scene.home[*device].kind, Kind::Light | Kind::Switch | Kind::Fan)
                && scene.home[*device].guard == Guard::BothWays
                && scene.home[*device].class.is_none()
                && target
                    .thing
                    .as_ref()
                    .is_some_and(|said| !said.value.named.contains(device) && !said.value.local.contains(device))
        };
        let is_sweeping = target.roles.any(&[Role::All, Role::Everything])
            || !(target.has_thing() || target.settled.is_some() || target.roles.has(Role::Pronoun))
            || devices.iter().all(is_only_kin);
        if is_sweeping || devices.len() > 1 {
            commands.retain(|command| joins_groups(scene, command));
            if commands.is_empty() {
                return Err(if is_sweeping { Halt::GuardedInGroup } else { Halt::Which(devices) });
            }
        }
        let is_refused = |command: &&Command| {
            is_guarded(scene, command) && !scene.home[command.device].allows(command.operation, command.attribute)
        };
        if let Some(refused) = commands.iter().find(is_refused) {
            return Err(Halt::NotAllowed(refused.clone()));
        }
        let is_gone =
            |device: DeviceId| scene.states.state(device) == Some(State::Unavailable) && !self.planner.is_question;
        commands.retain(|command| !is_gone(command.device));
        if commands.is_empty() { Err(Halt::Unavailable(devices)) } else { Ok(commands) }
    }

    /// "Is the back door shut" is for that door's contact, if it has one beside its lock.
    fn contact_of(&self, lock: DeviceId) -> Option<DeviceId> {
        let home = self.planner.scene.home;
        let moves = |sense: &Sense| matches!(sense, Sense::Operation(Operation::Open | Operation::Close));
        let is_asked = self.planner.is_question
            && self.action.words.iter().any(|word| word.value.senses.first().is_some_and(moves));
        let name = home.language.fold(home[lock].names.first().filter(|_| is_asked && home[lock].kind == Kind::Lock)?);
        let is_contact = |id: &DeviceId| (home[*id].kind, home[*id].class) == (Kind::Sensor, Some(Class::Door));
        let mut contacts = home.devices().filter(is_contact).filter(|id| home.bears(*id, &name));
        contacts.next().filter(|_| contacts.next().is_none())
    }

    /// What it comes to on one device.
    fn on(&self, device: DeviceId) -> Result<Vec<Command>, Halt> {
        let Planner { scene, recent, is_question } = self.planner;
        if !is_question {
            let lately = recent.filter(|recent| recent.devices.contains(&device)).and_then(|recent| recent.attribute);
            return fit(scene.home, device, self.action, lately).map(|fit| fit.commands);
        }
        if scene.home[device].kind == Kind::Scene {
            return Err(Halt::Cannot(vec![device]));
        }
        let mut attribute = None;
        for entry in self.action.words.iter().map(|word| &word.value) {
            let sense = entry
                .senses
                .iter()
                .find(|sense| supports(&scene.home[device], sense) || senses_state(scene, device, sense));
            attribute = attribute.or(sense.ok_or(Halt::Cannot(vec![device]))?.attribute());
        }
        let asks_for_setting = self.action.roles.has(Role::To) && scene.home[device].kind == Kind::Climate;
        let setpoint = scene.home[device].attribute(AttributeId::TEMPERATURE).filter(|_| asks_for_setting);
        let attribute = attribute.or(setpoint.map(|known| known.id));
        // "How warm is it" asks what a thermostat measures, and "what is it set to" for its setpoint.
        let is_measured = attribute == Some(AttributeId::TEMPERATURE)
            && !self.action.roles.any(&[Role::Verb, Role::To])
            && scene.states.level(device, AttributeId::CURRENT_TEMPERATURE).is_some();
        let attribute = if is_measured { Some(AttributeId::CURRENT_TEMPERATURE) } else { attribute };
        Ok(vec![Command { attribute, ..Command::new(device, Operation::Query) }])
    }

    /// A frame that names no device means the last one, or those that its attribute or value belongs to.
    fn infer_devices(&self, target: &Target) -> Result<Vec<DeviceId>, Halt> {
        let Planner { scene, recent, is_question } = self.planner;
        let home = scene.home;
        let refers_back = target.roles.any(&[Role::Pronoun, Role::One, Role::Also]);
        let is_about = |recent: &Recent| {
            // "Stop" after "dim the lamp" is no wish for darkness.
            let is_halted = |device: DeviceId| {
                home[device].kind == Kind::Light
                    && self.action.can_mean(|sense| *sense == Sense::Operation(Operation::Stop))
            };
            // Nor is "get up" for a radio that has just been turned off.
            let is_vague =
                self.action.words.iter().any(|word| matches!(word.value.senses[..], [Sense::Change(None, _), ..]));
            refers_back && !self.action.names_attribute()
                || !(recent.is_ended && is_vague)
                    && recent.devices.iter().any(|device| self.suits(*device) && !is_halted(*device))
        };
        match (recent, &target.place) {
            (Some(recent), None) if (refers_back || !target.roles.has(Role::All)) && is_about(recent) => {
                return scene.find(&Target { settled: Some(recent.devices.clone()), ..target.clone() }, self);
            }
            (Some(recent), Some(_)) if refers_back && !self.action.names_attribute() => {
                let thing = recent.frame.target.thing_elsewhere(home).ok_or(Halt::WHAT_DEVICE)?;
                return scene.find(&Target { thing: Some(thing), ..target.clone() }, self);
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

        // Only the likeliest senses count: "warmer" is for the thermostat, in whichever room that is.
        let mut failure = Halt::Cannot(Vec::new());
        let mut strains = Vec::new();
        for device in home.devices().filter(|device| home[*device].reach != Reach::Appliance) {
            let is_implied = |fit: &Fit| {
                fit.commands
                    .iter()
                    .all(|command| command.attribute.is_some() || IMPLY_DEVICE.contains(&command.operation))
            };
            let strain = |fit: Fit| is_implied(&fit).then_some(fit.strain);
            match if is_question {
                self.on(device).map(|_| Some(0))
            } else {
                fit(home, device, self.action, None).map(strain)
            } {
                Ok(strain) => strains.extend(strain.map(|strain| (strain, device))),
                Err(Halt::Cannot(_)) => {}
                Err(halt) => failure = halt,
            }
        }
        // "Pause" is for the music while there is any, and "faster" for a fan.
        let is_sideline = |device: DeviceId| {
            let has_speed = self.action.can_mean(|sense| sense.attribute() == Some(AttributeId::SPEED));
            home[device].kind == Kind::Vacuum || home[device].kind == Kind::Climate && has_speed
        };
        let is_apart = |device: DeviceId| {
            !is_sideline(device)
                && (home[device].kind == Kind::Media || scene.room.is_none() || home[device].room == scene.room)
        };
        if strains.iter().any(|(_, device)| is_apart(*device)) {
            strains.retain(|(_, device)| !is_sideline(*device));
        }
        let least = strains.iter().map(|(strain, _)| *strain).min().ok_or(failure)?;
        let mut suited: Vec<DeviceId> =
            strains.into_iter().filter(|(strain, _)| *strain == least).map(|(_, device)| device).collect();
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
        let mut devices = scene.find_among(suited, target, self, !one_player)?;
        if is_question {
            keep_if_any(&mut devices, |device| home[device].kind == Kind::Sensor);
            return Ok(devices);
        }
        let mut attributes: Vec<Vec<AttributeId>> = devices
            .iter()
            .filter_map(|device| self.on(*device).ok())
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

    /// "Close the garage".
    fn garage_door(&self, target: &Target) -> Option<DeviceId> {
        let (home, Place::Rooms(rooms)) = (self.planner.scene.home, &target.place.as_ref()?.value) else { return None };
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
        let Planner { scene, recent, is_question } = self.planner;
        let is_change = matches!(&self.action.words[..], [word] if matches!(word.value.senses[..], [Sense::Change(None, _)]) && !word.value.is_more);
        let is_worded = target.roles.has(Role::Pronoun) && self.action.roles.has(Role::Verb) && target.place.is_none();
        let mut players = scene.home.devices().filter(|device| {
            let Device { kind, room, .. } = &scene.home[*device];
            *kind == Kind::Media
                && room.is_some()
                && *room == scene.room
                && scene.states.state(*device) != Some(State::Off)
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
            || (is_placed && self.action.amount.is_some() && !self.action.has_deed())
    }

    /// A bare name flips a known state, where that is harmless.
    fn flip(&self, devices: Vec<DeviceId>, target: &Target) -> Result<Vec<Command>, Halt> {
        let scene = self.planner.scene;
        let is_bare =
            target.has_thing() && target.except.is_empty() && !target.roles.any(&[Role::All, Role::Everything]);
        let flipped = |&device: &DeviceId| {
            let operation = match (scene.home[device].kind, scene.states.state(device)) {
                (_, Some(State::Unavailable)) => return None,
                (Kind::Scene, _) if target.thing.as_ref().is_some_and(|said| said.value.named.contains(&device)) => {
                    Operation::Activate
                }
                _ if self.action.roles.any(&[Role::Verb, Role::Slightly]) => return None,
                (Kind::Light | Kind::Fan | Kind::Media, Some(State::Off)) => Operation::On,
                (kind, Some(State::On)) if kind.operations().contains(&Operation::Off) => Operation::Off,
                (Kind::Cover, Some(State::Open)) => Operation::Close,
                (Kind::Cover, Some(State::Closed)) => Operation::Open,
                _ => return None,
            };
            Some(Command::new(device, operation))
                .filter(|command| !is_guarded(scene, command) && (devices.len() == 1 || joins_groups(scene, command)))
        };
        let commands: Option<Vec<Command>> = devices.iter().map(flipped).collect();
        match commands.filter(|all| is_bare && all.iter().all(|command| command.operation == all[0].operation)) {
            Some(commands) => Ok(commands),
            None if devices.iter().all(|device| scene.states.state(*device) == Some(State::Unavailable)) => {
                Err(Halt::Unavailable(devices))
            }
            None => Err(Halt::WhatToDo(devices)),
        }
    }
}

impl Demand for Deed<'_> {
    fn suits(&self, device: DeviceId) -> bool {
        self.action.is_empty() || !matches!(self.on(device), Err(Halt::Cannot(_)))
    }

    fn is_question(&self) -> bool {
        self.planner.is_question
    }

    fn would_change(&self, device: DeviceId) -> Option<bool> {
        would_change(self.planner.scene, self.on(device).ok()?.first()?)
    }
}
