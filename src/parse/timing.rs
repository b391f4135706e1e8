//! Gives each frame of a sentence its time.

use super::fault::Fault;
use super::frame::{Frame, Link};
use super::labels::Intent;
use super::tagged::Tagged;
use super::time::{Lead, Part, Phrase, When};
use super::tokens::{Content, Token, remove_roles};
use crate::language::Role;

/// Reads the times of one clause, and leaves one token for them all, in the place of the first.
pub fn read(tagged: &Tagged, phrases: &[Phrase], intent: Intent, tokens: &mut Vec<Token>) -> Result<(), Fault> {
    let is_time = |token: &Token| token.content == Content::Time;
    let Some(first) = tokens.iter().position(is_time) else { return Ok(()) };
    let times: Vec<&Token> = tokens.iter().filter(|token| is_time(token)).collect();
    let words = times.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(&tagged.home.language.space);
    let is_inside = |at: usize| times.iter().any(|token| token.source.contains(&at));
    let mut own: Vec<Phrase> =
        phrases.iter().filter(|phrase| phrase.keywords.clone().any(is_inside)).cloned().collect();
    let is_explained = |at: usize| {
        own.iter().any(|phrase| phrase.keywords.contains(&at))
            || tagged
                .entry(at)
                .is_some_and(|entry| entry.is_small_talk() || entry.roles.any(&[Role::Then, Role::To, Role::Request]))
    };
    if own.is_empty() || !times.iter().flat_map(|token| token.source.clone()).all(is_explained) {
        return Err(Fault::Later(words));
    }

    // "Pause it a second" and "pause it for a bit" set no time at all.
    let is_casual = |phrase: &Phrase| {
        let is_article = tagged.roles(phrase.keywords.start).has(Role::Article) && phrase.keywords.len() == 2;
        phrase.part == Part::Awhile || phrase.length().is_some() && phrase.lead == Lead::None && is_article
    };
    if intent == Intent::Pause
        && own.iter().all(|one| own.iter().any(|other| other.keywords == one.keywords && is_casual(other)))
    {
        tokens.retain(|token| !is_time(token));
        return Ok(());
    }

    let last = tokens.iter().rposition(is_time).unwrap_or(first);
    let is_said = |token: &Token| token.is_action() && !token.source.is_empty();
    // In 吸尘一小时 ("vacuum for an hour"), the word for the device's purpose serves as the verb.
    let is_purpose = intent == Intent::On
        && first > 0
        && tokens.iter().any(|token| token.is_noun() && token.source.is_empty())
        && !tokens.iter().any(is_said);
    let precedes_action = !is_purpose && !tokens[..last].iter().any(is_said);
    let ends = matches!(intent, Intent::Off | Intent::Close | Intent::Pause | Intent::Lock);
    let is_scheduling = own.iter().any(|phrase| phrase.part == Part::Scheduling);
    // "A timer for ten minutes to turn the fan off" says when, and not how long.
    let is_delay = |phrase: &&mut Phrase| is_scheduling && ends && phrase.length().is_some() && phrase.lead != Lead::To;
    for phrase in own.iter_mut().filter(is_delay) {
        phrase.lead = Lead::In;
    }
    // 到八点开灯 ("at eight, light on") says when, and 开到八点 ("on until eight") how long.
    let is_opening = !tokens[..first].iter().any(|token| token.is_action() || token.is_noun());
    if is_opening
        && let Some(phrase) = own.first_mut()
        && phrase.lead == Lead::To
    {
        phrase.lead = Lead::At;
    }
    // Mandarin needs no word for "for": 开十分钟 says how long, and 十分钟关灯 when.
    let bare = match (tagged.home.language.space.is_empty(), precedes_action) {
        (true, false) => Lead::For,
        (true, true) if intent == Intent::Mute => Lead::For,
        (true, true) if ends => Lead::In,
        _ => Lead::None,
    };
    let when = When::of(&own.iter().collect::<Vec<_>>(), bare).ok_or_else(|| Fault::Later(words.clone()))?;
    // The "keep" of "keep the fan on for an hour" asks for something, and starts no exception.
    if when.end.is_some() && when.start.is_none() && intent != Intent::Off {
        remove_roles(tokens, &[Role::Keep]);
    }
    tokens[first].content = Content::When(When { words, is_fronted: is_opening, ..when });
    tokens.retain(|token| !is_time(token));
    Ok(())
}

/// A time holds for the frames that share its action, and for all that follow it if it stands first. Where it may or
/// may not hold for another frame, the sentence is refused.
pub fn share(frames: &mut [Frame]) -> Result<(), Fault> {
    let timed: Vec<(usize, Frame)> = frames.iter().cloned().enumerate().filter(|(_, one)| one.when.is_some()).collect();
    for (at, frame) in frames.iter_mut().enumerate().filter(|(_, frame)| frame.when.is_none()) {
        let (before, after) = (timed.iter().rfind(|(own, _)| *own < at), timed.iter().find(|(own, _)| *own > at));
        let shares_action = |other: &&(usize, Frame)| {
            other.1.action.words == frame.action.words
                && !(other.0 > at && other.1.action.roles.has(Role::Verb) && other.1.link == Link::Pause)
        };
        let fronted = before.filter(|(_, other)| other.when.as_ref().is_some_and(|when| when.is_fronted));
        if let Some((_, other)) = fronted.or(after.filter(shares_action)).or(before.filter(shares_action)) {
            frame.when.clone_from(&other.when);
            continue;
        }
        // Otherwise the frame is for now, if that is clear: "fan on, and off in an hour"; "lamp off, and the fan on
        // for an hour".
        let is_now = |(own, other): &(usize, Frame)| {
            let is_same_target = other.target.is_empty() || other.target.thing == frame.target.thing;
            other
                .when
                .as_ref()
                .is_some_and(|when| when.start.is_none() || *own > at && (is_same_target || when.is_fronted))
        };
        if !before.into_iter().chain(after).all(is_now) {
            return Err(Fault::OneAtATime);
        }
    }
    Ok(())
}
