//! Statistics of a whole utterance: of its prosody, and of what the streaming model makes of its voice.

use crate::prosody::{CEPSTRA, FRAME_RATE, Frame, count_nuclei, mean_and_spread, quantiles};

const PROSODIC: usize = 56 + 2 * CEPSTRA;
pub const FEATURES: usize = PROSODIC + 2 * WIDTH;
/// Frames this far below the loud ones are pauses, in dB.
pub(crate) const SPEECH_RANGE: f32 = 25.0;
/// Fewer voiced frames say nothing of a mood.
const MIN_VOICED: usize = 15;

/// The width of the streaming model that the listener runs.
const WIDTH: usize = 384;

/// What the streaming model's second layer makes of one frame.
pub type Embedding = [f32; WIDTH];

/// The means of an utterance's embeddings, and then their standard deviations.
#[derive(Debug, Clone)]
pub struct Timbre([f32; 2 * WIDTH]);

impl Timbre {
    /// All zero for no frames.
    pub fn of<'a>(frames: impl Iterator<Item = &'a Embedding>) -> Self {
        let (mut moments, mut count) = ([0.0; 2 * WIDTH], 0.0_f32);
        let (means, spreads) = moments.split_at_mut(WIDTH);
        for frame in frames {
            count += 1.0;
            // Welford's update.
            for ((mean, squares), value) in means.iter_mut().zip(&mut *spreads).zip(frame) {
                let change = value - *mean;
                *mean += change / count;
                *squares += change * (value - *mean);
            }
        }
        spreads.iter_mut().for_each(|squares| *squares = (*squares / count.max(1.0)).max(0.0).sqrt());
        Self(moments)
    }
}

pub type Features = [f32; FEATURES];

/// `None` if there is too little voice.
pub fn extract(frames: &[Frame], timbre: &Timbre) -> Option<Features> {
    let prosodic = prosodic(frames).filter(|_| timbre.0.iter().any(|value| *value != 0.0))?;
    Some(std::array::from_fn(|at| prosodic.get(at).copied().unwrap_or_else(|| timbre.0[at - PROSODIC])))
}

/// The paper's five (energy, syllable duration, and the mean, peak and range of F0) are among them.
fn prosodic(frames: &[Frame]) -> Option<[f32; PROSODIC]> {
    let [loud] = quantiles(frames.iter().filter(|frame| frame.pitch.is_some()).map(|frame| frame.energy), [0.95]);
    let [floor] = quantiles(frames.iter().map(|frame| frame.energy), [0.1]);
    let is_voiced = |frame: &Frame| frame.pitch.is_some() && frame.energy > loud - SPEECH_RANGE;
    let frames = &frames[frames.iter().position(is_voiced)?..=frames.iter().rposition(is_voiced)?];
    let voiced = || frames.iter().filter(|frame| is_voiced(frame));
    let voiced_count = Some(voiced().count()).filter(|count| *count >= MIN_VOICED)? as f32;
    let strong = || voiced().filter(|frame| frame.energy > loud - 6.0);
    let level = |frame: &Frame| (frame.energy - loud).max(-SPEECH_RANGE);
    let seconds = frames.len() as f32 / FRAME_RATE;
    // Larger jumps are octave errors.
    let glides =
        || frames.windows(2).filter_map(|pair| Some(pair[1].pitch? - pair[0].pitch?)).filter(|step| step.abs() < 3.0);
    let tremors = frames
        .windows(3)
        .filter_map(|three| Some((three[0].pitch? - 2.0 * three[1].pitch? + three[2].pitch?).abs().min(2.0)));
    let swells = || frames.windows(3).map(|three| level(&three[2]) - level(&three[0]));
    let runs = frames.windows(2).filter(|pair| !is_voiced(&pair[0]) && is_voiced(&pair[1])).count() as f32 + 1.0;
    let third = |at: usize| &frames[at * frames.len() / 3..(at + 1) * frames.len() / 3];
    let mean_of = |frames: &[Frame], of: fn(&Frame) -> f32| {
        mean_and_spread(frames.iter().filter(|frame| is_voiced(frame)).map(of)).0
    };
    let drift = |of| {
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
        drift(|frame| frame.pitch.unwrap_or(0.0)),
        drift(|frame| frame.energy),
    ]);
    all.extend(quantiles(voiced().map(level), [0.2, 0.5]));
    all.extend([
        voiced_count / frames.len() as f32,
        (voiced_count / runs).ln(),
        (seconds / count_nuclei(frames).max(1) as f32).ln(),
    ]);
    all.extend([frames.iter().filter(|frame| level(frame) <= -SPEECH_RANGE).count() as f32 / frames.len() as f32]);
    all.extend([
        mean_and_spread(glides().filter(|step| *step > 0.0)).0,
        mean_and_spread(glides().filter(|step| *step < 0.0)).0,
    ]);
    all.extend([
        mean_and_spread(swells().filter(|step| *step > 0.0)).0,
        mean_and_spread(swells().filter(|step| *step < 0.0)).0,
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
        mean_and_spread(tremors),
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
