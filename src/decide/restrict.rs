//! The restrictions from device to attribute to operation: what an action means for one device.
//!
//! A word has several *senses*: "up" opens a blind, and turns a speaker's volume up. [`fit`] tries the combinations of
//! the words' senses, the preferred first, until one gives commands that the device can carry out.

use super::Command;
use super::halt::Halt;
use crate::home::{AttributeId, Class, Device, DeviceId, Direction, Home, Kind, Operation, Range, Scale, Sense, Value};
use crate::language::Role;
use crate::parse::amount::{Amount, Marker};
use crate::parse::frame::{Action, Meaning, Said};

/// The most combinations of senses that are tried. Real commands have a handful.
const MAX_COMBINATIONS: usize = 64;

/// What an action comes to on one device.
pub struct Fit {
    pub commands: Vec<Command>,
    /// The sum of the chosen senses' ranks. It is 0 if every word has its preferred sense.
    pub sense_rank: usize,
}

/// One sense of a word.
#[derive(Clone, Copy)]
struct Choice<'a> {
    sense: &'a Sense,
    /// Its place among the word's senses, from 0.
    rank: usize,
    /// The word has this sense only beside another word that has it.
    is_helper: bool,
}

/// The senses chosen for an action's words, sorted by what they do.
#[derive(Default)]
struct Slots<'a> {
    operation: Option<Operation>,
    direction: Option<Direction>,
    level: Option<f64>,
    values: Vec<(AttributeId, &'a str)>,
    /// Attributes that were named or implied, and have no named value.
    attributes: Vec<AttributeId>,
}

/// Whether the device has anything that the sense could apply to.
pub fn supports(device: &Device, sense: &Sense) -> bool {
    match sense {
        Sense::Operation(Operation::On | Operation::Off) if device.class == Some(Class::Valve) => true,
        Sense::Operation(Operation::On | Operation::Off | Operation::Activate) if device.kind == Kind::AlarmPanel => {
            true
        }
        Sense::Operation(Operation::Pause) if matches!(device.kind, Kind::Switch | Kind::Own | Kind::Humidifier) => {
            true
        }
        Sense::Operation(Operation::Play) if device.kind == Kind::Vacuum => true,
        Sense::Operation(Operation::Activate) if device.kind.operations().contains(&Operation::On) => true,
        Sense::Operation(Operation::On) if device.kind == Kind::Select => true,
        Sense::Operation(operation) => device.kind.operations().contains(operation),
        // "Mode" is said of scenes and of any named value.
        Sense::Attribute(id) => {
            device.attribute(*id).is_some() || device.measures() == Some(*id) || *id == AttributeId::MODE
        }
        Sense::Value(id, value) => {
            device.attribute(*id).is_some_and(|attribute| attribute.values.iter().any(|known| **known == **value))
        }
        Sense::Change(None, _) if device.kind == Kind::Cover => true,
        Sense::Change(id, _) | Sense::Level(id, _) => {
            device.attributes.iter().any(|known| known.range.is_some() && id.is_none_or(|id| id == known.id))
        }
    }
}

/// The first combination of the words' senses that the device can carry out.
/// `last_attribute` is the attribute that a bare "up" or number goes to, if the device has it.
pub fn fit(home: &Home, id: DeviceId, action: &Action, last_attribute: Option<AttributeId>) -> Result<Fit, Halt> {
    let choices: Vec<Vec<Choice>> = action.words.iter().map(|word| supported_senses(&home[id], &word.value)).collect();
    let combinations = choices.iter().fold(1usize, |count, senses| count.saturating_mul(senses.len()));
    let mut failure = Halt::Cannot(vec![id]);
    for mut combination in 0..combinations.min(MAX_COMBINATIONS) {
        // The combination's number has one digit for each word.
        let mut chosen = Vec::with_capacity(choices.len());
        for senses in &choices {
            chosen.push(senses[combination % senses.len()]);
            combination /= senses.len();
        }
        let is_backed = |choice: &Choice| {
            !choice.is_helper || chosen.iter().any(|other| !other.is_helper && other.sense == choice.sense)
        };
        if !chosen.iter().all(is_backed) {
            continue;
        }
        let Some(slots) = Slots::of(chosen.iter().map(|choice| choice.sense)) else { continue };
        match slots.commands(home, id, action, last_attribute) {
            Ok(commands) => return Ok(Fit { commands, sense_rank: chosen.iter().map(|choice| choice.rank).sum() }),
            Err(halt) if matches!(failure, Halt::Cannot(_)) => failure = halt,
            Err(_) => {}
        }
    }
    Err(failure)
}

