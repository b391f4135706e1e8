//! Sayso: an offline voice controller for the home.
//!
//! Data moves one way: [`audio`], [`speech`], [`spotting`], [`decide`], [`bus`]. [`recognition`] and the
//! [`listener`] join the stages, and [`home`] tells them what can be said. `docs/architecture.md` has the whole picture.

#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod affect;
pub mod audio;
pub mod bus;
pub mod cli;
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
mod picture;
pub mod prominence;
pub mod prosody;
pub mod recognition;
pub mod recordings;
mod redact;
pub mod report;
pub mod settings;
pub mod speech;
pub mod spotting;
mod tls;
#[cfg(feature = "train")]
pub mod train;
mod tuning;
mod weights;

/// TEMPORARY
pub fn knob(name: &str, default: f32) -> f32 {
    static ALL: std::sync::LazyLock<Vec<(String, f32)>> = std::sync::LazyLock::new(|| std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?))).collect());
    ALL.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}
