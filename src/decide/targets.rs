//! The restrictions from position to device, and the context of room and state: which devices a frame means.

use std::cell::RefCell;

use super::halt::Halt;
use super::reply::{MAX_LISTED, name};
use crate::home::{
    Class, DeviceId, Direction, Home, Kind, Naming, Pick, Place, Reach, RoomId, State, States, Thing, Value,
};
use crate::language::Role;
use crate::parse::Fault;
use crate::parse::frame::Target;

/// The home as the speaker finds it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub home: &'a Home,
    pub states: &'a States,
    /// The microphone's room.
    pub room: Option<RoomId>,
    pub notes: &'a RefCell<Vec<String>>,
}

/// What a frame asks of a device, as far as choosing the device goes.
pub trait Demand {
    /// Whether the device can do it at all.
    fn suits(&self, device: DeviceId) -> bool;
    /// Whether it only asks about the device.
    fn is_question(&self) -> bool;
    /// Whether it would change the device's state, if that is known.
    fn would_change(&self, device: DeviceId) -> Option<bool>;
}

/// Devices, and whether they are meant together or one is to be chosen.
struct Pool {
    devices: Vec<DeviceId>,
    together: bool,
}

impl Scene<'_> {
    pub fn note(&self, note: String) {
        self.notes.borrow_mut().push(note);
    }

    pub fn within(&self, devices: &[DeviceId], place: &Place) -> Result<Vec<DeviceId>, Halt> {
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

    fn near(&self, devices: &[DeviceId]) -> Vec<DeviceId> {
        self.within(devices, &Place::Here).unwrap_or_default()
    }

    /// The thermostat among `devices` that serves a place with no climate device: the home's `main` or only one.
    fn thermostat(&self, devices: &[DeviceId], place: Option<&Place>, demand: &impl Demand) -> Option<DeviceId> {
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
        let mut serving = climates.into_iter().filter(|device| home[*device].reach == widest && demand.suits(*device));
        serving.next().filter(|only| serving.next().is_none() && devices.contains(only))
    }

    /// The devices that a target with a thing means.
    pub fn find(&self, target: &Target, demand: &impl Demand) -> Result<Vec<DeviceId>, Halt> {
        let pool = match (&target.settled, &target.thing) {
            (Some(settled), _) => Pool { devices: settled.clone(), together: true },
            (None, Some(said)) if !target.roles.has(Role::Everything) => self.pool(target, &said.value, demand)?,
            _ => {
                let is_included =
                    |device: &DeviceId| matches!(self.home[*device].kind, Kind::Light | Kind::Fan | Kind::Media);
                let is_named = |device: &DeviceId| target.thing.as_ref().is_none_or(|said| said.value.covers(*device));
                let all: Vec<DeviceId> = self.home.devices().filter(is_included).filter(is_named).collect();
                Pool {
                    devices: self.within(&all, target.place.as_ref().map_or(&Place::House, |said| &said.value))?,
                    together: true,
                }
            }
        };
        self.narrow(pool, target, demand)
    }

    /// The devices that a target without a thing means, among those that suit.
    pub fn find_among(
        &self,
        suited: Vec<DeviceId>,
        target: &Target,
        demand: &impl Demand,
        together: bool,
    ) -> Result<Vec<DeviceId>, Halt> {
        let near = self.near(&suited);
        let devices = match &target.place {
            Some(place) => match self.within(&suited, &place.value)? {
                there if there.is_empty() => Vec::from_iter(self.thermostat(&suited, Some(&place.value), demand)),
                there => there,
            },
            None if target.roles.has(Role::All) || suited.len() <= 1 => suited,
            None if near.is_empty() => vec![self.thermostat(&suited, None, demand).ok_or(Halt::Which(suited))?],
            None => near,
        };
        if devices.is_empty() {
            return Err(Halt::Cannot(Vec::new()));
        }
        self.narrow(Pool { devices, together: together || target.roles.has(Role::All) }, target, demand)
    }

    fn pool(&self, target: &Target, thing: &Thing, demand: &impl Demand) -> Result<Pool, Halt> {
        // "Lock the door" is about locks, but "dim the light" is about every light, dimmable or not.
        let all = thing.all();
        let mut kinds: Vec<Kind> = Vec::new();
        for device in &all {
            if !kinds.contains(&self.home[*device].kind) && demand.suits(*device) {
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
        let (named, kin) = (of_kinds(&thing.named), of_kinds(&thing.kin));
        let every = target.roles.has(Role::All) || target.place.as_ref().is_some_and(|said| said.value == Place::House);
        // "The lamp" is all the lamps here, and "my lamp" one of them.
        let is_any = thing.loose && thing.naming == Naming::Derived && !target.roles.has(Role::One);
        let names_group = every || thing.naming == Naming::Plural || is_any;
        let bearers = |named: Vec<DeviceId>, place: &Place| {
            if named.is_empty() { self.within(&of_kinds(&thing.local), place).unwrap_or_default() } else { named }
        };
        let pool = |devices, together| Ok(Pool { devices, together });
        let kin_in = |place: &Place| match self.within(&kin, place)? {
            there if there.is_empty() => self.within(&thing.namesakes, place),
            there => Ok(there),
        };

        if target.roles.has(Role::Both) {
            let place = target.place.as_ref().map_or(&Place::House, |said| &said.value);
            let named = self.within(&named, place)?;
            let devices = if named.is_empty() { self.within(&kin, place)? } else { named };
            return [self.near(&devices), devices.clone()]
                .into_iter()
                .find(|two| two.len() == 2)
                .map_or(Err(if devices.is_empty() { Halt::NothingLeft } else { Halt::Which(devices) }), |two| {
                    pool(two, true)
                });
        }
        if target.place.is_some() || every {
            let place = target.place.as_ref().map_or(&Place::House, |said| &said.value);
            let (named_there, kin_there) = (bearers(self.within(&named, place)?, place), kin_in(place)?);
            let insists = target.place.as_ref().is_some_and(|said| said.stressed)
                || target.thing.as_ref().is_some_and(|said| said.stressed);
            let is_stand_in = thing.loose && !named.is_empty();
            return match (named_there.is_empty(), kin_there.is_empty()) {
                (false, _) if every && !thing.loose => pool(self.within(&of_kinds(&all), place)?, true),
                (false, _) => pool(named_there, names_group),
                (true, false) if !(is_stand_in && insists) => pool(kin_there, !is_stand_in || names_group),
                _ => {
                    // "The thermostat in the bedroom"; but "the bedroom's heater" is no thermostat where heaters exist.
                    let is_climate_word = |device: &DeviceId| named.is_empty() || named.contains(device);
                    if let Some(thermostat) = self.thermostat(&all, Some(place), demand).filter(is_climate_word) {
                        return pool(vec![thermostat], true);
                    }
                    let [thing, place] =
                        [target.thing.as_ref().map(|said| &said.text), target.place.as_ref().map(|said| &said.text)];
                    Err(Halt::Fault(Fault::NotInRoom {
                        thing: thing.cloned().unwrap_or_default(),
                        place: place.cloned().unwrap_or_default(),
                    }))
                }
            };
        }
        let (named_near, kin_near) =
            (bearers(self.near(&named), &Place::Here), kin_in(&Place::Here).unwrap_or_default());
        match () {
            () if !named_near.is_empty() && named_near != named && target.pick.is_none() => {
                self.note("of the devices with that name, those in the microphone's room".to_owned());
                pool(named_near, names_group)
            }
            // "The lamp", where the only lamps are elsewhere but there is a light here.
            () if named_near.is_empty()
                && !kin_near.is_empty()
                && !named.is_empty()
                && thing.naming == Naming::Derived
                && target.pick.is_none() =>
            {
                Err(Halt::Which(Thing { named, kin: kin_near, ..Thing::default() }.all()))
            }
            () if named_near.is_empty()
                && !kin_near.is_empty()
                && (thing.naming != Naming::Configured || named.is_empty()) =>
            {
                pool(kin_near, true)
            }
            () if !named.is_empty() => {
                let share_a_room = named.iter().all(|device| self.home[*device].room == self.home[named[0]].room);
                pool(named, names_group && share_a_room)
            }
            // "Close the door" is not for the garage door just because the other doors have no motor.
            () if kin.len() == 1 && all.len() > 1 && self.home[kin[0]].class == Some(Class::Garage) => {
                Err(Halt::Which(all))
            }
            () if kin.len() == 1 || target.pick.is_some() => pool(kin, false),
            // "The dishwasher" has no programme, but its select has.
            () if kin.is_empty() && of_kinds(&thing.local).len() == 1 => pool(of_kinds(&thing.local), false),
            () if kin.is_empty() && thing.namesakes.len() == 1 => pool(thing.namesakes.clone(), false),
            () if kin.is_empty() => Err(Halt::Which(thing.namesakes.clone())),
            () => match self.thermostat(&kin, None, demand) {
                Some(thermostat) => pool(vec![thermostat], true),
                // To tell of a few doors is quicker than to ask which.
                None if demand.is_question() && kin.len() <= MAX_LISTED => pool(kin, true),
                None => Err(Halt::Which(kin)),
            },
        }
    }

    /// Takes out exceptions and devices that cannot do it, then chooses if one is meant.
    fn narrow(
        &self,
        Pool { mut devices, together }: Pool,
        target: &Target,
        demand: &impl Demand,
    ) -> Result<Vec<DeviceId>, Halt> {
        for exception in &target.except {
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
                        return Err(Halt::Fault(Fault::NotInRoom {
                            thing: thing.text.clone(),
                            place: place.text.clone(),
                        }));
                    }
                    keep_if_any(&mut excepted, |device| thing.value.named.contains(&device));
                }
            } else if let Some(thing) = &exception.thing {
                keep_if_any(&mut excepted, |device| thing.value.named.contains(&device));
            }
            devices.retain(|device| excepted.binary_search(device).is_err());
        }
        if let Some(pick) = target.pick {
            devices = self.picked(devices, pick)?;
        }
        if devices.is_empty() {
            return Err(Halt::NothingLeft);
        }
        keep_if_any(&mut devices, |device| demand.suits(device));
        if together || devices.len() == 1 || !demand.suits(devices[0]) {
            return Ok(devices);
        }
        let near = self.near(&devices);
        if !near.is_empty() {
            devices = near;
        }
        let permitted: Option<Vec<bool>> = devices.iter().map(|device| demand.would_change(*device)).collect();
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

    fn picked(&self, mut devices: Vec<DeviceId>, pick: Pick) -> Result<Vec<DeviceId>, Halt> {
        let direction = match pick {
            Pick::State(wanted) => {
                devices.retain(|device| self.states.state(*device).is_none_or(|state| state == wanted));
                return Ok(devices);
            }
            Pick::Level(direction) => direction,
        };
        keep_if_any(&mut devices, |device| self.states.state(device) != Some(State::Off));
        let level = |device: &DeviceId| match self
            .states
            .level(*device, self.home[*device].attributes.iter().find(|a| a.range.is_some())?.id)?
        {
            Value::Number(level) => Some((if direction == Direction::Up { -level } else { *level }, *device)),
            Value::Named(_) => None,
        };
        let mut levels: Vec<(f64, DeviceId)> = devices.iter().map(level).collect::<Option<_>>().unwrap_or_default();
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        match levels[..] {
            _ if devices.len() <= 1 => Ok(devices),
            [(furthest, device), (next, _), ..] if furthest < next => Ok(vec![device]),
            _ => Err(Halt::Which(devices)),
        }
    }

    /// Another device for a target that cannot be had, keeping whichever of room and thing was stressed.
    pub fn stand_in(&self, target: &Target, demand: &impl Demand) -> Option<DeviceId> {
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
        candidates.retain(|device| demand.suits(*device) && self.states.state(*device) != Some(State::Unavailable));
        let language = &self.home.language;
        let last_word = language.fold(&said.text).pop();
        if said.stressed {
            keep_if_any(&mut candidates, |device| said.value.named.contains(&device));
            keep_if_any(&mut candidates, |device| {
                self.home[device].names.iter().any(|name| language.fold(name).pop() == last_word)
            });
            keep_if_any(&mut candidates, |device| self.home[device].room == self.room);
        }
        keep_if_any(&mut candidates, |device| demand.would_change(device) != Some(false));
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
