//! The int8 transformer layers that the streaming model and Whisper are both made of.

mod attention;
mod block;
mod linear;
mod norm;

pub use self::attention::{HEAD, Memory};
pub use self::block::{Attention, FeedForward, Scratch};
pub use self::linear::{KERNEL, Linear, Multiplier, add};
pub use self::norm::LayerNorm;

/// A model's weights, by name.
pub trait Tensors {
    type Error;

    /// A tensor of `count` floats.
    fn floats(&self, name: &str, count: usize) -> Result<Vec<f32>, Self::Error>;

    /// Hands a tensor of `count` int8 weights to `take`, `chunk` of them at a time.
    fn bytes(&self, name: &str, count: usize, chunk: usize, take: impl FnMut(&[i8])) -> Result<(), Self::Error>;
}

/// im2col for a kernel of three: copies every `stride`th row of `input` and the two after it into one row of `out`, so
/// that a convolution is a matrix product.
pub fn unfold<'o>(input: &[f32], channels: usize, stride: usize, out: &'o mut [f32]) -> &'o [f32] {
    let mut length = 0;
    for window in input.windows(3 * channels).step_by(stride * channels) {
        out[length..][..window.len()].copy_from_slice(window);
        length += window.len();
    }
    &out[..length]
}
