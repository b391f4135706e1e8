//! The voice activity detector: how likely each frame is to hold speech, from a small recurrent network (a GRU).
//!
//! Its inputs are the shape of the spectrum in 60 bands, the change in level since the last frame, and the level
//! against the recent peak. None depends on the gain. A *level* here is the natural log of a power.
//! `models/activity.md` is the model card.

use std::sync::LazyLock;

use realfft::num_complex::Complex;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Sigmoid, Tanh};

use super::{FRAME, HannFft};
use crate::nn::weights::Weights;

const WINDOW: usize = 2 * FRAME;
/// The lowest FFT bin that is used. A bin is 31 Hz wide.
const FIRST_BIN: usize = 2;
/// The edges of the wide bands, in bins. Below the first, each bin is a band of its own, so that harmonics show.
const EDGES: [usize; 21] =
    [42, 44, 47, 50, 54, 58, 63, 69, 76, 84, 93, 103, 114, 126, 139, 153, 168, 184, 201, 219, 240];
const SINGLE_BIN_BANDS: usize = EDGES[0] - FIRST_BIN;
const BANDS: usize = SINGLE_BIN_BANDS + EDGES.len() - 1;
const HIDDEN: usize = 40;

/// Added to a frame's power, so that silence has a logarithm.
const POWER_FLOOR: f32 = 1e-10;
/// Added to each band's share of that power, for the same reason.
const BAND_FLOOR: f32 = 1e-6;
/// The change in level from one frame to the next is clamped to this.
const MAX_CHANGE: f32 = 3.0;
/// How much the recent peak level falls in each frame.
const PEAK_DECAY: f32 = 0.005;
/// The distance of a level under that peak is clamped to this.
const MAX_UNDER_PEAK: f32 = 12.0;
/// Brings the inputs to about -1 to 1.
const SCALE: f32 = 0.25;

/// The network was trained on a few seconds at a time, and grows slow to notice speech after a longer quiet. So its
/// state is saved after this many quiet frames in a row, and restored at [`RESTORE_STATE_AT`].
const SAVE_STATE_AT: usize = 120;
const RESTORE_STATE_AT: usize = 200;

/// A fully connected layer: a row of weights for each input, and then a row of biases.
struct Layer<const OUTPUTS: usize>(Vec<[f32; OUTPUTS]>);

impl<const OUTPUTS: usize> Layer<OUTPUTS> {
    fn load(weights: &Weights, name: &str) -> Self {
        Self(weights.get(name).as_chunks().0.to_vec())
    }

    #[inline(always)]
    fn apply(&self, inputs: &[f32]) -> [f32; OUTPUTS] {
        let mut sums = self.0[inputs.len()];
        for (row, input) in self.0.iter().zip(inputs) {
            sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight * input);
        }
        sums
    }
}

struct Model {
    /// Planned once, and cloned for each stream.
    fft: HannFft<WINDOW>,
    embed: Layer<HIDDEN>,
    /// Each gives the reset gate, the update gate and the candidate.
    input: Layer<{ 3 * HIDDEN }>,
    state: Layer<{ 3 * HIDDEN }>,
    head: Layer<1>,
}

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let weights = Weights::new(include_bytes!("../../models/activity.safetensors"));
    Model {
        fft: HannFft::default(),
        embed: Layer::load(&weights, "embed"),
        input: Layer::load(&weights, "input"),
        state: Layer::load(&weights, "state"),
        head: Layer::load(&weights, "head"),
    }
});

/// What the detector keeps of one stream.
pub struct Voicing {
    last_frame: [f32; FRAME],
    /// The last frame's level, and the recent peak.
    levels: Option<(f32, f32)>,
    state: [f32; HIDDEN],
    quiet_frames: usize,
    quiet_state: [f32; HIDDEN],
    fft: HannFft<WINDOW>,
}

impl Default for Voicing {
    fn default() -> Self {
        Self {
            last_frame: [0.0; FRAME],
            levels: None,
            state: [0.0; HIDDEN],
            quiet_frames: 0,
            quiet_state: [0.0; HIDDEN],
            fft: MODEL.fft.clone(),
        }
    }
}

impl Voicing {
    /// Takes the next frame, and returns the probability that it holds speech.
    pub fn push(&mut self, frame: &[f32; FRAME]) -> f32 {
        let inputs = self.features(frame);
        let probability = Step { inputs: &inputs, state: &mut self.state }.dispatch();
        self.quiet_frames = if probability < 0.5 { self.quiet_frames + 1 } else { 0 };
        if self.quiet_frames == SAVE_STATE_AT {
            self.quiet_state = self.state;
        } else if self.quiet_frames == RESTORE_STATE_AT {
            self.state = self.quiet_state;
            self.quiet_frames = SAVE_STATE_AT;
        }
        probability
    }

