//! The `[satellites]` table: where the Wyoming server listens, and who may connect.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

use super::address::read_address;
use crate::document::Field;
use crate::home::{Home, Satellite};

/// The port of the Wyoming server, where the user has not chosen one.
pub const SATELLITE_PORT: u16 = 10555;

/// The settings of the Wyoming server.
#[derive(Debug, Clone)]
pub struct Satellites {
    /// Its address and port.
    pub listen: SocketAddr,
    /// Who may connect. It is empty only where the server listens on loopback.
    pub allow: Vec<IpNet>,
    /// The satellites' rooms. They take precedence over those in the keyword file.
    pub rooms: Vec<Satellite>,
    /// Whether it is announced on the local network.
    pub zeroconf: bool,
}

impl Satellites {
    /// Whether `peer` may connect.
    pub fn admits(&self, peer: IpAddr) -> bool {
        self.allow.iter().any(|network| network.contains(&peer)) || self.allow.is_empty() && peer.is_loopback()
    }
}

pub(super) fn read_satellites(table: &Field, home: &Home) -> Option<Satellites> {
    let [listen, allow, rooms, zeroconf] = table.fields(["listen", "allow", "rooms", "zeroconf"]);
    let room_ids = home.rooms().map(|room| home[room].id.as_str());
    let rooms = rooms.map(|rooms| Satellite::read_all(&rooms, room_ids)).unwrap_or_default();
    let peers = allow.as_ref().map(Field::items).unwrap_or_default();
    let networks = peers.iter().filter_map(read_network).collect();
    let listen = listen.or_else(|| table.refuse("`[satellites]` needs `listen`, such as \"0.0.0.0:10555\""))?;
    let address = read_address(&listen, "0.0.0.0:10555")?;
    let is_local = address.ip().is_loopback();
    if peers.is_empty() && (!is_local || allow.is_some()) {
        let message = "Wyoming has no password, so `allow` must list who may connect: Home Assistant's IP address";
        return allow.as_ref().unwrap_or(&listen).refuse(message);
    }
    let zeroconf = zeroconf.and_then(|field| field.flag()).unwrap_or(true) && !is_local;
    Some(Satellites { listen: address, allow: networks, rooms, zeroconf })
}

/// An IP address or a network. A host name will not do, since anybody on the network can claim one.
fn read_network(field: &Field) -> Option<IpNet> {
    let text = field.text()?;
    let network = text.parse().or(text.parse().map(|address: IpAddr| address.to_canonical().into()));
    let example = "such as \"192.168.1.10\" or \"192.168.1.0/28\"";
    network.ok().or_else(|| field.refuse(format!("`allow` lists IP addresses or networks, {example}, and no names")))
}
