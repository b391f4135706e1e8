//! The words that name a timer, or that a reminder is to say.

use super::items::Item;
use super::sentence::Sentence;
use crate::language::{Cue, Role};
use crate::spotting::text_of;

impl Sentence<'_> {
    /// The purpose, or else the run of words before the noun, or else any run. `times` are left out.
    pub(super) fn name(&self, times: &[usize], is_start: bool) -> Option<String> {
        let text = |items: &[&Item]| {
            let own = items.iter().flat_map(|item| self.keywords[item.keywords.clone()].iter().cloned());
            Some(text_of(&own.collect::<Vec<_>>())).filter(|text| !text.is_empty())
        };
        let is_used = |at: &usize| times.contains(at) || self.loose_times().any(|loose| loose == *at);
        let purpose: Vec<&Item> =
            (self.purpose..self.items.len()).filter(|at| !is_used(at)).map(|at| &self.items[at]).collect();
        let is_reminder =
            self.noun.is_some_and(|noun| !self.items[noun].has(Cue::Timer) && !self.items[noun].has(Cue::Alarm));
        let opens = |item: &&Item| {
            let is_idle =
                item.roles.any(&[Role::Request, Role::Filler]) || !is_reminder && item.roles.has(Role::Article);
            let is_idle = is_idle && !item.is_word() && !item.roles.has(Role::Verb);
            !item.has(Cue::Named) && !is_idle
        };
        let closes = |item: &&Item| {
            item.is_word() || self.has_article(item) || !item.roles.any(&Role::IDLE) && !item.has(Cue::Of)
        };
        if let Some((first, last)) = purpose.iter().position(opens).zip(purpose.iter().rposition(closes)) {
            return text(purpose.get(first..=last)?);
        }
        let head: Vec<&Item> = self.head().iter().collect();
        let runs = head.chunk_by(|a, b| a.is_word() == b.is_word()).filter(|run| run[0].is_word());
        let end_of = |run: &[&Item]| head.iter().position(|item| item.keywords == run[run.len() - 1].keywords);
        let before_noun = runs.clone().rfind(|run| end_of(run).is_some_and(|end| self.describes_noun(end)));
        // Without spaces, the name may stand anywhere: 给米饭定个二十分钟的计时.
        let anywhere = runs
            .clone()
            .filter(|run| run.iter().map(|item| item.keywords.len()).sum::<usize>() > 1 || self.is_name(run[0]));
        let anywhere = anywhere.max_by_key(|run| run.len()).filter(|_| is_start && self.home.language.space.is_empty());
        // "Time my eggs".
        let after_noun = runs.clone().find(|run| {
            is_start && self.noun.is_some_and(|noun| self.items[noun].keywords.end == run[0].keywords.start)
        });
        text(before_noun.or(anywhere).or(after_noun)?)
    }

    fn is_name(&self, item: &Item) -> bool {
        self.keywords[item.keywords.start].units.len() > 1
    }
}
