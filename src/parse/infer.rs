//! Adds what a clause means but has no known word for, from the reader's labels.
//!
//! "I could do with a flat white" names no action and no device. Its intent, `on`, and its topic, `coffee`, supply
//! them.

use std::sync::Arc;

use super::fault::Fault;
use super::frame::Meaning;
use super::labels::{Act, Intent, Labels, Topic};
use super::names::thing_called;
use super::talk::TALK_PENALTY;
use super::tokens::{Content, Token, has, remove_roles};
use crate::home::{Guard, Home, Lack, Origin, Place, Scale, Sense, Thing};
use crate::language::{Role, Roles};

/// Adds the inferred tokens to those of a clause. Returns the probability that the clause means what they now say. If a
/// device `is_named_beside` the clause, in a remark, "on" or "off" is for that and not for the topic's device.
pub fn complete(
    home: &Home,
    act: Act,
    labels: &Labels,
    is_named_beside: bool,
    tokens: &mut Vec<Token>,
) -> Result<f32, Fault> {
    let intent = if act == Act::Question { Intent::None } else { labels.best() };
    let mut added = Vec::new();
    let mut score = if act == Act::Question { 1.0 } else { add_intent(intent, labels, tokens, &mut added) };
    let is_inferred = added.iter().any(Token::is_action);
    let is_from_remark =
        is_named_beside && matches!(intent, Intent::On | Intent::Off) && labels.best::<Topic>().attribute().is_some();
    if !names_device(tokens, intent) && !is_from_remark {
        score *= add_topic(home, intent, labels, tokens, &mut added)?;
        // "Let's get going" is not about the last device.
        let has_target = has(tokens, &[Role::Pronoun, Role::Also]) || labels.best::<Topic>() != Topic::None;
        if is_inferred && !has_target && matches!(intent, Intent::On | Intent::Off | Intent::Open | Intent::Close) {
            return Err(Fault::NotACommand);
        }
    }
    // The "some" of "make some coffee" is no step.
    if (is_inferred || added.iter().any(Token::is_noun)) && matches!(intent, Intent::On | Intent::Off) {
        remove_roles(tokens, &[Role::Slightly, Role::Fully]);
    }
    // The "to" of "a bit easier to hear" introduces no number.
    if is_inferred && !tokens.iter().any(Token::is_action) {
        remove_roles(tokens, &[Role::To]);
    }
    let end = tokens.iter().rposition(|token| !token.is_break()).map_or(0, |last| last + 1);
    tokens.splice(end..end, added);
    Ok(score)
}

/// No word backs an inferred label, so its probability is squared.
fn inferred_score(probability: f32) -> f32 {
    probability * probability
}

/// Adds an action for the intent, unless the words already have one. Returns the probability of the result.
fn add_intent(intent: Intent, labels: &Labels, tokens: &[Token], added: &mut Vec<Token>) -> f32 {
    let says = |intent: Intent| {
        let meanings = tokens.iter().filter_map(Token::meaning).filter(|meaning| !meaning.is_more);
        meanings.flat_map(|meaning| &meaning.senses).any(|sense| Intent::of(sense) == intent)
    };
    let has_more = tokens.iter().filter_map(Token::meaning).any(|meaning| meaning.is_more);
    let is_worded = Intent::ALL.iter().any(|intent| !matches!(intent, Intent::None | Intent::Set) && says(*intent));
    let has_value = says(Intent::Set) || tokens.iter().any(Token::is_number);
    let adds_nothing = |intent| match intent {
        Intent::None | Intent::Set => true,
        Intent::On => has_value,
        Intent::Again | Intent::Up => has_more,
        _ => false,
    };
    // The words win, but the reading is doubtful as far as the reader expects their opposite.
    if is_worded {
        return (1.0 - labels.of_any(|intent: Intent| !says(intent) && intent.opposite().is_some_and(says)))
            .max(TALK_PENALTY);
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
    if adds_nothing(intent) {
        // "Change the lamp" gets a verb, so that it is not taken for a bare name, which would toggle the lamp.
        let verb = Token { roles: Roles::of(&[Role::Verb]), ..Token::inferred(Content::Grammar, "") };
        if intent == Intent::Set && !has_value {
            added.push(verb);
        }
        return labels.of_any(adds_nothing);
    }
    let meaning = Meaning { senses: intent.senses(), is_more: intent == Intent::Again, ..Meaning::default() };
    added.push(Token::inferred(Content::Action(meaning), ""));
    // The same words open a blind and close a curtain, and the reader does not see which this is.
    inferred_score(labels.of(intent)).min(if matches!(intent, Intent::Open | Intent::Close) {
        TALK_PENALTY
    } else {
        1.0
    })
}

/// Whether the words name a device, or an attribute or operation that only one kind of device has.
fn names_device(tokens: &[Token], intent: Intent) -> bool {
    let names = |token: &Token| match &token.content {
        Content::Thing(_) | Content::Unknown(_) => true,
        Content::Action(meaning) => {
            meaning.senses.first().is_some_and(|sense| sense.attribute().is_some() || meaning.origin == Origin::Home)
        }
        Content::Number(amount) => matches!(amount.scale, Some(Scale::Degrees | Scale::Kelvin)),
        _ => token.has(Role::Everything),
    };
    tokens.iter().any(names)
        || matches!(intent, Intent::Mute | Intent::Unmute | Intent::Next | Intent::Previous | Intent::Again)
}

/// Adds the topic's attribute, if a level is to be changed or asked about, and else its devices. Returns the
/// probability of the result.
fn add_topic(
    home: &Home,
    intent: Intent,
    labels: &Labels,
    tokens: &mut Vec<Token>,
    added: &mut Vec<Token>,
) -> Result<f32, Fault> {
    let topic: Topic = labels.best();
    if topic == Topic::None {
        return Ok(labels.of(topic));
    }
    let asks_for_level = intent == Intent::None && topic != Topic::Light && !tokens.iter().any(Token::is_action);
    match topic.attribute().filter(|_| asks_for_level || matches!(intent, Intent::Up | Intent::Down | Intent::Set)) {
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
            Ok(inferred_score(labels.of(topic))
                * if has_lost_name && topic == Topic::Light { TALK_PENALTY } else { 1.0 })
        }
    }
}

/// The devices that serve a purpose. A guarded one never does.
fn device_for(home: &Home, topic: Topic) -> Result<Token, Fault> {
    let names = home.language.purposes.get(topic.id()).ok_or(Fault::NotACommand)?;
    let devices = |name: &str| {
        let mut thing = Thing::clone(&*thing_called(home, &home.language.fold(name))?);
        for devices in [&mut thing.named, &mut thing.of_kind, &mut thing.local, &mut thing.namesakes] {
            devices.retain(|device| home[*device].guard == Guard::None);
        }
        (!thing.all().is_empty()).then(|| Token::inferred(Content::Thing(Arc::new(thing)), name))
    };
    let usual_name = || names.iter().next().unwrap_or_default().to_owned();
    names.iter().find_map(devices).ok_or_else(|| Fault::Unknown(usual_name(), Some(Lack::Thing)))
}
