//! Step 2: decides what sort of sentence it is, and clears away all but the command or question.

use std::ops::Range;

use super::halt::Halt;
use super::tokens::{Content, Token};
use crate::home::Lack;
use crate::language::{Break, Role, Roles};

/// A command or a question, with every word known.
pub struct Screened {
    pub tokens: Vec<Token>,
    pub is_question: bool,
    /// A remark named something unknown, so the microphone's room and the last target may not be what is meant.
    pub adrift: bool,
}

const ASKS_FOR: [Role; 3] = [Role::Request, Role::Modal, Role::Ensure];

pub fn screen(mut tokens: Vec<Token>) -> Result<Screened, Halt> {
    drop_what_was_cancelled(&mut tokens)?;
    settle_negations(&mut tokens)?;
    if has(&tokens, &[Role::Talk]) {
        return Err(Halt::NotACommand);
    }
    if has(&tokens, &[Role::Later]) {
        return Err(if tokens.iter().any(Token::is_noun) { Halt::Later } else { Halt::NotACommand });
    }
    let is_question = clauses(&tokens).into_iter().any(|clause| is_question(&tokens[clause], &tokens));
    let adrift = !is_question && drop_remarks(&mut tokens)?;
    if !is_question
        && has(&tokens, &[Role::Done])
        && !has(&tokens, &ASKS_FOR)
        && !has(&tokens, &[Role::Hasty, Role::Relaxed, Role::Also, Role::Except])
    {
        return Err(Halt::NotACommand);
    }
    if !has(&tokens, &[Role::Except, Role::Excepted, Role::Keep, Role::But]) {
        tokens
            .iter_mut()
            .filter(|token| token.has(Role::Rest))
            .for_each(|token| token.content = Content::Unknown(None));
    }
    refuse_unknown_words(&tokens)?;
    Ok(Screened { tokens, is_question, adrift })
}

fn has(tokens: &[Token], roles: &[Role]) -> bool {
    tokens.iter().any(|token| token.roles.any(roles))
}

fn has_substance(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is_noun() || token.is_action())
}

/// Each clause with the break that ends it.
fn clauses(tokens: &[Token]) -> Vec<Range<usize>> {
    let ends = (1..=tokens.len()).filter(|&end| end == tokens.len() || tokens[end - 1].is_break());
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
}

/// "Never mind" takes back what came before it. Only a new command after a pause survives.
fn drop_what_was_cancelled(tokens: &mut Vec<Token>) -> Result<(), Halt> {
    let Some(at) = tokens.iter().rposition(|token| token.has(Role::Cancel)) else { return Ok(()) };
    let rest = &tokens[at + 1..];
    if tokens[at].has(Role::Correction) && has_substance(rest) {
        return Ok(());
    }
    if !(rest.first().is_some_and(|next| next.is_break() || next.has(Role::Verb)) && rest.iter().any(Token::is_action))
    {
        return Err(Halt::Cancelled);
    }
    tokens.drain(..=at);
    Ok(())
}

/// A word of refusal can correct, make an exception, end a question, or negate. The last wins every doubt.
fn settle_negations(tokens: &mut [Token]) -> Result<(), Halt> {
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at_mut(at);
        let Some((token, after)) =
            rest.split_first_mut().filter(|(token, _)| token.roles.any(&[Role::No, Role::Not, Role::Negation]))
        else {
            continue;
        };
        let next = after.iter().find(|next| !next.is_idle());
        let stands_alone = next.is_none_or(|next| next.is_break() || next.roles.any(&[Role::Correction, Role::No]));
        let only_no = !token.roles.any(&[Role::Not, Role::Negation]);
        let nouns = after.iter().filter(|token| token.is_noun()).count();
        let only_a_noun =
            after.iter().all(|next| next.is_noun() || next.is_idle() || next.has(Role::In) || next.is_break())
                && (nouns == 1
                    || (nouns == 2
                        && after.windows(2).any(|pair| {
                            matches!((&pair[0].content, &pair[1].content), (Content::Place(_), Content::Thing(_)))
                        })));
        token.roles = Roles::of(&[match () {
            () if token.has(Role::Question) && stands_alone => Role::Question,
            () if token.has(Role::No) && !has_substance(after) && (stands_alone || only_no) => {
                return Err(Halt::Cancelled);
            }
            () if token.has(Role::No) && has_substance(before) && (stands_alone || only_no) => Role::No,
            () if only_no && (stands_alone || next.is_some_and(|next| next.has(Role::Verb))) => Role::Filler,
            () if token.has(Role::Not) && has_substance(before) && only_a_noun => Role::Not,
            () => return Err(Halt::Negated),
        }]);
    }
    Ok(())
}

fn is_question(clause: &[Token], sentence: &[Token]) -> bool {
    let first = clause.iter().find(|token| !token.is_idle() && !token.roles.any(&[Role::And, Role::But]));
    let marked = clause.last().is_some_and(|last| last.content == Content::Break(Break::Question));
    has(clause, &[Role::Question])
        || first.is_some_and(|first| first.has(Role::Copula))
        || (has(clause, &[Role::QuestionParticle]) && !has(sentence, &[Role::Modal]))
        || (marked
            && first.is_some_and(Token::is_noun)
            && !has(sentence, &ASKS_FOR)
            && !has(sentence, &[Role::Verb, Role::And, Role::Also]))
}

