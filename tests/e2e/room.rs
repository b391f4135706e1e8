//! A room in which the unit's own sound comes back to its microphone, louder than whoever speaks.

use std::f64::consts::PI;
use std::sync::Arc;

use realfft::RealFftPlanner;
use sayso::audio::{FRAME, RATE};
use sayso::feedback::{Canceller, Playing, Tone};
use sayso::listener::{Heard, Player};
use sayso::schedule::{Change, Clock, Due, Schedule, Sort, Stage, Task};

/// The RMS level of the voice at the microphone; and of our own sound, which is 10 dB more.
const VOICE: f32 = 0.03;
const OWN: f32 = VOICE * 3.162;
/// The peak of the microphone's own noise.
const HISS: f32 = 0.0005;
/// A small loudspeaker compresses its peaks by `tanh`. This drive gives a tone 3% of harmonic distortion.
const DRIVE: f32 = 0.65;
/// The most by which the clocks of the speaker and the microphone differ.
const DRIFT: f64 = 60e-6;
/// Samples for which the unit goes on cancelling after its speech.
const AFTER_SPEECH: usize = RATE * 35 / 100;

/// What the unit is playing.
pub enum Own<'a> {
    Alarm,
    /// Its words, and their sound.
    Reply(&'a str, &'a [f32]),
}

pub struct Room {
    /// Its impulse response.
    pub response: Vec<f32>,
    pub random: fastrand::Rng,
}

/// Scales a sound so that its frames within 20 dB of the loudest have this RMS level.
fn at_level(sound: Vec<f32>, level: f32) -> Vec<f32> {
    let power = |frame: &[f32]| frame.iter().map(|sample| sample * sample).sum::<f32>() / FRAME as f32;
    let mut powers: Vec<f32> = sound.chunks(FRAME).map(power).collect();
    let loudest = powers.iter().copied().fold(1e-12, f32::max);
    powers.retain(|power| *power >= loudest / 100.0);
    let gain = level / (powers.iter().sum::<f32>() / powers.len() as f32).max(1e-12).sqrt();
    sound.into_iter().map(|sample| sample * gain).collect()
}

/// The sound at a position that lies between its samples, by a Lanczos window.
fn between(sound: &[f32], position: f64) -> f32 {
    const REACH: usize = 16;
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    let weight = |at: usize| (sinc(position - at as f64) * sinc((position - at as f64) / REACH as f64)) as f32;
    let near = (position as usize + 1).saturating_sub(REACH)..(position as usize + REACH).min(sound.len());
    near.map(|at| sound[at] * weight(at)).sum()
}

impl Room {
    /// One with a reverberation time of 0.4 s, whose echo is 5 dB under the direct sound.
    pub fn made_up() -> Self {
        let (mut random, length) = (fastrand::Rng::with_seed(1), RATE * 4 / 10);
        let tail = (1..length).map(|at| 0.09 * (random.f32() - 0.5) * 1e-3f32.powf(at as f32 / length as f32));
        Self { response: [1.0].into_iter().chain(tail).collect(), random }
    }

    fn echo(&self, sound: &[f32]) -> Vec<f32> {
        let (length, mut planner) = (sound.len() + self.response.len(), RealFftPlanner::<f32>::new());
        let size = length.next_power_of_two();
        let [mut product, room] = [sound, &self.response].map(|samples| {
            let (fft, mut padded) = (planner.plan_fft_forward(size), samples.to_vec());
            let mut spectrum = fft.make_output_vec();
            padded.resize(size, 0.0);
            fft.process(&mut padded, &mut spectrum).expect("buffers of the plan's size");
            spectrum
        });
        product.iter_mut().zip(room).for_each(|(own, room)| *own *= room);
        let mut echoed = vec![0.0; size];
        planner.plan_fft_inverse(size).process(&mut product, &mut echoed).expect("a real signal's spectrum");
        echoed[..length].to_vec()
    }

    /// What the listener makes of `voice`, which begins between 1 and 4 s into the unit's own sound.
    pub fn hear(&mut self, player: &mut Player, own: &Own, voice: &[f32]) -> Vec<Heard> {
        player.listener.reset(None);
        let mut schedule = Schedule::default();
        let (played, playing) = match own {
            Own::Alarm => {
                let alarm = Change::Add(Task::ringing(Sort::Alarm, None), Due::After(0.0));
                schedule = schedule.changed(&[alarm], &Clock::default().now()).expect("room for one");
                schedule.entry_mut(1).expect("the first entry").stage = Stage::Ringing;
                (Tone::Ring.samples().repeat(6), Playing::Ring)
            }
            Own::Reply(words, sound) => {
                player.listener.dialogue().lock().expect_echo(words);
                (sound.to_vec(), Playing::Speech((*sound).into()))
            }
        };
        player.listener.dialogue().lock().decider.schedule = Arc::new(schedule);

        // The sound system delays what is played by 40 to 200 ms. The microphone runs for a second before that.
        let (delay, start) = (self.random.usize(RATE / 25..RATE / 5), self.random.usize(RATE..4 * RATE));
        let peak = played.iter().fold(f32::MIN_POSITIVE, |peak, sample| sample.abs().max(peak));
        let pace = 1.0 + DRIFT * (2.0 * self.random.f64() - 1.0);
        let bent: Vec<f32> =
            (0..played.len()).map(|at| (between(&played, at as f64 * pace) / peak * DRIVE).tanh()).collect();
        let length = 3 * RATE + played.len().max(start + voice.len());
        let mut microphone: Vec<f32> = (0..length).map(|_| HISS * (2.0 * self.random.f32() - 1.0)).collect();
        for (sound, level, from) in [(&bent[..], OWN, delay), (voice, VOICE, start)] {
            let heard = at_level(self.echo(sound), level);
            microphone[RATE + from..].iter_mut().zip(heard).for_each(|(sum, sample)| *sum += sample);
        }

        let (mut canceller, mut heard) = (Canceller::default(), Vec::new());
        for (index, frame) in microphone.chunks(FRAME).enumerate() {
            let is_playing = (RATE..RATE + played.len() + AFTER_SPEECH).contains(&(index * FRAME));
            let playing = if is_playing { &playing } else { &Playing::Nothing };
            player.listener.set_speaking(matches!(playing, Playing::Speech(_)));
            heard.extend(player.push(&canceller.clean(frame, playing), &Arc::default()));
        }
        heard
    }
}

/// Whether the unit would fall silent, and do nothing else.
pub fn is_hushed(heard: &[Heard]) -> bool {
    matches!(heard.iter().find(|one| is_obeyed(one)), Some(Heard::Addressed { report, .. }) if report.hushes)
}

/// Whether it is a call or a result.
pub fn is_obeyed(heard: &Heard) -> bool {
    matches!(heard, Heard::Called | Heard::Addressed { .. })
}
