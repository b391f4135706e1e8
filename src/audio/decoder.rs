//! Turns a file's packets into interleaved samples: Opus with opus-pure, and all else with Symphonia.

use opus_pure::{MAX_PACKET_SAMPLES, OpusMSDecoder};
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::packet::Packet;

use super::FileFault;

/// Opus counts its samples at this rate, whatever was recorded.
const OPUS_RATE: usize = 48_000;

enum Codec {
    Opus(OpusMSDecoder),
    Other(Box<dyn AudioDecoder>),
}

pub struct Decoder {
    codec: Codec,
    pub rate: usize,
    pub channels: usize,
}

fn channel_count(parameters: &AudioCodecParameters) -> usize {
    parameters.channels.as_ref().map_or(0, |channels| channels.count())
}

impl Decoder {
    pub fn new(parameters: &AudioCodecParameters) -> Result<Self, FileFault> {
        if parameters.codec == CODEC_ID_OPUS {
            let channels = channel_count(parameters);
            // Channel mapping family 0 is mono or stereo, and 1 is surround.
            let opus = OpusMSDecoder::new(OPUS_RATE as i32, channels, u8::from(channels > 2));
            return Ok(Self { codec: Codec::Opus(opus.map_err(|_| FileFault::Codec)?), rate: OPUS_RATE, channels });
        }
        let decoder = symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default());
        let decoder = decoder.map_err(|_| FileFault::Codec)?;
        // An MP4 header may say stereo of a mono stream. The decoder's parameters come from the codec itself.
        let parameters = decoder.codec_params();
        let (rate, channels) = (parameters.sample_rate.unwrap_or(0) as usize, channel_count(parameters));
        Ok(Self { codec: Codec::Other(decoder), rate, channels })
    }

    /// Decodes one packet into `interleaved`, replacing its content.
    pub fn decode(&mut self, packet: &Packet, interleaved: &mut Vec<f32>) -> Result<(), FileFault> {
        let damaged = |cause: &dyn ToString| FileFault::Damaged(cause.to_string());
        match &mut self.codec {
            Codec::Other(decoder) => {
                decoder.decode(packet).map_err(|error| damaged(&error))?.copy_to_vec_interleaved(interleaved);
            }
            Codec::Opus(decoder) => {
                interleaved.resize(MAX_PACKET_SAMPLES * self.channels, 0.0);
                let frames = decoder.decode(&packet.data, MAX_PACKET_SAMPLES, interleaved);
                // The encoder's delay and padding are not part of the sound.
                let end = frames.map_err(|error| damaged(&error))?.saturating_sub(packet.trim_end.get() as usize);
                interleaved.truncate(end * self.channels);
                interleaved.drain(..end.min(packet.trim_start.get() as usize) * self.channels);
            }
        }
        Ok(())
    }
}