/// Takes out remarks such as "it's too dark in here". What they name stays, if the command does not name its own.
/// Returns whether one of them may have named something unknown.
fn drop_remarks(tokens: &mut Vec<Token>) -> Result<bool, Halt> {
    let mut in_remark = vec![false; tokens.len()];
    let mut adrift = false;
    for clause in clauses(tokens) {
        let mut start = clause.start;
        while let Some(remark) = find_remark(&tokens[start..clause.end])? {
            let remark = start + remark.start..start + remark.end;
            adrift |= may_name_the_unknown(&tokens[remark.clone()]);
            start = remark.end;
            in_remark[remark].fill(true);
        }
    }
    let command: Vec<&Token> =
        tokens.iter().zip(&in_remark).filter(|(_, in_remark)| !**in_remark).map(|(token, _)| token).collect();
    if in_remark.contains(&true) && !command.iter().any(|token| token.is_action()) {
        return Err(Halt::NotACommand);
    }
    let has_thing = command.iter().any(|token| matches!(token.content, Content::Thing(_)));
    let is_placed = command.iter().any(|token| match &token.content {
        Content::Thing(thing) => thing.named.len() == 1 && thing.kin.is_empty(),
        other => matches!(other, Content::Place(_)) || token.has(Role::All),
    });
    let mut in_remark = in_remark.into_iter();
    tokens.retain(|token| match (in_remark.next(), &token.content) {
        (Some(true), Content::Thing(_)) => !has_thing && !is_placed,
        (Some(true), Content::Place(_)) => !is_placed,
        (Some(true), _) => token.is_break(),
        _ => true,
    });
    Ok(adrift)
}

/// The first remark in a clause. It runs to the clause's end, or to a word that plainly ends it.
fn find_remark(clause: &[Token]) -> Result<Option<Range<usize>>, Halt> {
    let ensured = has(clause, &[Role::Ensure]);
    let is_marker = |(at, token): (usize, &Token)| {
        let describes =
            token.roles.any(&[Role::Subject, Role::Copula]) && !(ensured && has(&clause[..at], &[Role::Ensure]));
        describes || token.has(Role::Because) || (token.has(Role::Remark) && token.content == Content::Grammar)
    };
    let Some(marker) = clause.iter().enumerate().position(is_marker) else { return Ok(None) };
    let follows_command = clause[..marker].iter().any(|token| token.is_action() || token.has(Role::Verb));
    let closing = clause[marker..].iter().position(|token| token.has(Role::Remark)).map(|at| marker + at);
    if follows_command
        && !clause[marker].has(Role::Because)
        && (closing.is_none() || !clause[marker].has(Role::Subject))
    {
        return Err(Halt::NotACommand);
    }
    // An unknown word at its very start could make the remark a condition.
    let opening = clause.iter().find(|token| !token.is_idle() || token.has(Role::Article));
    if !follows_command && opening.is_some_and(|token| token.content == Content::Unknown(None)) {
        return Err(Halt::NotACommand);
    }
    let mut end = closing.unwrap_or(clause.len());
    let mut wants_place = false;
    while let Some(token) = clause.get(end) {
        let is_where = matches!(token.content, Content::Place(crate::home::Place::Here))
            || (wants_place && !token.is_action() && !token.has(Role::Verb));
        if !(is_where
            || token.roles.any(&[Role::In, Role::Done])
            || (token.has(Role::Remark) && Some(end) == closing)
            || token.has(Role::Filler))
        {
            break;
        }
        wants_place = token.has(Role::In) || (wants_place && token.has(Role::Article));
        end += 1;
    }
    // What follows a remark without a pause must start like a command: "it's cold with the fan on" does not.
    let next = clause[end..].iter().find(|token| !token.has(Role::Article));
    if next.is_some_and(|next| next.is_noun()) && !clause[..end].iter().any(|token| token.has(Role::Done)) {
        end = clause.len();
    }
    Ok(Some(if follows_command { marker } else { 0 }..end.max(marker + 1)))
}

/// "I'm making dinner" names nothing; "the snug is dark" and "it's dark in the snug" may.
fn may_name_the_unknown(remark: &[Token]) -> bool {
    let subject =
        remark.iter().position(|token| token.roles.any(&[Role::Subject, Role::Copula, Role::Because, Role::Remark]));
    remark.iter().enumerate().any(|(at, token)| match token.content {
        Content::Unknown(lack) => {
            lack.is_some() || Some(at) < subject || has(&remark[..at], &[Role::In, Role::To, Role::At])
        }
        _ => false,
    })
}

/// An unknown word could be a room, a device or a condition, so nothing is done without it.
fn refuse_unknown_words(tokens: &[Token]) -> Result<(), Halt> {
    let is_unknown = |token: &Token| matches!(token.content, Content::Unknown(_));
    let Some(first) = tokens.iter().position(is_unknown) else { return Ok(()) };
    let run = &tokens[first..first + tokens[first..].iter().take_while(|token| is_unknown(token)).count()];
    if !tokens.iter().any(Token::is_action)
        || tokens.iter().filter(|token| is_unknown(token)).count() > run.len().max(3)
    {
        return Err(Halt::NotACommand);
    }
    let lack = run.iter().rev().find_map(|token| if let Content::Unknown(lack) = token.content { lack } else { None });
    let after_in = tokens[..first].iter().rev().find(|token| !token.is_idle()).is_some_and(|token| token.has(Role::In));
    let no_thing = !tokens.iter().any(|token| matches!(token.content, Content::Thing(_)));
    let separator = if run[0].text.is_ascii() { " " } else { "" };
    let words = run.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(separator);
    Err(Halt::Unknown(words, lack.or(after_in.then_some(Lack::Place)).or(no_thing.then_some(Lack::Thing))))
}
