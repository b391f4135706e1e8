//! What a request wants done.

use super::Verb;
use super::items::Item;
use super::sentence::Sentence;
use crate::language::{Cue, Role};
use crate::parse::talk::REQUESTS;
use crate::parse::time::{Lead, Part};

/// The cues of all verbs except starting and asking. If a word has several, the first that fits is taken.
const VERBS: [(Cue, Verb); 10] = [
    (Cue::Snooze, Verb::Snooze),
    (Cue::Subtract, Verb::Subtract),
    (Cue::Add, Verb::Add),
    (Cue::Cancel, Verb::Cancel),
    (Cue::Pause, Verb::Pause),
    (Cue::Stop, Verb::Stop),
    (Cue::Resume, Verb::Resume),
    (Cue::Restart, Verb::Restart),
    (Cue::Change, Verb::Change),
    (Cue::Again, Verb::Again),
];

impl Sentence<'_> {
    /// The request's verb, said or implied. `times` are the items with its lengths or hours.
    pub(super) fn verb(&self, times: &[usize]) -> Option<Verb> {
        let has_amount = times.iter().any(|at| !self.describes_noun(*at) || !self.is_new());
        let is_goal = |at: &usize| self.items[*at].phrases(self.phrases)[0].lead == Lead::To;
        let is_shifted = times.iter().any(|at| !self.describes_noun(*at) && !is_goal(at));
        let of_item = |item: &Item| {
            let fits = |verb: &Verb| match verb {
                Verb::Add => !self.is_new() && (has_amount || times.is_empty()),
                Verb::Subtract => is_shifted && !self.is_new() || times.iter().any(is_goal),
                _ => true,
            };
            VERBS.into_iter().filter(|(cue, _)| item.has(*cue)).map(|(_, verb)| verb).find(fits)
        };
        let verbs: Vec<(usize, Verb)> =
            self.head().iter().enumerate().filter_map(|(at, item)| Some((at, of_item(item)?))).collect();
        // A word that adds or subtracts beats an earlier verb: "move it ten minutes earlier", "take five minutes off".
        let shift = verbs.iter().rfind(|(_, verb)| matches!(verb, Verb::Add | Verb::Subtract) && is_shifted);
        let is_snooze = verbs.iter().any(|(_, verb)| *verb == Verb::Snooze);
        let first = shift.filter(|_| !is_snooze).or(verbs.first()).copied();
        let start = self.find(Cue::Start).or(self.find(Cue::Remind)).or(self.find(Cue::Wake));

        let is_asked = self.has_role(&[Role::QuestionParticle]) && !self.has_role(&REQUESTS);
        let opening = self.head().iter().position(|item| !item.roles.any(&Role::IDLE) || item.roles.has(Role::Copula));
        let copula = opening.filter(|at| self.items[*at].roles.has(Role::Copula) && !self.items[*at].has(Cue::Start));
        let copula = copula.filter(|at| start.is_none_or(|start| *at < start) || self.noun.is_none());
        // A question word asks only if it comes before every verb, or if there is nothing to set or change.
        let asks = |at: &usize| {
            first.map(|(at, _)| at).into_iter().chain(start).all(|verb| *at < verb)
                || times.is_empty() && first.is_none()
        };
        let has_more = times.iter().any(|at| self.has_more(*at));
        match first.map(|(_, verb)| verb) {
            _ if self.find(Cue::Left).filter(asks).is_some() => Some(Verb::Left),
            _ if is_asked
                || [Cue::Ask, Cue::AskWhen, Cue::Time]
                    .into_iter()
                    .filter_map(|cue| self.find(cue))
                    .chain(copula)
                    .any(|at| asks(&at)) =>
            {
                Some(Verb::Ask)
            }
            Some(Verb::Add | Verb::Subtract) if times.iter().any(is_goal) && !is_shifted => Some(Verb::Change),
            // "Stop it for a moment".
            Some(Verb::Stop) if self.phrases.iter().any(|phrase| phrase.part == Part::Awhile) => Some(Verb::Pause),
            None if self.is_called_off() && times.is_empty() => Some(Verb::Cancel),
            Some(Verb::Again) if !times.is_empty() => Some(Verb::Start),
            Some(Verb::Restart) if times.iter().any(|at| !self.describes_noun(*at)) => Some(Verb::Change),
            // 开一个闹钟, "put on a timer".
            Some(Verb::Resume | Verb::Restart | Verb::Change) if self.is_new() => Some(Verb::Start),
            None if self.find(Cue::Another).is_some() && self.noun.is_none() && !times.is_empty() => Some(Verb::Start),
            // "Two minutes to the pasta timer" has lost its "add".
            None if start.is_none() && self.is_given_to_noun(times) => Some(Verb::Add),
            None if has_more && !self.is_new() && self.find(Cue::Remind).is_none() => Some(Verb::Add),
            None if times.len() == 2 && is_goal(&times[1]) => Some(Verb::Change),
            None => (start.is_some() || self.find(Cue::Add).is_some()).then_some(Verb::Start),
            verb => verb,
        }
    }

    /// Whether a negation before the noun cancels it: 别计时了 ("no more timing").
    pub(super) fn is_called_off(&self) -> bool {
        let before = self.noun.and_then(|noun| self.items.get(noun.checked_sub(1)?));
        before.is_some_and(|item| item.roles.has(Role::Negation))
            && self.items.last().is_some_and(|last| last.roles.has(Role::Done))
    }

    /// Whether the one time is followed by "to the" timer or "to it".
    fn is_given_to_noun(&self, times: &[usize]) -> bool {
        let [time] = times else { return false };
        let rest = self.items.get(time + 1..self.noun.unwrap_or(self.items.len())).unwrap_or_default();
        let refers = |next: &Item| next.roles.has(if self.noun.is_some() { Role::Article } else { Role::Pronoun });
        matches!(rest, [to, next, ..] if to.roles.has(Role::To) && refers(next)) && !self.is_new()
    }

    /// Whether the time item has a "more" in it: "five more minutes".
    fn has_more(&self, time: usize) -> bool {
        self.keywords[self.items[time].keywords.clone()].iter().any(|one| one.roles(self.home).has(Role::More))
    }
}
