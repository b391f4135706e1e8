//! Makes the frames of a sentence whose keywords each have one tag.

use std::ops::Range;

use super::clauses::Clause;
use super::fault::Fault;
use super::frame::Frame;
use super::labeller::ends_in_routine;
use super::labels::{Act, Intent, Labels, Tag};
use super::remarks::{self, Remark};
use super::tagged::Tagged;
use super::talk::{
    TALK_PENALTY, embedding_penalty, has_unknown_verb, has_unnamed_owner, is_report, names_a_part, sounds_like_talk,
};
use super::time::Phrase;
use super::tokenise::tokenise;
use super::tokens::{Content, Token, has, remove_roles};
use super::{infer, join, negation, split, timing};
use crate::home::Sense;
use crate::language::{Break, Role};
use crate::spotting::text_of;

/// What a sentence asks of the home.
#[derive(Debug, Clone)]
pub struct Sentence {
    /// One for each command or question. They all have the same act.
    pub frames: Vec<Frame>,
    /// A remark named some device, so "it" may not be the last target.
    pub names_another: bool,
    /// It has no remark, and no unknown word was passed over.
    pub is_plain: bool,
}

impl Sentence {
    pub(super) fn of(frame: Frame) -> Self {
        Self { frames: vec![frame], names_another: false, is_plain: true }
    }

    /// Whether it asks about the home, and changes nothing.
    pub fn is_question(&self) -> bool {
        self.frames.iter().any(|frame| frame.act == Act::Question)
    }
}

/// Builds one reading: the sentence, and the probability that its clauses mean what the frames say.
pub fn build(
    tagged: &Tagged,
    labels: &[Labels],
    clauses: &[Clause],
    phrases: &[Phrase],
) -> Result<(Sentence, f32), Fault> {
    let clauses = clauses_in_force(tagged, labels, clauses)?;
    let act = sentence_act(tagged, &clauses)?;

    let (mut tokens, mut remarks, mut score) = (Vec::new(), Vec::new(), 1.0);
    let beside = clauses.iter().filter(|clause| clause.act != act);
    let is_named_beside = beside.flat_map(|clause| clause.keywords.clone()).any(|at| tagged.tags[at] == Tag::Thing);
    for clause in &clauses {
        let mut own = tokenise(tagged, clause.keywords.clone());
        score *= certainty(tagged, labels, clause, act);
        if clause.act == Act::Command {
            let was_negated = negation::take_as_intent(&mut own, clause.labels.best());
            if was_negated || sounds_like_talk(tagged, clause) {
                score *= TALK_PENALTY;
            }
            score *= if is_report(tagged, clause.keywords.clone()) { 0.0 } else { embedding_penalty(tagged, clause) };
        }
        if clause.act != act {
            if let Some(wait) = wait_in(tagged, clause, phrases).filter(|_| act == Act::Command) {
                return Err(Fault::Later(text_of(&tagged.keywords[wait.keywords.clone()])));
            }
            if !tokens.is_empty() {
                tokens.extend(correction_in(clause, &own).cloned());
            }
            if is_cut_wrongly(tagged, clause, phrases) || act == Act::Command && may_revise(&tokens, &own) {
                score *= TALK_PENALTY;
            }
            remarks.push(Remark { clause, tokens: own });
        } else {
            if act == Act::Complaint {
                own.retain(|token| token.is_noun() || matches!(token.content, Content::Unknown(Some(_))));
            }
            score *= infer::complete(tagged.home, act, &clause.labels, is_named_beside, &mut own)?;
            if act == Act::Command {
                timing::read(tagged, phrases, clause.labels.best(), &mut own)?;
            }
            tokens.extend(own);
        }
        tokens.push(Token::inferred(Content::Break(Break::Pause), ""));
    }
    let mut frames = frames(tagged, tokens, act)?;
    for frame in &mut frames {
        remarks::apply(&remarks, frame)?;
    }

    let is_plain = remarks.is_empty() && !(0..tagged.keywords.len()).any(|at| tagged.is_skipped_unknown(at));
    let is_terse = !is_plain && !is_named_beside && frames.iter().all(is_fragment)
        || !remarks.is_empty() && frames.iter().all(is_reading);
    if act == Act::Command && is_terse && !ends_in_routine(tagged.home, tagged.keywords) {
        score *= TALK_PENALTY;
    }
    let is_guessed = |clause: &Clause| {
        has_unknown_verb(tagged, clause) || names_a_part(tagged, clause) || has_unnamed_owner(tagged, clause)
    };
    if clauses.iter().any(|clause| clause.act == Act::Command && is_guessed(clause)) {
        score = score.min(TALK_PENALTY);
    }
    let names_another = remarks.iter().any(|remark| remark.things().next().is_some());
    Ok((Sentence { frames, names_another, is_plain }, score))
}

