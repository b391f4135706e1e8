//! Sayso: an offline voice controller for the home.
//!
//! Data moves one way: [`audio`], [`speech`], [`spotting`], [`parse`], [`decide`], [`core`], [`bus`]. [`recognition`] and the
//! [`listener`] join the stages, and [`home`] tells them what can be said. `docs/architecture.md` has the whole
//! picture.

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
pub mod dialogue;
mod doctor;
pub mod document;
pub mod eval;
pub mod feedback;
pub mod home;
pub mod import;
pub mod language;
pub mod listener;
mod lstm;
pub mod parse;
mod picture;
pub mod prominence;
pub mod prosody;
pub mod recognition;
pub mod recordings;
mod redact;
pub mod report;
pub mod satellites;
pub mod schedule;
pub mod settings;
pub mod speech;
pub mod spotting;
mod tls;
#[cfg(feature = "train")]
pub mod train;
mod tuning;
mod weights;
