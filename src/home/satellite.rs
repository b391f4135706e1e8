//! Where Home Assistant's voice satellites are. The keyword file and the settings list them in the same way.

use super::Entity;
use crate::document::{Field, suggest};

const DOMAIN: &str = "assist_satellite";

/// One satellite, or another device that people speak to Assist through.
#[derive(Debug, Clone)]
pub struct Satellite {
    /// Its entity id, or its device's id.
    pub id: String,
    /// The id of its room.
    pub room: Option<String>,
    /// The id of its device, which some requests have in place of the entity's.
    pub device: Option<String>,
}

impl Satellite {
    /// Whether `id` is that of a satellite's entity.
    pub fn is_entity(id: &str) -> bool {
        Entity::new(id).is_some_and(|entity| entity.domain() == DOMAIN)
    }

    /// Reads a table of satellites. Each one's room must be among `rooms`.
    pub(crate) fn read_all<'a>(table: &Field, rooms: impl Iterator<Item = &'a str> + Clone) -> Vec<Self> {
        // Without quotes, TOML takes the dot of an entity id for a table.
        let unfold = |field: Field<'_>| match field.key == DOMAIN && field.is_table() {
            true => field
                .entries()
                .iter()
                .map(|one| Self::read(format!("{DOMAIN}.{}", one.key), one, rooms.clone()))
                .collect(),
            false => vec![Self::read(field.key.clone(), &field, rooms.clone())],
        };
        table.entries().into_iter().flat_map(unfold).flatten().collect()
    }

    fn read<'a>(id: String, field: &Field, rooms: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        if id.contains('.') && !Self::is_entity(&id) {
            return field.refuse(format!(
                "`{id}` is no satellite; name one by its entity, as `{DOMAIN}.kitchen`, or by its device's id"
            ));
        }
        let [room, device] =
            if field.is_table() { field.fields(["room", "device"]) } else { [Some(field.clone()), None] };
        let room = room.and_then(|field| match field.id()? {
            room if rooms.clone().any(|known| known == room) => Some(room),
            room => field.refuse(format!("the keyword file has no room `{room}`; {}", suggest(&room, rooms))),
        });
        Some(Self { id, room, device: device.and_then(|field| field.id()) })
    }
}
