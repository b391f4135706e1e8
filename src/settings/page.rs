//! The `[page]` table: where the page is served, and who may use it.

use std::net::{IpAddr, SocketAddr};

use super::Secret;
use super::address::read_address;
use crate::document::Field;

/// The page's port, where the user has not chosen one. Home Assistant's ingress expects it too.
pub const PAGE_PORT: u16 = 8099;

/// The settings of the page.
#[derive(Debug, Clone)]
pub struct Page {
    /// Its address and port.
    pub listen: SocketAddr,
    /// Who may use it.
    pub access: Access,
}

/// Who may use the page.
#[derive(Debug, Clone)]
pub enum Access {
    /// Whoever knows the password.
    Password(Secret),
    /// Whoever comes through Home Assistant, which has checked their login. These are the Supervisor's addresses.
    Ingress(Vec<IpAddr>),
}

pub(super) fn read_page(table: &Field) -> Option<Page> {
    let [listen, password_file] = table.fields(["listen", "password_file"]);
    let local = SocketAddr::from(([127, 0, 0, 1], PAGE_PORT));
    let listen = listen.map_or(Some(local), |field| read_address(&field, "0.0.0.0:8099"));
    let field = password_file.or_else(|| table.refuse("`[page]` needs a `password_file`; `sayso init` writes one"))?;
    let password = Secret::of_file(&field)?;
    if password.0.trim().is_empty() {
        return field.refuse("the page's password file is empty; `sayso init` writes one");
    }
    Some(Page { listen: listen?, access: Access::Password(password) })
}