/// The clauses, without what a "never mind" takes back and without negations that are only politeness.
fn clauses_in_force(tagged: &Tagged, labels: &[Labels], clauses: &[Clause]) -> Result<Vec<Clause>, Fault> {
    let first_request = clauses.iter().find(|clause| clause.act.is_request()).map(|clause| clause.keywords.start);
    let start = negation::start_after_cancelling(tagged, labels, first_request)?;
    let clip =
        |clause: &Clause| Clause { keywords: clause.keywords.start.max(start)..clause.keywords.end, ..clause.clone() };
    // "No rush" forbids nothing.
    let is_small_talk =
        |at: usize| tagged.roles(at).any(&[Role::Relaxed, Role::Filler]) && tagged.tags[at] == Tag::None;
    let matters = |clause: &Clause| {
        !clause.keywords.is_empty() && (clause.act != Act::Negation || !clause.keywords.clone().all(is_small_talk))
    };
    Ok(clauses.iter().map(clip).filter(matters).collect())
}

/// The word of correction at either end of a remark. "The kettle, sorry, the radio" corrects, even if "sorry" was read
/// as a remark.
fn correction_in<'a>(remark: &Clause, tokens: &'a [Token]) -> Option<&'a Token> {
    let ends = [tokens.first(), tokens.iter().rfind(|token| !token.is_break())];
    let corrects = |token: &&Token| token.has(Role::Correction) || token.has(Role::No) && remark.keywords.len() == 1;
    ends.into_iter().flatten().find(corrects)
}

/// Whether a remark may revise the command before it. It ends in a bare number, as in "to sixty, too bright, forty", or
/// it objects and gives a value: "red, no hang on, he wants green".
fn may_revise(command: &[Token], remark: &[Token]) -> bool {
    let last = remark.rsplit(Token::is_break).find(|part| !part.iter().all(Token::is_idle)).unwrap_or_default();
    let gives_number = command.iter().any(Token::is_number)
        && last.iter().rfind(|token| !token.is_idle()).is_some_and(Token::is_number)
        && !has(last, &[Role::Subject, Role::Copula]);
    let objects = remark
        .iter()
        .find(|token| !token.is_idle())
        .is_some_and(|first| first.roles.any(&[Role::No, Role::Correction]));
    gives_number || objects && command.iter().any(Token::is_action) && remark.iter().any(Token::is_action)
}

/// Whether the frame only gives a number and then a device. Beside a remark, it may be reading out a display: "thirty on
/// the thermostat, that's mad".
fn is_reading(Frame { action, action_first, target, .. }: &Frame) -> bool {
    *action_first && target.has_thing() && action.words.is_empty() && action.amount.is_some() && action.roles.is_empty()
}

/// The time in a remark that the next clause waits for: "they can have ten minutes, then turn it off".
fn wait_in<'a>(tagged: &Tagged, remark: &Clause, phrases: &'a [Phrase]) -> Option<&'a Phrase> {
    let end = remark.keywords.end;
    let is_sequel = |at: usize| tagged.is_one_of(at, &tagged.home.language.common.sequels);
    let time = phrases.iter().rfind(|phrase| phrase.is_certain && remark.keywords.contains(&phrase.keywords.start))?;
    (end < tagged.keywords.len() && (is_sequel(end) || is_sequel(end - 1))).then_some(time)
}

/// Whether the clause boundary may be in the wrong place: a remark adjoins the command with no pause, and holds a
/// number, a time or a negation that may belong to the command.
fn is_cut_wrongly(tagged: &Tagged, remark: &Clause, phrases: &[Phrase]) -> bool {
    let (Range { start, end }, count) = (remark.keywords.clone(), tagged.keywords.len());
    let runs_on = |edge: usize| (1..count).contains(&edge) && tagged.keywords[edge - 1].after == Break::None;
    let times = || phrases.iter().filter(|phrase| phrase.is_certain).map(|phrase| &phrase.keywords);
    let is_asked = (0..count).any(|at| tagged.roles(at).any(&[Role::Request, Role::Modal, Role::Verb]));
    let has_time = !is_asked && times().any(|time| remark.keywords.contains(&time.start));
    let negates = (start..end).any(|at| tagged.roles(at).has(Role::Negation));
    runs_on(start) && (has_time || tagged.tags[start] == Tag::Number || times().any(|time| time.start == start))
        || runs_on(end) && (has_time || times().any(|time| time.end == end || negates && time.start == end))
}

/// Whether the frame is only a name, or only a word like "on" or "down". Said alone, such a fragment is a command.
/// Among other words it may be a piece of talk.
fn is_fragment(Frame { target, action, .. }: &Frame) -> bool {
    let is_switching =
        action.can_mean(|sense| matches!(Intent::of(sense), Intent::On | Intent::Off | Intent::Open | Intent::Close));
    let is_aimless = target.is_empty() && !target.roles.has(Role::Pronoun) && !action.roles.has(Role::Verb);
    let is_vague = action
        .words
        .iter()
        .any(|word| matches!(word.value.senses[..], [Sense::Change(None, _), ..]) && !word.value.is_more)
        && !action.names_attribute();
    action.is_empty() || (is_switching || is_vague && action.amount.is_none()) && is_aimless
}

