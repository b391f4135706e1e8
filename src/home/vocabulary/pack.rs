//! The words of the language pack that mean the same in every home.

use super::push_new;
use crate::home::{Direction, Lack, Lexicon, Pick, Place, Sense, State};
use crate::language::{Language, Role, Roles};

/// Adds them all. The error is a heading that is not understood.
pub fn add_all(lexicon: &mut Lexicon, language: &Language) -> Result<(), String> {
    add_roles(lexicon, language);
    add_actions(lexicon, language)?;
    add_picks(lexicon, language)?;
    add_feelings(lexicon, language)?;
    add_ranks(lexicon, language);
    add_common_nouns(lexicon, language);
    Ok(())
}

fn add_roles(lexicon: &mut Lexicon, language: &Language) {
    for (role, phrases) in &language.roles {
        for phrase in phrases.iter() {
            let entry = lexicon.entry(&language.fold(phrase));
            entry.roles = entry.roles.with(Roles::of(&[*role]));
            entry.place = entry.roles.has(Role::OwnRoom).then_some(Place::Unclear);
        }
    }
}

fn add_actions(lexicon: &mut Lexicon, language: &Language) -> Result<(), String> {
    for (table, helps) in [(&language.actions, false), (&language.helpers, true)] {
        for (key, phrases) in table {
            let sense = Sense::parse(key).ok_or(key)?;
            for phrase in phrases.iter() {
                let entry = lexicon.entry(&language.fold(phrase));
                push_new(if helps { &mut entry.helps } else { &mut entry.senses }, sense.clone());
            }
        }
    }
    Ok(())
}

fn add_picks(lexicon: &mut Lexicon, language: &Language) -> Result<(), String> {
    for (key, phrases) in &language.picks {
        let pick = match key.as_str() {
            "low" => Pick::Level(Direction::Down),
            "high" => Pick::Level(Direction::Up),
            state => Pick::State(State::from_id(state).ok_or(key)?),
        };
        for phrase in phrases.iter() {
            lexicon.entry(&language.fold(phrase)).pick = Some(pick);
        }
    }
    Ok(())
}

/// Each heading is a valence, an activation and a dominance, from -1 to 1. A word with no other meaning is a remark.
fn add_feelings(lexicon: &mut Lexicon, language: &Language) -> Result<(), String> {
    for (key, phrases) in &language.feelings {
        let levels = key
            .split(' ')
            .map(|level| level.parse().ok().filter(|level: &i8| (-1..=1).contains(level)))
            .collect::<Option<Vec<_>>>();
        let levels: [i8; 3] = levels.and_then(|levels| levels.try_into().ok()).ok_or(key)?;
        for phrase in phrases.iter() {
            let entry = lexicon.entry(&language.fold(phrase));
            entry.feeling = Some(levels);
            if !entry.has_meaning() {
                entry.roles = Roles::of(&[Role::Remark]);
            }
        }
    }
    Ok(())
}

fn add_ranks(lexicon: &mut Lexicon, language: &Language) {
    let tables =
        [&language.actions, &language.kinds, &language.loose_kinds].into_iter().flat_map(|table| table.values());
    for (rank, phrase) in tables.chain(language.roles.values()).flat_map(|phrases| phrases.iter().enumerate()) {
        let entry = lexicon.entry(&language.fold(phrase));
        entry.rank = entry.rank.min(rank);
    }
}

/// The appliances and rooms that many homes have, so that the reply can say that this one has not.
fn add_common_nouns(lexicon: &mut Lexicon, language: &Language) {
    for (phrases, lack) in [(&language.common.things, Lack::Thing), (&language.common.places, Lack::Place)] {
        for phrase in phrases.iter() {
            lexicon.entry(&language.fold(phrase)).lack = Some(lack);
        }
    }
}
