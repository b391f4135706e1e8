//! The addresses that the unit listens at.

use std::net::SocketAddr;

use crate::document::Field;

/// An IP address and a port to listen at, as users write them.
pub fn parse_address(text: &str) -> Option<SocketAddr> {
    let text = text.to_lowercase().replace("localhost", "127.0.0.1");
    let bare = text.trim_start_matches("tcp://").trim_start_matches("http://").trim_end_matches('/');
    bare.parse().ok().filter(|address: &SocketAddr| address.port() != 0)
}

pub(super) fn read_address(field: &Field, example: &str) -> Option<SocketAddr> {
    let refuse = || field.refuse(format!("`listen` is an IP address and a port, such as \"{example}\""));
    parse_address(&field.text()?).or_else(refuse)
}
