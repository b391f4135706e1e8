//! What the speaker hears: a tone, and then the reply. The unit listens meanwhile, so it cancels their echo.

mod canceller;
mod echo_path;
mod output;
mod speaker;
mod tones;
mod voice;

pub use self::canceller::{Canceller, OwnSound, Playing};
pub use self::output::{SpeakerError, find_speaker, play};
pub use self::speaker::{CuePlayer, Speaker};
pub use self::tones::Tone;
pub use self::voice::{VoiceError, find_voice, speak, synthesise};
use crate::decide::{Outcome, Reason};
use crate::report::Report;

/// One thing to be heard.
#[derive(Debug, Default, PartialEq)]
pub struct Cue {
    /// It comes first.
    pub tone: Option<Tone>,
    /// What is said.
    pub words: Option<String>,
    /// The unit is not to listen while it says them.
    pub is_deaf: bool,
}

impl Cue {
    /// The unit is listening.
    pub const WOKE: Self = Self { tone: Some(Tone::Woke), words: None, is_deaf: false };

    /// The cue for a result. A unit that is not `called` by name keeps quiet about talk.
    pub fn of(report: &Report, called: bool) -> Self {
        let tone = match (report.outcome, report.reason) {
            (_, Some(Reason::NoSpeech | Reason::NotACommand | Reason::UnknownName)) if !called => {
                return Self::default();
            }
            (_, Some(Reason::NoSpeech)) => return Self::WOKE,
            _ if report.hushes => None,
            (Outcome::Act, _) => Some(Tone::Done),
            (Outcome::Ask, _) => Some(Tone::Question),
            (Outcome::Answer | Outcome::Pass, _) | (_, Some(Reason::Cancelled | Reason::Negated)) => None,
            (Outcome::Ignore | Outcome::Fail, _) => Some(Tone::Failure),
        };
        Self { tone, words: report.speak.then(|| report.reply.clone()), is_deaf: false }
    }
}

/// How the unit makes itself heard.
#[derive(Debug, Clone, Default)]
pub struct Feedback {
    /// Where sound is played: `default` or a device's id.
    pub speaker: Option<String>,
    /// The program that turns text into sound, and its arguments. Empty for none.
    pub voice: Vec<String>,
    /// The program that speaks by itself, and its arguments. Empty for none.
    pub speak: Vec<String>,
}
