//! A source's device as a table of the keyword file.

use toml_edit::{Array, Table, Value};

use super::SourceDevice;
use crate::home::{AttributeId, CHOICES, Class};

/// The device's table. It never has an `allow`, since only the user may lift a guard.
pub fn device_table(device: &SourceDevice) -> Table {
    let number = |number: f64| if number.fract() == 0.0 { Value::from(number as i64) } else { number.into() };
    let traits = &device.traits;
    let has_all = device.attributes.len() == device.kind.attribute_ids().len();
    let attributes =
        (!has_all).then(|| Array::from_iter(device.attributes.iter().map(|id| AttributeId::built_in_id(*id))));
    let step = traits.step.filter(|step| *step > 0.0).map(|step| number((step * 1e4).round() / 1e4));
    let entries: [(&str, Option<Value>); 9] = [
        ("kind", Some(device.kind.id().into())),
        ("class", device.class.map(Class::id).or(traits.quantity.as_deref()).map(Value::from)),
        ("room", device.room.as_ref().map(Value::from)),
        ("names", Some(Array::from_iter(&device.names).into())),
        ("attributes", attributes.map(Value::from)),
        ("range", device.range.map(|(low, high)| Array::from_iter([number(low), number(high)]).into())),
        ("step", step.filter(|step| step.as_integer() != Some(0))),
        ("unit", traits.unit.as_ref().map(Value::from)),
        ("guarded", device.guarded.then(|| true.into())),
    ];
    let lists = CHOICES.iter().zip(&traits.choices).filter(|(_, values)| !values.is_empty());
    let lists = lists.map(|((key, ..), values)| (*key, Some(Array::from_iter(values).into())));
    entries
        .into_iter()
        .chain(lists)
        .chain([(device.link.0, Some(device.link.1.clone()))])
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}
