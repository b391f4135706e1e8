//! Fills in what a clause means and has no known word for: its deed, and a device by its purpose.

use std::sync::Arc;

use super::fault::Fault;
use super::frame::Meaning;
use super::labels::{Act, Deed, Labels, Topic};
use super::names::thing_called;
use super::talk::LIKE_TALK;
use super::tokens::{Content, Token, has};
use crate::home::{Guard, Home, Lack, Origin, Place, Scale, Sense, Thing};
use crate::language::{Role, Roles};

/// Adds the inferred tokens to those of a clause. Returns the probability that the clause means what they now say.
/// A device that `is_named_beside` it, in a remark, comes before the room's lights or music.
pub fn complete(
    home: &Home,
    act: Act,
    labels: &Labels,
    is_named_beside: bool,
    tokens: &mut Vec<Token>,
) -> Result<f32, Fault> {
    let (deed, mut added) = (if act == Act::Question { Deed::None } else { labels.best() }, Vec::new());
    let mut score = if act == Act::Question { 1.0 } else { add_deed(deed, labels, tokens, &mut added) };
    let is_inferred = added.iter().any(Token::is_action);
    let is_lent =
        is_named_beside && matches!(deed, Deed::On | Deed::Off) && labels.best::<Topic>().attribute().is_some();
    if !names_device(tokens, deed) && !is_lent {
        score *= add_topic(home, deed, labels, tokens, &mut added)?;
        // "Let's get going" is not about the last device.
        let has_target = has(tokens, &[Role::Pronoun, Role::Also]) || labels.best::<Topic>() != Topic::None;
        if is_inferred && !has_target && matches!(deed, Deed::On | Deed::Off | Deed::Open | Deed::Close) {
            return Err(Fault::NotACommand);
        }
    }
    // The "some" of "make some coffee" is no step.
    if (is_inferred || added.iter().any(Token::is_noun)) && matches!(deed, Deed::On | Deed::Off) {
        tokens.iter_mut().for_each(|token| token.roles = token.roles.without(&[Role::Slightly, Role::Fully]));
    }
    // Nor does the "to" of "a bit easier to hear" wait for a number.
    if is_inferred && !tokens.iter().any(Token::is_action) {
        tokens.iter_mut().for_each(|token| token.roles = token.roles.without(&[Role::To]));
    }
    let end = tokens.iter().rposition(|token| !token.is_break()).map_or(0, |last| last + 1);
    tokens.splice(end..end, added);
    Ok(score)
}

/// Only the reader vouches for an inferred label, so its doubt counts twice.
fn unsupported(probability: f32) -> f32 {
    probability * probability
}

fn add_deed(deed: Deed, labels: &Labels, tokens: &[Token], added: &mut Vec<Token>) -> f32 {
    let says = |deed: Deed| {
        let meanings = tokens.iter().filter_map(Token::meaning).filter(|meaning| !meaning.is_more);
        meanings.flat_map(|meaning| &meaning.senses).any(|sense| Deed::of(sense) == deed)
    };
    let has_more = tokens.iter().filter_map(Token::meaning).any(|meaning| meaning.is_more);
    let is_worded = Deed::ALL.iter().any(|deed| !matches!(deed, Deed::None | Deed::Set) && says(*deed));
    let has_value = says(Deed::Set) || tokens.iter().any(|token| matches!(token.content, Content::Number(_)));
    let adds_nothing = |deed| match deed {
        Deed::None | Deed::Set => true,
        Deed::On => has_value,
        Deed::Again | Deed::Up => has_more,
        _ => false,
    };
    if is_worded {
        return (1.0 - labels.of_any(|deed: Deed| !says(deed) && deed.opposite().is_some_and(says))).max(LIKE_TALK);
    }
    // "The dim one" has no word left that could be an action.
    let is_name = |token: &Token| {
        token.is_noun()
            || token.is_break()
            || matches!(token.content, Content::Pick(_))
            || token.roles.any(&[Role::Article, Role::One]) && !token.is_action()
    };
    if labels.best::<Act>() == Act::Command && tokens.iter().all(is_name) {
        return 1.0;
    }
    if adds_nothing(deed) {
        // "Change the lamp" is no bare name, which would flip it.
        let verb = Token { roles: Roles::of(&[Role::Verb]), ..Token::inferred(Content::Grammar, "") };
        added.extend((deed == Deed::Set && !has_value).then_some(verb));
        return labels.of_any(adds_nothing);
    }
    let meaning = Meaning { senses: deed.senses(), is_more: deed == Deed::Again, ..Meaning::default() };
    added.push(Token::inferred(Content::Action(meaning), ""));
    // The same words open a blind and close a curtain, and the reader does not see which this is.
    unsupported(labels.of(deed)).min(if matches!(deed, Deed::Open | Deed::Close) { LIKE_TALK } else { 1.0 })
}

