//! Words the outcome for the speaker.

use super::halt::Halt;
use super::timer::wording;
use super::{Command, Decision, Outcome, Reason, Status};
use crate::home::{AttributeId, Class, DeviceId, Guard, Home, Kind, Lack, Operation, Scale, State, States, Value};
use crate::language::Reply;
use crate::parse::Fault;
use crate::schedule::{MAX_WAITING, Sort};

/// More devices than this are counted and not named.
pub const MAX_LISTED: usize = 4;

/// The most devices that the answer to "which" names.
const MAX_SOUGHT: usize = 12;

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

pub fn list(home: &Home, mut items: Vec<String>, last_link: Reply) -> String {
    let language = &home.language;
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        last
    } else {
        items.join(&language.reply(Reply::Comma, &[])) + &language.reply(last_link, &[]) + &last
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

fn names(home: &Home, devices: &[DeviceId], last_link: Reply) -> String {
    if let Some(group) = group(home, devices).filter(|_| last_link == Reply::And) {
        return group;
    }
    if devices.len() > MAX_LISTED {
        return home.language.reply(Reply::Several, &[&devices.len().to_string()]);
    }
    list(home, devices.iter().map(|device| name(home, *device)).collect(), last_link)
}

fn value(home: &Home, device: DeviceId, attribute: AttributeId, value: &Value) -> String {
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

pub fn sentences(home: &Home, clauses: impl IntoIterator<Item = String>) -> String {
    let capitalised = |clause: String| {
        let mut letters = clause.trim().chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    clauses
        .into_iter()
        .map(|clause| home.language.reply(Reply::Stop, &[&capitalised(clause)]))
        .collect::<String>()
        .trim_end()
        .to_owned()
}

fn is_same_deed(a: &Command, b: &Command) -> bool {
    (a.operation, a.attribute, &a.value, a.due) == (b.operation, b.attribute, &b.value, b.due)
}

/// The real effect of commands that share a deed: "open garage door to 20%".
fn doing(home: &Home, commands: &[Command]) -> String {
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

/// "Turn off fan and close blinds in 10 minutes".
pub fn deeds(home: &Home, commands: &[Command]) -> String {
    let deed = |group: &[Command]| match group[0].due {
        Some(due) => home.language.reply(Reply::OfTime, &[&doing(home, group), &wording::due(home, due)]),
        None => doing(home, group),
    };
    list(home, commands.chunk_by(is_same_deed).map(deed).collect(), Reply::And)
}

/// "Fan on. I'll turn off fan in 10 minutes."
pub fn done(home: &Home, commands: &[Command]) -> String {
    let (later, now): (Vec<_>, Vec<_>) = commands.iter().cloned().partition(|command| command.due.is_some());
    let promise = |group: &[Command]| {
        Some(home.language.reply(Reply::Scheduled, &[&doing(home, group), &wording::due(home, group[0].due?)]))
    };
    let parts = [done_now(home, &now), sentences(home, later.chunk_by(is_same_deed).filter_map(promise))];
    parts.join(&home.language.space).trim().to_owned()
}

/// "Reading lamp and pendant off."
fn done_now(home: &Home, commands: &[Command]) -> String {
    let language = &home.language;
    let same_device = |a: &Command, b: &Command| {
        a.device == b.device && a.operation == Operation::Set && b.operation == Operation::Set
    };
    let mut rest = commands;
    let clauses = std::iter::from_fn(|| {
        let first = rest.first()?;
        let length =
            |same: &dyn Fn(&Command, &Command) -> bool| rest.iter().take_while(|other| same(first, other)).count();
        let (devices, settings) = (length(&is_same_deed), length(&same_device).max(1));
        let (group, later) = rest.split_at(devices.max(settings));
        rest = later;
        let who = names(home, &group[..devices].iter().map(|command| command.device).collect::<Vec<_>>(), Reply::And);
        let Some(attribute) = first.attribute else {
            return Some(
                language.reply(Reply::Done, &[&who, language.label(&format!("done.{}", first.operation.id()))]),
            );
        };
        let reply = match first.operation {
            Operation::Increase => Reply::Increased,
            Operation::Decrease => Reply::Decreased,
            _ if settings > 1 => Reply::SetSeveral,
            _ => Reply::Set,
        };
        let amounts = group[..settings]
            .iter()
            .filter_map(|set| Some(value(home, set.device, set.attribute?, set.value.as_ref()?)));
        Some(language.reply(reply, &[&who, home.attribute_name(attribute), &list(home, amounts.collect(), Reply::And)]))
    });
    sentences(home, clauses)
}

/// What became of each command. Only those that were seen to work are told as done.
pub fn recount(home: &Home, commands: &[(Command, Status)]) -> String {
    let mut by_status = std::collections::BTreeMap::<Status, Vec<Command>>::new();
    commands.iter().for_each(|(command, status)| by_status.entry(*status).or_default().push(command.clone()));
    let tell = |(status, commands): (Status, Vec<Command>)| {
        let mut devices: Vec<DeviceId> = commands.iter().map(|command| command.device).collect();
        devices.dedup();
        let reply = match status {
            Status::Done | Status::Scheduled => return done(home, &commands),
            Status::Sent => Reply::Sent,
            Status::Unconfirmed => Reply::Unconfirmed,
            Status::NoAnswer => Reply::NoAnswer,
            Status::NotAllowed => Reply::NotListed,
            Status::Unavailable => Reply::Unavailable,
            Status::Failed => Reply::Failed,
            Status::Unsupported => Reply::Cannot,
            Status::LevelUnknown => Reply::LevelUnknown,
            Status::Offline => Reply::Offline,
            Status::Withheld => Reply::Withheld,
            Status::NotStored => Reply::NotStored,
            Status::Missed => return home.language.reply(Reply::Missed, &[&deeds(home, &commands)]),
        };
        home.language.reply(reply, &[&names(home, &devices, Reply::And)])
    };
    by_status.into_iter().map(tell).collect::<Vec<_>>().join(&home.language.space)
}

/// "Front door is locked." If a state is `sought`, it names the devices that are in it and leaves out the others.
pub fn answer(home: &Home, states: &States, queries: &[Command], sought: Option<State>) -> String {
    let language = &home.language;
    let mut groups: Vec<(Option<String>, Vec<DeviceId>)> = Vec::new();
    for query in queries {
        let device = &home[query.device];
        let main = device.measures().or(device
            .attributes
            .iter()
            .find(|known| known.range.is_some() || device.kind == Kind::Select)
            .map(|known| known.id));
        let level = |attribute: Option<AttributeId>| {
            let level = value(home, query.device, attribute?, states.level(query.device, attribute?)?);
            let is_setpoint =
                device.kind != Kind::Sensor && matches!(attribute?, AttributeId::TEMPERATURE | AttributeId::HUMIDITY);
            Some(if is_setpoint { language.reply(Reply::Setpoint, &[&level]) } else { level })
        };
        // A leak sensor is "wet" where a lamp is "on".
        let state = states.state(query.device).map(|state| {
            let own = format!("{}.{}", device.quantity.as_deref().unwrap_or(&device.kind_id), state.id());
            Some(language.label(&own)).filter(|label| *label != own).unwrap_or(language.label(state.id())).to_owned()
        });
        let is_gone = states.state(query.device) == Some(State::Unavailable);
        let known = if query.attribute.is_some_and(|id| id != AttributeId::READING) && !is_gone {
            level(query.attribute)
        } else {
            state.or(level(main))
        };
        match groups.iter_mut().find(|(same, _)| *same == known) {
            Some((_, devices)) => devices.push(query.device),
            None => groups.push((known, vec![query.device])),
        }
    }
    // A cover is "open" where a lamp is "on", and Mandarin has one word for both.
    let sought = sought.map(|state| language.label(state.id()));
    let opposite = |state: &str| {
        let pairs = [[State::On, State::Off], [State::Open, State::Closed], [State::Locked, State::Unlocked]];
        let mut pairs = pairs.into_iter().map(|pair| pair.map(|state| language.label(state.id())));
        sought
            .is_some_and(|sought| sought != state && pairs.any(|pair| pair.contains(&sought) && pair.contains(&state)))
    };
    groups.retain(|(known, _)| !known.as_deref().is_some_and(opposite));
    if let Some(sought) = sought.filter(|_| groups.is_empty()) {
        return sentences(home, [language.reply(Reply::NoneIs, &[sought])]);
    }
    let clause = |(known, devices): (Option<String>, Vec<DeviceId>)| {
        let who = match sought.is_some() && known.as_deref() == sought && devices.len() <= MAX_SOUGHT {
            true => list(home, devices.iter().map(|device| name(home, *device)).collect(), Reply::And),
            false => names(home, &devices, Reply::And),
        };
        match known {
            Some(state) => {
                language.reply(if devices.len() == 1 { Reply::State } else { Reply::States }, &[&who, &state])
            }
            None => language.reply(Reply::StateUnknown, &[&who]),
        }
    };
    sentences(home, groups.into_iter().map(clause))
}

fn at_fault(fault: &Fault) -> (Reason, Reply, Vec<String>) {
    match fault.clone() {
        Fault::NotACommand => (Reason::NotACommand, Reply::NotACommand, vec![]),
        Fault::Negated => (Reason::Negated, Reply::Negated, vec![]),
        Fault::Cancelled => (Reason::Cancelled, Reply::Cancelled, vec![]),
        Fault::Contradiction => (Reason::Ambiguous, Reply::Contradiction, vec![]),
        Fault::Later(words) => (Reason::Unsupported, Reply::NotLater, vec![words]),
        Fault::OneAtATime => (Reason::Unsupported, Reply::OneAtATime, vec![]),
        Fault::NotForUs(words) => (Reason::Unsupported, Reply::NotForUs, vec![words]),
        Fault::Unknown(words, Some(Lack::Place)) => (Reason::UnknownName, Reply::UnknownRoom, vec![words]),
        Fault::Unknown(words, Some(Lack::Thing)) => (Reason::UnknownName, Reply::UnknownDevice, vec![words]),
        Fault::Unknown(words, None) => (Reason::UnknownName, Reply::UnknownWord, vec![words]),
        Fault::NotInRoom { thing, place } => (Reason::UnknownName, Reply::NotInRoom, vec![thing, place]),
        Fault::WhatDevice => (Reason::Incomplete, Reply::WhatDevice, vec![]),
    }
}

/// The reason and reply for a sentence that stopped short.
pub fn halted(home: &Home, halt: &Halt) -> Decision {
    let language = &home.language;
    let attribute = |id: &AttributeId| home.attribute_name(*id).to_owned();
    let (reason, reply, values) = match halt {
        Halt::Fault(fault) => at_fault(fault),
        Halt::NothingLeft => (Reason::Unsupported, Reply::NothingLeft, vec![]),
        Halt::Unavailable(devices) => (Reason::Unavailable, Reply::Unavailable, vec![names(home, devices, Reply::Or)]),
        Halt::Cannot(devices) if devices.is_empty() => (Reason::Unsupported, Reply::NoneCan, vec![]),
        Halt::Cannot(devices) => (Reason::Unsupported, Reply::Cannot, vec![names(home, devices, Reply::And)]),
        Halt::CannotDo(devices, words) => {
            (Reason::Unsupported, Reply::CannotDo, vec![names(home, devices, Reply::And), words.clone()])
        }
        Halt::OutOfRange(id, range) => {
            (Reason::OutOfRange, Reply::OutOfRange, vec![attribute(id), range.low.to_string(), range.high.to_string()])
        }
        Halt::NotAllowed(command) if home[command.device].kind == Kind::Scene => {
            (Reason::NotAllowed, Reply::RoutineGuarded, vec![name(home, command.device)])
        }
        Halt::NotAllowed(command) => {
            let what = doing(home, std::slice::from_ref(command));
            let operation = match (home[command.device].kind, command.attribute) {
                (Kind::AlarmPanel, _) => Operation::Disarm,
                (_, Some(AttributeId::POSITION)) => Operation::Open,
                _ => command.operation,
            };
            (Reason::NotAllowed, Reply::NotAllowed, vec![what, operation.id().to_owned()])
        }
        Halt::GuardedInGroup => (Reason::NotAllowed, Reply::NotInGroup, vec![]),
        Halt::NeedsWake => (Reason::NoWake, Reply::NeedsWake, vec![]),
        Halt::Which(devices) if devices.len() > MAX_LISTED => (Reason::Ambiguous, Reply::WhichRoom, vec![]),
        Halt::Which(devices) => (Reason::Ambiguous, Reply::Which, vec![names(home, devices, Reply::Or)]),
        Halt::WhichRoom => (Reason::Ambiguous, Reply::WhichRoom, vec![]),
        Halt::WhichAttribute(ids) => {
            (Reason::Ambiguous, Reply::WhichAttribute, vec![list(home, ids.iter().map(attribute).collect(), Reply::Or)])
        }
        Halt::WhatToDo(devices) => (Reason::Incomplete, Reply::WhatToDo, vec![names(home, devices, Reply::And)]),
        Halt::WhatValue(id) => (Reason::Incomplete, Reply::WhatValue, vec![attribute(id)]),
        Halt::Suggest(why, device) => {
            (Reason::Suggestion, Reply::Suggest, vec![halted(home, why).reply, name(home, *device)])
        }
        Halt::Offer(commands) => (Reason::Suggestion, Reply::Offer, vec![deeds(home, commands)]),
        Halt::Confirm(commands) => {
            // Guarded commands are never merely counted.
            let is_free = |command: &Command| home[command.device].guard == Guard::None;
            let groups = commands.chunk_by(|a, b| is_free(a) && is_free(b) && is_same_deed(a, b));
            (
                Reason::Confirm,
                Reply::Confirm,
                vec![list(home, groups.map(|group| doing(home, group)).collect(), Reply::And)],
            )
        }
        Halt::Unsure => (Reason::LowConfidence, Reply::Unsure, vec![]),
        Halt::HowLong => (Reason::Incomplete, Reply::HowLong, vec![]),
        Halt::When => (Reason::Incomplete, Reply::When, vec![]),
        Halt::WhatTime => (Reason::Incomplete, Reply::WhatTime, vec![]),
        Halt::WhichEntry(titles) => (
            Reason::Ambiguous,
            Reply::Which,
            vec![list(home, titles.iter().take(MAX_LISTED).cloned().collect(), Reply::Or)],
        ),
        Halt::NoEntry(sort, name) => {
            let none =
                language.reply(Reply::NoEntry, &[&wording::noun(home, sort.unwrap_or(Sort::Timer), name.as_deref())]);
            return Decision::ignore(Reason::UnknownName, sentences(home, [none]));
        }
        Halt::OnlyTimers => (Reason::Unsupported, Reply::OnlyTimers, vec![]),
        Halt::TooLittleLeft(left) => (Reason::OutOfRange, Reply::TooLittleLeft, vec![left.clone()]),
        Halt::NotALength => (Reason::Unsupported, Reply::NotALength, vec![]),
        Halt::TooFar => (Reason::OutOfRange, Reply::TooFar, vec![]),
        Halt::Full => (Reason::OutOfRange, Reply::Full, vec![MAX_WAITING.to_string()]),
        Halt::GuardedLater(command) => {
            (Reason::NotAllowed, Reply::GuardedLater, vec![doing(home, std::slice::from_ref(command))])
        }
        Halt::CannotUndo(device) => (Reason::Unsupported, Reply::CannotUndo, vec![name(home, *device)]),
    };
    let outcome = if halt.is_question() { Outcome::Ask } else { Outcome::Ignore };
    Decision::new(outcome, Some(reason), language.reply(reply, &values.iter().map(String::as_str).collect::<Vec<_>>()))
}
