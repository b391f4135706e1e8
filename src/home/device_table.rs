//! Reads one table under `[devices]` of the keyword file.

use std::collections::BTreeMap;

use super::file::Reader;
use super::naming::check_script;
use super::own_kinds::positive;
use super::{
    Attribute, AttributeId, CHOICES, Class, Description, Device, Kind, Named, Operation, Range, Reach, Room, RoomId,
    Scale,
};
use crate::document::{Field, suggest};
use crate::language::Phrases;

/// Kelvin of the named whites, unless a device has its own.
const WHITES: [(&str, f64); 3] = [("warm", 2700.0), ("neutral", 4000.0), ("cool", 6500.0)];

impl Reader<'_> {
    pub(super) fn device(
        &self,
        field: &Field,
        rooms: &[Room],
        own_kinds: &BTreeMap<String, Vec<Attribute>>,
    ) -> Option<Device> {
        let [
            kind,
            class,
            room,
            names,
            attributes,
            allow,
            guarded,
            main,
            range,
            step,
            whites,
            unit,
            modes,
            speeds,
            sources,
            options,
            entity,
            zigbee,
            tasmota,
            mqtt,
        ] = field.fields([
            "kind",
            "class",
            "room",
            "names",
            "attributes",
            "allow",
            "guarded",
            "main",
            "range",
            "step",
            "whites",
            "unit",
            "modes",
            "speeds",
            "sources",
            "options",
            "entity",
            "zigbee2mqtt",
            "tasmota",
            "mqtt",
        ]);
        let mut links = [entity, zigbee, tasmota, mqtt].into_iter().flatten();
        let link = links.next();
        links.for_each(|link| {
            link.fault("a device is reached in one way: keep one of entity, zigbee2mqtt, tasmota and mqtt")
        });
        let room = room.and_then(|room| {
            let id = room.id()?;
            let found = rooms.binary_search_by(|known| known.id.cmp(&id)).map(RoomId);
            let hint = || suggest(&id, rooms.iter().map(|known| known.id.as_str()));
            found
                .inspect_err(|_| room.fault(format!("unknown room `{id}`, which needs a `[rooms.{id}]`; {}", hint())))
                .ok()
        });
        let mut names: Vec<String> =
            names.iter().flat_map(Field::items).filter_map(|name| self.distinct(&name, name.text()?)).collect();
        if names.is_empty() {
            names.push(self.distinct(field, field.key.replace('_', " ")).unwrap_or_default());
        }
        let allow = allow
            .iter()
            .flat_map(Field::items)
            .filter_map(|item| item.choice("operation", Operation::ALL, Operation::id))
            .collect();
        let guarded = guarded.and_then(|guarded| guarded.flag());

        let Some(kind) = kind else {
            field.fault(format!("the device `{}` needs a kind, such as `kind = \"light\"`", field.key));
            return None;
        };
        let built_in = Kind::ALL.iter().filter(|kind| **kind != Kind::Own).map(|kind| kind.id());
        let kind_id =
            kind.choice("kind", &built_in.chain(own_kinds.keys().map(String::as_str)).collect::<Vec<_>>(), |id| id)?;
        let kind = Kind::from_id(kind_id).filter(|_| !own_kinds.contains_key(kind_id)).unwrap_or(Kind::Own);
        let quantity = class.as_ref().filter(|_| kind == Kind::Sensor).and_then(quantity);
        let class = class
            .filter(|_| quantity.is_none())
            .and_then(|class| class.choice(&format!("{kind_id} class"), kind.classes(), Class::id));
        let mut scripts = names.iter().map(|name| check_script(self.language, name));
        if let Some(Err(fault)) = scripts.next().filter(|_| scripts.all(|script| script.is_err())) {
            field.fault(fault.to_string());
        }
        let mut offered = own_kinds.get(kind_id).cloned().unwrap_or_else(|| self.built_in_attributes(kind));
        let unit = unit.and_then(|unit| unit.text());
        offered.iter_mut().filter_map(|known| known.range.as_mut().filter(|_| kind == Kind::Number)).for_each(
            |range| {
                range.scale = match unit.as_deref() {
                    Some("%") => Scale::Percent,
                    Some("°C" | "°F") if unit.as_deref().is_some_and(|unit| unit.ends_with('F') == self.fahrenheit) => {
                        Scale::Degrees
                    }
                    _ => Scale::Plain,
                }
            },
        );
        let lists = [modes, speeds, sources, options];
        if kind == Kind::Select && lists[3].is_none() {
            field.fault(format!("the select `{}` needs `options = [...]`", field.key));
        }
        let has_list =
            |id: AttributeId| CHOICES.iter().zip(&lists).any(|((_, own, _), list)| *own == id && list.is_some());
        if let Some(listed) = attributes {
            offered.extend(self.on_request(kind));
            let with_lists = CHOICES.iter().map(|(_, id, _)| *id).filter(|id| has_list(*id));
            let ids: Vec<AttributeId> = offered.iter().map(|attribute| attribute.id).chain(with_lists).collect();
            let choose =
                |item: &Field| item.choice(&format!("{kind_id} attribute"), &ids, |id| &self.attributes[id.0].0);
            let kept: Vec<AttributeId> = listed.items().iter().filter_map(choose).collect();
            offered.retain(|attribute| {
                kept.contains(&attribute.id) && !(attribute.id == AttributeId::SPEED && has_list(attribute.id))
            });
        }
        let value_names = self.add_choices(kind, lists, &mut offered);
        adjust_range(&mut offered, range.as_ref(), step.as_ref());
        if kind == Kind::Climate
            && !self.fahrenheit
            && offered.iter().filter_map(|known| known.range).any(|range| range.low > 40.0 && range.high <= 95.0)
        {
            field.fault("this range looks like Fahrenheit; if so, set `temperature_unit = \"fahrenheit\"` at the top");
        }
        let own_whites = whites.map_or([const { None }; 3], |whites| whites.fields(WHITES.map(|(id, _)| id)));
        let whites = WHITES
            .iter()
            .zip(own_whites)
            .map(|((id, usual), own)| (id.to_string(), own.as_ref().and_then(positive).unwrap_or(*usual)));
        let description = Description {
            kind,
            class,
            id: &field.key,
            kind_id,
            names: &names,
            room: room.map(|room| rooms[room.0].id.as_str()),
            has_level: !offered.is_empty(),
            guarded,
        };
        let (guard, class) = (description.guard(&self.entrances), class.or_else(|| self.class_named(&description)));
        let (id, kind_id) = (field.key.clone(), kind_id.to_owned());
        let reach = self.reach(kind, &names, room.map(|room| &rooms[room.0]), main.as_ref());
        let device = Device {
            id,
            names,
            kind,
            kind_id,
            class,
            quantity,
            unit,
            value_names,
            room,
            attributes: offered,
            allow,
            guard,
            reach,
            whites: whites.collect(),
            link: None,
        };
        let names: Vec<_> =
            device.attributes.iter().map(|known| (known.id, self.attributes[known.id.0].0.as_str())).collect();
        Some(Device { link: link.and_then(|link| super::link::read(&link, &device, &names)), ..device })
    }

    fn reach(&self, kind: Kind, names: &[String], room: Option<&Room>, main: Option<&Field>) -> Reach {
        let common = &self.language.common;
        let is_called = |phrases: &[&Phrases]| {
            names.iter().all(|name| phrases.iter().any(|phrases| self.language.has_phrase(name, phrases)))
        };
        if let Some(main) = main.filter(|_| kind != Kind::Climate) {
            main.fault("`main` marks the thermostat that serves the house, so it needs `kind = \"climate\"`");
        }
        match (kind, main.and_then(Field::flag)) {
            (Kind::Sensor, _) if is_called(&[&common.things]) => Reach::Appliance,
            (Kind::WaterHeater | Kind::Number | Kind::Select, _) => Reach::Appliance,
            (Kind::Climate, Some(true)) => Reach::House,
            (Kind::Climate, None) if room.is_none() || !is_called(&[&common.coolers, &common.room_heaters]) => {
                let is_in = |name: &String, place: &String| self.language.mentions(name, &self.language.fold(place));
                let is_of_room = |name| room.is_some_and(|room| room.names.iter().any(|place| is_in(name, place)));
                let thermostats: Vec<&Phrases> = self.language.kinds.get(kind.id()).into_iter().collect();
                match names.iter().all(is_of_room) && !is_called(&thermostats) {
                    true => Reach::RoomByName,
                    false => Reach::MaybeHouse,
                }
            }
            _ => Reach::Room,
        }
    }

    /// The class of a cover that was given none, so that the "left blind" is one of "the blinds".
    fn class_named(&self, device: &Description) -> Option<Class> {
        if device.kind != Kind::Cover {
            return None;
        } else if let Named::Harmless(class) = device.named(&self.entrances) {
            return class;
        }
        let is_called = |word: &str| {
            let word = self.language.fold(word);
            device.names.iter().any(|name| self.language.mentions(name, &word))
        };
        let has_word =
            |class: &Class| self.language.kinds.get(class.id()).is_some_and(|words| words.iter().any(is_called));
        [Class::Door, Class::Garage, Class::Gate].into_iter().find(has_word)
    }

    /// Named values are those that the pack has words for.
    fn built_in_attributes(&self, kind: Kind) -> Vec<Attribute> {
        let attribute = |(id, range): (AttributeId, _)| {
            let named = self
                .language
                .actions
                .keys()
                .filter_map(|key| key.strip_prefix(AttributeId::BUILT_IN[id.0])?.strip_prefix('='));
            Attribute { id, range, values: named.filter(|value| !value.ends_with('%')).map(str::to_owned).collect() }
        };
        let mut attributes: Vec<Attribute> = kind.attributes(self.fahrenheit).into_iter().map(attribute).collect();
        if kind == Kind::AlarmPanel {
            let values = ["away", "home", "night"].map(str::to_owned).into();
            attributes.push(Attribute { id: AttributeId::MODE, range: None, values });
        }
        attributes
    }

    /// What a device of this kind has only if it lists it: most thermostats have no fan.
    fn on_request(&self, kind: Kind) -> Option<Attribute> {
        let speed = self.built_in_attributes(Kind::Fan).pop().filter(|_| kind == Kind::Climate)?;
        Some(Attribute { range: speed.range.map(|range| Range { low: 1.0, step: 100.0 / 3.0, ..range }), ..speed })
    }
}

/// A sensor's class, unless it is one of [`Class`] or a slip for one.
fn quantity(class: &Field) -> Option<String> {
    class.exact_text().map(crate::document::normal_id).filter(|id| !id.is_empty() && !Class::is_near_a_sensors(id))
}

/// A device's `range` and `step` are for its first attribute that takes numbers.
fn adjust_range(attributes: &mut [Attribute], range: Option<&Field>, step: Option<&Field>) {
    let Some(numbers) = attributes.iter_mut().find_map(|attribute| attribute.range.as_mut()) else {
        return range
            .into_iter()
            .chain(step)
            .for_each(|field| field.fault(format!("`{}` needs an attribute that takes numbers", field.key)));
    };
    if let Some((field, (low, high))) = range.and_then(|field| Some((field, field.range()?))) {
        if numbers.scale == Scale::Percent && (low < 0.0 || high > 100.0) {
            field.fault("a range of percentages must lie within [0, 100]");
        }
        (numbers.low, numbers.high) = (low, high);
    }
    numbers.step = step.and_then(positive).unwrap_or(numbers.step);
}