/// The senses of a word that the device supports.
fn supported_senses<'a>(device: &Device, meaning: &'a Meaning) -> Vec<Choice<'a>> {
    // "Stop" ends a robot's round, and only "pause" holds it.
    let is_stop = device.kind == Kind::Vacuum && meaning.senses.contains(&Sense::Operation(Operation::Off));
    let senses = meaning.senses.iter().chain(&meaning.helps).enumerate();
    senses
        .filter(|(_, sense)| supports(device, sense) && !(is_stop && **sense == Sense::Operation(Operation::Pause)))
        .map(|(rank, sense)| Choice { sense, rank, is_helper: rank >= meaning.senses.len() })
        .collect()
}

/// A fan's gear as a percentage, if its `step` says how many gears it has.
fn in_gears(amount: Amount, device: &Device, names_speed: bool) -> Option<Amount> {
    let range = device.attribute(AttributeId::SPEED)?.range.filter(|_| device.kind != Kind::Own)?;
    let gears = (range.high / range.step).round();
    let is_gear = amount.scale.is_none_or(|scale| scale == Scale::Plain)
        && (amount.marker == Marker::To || names_speed && amount.marker != Marker::By);
    (is_gear && gears < 10.0 && amount.value.fract() == 0.0 && (1.0..=gears).contains(&amount.value)).then(|| Amount {
        value: (amount.value * range.high / gears).round(),
        scale: Some(Scale::Percent),
        ..amount
    })
}

/// Fills an empty slot. `None` if it already holds something else.
fn agree<T: PartialEq>(slot: &mut Option<T>, new: T) -> Option<()> {
    slot.replace(new).is_none_or(|old| Some(old) == *slot).then_some(())
}

impl<'a> Slots<'a> {
    /// `None` if two senses give one slot different values.
    fn of(senses: impl Iterator<Item = &'a Sense>) -> Option<Self> {
        let mut slots = Self::default();
        for sense in senses {
            match sense {
                Sense::Operation(operation) => agree(&mut slots.operation, *operation)?,
                Sense::Change(_, direction) => agree(&mut slots.direction, *direction)?,
                Sense::Level(_, level) => agree(&mut slots.level, *level)?,
                Sense::Value(id, value) => slots.values.push((*id, value)),
                Sense::Attribute(_) => {}
            }
            slots.attributes.extend(sense.attribute().filter(|id| !slots.attributes.contains(id)));
        }
        let values = &slots.values;
        slots.attributes.retain(|id| !values.iter().any(|(set, _)| set == id));
        Some(slots)
    }

