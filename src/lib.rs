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
