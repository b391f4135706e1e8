//! What the small neural networks share: their weight files, int8 layers and the LSTM cell.

pub mod lstm;
pub mod weights;