    /// The commands that these senses, with the action's amount and modifiers, come to on the device.
    fn commands(
        mut self,
        home: &Home,
        id: DeviceId,
        action: &Action,
        last_attribute: Option<AttributeId>,
    ) -> Result<Vec<Command>, Halt> {
        let device = &home[id];
        let cannot = || Halt::Cannot(vec![id]);
        let command = |operation, attribute, value| Command { attribute, value, ..Command::new(id, operation) };
        let is_gear = |said: &Said<Amount>| {
            self.direction.is_none()
                && (self.attributes == [AttributeId::SPEED] || said.value.scale == Some(Scale::Plain))
        };
        let mut amount =
            action.amount.as_ref().map(|said| in_gears(said.value, device, is_gear(said)).unwrap_or(said.value));
        let options = device.attribute(AttributeId::OPTION).map_or(&[][..], |known| &known.values);
        if let Some(option) =
            options.iter().find(|option| amount.is_some_and(|amount| option.parse() == Ok(amount.value)))
        {
            return Ok(vec![command(Operation::Set, Some(AttributeId::OPTION), Some(Value::Named(option.clone())))]);
        }
        let (slightly, fully) = (action.roles.has(Role::Slightly), action.roles.has(Role::Fully));
        let has_quantity = amount.is_some() || self.level.is_some();
        self.drop_implied_attributes();
        self.adapt_operation(device);
        if device.kind == Kind::Cover {
            // "Close it to 100%" is as far as it closes, though position 100 is wide open.
            let is_whole = amount.is_some_and(|amount| {
                amount.value == 100.0 && amount.scale.is_none_or(|scale| scale == Scale::Percent)
            });
            let lowers = self.operation == Some(Operation::Close) || self.direction == Some(Direction::Down);
            if lowers && self.operation != Some(Operation::Open) && (is_whole || self.level == Some(1.0)) {
                return Ok(vec![command(Operation::Close, None, None)]);
            }
            // "Three quarters down" leaves a quarter open.
            if action.roles.has(Role::Fraction) && !action.roles.any(&[Role::To, Role::By]) {
                if self.level.is_none() {
                    let share = amount.take_if(|amount| (0.0..=100.0).contains(&amount.value));
                    self.level = share.map(|share| share.value / 100.0);
                }
                if lowers {
                    self.level = self.level.map(|level| 1.0 - level);
                }
                self.direction = None;
            }
            self.move_cover(amount, slightly, fully).ok_or_else(cannot)?;
        } else if fully
            && !has_quantity
            && self.values.is_empty()
            && matches!(self.operation, None | Some(Operation::On))
            && device.attributes.iter().any(|a| a.range.is_some())
        {
            self.level = Some(1.0);
        }
        // "As low as it'll go" is the very end of the range.
        self.level = self.level.map(|level| if fully { level.round() } else { level });
        // "Dim to the max" is the lowest level.
        if self.direction == Some(Direction::Down) && self.level == Some(1.0) {
            self.level = Some(0.0);
        }

        let mut commands: Vec<Command> = self
            .values
            .iter()
            .map(|(id, value)| command(Operation::Set, Some(*id), Some(Value::Named(value.to_string()))))
            .collect();
        let is_numeric = amount.is_some() || self.level.is_some() || self.direction.is_some();
        // "More blue" is not blue and brighter, nor does "cool down" choose a mode.
        if !self.values.is_empty() && self.direction.is_some() && self.attributes.is_empty() {
            return Err(cannot());
        }
        if is_numeric {
            let (attribute, range) = self.numeric_attribute(device, amount, last_attribute).ok_or_else(cannot)?;
            if self.is_unclear(device, attribute, action, amount) {
                return Err(Halt::WhatValue(attribute));
            }
            let (operation, value) =
                self.change(home, attribute, range, action, amount).map_err(|halt| halt.unwrap_or_else(cannot))?;
            commands.push(match value {
                // Zero is below the range, and means off.
                Some(0.0) if operation == Operation::Set && range.low > 0.0 => command(Operation::Off, None, None),
                _ => command(operation, Some(attribute), value.map(Value::Number)),
            });
        }
        match (self.operation, self.attributes.first(), commands.is_empty()) {
            (Some(operation), None, true) if !slightly && device.kind != Kind::Select => {
                Ok(vec![command(operation, None, None)])
            }
            (None, Some(attribute), true) if device.attribute(*attribute).is_some() => Err(Halt::WhatValue(*attribute)),
            (Some(Operation::On), ..) if self.direction.is_some() && !has_quantity => Err(cannot()),
            // "On at 30%" is one command.
            (None | Some(Operation::On | Operation::Arm), named, false) if is_numeric || named.is_none() => {
                Ok(commands)
            }
            _ => Err(cannot()),
        }
    }

    /// Drops attributes that add nothing to the operation or value: the "mode" of "eco mode", the "volume" of "mute the
    /// volume".
    fn drop_implied_attributes(&mut self) {
        if self.operation.is_some() || !self.values.is_empty() {
            let is_idle = |id: &AttributeId| {
                matches!(*id, AttributeId::MODE | AttributeId::OPTION)
                    || (*id == AttributeId::VOLUME
                        && matches!(self.operation, Some(Operation::Mute | Operation::Unmute)))
            };
            self.attributes.retain(|id| !is_idle(id));
        }
    }

