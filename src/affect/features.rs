//! The features of a whole utterance: statistics of its prosody, followed by its [`Timbre`].

use super::timbre::{Timbre, WIDTH};
use crate::prosody::{CEPSTRA, FRAME_RATE, Frame, count_nuclei, mean_and_spread, quantiles};

/// The number of prosodic features.
const PROSODIC: usize = 56 + 2 * CEPSTRA;
pub const FEATURES: usize = PROSODIC + 2 * WIDTH;
/// Frames this far below the loud ones are pauses, in dB.
pub(crate) const SPEECH_RANGE: f32 = 25.0;
/// Fewer voiced frames say nothing of a mood.
const MIN_VOICED: usize = 15;

pub type Features = [f32; FEATURES];

/// The features of an utterance. `None` if it has too little voice, or no timbre.
pub fn extract(frames: &[Frame], timbre: &Timbre) -> Option<Features> {
    let prosodic = prosodic(frames).filter(|_| timbre.0.iter().any(|value| *value != 0.0))?;
    Some(std::array::from_fn(|at| prosodic.get(at).copied().unwrap_or_else(|| timbre.0[at - PROSODIC])))
}

/// The prosodic features. The paper's five (energy, syllable duration, and the mean, peak and range of F0) are among
/// them. The trained model depends on their order.
fn prosodic(frames: &[Frame]) -> Option<[f32; PROSODIC]> {
    let [loud] = quantiles(frames.iter().filter(|frame| frame.pitch.is_some()).map(|frame| frame.energy), [0.95]);
    let [floor] = quantiles(frames.iter().map(|frame| frame.energy), [0.1]);
    let is_voiced = |frame: &Frame| frame.pitch.is_some() && frame.energy > loud - SPEECH_RANGE;
    let frames = &frames[frames.iter().position(is_voiced)?..=frames.iter().rposition(is_voiced)?];
    let voiced = || frames.iter().filter(|frame| is_voiced(frame));
    let voiced_count = voiced().count();
    if voiced_count < MIN_VOICED {
        return None;
    }
    let voiced_count = voiced_count as f32;
    let strong = || voiced().filter(|frame| frame.energy > loud - 6.0);
    let level = |frame: &Frame| (frame.energy - loud).max(-SPEECH_RANGE);
    let seconds = frames.len() as f32 / FRAME_RATE;
    // Larger jumps are octave errors.
    let pitch_steps =
        || frames.windows(2).filter_map(|pair| Some(pair[1].pitch? - pair[0].pitch?)).filter(|step| step.abs() < 3.0);
    let jitter = frames
        .windows(3)
        .filter_map(|three| Some((three[0].pitch? - 2.0 * three[1].pitch? + three[2].pitch?).abs().min(2.0)));
    let level_steps = || frames.windows(3).map(|three| level(&three[2]) - level(&three[0]));
    let runs = frames.windows(2).filter(|pair| !is_voiced(&pair[0]) && is_voiced(&pair[1])).count() as f32 + 1.0;
    let third = |at: usize| &frames[at * frames.len() / 3..(at + 1) * frames.len() / 3];
    let mean_of = |frames: &[Frame], of: fn(&Frame) -> f32| {
        mean_and_spread(frames.iter().filter(|frame| is_voiced(frame)).map(of)).0
    };
    // The mean over the last third of the utterance, less that over the first.
    let trend = |of| {
        if third(2).iter().any(is_voiced) && third(0).iter().any(is_voiced) {
            mean_of(third(2), of) - mean_of(third(0), of)
        } else {
            0.0
        }
    };

    let mut all = heapless::Vec::<f32, PROSODIC>::new();
    let pitches = quantiles(voiced().filter_map(|frame| frame.pitch), [0.2, 0.5, 0.8, 0.95]);
    all.extend(pitches);
    all.extend([
        pitches[2] - pitches[0],
        pitches[3] - pitches[1],
        trend(|frame| frame.pitch.unwrap_or(0.0)),
        trend(|frame| frame.energy),
    ]);
    all.extend(quantiles(voiced().map(level), [0.2, 0.5]));
    all.extend([
        voiced_count / frames.len() as f32,
        (voiced_count / runs).ln(),
        (seconds / count_nuclei(frames).max(1) as f32).ln(),
    ]);
    all.extend([frames.iter().filter(|frame| level(frame) <= -SPEECH_RANGE).count() as f32 / frames.len() as f32]);
    all.extend([
        mean_and_spread(pitch_steps().filter(|step| *step > 0.0)).0,
        mean_and_spread(pitch_steps().filter(|step| *step < 0.0)).0,
    ]);
    all.extend([
        mean_and_spread(level_steps().filter(|step| *step > 0.0)).0,
        mean_and_spread(level_steps().filter(|step| *step < 0.0)).0,
    ]);
    all.extend([(loud - floor).min(60.0)]);
    all.extend(quantiles(voiced().map(|frame| frame.effort), [0.2, 0.9]));
    all.extend(quantiles(voiced().map(|frame| frame.softness), [0.1, 0.8]));
    all.extend(quantiles(frames.iter().map(|frame| (frame.energy - loud).max(-40.0)), [0.1, 0.8, 1.0]));
    let unvoiced = || frames.iter().filter(|frame| frame.pitch.is_none());
    all.extend([
        mean_and_spread(unvoiced().map(|frame| frame.effort)).0,
        mean_and_spread(unvoiced().map(|frame| frame.flux)).0,
    ]);
    let noisiness = |frame: &Frame| (1.001 - frame.periodicity).ln();
    let summaries = [
        mean_and_spread(strong().filter_map(|frame| frame.pitch)),
        mean_and_spread(jitter),
        mean_and_spread(frames.iter().map(level)),
        mean_and_spread(voiced().map(noisiness)),
        mean_and_spread(strong().map(noisiness)),
        mean_and_spread(voiced().map(|frame| frame.effort)),
        mean_and_spread(strong().map(|frame| frame.effort)),
        mean_and_spread(voiced().map(|frame| frame.softness)),
        mean_and_spread(strong().map(|frame| frame.softness)),
        mean_and_spread(voiced().map(|frame| frame.flux)),
        mean_and_spread(strong().map(|frame| frame.flux)),
        mean_and_spread(voiced().map(|frame| frame.openness)),
        mean_and_spread(strong().map(|frame| frame.openness)),
        mean_and_spread(voiced().map(|frame| frame.crest)),
    ];
    let cepstra = (0..CEPSTRA).map(|n| mean_and_spread(voiced().map(|frame| frame.cepstrum[n])));
    all.extend(summaries.into_iter().chain(cepstra).flat_map(<[f32; 2]>::from));
    Some(all.into_array().expect("PROSODIC counts them all"))
}
