//! What "on" and "twenty degrees" mean for a thermostat that can both heat and cool.

/// The modes in which it chooses between heating and cooling, in the order of preference.
const AUTOMATIC: [&str; 2] = ["heat_cool", "auto"];

/// Which of its two setpoints is in use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setpoint {
    Heating,
    Cooling,
    /// It keeps the room between the two.
    Both,
}

/// What a thermostat has told of itself. Degrees are on its own scale.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Thermostat {
    /// The mode that it is in, or was in before it was turned off.
    last_mode: Option<String>,
    pub heating: Option<f64>,
    pub cooling: Option<f64>,
}

impl Thermostat {
    /// Records a reported mode, unless it is off or unknown.
    pub fn note_mode(&mut self, mode: &str) {
        if !matches!(mode, "off" | "unknown" | "unavailable") {
            self.last_mode = Some(mode.to_owned());
        }
    }

    pub fn last_mode(&self) -> Option<&str> {
        self.last_mode.as_deref()
    }

    /// The mode that turns it on, among those that it `has`. `None` if that would be a guess between heat and cold.
    pub fn mode_for_on(&self, has: impl Fn(&str) -> bool) -> Option<&str> {
        self.last_mode().or_else(|| match (has("heat"), has("cool")) {
            (true, false) => Some("heat"),
            (false, true) => Some("cool"),
            _ => AUTOMATIC.into_iter().find(|mode| has(mode)),
        })
    }

    pub fn setpoint(&self) -> Setpoint {
        match self.last_mode() {
            Some("heat" | "emergency_heating") => Setpoint::Heating,
            Some("cool" | "precooling" | "dry" | "fan_only") => Setpoint::Cooling,
            _ => Setpoint::Both,
        }
    }

    /// The middle of its two setpoints.
    pub fn middle(&self) -> Option<f64> {
        Some(self.heating?.midpoint(self.cooling?))
    }

    /// Its two setpoints, moved so that `goal` lies in their middle.
    pub fn around(&self, goal: f64) -> Option<(f64, f64)> {
        let half = (self.cooling? - self.heating?).abs() / 2.0;
        Some((goal - half, goal + half))
    }
}
