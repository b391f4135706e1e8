//! Words that negate a command or take it back. They bind whatever the reader makes of them.

use super::fault::Fault;
use super::labels::{Deed, Labels, Tag};
use super::tokens::{Content, Tagged, Token, has};
use crate::language::{Break, Role, Roles};

/// Where the sentence really starts. "Never mind" takes back what came before, and only a new command after a pause
/// survives it. `first_request` is the keyword at which the first command or question starts.
pub fn start_after_cancelling(
    tagged: &Tagged,
    labels: &[Labels],
    first_request: Option<usize>,
) -> Result<usize, Fault> {
    let count = tagged.keywords.len();
    let has_substance = |from: usize| tagged.keywords[from..].iter().any(|word| word.is_key_concept(tagged.home));
    // "Kettle on, no wait".
    let last = (0..count).rfind(|at| tagged.entry(*at).is_none_or(|entry| !entry.is_small_talk()));
    let has_action = tagged.tags.contains(&Tag::Action);
    if has_action && last.is_some_and(|last| tagged.roles(last).has(Role::Correction) && !has_substance(last)) {
        return Err(Fault::Cancelled);
    }
    // 取消音箱静音 cancels only the muting.
    let cancels = |at: &usize| {
        tagged.roles(*at).has(Role::Cancel) && (labels[*at].best::<Deed>() != Deed::Unmute || !has_substance(at + 1))
    };
    let Some(at) = (0..count).rfind(cancels) else { return Ok(0) };
    match (has_substance(at + 1), first_request) {
        (true, _) if tagged.roles(at).has(Role::Correction) => Ok(0),
        (true, Some(first)) if at < first || tagged.keywords[at].after != Break::None => Ok(at + 1),
        _ => Err(Fault::Cancelled),
    }
}

/// "I don't want the light" and 别说话 ask for less, by their negation. If the clause has no word for an action, this takes
/// the negation out, and returns whether there was one.
pub fn take_as_deed(tokens: &mut [Token], deed: Deed) -> bool {
    let roles = [Role::Negation, Role::Not, Role::No];
    let is_deed = matches!(deed, Deed::Off | Deed::Mute | Deed::Down)
        && has(tokens, &roles[..1])
        && !tokens.iter().any(Token::is_action);
    tokens.iter_mut().filter(|_| is_deed).for_each(|token| token.roles = token.roles.without(&roles));
    is_deed
}

fn has_substance(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is_noun() || token.is_action())
}

/// A word of refusal in a command can correct it, make an exception, or negate it. The last wins every doubt.
pub fn settle(tokens: &mut [Token]) -> Result<(), Fault> {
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
        // "No lights, please" has no other word for what to do.
        let is_the_deed = denies_thing && after.iter().all(|next| !next.is_action() || next.source.is_empty());
        token.roles = Roles::of(&[match () {
            () if token.has(Role::No) && !has_substance(after) && (stands_alone || only_no) => {
                return Err(Fault::Cancelled);
            }
            () if token.has(Role::No) && has_substance(before) && (stands_alone || only_no) => Role::No,
            () if only_no && (stands_alone || next.is_some_and(|next| next.has(Role::Verb))) => Role::Filler,
            () if is_the_deed && !has_substance(before) && after.iter().any(Token::is_action) => Role::Filler,
            () if token.has(Role::Not) && has_substance(before) && is_one_name(after) => Role::Not,
            () => return Err(Fault::Negated),
        }]);
    }
    Ok(())
}

/// Whether the tokens name one device or place, and say nothing else.
fn is_one_name(tokens: &[Token]) -> bool {
    let mut telling = tokens.iter().filter(|token| !token.is_idle() && !token.has(Role::In) && !token.is_break());
    matches!(
        [(); 3].map(|()| telling.next().map(|token| &token.content)),
        [Some(Content::Place(_) | Content::Thing(_)), None, _]
            | [Some(Content::Place(_)), Some(Content::Thing(_)), None]
    )
}
