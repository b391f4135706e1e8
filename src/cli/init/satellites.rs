//! The step of `sayso init` that offers to serve Home Assistant's voice satellites.

use std::net::IpAddr;

use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::cli::Failure;
use crate::cli::questions::{ask, confirm};
use crate::settings::SATELLITE_PORT;

/// A `[satellites]` table that is there already is kept as it is, or else removed.
pub fn ask_satellites(settings: &mut DocumentMut, home_assistant: Option<IpAddr>) -> Result<(), Failure> {
    let was_on = settings.contains_key("satellites");
    if !confirm("Serve Home Assistant's voice satellites from this unit?", was_on)? {
        settings.remove("satellites");
    } else if !was_on {
        let found = home_assistant.map(|address| address.to_string()).unwrap_or_default();
        let peer: IpAddr = ask("Home Assistant's IP address, which alone may connect", &found, |answer| {
            answer.parse().or(Err("Give an IP address, such as 192.168.1.10.".to_owned()))
        })?;
        let mut table = Table::new();
        table["listen"] = value(format!("{}:{SATELLITE_PORT}", if peer.is_ipv6() { "[::]" } else { "0.0.0.0" }));
        table["allow"] = value(Array::from_iter([peer.to_string()]));
        settings["satellites"] = Item::Table(table);
        eprintln!("Once the unit runs, accept it in Home Assistant, and make a voice assistant of it.");
    }
    Ok(())
}
