//! Turns one frame into commands.
//!
//! It finds the target's devices (or lets `infer` guess them), fits the action to each, and refuses what the guards do
//! not allow.

mod infer;

use super::Command;
use super::direction;
use super::guard::{is_guarded, joins_groups};
use super::halt::Halt;
use super::recent::Recent;
use super::restrict::{fit, supports};
use super::situation::Situation;
use super::state::{reports_state, would_change};
use super::targets::Requirement;
use crate::home::{AttributeId, Class, DeviceId, Direction, Guard, Kind, Operation, Sense, State};
use crate::language::Role;
use crate::parse::Fault;
use crate::parse::frame::{Action, Frame, Target};

/// Plans the frames of one sentence.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub situation: Situation<'a>,
    pub recent: Option<&'a Recent>,
    pub is_question: bool,
}

/// Plans one action, on any target or device.
struct ActionPlanner<'a> {
    planner: Planner<'a>,
    action: &'a Action,
}

impl Planner<'_> {
    /// The commands of a frame, as if they were for now.
    pub fn commands(self, frame: &Frame) -> Result<Vec<Command>, Halt> {
        if frame.when.is_some() && frame.action.is_empty() && frame.target.has_thing() {
            // A bare name toggles the present state, which says nothing of the state later.
            let devices =
                self.situation.find(&frame.target, &ActionPlanner { planner: self, action: &frame.action })?;
            if devices.iter().any(|device| self.situation.home[*device].kind != Kind::Scene) {
                return Err(Halt::WhatToDo(devices));
            }
        }
        let action = direction::settle(self.situation.home, frame, self.recent)?;
        let commands = self.on_best_target(frame, &action);
        // After "I'm cold", the temperature is never lowered.
        let worse = frame
            .wanted_direction
            .map(|way| if way == Direction::Up { Operation::Decrease } else { Operation::Increase });
        let is_worse =
            |command: &Command| Some(command.operation) == worse && command.attribute == Some(AttributeId::TEMPERATURE);
        if commands.as_ref().is_ok_and(|commands| commands.iter().any(is_worse)) {
            return Err(Halt::WhatValue(AttributeId::TEMPERATURE));
        }
        if frame.rival_place.is_some() && frame.target.place.is_none() {
            let there = Target { place: frame.rival_place.clone(), ..frame.target.clone() };
            let rival = ActionPlanner { planner: self, action: &action }.on_target(&there);
            if commands.as_ref().is_ok_and(|own| rival.is_ok_and(|rival| rival != *own)) {
                return Err(Halt::WhichRoom);
            }
        }
        commands.map_err(|halt| {
            let words = action.words.iter().map(|word| &word.text).chain(action.amount.iter().map(|said| &said.text));
            let words: Vec<&str> = words.map(String::as_str).filter(|text| !text.is_empty()).collect();
            match halt {
                Halt::Cannot(devices) if !devices.is_empty() && !words.is_empty() => {
                    Halt::CannotDo(devices, words.join(&self.situation.home.language.space))
                }
                other => other,
            }
        })
    }

    /// Tries the frame's inherited target first, and then its own.
    fn on_best_target(self, frame: &Frame, action: &Action) -> Result<Vec<Command>, Halt> {
        let planner = ActionPlanner { planner: self, action };
        let Some(inherited) = &frame.inherited else { return planner.on_target_or_suggest(&frame.target) };
        planner.on_target(inherited).or_else(|halt| match halt {
            // The speaker had another room in mind, so the microphone's is no longer a safe guess.
            Halt::Fault(Fault::NotInRoom { .. }) | Halt::Cannot(_) => {
                let room = self.situation.room.filter(|_| frame.target.is_empty());
                ActionPlanner {
                    planner: Self { situation: Situation { room, ..self.situation }, recent: None, ..self },
                    ..planner
                }
                .on_target_or_suggest(&frame.target)
            }
            other => Err(other),
        })
    }
}

