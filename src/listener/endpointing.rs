//! Endpointing by meaning: how long a pause ends an utterance, in samples. It is short if the sentence is complete and
//! explicit, and longer if it could go on.

use crate::decide::{Command, Context, Decision, Outcome, Priority, Reason, TUNING};
use crate::home::{Kind, Operation, Value};
use crate::language::Role;
use crate::parse::Concept;
use crate::recognition::{Recogniser, Transcript};

/// Whether the same words would come to other commands in another room.
pub fn rests_on_room(transcript: &Transcript) -> bool {
    let Transcript { situation, parse, decision, .. } = transcript;
    let elsewhere = situation.decider.preview(parse, Context { room: None, ..situation.context() });
    decision.as_ref().map(|one| &one.commands) != elsewhere.as_ref().map(|one| &one.commands)
}

/// The pause that ends the utterance as it stands.
pub fn pause_after(transcript: &Transcript) -> u64 {
    let Recogniser { home, spotter, .. } = &**transcript.recogniser();
    let Transcript { situation, spotted, parse, decision: Some(decision), .. } = transcript else {
        return TUNING.pause;
    };
    let says = |roles: &[Role]| parse.roles.any(roles);
    let is_several = decision.commands.iter().any(|command| command.device != decision.commands[0].device);
    let (is_group, has_exception) = (is_several && !says(&[Role::And]), says(&[Role::Except, Role::Excepted]));
    let may_narrow = || {
        let is_placed = parse.words.iter().any(|word| word.concept == Some(Concept::Position));
        let is_all = says(&[Role::All, Role::Everything]) || is_several && says(&[Role::Each]);
        is_all && !has_exception || !is_placed && (is_group || rests_on_room(transcript))
    };
    let lacks_amount = decision.commands.iter().any(|command| {
        matches!(command.operation, Operation::Increase | Operation::Decrease) && command.value.is_none()
    });
    // "Fan off ... in ten minutes". What has been started or stopped cannot always be put back.
    let may_be_for_later = |command: &Command| {
        use Operation::*;
        matches!(command.operation, On | Off | Open | Close | Lock | Arm | Activate)
            && home[command.device].kind != Kind::Light
    };
    // A yes that opens a door must have the time to be taken back.
    let is_answer = situation.decider.awaits_answer(situation.time.0);
    match (decision.outcome, decision.reason) {
        _ if decision.hushes && decision.timers.iter().all(|one| one.operation == Operation::Stop) => {
            TUNING.short_pause
        }
        (_, Some(Reason::Incomplete)) => TUNING.long_pause,
        _ if spotter.dangles(spotted) => TUNING.long_pause,
        (_, Some(Reason::Ambiguous)) => TUNING.open_pause,
        (Outcome::Act | Outcome::Answer, _) if may_narrow() => TUNING.open_pause,
        // "Remind me at five ... to call Sam".
        _ if decision.has_free_text() => TUNING.open_pause,
        // "Ten minutes ... thirty seconds".
        _ if !decision.changes.is_empty() => TUNING.pause,
        (Outcome::Act, _)
            if !is_answer && decision.priority != Priority::High && decision.commands.iter().any(may_be_for_later) =>
        {
            TUNING.open_pause
        }
        // A lamp can be lit again, should a time follow.
        (Outcome::Act, _)
            if decision.priority != Priority::High
                && decision.commands.iter().any(|one| one.operation == Operation::Off) =>
        {
            TUNING.pause
        }
        // "Kitchen lights off, apart from the strip."
        (Outcome::Act, _) if is_group && !has_exception => TUNING.pause,
        (Outcome::Act, _) if !lacks_amount && !is_answer && transcript.is_sure() => TUNING.short_pause,
        _ => TUNING.pause,
    }
}

/// Whether `pause` is so short for these words that an afterthought may follow: a level, or a time.
pub fn may_be_extended(transcript: &Transcript, pause: u64) -> bool {
    let turns_off = |one: &Decision| one.commands.iter().any(|command| command.operation == Operation::Off);
    let decision = transcript.decision.as_ref().filter(|one| one.changes.is_empty());
    decision.is_some_and(|one| pause == TUNING.short_pause || pause == TUNING.pause && turns_off(one))
}

