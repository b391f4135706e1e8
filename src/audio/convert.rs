//! Interleaved samples of any rate and channel count to 16 kHz mono.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

use super::channels::ChannelPicker;
use super::{Chunk, RATE};

#[derive(Debug, thiserror::Error)]
#[error("{channels} channels at {rate} Hz are outside the limits of 1 to 64 channels and 4 to 384 kHz")]
pub struct UnsupportedFormat {
    rate: usize,
    channels: usize,
}

/// Picks one channel of a stream and resamples it to 16 kHz.
pub struct Converter {
    picker: ChannelPicker,
    resampler: Option<Fft<f32>>,
    /// Output samples of the resampler's delay that are still to be dropped.
    delay: usize,
    /// Samples of the picked channel that wait to be resampled.
    mono: Vec<f32>,
    out: Vec<f32>,
}

impl Converter {
    pub fn new(rate: usize, channels: usize) -> Result<Self, UnsupportedFormat> {
        let unsupported = || UnsupportedFormat { rate, channels };
        if !(4_000..=384_000).contains(&rate) || !(1..=64).contains(&channels) {
            return Err(unsupported());
        }
        let resampler = (rate != RATE).then(|| Fft::new(rate, RATE, rate / 50, 1, FixedSync::Both));
        let resampler = resampler.transpose().map_err(|_| unsupported())?;
        let delay = resampler.as_ref().map_or(0, Resampler::output_delay);
        Ok(Self { picker: ChannelPicker::new(rate, channels), resampler, delay, mono: Vec::new(), out: Vec::new() })
    }

    /// For a capture device, some of whose channels may carry what it plays.
    pub fn avoiding_loopback(mut self) -> Self {
        self.picker.avoid_loopback();
        self
    }

    /// Converts whole frames (one sample of each channel). Some samples may stay buffered until the next call.
    pub fn convert<'a>(&'a mut self, interleaved: &'a [f32]) -> Chunk<'a> {
        self.mono.extend(self.picker.pick(interleaved));
        let (channels, best) = (self.picker.channels(), self.picker.best());
        Chunk { samples: self.resample(), interleaved, channels, best, captured: None }
    }

    /// Returns the buffered samples, at the end of the stream.
    pub fn flush(&mut self) -> Chunk<'_> {
        if let Some(resampler) = &self.resampler {
            self.mono.resize(2 * resampler.input_frames_next(), 0.0);
        }
        self.convert(&[])
    }

    fn resample(&mut self) -> &[f32] {
        self.out.clear();
        let Some(resampler) = &mut self.resampler else {
            std::mem::swap(&mut self.out, &mut self.mono);
            return &self.out;
        };
        let (input_length, output_length) = (resampler.input_frames_next(), resampler.output_frames_next());
        self.out.resize(self.mono.len() / input_length * output_length, 0.0);
        process(resampler, &self.mono, &mut self.out);
        self.mono.drain(..self.mono.len() / input_length * input_length);
        let dropped = self.delay.min(self.out.len());
        self.delay -= dropped;
        &self.out[dropped..]
    }
}

/// Resamples a whole sound from 16 kHz to `rate`. `None` if that rate is not supported.
pub fn resample(sound: &[f32], rate: usize) -> Option<Vec<f32>> {
    let mut resampler = Fft::<f32>::new(RATE, rate, RATE / 50, 1, FixedSync::Both).ok()?;
    let (input_length, output_length) = (resampler.input_frames_next(), resampler.output_frames_next());
    let padded: Vec<f32> = sound.iter().copied().chain(std::iter::repeat_n(0.0, 2 * input_length)).collect();
    let mut out = vec![0.0; padded.len() / input_length * output_length];
    process(&mut resampler, &padded, &mut out);
    Some(out.split_off(resampler.output_delay()))
}

/// Resamples as many whole chunks as `output` has room for.
fn process(resampler: &mut Fft<f32>, input: &[f32], output: &mut [f32]) {
    let (input_length, output_length) = (resampler.input_frames_next(), resampler.output_frames_next());
    for (input, output) in input.chunks_exact(input_length).zip(output.chunks_exact_mut(output_length)) {
        let input = InterleavedSlice::new(input, 1, input_length).expect("the chunk has that length");
        let mut output = InterleavedSlice::new_mut(output, 1, output_length).expect("the chunk has that length");
        resampler.process_into_buffer(&input, &mut output, None).expect("the chunks have the resampler's lengths");
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    /// One second of a tone on the last channel, converted in uneven pieces.
    fn converted(hz: f32, rate: usize, channels: usize) -> Vec<f32> {
        let sample = |i: usize| {
            if i % channels == channels - 1 {
                0.5 * (TAU * hz * (i / channels) as f32 / rate as f32).sin()
            } else {
                0.0
            }
        };
        let input: Vec<f32> = (0..rate * channels).map(sample).collect();
        let mut converter = Converter::new(rate, channels).unwrap();
        let mut out: Vec<f32> =
            input.chunks(333 * channels).flat_map(|chunk| converter.convert(chunk).samples.to_vec()).collect();
        out.extend(converter.flush().samples);
        out
    }

    #[test]
    fn a_tone_keeps_its_pitch_level_and_time_in_any_format() {
        let want = converted(200.0, RATE, 1);
        for (rate, channels) in [(48_000, 2), (44_100, 1), (8_000, 1), (22_050, 6)] {
            let got = converted(200.0, rate, channels);
            assert!(got.len() >= RATE, "{rate} Hz lost samples");
            let error = (500..RATE - 500).map(|i| (got[i] - want[i]).abs()).fold(0.0, f32::max);
            assert!(error < 0.04, "{rate} Hz, {channels} channels: off by {error}");
        }
    }

    #[test]
    fn sound_above_8_khz_does_not_fold_down() {
        assert!(converted(11_000.0, 48_000, 1)[500..RATE - 500].iter().all(|sample| sample.abs() < 0.005));
    }
}
