//! Gives each frame of a sentence its time.

use super::fault::Fault;
use super::frame::{Frame, Link};
use super::labels::Deed;
use super::time::{Lead, Part, Phrase, When};
use super::tokens::{Content, Tagged, Token};
use crate::language::Role;

/// Reads the times of one clause, and leaves one token for them all, in the place of the first.
pub fn read(tagged: &Tagged, phrases: &[Phrase], deed: Deed, tokens: &mut Vec<Token>) -> Result<(), Fault> {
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
    if deed == Deed::Pause
        && own.iter().all(|one| own.iter().any(|other| other.keywords == one.keywords && is_casual(other)))
    {
        tokens.retain(|token| !is_time(token));
        return Ok(());
    }

    let last = tokens.iter().rposition(is_time).unwrap_or(first);
    let is_said = |token: &Token| token.is_action() && !token.source.is_empty();
    // In 吸尘一小时, the device's purpose is the verb.
    let is_purpose = deed == Deed::On
        && first > 0
        && tokens.iter().any(|token| token.is_noun() && token.source.is_empty())
        && !tokens.iter().any(is_said);
    let is_fronted = !is_purpose && !tokens[..last].iter().any(is_said);
    let ends = matches!(deed, Deed::Off | Deed::Close | Deed::Pause | Deed::Lock);
    let is_scheduling = own.iter().any(|phrase| phrase.part == Part::Scheduling);
    // "A timer for ten minutes to turn the fan off" says when, and not how long.
    let is_delay = |phrase: &&mut Phrase| is_scheduling && ends && phrase.length().is_some() && phrase.lead != Lead::To;
    own.iter_mut().filter(is_delay).for_each(|phrase| phrase.lead = Lead::In);
    // 到八点开灯 says when, and 开到八点 how long.
    let is_opening = !tokens[..first].iter().any(|token| token.is_action() || token.is_noun());
    own.iter_mut()
        .take(is_opening.into())
        .filter(|first| first.lead == Lead::To)
        .for_each(|first| first.lead = Lead::At);
    // Mandarin needs no word for "for": 开十分钟 says how long, and 十分钟关灯 when.
    let bare = match (tagged.home.language.space.is_empty(), is_fronted) {
        (true, false) => Lead::For,
        (true, true) if deed == Deed::Mute => Lead::For,
        (true, true) if ends => Lead::In,
        _ => Lead::None,
    };
    let when = When::of(&own.iter().collect::<Vec<_>>(), bare).ok_or_else(|| Fault::Later(words.clone()))?;
    // "Keep the fan on for an hour" is no exception, and asks for something.
    if when.end.is_some() && when.start.is_none() && deed != Deed::Off {
        tokens.iter_mut().for_each(|token| token.roles = token.roles.without(&[Role::Keep]));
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
        // "Fan on, and off in an hour"; "lamp off, and the fan on for an hour".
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
