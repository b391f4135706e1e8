//! One reading of one utterance, taken through every step.

use std::cell::RefCell;

use super::dialogue::{self, Pending, Sentence};
use super::halt::Halt;
use super::plan::{self, Planner, Recent};
use super::targets::Scene;
use super::tokens::{self, Token};
use super::{Command, Concept, Context, Decision, Outcome, Priority, join, reply, screen, split};
use crate::home::{Home, Operation};
use crate::language::Role;
use crate::spotting::Keyword;

/// A decision, and what it would leave of the dialogue.
pub struct Turn {
    pub decision: Decision,
    pub halt: Option<Halt>,
    pub pending: Option<Pending>,
    pub recent: Option<Recent>,
}

fn parse(home: &Home, tokens: &[Token]) -> Result<Sentence, Halt> {
    let screened = screen::screen(home, tokens.to_vec())?;
    let parts = split::split(home, &screened.tokens, screened.is_question)?;
    let gives_order = |part: &super::part::Part| part.action.roles.has(Role::Verb) && part.action.has_deed(home);
    if screened.is_question && parts.len() > 1 && parts.iter().any(gives_order) {
        return Err(Halt::QuestionAndCommand);
    }
    let parts = join::join(home, parts, screened.is_question)?;
    Ok(Sentence { parts, is_question: screened.is_question, adrift: screened.adrift, confirmed: None })
}

impl Turn {
    /// `None` if the utterance came without the wake phrase and answers nothing.
    pub fn take(
        home: &Home,
        keywords: &[Keyword],
        context: Context,
        pending: Option<&Pending>,
        recent: Option<&Recent>,
    ) -> Option<Self> {
        let tokens = tokens::read(home, keywords);
        let agreed = pending.filter(|_| dialogue::is_yes(&tokens)).and_then(Pending::agreed);
        let mut is_answer = agreed.is_some();
        let sentence = match (agreed, parse(home, &tokens)) {
            (Some(agreed), _) if agreed.confirmed.is_some() && !context.woke => Err(Halt::NeedsWake),
            (Some(agreed), _) => Ok(agreed),
            (None, Ok(mut sentence)) => match pending.and_then(|pending| pending.answered(home, &sentence)) {
                Some(answered) => {
                    is_answer = true;
                    Ok(answered)
                }
                None if context.woke => {
                    recent.inspect(|recent| dialogue::carry_on(home, &mut sentence, recent));
                    Ok(sentence)
                }
                None => return None,
            },
            (None, Err(Halt::Cancelled))
                if pending.is_some()
                    && tokens.iter().all(|token| {
                        token.roles.any(&[Role::Cancel, Role::No]) || token.is_idle() || token.is_break()
                    }) =>
            {
                Err(Halt::Cancelled)
            }
            (None, Err(halt)) if context.woke => Err(halt),
            (None, Err(_)) => return None,
        };

        let notes = RefCell::default();
        let scene = Scene { home, states: context.states, room: context.room, notes: &notes };
        let mut turn = match sentence {
            Ok(sentence) => Self::carry_out(scene, sentence, recent),
            Err(halt) => Self::halted(home, halt),
        };
        let decision = &mut turn.decision;
        (decision.notes, decision.is_answer) = (notes.take(), is_answer);
        decision.focus = tokens.iter().filter(|token| token.stress.first || token.stress.last).find_map(|token| {
            match &token.content {
                tokens::Content::Thing(thing) if thing.room.is_some() && !token.stress.last => Some(Concept::Position),
                _ => token.concept(home),
            }
        });
        let says = |role| tokens.iter().any(|token| token.has(role));
        decision.priority = match (says(Role::Hasty), says(Role::Relaxed)) {
            (true, _) => Priority::High,
            (_, true) => Priority::Low,
            _ => Priority::Normal,
        };
        Some(turn)
    }

    fn halted(home: &Home, halt: Halt) -> Self {
        Self {
            decision: Decision { is_contradiction: matches!(halt, Halt::Contradiction), ..reply::halted(home, &halt) },
            halt: Some(halt),
            pending: None,
            recent: None,
        }
    }

