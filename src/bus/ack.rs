//! The blueprint's acknowledgements of a call.
//!
//! The *blueprint* is Sayso's automation in Home Assistant. A call to it has two phases, so that one that arrives
//! late does nothing:
//!
//! 1. We publish the call on `call`, and the blueprint answers [`AckStatus::Ready`] with a token.
//! 2. If we still want the call, we publish that token on `go`. The blueprint acts, and answers `Done` or `Failed`.

use std::collections::BTreeMap;

use serde::Deserialize;

/// A message from the blueprint on `sayso/<unit>/ack`.
#[derive(Debug, Deserialize)]
pub struct Ack {
    /// The id of the call.
    pub id: String,
    #[serde(flatten)]
    pub status: AckStatus,
}

/// How far the blueprint has got with a call.
#[derive(Debug, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum AckStatus {
    /// It will act on all but the refused entities if the token comes back.
    Ready {
        token: String,
        /// The reason for each entity that it will not act on, by entity id.
        refused: BTreeMap<String, String>,
    },
    /// The action has returned.
    Done {
        /// The answer of a conversation agent.
        #[serde(default)]
        speech: String,
    },
    /// The action raised an error.
    Failed,
}
