//! Plumbing that several parts need, and that knows nothing of speech or homes.

pub mod files;
pub mod redact;
pub mod tls;