    /// A part that is refused refuses the sentence; one that needs an answer makes it wait.
    fn carry_out(mut scene: Scene, sentence: Sentence, mut recent: Option<&Recent>) -> Self {
        let home = scene.home;
        if sentence.adrift {
            (scene.room, recent) = (None, None);
        }
        let planner = Planner { scene, recent, is_question: sentence.is_question };
        let releases = sentence.confirmed.is_some();
        let (mut commands, mut question) = (sentence.confirmed.clone().unwrap_or_default(), None);
        for (index, part) in sentence.parts.iter().enumerate().filter(|_| !releases) {
            match planner.commands(part) {
                Ok(planned) => commands.extend(planned),
                Err(halt) if halt.is_question() => question = question.or(Some((index, halt))),
                Err(halt) => return Self::halted(home, halt),
            }
        }
        let Some(commands) = without_repeats(commands) else { return Self::halted(home, Halt::Contradiction) };
        let needs_yes = !releases && commands.iter().any(|command| plan::is_guarded(scene, command));
        if let Some((part, halt)) = question.or_else(|| needs_yes.then(|| (0, Halt::Confirm(commands.clone())))) {
            // What "it" meant must still hold when the answer comes.
            return Self {
                pending: Some(Pending { sentence, part, halt: halt.clone() }),
                recent: recent.cloned(),
                ..Self::halted(home, halt)
            };
        }
        let Some(mut part) = sentence.parts.last().cloned() else { return Self::halted(home, Halt::NotACommand) };

        if let Some(before) = recent.filter(|_| part.target.is_empty()) {
            part.target = before.part.target.clone();
        }
        let mut devices: Vec<_> = commands.iter().map(|command| command.device).collect();
        devices.sort_unstable();
        devices.dedup();
        let attribute = commands.last().and_then(|command| command.attribute);
        let changes: Option<Vec<bool>> = commands.iter().map(|command| plan::would_change(scene, command)).collect();
        let decision = match sentence.is_question {
            true => Decision::new(Outcome::Answer, None, reply::answer(home, scene.states, &commands)),
            false => Decision::new(Outcome::Act, None, reply::done(home, &commands)),
        };
        Self {
            decision: Decision {
                commands,
                releases,
                changes_state: changes.map(|changes| changes.contains(&true)),
                ..decision
            },
            halt: None,
            pending: None,
            recent: Some(Recent { devices, attribute, part, was_question: sentence.is_question }),
        }
    }

    pub fn unsure(self, home: &Home) -> Self {
        let mut unsure = Self::halted(home, Halt::Unsure);
        let Decision { outcome, reason, reply, .. } = unsure.decision;
        unsure.decision = Decision { outcome, reason, reply, commands: Vec::new(), ..self.decision };
        unsure
    }
}

/// Each command once. `None` if two of them cannot both be meant.
fn without_repeats(commands: Vec<Command>) -> Option<Vec<Command>> {
    let mut by_device: std::collections::HashMap<_, Vec<usize>> = std::collections::HashMap::new();
    let mut kept: Vec<Command> = Vec::new();
    for command in commands {
        let earlier = by_device.entry(command.device).or_default();
        if earlier.iter().any(|at| kept[*at] == command) {
            continue;
        }
        let conflicts = |other: &Command| {
            let turns_off = [other, &command].iter().any(|one| one.operation == Operation::Off);
            let moves_twice = [other, &command].iter().all(|one| {
                matches!(one.operation, Operation::Open | Operation::Close | Operation::Stop)
                    || one.attribute == Some(crate::home::AttributeId::POSITION)
            });
            let same_attribute = other.attribute.is_some() && other.attribute == command.attribute;
            turns_off
                || moves_twice
                || same_attribute
                || (other.attribute.is_none() && other.operation.opposite() == Some(command.operation))
        };
        if earlier.iter().any(|at| conflicts(&kept[*at])) {
            return None;
        }
        earlier.push(kept.len());
        kept.push(command);
    }
    Some(kept)
}
