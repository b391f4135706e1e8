//! One utterance, taken through every step.

use std::cell::RefCell;

use super::follow_up::{self, Pending, Question};
use super::halt::Halt;
use super::plan::{self, Planner};
use super::recent::Recent;
use super::state::{sought_state, would_change};
use super::targets::Scene;
use super::timer::Timekeeper;
use super::{Command, Context, Decision, Outcome, Priority, Reason, later, reply};
use crate::decide::TUNING;
use crate::home::{Home, Operation};
use crate::language::Role;
use crate::parse::timer::{TimerRequest, Verb};
use crate::parse::{Act, Fault, Parse, Sentence};
use crate::schedule::Stage;

/// A decision, and what it would leave of the dialogue.
pub struct Turn {
    pub decision: Decision,
    pub halt: Option<Halt>,
    pub pending: Option<Pending>,
    pub recent: Option<Recent>,
}

/// All that a sentence is judged against.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub home: &'a Home,
    pub context: Context<'a>,
    pub pending: Option<&'a Pending>,
    pub recent: Option<&'a Recent>,
    pub timekeeper: Timekeeper<'a>,
    /// The unit was speaking when the utterance began.
    pub is_speaking: bool,
    pub has_assist: bool,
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
    fn of(decision: Decision) -> Self {
        Self { decision, halt: None, pending: None, recent: None }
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
        let Decision { priority, focus, is_answer, notes, .. } = self.decision;
        unsure.decision = Decision { priority, focus, is_answer, notes, ..unsure.decision };
        unsure
    }
}

impl<'a> Judge<'a> {
    /// `None` if the utterance came without the wake phrase and answers nothing.
    pub fn take(self, parse: &Parse) -> Option<Turn> {
        let (home, woke) = (self.home, self.context.woke);
        let requests = parse.timers.as_ref().and_then(|timers| timers.as_deref().ok()).unwrap_or_default();
        let agreed = self.question().filter(|_| parse.is_yes).and_then(|asked| Some((asked, asked.agreed()?)));
        let mut turn = match (self.hush(requests), agreed) {
            (Some(turn), _) => turn,
            // What is heard over our own voice may be its echo.
            _ if self.is_speaking && !woke => return None,
            (_, Some((Question { halt: Halt::Confirm(_), .. }, _))) if !woke => {
                Turn::halted(home, Halt::NeedsWake).answering()
            }
            (_, Some((_, (sentence, agreed)))) => {
                self.carry_out(sentence, agreed.map_or(Backing::Said, Backing::Agreed)).answering()
            }
            _ if parse.is_no && self.pending.is_some() => Turn::halted(home, Halt::Fault(Fault::Cancelled)),
            _ => self.fill_in(requests).or_else(|| self.take_request(parse, requests))?,
        };
        turn.decision.focus = parse.stressed;
        turn.decision.priority = match (parse.roles.has(Role::Hasty), parse.roles.has(Role::Relaxed)) {
            (true, _) => Priority::High,
            (_, true) => Priority::Low,
            _ => Priority::Normal,
        };
        Some(turn)
    }

