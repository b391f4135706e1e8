//! What the user hears: a tone, and then the spoken reply.
//!
//! A [`Cue`] is one such tone and reply. A [`Speaker`] queues cues, and a [`CuePlayer`] plays them on its own thread.
//! The *unit* (the machine that Sayso runs on) listens meanwhile, so a [`Canceller`] removes their echo.

mod canceller;
mod echo_path;
mod output;
mod own_sound;
mod speaker;
mod tones;
mod voice;

pub use self::canceller::Canceller;
pub use self::output::{SpeakerError, find_speaker, play};
pub use self::own_sound::{OwnSound, Playing};
pub use self::speaker::{CuePlayer, Speaker};
pub use self::tones::Tone;
pub use self::voice::{VoiceError, find_voice, speak, synthesise};
use crate::decide::{Outcome, Reason};
use crate::report::Report;

/// One piece of feedback: a tone, words, or both.
#[derive(Debug, Default, PartialEq)]
pub struct Cue {
    /// The tone, which is played before the words.
    pub tone: Option<Tone>,
    /// What is said.
    pub words: Option<String>,
    /// Whether the unit stops listening while it says the words.
    pub is_deaf: bool,
}

impl Cue {
    /// The cue that says that the unit is listening.
    pub const WOKE: Self = Self { tone: Some(Tone::Woke), words: None, is_deaf: false };

    /// The cue for a result. Unless the unit was `called` by name, it is silent about speech that was no command.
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