    /// Translates the operation into the device's own: "on" arms an alarm panel, and opens a cover.
    fn adapt_operation(&mut self, device: &Device) {
        self.operation = match self.operation {
            Some(Operation::On | Operation::Activate) if device.kind == Kind::AlarmPanel => Some(Operation::Arm),
            Some(Operation::Off) if device.kind == Kind::AlarmPanel => Some(Operation::Disarm),
            Some(Operation::Activate) if device.kind != Kind::Scene => Some(Operation::On),
            Some(Operation::Play)
                if device.kind == Kind::Vacuum || self.values.iter().any(|(id, _)| *id == AttributeId::SOURCE) =>
            {
                Some(Operation::On)
            }
            // An appliance pauses by stopping.
            Some(Operation::Pause) if !device.kind.operations().contains(&Operation::Pause) => Some(Operation::Off),
            other => other,
        };
        // "Turn off the cooling" names the device by its mode.
        if (device.kind, self.operation) == (Kind::Climate, Some(Operation::Off)) {
            self.values.retain(|(id, value)| *id != AttributeId::MODE || *value == "auto");
        }
        if device.kind == Kind::Cover {
            self.operation = match self.operation {
                Some(Operation::On) => Some(Operation::Open),
                Some(Operation::Off) => Some(Operation::Close),
                other => other,
            };
        }
    }

    /// A cover opens and closes when it is told to go up and down, and moves by steps when it is opened "a bit".
    fn move_cover(&mut self, amount: Option<Amount>, slightly: bool, fully: bool) -> Option<()> {
        let way = match self.operation {
            Some(Operation::Open) => Some(Direction::Up),
            Some(Operation::Close) => Some(Direction::Down),
            _ => None,
        };
        match (way, amount.map(|amount| (amount.marker, amount.scale)), self.level) {
            (None, None, None) if self.direction.is_some() && (fully || !slightly && self.attributes.is_empty()) => {
                let is_up = self.direction.take() == Some(Direction::Up);
                agree(&mut self.operation, if is_up { Operation::Open } else { Operation::Close })?;
                self.attributes.clear();
            }
            (None, ..) => {}
            // "Open it by seven" may be a deadline.
            (Some(_), Some((Marker::By, None)), _) => return None,
            (Some(way), None, None) | (Some(way), Some((Marker::By, _)), _) if slightly || amount.is_some() => {
                agree(&mut self.direction, way)?;
                self.operation = None;
            }
            (Some(_), None, None) => {}
            // "Open it at seven" is a time, and "close it 30%" could leave 30 or 70.
            (_, Some((Marker::At | Marker::Noun | Marker::None, None)), _) => return None,
            (Some(Direction::Down), Some((marker, _)), _) if marker != Marker::To && amount?.value != 50.0 => {
                return None;
            }
            (Some(_), ..) => self.operation = None,
        }
        Some(())
    }

    /// Whether the words could as well be about something that the device has and Sayso cannot set.
    fn is_unclear(&self, device: &Device, attribute: AttributeId, action: &Action, amount: Option<Amount>) -> bool {
        let bare = amount.filter(|amount| amount.scale.is_none() && self.direction.is_none());
        match attribute {
            AttributeId::TEMPERATURE => {
                let is_named = |word: &Said<Meaning>| {
                    !word.text.is_empty() && word.value.senses.iter().any(|sense| sense.attribute().is_some())
                };
                // "Stronger" says nothing of the temperature: a stronger air conditioner is colder.
                action.roles.has(Role::Force) && !action.words.iter().any(is_named)
            }
            // A bare number may be a channel or a station.
            AttributeId::VOLUME => bare.is_some() && self.attributes.is_empty(),
            // A small bare number may be a gear, and no percentage.
            AttributeId::SPEED => {
                device.kind == Kind::Fan && bare.is_some_and(|amount| (1.0..10.0).contains(&amount.value))
            }
            _ => false,
        }
    }

    /// The attribute that was named; else the one that the number's unit, or its size, points to.
    fn numeric_attribute(
        &self,
        device: &Device,
        amount: Option<Amount>,
        last_attribute: Option<AttributeId>,
    ) -> Option<(AttributeId, Range)> {
        let scale = amount.and_then(|amount| amount.scale).filter(|scale| *scale != Scale::Plain);
        let numeric = device.attributes.iter().filter_map(|attribute| Some((attribute.id, attribute.range?)));
        let mut fitting = numeric.filter(|(_, range)| scale.is_none_or(|scale| scale == range.scale));
        match self.attributes[..] {
            [named] => fitting.find(|(id, _)| *id == named),
            // "High" on an air conditioner is no temperature.
            [] if self.level.is_some()
                && device.kind == Kind::Climate
                && device.attribute(AttributeId::SPEED).is_some() =>
            {
                fitting.find(|(id, _)| *id == AttributeId::SPEED)
            }
            [] if device.kind != Kind::Own => {
                fitting.clone().find(|(id, _)| Some(*id) == last_attribute).or(fitting.next())
            }
            [] => {
                let holds = |(_, range): &(_, Range)| {
                    self.direction.is_some() || amount.is_none_or(|a| (range.low..=range.high).contains(&a.value))
                };
                match fitting.clone().filter(holds).collect::<Vec<_>>()[..] {
                    [] => fitting.next(),
                    [only] => Some(only),
                    ref several => several.iter().copied().find(|(id, _)| Some(*id) == last_attribute),
                }
            }
            _ => None,
        }
    }

