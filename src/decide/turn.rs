//! One utterance, taken through every step.

use std::cell::RefCell;

use super::dialogue::{self, Pending};
use super::halt::Halt;
use super::plan::{self, Planner};
use super::recent::Recent;
use super::state::{sought_state, would_change};
use super::targets::Scene;
use super::{Command, Context, Decision, Outcome, Priority, reply};
use crate::home::{Home, Operation};
use crate::language::Role;
use crate::parse::{Act, Fault, Parse, Sentence};
use crate::tuning::TUNING;

/// A decision, and what it would leave of the dialogue.
pub struct Turn {
    pub decision: Decision,
    pub halt: Option<Halt>,
    pub pending: Option<Pending>,
    pub recent: Option<Recent>,
}

/// All that a sentence is judged against.
#[derive(Clone, Copy)]
struct Judge<'a> {
    home: &'a Home,
    context: Context<'a>,
    pending: Option<&'a Pending>,
    recent: Option<&'a Recent>,
}

/// How far the speaker is known to want a sentence's commands.
enum Backing {
    /// They said so.
    Said,
    /// They probably meant it.
    Guessed,
    /// They have said yes to exactly these.
    Agreed(Vec<Command>),
}

impl Turn {
    /// `None` if the utterance came without the wake phrase and answers nothing.
    pub fn take(
        home: &Home,
        parse: &Parse,
        context: Context,
        pending: Option<&Pending>,
        recent: Option<&Recent>,
    ) -> Option<Self> {
        let judge = Judge { home, context, pending, recent };
        let mut turn = match pending.filter(|_| parse.is_yes).and_then(|asked| Some((asked, asked.agreed()?))) {
            Some((Pending { halt: Halt::Confirm(_), .. }, _)) if !context.woke => {
                Self::halted(home, Halt::NeedsWake).answering()
            }
            Some((_, (sentence, agreed))) => {
                judge.carry_out(sentence, agreed.map_or(Backing::Said, Backing::Agreed)).answering()
            }
            None if parse.is_no && (context.woke || pending.is_some()) => {
                Self::halted(home, Halt::Fault(Fault::Cancelled))
            }
            None => judge.weigh(parse)?,
        };
        turn.decision.focus = parse.stressed;
        turn.decision.priority = match (parse.roles.has(Role::Hasty), parse.roles.has(Role::Relaxed)) {
            (true, _) => Priority::High,
            (_, true) => Priority::Low,
            _ => Priority::Normal,
        };
        Some(turn)
    }

    fn halted(home: &Home, halt: Halt) -> Self {
        let is_contradiction = matches!(halt, Halt::Fault(Fault::Contradiction));
        let decision = Decision { is_contradiction, ..reply::halted(home, &halt) };
        Self { decision, halt: Some(halt), pending: None, recent: None }
    }

    fn answering(mut self) -> Self {
        self.decision.is_answer = true;
        self
    }

    pub fn unsure(self, home: &Home) -> Self {
        let mut unsure = Self::halted(home, Halt::Unsure);
        let Decision { outcome, reason, reply, .. } = unsure.decision;
        unsure.decision = Decision { outcome, reason, reply, commands: Vec::new(), ..self.decision };
        unsure
    }
}

