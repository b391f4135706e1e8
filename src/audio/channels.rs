//! Chooses the channel to listen to.
//!
//! It picks the channel with the best signal-to-noise ratio. Averaging the channels would drown speech that is on one
//! channel of six, and cancel it between microphones of opposite phase. A *loopback* channel carries what the device
//! itself plays, as the reference for an echo canceller. It would win whenever music plays, so it is skipped.

/// The time constant of a channel's running mean power, in seconds.
const LOUDNESS_SECONDS: f32 = 1.0;
/// A channel's noise floor rises by this factor in a second (6 dB), until quieter sound comes.
const FLOOR_RISE: f32 = 4.0;
/// The lowest noise floor, as a mean square: the quantisation noise of 16-bit samples.
const MIN_FLOOR: f32 = 1e-10;
/// A channel's score is its signal-to-noise ratio times its loudness to this power. Of two channels with the same
/// ratio, the louder is nearer the speaker.
const LOUDNESS_EXPONENT: f32 = 0.25;
/// A microphone always has some noise. So a channel that is exactly zero for this long, while another is not, is taken
/// for a loopback.
const SILENT_SECONDS: f32 = 1.0;
/// Arrays put their loopback last: one channel, or a stereo pair.
const TRAILING_LOOPBACKS: usize = 2;

#[derive(Clone, Default)]
struct Channel {
    /// The running mean square of its samples.
    loudness: f32,
    /// The noise floor: the mean square of its quietest recent block. `None` while it has been all zero.
    floor: Option<f32>,
    /// Seconds for which it has been zero while another was not.
    silent_seconds: f32,
    is_loopback: bool,
}

/// Follows the level of each channel, and picks the best one for each block of samples.
pub struct ChannelPicker {
    rate: usize,
    channels: Vec<Channel>,
    current: usize,
    /// Whether the source is a capture device, which may have loopback channels.
    is_live: bool,
}

impl ChannelPicker {
    /// For a recording, where any channel may hold the speech.
    pub fn new(rate: usize, channels: usize) -> Self {
        Self { rate, channels: vec![Channel::default(); channels], current: 0, is_live: false }
    }

    /// Marks the source as a capture device, whose loopback channels must not be picked.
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
        if count > 1 {
            self.measure(interleaved);
        }
        let better = |best, next| if self.rank(next) > self.rank(best) { next } else { best };
        self.current = (0..count).fold(self.current, better);
        channel_samples(interleaved, self.current, count)
    }

    /// Updates each channel's loudness, noise floor and loopback flag.
    fn measure(&mut self, interleaved: &[f32]) {
        let count = self.channels.len();
        let frames = (interleaved.len() / count) as f32;
        let seconds = frames / self.rate as f32;
        let has_sound = interleaved.iter().any(|&sample| sample != 0.0);
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let energy: f32 = channel_samples(interleaved, index, count).map(|sample| sample.powi(2)).sum();
            if energy > 0.0 {
                let power = (energy / frames).max(MIN_FLOOR);
                channel.floor = Some(channel.floor.map_or(power, |floor| power.min(floor * FLOOR_RISE.powf(seconds))));
            }
            channel.loudness =
                channel.loudness * (-seconds / LOUDNESS_SECONDS).exp() + energy / (self.rate as f32 * LOUDNESS_SECONDS);
            channel.silent_seconds = if has_sound && energy == 0.0 { channel.silent_seconds + seconds } else { 0.0 };
            channel.is_loopback |= self.is_live && channel.silent_seconds >= SILENT_SECONDS;
        }
    }

    /// Orders the channels: any microphone above any loopback, and then by score.
    fn rank(&self, index: usize) -> (bool, f32) {
        let Channel { is_loopback, loudness, floor, .. } = self.channels[index];
        let score = floor.map_or(0.0, |floor| (loudness / floor).max(1.0) * loudness.powf(LOUDNESS_EXPONENT));
        // Switching makes a click, so another channel must beat the current one by 3 dB.
        (!is_loopback, if index == self.current { 2.0 * score } else { score })
    }
}

/// The samples of one channel out of `count`.
fn channel_samples(interleaved: &[f32], channel: usize, count: usize) -> impl Iterator<Item = f32> {
    interleaved.iter().skip(channel).step_by(count).map(|&sample| sanitise(sample))
}

/// Float formats can hold anything, and one NaN would spread through every later stage.
fn sanitise(sample: f32) -> f32 {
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
