//! A home that obeys the messages which a subscriber receives, and shows what happened.

use std::io::{self, Write};

use serde_json::Value as Json;

use crate::home::{DeviceId, Home, Kind, Operation, State, States, Value};

/// Puts everything at rest, and lists it.
pub fn start(home: &Home, states: &mut States, out: &mut impl Write) -> io::Result<()> {
    for device in home.devices() {
        let state = match home[device].kind {
            Kind::Cover => Some(State::Open),
            Kind::Lock => Some(State::Locked),
            kind => kind.operations().contains(&Operation::Off).then_some(State::Off),
        };
        states.set_state(device, state);
        writeln!(out, "  {}", describe(home, states, device))?;
    }
    Ok(())
}

fn describe(home: &Home, states: &States, id: DeviceId) -> String {
    let device = &home[id];
    let levels = device
        .attributes
        .iter()
        .filter_map(|known| Some(format!("{} {}", home.attribute_id(known.id), states.level(id, known.id)?)));
    let known: Vec<String> = states.state(id).map(|state| state.id().to_owned()).into_iter().chain(levels).collect();
    format!("{:<20} {}", device.id, if known.is_empty() { format!("({})", device.kind_id) } else { known.join(", ") })
}

/// Shows one utterance, and carries out its commands.
pub fn show(
    home: &Home,
    states: &mut States,
    result: &Json,
    commands: &[rumqttc::Publish],
    out: &mut impl Write,
) -> io::Result<()> {
    let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
    let words = result["words"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|word| (text(&word["text"]), word["concept"].as_str().map(str::to_owned)));
    writeln!(out, "\nheard     \"{}\" ({} ms)", text(&result["text"]), result["timing_ms"]["compute"])?;
    writeln!(out, "concepts  {}", crate::report::concept_line(words, &home.language.space))?;
    if result["focus"].is_string() || result["priority"] != "normal" {
        writeln!(
            out,
            "manner    focus {}, priority {}",
            result["focus"].as_str().unwrap_or("none"),
            text(&result["priority"])
        )?;
    }
    for message in commands {
        writeln!(out, "received  {} {}", message.topic, String::from_utf8_lossy(&message.payload))?;
        if let Some(device) =
            serde_json::from_slice(&message.payload).ok().and_then(|command| obey(home, states, &command))
        {
            writeln!(out, "home      {}", describe(home, states, device))?;
        }
    }
    writeln!(out, "reply     {}", text(&result["reply"]))
}

fn obey(home: &Home, states: &mut States, command: &Json) -> Option<DeviceId> {
    let id = home.find_device(command["device"].as_str()?)?;
    let operation = Operation::from_id(command["operation"].as_str()?)?;
    let state = match operation {
        Operation::On | Operation::Play => Some(State::On),
        Operation::Off => Some(State::Off),
        Operation::Open => Some(State::Open),
        Operation::Close => Some(State::Closed),
        Operation::Lock => Some(State::Locked),
        Operation::Unlock => Some(State::Unlocked),
        Operation::Set | Operation::Increase if matches!(home[id].kind, Kind::Light | Kind::Fan) => Some(State::On),
        _ => states.state(id),
    };
    states.set_state(id, state);
    if let Some(attribute) =
        home[id].attributes.iter().find(|known| command["attribute"] == home.attribute_id(known.id))
    {
        let value = match (command["value"].as_f64().or(command["step"].as_f64()), attribute.range) {
            (Some(amount), Some(range)) if operation != Operation::Set => {
                let before = if let Some(Value::Number(level)) = states.level(id, attribute.id) {
                    *level
                } else {
                    range.low.midpoint(range.high).floor()
                };
                Value::Number(
                    (before + if operation == Operation::Increase { amount } else { -amount })
                        .clamp(range.low, range.high),
                )
            }
            (Some(level), _) => Value::Number(level),
            (None, _) => Value::Named(command["value"].as_str()?.to_owned()),
        };
        states.set_level(id, attribute.id, value);
    }
    Some(id)
}
