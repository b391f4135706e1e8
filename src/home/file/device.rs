//! Reads one table under `[devices]` of the keyword file.

use std::collections::BTreeMap;

use super::{Reader, positive};
use crate::document::{Field, suggest};
use crate::home::name_check::check_script;
use crate::home::{
    Attribute, AttributeId, CHOICES, Class, Description, Device, Kind, Named, Operation, Range, Reach, Room, RoomId,
    Scale, link,
};
use crate::language::Phrases;

/// Kelvin of the named whites, unless a device has its own.
const WHITES: [(&str, f64); 3] = [("warm", 2700.0), ("neutral", 4000.0), ("cool", 6500.0)];

impl Reader<'_> {
    /// `None` if the device's kind is missing or unknown.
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
        let link = only_link([entity, zigbee, tasmota, mqtt]);
        let room = room.and_then(|room| find_room(&room, rooms));
        let names = self.device_names(field, names.as_ref());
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
        self.check_scripts(field, &names);
        let mut offered = own_kinds.get(kind_id).cloned().unwrap_or_else(|| self.built_in_attributes(kind));
        let unit = unit.and_then(|unit| unit.text());
        if kind == Kind::Number {
            for range in offered.iter_mut().filter_map(|known| known.range.as_mut()) {
                range.scale = self.scale_of(unit.as_deref());
            }
        }
        if kind == Kind::Select && options.is_none() {
            field.fault(format!("the select `{}` needs `options = [...]`", field.key));
        }
        let lists = [modes, speeds, sources, options];
        if let Some(listed) = attributes {
            self.keep_listed(&listed, kind, kind_id, &lists, &mut offered);
        }
        let value_names = self.add_choices(kind, lists, &mut offered);
        adjust_range(&mut offered, range.as_ref(), step.as_ref());
        if kind == Kind::Climate
            && !self.fahrenheit
            && offered.iter().filter_map(|known| known.range).any(|range| range.low > 40.0 && range.high <= 95.0)
        {
            field.fault("this range looks like Fahrenheit; if so, set `temperature_unit = \"fahrenheit\"` at the top");
        }
        let whites = read_whites(whites);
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
        let guard = description.guard(&self.entrances);
        let class = class.or_else(|| self.class_named(&description));
        let reach = self.reach(kind, &names, room.map(|room| &rooms[room.0]), main.as_ref());
        let attribute_ids = offered.iter().map(|known| (known.id, self.attributes[known.id.0].0.as_str())).collect();
        let target = link::Target { kind, kind_id, quantity: quantity.as_deref(), attributes: attribute_ids };
        let link = link.and_then(|link| link::read(&link, &target));
        Some(Device {
            id: field.key.clone(),
            names,
            kind,
            kind_id: kind_id.to_owned(),
            class,
            quantity,
            unit,
            value_names,
            room,
            attributes: offered,
            allow,
            guard,
            reach,
            whites,
            link,
        })
    }

    /// The listed names of a device, or else its id with spaces.
    fn device_names(&self, device: &Field, listed: Option<&Field>) -> Vec<String> {
        let mut names: Vec<String> =
            listed.into_iter().flat_map(Field::items).filter_map(|name| self.distinct(&name, name.text()?)).collect();
        if names.is_empty() {
            names.push(self.distinct(device, device.key.replace('_', " ")).unwrap_or_default());
        }
        names
    }

    /// Reports a device none of whose names is in the script of the home's language.
    fn check_scripts(&self, device: &Field, names: &[String]) {
        let mut scripts = names.iter().map(|name| check_script(self.language, name));
        if let Some(Err(fault)) = scripts.next()
            && scripts.all(|script| script.is_err())
        {
            device.fault(fault.to_string());
        }
    }

    /// The scale of a number with this unit. Degrees count as such only on the home's own scale.
    fn scale_of(&self, unit: Option<&str>) -> Scale {
        match (unit, self.fahrenheit) {
            (Some("%"), _) => Scale::Percent,
            (Some("°C"), false) | (Some("°F"), true) => Scale::Degrees,
            _ => Scale::Plain,
        }
    }

    /// Narrows `offered` to those that the device's `attributes` key has `listed`. `lists` are its keys in [`CHOICES`].
    fn keep_listed(
        &self,
        listed: &Field,
        kind: Kind,
        kind_id: &str,
        lists: &[Option<Field>; 4],
        offered: &mut Vec<Attribute>,
    ) {
        let has_list =
            |id: AttributeId| CHOICES.iter().zip(lists).any(|((_, own, _), list)| *own == id && list.is_some());
        offered.extend(self.optional_attribute(kind));
        let with_lists = CHOICES.iter().map(|(_, id, _)| *id).filter(|id| has_list(*id));
        let ids: Vec<AttributeId> = offered.iter().map(|attribute| attribute.id).chain(with_lists).collect();
        let choose = |item: &Field| item.choice(&format!("{kind_id} attribute"), &ids, |id| &self.attributes[id.0].0);
        let kept: Vec<AttributeId> = listed.items().iter().filter_map(choose).collect();
        // A list of speeds replaces the usual ones.
        offered.retain(|attribute| {
            kept.contains(&attribute.id) && !(attribute.id == AttributeId::SPEED && has_list(attribute.id))
        });
    }

    /// The space that the device heats or measures, from its names and its `main` key.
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
        }
        if let Named::Harmless(class) = device.named(&self.entrances) {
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

    /// The attributes of a built-in kind. Their named values are those that the language pack has words for.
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
    fn optional_attribute(&self, kind: Kind) -> Option<Attribute> {
        let speed = self.built_in_attributes(Kind::Fan).pop().filter(|_| kind == Kind::Climate)?;
        Some(Attribute { range: speed.range.map(|range| Range { low: 1.0, step: 100.0 / 3.0, ..range }), ..speed })
    }
}

