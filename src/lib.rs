//! Sayso: an offline voice controller for the home.
//!
//! A *unit* is one running Sayso. It knows the rooms and devices of its *home* from the *keyword file*, listens for a
//! wake phrase and a command, and sends what it has understood over MQTT.
//!
//! | To find | read |
//! |---|---|
//! | what can be said | [`home`] (the keyword file), [`language`] (the words of a language) |
//! | sound to words | [`audio`], [`speech`] (the models), [`recognition`] (their use in one home) |
//! | how it was said | [`prosody`] (pitch and energy), [`prominence`] (stress), [`affect`] (feeling) |
//! | words to commands | [`spotting`] (keywords), [`parse`] (frames), [`decide`] (act, ask or refuse) |
//! | those stages joined | [`listener`], which takes sound or text and gives a [`report::Report`] |
//! | commands carried out | [`core`], [`schedule`] (timers), [`bus`] (MQTT), [`feedback`] (tones and speech) |
//! | the running unit | [`daemon`], [`settings`], [`satellites`] (Wyoming), [`app`] (in Home Assistant) |
//! | the program and its tools | [`cli`], [`import`], [`eval`], [`document`] (reading users' TOML files) |
//!
//! Typed text needs no speech model, so it is the shortest way through:
//!
//! ```
//! use std::sync::Arc;
//!
//! use sayso::home::{Home, States};
//! use sayso::listener::TypedDialogue;
//!
//! let home = Home::parse("home.toml".as_ref(), "[devices.kettle]\nkind = 'switch'").unwrap();
//! let mut dialogue = TypedDialogue::new(Arc::new(home));
//! let report = dialogue.read("turn on the kettle", None, &States::default());
//! assert_eq!(report.commands[0].shorthand(), "kettle:on");
//! ```
//!
//! `docs/architecture.md` has the whole picture.

#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod affect;
pub mod app;
pub mod audio;
pub mod bus;
pub mod cli;
pub mod core;
pub mod daemon;
pub mod decide;
#[cfg(feature = "demo")]
mod demo;
mod doctor;
pub mod document;
pub mod eval;
pub mod feedback;
pub mod home;
pub mod import;
pub mod language;
pub mod listener;
mod nn;
mod page;
pub mod parse;
pub mod prominence;
pub mod prosody;
pub mod recognition;
pub mod report;
pub mod satellites;
pub mod schedule;
pub mod settings;
pub mod speech;
pub mod spotting;
#[cfg(feature = "train")]
pub mod train;
mod util;