/// Whether the words name a device, or an attribute or operation that only one kind of device has.
fn names_device(tokens: &[Token], deed: Deed) -> bool {
    let names = |token: &Token| match &token.content {
        Content::Thing(_) | Content::Unknown(_) => true,
        Content::Action(meaning) => {
            meaning.senses.first().is_some_and(|sense| sense.attribute().is_some() || meaning.origin == Origin::Home)
        }
        Content::Number(amount) => matches!(amount.scale, Some(Scale::Degrees | Scale::Kelvin)),
        _ => token.has(Role::Everything),
    };
    tokens.iter().any(names) || matches!(deed, Deed::Mute | Deed::Unmute | Deed::Next | Deed::Previous | Deed::Again)
}

fn add_topic(
    home: &Home,
    deed: Deed,
    labels: &Labels,
    tokens: &mut Vec<Token>,
    added: &mut Vec<Token>,
) -> Result<f32, Fault> {
    let topic: Topic = labels.best();
    if topic == Topic::None {
        return Ok(labels.of(topic));
    }
    let asks_for_level = deed == Deed::None && topic != Topic::Light && !tokens.iter().any(Token::is_action);
    match topic.attribute().filter(|_| asks_for_level || matches!(deed, Deed::Up | Deed::Down | Deed::Set)) {
        Some(attribute) => {
            let meaning = Meaning { senses: vec![Sense::Attribute(attribute)], ..Meaning::default() };
            added.push(Token::inferred(Content::Action(meaning), ""));
            Ok(labels.of_any(|other: Topic| other.attribute() == Some(attribute)))
        }
        None => {
            // "Clean up in here" needs no vacuum that lives here.
            if topic.attribute().is_none() {
                tokens.retain(|token| !matches!(token.content, Content::Place(Place::Here | Place::House)));
            }
            added.insert(0, device_for(home, topic)?);
            // In "turn on the bedroom land", the device's name was misheard.
            let is_unknown = |token: &Token| token.content == Content::Grammar && token.roles.is_empty();
            let has_lost_name = tokens.iter().any(Token::is_action)
                && tokens.windows(2).any(|pair| pair[0].is_noun() && is_unknown(&pair[1]));
            Ok(unsupported(labels.of(topic)) * if has_lost_name && topic == Topic::Light { LIKE_TALK } else { 1.0 })
        }
    }
}

/// The devices that serve a purpose. A guarded one never does.
fn device_for(home: &Home, topic: Topic) -> Result<Token, Fault> {
    let names = home.language.purposes.get(topic.id()).ok_or(Fault::NotACommand)?;
    let devices = |name: &str| {
        let mut thing = Thing::clone(&*thing_called(home, &home.language.fold(name))?);
        for devices in [&mut thing.named, &mut thing.kin, &mut thing.local, &mut thing.namesakes] {
            devices.retain(|device| home[*device].guard == Guard::None);
        }
        (!thing.all().is_empty()).then(|| Token::inferred(Content::Thing(Arc::new(thing)), name))
    };
    let usual_name = || names.iter().next().unwrap_or_default().to_owned();
    names.iter().find_map(devices).ok_or_else(|| Fault::Unknown(usual_name(), Some(Lack::Thing)))
}