/// The first of the keys that say how a device is reached. Any further one is a fault.
fn only_link(keys: [Option<Field<'_>>; 4]) -> Option<Field<'_>> {
    let mut links = keys.into_iter().flatten();
    let first = links.next();
    for extra in links {
        extra.fault("a device is reached in one way: keep one of entity, zigbee2mqtt, tasmota and mqtt");
    }
    first
}

/// The room that a `room` key names. `rooms` are in the order of their ids.
fn find_room(field: &Field, rooms: &[Room]) -> Option<RoomId> {
    let id = field.id()?;
    if let Ok(index) = rooms.binary_search_by(|known| known.id.cmp(&id)) {
        return Some(RoomId(index));
    }
    let hint = suggest(&id, rooms.iter().map(|known| known.id.as_str()));
    field.refuse(format!("unknown room `{id}`, which needs a `[rooms.{id}]`; {hint}"))
}

/// The kelvin of each named white: from the `whites` key, or else the usual.
fn read_whites(field: Option<Field>) -> Vec<(String, f64)> {
    let own = field.map_or([const { None }; 3], |whites| whites.fields(WHITES.map(|(id, _)| id)));
    WHITES
        .iter()
        .zip(own)
        .map(|((id, usual), own)| (id.to_string(), own.as_ref().and_then(positive).unwrap_or(*usual)))
        .collect()
}

/// A sensor's class, unless it is one of [`Class`] or a misspelling of one.
fn quantity(class: &Field) -> Option<String> {
    class.exact_text().map(crate::document::normal_id).filter(|id| !id.is_empty() && !Class::resembles_sensor_class(id))
}

/// A device's `range` and `step` are for its first attribute that takes numbers.
fn adjust_range(attributes: &mut [Attribute], range: Option<&Field>, step: Option<&Field>) {
    let Some(numbers) = attributes.iter_mut().find_map(|attribute| attribute.range.as_mut()) else {
        for field in range.into_iter().chain(step) {
            field.fault(format!("`{}` needs an attribute that takes numbers", field.key));
        }
        return;
    };
    if let Some((field, (low, high))) = range.and_then(|field| Some((field, field.range()?))) {
        if numbers.scale == Scale::Percent && (low < 0.0 || high > 100.0) {
            field.fault("a range of percentages must lie within [0, 100]");
        }
        (numbers.low, numbers.high) = (low, high);
    }
    numbers.step = step.and_then(positive).unwrap_or(numbers.step);
}