    /// The network's inputs for the next frame.
    fn features(&mut self, frame: &[f32; FRAME]) -> [f32; BANDS + 2] {
        let bands = self.band_power(frame);
        let power = bands.iter().sum::<f32>() + POWER_FLOOR;
        let shape = bands.map(|band| (band / power + BAND_FLOOR).ln());
        let level = power.ln();
        let (last, peak) = self.levels.unwrap_or((level, level));
        let peak = level.max(peak - PEAK_DECAY);
        self.levels = Some((level, peak));

        let mean = shape.iter().sum::<f32>() / BANDS as f32;
        let mut inputs = [0.0; BANDS + 2];
        inputs.iter_mut().zip(shape).for_each(|(input, band)| *input = SCALE * (band - mean));
        inputs[BANDS] = (level - last).clamp(-MAX_CHANGE, MAX_CHANGE);
        inputs[BANDS + 1] = SCALE * (level - peak).max(-MAX_UNDER_PEAK);
        inputs
    }

    /// The power in each band, over the last frame and this one.
    fn band_power(&mut self, frame: &[f32; FRAME]) -> [f32; BANDS] {
        let mut window = [std::mem::replace(&mut self.last_frame, *frame), *frame];
        let mut spectrum = [Complex::default(); FRAME + 1];
        self.fft.transform(window.as_flattened_mut(), &mut spectrum);
        std::array::from_fn(|band| match band.checked_sub(SINGLE_BIN_BANDS) {
            None => spectrum[FIRST_BIN + band].norm_sqr(),
            Some(wide) => spectrum[EDGES[wide]..EDGES[wide + 1]].iter().map(Complex::norm_sqr).sum(),
        })
    }
}

/// One step of the network. Its output is the probability of speech.
struct Step<'a> {
    inputs: &'a [f32],
    state: &'a mut [f32; HIDDEN],
}

impl SimdOp for Step<'_> {
    type Output = f32;

    // Inlined into each instruction set's entry point, where the compiler vectorises it.
    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> f32 {
        let model = &*MODEL;
        let mut sums = model.input.apply(&model.embed.apply(self.inputs).map(|unit| unit.max(0.0)));
        let recurrent = model.state.apply(self.state);
        let (gates, candidates) = sums.split_at_mut(2 * HIDDEN);
        gates.iter_mut().zip(recurrent).for_each(|(gate, recurrent)| *gate += recurrent);
        Sigmoid {}.map_mut(gates);
        for ((candidate, reset), recurrent) in candidates.iter_mut().zip(&*gates).zip(&recurrent[2 * HIDDEN..]) {
            *candidate += reset * recurrent;
        }
        Tanh {}.map_mut(candidates);
        for ((state, candidate), update) in self.state.iter_mut().zip(candidates).zip(&gates[HIDDEN..]) {
            *state = *candidate + update * (*state - *candidate);
        }
        Sigmoid {}.scalar_eval(model.head.apply(self.state)[0])
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::audio::recordings;

    fn scores(sound: impl Iterator<Item = f32>) -> Vec<f32> {
        let (sound, mut voicing) = (sound.collect::<Vec<_>>(), Voicing::default());
        sound.as_chunks().0.iter().map(|frame| voicing.push(frame)).collect()
    }

    #[test]
    fn speech_scores_high_and_the_same_at_any_gain() {
        let talk = recordings::talk();
        let [loud, faint] = [1.0, 0.03].map(|gain| scores(talk.iter().map(|sample| sample * gain)));
        assert!(loud.iter().filter(|score| **score > 0.9).count() > loud.len() / 2);
        let difference = loud.iter().zip(faint).map(|(loud, faint)| (loud - faint).abs()).sum::<f32>();
        assert!(difference < 0.01 * loud.len() as f32, "{difference}");
    }

    #[test]
    fn speech_is_noticed_as_soon_after_minutes_of_quiet_as_after_seconds() {
        let (command, mut random) = (recordings::commands().next().unwrap(), fastrand::Rng::with_seed(1));
        let [soon, late] = [190, 10_000].map(|frames| {
            let sound = std::iter::repeat_n(0.0, frames * FRAME).chain(command.iter().copied());
            let scores = scores(sound.map(|sample| sample + 0.003 * (random.f32() - 0.5)));
            scores[frames..].iter().position(|score| *score > 0.5).unwrap()
        });
        assert!(late <= soon + 2, "{soon} {late}");
    }

    #[test]
    fn silence_hiss_hum_and_knocks_are_not_speech() {
        let mut random = fastrand::Rng::with_seed(1);
        let hiss: Vec<f32> = (0..5 * 16_000).map(|_| random.f32() - 0.5).collect();
        let hum =
            |at: usize| [1.0, 3.0, 5.0].map(|n| (TAU * 50.0 * n * at as f32 / 16e3).sin() / n).iter().sum::<f32>();
        let knock = |at: usize| (-((at % 9000) as f32) / 300.0).exp() + 0.002;
        let sounds: [(&str, &dyn Fn(usize) -> f32); 4] = [
            ("silence", &|_| 0.0),
            ("hiss", &|at| hiss[at]),
            ("hum", &|at| 0.2 * hum(at) + 0.001 * hiss[at]),
            ("knocks", &|at| knock(at) * hiss[at]),
        ];
        for (name, sound) in sounds {
            // A stream's first moments could be the middle of a word.
            let most = scores((0..hiss.len()).map(sound)).into_iter().skip(30).fold(0.0, f32::max);
            assert!(most < 0.5, "{name}: {most}");
        }
    }
}
