//! A light prior over commands, which biases Whisper's constrained decoding.
//!
//! Whisper expects any text at all. The prior turns that toward what is said to this home: its own words most, then the
//! commoner words of command, and idle words least. A phrase's *favour* is its bonus in log-odds. Its *slots* are the
//! parts of a command that it fills, as bits.

use crate::home::{Entry, Home, Kind, Origin, Sense};
use crate::language::Pronouncer;
use crate::language::Role::{self, *};

/// The slot of a phrase that names a device.
const TARGET: u64 = 1 << 63;
/// The slot of a phrase that says what to do.
const ACTION: u64 = 1 << 62;
const COMMAND: u64 = TARGET | ACTION;
/// The bit of a phrase that is not expected twice: a name, or a word for an action.
const NAME: u64 = 1 << 61;
/// How many names back a repeat is looked for.
const REMEMBERED: usize = 7;

/// The favour for having both a target and an action.
const COMPLETE: f32 = 2.0;
/// For a second value of an attribute, or a name said twice. It stays possible, as in a correction.
const REPEAT: f32 = -2.0;
/// For the words that take a command back or put it off.
const SECOND_THOUGHT: f32 = -0.5;
/// For words that say nothing.
const IDLE: f32 = -1.5;
/// Phones past which a name gains nothing more.
const LONGEST_NAME: f32 = 14.0;
/// The same for a word of the language pack.
const LONGEST_WORD: f32 = 9.0;
/// The weight of "of" and "the" inside a name.
const LITTLE_WORD: f32 = 0.25;

/// The function words that hold a command together.
const FUNCTION_ROLES: [Role; 16] = [
    Verb,
    Article,
    To,
    By,
    At,
    In,
    And,
    All,
    Request,
    Modal,
    Ensure,
    Percent,
    PercentBefore,
    Degrees,
    Question,
    Copula,
];

/// The total favour of the complete phrases of a text so far, and the [`slots`] that they have filled.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct PriorState {
    pub favour: f32,
    slots: u64,
    /// The ids of the latest names, the newest first. No phrase has the id 0.
    names: [u32; REMEMBERED],
}

impl PriorState {
    /// After one more phrase, which has this `id`.
    pub fn after_phrase(mut self, id: u32, favour: f32, slots: u64) -> Self {
        let is_name = slots & NAME != 0;
        let is_repeat = self.slots & slots & !(COMMAND | NAME) != 0 || is_name && self.names.contains(&id);
        if is_name {
            self.names.rotate_right(1);
            self.names[0] = id;
        }
        let completes = self.slots & COMMAND != COMMAND && (self.slots | slots) & COMMAND == COMMAND;
        let earned = if is_repeat { REPEAT } else { favour } + if completes { COMPLETE } else { 0.0 };
        Self { favour: self.favour + earned, slots: self.slots | slots, ..self }
    }
}

/// What a phrase earns on its own.
pub fn favour(home: &Home, pronouncer: &mut Pronouncer, entry: &Entry, usable: impl Fn(&Sense) -> bool) -> f32 {
    // Whisper charges for every syllable of a name, so the favour grows with its length. Were it the same for
    // all phrases, two short ones would always beat the long one that they sound like.
    let weight = |unit: &String| {
        let is_little = entry.roles.is_empty()
            && unit.is_ascii()
            && home.lexicon.find(std::slice::from_ref(unit)).is_some_and(|word| {
                word.origin == Origin::Pack && !word.roles.is_empty() && !word.is_action() && word.thing.is_none()
            });
        pronouncer.unit(unit).len() as f32 * if is_little { LITTLE_WORD } else { 1.0 }
    };
    let phones = entry.units.iter().map(weight).sum::<f32>();
    let (as_name, as_word) = (phones.min(LONGEST_NAME), phones.min(LONGEST_WORD));
    // A pack lists the commonest words first.
    let rarity = 0.7 * (1.0 + entry.rank as f32).ln();
    let names_attribute = matches!(entry.senses[..], [Sense::Attribute(_)]) && entry.thing.is_none();
    let is_content = entry.thing.is_some() || entry.senses.iter().any(&usable) || entry.roles.any(&[Negation, Except]);
    match entry.origin {
        Origin::Home if names_attribute => 0.0,
        Origin::Home => 0.5 + 0.5 * as_name,
        Origin::Derived => 0.25 * as_name,
        Origin::Pack if is_content => 1.0 + 0.3 * as_word - rarity,
        Origin::Pack if entry.roles.any(&FUNCTION_ROLES) => 0.1 * as_word - rarity,
        Origin::Pack if entry.roles.any(&[Later, Cancel, Correction, No, Yes, Not]) => SECOND_THOUGHT,
        Origin::Pack => IDLE,
    }
}

/// What a phrase supplies to a command, as bits: [`TARGET`], [`ACTION`], the attribute that it can only be a value
/// of, and [`NAME`].
pub fn slots(home: &Home, entry: &Entry, usable: impl Fn(&Sense) -> bool) -> u64 {
    let is_value = |sense: &&Sense| matches!(sense, Sense::Value(..));
    let attribute = entry.senses.iter().find(is_value).and_then(Sense::attribute);
    let is_only = entry.thing.is_none()
        && entry.place.is_none()
        && entry.senses.iter().all(|sense| sense.attribute() == attribute);
    let is_own_value = attribute.is_some() && entry.origin > Origin::Pack;
    let is_scene = entry.thing.as_ref().is_some_and(|thing| thing.named.iter().any(|id| home[*id].kind == Kind::Scene));
    let bits = [
        (entry.thing.is_some() || is_own_value, TARGET),
        (is_scene || entry.thing.is_none() && entry.senses.iter().any(usable), ACTION),
        (is_only, attribute.map_or(0, |id| id.bit().into())),
        (entry.thing.is_some() || !entry.senses.is_empty() && entry.roles.is_empty(), NAME),
    ];
    bits.iter().filter(|(applies, _)| *applies).fold(0, |all, (_, bit)| all | bit)
}
