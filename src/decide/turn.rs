//! One turn of the dialogue: from a parsed utterance to its decision and the next dialogue state.
//!
//! The utterance is tried in this order: as a "stop" while the unit rings or speaks, as a yes or a no, as an answer to
//! a question about a time, as a request to the timers, and as an answer or a request about the devices.

use std::cell::RefCell;
use std::collections::HashMap;

use super::follow_up::{self, Pending, Question};
use super::guard::{is_guarded, is_guarded_at};
use super::halt::Halt;
use super::plan::Planner;
use super::recent::Recent;
use super::situation::Situation;
use super::state::{sought_state, would_change};
use super::timer::TimerJudge;
use super::{Command, Context, Decision, Outcome, Priority, Reason, later, reply};
use crate::decide::TUNING;
use crate::home::{AttributeId, Home, Operation};
use crate::language::Role;
use crate::parse::timer::{TimerRequest, Verb};
use crate::parse::{Act, Fault, Parse, Sentence};
use crate::schedule::Stage;

/// A decision, and the dialogue state that it would leave.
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
    pub timer_judge: TimerJudge<'a>,
    /// The unit was speaking when the utterance began.
    pub is_speaking: bool,
    pub has_assist: bool,
}

/// How far the speaker is known to want a sentence's commands.
enum Consent {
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

