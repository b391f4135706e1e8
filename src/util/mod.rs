//! Helpers that several parts need, and that know nothing of speech or homes.

pub mod files;
pub mod redact;
pub mod tls;