    /// The operation on a numeric attribute, and its number. An error of `None` is a plain "cannot".
    fn change(
        &self,
        home: &Home,
        attribute: AttributeId,
        range: Range,
        action: &Action,
        amount: Option<Amount>,
    ) -> Result<(Operation, Option<f64>), Option<Halt>> {
        let relative =
            self.direction.map(|way| if way == Direction::Up { Operation::Increase } else { Operation::Decrease });
        let out_of_range = Err(Some(Halt::OutOfRange(attribute, range)));
        let Some(amount) = amount else {
            return match (self.level, range.scale) {
                // "Dim it to" has lost its number, and does not ask for one step.
                (None, _) if action.roles.has(Role::To) && !action.roles.has(Role::Slightly) => {
                    Err(Some(Halt::WhatValue(attribute)))
                }
                (None, _) => Ok((relative.ok_or(None)?, None)),
                // "Down by half" is not "down to half".
                (Some(level), _)
                    if action.roles.has(Role::By)
                        || relative.is_some()
                            && (level == 0.5 || action.roles.has(Role::Fraction))
                            && !action.roles.has(Role::To) =>
                {
                    Err(None)
                }
                // The lowest speed still turns.
                (Some(0.0), Scale::Percent) if attribute == AttributeId::SPEED => {
                    Ok((Operation::Set, Some(range.step.round().clamp(range.low, range.high))))
                }
                (Some(level), Scale::Percent) => {
                    Ok((Operation::Set, Some((level * 100.0).round().clamp(range.low, range.high))))
                }
                (Some(level), Scale::Plain) => {
                    Ok((Operation::Set, Some(range.low + (level * (range.high - range.low)).round())))
                }
                // "High" on a thermostat is not a wish for 35 degrees.
                (Some(_), Scale::Degrees | Scale::Kelvin) => Err(Some(Halt::WhatValue(attribute))),
            };
        };
        let is_explained = amount.scale.is_some()
            || !self.attributes.is_empty() && action.can_mean(|sense| matches!(sense, Sense::Attribute(_)));
        let may_be_a_name = amount.marker == Marker::Noun && range.scale == Scale::Percent;
        let may_be_a_time = self.operation.is_some() && amount.marker != Marker::To
            || relative.is_some() && amount.marker == Marker::At;
        if self.level.is_some() || !is_explained && (may_be_a_name || may_be_a_time) {
            return Err(None);
        }
        match (relative.filter(|_| !matches!(amount.marker, Marker::To | Marker::At)), amount.scale) {
            (Some(operation), Some(Scale::Plain)) if amount.value == 1.0 => Ok((operation, None)),
            (Some(operation), scale) => {
                let by = amount.in_home_scale(home, true) * if scale == Some(Scale::Plain) { range.step } else { 1.0 };
                let largest = range.high - if range.scale == Scale::Percent { 0.0 } else { range.low };
                if by > 0.0 && by <= largest { Ok((operation, Some(by))) } else { out_of_range }
            }
            (None, _) if amount.marker == Marker::By => Err(None),
            // Nothing says how many gears a fan has.
            (None, Some(Scale::Plain)) if range.scale != Scale::Plain => Err(Some(Halt::WhatValue(attribute))),
            (None, _) => {
                let value = amount.in_home_scale(home, false);
                let is_dark = value == 0.0 && attribute == AttributeId::BRIGHTNESS && self.operation.is_none();
                if is_dark || (range.low..=range.high).contains(&value) {
                    Ok((Operation::Set, Some(value)))
                } else {
                    out_of_range
                }
            }
        }
    }
}
