//! What is remembered of a device beside its state: what is needed to command it, and to tell whether it obeyed.

use super::tasmota_setup::Setup;
use super::thermostat::Thermostat;
use crate::home::{AttributeId, State};

/// A cover whose motor stops this many percent short of its end is closed.
pub const CLOSED_WITHIN: f64 = 2.0;

/// What a cover's motor does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Opening,
    Closing,
    /// It does not say which way.
    Running,
    Still,
}

/// What a device has reported beside its state and levels. Each link fills in the fields that it knows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Details {
    /// For a fan with fixed speeds, the percentage between one and the next.
    pub gear: Option<f64>,
    pub motion: Option<Motion>,
    /// For a cover: whether its position 100 is closed.
    pub is_inverted: Option<bool>,
    /// For a lamp, in degrees.
    pub hue: Option<f64>,
    /// A preset, or the name of a speed: values that it has beside its levels.
    pub chosen: Vec<(AttributeId, String)>,
    pub thermostat: Thermostat,
    /// For an entity of Home Assistant.
    pub entity: Abilities,
    pub tasmota: Setup,
}

impl Details {
    /// Records the named value that the attribute has now.
    pub fn choose(&mut self, attribute: AttributeId, value: &str) {
        self.chosen.retain(|(known, _)| *known != attribute);
        self.chosen.push((attribute, value.to_owned()));
    }

    /// Converts between a cover's own position and ours, where 0 is closed and 100 is open. It works both ways.
    pub fn position(&self, position: f64) -> f64 {
        if self.is_inverted == Some(true) { 100.0 - position } else { position }
    }
}

/// What a device's main entity says that it can do. It is unknown until its first report.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Abilities {
    /// Its `supported_features`.
    pub features: Option<u64>,
    /// A thermostat's `hvac_modes`, or a water heater's `operation_list`.
    pub modes: Vec<String>,
}

impl Abilities {
    pub fn has_mode(&self, mode: &str) -> bool {
        self.modes.iter().any(|known| known == mode)
    }

    /// Whether it is known not to have this bit of its `EntityFeature` flags.
    pub fn lacks(&self, feature: u64) -> bool {
        self.features.is_some_and(|features| features & feature == 0)
    }
}

/// The state of a cover at this position.
pub fn cover_state(position: f64) -> State {
    if position > CLOSED_WITHIN { State::Open } else { State::Closed }
}
