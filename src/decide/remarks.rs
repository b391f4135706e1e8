//! Finds what is said around a command and is no part of it: "it's too dark in here".
//!
//! Only a clause of its own is a remark. A stray word could be a room or a time, and is never dropped.

use std::ops::Range;

use super::Concept;
use super::halt::Halt;
use super::screen::{clauses, has};
use super::tokens::{Content, Token};
use crate::home::{Home, Naming, Place};
use crate::language::Role;

/// Takes the remarks out. What they name stays, if the command does not name its own.
/// Returns whether one of them may have named something unknown.
pub fn drop_remarks(home: &Home, tokens: &mut Vec<Token>) -> Result<bool, Halt> {
    let mut in_remark = vec![false; tokens.len()];
    let (mut adrift, mut complains, mut names) = (false, true, false);
    for clause in clauses(tokens) {
        let mut start = clause.start;
        while let Some(remark) = find_remark(&tokens[start..clause.end])? {
            let remark = start + remark.start..start + remark.end;
            // "Nobody's in, lights off" stands; "lights off, I don't mean it" and "I don't want you to, ..." do not.
            let leads_on = has(&tokens[remark.clone()], &[Role::To, Role::Verb, Role::Ensure, Role::Pronoun])
                || tokens[remark.clone()].iter().any(Token::is_action);
            let is_preface =
                tokens[remark.end - 1].is_break() && !tokens[..remark.start].iter().any(Token::is_action) && !leads_on;
            if has(&tokens[remark.clone()], &[Role::Negation]) && !(is_preface && remark.len() > 3) {
                return Err(Halt::Negated);
            }
            adrift |= may_name_the_unknown(&tokens[remark.clone()]);
            let said = &tokens[remark.clone()];
            // A value or a number after the command may be the rest of it, misheard.
            let is_setting = |token: &Token| {
                token.concept(home) == Some(Concept::State) && token.is_action() && !token.has(Role::Remark)
            };
            if said.iter().any(is_setting) && tokens[..remark.start].iter().any(Token::is_action) {
                return Err(Halt::NotACommand);
            }
            names |= said.iter().any(|token| token.is_noun() && token.content != Content::Place(Place::Here));
            // "It's dark in the den" is about the den; "the baby's asleep in the den" may be about anywhere else.
            if said.iter().any(|token| matches!(&token.content, Content::Place(place) if *place != Place::Here)) {
                complains &= has(said, &[Role::Complaint]) && !has(said, &[Role::Negation]);
            }
            start = remark.end;
            in_remark[remark].fill(true);
        }
    }
    let command: Vec<&Token> =
        tokens.iter().zip(&in_remark).filter(|(_, in_remark)| !**in_remark).map(|(token, _)| token).collect();
    if in_remark.contains(&true) && !command.iter().any(|token| token.is_action()) {
        return Err(if has(tokens, &[Role::Negation]) { Halt::Negated } else { Halt::NotACommand });
    }
    // "All lights off, I'm still in the study" may mean an exception.
    if names
        && command.iter().any(|token| token.roles.any(&[Role::All, Role::Everything, Role::Each]))
        && !command.iter().any(|token| matches!(token.content, Content::Place(Place::Rooms(_) | Place::Floor(_))))
    {
        return Err(Halt::Contradiction);
    }
    let has_thing = command.iter().any(|token| matches!(token.content, Content::Thing(_)));
    let is_placed = command.iter().any(|token| match &token.content {
        Content::Thing(thing) => thing.named.len() == 1 && (thing.kin.is_empty() || thing.naming == Naming::Configured),
        other => matches!(other, Content::Place(_)) || token.has(Role::All),
    });
    let mut in_remark = in_remark.into_iter();
    tokens.retain(|token| match (in_remark.next(), &token.content) {
        (Some(true), Content::Thing(_)) => !has_thing && !is_placed,
        (Some(true), Content::Place(_)) => !is_placed && complains,
        (Some(true), _) => token.is_break(),
        _ => true,
    });
    Ok(adrift || !complains)
}

fn is_unknown(token: &Token) -> bool {
    matches!(token.content, Content::Unknown(_))
}

