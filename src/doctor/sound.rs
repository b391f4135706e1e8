//! Checks the microphone, the speaker and the command that speaks.

use std::time::Duration;

use super::Finding;
use crate::audio::{RATE, Source};
use crate::feedback::{Feedback, Tone, speak, synthesise};

const PART: &str = "microphone";
/// A peak below this, in dB of full scale, is too quiet for the unit to use.
const TOO_QUIET: f32 = -50.0;
/// More than this share of the samples at full scale is clipping.
const CLIPPED_SHARE: f32 = 0.001;

/// The peak of `samples`, in dB of full scale.
fn decibels(samples: &[f32]) -> f32 {
    20.0 * samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak)).log10()
}

/// Records for `length`, and hands `meter` each tenth of a second's peak in dB below full scale.
pub fn microphone(source: &mut dyn Source, length: Duration, mut meter: impl FnMut(f32)) -> Finding {
    let (mut heard, mut shown, mut channel) = (Vec::new(), 0, None);
    while (heard.len() as f64) < length.as_secs_f64() * RATE as f64 {
        match source.read() {
            Ok(Some(chunk)) => {
                heard.extend_from_slice(chunk.samples);
                channel =
                    (chunk.channels > 1).then(|| format!(", on channel {} of {}", chunk.best + 1, chunk.channels));
            }
            Ok(None) => break,
            Err(fault) => return Finding::fault(PART, fault, "Plug it in again, or choose another with `sayso init`."),
        }
        if heard.len() >= shown + RATE / 10 {
            meter(decibels(&heard[shown..]));
            shown = heard.len();
        }
    }
    judge_level(&heard, &channel.unwrap_or_default())
}

/// Whether a recording is silent, too quiet or clipping. `channel` is added to the text if it is none of those.
fn judge_level(heard: &[f32], channel: &str) -> Finding {
    let peak = decibels(heard);
    let clipped = heard.iter().filter(|sample| sample.abs() > 0.98).count();
    if !peak.is_finite() {
        Finding::fault(PART, "it delivers only silence", "Unmute it: by its switch, or in alsamixer with F4 and Space.")
    } else if peak < TOO_QUIET {
        Finding::fault(
            PART,
            format!("it is nearly silent, with a peak of {peak:.0} dB"),
            "If you spoke, raise its capture level in alsamixer (F4), or choose another microphone.",
        )
    } else if clipped as f32 > CLIPPED_SHARE * heard.len() as f32 {
        Finding::fault(
            PART,
            format!("it is clipping in {:.1}% of its samples", 100.0 * clipped as f32 / heard.len() as f32),
            "Lower its capture level in alsamixer (F4), and keep it with `sudo alsactl store`.",
        )
    } else {
        Finding::fine(PART, format!("peak {peak:.0} dB{channel}"))
    }
}

/// Plays a tone and speaks `words`. A default speaker that is missing is no fault.
pub fn feedback(feedback: &Feedback, words: &str) -> Vec<Finding> {
    let play = |speaker: &str, sound: &[f32]| crate::feedback::play(speaker, sound, || {}, || false);
    let tones = feedback.speaker.as_ref().map(|speaker| match play(speaker, &Tone::Woke.samples()) {
        Ok(()) => Finding::fine("speaker", "a tone was played"),
        Err(_) if speaker == "default" => {
            Finding::fine("speaker", "there is none, so the unit plays no tones, and timers do not ring")
        }
        Err(fault) => {
            Finding::fault("speaker", format!("`{speaker}`: {fault}"), "Set `audio.output` to \"default\" or \"none\".")
        }
    });
    let (key, command, spoken) = match feedback {
        Feedback { speak: command, .. } if !command.is_empty() => ("speak", command, speak(command, words, || false)),
        Feedback { voice: command, speaker: Some(speaker), .. } if !command.is_empty() => {
            ("voice", command, synthesise(command, words, || false).map(|sound| drop(play(speaker, &sound))))
        }
        _ => return Vec::from_iter(tones),
    };
    let voice = match spoken {
        Ok(()) => Finding::fine("voice", "a reply was spoken"),
        // Only the program is named, since its arguments may hold a token.
        Err(fault) => Finding::fault(
            "voice",
            format!("`{}`: {fault}", command[0]),
            format!("Install that program, or mend `audio.{key}`."),
        ),
    };
    tones.into_iter().chain([voice]).collect()
}
