//! Pitch by Boersma's autocorrelation method (1993), with Praat's default costs.
//!
//! Each frame has a few *candidates*: the peaks of its autocorrelation, and "unvoiced". A Viterbi search then picks one
//! for each frame, with costs for jumps in pitch and for changes of voicing.

use crate::audio::RATE;

const LOWEST_HZ: f32 = 75.0;
const HIGHEST_HZ: f32 = 600.0;
/// The longest period that is looked for, in samples, and one more on either side.
pub const LAGS: usize = (RATE as f32 / LOWEST_HZ) as usize + 2;
/// The most candidates of one frame. Index 0 is "unvoiced".
const MAX_CANDIDATES: usize = 8;
const VOICING_THRESHOLD: f32 = 0.45;
/// A frame whose peak is this share of the utterance's is silence.
const SILENCE_THRESHOLD: f32 = 0.03;
/// The cost of each octave below the highest pitch, so that a period wins over its multiples.
const OCTAVE_COST: f32 = 0.01;
const OCTAVE_JUMP_COST: f32 = 0.35;
const VOICING_CHANGE_COST: f32 = 0.14;

/// One pitch that a frame could have.
#[derive(Debug, Clone, Copy, Default)]
pub struct Candidate {
    /// log2 of the frequency in Hz.
    pub octaves: f32,
    /// The normalised autocorrelation at that period.
    pub correlation: f32,
}

impl Candidate {
    fn strength(self) -> f32 {
        self.correlation - OCTAVE_COST * (HIGHEST_HZ.log2() - self.octaves)
    }
}

/// The periods that one frame could have.
#[derive(Debug, Clone, Default)]
pub struct Candidates {
    voiced: heapless::Vec<Candidate, { MAX_CANDIDATES - 1 }>,
    /// The frame's largest sample.
    peak: f32,
    /// For each candidate, the index of its best predecessor in the frame before.
    backpointers: [u8; MAX_CANDIDATES],
}

impl Candidates {
    /// `correlation` is normalised, and corrected for the window.
    pub fn new(correlation: &[f32; LAGS], peak: f32) -> Self {
        let mut voiced = heapless::Vec::<Candidate, { MAX_CANDIDATES - 1 }>::new();
        for lag in (RATE as f32 / HIGHEST_HZ) as usize..LAGS - 1 {
            let [before, at, after] = [correlation[lag - 1], correlation[lag], correlation[lag + 1]];
            if at <= 0.5 * VOICING_THRESHOLD || at <= before || at < after {
                continue;
            }
            // Parabolic interpolation finds the peak between the lags.
            let shift = 0.5 * (after - before) / (2.0 * at - before - after);
            let top = at + 0.25 * (after - before) * shift;
            // The window's correction can lift a value over 1, which is no better than as far under it.
            let candidate =
                Candidate { octaves: (RATE as f32 / (lag as f32 + shift)).log2(), correlation: top.min(top.recip()) };
            if voiced.push(candidate).is_err()
                && let Some(weakest) = voiced.iter_mut().min_by(|a, b| a.strength().total_cmp(&b.strength()))
                && weakest.strength() < candidate.strength()
            {
                *weakest = candidate;
            }
        }
        Self { voiced, peak, backpointers: [0; MAX_CANDIDATES] }
    }

    /// The strongest period, whatever the neighbouring frames say.
    pub fn likeliest_hertz(&self) -> Option<f32> {
        self.voiced
            .iter()
            .max_by(|a, b| a.strength().total_cmp(&b.strength()))
            .map(|candidate| candidate.octaves.exp2())
    }

    /// `None` for "unvoiced".
    fn candidate(&self, index: usize) -> Option<Candidate> {
        self.voiced.get(index.checked_sub(1)?).copied()
    }
}

/// Finds the best path through all frames, and hands `take` each frame's index and candidate (`None` for unvoiced),
/// from the last frame back.
pub fn best_path(frames: &mut [Candidates], mut take: impl FnMut(usize, Option<Candidate>)) {
    let loudest = frames.iter().map(|frame| frame.peak).fold(1e-9, f32::max);
    let (mut scores, mut before) = ([0.0; MAX_CANDIDATES], Candidates::default());
    for frame in frames.iter_mut() {
        let unvoiced =
            VOICING_THRESHOLD + (2.0 - frame.peak / loudest * (1.0 + VOICING_THRESHOLD) / SILENCE_THRESHOLD).max(0.0);
        let mut next = [f32::MIN; MAX_CANDIDATES];
        for (index, score) in next.iter_mut().enumerate().take(frame.voiced.len() + 1) {
            let candidate = frame.candidate(index);
            let arrival = |from: usize| match (before.candidate(from), candidate) {
                (None, None) => scores[from],
                (Some(a), Some(b)) => scores[from] - OCTAVE_JUMP_COST * (a.octaves - b.octaves).abs(),
                _ => scores[from] - VOICING_CHANGE_COST,
            };
            let from = (0..=before.voiced.len()).max_by(|a, b| arrival(*a).total_cmp(&arrival(*b))).unwrap_or(0);
            frame.backpointers[index] = from as u8;
            *score = arrival(from) + candidate.map_or(unvoiced, Candidate::strength);
        }
        scores = next;
        before = frame.clone();
    }
    let mut index = (0..MAX_CANDIDATES).max_by(|a, b| scores[*a].total_cmp(&scores[*b])).unwrap_or(0);
    for (at, frame) in frames.iter().enumerate().rev() {
        take(at, frame.candidate(index));
        index = frame.backpointers[index].into();
    }
}