impl Judge<'_> {
    /// Judges every reading, and takes what most of their probability comes to.
    fn weigh(self, parse: &Parse) -> Option<Turn> {
        let mut tally: Vec<(Turn, &Result<Sentence, Fault>)> = Vec::new();
        for reading in &parse.readings {
            let Some(mut turn) = self.judge(&reading.sentence, Backing::Said) else { continue };
            turn.decision.score = reading.score;
            match tally.iter_mut().find(|(known, _)| known.decision.comes_to_the_same(&turn.decision)) {
                Some((known, _)) => known.decision.score += reading.score,
                None => tally.push((turn, &reading.sentence)),
            }
            if tally[0].0.decision.score >= TUNING.understood {
                break;
            }
        }
        for Decision { score, .. } in tally.iter_mut().map(|(turn, _)| &mut turn.decision).filter(|one| one.is_answer) {
            *score = *score * TUNING.answer_odds / (*score * TUNING.answer_odds + 1.0 - *score);
        }
        let (best, sentence) =
            tally.into_iter().rev().max_by(|a, b| a.0.decision.score.total_cmp(&b.0.decision.score))?;
        let score = best.decision.score;
        let mut turn = match best.decision.outcome {
            Outcome::Ignore => best,
            outcome if score < if outcome == Outcome::Answer { TUNING.understood } else { TUNING.guessed } => {
                self.context.woke.then(|| Turn::halted(self.home, Halt::NOT_A_COMMAND))?
            }
            Outcome::Act if score < TUNING.understood => self.judge(sentence, Backing::Guessed)?,
            _ => best,
        };
        if score < TUNING.understood {
            turn.decision.notes.push(format!("the likeliest reading has a probability of only {score:.2}"));
        }
        turn.decision.score = score;
        Some(turn)
    }

    /// One reading, as an answer to our question or as a new request.
    fn judge(self, sentence: &Result<Sentence, Fault>, backing: Backing) -> Option<Turn> {
        let sentence = match sentence {
            Ok(sentence) => sentence,
            Err(fault) => return self.context.woke.then(|| Turn::halted(self.home, Halt::Fault(fault.clone()))),
        };
        // Without the wake phrase, words that would be passed over show that somebody else is being talked to.
        let asked = self.pending.filter(|_| self.context.woke || sentence.is_plain);
        if let Some(answered) = asked.and_then(|asked| asked.answered(sentence)) {
            return Some(self.carry_out(answered, backing).answering());
        }
        let mut sentence = self.context.woke.then(|| sentence.clone())?;
        self.recent.inspect(|recent| dialogue::carry_on(self.home, &mut sentence, recent));
        Some(self.carry_out(sentence, backing))
    }

    fn carry_out(self, sentence: Sentence, backing: Backing) -> Turn {
        let notes = RefCell::default();
        let scene = Scene { home: self.home, states: self.context.states, room: self.context.room, notes: &notes };
        let recent = self.recent.filter(|_| !sentence.names_another);
        let planner = Planner { scene, recent, is_question: sentence.is_question() };
        let planned = match backing {
            Backing::Agreed(commands) => Ok(commands),
            backing => plan_all(planner, &sentence).and_then(|commands| let_out(scene, &sentence, commands, backing)),
        };
        let mut turn = match planned {
            Ok(commands) => done(planner, &sentence, commands),
            // What "it" meant must still hold when the answer comes.
            Err((frame, halt)) if halt.is_question() => Turn {
                pending: Some(Pending { sentence, frame, halt: halt.clone() }),
                recent: recent.cloned(),
                ..Turn::halted(self.home, halt)
            },
            Err((_, halt)) => Turn::halted(self.home, halt),
        };
        turn.decision.notes = notes.take();
        turn
    }
}

/// The commands of all frames. One that is refused refuses the sentence; one that needs an answer makes it wait.
/// The error holds the index of that frame.
fn plan_all(planner: Planner, sentence: &Sentence) -> Result<Vec<Command>, (usize, Halt)> {
    let (mut commands, mut question) = (Vec::new(), None);
    for (index, frame) in sentence.frames.iter().enumerate() {
        match planner.commands(frame) {
            Ok(planned) => commands.extend(planned),
            // A complaint with no plain remedy is only talk.
            Err(_) if frame.act == Act::Complaint => return Err((index, Halt::NOT_A_COMMAND)),
            Err(halt) if halt.is_question() => question = question.or(Some((index, halt))),
            Err(halt) => return Err((index, halt)),
        }
    }
    let commands = without_repeats(commands).ok_or((0, Halt::Fault(Fault::Contradiction)))?;
    question.or(commands.is_empty().then_some((0, Halt::NOT_A_COMMAND))).map_or(Ok(commands), Err)
}

/// The commands, unless they need a yes first.
fn let_out(
    scene: Scene,
    sentence: &Sentence,
    commands: Vec<Command>,
    backing: Backing,
) -> Result<Vec<Command>, (usize, Halt)> {
    let is_complaint = sentence.frames.iter().any(|frame| frame.act == Act::Complaint);
    match (commands.iter().any(|command| plan::is_guarded(scene, command)), is_complaint) {
        (true, true) => Err((0, Halt::NOT_A_COMMAND)),
        (true, false) => Err((0, Halt::Confirm(commands))),
        _ if is_complaint || matches!(backing, Backing::Guessed) => Err((0, Halt::Offer(commands))),
        _ => Ok(commands),
    }
}

fn done(planner: Planner, sentence: &Sentence, commands: Vec<Command>) -> Turn {
    let Planner { scene, recent, is_question } = planner;
    let changes: Option<Vec<bool>> = commands.iter().map(|command| would_change(scene, command)).collect();
    let sought = sentence.frames.first().filter(|_| is_question && commands.len() > 1).and_then(sought_state);
    let decision = match is_question {
        true => Decision::new(Outcome::Answer, None, reply::answer(scene.home, scene.states, &commands, sought)),
        false => Decision::new(Outcome::Act, None, reply::done(scene.home, &commands)),
    };
    Turn {
        recent: sentence.frames.last().map(|frame| Recent::new(frame, &commands, recent)),
        decision: Decision {
            releases: commands.iter().any(|command| plan::is_guarded(scene, command)),
            changes_state: changes.map(|changes| changes.contains(&true)),
            commands,
            sought,
            ..decision
        },
        halt: None,
        pending: None,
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