impl ActionPlanner<'_> {
    /// If the target is missing or unavailable, the error suggests another device, but never a guarded command.
    fn on_target_or_suggest(&self, target: &Target) -> Result<Vec<Command>, Halt> {
        self.on_target(target).map_err(|halt| {
            let situation = self.planner.situation;
            let is_free = |device: &DeviceId| {
                self.on_device(*device)
                    .is_ok_and(|commands| !commands.iter().any(|command| is_guarded(situation, command)))
            };
            let is_missing = matches!(halt, Halt::Fault(Fault::NotInRoom { .. }) | Halt::Unavailable(_))
                && !self.planner.is_question;
            match is_missing.then(|| situation.stand_in(target, self)).flatten().filter(is_free) {
                Some(device) => Halt::Suggest(Box::new(halt), device),
                None => halt,
            }
        })
    }

    /// The commands to the target's devices. A group leaves out guarded commands and unavailable devices.
    fn on_target(&self, target: &Target) -> Result<Vec<Command>, Halt> {
        let situation = self.planner.situation;
        let devices = if target.has_thing() || target.settled.is_some() {
            situation.find(target, self)?
        } else {
            self.infer_devices(target)?
        };
        let devices = devices.into_iter().map(|device| self.contact_of(device).unwrap_or(device)).collect::<Vec<_>>();
        if self.action.is_empty() && !self.planner.is_question {
            return self.toggle(devices, target);
        }
        let mut commands = Vec::new();
        for device in &devices {
            commands.extend(
                self.on_device(*device)
                    .map_err(|halt| if let Halt::Cannot(_) = halt { Halt::Cannot(devices.clone()) } else { halt })?,
            );
        }
        // "The lights" does not name a gate's relay, even where that is the only light.
        let is_only_kin = |device: &DeviceId| {
            matches!(situation.home[*device].kind, Kind::Light | Kind::Switch | Kind::Fan)
                && situation.home[*device].guard == Guard::BothWays
                && situation.home[*device].class.is_none()
                && target
                    .thing
                    .as_ref()
                    .is_some_and(|said| !said.value.named.contains(device) && !said.value.local.contains(device))
        };
        let is_broad = target.roles.any(&[Role::All, Role::Everything])
            || !(target.has_thing() || target.settled.is_some() || target.roles.has(Role::Pronoun))
            || devices.iter().all(is_only_kin);
        if is_broad || devices.len() > 1 {
            commands.retain(|command| joins_groups(situation, command));
            if commands.is_empty() {
                return Err(if is_broad { Halt::GuardedInGroup } else { Halt::Which(devices) });
            }
        }
        let is_refused = |command: &&Command| {
            is_guarded(situation, command)
                && !situation.home[command.device].allows(command.operation, command.attribute)
        };
        if let Some(refused) = commands.iter().find(is_refused) {
            return Err(Halt::NotAllowed(refused.clone()));
        }
        let is_gone =
            |device: DeviceId| situation.states.state(device) == Some(State::Unavailable) && !self.planner.is_question;
        commands.retain(|command| !is_gone(command.device));
        if commands.is_empty() { Err(Halt::Unavailable(devices)) } else { Ok(commands) }
    }

    /// "Is the back door shut" is for that door's contact, if it has one beside its lock.
    fn contact_of(&self, lock: DeviceId) -> Option<DeviceId> {
        let home = self.planner.situation.home;
        let moves = |sense: &Sense| matches!(sense, Sense::Operation(Operation::Open | Operation::Close));
        let is_asked = self.planner.is_question
            && self.action.words.iter().any(|word| word.value.senses.first().is_some_and(moves));
        let name = home.language.fold(home[lock].names.first().filter(|_| is_asked && home[lock].kind == Kind::Lock)?);
        let is_contact = |id: &DeviceId| (home[*id].kind, home[*id].class) == (Kind::Sensor, Some(Class::Door));
        let mut contacts = home.devices().filter(is_contact).filter(|id| home.bears(*id, &name));
        contacts.next().filter(|_| contacts.next().is_none())
    }

    /// The commands that the action comes to on one device.
    fn on_device(&self, device: DeviceId) -> Result<Vec<Command>, Halt> {
        let Planner { situation, recent, is_question } = self.planner;
        if is_question {
            return self.query(device);
        }
        let last_attribute =
            recent.filter(|recent| recent.devices.contains(&device)).and_then(|recent| recent.attribute);
        fit(situation.home, device, self.action, last_attribute).map(|fit| fit.commands)
    }

    /// The query that a question comes to on one device.
    fn query(&self, device: DeviceId) -> Result<Vec<Command>, Halt> {
        let situation = self.planner.situation;
        if situation.home[device].kind == Kind::Scene {
            return Err(Halt::Cannot(vec![device]));
        }
        let mut attribute = None;
        for entry in self.action.words.iter().map(|word| &word.value) {
            let sense = entry
                .senses
                .iter()
                .find(|sense| supports(&situation.home[device], sense) || reports_state(situation, device, sense));
            attribute = attribute.or(sense.ok_or(Halt::Cannot(vec![device]))?.attribute());
        }
        let asks_for_setting = self.action.roles.has(Role::To) && situation.home[device].kind == Kind::Climate;
        let setpoint = situation.home[device].attribute(AttributeId::TEMPERATURE).filter(|_| asks_for_setting);
        let attribute = attribute.or(setpoint.map(|known| known.id));
        // "How warm is it" asks what a thermostat measures, and "what is it set to" for its setpoint.
        let is_measured = attribute == Some(AttributeId::TEMPERATURE)
            && !self.action.roles.any(&[Role::Verb, Role::To])
            && situation.states.level(device, AttributeId::CURRENT_TEMPERATURE).is_some();
        let attribute = if is_measured { Some(AttributeId::CURRENT_TEMPERATURE) } else { attribute };
        Ok(vec![Command { attribute, ..Command::new(device, Operation::Query) }])
    }

    /// A bare name toggles a known state, where that is harmless. Otherwise the speaker is asked what to do.
    fn toggle(&self, devices: Vec<DeviceId>, target: &Target) -> Result<Vec<Command>, Halt> {
        let situation = self.planner.situation;
        let is_bare =
            target.has_thing() && target.except.is_empty() && !target.roles.any(&[Role::All, Role::Everything]);
        let toggled = |&device: &DeviceId| {
            let operation = match (situation.home[device].kind, situation.states.state(device)) {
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
            Some(Command::new(device, operation)).filter(|command| {
                !is_guarded(situation, command) && (devices.len() == 1 || joins_groups(situation, command))
            })
        };
        let commands: Option<Vec<Command>> = devices.iter().map(toggled).collect();
        match commands.filter(|all| is_bare && all.iter().all(|command| command.operation == all[0].operation)) {
            Some(commands) => Ok(commands),
            None if devices.iter().all(|device| situation.states.state(*device) == Some(State::Unavailable)) => {
                Err(Halt::Unavailable(devices))
            }
            None => Err(Halt::WhatToDo(devices)),
        }
    }
}

impl Requirement for ActionPlanner<'_> {
    fn suits(&self, device: DeviceId) -> bool {
        self.action.is_empty() || !matches!(self.on_device(device), Err(Halt::Cannot(_)))
    }

    fn is_question(&self) -> bool {
        self.planner.is_question
    }

    fn would_change(&self, device: DeviceId) -> Option<bool> {
        would_change(self.planner.situation, self.on_device(device).ok()?.first()?)
    }
}
