//! Joins numbers with the words around them: "by twenty and a half degrees".

use super::amount::{Amount, Marker, UNITS};
use super::tokens::{Content, Token};
use crate::home::{Home, Naming, Scale};
use crate::language::{Role, Roles};

/// Merges each unit into its number, and sets each number's marker. A number that turns out to be a time becomes one.
pub fn attach_units(home: &Home, tokens: Vec<Token>) -> Vec<Token> {
    let mut out: Vec<Token> = Vec::with_capacity(tokens.len());
    for mut token in tokens {
        let last = out.iter().rposition(|token| {
            !(token.content == Content::Grammar && token.has(Role::Filler) || token.has(Role::More))
        });
        if let Some(last) = last.map(|at| &mut out[at]) {
            // "A degree", "one more degree" and "half a degree" have no numeral.
            if token.roles.any(&[Role::Degrees, Role::Steps])
                && last.roles.any(&[Role::Article, Role::Half, Role::By, Role::One])
            {
                let mut amount = Amount::bare(if last.has(Role::Half) { 0.5 } else { 1.0 });
                amount.marker = Marker::By;
                last.content = Content::Number(amount);
                last.roles = Roles::default();
            }
            if let Content::Number(amount) = &mut last.content {
                if absorb_unit(home, amount, token.roles) {
                    continue;
                } else if token.has(Role::Classifier) && amount.scale.is_none() {
                    // The number counts devices, and is no level: 两台.
                    token.content = Content::Unknown(None);
                    token.roles = Roles::default();
                } else if token.has(Role::Hour) && amount.scale.is_none() {
                    last.content = Content::Time;
                    token.content = Content::Time;
                }
            }
        }
        if let Content::Number(amount) = &mut token.content
            && read_marker(home, amount, &out).is_none()
        {
            token.content = Content::Time;
        }
        out.push(token);
    }
    out
}

/// Takes in a word that follows the number, if it belongs to it.
fn absorb_unit(home: &Home, amount: &mut Amount, roles: Roles) -> bool {
    if roles.has(Role::Half) && amount.value.fract() == 0.0 {
        amount.value += 0.5;
    } else if roles.has(Role::Tenths) && amount.scale.is_none() && amount.value <= 10.0 {
        (amount.value, amount.scale) = (amount.value * 10.0, Some(Scale::Percent));
    } else if let Some(unit) = UNITS.into_iter().find(|unit| roles.has(*unit)) {
        amount.foreign |= unit == if home.fahrenheit { Role::Celsius } else { Role::Fahrenheit };
        amount.scale = Some(match unit {
            Role::Percent => Scale::Percent,
            Role::Kelvin => Scale::Kelvin,
            Role::Steps => Scale::Plain,
            _ => Scale::Degrees,
        });
    } else {
        return false;
    }
    true
}

/// Reads the words that lead up to the number. `None` if they make it a time: "in ten", "for five".
fn read_marker(home: &Home, amount: &mut Amount, before: &[Token]) -> Option<()> {
    let is_action =
        |token: &Token| home.lexicon.find(&home.language.fold(&token.text)).is_some_and(|entry| entry.is_action());
    for token in before.iter().rev() {
        amount.marker = match &token.content {
            Content::Grammar if token.has(Role::PercentBefore) => {
                amount.scale = Some(Scale::Percent);
                continue;
            }
            Content::Grammar if token.has(Role::To) => Marker::To,
            Content::Grammar if token.has(Role::By) => Marker::By,
            Content::Grammar if token.has(Role::At) => Marker::At,
            // "Put the heating on twenty".
            Content::Grammar if token.has(Role::In) && is_action(token) => Marker::At,
            Content::Grammar if token.has(Role::In) => return None,
            Content::Grammar if token.is_idle() => continue,
            Content::Place(_) => Marker::Noun,
            Content::Thing(thing) if thing.naming != Naming::Configured || !thing.of_kind.is_empty() => Marker::Noun,
            _ => Marker::None,
        };
        break;
    }
    Some(())
}