/// As [`pause_after`], for a satellite. Its stream ends with the utterance, so it must wait for any afterthought.
pub fn satellite_pause_after(transcript: &Transcript) -> u64 {
    match pause_after(transcript) {
        // "Lamp off ... in ten minutes" could not be undone.
        pause if pause == TUNING.pause && may_be_extended(transcript, pause) => TUNING.open_pause,
        pause if pause == TUNING.short_pause && is_open_list(transcript) => TUNING.pause,
        pause => pause,
    }
}

/// Whether it picks from a device's named values, and may go on: "a large latte ... with oat milk". Once a word such as
/// "with" stands between the last two choices, the list has most often ended.
fn is_open_list(transcript: &Transcript) -> bool {
    /// The fewest attributes with named values that make a menu. A lamp has two, and nobody lists those.
    const MENU: usize = 3;
    let (home, words) = (&transcript.recogniser().home, &transcript.parse.words);
    let commands = transcript.decision.as_ref().map(|decision| &decision.commands[..]).unwrap_or_default();
    let is_unfinished = |command: &Command| {
        let menu = home[command.device].attributes.iter().filter(|attribute| !attribute.values.is_empty()).count();
        matches!(command.value, Some(Value::Named(_))) && menu >= MENU && commands.len() < menu
    };
    let mut choices = (0..words.len()).rev().filter(|at| words[*at].concept == Some(Concept::State));
    let is_set_off = choices.next().zip(choices.next()).is_some_and(|(last, before)| last > before + 1);
    commands.last().is_some_and(is_unfinished) && !is_set_off
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::decide::Decider;
    use crate::home::Home;
    use crate::language::Dictionary;
    use crate::recognition::{Method, Situation};
    use crate::speech::{BLANK, Scores};

    /// The pause after these words, clearly said.
    fn pause(language: &str, text: &str) -> u64 {
        let path = format!("{}/tests/sentences/house-{language}.toml", env!("CARGO_MANIFEST_DIR"));
        pause_after(&heard(Home::load(path.as_ref()).unwrap(), text))
    }

    fn heard(home: Home, text: &str) -> Transcript {
        let home = Arc::new(home);
        let way = Dictionary::new(&home.language).phrase(&home.language.fold(text)).swap_remove(0);
        let said: Vec<(u8, f32)> =
            way.into_iter().flat_map(|unit| [unit, BLANK, BLANK]).map(|unit| (unit, 0.0)).collect();
        let scores = Scores::of(home.language.inventory().units(), &said.chunks(1).collect::<Vec<_>>());
        let decider = Decider::new(Arc::clone(&home));
        let situation = Situation {
            decider,
            states: Arc::default(),
            room: None,
            time: (0.0, 0.0),
            woke: true,
            now: crate::schedule::Clock::default().now(),
        };
        let recogniser = Recogniser::new(home, Method::Held);
        let n_best = recogniser.search(&scores);
        Transcript::new(&recogniser, scores, &n_best, situation).unwrap()
    }

    #[test]
    fn a_command_waits_for_an_exception_or_a_time_that_could_follow() {
        let rows = [
            ("en", "turn on the pendant", TUNING.short_pause),
            ("en", "turn off the kettle", TUNING.open_pause),
            ("en", "quick turn off the kettle", TUNING.short_pause),
            ("en", "turn off the kitchen lights", TUNING.pause),
            ("en", "turn off all the kitchen lights", TUNING.open_pause),
            ("zh", "楼上的灯都关掉", TUNING.open_pause),
        ];
        for (language, text, want) in rows {
            assert_eq!(pause(language, text), want, "{text}");
        }
    }

    #[test]
    fn a_satellite_waits_for_what_a_microphone_could_take_as_an_afterthought() {
        let home = r#"
            devices = { lamp.kind = "light", urn.kind = "urn" }
            kinds.urn.attributes = { size.values = ["small", "large"], drink.values = ["cocoa"], extra.values = ["honey"] }
        "#;
        let rows = [
            ("turn on the lamp", TUNING.short_pause),
            ("make the lamp blue", TUNING.short_pause),
            ("turn off the lamp", TUNING.open_pause),
            ("make me a large cocoa", TUNING.pause),
            ("make me a cocoa with honey", TUNING.short_pause),
        ];
        for (text, want) in rows {
            assert_eq!(
                satellite_pause_after(&heard(Home::parse("home".as_ref(), home).unwrap(), text)),
                want,
                "{text}"
            );
        }
    }
}
