//! The settings of a Tasmota device that change the form of its messages.

use serde_json::Value as Json;

use crate::home::State;

/// A device's settings, as far as its reports have shown them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Setup {
    /// `StateText1` and `StateText2`: its words for off and on.
    pub state_texts: [Option<String>; 2],
    pub part: LightPart,
}

/// Which part of a light a relay's number stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum LightPart {
    #[default]
    Whole,
    /// The two halves under `SetOption37`.
    Colors,
    Whites,
    /// One channel under `SetOption68`.
    Channel(u8),
}

impl LightPart {
    /// The command that dims it, which is its key in a report too.
    pub fn dimmer(self) -> String {
        match self {
            Self::Whole => "Dimmer".to_owned(),
            Self::Colors => "Dimmer1".to_owned(),
            Self::Whites => "Dimmer2".to_owned(),
            Self::Channel(index) => format!("Channel{index}"),
        }
    }

    /// The part that relay `index` stands for, if the report shows it. A split light takes the last two relay numbers.
    pub fn shown_by(report: &Json, index: u8) -> Option<Self> {
        let has = |key: String| report.get(key).is_some();
        match () {
            () if has("Dimmer2".into()) && has(format!("POWER{}", index + 1)) => Some(Self::Colors),
            () if has("Dimmer2".into()) && has("Dimmer1".into()) => Some(Self::Whites),
            () if has(format!("Channel{index}")) && has(format!("POWER{index}")) => Some(Self::Channel(index)),
            () => has("Dimmer".into()).then_some(Self::Whole),
        }
    }
}

impl Setup {
    /// On or off, from the device's own word for it or a usual one.
    pub fn state_of(&self, word: &str) -> Option<State> {
        let word = word.trim();
        let own = self.state_texts.iter().position(|text| text.as_deref() == Some(word));
        let usual = ["off", "on", "0", "1"].iter().position(|text| word.eq_ignore_ascii_case(text));
        own.or(usual).map(|at| [State::Off, State::On][at % 2])
    }
}
