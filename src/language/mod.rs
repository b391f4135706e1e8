//! A language: how its text is folded, how it sounds, how it counts, and its words.
//!
//! Every word lives in a *pack*, a TOML file under `keywords/`; this module only knows what sorts of word there are. To
//! *fold* text is to normalise it and split it into [`Unit`]s: words, numerals, symbols and Han characters.
//!
//! There are two kinds of pronunciation. [`Phone`]s come from the pack's rough rules, and serve to compare texts by
//! sound. The [`Dictionary`] gives the acoustic model's own units, and serves to decode speech.

mod cues;
mod numbers;
mod pack;
mod phone;
mod pronouncer;
mod reply;
mod role;
mod sound;
mod spoken;
mod text;

pub use self::cues::{Cue, Cues};
pub use self::numbers::Numbers;
pub use self::pack::{Language, Phrases};
pub use self::phone::{Phone, distance, shared_phones};
pub use self::pronouncer::Pronouncer;
pub use self::reply::Reply;
pub use self::role::{Role, Roles};
pub use self::sound::Sounds;
pub use self::spoken::Dictionary;
pub use self::text::{Break, Character, Unit};
