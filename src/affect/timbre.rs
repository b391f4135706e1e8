//! How a voice sounds, as statistics of the streaming acoustic model's hidden states.

/// The width of the streaming model that the listener runs.
pub const WIDTH: usize = 384;

/// The output of the streaming model's second layer for one frame.
pub type Embedding = [f32; WIDTH];

/// The means of an utterance's embeddings, and then their standard deviations.
#[derive(Debug, Clone)]
pub struct Timbre(pub(super) [f32; 2 * WIDTH]);

impl Timbre {
    /// The statistics of these frames. All zero if there are none.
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