/// The first remark in a clause. It runs to the clause's end, or to a word that plainly ends it.
fn find_remark(clause: &[Token]) -> Result<Option<Range<usize>>, Halt> {
    let is_marker = |(at, token): (usize, &Token)| {
        let describes = token.roles.any(&[Role::Subject, Role::Copula]) && !has(&clause[..at], &[Role::Ensure]);
        let is_whole = clause[..at].iter().any(Token::is_action) && clause[..at].iter().any(Token::is_noun);
        let opens = token.has(Role::Because) || (is_whole && token.has(Role::Subject) && !token.is_action());
        describes || opens || (token.has(Role::Remark) && token.content == Content::Grammar)
    };
    let is_command = |tokens: &[Token]| tokens.iter().any(|token| token.is_action() || token.has(Role::Verb));
    let Some(marker) = clause.iter().enumerate().position(is_marker) else {
        // A clause with no action that tells of something done, or wanted.
        let tells = has(clause, &[Role::Done, Role::Ensure, Role::Negation])
            && clause.iter().any(is_unknown)
            && !is_command(clause);
        let is_object = has(clause, &[Role::Ensure])
            && clause.iter().any(|token| token.is_noun() || matches!(token.content, Content::Unknown(Some(_))));
        return Ok((tells && !is_object).then_some(0..clause.len()));
    };
    let closing = clause[marker..].iter().position(|token| token.has(Role::Remark)).map(|at| marker + at);
    if is_command(&clause[..marker]) {
        // "The light I like" says which light, and "turning it off is hard" is no command.
        let before = &clause[marker - 1];
        let may_restrict =
            matches!(&before.content, Content::Thing(thing) if thing.naming != Naming::Configured) && closing.is_none();
        let is_cut_short =
            before.roles.any(&[Role::In, Role::To, Role::At, Role::Article, Role::Pronoun, Role::Verb, Role::And])
                && !before.is_action();
        let comments_on_it = clause[marker].has(Role::Predicate) && !before.has(Role::Request);
        let is_own_clause = clause[marker].has(Role::Subject)
            && !clause[marker].is_action()
            && !clause[marker].has(Role::Copula)
            && !may_restrict
            && !is_cut_short
            && !comments_on_it;
        return if is_own_clause || clause[marker].has(Role::Because) {
            Ok(Some(marker..clause.len()))
        } else {
            Err(Halt::NotACommand)
        };
    }

    // One unknown word before the subject is likely a "when" that the pack lacks.
    if marker == 1
        && is_unknown(&clause[0])
        && clause[marker].has(Role::Subject)
        && !clause[marker].has(Role::Predicate)
    {
        return Err(Halt::NotACommand);
    }
    let mut end = closing.unwrap_or(clause.len());
    let mut wants_place = false;
    while let Some(token) = clause.get(end) {
        let is_where = token.content == Content::Place(Place::Here)
            || (wants_place && !token.is_action() && !token.has(Role::Verb));
        if !(is_where
            || token.roles.any(&[Role::In, Role::Done, Role::Filler])
            || Some(end) == closing
            || token.is_break())
        {
            break;
        }
        wants_place = token.has(Role::In) || (wants_place && token.has(Role::Article));
        end += 1;
    }
    // Without a pause, what follows must start like a command ("it's cold with the fan on" does not),
    // and the remark with a known word: an unknown one could make it a condition.
    let next = clause[end..].iter().find(|token| !token.has(Role::Article));
    let runs_on = next.is_some_and(|next| is_unknown(next) || next.is_noun() && !has(&clause[..end], &[Role::Done]));
    let opening = clause.iter().find(|token| !token.is_idle() || token.has(Role::Article));
    if runs_on || opening.is_some_and(|token| is_unknown(token) && !token.has(Role::Subject)) {
        end = clause.len();
    }
    Ok(Some(0..end.max(marker + 1)))
}

/// "I'm making dinner" names nothing; "the snug is dark" and "it's dark in the snug" may.
fn may_name_the_unknown(remark: &[Token]) -> bool {
    let subject = remark
        .iter()
        .position(|token| token.roles.any(&[Role::Subject, Role::Copula, Role::Because, Role::Remark, Role::Ensure]));
    remark.iter().enumerate().any(|(at, token)| match token.content {
        Content::Unknown(lack) => {
            lack.is_some()
                || subject.is_none_or(|subject| at <= subject)
                || has(&remark[..at], &[Role::In, Role::To, Role::At])
        }
        _ => false,
    })
}
