//! Why a sentence gives no frames.

use crate::home::Lack;

/// Why a sentence gives no frames. Each text is the words at fault, as they were said.
#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    /// It asks nothing of the home.
    NotACommand,
    /// It says what not to do.
    Negated,
    /// It was taken back.
    Cancelled,
    /// Opposites, or two values for one thing.
    Contradiction,
    /// It waits for an event, repeats, or has a time that is not understood.
    Later(String),
    /// It holds a question and a command, or requests whose times may or may not go together.
    OneAtATime,
    /// A part of it asks for something that is not about the home's devices.
    NotForUs(String),
    /// Words that matter and that the home does not know, and whether they seem to name a place or a device.
    Unknown(String, Option<Lack>),
    /// A room or device that is not in the place which was named.
    NotInRoom {
        /// What was looked for.
        thing: String,
        /// Where.
        place: String,
    },
    /// It names no one device.
    WhatDevice,
}
