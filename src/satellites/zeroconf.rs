//! Announces the server on the local network, where Home Assistant looks for it.

use std::net::SocketAddr;

use mdns_sd::{IfKind, ServiceDaemon, ServiceInfo};

const SERVICE: &str = "_wyoming._tcp.local.";
/// The most bytes of the unit's name that are used, so that it fits in a DNS label with our prefix.
const MAX_NAME: usize = 48;

/// An mDNS announcement, which is withdrawn when this is dropped.
pub struct Announcement(ServiceDaemon);

/// Only the addresses that the server listens on are announced, each on its own network.
pub fn announce(unit: &str, listen: SocketAddr) -> Option<Announcement> {
    let start = || {
        let daemon = ServiceDaemon::new()?;
        if !listen.ip().is_unspecified() {
            daemon.disable_interface(IfKind::All)?;
            daemon.enable_interface(IfKind::Addr(listen.ip()))?;
        } else if listen.is_ipv4() {
            daemon.disable_interface(IfKind::IPv6)?;
        }
        let name = format!("sayso-{}", &unit[..unit.floor_char_boundary(MAX_NAME)]).replace(['.', '_'], "-");
        let service = ServiceInfo::new(SERVICE, &name, &format!("{name}.local."), (), listen.port(), None)?;
        daemon.register(service.enable_addr_auto())?;
        Ok(Announcement(daemon))
    };
    let warn = |error: &mdns_sd::Error| tracing::warn!("zeroconf failed, so add the server by its address: {error}");
    start().inspect_err(warn).ok()
}

impl Drop for Announcement {
    fn drop(&mut self) {
        self.0.shutdown().ok();
    }
}
