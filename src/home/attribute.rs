//! Attributes: the things about a device that have a level or a named value, such as brightness and mode.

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

    /// Its bit in a set of attributes. 0 for any attribute past the 32nd.
    pub fn bit(self) -> u32 {
        1_u32.checked_shl(self.0 as u32).unwrap_or(0)
    }

    /// Its id if it is built in, and else the empty string.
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
    /// The lowest number that can be set.
    pub low: f64,
    /// The highest number that can be set.
    pub high: f64,
    /// The size of a change for which no amount is said: "brighter".
    pub step: f64,
}

/// Something about a device that can be set.
#[derive(Debug, Clone, PartialEq)]
pub struct Attribute {
    /// Which attribute it is.
    pub id: AttributeId,
    /// Its numbers, if it takes any.
    pub range: Option<Range>,
    /// The ids of its named values.
    pub values: std::sync::Arc<[String]>,
}
