//! Lets the free path overrule a held reading, span by span.
//!
//! A held search always finds something. Where the two differ, the held words stand only if they
//! cost little, and the less they sound like the free path's the less they may cost.

use super::keyword::{Keyword, align, gaps, phones_of, text_of};
use crate::home::Home;
use crate::language::distance;

/// Log-probability that a held span may always lose: int8 alone moves scores this much.
const SLACK: f32 = 1.5;
/// What it may lose to words that are the home's too.
const LEFT_TO_VOTE: f32 = 6.0;
/// A held span that is this many phones shorter has skipped speech, however little that cost.
const SKIPPED: usize = 4;

/// A hypothesis's keywords, and the log-probability that it ends after them.
type Path<Keywords> = (Keywords, f32);

/// Puts the free path's words where the held ones were forced.
/// Returns the highest cost of any span, as a share of what it was allowed.
pub fn apply(
    home: &Home,
    free: Path<&[Keyword]>,
    free_loops: bool,
    held: Path<&mut Vec<Keyword>>,
    notes: &mut Vec<String>,
) -> f32 {
    let ((free, free_end), (held, held_end)) = (free, held);
    let mut anchors = align(home, free, held);
    // "Get" and "can I get" mean the same, but the words before them cannot be compared without them.
    anchors.retain(|(in_free, in_held)| {
        free[*in_free].number.is_some() || free[*in_free].units.len() == held[*in_held].units.len()
    });
    let spans = gaps(anchors.iter().map(|pair| pair.0), free.len())
        .into_iter()
        .zip(gaps(anchors.iter().map(|pair| pair.1), held.len()));
    let (original, mut strain) = (held.clone(), 0.0f32);
    for (in_free, in_held) in spans.rev() {
        let (heard, forced) = (&free[in_free.clone()], &original[in_held.clone()]);
        if heard.iter().chain(forced).all(|keyword| keyword.is_empty(home)) || (free_loops && in_free.end == free.len())
        {
            continue;
        }
        // Part of the price of a wrong word is paid by the word after it.
        let score = |span: &[Keyword], next: Option<&Keyword>, end| {
            span.iter().map(Keyword::score).sum::<f32>() + next.map_or(end, Keyword::score)
        };
        let cost = score(heard, free.get(in_free.end), free_end) - score(forced, original.get(in_held.end), held_end);
        let apart = distance(&phones_of(home, heard), &phones_of(home, forced));
        let substance = phones_of(home, heard.iter().filter(|keyword| !keyword.is_empty(home))).len();
        let skipped = substance >= phones_of(home, forced).len() + SKIPPED;
        let by_sound = SLACK + home.language.forgiveness * (1.0 - apart).powi(2);
        let is_garbled = heard.iter().any(Keyword::is_unknown);
        let allowed = match () {
            // Sounding alike is no excuse where the home lacks the word: "bathroom" is not "bedroom".
            () if !is_garbled && heard.iter().any(|keyword| keyword.is_lacking(home)) => SLACK,
            // Both are words of this home, which is for the vote to settle.
            () if !is_garbled => by_sound.max(LEFT_TO_VOTE),
            () => by_sound,
        };
        tracing::trace!(cost, apart, allowed, skipped);
        strain = strain.max(cost / allowed);
        if skipped || cost > allowed {
            notes.push(format!("\"{}\" was forced where \"{}\" was heard", text_of(forced), text_of(heard)));
            held.splice(in_held, heard.iter().cloned());
        }
    }
    strain
}
