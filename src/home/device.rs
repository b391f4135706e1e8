//! Devices, and what each kind of them can do.

use super::{State, Value};

/// Declares an enum whose variants have ids in files and messages.
macro_rules! ids {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $id:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[doc = concat!("`", $id, "`")] #[serde(rename = $id)] $variant),*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in files and messages.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id),* }
            }

            /// The variant with this name.
            #[allow(dead_code, reason = "some are only written")]
            pub fn from_id(id: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.id() == id)
            }
        }
    };
}
pub(crate) use ids;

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

/// Index of a room in [`super::Home::rooms`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RoomId(pub(super) usize);

/// Index of a device in [`super::Home::devices`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub(super) usize);

/// Index of an attribute's name in the home. The built-in ones come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AttributeId(pub(super) usize);

#[allow(missing_docs, reason = "each is the attribute of that name")]
impl AttributeId {
    pub(super) const BUILT_IN: [&str; 14] = [
        "brightness",
        "color",
        "color_temperature",
        "position",
        "speed",
        "temperature",
        "mode",
        "volume",
        "humidity",
        "current_temperature",
        "source",
        "option",
        "value",
        "reading",
    ];
    pub const BRIGHTNESS: Self = Self(0);
    pub const COLOR: Self = Self(1);
    pub const COLOR_TEMPERATURE: Self = Self(2);
    pub const POSITION: Self = Self(3);
    pub const SPEED: Self = Self(4);
    pub const TEMPERATURE: Self = Self(5);
    pub const MODE: Self = Self(6);
    pub const VOLUME: Self = Self(7);
    pub const HUMIDITY: Self = Self(8);
    /// What a thermostat measures. Its `TEMPERATURE` is the setpoint.
    pub const CURRENT_TEMPERATURE: Self = Self(9);
    pub const SOURCE: Self = Self(10);
    /// What a select is set to.
    pub const OPTION: Self = Self(11);
    /// What a number is set to.
    pub const VALUE: Self = Self(12);
    /// What a sensor of any other class than temperature and humidity tells: a number or a word.
    pub const READING: Self = Self(13);

    /// One bit of 32, or none for a home's later attributes.
    pub fn bit(self) -> u32 {
        1_u32.checked_shl(self.0 as u32).unwrap_or(0)
    }

    /// Its id, if it is built in; else nothing.
    pub fn built_in_id(self) -> &'static str {
        Self::BUILT_IN.get(self.0).unwrap_or(&"")
    }
}

/// What an attribute's numbers count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// Up to 100.
    Percent,
    /// In the home's temperature scale.
    Degrees,
    /// Colour temperature.
    Kelvin,
    /// Whatever the home's own attribute counts.
    Plain,
}

/// The numbers that an attribute takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Range {
    /// What they count.
    pub scale: Scale,
    /// The lowest.
    pub low: f64,
    /// The highest.
    pub high: f64,
    /// A change with no amount.
    pub step: f64,
}

/// Something about a device that can be set.
#[derive(Debug, Clone, PartialEq)]
pub struct Attribute {
    /// Which.
    pub id: AttributeId,
    /// Its numbers, if it takes any.
    pub range: Option<Range>,
    /// The ids of its named values.
    pub values: std::sync::Arc<[String]>,
}

/// What a thermostat heats, or a sensor measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The inside of an appliance: a freezer.
    Appliance,
    /// Its own room.
    Room,
    /// The house only if no other thermostat could, since it is named after its room alone: "office ecobee".
    RoomByName,
    /// The rooms that have no climate device too, if it is the only such thermostat.
    MaybeHouse,
    /// Those rooms, since it is marked `main`.
    House,
}

/// One thing that can be commanded or asked about.
#[derive(Debug, Clone)]
pub struct Device {
    /// Its key in the keyword file, and its name in messages.
    pub id: String,
    /// What people call it. Never empty; replies use the first.
    pub names: Vec<String>,
    /// Its kind.
    pub kind: Kind,
    /// The id of its kind, which for [`Kind::Own`] the home chose.
    pub kind_id: String,
    /// Its class.
    pub class: Option<Class>,
    /// A sensor's class, if that is none of [`Class`]: `battery`.
    pub quantity: Option<String>,
    /// The symbol of what its reading or its value counts.
    pub unit: Option<String>,
    /// Each name of each value that the keyword file lists for it, with the attribute and the value.
    pub(super) value_names: Vec<(String, AttributeId, String)>,
    /// Where it is.
    pub room: Option<RoomId>,
    /// What can be set on it. A bare number goes to the first that takes it.
    pub attributes: Vec<Attribute>,
    /// The guarded operations that a spoken yes may release.
    pub allow: Vec<Operation>,
    /// Which operations need that.
    pub guard: super::Guard,
    /// What a thermostat heats, or a sensor measures.
    pub reach: Reach,
    /// Kelvin of its named whites.
    pub whites: Vec<(String, f64)>,
    /// How it is reached, besides the command topic.
    pub link: Option<super::Link>,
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

    /// Whether `id` is that of a sensor's class, or would be taken for a slip of the pen for one.
    pub fn is_near_a_sensors(id: &str) -> bool {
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

impl Device {
    /// The attribute, if it has it.
    pub fn attribute(&self, id: AttributeId) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.id == id)
    }

    /// What it measures, if it is a sensor of a level.
    pub fn measures(&self) -> Option<AttributeId> {
        match self.class {
            Some(Class::Temperature) => Some(AttributeId::TEMPERATURE),
            Some(Class::Humidity) => Some(AttributeId::HUMIDITY),
            _ => self.quantity.as_ref().map(|_| AttributeId::READING),
        }
    }

    /// Whether the attribute can be set to this value.
    pub fn takes(&self, id: AttributeId, value: &Value) -> bool {
        self.attribute(id).is_some_and(|known| match value {
            Value::Number(level) => known.range.is_some_and(|range| (range.low..=range.high).contains(level)),
            Value::Named(id) => known.values.contains(id),
        })
    }
}
