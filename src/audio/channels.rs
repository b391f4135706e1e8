//! Chooses the channel to listen to.
//!
//! It follows the one whose sound stands furthest over its own noise floor. A mean would drown speech that is on one
//! channel of six, and cancel it between microphones of opposite phase. A *loopback* channel carries what the device
//! itself plays, as the reference for an echo canceller. It would be the best whenever music plays, so it is passed
//! over.

/// How much of a channel's loudness is forgotten in one second, as a time constant.
const LOUDNESS_SECONDS: f32 = 1.0;
/// A channel's noise floor rises by this factor in a second (6 dB), until quieter sound comes.
const FLOOR_RISE: f32 = 4.0;
/// No floor is under that of 16-bit samples.
const LEAST_FLOOR: f32 = 1e-10;
/// The power of a channel's loudness in its merit. Of two that are equally clear, the louder is nearer the speaker.
const LOUDNESS_WEIGHT: f32 = 0.25;
/// A microphone always has some noise. A channel that is exactly zero for this long, while another is not, has none.
const SILENT_SECONDS: f32 = 1.0;
/// Arrays put their loopback last: one channel, or a stereo pair.
const TRAILING_LOOPBACKS: usize = 2;

#[derive(Clone, Default)]
struct Channel {
    /// Its mean square lately, and that of its quietest recent sound.
    loudness: f32,
    floor: Option<f32>,
    /// Seconds for which it has been zero while another was not.
    silent: f32,
    is_loopback: bool,
}

pub struct ChannelPicker {
    rate: usize,
    channels: Vec<Channel>,
    current: usize,
    is_live: bool,
}

impl ChannelPicker {
    /// For a recording, where any channel may hold the speech.
    pub fn new(rate: usize, channels: usize) -> Self {
        Self { rate, channels: vec![Channel::default(); channels], current: 0, is_live: false }
    }

    /// For a capture device.
    pub fn avoid_loopback(&mut self) {
        self.is_live = true;
        if self.channels.len() > TRAILING_LOOPBACKS {
            self.channels.iter_mut().rev().take(TRAILING_LOOPBACKS).for_each(|channel| channel.is_loopback = true);
        }
    }

    pub fn channels(&self) -> usize {
        self.channels.len()
    }

    /// The index of the channel that was last picked.
    pub fn best(&self) -> usize {
        self.current
    }

    /// The best channel's samples, out of whole frames.
    pub fn pick<'a>(&mut self, interleaved: &'a [f32]) -> impl Iterator<Item = f32> + use<'a> {
        let count = self.channels.len();
        let samples = move |channel| interleaved.iter().skip(channel).step_by(count).map(|&sample| tame(sample));
        let seconds = (interleaved.len() / count) as f32 / self.rate as f32;
        let has_sound = interleaved.iter().any(|&sample| sample != 0.0);
        for (index, channel) in self.channels.iter_mut().enumerate().filter(|_| count > 1) {
            let energy: f32 = samples(index).map(|sample| sample.powi(2)).sum();
            if energy > 0.0 {
                let power = (energy / (interleaved.len() / count) as f32).max(LEAST_FLOOR);
                channel.floor = Some(channel.floor.map_or(power, |floor| power.min(floor * FLOOR_RISE.powf(seconds))));
            }
            channel.loudness =
                channel.loudness * (-seconds / LOUDNESS_SECONDS).exp() + energy / (self.rate as f32 * LOUDNESS_SECONDS);
            channel.silent = if has_sound && energy == 0.0 { channel.silent + seconds } else { 0.0 };
            channel.is_loopback |= self.is_live && channel.silent >= SILENT_SECONDS;
        }
        // A change clicks, so it takes a lead of 3 dB.
        let merit = |index: usize| {
            let Channel { is_loopback, loudness, floor, .. } = self.channels[index];
            let merit = floor.map_or(0.0, |floor| (loudness / floor).max(1.0) * loudness.powf(LOUDNESS_WEIGHT));
            (!is_loopback, if index == self.current { 2.0 * merit } else { merit })
        };
        self.current = (0..count).fold(self.current, |best, next| if merit(next) > merit(best) { next } else { best });
        samples(self.current)
    }
}

/// Float formats can hold anything, and one NaN would spread through every later stage.
fn tame(sample: f32) -> f32 {
    if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The level of the channel that a device ends on, after each of these levels has lasted two seconds.
    fn chosen<const N: usize>(levels: &[[f32; N]]) -> f32 {
        let mut picker = ChannelPicker::new(100, N);
        picker.avoid_loopback();
        let blocks = levels.iter().flat_map(|frame| vec![frame.repeat(10); 20]);
        blocks.fold(0.0, |_, block| picker.pick(&block).next().unwrap())
    }

    #[test]
    fn clear_speech_is_chosen_over_a_louder_channel_of_steady_noise() {
        assert_eq!(chosen(&[[0.3, 0.001], [0.31, 0.05]]), 0.05);
    }

    #[test]
    fn the_loudest_microphone_is_chosen_and_never_a_loopback() {
        assert_eq!(chosen(&[[0.01, 0.2]]), 0.2);
        assert_eq!(chosen(&[[0.0, 0.0], [0.01, 0.2]]), 0.2, "after a mute");
        assert_eq!(chosen(&[[0.0, 0.01], [0.9, 0.2]]), 0.2, "music begins");
        assert_eq!(chosen(&[[0.01, 0.01, 0.2, 0.01, 0.01, 0.9]]), 0.2, "music plays from the start");
        assert_eq!(chosen(&[[0.0, 0.0, 0.0, 0.2]]), 0.2, "only the last input is wired");
    }
}