    fn question(self) -> Option<&'a Question> {
        if let Some(Pending::Devices(question)) = self.pending { Some(question) } else { None }
    }

    /// "Stop" and "snooze" need no wake phrase while the unit rings or speaks.
    fn hush(self, requests: &[TimerRequest]) -> Option<Turn> {
        let [request] = requests else { return None };
        let is_snooze = request.is_plain() && matches!(request.verb, Some(Verb::Snooze | Verb::Add));
        let meant = self.timekeeper.candidates(request);
        let is_ringing = !meant.is_empty() && meant.iter().all(|entry| entry.stage == Stage::Ringing);
        let mut turn = match () {
            () if is_ringing && (request.is_hush() || is_snooze) && self.timekeeper.takes(request) => {
                self.keep_time(requests)
            }
            () if self.is_speaking && request.is_hush() && request.subject.is_none() => {
                Turn::of(Decision::ignore(Reason::Cancelled, String::new()))
            }
            () => return None,
        };
        turn.decision.hushes = true;
        Some(turn.answering())
    }

    /// An answer to "for how long?", "when?" or "which timer?".
    fn fill_in(self, requests: &[TimerRequest]) -> Option<Turn> {
        let turn = match (self.pending?, requests) {
            (Pending::Timer(asked, halt), [answer]) => {
                let request = asked.answered(halt, answer)?;
                let is_about_timers =
                    !self.timekeeper.candidates(&request).is_empty() || !matches!(halt, Halt::WhichEntry(_));
                is_about_timers.then(|| self.keep_time(&[request]))?
            }
            (Pending::Devices(asked), [answer]) => self.carry_out(asked.timed(answer)?, Backing::Said),
            _ => return None,
        };
        Some(turn.answering())
    }

    /// For the timers, else for the devices, else for Assist.
    fn take_request(self, parse: &Parse, requests: &[TimerRequest]) -> Option<Turn> {
        let (home, woke) = (self.home, self.context.woke);
        match &parse.timers {
            Some(Err(fault)) if woke => return Some(Turn::halted(home, Halt::Fault(fault.clone()))),
            _ if woke && requests.first().is_some_and(|first| self.timekeeper.takes(first)) => {
                return Some(self.keep_time(requests));
            }
            _ if woke && parse.is_no => return Some(Turn::halted(home, Halt::Fault(Fault::Cancelled))),
            _ => {}
        }
        let turn = self.weigh(parse)?;
        let is_not_ours =
            matches!(turn.halt, Some(Halt::Fault(Fault::NotACommand | Fault::Unknown(..) | Fault::Later(_))));
        let passes = self.has_assist && woke && parse.is_for_assist && is_not_ours;
        Some(if passes { Turn::of(Decision::new(Outcome::Pass, None, String::new())) } else { turn })
    }

    fn keep_time(self, requests: &[TimerRequest]) -> Turn {
        self.timekeeper.judge(requests).map(Turn::of).unwrap_or_else(|(at, halt)| Turn {
            pending: halt.is_question().then(|| Pending::Timer(requests[at].clone(), halt.clone())),
            ..Turn::halted(self.home, halt)
        })
    }

    /// Judges every reading, and takes what most of their probability comes to.
    fn weigh(self, parse: &Parse) -> Option<Turn> {
        let mut tally: Vec<(f32, Turn, &Result<Sentence, Fault>)> = Vec::new();
        for reading in &parse.readings {
            let Some(turn) = self.judge(&reading.sentence, Backing::Said) else { continue };
            match tally.iter_mut().find(|(_, known, _)| known.decision.comes_to_the_same(&turn.decision)) {
                Some((score, ..)) => *score += reading.score,
                None => tally.push((reading.score, turn, &reading.sentence)),
            }
            if tally[0].0 >= TUNING.understood {
                break;
            }
        }
        for (score, ..) in tally.iter_mut().filter(|(_, turn, _)| turn.decision.is_answer) {
            *score = *score * TUNING.answer_odds / (*score * TUNING.answer_odds + 1.0 - *score);
        }
        let (score, best, sentence) = tally.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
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
        Some(turn)
    }

    /// One reading, as an answer to our question or as a new request.
    fn judge(self, sentence: &Result<Sentence, Fault>, backing: Backing) -> Option<Turn> {
        let sentence = match sentence {
            Ok(sentence) => sentence,
            Err(fault) => return self.context.woke.then(|| Turn::halted(self.home, Halt::Fault(fault.clone()))),
        };
        // Without the wake phrase, words that would be passed over show that somebody else is being talked to.
        let asked = self.question().filter(|_| self.context.woke || sentence.is_plain);
        if let Some(answered) = asked.and_then(|asked| asked.answered(sentence)) {
            return Some(self.carry_out(answered, backing).answering());
        }
        let mut sentence = self.context.woke.then(|| sentence.clone())?;
        self.recent.inspect(|recent| follow_up::carry_on(self.home, &mut sentence, recent));
        Some(self.carry_out(sentence, backing))
    }

    fn carry_out(self, sentence: Sentence, backing: Backing) -> Turn {
        let notes = RefCell::default();
        let scene = Scene { home: self.home, states: self.context.states, room: self.context.room, notes: &notes };
        let recent = self.recent.filter(|_| !sentence.names_another);
        let planner = Planner { scene, recent, is_question: sentence.is_question() };
        let planned = match backing {
            Backing::Agreed(commands) => Ok(commands),
            backing => plan_all(planner, self.timekeeper, &sentence)
                .and_then(|commands| let_out(scene, &sentence, commands, backing)),
        };
        let has_room =
            |commands: &Vec<Command>| self.timekeeper.schedule.has_room_for(&later::changes(self.home, commands));
        let mut turn = match planned.and_then(|commands| Some(commands).filter(has_room).ok_or((0, Halt::Full))) {
            Ok(commands) => done(planner, &sentence, commands),
            // What "it" meant must still hold when the answer comes.
            Err((frame, halt)) if halt.is_question() => Turn {
                pending: Some(Pending::Devices(Question { sentence, frame, halt: halt.clone() })),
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
fn plan_all(planner: Planner, timekeeper: Timekeeper, sentence: &Sentence) -> Result<Vec<Command>, (usize, Halt)> {
    let (mut commands, mut question) = (Vec::new(), None);
    for (index, frame) in sentence.frames.iter().enumerate() {
        let timed = |commands| match &frame.when {
            Some(when) => later::time(planner.scene, timekeeper.now, when, commands),
            None => Ok(commands),
        };
        match planner.commands(frame).and_then(timed) {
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
            changes: later::changes(scene.home, &commands),
            undoing: commands
                .iter()
                .filter(|command| would_change(scene, command) != Some(false))
                .filter_map(|command| later::undo(scene, command, true))
                .filter(|undo| !plan::is_guarded(scene, undo))
                .collect(),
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
            let turns_off =
                [other, &command].iter().any(|one| matches!(one.operation, Operation::Off | Operation::Dock));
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
        if earlier.iter().any(|at| kept[*at].due == command.due && conflicts(&kept[*at])) {
            return None;
        }
        earlier.push(kept.len());
        kept.push(command);
    }
    Some(kept)
}
