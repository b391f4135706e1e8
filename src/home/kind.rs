//! The kinds and classes of device, and the operations and attributes that each kind has.

use super::ids::ids;
use super::{AttributeId, Range, Scale, State};

ids! {
    /// What a command does.
    Operation {
        On = "on", Off = "off", Open = "open", Close = "close", Stop = "stop", Lock = "lock", Unlock = "unlock",
        Activate = "activate", Play = "play", Pause = "pause", Next = "next", Previous = "previous", Mute = "mute",
        Unmute = "unmute", Dock = "dock", Arm = "arm", Disarm = "disarm",
        Set = "set", Increase = "increase", Decrease = "decrease", Query = "query",
    }
}

ids! {
    /// What sort of device it is. Every kind of the home's own is `Own`.
    Kind {
        Light = "light", Switch = "switch", Fan = "fan", Cover = "cover", Climate = "climate", Lock = "lock",
        Media = "media", Scene = "scene", Sensor = "sensor", Vacuum = "vacuum", Humidifier = "humidifier",
        WaterHeater = "water_heater", Select = "select", Number = "number", AlarmPanel = "alarm_panel", Own = "own",
    }
}

ids! {
    /// A finer sort of device.
    Class {
        Blind = "blind", Curtain = "curtain", Shade = "shade", Window = "window", Door = "door", Garage = "garage",
        Gate = "gate", Valve = "valve", Temperature = "temperature", Humidity = "humidity", Motion = "motion",
        Tv = "tv", Speaker = "speaker", Mower = "mower", Dehumidifier = "dehumidifier",
    }
}

impl Operation {
    /// The state that it leaves a device in.
    pub fn leads_to(self) -> Option<State> {
        Some(match self {
            Self::On => State::On,
            Self::Off => State::Off,
            Self::Open => State::Open,
            Self::Close => State::Closed,
            Self::Lock => State::Locked,
            Self::Unlock => State::Unlocked,
            Self::Arm => State::Armed,
            Self::Disarm => State::Disarmed,
            _ => return None,
        })
    }

    /// The operation that undoes it.
    pub fn opposite(self) -> Option<Self> {
        use Operation::*;
        let pairs = [
            (On, Off),
            (Open, Close),
            (Lock, Unlock),
            (Arm, Disarm),
            (Play, Pause),
            (Next, Previous),
            (Mute, Unmute),
            (Increase, Decrease),
        ];
        pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|(one, _)| *one == self).map(|(_, other)| other)
    }
}

impl Class {
    /// Whether a cover or a switch of this class lets someone in when it opens.
    pub fn is_entrance(self) -> bool {
        matches!(self, Self::Door | Self::Garage | Self::Gate)
    }

    /// Whether `id` is one of a sensor's classes, or near enough to be a misspelling of one.
    pub fn resembles_sensor_class(id: &str) -> bool {
        Kind::Sensor.classes().iter().any(|known| strsim::damerau_levenshtein(id, known.id()) <= known.id().len() / 5)
    }
}

impl Kind {
    /// The attributes that a device of this kind has, unless it lists fewer.
    pub fn attribute_ids(self) -> Vec<AttributeId> {
        self.attributes(false).into_iter().map(|(id, _)| id).collect()
    }

    /// Whether a keyword file may define a kind of its own with this one's id, as files of version 1 could.
    pub fn may_be_redefined(self) -> bool {
        self > Self::Sensor
    }

    /// Its operations that need no attribute.
    pub fn operations(self) -> &'static [Operation] {
        use Operation::*;
        match self {
            Self::Light | Self::Switch | Self::Fan | Self::Climate | Self::Own => &[On, Off],
            Self::Humidifier | Self::WaterHeater => &[On, Off],
            Self::Vacuum => &[On, Off, Pause, Dock],
            Self::AlarmPanel => &[Arm, Disarm],
            Self::Cover => &[Open, Close, Stop],
            Self::Lock => &[Lock, Unlock],
            Self::Media => &[On, Off, Play, Pause, Next, Previous, Mute, Unmute],
            Self::Scene => &[Activate],
            Self::Sensor | Self::Select | Self::Number => &[],
        }
    }

    /// The classes that a device of this kind may have.
    pub(super) fn classes(self) -> &'static [Class] {
        use Class::*;
        match self {
            Self::Cover => &[Blind, Curtain, Shade, Window, Door, Garage, Gate, Valve],
            Self::Sensor => &[Temperature, Humidity, Door, Window, Motion],
            Self::Media => &[Tv, Speaker],
            Self::Switch => &[Door, Garage, Gate],
            Self::Vacuum => &[Mower],
            Self::Humidifier => &[Dehumidifier],
            _ => &[],
        }
    }

    /// Its attributes and their default ranges.
    pub(super) fn attributes(self, fahrenheit: bool) -> Vec<(AttributeId, Option<Range>)> {
        let percent = |low| Some(Range { scale: Scale::Percent, low, high: 100.0, step: 10.0 });
        let kelvin = Some(Range { scale: Scale::Kelvin, low: 1500.0, high: 9000.0, step: 500.0 });
        let (low, high) = if fahrenheit { (41.0, 95.0) } else { (5.0, 35.0) };
        match self {
            Self::Light => vec![
                (AttributeId::BRIGHTNESS, percent(1.0)),
                (AttributeId::COLOR, None),
                (AttributeId::COLOR_TEMPERATURE, kelvin),
            ],
            Self::Fan => vec![(AttributeId::SPEED, percent(0.0))],
            Self::Cover => vec![(AttributeId::POSITION, percent(0.0))],
            Self::Climate => {
                vec![
                    (AttributeId::TEMPERATURE, Some(Range { scale: Scale::Degrees, low, high, step: 1.0 })),
                    (AttributeId::MODE, None),
                ]
            }
            Self::Media => vec![(AttributeId::VOLUME, percent(0.0))],
            Self::Humidifier => vec![(AttributeId::HUMIDITY, percent(0.0).map(|range| Range { step: 5.0, ..range }))],
            Self::WaterHeater => {
                let (low, high) = if fahrenheit { (90.0, 160.0) } else { (30.0, 70.0) };
                vec![(AttributeId::TEMPERATURE, Some(Range { scale: Scale::Degrees, low, high, step: 1.0 }))]
            }
            Self::Number => {
                vec![(AttributeId::VALUE, Some(Range { scale: Scale::Plain, low: 0.0, high: 100.0, step: 1.0 }))]
            }
            _ => Vec::new(),
        }
    }
}
