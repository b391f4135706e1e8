//! Whether a sentence may be handed to Assist, Home Assistant's own voice assistant.
//!
//! Assist unlocks doors with no question, and it knows names that Sayso may not. So a sentence must be one that the
//! reader takes for another sort of request, and it must have no word by which Assist could work a device.

use super::clauses::Clause;
use super::labels::Act;
use crate::home::{Entry, Guard, Home, Kind, Operation, Origin, Sense};
use crate::language::{Break, Role};
use crate::spotting::{Keyword, text_of};

/// The least probability that a clause is a request of another sort, or a question.
const SURE: f32 = 0.7;
/// The roles of the words that open a question.
const QUESTIONS: [Role; 4] = [Role::Question, Role::Copula, Role::Quotes, Role::Later];

/// Whether every clause is a remark or a request for Assist, and none is negated or could operate a device.
pub fn is_for_assist(home: &Home, keywords: &[Keyword], clauses: &[Clause]) -> bool {
    // "Play Radio Two" is a command to the reader, for a device that the home lacks.
    let plays = |clause: &Clause| {
        let first = keywords[clause.keywords.clone()]
            .iter()
            .filter_map(|word| word.entry(home))
            .find(|entry| !entry.is_small_talk());
        first.is_some_and(|entry| entry.senses.first() == Some(&Sense::Operation(Operation::Play)))
    };
    let asks = |clause: &Clause| {
        clause.labels.of_any(|act| matches!(act, Act::Other | Act::Question) || act == Act::Command && plays(clause))
            >= SURE
    };
    let is_remark = |clause: &Clause| matches!(clause.act, Act::Statement | Act::Complaint);
    clauses.iter().any(asks)
        && clauses.iter().all(|clause| asks(clause) || is_remark(clause))
        && !is_negated(home, keywords)
        && !could_work_a_device(home, keywords)
}

fn is_negated(home: &Home, keywords: &[Keyword]) -> bool {
    let opening = keywords.iter().map(|word| word.roles(home)).find(|roles| !roles.any(&Role::IDLE));
    let has_negation = keywords.iter().any(|word| word.roles(home).has(Role::Negation));
    opening.is_some_and(|roles| roles.any(&[Role::Not, Role::No]) || has_negation && !roles.any(&QUESTIONS))
        || keywords.last().is_some_and(|last| last.roles(home).has(Role::Cancel))
}

/// Whether Assist could operate a device with these words. It could if they switch or set something, name an entrance
/// or a guarded device, or have the configured name of any device but a media player.
pub fn could_work_a_device(home: &Home, keywords: &[Keyword]) -> bool {
    use Operation::*;
    let devices = |entry: &Entry| entry.thing.iter().flat_map(|thing| thing.all()).collect::<Vec<_>>();
    let entries = || keywords.iter().filter_map(|word| word.entry(home));
    let names = |test: fn(&crate::home::Device) -> bool| entries().flat_map(devices).any(|id| test(&home[id]));
    let has = |at: usize, roles: &[Role]| keywords.get(at).is_some_and(|word| word.roles(home).any(roles));
    let opening = (0..keywords.len()).find(|at| !has(*at, &Role::IDLE) && !has(*at, &[Role::Ensure])).unwrap_or(0);
    // "When does the shop open" opens nothing, but "what's the weather and open the shed" does.
    let ends_clause = |at: usize| has(at, &[Role::And, Role::But, Role::Then]) || keywords[at].after != Break::None;
    let is_asked = |at: usize| has(opening, &QUESTIONS) && !(opening..at).any(ends_clause);
    let switches = |at: usize| {
        let senses = keywords[at].entry(home).map_or(&[][..], |entry| &entry.senses);
        let is_switch = |sense: &Sense| matches!(sense, Sense::Operation(On | Off | Open | Close | Activate | Lock));
        // "Milk on the list", but "turn on the pump".
        let is_preposition =
            has(at, &[Role::In]) && at + 1 < keywords.len() && at > opening && !has(at - 1, &[Role::Verb]);
        senses.iter().any(|sense| matches!(sense, Sense::Operation(Unlock | Disarm)) && !senses.iter().any(is_switch))
            || senses.iter().any(is_switch) && !is_preposition && !is_asked(at)
    };
    let sets =
        (0..keywords.len()).any(|at| has(at, &[Role::Percent, Role::PercentBefore])) && has(opening, &[Role::Verb]);
    let halts = |entry: &Entry| matches!(entry.senses.first(), Some(Sense::Operation(Pause | Mute | Unmute)));
    let is_order = has(opening, &[Role::Verb]) && !(opening..keywords.len()).any(|at| has(at, &[Role::In]));
    (0..keywords.len()).any(switches)
        || sets
        || home.language.has_phrase(&text_of(keywords), &home.language.common.ways_in)
        || names(|device| device.guard != Guard::None)
        || entries()
            .filter(|entry| entry.origin == Origin::Home)
            .flat_map(devices)
            .any(|id| home[id].kind != Kind::Media)
        || names(|device| device.kind == Kind::Media) && entries().any(halts)
        || is_order && names(|device| device.kind != Kind::Media)
}
