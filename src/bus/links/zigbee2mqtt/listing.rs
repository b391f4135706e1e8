//! What a bridge's own messages say of our devices: its list of devices, and its settings.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::exposes::{Profile, read_list};
use crate::bus::zigbee_topics::{DEVICES, INFO};
use crate::home::{Device, DeviceId, Home, Link, Zigbee};

/// What the bridge has said of one device.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    profile: Option<Profile>,
    /// Its `invert_cover` option.
    pub inverts_cover: bool,
}

/// A new value for one field of a [`Listing`].
pub enum Change {
    Profile(Profile),
    InvertsCover(bool),
}

#[derive(Deserialize)]
struct Info {
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    devices: HashMap<String, Options>,
    #[serde(default)]
    device_options: Options,
}

#[derive(Deserialize, Default)]
struct Options {
    friendly_name: Option<String>,
    invert_cover: Option<bool>,
}

impl Listing {
    /// The part of the Zigbee device that `device` stands for.
    pub fn profile(&self, link: &Zigbee, device: &Device) -> Cow<'_, Profile> {
        self.profile.as_ref().map_or_else(|| Cow::Owned(Profile::usual(link, device)), Cow::Borrowed)
    }

    /// True if it changed anything. A bridge repeats its list whenever any device joins.
    pub fn apply(&mut self, change: Change) -> bool {
        match change {
            Change::Profile(profile) => self.profile.replace(profile) != self.profile,
            Change::InvertsCover(inverts) => std::mem::replace(&mut self.inverts_cover, inverts) != inverts,
        }
    }
}

/// What a message says of these `devices`. `None` if it is neither a bridge's list nor its settings.
pub fn changes(home: &Home, devices: &[DeviceId], topic: &str, payload: &[u8]) -> Option<Vec<(DeviceId, Change)>> {
    if !topic.ends_with(DEVICES) && !topic.ends_with(INFO) {
        return None;
    }
    let (mut by_name, mut changes) = (HashMap::<&str, Vec<_>>::new(), Vec::new());
    for id in devices {
        let Some(Link::Zigbee2Mqtt(link)) = &home[*id].link else { return None };
        by_name.entry(&link.name).or_default().push((*id, link));
    }
    if topic.ends_with(DEVICES) {
        read_list(payload, |listed| {
            for (id, link) in by_name.remove(&*listed.friendly_name).unwrap_or_default() {
                changes.extend(listed.profile_for(link, &home[id]).map(|profile| (id, Change::Profile(profile))));
            }
        });
    } else if let Ok(Info { config }) = serde_json::from_slice(payload) {
        for options in config.devices.values() {
            let inverts = options.invert_cover.or(config.device_options.invert_cover) == Some(true);
            let ours = options.friendly_name.as_deref().and_then(|name| by_name.remove(name));
            changes.extend(ours.into_iter().flatten().map(|(id, _)| (id, Change::InvertsCover(inverts))));
        }
    }
    Some(changes)
}