/// The act of the clauses that the frames come from. A clause that cannot be honoured refuses them all.
fn sentence_act(tagged: &Tagged, clauses: &[Clause]) -> Result<Act, Fault> {
    let words = |act| {
        let clause = clauses.iter().find(|clause| clause.act == act)?;
        Some(text_of(&tagged.keywords[clause.keywords.clone()]))
    };
    let has = |act| clauses.iter().any(|clause| clause.act == act);
    let act = match (has(Act::Command), has(Act::Question)) {
        _ if has(Act::Negation) => return Err(Fault::Negated),
        (true, true) => return Err(Fault::OneAtATime),
        (true, false) => Act::Command,
        (false, true) => Act::Question,
        _ if has(Act::Complaint) && !has(Act::Other) && !has(Act::Condition) => return Ok(Act::Complaint),
        _ => return Err(Fault::NotACommand),
    };
    // "If" makes a condition, even of a clause that was read as a remark.
    let has_condition = |clause: &&Clause| {
        !clause.act.is_request() && clause.keywords.clone().any(|at| tagged.roles(at).has(Role::Condition))
    };
    let condition = words(Act::Condition)
        .or_else(|| Some(text_of(&tagged.keywords[clauses.iter().find(has_condition)?.keywords.clone()])));
    match (condition, words(Act::Other)) {
        (Some(condition), _) => Err(Fault::Later(condition)),
        (None, Some(other)) => Err(Fault::NotForUs(other)),
        (None, None) => Ok(act),
    }
}

/// The probability that a clause is what this reading takes it for, a clause of this `act` or a remark. Its least
/// certain key word bounds that.
fn certainty(tagged: &Tagged, labels: &[Labels], clause: &Clause, act: Act) -> f32 {
    let fits = |other| match clause.act == act {
        true => other == act,
        false => matches!(other, Act::Statement | Act::Complaint),
    };
    let is_key = |at: &usize| match clause.act == act {
        true => tagged.tags[*at] != Tag::None,
        false => tagged.tags[*at] != Tag::None && tagged.keywords[*at].is_key_concept(tagged.home),
    };
    clause.keywords.clone().filter(is_key).map(|at| labels[at].of_any(fits)).fold(clause.labels.of_any(fits), f32::min)
}

/// Gathers the tokens into frames. A negation, an unknown word or a time that was not understood refuses them all.
fn frames(tagged: &Tagged, mut tokens: Vec<Token>, act: Act) -> Result<Vec<Frame>, Fault> {
    let is_question = act == Act::Question;
    if is_question {
        // "If" and "not" change nothing in "tell me if it's not locked".
        tokens.retain(|token| token.content != Content::Time || !tagged.roles(token.source.start).has(Role::Condition));
        remove_roles(&mut tokens, &[Role::No, Role::Not, Role::Negation]);
    }
    negation::settle(&mut tokens)?;
    if let Some(time) = tokens.iter().find(|token| token.content == Content::Time) {
        return Err(Fault::Later(time.text.clone()));
    }
    // In "a romantic colour", the unknown word is dropped so that the speaker is asked which colour.
    let is_attribute =
        |token: &Token| token.meaning().is_some_and(|meaning| meaning.senses.iter().all(Sense::is_attribute));
    let mut actions = tokens.iter().filter(|token| token.is_action()).peekable();
    if !is_question && actions.peek().is_some() && actions.all(is_attribute) {
        tokens.retain(|token| token.content != Content::Unknown(None));
    }
    // "The other lights" has a meaning only beside an exception.
    let has_exception = has(&tokens, &[Role::Except, Role::Excepted, Role::Keep, Role::But]);
    for token in &tokens {
        match token.content {
            Content::Unknown(lack) => return Err(Fault::Unknown(unknown_run(tagged, &tokens, token), lack)),
            _ if token.has(Role::Rest) && !has_exception => return Err(Fault::Unknown(token.text.clone(), None)),
            _ => {}
        }
    }
    let mut frames = join::join(tagged.home, split::split(&tokens, is_question)?, is_question)?;
    frames.iter_mut().for_each(|frame| frame.act = act);
    timing::share(&mut frames)?;
    Ok(frames)
}

/// The text of the unknown tokens that stand in a row from `first` on.
fn unknown_run(tagged: &Tagged, tokens: &[Token], first: &Token) -> String {
    let run = tokens.iter().skip_while(|token| token.source != first.source);
    let last = run.take_while(|token| token.content == first.content).last().unwrap_or(first);
    text_of(&tagged.keywords[first.source.start..last.source.end])
}
