//! A language: how its text is folded, how it sounds, how it counts, and its words.
//!
//! Every word lives in a pack under `keywords/`; this module only knows what sorts of word there are.

mod cues;
mod numbers;
mod pack;
mod reply;
mod role;
mod sound;
mod spoken;
mod text;

pub use self::cues::{Cue, Cues};
pub use self::numbers::Numbers;
pub use self::pack::{Language, Phrases};
pub use self::reply::Reply;
pub use self::role::{Role, Roles};
pub use self::sound::{Phone, Pronouncer, Sounds, distance, shared_phones};
pub use self::spoken::Dictionary;
pub use self::text::{Break, Character, Unit};
