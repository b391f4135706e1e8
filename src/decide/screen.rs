//! Step 2: decides what sort of sentence it is, and clears away all but the command or question.

use std::ops::Range;

use super::halt::Halt;
use super::remarks::drop_remarks;
use super::tokens::{Content, Token};
use crate::home::{Home, Lack};
use crate::language::{Break, Role, Roles};

/// A command or a question, with every word known.
pub struct Screened {
    pub tokens: Vec<Token>,
    pub is_question: bool,
    /// A remark named something unknown, so the microphone's room and the last target may not be what is meant.
    pub adrift: bool,
}

const ASKS_FOR: [Role; 3] = [Role::Request, Role::Modal, Role::Ensure];

pub fn screen(home: &Home, mut tokens: Vec<Token>) -> Result<Screened, Halt> {
    drop_what_was_cancelled(&mut tokens)?;
    // "Kettle on, no wait" is a sentence taken back.
    let last = tokens.iter().rfind(|token| !token.is_idle() && !token.is_break());
    if last.is_some_and(|last| last.has(Role::Correction)) {
        return Err(Halt::Cancelled);
    }
    settle_negations(&mut tokens)?;
    let is_negated = has(&tokens, &[Role::Negation]);
    let refuse = |halt| Err(if is_negated { Halt::Negated } else { halt });
    if has(&tokens, &[Role::Talk]) {
        return refuse(Halt::NotACommand);
    }
    if has(&tokens, &[Role::Later]) {
        return refuse(if tokens.iter().any(Token::is_noun) { Halt::Later } else { Halt::NotACommand });
    }
    let is_question = clauses(&tokens).into_iter().any(|clause| is_question(&tokens[clause], &tokens));
    let adrift = match (!is_question).then(|| drop_remarks(home, &mut tokens)).transpose() {
        Ok(adrift) if !has(&tokens, &[Role::Negation]) => adrift.unwrap_or(false),
        failed => return refuse(failed.err().unwrap_or(Halt::Negated)),
    };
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

pub fn has(tokens: &[Token], roles: &[Role]) -> bool {
    tokens.iter().any(|token| token.roles.any(roles))
}

fn has_substance(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is_noun() || token.is_action())
}

/// Each clause with the break that ends it.
pub fn clauses(tokens: &[Token]) -> Vec<Range<usize>> {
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
    if !(rest.first().is_some_and(Token::is_break) && rest.iter().any(Token::is_action)) {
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
        let denies_thing =
            token.has(Role::NoneOf) && after.first().is_some_and(|next| matches!(next.content, Content::Thing(_)));
        let only_no = !token.roles.any(&[Role::Not, Role::Negation]) && !denies_thing;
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
            () => Role::Negation,
        }]);
    }
    Ok(())
}

fn is_question(clause: &[Token], sentence: &[Token]) -> bool {
    let first = clause.iter().find(|token| !token.is_idle() && !token.roles.any(&[Role::And, Role::But]));
    let marked = clause.last().is_some_and(|last| last.content == Content::Break(Break::Question));
    has(clause, &[Role::Question])
        || first.is_some_and(|first| first.roles.any(&[Role::Copula, Role::QuestionFirst]))
        || ((has(clause, &[Role::QuestionParticle]) || marked && has(clause, &[Role::Done]))
            && !has(sentence, &[Role::Modal]))
        || (marked
            && first.is_some_and(Token::is_noun)
            && !has(sentence, &ASKS_FOR)
            && !has(sentence, &[Role::Verb, Role::And, Role::Also]))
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
