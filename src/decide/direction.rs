//! Changes whose words do not say which way they go: "a bit more", "turn up the AC".

use super::halt::Halt;
use super::recent::Recent;
use crate::home::{AttributeId, Direction, Home, Sense};
use crate::language::{Role, Roles};
use crate::parse::Frame;
use crate::parse::frame::Action;

/// The frame's action, with the direction that the last change, a complaint or the device gives it.
pub fn settle(home: &Home, frame: &Frame, recent: Option<&Recent>) -> Result<Action, Halt> {
    let mut action = frame.action.clone();
    if action.words.iter().any(|word| !word.value.is_more && word.value.says_what_to_do()) {
        action.words.retain(|word| !word.value.is_more);
    }
    let recent = recent.filter(|_| frame.target.is_empty() && frame.inherited.is_none());
    let last_way = recent.and_then(|recent| recent.direction);
    let [word] = &mut action.words[..] else { return Ok(action) };
    let [Sense::Change(None, said), ..] = word.value.senses[..] else { return Ok(action) };
    let thing =
        recent.map_or(frame.inherited.as_ref().unwrap_or(&frame.target), |recent| &recent.frame.target).thing.as_ref();
    let is_cooler = thing.is_some_and(|said| home.language.has_phrase(&said.text, &home.language.common.coolers));
    // On an air conditioner, "up" and "more" may be about the cooling and not the temperature.
    let may_mean_cooling = is_cooler
        && action.amount.is_none()
        && (word.text.is_empty() || word.value.is_more || action.roles.any(&[Role::Effort, Role::Force, Role::Less]));
    if word.value.is_more {
        action.roles = action.roles.with(Roles::of(&[Role::Slightly]));
    }
    word.value.senses = match (said, last_way, frame.wanted_direction) {
        (_, Some(way), _) if word.value.is_more => vec![Sense::Change(None, way)],
        // "Less" after "dim" may be less light or less dimming.
        (_, Some(Direction::Down), _) if action.roles.has(Role::Less) => {
            return Err(recent.and_then(|recent| recent.attribute).map_or(Halt::WHAT_DEVICE, Halt::WhatValue));
        }
        (.., Some(way)) if may_mean_cooling => vec![Sense::Change(Some(AttributeId::TEMPERATURE), way)],
        // "Turn up the AC" asks for more cooling. People say "turn it down" for both.
        (Direction::Up, ..) if may_mean_cooling && (action.roles.has(Role::Effort) || word.value.is_more) => {
            vec![Sense::Change(Some(AttributeId::TEMPERATURE), Direction::Down)]
        }
        _ if may_mean_cooling && !action.roles.has(Role::Force) => {
            return Err(Halt::WhatValue(AttributeId::TEMPERATURE));
        }
        _ => return Ok(action),
    };
    Ok(action)
}
