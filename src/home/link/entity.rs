//! The `entity` key: one entity of Home Assistant, or one for each attribute.

use super::{Target, attribute_key};
use crate::document::Field;
use crate::home::{AttributeId, Kind};

/// The domains that hold one value.
const SETTABLE: &[&str] = &["number", "input_number", "select", "input_select"];

/// An entity id: `light.reading_lamp`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Entity(String);

impl Entity {
    /// The domains that turn on and off.
    pub const SWITCHABLE: &[&str] = &[
        "switch",
        "light",
        "fan",
        "input_boolean",
        "humidifier",
        "water_heater",
        "climate",
        "media_player",
        "remote",
        "siren",
        "automation",
        "vacuum",
        "lawn_mower",
    ];

    /// `None` unless `id` has the form that Home Assistant requires.
    pub fn new(id: &str) -> Option<Self> {
        let is_slug =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        id.split_once('.').filter(|(domain, name)| is_slug(domain) && is_slug(name)).map(|_| Self(id.to_owned()))
    }

    /// The whole id.
    pub fn id(&self) -> &str {
        &self.0
    }

    /// The part before the dot.
    pub fn domain(&self) -> &str {
        self.0.split('.').next().unwrap_or_default()
    }

    /// Whether its state is a number or an option that can be set.
    pub fn holds_a_value(&self) -> bool {
        SETTABLE.contains(&self.domain())
    }
}

/// The entities that make up one device.
#[derive(Debug, Clone, PartialEq)]
pub struct Entities {
    /// Takes the operations, and every attribute that has no entity of its own.
    pub main: Option<Entity>,
    /// A number or a select for each of these attributes.
    pub by_attribute: Vec<(AttributeId, Entity)>,
}

impl Entities {
    /// The id of each entity.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.main.iter().chain(self.by_attribute.iter().map(|(_, entity)| entity)).map(Entity::id)
    }
}

/// The domains that can carry out a kind's operations. A sensor only needs a state.
fn domains(kind: Kind) -> Option<Vec<&'static str>> {
    match kind {
        Kind::Light | Kind::Switch | Kind::Fan | Kind::Climate | Kind::Media => Some(Entity::SWITCHABLE.to_vec()),
        Kind::Own => Some([Entity::SWITCHABLE, SETTABLE].concat()),
        Kind::Humidifier | Kind::WaterHeater | Kind::Vacuum => Some(Entity::SWITCHABLE.to_vec()),
        Kind::Select => Some(vec!["select", "input_select"]),
        Kind::Number => Some(vec!["number", "input_number"]),
        Kind::AlarmPanel => Some(vec!["alarm_control_panel"]),
        Kind::Cover => Some(vec!["cover", "valve"]),
        Kind::Lock => Some(vec!["lock"]),
        Kind::Scene => Some(vec!["scene", "script", "button", "input_button"]),
        Kind::Sensor => None,
    }
}

pub(super) fn read(field: &Field, device: &Target) -> Option<Entities> {
    let main = |field: &Field| entity(field, domains(device.kind), &format!("a device of kind {}", device.kind_id));
    if !field.is_table() {
        return Some(Entities { main: Some(main(field)?), by_attribute: Vec::new() });
    }
    let mut entities = Entities { main: None, by_attribute: Vec::new() };
    for entry in field.entries() {
        if entry.key == "state" {
            entities.main = main(&entry);
        } else if let Some(attribute) = attribute_key(&entry, device, &["state"]) {
            let own = entity(&entry, Some(SETTABLE.to_vec()), "an attribute");
            entities.by_attribute.extend(own.map(|entity| (attribute, entity)));
        }
    }
    Some(entities)
}

fn entity(field: &Field, domains: Option<Vec<&str>>, role: &str) -> Option<Entity> {
    let entity = Entity::new(&field.text()?.to_lowercase()).or_else(|| {
        field.refuse("an entity id looks like `light.reading_lamp`; Home Assistant shows it in the entity's settings")
    })?;
    match domains.filter(|domains| !domains.contains(&entity.domain())) {
        Some(domains) => field.refuse(format!(
            "`{}` cannot serve as {role}, which needs an entity of these: {}",
            entity.id(),
            domains.join(", ")
        )),
        None => Some(entity),
    }
}