    /// The turn that asks for the words again, in place of this one.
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
            // A device's state has changed since the offer, and a yes to an offer releases no guard.
            (_, Some((Question { halt: Halt::Offer(commands), .. }, (sentence, _))))
                if commands.iter().any(|command| is_guarded_at(home, self.context.states, command)) =>
            {
                self.plan_sentence(sentence, Consent::Guessed).answering()
            }
            (_, Some((_, (sentence, agreed)))) => {
                self.plan_sentence(sentence, agreed.map_or(Consent::Said, Consent::Agreed)).answering()
            }
            _ if parse.is_no && self.pending.is_some() => Turn::halted(home, Halt::Fault(Fault::Cancelled)),
            _ => self.answer_about_time(requests).or_else(|| self.take_request(parse, requests))?,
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
        let meant = self.timer_judge.candidates(request);
        let is_ringing = !meant.is_empty() && meant.iter().all(|entry| entry.stage == Stage::Ringing);
        let mut turn = match () {
            () if is_ringing && (request.is_hush() || is_snooze) && self.timer_judge.takes(request) => {
                self.judge_timers(requests)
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
    fn answer_about_time(self, requests: &[TimerRequest]) -> Option<Turn> {
        let turn = match (self.pending?, requests) {
            (Pending::Timer(asked, halt), [answer]) => {
                let request = asked.answered(halt, answer)?;
                let is_about_timers =
                    !self.timer_judge.candidates(&request).is_empty() || !matches!(halt, Halt::WhichEntry(_));
                is_about_timers.then(|| self.judge_timers(&[request]))?
            }
            (Pending::Devices(asked), [answer]) => self.plan_sentence(asked.timed(answer)?, Consent::Said),
            _ => return None,
        };
        Some(turn.answering())
    }

    /// Takes a new request: for the timers, else for the devices, else for Assist.
    fn take_request(self, parse: &Parse, requests: &[TimerRequest]) -> Option<Turn> {
        let (home, woke) = (self.home, self.context.woke);
        match &parse.timers {
            _ if woke && parse.is_withdrawal && self.timer_judge.has_just_added() => {
                return Some(self.judge_timers(&[TimerRequest { verb: Some(Verb::Cancel), ..Default::default() }]));
            }
            Some(Err(fault)) if woke => return Some(Turn::halted(home, Halt::Fault(fault.clone()))),
            _ if woke && requests.first().is_some_and(|first| self.timer_judge.takes(first)) => {
                return Some(self.judge_timers(requests));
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

    fn judge_timers(self, requests: &[TimerRequest]) -> Turn {
        self.timer_judge.judge(requests).map(Turn::of).unwrap_or_else(|(at, halt)| Turn {
            pending: halt.is_question().then(|| Pending::Timer(requests[at].clone(), halt.clone())),
            ..Turn::halted(self.home, halt)
        })
    }

    /// Judges the readings, adds up the probabilities of those with the same decision, and takes the likeliest. By its
    /// probability, that is carried out, offered, or taken for talk.
    fn weigh(self, parse: &Parse) -> Option<Turn> {
        let mut tally: Vec<(f32, Turn, &Result<Sentence, Fault>)> = Vec::new();
        for reading in &parse.readings {
            let Some(turn) = self.judge(&reading.sentence, Consent::Said) else { continue };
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
        // Reversed, so that the earlier reading wins a tie.
        let (score, best, sentence) = tally.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let least = if best.decision.outcome == Outcome::Answer { TUNING.understood } else { TUNING.guessed };
        let mut turn = match best.decision.outcome {
            Outcome::Ignore => best,
            _ if score < least => self.context.woke.then(|| Turn::halted(self.home, Halt::NOT_A_COMMAND))?,
            Outcome::Act if score < TUNING.understood => self.judge(sentence, Consent::Guessed)?,
            _ => best,
        };
        if score < TUNING.understood {
            turn.decision.notes.push(format!("the likeliest reading has a probability of only {score:.2}"));
        }
        Some(turn)
    }

    /// One reading, as an answer to our question or as a new request.
    fn judge(self, sentence: &Result<Sentence, Fault>, consent: Consent) -> Option<Turn> {
        let sentence = match sentence {
            Ok(sentence) => sentence,
            Err(fault) => return self.context.woke.then(|| Turn::halted(self.home, Halt::Fault(fault.clone()))),
        };
        // Without the wake phrase, words that would be passed over show that somebody else is being talked to.
        let asked = self.question().filter(|_| self.context.woke || sentence.is_plain);
        if let Some(answered) = asked.and_then(|asked| asked.answered(sentence)) {
            return Some(self.plan_sentence(answered, consent).answering());
        }
        if !self.context.woke {
            return None;
        }
        let mut sentence = sentence.clone();
        if let Some(recent) = self.recent {
            follow_up::resolve_ellipsis(self.home, &mut sentence, recent);
        }
        Some(self.plan_sentence(sentence, consent))
    }

    /// The turn for one complete sentence: its commands, a question about it, or a refusal.
    fn plan_sentence(self, sentence: Sentence, consent: Consent) -> Turn {
        let notes = RefCell::default();
        let situation =
            Situation { home: self.home, states: self.context.states, room: self.context.room, notes: &notes };
        let recent = self.recent.filter(|_| !sentence.names_another);
        let planner = Planner { situation, recent, is_question: sentence.is_question() };
        let planned = match consent {
            Consent::Agreed(commands) => Ok(commands),
            consent => plan_all(planner, self.timer_judge, &sentence)
                .and_then(|commands| require_consent(situation, &sentence, commands, consent)),
        };
        let has_room =
            |commands: &Vec<Command>| self.timer_judge.schedule.has_room_for(&later::changes(self.home, commands));
        let mut turn = match planned.and_then(|commands| Some(commands).filter(has_room).ok_or((0, Halt::Full))) {
            Ok(commands) => completed(planner, &sentence, commands),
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
fn plan_all(planner: Planner, timer_judge: TimerJudge, sentence: &Sentence) -> Result<Vec<Command>, (usize, Halt)> {
    let (mut commands, mut question) = (Vec::new(), None);
    for (index, frame) in sentence.frames.iter().enumerate() {
        let timed = |commands| match &frame.when {
            Some(when) => later::time(planner.situation, timer_judge.now, when, commands),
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
    match question {
        Some(question) => Err(question),
        None if commands.is_empty() => Err((0, Halt::NOT_A_COMMAND)),
        None => Ok(commands),
    }
}

/// The commands, unless they need a yes first. Guarded commands, guesses and the remedies for complaints do. A
/// complaint never leads to a guarded command.
fn require_consent(
    situation: Situation,
    sentence: &Sentence,
    commands: Vec<Command>,
    consent: Consent,
) -> Result<Vec<Command>, (usize, Halt)> {
    let is_complaint = sentence.frames.iter().any(|frame| frame.act == Act::Complaint);
    match (commands.iter().any(|command| is_guarded(situation, command)), is_complaint) {
        (true, true) => Err((0, Halt::NOT_A_COMMAND)),
        (true, false) => Err((0, Halt::Confirm(commands))),
        _ if is_complaint || matches!(consent, Consent::Guessed) => Err((0, Halt::Offer(commands))),
        _ => Ok(commands),
    }
}

/// The turn for commands that are to be sent, or queries that are to be answered.
fn completed(planner: Planner, sentence: &Sentence, commands: Vec<Command>) -> Turn {
    let Planner { situation, recent, is_question } = planner;
    let changes: Option<Vec<bool>> = commands.iter().map(|command| would_change(situation, command)).collect();
    let sought = sentence.frames.first().filter(|_| is_question && commands.len() > 1).and_then(sought_state);
    let decision = match is_question {
        true => {
            Decision::new(Outcome::Answer, None, reply::answer(situation.home, situation.states, &commands, sought))
        }
        false => Decision::new(Outcome::Act, None, reply::done(situation.home, &commands)),
    };
    Turn {
        recent: sentence.frames.last().map(|frame| Recent::new(frame, &commands, recent)),
        decision: Decision {
            releases: commands.iter().any(|command| is_guarded(situation, command)),
            changes: later::changes(situation.home, &commands),
            undoing: commands
                .iter()
                .filter(|command| would_change(situation, command) != Some(false))
                .filter_map(|command| later::undo(situation, command, true))
                .filter(|undo| !is_guarded(situation, undo))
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
    let mut by_device: HashMap<_, Vec<usize>> = HashMap::new();
    let mut kept: Vec<Command> = Vec::new();
    for command in commands {
        let earlier = by_device.entry(command.device).or_default();
        if earlier.iter().any(|at| kept[*at] == command) {
            continue;
        }

        if earlier.iter().any(|at| kept[*at].due == command.due && conflict(&kept[*at], &command)) {
            return None;
        }
        earlier.push(kept.len());
        kept.push(command);
    }
    Some(kept)
}

/// Whether two different commands to one device, for the same time, cannot both be meant.
fn conflict(first: &Command, second: &Command) -> bool {
    let turns_off = [first, second].iter().any(|one| matches!(one.operation, Operation::Off | Operation::Dock));
    let moves_twice = [first, second].iter().all(|one| {
        matches!(one.operation, Operation::Open | Operation::Close | Operation::Stop)
            || one.attribute == Some(AttributeId::POSITION)
    });
    let same_attribute = first.attribute.is_some() && first.attribute == second.attribute;
    turns_off
        || moves_twice
        || same_attribute
        || (first.attribute.is_none() && first.operation.opposite() == Some(second.operation))
}
