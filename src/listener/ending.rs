//! The pause that ends a sentence: short if it is complete and explicit, longer if it could go on.

use crate::decide::{Concept, Context, Outcome, Reason, concepts};
use crate::home::Operation;
use crate::language::Role;
use crate::recognition::{Recogniser, Transcript};
use crate::tuning::TUNING;

/// Whether the same words would come to other commands in another room.
pub fn rests_on_room(transcript: &Transcript) -> bool {
    let Transcript { situation, spotted, decision, .. } = transcript;
    let elsewhere = situation.decider.preview(&spotted.keywords, Context { room: None, ..situation.context() });
    decision.as_ref().map(|one| &one.commands) != elsewhere.as_ref().map(|one| &one.commands)
}

/// The pause that ends the utterance as it stands.
pub fn pause_after(transcript: &Transcript) -> u64 {
    let Recogniser { home, spotter, .. } = &**transcript.recogniser();
    let Transcript { situation, spotted, decision: Some(decision), .. } = transcript else { return TUNING.pause };
    let says = |roles: &[Role]| {
        spotted.keywords.iter().any(|word| word.entry.is_some_and(|id| home.lexicon[id].roles.any(roles)))
    };
    let may_narrow = || {
        let is_placed = concepts(home, &spotted.keywords).contains(&Some(Concept::Position));
        let is_several = decision.commands.iter().any(|command| command.device != decision.commands[0].device);
        says(&[Role::All, Role::Everything]) && !says(&[Role::Except, Role::Excepted])
            || !is_placed && (is_several && !says(&[Role::And]) || rests_on_room(transcript))
    };
    let lacks_amount = decision.commands.iter().any(|command| {
        matches!(command.operation, Operation::Increase | Operation::Decrease) && command.value.is_none()
    });
    // A yes that opens a door must have the time to be taken back.
    let is_answer = situation.decider.awaits_answer(situation.time.0);
    match (decision.outcome, decision.reason) {
        (_, Some(Reason::Incomplete)) => TUNING.long_pause,
        _ if spotter.dangles(spotted) => TUNING.long_pause,
        (_, Some(Reason::Ambiguous)) => TUNING.open_pause,
        (Outcome::Act | Outcome::Answer, _) if may_narrow() => TUNING.open_pause,
        (Outcome::Act, _) if !lacks_amount && !is_answer && transcript.is_sure() => TUNING.short_pause,
        _ => TUNING.pause,
    }
}
