//! Words that negate a command or take it back. They always count, whatever tag the reader gives them.

use super::fault::Fault;
use super::labels::{Intent, Labels, Tag};
use super::tagged::Tagged;
use super::tokens::{Content, Token, has, remove_roles};
use crate::language::{Break, Role, Roles};

/// Where the sentence really starts. "Never mind" takes back what came before, and only a new command after a pause
/// survives it. `first_request` is the keyword at which the first command or question starts.
pub fn start_after_cancelling(
    tagged: &Tagged,
    labels: &[Labels],
    first_request: Option<usize>,
) -> Result<usize, Fault> {
    let count = tagged.keywords.len();
    let has_key_concept = |from: usize| tagged.keywords[from..].iter().any(|word| word.is_key_concept(tagged.home));
    // "Kettle on, no wait".
    let last = (0..count).rfind(|at| tagged.entry(*at).is_none_or(|entry| !entry.is_small_talk()));
    let has_action = tagged.tags.contains(&Tag::Action);
    if has_action && last.is_some_and(|last| tagged.roles(last).has(Role::Correction) && !has_key_concept(last)) {
        return Err(Fault::Cancelled);
    }
    // 取消音箱静音 cancels only the muting.
    let cancels = |at: &usize| {
        tagged.roles(*at).has(Role::Cancel)
            && (labels[*at].best::<Intent>() != Intent::Unmute || !has_key_concept(at + 1))
    };
    let Some(at) = (0..count).rfind(cancels) else { return Ok(0) };
    match (has_key_concept(at + 1), first_request) {
        (true, _) if tagged.roles(at).has(Role::Correction) => Ok(0),
        (true, Some(first)) if at < first || tagged.keywords[at].after != Break::None => Ok(at + 1),
        _ => Err(Fault::Cancelled),
    }
}

/// In "I don't want the light" and 别说话 ("don't talk"), the negation is itself the intent: off, mute or down. If the
/// clause has no word for an action, this removes the negation, and returns whether there was one.
pub fn take_as_intent(tokens: &mut [Token], intent: Intent) -> bool {
    let roles = [Role::Negation, Role::Not, Role::No];
    let is_intent = matches!(intent, Intent::Off | Intent::Mute | Intent::Down)
        && has(tokens, &[Role::Negation])
        && !tokens.iter().any(Token::is_action);
    if is_intent {
        remove_roles(tokens, &roles);
    }
    is_intent
}

fn has_key_concept(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is_noun() || token.is_action())
}

/// Gives each "no" and "not" one role. It may correct the command, make an exception, or negate it. In doubt, it
/// negates.
pub fn settle(tokens: &mut [Token]) -> Result<(), Fault> {
    for at in 0..tokens.len() {
        if tokens[at].roles.any(&[Role::No, Role::Not, Role::Negation]) {
            let role = role_of_negative(&tokens[at], &tokens[..at], &tokens[at + 1..])?;
            tokens[at].roles = Roles::of(&[role]);
        }
    }
    Ok(())
}

/// The one role that a negative word plays between the tokens `before` and `after` it.
fn role_of_negative(token: &Token, before: &[Token], after: &[Token]) -> Result<Role, Fault> {
    let next = after.iter().find(|next| !next.is_idle());
    let stands_alone = next.is_none_or(|next| next.is_break() || next.roles.any(&[Role::Correction, Role::No]));
    let denies_thing =
        token.has(Role::NoneOf) && after.first().is_some_and(|next| matches!(next.content, Content::Thing(_)));
    let only_no = !token.roles.any(&[Role::Not, Role::Negation]) && !denies_thing;
    // "No lights, please" has no other word for what to do.
    let is_the_intent = denies_thing && after.iter().all(|next| !next.is_action() || next.source.is_empty());
    match () {
        // "Lamp on, no."
        () if token.has(Role::No) && !has_key_concept(after) && (stands_alone || only_no) => Err(Fault::Cancelled),
        // "Lamp on, no, the fan."
        () if token.has(Role::No) && has_key_concept(before) && (stands_alone || only_no) => Ok(Role::No),
        // "No, turn on the fan."
        () if only_no && (stands_alone || next.is_some_and(|next| next.has(Role::Verb))) => Ok(Role::Filler),
        () if is_the_intent && !has_key_concept(before) && after.iter().any(Token::is_action) => Ok(Role::Filler),
        // "Lights off, not the hall."
        () if token.has(Role::Not) && has_key_concept(before) && is_one_name(after) => Ok(Role::Not),
        () => Err(Fault::Negated),
    }
}

/// Whether the tokens name one device or place, and say nothing else.
fn is_one_name(tokens: &[Token]) -> bool {
    let mut content_words = tokens.iter().filter(|token| !token.is_idle() && !token.has(Role::In) && !token.is_break());
    matches!(
        [(); 3].map(|()| content_words.next().map(|token| &token.content)),
        [Some(Content::Place(_) | Content::Thing(_)), None, _]
            | [Some(Content::Place(_)), Some(Content::Thing(_)), None]
    )
}
