//! Finds the devices that a frame's target means, from its place and thing, the microphone's room and the devices'
//! states.
//!
//! A word matches devices in the ways that [`Thing`] lists: *named* devices have it as a name ("reading lamp"), and
//! others are of the kind that it is a word for ("light"). The matches give the *candidates*, which are then narrowed by
//! exceptions, by what each device can do, and by its state. If that leaves a choice, the speaker is asked.

use super::halt::Halt;
use super::situation::Situation;
use super::wording::{MAX_LISTED, name};
use crate::home::{Class, DeviceId, Direction, Kind, Naming, Pick, Place, Reach, State, Thing, Value};
use crate::language::Role;
use crate::parse::Fault;
use crate::parse::frame::Target;

/// What a frame asks of a device, as far as choosing the device goes.
pub trait Requirement {
    /// Whether the device can do it at all.
    fn suits(&self, device: DeviceId) -> bool;
    /// Whether it only asks about the device.
    fn is_question(&self) -> bool;
    /// Whether it would change the device's state, if that is known.
    fn would_change(&self, device: DeviceId) -> Option<bool>;
}

/// Devices, and whether they are meant together or one is to be chosen.
struct Candidates {
    devices: Vec<DeviceId>,
    together: bool,
}

impl Candidates {
    fn together(devices: Vec<DeviceId>) -> Self {
        Self { devices, together: true }
    }

    fn one_of(devices: Vec<DeviceId>) -> Self {
        Self { devices, together: false }
    }
}

/// The devices that a thing matches, of the kinds that can do what is asked. The lists are those of [`Thing`].
struct Matches<'a> {
    thing: &'a Thing,
    all: Vec<DeviceId>,
    named: Vec<DeviceId>,
    of_kind: Vec<DeviceId>,
    local: Vec<DeviceId>,
    /// The target says "all", or names the whole home.
    every: bool,
    /// Several named devices are meant together, and are no choice.
    names_group: bool,
}

