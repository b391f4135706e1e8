//! Words for devices, their values, and the commands to them.

use super::{MAX_LISTED, list, time};
use crate::decide::Command;
use crate::home::{AttributeId, Class, DeviceId, Home, Operation, Scale, Value};
use crate::language::Reply;

/// A device's name, with its room if the name alone would not tell it from another.
pub fn name(home: &Home, id: DeviceId) -> String {
    let (device, language) = (&home[id], &home.language);
    let is_shared = home
        .lexicon
        .find(&language.fold(&device.names[0]))
        .and_then(|entry| entry.thing.as_ref())
        .is_some_and(|thing| thing.named.len() > 1);
    match device.room.filter(|_| is_shared) {
        Some(room) => language.reply(Reply::InRoom, &[&home[room].names[0], &device.names[0]]),
        None => device.names[0].clone(),
    }
}

/// "Kitchen lights" or "all fans", if the devices are all that there are of one kind in a room or in the home.
fn group(home: &Home, devices: &[DeviceId]) -> Option<String> {
    let (first, language) = (&home[*devices.first().filter(|_| devices.len() > 1)?], &home.language);
    let sort = |device: &DeviceId| (home[*device].kind, home[*device].class);
    let key = format!("group.{}", first.class.map_or(first.kind.id(), Class::id));
    let kind = Some(language.label(&key)).filter(|label| *label != key)?;
    let room = first.room.filter(|_| devices.iter().all(|device| home[*device].room == first.room));
    let members = home.devices().filter(|other| sort(other) == sort(&devices[0]));
    let count = members.filter(|other| room.is_none_or(|room| home[*other].room == Some(room))).count();
    (count == devices.len() && devices.iter().all(|device| sort(device) == sort(&devices[0]))).then(|| match room {
        Some(room) => language.reply(Reply::Group, &[&home[room].names[0], kind]),
        None => language.reply(Reply::WholeGroup, &[kind]),
    })
}

/// Several devices: as a group, as a count, or as a list with `last_link` before the last.
pub fn names(home: &Home, devices: &[DeviceId], last_link: Reply) -> String {
    if let Some(group) = group(home, devices).filter(|_| last_link == Reply::And) {
        return group;
    }
    if devices.len() > MAX_LISTED {
        return home.language.reply(Reply::Several, &[&devices.len().to_string()]);
    }
    list(home, devices.iter().map(|device| name(home, *device)).collect(), last_link)
}

/// A value with its unit: "20 degrees".
pub fn value(home: &Home, device: DeviceId, attribute: AttributeId, value: &Value) -> String {
    let language = &home.language;
    let is_temperature = matches!(attribute, AttributeId::TEMPERATURE | AttributeId::CURRENT_TEMPERATURE);
    let measured = if is_temperature { Scale::Degrees } else { Scale::Percent };
    let text = value.to_string();
    if let (AttributeId::READING | AttributeId::VALUE, Value::Number(_)) = (attribute, value) {
        let Some(symbol) = &home[device].unit else { return text };
        let said = language.units_said.get(symbol).and_then(|said| said.iter().next()).unwrap_or(symbol);
        return if symbol == "%" {
            language.reply(Reply::Percent, &[&text])
        } else {
            language.reply(Reply::Unit, &[&text, said])
        };
    }
    match (value, home[device].attribute(attribute).and_then(|known| known.range).map_or(measured, |range| range.scale))
    {
        (Value::Named(id), _) => {
            let qualified = format!("{}.{id}", home.attribute_id(attribute));
            Some(language.label(&qualified))
                .filter(|label| *label != qualified)
                .unwrap_or(language.label(id))
                .replace('_', " ")
        }
        (Value::Number(level), Scale::Percent) if level.fract() != 0.0 && attribute == AttributeId::SPEED => {
            language.reply(Reply::Percent, &[&level.round().to_string()])
        }
        (_, Scale::Percent) => language.reply(Reply::Percent, &[&text]),
        (_, Scale::Degrees) => language.reply(Reply::Degrees, &[&text]),
        (_, Scale::Kelvin) => language.reply(Reply::Kelvin, &[&text]),
        (_, Scale::Plain) => text,
    }
}

/// Whether two commands do the same thing at the same time, whatever their devices.
pub fn is_same_action(a: &Command, b: &Command) -> bool {
    (a.operation, a.attribute, &a.value, a.due) == (b.operation, b.attribute, &b.value, b.due)
}

/// The real effect of commands that do the same thing: "open garage door to 20%".
pub fn describe_action(home: &Home, commands: &[Command]) -> String {
    let (language, first) = (&home.language, &commands[0]);
    let who = names(home, &commands.iter().map(|command| command.device).collect::<Vec<_>>(), Reply::And);
    let amount = first.attribute.zip(first.value.as_ref()).map(|(id, amount)| value(home, first.device, id, amount));
    let position =
        first.value.as_ref().and_then(Value::number).filter(|_| first.attribute == Some(AttributeId::POSITION));
    let (reply, operation) = match (first.operation, position) {
        (Operation::Set, Some(0.0)) => (Reply::Doing, Operation::Close),
        (Operation::Set, Some(100.0)) => (Reply::DoingFully, Operation::Open),
        (Operation::Set, Some(_)) => (Reply::DoingTo, Operation::Open),
        (Operation::Set, None) => (Reply::DoingTo, Operation::Set),
        (Operation::Increase, _) if first.attribute == Some(AttributeId::POSITION) => {
            (if amount.is_some() { Reply::DoingBy } else { Reply::Doing }, Operation::Open)
        }
        (operation, _) => (if amount.is_some() { Reply::DoingBy } else { Reply::Doing }, operation),
    };
    language.reply(reply, &[&who, language.label(&format!("do.{}", operation.id())), &amount.unwrap_or_default()])
}

/// Any commands, with their times: "turn off fan and close blinds in 10 minutes".
pub fn describe_commands(home: &Home, commands: &[Command]) -> String {
    let describe = |group: &[Command]| match group[0].due {
        Some(due) => home.language.reply(Reply::OfTime, &[&describe_action(home, group), &time::due(home, due)]),
        None => describe_action(home, group),
    };
    list(home, commands.chunk_by(is_same_action).map(describe).collect(), Reply::And)
}
