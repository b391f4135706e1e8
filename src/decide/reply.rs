//! The replies to the speaker: what was done, the answer to a question, or why nothing was done.

use super::halt::Halt;
use super::wording::{
    self, MAX_LISTED, describe_action, describe_commands, is_same_action, list, name, names, sentences, value,
};
use super::{Command, Decision, Outcome, Reason, Status};
use crate::home::{AttributeId, DeviceId, Guard, Home, Kind, Lack, Operation, State, States};
use crate::language::Reply;
use crate::parse::Fault;
use crate::schedule::{MAX_WAITING, Sort};

/// The most devices that the answer to "which" names.
const MAX_SOUGHT: usize = 12;

/// The reply to commands that are carried out or scheduled: "Fan on. I'll turn off fan in 10 minutes."
pub fn done(home: &Home, commands: &[Command]) -> String {
    let (later, now): (Vec<_>, Vec<_>) = commands.iter().cloned().partition(|command| command.due.is_some());
    let promise = |group: &[Command]| {
        Some(
            home.language.reply(Reply::Scheduled, &[&describe_action(home, group), &wording::due(home, group[0].due?)]),
        )
    };
    let parts = [done_now(home, &now), sentences(home, later.chunk_by(is_same_action).filter_map(promise))];
    parts.join(&home.language.space).trim().to_owned()
}

/// "Reading lamp and pendant off."
fn done_now(home: &Home, commands: &[Command]) -> String {
    let language = &home.language;
    let same_device = |a: &Command, b: &Command| {
        a.device == b.device && a.operation == Operation::Set && b.operation == Operation::Set
    };
    let (mut rest, mut clauses) = (commands, Vec::new());
    // Each clause tells of one action on several devices, or of several settings on one device.
    while let Some(first) = rest.first() {
        let length =
            |same: &dyn Fn(&Command, &Command) -> bool| rest.iter().take_while(|other| same(first, other)).count();
        let (devices, settings) = (length(&is_same_action), length(&same_device).max(1));
        let (group, later) = rest.split_at(devices.max(settings));
        rest = later;
        let who = names(home, &group[..devices].iter().map(|command| command.device).collect::<Vec<_>>(), Reply::And);
        let Some(attribute) = first.attribute else {
            clauses
                .push(language.reply(Reply::Done, &[&who, language.label(&format!("done.{}", first.operation.id()))]));
            continue;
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
        clauses.push(
            language.reply(reply, &[&who, home.attribute_name(attribute), &list(home, amounts.collect(), Reply::And)]),
        );
    }
    sentences(home, clauses)
}

/// What became of each command. Only those that were seen to work are told as done.
pub fn recount(home: &Home, commands: &[(Command, Status)]) -> String {
    let mut by_status = std::collections::BTreeMap::<Status, Vec<Command>>::new();
    for (command, status) in commands {
        by_status.entry(*status).or_default().push(command.clone());
    }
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
            Status::Missed => return home.language.reply(Reply::Missed, &[&describe_commands(home, &commands)]),
        };
        home.language.reply(reply, &[&names(home, &devices, Reply::And)])
    };
    by_status.into_iter().map(tell).collect::<Vec<_>>().join(&home.language.space)
}

/// The state or level that a query asks for, in words. `None` if it is not known.
fn state_or_level(home: &Home, states: &States, query: &Command, is_alone: bool) -> Option<String> {
    let language = &home.language;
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
    if query.attribute.is_some_and(|id| id != AttributeId::READING) && !is_gone {
        level(query.attribute)
    } else if device.kind == Kind::Climate && is_alone && states.state(query.device) == Some(State::On) {
        Some(list(home, state.into_iter().chain(level(main)).collect(), Reply::And))
    } else {
        state.or(level(main))
    }
}

/// The answer to queries: "Front door is locked." If a state is `sought`, it names the devices that are in it and
/// leaves out the others.
pub fn answer(home: &Home, states: &States, queries: &[Command], sought: Option<State>) -> String {
    let language = &home.language;
    // Devices with the same answer share a clause.
    let mut groups: Vec<(Option<String>, Vec<DeviceId>)> = Vec::new();
    for query in queries {
        let known = state_or_level(home, states, query, queries.len() == 1);
        match groups.iter_mut().find(|(same, _)| *same == known) {
            Some((_, devices)) => devices.push(query.device),
            None => groups.push((known, vec![query.device])),
        }
    }
    // States are compared by their words, since Mandarin has one word for a cover's "open" and a lamp's "on".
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

fn reply_to_fault(fault: &Fault) -> (Reason, Reply, Vec<String>) {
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

/// The decision for a sentence that halted: a question or a refusal, with its reason.
pub fn halted(home: &Home, halt: &Halt) -> Decision {
    let language = &home.language;
    let attribute = |id: &AttributeId| home.attribute_name(*id).to_owned();
    let (reason, reply, values) = match halt {
        Halt::Fault(fault) => reply_to_fault(fault),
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
            let what = describe_action(home, std::slice::from_ref(command));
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
        Halt::Offer(commands) => (Reason::Suggestion, Reply::Offer, vec![describe_commands(home, commands)]),
        Halt::Confirm(commands) => {
            // Each guarded device is named, and never hidden in a count such as "5 devices".
            let is_free = |command: &Command| home[command.device].guard == Guard::None;
            let groups = commands.chunk_by(|a, b| is_free(a) && is_free(b) && is_same_action(a, b));
            (
                Reason::Confirm,
                Reply::Confirm,
                vec![list(home, groups.map(|group| describe_action(home, group)).collect(), Reply::And)],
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
            (Reason::NotAllowed, Reply::GuardedLater, vec![describe_action(home, std::slice::from_ref(command))])
        }
        Halt::CannotUndo(device) => (Reason::Unsupported, Reply::CannotUndo, vec![name(home, *device)]),
    };
    let outcome = if halt.is_question() { Outcome::Ask } else { Outcome::Ignore };
    Decision::new(outcome, Some(reason), language.reply(reply, &values.iter().map(String::as_str).collect::<Vec<_>>()))
}