impl Situation<'_> {
    /// Those of the devices that are in the place.
    fn within(&self, devices: &[DeviceId], place: &Place) -> Result<Vec<DeviceId>, Halt> {
        let here;
        let rooms = match place {
            Place::House => return Ok(devices.to_vec()),
            Place::Unclear => return Err(Halt::WhichRoom),
            Place::Here => {
                here = [self.room.ok_or(Halt::WhichRoom)?];
                &here[..]
            }
            Place::Rooms(rooms) | Place::Floor(rooms) => rooms,
        };
        Ok(devices
            .iter()
            .copied()
            .filter(|device| self.home[*device].room.is_some_and(|room| rooms.contains(&room)))
            .collect())
    }

    /// Those of the devices that are in the microphone's room.
    fn near(&self, devices: &[DeviceId]) -> Vec<DeviceId> {
        self.within(devices, &Place::Here).unwrap_or_default()
    }

    /// The thermostat among `devices` that serves a place with no climate device: the home's `main` or only one.
    fn thermostat(
        &self,
        devices: &[DeviceId],
        place: Option<&Place>,
        requirement: &impl Requirement,
    ) -> Option<DeviceId> {
        let home = self.home;
        let climates: Vec<DeviceId> = home.devices().filter(|device| home[*device].kind == Kind::Climate).collect();
        if let Some(place) = place {
            let is_outdoors = match place {
                Place::Rooms(rooms) | Place::Floor(rooms) => rooms.iter().all(|room| home[*room].is_outdoors),
                _ => self.room.is_some_and(|room| home[room].is_outdoors),
            };
            if is_outdoors || !self.within(&climates, place).ok()?.is_empty() {
                return None;
            }
        }
        let widest = climates.iter().map(|device| home[*device].reach).max().filter(|reach| *reach > Reach::Room)?;
        let mut serving =
            climates.into_iter().filter(|device| home[*device].reach == widest && requirement.suits(*device));
        serving.next().filter(|only| serving.next().is_none() && devices.contains(only))
    }

    /// The devices that a target with a thing means.
    pub fn find(&self, target: &Target, requirement: &impl Requirement) -> Result<Vec<DeviceId>, Halt> {
        let candidates = match (&target.settled, &target.thing) {
            (Some(settled), _) => Candidates::together(settled.clone()),
            (None, Some(said)) if !target.roles.has(Role::Everything) => {
                self.candidates(target, &said.value, requirement)?
            }
            _ => {
                // "Everything" means the lights, fans and media players.
                let is_included =
                    |device: &DeviceId| matches!(self.home[*device].kind, Kind::Light | Kind::Fan | Kind::Media);
                let is_named = |device: &DeviceId| target.thing.as_ref().is_none_or(|said| said.value.covers(*device));
                let all: Vec<DeviceId> = self.home.devices().filter(is_included).filter(is_named).collect();
                let place = target.place.as_ref().map_or(&Place::House, |said| &said.value);
                Candidates::together(self.within(&all, place)?)
            }
        };
        self.narrow(candidates, target, requirement)
    }

    /// The devices that a target without a thing means, among those that suit the action. Unless they are meant
    /// `together`, one is chosen.
    pub fn find_among(
        &self,
        suited: Vec<DeviceId>,
        target: &Target,
        requirement: &impl Requirement,
        together: bool,
    ) -> Result<Vec<DeviceId>, Halt> {
        let near = self.near(&suited);
        let devices = match &target.place {
            Some(place) => match self.within(&suited, &place.value)? {
                there if there.is_empty() => Vec::from_iter(self.thermostat(&suited, Some(&place.value), requirement)),
                there => there,
            },
            None if target.roles.has(Role::All) || suited.len() <= 1 => suited,
            None if near.is_empty() => vec![self.thermostat(&suited, None, requirement).ok_or(Halt::Which(suited))?],
            None => near,
        };
        if devices.is_empty() {
            return Err(Halt::Cannot(Vec::new()));
        }
        self.narrow(Candidates { devices, together: together || target.roles.has(Role::All) }, target, requirement)
    }

    fn matches<'t>(&self, target: &Target, thing: &'t Thing, requirement: &impl Requirement) -> Matches<'t> {
        // "Lock the door" is about locks, but "dim the light" is about every light, dimmable or not.
        let all = thing.all();
        let mut kinds: Vec<Kind> = Vec::new();
        for device in &all {
            if !kinds.contains(&self.home[*device].kind) && requirement.suits(*device) {
                kinds.push(self.home[*device].kind);
            }
        }
        let of_kinds = |devices: &[DeviceId]| -> Vec<DeviceId> {
            devices
                .iter()
                .copied()
                .filter(|device| kinds.is_empty() || kinds.contains(&self.home[*device].kind))
                .collect()
        };

        let every = target.roles.has(Role::All) || target.place.as_ref().is_some_and(|said| said.value == Place::House);
        // "The lamp" is all the lamps here, and "my lamp" one of them.
        let is_any = thing.loose && thing.naming == Naming::Derived && !target.roles.has(Role::One);
        let names_group = every || thing.naming == Naming::Plural || is_any;
        Matches {
            thing,
            all: of_kinds(&all),
            named: of_kinds(&thing.named),
            of_kind: of_kinds(&thing.of_kind),
            local: of_kinds(&thing.local),
            every,
            names_group,
        }
    }

    /// The named devices in a place, or else those that go by the name only in their own room.
    fn named_in(&self, matches: &Matches, place: &Place) -> Result<Vec<DeviceId>, Halt> {
        let named = self.within(&matches.named, place)?;
        if named.is_empty() { self.within(&matches.local, place) } else { Ok(named) }
    }

    /// The devices of the kind in a place, or else the switches that are called after it.
    fn kin_in(&self, matches: &Matches, place: &Place) -> Result<Vec<DeviceId>, Halt> {
        let of_kind = self.within(&matches.of_kind, place)?;
        if of_kind.is_empty() { self.within(&matches.thing.namesakes, place) } else { Ok(of_kind) }
    }

    fn candidates(&self, target: &Target, thing: &Thing, requirement: &impl Requirement) -> Result<Candidates, Halt> {
        let matches = self.matches(target, thing, requirement);
        let place = target.place.as_ref().map_or(&Place::House, |said| &said.value);
        if target.roles.has(Role::Both) {
            self.both(&matches, place)
        } else if target.place.is_some() || matches.every {
            self.in_place(target, &matches, place, requirement)
        } else {
            self.without_place(target, matches, requirement)
        }
    }

    /// "Both lamps" needs exactly two, in the microphone's room or else in the whole place.
    fn both(&self, matches: &Matches, place: &Place) -> Result<Candidates, Halt> {
        let named = self.within(&matches.named, place)?;
        let devices = if named.is_empty() { self.within(&matches.of_kind, place)? } else { named };
        let near = self.near(&devices);
        match (near.len(), devices.len()) {
            (2, _) => Ok(Candidates::together(near)),
            (_, 2) => Ok(Candidates::together(devices)),
            (_, 0) => Err(Halt::NothingLeft),
            _ => Err(Halt::Which(devices)),
        }
    }

    /// The candidates in a place that was said: those with the name, else those of the kind, else the home's
    /// thermostat.
    fn in_place(
        &self,
        target: &Target,
        matches: &Matches,
        place: &Place,
        requirement: &impl Requirement,
    ) -> Result<Candidates, Halt> {
        let &Matches { thing, ref named, every, names_group, .. } = matches;
        let (named_there, kin_there) = (self.named_in(matches, place)?, self.kin_in(matches, place)?);
        let insists = target.place.as_ref().is_some_and(|said| said.stressed)
            || target.thing.as_ref().is_some_and(|said| said.stressed);
        // A light may stand in for "the lamp" in a room that has no lamp, unless the speaker stresses a word.
        let is_stand_in = thing.loose && !named.is_empty();
        match (named_there.is_empty(), kin_there.is_empty()) {
            (false, _) if every && !thing.loose => Ok(Candidates::together(self.within(&matches.all, place)?)),
            (false, _) => Ok(Candidates { devices: named_there, together: names_group }),
            (true, false) if !(is_stand_in && insists) => {
                Ok(Candidates { devices: kin_there, together: !is_stand_in || names_group })
            }
            _ => {
                // "The thermostat in the bedroom"; but "the bedroom's heater" is no thermostat where heaters exist.
                let is_climate_word = |device: &DeviceId| named.is_empty() || named.contains(device);
                if let Some(thermostat) =
                    self.thermostat(&thing.all(), Some(place), requirement).filter(is_climate_word)
                {
                    return Ok(Candidates::together(vec![thermostat]));
                }
                let [thing, place] =
                    [target.thing.as_ref().map(|said| &said.text), target.place.as_ref().map(|said| &said.text)];
                Err(Halt::Fault(Fault::NotInRoom {
                    thing: thing.cloned().unwrap_or_default(),
                    place: place.cloned().unwrap_or_default(),
                }))
            }
        }
    }

    /// The candidates when no place was said. The microphone's room is preferred.
    fn without_place(
        &self,
        target: &Target,
        matches: Matches,
        requirement: &impl Requirement,
    ) -> Result<Candidates, Halt> {
        let named_near = self.named_in(&matches, &Place::Here).unwrap_or_default();
        let kin_near = self.kin_in(&matches, &Place::Here).unwrap_or_default();
        let Matches { thing, named, of_kind, local, names_group, .. } = matches;
        match () {
            () if !named_near.is_empty() && named_near != named && target.pick.is_none() => {
                self.note("of the devices with that name, those in the microphone's room".to_owned());
                Ok(Candidates { devices: named_near, together: names_group })
            }
            // "The lamp", where the only lamps are elsewhere but there is a light here.
            () if named_near.is_empty()
                && !kin_near.is_empty()
                && !named.is_empty()
                && thing.naming == Naming::Derived
                && target.pick.is_none() =>
            {
                Err(Halt::Which(Thing { named, of_kind: kin_near, ..Thing::default() }.all()))
            }
            () if named_near.is_empty()
                && !kin_near.is_empty()
                && (thing.naming != Naming::Configured || named.is_empty()) =>
            {
                Ok(Candidates::together(kin_near))
            }
            () if !named.is_empty() => {
                let share_a_room = named.iter().all(|device| self.home[*device].room == self.home[named[0]].room);
                Ok(Candidates { devices: named, together: names_group && share_a_room })
            }
            // "Close the door" is not for the garage door just because the other doors have no motor.
            () if of_kind.len() == 1 && thing.all().len() > 1 && self.home[of_kind[0]].class == Some(Class::Garage) => {
                Err(Halt::Which(thing.all()))
            }
            () if of_kind.len() == 1 || target.pick.is_some() => Ok(Candidates::one_of(of_kind)),
            // "The dishwasher" has no programme, but its select has.
            () if of_kind.is_empty() && local.len() == 1 => Ok(Candidates::one_of(local)),
            () if of_kind.is_empty() && thing.namesakes.len() == 1 => Ok(Candidates::one_of(thing.namesakes.clone())),
            () if of_kind.is_empty() => Err(Halt::Which(thing.namesakes.clone())),
            () => match self.thermostat(&of_kind, None, requirement) {
                Some(thermostat) => Ok(Candidates::together(vec![thermostat])),
                // To tell of a few doors is quicker than to ask which.
                None if requirement.is_question() && of_kind.len() <= MAX_LISTED => Ok(Candidates::together(of_kind)),
                None => Err(Halt::Which(of_kind)),
            },
        }
    }

    /// Takes out exceptions and devices that cannot do it, then chooses if one is meant.
    fn narrow(
        &self,
        Candidates { mut devices, together }: Candidates,
        target: &Target,
        requirement: &impl Requirement,
    ) -> Result<Vec<DeviceId>, Halt> {
        for exception in &target.except {
            let excepted = self.excepted(exception)?;
            devices.retain(|device| excepted.binary_search(device).is_err());
        }
        if let Some(pick) = target.pick {
            devices = self.picked(devices, pick)?;
        }
        if devices.is_empty() {
            return Err(Halt::NothingLeft);
        }
        keep_if_any(&mut devices, |device| requirement.suits(device));
        if together || devices.len() == 1 || !requirement.suits(devices[0]) {
            return Ok(devices);
        }
        let near = self.near(&devices);
        if !near.is_empty() {
            devices = near;
        }
        // Of several, the one whose state would change is meant: "off" is for the only one that is on.
        let permitted: Option<Vec<bool>> = devices.iter().map(|device| requirement.would_change(*device)).collect();
        let mut permitted = permitted.iter().flatten().zip(&devices).filter(|(permits, _)| **permits);
        match (permitted.next(), permitted.next()) {
            _ if devices.len() == 1 => Ok(devices),
            (Some((_, only)), None) => {
                self.note(format!("only the state of {} permits it", name(self.home, *only)));
                Ok(vec![*only])
            }
            _ => Err(Halt::Which(devices)),
        }
    }

    /// The devices that an exception leaves out, in order.
    fn excepted(&self, exception: &Target) -> Result<Vec<DeviceId>, Halt> {
        let named = exception.thing.as_ref().map(|said| {
            if said.value.naming == Naming::Configured && exception.place.is_none() {
                said.value.named.clone()
            } else {
                said.value.all()
            }
        });
        let mut excepted = named.unwrap_or_else(|| self.home.devices().collect());
        if let Some(place) = &exception.place {
            excepted = self.within(&excepted, &place.value)?;
            if let Some(thing) = &exception.thing {
                if excepted.is_empty() {
                    return Err(Halt::Fault(Fault::NotInRoom { thing: thing.text.clone(), place: place.text.clone() }));
                }
                keep_if_any(&mut excepted, |device| thing.value.named.contains(&device));
            }
        } else if let Some(thing) = &exception.thing {
            keep_if_any(&mut excepted, |device| thing.value.named.contains(&device));
        }
        Ok(excepted)
    }

    /// Chooses by state or level: "the one that is on", "the dim one".
    fn picked(&self, mut devices: Vec<DeviceId>, pick: Pick) -> Result<Vec<DeviceId>, Halt> {
        let direction = match pick {
            Pick::State(wanted) => {
                devices.retain(|device| self.states.state(*device).is_none_or(|state| state == wanted));
                return Ok(devices);
            }
            Pick::Level(direction) => direction,
        };
        keep_if_any(&mut devices, |device| self.states.state(device) != Some(State::Off));
        let level = |device: &DeviceId| {
            let attribute = self.home[*device].attributes.iter().find(|attribute| attribute.range.is_some())?;
            match self.states.level(*device, attribute.id)? {
                Value::Number(level) => Some((if direction == Direction::Up { -level } else { *level }, *device)),
                Value::Named(_) => None,
            }
        };
        let mut levels: Vec<(f64, DeviceId)> = devices.iter().map(level).collect::<Option<_>>().unwrap_or_default();
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        match levels[..] {
            _ if devices.len() <= 1 => Ok(devices),
            [(furthest, device), (next, _), ..] if furthest < next => Ok(vec![device]),
            _ => Err(Halt::Which(devices)),
        }
    }

    /// A device to suggest when the target is missing or unavailable. It keeps whichever of room and thing was
    /// stressed.
    pub fn stand_in(&self, target: &Target, requirement: &impl Requirement) -> Option<DeviceId> {
        let said = target.thing.as_ref()?;
        let place = target
            .place
            .as_ref()
            .map(|said| said.value.clone())
            .or(said.value.room.map(|room| Place::Rooms([room].into())));
        let keeps_place = target.room_stressed || target.place.as_ref().is_some_and(|said| said.stressed);
        let alike = target.thing_elsewhere(self.home)?.value.all();
        let there = place.map(|place| self.within(&alike, &place).unwrap_or_default());
        let mut candidates = match (keeps_place, said.stressed) {
            (true, false) => there?,
            (false, true) => {
                alike.into_iter().filter(|device| there.as_ref().is_none_or(|there| !there.contains(device))).collect()
            }
            _ => return None,
        };
        candidates
            .retain(|device| requirement.suits(*device) && self.states.state(*device) != Some(State::Unavailable));
        let language = &self.home.language;
        let last_word = language.fold(&said.text).pop();
        if said.stressed {
            keep_if_any(&mut candidates, |device| said.value.named.contains(&device));
            keep_if_any(&mut candidates, |device| {
                self.home[device].names.iter().any(|name| language.fold(name).pop() == last_word)
            });
            keep_if_any(&mut candidates, |device| self.home[device].room == self.room);
        }
        keep_if_any(&mut candidates, |device| requirement.would_change(device) != Some(false));
        candidates.first().copied()
    }
}

/// Keeps the devices that pass, unless none does.
pub fn keep_if_any(devices: &mut Vec<DeviceId>, test: impl Fn(DeviceId) -> bool) {
    let kept: Vec<DeviceId> = devices.iter().copied().filter(|device| test(*device)).collect();
    if !kept.is_empty() {
        *devices = kept;
    }
}
