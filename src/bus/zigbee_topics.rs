//! The topics of a Zigbee2MQTT bridge, each under its base topic.

/// Where the bridge says `online` and `offline`.
pub const BRIDGE_STATE: &str = "/bridge/state";
/// Its list of devices.
pub const DEVICES: &str = "/bridge/devices";
/// Its list of groups.
pub const GROUPS: &str = "/bridge/groups";
/// Its settings.
pub const INFO: &str = "/bridge/info";
