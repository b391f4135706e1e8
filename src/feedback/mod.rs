//! What the speaker hears: a tone, and then the reply.

mod tones;
mod voice;

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

pub use self::tones::{SpeakerError, Tone};
pub use self::voice::{VoiceError, speak};
use crate::decide::{Outcome, Reason};
use crate::report::Report;

/// How long the room rings after our sound.
const RINGING: Duration = Duration::from_millis(150);
/// Hardly any reply takes this long to speak.
const LONG_REPLY: Duration = Duration::from_secs(10);
/// A speaker that is missing is tried no more often, since the sound system complains each time.
const RETRY: Duration = Duration::from_secs(300);

/// One thing to be heard.
#[derive(Debug, Default, PartialEq)]
pub struct Cue {
    tone: Option<Tone>,
    words: Option<String>,
}

impl Cue {
    /// The unit is listening.
    pub const WOKE: Self = Self { tone: Some(Tone::Woke), words: None };

    /// The cue for a result. A unit that is not `called` by name keeps quiet about talk.
    pub fn of(report: &Report, called: bool) -> Self {
        let tone = match (report.outcome, report.reason) {
            (_, Some(Reason::NoSpeech | Reason::NotACommand | Reason::UnknownName)) if !called => {
                return Self::default();
            }
            (_, Some(Reason::NoSpeech)) => return Self::WOKE,
            (Outcome::Act, _) => Some(Tone::Done),
            (Outcome::Ask, _) => Some(Tone::Question),
            (Outcome::Answer, _) | (_, Some(Reason::Cancelled | Reason::Negated)) => None,
            (Outcome::Ignore | Outcome::Fail, _) => Some(Tone::Failure),
        };
        Self { tone, words: report.speak.then(|| report.reply.clone()) }
    }
}

/// How the unit makes itself heard.
#[derive(Debug, Clone, Default)]
pub struct Feedback {
    /// Where tones are played: `default` or a device's id.
    pub speaker: Option<String>,
    /// The program that speaks, and its arguments. Empty for none.
    pub voice: Vec<String>,
}

impl Feedback {
    /// Gives each cue in turn. `sounding` is set while the microphone hears us speak.
    /// `report` is told what is wrong with the command that speaks, or that nothing is.
    pub fn run(&self, cues: &Receiver<Cue>, sounding: &AtomicBool, stop: &AtomicBool, report: impl Fn(Option<String>)) {
        let mut missed: Option<Instant> = None;
        for cue in cues.iter().take_while(|_| !stop.load(Relaxed)) {
            let speaker = self.speaker.as_ref().filter(|_| missed.is_none_or(|at| at.elapsed() > RETRY));
            let words = cue.words.as_ref().filter(|_| !self.voice.is_empty());
            // People talk over a tone, and it holds no words, so the unit listens through it.
            if let Some((tone, speaker)) = cue.tone.zip(speaker)
                && let Err(fault) = tone.play(speaker)
                && missed.replace(Instant::now()).is_none()
            {
                tracing::info!("no tones are played: speaker `{speaker}`: {fault}");
            }
            if let Some(words) = words {
                sounding.store(true, Relaxed);
                // Its arguments may hold a token.
                let problem = |what: &dyn Display| Some(format!("`{}`, of `audio.speak`: {what}", self.voice[0]));
                let began = Instant::now();
                let spoken = speak(&self.voice, words, || {
                    if began.elapsed() > LONG_REPLY {
                        report(problem(&"it is still running, and the unit does not listen meanwhile"));
                    }
                    stop.load(Relaxed)
                });
                report(spoken.err().and_then(|fault| problem(&fault)));
                std::thread::sleep(RINGING);
                sounding.store(false, Relaxed);
                tracing::debug!("listening again");
            }
        }
    }
}
